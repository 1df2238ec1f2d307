//! What a merge from the queue needs before it is applied. Its plan covers the merges ahead of it
//! too, and their runs start seconds before its own.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::ledger::{Entry, Ledger};
use crate::console;
use crate::engine::Cancel;
use crate::flow::patience;
use crate::github::{Client, Run, State};

/// Of `PLANGATE_WAIT`, how many times over an earlier apply is waited for while it runs.
const PATIENCE_FOR_APPLY: u32 = 30;

pub struct Queued {
    /// The stacks to which a later commit has been applied.
    pub superseded: BTreeSet<String>,
    /// Those whose apply for the merge before, or for a later one, has not ended well.
    pub unfinished: BTreeSet<String>,
}

/// The merge group's run, if that is what made this commit green.
pub async fn run_for(client: &Client, commit: &str) -> Result<Option<Run>> {
    let Some(id) = client.status(commit).await?.and_then(|status| status.run()) else {
        return Ok(None);
    };
    Ok(Some(client.run(id).await?).filter(|run| run.is_for_group(commit)))
}

/// Waits for the apply of the commit `before`, and then goes on whatever came of it.
pub async fn await_turn(client: &Client, before: &str, cancel: &Cancel) -> Result<()> {
    let (start, patience, mut pause) = (Instant::now(), patience()?, Duration::from_millis(500));
    let is_expected = run_for(client, before).await?.is_some();
    while !cancel.is_requested() {
        let applies = client.apply_statuses(before).await?;
        let running = applies
            .iter()
            .find(|status| status.state == State::Pending)
            .and_then(|status| status.run());
        let most = match running {
            Some(run) if !client.run(run).await?.has_ended() => patience * PATIENCE_FOR_APPLY,
            _ if applies.is_empty() && is_expected => patience,
            _ => Duration::ZERO,
        };
        if start.elapsed() >= most {
            break;
        }
        console::note(&format!("waiting for the apply of {before:.7}, which was merged before"));
        tokio::select! {
            () = sleep(pause) => pause = (pause * 2).min(Duration::from_secs(30)),
            () = cancel.requested() => {}
        }
    }
    Ok(())
}

impl Queued {
    /// `later` are commits of the default branch that came after this merge.
    pub async fn new(
        client: &Client,
        stacks: &[&String],
        before: &str,
        later: &BTreeSet<&str>,
    ) -> Result<Self> {
        let mut queued = Self { superseded: BTreeSet::new(), unfinished: BTreeSet::new() };
        for commit in later.iter().chain([&before]) {
            let ledger = Ledger::on(client, commit, None);
            for stack in stacks {
                match ledger.latest(stack).await? {
                    Some(Entry::Applied) if *commit != before => {
                        queued.superseded.insert((*stack).clone())
                    }
                    Some(Entry::Started | Entry::Failed | Entry::Unsaved) => {
                        queued.unfinished.insert((*stack).clone())
                    }
                    Some(Entry::Applied | Entry::NotStarted) | None => false,
                };
            }
        }
        Ok(queued)
    }
}
