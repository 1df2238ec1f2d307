//! Replaces a stale plan with a new plan, and applies that if all its changes were reviewed.

use std::collections::BTreeSet;

use anyhow::Result;

use super::decide::{Decision, decide_on_destroys};
use super::execute::Execution;
use super::tip_plan::TipPlanner;
use crate::checks::Check;
use crate::engine;
use crate::freshness::{self, drift::Blocking, replanned::Replanned, reviewed::Comparison};
use crate::plan::Plan;
use crate::report::prose::{code, listed};
use crate::report::{self, Diagnostic, Effect, Severity, Verdict};
use crate::stack_run::planning::{self, NewPlan};
use crate::stack_run::reporter::Reporter;

/// `reviewed` is the saved plan, which policy allows, and `report` is its report.
pub async fn run(
    tip: &TipPlanner<'_>,
    reviewed: &Plan<'_>,
    mut report: report::Stack,
    reporter: &mut Reporter<'_>,
) -> Result<report::Stack> {
    let (applier, restored, log) = (tip.applier, tip.restored, &tip.worker.log);
    log.say("the plan is stale, so plangate is planning again");
    let NewPlan { file, json, state, state_now, plan_mode, engine_messages, warnings, .. } =
        planning::make_plan(&restored.prepared, log, reporter).await?;
    let plan = engine::parse_shown_plan(&json)?;
    // The new plan's changes were approved, but a rule may still deny values that were unknown
    // before.
    let mut new = report::Stack {
        approvals: report.approvals.clone(),
        flags: report.flags.clone(),
        freshness: freshness::compare_states(&state, &state_now),
        ..reporter.evaluate_plan(&plan, plan_mode, &engine_messages).await?
    };
    for requirement in &mut new.requirements {
        let met = report
            .requirements
            .iter()
            .find(|old| old.asked_by == requirement.asked_by && old.people == requirement.people);
        requirement.approved_by = met.map(|old| old.approved_by.clone()).unwrap_or_default();
    }
    // The approvals of a merge queue and of `--approve` come with no requirements.
    if report.is_approved() && report.requirements.is_empty() {
        new.requirements.clear();
    }
    if has_new_findings(&new, &report, &applier.repo.config.gate.checks) {
        new.approvals.clear();
        applier.repo.add_requirements(&mut new);
    }
    // The apply adds the warnings from preparing the stack.
    new.diagnostics
        .extend(warnings.into_iter().filter(|one| !restored.prepared.warnings.contains(one)));
    let replanned = Replanned {
        comparison: Comparison(&restored.edits),
        reviewed,
        plan: &plan,
        report: &new,
        drifted: &restored.drifted(reviewed, &plan, Blocking::Conflicting).await?,
        may_finish: applier.is_for_queue(),
    };
    let unreviewed = replanned.unreviewed(&reporter.redactor(&[reviewed, &plan])?)?;
    if !unreviewed.is_empty() {
        let addresses: Vec<_> = unreviewed.iter().map(|address| code(address)).collect();
        let summary = format!(
            "plangate made a new plan but did not apply it, because its changes to {} were not reviewed.",
            listed(&addresses, 10)
        );
        report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
        return Ok(report);
    }
    new.decide();
    if new.verdict != Verdict::Pass {
        return Ok(new);
    }
    let withdrawn = tip.withdrawn(&plan, reporter).await?;
    if decide_on_destroys(Some(withdrawn.is_none())) != Decision::Apply {
        new.freshness.add(withdrawn);
        return Ok(new);
    }
    let mut new = Execution { applier, restored, file: &file, plan: &plan, state: &state }
        .run(new, log, reporter)
        .await?;
    new.applied.iter_mut().for_each(|applied| applied.replanned = true);
    Ok(new)
}

/// Whether the new plan asks for an approval that the reviewed plan did not ask for. One check has many
/// rules of its own, which only its messages tell apart.
fn has_new_findings(new: &report::Stack, reviewed: &report::Stack, checks: &[Check]) -> bool {
    let asking = |stack: &report::Stack| {
        let findings = stack.findings.iter().filter(|one| one.effect == Effect::Approve);
        BTreeSet::from_iter(findings.map(|one| {
            let is_of_check = checks.iter().any(|check| check.id == one.rule);
            (one.rule.clone(), one.address.clone(), is_of_check.then(|| one.message.clone()))
        }))
    };
    !asking(new).is_subset(&asking(reviewed))
}
