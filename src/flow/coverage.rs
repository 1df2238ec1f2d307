//! One status stands for the whole repository, so a report must cover all that a change reaches.

use anyhow::{Result, bail, ensure};

use super::project::Project;
use super::selection::Selection;
use crate::policy;
use crate::report::{self, Diagnostic, Report, Severity};
use crate::stack::Stack;

const MISSING: &str = "This stack's result is missing. If a job failed or was cancelled, re-run it. Otherwise plan every affected \
    stack and publish their reports together, or list only those to gate under `stacks` in .plangate.yml.";

impl Project<'_> {
    /// Fails for a report of the wrong code or of an earlier policy, and adds an error for each stack that it lacks.
    pub fn complete(&self, report: &mut Report) -> Result<()> {
        if let Some(mismatch) = &self.trust.wrong_checkout {
            // What was planned is not the pull request's change, and would only mislead.
            report.stacks.clear();
            bail!("{mismatch}");
        }
        self.require_current_policy(report)?;
        // It failed as a whole, and says why.
        if report.stacks.is_empty() && report.errors().next().is_some() {
            return Ok(());
        }
        let missing = self.missing_from(&report.stacks)?;
        ensure!(
            !report.stacks.is_empty() || !missing.is_empty() || self.trust.findings.is_empty(),
            "the report lacks what this change does to the policy or the list of stacks; plan again"
        );
        for stack in missing {
            let missing = vec![Diagnostic::new(Severity::Error, MISSING)];
            report.stacks.push(report::Stack::without_plan(&stack.name, &stack.dir, missing));
        }
        report.decide();
        Ok(())
    }

    pub fn require_current_policy(&self, report: &Report) -> Result<()> {
        let is_outdated = |stack: &report::Stack| {
            stack.policy_digest.is_some() && stack.policy_digest != self.trust.digest
        };
        ensure!(
            !report.stacks.iter().any(is_outdated),
            "the default branch's policy has changed since this plan was judged. To plan again, update the branch or push a commit"
        );
        Ok(())
    }

    /// A discovered stack may have been planned in any workspace.
    pub fn missing_from(&self, reported: &[report::Stack]) -> Result<Vec<Stack>> {
        let mut stacks = self.all_stacks(&Selection::default())?;
        if let Some(change) = &self.trust.change {
            stacks = self.affected(change, stacks)?.into_iter().map(|(stack, _)| stack).collect();
        }
        stacks.retain(|stack| {
            let is_listed = stack.ground == report::Ground::Listed;
            !reported
                .iter()
                .any(|one| if is_listed { one.name == stack.name } else { one.dir == stack.dir })
        });
        Ok(stacks)
    }

    /// What needs approval whatever is planned. Planned stacks carry those findings themselves.
    pub fn repository_entry(&self, plans_a_stack: bool) -> Option<report::Stack> {
        let carried = self.trust.findings.iter().filter(|_| !plans_a_stack);
        let asked = self.asked_change.iter().filter(|_| self.trust.change.is_none());
        let vanished = asked.filter_map(|change| {
            super::vanished::Vanished::by(change).finding(&self.config, false)
        });
        let entry = policy::without_plan(carried.cloned().chain(vanished).collect())?;
        Some(report::Stack { policy_digest: self.trust.digest.clone(), ..entry })
    }
}
