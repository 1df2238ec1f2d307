//! Workflow runs and their artifacts.

use anyhow::{Result, bail, ensure};
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;

use super::client::segment;
use super::exchange::{Refusal, Request, unless_refused};
use super::people::User;
use super::pulls::Repository;
use super::{Client, PullRequest};
use crate::digest;

const PERMISSION: &str = "actions: read";

#[derive(Deserialize)]
pub struct Run {
    pub id: u64,
    pub head_sha: String,
    /// The user who first started the run. A re-run does not change this.
    pub actor: Option<User>,
    run_attempt: Option<u32>,
    event: String,
    status: Option<String>,
    head_branch: Option<String>,
    path: String,
    repository: Repository,
    head_repository: Option<Repository>,
}

#[derive(Deserialize)]
struct Page {
    artifacts: Vec<ListedArtifact>,
}

#[derive(Deserialize)]
pub struct ListedArtifact {
    pub id: u64,
    name: String,
    expired: bool,
    created_at: Option<Timestamp>,
    /// Null for an artifact from `actions/upload-artifact` v3.
    digest: Option<String>,
    workflow_run: Option<ArtifactRun>,
}

#[derive(Deserialize)]
struct ArtifactRun {
    id: u64,
    repository_id: Option<u64>,
    head_repository_id: Option<u64>,
    head_branch: Option<String>,
}

pub enum Upload {
    Zip(Vec<u8>),
    Missing,
    Expired,
}

impl Run {
    pub fn is_for(&self, pull: &PullRequest) -> bool {
        self.event == "pull_request" && self.head_sha == pull.head.sha && self.is_own()
    }

    pub fn is_for_group(&self, commit: &str) -> bool {
        self.event == "merge_group" && self.head_sha == commit && self.is_own()
    }

    pub fn next_attempt(&self) -> u32 {
        self.run_attempt.unwrap_or(1) + 1
    }

    pub fn has_ended(&self) -> bool {
        self.status.as_deref() == Some("completed")
    }

    /// The run waits for a person or a timer, and may do so for days.
    pub fn is_held(&self) -> bool {
        self.status.as_deref() == Some("waiting")
    }

    pub fn is_for_push(&self) -> bool {
        self.event == "push" && self.is_own()
    }

    pub fn workflow_file(&self) -> &str {
        self.path.split('@').next().unwrap_or_default()
    }

    /// On these events a run has that branch's own workflow and code.
    pub fn is_recovery_on(&self, branch: &str) -> bool {
        ["issue_comment", "workflow_dispatch", "push"].contains(&self.event.as_str())
            && self.head_branch.as_deref() == Some(branch)
            && self.is_own()
    }

    pub fn is_from_workflow(&self, workflows: &[String]) -> bool {
        workflows.iter().any(|file| file == self.workflow_file())
    }

    /// Whether the run's code came from this repository, and not from a fork.
    fn is_own(&self) -> bool {
        self.head_repository.as_ref().is_some_and(|head| head.id == self.repository.id)
    }
}

impl ListedArtifact {
    /// This check only saves requests. The caller must still check the run itself.
    pub fn may_be_from_branch(&self, branch: &str) -> bool {
        let is_ours = |run: &ArtifactRun| {
            run.repository_id == run.head_repository_id
                && run.head_branch.as_deref() == Some(branch)
        };
        !self.expired && self.workflow_run.as_ref().is_some_and(is_ours)
    }

    pub fn run(&self) -> u64 {
        self.workflow_run.as_ref().map_or(0, |run| run.id)
    }
}

impl Client {
    pub async fn run(&self, id: u64) -> Result<Run> {
        self.send(&Request::get(self.path(&format!("actions/runs/{id}")), PERMISSION)).await?.json()
    }

    /// The newest hundred runs for a commit.
    pub async fn runs_of(&self, commit: &str) -> Result<Vec<Run>> {
        #[derive(Deserialize)]
        struct Runs {
            workflow_runs: Vec<Run>,
        }
        let path = self.path(&format!("actions/runs?head_sha={}&per_page=100", segment(commit)));
        let Runs { mut workflow_runs } =
            self.send(&Request::get(path, PERMISSION)).await?.json()?;
        workflow_runs.retain(|run| run.head_sha == commit);
        Ok(workflow_runs)
    }

    /// GitHub deletes old runs.
    pub async fn run_if_kept(&self, id: u64) -> Result<Option<Run>> {
        unless_refused(self.run(id).await, &[404])
    }

    pub async fn run_has_ended(&self, id: u64) -> Result<bool> {
        Ok(self.run_if_kept(id).await?.is_none_or(|run| run.has_ended()))
    }

    pub async fn run_again(&self, run: &Run) -> Result<()> {
        let path = self.path(&format!("actions/runs/{}/rerun", run.id));
        let request =
            Request::new(Method::POST, path, Some(serde_json::json!({})), "actions: write");
        let has_started = async || Ok(self.run(run.id).await?.run_attempt > run.run_attempt);
        let Err(error) = self.send_unless(&request, has_started).await else { return Ok(()) };
        match error.downcast_ref::<Refusal>().filter(|refusal| !refusal.lacks_permission) {
            Some(Refusal { message, .. }) => bail!(
                "GitHub will not re-run the plan ({message}). To plan again, update the branch or push a commit"
            ),
            None => Err(error),
        }
    }

    /// The run's newest artifact of that name.
    pub async fn artifact(&self, run: &Run, name: &str) -> Result<Upload> {
        let listed = self.listed(&format!("actions/runs/{}/artifacts", run.id), name).await?;
        match listed.iter().max_by_key(|artifact| artifact.id) {
            Some(artifact) => self.download(artifact).await,
            None => Ok(Upload::Missing),
        }
    }

    /// When the run last uploaded an artifact of that name.
    pub async fn last_upload(&self, run: &Run, name: &str) -> Result<Option<Timestamp>> {
        let listed = self.listed(&format!("actions/runs/{}/artifacts", run.id), name).await?;
        Ok(listed.iter().max_by_key(|artifact| artifact.id).and_then(|last| last.created_at))
    }

    /// Lists the artifacts of that name from every run, including runs for forks.
    pub async fn artifacts_named(&self, name: &str) -> Result<Vec<ListedArtifact>> {
        self.listed("actions/artifacts", name).await
    }

    pub async fn download(&self, artifact: &ListedArtifact) -> Result<Upload> {
        let request =
            Request::get(self.path(&format!("actions/artifacts/{}/zip", artifact.id)), PERMISSION)
                .download();
        let reply = if artifact.expired {
            None
        } else {
            unless_refused(self.send(&request).await, &[410])?
        };
        let Some(reply) = reply else { return Ok(Upload::Expired) };
        ensure!(
            artifact.digest.as_ref().is_none_or(
                |expected| *expected == format!("sha256:{}", digest::of_bytes(&reply.body))
            ),
            "the artifact `{}` does not match the digest that GitHub has for it",
            artifact.name
        );
        Ok(Upload::Zip(reply.body))
    }

    async fn listed(&self, path: &str, name: &str) -> Result<Vec<ListedArtifact>> {
        let pages: Vec<Page> = self.pages(&format!("{path}?name={name}"), PERMISSION).await?;
        Ok(pages
            .into_iter()
            .flat_map(|page| page.artifacts)
            .filter(|artifact| artifact.name == name)
            .collect())
    }
}
