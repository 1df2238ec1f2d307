//! Plans a stack once a dependency's apply has changed outputs that it reads. The plan is of the default
//! branch, like a recovery plan, and `/plangate apply` applies it in the same way.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::applier::Applier;
use super::approval_source::ApprovalSource;
use super::decide::Source;
use super::journal::Journal;
use super::one_stack;
use super::recorder::{Recorder, Subject};
use super::saved_plans::{PlanFilter, SavedPlans};
use crate::bundle::{Bundle, Keys, PlanDir};
use crate::config::FollowUps;
use crate::policy::approval::recovery_fingerprint;
use crate::pull_request::job::Job;
use crate::record::overview;
use crate::repo::{Repo, RepoOrError, StackFilter};
use crate::report::prose::code;
use crate::report::{
    self, Attempt, Diagnostic, FollowUp, FollowUpStage, Origin, Progress, Question, Report,
    Severity, Verdict,
};
use crate::stack::Stack;
use crate::stack_run::plan::Planner;
use crate::stack_run::ready;
use crate::stack_run::reporter::Reporter;
use crate::stack_run::state_checks::StateChecks;
use crate::stack_run::worker::Worker;
use crate::{engine, render};

/// The follow-up plans of one job.
pub struct FollowUpPlans<'a> {
    job: &'a Job<'a>,
    checkout: &'a RepoOrError<'a>,
    /// The job's own selection of stacks.
    filter: &'a PlanFilter,
    dir: PlanDir,
    waiting: RefCell<BTreeMap<String, report::Stack>>,
}

pub struct Occasion {
    pub after: Vec<String>,
    pub is_required: bool,
}

/// Where the plans that wait are kept. `out` has only the states that could not be stored.
pub fn dir_beside(out: &Path) -> PlanDir {
    PlanDir(out.with_added_extension("follow-up"))
}

impl<'a> FollowUpPlans<'a> {
    pub fn new(
        job: &'a Job<'a>,
        checkout: &'a RepoOrError<'a>,
        filter: &'a PlanFilter,
        out: &Path,
    ) -> Self {
        Self { job, checkout, filter, dir: dir_beside(out), waiting: RefCell::default() }
    }

    /// Returns `None` if this job cannot plan as the plan job did, because that job was given settings
    /// which the configuration does not have.
    pub fn if_possible(&self, repo: &Repo, plans: &SavedPlans) -> Option<&Self> {
        let variables = engine::variables(|_| true);
        let is_as_configured = |Bundle { manifest, .. }: &Bundle| {
            let configured = repo.stacks().configured(&manifest.stack).cloned().unwrap_or_default();
            let files =
                Vec::from_iter(configured.var_files.iter().map(|file| format!("-var-file={file}")));
            let sets_a_variable = |word: &&String| word.starts_with("-var");
            manifest.arguments.iter().filter(sets_a_variable).all(|word| files.contains(word))
                && manifest.backend_config == configured.backend_config
                && manifest.environment.keys().all(|name| variables.contains_key(name))
        };
        let mut bundles = plans.bundles.iter().flat_map(|(_, bundle)| bundle);
        (self.job.workflow.require_default_branch().is_ok() && bundles.all(is_as_configured))
            .then_some(self)
    }

    /// Whether a follow-up plan of this stack is this job's to make. A held stack gets its plan when its
    /// own merge goes on.
    pub fn takes(&self, recorder: &Recorder, stack: &Stack) -> Result<bool> {
        let last =
            recorder.store.entry(&stack.name, None).and_then(|mut entry| entry.attempts.pop());
        let is_held = last.is_some_and(|last| {
            last.outcome == Progress::Held && last.commit != recorder.subject.commit
        });
        Ok(!is_held && self.filter.selects(recorder.repo, &stack.name, &stack.dir)?)
    }

    /// Generating writes into the directories of other units, so it comes before any of them is applied.
    pub async fn get_ready(&self, stack: &Stack) {
        if let Ok(checkout) = self.checkout.get() {
            let _ = ready::generate(checkout, stack, &self.job.cancel).await;
        }
    }

    /// Whether `source` has changed an output that the stack may read, since the recorder's commit and
    /// after the stack's own last apply.
    pub fn is_owed(&self, recorder: &Recorder, stack: &Stack, source: &str) -> Result<bool> {
        let entry = |name| recorder.store.entry(name, None).unwrap_or_default();
        let (own, of_source, survey) = (entry(&stack.name), entry(source), recorder.repo.survey()?);
        let later = [recorder.later_among(&own)?, recorder.later_among(&of_source)?].concat();
        let is_recent = |attempt: &&Attempt| {
            attempt.commit == recorder.subject.commit || later.contains(&attempt.commit)
        };
        let own_merge =
            recorder.subject.pull_request.filter(|_| recorder.subject.source.is_a_merge());
        let is_of_this_merge = |live: &&Attempt| {
            is_recent(live) || own_merge.is_some_and(|number| live.is_before_merge_of(number))
        };
        let seen_until = own.live.as_ref().filter(is_of_this_merge).map(|live| live.time);
        // The run of a newer merge makes the follow-up plans for its own applies.
        let is_ours =
            |attempt: &&Attempt| recorder.is_resuming || attempt.commit == recorder.subject.commit;
        Ok(of_source.attempts.iter().filter(is_recent).filter(is_ours).any(|attempt| {
            attempt.outcome == Progress::Applied
                && seen_until.is_none_or(|time| time < attempt.time)
                && attempt.outputs.iter().any(|name| survey.may_read_output(&stack.dir, name))
        }))
    }

    fn origin(&self) -> Result<Origin> {
        Ok(Origin { recovery: true, ..self.job.workflow.origin_at(self.job.workflow.commit()?) })
    }

    pub async fn run(
        &self,
        applier: &Applier<'_>,
        stack: &Stack,
        occasion: Occasion,
        worker: &Worker<'_>,
    ) -> Result<report::Stack> {
        let of_merge = applier.journal.recorder().context("a follow-up plan needs the record")?;
        let (repo, commit, store) =
            (self.checkout.get()?, self.job.workflow.commit()?, of_merge.store);
        let subject =
            Subject { commit, before: commit, source: Source::Recovery, ..of_merge.subject };
        let recorder = Recorder::new(self.job, repo, store, subject);
        let command = code(&format!("/plangate plan {}", stack.name));
        ensure!(
            recorder.later_among(&store.entry(&stack.name, None).unwrap_or_default())?.is_empty(),
            "this stack reads outputs that have changed, but a newer commit than this run's has reached it. To plan it, comment {command}"
        );
        let stack = repo.stacks().all()?.into_iter().find(|now| now.name == stack.name);
        let stack = stack.context("the default branch no longer has this stack")?;
        worker.log.say("planning with the new outputs of its dependencies");
        let keys = Keys::from_environment()?;
        self.dir.create()?;
        let planner = Planner {
            repo,
            engine_args: &[],
            flags: None,
            plan_dir: &self.dir,
            origin: Some(self.origin()?),
            keys,
            checks: &StateChecks::new(repo, Some(store), &StackFilter::default()),
            not_planned: &[],
            turns: None,
            cancel: &self.job.cancel,
        };
        let mut report = planner.plan_stack(&stack, worker).await;
        report.decide();
        let mut stage = FollowUpStage::Made;
        if report.verdict <= Verdict::NeedsApproval && !report.excluded {
            let bundle = self.dir.bundle(&stack.name, &planner.keys)?;
            let objection = self.why_to_ask(applier, of_merge, &stack, &report).await?;
            let applied = match objection {
                None => apply_unasked(applier, &recorder, &stack, &bundle, worker).await,
                Some(_) => None,
            };
            of_merge.deferred.borrow_mut().extend(recorder.deferred.take());
            match applied {
                Some(applied) => report = applied,
                None => {
                    stage = FollowUpStage::Waiting;
                    self.waiting.borrow_mut().insert(stack.name.clone(), bundle.report);
                }
            }
            if stage == FollowUpStage::Waiting
                && applier.repo.config.gate.apply().follow_ups == FollowUps::Auto
            {
                let why = objection.unwrap_or(
                    "the policy from before the merge does not allow it, or it has gone stale",
                );
                let summary = format!("This plan is not applied automatically, because {why}.");
                report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
            }
        }
        if stage != FollowUpStage::Waiting {
            self.waiting.borrow_mut().remove(&stack.name);
            self.dir.remove_bundle(&stack.name)?;
        }
        let Occasion { after, is_required } = occasion;
        let follow_up =
            FollowUp { stage, after, is_required, missing_outputs: Vec::new(), errors: Vec::new() };
        Ok(report::Stack { follow_up: Some(follow_up), ..report })
    }

    /// Nobody has reviewed the plan, so it is applied unasked only if it has nothing but the new outputs
    /// and the merge's own changes.
    async fn why_to_ask(
        &self,
        applier: &Applier<'_>,
        of_merge: &Recorder<'_>,
        stack: &Stack,
        planned: &report::Stack,
    ) -> Result<Option<&'static str>> {
        let entry = of_merge.store.entry(&stack.name, None).unwrap_or_default();
        let is_new =
            applier.repo.change().is_some() && applier.repo.stack_before_change(stack).is_none();
        let objection = match applier.repo.config.gate.apply().follow_ups {
            _ if planned.verdict != Verdict::Pass => "it needs approval",
            _ if !planned.has_changes() => return Ok(None),
            FollowUps::Ask => "`apply.follow-ups` is `ask`",
            FollowUps::Auto if planned.drift.iter().any(|drift| drift.reverted) => {
                "it reverts drift"
            }
            FollowUps::Auto if entry.live.is_none() && !is_new => {
                "plangate has not applied this stack before, and cannot tell what else is pending in it"
            }
            FollowUps::Auto
                if entry.state.exists() && planned.freshness.serial != Some(entry.state.serial) =>
            {
                "someone has applied the stack by hand since plangate last did"
            }
            FollowUps::Auto => {
                let (repo, tip, own) =
                    (self.checkout.get()?, self.job.workflow.commit()?, of_merge.subject);
                let overview =
                    overview::read(repo, of_merge.store, std::slice::from_ref(stack), tip, false)
                        .await?;
                let mut not_live = overview.stacks.iter().flat_map(|stack| &stack.not_live);
                let is_own = |merge: &report::Merge| {
                    own.source != Source::Recovery
                        && (merge.commit == own.commit || merge.pull_request == own.pull_request)
                };
                if not_live.all(is_own) {
                    return Ok(None);
                }
                "it also has the changes of other merges, which are not live yet"
            }
        };
        Ok(Some(objection))
    }

    /// Writes the report of the plans that wait, and returns the fingerprint that applies them.
    pub fn seal(&self) -> Result<Option<String>> {
        let waiting = Vec::from_iter(self.waiting.take().into_values());
        if waiting.is_empty() {
            return Ok(None);
        }
        let origin = self.origin()?;
        let fingerprint = recovery_fingerprint(&origin, &waiting);
        self.dir.write_report(&render::json(&Report {
            origin: Some(origin),
            ..Report::new(Question::Gate, waiting)
        })?)?;
        Ok(Some(fingerprint))
    }
}

/// Returns `None` if the plan was not allowed, so that a person must decide.
async fn apply_unasked(
    applier: &Applier<'_>,
    recorder: &Recorder<'_>,
    stack: &Stack,
    bundle: &Bundle,
    worker: &Worker<'_>,
) -> Option<report::Stack> {
    let unasked = Applier {
        approvals: ApprovalSource::Codes(&[]),
        journal: Journal::Record(recorder),
        plans_were_chosen: false,
        ..*applier
    };
    let mut reporter = Reporter::new(applier.repo, &stack.name, &stack.dir);
    let applied = one_stack::apply(&unasked, bundle, false, worker, &mut reporter).await;
    let mut applied = applied.unwrap_or_else(|error| reporter.failure(&error));
    applied.decide();
    if applied.applied.is_some() {
        let concluded = recorder.conclude_stack(stack, Some(bundle), &applied);
        applied.diagnostics.extend(concluded.err().as_ref().map(Diagnostic::from));
    }
    Some(applied).filter(|applied| applied.applied.is_some() || applied.verdict == Verdict::Error)
}
