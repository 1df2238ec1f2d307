//! `plangate verify`: says whether a saved plan is still fresh. It changes no state and no
//! infrastructure.

use anyhow::{Context as _, Result, ensure};

use super::output::Output;
use crate::apply::saved_plans::{self, PlanFilter, PlanSource, SavedPlans};
use crate::bundle::{Bundle, Manifest, PlanDir};
use crate::context::{Context, GlobalOptions};
use crate::engine::Cancel;
use crate::github::PullRequest;
use crate::pull_request::job::Job;
use crate::pull_request::{artifacts, mark_stale};
use crate::repo::{BaseChanges, Repo};
use crate::report::{self, Question, Report, StaleReason, Verdict};
use crate::stack_run::reporter::Reporter;
use crate::stack_run::restore::RestoredPlan;
use crate::stack_run::worker::Worker;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: PlanFilter,
    #[command(flatten)]
    source: PlanSource,
    /// If the plan is stale, mark its pull request as stale
    #[arg(long)]
    publish: bool,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Output {
    Output::or_failed_report(Question::Freshness, verify_and_publish(args, options)).await
}

async fn verify_and_publish(args: &Args, options: &GlobalOptions) -> Result<Output> {
    let (context, cancel) = (Context::read(options)?, Cancel::listen()?);
    let repo = Repo::open_checkout(&context, args.filter.dir.as_deref())?;
    let (SavedPlans { bundles, .. }, open_pull) = find_plans(args, &repo, &cancel).await?;
    let origin =
        bundles.iter().find_map(|(_, bundle)| bundle.as_ref().ok()?.manifest.origin.clone());
    let mut stacks = Vec::new();
    for (name, bundle) in bundles {
        let dir = bundle.as_ref().map_or(".", |bundle| &bundle.manifest.dir);
        let mut reporter = Reporter::new(&repo, &name, dir);
        let verified =
            async { verify(&repo, &bundle?, open_pull.as_ref(), &mut reporter, &cancel).await };
        stacks.push(verified.await.unwrap_or_else(|error| reporter.failure(&error)));
    }
    let mut report = Report { origin, ..Report::new(Question::Freshness, stacks) };
    if args.publish {
        let published = publish(&context, &report, &cancel).await;
        report.record(published);
    }
    Ok(Output::report(report, None))
}

/// Also returns the pull request that the plans come from, if it is still open.
async fn find_plans(
    Args { filter, source, .. }: &Args,
    repo: &Repo<'_>,
    cancel: &Cancel,
) -> Result<(SavedPlans, Option<PullRequest>)> {
    let Some(number) = source.pr else {
        return Ok((saved_plans::in_plan_dir(repo, &PlanDir(source.from.clone()), filter)?, None));
    };
    let job = Job::connect(repo.context, cancel)?;
    let pull = job.client.pull_request(job.trigger.pull_number_or(number)?).await?;
    let artifact =
        artifacts::plans_for_pull_request(&job, &pull, &repo.trusted_workflows()?).await?;
    let plans = saved_plans::in_artifact(repo, &artifact, &job.workflow.origin_of(&pull), filter)?;
    Ok((plans, Some(pull).filter(PullRequest::is_open)))
}

async fn verify(
    repo: &Repo<'_>,
    bundle: &Bundle,
    open_pull: Option<&PullRequest>,
    reporter: &mut Reporter<'_>,
    cancel: &Cancel,
) -> Result<report::Stack> {
    let worker = Worker::alone(&bundle.manifest.stack);
    let restored = RestoredPlan::new(bundle, &worker, reporter, cancel).await?;
    let mut report = restored.report();
    report.freshness.add(stale_by_base_branch(repo, &bundle.manifest, open_pull)?);
    if report.freshness.reasons.is_empty() {
        let blocking = repo.config.gate.apply().drift;
        restored.look_for_drift(None, blocking, &worker.log, reporter, &mut report).await?;
    }
    Ok(report)
}

fn stale_by_base_branch(
    repo: &Repo,
    Manifest { dir, sources, base_commit, .. }: &Manifest,
    open_pull: Option<&PullRequest>,
) -> Result<Option<StaleReason>> {
    let Some((pull, planned_on)) = open_pull.zip(base_commit.as_ref()) else {
        let base = repo.trust.base_changes.as_ref();
        return Ok(base.and_then(|base| base.stale_reason(dir, sources)));
    };
    let (upstream, branch) = (repo.upstream()?, &pull.base.name);
    let base = BaseChanges::new(branch, &upstream.commit(planned_on)?, &upstream.branch(branch)?)?;
    Ok(base.stale_reason(dir, sources))
}

/// This only ever turns a status red, since policy may still block a fresh plan.
async fn publish(context: &Context, report: &Report, cancel: &Cancel) -> Result<()> {
    let repository = &context.workflow()?.repository;
    let origin = report.origin.as_ref();
    let (origin, number) = origin
        .filter(|origin| !origin.recovery && !origin.queue && origin.repository == *repository)
        .and_then(|origin| Some((origin, origin.pull_request?)))
        .context("this plan was not made for a pull request of this repository, so there is nothing to publish")?;
    let stale = report.stacks.iter().filter(|stack| stack.verdict == Verdict::Stale);
    let Some(reason) = stale.flat_map(|stack| &stack.freshness.reasons).next() else {
        return Ok(());
    };
    let client = Job::connect(context, cancel)?.client;
    let pull = client.pull_request(number).await?;
    ensure!(
        pull.head.sha == origin.commit,
        "the pull request has a newer commit than this plan, so plangate does not change its status"
    );
    mark_stale::after_verify(&client, &pull, &reason.message).await
}
