//! The workflow run that plangate is part of.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::people::User;
use super::pulls::PullRequest;
use super::{Comment, MergeGroup, variable};
use crate::files;
use crate::report::Origin;

pub struct Event {
    name: String,
    pub repository: String,
    /// As it was when the run started; a re-run keeps it.
    pub pull_request: Option<PullRequest>,
    pub comment: Option<Commented>,
    pub push: Option<Push>,
    pub merge_group: Option<MergeGroup>,
    pub sender: Option<User>,
    /// The input of that name, on `workflow_dispatch`.
    pub fingerprint: Option<String>,
    pub default_branch: Option<String>,
    pub server: String,
    pub run_url: Option<String>,
    reference: Option<String>,
}

/// What happened to a comment on a pull request.
pub struct Commented {
    pull: u64,
    pub comment: Comment,
    pub is_new: bool,
    pub is_deleted: bool,
    /// As the event has it. The pull request may have been closed or opened again since.
    pub was_closed: bool,
}

pub struct Push {
    pub before: String,
    pub after: String,
    commits: Vec<PushedCommit>,
}

#[derive(Deserialize)]
struct PushedCommit {
    id: String,
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    pull_request: Option<PullRequest>,
    merge_group: Option<MergeGroup>,
    issue: Option<Issue>,
    comment: Option<Comment>,
    repository: Option<Repository>,
    sender: Option<User>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    before: Option<String>,
    after: Option<String>,
    commits: Option<Vec<PushedCommit>>,
    inputs: Option<Inputs>,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    state: Option<String>,
    pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Repository {
    default_branch: Option<String>,
}

#[derive(Deserialize)]
struct Inputs {
    fingerprint: Option<String>,
}

impl Push {
    /// Oldest first. The last may come twice.
    pub fn commits(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.commits.iter().map(|commit| commit.id.as_str()).chain([self.after.as_str()])
    }
}

impl Event {
    pub fn required() -> Result<Self> {
        Self::current()?.context(
            "this needs a GitHub Actions run, and GITHUB_EVENT_PATH or GITHUB_REPOSITORY is not set. \
             To see a comment here, use `--format markdown`",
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
        let (name, action) =
            (variable("GITHUB_EVENT_NAME").unwrap_or_default(), payload.action.unwrap_or_default());
        let pull = payload.issue.filter(|issue| issue.pull_request.is_some());
        let comment = pull.zip(payload.comment).map(|(pull, comment)| Commented {
            pull: pull.number,
            was_closed: pull.state.as_deref() == Some("closed"),
            comment,
            is_new: action == "created",
            is_deleted: action == "deleted",
        });
        let push = payload.before.zip(payload.after).filter(|_| name == "push");
        let fingerprint = payload
            .inputs
            .and_then(|inputs| inputs.fingerprint)
            .map(|text| text.trim().to_lowercase());
        Ok(Some(Self {
            merge_group: payload.merge_group.filter(|_| name == "merge_group"),
            name,
            run_url: variable("GITHUB_RUN_ID")
                .map(|id| format!("{server}/{repository}/actions/runs/{id}")),
            repository,
            pull_request: payload.pull_request,
            comment,
            push: push.map(|(before, after)| Push {
                before,
                after,
                commits: payload.commits.unwrap_or_default(),
            }),
            sender: payload.sender,
            fingerprint: fingerprint.filter(|text| !text.is_empty()),
            default_branch: payload.repository.and_then(|repository| repository.default_branch),
            server,
            reference: payload.reference,
        }))
    }

    pub fn pull_number(&self) -> Option<u64> {
        self.pull_request
            .as_ref()
            .map(|pull| pull.number)
            .or(self.comment.as_ref().map(|comment| comment.pull))
    }

    pub fn pull_number_or(&self, given: Option<u64>) -> Result<u64> {
        given
            .or(self.pull_number())
            .context("this run is for no pull request; name one with `--pr N`")
    }

    /// With the number of its pull request.
    pub fn new_comment(&self) -> Option<(u64, &Comment)> {
        self.comment.as_ref().filter(|one| one.is_new).map(|one| (one.pull, &one.comment))
    }

    /// A plan made on such an event is of the default branch.
    pub fn is_recovery(&self) -> bool {
        self.name == "issue_comment" || self.is_dispatch()
    }

    pub fn is_dispatch(&self) -> bool {
        self.name == "workflow_dispatch"
    }

    /// Empty, which no branch is called, when the event names none.
    pub fn default_branch(&self) -> &str {
        self.default_branch.as_deref().unwrap_or_default()
    }

    /// Planning runs the code under review.
    pub fn refuse_trusted_run_of_fork(&self) -> Result<()> {
        ensure!(
            self.name == "pull_request"
                || !self.pull_request.as_ref().is_some_and(PullRequest::is_from_fork),
            "a fork is never planned on `{}`, where its code would run with this repository's \
             secrets. Trigger the workflow with `on: pull_request`",
            self.name
        );
        Ok(())
    }

    /// A comment's run is always on it, and so is a scheduled one.
    pub fn require_default_branch(&self) -> Result<()> {
        let default = self.default_branch();
        ensure!(
            ["issue_comment", "schedule"].contains(&self.name.as_str())
                || self.reference.as_deref().and_then(|name| name.strip_prefix("refs/heads/"))
                    == Some(default),
            "this run is not on the default branch, and no other stands for what is deployed. Run the workflow on `{default}`"
        );
        Ok(())
    }

    pub fn origin(&self) -> Option<Origin> {
        if let Some(pull) = &self.pull_request {
            return Some(self.origin_of(pull));
        }
        if let Some(group) = &self.merge_group {
            return Some(Origin {
                pull_request: group.pull_number().ok(),
                queue: true,
                ..self.origin_at(&group.head_sha)
            });
        }
        let commit = variable("GITHUB_SHA").filter(|_| self.is_recovery())?;
        Some(Origin { pull_request: self.pull_number(), recovery: true, ..self.origin_at(&commit) })
    }

    pub fn origin_of(&self, pull: &PullRequest) -> Origin {
        Origin { pull_request: Some(pull.number), ..self.origin_at(&pull.head.sha) }
    }

    pub fn origin_at(&self, commit: &str) -> Origin {
        Origin {
            repository: self.repository.clone(),
            pull_request: None,
            commit: commit.to_owned(),
            run_url: self.run_url.clone(),
            recovery: false,
            queue: false,
        }
    }

    /// Only on `pull_request` is the checkout the pull request's code. Elsewhere a plan of the base
    /// branch would pass for it, or a fork's code would run with the repository's secrets.
    pub fn gated_pull_request(&self) -> Result<&PullRequest> {
        match &self.pull_request {
            Some(pull) if self.name == "pull_request" => Ok(pull),
            _ => bail!(
                "a plan is published only on a `pull_request` or `merge_group` event, and this run is for `{}`. \
                 Trigger the workflow with `on: pull_request`",
                self.name
            ),
        }
    }
}
