//! Which stacks of a report are planned after a dependency's apply.

use std::collections::BTreeMap;

use super::{Action, FollowUp, FollowUpStage, Report, Stack};

/// Stands for the outputs of a dependency that has none yet.
pub const ANY_OUTPUT: &str = "*";

impl Stack {
    fn is_at(&self, stage: FollowUpStage) -> bool {
        self.follow_up.as_ref().is_some_and(|follow_up| follow_up.stage == stage)
    }

    pub fn is_deferred(&self) -> bool {
        self.is_at(FollowUpStage::Deferred)
    }

    pub fn awaits_command(&self) -> bool {
        self.is_at(FollowUpStage::Waiting)
    }

    fn will_add_output(&self, name: &str) -> bool {
        let mut added = self.outputs.iter().filter(|output| output.action == Action::Create);
        self.is_deferred() || added.any(|output| name == ANY_OUTPUT || output.name == name)
    }
}

impl Report {
    /// Gives a deferred stack its errors back, unless the other plans add every output that it lacks.
    /// The report must have all the stacks of its run.
    pub fn confirm_deferrals(&mut self) {
        let is_unfounded = |stack: &Stack, all: &[Stack]| {
            let Some(FollowUp { after, missing_outputs, .. }) = &stack.follow_up else {
                return false;
            };
            let sources = || all.iter().filter(|other| after.contains(&other.name));
            stack.is_deferred()
                && !missing_outputs
                    .iter()
                    .all(|name| sources().any(|one| one.will_add_output(name)))
        };
        while let Some(at) = self.stacks.iter().position(|stack| is_unfounded(stack, &self.stacks))
        {
            let stack = &mut self.stacks[at];
            stack.diagnostics.extend(stack.follow_up.take().into_iter().flat_map(|one| one.errors));
        }
        self.decide();
    }

    /// The stacks that will be planned once others are applied, each with the names of those others.
    pub fn expected_follow_ups(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut expected = BTreeMap::<_, Vec<_>>::new();
        for stack in &self.stacks {
            for reader in stack.turn.iter().flat_map(|turn| &turn.output_readers) {
                expected.entry(reader.as_str()).or_default().push(stack.name.as_str());
            }
        }
        expected
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Diagnostic, Output, Question, Severity, Verdict};

    fn with_output(name: &str, output: &str, action: Action) -> Stack {
        let output =
            Output { name: output.into(), action, digest: String::new(), diff: Vec::new() };
        Stack { name: name.into(), outputs: vec![output], ..Stack::default() }
    }

    fn deferred(name: &str, after: &str, missing: &str) -> Stack {
        let follow_up = FollowUp {
            stage: FollowUpStage::Deferred,
            after: vec![after.into()],
            is_required: true,
            missing_outputs: missing.split(' ').map(str::to_owned).collect(),
            errors: vec![Diagnostic::new(Severity::Error, "Unsupported attribute")],
        };
        Stack { name: name.into(), follow_up: Some(follow_up), ..Stack::default() }
    }

    #[test]
    fn a_stack_stays_deferred_only_for_outputs_that_its_dependencies_will_add() {
        let (adds, app) = (
            || with_output("net", "id", Action::Create),
            |missing| deferred("app", "net", missing),
        );
        for (number, (stacks, errors)) in [
            (vec![adds(), app("id")], 0),
            (vec![adds(), app(ANY_OUTPUT)], 0),
            (vec![adds(), app("id"), deferred("dns", "app", "url")], 0),
            (vec![adds(), app("id typo")], 1),
            (vec![app("id")], 1),
            (vec![with_output("other", "id", Action::Create), app("id")], 1),
            (vec![with_output("net", "id", Action::Destroy), app("id")], 1),
            (vec![deferred("dns", "app", "url"), adds(), app("typo")], 2),
        ]
        .into_iter()
        .enumerate()
        {
            let mut report = Report::new(Question::Gate, stacks);
            report.confirm_deferrals();
            assert_eq!(
                (report.errors().count(), report.verdict == Verdict::Pass),
                (errors, errors == 0),
                "{number}"
            );
        }
    }
}
