//! Gathers the facts about one stack's saved plan, and carries out the result of [`decide`].

use anyhow::{Context, Result, bail};

use super::applier::Applier;
use super::decide::{Decision, Facts, RestoredStack, Stop, decide};
use super::execute::Execution;
use super::replan;
use super::tip_plan::TipPlanner;
use crate::bundle::Bundle;
use crate::config::OnStale;
use crate::plan::{Plan, Saved};
use crate::policy::StateFinding;
use crate::repo::StackFilter;
use crate::report::{self, Applied, Outcome, Progress};
use crate::stack_run::planning;
use crate::stack_run::reporter::Reporter;
use crate::stack_run::restore::RestoredPlan;
use crate::stack_run::state_checks::{Observed, StateChecks};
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
    let recorder = applier.journal.recorder();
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
            || bundle.manifest.mocked
            || !bundle.manifest.state_findings.is_empty(),
        replanning_is_allowed: !applier.is_before_merge()
            && (settings.on_stale == OnStale::Replan || applier.is_for_queue()),
        history: None,
        // A receipt is this person's own, and a plan that changes no resource leaves no trace.
        is_confirmed_live: (recorder.is_none() || bundle.report.changes.is_empty()).then_some(true),
        stack: None,
        verdict: None,
        has_drifted: None,
        destroys_are_wanted: None,
    };
    if decide(&facts) == Decision::Undecided {
        facts.history = Some(applier.journal.history(bundle).await?);
    }
    if let Decision::Stop(stop) = decide(&facts) {
        return stopped_early(stop, &facts, applier, bundle);
    }

    let restored = RestoredPlan::new(bundle, worker, reporter, applier.cancel).await?;
    let tip = TipPlanner { applier, restored: &restored, worker };
    if let Some(history) = facts.history.filter(|history| history.says_it_is_live()) {
        facts.is_confirmed_live = Some(tip.confirms_live(history.may_be_undone).await?);
    }
    if let Decision::Stop(stop) = decide(&facts) {
        return stopped_early(stop, &facts, applier, bundle);
    }
    facts.stack = Some(facts_about(&restored));
    if let Decision::Stop(stop) = decide(&facts) {
        return stopped(stop, restored.report());
    }

    let workdir = &restored.prepared.workdir;
    let json = match restored.file.json(workdir).await {
        // The change that makes the plan stale may also keep the engine from reading it.
        _ if restored.stored.is_none() => return Ok(restored.report()),
        Err(_) if !restored.freshness.reasons.is_empty() => return Ok(restored.report()),
        json => json?,
    };
    let plan = engine::parse_shown_plan(&json)?;
    let plan_mode = planning::plan_mode(Saved::read(&bundle.plan)?.as_ref(), &workdir.arguments);
    reporter.state_findings = state_findings(applier, &restored, &plan).await?;
    reporter.checked_before = bundle.manifest.checked.clone();
    let evaluated = reporter.evaluate_plan(&plan, plan_mode, &[]).await?;
    let mut report = applier.approvals.count(evaluated, bundle, repo).await?;
    report.flags = bundle.report.flags.clone();
    facts.verdict = Some(report.verdict);
    report.freshness = restored.freshness.clone();

    if decide(&facts) == Decision::Undecided {
        restored.look_for_drift(Some(&plan), settings.drift, log, reporter, &mut report).await?;
        facts.has_drifted = Some(!report.freshness.reasons.is_empty());
        // Terragrunt may have used mock outputs for the refresh.
        facts.stack = Some(facts_about(&restored));
    }
    if decide(&facts) == Decision::Undecided {
        let withdrawn = tip.withdrawn(&plan, reporter).await?;
        facts.destroys_are_wanted = Some(withdrawn.is_none());
        report.freshness.add(withdrawn);
    }

    match decide(&facts) {
        Decision::Undecided => bail!(
            "plangate could not decide whether to apply this plan. This is a bug; please report it"
        ),
        Decision::Stop(stop) => stopped(stop, report),
        Decision::Replan => replan::run(&tip, &plan, report, reporter).await,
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

async fn state_findings(
    applier: &Applier<'_>,
    restored: &RestoredPlan<'_>,
    plan: &Plan<'_>,
) -> Result<Vec<StateFinding>> {
    let (repo, planned) = (applier.repo, &restored.bundle.manifest.state_findings);
    let (version, contents) = restored.stored.as_ref().context("cannot read the stack's state")?;
    let observed = Observed {
        stack: &restored.stack(repo),
        prepared: &restored.prepared,
        version,
        contents,
        changed: &plan.changed_addresses(),
    };
    let store = applier.journal.recorder().map(|recorder| recorder.store);
    StateChecks::new(repo, store, &StackFilter::default()).for_apply(&observed, planned).await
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
        Stop::Stale | Stop::NotAllowed | Stop::DestroyIsWithdrawn => return Ok(report),
        Stop::NothingToApply => Outcome::NothingToApply,
        Stop::AlreadyApplied => Outcome::AlreadyApplied,
        Stop::HistoryIsWrong => bail!(
            "the record says that this plan or a newer one was applied, but a fresh plan still has its changes. Either another apply has undone it, the state was restored, or the record was edited. Make a recovery plan"
        ),
        Stop::Locked(holder) => bail!(
            "pull request {holder} holds the lock on this stack. Plan again once it is merged, or once someone has commented `/plangate unlock` there"
        ),
        Stop::OtherApplyIsUnfinished => bail!(
            "another merge's apply of this stack is still running or has failed, and this plan would repeat its changes. If that apply succeeds, re-run this job. Otherwise make a recovery plan"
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

/// Stops before the plan's freshness matters.
fn stopped_early(
    stop: Stop,
    facts: &Facts,
    applier: &Applier,
    bundle: &Bundle,
) -> Result<report::Stack> {
    let unchecked = report::Stack {
        freshness: freshness::unchecked(&bundle.manifest.snapshot.state),
        hints: Vec::new(),
        ..bundle.report.without_findings()
    };
    let mut report = stopped(stop, unchecked)?;
    let is_skipped = facts.history.is_some_and(|history| {
        history.is_superseded && history.progress != Some(Progress::Applied)
    });
    let live = applier
        .journal
        .recorder()
        .filter(|_| is_skipped)
        .and_then(|recorder| recorder.entry(bundle).live);
    if let Some((applied, live)) = report.applied.as_mut().zip(live) {
        applied.superseded_by = Some(live.commit);
    }
    Ok(report)
}
