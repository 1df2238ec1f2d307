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

pub struct Live {
    pub commit: String,
    /// For a pull request's own commit, the commit of the default branch that it was applied with.
    base: Option<String>,
}

/// A stack that plangate has never applied is compared with the commit at which the record began.
pub fn live_commit(record: &Record, entry: Option<&Entry>) -> Option<Live> {
    match entry.and_then(|entry| entry.live.clone()) {
        Some(live) => Some(Live { commit: live.commit, base: live.base }),
        None => Some(Live { commit: record.since.clone()?, base: None }),
    }
}

/// Fetches the live commits of these stacks at once. Any that is still missing is fetched when it is needed.
pub fn prefetch(repo: &Repo, record: &Record, stacks: &[Stack]) {
    let live =
        stacks.iter().filter_map(|stack| live_commit(record, record.entry(&stack.name, None)));
    let live: Vec<_> = live.collect();
    let mut commits = Vec::from_iter(live.iter().map(|live| live.commit.as_str()));
    commits.sort_unstable();
    commits.dedup();
    let _ = repo.history().fetch_alone(&commits);
}

impl Backlog {
    /// A live commit that is not an ancestor of `tip` orders nothing, and gives an empty backlog.
    pub async fn between(
        runs: &Runs<'_>,
        repo: &Repo<'_>,
        (Live { commit: live, base }, tip): (Live, &str),
        stack: &Stack,
        sources: &Sources,
    ) -> Result<Self> {
        let (history, start) = (repo.history(), base.as_deref().unwrap_or(&live));
        let edits = |from| repo.edits_between([from, tip], (&stack.name, &stack.dir), sources);
        // Most stacks are up to date, and that can be told without the history.
        if edits(start).is_ok_and(|edited| edited.is_empty()) || !history.contains(tip, start)? {
            return Ok(Self::default());
        }
        let (mut edited, mut merges) = (edits(start)?, Vec::new());
        if base.is_some() {
            // What the pull request's own merge has brought is live.
            let unlike_the_pull_request = edits(&live)?;
            edited.retain(|file| unlike_the_pull_request.contains(file));
        }
        if edited.is_empty() {
            return Ok(Self::default());
        }
        for (commit, subject) in history.changing(start, tip, &edited)?.iter().take(MAX_MERGES) {
            merges.push(runs.merge(commit, subject, tip).await);
        }
        Ok(Self { live, edited, merges })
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
