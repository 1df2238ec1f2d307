//! `/plangate plan` on an open pull request. A comment never runs unmerged code, so it asks GitHub to
//! run the pull request's own workflow again.

use anyhow::{Context, Result, ensure};

use super::project::Project;
use super::selection::Selection;
use super::{commands, uploaded};
use crate::github::{Client, Comment, Event, PullRequest, State};
use crate::report::prose::{code, listed};
use crate::report::{Report, StaleKind};
use crate::stack::Changed;

/// Unlike a re-run, this always works: it makes a new test merge, and has no limit of 30 days.
pub const PLAN_AGAIN: &str = "To plan again, update the branch or push a commit";

pub async fn start(
    client: &Client,
    event: &Event,
    project: &Project<'_>,
    pull: &PullRequest,
    comment: &Comment,
) -> Result<()> {
    commands::may_ask_for_plan(client, comment).await?;
    ensure!(pull.is_open(), "the pull request is closed");
    let status = client.status(&pull.head.sha).await?;
    let status =
        status.context("the latest commit has no plan run yet; push a commit to start one")?;
    let workflows = &project.trust.workflows;
    let run = uploaded::plan_run(client, pull, &status, workflows).await;
    let run = run.map_err(|error| anyhow::anyhow!("{error:#}. {PLAN_AGAIN}"))?;
    // A run that lost its runner has ended, and has left the status pending.
    ensure!(status.state != State::Pending || run.has_ended(), "a plan is running already");
    // Without the earlier report, the re-run itself finds out whether its code is out of date.
    if let Ok(report) = uploaded::linked_report(client, event, pull, &status, workflows).await {
        let outdated = outdated_stacks(project, event, pull, &report).unwrap_or_default();
        ensure!(
            outdated.is_empty(),
            "{} has changed the files of {} since GitHub made this pull request's test merge, and a re-run would plan that old merge. \
             Update the branch, which starts a new plan",
            code(&pull.base.name),
            listed(&outdated, 5)
        );
    }
    client.run_again(&run).await
}

/// The planned stacks whose files the base branch has changed since.
fn outdated_stacks(
    project: &Project,
    event: &Event,
    pull: &PullRequest,
    report: &Report,
) -> Result<Vec<String>> {
    let upstream = project.upstream(event);
    // A stacked pull request's report is compared with the default branch, and not with its base.
    let start = report.changed_since.as_ref().filter(|_| pull.base.name == event.default_branch());
    let paths = match start {
        Some(start) => upstream.commit(start)?.changes_to(&upstream.default_branch()?)?,
        None => Vec::new(),
    };
    let stacks = project.all_stacks(&Selection::default())?;
    let changed = Changed::new(project.survey()?, &paths, &stacks);
    let outdated = report.stacks.iter().filter(|planned| {
        planned.freshness.reasons.iter().any(|reason| reason.kind == StaleKind::Base)
            || stacks.iter().any(|stack| stack.dir == planned.dir && changed.cause(stack).is_some())
    });
    Ok(outdated.map(|planned| code(&planned.name)).collect())
}
