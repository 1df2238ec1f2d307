//! What a pull request's plan run uploaded, once it is sure where that came from.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::time::{Instant, sleep};

use super::project::Project;
use super::rerun::PLAN_AGAIN;
use super::{patience, publish};
use crate::bundle::Artifact;
use crate::console;
use crate::engine::Cancel;
use crate::github::{Client, Event, PullRequest, Run, State, Status, Upload};
use crate::render::status;
use crate::report::{Origin, Report};

const ARTIFACT: &str = "plangate-report";

const STILL_COUNT: &str = "approvals that were already given will count";

/// No approval could change the status now. That is a failure only for someone who tries to approve.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NothingToCount(pub String);

/// For counting approvals. The status says whether the latest plan run published all of its result.
/// The report alone does not: an older one of the same commit would do as well.
pub async fn report(
    client: &Client,
    event: &Event,
    pull: &PullRequest,
    status: Option<&Status>,
    project: &Project<'_>,
) -> Result<Report> {
    let nothing = |why: &str| Err(NothingToCount(why.to_owned()).into());
    let status = match status {
        None => {
            return nothing(
                "no plan has been published for the latest commit yet. An approval counts once one is",
            );
        }
        Some(status) if status.state == State::Pending => {
            return nothing(
                "the plan is still running. An approval counts when it ends, if its code still fits",
            );
        }
        Some(status) if status.state == State::Error => {
            return nothing(
                "the last plan run failed, so there is nothing to approve. Fix that and plan again",
            );
        }
        Some(status) if status.starts_with(status::STALE) => {
            return nothing(&format!(
                "the plan is stale, and only a new plan clears that. {PLAN_AGAIN}; {STILL_COUNT}"
            ));
        }
        Some(status) => status,
    };
    linked_report(client, event, pull, status, &project.trust.workflows).await
}

/// Of the run that the status links to, whatever has become of that status.
pub async fn linked_report(
    client: &Client,
    event: &Event,
    pull: &PullRequest,
    status: &Status,
    workflows: &[String],
) -> Result<Report> {
    let run = plan_run(client, pull, status, workflows).await?;
    let Upload::Zip(zip) = client.artifact(&run, ARTIFACT).await? else {
        bail!(
            "the plan run's artifact `{ARTIFACT}` is missing or has expired. {PLAN_AGAIN}; {STILL_COUNT}"
        );
    };
    let origin = Origin { run_url: status.target_url.clone(), ..event.origin_of(pull) };
    let report =
        publish::merge(Artifact::open(&zip)?.reports()?, "the plan run's artifact", &origin)?;
    Ok(Report { origin: Some(origin), ..report })
}

/// For applying. An auto-merge can come seconds after the upload, before GitHub lists it. No older
/// plan ever stands in.
pub async fn awaited(
    client: &Client,
    pull: &PullRequest,
    workflows: &[String],
    cancel: &Cancel,
) -> Result<Artifact> {
    let status = client.status(&pull.head.sha).await?;
    let status = status.with_context(|| {
        format!("no plan was ever published for the last commit of pull request {}", pull.number)
    })?;
    of_run(client, &plan_run(client, pull, &status, workflows).await?, cancel).await
}

pub async fn of_run(client: &Client, run: &Run, cancel: &Cancel) -> Result<Artifact> {
    let (deadline, mut pause) = (Instant::now() + patience()?, Duration::from_millis(500));
    loop {
        match client.artifact(run, ARTIFACT).await? {
            Upload::Zip(zip) => return Artifact::open(&zip),
            Upload::Expired => bail!("the plan run's artifact `{ARTIFACT}` has expired"),
            Upload::Missing if Instant::now() >= deadline || cancel.is_requested() => {
                bail!("the plan run has no artifact `{ARTIFACT}`")
            }
            Upload::Missing => console::note("waiting for the plan run's artifact"),
        }
        sleep(pause.min(deadline.saturating_duration_since(Instant::now()))).await;
        pause = (pause * 2).min(Duration::from_secs(5));
    }
}

/// The run that the status links to. `workflows` are the default branch's.
pub async fn plan_run(
    client: &Client,
    pull: &PullRequest,
    status: &Status,
    workflows: &[String],
) -> Result<Run> {
    ensure!(
        !pull.is_from_fork(),
        "a fork's plan is not trusted. Push its code to a branch of this repository"
    );
    let run = client.run(status.run().context("the status links to no workflow run")?).await?;
    ensure!(
        run.is_for(pull) && run.is_of(workflows),
        "the status links to a run that is not one of the default branch's workflows for this pull request's latest commit"
    );
    Ok(run)
}
