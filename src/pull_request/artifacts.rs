//! Downloads what a pull request's plan run uploaded, after checking which run that was.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::job::Job;
use super::reports;
use super::status::PLAN_AGAIN;
use crate::bundle::Artifact;
use crate::github::{Client, PullRequest, Run, Status, Upload};
use crate::report::{Origin, Report};
use crate::{console, poll};

/// The artifact of a pull request's or a merge group's plan run.
pub const REPORT: &str = "plangate-report";
/// The artifact of a recovery plan's run.
pub const RECOVERY: &str = "plangate-recovery";
/// Each job of a matrix uploads an artifact with this name and its number.
pub const SHARD_PREFIX: &str = "plangate-shard-";

/// The artifact of one apply job's follow-up plans.
pub fn of_follow_ups(fingerprint: &str) -> String {
    format!("plangate-follow-up-{fingerprint}")
}

pub const APPROVALS_WILL_COUNT: &str = "approvals that were already given will count";

/// The report of the run that the status links to, whatever the status itself says.
pub async fn linked_report(
    job: &Job<'_>,
    pull: &PullRequest,
    status: &Status,
    trusted_workflows: &[String],
) -> Result<Report> {
    let run = plan_run(&job.client, pull, status, trusted_workflows).await?;
    let Upload::Zip(zip) = job.client.artifact(&run, REPORT).await? else {
        bail!(
            "the plan run's artifact `{REPORT}` is missing or has expired. {PLAN_AGAIN}; {APPROVALS_WILL_COUNT}"
        );
    };
    let origin = Origin { run_url: status.target_url.clone(), ..job.workflow.origin_of(pull) };
    let report =
        reports::merge(Artifact::open(&zip)?.reports()?, "the plan run's artifact", &origin)?;
    Ok(Report { origin: Some(origin), ..report })
}

/// The plans of the pull request's latest commit. Plans of older commits are never used instead.
pub async fn plans_for_pull_request(
    job: &Job<'_>,
    pull: &PullRequest,
    trusted_workflows: &[String],
) -> Result<Artifact> {
    let status = job.client.status(&pull.head.sha).await?.with_context(|| {
        format!("no plan was ever published for the last commit of pull request {}, probably because it was merged before its plan job started", pull.number)
    })?;
    plans_for_run(job, &plan_run(&job.client, pull, &status, trusted_workflows).await?).await
}

/// Waits for the artifact, since an auto-merge can come before GitHub lists it.
pub async fn plans_for_run(job: &Job<'_>, run: &Run) -> Result<Artifact> {
    let download = async || match job.client.artifact(run, REPORT).await? {
        Upload::Zip(zip) => Artifact::open(&zip).map(Some),
        Upload::Expired => bail!("the plan run's artifact `{REPORT}` has expired"),
        Upload::Missing => {
            console::note("waiting for the plan run's artifact");
            Ok(None)
        }
    };
    let pauses = poll::growing_pauses(Duration::from_secs(5), job.context.wait_limit()?);
    let artifact = poll::until_some(pauses, &job.cancel, download).await?;
    artifact.with_context(|| format!("the plan run has no artifact `{REPORT}`"))
}

/// The run that the status links to, if it is a trusted workflow's run for this very commit.
pub async fn plan_run(
    client: &Client,
    pull: &PullRequest,
    status: &Status,
    trusted_workflows: &[String],
) -> Result<Run> {
    ensure!(
        !pull.is_from_fork(),
        "a fork's plan is not trusted. Push its code to a branch of this repository"
    );
    let run = client.run(status.run().context("the status links to no workflow run")?).await?;
    ensure!(
        run.is_for(pull) && run.is_from_workflow(trusted_workflows),
        "the `plangate` status links to a run that plangate does not trust. The run must be for this pull request's latest commit, and its workflow file must exist on the default branch"
    );
    Ok(run)
}
