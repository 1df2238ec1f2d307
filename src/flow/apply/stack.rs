//! One stack: is the plan fresh, allowed and approved? Only then does the engine get it.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::consent::Consent;
use super::execute::Execution;
use super::ledger::{Entry, Ledger};
use super::queued::Queued;
use crate::bundle::{Bundle, Manifest};
use crate::engine::{Arguments, Cancel};
use crate::flow::judge::Judge;
use crate::flow::parallel::Seat;
use crate::flow::planner;
use crate::flow::project::Project;
use crate::flow::reopen::Reopened;
use crate::plan::Saved;
use crate::report::{self, Applied, Outcome, Verdict};
use crate::{files, freshness};

pub struct Applier<'a> {
    pub project: &'a Project<'a>,
    pub consent: Consent<'a>,
    pub ledger: Ledger<'a>,
    /// For a merge from the queue.
    pub queued: Option<Queued>,
    /// A person has chosen these plans, so those without changes are applied too.
    pub was_asked_for_all: bool,
    pub out: &'a Path,
    pub cancel: &'a Cancel,
}

impl Applier<'_> {
    /// Whether the engine gets this plan even if it changes no resource and no output. It may still
    /// change the state, by encrypting it or renaming a provider's alias, and no plan shows that.
    ///
    /// A merge must not fail over a stack that it leaves alone, whatever has happened there.
    pub fn applies_without_changes(&self, bundle: &Bundle) -> Result<bool> {
        let Manifest { dir, sources, arguments, .. } = &bundle.manifest;
        let merged = self.project.trust.base.as_ref();
        Ok(self.was_asked_for_all
            || merged.is_some_and(|merged| !merged.touched(dir, sources).is_empty())
            || Arguments::parse(arguments.clone())?.has("refresh-only"))
    }

    /// `outputs_may_differ` says that a stack which it depends on has been applied with new outputs.
    pub async fn one(
        &self,
        bundle: &Bundle,
        outputs_may_differ: bool,
        seat: &Seat<'_>,
        judge: &mut Judge<'_>,
    ) -> Result<report::Stack> {
        let Manifest { stack, mocked, .. } = &bundle.manifest;
        let is_wanted = bundle.report.has_changes() || self.applies_without_changes(bundle)?;
        if !(is_wanted || outputs_may_differ || *mocked) {
            return Ok(untouched(bundle, Outcome::NothingToApply));
        }
        let earlier = self.ledger.last(bundle).await?;
        if earlier == Some(Entry::Applied)
            || self.queued.as_ref().is_some_and(|queued| queued.superseded.contains(stack))
        {
            return Ok(untouched(bundle, Outcome::AlreadyApplied));
        }
        ensure!(
            !self.queued.as_ref().is_some_and(|queued| queued.unfinished.contains(stack)),
            "the apply of another merge is still running here, or has failed, and this plan would repeat it. \
             Re-run this job once that has ended well, or ask for a new plan"
        );
        let reopened = Reopened::new(self.project, bundle, seat, judge, self.cancel).await?;
        let is_stale = !reopened.freshness.reasons.is_empty();
        let is_untried = matches!(earlier, None | Some(Entry::NotStarted));
        if is_stale && !(self.may_replan(&reopened) && is_untried) {
            return Ok(reopened.report());
        }
        ensure!(
            is_untried,
            "an apply of this plan has started before, and is running, failed or could not store its state. \
             A plan is never applied twice: make sure that the state is whole, then plan again"
        );
        ensure!(
            reopened.bench.workdir.unsaved_state().is_none(),
            "the stack's folder has an `errored.tfstate` from an earlier apply. Store it with `state push`, remove it, and plan again"
        );
        let json = match reopened.file.json(&reopened.bench.workdir).await {
            Err(_) if is_stale => return Ok(reopened.report()),
            json => json?,
        };
        let plan = planner::parse(&json)?;
        let circumstances = planner::circumstances(
            Saved::read(&bundle.plan)?.as_ref(),
            &reopened.bench.workdir.arguments,
        );
        let mut report = self
            .consent
            .count(judge.plan(&plan, circumstances, &[]).await?, bundle, self.project)
            .await?;
        report.freshness = reopened.freshness.clone();
        if report.verdict != Verdict::Pass {
            return Ok(report);
        }
        if !is_stale {
            reopened
                .look_for_drift(
                    Some(&plan),
                    self.project.config.gate.apply().drift,
                    &seat.log,
                    judge,
                    &mut report,
                )
                .await?;
        }
        if !report.freshness.reasons.is_empty() {
            return if self.may_replan(&reopened) {
                self.replan(&reopened, &plan, report, &seat.log, judge).await
            } else {
                Ok(report)
            };
        }
        // After the drift check, whose refresh may have written them anew.
        for (path, content) in &bundle.produced {
            files::write_inside(&self.project.root, path, content)
                .context("cannot put back a file that planning produced")?;
        }
        Execution {
            applier: self,
            reopened: &reopened,
            file: &reopened.file,
            plan: &plan,
            state: &bundle.manifest.snapshot.state,
        }
        .run(report, &seat.log, judge)
        .await
    }
}

fn untouched(bundle: &Bundle, outcome: Outcome) -> report::Stack {
    report::Stack {
        applied: Some(Applied { outcome, ..Applied::default() }),
        freshness: freshness::unchecked(&bundle.manifest.snapshot.state),
        hints: Vec::new(),
        ..bundle.report.unjudged()
    }
}
