//! What one run leaves in the comment for the next. Any writer can edit it, so it only informs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Action;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    pub commit: String,
    /// Of all that apply would do.
    pub digest: String,
    pub scope: Scope,
    pub changes: Vec<Remembered>,
    /// The serial of each stack that has changes; null when they are too many to list.
    #[serde(default)]
    pub serials: Option<BTreeMap<String, Option<u64>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Since>,
}

/// Which changes there was room to remember. From least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Nothing,
    Destructive,
    Everything,
}

/// The stack, the action, the address, and the start of the change's digest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Remembered(pub String, pub Deed, pub String, pub String);

/// In JSON, `invoke` or the action's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deed {
    Invoke,
    #[serde(untagged)]
    Change(Action),
}

impl Deed {
    /// A provider action may do anything.
    pub fn is_destructive(self) -> bool {
        match self {
            Self::Invoke => true,
            Self::Change(action) => action.is_destructive(),
        }
    }
}

/// How the plan differs from that of an earlier commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Since {
    pub commit: String,
    pub same: bool,
    /// What could be compared.
    pub scope: Scope,
    pub new: Sample,
    /// The same action on the same resource, with other values.
    pub altered: Sample,
    pub gone: Sample,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub count: usize,
    pub first: Vec<Remembered>,
}
