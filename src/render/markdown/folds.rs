//! The folded sections under a stack's table.

use serde::Serialize;

use super::budget::{Budget, LONGEST_TEXT};
use super::detail::Cut;
use super::outline::{Outline, Section};
use crate::address;
use crate::render::escape::{fenced, visible};
use crate::render::groups::{self, Group};
use crate::render::lines::{self, Style};
use crate::render::wording;
use crate::report::prose::{plural, shortened};
use crate::report::{Diagnostic, Diff, Drift, Edit, Hint, HintKind, Stack};

#[derive(Serialize)]
pub struct Fold {
    kind: &'static str,
    /// Holds only plangate's own words, since Markdown's escapes do not work inside `<summary>`.
    title: String,
    body: String,
}

impl Fold {
    /// A long list of plain text, such as the names of stacks.
    pub fn listing(kind: &'static str, title: String, text: &str, budget: &Budget) -> Option<Self> {
        Some(Self { kind, title, body: budget.spend(fenced("text", text))? })
    }
}

pub const FEW_KEYS: usize = 6;

/// The outer `None` means that there is no room, and the inner `None` that there is nothing to show.
type FoldIfRoom = Option<Option<Fold>>;

pub fn render(outline: &Outline, budget: &Budget) -> Option<Vec<Fold>> {
    let stack = outline.stack;
    let mut folds = Vec::new();
    folds.extend(hints(stack, HintKind::IndexShift, budget)?);
    folds.extend(hints(stack, HintKind::Rename, budget)?);
    for section in &outline.sections {
        folds.extend(changes(section, !outline.shared_by.is_empty(), budget)?);
    }
    folds.extend(invocations(stack, budget)?);
    if stack.checked_for_drift {
        let title =
            format!("{} that no apply would undo", plural(stack.state_only.len(), "difference"));
        folds.extend(unapplied(stack, budget)?);
        folds.extend(differences("state-only", title, &stack.state_only, budget)?);
    } else {
        folds.extend(outputs(stack, budget)?);
        folds.extend(drift(stack, budget)?);
    }
    folds.extend(warnings(stack, budget)?);
    Some(folds)
}

/// Returns the diagnostic's summary and its detail.
pub fn diagnostic(diagnostic: &Diagnostic, budget: &Budget) -> Option<(String, String)> {
    let longest = if budget.detail.keeps(Cut::LongDiffs) { usize::MAX } else { LONGEST_TEXT };
    let lines: Vec<_> = shortened(&diagnostic.detail, longest)
        .lines()
        .map(|line| wrapped(&visible(line)))
        .collect();
    let detail = if lines.is_empty() { String::new() } else { fenced("text", &lines.join("\n")) };
    Some((budget.sentence(&wording::one_line(diagnostic))?, budget.spend(detail)?))
}

/// GitHub does not wrap a block of code.
pub fn wrapped(line: &str) -> String {
    let (mut text, mut column) = (String::new(), 0);
    for word in line.split_inclusive(' ') {
        if column > 0 && column + word.len() > 100 {
            text.push('\n');
            column = 0;
        }
        text.push_str(word);
        column += word.len();
    }
    text
}

fn hints(stack: &Stack, kind: HintKind, budget: &Budget) -> FoldIfRoom {
    let all: Vec<&Hint> = stack.hints.iter().filter(|hint| hint.kind == kind).collect();
    if !budget.detail.keeps(Cut::HintCode) {
        budget.leave_out("the `moved` blocks of ", all.len(), "hint");
        return Some(None);
    }
    let shown = |hint: &&Hint| {
        let code: Vec<_> = hint.hcl.lines().map(visible).collect();
        Some(format!(
            "{}\n\n{}",
            budget.sentence(&hint.message)?,
            budget.spend(fenced("hcl", &code.join("\n")))?
        ))
    };
    let title = match kind {
        HintKind::IndexShift => "Avoid the index shift (<code>moved</code> blocks)",
        HintKind::Rename => "Keep the renamed resources (<code>moved</code> blocks)",
    };
    let mut parts = all.iter().map(shown).collect::<Option<Vec<_>>>()?;
    if !parts.is_empty() {
        parts.push(budget.sentence(&wording::fix_command(stack, kind))?);
    }
    Some(fold("hints", title, parts.join("\n\n")))
}

fn fold(kind: &'static str, title: impl Into<String>, body: String) -> Option<Fold> {
    (!body.is_empty()).then(|| Fold { kind, title: title.into(), body })
}

fn diff_fold(
    kind: &'static str,
    title: String,
    entries: impl Iterator<Item = Option<String>>,
) -> FoldIfRoom {
    let entries = entries.collect::<Option<Vec<_>>>()?;
    let has_attributes = entries.iter().any(|entry| entry.trim_end().contains('\n'));
    let body = entries.join(if has_attributes { "\n" } else { "" });
    Some(fold(kind, title, if body.is_empty() { body } else { fenced("diff", &body) }))
}

/// GitHub colours a line by its first column, and has a colour for `!` but none for `~`.
fn diff_lines(diff: &[Diff], style: Style, indent: usize) -> String {
    let line = |line: lines::Line| {
        let forces = if line.forces_replacement { wording::FORCES } else { "" };
        let sign = if line.swaps_value { "!~" } else { line.edit.sign() };
        format!("{sign:indent$}{}{forces}\n", line.text)
    };
    lines::render(diff, style).into_iter().map(line).collect()
}

fn attribute_lines(diff: &[Diff], style: Option<Style>) -> String {
    style.map(|style| diff_lines(diff, style, 6)).unwrap_or_default()
}

fn entry(sign: &str, label: &str, note: &str, lines: &str, budget: &Budget) -> Option<String> {
    let note =
        if note.is_empty() { String::new() } else { format!("  # {}", note.replace('`', "")) };
    budget.spend(format!(
        "{sign} {}{}\n{lines}",
        visible(label),
        visible(&shortened(&note, LONGEST_TEXT))
    ))
}

/// How many instance keys to show: all of them, until the cut `part` is reached.
pub fn most_keys(part: Cut, budget: &Budget) -> usize {
    if budget.detail.keeps(part) { usize::MAX } else { FEW_KEYS }
}

/// With `is_shared`, the changes stand for those of several stacks, whose other values differ.
fn changes(section: &Section, is_shared: bool, budget: &Budget) -> FoldIfRoom {
    let detail = budget.detail;
    let (is_destructive, has_attributes) = (
        section.attributes_cut == Cut::DestructiveAttributes,
        detail.keeps(section.attributes_cut),
    );
    if !is_destructive && !detail.keeps(Cut::HarmlessLists) {
        budget.leave_out("", section.count(), section.noun);
        return Some(None);
    }
    if !has_attributes {
        budget.leave_out("the attributes of ", section.count(), section.noun);
    }
    let shown = |group: &Group| {
        let change = group.first();
        let style = group
            .diff_style(Style { shared: is_shared, ..detail.style() })
            .filter(|_| has_attributes);
        let most_keys =
            if is_destructive { usize::MAX } else { most_keys(Cut::HarmlessKeys, budget) };
        // The table of destructive changes already gives their causes.
        let note = if is_destructive { String::new() } else { wording::facts(change) };
        let render = || attribute_lines(&change.diff, style);
        let is_short = style.is_some() && !detail.keeps(Cut::LongDiffs);
        let lines = if is_short { group.short_diff.get_or_init(render) } else { &render() };
        entry(group.sign(), &(group.label(most_keys) + &group.count()), &note, lines, budget)
    };
    let title =
        plural(section.count(), section.noun) + if is_destructive { " in detail" } else { "" };
    match (has_attributes, is_destructive) {
        (true, _) => diff_fold(section.kind, title, section.alike().iter().map(shown)),
        (false, false) => diff_fold(section.kind, title, section.by_block().iter().map(shown)),
        (false, true) => Some(None),
    }
}

fn invocations(stack: &Stack, budget: &Budget) -> FoldIfRoom {
    if !budget.detail.keeps(Cut::DestructiveAttributes) {
        budget.leave_out("the settings of ", stack.invocations.len(), "provider action");
        return Some(None);
    }
    let entries = stack.invocations.iter().map(|one| {
        entry(
            wording::INVOKE_SIGN,
            &one.address,
            "",
            &attribute_lines(&one.diff, Some(budget.detail.style())),
            budget,
        )
    });
    diff_fold("invocations", plural(stack.invocations.len(), "provider action"), entries)
}

/// `None` if a list of harmless items is left out, and `Some(None)` if it is shown without values.
fn harmless_list_style(count: usize, noun: &'static str, budget: &Budget) -> Option<Option<Style>> {
    if !budget.detail.keeps(Cut::HarmlessLists) {
        budget.leave_out("", count, noun);
        return None;
    }
    let has_values = budget.detail.keeps(Cut::UpdateAttributes);
    budget.leave_out("the values of ", if has_values { 0 } else { count }, noun);
    Some(has_values.then(|| budget.detail.style()))
}

fn outputs(stack: &Stack, budget: &Budget) -> FoldIfRoom {
    let Some(style) = harmless_list_style(stack.outputs.len(), "changed output", budget) else {
        return Some(None);
    };
    let entries = stack.outputs.iter().map(|output| match style {
        Some(style) => budget.spend(diff_lines(&output.diff, style, 3)),
        None => entry(wording::sign(output.action, false), &output.name, "", "", budget),
    });
    diff_fold("outputs", plural(stack.outputs.len(), "changed output"), entries)
}

fn unapplied(stack: &Stack, budget: &Budget) -> FoldIfRoom {
    let count = stack.changes.len() + stack.outputs.len();
    if harmless_list_style(count, "unapplied change", budget).is_none() {
        return Some(None);
    }
    let blocks = groups::by_block(stack.changes.iter(), wording::facts);
    let changes = blocks.iter().map(|group| (group.sign(), group.label(FEW_KEYS) + &group.count()));
    let outputs = stack
        .outputs
        .iter()
        .map(|output| (wording::sign(output.action, false), format!("output.{}", output.name)));
    let entries = changes.chain(outputs).map(|(sign, label)| entry(sign, &label, "", "", budget));
    diff_fold("unapplied", format!("{} not applied yet", plural(count, "change")), entries)
}

/// The drift that a drift check found. It is the main result, so it is not folded.
pub fn drifted(stack: &Stack, budget: &Budget) -> Option<String> {
    let found = stack.found_drift();
    let fold = if budget.detail.keeps(Cut::HarmlessLists) {
        differences("drift", String::new(), found, budget)?
    } else {
        let rows = budget.rows(found, "outside change", |_| 1).iter();
        let entries = rows.map(|one| entry(wording::drift_sign(one), &one.address, "", "", budget));
        diff_fold("drift", String::new(), entries)?
    };
    Some(fold.map(|fold| fold.body).unwrap_or_default())
}

fn drift(stack: &Stack, budget: &Budget) -> FoldIfRoom {
    let mut title = format!("Changed outside this code: {}", plural(stack.drift.len(), "resource"));
    if let reverted @ 1.. = stack.drift.iter().filter(|drift| drift.reverted).count() {
        title += &format!(", of which <b>this plan reverts {reverted}</b>");
    }
    differences("drift", title, &stack.drift, budget)
}

fn differences<'r>(
    kind: &'static str,
    title: String,
    all: &'r [Drift],
    budget: &Budget,
) -> FoldIfRoom {
    let Some(style) = harmless_list_style(all.len(), "outside change", budget) else {
        return Some(None);
    };
    let changed = |drift: &'r Drift| {
        drift
            .diff
            .iter()
            .filter(|node| style.is_some() && node.edit != Edit::Keep)
            .collect::<Vec<_>>()
    };
    let alike = groups::gather(all, |drift| {
        (address::names(&drift.address).collect::<Vec<_>>(), &drift.message, changed(drift))
    });
    let entries = alike.iter().map(|alike| {
        let (drift, addresses) =
            (alike[0], alike.iter().map(|drift| drift.address.as_str()).collect::<Vec<_>>());
        let label = groups::Instances::at(addresses).label(most_keys(Cut::HarmlessKeys, budget))
            + &groups::count(alike.len());
        let style = style.map(|style| Style { shared: alike.len() > 1, ..style });
        let lines = attribute_lines(&drift.diff, style);
        entry(wording::drift_sign(drift), &label, &drift.message, &lines, budget)
    });
    diff_fold(kind, title, entries)
}

fn warnings(stack: &Stack, budget: &Budget) -> FoldIfRoom {
    // plangate's own warnings are shown outside the fold.
    let all: Vec<_> =
        stack.diagnostics.iter().filter(|one| !one.is_error() && one.from_engine).collect();
    if !budget.detail.keeps(Cut::HarmlessLists) {
        budget.leave_out("", all.len(), "engine warning");
        return Some(None);
    }
    let shown = all.iter().map(|one| {
        diagnostic(one, budget)
            .map(|(summary, detail)| format!("{summary}\n\n{detail}").trim_end().to_owned())
    });
    Some(fold(
        "warnings",
        plural(all.len(), "engine warning"),
        shown.collect::<Option<Vec<_>>>()?.join("\n\n"),
    ))
}
