//! `plangate drift`: compares the real infrastructure with the state, and never writes the state.

use anyhow::{Context as _, Result};

use super::output::Output;
use crate::context::{Context, GlobalOptions};
use crate::engine::Cancel;
use crate::github::runner;
use crate::pull_request::job::{self, Job};
use crate::pull_request::{drift_issues, mark_stale, unmerged_issues};
use crate::record::{Record, Store, overview};
use crate::repo::{Repo, StackFilter};
use crate::report::{Question, Report};
use crate::stack::Stack;
use crate::stack_run::drift::DriftCheck;
use crate::stack_run::pool::Pool;
use crate::stack_run::ready;
use crate::stack_run::state_checks::{self, StateChecks};
use crate::stack_run::worker::Worker;
use crate::{git, render};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub stacks: StackFilter,
    #[command(flatten)]
    pub pool: Pool,
    /// Report every difference from the state, including those that an apply would not revert
    #[arg(long)]
    pub refresh_only: bool,
    /// Open or update a GitHub issue for each stack that has drifted or is not live, and mark pull requests whose
    /// plans are stale
    #[arg(long)]
    pub publish: bool,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Output {
    Output::or_failed_report(Question::Drift, check_and_publish(args, options)).await
}

async fn check_and_publish(args: &Args, options: &GlobalOptions) -> Result<Output> {
    let (context, cancel) = (Context::read(options)?, Cancel::listen()?);
    let repo = Repo::open_checkout(&context, args.stacks.dir.as_deref())?;
    if args.publish {
        // Another branch's own edits would pass for the cause or the cure of drift.
        context.workflow()?.require_default_branch()?;
    }
    let job = args.publish.then(|| Job::connect(&context, &cancel)).transpose()?;
    repo.tree.refuse_committed_terraform_dir()?;
    let mut stacks = repo.stacks().matching(&args.stacks)?;
    ready::for_planning(&repo, &mut stacks, &cancel).await?;
    // The record is about the default branch alone.
    let is_deployed =
        context.workflow().is_ok_and(|workflow| workflow.require_default_branch().is_ok());
    let store = state_checks::record_for(&repo, if is_deployed { &stacks } else { &[] }).await?;
    let checks = &StateChecks::new(&repo, store.as_ref(), &args.stacks);
    let check =
        DriftCheck { repo: &repo, refresh_only: args.refresh_only, checks, cancel: &cancel };
    let check_stack = async |stack: &Stack, worker: &Worker| check.check_stack(stack, worker).await;
    let checked = args.pool.run(&repo, &stacks, check_stack).await?;
    let mut report = Report::new(Question::Drift, checked);
    if let Some(job) = &job {
        if let Some(store) = &store {
            let added =
                add_status_to_summary(&repo, store, &stacks, args.stacks.takes_every_stack()).await;
            report.record(added.context("cannot add the status of the stacks to the job summary"));
        }
        let record = store.as_ref().map(|store| store.record().clone()).unwrap_or_default();
        publish(job, &repo, &record, &mut report).await;
    }
    Ok(Output::report(report, None))
}

async fn add_status_to_summary(
    repo: &Repo<'_>,
    store: &Store,
    stacks: &[Stack],
    all: bool,
) -> Result<()> {
    let (tip, _) = git::with_parents(repo.root(), "HEAD")?;
    let overview = overview::read(repo, store, stacks, &tip, all).await?;
    runner::add_summary(&(render::overview::markdown(&overview) + "\n"))
}

async fn publish(job: &Job<'_>, repo: &Repo<'_>, record: &Record, report: &mut Report) {
    let update = drift_issues::update(&job.client, report, job.workflow.run_url.as_deref());
    let updated = job.with_cancel_deadline(update).await;
    let mark = async {
        mark_stale::after_drift_check(job, &repo.trusted_workflows()?, record, report).await
    };
    let marked = job.with_cancel_deadline(mark).await;
    report.record(updated.context("cannot write the drift issues"));
    // GitHub starts no run when a pull request with a conflict is closed.
    if repo.config.gate.applies_before_merge() && record.since.is_some() {
        let updated = job.with_cancel_deadline(unmerged_issues::update(&job.client, record)).await;
        report.record(updated.context("cannot write the issues for closed pull requests"));
    }
    report.record(marked.context("cannot mark pull requests as stale"));
    job::write_summary_and_outputs(report, None);
}
