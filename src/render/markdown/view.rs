//! What a template sees. Every text in it is Markdown that is already escaped. The names are a
//! contract, listed in `docs/comment.md`.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::budget::{Budget, LONGEST_TEXT};
use super::detail::{Cut, Detail};
use super::folds::{self, Fold};
use super::outline::Outline;
use super::since::{self, SinceView};
use super::{applied, brief, sharing, turns};
use crate::render::escape::{self, cell, code, fenced};
use crate::render::findings::FindingGroup;
use crate::render::groups::{self, Group};
use crate::render::{approvers, wording};
use crate::report::prose::{self, listed, shortened};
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
    /// The sections for what several stacks have in common. Those stacks then have only the rest.
    shared: Vec<StackView>,
    stacks: Vec<StackView>,
    /// Whose approval is still needed, and for what.
    still_needed: Vec<String>,
    counts_any_review: bool,
    /// What merging applies, and in what order.
    rollout: String,
    /// The approval codes of the stacks that have no section of their own.
    codes: Option<Fold>,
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
    /// Says why the stack is planned after its dependencies.
    follow_up: Option<String>,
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
    is_approved: bool,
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
        let (shared, outlines): (Vec<_>, Vec<_>) =
            outlines.iter().partition(|one| !one.shared_by.is_empty());
        let in_sharing: HashSet<_> = shared.iter().flat_map(|one| one.shared_by).collect();
        let (alike, outlines): (Vec<_>, Vec<_>) = outlines.into_iter().partition(|one| {
            in_sharing.contains(&one.stack.name) && sharing::has_nothing_of_its_own(one.stack)
        });
        let is_worth_a_row =
            |outline: &&&Outline| detail.keeps(Cut::HarmlessStacks) || !outline.is_harmless();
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
            hidden
                .iter()
                .map(|one| one.row_noun())
                .max_by_key(|noun| noun.len())
                .unwrap_or_default(),
        );
        let has_section = |outline: &Outline| {
            report.stacks.len() == 1
                || (!detail.is_brief
                    && (detail.keeps(Cut::HarmlessSections) || !outline.is_harmless()))
        };
        let origin = report.origin.as_ref();
        let since = report.history.as_ref().and_then(|history| history.since.as_ref());
        let takes_approvals = report.takes_approvals();
        let awaited: Vec<_> = shown
            .iter()
            .chain(&alike)
            .filter_map(|outline| outline.stack.pending_approval_code())
            .collect();
        // The one code also stands for the stacks that were left out, which nobody has seen here.
        let shows_every_code = hidden.iter().all(|outline| outline.stack.approval_code.is_none());
        let for_all =
            report.approval_code.as_ref().filter(|_| shows_every_code && awaited.len() > 1);
        let needs_a_command = awaited.len() > usize::from(!detail.is_brief && alike.is_empty());
        let own_view = |outline: &&Outline| {
            if has_section(outline) {
                stack(outline, takes_approvals, &budget)
            } else {
                table_row(outline, &budget)
            }
        };
        let mut stacks = shown.iter().map(own_view).collect::<Option<Vec<_>>>()?;
        stacks.extend(rows_of_alike(&alike, &budget)?);
        stacks.sort_by_key(|stack| Reverse(stack.verdict));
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
            shared: shared
                .iter()
                .map(|outline| shared_section(outline, &budget))
                .collect::<Option<_>>()?,
            stacks,
            still_needed: budget
                .sentences(approvers::still_needed(report).into_iter(), "requirement")?,
            counts_any_review: report.counts_any_review,
            rollout: turns::render(report, &budget)?,
            codes: if takes_approvals { codes_of(&alike, &budget)? } else { None },
            is_brief: detail.is_brief,
            approve_all: (needs_a_command && takes_approvals).then(|| {
                fenced(
                    "text",
                    &wording::approve_command(for_all.map_or(awaited, |code| vec![code])),
                )
            }),
            since: since.map(|since| since::view(since, report.stacks.len() > 1)),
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

/// One row for the stacks that have the same result and counts, and nothing of their own.
fn rows_of_alike(alike: &[&Outline], budget: &Budget) -> Option<Vec<StackView>> {
    let rows = groups::gather(alike.iter().map(|one| one.whole), |stack| {
        (wording::result(stack), stack.counts.named())
    });
    let row = |stacks: &Vec<&Stack>| {
        let names: Vec<_> = stacks.iter().map(|stack| stack.name.clone()).collect();
        let each = if names.len() > 1 { "each of " } else { "" };
        let name = budget.sentence(&format!("{each}{}", some_names(&names, 3)))?;
        Some(StackView {
            name_cell: cell(&name),
            name,
            is_quiet: true,
            ..heading(stacks[0], budget)?
        })
    };
    rows.iter().map(row).collect()
}

fn some_names(names: &[String], most: usize) -> String {
    listed(&Vec::from_iter(names.iter().map(|name| prose::code(&shortened(name, 200)))), most)
}

fn shared_section(outline: &Outline, budget: &Budget) -> Option<StackView> {
    const MOST_NAMES: usize = 10;
    let (mut section, names) = (stack(outline, false, budget)?, outline.shared_by);
    if names.len() > MOST_NAMES {
        let text = folds::wrapped(&escape::visible(&names.join(", ")));
        section.folds.insert(
            0,
            Fold::listing("stacks", format!("All {} stacks", names.len()), &text, budget)?,
        );
    }
    let (name, overview) =
        (format!("The same in {} stacks", names.len()), some_names(names, MOST_NAMES));
    Some(StackView { name, overview: budget.sentence(&overview)?, is_quiet: false, ..section })
}

/// The outer `None` means that there is no room.
fn codes_of(alike: &[&Outline], budget: &Budget) -> Option<Option<Fold>> {
    let line = |outline: &&Outline| {
        let code = outline.stack.pending_approval_code()?;
        Some(format!("{} {}", escape::visible(code), escape::visible(&outline.stack.name)))
    };
    let lines: Vec<_> = alike.iter().filter_map(line).collect();
    if lines.len() < 2 || !budget.detail.keeps(Cut::Context) {
        return Some(None);
    }
    Fold::listing(
        "codes",
        "To approve only some stacks, use their own codes".to_owned(),
        &lines.join("\n"),
        budget,
    )
    .map(Some)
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
    Some(StackView { is_quiet: true, brief, ..heading(outline.whole, budget)? })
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
    let rows = if has_keys { &outline.rows } else { &outline.block_rows };
    let rows = budget.rows(rows, outline.row_noun(), |group| group.members.len());
    let mut destructive =
        rows.iter().map(|group| row(group, has_keys, budget)).collect::<Option<Vec<_>>>()?;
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
            && stack.follow_up.is_none()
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
        is_approved: stack.is_approved(),
        applied: stack
            .applied
            .as_ref()
            .map_or(Some(String::new()), |one| applied::render(one, budget))?,
        approve: stack
            .pending_approval_code()
            .filter(|_| takes_approvals)
            .map(|code| fenced("text", &wording::approve_command([code]))),
        tally: escape::sentence(&shortened(
            &wording::approval_request(outline.whole),
            LONGEST_TEXT,
        )),
        graph: outline.graph.clone().filter(|_| has_keys),
        warnings: budget.sentences(own_warnings.map(wording::one_line), "warning")?,
        folds: folds::render(outline, budget)?,
        follow_up: wording::follow_up(stack)
            .map(|note| escape::sentence(&shortened(&note, LONGEST_TEXT))),
        ..heading(outline.whole, budget)?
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
