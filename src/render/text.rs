//! The report for a terminal or a log.

use anstyle::{AnsiColor, Style};

use super::escape::visible;
use super::wording;
use crate::report::prose::code;
use crate::report::{Action, Diagnostic, Effect, Question, Report, Severity, Stack, Verdict};

const BOLD: Style = Style::new().bold();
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
        page.stack(stack, report.question);
    }
    report.diagnostics.iter().for_each(|diagnostic| page.diagnostic(diagnostic, ""));
    let style = if report.verdict == Verdict::Pass { GREEN } else { RED };
    let verdict = page.paint(style.bold(), &format!("plangate: {}", wording::headline(report)));
    page.text + &verdict + "\n"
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

    fn line(&mut self, parts: &[&str]) {
        self.text.extend(parts.iter().copied().chain(["\n"]));
    }

    fn stack(&mut self, stack: &Stack, question: Question) {
        let overview = wording::overview(stack, |text| self.paint(RED.bold(), text));
        self.line(&[&self.paint(BOLD, &stack.name), ": ", &overview]);
        stack.diagnostics.iter().for_each(|diagnostic| self.diagnostic(diagnostic, "  "));
        for reason in &stack.freshness.reasons {
            self.line(&["  ", &self.paint(RED.bold(), "stale:"), " ", &visible(&reason.message)]);
        }
        if question == Question::Gate {
            self.changes(stack);
        }
        for finding in stack.findings.iter().filter(|finding| finding.effect == Effect::Warn) {
            let about = finding
                .address
                .as_ref()
                .map(|address| format!("{}: ", code(address)))
                .unwrap_or_default();
            self.line(&[
                "  ",
                &self.paint(YELLOW, "warning:"),
                " ",
                &visible(&(about + &finding.message)),
            ]);
        }
        self.line(&[]);
    }

    fn changes(&mut self, stack: &Stack) {
        if stack.has_changes() {
            self.line(&[]);
        }
        for change in &stack.changes {
            let sign = wording::sign(change.action, change.create_before_destroy);
            self.entry(style_of(change.action), sign, &change.address, &wording::facts(change));
        }
        for invocation in &stack.invocations {
            self.entry(RED, "!", &invocation.address, "provider action, run by apply");
        }
        for output in &stack.outputs {
            self.entry(
                style_of(output.action),
                wording::sign(output.action, false),
                &format!("output.{}", output.name),
                "",
            );
        }
    }

    fn entry(&mut self, style: Style, sign: &str, address: &str, facts: &str) {
        let facts =
            if facts.is_empty() { String::new() } else { format!("  ({})", visible(facts)) };
        self.line(&[&self.paint(style, &format!("{sign:>5} {address}")), &facts]);
    }

    fn diagnostic(&mut self, diagnostic: &Diagnostic, indent: &str) {
        let label = match diagnostic.severity {
            Severity::Error => self.paint(RED.bold(), "error:"),
            Severity::Warning => self.paint(YELLOW, "warning:"),
        };
        self.line(&[indent, &label, " ", &visible(&wording::one_line(diagnostic))]);
    }
}
