//! Applies several stacks side by side, each once its turn has come. A stack that is not applied holds
//! back only the stacks that wait for it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Result, anyhow};

use super::applier::Applier;
use super::follow_up::{FollowUpPlans, Occasion};
use super::one_stack;
use super::recorder::Overtaken;
use super::saved_plans::SavedPlans;
use super::turn::{Turns, held_back};
use crate::bundle::Bundle;
use crate::config::StackConfig;
use crate::report::prose::{code, listed};
use crate::report::{
    self, Action, Applied, Diagnostic, Held, Outcome, Progress, Question, Report, Severity,
    StaleKind, StaleReason, Verdict,
};
use crate::stack::Stack;
use crate::stack_run::pool::Schedule;
use crate::stack_run::reporter::Reporter;
use crate::stack_run::worker::Worker;
use crate::stack_run::{ready, restore};

const PLAN_IT_NOW: &str = "This stack has no saved plan, since it needed new outputs of its dependencies. Those are applied now, so plan it again.";

struct Run<'a> {
    applier: &'a Applier<'a>,
    plans: &'a SavedPlans,
    turns: Turns<'a>,
    /// This job's stacks, each after those that it waits for.
    own: Vec<Stack>,
    blockers: RefCell<BTreeMap<String, Result<Option<Held>>>>,
    done: RefCell<Vec<report::Stack>>,
}

pub async fn apply_all<'a>(
    applier: &'a Applier<'a>,
    plans: &'a SavedPlans,
    follow_ups: Option<&'a FollowUpPlans<'a>>,
) -> Result<Report> {
    let repo = applier.repo;
    for bundle in plans.bundles.iter().flat_map(|(_, bundle)| bundle) {
        // Generating tells a unit's dependencies. If it fails, it fails again in the stack's own turn.
        let _ = ready::generate(repo, &restore::as_planned(repo, &bundle.manifest), applier.cancel)
            .await;
    }
    let turns = Turns::new(applier, plans, follow_ups)?;
    let own = own_stacks(applier, plans, &turns).await?;
    let run =
        Run { applier, plans, turns, own, blockers: RefCell::default(), done: RefCell::default() };
    let schedule = Schedule {
        waits_for: |stack: &Stack| run.waits_for(stack),
        admits: async |stack: &Stack| run.admits(stack).await,
        logs_at_once: true,
    };
    let work = async |stack: &Stack, worker: &Worker| run.work_on(stack, worker).await;
    let mut done = applier.pool.run_by(schedule, repo, &run.own, work).await?;
    for stack in done.iter_mut().filter(|stack| changed_outputs(stack)) {
        stack.diagnostics.extend(run.warn_of_unplanned_dependents(stack));
    }
    Ok(Report::new(Question::Apply, done))
}

/// The chosen stacks, and the dependents for which this job would make a follow-up plan.
async fn own_stacks(
    applier: &Applier<'_>,
    plans: &SavedPlans,
    turns: &Turns<'_>,
) -> Result<Vec<Stack>> {
    let (repo, mut own) = (applier.repo, BTreeMap::new());
    let in_repository =
        |name: &String| turns.stacks.iter().find(|stack| stack.name == *name).cloned();
    let unknown = |name: &String| Stack {
        name: name.clone(),
        ..Stack::declared_by(&StackConfig::bare(".".to_owned()))
    };
    for (name, bundle) in &plans.bundles {
        let planned = || Some(restore::as_planned(repo, &bundle.as_ref().ok()?.manifest));
        own.insert(
            name.as_str(),
            in_repository(name).or_else(planned).unwrap_or_else(|| unknown(name)),
        );
    }
    for name in &plans.deferred {
        own.insert(name, in_repository(name).unwrap_or_else(|| unknown(name)));
    }
    if let Some((follow_ups, recorder)) = turns.follow_ups.zip(applier.journal.recorder()) {
        for stack in turns.stacks.iter().filter(|stack| turns.dependents.contains(&stack.name)) {
            let is_free =
                !own.contains_key(stack.name.as_str()) && !plans.unchosen.contains(&stack.name);
            if is_free && follow_ups.takes(recorder, stack)? {
                own.insert(&stack.name, stack.clone());
            }
        }
        for stack in own.values().filter(|stack| turns.dependents.contains(&stack.name)) {
            follow_ups.get_ready(stack).await;
        }
    }
    // Even without a known dependency, a stack that reads outputs probably needs the others.
    let rank = |name: &str| (own[name].destroy, plans.bundle_of(name).is_some_and(reads_outputs));
    let sorted = turns.rollout.sorted(&Vec::from_iter(own.keys().copied()), rank);
    Ok(sorted.into_iter().map(|name| own[name].clone()).collect())
}

impl Run<'_> {
    /// The stacks ahead that hold this one back if they fail, and those that only go first.
    fn waits_for(&self, stack: &Stack) -> Vec<String> {
        let needed = self.turns.rollout.waits_for(&stack.name);
        let reads_outputs = self.plans.bundle_of(&stack.name).is_some_and(reads_outputs);
        let goes_first = |other: &&Stack| {
            needed.contains(other.name.as_str())
                || (stack.destroy && !other.destroy)
                || (reads_outputs && self.plans.changing_outputs.contains(&other.name))
        };
        let ahead = self.own.iter().take_while(|other| other.name != stack.name);
        ahead.filter(goes_first).map(|other| other.name.clone()).collect()
    }

    /// A dependent that was not planned is left alone, unless an output that it reads has changed.
    async fn admits(&self, stack: &Stack) -> bool {
        let has_work = self.plans.with_work().any(|name| *name == stack.name);
        if !has_work && !self.turns.dependents.contains(&stack.name) {
            return true;
        }
        let done = self.done.borrow().clone();
        let blocker = self.turns.blocker(&stack.name, &self.own, &done).await;
        let owes_a_plan =
            self.turns.unseen_outputs_of(stack).map_or(true, |sources| !sources.is_empty());
        let is_admitted = owes_a_plan || blocker.is_err() || self.plans.has_chosen(&stack.name);
        let blocker = blocker.map(|held| held.filter(|_| has_work || owes_a_plan));
        self.blockers.borrow_mut().insert(stack.name.clone(), blocker);
        is_admitted
    }

    async fn work_on(&self, stack: &Stack, worker: &Worker<'_>) -> report::Stack {
        let (bundle, repo) = (self.plans.bundle_of(&stack.name), self.applier.repo);
        let dir = bundle.map_or(&stack.dir, |bundle| &bundle.manifest.dir);
        let mut reporter = Reporter::new(repo, &stack.name, dir);
        let applied = self.apply(stack, worker, &mut reporter).await;
        let mut applied = applied.unwrap_or_else(|error| reporter.failure(&error));
        if let Some(recorder) = self.applier.journal.recorder() {
            // A follow-up plan has taken the place of the saved one.
            let bundle = bundle.filter(|_| applied.follow_up.is_none());
            let concluded = recorder.conclude_stack(stack, bundle, &applied);
            applied.diagnostics.extend(concluded.err().as_ref().map(Diagnostic::from));
        }
        applied.decide();
        // The stacks that wait for this one need only its result and its outputs.
        self.done.borrow_mut().push(report::Stack { changes: Vec::new(), ..applied.clone() });
        applied
    }

    async fn apply(
        &self,
        stack: &Stack,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<report::Stack> {
        let saved = self.plans.bundles.iter().find(|(name, _)| *name == stack.name);
        let bundle = saved
            .map(|(_, bundle)| bundle.as_ref().map_err(|error| anyhow!("{error:#}")))
            .transpose()?;
        let unplanned = || report::Stack::without_plan(&stack.name, &stack.dir, Vec::new());
        let blocker = self.blockers.borrow_mut().remove(&stack.name);
        if let Some(held) = blocker.transpose()?.flatten() {
            let planned = bundle.map_or_else(unplanned, |bundle| bundle.report.without_findings());
            return Ok(held_back(planned, held, &self.done.borrow()));
        }
        let unseen = self.turns.unseen_outputs_of(stack)?;
        let mut report = match bundle {
            Some(bundle) => {
                let report = self.apply_saved(bundle, worker, reporter).await?;
                if unseen.is_empty() || !needs_only_a_new_plan(&report) {
                    return Ok(report);
                }
                report
            }
            None if unseen.is_empty()
                && self.applier.journal.progress_elsewhere(&stack.name)?
                    == Some(Progress::Applied) =>
            {
                let applied = Applied { outcome: Outcome::AlreadyApplied, ..Applied::default() };
                return Ok(report::Stack { applied: Some(applied), ..unplanned() });
            }
            None => unplanned(),
        };
        let Some(follow_ups) = self.turns.follow_ups else {
            report
                .freshness
                .add([StaleReason { kind: StaleKind::Inputs, message: PLAN_IT_NOW.to_owned() }]);
            return Ok(report);
        };
        let occasion = Occasion {
            after: if unseen.is_empty() { stack.depends_on.clone() } else { unseen },
            is_required: self.plans.has_chosen(&stack.name),
        };
        follow_ups.run(self.applier, stack, occasion, worker).await
    }

    async fn apply_saved(
        &self,
        bundle: &Bundle,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<report::Stack> {
        let needed = self.turns.dependencies.dependencies_of(&bundle.manifest.stack);
        let may_be_read = |earlier: &report::Stack| {
            changed_outputs(earlier)
                && (reads_outputs(bundle) || needed.contains(earlier.name.as_str()))
        };
        let outputs_may_differ = self.done.borrow().iter().any(may_be_read)
            || self.turns.dependents.contains(&bundle.manifest.stack);
        let mut apply = async || {
            one_stack::apply(self.applier, bundle, outputs_may_differ, worker, reporter).await
        };
        let result = apply().await;
        let was_overtaken = match (&result, self.applier.journal.recorder()) {
            (Err(error), _) => error.is::<Overtaken>(),
            // The plan may be stale only because another job has just applied it.
            (Ok(report), Some(recorder)) if !report.freshness.reasons.is_empty() => {
                recorder.was_overtaken(bundle).await?
            }
            (Ok(_), _) => false,
        };
        // The second time, this job waits for the one that came first.
        if was_overtaken { apply().await } else { result }
    }

    /// Names the dependents that get no follow-up plan, in this job or in another.
    fn warn_of_unplanned_dependents(&self, stack: &report::Stack) -> Option<Diagnostic> {
        // No stack can have read an output that did not exist.
        let all_are_new = stack.outputs.iter().all(|output| output.action == Action::Create);
        let is_left_out = |other: &&Stack| {
            let is_followed_up = self.turns.follow_ups.is_some()
                && self.turns.rollout.waits_for(&other.name).contains(stack.name.as_str());
            other.depends_on.contains(&stack.name)
                && !(is_followed_up
                    || self.plans.has_chosen(&other.name)
                    || self.plans.unchosen.contains(&other.name))
        };
        let names: Vec<_> =
            self.turns.stacks.iter().filter(is_left_out).map(|other| code(&other.name)).collect();
        let summary = format!(
            "This stack's outputs have changed, but stacks that depend on it were not planned in this run: {}. To plan them, comment `/plangate plan` on the merged pull request, or run `plangate plan`.",
            listed(&names, 10)
        );
        (!all_are_new && !names.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary))
    }
}

fn reads_outputs(bundle: &Bundle) -> bool {
    bundle.manifest.sources.outputs.is_some()
}

/// Whether the plan is stale in a way that a dependency's new outputs can explain.
fn needs_only_a_new_plan(report: &report::Stack) -> bool {
    let mut decided = report.clone();
    decided.decide();
    let is_of_the_inputs =
        |reason: &StaleReason| matches!(reason.kind, StaleKind::Inputs | StaleKind::Config);
    decided.verdict == Verdict::Stale && report.freshness.reasons.iter().all(is_of_the_inputs)
}

/// Whether an apply, in this run or an earlier run, has changed the stack's outputs.
fn changed_outputs(stack: &report::Stack) -> bool {
    let outcome = stack.applied.as_ref().map(|applied| applied.outcome);
    !stack.outputs.is_empty() && matches!(outcome, Some(Outcome::Applied | Outcome::AlreadyApplied))
}
