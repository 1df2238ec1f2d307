//! What merging or `/plangate apply` will apply, where, and in what order.

use std::collections::{BTreeMap, BTreeSet};

use super::budget::Budget;
use crate::report::prose::{code, listed, shortened};
use crate::report::{Report, Stack, Verdict};

const MOST_NAMES: usize = 8;
const MOST_LINES: usize = 12;

fn names<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    listed(&Vec::from_iter(names.into_iter().map(|name| code(&shortened(name, 100)))), MOST_NAMES)
}

/// The text is empty if the order says nothing new. `None` means that it does not fit.
pub fn render(report: &Report, budget: &Budget) -> Option<String> {
    let has_work = |stack: &&Stack| {
        (stack.has_changes() || stack.is_deferred()) && !stack.is_applied_before_merge()
    };
    let is_before_merge = report.stacks.iter().any(|stack| stack.before_merge.is_some());
    let stacks: Vec<_> = report.stacks.iter().filter(has_work).collect();
    let changed: BTreeSet<_> = stacks.iter().map(|stack| &stack.name).collect();
    let environments: BTreeSet<_> =
        stacks.iter().filter_map(|stack| stack.turn.as_ref()?.environment.as_ref()).collect();
    // A stack has every dependency of its dependencies, so counting them puts it after them.
    let mut steps = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for stack in &stacks {
        let turn = stack.turn.clone().unwrap_or_default();
        let earlier = turn.dependencies.iter().filter(|name| changed.contains(name)).count();
        let after =
            Vec::from_iter(turn.after.iter().filter(|name| environments.contains(name)).cloned());
        let step = steps.entry((after.len(), turn.environment, after)).or_default();
        step.entry(earlier).or_default().push(stack.name.as_str());
    }
    let follow_ups = report.expected_follow_ups();
    let has_an_order = steps.values().any(|rounds| rounds.len() > 1);
    let will_be_applied = report.takes_approvals() && report.verdict <= Verdict::NeedsApproval;
    if !will_be_applied
        || stacks.is_empty()
        || (environments.is_empty() && !has_an_order && follow_ups.is_empty())
    {
        return Some(String::new());
    }
    let mut lines = Vec::new();
    for ((_, environment, after), rounds) in &steps {
        let place = environment.as_ref().map(|name| format!("in {}", code(&shortened(name, 100))));
        let after = (!after.is_empty()).then(|| {
            format!(
                "once {} {} succeeded",
                names(after.iter().map(String::as_str)),
                if after.len() == 1 { "has" } else { "have" }
            )
        });
        let start = Vec::from_iter(place.into_iter().chain(after)).join(", ");
        let rounds: Vec<_> = rounds.values().map(|round| names(round.iter().copied())).collect();
        lines.push(format!(
            "{start}{}{}",
            if start.is_empty() { "" } else { ": " },
            rounds.join(", then ")
        ));
    }
    let (start, then) = if is_before_merge {
        ("`/plangate apply`", "after the merge plangate")
    } else {
        ("Merging", "plangate then")
    };
    let mut text = format!("**{start} applies**\n\n");
    for line in lines.iter().take(MOST_LINES) {
        text += &format!("- {}\n", budget.sentence(line)?);
    }
    budget.leave_out("the order of ", lines.len().saturating_sub(MOST_LINES), "environment");
    if !follow_ups.is_empty() {
        let sources: BTreeSet<_> = follow_ups.values().flatten().copied().collect();
        let sentence = format!(
            "The outputs of {} change, so {then} makes and posts a new plan of {}.",
            names(sources),
            names(follow_ups.keys().copied())
        );
        text += &format!("\n{}\n", budget.sentence(&sentence)?);
    }
    Some(text.trim_end().to_owned())
}
