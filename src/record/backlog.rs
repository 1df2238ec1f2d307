//! Finds the merges that have changed a stack since its live commit.

use anyhow::Result;

use super::runs::Runs;
use super::{Entry, Record};
use crate::freshness::Sources;
use crate::repo::Repo;
use crate::report::Merge;
use crate::stack::Stack;

/// GitHub is asked about at most this many commits of one stack, the newest ones.
const MAX_MERGES: usize = 20;

#[derive(Default)]
pub struct Backlog {
    /// The commit that the record takes to be live.
    pub live: String,
    /// The stack's files that have changed since.
    pub edited: Vec<String>,
    /// Newest first.
    pub merges: Vec<Merge>,
}

/// A stack that plangate has never applied is compared with the commit at which the record began.
pub fn live_commit<'r>(record: &'r Record, entry: Option<&'r Entry>) -> Option<&'r str> {
    let live = entry.and_then(|entry| entry.live.as_ref());
    live.map(|live| live.commit.as_str()).or(record.since.as_deref())
}

/// Fetches the live commits of these stacks at once. Any that is still missing is fetched when it is needed.
pub fn prefetch(repo: &Repo, record: &Record, stacks: &[Stack]) {
    let live =
        stacks.iter().filter_map(|stack| live_commit(record, record.entry(&stack.name, None)));
    let mut commits: Vec<_> = live.collect();
    commits.sort_unstable();
    commits.dedup();
    let _ = repo.history().fetch_alone(&commits);
}

impl Backlog {
    /// A live commit that is not an ancestor of `tip` orders nothing, and gives an empty backlog.
    pub async fn between(
        runs: &Runs<'_>,
        repo: &Repo<'_>,
        [live, tip]: [&str; 2],
        stack: &Stack,
        sources: &Sources,
    ) -> Result<Self> {
        let history = repo.history();
        let edits = || repo.edits_between([live, tip], (&stack.name, &stack.dir), sources);
        // Most stacks are up to date, and that can be told without the history.
        if edits().is_ok_and(|edited| edited.is_empty()) || !history.contains(tip, live)? {
            return Ok(Self::default());
        }
        let (edited, mut merges) = (edits()?, Vec::new());
        if edited.is_empty() {
            return Ok(Self::default());
        }
        for (commit, subject) in history.changing(live, tip, &edited)?.iter().take(MAX_MERGES) {
            merges.push(runs.merge(commit, subject, tip).await);
        }
        Ok(Self { live: live.to_owned(), edited, merges })
    }

    pub fn missed(&self) -> Vec<Merge> {
        missed(&self.merges)
    }
}

/// The merges that no run is going to apply. A merge's plan carries the merges before it, so a run
/// that is still going covers those too.
pub fn missed(newest_first: &[Merge]) -> Vec<Merge> {
    newest_first.iter().take_while(|merge| merge.is_running != Some(true)).cloned().collect()
}
