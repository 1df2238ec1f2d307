//! Turns the status of open pull requests red when their plans go stale. A stale plan that is
//! missed here is still refused at apply time.

use std::collections::BTreeMap;

use anyhow::Result;

use super::job::Job;
use super::status::{self, GateStatus, PLAN_AGAIN};
use super::{artifacts, comment};
use crate::console;
use crate::diff::history;
use crate::freshness::serial_has_moved;
use crate::github::{Client, OpenPull, PullRequest, Status};
use crate::record::Record;
use crate::render::markdown::{self, MARKER};
use crate::report::prose::{code, listed};
use crate::report::{Outcome, Report, Verdict};

/// Each stack with the serial that it has now, where that is known.
type Serials = BTreeMap<String, Option<u64>>;

/// Marks the pull requests that plan a stack which was just applied. `what` names what was applied.
pub async fn after_apply(
    job: &Job<'_>,
    workflows: &[String],
    record: &Record,
    report: &Report,
    what: &str,
) -> Result<()> {
    let ran = report.stacks.iter().filter_map(|stack| Some((&stack.name, stack.applied.as_ref()?)));
    let ran =
        ran.filter(|(_, applied)| matches!(applied.outcome, Outcome::Applied | Outcome::Failed));
    let now = ran.map(|(name, applied)| (name.clone(), applied.serial)).collect();
    mark_open_pulls(job, workflows, record, &now, |names| {
        format!("{what} was applied to {names} after this plan was made. {PLAN_AGAIN}.")
    })
    .await
}

/// Marks the pull requests whose serials differ from those that the drift check has read.
pub async fn after_drift_check(
    job: &Job<'_>,
    workflows: &[String],
    record: &Record,
    report: &Report,
) -> Result<()> {
    let checked = report.stacks.iter().filter(|stack| stack.verdict != Verdict::Error);
    let now = checked.map(|stack| (stack.name.clone(), stack.freshness.serial)).collect();
    mark_open_pulls(job, workflows, record, &now, |names| {
        format!("The state of {names} has changed since this plan was made. {PLAN_AGAIN}.")
    })
    .await
}

pub async fn after_verify(client: &Client, pull: &PullRequest, cause: &str) -> Result<()> {
    mark(client, pull.number, &pull.head.sha, cause).await
}

async fn mark_open_pulls(
    job: &Job<'_>,
    workflows: &[String],
    record: &Record,
    now: &Serials,
    cause: impl Fn(&str) -> String,
) -> Result<()> {
    if now.is_empty() {
        return Ok(());
    }
    let (client, mut stale) = (&job.client, Vec::new());
    for pull in client.open_pull_requests(MARKER).await? {
        let Some(status) = pull.status.as_ref().filter(|status| status::can_go_stale(status))
        else {
            continue;
        };
        let cause = match planned_serials(job, workflows, &pull, status).await {
            Ok(planned) => {
                match &moved_stacks(&with_own_applies(planned, pull.number, record), now)[..] {
                    [] => continue,
                    names => cause(&listed(names, 5)),
                }
            }
            Err(error) => {
                let number = pull.number;
                console::note(&format!("warning: cannot read the plan of #{number}: {error:#}"));
                format!(
                    "A state has changed, and this plan could not be compared with it. {PLAN_AGAIN}."
                )
            }
        };
        stale.push((pull, cause));
    }
    // The merge queue plans its pull requests again anyway, and a red status would remove them from
    // it.
    let queued = match &job.workflow.default_branch {
        _ if stale.is_empty() => Vec::new(),
        Some(branch) => client.queued(branch).await?,
        // A scheduled run's event does not name the default branch.
        None => client.queued(&client.pull_request(stale[0].0.number).await?.base.name).await?,
    };
    for (pull, cause) in stale.iter().filter(|(pull, _)| !queued.contains(&pull.number)) {
        mark(client, pull.number, &pull.head, cause).await?;
    }
    Ok(())
}

/// A pull request's own apply before the merge does not make its plan stale.
fn with_own_applies(mut planned: Serials, pull: u64, record: &Record) -> Serials {
    planned.retain(|name, serial| {
        let own = record.entry(name, None).and_then(|entry| {
            Some((entry, entry.last_run().filter(|last| last.is_before_merge_of(pull))?))
        });
        let Some((entry, last)) = own else { return true };
        *serial = Some(entry.state.serial);
        // The record has no serial for a targeted plan, whose status is never green anyway.
        !last.targeted
    });
    planned
}

/// The planned stacks whose state has changed, with their names formatted as code.
fn moved_stacks(planned: &Serials, now: &Serials) -> Vec<String> {
    let moved = planned.iter().filter(|(name, planned)| {
        now.get(*name).is_some_and(|now| serial_has_moved(**planned, *now))
    });
    moved.map(|(name, _)| code(name)).collect()
}

/// The comment saves four requests. It has no room for the serials of many stacks, and anyone with
/// write access can delete it, so the plan run's report is the source whenever the comment is not.
async fn planned_serials(
    job: &Job<'_>,
    workflows: &[String],
    pull: &OpenPull,
    status: &Status,
) -> Result<Serials> {
    let history = pull.comment.as_deref().and_then(markdown::history_in);
    if let Some(serials) = history.filter(|one| one.commit == pull.head).and_then(|one| one.serials)
    {
        return Ok(serials);
    }
    let pull = job.client.pull_request(pull.number).await?;
    Ok(history::serials(&artifacts::linked_report(job, &pull, status, workflows).await?))
}

/// The next plan writes over both the status and the comment. A plan that is running is left to finish.
pub async fn mark(client: &Client, number: u64, head: &str, cause: &str) -> Result<()> {
    let now = client.status(head).await?;
    let read = now.as_ref().map(GateStatus::read);
    if matches!(read, Some(GateStatus::Planning | GateStatus::PlanFailed)) {
        return Ok(());
    }
    let link = now.as_ref().and_then(|now| now.target_url.as_deref());
    let stale = status::stale(cause, link);
    if now.as_ref() != Some(&stale) {
        client.set_status(head, &stale).await?;
    }
    let comments = comment::own_comments(client, number).await?;
    let body = markdown::stale_comment(comments.first().map(|own| own.body.as_str()), cause);
    client.upsert_comment(number, MARKER, &comments, &body).await
}
