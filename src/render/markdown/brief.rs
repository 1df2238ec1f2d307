//! The short form of a stack, for a comment that has room only for the table of stacks.

use super::budget::Budget;
use super::outline::Outline;
use crate::render::escape::{cell, code};
use crate::render::wording;
use crate::report::prose::shortened;

const LONGEST: usize = 200;

/// One table cell with the stack's first error, its findings and its destructive and harmful changes.
pub fn render(outline: &Outline, budget: &Budget) -> Option<String> {
    let stack = outline.stack;
    let errors = stack.diagnostics.iter().filter(|one| one.is_error()).map(wording::one_line);
    let reasons = stack.freshness.reasons.iter().map(|reason| reason.message.clone());
    let mut lines = Vec::new();
    for problem in errors.chain(reasons).chain(stack.alarms.iter().map(wording::alarm)).take(1) {
        lines.push(budget.sentence(&shortened(&problem, LONGEST))?);
    }
    for group in budget.rows(&outline.findings, "finding", |group| group.count()) {
        lines.push(budget.spend(format!(
            "{}: {}",
            group.outcome(stack.is_approved()),
            code(&shortened(&group.first.rule, LONGEST))
        ))?);
    }
    for group in budget.rows(&outline.block_rows, outline.row_noun(), |group| group.members.len()) {
        let change = group.first();
        let data_warning =
            if change.holds_data && change.action.is_destructive() { " ⚠️" } else { "" };
        let rules: String =
            change.open_hazards().map(|one| format!(" **{}**", one.rule.id())).collect();
        let label = code(&format!("{} {}", group.sign(), shortened(&group.label(2), 2 * LONGEST)));
        lines.push(budget.spend(format!("{label}{}{data_warning}{rules}", group.count()))?);
    }
    for invocation in budget.rows(&stack.invocations, "provider action", |_| 1) {
        let address = shortened(&invocation.address, LONGEST);
        lines.push(budget.spend(code(&format!("{} {address}", wording::INVOKE_SIGN)))?);
    }
    for drift in budget.rows(stack.found_drift(), "outside change", |_| 1) {
        lines.push(budget.spend(code(&shortened(&drift.address, LONGEST)))?);
    }
    Some(lines.iter().map(|line| cell(line)).collect::<Vec<_>>().join("<br>"))
}
