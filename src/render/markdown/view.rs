//! What a template sees. Every text in it is Markdown that is already escaped. The names are a
//! contract, listed in `docs/comment.md`.

use serde::Serialize;

use super::budget::{Budget, LONGEST_TEXT};
use super::detail::{Cut, Detail};
use super::folds::{self, Fold};
use super::outline::Outline;
use super::since::{self, SinceView};
use super::{applied, brief};
use crate::render::escape::{self, cell, code, fenced};
use crate::render::findings::FindingGroup;
use crate::render::groups::Group;
use crate::render::wording;
use crate::report::prose::shortened;
use crate::report::{Approval, Counts, Diagnostic, Effect, Hazard, Report, Stack, Verdict};

#[derive(Serialize)]
pub struct View {
    verdict: Verdict,
    headline: &'static str,
    counts: Counts,
    commit: Option<String>,
    run_url: Option<String>,
    errors: Vec<Problem>,
    warnings: Vec<String>,
    stacks: Vec<StackView>,
    /// The stacks have no sections, and each has its `brief`.
    is_brief: bool,
    /// The command that approves every waiting stack, when there are several.
    approve_all: Option<String>,
    since: Option<SinceView>,
    next: Option<String>,
    left_out: Option<String>,
}

#[derive(Default, Serialize)]
struct StackView {
    name: String,
    name_cell: String,
    verdict: Verdict,
    result: &'static str,
    counts: Counts,
    overview: String,
    /// The stack has only its row in the table of stacks.
    is_quiet: bool,
    errors: Vec<Problem>,
    stale: Vec<String>,
    alarms: Vec<String>,
    brief: String,
    drifted: String,
    applied: String,
    destructive: Vec<Row>,
    graph: Option<String>,
    findings: Vec<FindingRow>,
    approvers: Vec<String>,
    approve: Option<String>,
    tally: String,
    warnings: Vec<String>,
    folds: Vec<Fold>,
}

#[derive(Serialize)]
struct Problem {
    summary: String,
    detail: String,
}

#[derive(Serialize)]
struct Row {
    sign: &'static str,
    resource: String,
    why: String,
    holds_data: bool,
    standing: &'static str,
}

#[derive(Serialize)]
struct FindingRow {
    effect: Effect,
    outcome: &'static str,
    rule: String,
    message: String,
}

impl View {
    /// `outlines` are the report's stacks, worst first.
    pub fn within(
        report: &Report,
        outlines: &[Outline],
        detail: Detail,
        limit: usize,
    ) -> Option<Self> {
        let budget = Budget::new(detail, limit);
        let is_worth_a_row =
            |outline: &&Outline| detail.keeps(Cut::HarmlessStacks) || !outline.is_harmless();
        let worth_a_row = outlines.iter().take_while(is_worth_a_row).count();
        // With fewer than two stacks, the template would show no table.
        let (shown, hidden) =
            outlines.split_at(worth_a_row.min(detail.most_stacks).max(2).min(outlines.len()));
        let harmless = hidden.iter().filter(|outline| outline.is_harmless()).count();
        budget.leave_out("", hidden.len() - harmless, "stack");
        budget.leave_out("", harmless, "passing stack");
        budget.leave_out(
            "",
            hidden.iter().flat_map(|outline| &outline.rows).map(|group| group.members.len()).sum(),
            hidden.iter().map(Outline::row_noun).max_by_key(|noun| noun.len()).unwrap_or_default(),
        );
        let has_section = |outline: &Outline| {
            outlines.len() == 1
                || (!detail.is_brief
                    && (detail.keeps(Cut::HarmlessSections) || !outline.is_harmless()))
        };
        let origin = report.origin.as_ref();
        let since = report.history.as_ref().and_then(|history| history.since.as_ref());
        let takes_approvals = report.takes_approvals();
        let awaited: Vec<_> =
            shown.iter().filter_map(|outline| outline.stack.pending_approval_code()).collect();
        Some(Self {
            verdict: report.verdict,
            headline: wording::headline(report),
            counts: report.counts(),
            commit: origin.map(|origin| code(&format!("{:.7}", origin.commit))),
            run_url: origin.and_then(|origin| origin.run_url.as_deref()).map(escape::link_target),
            errors: errors(&report.diagnostics, &budget)?,
            warnings: budget.sentences(
                report.diagnostics.iter().filter(|one| !one.is_error()).map(wording::one_line),
                "warning",
            )?,
            stacks: shown
                .iter()
                .map(|outline| {
                    if has_section(outline) {
                        stack(outline, takes_approvals, &budget)
                    } else {
                        table_row(outline, &budget)
                    }
                })
                .collect::<Option<_>>()?,
            is_brief: detail.is_brief,
            approve_all: (awaited.len() > usize::from(!detail.is_brief) && takes_approvals)
                .then(|| fenced("text", &wording::approve_command(awaited))),
            since: since.map(|since| since::view(since, outlines.len() > 1)),
            next: report.next.as_ref().map(|next| {
                let command = next
                    .command
                    .as_ref()
                    .map(|command| format!("\n\n{}", fenced("text", &escape::visible(command))));
                escape::sentence(&next.message) + &command.unwrap_or_default()
            }),
            left_out: budget.left_out(),
        })
    }
}

fn errors(all: &[Diagnostic], budget: &Budget) -> Option<Vec<Problem>> {
    let errors: Vec<_> = all.iter().filter(|one| one.is_error()).collect();
    let problem = |one: &&Diagnostic| {
        folds::diagnostic(one, budget).map(|(summary, detail)| Problem { summary, detail })
    };
    budget.rows(&errors, "error", |_| 1).iter().map(problem).collect()
}

fn table_row(outline: &Outline, budget: &Budget) -> Option<StackView> {
    budget.leave_out(
        "the details of ",
        (outline.stack.has_changes() || !outline.is_harmless()).into(),
        "stack",
    );
    let brief =
        if budget.detail.is_brief { brief::render(outline, budget)? } else { String::new() };
    Some(StackView { is_quiet: true, brief, ..heading(outline.stack, budget)? })
}

fn heading(stack: &Stack, budget: &Budget) -> Option<StackView> {
    let name = budget.spend(code(&shortened(&stack.name, 200)))?;
    Some(StackView {
        name_cell: cell(&name),
        name,
        verdict: stack.verdict,
        result: wording::result(stack),
        counts: stack.counts,
        overview: wording::overview(stack, |text| format!("**{text}**")),
        ..StackView::default()
    })
}

fn stack(outline: &Outline, takes_approvals: bool, budget: &Budget) -> Option<StackView> {
    let stack = outline.stack;
    let has_keys = budget.detail.keeps(Cut::DestructiveKeys);
    let groups = if has_keys { &outline.rows } else { &outline.block_rows };
    let groups = budget.rows(groups, outline.row_noun(), |group| group.members.len());
    let mut destructive =
        groups.iter().map(|group| row(group, has_keys, budget)).collect::<Option<Vec<_>>>()?;
    for invocation in budget.rows(&stack.invocations, "provider action", |_| 1) {
        destructive.push(Row {
            sign: wording::INVOKE_SIGN,
            resource: budget.spend(cell(&code(&shortened(&invocation.address, LONGEST_TEXT))))?,
            why: cell(&budget.sentence(&wording::invocation(invocation))?),
            holds_data: false,
            standing: "",
        });
    }
    let most_addresses = if has_keys { 20 } else { 2 };
    let finding = |group: &FindingGroup| {
        Some(FindingRow {
            effect: group.first.effect,
            outcome: group.outcome(stack.is_approved()),
            rule: budget.spend(cell(&code(&shortened(&group.first.rule, 200))))?,
            message: cell(&budget.sentence(&group.sentence(most_addresses))?),
        })
    };
    let approver = |approval: &Approval| match &approval.url {
        Some(url) => {
            budget.spend(format!("[{}]({})", code(&approval.by), escape::link_target(url)))
        }
        None => budget.spend(code(&approval.by)),
    };
    let own_warnings = stack.diagnostics.iter().filter(|one| !one.is_error() && !one.from_engine);
    Some(StackView {
        drifted: folds::drifted(stack, budget)?,
        is_quiet: !stack.has_changes()
            && stack.verdict == Verdict::Pass
            && stack.state_only.is_empty()
            && stack.findings.is_empty()
            && stack.diagnostics.is_empty()
            && stack.drift.is_empty(),
        errors: errors(&stack.diagnostics, budget)?,
        stale: budget.sentences(
            stack.freshness.reasons.iter().map(|reason| reason.message.clone()),
            "reason",
        )?,
        alarms: budget.sentences(stack.alarms.iter().map(wording::alarm), "alarm")?,
        destructive,
        findings: budget
            .rows(&outline.findings, "finding", FindingGroup::count)
            .iter()
            .map(finding)
            .collect::<Option<_>>()?,
        approvers: stack.approvals.iter().map(approver).collect::<Option<_>>()?,
        applied: stack
            .applied
            .as_ref()
            .map_or(Some(String::new()), |one| applied::render(one, budget))?,
        approve: stack
            .pending_approval_code()
            .filter(|_| takes_approvals)
            .map(|code| fenced("text", &wording::approve_command([code]))),
        tally: escape::sentence(&shortened(&wording::approval_request(stack), LONGEST_TEXT)),
        graph: outline.graph.clone().filter(|_| has_keys),
        warnings: budget.sentences(own_warnings.map(wording::one_line), "warning")?,
        folds: folds::render(outline, budget)?,
        ..heading(stack, budget)?
    })
}

fn row(group: &Group, has_keys: bool, budget: &Budget) -> Option<Row> {
    let change = group.first();
    let facts = wording::facts(change);
    let label = match has_keys {
        // The fold lists every key. A long list here would hide the next row.
        true if budget.detail.keeps(Cut::DestructiveAttributes) => group.label(folds::FEW_KEYS),
        true => group.label(usize::MAX),
        false => shortened(&group.label(2), LONGEST_TEXT).into_owned(),
    };
    let why = if group.members.iter().any(|other| other.why != change.why) {
        budget
            .sentence(&format!("the first instance: {facts}; other instances have other causes"))?
    } else if change.index_shift
        && let Some((lead, rest)) = facts.split_once(": ")
    {
        format!("**{}:** {}", budget.sentence(lead)?, budget.sentence(rest)?)
    } else {
        budget.sentence(&facts)?
    };
    let hazards = change.open_hazards().map(|hazard| self::hazard(hazard, has_keys, budget));
    let mut lines = hazards.collect::<Option<Vec<_>>>()?;
    if !why.is_empty() {
        lines.insert(0, why);
    }
    Some(Row {
        sign: group.sign(),
        resource: budget.spend(cell(&code(&label)) + &group.count())?,
        why: lines.iter().map(|line| cell(line)).collect::<Vec<_>>().join("<br>"),
        holds_data: change.holds_data && change.action.is_destructive(),
        standing: wording::policy_label(change),
    })
}

/// Without `has_details`, the row stands for instances whose messages differ, and it has little room.
fn hazard(hazard: &Hazard, has_details: bool, budget: &Budget) -> Option<String> {
    let id = hazard.rule.id();
    let rule =
        if hazard.effect == Effect::Warn { format!("{id} (warning)") } else { format!("**{id}**") };
    if !has_details {
        return budget.spend(rule);
    }
    let (message, fix) = (budget.sentence(&hazard.message)?, budget.sentence(&hazard.fix)?);
    let (open, close) =
        if hazard.effect == Effect::Deny { (" ", "") } else { ("<br><sub>", "</sub>") };
    Some([&budget.spend(format!("{rule}: "))?, &message, open, &fix, close].concat())
}
