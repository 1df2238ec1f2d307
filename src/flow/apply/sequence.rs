//! Several stacks, each after those that it depends on. One that is not applied holds back only its
//! dependents.

use anyhow::Result;

use super::ledger::Entry;
use super::stack::Applier;
use crate::bundle::Bundle;
use crate::engine;
use crate::flow::judge::Judge;
use crate::flow::parallel::Seat;
use crate::flow::saved::Plans;
use crate::flow::selection::Selection;
use crate::report::prose::{code, listed};
use crate::report::{self, Action, Diagnostic, Held, Outcome, Question, Report, Severity, Verdict};
use crate::stack;

impl Applier<'_> {
    pub async fn all(&self, Plans { mut bundles, unchosen }: Plans) -> Result<Report> {
        let order = stack::order_of(&self.project.all_stacks(&Selection::default())?)?;
        // What is being removed goes before that which it uses.
        let is_removal =
            |name: &str| self.project.configured(name).is_some_and(|stack| stack.destroy);
        let needs = |later: &str, earlier: &str| match (is_removal(later), is_removal(earlier)) {
            (false, removal) => !removal && order.dependencies_of(later).contains(earlier),
            (true, _) => order.dependencies_of(earlier).contains(later),
        };
        // Where no `depends-on` says so, one that reads outputs most likely depends on one that reads none.
        let reads_outputs = |bundle: &Bundle| bundle.manifest.sources.outputs.is_some();
        bundles.sort_by_cached_key(|(name, bundle)| {
            let depth = order.depth(name).cast_signed();
            (
                is_removal(name),
                if is_removal(name) { -depth } else { depth },
                bundle.as_ref().is_ok_and(reads_outputs),
            )
        });
        let plugin_cache =
            (bundles.len() > 1).then(|| engine::plugin_cache(&self.project.root, 0)).transpose()?;
        let mut done: Vec<report::Stack> = Vec::new();
        for (name, bundle) in bundles {
            let mut judge = Judge::new(
                self.project,
                &name,
                bundle.as_ref().map_or(".", |bundle| &bundle.manifest.dir),
            );
            let applied = async {
                let bundle = bundle?;
                let stopped = done.iter().filter(|earlier| earlier.verdict != Verdict::Pass);
                let stopped = stopped
                    .filter(|earlier| bundle.report.has_changes() && needs(&name, &earlier.name));
                let mut held = stopped
                    .map(|earlier| Held { by: earlier.name.clone(), verdict: earlier.verdict })
                    .next();
                let mut outputs_may_differ = done.iter().any(|earlier| {
                    changed_outputs(earlier)
                        && (reads_outputs(&bundle) || needs(&name, &earlier.name))
                });
                for other in unchosen.iter().filter(|other| needs(&name, other)) {
                    outputs_may_differ = true;
                    if self.ledger.latest(other).await? != Some(Entry::Applied) {
                        held = held.or(Some(Held { by: other.clone(), verdict: Verdict::Error }));
                    }
                }
                match held {
                    Some(held) => Ok(held_back(&bundle.report, held)),
                    None => {
                        let seat =
                            Seat { plugin_cache: plugin_cache.clone(), ..Seat::alone(&name) };
                        self.one(&bundle, outputs_may_differ, &seat, &mut judge).await
                    }
                }
            };
            let mut applied = applied.await.unwrap_or_else(|error| judge.failure(&error));
            applied.decide();
            done.push(applied);
        }
        let planned: Vec<_> = done.iter().map(|stack| stack.name.clone()).chain(unchosen).collect();
        for stack in done.iter_mut().filter(|stack| changed_outputs(stack)) {
            let is_new = |output: &report::Output| output.action == Action::Create;
            let left = order
                .dependents(&stack.name)
                .filter(|name| !planned.contains(name) && !stack.outputs.iter().all(is_new));
            let left: Vec<_> = left.map(|name| code(name)).collect();
            let summary = format!(
                "Its outputs have changed. {} may use them, and had no plan here; make one.",
                listed(&left, 10)
            );
            stack
                .diagnostics
                .extend((!left.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)));
        }
        Ok(Report::new(Question::Apply, done))
    }
}

/// In this run or in an earlier one.
fn changed_outputs(stack: &report::Stack) -> bool {
    let outcome = stack.applied.as_ref().map(|applied| applied.outcome);
    !stack.outputs.is_empty() && matches!(outcome, Some(Outcome::Applied | Outcome::AlreadyApplied))
}

fn held_back(planned: &report::Stack, held: Held) -> report::Stack {
    let severity = if held.verdict == Verdict::Error { Severity::Error } else { Severity::Warning };
    let summary = format!("Not applied: it comes after {}, which was not applied.", code(&held.by));
    let mut stack = report::Stack { held: Some(held), ..planned.unjudged() };
    stack.freshness.status = report::FreshnessStatus::Unchecked;
    stack.diagnostics.push(Diagnostic::new(severity, summary));
    stack
}
