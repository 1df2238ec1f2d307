//! Turns the status of open pull requests red when their plans go stale. A stale plan that is
//! missed here is still refused at apply time.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::job::Job;
use super::status::{self, GateStatus, PLAN_AGAIN};
use super::{artifacts, comment};
use crate::console;
use crate::diff::history;
use crate::freshness::serial_has_moved;
use crate::github::{Client, Comment, OpenPull, PullRequest};
use crate::render::markdown::{self, MARKER};
use crate::report::prose::{code, listed};
use crate::report::{Outcome, Report, Verdict};

/// Each stack with the serial that it has now, where that is known.
type Serials = BTreeMap<String, Option<u64>>;

/// Marks the pull requests that plan a stack which was just applied. `what` names what was applied.
pub async fn after_apply(
    job: &Job<'_>,
    workflows: &[String],
    report: &Report,
    what: &str,
) -> Result<()> {
    let ran = report.stacks.iter().filter_map(|stack| Some((&stack.name, stack.applied.as_ref()?)));
    let ran =
        ran.filter(|(_, applied)| matches!(applied.outcome, Outcome::Applied | Outcome::Failed));
    let now = ran.map(|(name, applied)| (name.clone(), applied.serial)).collect();
    mark_open_pulls(job, workflows, &now, |names| {
        format!("{what} was applied to {names} after this plan was made. {PLAN_AGAIN}.")
    })
    .await
}

/// Marks the pull requests whose serials differ from those that the drift check has read.
pub async fn after_drift_check(job: &Job<'_>, workflows: &[String], report: &Report) -> Result<()> {
    let checked = report.stacks.iter().filter(|stack| stack.verdict != Verdict::Error);
    let now = checked.map(|stack| (stack.name.clone(), stack.freshness.serial)).collect();
    mark_open_pulls(job, workflows, &now, |names| {
        format!("The state of {names} has changed since this plan was made. {PLAN_AGAIN}.")
    })
    .await
}

pub async fn after_verify(client: &Client, pull: &PullRequest, cause: &str) -> Result<()> {
    mark(client, &pull.into(), &comment::own_comments(client, pull.number).await?, cause).await
}

async fn mark_open_pulls(
    job: &Job<'_>,
    workflows: &[String],
    now: &Serials,
    cause: impl Fn(&str) -> String,
) -> Result<()> {
    if now.is_empty() {
        return Ok(());
    }
    let (client, mut stale) = (&job.client, Vec::new());
    let may_be_stale = |comment: &str| {
        let has_moved = |planned: Serials| !moved_stacks(&planned, now).is_empty();
        markdown::history_in(comment).is_some_and(|history| history.serials.is_none_or(has_moved))
    };
    for pull in client.open_pull_requests_with(MARKER, may_be_stale).await? {
        let comments = comment::own_comments(client, pull.number).await?;
        let history = comments.first().and_then(|comment| markdown::history_in(&comment.body));
        let Some(history) = history.filter(|history| history.commit == pull.head) else {
            continue;
        };
        // A comment has no room for the serials of many stacks.
        let planned = match history.serials {
            Some(serials) => serials,
            None => uploaded_serials(job, workflows, &pull).await.unwrap_or_default(),
        };
        let names = moved_stacks(&planned, now);
        stale.extend((!names.is_empty()).then(|| (pull, comments, cause(&listed(&names, 5)))));
    }
    // The merge queue plans its pull requests again anyway, and a red status would remove them from
    // it.
    let queued = match &job.workflow.default_branch {
        _ if stale.is_empty() => Vec::new(),
        Some(branch) => client.queued(branch).await?,
        // A scheduled run's event does not name the default branch.
        None => client.queued(&client.pull_request(stale[0].0.number).await?.base.name).await?,
    };
    for (pull, comments, cause) in stale.iter().filter(|(pull, ..)| !queued.contains(&pull.number))
    {
        mark(client, pull, comments, cause).await?;
    }
    Ok(())
}

/// The planned stacks whose state has changed, with their names formatted as code.
fn moved_stacks(planned: &Serials, now: &Serials) -> Vec<String> {
    let moved = planned.iter().filter(|(name, planned)| {
        now.get(*name).is_some_and(|now| serial_has_moved(**planned, *now))
    });
    moved.map(|(name, _)| code(name)).collect()
}

async fn uploaded_serials(job: &Job<'_>, workflows: &[String], pull: &OpenPull) -> Option<Serials> {
    let report = async {
        let status = job.client.status(&pull.head).await?.context("it has no status")?;
        let pull = job.client.pull_request(pull.number).await?;
        artifacts::linked_report(job, &pull, &status, workflows).await
    };
    let report = report.await;
    let warn = |error: &anyhow::Error| {
        console::note(&format!(
            "warning: cannot tell whether pull request {} is stale: {error:#}",
            pull.number
        ))
    };
    report.inspect_err(warn).ok().map(|report| history::serials(&report))
}

/// The next plan writes over both the status and the comment. A plan that is running is left to finish.
async fn mark(client: &Client, pull: &OpenPull, comments: &[Comment], cause: &str) -> Result<()> {
    let now = client.status(&pull.head).await?;
    let read = now.as_ref().map(GateStatus::read);
    if matches!(read, Some(GateStatus::Planning | GateStatus::PlanFailed)) {
        return Ok(());
    }
    let link = now.as_ref().and_then(|now| now.target_url.as_deref());
    let stale = status::stale(cause, link);
    if now.as_ref() != Some(&stale) {
        client.set_status(&pull.head, &stale).await?;
    }
    let body = markdown::stale_comment(comments.first().map(|own| own.body.as_str()), cause);
    client.upsert_comment(pull.number, MARKER, comments, &body).await
}
