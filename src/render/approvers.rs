//! Says whose approval is still needed, and for what.

use super::groups;
use crate::report::prose::{code, listed, plural};
use crate::report::{Report, Requirement, Stack};

/// One sentence for each `approval` that is not met yet, unless any one approver will do.
pub fn still_needed(report: &Report) -> Vec<String> {
    let waiting = report.stacks.iter().filter(|stack| stack.pending_approval_code().is_some());
    let open = waiting.flat_map(|stack| {
        let is_worth_saying = stack.requirements.iter().any(Requirement::is_specific);
        // Whoever meets the other requirements most likely has write access.
        let is_implied = |one: &Requirement| {
            !one.is_specific()
                && stack
                    .requirements
                    .iter()
                    .any(|other| other.is_specific() && other.missing() >= one.missing())
        };
        let open = stack
            .requirements
            .iter()
            .filter(move |one| is_worth_saying && one.missing() > 0 && !is_implied(one));
        open.map(move |requirement| (requirement, stack))
    });
    let sentence = |alike: Vec<(&Requirement, &Stack)>| {
        let (requirement, _) = alike[0];
        let more = if requirement.approved_by.is_empty() { "" } else { "more " };
        let approvals = plural(requirement.missing(), &format!("{more}approval"));
        let reason = requirement.asked_by.as_ref().map(|what| format!(", for {what}"));
        let stacks = Vec::from_iter(alike.iter().map(|(_, stack)| code(&stack.name)));
        let place = (report.stacks.len() > 1).then(|| format!(", in {}", listed(&stacks, 5)));
        format!(
            "{approvals} from {}{}{}",
            requirement.people.in_words(),
            reason.unwrap_or_default(),
            place.unwrap_or_default()
        )
    };
    let alike =
        groups::gather(open, |(one, _)| (&one.asked_by, &one.people, one.missing(), one.count));
    alike.into_iter().map(sentence).collect()
}
