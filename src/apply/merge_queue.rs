//! What a merge from the queue needs before it is applied. Its plan covers the merges ahead of it
//! too, and their runs start seconds before its own.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::progress::{Progress, ProgressStore};
use crate::github::{Client, Run, State};
use crate::pull_request::job::Job;
use crate::{console, poll};

/// plangate waits for a running apply up to this multiple of `PLANGATE_WAIT`.
const WAITS_FOR_RUNNING_APPLY: u32 = 30;

/// What the applies of the merges before and after this one have done.
pub struct Neighbours {
    /// The stacks to which a later commit has been applied.
    pub superseded: BTreeSet<String>,
    /// The stacks whose apply for the previous merge, or for a later merge, is running or has
    /// failed.
    pub unfinished: BTreeSet<String>,
}

/// The run that set this commit's status, if it was a merge group's run.
pub async fn run_for(client: &Client, commit: &str) -> Result<Option<Run>> {
    let Some(id) = client.status(commit).await?.and_then(|status| status.run()) else {
        return Ok(None);
    };
    Ok(Some(client.run(id).await?).filter(|run| run.is_for_group(commit)))
}

/// Waits until the apply of the commit `before` has ended, whether or not it succeeded.
pub async fn await_turn(job: &Job<'_>, before: &str) -> Result<()> {
    let (client, start, wait) = (&job.client, Instant::now(), job.context.wait_limit()?);
    let apply_is_expected = run_for(client, before).await?.is_some();
    let is_our_turn = async || {
        let applies = client.apply_statuses(before).await?;
        let pending = applies.iter().find(|status| status.state == State::Pending);
        let limit = match pending.and_then(|status| status.run()) {
            Some(run) if !client.run(run).await?.has_ended() => wait * WAITS_FOR_RUNNING_APPLY,
            _ if applies.is_empty() && apply_is_expected => wait,
            _ => Duration::ZERO,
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

impl Neighbours {
    /// `later` are commits of the default branch that came after this merge.
    pub async fn new(
        client: &Client,
        stacks: &[&String],
        before: &str,
        later: &BTreeSet<&str>,
    ) -> Result<Self> {
        let mut neighbours = Self { superseded: BTreeSet::new(), unfinished: BTreeSet::new() };
        for commit in later.iter().chain([&before]) {
            let progress = ProgressStore::on_commit(client, commit, None);
            for stack in stacks {
                match progress.for_stack(stack).await? {
                    Some(Progress::Applied) if *commit != before => {
                        neighbours.superseded.insert((*stack).clone())
                    }
                    Some(Progress::Started | Progress::Failed | Progress::Unsaved) => {
                        neighbours.unfinished.insert((*stack).clone())
                    }
                    Some(Progress::Applied | Progress::NotStarted) | None => false,
                };
            }
        }
        Ok(neighbours)
    }
}
