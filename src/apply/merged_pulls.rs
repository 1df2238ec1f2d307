//! Finds the pull requests that a push has merged.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;

use crate::github::{PullRequest, Push};
use crate::pull_request::job::Job;
use crate::repo::Repo;
use crate::{git, poll};

/// Looking up a commit costs one request. Older commits are found in the list of recent merges.
const MAX_COMMIT_LOOKUPS: usize = 100;

/// Returns the pull requests oldest first. `merge_commit_sha` is the merge commit, the squashed
/// commit, or the last rebased commit.
pub async fn merged_by(job: &Job<'_>, push: &Push) -> Result<Vec<PullRequest>> {
    let (client, branch) = (&job.client, job.workflow.default_branch());
    let mut newest_first: Vec<_> = push.commits().rev().collect();
    newest_first.dedup();
    let place = |pull: &PullRequest| {
        newest_first.iter().position(|commit| pull.merge_commit() == Some(commit))
    };
    let found = RefCell::new(Vec::new());
    let has_last_commit = async || {
        let mut pulls = Vec::new();
        for commit in newest_first.iter().take(MAX_COMMIT_LOOKUPS) {
            pulls.extend(client.pull_requests_of(commit).await?);
        }
        if newest_first.len() > 1 {
            pulls.extend(client.recently_merged(branch).await?);
        }
        pulls.retain(|pull| place(pull).is_some() && pull.base.name == branch);
        let has_last = pulls.iter().any(|pull| place(pull) == Some(0));
        found.borrow_mut().extend(pulls);
        Ok(has_last.then_some(()))
    };
    // GitHub may take a moment to link a commit to its pull request. A direct push is never linked.
    let pauses = poll::growing_pauses(Duration::from_secs(10), job.context.wait_limit()?);
    let pauses = pauses.with_min_delay(Duration::from_secs(2)).with_factor(2.5).with_max_times(3);
    poll::until_some(pauses, &job.cancel, has_last_commit).await?;
    let mut found = found.into_inner();
    found.sort_by_key(|pull| (Reverse(place(pull)), pull.number));
    found.dedup_by_key(|pull| pull.number);
    Ok(found)
}

/// The default branch's commit before the merge, for a run that is not the merge's own. After a rebase, the
/// parent of `merged` is the pull request's own commit, so in doubt this is the base that GitHub last noted.
pub async fn commit_before(
    job: &Job<'_>,
    repo: &Repo<'_>,
    pull: &PullRequest,
    merged: &str,
) -> Result<String> {
    repo.history().fetch_alone(&[merged])?;
    let (_, parents) = git::with_parents(repo.root(), merged)?;
    let Some(parent) = parents.first() else { return Ok(pull.base.sha.clone()) };
    let ends_another_merge = async || {
        let pulls = job.client.pull_requests_of(parent).await?;
        anyhow::Ok(pulls.iter().any(|other| other.merge_commit() == Some(parent)))
    };
    let is_certain = parents.len() > 1 || ends_another_merge().await?;
    Ok(if is_certain { parent } else { &pull.base.sha }.clone())
}
