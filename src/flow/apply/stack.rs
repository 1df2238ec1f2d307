//! One stack: is the plan fresh, allowed and approved? Only then does the engine get it.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::consent::Consent;
use super::execute::Execution;
use super::ledger::{Entry, Ledger};
use crate::bundle::{Bundle, Manifest};
use crate::config::OnStale;
use crate::engine::Cancel;
use crate::flow::judge::Judge;
use crate::flow::planner::{self, Made};
use crate::flow::project::Project;
use crate::flow::reopen::Reopened;
use crate::flow::saved::Bundles;
use crate::freshness::{self, drift::Blocking, reviewed::Comparison};
use crate::plan::{Action, Plan, Saved};
use crate::report::prose::{code, listed};
use crate::report::{
    self, Applied, Diagnostic, Outcome, Question, Report, Severity, StaleKind, Verdict,
};
use crate::{console, files};

pub struct Applier<'a> {
    pub project: &'a Project<'a>,
    pub consent: Consent<'a>,
    pub ledger: Ledger<'a>,
    pub out: &'a Path,
    pub cancel: &'a Cancel,
}

impl Applier<'_> {
    /// One stack's refusal or failure does not stop the others.
    pub async fn all(&self, bundles: Bundles) -> Report {
        let mut stacks = Vec::new();
        for (name, bundle) in bundles {
            let mut judge = Judge::new(
                self.project,
                &name,
                bundle.as_ref().map_or(".", |bundle| &bundle.manifest.dir),
            );
            let applied = async { self.one(&bundle?, &mut judge).await }.await;
            stacks.push(applied.unwrap_or_else(|error| judge.failure(&error)));
        }
        Report::new(Question::Apply, stacks)
    }

    async fn one(&self, bundle: &Bundle, judge: &mut Judge<'_>) -> Result<report::Stack> {
        // A pull request must not fail over a stack that it leaves alone, whatever has happened there.
        // One that edits it may be a revert, with no changes only for as long as the state stood still.
        let Manifest { dir, sources, .. } = &bundle.manifest;
        let is_edited = self
            .project
            .trust
            .base
            .as_ref()
            .is_some_and(|merged| !merged.touched(dir, sources).is_empty());
        if !bundle.report.has_changes()
            && !is_edited
            && matches!(self.ledger, Ledger::Commit { .. })
        {
            return Ok(untouched(bundle, Outcome::NothingToApply));
        }
        let earlier = self.ledger.last(bundle).await?;
        if earlier == Some(Entry::Applied) {
            return Ok(untouched(bundle, Outcome::AlreadyApplied));
        }
        let reopened = Reopened::new(self.project, bundle, judge, self.cancel).await?;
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
            !reopened.workdir.unsaved_state().exists(),
            "the stack's folder has an `errored.tfstate` from an earlier apply. Store it with `state push`, remove it, and plan again"
        );
        let json = match reopened.file.json(&reopened.workdir).await {
            Err(_) if is_stale => return Ok(reopened.report()),
            json => json?,
        };
        let plan = planner::parse(&json)?;
        let circumstances = planner::circumstances(
            Saved::read(&bundle.plan)?.as_ref(),
            &reopened.workdir.arguments,
        );
        let mut report = self
            .consent
            .count(
                judge.plan(&plan, circumstances, &[])?,
                bundle,
                &self.project.config.gate.approvers,
            )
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
                    judge,
                    &mut report,
                )
                .await?;
        }
        if !report.freshness.reasons.is_empty() {
            return if self.may_replan(&reopened) {
                self.replan(&reopened, &plan, report, judge).await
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
        .run(report, judge)
        .await
    }

    /// Never onto another state, or with tools that cannot read the reviewed plan.
    fn may_replan(&self, reopened: &Reopened) -> bool {
        self.project.config.gate.apply().on_stale == OnStale::Replan
            && !reopened.is_stale_by(&[StaleKind::Backend, StaleKind::Workspace, StaleKind::Engine])
            && !(reopened.is_stale_by(&[StaleKind::Lineage])
                && reopened.bundle.manifest.snapshot.state.exists())
    }

    /// `reviewed` has passed, and `report` is its report.
    async fn replan(
        &self,
        reopened: &Reopened<'_>,
        reviewed: &Plan<'_>,
        mut report: report::Stack,
        judge: &Judge<'_>,
    ) -> Result<report::Stack> {
        console::note(&format!("{}: the plan is stale, so it is made again", report.name));
        let Made { file, json, state, state_now, circumstances, said, .. } =
            planner::make(&reopened.workdir, &report.name, &reopened.module).await?;
        let plan = planner::parse(&json)?;
        let (mut unreviewed, redactor) = (
            Comparison(&reopened.edits).unreviewed(reviewed, &plan)?,
            judge.redactor(&[reviewed, &plan])?,
        );
        // What was reviewed as a loss or an overwrite is another one once its object has changed.
        let mut drifted = reopened.drifted(reviewed, &plan, Blocking::Conflicting).await?;
        drifted.retain(|one| one.reason(Blocking::Conflicting, &redactor).is_some());
        let changed = plan
            .resources
            .iter()
            .filter(|resource| resource.change.action != Action::NoOp)
            .map(|resource| &resource.address);
        unreviewed.extend(
            changed.filter(|address| drifted.iter().any(|one| one.address == *address)).cloned(),
        );
        unreviewed.sort();
        unreviewed.dedup();
        if !unreviewed.is_empty() {
            let addresses: Vec<_> =
                unreviewed.iter().map(|address| code(&redactor.address(address))).collect();
            let summary = format!(
                "A new plan was made and not applied: what it does to {} was not reviewed.",
                listed(&addresses, 10)
            );
            report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
            return Ok(report);
        }
        // Its changes are among the approved ones, but a rule may still deny what is now known of them.
        let mut new = report::Stack {
            approvals: report.approvals,
            freshness: freshness::compare_states(&state, &state_now),
            ..judge.plan(&plan, circumstances, &said)?
        };
        new.decide();
        if new.verdict != Verdict::Pass {
            return Ok(new);
        }
        let mut new =
            Execution { applier: self, reopened, file: &file, plan: &plan, state: &state }
                .run(new, judge)
                .await?;
        new.applied.iter_mut().for_each(|applied| applied.replanned = true);
        Ok(new)
    }
}

fn untouched(bundle: &Bundle, outcome: Outcome) -> report::Stack {
    let planned = bundle.report.clone();
    report::Stack {
        applied: Some(Applied { outcome, ..Applied::default() }),
        freshness: freshness::unchecked(&bundle.manifest.snapshot.state),
        findings: Vec::new(),
        diagnostics: Vec::new(),
        hints: Vec::new(),
        approval_code: None,
        ..planned
    }
}
