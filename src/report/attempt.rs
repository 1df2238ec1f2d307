//! One try to apply a stack. The record stores it and `plangate status` prints it, so fields may be
//! added, never changed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub id: String,
    pub outcome: Progress,
    /// The commit of the default branch, or the pull request's latest commit until that is merged.
    pub commit: String,
    pub pull_request: Option<u64>,
    /// The plan was a recovery plan, and the pull request is only where it was requested.
    #[serde(default)]
    pub recovery: bool,
    /// The plan was applied while the pull request was open.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub before_merge: bool,
    /// Until the pull request is merged, the commit of the default branch that it was applied with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// The plan had only some of the stack's resources, so it says nothing about the others.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub targeted: bool,
    /// Who asked for an apply before the merge, or for an unlock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// The id of the saved plan.
    pub plan: Option<String>,
    pub fingerprint: Option<String>,
    #[serde(default)]
    pub approvers: Vec<String>,
    pub run_url: Option<String>,
    pub time: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsaved: Option<UnsavedState>,
    /// The id of the lock that the engine left on the state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock_id: Option<String>,
    /// The names of the outputs that the plan changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
    /// The stack that a held attempt waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
}

/// How far an attempt came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// plangate did not give the plan to the engine.
    #[default]
    Refused,
    /// The merge's plan waits for another stack, and is applied once that one is.
    Held,
    /// A follow-up plan waits for `/plangate apply`.
    Proposed,
    /// The apply is running, or plangate was killed.
    Started,
    /// The engine failed before it changed anything.
    NotStarted,
    /// The plan was applied, or had nothing to apply.
    Applied,
    /// The engine failed, and stored the state.
    Failed,
    /// The engine was killed.
    Interrupted,
    /// The engine could not store the state.
    Unsaved,
    /// The stack was removed from the repository.
    Removed,
    /// The pull request has taken the stack's lock. Only the history has this and the next.
    Locked,
    /// A person has released the lock, or its pull request was merged.
    Unlocked,
}

/// Only this pull request may change the stack, until it is merged or someone unlocks the stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    pub pull_request: u64,
    pub by: Option<String>,
    pub time: Timestamp,
}

/// A state that the engine could not store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnsavedState {
    /// The name of its sealed copy.
    pub file: Option<String>,
    /// A digest of the objects that it has, unless it is encrypted.
    pub objects: Option<String>,
}

impl Progress {
    pub fn may_have_changed_something(self) -> bool {
        match self {
            Self::Started | Self::Applied | Self::Failed | Self::Interrupted | Self::Unsaved => {
                true
            }
            Self::Refused
            | Self::Held
            | Self::Proposed
            | Self::NotStarted
            | Self::Removed
            | Self::Locked
            | Self::Unlocked => false,
        }
    }

    /// Whether plangate kept the plan from the engine.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Refused | Self::Held | Self::Proposed)
    }

    /// Whether the stored state may lack what the attempt has done.
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Started | Self::Interrupted | Self::Unsaved)
    }
}

impl Attempt {
    /// Names what was applied, as in "the apply of …".
    pub fn subject(&self) -> String {
        match self.pull_request {
            _ if self.recovery => format!("a recovery plan of commit {:.7}", self.commit),
            Some(number) => format!("pull request {number}"),
            None => format!("commit {:.7}", self.commit),
        }
    }

    pub fn is_before_merge_of(&self, pull_request: u64) -> bool {
        self.before_merge && self.pull_request == Some(pull_request)
    }

    /// The id of the workflow run.
    pub fn run(&self) -> Option<u64> {
        self.run_url.as_deref()?.rsplit_once("/actions/runs/")?.1.parse().ok()
    }
}
