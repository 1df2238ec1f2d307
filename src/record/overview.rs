//! Where each stack stands, according to the record and the default branch. It runs no engine.

use anyhow::Result;

use super::backlog::{self, Backlog};
use super::runs::Runs;
use super::{Entry, Store};
use crate::repo::Repo;
use crate::report::{Merge, Overview, Progress, StackStatus, Standing};
use crate::stack::{Stack, sources};

/// With `all`, the entries of stacks that the repository no longer has are listed too.
pub async fn read(
    repo: &Repo<'_>,
    store: &Store,
    stacks: &[Stack],
    tip: &str,
    all: bool,
) -> Result<Overview> {
    let (runs, mut record) = (Runs::new(repo), store.record().clone());
    backlog::prefetch(repo, &record, stacks);
    let (mut statuses, mut listed) = (Vec::new(), Vec::new());
    for stack in stacks {
        let address = repo.state_address(stack)?.digest(&stack.name);
        listed.extend(record.key_of(&stack.name, Some(&address)).cloned());
        let entry = record.entry(&stack.name, Some(&address));
        let mut merges = Vec::new();
        if let Some(live) = backlog::live_commit(&record, entry) {
            let (sources, _) = sources::read(repo.survey()?, stack)?;
            merges = Backlog::between(&runs, repo, (live, tip), stack, &sources).await?.merges;
        }
        let is_going = match entry.and_then(Entry::last_run) {
            Some(attempt) if attempt.outcome == Progress::Started => runs.is_going(attempt).await,
            _ => None,
        };
        let standing = standing(entry, &merges, is_going == Some(true));
        statuses.push(status(&stack.name, entry, standing, merges));
    }
    record.entries.retain(|key, _| all && !listed.contains(key));
    let former = record.entries.values();
    statuses.extend(
        former.map(|entry| status(&entry.stack, Some(entry), Standing::NotAStack, Vec::new())),
    );
    let has_record = record.since.is_some();
    Ok(Overview { version: 1, has_record, tip: tip.to_owned(), stacks: statuses, history: None })
}

/// `is_going` says that the last attempt's run has not ended.
pub fn standing(entry: Option<&Entry>, not_live: &[Merge], is_going: bool) -> Standing {
    match entry.and_then(Entry::deciding_run).map(|attempt| attempt.outcome) {
        _ if is_going => Standing::Applying,
        Some(outcome) if outcome.is_unfinished() => Standing::Unfinished,
        _ if !not_live.is_empty() && backlog::missed(not_live).is_empty() => Standing::Applying,
        Some(Progress::Failed) => Standing::Failed,
        _ if entry.is_some_and(|entry| entry.lock.is_some()) => Standing::Locked,
        _ if entry.is_some_and(|entry| entry.unmerged.is_some()) => Standing::Unmerged,
        _ if !not_live.is_empty() => Standing::Behind,
        Some(_) => Standing::Live,
        None => Standing::NoRecord,
    }
}

fn status(
    name: &str,
    entry: Option<&Entry>,
    standing: Standing,
    not_live: Vec<Merge>,
) -> StackStatus {
    let live = entry.and_then(|entry| entry.live.clone());
    let failure =
        entry.and_then(Entry::deciding_run).filter(|attempt| attempt.outcome != Progress::Applied);
    let last = failure.or(entry.and_then(|entry| entry.attempts.last()));
    let last_attempt = last.filter(|last| Some(*last) != live.as_ref()).cloned();
    let lock = entry.and_then(|entry| entry.lock.clone());
    StackStatus { name: name.to_owned(), standing, live, not_live, last_attempt, lock }
}
