//! One status stands for the whole repository, so a report must cover every stack that a change
//! affects.

use anyhow::{Result, bail, ensure};

use super::removed_stacks::RemovedStacks;
use super::{Repo, not_planned};
use crate::policy;
use crate::report::{self, Diagnostic, Effect, Report, Severity};
use crate::stack::Stack;

const MISSING: &str = "This stack's result is missing. If a job failed or was cancelled, re-run it. Otherwise plan every affected \
    stack and publish their reports together, or list only the stacks that plangate should check under `stacks` in .plangate.yml.";

/// Adds an error for each affected stack that the report lacks. Fails if the wrong code was
/// planned, or the plan was checked against an earlier policy.
pub fn complete(repo: &Repo, report: &mut Report) -> Result<()> {
    if let Some(mismatch) = &repo.trust.wrong_checkout {
        // What was planned is not the pull request's change, and would only mislead.
        report.stacks.clear();
        bail!("{mismatch}");
    }
    require_current_policy(repo, report)?;
    let failed_as_a_whole = report.stacks.is_empty() && report.errors().next().is_some();
    if failed_as_a_whole {
        return Ok(());
    }
    let missing = missing_stacks(repo, &report.stacks)?;
    let has_findings = || anyhow::Ok(repository_entry(repo, false, None)?.is_some());
    ensure!(
        !report.stacks.is_empty() || !missing.is_empty() || !has_findings()?,
        "this pull request changes the policy, the list of stacks or a root module that is no stack, but the report does not show that. Plan again"
    );
    for stack in missing {
        let missing = vec![Diagnostic::new(Severity::Error, MISSING)];
        report.stacks.push(report::Stack::without_plan(&stack.name, &stack.dir, missing));
    }
    report.decide();
    Ok(())
}

/// A mistyped pattern turns a rule or a check off, so the reviewers must see it, and not only the log.
pub fn warn_of_unused_patterns(repo: &Repo, report: &mut Report) {
    let has_changes = report.stacks.iter().any(report::Stack::has_changes);
    let Some(Ok(stacks)) = has_changes.then(|| repo.stacks().all()) else { return };
    for summary in repo.stacks().unused_patterns(&stacks) {
        if report.diagnostics.iter().all(|earlier| earlier.summary != summary) {
            report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
        }
    }
}

pub fn require_current_policy(repo: &Repo, report: &Report) -> Result<()> {
    let is_outdated = |stack: &report::Stack| {
        stack.policy_digest.is_some() && stack.policy_digest != repo.trust.policy_digest
    };
    ensure!(
        !report.stacks.iter().any(is_outdated),
        "the default branch's policy has changed since this plan was checked. To plan again, update the branch or push a commit"
    );
    Ok(())
}

/// The affected stacks that are not among `reported`.
pub fn missing_stacks(repo: &Repo, reported: &[report::Stack]) -> Result<Vec<Stack>> {
    let mut stacks = repo.stacks().all()?;
    if let Some(change) = &repo.trust.change {
        let affected = change.affected(repo.survey()?, stacks);
        stacks = affected.into_iter().map(|(stack, _)| stack).collect();
    }
    stacks.retain(|stack| {
        // A discovered stack may have been planned in any workspace, and so under any name.
        let is_listed = stack.reason == report::StackReason::Listed;
        !reported
            .iter()
            .any(|one| if is_listed { one.name == stack.name } else { one.dir == stack.dir })
    });
    Ok(stacks)
}

/// A report entry for the findings about the change as a whole. If a stack is planned, its own
/// entry has the findings about the code under review.
/// `var_files` are those of the command line, as [`not_planned::in_change`] takes them.
pub fn repository_entry(
    repo: &Repo,
    plans_a_stack: bool,
    var_files: Option<&[String]>,
) -> Result<Option<report::Stack>> {
    let mut under_review = Vec::new();
    if !plans_a_stack {
        under_review.extend(repo.trust.findings.iter().cloned());
        let loose = not_planned::in_change(repo, var_files)?;
        let loose = loose.iter().map(|found| found.with_effect_from(&repo.config.gate.policy));
        under_review.extend(loose.filter(|found| found.effect != Effect::Allow));
    }
    let requested = repo.requested_change.as_ref().filter(|_| repo.trust.change.is_none());
    let removed =
        requested.and_then(|change| RemovedStacks::by(change).finding(&repo.config, false));
    let entry = policy::without_plan(under_review.into_iter().chain(removed).collect());
    Ok(entry.map(|mut entry| {
        repo.add_requirements(&mut entry);
        report::Stack { policy_digest: repo.trust.policy_digest.clone(), ..entry }
    }))
}
