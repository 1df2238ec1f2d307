//! What `plangate status` prints. Its JSON is a contract: fields may be added, never changed.

use serde::{Deserialize, Serialize};

use super::prose::listed;
use super::{Attempt, Lock};

#[derive(Serialize)]
pub struct Overview {
    pub version: u32,
    pub has_record: bool,
    /// The default branch's latest commit.
    pub tip: String,
    pub stacks: Vec<StackStatus>,
    /// With `--history`, everything that the record was ever told, newest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<Event>>,
}

#[derive(Serialize)]
pub struct StackStatus {
    pub name: String,
    pub standing: Standing,
    /// The apply that made the stack what it is.
    pub live: Option<Attempt>,
    /// The commits of the default branch that change the stack and are not live, newest first.
    pub not_live: Vec<Merge>,
    /// The latest attempt, unless it is the live one.
    pub last_attempt: Option<Attempt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<Lock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Live,
    /// A run that applies the stack is queued, waiting or running.
    Applying,
    /// The default branch is ahead, and no run is going to apply it.
    Behind,
    /// A pull request is being applied before its merge.
    Locked,
    /// A pull request was applied, and then unlocked without being merged.
    Unmerged,
    Failed,
    Unfinished,
    NoRecord,
    /// The record has the stack, and the repository does not.
    NotAStack,
}

/// A commit of the default branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Merge {
    pub commit: String,
    pub pull_request: Option<u64>,
    /// Whether its run is queued, waiting or running; null if GitHub could not be asked.
    pub is_running: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub stack: String,
    /// The stack's name until this attempt, if it was renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_name: Option<String>,
    #[serde(flatten)]
    pub attempt: Attempt,
}

impl Merge {
    /// Lists merges as "pull request 3 and commit 1a2b3c4", oldest first.
    pub fn listed(newest_first: &[Self]) -> String {
        let name = |merge: &Self| match merge.pull_request {
            Some(number) => format!("pull request {number}"),
            None => format!("commit {:.7}", merge.commit),
        };
        let mut names: Vec<_> = newest_first.iter().rev().map(name).collect();
        names.dedup();
        listed(&names, 10)
    }
}
