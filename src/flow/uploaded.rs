//! The report that a pull request's plan run uploaded, once it is sure where it came from.

use anyhow::{Context, Result, ensure};

use super::project::Project;
use super::publish;
use crate::bundle;
use crate::github::{Client, Event, PullRequest, State, Status};
use crate::render::wording;
use crate::report::{Origin, Report};

const ARTIFACT: &str = "plangate-report";

const PLAN_AGAIN: &str = "Re-run the plan job; approvals that were already given will count";

/// The status says which run made the latest plan, and whether that run published all of it. The
/// report alone does not: an older one of the same commit would do as well.
pub async fn report(
    client: &Client,
    event: &Event,
    pull: &PullRequest,
    status: Option<&Status>,
    project: &Project<'_>,
) -> Result<Report> {
    ensure!(
        !pull.is_from_fork(),
        "a fork's plan is not trusted, so it cannot be approved. Push its code to a branch of this repository"
    );
    let status = status.context(
        "no plan has been published for the latest commit yet. An approval counts once one is",
    )?;
    ensure!(
        status.state != State::Pending,
        "the plan is still running. An approval counts when it ends, if its code still fits"
    );
    ensure!(
        status.state != State::Error,
        "the last plan run failed, so there is nothing to approve. Fix that and plan again"
    );
    ensure!(
        !status.starts_with(wording::STALE_STATUS),
        "the plan is stale, and only a new plan clears that. {PLAN_AGAIN}"
    );
    let run = status
        .run()
        .with_context(|| format!("the status links to no workflow run. {PLAN_AGAIN}"))?;
    let run = client.run(run).await?;
    let path = run.workflow();
    ensure!(
        run.is_for(pull) && project.trust.workflows.iter().any(|known| known == path),
        "the status links to a run that is not one of the default branch's workflows for this pull request's \
         latest commit. {PLAN_AGAIN}"
    );
    let zip = client.artifact(&run, ARTIFACT).await?;
    let zip = zip.with_context(|| {
        format!("the plan run's artifact `{ARTIFACT}` is missing or has expired. {PLAN_AGAIN}")
    })?;
    let origin = Origin { run_url: status.target_url.clone(), ..event.origin_of(pull) };
    let report = publish::merge(bundle::reports_in_zip(&zip)?, "the plan run's artifact", &origin)?;
    Ok(Report { origin: Some(origin), ..report })
}
