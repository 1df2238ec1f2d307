//! `plangate drift`: the real infrastructure against the state. It never writes the state.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result};

use super::job::{self, bounded};
use super::judge::Judge;
use super::parallel::{self, Seat};
use super::project::Project;
use super::selection::Selection;
use super::workbench::Workbench;
use super::{outdate, planner};
use crate::engine::{Arguments, Cancel};
use crate::freshness;
use crate::github::{Client, Event, Issue};
use crate::render::markdown::issue;
use crate::report::prose::code;
use crate::report::{self, Diagnostic, Question, Report, Severity, Verdict};
use crate::stack::Stack;

/// GitHub asks for this between the writes of a batch.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);

pub struct Options {
    pub selection: Selection,
    pub refresh_only: bool,
    pub publish: bool,
    pub jobs: Option<NonZeroUsize>,
}

pub async fn run(options: &Options, project: &Project<'_>) -> Result<Report> {
    let cancel = Cancel::listen()?;
    let github = options.publish.then(connect).transpose()?;
    project.refuse_committed_working_data()?;
    let check = async |stack: &Stack, seat: &Seat| {
        let mut judge = Judge::new(project, &stack.name, &stack.dir);
        let checked = check(options, project, stack, seat, &mut judge, &cancel).await;
        checked.unwrap_or_else(|error| judge.failure(&error))
    };
    let stacks =
        parallel::each(project, &project.stacks(&options.selection)?, options.jobs, check).await?;
    let mut report = Report::new(Question::Drift, stacks);
    if let Some((event, client)) = github {
        let failures = [
            bounded(&cancel, keep_issues(&client, &report, event.run_url.as_deref()))
                .await
                .context("cannot write the drift issues"),
            bounded(&cancel, outdate::moved(&client, &event, project, &report))
                .await
                .context("cannot mark pull requests as stale"),
        ];
        failures
            .iter()
            .filter_map(|result| result.as_ref().err())
            .for_each(|error| report.fail(error));
        job::tell_runner(&mut report, None);
    }
    Ok(report)
}

/// Another branch's code would take its own edits for the cure or the cause of drift.
fn connect() -> Result<(Event, Client)> {
    let event = Event::required()?;
    event.require_default_branch()?;
    job::client(&event).map(|client| (event, client))
}

async fn check(
    options: &Options,
    project: &Project<'_>,
    stack: &Stack,
    seat: &Seat<'_>,
    judge: &mut Judge<'_>,
    cancel: &Cancel,
) -> Result<report::Stack> {
    let mode = match (options.refresh_only, stack.destroy) {
        (true, _) => Some("-refresh-only"),
        (false, destroy) => destroy.then_some("-destroy"),
    };
    let arguments = Arguments::new(&stack.var_files, &Vec::from_iter(mode.map(str::to_owned)))?;
    let Some((bench, _)) =
        Workbench::initialised(project, stack, arguments, seat, judge, cancel).await?
    else {
        return Ok(judge.excluded());
    };
    let arguments = &bench.workdir.arguments;
    anyhow::ensure!(
        !(arguments.skips_refresh() || arguments.has("target") || arguments.has("exclude")),
        "{} keeps the engine from looking at everything, so drift would pass unseen. Leave \
         `-refresh=false`, `-target` and `-exclude` out for this job",
        if bench.workdir.unit.is_some() {
            "`TF_CLI_ARGS` or `extra_arguments`"
        } else {
            "`TF_CLI_ARGS`"
        }
    );
    let made = planner::make(project, &bench, &seat.log, judge).await?;
    let mut report = judge.drift(
        &planner::parse(&made.json)?,
        made.circumstances,
        &made.said,
        options.refresh_only,
    )?;
    report.diagnostics.extend(made.warnings);
    report.freshness = freshness::unchecked(&made.state_now);
    let doubt = match () {
        // What an apply has just made would look like drift, and what it has repaired like none.
        () if made.state != made.state_now => {
            Some((Severity::Error, "The state changed during the check. Run it again."))
        }
        () if !made.state.exists() => {
            Some((Severity::Warning, "There is no state, so there is nothing to compare."))
        }
        () => None,
    };
    report.diagnostics.extend(doubt.map(|(severity, summary)| Diagnostic::new(severity, summary)));
    Ok(report)
}

/// A stack whose check failed, or that has no state to compare, keeps its issue as it is.
async fn keep_issues(client: &Client, report: &Report, run_url: Option<&str>) -> Result<()> {
    let mut open = HashMap::<_, Vec<Issue>>::new();
    for issue in client.own_issues(issue::PREFIX).await? {
        open.entry(issue::marker_in(&issue.body).to_owned()).or_default().push(issue);
    }
    let mut is_first = true;
    let mut pace = async || {
        if !std::mem::take(&mut is_first) {
            tokio::time::sleep(BETWEEN_WRITES).await;
        }
    };
    let is_checked = |stack: &&report::Stack| {
        stack.verdict == Verdict::Drifted
            || (stack.verdict == Verdict::Pass && stack.freshness.serial > Some(0))
    };
    for stack in report.stacks.iter().filter(is_checked) {
        let marker = issue::marker(&stack.name);
        let mut existing = open.remove(&marker).unwrap_or_default().into_iter();
        let written = async {
            if stack.verdict == Verdict::Drifted {
                let (title, body) = issue::of(stack, run_url)?;
                match existing.next() {
                    Some(old) if issue::tells_the_same(&old.body, &body) => {}
                    old => {
                        pace().await;
                        client.keep_issue(old.as_ref(), &marker, &title, &body).await?;
                    }
                }
            }
            for issue in existing {
                pace().await;
                client.close_issue(&issue).await?;
            }
            anyhow::Ok(())
        };
        written.await.with_context(|| code(&stack.name))?;
    }
    Ok(())
}
