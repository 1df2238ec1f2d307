//! Pull requests, in an event and from the API.

use anyhow::Result;
use serde::Deserialize;

use super::Client;
use super::client::Request;
use super::people::User;

#[derive(Clone, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    /// Null for a deleted account.
    pub user: Option<User>,
    #[serde(default)]
    state: String,
    pub head: Branch,
    pub base: Branch,
    #[serde(default)]
    pub(super) labels: Vec<Label>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Label {
    pub name: String,
}

#[derive(Clone, Deserialize)]
pub struct Branch {
    #[serde(default, rename = "ref")]
    pub name: String,
    pub sha: String,
    /// Null once a fork is deleted.
    repo: Option<Repository>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct Repository {
    id: u64,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state != "closed"
    }

    pub fn is_from_fork(&self) -> bool {
        match (&self.head.repo, &self.base.repo) {
            (Some(head), Some(base)) => head.id != base.id,
            _ => true,
        }
    }
}

impl Client {
    pub async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        let request = Request::get(self.path(&format!("pulls/{number}")), "pull-requests: write");
        self.send(&request).await?.json()
    }
}
