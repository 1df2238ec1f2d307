//! The workflow run that plangate is part of.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::pulls::PullRequest;
use super::{Comment, variable};
use crate::files;
use crate::report::Origin;

pub struct Event {
    pub name: String,
    pub repository: String,
    /// As it was when the run started; a re-run keeps it.
    pub pull_request: Option<PullRequest>,
    pub comment: Option<Commented>,
    pub default_branch: Option<String>,
    pub server: String,
    pub run_url: Option<String>,
}

/// What happened to a comment on a pull request.
pub struct Commented {
    pull: u64,
    pub comment: Comment,
    pub is_new: bool,
    pub is_deleted: bool,
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    pull_request: Option<PullRequest>,
    issue: Option<Issue>,
    comment: Option<Comment>,
    repository: Option<Repository>,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Repository {
    default_branch: Option<String>,
}

impl Event {
    pub fn required() -> Result<Self> {
        Self::current()?.context(
            "publishing needs a GitHub Actions run, and GITHUB_EVENT_PATH or GITHUB_REPOSITORY is \
             not set. To see the comment here, use `--format markdown`",
        )
    }

    /// `None` outside a workflow.
    pub fn current() -> Result<Option<Self>> {
        let (Some(path), Some(repository)) =
            (variable("GITHUB_EVENT_PATH"), variable("GITHUB_REPOSITORY"))
        else {
            return Ok(None);
        };
        let payload: Payload =
            serde_json::from_str(&files::read_text(Path::new(&path), 32 * files::MIB)?)
                .with_context(|| format!("GITHUB_EVENT_PATH ({path}) is not a GitHub event"))?;
        let server =
            variable("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".to_owned());
        let pull =
            payload.issue.filter(|issue| issue.pull_request.is_some()).map(|issue| issue.number);
        let action = payload.action.unwrap_or_default();
        let comment = pull.zip(payload.comment).map(|(pull, comment)| Commented {
            pull,
            comment,
            is_new: action == "created",
            is_deleted: action == "deleted",
        });
        Ok(Some(Self {
            name: variable("GITHUB_EVENT_NAME").unwrap_or_default(),
            run_url: variable("GITHUB_RUN_ID")
                .map(|id| format!("{server}/{repository}/actions/runs/{id}")),
            repository,
            pull_request: payload.pull_request,
            comment,
            default_branch: payload.repository.and_then(|repository| repository.default_branch),
            server,
        }))
    }

    pub fn pull_number(&self) -> Option<u64> {
        self.pull_request
            .as_ref()
            .map(|pull| pull.number)
            .or(self.comment.as_ref().map(|comment| comment.pull))
    }

    pub fn origin(&self) -> Option<Origin> {
        self.pull_request.as_ref().map(|pull| self.origin_of(pull))
    }

    pub fn origin_of(&self, pull: &PullRequest) -> Origin {
        Origin {
            repository: self.repository.clone(),
            pull_request: pull.number,
            commit: pull.head.sha.clone(),
            run_url: self.run_url.clone(),
        }
    }

    /// Only on `pull_request` is the checkout the pull request's code. Elsewhere a plan of the base
    /// branch would pass for it, or a fork's code would run with the repository's secrets.
    pub fn gated_pull_request(&self) -> Result<&PullRequest> {
        match &self.pull_request {
            Some(pull) if self.name == "pull_request" => Ok(pull),
            _ => bail!(
                "a plan is published only on a `pull_request` event, and this run is for `{}`. \
                 Trigger the workflow with `on: pull_request`",
                self.name
            ),
        }
    }
}
