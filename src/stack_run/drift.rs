//! Compares one stack's real infrastructure with its state. It never writes the state.

use anyhow::{Result, ensure};

use super::planning;
use super::prepare::PreparedStack;
use super::reporter::Reporter;
use super::state_checks::{Observed, StateChecks};
use super::worker::Worker;
use crate::engine::{self, Arguments, Cancel};
use crate::freshness;
use crate::repo::Repo;
use crate::report::{self, Diagnostic, Severity};
use crate::stack::{Stack, sources};

pub struct DriftCheck<'a> {
    pub repo: &'a Repo<'a>,
    pub refresh_only: bool,
    pub checks: &'a StateChecks<'a>,
    pub cancel: &'a Cancel,
}

impl DriftCheck<'_> {
    pub async fn check_stack(&self, stack: &Stack, worker: &Worker<'_>) -> report::Stack {
        let mut reporter = Reporter::new(self.repo, &stack.name, &stack.dir);
        let checked = self.check(stack, worker, &mut reporter).await;
        checked.unwrap_or_else(|error| reporter.failure(&error))
    }

    async fn check(
        &self,
        stack: &Stack,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<report::Stack> {
        let &Self { refresh_only, cancel, .. } = self;
        let mode =
            if refresh_only { Some("-refresh-only") } else { stack.destroy.then_some("-destroy") };
        let arguments = Arguments::new(&stack.var_files, &Vec::from_iter(mode.map(str::to_owned)))?;
        let Some((prepared, _)) =
            PreparedStack::initialised(stack, arguments, worker, reporter, cancel).await?
        else {
            return Ok(reporter.excluded());
        };
        let arguments = &prepared.workdir.arguments;
        ensure!(
            !(arguments.skips_refresh() || arguments.has("target") || arguments.has("exclude")),
            "{} stops the engine from refreshing every resource, so drift could be missed. Remove `-refresh=false`, `-target` and `-exclude` for this job",
            if prepared.workdir.unit.is_some() {
                "`TF_CLI_ARGS` or `extra_arguments`"
            } else {
                "`TF_CLI_ARGS`"
            }
        );
        let new_plan = planning::make_plan(&prepared, &worker.log, reporter).await?;
        let plan = engine::parse_shown_plan(&new_plan.json)?;
        let mut report = reporter.evaluate_drift(
            &plan,
            new_plan.plan_mode,
            &new_plan.engine_messages,
            refresh_only,
        )?;
        report.diagnostics.extend(new_plan.warnings);
        report.freshness = freshness::unchecked(&new_plan.state_now);
        // What an apply has just made would look like drift, and what it has repaired like none.
        if new_plan.state != new_plan.state_now {
            let summary = "The state changed during the drift check. Run the check again.";
            report.diagnostics.push(Diagnostic::new(Severity::Error, summary));
            return Ok(report);
        }
        let (version, contents) = (&new_plan.state_now, &new_plan.contents_now);
        let observed = Observed { stack, prepared: &prepared, version, contents, changed: &[] };
        let (sources, _) = sources::read(self.repo.survey()?, stack)?;
        let has_pending_changes = (!refresh_only).then(|| !plan.changed_addresses().is_empty());
        let found = self.checks.for_drift_check(&observed, &sources, has_pending_changes).await?;
        reporter.add_alarms(&found, &mut report);
        if !new_plan.state.exists() && report.alarms.is_empty() {
            let summary = "There is no state, so there is nothing to compare.";
            report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
        }
        Ok(report)
    }
}
