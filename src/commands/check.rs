//! `plangate check`: the verdict for a plan that was made elsewhere.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::output::Output;
use crate::context::{Context, GlobalOptions};
use crate::diff::{Diffs, PlanMode};
use crate::engine::{self, Arguments, Cancel, PlanFile};
use crate::plan::{MAX_BYTES, Plan, Saved, StateVersion};
use crate::repo::{Repo, StackFilter, not_planned};
use crate::report::{self, Freshness, Question, Report};
use crate::stack::Stack;
use crate::stack_run::prepare::{PreparedStack, Setup, other_stacks};
use crate::stack_run::reporter::{self, Reporter};
use crate::stack_run::state_checks;
use crate::{files, freshness};

#[derive(clap::Args)]
pub struct Args {
    /// A file with the output of `show -json`, a saved plan, or `-` for standard input
    plan: PathBuf,
    /// The stack's directory; for a saved plan it must be initialised [default: .]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Compare a saved plan with this state, as `state pull` prints it
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
}

pub async fn run(args: &Args, options: &GlobalOptions, diffs: Diffs) -> Output {
    let checked = async {
        let context = Context::read(options)?;
        let repo = Repo::open_checkout(&context, args.dir.as_deref())?;
        let mut report = Report::new(Question::Gate, vec![check(args, &repo, diffs).await?]);
        (report.origin, report.has_no_saved_plan) = (context.origin(), true);
        Ok(Output::report(report, repo.config.gate.template))
    };
    Output::or_failed_report(Question::Gate, checked).await
}

async fn check(args: &Args, repo: &Repo<'_>, diffs: Diffs) -> Result<report::Stack> {
    let (source, bytes) = if args.plan == Path::new("-") {
        ("standard input".to_owned(), files::read_stdin(MAX_BYTES))
    } else {
        (args.plan.display().to_string(), files::read(&args.plan, MAX_BYTES))
    };
    let cannot_use = || format!("cannot use {source} as a plan");
    let read = bytes.and_then(|bytes| Ok((Saved::read(&bytes).with_context(cannot_use)?, bytes)));
    let workspace =
        read.as_ref().ok().and_then(|(saved, _)| saved.as_ref()?.readable()?.workspace.clone());
    let filter = StackFilter { dir: args.dir.clone(), workspace, ..StackFilter::default() };
    let stack = repo.stacks().for_foreign_plan(&filter)?;
    let mut reporter = Reporter::new(repo, &stack.name, &stack.dir);
    reporter.diffs = diffs;
    let checked = async {
        let (saved, bytes) = read?;
        let freshness = freshness_of(saved.as_ref(), args.state.as_deref())?;
        let json = match saved {
            Some(Saved::RemotePointer) => return Err(engine::saves_no_plan("cloud")),
            Some(Saved::Readable(_) | Saved::Encrypted) => {
                show(&stack, &bytes, &mut reporter).await?
            }
            None => bytes,
        };
        let text = files::decode(&json).with_context(cannot_use)?;
        let plan = Plan::parse(&text).with_context(cannot_use)?;
        let readable = saved.as_ref().and_then(Saved::readable);
        let plan_mode = readable.map_or_else(PlanMode::default, reporter::plan_mode_in_file);
        let warnings = other_stacks::add_secret_outputs_offline(&stack.dir, &plan, &mut reporter)?;
        reporter.state_findings = state_checks::in_code(repo, &stack)?;
        reporter.state_findings.extend(not_planned::in_change(repo, None)?);
        let mut report = reporter.evaluate_plan(&plan, plan_mode, &[]).await?;
        report.diagnostics.extend(warnings);
        Ok(report::Stack { freshness, ..report })
    };
    Ok(checked.await.unwrap_or_else(|error| reporter.failure(&error)))
}

fn freshness_of(saved: Option<&Saved>, state: Option<&Path>) -> Result<Freshness> {
    let planned = saved.and_then(Saved::readable).map(|saved| &saved.state);
    let Some(path) = state else {
        return Ok(planned.map(freshness::unchecked).unwrap_or_default());
    };
    ensure!(
        !matches!(saved, Some(Saved::Encrypted)),
        "an encrypted plan hides the state's serial, so `--state` cannot be compared with it. \
         Use `plangate plan` and `plangate verify`, which record the serial"
    );
    let Some(planned) = planned else {
        bail!(
            "`--state` needs the saved plan (`plan -out`): a plan's JSON has no serial or lineage"
        );
    };
    let now = StateVersion::parse(&files::read_text(path, MAX_BYTES)?);
    Ok(freshness::compare_states(
        planned,
        &now.with_context(|| format!("cannot use {}", path.display()))?,
    ))
}

/// The engine reads a private copy, so its JSON is of the very bytes that were examined here.
async fn show(stack: &Stack, saved: &[u8], reporter: &mut Reporter<'_>) -> Result<Vec<u8>> {
    let cancel = Cancel::listen()?;
    let setup = Setup::for_stack(stack, Arguments::new(&stack.var_files, &[])?);
    let PreparedStack { workdir, .. } = PreparedStack::new(setup, reporter, &cancel).await?;
    workdir.show(&PlanFile::with(saved)?.path).await.context(
        "to read a saved plan, plangate needs the engine version that made it (`--engine`) and the stack's initialised directory (`--dir`)",
    )
}
