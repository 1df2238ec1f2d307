//! `plangate fix`: writes the `moved` blocks of a plan's hints into the stack, and plans again.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, anyhow, bail};

use super::output::Output;
use crate::bundle::{Keys, PlanDir};
use crate::context::{Context, GlobalOptions};
use crate::engine::Cancel;
use crate::repo::{Repo, StackFilter};
use crate::report::{self, Hint, HintKind, Question, Report, Verdict};
use crate::stack::{MovedFile, Stack};
use crate::stack_run::plan::Planner;
use crate::stack_run::pool::Pool;
use crate::stack_run::state_checks::StateChecks;
use crate::stack_run::worker::Worker;
use crate::{console, render};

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
    let mut stacks = repo.stacks().matching(&args.stacks)?;
    let mut before = plan(args, &repo, &stacks, &cancel).await?;
    let dirs: BTreeSet<_> = before
        .stacks
        .iter()
        .filter(|stack| renames(stack).count() > 0)
        .map(|stack| stack.dir.clone())
        .collect();
    // The stacks of one directory share their code, so the blocks must be right for each of them.
    let mut siblings = repo.stacks().all().unwrap_or_default();
    siblings.retain(|one| {
        dirs.contains(&one.dir)
            && one.shares_dir
            && stacks.iter().all(|other| other.name != one.name)
    });
    before = before.joined(plan(args, &repo, &siblings, &cancel).await?);
    stacks.extend(siblings);
    if before.verdict == Verdict::Error {
        return Ok(Output::report(before, None));
    }
    let (mut pages, mut refusals) = (Vec::new(), Vec::new());
    pages.extend(
        before.stacks.iter().filter(|stack| !dirs.contains(&stack.dir)).map(render::fix::unchanged),
    );
    for dir in &dirs {
        let in_dir = || before.stacks.iter().filter(|stack| stack.dir == *dir);
        let mut file = MovedFile::open(repo.root(), dir)?;
        in_dir().flat_map(renames).for_each(|hint| file.add(&hint.hcl));
        let edited: Vec<_> = stacks.iter().filter(|stack| stack.dir == *dir).cloned().collect();
        let replanned = async {
            file.write()?;
            // The repository is opened again, since it keeps the code that it has read.
            let after = plan(args, &open()?, &edited, &cancel).await?;
            let error = after.errors().next().cloned();
            match error {
                Some(error) => Err(anyhow!(
                    "{}. {}",
                    error.summary,
                    error.detail.lines().last().unwrap_or_default()
                )),
                None => Ok(after.stacks),
            }
        };
        match replanned.await {
            Ok(after) => {
                pages.push(render::fix::written(&file.path(), file.block_count(), in_dir(), &after))
            }
            Err(error) => {
                file.restore()?;
                refusals.push(refusal(&file.path(), edited.len(), &error));
            }
        }
    }
    if refusals.is_empty() {
        return Ok(Output::Text(pages.join("\n")));
    }
    console::result(&pages.join("\n"))?;
    bail!("{}", refusals.join(" "))
}

/// The engine refuses the blocks of an index shift until the code has switched to `for_each`.
fn renames(stack: &report::Stack) -> impl Iterator<Item = &Hint> {
    stack.hints.iter().filter(|hint| hint.kind == HintKind::Rename)
}

fn refusal(file: &str, stacks: usize, error: &anyhow::Error) -> String {
    let advice = match stacks {
        1 => {
            "Compare the blocks that `plangate plan` shows with the `moved` blocks that the stack has already."
        }
        _ => {
            "The stacks of this directory may need different moves. If so, use the engine's `state mv` in each of them."
        }
    };
    format!(
        "the plan failed with the new blocks in {file}, so plangate has taken them out again: {error:#} {advice}"
    )
}

/// The plans are thrown away, so that a saved plan of `plangate plan` stays as it is.
async fn plan(args: &Args, repo: &Repo<'_>, stacks: &[Stack], cancel: &Cancel) -> Result<Report> {
    let scratch = tempfile::tempdir().context("cannot create a temporary directory")?;
    let planner = Planner {
        flags: None,
        repo,
        engine_args: &args.engine_args,
        plan_dir: &PlanDir(scratch.path().to_owned()),
        origin: None,
        keys: Keys::from_environment()?,
        checks: &StateChecks::new(repo, None, &args.stacks),
        not_planned: &[],
        turns: None,
        cancel,
    };
    let plan_stack = async |stack: &Stack, worker: &Worker| planner.plan_stack(stack, worker).await;
    Ok(Report::new(Question::Gate, args.pool.run(repo, stacks, plan_stack).await?))
}
