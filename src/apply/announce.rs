//! Reports the result of an apply on GitHub, so that a merged plan never stays unapplied without
//! notice.

use anyhow::{Context, Result};

use super::conclusion::state_of;
use super::pass::{Pass, RolloutState};
use super::recorder::{Recorder, Subject};
use super::saved_plans::PlanFilter;
use crate::github::{self, PullRequest, State, Status};
use crate::pull_request::job::Job;
use crate::pull_request::mark_stale;
use crate::render::markdown::rollout::{self, Standing};
use crate::render::{markdown, status};
use crate::repo::{Repo, RepoOrError};
use crate::report::{Diagnostic, Next, Origin, Outcome, Report, Severity, Stack, Verdict};

/// Jobs that end at the same moment can overwrite each other's part of the comment.
const MAX_WRITES: usize = 3;

pub struct Announcer<'a> {
    pub job: &'a Job<'a>,
    pub checkout: &'a RepoOrError<'a>,
    pub filter: &'a PlanFilter,
    /// Applies the job's follow-up plans, if any are waiting.
    pub fingerprint: Option<String>,
}

pub async fn set_pending(job: &Job<'_>, commit: &str, part: Option<&str>) -> Result<()> {
    let status = Status::new(State::Pending, "Applying", job.workflow.run_url.as_deref());
    job.client.set_status(commit, &status.under(github::apply_context(part))).await
}

impl Announcer<'_> {
    /// Each step is tried even if an earlier step has failed.
    pub async fn announce(&self, mut pass: Pass) -> Report {
        let (job, Some(origin)) = (self.job, pass.report.origin.clone()) else {
            return pass.report;
        };
        let is_before_merge =
            pass.rollout.as_ref().is_some_and(|one| one.source.open_pull_request().is_some());
        pass.report.next = pass.report.unsaved_state().or_else(|| match is_before_merge {
            true => next_step_before_merge(&pass.report),
            false => self.next_step(&pass.report, &origin),
        });
        let commented = job.with_cancel_deadline(self.comment(&pass, &origin)).await;
        pass.report.record(commented.context("cannot write the apply's comment"));
        let statuses = job.with_cancel_deadline(self.statuses(&pass, &origin)).await;
        let Pass { mut report, what, rollout, .. } = pass;
        let record = rollout.map(|rollout| rollout.store.record().clone()).unwrap_or_default();
        report.record(statuses.context("cannot set the apply's status"));
        let workflows = self.checkout.get().and_then(Repo::trusted_workflows).unwrap_or_default();
        let mark = mark_stale::after_apply(job, &workflows, &record, &report, &what);
        if let Err(error) = job.with_cancel_deadline(mark).await {
            let summary = format!(
                "cannot mark other pull requests as stale: {error:#}. Their status may stay green, but a stale plan is never applied. Plan them again before you merge them"
            );
            report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
        }
        report
    }

    async fn comment(&self, pass: &Pass, origin: &Origin) -> Result<()> {
        let (report, client) = (&pass.report, &self.job.client);
        let has_run = report.has_outcome(Outcome::Applied) || report.apply_failed();
        let is_skipped =
            |stack: &Stack| stack.applied.as_ref().is_some_and(|one| one.superseded_by.is_some());
        let has_news = report.verdict != Verdict::Pass
            || !report.diagnostics.is_empty()
            || report.stacks.iter().any(|stack| is_skipped(stack) || stack.follow_up.is_some());
        let Some(number) = origin.pull_request.filter(|_| has_run || has_news) else {
            return Ok(());
        };
        let standings = match &pass.rollout {
            Some(rollout) => self.standings(rollout, report, origin)?,
            None => Vec::new(),
        };
        let part = self.filter.label();
        let is_whole = part.is_none()
            && standings.iter().all(|one| {
                one.environment.is_none() && report.stacks.iter().any(|own| own.name == one.stack)
            });
        for number in pass.also_on.iter().map(|pull| pull.number).chain([number]) {
            if is_whole {
                let marker = markdown::marker::of_apply(has_run, &pass.subject);
                client.comment_once(number, &marker, &markdown::marked(&marker, report)?).await?;
                continue;
            }
            let marker = markdown::marker::of_apply(true, &pass.subject);
            let own = rollout::Part { name: part.as_deref(), has_run, report };
            for written in 0..MAX_WRITES {
                let existing = client.own_comments(client.comments(number).await?, &marker).await?;
                let texts = Vec::from_iter(existing.iter().map(|comment| comment.body.as_str()));
                if written > 0 && matches!(texts[..], [only] if own.is_in(only)) {
                    break;
                }
                let body = rollout::comment(&marker, &texts, &standings, &own)?;
                client.upsert_comment(number, &marker, &existing, &body).await?;
            }
        }
        Ok(())
    }

    /// Where each stack of the rollout stands, whichever job applies it.
    fn standings(
        &self,
        rollout: &RolloutState,
        report: &Report,
        origin: &Origin,
    ) -> Result<Vec<Standing>> {
        let (repo, commit) = (self.checkout.get()?, origin.commit.as_str());
        let subject =
            Subject { commit, before: commit, pull_request: None, source: rollout.source };
        let recorder = Recorder::new(self.job, repo, &rollout.store, subject);
        let mut names = rollout.stacks.clone();
        names.extend(
            report
                .stacks
                .iter()
                .filter(|stack| stack.follow_up.is_some())
                .map(|stack| stack.name.clone()),
        );
        let standing = |stack: String| {
            let environment = repo.stacks().environment_of(&stack);
            let environments_before = environment
                .as_ref()
                .map_or(0, |name| repo.config.gate.environments.before(name).len());
            Ok(Standing {
                progress: recorder.progress_of(&stack)?,
                stack,
                environment,
                environments_before,
            })
        };
        names.into_iter().map(standing).collect()
    }

    /// Each stack has its own status already, from the `Recorder`.
    async fn statuses(&self, pass: &Pass, origin: &Origin) -> Result<()> {
        let report = &pass.report;
        // The status of the merge at this commit must not pass for settled.
        let settles_nothing = report.is_targeted() || (origin.recovery && report.stacks.is_empty());
        if settles_nothing && report.verdict == Verdict::Pass {
            return Ok(());
        }
        let status =
            Status::new(state_of(report), &status::description(report), origin.run_url.as_deref());
        let status = status.under(github::apply_context(self.filter.label().as_deref()));
        let other_commits = pass.also_on.iter().filter_map(PullRequest::merge_commit);
        for commit in other_commits.chain([origin.commit.as_str()]) {
            self.job.client.set_status(commit, &status).await?;
        }
        Ok(())
    }

    fn next_step(&self, report: &Report, origin: &Origin) -> Option<Next> {
        let held = match report.stacks.iter().any(|stack| stack.held.is_some()) && !origin.recovery
        {
            true => "The plans that are held back go on once what they wait for is applied. ",
            false => "",
        };
        let fingerprint =
            self.fingerprint.as_ref().filter(|_| report.stacks.iter().any(Stack::awaits_command));
        let (message, command) = match (fingerprint, origin.pull_request) {
            (Some(fingerprint), Some(_)) => (
                "To apply exactly the new plans, an approver must comment:".to_owned(),
                Some(format!("/plangate apply {fingerprint}")),
            ),
            (Some(fingerprint), None) => (
                "To apply exactly the new plans, run the apply workflow with this fingerprint:"
                    .to_owned(),
                Some(fingerprint.clone()),
            ),
            (None, _) if report.verdict == Verdict::Pass => return None,
            (None, _)
                if report.verdict == Verdict::NeedsApproval
                    && report
                        .stacks
                        .iter()
                        .all(|stack| stack.held.is_some() || stack.verdict == Verdict::Pass) =>
            {
                (String::new(), None)
            }
            (None, Some(_)) => (
                format!("{DIFFERS} comment on the pull request:"),
                Some("/plangate plan".to_owned()),
            ),
            (None, None) => (
                format!(
                    "{DIFFERS} run the apply workflow from the Actions tab (`workflow_dispatch`) and leave the input `fingerprint` empty."
                ),
                None,
            ),
        };
        let message = format!("{held}{message}").trim_end().to_owned();
        (!message.is_empty()).then_some(Next { message, command })
    }
}

fn next_step_before_merge(report: &Report) -> Option<Next> {
    let message = "The pull request cannot be merged until every plan is applied. Push a fix if one is needed. Otherwise plan again, and then apply again:";
    (report.verdict != Verdict::Pass)
        .then(|| Next { message: message.to_owned(), command: Some("/plangate plan".to_owned()) })
}

const DIFFERS: &str = "The infrastructure may now differ from the default branch. To get a new plan that you can review and apply,";
