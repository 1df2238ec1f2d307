//! Pull requests, in an event and from the API.

use anyhow::Result;
use serde::Deserialize;

use super::Client;
use super::client::segment;
use super::exchange::Request;
use super::people::User;

#[derive(Clone, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    /// Null for a deleted account.
    pub user: Option<User>,
    #[serde(default)]
    state: String,
    #[serde(default, rename = "draft")]
    pub is_draft: bool,
    merged_at: Option<String>,
    merge_commit_sha: Option<String>,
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

#[derive(Clone, Deserialize)]
pub(super) struct Repository {
    pub id: u64,
    default_branch: Option<String>,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state != "closed"
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }

    pub fn targets_default_branch(&self) -> bool {
        let default =
            self.base.repo.as_ref().and_then(|repository| repository.default_branch.as_ref());
        default == Some(&self.base.name)
    }

    /// A pull request that was merged into another branch has not reached the default branch.
    pub fn has_landed(&self) -> bool {
        self.is_merged() && self.targets_default_branch()
    }

    /// Until the pull request is merged, `merge_commit_sha` is the test merge, which is not
    /// returned.
    pub fn merge_commit(&self) -> Option<&str> {
        self.merge_commit_sha.as_deref().filter(|_| self.is_merged())
    }

    pub fn is_from_fork(&self) -> bool {
        match (&self.head.repo, &self.base.repo) {
            (Some(head), Some(base)) => head.id != base.id,
            _ => true,
        }
    }
}

impl Client {
    /// The merged pull requests among the hundred most recently updated closed ones, latest merge
    /// first.
    pub async fn recently_merged(&self, branch: &str) -> Result<Vec<PullRequest>> {
        let query = format!(
            "pulls?state=closed&base={}&sort=updated&direction=desc&per_page=100",
            segment(branch)
        );
        let mut pulls: Vec<PullRequest> =
            self.send(&Request::get(self.path(&query), "pull-requests: write")).await?.json()?;
        pulls.retain(|pull| pull.merge_commit().is_some());
        pulls.sort_by(|one, other| other.merged_at.cmp(&one.merged_at));
        Ok(pulls)
    }

    /// The changed paths, with both paths of a renamed file. Returns `None` if there are more than
    /// GitHub lists.
    pub async fn files_of(&self, number: u64) -> Result<Option<Vec<String>>> {
        #[derive(Deserialize)]
        struct File {
            filename: String,
            previous_filename: Option<String>,
        }
        let files: Vec<File> =
            self.list(&format!("pulls/{number}/files"), "pull-requests: write").await?;
        let paths = |file: File| file.previous_filename.into_iter().chain([file.filename]);
        Ok((files.len() < 3000).then(|| files.into_iter().flat_map(paths).collect()))
    }

    pub async fn pull_requests_of(&self, commit: &str) -> Result<Vec<PullRequest>> {
        self.list(&format!("commits/{}/pulls", segment(commit)), "pull-requests: write").await
    }

    pub async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        let request = Request::get(self.path(&format!("pulls/{number}")), "pull-requests: write");
        self.send(&request).await?.json()
    }
}
