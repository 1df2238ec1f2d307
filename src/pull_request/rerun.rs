//! `/plangate plan` on an open pull request. A comment never runs unmerged code, so it asks GitHub to
//! run the pull request's own workflow again.

use anyhow::{Context, Result, anyhow, ensure};

use super::job::Job;
use super::status::{GateStatus, PLAN_AGAIN};
use super::{artifacts, plan_request, replies};
use crate::github::{Comment, PullRequest};
use crate::paths;
use crate::policy::arguments::Selection;
use crate::policy::command;
use crate::repo::Repo;
use crate::report::prose::{code, listed};
use crate::report::{Report, StaleKind};
use crate::stack::Changed;

pub async fn start(
    job: &Job<'_>,
    repo: &Repo<'_>,
    pull: &PullRequest,
    comment: &Comment,
    (selection, flags): (&Selection, &[String]),
) -> Result<()> {
    let client = &job.client;
    replies::require_right_to_plan(client, comment).await?;
    ensure!(pull.is_open(), "the pull request is closed");
    let status = client.status(&pull.head.sha).await?;
    let status =
        status.context("the latest commit has no plan run yet; push a commit to start one")?;
    let workflows = &repo.trusted_workflows()?;
    let run = artifacts::plan_run(client, pull, &status, workflows).await;
    let run = run.map_err(|error| anyhow!("{error:#}. {PLAN_AGAIN}"))?;
    // A run that lost its runner has ended, and has left the status pending.
    ensure!(
        GateStatus::read(&status) != GateStatus::Planning || run.has_ended(),
        "a plan is already running"
    );
    // Without the earlier report, the re-run itself finds out whether its code is out of date.
    if let Ok(report) = artifacts::linked_report(job, pull, &status, workflows).await {
        require_known(repo, &report, selection)?;
        let outdated = outdated_stacks(repo, pull, &report).unwrap_or_default();
        ensure!(
            outdated.is_empty(),
            "{} has changed the files of {} since GitHub made this pull request's test merge, so a re-run would plan outdated code. \
             Update the branch, which starts a new plan",
            code(&pull.base.name),
            listed(&outdated, 5)
        );
    }
    if !flags.is_empty() {
        plan_request::announce(client, pull.number, comment, &run, flags).await?;
    }
    client.run_again(&run).await
}

/// The default branch does not have a stack that the pull request adds, and the report does.
fn require_known(repo: &Repo, report: &Report, selection: &Selection) -> Result<()> {
    let (mut others, planned) = (selection.clone(), || report.stacks.iter());
    others.names.retain(|word| !planned().any(|stack| command::means(word, &stack.name)));
    let is_planned = |dir: &String| planned().any(|stack| stack.dir == paths::joined(".", dir));
    if others.names != selection.names || others.dir.as_ref().is_some_and(is_planned) {
        (others.dir, others.workspace) = (None, None);
    }
    repo.stacks().named_by(&others).map(drop)
}

/// The planned stacks whose files have changed on the base branch since the plan.
fn outdated_stacks(repo: &Repo, pull: &PullRequest, report: &Report) -> Result<Vec<String>> {
    let upstream = repo.upstream()?;
    // A stacked pull request's report is compared with the default branch, and not with its base.
    let start = report
        .changed_since
        .as_ref()
        .filter(|_| pull.base.name == upstream.workflow.default_branch());
    let paths = match start {
        Some(start) => upstream.commit(start)?.changes_to(&upstream.default_branch(None)?)?,
        None => Vec::new(),
    };
    let stacks = repo.stacks().all()?;
    let changed = Changed::new(repo.survey()?, &paths, &stacks);
    let outdated = report.stacks.iter().filter(|planned| {
        planned.freshness.reasons.iter().any(|reason| reason.kind == StaleKind::Base)
            || stacks.iter().any(|stack| stack.dir == planned.dir && changed.cause(stack).is_some())
    });
    Ok(outdated.map(|planned| code(&planned.name)).collect())
}
