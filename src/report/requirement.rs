//! Whose approval a stack needs, and who has given it.

use serde::{Deserialize, Serialize};

use super::prose::{code, listed};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirement {
    /// What has this `approval`, such as "the rule `databases`". It is null for the top-level key.
    pub asked_by: Option<String>,
    #[serde(flatten)]
    pub people: People,
    pub count: u32,
    #[serde(default)]
    pub approved_by: Vec<String>,
}

/// Users as `name`, and teams as `@organization/team`. With neither list, it is anyone with write access.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct People {
    #[serde(default)]
    pub from: Vec<String>,
    /// What `codeowners` stands for. These people also need write access.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_owners: Option<Vec<String>>,
}

impl Requirement {
    pub fn missing(&self) -> usize {
        (self.count.max(1) as usize).saturating_sub(self.approved_by.len())
    }

    /// Whether it says more than that someone must approve.
    pub fn is_specific(&self) -> bool {
        self.asked_by.is_some() || !self.people.are_all_writers()
    }
}

impl People {
    pub fn are_all_writers(&self) -> bool {
        self.from.is_empty() && self.code_owners.is_none()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.from.iter().chain(self.code_owners.iter().flatten())
    }

    pub fn has_a_team(&self) -> bool {
        self.names().any(|name| name.contains('/'))
    }

    /// Names them as in "an approval from …".
    pub fn in_words(&self) -> String {
        let names = Vec::from_iter(self.names().map(|name| code(name)));
        match &names[..] {
            [] if self.are_all_writers() => "anyone with write access".to_owned(),
            [] => "a code owner, but CODEOWNERS on the default branch names no user or team for the stack's directory".to_owned(),
            [first @ .., last] if (1..8).contains(&first.len()) => {
                format!("{} or {last}", first.join(", "))
            }
            _ => listed(&names, 8),
        }
    }
}
