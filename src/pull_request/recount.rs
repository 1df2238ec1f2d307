//! Counts an open pull request's approvals again, with no new plan. A status that rests on approvals
//! never stays green when they cannot be counted.

use anyhow::{Context, Result, anyhow, ensure};

use super::artifacts::{self, APPROVALS_WILL_COUNT};
use super::job::Job;
use super::publisher::Publisher;
use super::status::{self, GateStatus, PLAN_AGAIN};
use crate::git;
use crate::github::{PullRequest, Status};
use crate::repo::RepoOrError;
use crate::report::Report;

/// No approval could change the status now. This is reported as a failure only if someone tried to
/// approve.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NothingToCount(String);

/// Publishes the plan run's report again, with the approvals that stand now.
pub async fn publish(job: &Job<'_>, repo: &RepoOrError<'_>, pull: &PullRequest) -> Result<Report> {
    ensure!(pull.is_open(), NothingToCount("the pull request is closed".to_owned()));
    let before = job.client.status(&pull.head.sha).await;
    let published = async {
        let (repo, status) = (repo.get()?, before.as_ref().map_err(|error| anyhow!("{error:#}"))?);
        let status = countable(status.as_ref())?;
        let report =
            artifacts::linked_report(job, pull, status, &repo.trusted_workflows()?).await?;
        anyhow::Ok(Publisher::for_recount(job, pull, &report)?.publish(report, Some(repo)).await)
    };
    let published = published.await;
    if !published.as_ref().is_ok_and(|report| report.errors().next().is_none()) {
        let now = job.client.status(&pull.head.sha).await;
        // A status that has changed meanwhile is from a later count than this one.
        if !matches!((&before, &now), (Ok(before), Ok(now)) if before != now) {
            withdraw_approval(job, &pull.head.sha, now.or(before)).await?;
        }
    }
    published
}

/// Only the status says whether the latest plan run has published its whole result. An artifact
/// alone could be from an earlier run for the same commit.
fn countable(status: Option<&Status>) -> Result<&Status, NothingToCount> {
    let Some(status) = status else {
        let why = "no plan has been published for the latest commit yet. Approvals are counted when the plan is published";
        return Err(NothingToCount(why.to_owned()));
    };
    Err(NothingToCount(match GateStatus::read(status) {
        GateStatus::Passed | GateStatus::Approved | GateStatus::AwaitsApply | GateStatus::Blocked => return Ok(status),
        GateStatus::Locked => status::why_locked(status),
        GateStatus::Planning => {
            "the plan is still running. When it finishes, an approval counts if its code matches the new plan"
                .to_owned()
        }
        GateStatus::PlanFailed => {
            "the last plan run failed, so there is nothing to approve. Fix the error and plan again"
                .to_owned()
        }
        GateStatus::Stale => format!(
            "the plan is stale, and an approval cannot fix that. {PLAN_AGAIN}; {APPROVALS_WILL_COUNT}"
        ),
    }))
}

/// Used when GitHub's REST API fails to return the pull request. The latest commit is then taken from
/// git, or from GraphQL.
pub async fn withdraw_approval_by_number(
    job: &Job<'_>,
    repo: &RepoOrError<'_>,
    number: u64,
) -> Result<()> {
    let from_git = repo.get().and_then(|repo| {
        let (head, credentials) =
            (format!("refs/pull/{number}/head"), repo.upstream()?.credentials());
        git::remote_commit(repo.root(), &head, credentials.as_ref())
    });
    let head = match from_git {
        Ok(head) => head,
        Err(error) => job.client.head_from_graphql(number).await.map_err(|_| error)?,
    };
    withdraw_approval(job, &head, job.client.status(&head).await).await
}

async fn withdraw_approval(
    job: &Job<'_>,
    head: &str,
    status: Result<Option<Status>>,
) -> Result<()> {
    let link = match status {
        Ok(Some(now)) if GateStatus::read(&now) == GateStatus::Approved => now.target_url,
        Ok(_) => return Ok(()),
        // The status is unknown and may be green, so it is overwritten.
        Err(_) => None,
    };
    let red = status::uncounted(link.as_deref());
    job.client.set_status(head, &red).await.context("cannot set the status")
}
