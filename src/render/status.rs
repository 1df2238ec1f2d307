//! What a pull request shows beside the comment: the commit status's description, and a label.

use std::collections::BTreeSet;

use super::wording;
use crate::report::prose::listed;
use crate::report::{Impact, Question, Report, Stack, Verdict};

/// How the description of a stale status starts. Later runs know such a status by it.
pub const STALE: &str = "Stale plan";

/// How the description of a green status starts when it rests on approvals.
pub const APPROVED: &str = "Approved";

pub const LABELS: [&str; 4] =
    ["plangate: no changes", "plangate: changes", "plangate: destroys", "plangate: error"];

pub fn label(report: &Report) -> &'static str {
    let [no_changes, changes, destroys, error] = LABELS;
    match report.impact() {
        Impact::Nothing => no_changes,
        Impact::Changes => changes,
        Impact::Destroys => destroys,
        Impact::Unknown => error,
    }
}

pub fn description(report: &Report) -> String {
    let (start, counts) = (start(report), wording::counts(report.counts(), str::to_owned));
    let is_approved = report.takes_approvals() && report.passes_by_approval();
    match report.errors().next() {
        Some(error) => format!("{start}: {}", error.summary.replace('`', "")),
        None if is_approved => {
            let approvals = report.stacks.iter().flat_map(|stack| &stack.approvals);
            let names: BTreeSet<_> = approvals.map(|one| one.by.clone()).collect();
            format!("{APPROVED} by {}: {counts}", listed(&Vec::from_iter(names), 3))
        }
        None if report.stacks.iter().any(Stack::has_changes) => format!("{start}: {counts}"),
        None => start,
    }
}

fn start(report: &Report) -> String {
    if report.verdict == Verdict::Stale && report.question != Question::Apply {
        return STALE.to_owned();
    }
    let headline = wording::headline(report);
    headline[..1].to_uppercase() + &headline[1..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::FreshnessStatus;

    #[test]
    fn the_status_of_a_stale_plan_is_one_that_later_runs_know() {
        let mut stack = Stack::default();
        stack.freshness.status = FreshnessStatus::Stale;
        let said = |question| description(&Report::new(question, vec![stack.clone()]));
        assert_eq!([Question::Gate, Question::Freshness].map(said), [STALE; 2]);
        assert_eq!(said(Question::Apply), "Not applied, stale plan");
    }
}
