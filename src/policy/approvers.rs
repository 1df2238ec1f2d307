//! Who must approve what: every `approval` of the configuration, and which of them apply to a stack.

use std::collections::{BTreeMap, BTreeSet};

use globset::GlobMatcher;
use schemars::JsonSchema;
use serde::Deserialize;

use super::code_owners::CodeOwners;
use super::{BROKEN_POLICY, POLICY_CHANGE};
use crate::paths::joined;
use crate::report::prose::code;
use crate::report::{Effect, People, Requirement, Stack};

/// One `approval` key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Approvers {
    pub count: u32,
    /// Users and teams. If it is empty and `code_owners` is off, anyone with write access can approve.
    pub from: Vec<String>,
    pub code_owners: bool,
    /// Any change needs approval, and not only those that a rule names.
    pub any_change: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reviews {
    /// A review counts if it starts with `/plangate approve CODE`.
    #[default]
    WithCode,
    /// An approving review also counts without the code, for the findings that were on show then.
    Any,
}

#[derive(Default)]
pub struct ApprovalRules {
    /// The top-level key, which applies to everything that needs approval.
    pub general: Approvers,
    pub allow_author: bool,
    pub reviews: Reviews,
    /// By id. A team's own rule may have the id of a built-in rule.
    pub of_rules: Vec<(String, Approvers)>,
    pub of_environments: BTreeMap<String, Approvers>,
    /// Every listed stack, by name.
    pub stacks: BTreeMap<String, ListedStack>,
    /// The entries that make a stack for each directory or file that fits, by their `dir`.
    pub of_patterns: Vec<(GlobMatcher, Approvers)>,
    pub code_owners: CodeOwners,
}

#[derive(Clone)]
pub struct ListedStack {
    pub environment: Option<String>,
    pub approvers: Option<Approvers>,
}

/// The `approval` of a stack or an environment.
pub struct Scoped<'r> {
    /// As in "the environment `prod`".
    pub asked_by: String,
    pub approvers: &'r Approvers,
}

impl Default for Approvers {
    fn default() -> Self {
        Self { count: 1, from: Vec::new(), code_owners: false, any_change: false }
    }
}

impl Approvers {
    /// `owners` are those of the stack's directory.
    pub fn requirement(&self, asked_by: Option<String>, owners: &[String]) -> Requirement {
        let people = People {
            from: self.from.clone(),
            code_owners: self.code_owners.then(|| owners.into()),
        };
        Requirement { asked_by, people, count: self.count, approved_by: Vec::new() }
    }
}

impl ApprovalRules {
    pub fn all(&self) -> impl Iterator<Item = &Approvers> {
        let of_stacks = self.stacks.values().flat_map(|stack| &stack.approvers);
        let of_rules = self.of_rules.iter().map(|(_, approvers)| approvers);
        [&self.general]
            .into_iter()
            .chain(of_rules)
            .chain(self.of_environments.values())
            .chain(of_stacks)
            .chain(self.of_patterns.iter().map(|(_, approvers)| approvers))
    }

    /// What the patterns ask of a new stack in this directory.
    pub fn of_new_stack(&self, dir: &str) -> impl Iterator<Item = &Approvers> {
        let fitting = self.of_patterns.iter().filter(move |(pattern, _)| pattern.is_match(dir));
        fitting.map(|(_, approvers)| approvers)
    }

    /// CODEOWNERS is about files, so a directory has the owners of its usual file, whether or not that
    /// exists. Only a Terragrunt unit is no root module.
    pub fn owners_of_dir(&self, dir: &str, is_root_module: bool) -> &[String] {
        let usual = if is_root_module { "main.tf" } else { "terragrunt.hcl" };
        self.code_owners.of_file(&joined(dir, usual))
    }

    /// If the configuration has no owners, any owner will do, so that a gap in CODEOWNERS can be closed.
    fn owners_of_configuration(&self) -> Vec<String> {
        match self.code_owners.of_file(".plangate.yml") {
            [] => self.code_owners.everyone(),
            owners => owners.into(),
        }
    }

    fn owners_of(&self, stack: &Stack) -> Vec<String> {
        match stack.is_repository() {
            true => self.owners_of_configuration(),
            false => self.owners_of_dir(&stack.dir, stack.main_file.is_some()).into(),
        }
    }

    pub fn general_requirement(&self, stack: &Stack) -> Requirement {
        self.general.requirement(None, &self.owners_of(stack))
    }

    /// What the stack's findings need besides [`Self::general_requirement`]. `removed` has the name and
    /// the directory of each stack that the change removes or moves.
    pub fn requirements(
        &self,
        stack: &Stack,
        scoped: &[Scoped],
        removed: &[(String, &str)],
    ) -> Vec<Requirement> {
        if stack.approval_code.is_none() {
            return Vec::new();
        }
        let asks = |id: &str| {
            stack.findings.iter().any(|one| one.rule == id && one.effect == Effect::Approve)
        };
        let of_rules = self.of_rules.iter().filter(|(id, _)| asks(id));
        let of_rules =
            of_rules.map(|(id, approvers)| (format!("the rule {}", code(id)), approvers));
        let scoped = scoped.iter().map(|one| (one.asked_by.clone(), one.approvers));
        let (own, owners) = (Vec::from_iter(of_rules.chain(scoped)), self.owners_of(stack));
        let mut all = Vec::from_iter(
            own.iter().map(|(what, approvers)| approvers.requirement(Some(what.clone()), &owners)),
        );

        // Some findings are shown on this stack, but concern files that other people may own.
        let mut others = Vec::from_iter(removed.iter().map(|(name, dir)| {
            // The directory may be gone, so it cannot be told whether it was a unit.
            let owners = [true, false].map(|kind| self.owners_of_dir(dir, kind)).concat();
            (
                format!("the removed stack {}", code(name)),
                Vec::from_iter(BTreeSet::from_iter(owners)),
            )
        }));
        if asks(POLICY_CHANGE) || asks(BROKEN_POLICY) {
            others.push(("the change to the gate".to_owned(), self.owners_of_configuration()));
        }
        let applying = own.iter().map(|(_, approvers)| *approvers).chain([&self.general]);
        for approvers in applying.filter(|approvers| approvers.code_owners) {
            for (what, others) in others.iter().filter(|(_, others)| *others != owners) {
                let requirement = approvers.requirement(Some(what.clone()), others);
                if !all.contains(&requirement) {
                    all.push(requirement);
                }
            }
        }
        all
    }
}
