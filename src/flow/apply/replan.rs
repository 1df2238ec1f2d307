//! Makes a stale plan again, and applies the new one if nothing in it is unreviewed.

use anyhow::Result;

use super::execute::Execution;
use super::stack::Applier;
use crate::config::OnStale;
use crate::console::Log;
use crate::flow::judge::Judge;
use crate::flow::planner::{self, Made};
use crate::flow::reopen::Reopened;
use crate::freshness::{self, drift::Blocking, replanned::Replanned, reviewed::Comparison};
use crate::plan::Plan;
use crate::report::prose::{code, listed};
use crate::report::{self, Diagnostic, Severity, StaleKind, Verdict};

impl Applier<'_> {
    /// Never onto another state, or with tools that cannot read the reviewed plan.
    pub(super) fn may_replan(&self, reopened: &Reopened) -> bool {
        let manifest = &reopened.bundle.manifest;
        (self.project.config.gate.apply().on_stale == OnStale::Replan || self.queued.is_some())
            && !(manifest.mocked || reopened.bench.workdir.has_mocked())
            && !reopened.is_stale_by(&[StaleKind::Backend, StaleKind::Workspace, StaleKind::Engine])
            && !(reopened.is_stale_by(&[StaleKind::Lineage]) && manifest.snapshot.state.exists())
    }

    /// `reviewed` has passed, and `report` is its report.
    pub(super) async fn replan(
        &self,
        reopened: &Reopened<'_>,
        reviewed: &Plan<'_>,
        mut report: report::Stack,
        log: &Log,
        judge: &mut Judge<'_>,
    ) -> Result<report::Stack> {
        log.say("the plan is stale, so it is made again");
        let Made { file, json, state, state_now, circumstances, said, warnings, .. } =
            planner::make(self.project, &reopened.bench, log, judge).await?;
        let plan = planner::parse(&json)?;
        // Its changes are among the approved ones, but a rule may still deny what is now known of them.
        let mut new = report::Stack {
            approvals: report.approvals.clone(),
            freshness: freshness::compare_states(&state, &state_now),
            ..judge.plan(&plan, circumstances, &said).await?
        };
        // The apply adds the workbench's own warnings.
        new.diagnostics
            .extend(warnings.into_iter().filter(|one| !reopened.bench.warnings.contains(one)));
        let replanned = Replanned {
            comparison: Comparison(&reopened.edits),
            reviewed,
            plan: &plan,
            report: &new,
            drifted: &reopened.drifted(reviewed, &plan, Blocking::Conflicting).await?,
            may_finish: self.queued.is_some(),
        };
        let unreviewed = replanned.unreviewed(&judge.redactor(&[reviewed, &plan])?)?;
        if !unreviewed.is_empty() {
            let addresses: Vec<_> = unreviewed.iter().map(|address| code(address)).collect();
            let summary = format!(
                "A new plan was made and not applied: what it does to {} was not reviewed.",
                listed(&addresses, 10)
            );
            report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
            return Ok(report);
        }
        new.decide();
        if new.verdict != Verdict::Pass {
            return Ok(new);
        }
        let mut new =
            Execution { applier: self, reopened, file: &file, plan: &plan, state: &state }
                .run(new, log, judge)
                .await?;
        new.applied.iter_mut().for_each(|applied| applied.replanned = true);
        Ok(new)
    }
}
