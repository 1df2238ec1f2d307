//! Reports the result of an apply on GitHub, so that a merged plan never stays unapplied without
//! notice.

use anyhow::{Context, Result};

use crate::github::{self, PullRequest, State, Status};
use crate::pull_request::job::Job;
use crate::pull_request::mark_stale;
use crate::render::{markdown, status};
use crate::report::{Diagnostic, Next, Origin, Outcome, Report, Severity, Stack, Verdict};

pub struct Announcer<'a> {
    pub job: &'a Job<'a>,
    pub trusted_workflows: Vec<String>,
    /// How the comments of other pull requests name what was applied.
    pub what: &'a str,
    /// Runs with the same subject share a comment.
    pub subject: &'a str,
    /// A run on only some of the stacks uses this name for its own comment and status.
    pub part: Option<String>,
    /// The pull requests that were merged together with the report's own.
    pub also_on: &'a [PullRequest],
}

pub async fn set_pending(job: &Job<'_>, commit: &str, part: Option<&str>) -> Result<()> {
    let status = Status::new(State::Pending, "Applying", job.workflow.run_url.as_deref());
    job.client.set_status(commit, &status.under(github::apply_context(part))).await
}

impl Announcer<'_> {
    /// Each step is tried even if an earlier step has failed.
    pub async fn announce(&self, mut report: Report) -> Report {
        let (job, Some(origin)) = (self.job, report.origin.clone()) else { return report };
        report.next = report
            .unsaved_state()
            .or((report.verdict != Verdict::Pass).then(|| recovery_advice(&origin)));
        let commented = job.with_cancel_deadline(self.comment(&report, &origin)).await;
        report.record(commented.context("cannot write the apply's comment"));
        let statuses = job.with_cancel_deadline(self.statuses(&report, &origin)).await;
        report.record(statuses.context("cannot set the apply's status"));
        let mark = mark_stale::after_apply(job, &self.trusted_workflows, &report, self.what);
        if let Err(error) = job.with_cancel_deadline(mark).await {
            let summary = format!(
                "cannot mark other pull requests as stale: {error:#}. Their status may stay green, but a stale plan is never applied. Plan them again before you merge them"
            );
            report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
        }
        report
    }

    async fn comment(&self, report: &Report, origin: &Origin) -> Result<()> {
        let has_run = report.has_outcome(Outcome::Applied) || report.apply_failed();
        let is_skipped =
            |stack: &Stack| stack.applied.as_ref().is_some_and(|one| one.superseded_by.is_some());
        let has_news = report.verdict != Verdict::Pass
            || !report.diagnostics.is_empty()
            || report.stacks.iter().any(is_skipped);
        let Some(number) = origin.pull_request.filter(|_| has_run || has_news) else {
            return Ok(());
        };
        let marker = markdown::marker::of_apply(has_run, self.subject, self.part.as_deref());
        let body = markdown::marked(&marker, report)?;
        for number in self.also_on.iter().map(|pull| pull.number).chain([number]) {
            self.job.client.comment_once(number, &marker, &body).await?;
        }
        Ok(())
    }

    /// Each stack has its own status already, from the `Recorder`.
    async fn statuses(&self, report: &Report, origin: &Origin) -> Result<()> {
        let state = if report.verdict == Verdict::Pass { State::Success } else { State::Failure };
        let status = Status::new(state, &status::description(report), origin.run_url.as_deref());
        let status = status.under(github::apply_context(self.part.as_deref()));
        let other_commits = self.also_on.iter().filter_map(PullRequest::merge_commit);
        for commit in other_commits.chain([origin.commit.as_str()]) {
            self.job.client.set_status(commit, &status).await?;
        }
        Ok(())
    }
}

fn recovery_advice(origin: &Origin) -> Next {
    let start = "The infrastructure may now differ from the default branch. To get a new plan that you can review and apply,";
    match origin.pull_request {
        Some(_) => Next {
            message: format!("{start} comment on the pull request:"),
            command: Some("/plangate plan".to_owned()),
        },
        None => Next {
            message: format!(
                "{start} run the apply workflow from the Actions tab (`workflow_dispatch`) and leave the input `fingerprint` empty."
            ),
            command: None,
        },
    }
}
