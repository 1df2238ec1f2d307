//! What one run leaves in the comment for the next run. Anyone with write access can edit the comment,
//! so the history only informs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Action;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    pub commit: String,
    /// A digest of everything that apply would do.
    pub digest: String,
    pub scope: HistoryExtent,
    pub changes: Vec<StoredChange>,
    /// The state serial of each stack that has changes; null if there are too many stacks to list.
    #[serde(default)]
    pub serials: Option<BTreeMap<String, Option<u64>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Since>,
}

/// Which changes fitted into the history. The variants go from fewest to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HistoryExtent {
    Nothing,
    Destructive,
    Everything,
}

/// The stack, the action, the address, and the start of the change's digest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredChange(pub String, pub Operation, pub String, pub String);

/// In JSON this is `invoke` or the action's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    Invoke,
    #[serde(untagged)]
    Change(Action),
}

impl Operation {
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
    /// Which kinds of change could be compared.
    pub scope: HistoryExtent,
    pub new: ChangeSample,
    /// Changes that have the same action and resource as before, but other values.
    pub altered: ChangeSample,
    pub gone: ChangeSample,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeSample {
    pub count: usize,
    pub first: Vec<StoredChange>,
}
