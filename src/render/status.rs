//! What a pull request shows beside the comment: the commit status's description, and a label.

use super::wording;
use crate::report::{Impact, Report, Stack, Verdict};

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
    let headline = match &report.stacks[..] {
        // The error of a held stack already says "not applied".
        [stack] if stack.held.is_some() && stack.verdict == Verdict::Error => {
            wording::result(stack)
        }
        _ => wording::headline(report),
    };
    headline[..1].to_uppercase() + &headline[1..] + &details(report)
}

/// The text after the headline: a colon and then the first error or the counts, or nothing.
pub fn details(report: &Report) -> String {
    match report.errors().next() {
        Some(error) => format!(": {}", error.summary.replace('`', "")),
        None if report.stacks.iter().any(Stack::has_changes) => {
            format!(": {}", wording::counts(report.counts(), str::to_owned))
        }
        None => String::new(),
    }
}
