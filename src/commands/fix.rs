//! `plangate fix`: writes the `moved` blocks of a plan's hints into the stack, and plans again.

use anyhow::{Context as _, Result, bail, ensure};

use super::output::Output;
use crate::bundle::{Keys, PlanDir};
use crate::context::{Context, GlobalOptions};
use crate::engine::Cancel;
use crate::render;
use crate::repo::{Repo, StackFilter};
use crate::report::{self, Question, Report, Verdict};
use crate::stack::{MovedFile, Stack};
use crate::stack_run::plan::Planner;
use crate::stack_run::pool::Pool;
use crate::stack_run::state_checks::StateChecks;
use crate::stack_run::worker::Worker;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stacks: StackFilter,
    #[command(flatten)]
    pool: Pool,
    /// More arguments for the engine's `plan`
    #[arg(last = true, value_name = "ENGINE ARGS")]
    engine_args: Vec<String>,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Result<Output> {
    let (context, cancel) = (Context::read(options)?, Cancel::listen()?);
    let open = || Repo::open_checkout(&context, args.stacks.dir.as_deref());
    let repo = open()?;
    let stacks = repo.stacks().matching(&args.stacks)?;
    let before = plan(args, &repo, &stacks, &cancel).await?;
    if before.verdict == Verdict::Error {
        return Ok(Output::report(before, None));
    }
    let mut files: Vec<MovedFile> = Vec::new();
    for stack in before.stacks.iter().filter(|stack| !stack.hints.is_empty()) {
        // The stacks of one directory share their code.
        if !files.iter().any(|file| file.dir == stack.dir) {
            files.push(MovedFile::open(repo.root(), &stack.dir)?);
        }
        let file = files.iter_mut().filter(|file| file.dir == stack.dir);
        file.for_each(|file| stack.hints.iter().for_each(|hint| file.add(&hint.hcl)));
    }
    let is_edited = |stack: &&Stack| files.iter().any(|file| file.dir == stack.dir);
    let edited: Vec<_> = stacks.iter().filter(is_edited).cloned().collect();
    let replanned = async {
        files.iter().try_for_each(MovedFile::write)?;
        // The repository is opened again, since it keeps the code that it has read.
        let after = plan(args, &open()?, &edited, &cancel).await?;
        if let Some(error) = after.errors().next() {
            bail!("the plan failed with the `moved` blocks: {}", error.summary);
        }
        ensure!(!cancel.is_requested(), "the run was cancelled");
        Ok(after)
    };
    let after = match replanned.await {
        Ok(after) => after,
        Err(error) => {
            files.iter().try_for_each(MovedFile::restore)?;
            return Err(error).context(
                "plangate has changed nothing. Add the blocks that `plangate plan` shows by hand",
            );
        }
    };
    let describe = |before: &report::Stack| {
        let after = after.stacks.iter().find(|after| after.name == before.name);
        let file = files.iter().find(|file| file.dir == before.dir).map(MovedFile::path);
        render::fix::text(before, after.zip(file.as_deref()))
    };
    Ok(Output::Text(before.stacks.iter().map(describe).collect::<Vec<_>>().join("\n")))
}

/// The plans are thrown away, so that a saved plan of `plangate plan` stays as it is.
async fn plan(args: &Args, repo: &Repo<'_>, stacks: &[Stack], cancel: &Cancel) -> Result<Report> {
    let scratch = tempfile::tempdir().context("cannot create a temporary directory")?;
    let planner = Planner {
        repo,
        engine_args: &args.engine_args,
        plan_dir: &PlanDir(scratch.path().to_owned()),
        origin: None,
        keys: Keys::from_environment()?,
        checks: &StateChecks::new(repo, None, &args.stacks),
        cancel,
    };
    let plan_stack = async |stack: &Stack, worker: &Worker| planner.plan_stack(stack, worker).await;
    Ok(Report::new(Question::Gate, args.pool.run(repo, stacks, plan_stack).await?))
}
