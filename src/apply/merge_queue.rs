//! Merges that come seconds after each other, as they do from a merge queue. Their runs start in any
//! order, so a later one waits for the one ahead of it.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::recorder::WAITS_FOR_RUNNING_APPLY;
use crate::github::{Client, Run};
use crate::pull_request::job::Job;
use crate::record::runs::may_apply;
use crate::repo::Repo;
use crate::{console, poll};

/// The run that set this commit's status, if it was a merge group's run.
pub async fn run_for(client: &Client, commit: &str) -> Result<Option<Run>> {
    let Some(id) = client.status(commit).await?.and_then(|status| status.run()) else {
        return Ok(None);
    };
    Ok(Some(client.run(id).await?).filter(|run| run.is_for_group(commit)))
}

/// Waits until the apply of the commit `before` has ended, whether or not it succeeded. A run that
/// is held for a reviewer is not waited for.
pub async fn await_turn(job: &Job<'_>, repo: &Repo<'_>, before: &str) -> Result<()> {
    let (start, wait) = (Instant::now(), job.context.wait_limit()?);
    let is_our_turn = async || {
        let runs = job.client.runs_of(before).await?;
        let applies: Vec<_> = runs.iter().filter(|run| may_apply(repo, run)).collect();
        let limit = match applies.iter().find(|run| !run.has_ended() && !run.is_held()) {
            Some(_) => wait * WAITS_FOR_RUNNING_APPLY,
            None if applies.is_empty() && runs.iter().any(|run| run.is_for_group(before)) => wait,
            None => Duration::ZERO,
        };
        if start.elapsed() >= limit {
            return Ok(Some(()));
        }
        console::note(&format!(
            "waiting for the apply of {before:.7}, which was merged ahead of this commit"
        ));
        Ok(None)
    };
    let pauses = poll::growing_pauses(Duration::from_secs(30), wait * WAITS_FOR_RUNNING_APPLY);
    poll::until_some(pauses, &job.cancel, is_our_turn).await.map(drop)
}
