//! The key `environments`: which stacks belong together, and in which order they are applied.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use serde_saphyr::Spanned;

use super::file;
use super::yaml::place;
use crate::order::{Order, OrderError};
use crate::pattern::Pattern;
use crate::report::prose::{code, suggestion};

/// Selects the stacks that have no environment, wherever an environment can be named.
pub const NO_ENVIRONMENT: &str = "(none)";

#[derive(Clone, Default)]
pub struct Environments {
    /// Each environment's name, with the environments that come directly before it.
    after: BTreeMap<String, Vec<String>>,
    /// The first one that matches a stack counts.
    selectors: Vec<Selector>,
}

#[derive(Clone)]
struct Selector {
    environment: String,
    pattern: Pattern,
    place: String,
}

impl Environments {
    pub(super) fn checked(
        written: &BTreeMap<String, Spanned<Option<file::Environment>>>,
    ) -> Result<Self> {
        let (mut all, empty) = (Self::default(), file::Environment::default());
        for (name, entry) in written {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            ensure!(
                is_plain && !name.is_empty(),
                "{}: the environment's name {} can have only letters, digits, `-`, `_` and `.`",
                place(entry),
                code(name)
            );
            // Each environment stands for the GitHub environments `NAME` and `NAME-plan`.
            let collides = |other: &&str| {
                (*other != name && other.eq_ignore_ascii_case(name) && written.contains_key(*other))
                    || name.eq_ignore_ascii_case(&format!("{other}-plan"))
            };
            if let Some(other) = written.keys().map(String::as_str).chain(["shared"]).find(collides)
            {
                bail!(
                    "{}: {} would share a GitHub environment, and so a login, with {}. Give it another name",
                    place(entry),
                    code(name),
                    code(other)
                );
            }
            let file::Environment { stacks, after, .. } = entry.value.as_ref().unwrap_or(&empty);
            all.after.insert(name.clone(), after.iter().map(|one| one.value.clone()).collect());
            all.selectors.extend(stacks.iter().map(|pattern| Selector {
                environment: name.clone(),
                pattern: Pattern::new(&pattern.value),
                place: place(pattern),
            }));
        }
        let Err(error) = Order::new(all.after.clone()) else { return Ok(all) };
        let (OrderError::Unknown { name, needed, .. } | OrderError::Cycle { name, needed, .. }) =
            &error;
        let after = written[name].value.iter().flat_map(|entry| &entry.after);
        let at = after.filter(|one| one.value == *needed).map(place).next().unwrap_or_default();
        match &error {
            OrderError::Unknown { .. } => {
                bail!("{at}: there is no environment {}.{}", code(needed), all.suggest(needed))
            }
            OrderError::Cycle { path, .. } => bail!(
                "{at}: the environments come after each other in a cycle: {path}. Remove one of them from `after`"
            ),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.after.keys()
    }

    pub fn has(&self, name: &str) -> bool {
        self.after.contains_key(name)
    }

    pub fn suggest(&self, name: &str) -> String {
        suggestion(name, &Vec::from_iter(self.names().map(String::as_str)))
    }

    pub fn of_stack(&self, name: &str) -> Option<&String> {
        let selector = self.selectors.iter().find(|selector| selector.pattern.matches(name));
        selector.map(|selector| &selector.environment)
    }

    /// The environments that come before this one, directly or not.
    pub fn before(&self, name: &str) -> BTreeSet<String> {
        let (mut found, mut open) = (BTreeSet::new(), vec![name]);
        while let Some(name) = open.pop() {
            let earlier = self.after.get(name).into_iter().flatten();
            open.extend(earlier.filter(|one| found.insert((*one).clone())).map(String::as_str));
        }
        found
    }

    /// The default branch's environments hold. What a pull request adds to them counts only for the
    /// stacks and the environments that they do not have, so that a new environment can be planned.
    pub fn with_additions_from(mut self, proposed: &Self) -> Self {
        for (name, after) in &proposed.after {
            self.after.entry(name.clone()).or_insert_with(|| after.clone());
        }
        self.selectors.extend(proposed.selectors.iter().cloned());
        self
    }

    /// `stacks` has each stack's name, and whether the stack names its own environment.
    pub fn check_against(&self, stacks: &[(&str, bool)]) -> Result<()> {
        for Selector { pattern, place, .. } in &self.selectors {
            ensure!(
                stacks.iter().any(|(name, _)| pattern.matches(name)),
                "{place}: the pattern {} matches no stack's name. Correct it or remove it. `plangate stacks` lists the names once the pattern is gone",
                code(&pattern.to_string())
            );
        }
        for (name, _) in stacks.iter().filter(|(_, has_its_own)| !has_its_own) {
            let mut matching = self.selectors.iter().filter(|one| one.pattern.matches(name));
            let Some(first) = matching.next() else { continue };
            if let Some(other) = matching.find(|one| one.environment != first.environment) {
                bail!(
                    "{}: the stack {} is in the environment {} and also in {}. Narrow one of the patterns, or give the stack its own `environment`",
                    other.place,
                    code(name),
                    code(&first.environment),
                    code(&other.environment)
                );
            }
        }
        Ok(())
    }
}
