//! A run can start for a pull request that is merged or closed: an edit of its description starts
//! one, and a re-run still has the event in which it was open. Such a run must leave the reviewed
//! plan, its comment and its status alone.

use anyhow::Result;

use super::job::Job;
use super::status::GateStatus;
use crate::console;
use crate::context::Trigger;

pub async fn is_closed(job: &Job<'_>) -> bool {
    let Trigger::PullRequest(at_event) = job.trigger else { return false };
    let now = job.client.pull_request(at_event.number).await;
    // It is safer to continue, since planning replaces an earlier green status.
    if let Err(error) = &now {
        console::note(&format!(
            "warning: cannot tell whether the pull request is still open, so the run continues: {error:#}"
        ));
    }
    let is_closed = !now.as_ref().unwrap_or(at_event).is_open();
    if is_closed {
        console::note(&format!(
            "pull request {} is closed, so its plan stays as it was",
            at_event.number
        ));
    }
    is_closed
}

/// If the pull request was closed during this run, the run has already set the status to pending,
/// and must still set a final status.
pub async fn was_closed_before_this_run(job: &Job<'_>) -> Result<bool> {
    let Trigger::PullRequest(pull) = job.trigger else { return Ok(false) };
    if !is_closed(job).await {
        return Ok(false);
    }
    let status = job.client.status(&pull.head.sha).await?;
    Ok(!status.is_some_and(|status| {
        GateStatus::read(&status) == GateStatus::Planning
            && status.links_to(job.workflow.run_url.as_deref())
    }))
}
