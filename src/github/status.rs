//! The commit status that branch protection requires.

use anyhow::{Result, ensure};
use http::Method;
use serde::{Deserialize, Serialize};

use super::Client;
use super::client::Request;

const CONTEXT: &str = "plangate";
const PERMISSION: &str = "statuses: write";
const MAX_DESCRIPTION: usize = 140;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Success,
    Failure,
    Error,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    context: String,
    pub state: State,
    description: Option<String>,
    pub target_url: Option<String>,
}

impl Status {
    pub fn new(state: State, description: &str, target_url: Option<&str>) -> Self {
        // GitHub answers 422 to a longer description, and to a character of four bytes.
        let mut kept: Vec<char> =
            description.chars().filter(|c| c.len_utf8() < 4 && !c.is_control()).collect();
        if kept.len() > MAX_DESCRIPTION {
            kept.truncate(MAX_DESCRIPTION - 1);
            kept.push('…');
        }
        Self {
            context: CONTEXT.to_owned(),
            state,
            description: Some(kept.into_iter().collect()),
            target_url: target_url.map(str::to_owned),
        }
    }
}

impl Status {
    /// With another context than the required one.
    pub fn under(self, context: String) -> Self {
        Self { context, ..self }
    }

    pub fn starts_with(&self, words: &str) -> bool {
        self.description.as_deref().is_some_and(|text| text.starts_with(words))
    }

    /// The workflow run that it links to.
    pub fn run(&self) -> Option<u64> {
        self.target_url.as_deref()?.rsplit_once("/actions/runs/")?.1.parse().ok()
    }

    /// It is still the verdict of the run at `url`, and its description does not start with `unless`.
    pub fn is_settled_by(&self, url: Option<&str>, unless: &str) -> bool {
        matches!(self.state, State::Success | State::Failure)
            && self.target_url.as_deref() == url
            && !self.starts_with(unless)
    }
}

impl Client {
    pub async fn set_status(&self, commit: &str, status: &Status) -> Result<()> {
        let path = self.path(&format!("statuses/{}", checked(commit)?));
        let request =
            Request::write(Method::POST, path, Some(serde_json::to_value(status)?), PERMISSION);
        self.send_unless(&request, async || {
            Ok(self.statuses(commit, &status.context).await?.first() == Some(status))
        })
        .await
        .map(drop)
    }

    /// Our latest one. A commit takes only 1,000 of one context, so a repeat is worth a look first.
    pub async fn status(&self, commit: &str) -> Result<Option<Status>> {
        Ok(self.statuses(commit, CONTEXT).await?.into_iter().next())
    }

    /// Newest first.
    pub async fn statuses(&self, commit: &str, context: &str) -> Result<Vec<Status>> {
        let mut all: Vec<Status> =
            self.list(&format!("commits/{}/statuses", checked(commit)?), PERMISSION).await?;
        all.retain(|status| status.context.eq_ignore_ascii_case(context));
        Ok(all)
    }
}

fn checked(commit: &str) -> Result<&str> {
    let is_hash = !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_hash, "the event's head commit is not a commit hash");
    Ok(commit)
}
