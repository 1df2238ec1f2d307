//! `plangate verify`: is a saved plan still fresh? It changes no state and no infrastructure.

use anyhow::{Context, Result, ensure};

use super::base::Base;
use super::job;
use super::judge::Judge;
use super::parallel::Seat;
use super::project::Project;
use super::reopen::Reopened;
use super::saved::{self, Choice, Plans, Source};
use super::{outdate, uploaded};
use crate::bundle::{Bundle, Folder};
use crate::engine::Cancel;
use crate::github::{Event, PullRequest};
use crate::report::{self, Question, Report, Verdict};

pub struct Options {
    pub choice: Choice,
    pub source: Source,
    pub publish: bool,
}

pub async fn run(options: &Options, project: &Project<'_>) -> Result<Report> {
    let cancel = Cancel::listen()?;
    let (Plans { bundles, .. }, open) = match &options.source {
        Source::Folder(from) => {
            (saved::in_folder(project, &Folder(from.clone()), &options.choice)?, None)
        }
        Source::PullRequest(number) => {
            let event = Event::required()?;
            let client = job::client(&event)?;
            let pull = client.pull_request(event.pull_number_or(*number)?).await?;
            let artifact =
                uploaded::awaited(&client, &pull, &project.workflows()?, &cancel).await?;
            (
                saved::in_artifact(project, &artifact, &event.origin_of(&pull), &options.choice)?,
                Some(pull).filter(PullRequest::is_open),
            )
        }
    };
    let origin =
        bundles.iter().find_map(|(_, bundle)| bundle.as_ref().ok()?.manifest.origin.clone());
    let mut stacks = Vec::new();
    for (name, bundle) in bundles {
        let mut judge =
            Judge::new(project, &name, bundle.as_ref().map_or(".", |bundle| &bundle.manifest.dir));
        let verified =
            async { verify(project, &bundle?, open.as_ref(), &mut judge, &cancel).await }.await;
        stacks.push(verified.unwrap_or_else(|error| judge.failure(&error)));
    }
    let mut report = Report { origin, ..Report::new(Question::Freshness, stacks) };
    if options.publish
        && let Err(error) = publish(&report).await
    {
        report.fail(&error);
    }
    Ok(report)
}

async fn verify(
    project: &Project<'_>,
    bundle: &Bundle,
    open: Option<&PullRequest>,
    judge: &mut Judge<'_>,
    cancel: &Cancel,
) -> Result<report::Stack> {
    let seat = Seat::alone(&bundle.manifest.stack);
    let reopened = Reopened::new(project, bundle, &seat, judge, cancel).await?;
    let (manifest, mut report) = (&bundle.manifest, reopened.report());
    if let Some((pull, start)) = open.zip(manifest.base_commit.as_ref()) {
        let event = Event::required()?;
        let upstream = project.upstream(&event);
        let base = Base::new(
            &pull.base.name,
            &upstream.commit(start)?,
            &upstream.branch(&pull.base.name)?,
        )?;
        report.freshness.add(base.reason(&manifest.dir, &manifest.sources));
    } else if let Some(base) = &project.trust.base {
        report.freshness.add(base.reason(&manifest.dir, &manifest.sources));
    }
    if report.freshness.reasons.is_empty() {
        reopened
            .look_for_drift(None, project.config.gate.apply().drift, &seat.log, judge, &mut report)
            .await?;
    }
    Ok(report)
}

/// It only ever turns a status red: a fresh plan is not thereby an allowed one.
async fn publish(report: &Report) -> Result<()> {
    let event = Event::required()?;
    let origin = report.origin.as_ref().filter(|origin| {
        !origin.recovery && !origin.queue && origin.repository == event.repository
    });
    let (origin, number) = origin
        .and_then(|origin| Some((origin, origin.pull_request?)))
        .context("this plan was made for no pull request here, so there is nothing to publish")?;
    let stale = report.stacks.iter().filter(|stack| stack.verdict == Verdict::Stale);
    let Some(reason) = stale.flat_map(|stack| &stack.freshness.reasons).next() else {
        return Ok(());
    };
    let client = job::client(&event)?;
    let pull = client.pull_request(number).await?;
    ensure!(
        pull.head.sha == origin.commit,
        "the pull request has a newer commit than this plan, so its status is left alone"
    );
    let comments = outdate::own_comments(&client, number).await?;
    outdate::mark(&client, &(&pull).into(), &comments, &reason.message).await
}
