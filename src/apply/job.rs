//! One job that applies. It works through its own merges or its recovery plan, then through what
//! earlier merges had held back, and reports all of it at the end.

use std::path::Path;

use anyhow::{Context, Result};

use super::announce::Announcer;
use super::applier::Applier;
use super::approval_source::ApprovalSource;
use super::follow_up::FollowUpPlans;
use super::journal::Journal;
use super::order;
use super::pass::Pass;
use super::recorder::Recorder;
use super::saved_plans::{PlanFilter, SavedPlans};
use crate::pull_request::job::{self, Job};
use crate::record::Update;
use crate::repo::RepoOrError;
use crate::report::{Attempt, Progress, Question, Report, Verdict};
use crate::stack_run::pool::Pool;

pub struct ApplyJob<'a> {
    pub job: &'a Job<'a>,
    pub checkout: &'a RepoOrError<'a>,
    pub filter: &'a PlanFilter,
    /// Where to keep a state that the engine could not store.
    pub out: &'a Path,
    pub pool: &'a Pool,
    pub follow_ups: FollowUpPlans<'a>,
}

impl ApplyJob<'_> {
    /// Applies the plans, and returns the report with the updates for `RolloutState::if_the_job_fails`.
    pub async fn apply<'r>(
        &'r self,
        recorder: &'r Recorder<'r>,
        plans: &SavedPlans,
        approvals: ApprovalSource<'r>,
        plans_were_chosen: bool,
    ) -> Result<(Report, Vec<Update>)> {
        let applier = Applier {
            repo: recorder.repo,
            approvals,
            journal: Journal::Record(recorder),
            plans_were_chosen,
            out: self.out,
            pool: self.pool,
            cancel: &self.job.cancel,
        };
        let follow_ups = self.follow_ups.if_possible(recorder.repo, plans);
        // A follow-up plan is of the default branch, which does not have an open pull request's changes.
        let follow_ups = follow_ups.filter(|_| !applier.is_before_merge());
        let mut report = order::apply_all(&applier, plans, follow_ups).await?;
        let held = self.later_stacks(recorder, plans, &report);
        let held = held.unwrap_or_else(|error| {
            report.fail(&error);
            Vec::new()
        });
        Ok((report, held))
    }

    /// A held attempt for each stack of another job that comes after this job's stacks.
    fn later_stacks(
        &self,
        recorder: &Recorder,
        plans: &SavedPlans,
        report: &Report,
    ) -> Result<Vec<Update>> {
        if !recorder.subject.source.is_a_merge()
            || recorder.is_resuming
            || plans.unchosen.is_empty()
        {
            return Ok(Vec::new());
        }
        let (repo, mut updates) = (recorder.repo, Vec::new());
        let stacks = repo.stacks().all()?;
        let rollout = repo.stacks().rollout(&stacks);
        for stack in stacks.iter().filter(|stack| plans.unchosen.contains(&stack.name)) {
            let earlier = rollout.waits_for(&stack.name);
            let before = stack
                .environment
                .iter()
                .flat_map(|name| repo.config.gate.environments.before(name));
            let is_skipped = before.into_iter().any(|name| self.filter.environment == Some(name));
            let cause = report.stacks.iter().find(|own| {
                earlier.contains(own.name.as_str())
                    && (own.verdict != Verdict::Pass || own.awaits_command())
            });
            if (is_skipped || cause.is_some()) && recorder.progress_of(&stack.name)?.is_none() {
                let held_by = cause.map(|cause| cause.name.clone());
                let attempt = Attempt { outcome: Progress::Held, held_by, ..Attempt::default() };
                let based_on =
                    Some(recorder.store.entry(&stack.name, None).unwrap_or_default().revision());
                updates.push(Update { based_on, ..recorder.update_without_plan(stack, attempt)? });
            }
        }
        Ok(updates)
    }

    /// Announces each pass, and returns the job's whole report. `resumed` are the passes for earlier merges.
    pub async fn finish(&self, own: Vec<Pass>, resumed: Vec<Pass>) -> Report {
        let fingerprint = self.follow_ups.seal().context("cannot save the follow-up plans");
        let has_failed =
            own.iter().chain(&resumed).any(|pass| pass.report.verdict != Verdict::Pass);
        let announcer = Announcer {
            job: self.job,
            checkout: self.checkout,
            filter: self.filter,
            fingerprint: fingerprint.as_ref().ok().cloned().flatten(),
        };
        let mut all = Report::new(Question::Apply, Vec::new());
        for mut pass in own.into_iter().chain(resumed) {
            if let Some((rollout, origin)) = pass.rollout.as_ref().zip(pass.report.origin.as_ref())
                && has_failed
                && !rollout.if_the_job_fails.is_empty()
            {
                let written = async {
                    rollout.store.write(&rollout.if_the_job_fails, &origin.commit).await.map(drop)
                };
                let written = self.job.with_cancel_deadline(written).await;
                pass.report.record(written);
            }
            all = all.joined(announcer.announce(pass).await);
        }
        all.record(fingerprint.map(drop));
        job::write_summary_and_outputs(&mut all, None);
        all
    }
}
