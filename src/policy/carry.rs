//! Carries approvals from pull requests over to the plan of their combination, change by change.

use std::collections::HashSet;

use super::approval_code;
use crate::report::prose::{code, listed};
use crate::report::{Approval, Diagnostic, Requirement, Severity, Stack};

/// Approves `stack` only if everything in it that needs approval is covered by one of the `approved` stacks.
pub fn carry_approvals(stack: &mut Stack, approved: &[Stack]) {
    let Some(needed) = &stack.approval_covers else { return };
    let (mut missing_in_stack, mut missing_in_repository): (HashSet<_>, HashSet<_>) =
        (needed.in_stack.iter().collect(), needed.in_repository.iter().collect());
    let mut approvals: Vec<Approval> = Vec::new();
    // Under another policy, the same changes may have needed other approvers.
    let own = Vec::from_iter(stack.requirements.iter().filter(|one| one.asked_by.is_some()));
    let had_same_approvers = |source: &&Stack| {
        let was_asked = |needed: &&Requirement| {
            source
                .requirements
                .iter()
                .any(|one| one.people == needed.people && one.count >= needed.count)
        };
        source.policy_digest == stack.policy_digest || own.iter().all(was_asked)
    };
    for source in approved.iter().filter(|source| source.is_approved()).filter(had_same_approvers) {
        // People approved the approval code, so digests that do not produce that code are ignored.
        let Some(covered) = source
            .approval_covers
            .as_ref()
            .filter(|covered| approval_code(&source.name, covered) == source.approval_code)
        else {
            continue;
        };
        let open = missing_in_stack.len() + missing_in_repository.len();
        missing_in_stack
            .retain(|digest| !(source.name == stack.name && covered.in_stack.contains(*digest)));
        missing_in_repository.retain(|digest| !covered.in_repository.contains(*digest));
        for approval in source
            .approvals
            .iter()
            .filter(|_| missing_in_stack.len() + missing_in_repository.len() < open)
        {
            approvals.extend(
                (!approvals.iter().any(|known| known.by == approval.by)).then(|| approval.clone()),
            );
        }
    }
    if !(missing_in_stack.is_empty() && missing_in_repository.is_empty()) {
        approvals.clear();
        let changes =
            stack.changes.iter().filter(|change| missing_in_stack.contains(&change.digest));
        let addresses: Vec<_> = changes.map(|change| code(&change.address)).collect();
        let summary = format!(
            "No pull request in the merge queue has an approval for the planned changes to {}.",
            listed(&addresses, 10)
        );
        stack
            .diagnostics
            .extend((!addresses.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)));
    }
    if !approvals.is_empty() {
        // Each pull request has met the requirements for its own changes.
        stack.requirements.clear();
    }
    stack.approvals = approvals;
    stack.decide();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::with_approval_code;
    use crate::report::ApprovalDigests;
    use proptest::prelude::*;

    fn waiting() -> impl Strategy<Value = Stack> {
        let digests = |pattern| prop::collection::btree_set(pattern, 0..3);
        ("[ab]", digests("[1-3]"), digests("[4-5]")).prop_map(|(name, in_stack, in_repository)| {
            with_approval_code(
                Stack { name, ..Stack::default() },
                ApprovalDigests { in_stack, in_repository },
            )
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_group_is_approved_exactly_when_all_its_parts_are(mut group in waiting(), mut sources in prop::collection::vec(waiting(), 0..5), forges: bool) {
            prop_assume!(group.approval_covers.is_some());
            let (needed, name) = (group.approval_covers.clone().unwrap(), group.name.clone());
            sources.iter_mut().for_each(|source| source.approvals.push(Approval { by: "a".to_owned(), url: None }));
            let covered = || sources.iter().filter_map(|source| Some((&source.name, source.approval_covers.as_ref()?)));
            let expected = needed.in_stack.iter().all(|one| covered().any(|(other, has)| *other == name && has.in_stack.contains(one)))
                && needed.in_repository.iter().all(|one| covered().any(|(_, has)| has.in_repository.contains(one)));
            if forges && !sources.is_empty() {
                sources.push(Stack { name, approval_covers: Some(needed), approval_code: Some("0".repeat(32)), ..sources[0].clone() });
            }
            carry_approvals(&mut group, &sources);
            prop_assert_eq!(group.is_approved(), expected);
        }
    }
}
