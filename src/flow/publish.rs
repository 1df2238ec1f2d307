//! `plangate publish`: merges the reports of one commit and puts them on its pull request.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::job;
use super::project::Project;
use super::publisher::Publisher;
use super::recovery::Recovery;
use crate::bundle::Folder;
use crate::console;
use crate::engine::Cancel;
use crate::github::{Event, runner};
use crate::report::{Origin, Question, Report};

pub struct Options {
    pub from: PathBuf,
    pub failure: Option<String>,
}

/// Where a plan's report goes, by the event that started the run.
pub enum Destination<'a> {
    Gate(Box<Publisher<'a>>),
    Recovery(Box<Recovery>),
}

impl<'a> Destination<'a> {
    pub fn new(cancel: &'a Cancel) -> Result<Self> {
        Ok(match Event::required()? {
            event if event.is_recovery() => Self::Recovery(Box::new(Recovery::new(event)?)),
            event => Self::Gate(Box::new(Publisher::new(&event, cancel)?)),
        })
    }

    /// Before planning starts.
    pub async fn pending(&self) -> Result<()> {
        match self {
            Self::Gate(publisher) => publisher.pending().await,
            Self::Recovery(recovery) => recovery.admit().await,
        }
    }

    pub async fn publish(&self, report: Report, project: Option<&Project<'_>>) -> Report {
        match self {
            Self::Gate(publisher) => publisher.publish(report, project).await,
            Self::Recovery(recovery) => recovery.publish(report).await,
        }
    }

    fn origin(&self) -> &Origin {
        match self {
            Self::Gate(publisher) => &publisher.origin,
            Self::Recovery(recovery) => &recovery.origin,
        }
    }
}

/// Whether this run is for a pull request that is merged or closed by now. An edit of its description
/// starts such a run, and a re-run still has the event in which it was open. Such a run must leave
/// the reviewed plan, its comment and its status alone.
pub async fn is_closed() -> bool {
    let Ok(Some(event)) = Event::current() else { return false };
    let Ok(at_event) = event.gated_pull_request() else { return false };
    let now = async { job::client(&event)?.pull_request(at_event.number).await }.await;
    // Going on is the safer guess, since that takes back an earlier green.
    if let Err(error) = &now {
        console::note(&format!(
            "warning: cannot tell whether the pull request is still open: {error:#}"
        ));
    }
    let is_closed = !now.as_ref().unwrap_or(at_event).is_open();
    if is_closed {
        console::note(&format!(
            "pull request {} is closed, so its plan stays as it was",
            at_event.number
        ));
    }
    is_closed
}

pub async fn output_state() -> Result<()> {
    runner::set_outputs(&[("closed", is_closed().await.to_string())])
}

pub async fn pending() -> Result<()> {
    if is_closed().await { Ok(()) } else { Destination::new(&Cancel::listen()?)?.pending().await }
}

/// `None` when the pull request was closed before this run began.
pub async fn run(options: &Options, project: Result<&Project<'_>>) -> Result<Option<Report>> {
    let cancel = Cancel::listen()?;
    let publisher = Destination::new(&cancel)?;
    if let Destination::Gate(publisher) = &publisher
        && is_closed().await
        && !publisher.is_awaited().await?
    {
        return Ok(None);
    }
    let reports = Folder(options.from.clone()).reports();
    // The status is left as it is, so that a second try is refused too.
    if let (Destination::Gate(publisher), Ok([_, _, ..])) = (&publisher, reports.as_deref()) {
        publisher.refuse_outdated_shards().await?;
    }
    let merged = reports.and_then(|reports| {
        merge(reports, &options.from.display().to_string(), publisher.origin())
    });
    let mut report = merged.unwrap_or_else(|error| Report::failed(Question::Gate, &error));
    if let Some(reason) = &options.failure {
        report.fail(&anyhow!("{reason}"));
    }
    let project = project.inspect_err(|error| report.fail(error));
    Ok(Some(publisher.publish(report, project.ok()).await))
}

pub fn merge(reports: Vec<Report>, from: &str, origin: &Origin) -> Result<Report> {
    ensure!(
        !reports.is_empty(),
        "planning left no report in {from}. See the log of the plan step, or check `--from`"
    );
    for report in &reports {
        ensure!(
            report.question == Question::Gate,
            "{from} has a report of `verify`, `apply` or `drift`, which judges no policy for a pull request; run `plangate plan`"
        );
        let made_for = report.origin.as_ref().with_context(|| {
            format!(
                "{from} has a report that was not made for a pull request; plan in this workflow"
            )
        })?;
        if !made_for.is_same_head(origin) {
            bail!(
                "{from} has a report for commit {:.7} or another pull request, not for this one; plan again",
                made_for.commit
            );
        }
    }
    let merged = Report::merged(reports).with_context(|| format!("cannot use {from}"))?;
    ensure!(
        merged.changed_since.is_some()
            || !merged.stacks.is_empty()
            || !merged.diagnostics.is_empty(),
        "the report in {from} has no stack; plan again"
    );
    Ok(merged)
}
