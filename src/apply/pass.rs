//! The result of applying one merge or one recovery plan, before it is announced.

use std::collections::BTreeSet;

use super::decide::Source;
use crate::github::PullRequest;
use crate::record::{Store, Update};
use crate::report::Report;

/// What the job has done for one merge, or for one recovery plan.
pub struct Pass {
    /// Its `origin` names the commit, and the pull request that gets the comment.
    pub report: Report,
    /// How the comments of other pull requests name what was applied.
    pub what: String,
    /// Runs with the same subject share a comment.
    pub subject: String,
    /// The pull requests that were merged together with the report's own.
    pub also_on: Vec<PullRequest>,
    /// It is `None` if the pass failed before it read the record.
    pub rollout: Option<RolloutState>,
}

pub struct RolloutState {
    pub store: Store,
    pub source: Source,
    /// The stacks that the rollout must get through, in this job or another.
    pub stacks: BTreeSet<String>,
    /// If this job fails, the workflow skips the jobs of the later environments. These updates then
    /// note that their stacks are held back.
    pub if_the_job_fails: Vec<Update>,
}
