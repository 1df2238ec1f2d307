//! Turns the status of open pull requests red when their plans go stale. One that is missed is still
//! refused when it is applied.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::project::Project;
use super::rerun::PLAN_AGAIN;
use super::uploaded;
use crate::freshness::serial_has_moved;
use crate::github::{Client, Comment, Event, OpenPull, State, Status};
use crate::render::markdown::{self, MARKER};
use crate::render::status::STALE;
use crate::report::prose::{code, listed};
use crate::report::{Outcome, Report, Verdict};
use crate::review::history;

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
        format!("{what} was applied to {names} after this plan was made. {PLAN_AGAIN}.")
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
        format!("The state of {names} has changed since this plan was made. {PLAN_AGAIN}.")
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
    let may_be_stale = |comment: &str| {
        let has_moved = |planned: Serials| !moved_stacks(&planned, now).is_empty();
        markdown::history_in(comment).is_some_and(|history| history.serials.is_none_or(has_moved))
    };
    for pull in client.open_pull_requests_with(MARKER, may_be_stale).await? {
        let comments = own_comments(client, pull.number).await?;
        let history = comments.first().and_then(|comment| markdown::history_in(&comment.body));
        let Some(history) = history.filter(|history| history.commit == pull.head) else {
            continue;
        };
        // A comment has no room for the serials of many stacks.
        let planned = match history.serials {
            Some(serials) => serials,
            None => uploaded_serials(client, event, workflows, &pull).await.unwrap_or_default(),
        };
        let names = moved_stacks(&planned, now);
        stale.extend((!names.is_empty()).then(|| (pull, comments, cause(&listed(&names, 5)))));
    }
    // The queue plans those again by itself, and a red status would throw them out of it.
    let queued = match &event.default_branch {
        _ if stale.is_empty() => Vec::new(),
        Some(branch) => client.queued(branch).await?,
        // A scheduled run's event does not name it.
        None => client.queued(&client.pull_request(stale[0].0.number).await?.base.name).await?,
    };
    for (pull, comments, cause) in stale.iter().filter(|(pull, ..)| !queued.contains(&pull.number))
    {
        mark(client, pull, comments, cause).await?;
    }
    Ok(())
}

/// The names, set off as code, of the planned stacks whose states have moved on.
fn moved_stacks(planned: &Serials, now: &Serials) -> Vec<String> {
    let moved = planned.iter().filter(|(name, planned)| {
        now.get(*name).is_some_and(|now| serial_has_moved(**planned, *now))
    });
    moved.map(|(name, _)| code(name)).collect()
}

async fn uploaded_serials(
    client: &Client,
    event: &Event,
    workflows: &[String],
    pull: &OpenPull,
) -> Option<Serials> {
    let report = async {
        let status = client.status(&pull.head).await?.context("it has no status")?;
        let pull = client.pull_request(pull.number).await?;
        uploaded::linked_report(client, event, &pull, &status, workflows).await
    };
    let report = report.await;
    let warn = |error: &anyhow::Error| {
        crate::console::note(&format!(
            "warning: cannot tell whether pull request {} is stale: {error:#}",
            pull.number
        ))
    };
    report.inspect_err(warn).ok().map(|report| history::serials(&report))
}

pub async fn own_comments(client: &Client, pull: u64) -> Result<Vec<Comment>> {
    client.own(client.comments(pull).await?, MARKER).await
}

/// The next plan writes over both the status and the comment. A plan that is running is left to finish.
pub async fn mark(
    client: &Client,
    pull: &OpenPull,
    comments: &[Comment],
    cause: &str,
) -> Result<()> {
    let now = client.status(&pull.head).await?;
    if now.as_ref().is_some_and(|now| matches!(now.state, State::Pending | State::Error)) {
        return Ok(());
    }
    let link = now.as_ref().and_then(|now| now.target_url.as_deref());
    let stale = Status::new(State::Failure, &format!("{STALE}: {}", cause.replace('`', "")), link);
    if now.as_ref() != Some(&stale) {
        client.set_status(&pull.head, &stale).await?;
    }
    let body = markdown::with_stale_note(comments.first().map(|own| own.body.as_str()), cause);
    client.keep_comment(pull.number, MARKER, comments, &body).await
}
