//! `plangate plan`: chooses the stacks, plans each one, and writes the report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::output::Output;
use crate::bundle::{Keys, PlanDir};
use crate::context::{Context, GlobalOptions};
use crate::engine::{Arguments, Cancel};
use crate::pull_request::destination::Destination;
use crate::pull_request::job::Job;
use crate::pull_request::{closed, locks, plan_request, recovery_plan};
use crate::repo::{Change, ChangeFilter, Repo, RepoOrError, StackFilter, coverage, not_planned};
use crate::report::prose::plural;
use crate::report::{Question, Report};
use crate::stack::Stack;
use crate::stack_run::plan::Planner;
use crate::stack_run::pool::Pool;
use crate::stack_run::ready;
use crate::stack_run::state_checks::{self, StateChecks};
use crate::stack_run::turns::Turns;
use crate::stack_run::worker::Worker;
use crate::{console, render};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub stacks: StackFilter,
    #[command(flatten)]
    pub pool: Pool,
    #[command(flatten)]
    pub changes: ChangeFilter,
    /// The directory for the report and the saved plans
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    pub out: PathBuf,
    /// Also write the pull request's comment and status
    #[arg(long)]
    pub publish: bool,
    /// More arguments for the engine's `plan`
    #[arg(last = true, value_name = "ENGINE ARGS")]
    pub engine_args: Vec<String>,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Output {
    Output::or_failed_report(Question::Gate, plan_and_publish(args, options)).await
}

async fn plan_and_publish(args: &Args, options: &GlobalOptions) -> Result<Output> {
    let plan_dir = PlanDir(args.out.clone());
    // An earlier run's report must not be left to pass for the result of a run that fails.
    let remove_earlier_results = || plan_dir.prepare(args.stacks.takes_every_stack());
    let context = Context::read(options).inspect_err(|_| drop(remove_earlier_results()))?;
    let cancel = Cancel::listen()?;
    let job = args.publish.then(|| Job::connect(&context, &cancel)).transpose();
    if let Ok(Some(job)) = &job
        && closed::is_closed(job).await
    {
        return Ok(Output::Nothing);
    }
    let repo = Repo::open_checkout(&context, args.stacks.dir.as_deref());
    let repo = locks::with_own_locks(repo).await;
    let repo = RepoOrError(repo.and_then(|repo| repo.with_requested_change(&args.changes)));
    let emptied = remove_earlier_results();
    let job = job?;
    let destination = job.as_ref().map(Destination::new).transpose()?;
    if let Some(destination) = &destination {
        destination.before_planning().await?;
    }
    let planned = async {
        emptied?;
        context.refuse_fork_with_secrets()?;
        plan(args, repo.get()?, &plan_dir, &cancel).await
    };
    let mut report = planned.await.unwrap_or_else(|error| Report::failed(Question::Gate, &error));
    report.origin = context.origin();
    let written = render::json(&report).and_then(|json| plan_dir.write_report(&json));
    report.record(written);
    if let Some(destination) = destination {
        report = destination.publish(report, repo.get().ok()).await;
    }
    Ok(Output::report(report, repo.into_template()))
}

async fn plan(args: &Args, repo: &Repo<'_>, plan_dir: &PlanDir, cancel: &Cancel) -> Result<Report> {
    repo.tree.refuse_committed_terraform_dir()?;
    let (origin, keys) = (repo.context.origin(), Keys::from_environment()?);
    let mut stacks = repo.stacks().matching(&args.stacks)?;
    let engine_args = Arguments::new(&[], &args.engine_args)?;
    let no_stack_is_named = !args.stacks.names_a_stack() && !args.changes.all;
    let change =
        repo.change().filter(|_| no_stack_is_named || args.changes.changed_since.is_some());
    if let Some(change) = change {
        keep_affected(repo, change, &engine_args, &mut stacks)?;
    } else if no_stack_is_named {
        recovery_plan::narrow(repo, &mut stacks, cancel).await?;
    }
    let flags = plan_request::flags_for_this_run(repo, cancel).await?;
    ready::for_planning(repo, &mut stacks, cancel).await?;
    let store = state_checks::record_for(repo, &stacks).await?;
    let checks = &StateChecks::new(repo, store.as_ref(), &args.stacks);
    let var_files = engine_args.values_of("var-file").map(str::to_owned);
    let var_files: Vec<_> = args.stacks.var_files.iter().cloned().chain(var_files).collect();
    let (not_planned, turns) =
        (&not_planned::in_change(repo, Some(&var_files))?, Turns::new(repo)?);
    let (engine_args, turns) = (&args.engine_args, turns.as_ref());
    let planner = Planner {
        repo,
        engine_args,
        flags: flags.as_ref(),
        plan_dir,
        origin,
        keys,
        checks,
        not_planned,
        turns,
        cancel,
    };
    let plan_stack = async |stack: &Stack, worker: &Worker| planner.plan_stack(stack, worker).await;
    let mut entries = args.pool.run(repo, &stacks, plan_stack).await?;
    let plans_a_stack = entries.iter().any(|entry| !entry.excluded);
    entries.extend(coverage::repository_entry(repo, plans_a_stack, Some(&var_files))?);
    let changed_since = change.map(|change| change.start.clone());
    let mut report = Report { changed_since, ..Report::new(Question::Gate, entries) };
    // Another job of a matrix may plan a dependency. Publishing confirms the deferrals in any case.
    if planner.origin.is_none() || args.stacks.takes_every_stack() {
        report.confirm_deferrals();
    }
    Ok(report)
}

fn keep_affected(
    repo: &Repo,
    change: &Change,
    engine_args: &Arguments,
    stacks: &mut Vec<Stack>,
) -> Result<()> {
    let mut with_var_files = stacks.clone();
    for stack in &mut with_var_files {
        stack.var_files.extend(engine_args.values_of("var-file").map(str::to_owned));
    }
    let affected = change.affected(repo.survey()?, with_var_files);
    let names: BTreeSet<_> = affected.into_iter().map(|(stack, _)| stack.name).collect();
    let all = plural(stacks.len(), "stack");
    console::note(&format!("{} of {all} affected since {:.7}", names.len(), change.start));
    stacks.retain(|stack| names.contains(&stack.name));
    Ok(())
}
