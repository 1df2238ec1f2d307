//! Gathers the facts about one stack's saved plan, and carries out the result of [`decide`].

use anyhow::{Context, Result, bail};

use super::applier::Applier;
use super::decide::{Decision, Facts, History, RestoredStack, Stop, decide};
use super::execute::Execution;
use super::replan;
use crate::bundle::Bundle;
use crate::config::OnStale;
use crate::plan::Saved;
use crate::report::{self, Applied, Outcome};
use crate::stack_run::planning;
use crate::stack_run::reporter::Reporter;
use crate::stack_run::restore::RestoredPlan;
use crate::stack_run::worker::Worker;
use crate::{engine, files, freshness};

/// `outputs_may_differ` says that a stack which this one depends on has been applied with new outputs.
pub async fn apply(
    applier: &Applier<'_>,
    bundle: &Bundle,
    outputs_may_differ: bool,
    worker: &Worker<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<report::Stack> {
    let (repo, log) = (applier.repo, &worker.log);
    let settings = repo.config.gate.apply();
    let decide = |facts: &Facts| {
        let decision = decide(facts);
        tracing::debug!(stack = bundle.manifest.stack, ?facts, ?decision, "decided on the apply");
        decision
    };

    let mut facts = Facts {
        has_work: bundle.report.has_changes()
            || applier.applies_without_changes(bundle)?
            || outputs_may_differ
            || bundle.manifest.mocked,
        replanning_is_allowed: settings.on_stale == OnStale::Replan || applier.queue.is_some(),
        history: None,
        stack: None,
        verdict: None,
        has_drifted: None,
    };
    if decide(&facts) == Decision::Undecided {
        facts.history = Some(history(applier, bundle).await?);
    }
    if let Decision::Stop(stop) = decide(&facts) {
        return stopped(stop, unchecked_report(bundle));
    }

    let restored = RestoredPlan::new(bundle, worker, reporter, applier.cancel).await?;
    facts.stack = Some(facts_about(&restored));
    if let Decision::Stop(stop) = decide(&facts) {
        return stopped(stop, restored.report());
    }

    let workdir = &restored.prepared.workdir;
    let json = match restored.file.json(workdir).await {
        // The change that makes the plan stale may also keep the engine from reading it.
        Err(_) if !restored.freshness.reasons.is_empty() => return Ok(restored.report()),
        json => json?,
    };
    let plan = engine::parse_shown_plan(&json)?;
    let plan_mode = planning::plan_mode(Saved::read(&bundle.plan)?.as_ref(), &workdir.arguments);
    let evaluated = reporter.evaluate_plan(&plan, plan_mode, &[]).await?;
    let mut report = applier.approvals.count(evaluated, bundle, repo).await?;
    facts.verdict = Some(report.verdict);
    report.freshness = restored.freshness.clone();

    if decide(&facts) == Decision::Undecided {
        restored.look_for_drift(Some(&plan), settings.drift, log, reporter, &mut report).await?;
        facts.has_drifted = Some(!report.freshness.reasons.is_empty());
        // Terragrunt may have used mock outputs for the refresh.
        facts.stack = Some(facts_about(&restored));
    }

    match decide(&facts) {
        Decision::Undecided => bail!(
            "plangate could not decide whether to apply this plan. This is a bug; please report it"
        ),
        Decision::Stop(stop) => stopped(stop, report),
        Decision::Replan => replan::run(applier, &restored, &plan, report, log, reporter).await,
        Decision::Apply => {
            // This comes after the drift check, whose refresh may have overwritten these files.
            for (path, content) in &bundle.produced {
                files::write_inside(repo.root(), path, content)
                    .context("cannot put back a file that planning produced")?;
            }
            let (file, state) = (&restored.file, &bundle.manifest.snapshot.state);
            let execution = Execution { applier, restored: &restored, file, plan: &plan, state };
            execution.run(report, log, reporter).await
        }
    }
}

async fn history(applier: &Applier<'_>, bundle: &Bundle) -> Result<History> {
    let (stack, queue) = (&bundle.manifest.stack, applier.queue.as_ref());
    Ok(History {
        progress: applier.progress.for_plan(bundle).await?,
        is_superseded: queue.is_some_and(|queue| queue.superseded.contains(stack)),
        other_apply_is_unfinished: queue.is_some_and(|queue| queue.unfinished.contains(stack)),
    })
}

fn facts_about(restored: &RestoredPlan) -> RestoredStack {
    let (manifest, workdir) = (&restored.bundle.manifest, &restored.prepared.workdir);
    RestoredStack {
        stale_by: restored.freshness.reasons.iter().map(|reason| reason.kind).collect(),
        was_planned_with_a_state: manifest.snapshot.state.exists(),
        uses_mocks: manifest.mocked || workdir.has_mocked(),
        has_unsaved_state: workdir.unsaved_state().is_some(),
    }
}

fn stopped(stop: Stop, report: report::Stack) -> Result<report::Stack> {
    let outcome = match stop {
        Stop::Stale | Stop::NotAllowed => return Ok(report),
        Stop::NothingToApply => Outcome::NothingToApply,
        Stop::AlreadyApplied => Outcome::AlreadyApplied,
        Stop::OtherApplyIsUnfinished => bail!(
            "the apply of another merge is still running for this stack, or has failed, and this plan would repeat its changes. Re-run this job after that apply has succeeded, or ask for a new plan"
        ),
        Stop::TriedBefore => bail!(
            "an earlier apply of this plan is still running, has failed, or could not store the state. plangate never applies a plan twice. Check that the state is complete, then plan again"
        ),
        Stop::UnsavedState => bail!(
            "an earlier apply left `errored.tfstate` in the stack's directory. Upload it with `tofu state push` or `terraform state push`, delete the file, and plan again"
        ),
    };
    Ok(report::Stack { applied: Some(Applied { outcome, ..Applied::default() }), ..report })
}

fn unchecked_report(bundle: &Bundle) -> report::Stack {
    report::Stack {
        freshness: freshness::unchecked(&bundle.manifest.snapshot.state),
        hints: Vec::new(),
        ..bundle.report.without_findings()
    }
}
