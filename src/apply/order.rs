//! Applies several stacks, each after its dependencies. A stack that is not applied holds back only
//! the stacks that depend on it.

use anyhow::{Result, anyhow};

use super::applier::Applier;
use super::one_stack;
use super::recorder::Overtaken;
use super::saved_plans::SavedPlans;
use crate::bundle::Bundle;
use crate::order::Order;
use crate::repo::Repo;
use crate::report::prose::{code, listed};
use crate::report::{self, Action, Diagnostic, Held, Outcome, Question, Report, Severity, Verdict};
use crate::stack_run::reporter::Reporter;
use crate::stack_run::worker::Worker;
use crate::{engine, stack};

pub async fn apply_all(applier: &Applier<'_>, plans: SavedPlans) -> Result<Report> {
    let (SavedPlans { mut bundles, unchosen }, repo) = (plans, applier.repo);
    let stacks = repo.stacks().all()?;
    let order = ApplyOrder { repo, dependencies: stack::order_of(&stacks)? };
    bundles.sort_by_cached_key(|(name, bundle)| order.rank(name, bundle.as_ref().ok()));
    let plugin_cache =
        (bundles.len() > 1).then(|| engine::plugin_cache(repo.root(), 0)).transpose()?;
    let mut done: Vec<report::Stack> = Vec::new();
    for (name, bundle) in bundles {
        let dir = bundle.as_ref().map_or(".", |bundle| &bundle.manifest.dir);
        let mut reporter = Reporter::new(repo, &name, dir);
        let applied = async {
            let bundle = bundle.as_ref().map_err(|error| anyhow!("{error:#}"))?;
            let mut held = order.held_by(bundle, &done);
            let mut outputs_may_differ = order.may_read_new_outputs(bundle, &done);
            // Another job applies these stacks, and must have finished them before this stack is
            // applied.
            for other in unchosen.iter().filter(|other| order.comes_after(&name, other)) {
                outputs_may_differ = true;
                if !applier.journal.is_applied(other).await? {
                    held = held.or(Some(Held { by: other.clone(), verdict: Verdict::Error }));
                }
            }
            if let Some(held) = held {
                return Ok(held_back(&bundle.report, held, &done));
            }
            let worker = Worker { plugin_cache: plugin_cache.clone(), ..Worker::alone(&name) };
            let mut apply = async || {
                one_stack::apply(applier, bundle, outputs_may_differ, &worker, &mut reporter).await
            };
            match apply().await {
                // The second time, this job waits for the one that came first.
                Err(error) if error.is::<Overtaken>() => apply().await,
                applied => applied,
            }
        };
        let mut applied = applied.await.unwrap_or_else(|error| reporter.failure(&error));
        if let Some(recorder) = applier.journal.recorder() {
            let concluded = recorder.conclude_stack(bundle.as_ref().ok(), &applied);
            applied.diagnostics.extend(concluded.err().as_ref().map(Diagnostic::from));
        }
        applied.decide();
        done.push(applied);
    }
    let planned: Vec<_> = done.iter().map(|stack| stack.name.clone()).chain(unchosen).collect();
    for stack in done.iter_mut().filter(|stack| changed_outputs(stack)) {
        stack.diagnostics.extend(order.warn_of_unplanned_dependents(stack, &planned));
    }
    Ok(Report::new(Question::Apply, done))
}

/// The order of the dependencies, except that a stack with `destroy: true` goes before the stacks
/// that it uses.
struct ApplyOrder<'a> {
    repo: &'a Repo<'a>,
    dependencies: Order,
}

impl ApplyOrder<'_> {
    fn is_destroyed(&self, name: &str) -> bool {
        self.repo.stacks().configured(name).is_some_and(|stack| stack.destroy)
    }

    /// The sort key. Even without `depends-on`, a stack that reads outputs goes after the stacks
    /// that read none, since it probably depends on them.
    fn rank(&self, name: &str, bundle: Option<&Bundle>) -> (bool, isize, bool) {
        let (is_destroyed, depth) =
            (self.is_destroyed(name), self.dependencies.depth(name).cast_signed());
        (is_destroyed, if is_destroyed { -depth } else { depth }, bundle.is_some_and(reads_outputs))
    }

    fn comes_after(&self, later: &str, earlier: &str) -> bool {
        if self.is_destroyed(later) {
            self.dependencies.dependencies_of(earlier).contains(later)
        } else {
            !self.is_destroyed(earlier)
                && self.dependencies.dependencies_of(later).contains(earlier)
        }
    }

    fn held_by(&self, bundle: &Bundle, done: &[report::Stack]) -> Option<Held> {
        let mut not_applied = done.iter().filter(|earlier| earlier.verdict != Verdict::Pass);
        let cause = not_applied.find(|earlier| {
            bundle.report.has_changes() && self.comes_after(&bundle.manifest.stack, &earlier.name)
        })?;
        Some(Held { by: cause.name.clone(), verdict: cause.verdict })
    }

    fn may_read_new_outputs(&self, bundle: &Bundle, done: &[report::Stack]) -> bool {
        done.iter().filter(|earlier| changed_outputs(earlier)).any(|earlier| {
            reads_outputs(bundle) || self.comes_after(&bundle.manifest.stack, &earlier.name)
        })
    }

    fn warn_of_unplanned_dependents(
        &self,
        stack: &report::Stack,
        planned: &[String],
    ) -> Option<Diagnostic> {
        // No stack can have read an output that did not exist.
        let all_are_new = stack.outputs.iter().all(|output| output.action == Action::Create);
        let unplanned =
            self.dependencies.dependents(&stack.name).filter(|name| !planned.contains(name));
        let names: Vec<_> = unplanned.map(|name| code(name)).collect();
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

/// Whether an apply, in this run or an earlier run, has changed the stack's outputs.
fn changed_outputs(stack: &report::Stack) -> bool {
    let outcome = stack.applied.as_ref().map(|applied| applied.outcome);
    !stack.outputs.is_empty() && matches!(outcome, Some(Outcome::Applied | Outcome::AlreadyApplied))
}

fn held_back(planned: &report::Stack, held: Held, done: &[report::Stack]) -> report::Stack {
    let severity = if held.verdict == Verdict::Error { Severity::Error } else { Severity::Warning };
    // The dependency may be held back itself, or be left to another job.
    let has_run_here = done.iter().any(|stack| stack.name == held.by && stack.held.is_none());
    let cause = match held.verdict {
        Verdict::Error if has_run_here => "failed",
        Verdict::NeedsApproval if has_run_here => "needs approval",
        Verdict::Denied if has_run_here => "is denied by policy",
        Verdict::Stale if has_run_here => "has a stale plan",
        _ => "has not been applied",
    };
    let summary =
        format!("{} is held back because {} {cause}.", code(&planned.name), code(&held.by));
    let mut stack = report::Stack { held: Some(held), ..planned.without_findings() };
    stack.freshness.status = report::FreshnessStatus::Unchecked;
    stack.diagnostics.push(Diagnostic::new(severity, summary));
    stack
}
