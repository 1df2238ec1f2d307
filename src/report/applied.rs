//! What an apply did.

use serde::{Deserialize, Serialize};

use super::Diff;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Applied {
    pub outcome: Outcome,
    /// A new plan was applied in place of the stale plan, and it held only reviewed changes.
    pub replanned: bool,
    /// The plan was skipped, because this commit of the default branch was applied after it was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    /// The engine could not store the new state, so the backend has the old one.
    pub state_unsaved: bool,
    /// The state's serial after the apply, if the state could be read.
    pub serial: Option<u64>,
    /// This list and the next two hold resource addresses.
    pub done: Vec<String>,
    pub failed: Vec<String>,
    pub not_reached: Vec<String>,
    /// The outputs that are not sensitive.
    pub outputs: Vec<Diff>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Applied,
    AlreadyApplied,
    #[default]
    NothingToApply,
    /// The engine started, and did not finish.
    Failed,
}

/// What the user should do next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Next {
    pub message: String,
    /// A comment to post or an option to pass, as the message explains.
    pub command: Option<String>,
}
