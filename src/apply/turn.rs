//! Whether a stack's turn has come: the stacks that it waits for are applied, in this job or in another.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::applier::Applier;
use super::follow_up::FollowUpPlans;
use super::recorder::WAITS_FOR_RUNNING_APPLY;
use super::saved_plans::SavedPlans;
use crate::order::Order;
use crate::report::prose::code;
use crate::report::{self, Diagnostic, Held, Progress, Severity, Verdict};
use crate::rollout::Rollout;
use crate::stack::{self, Stack};
use crate::{console, poll};

/// plangate waits up to this multiple of `PLANGATE_WAIT` for another job to start on a stack.
const WAITS_FOR_OTHER_JOB: u32 = 5;

pub struct Turns<'a> {
    applier: &'a Applier<'a>,
    plans: &'a SavedPlans,
    /// Only a job on the default branch makes follow-up plans.
    pub follow_ups: Option<&'a FollowUpPlans<'a>>,
    /// Every stack of the repository.
    pub stacks: Vec<Stack>,
    pub rollout: Rollout,
    pub dependencies: Order,
    /// The stacks whose dependencies may get new outputs in this rollout.
    pub dependents: BTreeSet<String>,
}

impl<'a> Turns<'a> {
    pub fn new(
        applier: &'a Applier<'a>,
        plans: &'a SavedPlans,
        follow_ups: Option<&'a FollowUpPlans<'a>>,
    ) -> Result<Self> {
        let stacks = applier.repo.stacks().all()?;
        let (rollout, dependencies) =
            (applier.repo.stacks().rollout(&stacks), stack::order_of(&stacks)?);
        let is_dependent = |stack: &&Stack| {
            let needed = dependencies.dependencies_of(&stack.name);
            plans.changing_outputs.iter().any(|name| needed.contains(name.as_str()))
        };
        let dependents =
            stacks.iter().filter(is_dependent).map(|stack| stack.name.clone()).collect();
        Ok(Self { applier, plans, follow_ups, stacks, rollout, dependencies, dependents })
    }

    /// The dependencies whose applies have changed outputs which the stack has not been planned with.
    pub fn unseen_outputs_of(&self, stack: &Stack) -> Result<Vec<String>> {
        let Some((follow_ups, recorder)) = self.follow_ups.zip(self.applier.journal.recorder())
        else {
            return Ok(Vec::new());
        };
        let (earlier, mut changed) = (self.rollout.waits_for(&stack.name), Vec::new());
        let is_source = |name: &&String| {
            self.dependents.contains(&stack.name) && earlier.contains(name.as_str())
        };
        for source in stack.depends_on.iter().filter(is_source) {
            changed.extend(follow_ups.is_owed(recorder, stack, source)?.then(|| source.clone()));
        }
        Ok(changed)
    }

    /// Why the stack must not be applied now. `own` are the names of this job's stacks, and `done` their
    /// results so far. It waits for a while for the stacks of other jobs.
    pub async fn blocker(
        &self,
        name: &str,
        own: &[Stack],
        done: &[report::Stack],
    ) -> Result<Option<Held>> {
        let mut earlier = self.rollout.waits_for(name);
        let is_in_the_way = |other: &&report::Stack| {
            earlier.contains(other.name.as_str())
                && (other.verdict != Verdict::Pass || other.awaits_command())
        };
        if let Some(cause) = done.iter().find(is_in_the_way) {
            return Ok(Some(Held {
                by: cause.name.clone(),
                verdict: cause.verdict.max(Verdict::NeedsApproval),
            }));
        }
        earlier.retain(|other| own.iter().all(|stack| stack.name != *other));
        let Some(recorder) = self.applier.journal.recorder() else {
            return Ok(self.open_elsewhere(&earlier)?.into_iter().next().map(held_by));
        };
        if self.open_elsewhere(&earlier)?.is_empty() {
            return Ok(None);
        }
        let (start, wait) = (Instant::now(), recorder.patience()?);
        let is_decided = async || {
            recorder.store.refresh().await?;
            let open = self.open_elsewhere(&earlier)?;
            let has_stopped = |(_, progress): &&(String, Option<Progress>)| match progress {
                None => {
                    start.elapsed() >= wait * WAITS_FOR_OTHER_JOB
                        && open.iter().all(|one| one.1.is_none())
                }
                Some(progress) => *progress != Progress::Started,
            };
            let Some((first, _)) = open.first() else { return Ok(Some(None)) };
            let stopped = open.iter().find(has_stopped).cloned();
            if stopped.is_none() {
                console::note(&format!("{name}: waiting for {first}, which another job applies"));
            }
            Ok(stopped.map(Some))
        };
        let pauses = poll::growing_pauses(Duration::from_secs(30), wait * WAITS_FOR_RUNNING_APPLY);
        let stopped = match poll::until_some(pauses, self.applier.cancel, is_decided).await? {
            Some(decided) => decided,
            None => self.open_elsewhere(&earlier)?.into_iter().next(),
        };
        Ok(stopped.map(held_by))
    }

    /// Those of these stacks that the rollout must still get through, each with how far it has come.
    fn open_elsewhere(&self, names: &BTreeSet<&str>) -> Result<Vec<(String, Option<Progress>)>> {
        let mut open = Vec::new();
        for stack in self.stacks.iter().filter(|stack| names.contains(stack.name.as_str())) {
            let owes_a_plan = !self.unseen_outputs_of(stack)?.is_empty();
            if owes_a_plan || self.plans.unchosen.contains(&stack.name) {
                let progress = self.applier.journal.progress_elsewhere(&stack.name)?;
                let unfinished = progress.filter(|progress| *progress != Progress::Applied);
                open.extend(
                    (owes_a_plan || progress != Some(Progress::Applied))
                        .then(|| (stack.name.clone(), unfinished)),
                );
            }
        }
        Ok(open)
    }
}

fn held_by((by, progress): (String, Option<Progress>)) -> Held {
    let awaits_command = progress == Some(Progress::Proposed);
    Held { by, verdict: if awaits_command { Verdict::NeedsApproval } else { Verdict::Error } }
}

/// The report of a stack that is held back. `planned` is what it would have done.
pub fn held_back(planned: report::Stack, held: Held, done: &[report::Stack]) -> report::Stack {
    let severity = if held.verdict == Verdict::Error { Severity::Error } else { Severity::Warning };
    // The dependency may be held back itself, or be left to another job.
    let here = done.iter().find(|stack| stack.name == held.by);
    let cause = match (here, held.verdict) {
        (Some(cause), _) if cause.held.is_some() => "has not been applied",
        (None, Verdict::NeedsApproval) => "has a new plan that waits for `/plangate apply`",
        (Some(cause), _) if cause.awaits_command() => {
            "has a new plan that waits for `/plangate apply`"
        }
        (Some(_), Verdict::Error) => "failed",
        (Some(_), Verdict::NeedsApproval) => "needs approval",
        (Some(_), Verdict::Denied) => "is denied by policy",
        (Some(_), Verdict::Stale) => "has a stale plan",
        _ => "has not been applied",
    };
    let summary =
        format!("{} is held back because {} {cause}.", code(&planned.name), code(&held.by));
    let mut stack = report::Stack { held: Some(held), ..planned };
    stack.freshness.status = report::FreshnessStatus::Unchecked;
    stack.diagnostics.push(Diagnostic::new(severity, summary));
    stack
}
