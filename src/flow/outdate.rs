//! Turns the status of open pull requests red when their plans go stale. One that is missed is still
//! refused when it is applied.

use std::collections::BTreeMap;

use anyhow::Result;

use super::project::Project;
use super::uploaded;
use crate::freshness::serial_has_moved;
use crate::github::{Client, Comment, Event, PullRequest, State, Status};
use crate::render::markdown::{self, MARKER};
use crate::render::status::STALE;
use crate::report::prose::{code, listed};
use crate::report::{Outcome, Report, Verdict};
use crate::review::history;

const CURE: &str = "Update the branch, or comment `/plangate plan`.";

/// Each stack with the serial that it has now, where that is known.
type Serials = BTreeMap<String, Option<u64>>;

/// After an apply: those that would change one of its stacks. `what` names what was applied.
pub async fn others(
    client: &Client,
    event: &Event,
    workflows: &[String],
    report: &Report,
    what: &str,
) -> Result<()> {
    let ran = report.stacks.iter().filter_map(|stack| Some((&stack.name, stack.applied.as_ref()?)));
    let ran =
        ran.filter(|(_, applied)| matches!(applied.outcome, Outcome::Applied | Outcome::Failed));
    let now = ran.map(|(name, applied)| (name.clone(), applied.serial)).collect();
    each_open(client, event, workflows, &now, |names| {
        format!("{what} was applied to {names} after this plan was made. {CURE}")
    })
    .await
}

/// After a drift check, which has read the serials.
pub async fn moved(
    client: &Client,
    event: &Event,
    project: &Project<'_>,
    report: &Report,
) -> Result<()> {
    let checked = report.stacks.iter().filter(|stack| stack.verdict != Verdict::Error);
    let now = checked.map(|stack| (stack.name.clone(), stack.freshness.serial)).collect();
    each_open(client, event, &project.workflows()?, &now, |names| {
        format!("The state of {names} has changed since this plan was made. {CURE}")
    })
    .await
}

async fn each_open(
    client: &Client,
    event: &Event,
    workflows: &[String],
    now: &Serials,
    cause: impl Fn(&str) -> String,
) -> Result<()> {
    if now.is_empty() {
        return Ok(());
    }
    let mut stale = Vec::new();
    for pull in client.open_pull_requests().await?.into_iter().filter(|pull| !pull.is_from_fork()) {
        let comments = own_comments(client, &pull).await?;
        let history = comments.first().and_then(|comment| markdown::history_in(&comment.body));
        let Some(history) = history.filter(|history| history.commit == pull.head.sha) else {
            continue;
        };
        // A comment has no room for the serials of many stacks.
        let planned = match history.serials {
            Some(serials) => serials,
            None => uploaded_serials(client, event, workflows, &pull).await.unwrap_or_default(),
        };
        let moved = planned.iter().filter(|(name, planned)| {
            now.get(*name).is_some_and(|now| serial_has_moved(**planned, *now))
        });
        let names: Vec<_> = moved.map(|(name, _)| code(name)).collect();
        stale.extend((!names.is_empty()).then(|| (pull, comments, cause(&listed(&names, 5)))));
    }
    // The queue plans those again by itself, and a red status would throw them out of it.
    let queued = match stale.first() {
        Some((pull, ..)) => {
            client.queued(event.default_branch.as_ref().unwrap_or(&pull.base.name)).await?
        }
        None => Vec::new(),
    };
    for (pull, comments, cause) in stale.iter().filter(|(pull, ..)| !queued.contains(&pull.number))
    {
        mark(client, pull, comments, cause).await?;
    }
    Ok(())
}

async fn uploaded_serials(
    client: &Client,
    event: &Event,
    workflows: &[String],
    pull: &PullRequest,
) -> Option<Serials> {
    let status = client.status(&pull.head.sha).await.ok()??;
    let report = uploaded::linked_report(client, event, pull, &status, workflows).await;
    let warn = |error: &anyhow::Error| {
        crate::console::note(&format!(
            "warning: cannot tell whether pull request {} is stale: {error:#}",
            pull.number
        ))
    };
    report.inspect_err(warn).ok().map(|report| history::serials(&report))
}

pub async fn own_comments(client: &Client, pull: &PullRequest) -> Result<Vec<Comment>> {
    client.own(client.comments(pull.number).await?, MARKER).await
}

/// The next plan writes over both the status and the note. A plan that is running is left to finish.
pub async fn mark(
    client: &Client,
    pull: &PullRequest,
    comments: &[Comment],
    cause: &str,
) -> Result<()> {
    let now = client.status(&pull.head.sha).await?;
    if now.as_ref().is_some_and(|now| matches!(now.state, State::Pending | State::Error)) {
        return Ok(());
    }
    let link = now.as_ref().and_then(|now| now.target_url.as_deref());
    let stale = Status::new(State::Failure, &format!("{STALE}: {}", cause.replace('`', "")), link);
    if now.as_ref() != Some(&stale) {
        client.set_status(&pull.head.sha, &stale).await?;
    }
    let body =
        markdown::with_stale_note(comments.first().map(|comment| comment.body.as_str()), cause);
    client.keep_comment(pull.number, MARKER, comments, &body).await
}
