//! The commit status that branch protection requires.

use anyhow::{Result, ensure};
use http::Method;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::exchange::Request;
use super::{Client, User};
use crate::digest;

const CONTEXT: &str = "plangate";
const APPLY_CONTEXT: &str = "plangate/apply";
const PERMISSION: &str = "statuses: write";
const MAX_DESCRIPTION: usize = 140;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Success,
    Failure,
    Error,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Status {
    context: String,
    pub state: State,
    description: Option<String>,
    pub target_url: Option<String>,
}

/// A status as GitHub lists it. Nobody can edit or backdate one.
#[derive(Deserialize)]
pub struct PastStatus {
    #[serde(flatten)]
    pub status: Status,
    pub created_at: Timestamp,
    creator: Option<User>,
}

/// The status context of an apply run on all stacks, or on the stacks that `part` names.
pub fn apply_context(part: Option<&str>) -> String {
    part.map_or_else(
        || APPLY_CONTEXT.to_owned(),
        |part| format!("{APPLY_CONTEXT}: {}", fitted(part)),
    )
}

/// The status context of one stack's apply.
pub fn stack_context(stack: &str) -> String {
    format!("{APPLY_CONTEXT}/{stack:.200}")
}

/// A long list of stacks is cut to fit a context, and still differs from every other list.
fn fitted(part: &str) -> String {
    match part.chars().count() {
        ..=200 => part.to_owned(),
        _ => format!("{part:.190}… {:.8}", digest::of_parts([part])),
    }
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

    /// Replaces the required context `plangate` with another context.
    pub fn under(self, context: String) -> Self {
        Self { context, ..self }
    }

    pub fn links_to(&self, url: Option<&str>) -> bool {
        self.target_url.as_deref() == url
    }

    pub fn description(&self) -> &str {
        self.description.as_deref().unwrap_or_default()
    }

    /// Whether this is the context of the required status, or of an apply.
    pub(super) fn is_plangates(context: &str) -> bool {
        context.eq_ignore_ascii_case(CONTEXT) || context.starts_with(APPLY_CONTEXT)
    }

    pub(super) fn is_under(&self, context: &str) -> bool {
        self.context.eq_ignore_ascii_case(context)
    }

    /// The id of the workflow run that the status links to.
    pub fn run(&self) -> Option<u64> {
        self.target_url.as_deref()?.rsplit_once("/actions/runs/")?.1.parse().ok()
    }
}

impl Client {
    pub async fn set_status(&self, commit: &str, status: &Status) -> Result<()> {
        let path = self.path(&format!("statuses/{}", checked(commit)?));
        let request =
            Request::new(Method::POST, path, Some(serde_json::to_value(status)?), PERMISSION);
        self.send_unless(&request, async || {
            Ok(self.statuses(commit, &status.context).await?.first() == Some(status))
        })
        .await
        .map(drop)
    }

    /// The commit's latest `plangate` status.
    pub async fn status(&self, commit: &str) -> Result<Option<Status>> {
        Ok(self.statuses(commit, CONTEXT).await?.into_iter().next())
    }

    /// The commit's statuses with this context, newest first.
    pub async fn statuses(&self, commit: &str, context: &str) -> Result<Vec<Status>> {
        let mut all: Vec<Status> = self.all_statuses(commit).await?;
        all.retain(|status| status.is_under(context));
        Ok(all)
    }

    /// The `plangate` statuses on the commit, newest first, except those that a person has set. The jobs
    /// may have the tokens of different apps.
    pub async fn own_statuses(&self, commit: &str) -> Result<Vec<PastStatus>> {
        let (mut all, own): (Vec<PastStatus>, _) =
            (self.all_statuses(commit).await?, self.own_id().await?);
        all.retain(|one| {
            one.status.is_under(CONTEXT)
                && one.creator.as_ref().is_some_and(|user| user.is_bot() || user.id == own)
        });
        Ok(all)
    }

    pub(super) async fn all_statuses<T: DeserializeOwned>(&self, commit: &str) -> Result<Vec<T>> {
        self.list(&format!("commits/{}/statuses", checked(commit)?), PERMISSION).await
    }
}

fn checked(commit: &str) -> Result<&str> {
    let is_hash = !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_hash, "the event or the bundle has a commit id that is not a hash");
    Ok(commit)
}
