//! The merge queue.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::Client;
use super::exchange::unless_refused;

const ENTRIES: &str = "query($owner: String!, $name: String!, $branch: String!) { repository(owner: $owner, name: $name) { \
    mergeQueue(branch: $branch) { entries(first: 100) { nodes { position pullRequest { number } } } } } }";

/// The combination of a queued pull request with those ahead of it.
#[derive(Clone, Deserialize)]
pub struct MergeGroup {
    pub head_sha: String,
    head_ref: String,
    base_ref: String,
    head_commit: Option<Commit>,
}

#[derive(Clone, Deserialize)]
struct Commit {
    timestamp: Option<Timestamp>,
}

impl MergeGroup {
    pub fn branch(&self) -> &str {
        self.base_ref.trim_start_matches("refs/heads/")
    }

    pub fn created(&self) -> Timestamp {
        self.head_commit.as_ref().and_then(|commit| commit.timestamp).unwrap_or(Timestamp::MAX)
    }

    /// The number of the group's newest pull request, from
    /// `…/gh-readonly-queue/BRANCH/pr-N-COMMIT`.
    pub fn pull_number(&self) -> Result<u64> {
        let last = self.head_ref.rsplit('/').next().and_then(|last| last.strip_prefix("pr-"));
        let number = last.and_then(|rest| rest.split_once('-')?.0.parse().ok());
        number.context("the merge group's `head_ref` names no pull request")
    }
}

impl Client {
    /// The first hundred pull requests in a branch's queue, from its front. Empty where it has no
    /// queue.
    pub async fn queued(&self, branch: &str) -> Result<Vec<u64>> {
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let asked =
            self.query(ENTRIES, json!({"owner": owner, "name": name, "branch": branch})).await;
        // A server that does not know the field has no merge queues.
        let data = unless_refused(asked, &[400])?.unwrap_or_default();
        let nodes =
            data["repository"]["mergeQueue"]["entries"]["nodes"].as_array().into_iter().flatten();
        let mut entries: Vec<_> = nodes
            .filter_map(|node| {
                Some((node["position"].as_u64()?, node["pullRequest"]["number"].as_u64()?))
            })
            .collect();
        entries.sort_unstable();
        Ok(entries.into_iter().map(|(_, number)| number).collect())
    }
}
