//! Workflow runs and their artifacts.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::client::{Request, unless_refused};
use super::pulls::Repository;
use super::{Client, PullRequest};
use crate::digest;

const PERMISSION: &str = "actions: read";

#[derive(Deserialize)]
pub struct Run {
    id: u64,
    event: String,
    head_sha: String,
    path: String,
    repository: Repository,
    head_repository: Option<Repository>,
}

#[derive(Deserialize)]
struct Artifacts {
    artifacts: Vec<Artifact>,
}

#[derive(Deserialize)]
struct Artifact {
    id: u64,
    name: String,
    expired: bool,
    /// Null for one that `actions/upload-artifact` v3 made.
    digest: Option<String>,
}

impl Run {
    /// It ran for this very commit, and its code came from this repository and no fork.
    pub fn is_for(&self, pull: &PullRequest) -> bool {
        self.event == "pull_request"
            && self.head_sha == pull.head.sha
            && self.head_repository.as_ref() == Some(&self.repository)
    }

    /// The workflow's file.
    pub fn workflow(&self) -> &str {
        self.path.split('@').next().unwrap_or_default()
    }
}

impl Client {
    pub async fn run(&self, id: u64) -> Result<Run> {
        self.send(&Request::get(self.path(&format!("actions/runs/{id}")), PERMISSION)).await?.json()
    }

    /// The zip of the run's newest artifact of that name; `None` when it is missing or has expired.
    pub async fn artifact(&self, run: &Run, name: &str) -> Result<Option<Vec<u8>>> {
        let pages: Vec<Artifacts> =
            self.pages(&format!("actions/runs/{}/artifacts", run.id), PERMISSION).await?;
        let named = pages
            .into_iter()
            .flat_map(|page| page.artifacts)
            .filter(|artifact| artifact.name == name);
        let Some(artifact) =
            named.max_by_key(|artifact| artifact.id).filter(|artifact| !artifact.expired)
        else {
            return Ok(None);
        };
        let request =
            Request::get(self.path(&format!("actions/artifacts/{}/zip", artifact.id)), PERMISSION);
        let Some(reply) = unless_refused(self.send(&request.download()).await, &[410])? else {
            return Ok(None);
        };
        ensure!(
            artifact.digest.is_none_or(
                |expected| expected == format!("sha256:{}", digest::of_bytes(&reply.body))
            ),
            "the artifact `{name}` does not match the digest that GitHub has for it. Re-run the plan job"
        );
        Ok(Some(reply.body))
    }
}
