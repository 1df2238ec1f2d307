//! `plangate publish`: merges the reports of one commit, and puts them on its pull request.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::output::Output;
use crate::bundle::PlanDir;
use crate::context::{Context, GlobalOptions};
use crate::engine::Cancel;
use crate::pull_request::destination::Destination;
use crate::pull_request::job::Job;
use crate::pull_request::{closed, locks, reports, respond};
use crate::repo::{PolicySource, Repo, RepoOrError};
use crate::report::{Question, Report};

#[derive(clap::Args)]
pub struct Args {
    /// The directory with the reports; subdirectories are read too
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    from: PathBuf,
    /// Count the approvals again, from the report that the plan run uploaded [default: this run's
    /// pull request]
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "failure", "pending"])]
    pr: Option<Option<u64>>,
    /// Only set the status to pending, before planning starts
    #[arg(long, conflicts_with_all = ["from", "failure"])]
    pending: bool,
    /// Publish the run as failed for this reason, whatever the reports say
    #[arg(long, value_name = "REASON")]
    failure: Option<String>,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Result<Output> {
    Ok(match args.pr {
        _ if args.pending => {
            set_pending(&Context::read(options)?).await.map(|_| Output::Nothing)?
        }
        Some(number) => count_approvals(number, options).await,
        None => publish_reports(&args.from, args.failure.as_deref(), options).await,
    })
}

/// Returns whether planning should go on, which it should not for a closed pull request.
pub async fn set_pending(context: &Context) -> Result<bool> {
    let job = Job::connect(context, &Cancel::listen()?)?;
    if closed::is_closed(&job).await {
        return Ok(false);
    }
    Destination::new(&job)?.before_planning().await.map(|()| true)
}

pub async fn count_approvals(number: Option<u64>, options: &GlobalOptions) -> Output {
    let counted = async {
        let context = Context::read(options)?;
        let repo = RepoOrError(Repo::open(&context, PolicySource::DefaultBranchAlone, None));
        let job = Job::connect(&context, &Cancel::listen()?)?;
        let report = respond::run(&job, &repo, context.trigger.pull_number_or(number)?).await?;
        Ok(report.map_or(Output::Nothing, |report| Output::report(report, repo.into_template())))
    };
    Output::or_failed_report(Question::Gate, counted).await
}

pub async fn publish_reports(
    from: &Path,
    failure: Option<&str>,
    options: &GlobalOptions,
) -> Output {
    Output::or_failed_report(Question::Gate, merge_and_publish(from, failure, options)).await
}

async fn merge_and_publish(
    from: &Path,
    failure: Option<&str>,
    options: &GlobalOptions,
) -> Result<Output> {
    let context = Context::read(options)?;
    let repo = RepoOrError(locks::with_own_locks(Repo::open_checkout(&context, None)).await);
    let job = Job::connect(&context, &Cancel::listen()?)?;
    let destination = Destination::new(&job)?;
    if closed::was_closed_before_this_run(&job).await? {
        return Ok(Output::Nothing);
    }
    let found = PlanDir(from.to_owned()).reports();
    // The status is left as it is, so that a second try is refused too.
    if let (Destination::Gate(publisher), Ok([_, _, ..])) = (&destination, found.as_deref()) {
        publisher.refuse_outdated_shards().await?;
    }
    let place = from.display().to_string();
    let merged = found.and_then(|found| reports::merge(found, &place, destination.origin()));
    let mut report = merged.unwrap_or_else(|error| Report::failed(Question::Gate, &error));
    if let Some(reason) = failure {
        report.fail(&anyhow!("{reason}"));
    }
    report.record(repo.get().map(drop));
    let report = destination.publish(report, repo.get().ok()).await;
    Ok(Output::report(report, repo.into_template()))
}
