//! `plangate check`: the verdict for a plan that was made elsewhere.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::judge::{self, Judge};
use super::project::Project;
use super::selection::Selection;
use super::workbench::{Setup, Workbench, other_stacks};
use crate::engine::{self, Arguments, Cancel, PlanFile};
use crate::github::Event;
use crate::plan::{MAX_BYTES, Plan, Saved, StateVersion};
use crate::report::{self, Freshness, Question, Report};
use crate::review::Circumstances;
use crate::stack::Stack;
use crate::{files, freshness};

pub struct Options {
    pub plan: PathBuf,
    pub dir: Option<PathBuf>,
    pub state: Option<PathBuf>,
}

pub async fn run(options: &Options, project: &Project<'_>) -> Result<Report> {
    let dir = options.dir.as_deref().unwrap_or(Path::new("."));
    let (source, bytes) = match options.plan == Path::new("-") {
        true => ("standard input".to_owned(), files::read_stdin(MAX_BYTES)),
        false => (options.plan.display().to_string(), files::read(&options.plan, MAX_BYTES)),
    };
    let cannot_use = || format!("cannot use {source} as a plan");
    let read = bytes.and_then(|bytes| Ok((Saved::read(&bytes).with_context(cannot_use)?, bytes)));
    let workspace =
        read.as_ref().ok().and_then(|(saved, _)| saved.as_ref()?.readable()?.workspace.clone());
    let stack = project.only_stack(Selection {
        dir: Some(dir.to_owned()),
        workspace,
        ..Selection::default()
    })?;
    let mut judge = Judge::new(project, &stack.name, &stack.dir);
    let checked = async {
        let (saved, bytes) = read?;
        let freshness = freshness_of(saved.as_ref(), options.state.as_deref())?;
        let json = match saved {
            Some(Saved::RemotePointer) => return Err(engine::saves_no_plan("cloud")),
            Some(Saved::Readable(_) | Saved::Encrypted) => {
                show(project, &stack, &bytes, &mut judge).await?
            }
            None => bytes,
        };
        let text = files::decode(&json).with_context(cannot_use)?;
        let plan = Plan::parse(&text).with_context(cannot_use)?;
        let circumstances = saved
            .as_ref()
            .and_then(Saved::readable)
            .map_or_else(Circumstances::default, judge::circumstances);
        let warnings = other_stacks::learn_without_engine(project, &stack.dir, &plan, &mut judge)?;
        let mut report = judge.plan(&plan, circumstances, &[]).await?;
        report.diagnostics.extend(warnings);
        Ok(report::Stack { freshness, ..report })
    };
    let checked = checked.await.unwrap_or_else(|error| judge.failure(&error));
    let origin = Event::current()?.as_ref().and_then(Event::origin);
    Ok(Report { origin, has_no_saved_plan: true, ..Report::new(Question::Gate, vec![checked]) })
}

fn freshness_of(saved: Option<&Saved>, state: Option<&Path>) -> Result<Freshness> {
    let planned = saved.and_then(Saved::readable).map(|saved| &saved.state);
    let Some(path) = state else {
        return Ok(planned.map(freshness::unchecked).unwrap_or_default());
    };
    ensure!(
        !matches!(saved, Some(Saved::Encrypted)),
        "an encrypted plan hides its serial, so `--state` cannot be compared with it. \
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
async fn show(
    project: &Project<'_>,
    stack: &Stack,
    saved: &[u8],
    judge: &mut Judge<'_>,
) -> Result<Vec<u8>> {
    let cancel = Cancel::listen()?;
    let setup = Setup::of(stack, Arguments::new(&stack.var_files, &[])?);
    let Workbench { workdir, .. } = Workbench::new(project, setup, judge, &cancel).await?;
    workdir.show(&PlanFile::with(saved)?.path).await.context(
        "a saved plan needs the engine version that made it (`--engine`) and its initialised \
         folder (`--dir`)",
    )
}
