//! What an apply did.

use serde::{Deserialize, Serialize};

use super::Diff;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Applied {
    pub outcome: Outcome,
    /// A new plan was applied in place of the stale one, with nothing in it that was not reviewed.
    pub replanned: bool,
    /// The engine could not store the new state, so the backend has the old one.
    pub state_unsaved: bool,
    /// Of the state afterwards, where it could be read.
    pub serial: Option<u64>,
    /// Addresses.
    pub done: Vec<String>,
    pub failed: Vec<String>,
    pub not_reached: Vec<String>,
    /// Those that are not sensitive.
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

/// What to do now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Next {
    pub message: String,
    /// To post or to pass, as the message says.
    pub command: Option<String>,
}
