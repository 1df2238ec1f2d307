//! Which pull requests a push has merged.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;

use crate::flow::patience;
use crate::github::{Client, Event, PullRequest, Push};

/// Each of the newest commits costs a request. The rest are looked up among the latest merges.
const MOST_ASKED: usize = 100;

/// Oldest first. `merge_commit_sha` is the merge commit, the squashed one, or the last rebased one.
pub async fn merged_by(client: &Client, event: &Event, push: &Push) -> Result<Vec<PullRequest>> {
    let branch = event.default_branch();
    let mut newest_first: Vec<_> = push.commits().rev().collect();
    newest_first.dedup();
    let place = |pull: &PullRequest| {
        newest_first.iter().position(|commit| pull.merge_commit() == Some(commit))
    };
    let (mut found, most) = (Vec::new(), patience()?);
    // GitHub may take a moment to tie a commit to its pull request.
    for pause in [0, 2, 5, 10].map(Duration::from_secs).into_iter().filter(|pause| *pause <= most) {
        tokio::time::sleep(pause).await;
        for commit in newest_first.iter().take(MOST_ASKED) {
            found.extend(client.pull_requests_of(commit).await?);
        }
        if newest_first.len() > 1 {
            found.extend(client.lately_merged(branch).await?);
        }
        found.retain(|pull| place(pull).is_some() && pull.base.name == branch);
        if found.iter().any(|pull| place(pull) == Some(0)) {
            break;
        }
    }
    found.sort_by_key(|pull| (Reverse(place(pull)), pull.number));
    found.dedup_by_key(|pull| pull.number);
    Ok(found)
}
