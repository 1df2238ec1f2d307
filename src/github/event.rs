//! Reads the event that started the workflow run, and the runner's variables that describe the run.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::comments::Comment;
use super::people::User;
use super::pulls::PullRequest;
use super::queue::MergeGroup;
use super::reviews::Review;
use super::runner::variable;
use crate::files;

/// The parts of an event that plangate uses. `context` turns them into a trigger.
pub struct Event {
    pub name: String,
    pub action: String,
    pub repository: String,
    pub server: String,
    pub run_url: Option<String>,
    /// The run's id, and which attempt of it this is.
    pub attempt: Option<(u64, u32)>,
    /// `GITHUB_SHA`.
    pub commit: Option<String>,
    pub default_branch: Option<String>,
    /// The branch or tag that was pushed, or on which the workflow was started by hand.
    pub reference: Option<String>,
    pub pull_request: Option<PullRequest>,
    pub comment: Option<PullComment>,
    pub review: Option<Review>,
    pub push: Option<Push>,
    pub merge_group: Option<MergeGroup>,
    pub sender: Option<User>,
    /// The workflow's input of that name.
    pub fingerprint: Option<String>,
    /// The words of the workflow's input `stacks`.
    pub names: Vec<String>,
}

/// A comment on a pull request. A comment on an ordinary issue is left out.
pub struct PullComment {
    pub pull: u64,
    pub pull_was_closed: bool,
    pub comment: Comment,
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
    review: Option<Review>,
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
    #[serde(default)]
    stacks: serde_json::Value,
}

impl Push {
    /// The pushed commits, oldest first. The last commit may appear twice.
    pub fn commits(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.commits.iter().map(|commit| commit.id.as_str()).chain([self.after.as_str()])
    }
}

impl Event {
    /// Returns `None` outside a workflow.
    pub fn read() -> Result<Option<Self>> {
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
        let pull = payload.issue.filter(|issue| issue.pull_request.is_some());
        let names = payload.inputs.as_ref().and_then(|inputs| inputs.stacks.as_str());
        let names = names.unwrap_or_default().replace(',', " ");
        let fingerprint = payload.inputs.and_then(|inputs| inputs.fingerprint);
        Ok(Some(Self {
            name: variable("GITHUB_EVENT_NAME").unwrap_or_default(),
            action: payload.action.unwrap_or_default(),
            run_url: variable("GITHUB_RUN_ID")
                .map(|id| format!("{server}/{repository}/actions/runs/{id}")),
            attempt: (variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok()))
                .zip(variable("GITHUB_RUN_ATTEMPT").and_then(|number| number.parse().ok())),
            repository,
            server,
            commit: variable("GITHUB_SHA"),
            default_branch: payload.repository.and_then(|repository| repository.default_branch),
            reference: payload.reference,
            pull_request: payload.pull_request,
            comment: pull.zip(payload.comment).map(|(pull, comment)| PullComment {
                pull: pull.number,
                pull_was_closed: pull.state.as_deref() == Some("closed"),
                comment,
            }),
            review: payload.review,
            push: payload.before.zip(payload.after).map(|(before, after)| Push {
                before,
                after,
                commits: payload.commits.unwrap_or_default(),
            }),
            merge_group: payload.merge_group,
            sender: payload.sender,
            names: names.split_whitespace().map(str::to_owned).collect(),
            fingerprint: fingerprint
                .map(|text| text.trim().to_lowercase())
                .filter(|text| !text.is_empty()),
        }))
    }
}
