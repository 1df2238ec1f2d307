//! Which stacks' and environments' approvers a change needs. The default branch says so, and a stack
//! keeps its approvers when the change renames it or moves it.

use std::collections::{BTreeMap, BTreeSet};

use super::Repo;
use crate::policy::STACK_VANISHED;
use crate::policy::approvers::Scoped;
use crate::report::prose::code;
use crate::report::{self, Requirement};

impl Repo<'_> {
    /// What asks for approval of any change to this stack, as in "the environment `prod`".
    pub fn guarding_any_change(&self, name: &str, dir: &str) -> Vec<String> {
        let scoped =
            self.scoped_approvals(name, dir, self.trust.removed_stacks.former_names_of(name));
        scoped.into_iter().filter(|one| one.approvers.any_change).map(|one| one.asked_by).collect()
    }

    /// Every `approval` but the top-level one that applies to the stack's findings.
    pub fn requirements_for(&self, stack: &report::Stack) -> Vec<Requirement> {
        let rules = &self.config.gate.approval;
        let removes_stacks = stack.findings.iter().any(|finding| finding.rule == STACK_VANISHED);
        let removed = if removes_stacks { &self.trust.removed_stacks.names[..] } else { &[] };
        let scoped = self.scoped_approvals(&stack.name, &stack.dir, removed);
        let mut requirements = rules.requirements(stack, &scoped);
        let before = self.trust.change.iter().flat_map(|change| &change.before);
        let asks_owners = rules.general.code_owners && stack.approval_code.is_some();
        for gone in before.filter(|one| asks_owners && removed.contains(&one.stack_name())) {
            // The directory may be gone, so it cannot be told whether it was a unit.
            let owners = [true, false].map(|kind| rules.owners_of_dir(&gone.dir, kind)).concat();
            let asked_by = format!("the removed stack {}", code(&gone.stack_name()));
            requirements.push(
                rules
                    .general
                    .requirement(Some(asked_by), &Vec::from_iter(BTreeSet::from_iter(owners))),
            );
        }
        requirements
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
        let new = self.stacks().configured(name).filter(|_| !rules.stacks.contains_key(name));
        of_stacks.extend(new.and_then(|stack| Some((name, stack.approvers.as_ref()?))));
        let scoped = |kind: &str, name: &str, approvers| Scoped {
            asked_by: format!("the {kind} {}", code(name)),
            approvers,
        };
        let of_environment =
            |name: &String| Some(scoped("environment", name, rules.of_environments.get(name)?));
        let of_stacks =
            of_stacks.into_iter().map(|(name, approvers)| scoped("stack", name, approvers));
        environments.iter().filter_map(of_environment).chain(of_stacks).collect()
    }
}
