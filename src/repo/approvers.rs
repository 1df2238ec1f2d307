//! Which rules and approvers a stack is under. The default branch says so, and a stack keeps them
//! when the change renames it or moves it.

use std::collections::{BTreeMap, BTreeSet};

use super::Repo;
use crate::policy::STACK_VANISHED;
use crate::policy::approvers::Scoped;
use crate::report;
use crate::report::prose::code;

impl Repo<'_> {
    /// The other names by which a rule or a check selects the stack: its directory and its environment,
    /// now and before the change, and those of each removed stack that it may be.
    pub fn other_names_of(&self, name: &str, dir: &str) -> Vec<String> {
        let former = self.trust.removed_stacks.former_names_of(name);
        let mut others = [&[dir.to_owned()], former].concat();
        let before = self.trust.change.iter().flat_map(|change| &change.before);
        for name in former.iter().map(String::as_str).chain([name]) {
            others.extend(self.stacks().environment_of(name));
            for earlier in before.clone().filter(|one| one.stack_name() == name) {
                others.push(earlier.dir.clone());
                others.extend(self.config.environment_of(earlier, name));
            }
        }
        others
    }

    /// What asks for approval of any change to this stack, as in "the environment `prod`".
    pub fn guarding_any_change(&self, name: &str, dir: &str) -> Vec<String> {
        let scoped =
            self.scoped_approvals(name, dir, self.trust.removed_stacks.former_names_of(name));
        scoped.into_iter().filter(|one| one.approvers.any_change).map(|one| one.asked_by).collect()
    }

    /// Adds every `approval` but the top-level one that applies to the stack's findings, and the stacks
    /// that those findings say are removed.
    pub fn add_requirements(&self, stack: &mut report::Stack) {
        if stack.findings.iter().any(|finding| finding.rule == STACK_VANISHED) {
            stack.removed_stacks = self.trust.removed_stacks.names.clone();
        }
        let scoped = self.scoped_approvals(&stack.name, &stack.dir, &stack.removed_stacks);
        let before = self.trust.change.iter().flat_map(|change| &change.before);
        let before = before.map(|one| (one.stack_name(), one.dir.as_str()));
        let removed =
            Vec::from_iter(before.filter(|(name, _)| stack.removed_stacks.contains(name)));
        stack.requirements = self.config.gate.approval.requirements(stack, &scoped, &removed);
    }

    fn scoped_approvals(&self, name: &str, dir: &str, other_names: &[String]) -> Vec<Scoped<'_>> {
        let (gate, mut of_stacks) = (&self.config.gate, BTreeMap::new());
        let rules = &gate.approval;
        let mut environments = BTreeSet::from_iter(self.stacks().environment_of(name));
        // The command line can give a listed directory a workspace, and so another name.
        let own = rules.stacks.get(name).or(rules.stacks.get(dir));
        let others = other_names.iter().map(|name| (name.as_str(), rules.stacks.get(name)));
        for (name, listed) in others.chain([(name, own)]) {
            let named = listed.and_then(|stack| stack.environment.as_ref());
            environments.extend(named.or(gate.environments.of_stack(name)).cloned());
            of_stacks.extend(listed.and_then(|stack| Some((name, stack.approvers.as_ref()?))));
        }
        // A pattern gives its `approval` to a stack that the default branch does not have yet.
        let new = rules.of_new_stack(dir).filter(|_| own.is_none() && !dir.is_empty());
        let scoped = |kind: &str, name: &str, approvers| Scoped {
            asked_by: format!("the {kind} {}", code(name)),
            approvers,
        };
        let of_environment =
            |name: &String| Some(scoped("environment", name, rules.of_environments.get(name)?));
        let of_stacks = of_stacks.into_iter().chain(new.map(|approvers| (name, approvers)));
        let of_stacks = of_stacks.map(|(name, approvers)| scoped("stack", name, approvers));
        environments.iter().filter_map(of_environment).chain(of_stacks).collect()
    }
}
