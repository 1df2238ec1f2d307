//! The report for a terminal or a log. Destructive changes come last, next to the prompt, where the
//! reader looks.

use anstyle::{AnsiColor, Style};

use super::escape::visible;
use super::groups::{self, Group};
use super::{findings, lines, wording};
use crate::report::{
    Action, Diagnostic, Diff, Drift, Edit, Effect, Output, Question, Report, Severity, Stack,
    Verdict,
};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const GREEN: Style = AnsiColor::Green.on_default();

struct Page {
    text: String,
    colour: bool,
}

pub fn render(report: &Report, colour: bool) -> String {
    let mut page = Page { text: String::new(), colour };
    for stack in &report.stacks {
        page.drift(
            stack,
            "differs from the state, but no apply would undo the difference",
            &stack.state_only,
        );
        page.unapplied(stack);
        page.drift(stack, "changed outside this code", &stack.drift);
        if report.question == Question::Gate || stack.awaits_command() {
            page.details(stack);
        }
    }
    for stack in &report.stacks {
        page.summary(stack, report);
    }
    report.diagnostics.iter().for_each(|diagnostic| page.diagnostic(diagnostic, ""));
    for needed in super::approvers::still_needed(report) {
        page.line(&[(PLAIN, "Still needed: "), (PLAIN, &needed)]);
    }
    if let Some(code) = report
        .approval_code
        .as_ref()
        .filter(|_| report.verdict == Verdict::NeedsApproval && report.takes_approvals())
    {
        let (how, command) = match report.origin {
            Some(_) => (
                "To approve every stack at once, a reviewer posts: ",
                wording::approve_command([code]),
            ),
            None => (
                "To approve every stack at once, pass this to `plangate apply`: ",
                format!("--approve {code}"),
            ),
        };
        page.line(&[(PLAIN, how), (BOLD, &command)]);
    }
    if let Some(next) = &report.next {
        page.line(&[
            (PLAIN, &next.message),
            (PLAIN, " "),
            (BOLD, next.command.as_deref().unwrap_or_default()),
        ]);
    }
    let style = if report.verdict == Verdict::Pass { GREEN } else { RED };
    page.line(&[(style.bold(), &format!("plangate: {}", wording::headline(report)))]);
    page.text
}

fn style_of(action: Action) -> Style {
    match action {
        Action::Replace | Action::Destroy | Action::Forget => RED,
        Action::Update | Action::Import | Action::Move => YELLOW,
        Action::Create => GREEN,
    }
}

impl Page {
    fn paint(&self, style: Style, text: &str) -> String {
        let text = visible(text);
        if self.colour { format!("{style}{text}{style:#}") } else { text.into_owned() }
    }

    fn line(&mut self, parts: &[(Style, &str)]) {
        for (style, text) in parts.iter().filter(|(_, text)| !text.is_empty()) {
            self.text += &self.paint(*style, text);
        }
        self.text.push('\n');
    }

    fn heading(&mut self, stack: &Stack, title: &str) {
        self.line(&[(BOLD, &stack.name), (BOLD, ": "), (BOLD, title)]);
        self.line(&[]);
    }

    fn unapplied(&mut self, stack: &Stack) {
        if stack.checked_for_drift && stack.has_changes() {
            self.heading(stack, "the next apply would make these changes (unapplied code, or side effects of drift)");
            groups::by_block(stack.changes.iter(), wording::facts)
                .iter()
                .for_each(|group| self.group(group, &wording::facts(group.first())));
            stack.outputs.iter().for_each(|output| self.output(output));
            self.line(&[]);
        }
    }

    fn output(&mut self, output: &Output) {
        self.entry(
            style_of(output.action),
            wording::sign(output.action, false),
            &format!("output.{}", output.name),
            "",
        );
    }

    fn drift(&mut self, stack: &Stack, title: &str, all: &[Drift]) {
        if !all.is_empty() {
            self.heading(stack, title);
        }
        for drift in all {
            self.entry(YELLOW, wording::drift_sign(drift), &drift.address, &drift.message);
            self.diff(&drift.diff, lines::Style::WHOLE);
        }
    }

    fn details(&mut self, stack: &Stack) {
        if stack.has_changes() {
            self.heading(stack, "planned changes");
        }
        for group in groups::alike(&stack.changes) {
            let change = group.first();
            self.group(
                &group,
                &if change.action.is_destructive() {
                    String::new()
                } else {
                    wording::facts(change)
                },
            );
            let style = group.diff_style(lines::Style::WHOLE);
            self.diff(style.map_or(&[], |_| &change.diff), style.unwrap_or(lines::Style::WHOLE));
        }
        for invocation in &stack.invocations {
            self.entry(RED, wording::INVOKE_SIGN, &invocation.address, "");
            self.diff(&invocation.diff, lines::Style::WHOLE);
        }
        for output in &stack.outputs {
            self.output(output);
            self.diff(&output.diff, lines::Style::WHOLE);
        }
        for hint in &stack.hints {
            self.line(&[(BOLD, "hint: "), (PLAIN, &hint.message)]);
            self.line(&[]);
            hint.hcl.lines().for_each(|line| {
                self.line(&[(PLAIN, if line.is_empty() { "" } else { "    " }), (PLAIN, line)])
            });
            self.line(&[]);
        }
        if let Some(hint) = stack.hints.last() {
            self.line(&[(BOLD, "hint: "), (PLAIN, &wording::fix_command(stack, hint.kind))]);
            self.line(&[]);
        }
    }

    fn summary(&mut self, stack: &Stack, report: &Report) {
        let overview = wording::overview(stack, |text| self.paint(RED.bold(), text));
        self.text += &format!("{}: {overview}\n", self.paint(BOLD, &stack.name));
        if matches!(report.question, Question::Gate | Question::Apply) {
            let destructive = stack.changes.iter().filter(|change| change.action.is_destructive());
            for group in groups::by_cause(destructive) {
                let data_warning = if group.first().holds_data { "HOLDS DATA; " } else { "" };
                let policy = wording::policy_label(group.first());
                let policy = if policy.is_empty() { String::new() } else { format!("{policy}; ") };
                self.group(
                    &group,
                    &format!("{policy}{data_warning}{}", wording::facts(group.first())),
                );
            }
            for invocation in &stack.invocations {
                self.entry(
                    RED,
                    wording::INVOKE_SIGN,
                    &invocation.address,
                    &wording::invocation(invocation),
                );
            }
        }
        wording::follow_up(stack)
            .iter()
            .for_each(|note| self.line(&[(PLAIN, "  "), (PLAIN, note)]));
        stack.diagnostics.iter().for_each(|diagnostic| self.diagnostic(diagnostic, "  "));
        for reason in &stack.freshness.reasons {
            self.line(&[(RED.bold(), "  stale: "), (PLAIN, &reason.message)]);
        }
        for alarm in &stack.alarms {
            self.line(&[
                (RED.bold(), &format!("  alarm [{}]: ", alarm.rule)),
                (PLAIN, &alarm.message),
            ]);
        }
        for group in findings::grouped(stack) {
            let style = match group.first.effect {
                Effect::Deny | Effect::Approve => RED.bold(),
                Effect::Warn => YELLOW,
                Effect::Allow => GREEN,
            };
            let outcome =
                format!("  {} [{}]: ", group.outcome(stack.is_approved()), group.first.rule);
            self.line(&[(style, &outcome), (PLAIN, &group.sentence(usize::MAX))]);
        }
        if let Some(applied) = &stack.applied {
            for (title, labels) in groups::apply_progress(applied, usize::MAX) {
                self.line(&[(BOLD, &format!("  {title}: ")), (PLAIN, &labels.join(", "))]);
            }
            for line in lines::render(&applied.outputs, lines::Style::WHOLE) {
                self.line(&[(DIM, "  output: "), (PLAIN, &line.text)]);
            }
        }
        for approval in &stack.approvals {
            self.line(&[(GREEN, "  approved by "), (PLAIN, &approval.by)]);
        }
        if let Some(code) = stack.pending_approval_code().filter(|_| {
            report.takes_approvals() && (report.origin.is_some() || !stack.is_repository())
        }) {
            let (how, command) = match report.origin {
                Some(_) => (
                    "  To approve, a reviewer posts this comment: ",
                    wording::approve_command([code]),
                ),
                // A bare `apply` would also take the plans that earlier runs have left.
                None => {
                    let name = shlex::try_quote(&stack.name).unwrap_or_default();
                    let how = match report.has_no_saved_plan {
                        true => {
                            "  To approve and apply, make the plan with `plangate plan`, and then run: "
                        }
                        false => "  To approve and apply, run: ",
                    };
                    (how, format!("plangate apply --approve {code} --stack={name}"))
                }
            };
            self.line(&[(PLAIN, "  "), (PLAIN, &wording::approval_request(stack))]);
            self.line(&[(PLAIN, how), (BOLD, &command)]);
        }
        self.line(&[]);
    }

    fn group(&mut self, group: &Group, facts: &str) {
        let label = group.label(usize::MAX) + &group.count();
        self.entry(style_of(group.first().action), group.sign(), &label, facts);
    }

    fn entry(&mut self, style: Style, sign: &str, address: &str, facts: &str) {
        let facts = if facts.is_empty() { String::new() } else { format!("  ({facts})") };
        self.line(&[(style, &format!("{sign:>5} {address}")), (PLAIN, &facts)]);
    }

    fn diff(&mut self, diff: &[Diff], style: lines::Style) {
        for line in lines::render(diff, style) {
            let (sign, text) = match line.edit {
                Edit::Add => (GREEN, PLAIN),
                Edit::Remove => (RED, PLAIN),
                Edit::Change => (YELLOW, PLAIN),
                Edit::Keep => (PLAIN, DIM),
            };
            let forces = if line.forces_replacement { wording::FORCES } else { "" };
            self.line(&[
                (sign, &format!("{:>9} ", line.edit.sign())),
                (text, &line.text),
                (RED.bold(), forces),
            ]);
        }
        self.line(&[]);
    }

    fn diagnostic(&mut self, diagnostic: &Diagnostic, indent: &str) {
        let label = match diagnostic.severity {
            Severity::Error => (RED.bold(), "error: "),
            Severity::Warning => (YELLOW, "warning: "),
        };
        self.line(&[(PLAIN, indent), label, (PLAIN, &wording::one_line(diagnostic))]);
        for line in diagnostic.detail.lines() {
            self.line(&[(PLAIN, indent), (DIM, "  | "), (PLAIN, line)]);
        }
    }
}
