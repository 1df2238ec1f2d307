//! `plangate action STEP`: the steps of `action.yml`. It is hidden from the help, since only the
//! Action calls it, and always with the binary of its own commit.
//!
//! The runner uploads and downloads artifacts between these steps, as their outputs tell it to.

mod inputs;
mod task;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use self::task::Task;
use super::output::{Exit, Output};
use super::{apply, drift, plan, publish, stacks, unlock};
use crate::apply::saved_plans::PlanSource;
use crate::apply::{before_merge, environments, follow_up};
use crate::bundle::PlanDir;
use crate::config::NO_ENVIRONMENT;
use crate::context::Context;
use crate::engine::Cancel;
use crate::github::runner::{self, variable};
use crate::policy::approval::recovery_fingerprint;
use crate::pull_request::job::Job;
use crate::pull_request::{artifacts, closed, unmerged_issues};
use crate::record::Store;
use crate::repo::{ChangeFilter, PolicySource, Repo};
use crate::report::Report;
use crate::stack_run::pool::Pool;
use crate::{console, digest, engine};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Step {
    /// Choose the task, and set the status to pending
    Start,
    /// Do the task, and say what to upload
    Run,
    /// Publish the result, whatever became of the steps before
    Finish,
}

pub async fn run(step: Step) -> Result<Output> {
    let context = Context::read(&inputs::global_options())?;
    let task = Task::choose(
        inputs::text("command"),
        inputs::text("shard"),
        context.workflow()?.event_name(),
    )?;
    let out =
        || variable("PLANGATE_STEP_OUT").map(PathBuf::from).context("the step `start` has not run");
    match step {
        Step::Start => start(task, &context).await.map(|()| Output::Nothing),
        Step::Run => do_task(task, &context, &out()?).await,
        Step::Finish => finish(task, &context, &out()?).await,
    }
}

/// The later steps run only if this sets the output `out`, the directory for the results.
async fn start(task: Task, context: &Context) -> Result<()> {
    let goes_on = match task {
        Task::Plan | Task::Stacks => publish::set_pending(context).await?,
        Task::Publish => {
            let job = Job::connect(context, &Cancel::listen()?)?;
            !closed::was_closed_before_this_run(&job).await?
        }
        Task::Shard(_)
        | Task::Approve
        | Task::Apply
        | Task::Drift
        | Task::Environments
        | Task::Unlock
        | Task::Closed => true,
    };
    if !goes_on {
        return Ok(());
    }
    let temporary = variable("RUNNER_TEMP").context("RUNNER_TEMP is not set")?;
    let out = tempfile::Builder::new().prefix("plangate-").tempdir_in(&temporary);
    let out = out.with_context(|| format!("cannot make a directory in {temporary}"))?.keep();
    let mut outputs = vec![("out", out.display().to_string())];
    if task == Task::Publish {
        outputs.push(("download", format!("{}*", artifacts::SHARD_PREFIX)));
    }
    if task == Task::Apply {
        // The directory's name is random, so no job's artifact replaces another's.
        let unique = digest::of_parts([out.display().to_string()]);
        outputs.push(("unsaved-state", format!("plangate-unsaved-state-{unique:.10}")));
    }
    runner::set_outputs(&outputs)
}

async fn do_task(task: Task, context: &Context, out: &Path) -> Result<Output> {
    let options = &context.options;
    let changes = ChangeFilter { changed_since: None, all: inputs::is("all", "true") };
    let upload = |dir: &Path| {
        let name = task.artifact_name(&context.trigger);
        runner::set_outputs(&[("upload", dir.display().to_string()), ("artifact", name)])
    };
    let output = match task {
        Task::Plan | Task::Shard(_) => {
            let (stacks, pool) = (inputs::stack_filter(), Pool { jobs: inputs::count("jobs")? });
            let (out, engine_args) = (out.to_owned(), inputs::lines("engine-args"));
            let args = plan::Args { stacks, pool, changes, out, publish: false, engine_args };
            let output = plan::run(&args, options).await;
            let plan_dir = PlanDir(args.out);
            if !plan_dir.report_path().exists() {
                return Ok(output);
            }
            let shareable = plan_dir.0.with_added_extension("upload");
            plan_dir.copy_all_but_secrets(&shareable)?;
            runner::set_outputs(&[("report", plan_dir.report_path().display().to_string())])?;
            upload(&shareable)?;
            output
        }
        Task::Stacks => {
            let shard_size = inputs::count("shard-size")?.unwrap_or(stacks::DEFAULT_SHARD_SIZE);
            let args =
                stacks::Args { changes, matrix: true, shard_size, out: Some(out.to_owned()) };
            let listed = stacks::run(&args, options).await;
            // The report is uploaded like a shard's report, even if it only records a failure.
            if PlanDir(out.to_owned()).report_path().exists() {
                upload(out)?;
            }
            listed?
        }
        Task::Publish => upload(out).map(|()| Output::Nothing)?,
        Task::Approve => publish::count_approvals(None, options).await,
        Task::Apply => {
            let source = PlanSource { from: PathBuf::new(), pr: Some(None) };
            let (filter, pool) = (inputs::plan_filter(), Pool { jobs: inputs::count("jobs")? });
            let args = apply::Args {
                filter,
                source,
                pool,
                approval_codes: Vec::new(),
                out: out.to_owned(),
            };
            let output = apply::run(&args, options).await;
            upload_follow_ups(&follow_up::dir_beside(out))?;
            output
        }
        Task::Environments => list_environments(context).await.map(|()| Output::Nothing)?,
        Task::Unlock => unlock::run(&unlock::Args::default(), options).await?,
        Task::Closed => {
            let (job, repo) = (
                Job::connect(context, &Cancel::listen()?)?,
                Repo::open(context, PolicySource::DefaultBranchAlone, None)?,
            );
            let record = Store::open(&repo).await?.record().clone();
            unmerged_issues::update(&job.client, &record).await.map(|()| Output::Nothing)?
        }
        Task::Drift => {
            let (stacks, pool) = (inputs::stack_filter(), Pool { jobs: inputs::count("jobs")? });
            let refresh_only = inputs::is("refresh-only", "true");
            drift::run(&drift::Args { stacks, pool, refresh_only, publish: true }, options).await
        }
    };
    let Output::Report(mut output) = output else { return Ok(output) };
    output.is_printed = task != Task::Approve;
    output.is_annotated = matches!(task, Task::Apply | Task::Drift);
    output.tolerated = task.tolerated_exits(inputs::is("fail-on-drift", "true"));
    Ok(Output::Report(output))
}

fn upload_follow_ups(plan_dir: &PlanDir) -> Result<()> {
    let Some(Report { origin: Some(origin), stacks, .. }) = plan_dir.reports()?.pop() else {
        return Ok(());
    };
    let (shareable, fingerprint) =
        (plan_dir.0.with_added_extension("upload"), recovery_fingerprint(&origin, &stacks));
    plan_dir.copy_all_but_secrets(&shareable)?;
    runner::set_outputs(&[
        ("upload", shareable.display().to_string()),
        ("artifact", artifacts::of_follow_ups(&fingerprint)),
        ("fingerprint", fingerprint),
    ])
}

async fn list_environments(context: &Context) -> Result<()> {
    let job = Job::connect(context, &Cancel::listen()?)?;
    let all = match context.trigger.comment_on_open_pull() {
        Some(event) => before_merge::environments(&job, event).await?,
        None => {
            let repo = Repo::open_checkout(context, None)
                .and_then(|repo| repo.stacks().all().map(|_| repo));
            if repo.is_err() {
                // One apply job then meets the same fault, and reports it on the pull request.
                runner::set_outputs(&[("others", serde_json::to_string(&[NO_ENVIRONMENT])?)])?;
            }
            environments::with_work(&job, &repo?).await?
        }
    };
    let except = inputs::text("except").unwrap_or_default();
    let others = Vec::from_iter(
        all.iter().filter(|name| !except.split_whitespace().any(|own| own == *name)),
    );
    let [all, others] = [serde_json::to_string(&all)?, serde_json::to_string(&others)?];
    console::note(&format!("the run has work in these environments: {all}"));
    runner::set_outputs(&[("environments", all), ("others", others)])
}

async fn finish(task: Task, context: &Context, out: &Path) -> Result<Output> {
    let removed = PlanDir(out.to_owned()).remove_unsealed_bundles();
    // A step that is killed fails, and its engine may still be applying.
    if task == Task::Apply
        && variable("PLANGATE_STEP_RUN").is_some_and(|outcome| outcome != "success")
    {
        engine::wait_for_orphans()?;
    }
    if !matches!(task, Task::Plan | Task::Publish) {
        return removed.map(|()| Output::Nothing);
    }
    let outcome = |step| variable(step).unwrap_or_default();
    let failure = task::earlier_failure(
        &inputs::text("results").unwrap_or_default(),
        &outcome("PLANGATE_STEP_RUN"),
        &outcome("PLANGATE_STEP_UPLOAD"),
    );
    let output = publish::publish_reports(out, failure, &context.options).await;
    removed?;
    let Output::Report(mut output) = output else { return Ok(output) };
    output.is_printed = false;
    match Exit::for_report(&output.report) {
        Exit::Blocked if inputs::is("fail-on-block", "false") => {
            output.tolerated = &[Exit::Blocked]
        }
        Exit::Blocked => console::workflow_command(
            "::error::plangate: the plan is blocked. The comment and the job summary say why.",
        ),
        Exit::Stale => console::workflow_command(
            "::error::plangate: the plan is stale. The comment and the job summary say what to do.",
        ),
        Exit::Passed | Exit::Error | Exit::Drifted | Exit::ApplyFailed => {}
    }
    Ok(Output::Report(output))
}
