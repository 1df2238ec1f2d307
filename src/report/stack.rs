//! One stack's part of the report.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Applied, Change, Counts, Diagnostic, Drift, Effect, FailedCheck, Finding, FollowUp, Hint,
    Invocation, Output, Requirement, Turn, Verdict,
};

/// The name of the entry that holds findings about the repository when no stack was planned.
pub const REPOSITORY: &str = "(repository)";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stack {
    pub name: String,
    /// Relative to the repository root, with `/`.
    #[serde(default)]
    pub dir: String,
    /// The file that SARIF points to when an alert has no location of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub main_file: Option<String>,
    pub verdict: Verdict,
    /// The stack is a Terragrunt unit that is excluded from runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub excluded: bool,
    pub counts: Counts,
    /// Destructive changes come first.
    pub changes: Vec<Change>,
    #[serde(default)]
    pub outputs: Vec<Output>,
    #[serde(default)]
    pub invocations: Vec<Invocation>,
    #[serde(default)]
    pub failed_checks: Vec<FailedCheck>,
    pub findings: Vec<Finding>,
    /// What a check estimates that the plan costs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    pub hints: Vec<Hint>,
    pub drift: Vec<Drift>,
    /// The report comes from `plangate drift`. `changes` then leaves out the changes that only undo drift.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub checked_for_drift: bool,
    /// Differences between the state and reality that no apply would undo. Only `plangate drift` sets this.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub state_only: Vec<Drift>,
    /// What `plangate drift` has found wrong with the stack's state or its applies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alarms: Vec<Finding>,
    pub freshness: Freshness,
    pub diagnostics: Vec<Diagnostic>,
    pub fingerprint: Option<String>,
    pub approval_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_covers: Option<ApprovalDigests>,
    /// The approvals that count. Only a published report has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approvals_needed: Option<u32>,
    /// Each `approval` that applies. The top-level one is added when approvals are counted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Requirement>,
    /// The stacks that the finding `stack-vanished` is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed_stacks: Vec<String>,
    /// On a pull request, the digest of the default branch's policy that the plan was checked against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy_digest: Option<String>,
    /// Set by `plangate apply`, unless it refused to apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied: Option<Applied>,
    /// Set by `plangate apply` when another stack kept this stack from being applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<FollowUp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_merge: Option<BeforeMerge>,
    /// The `-replace` and `-target` flags that a comment has asked for. For a recovery plan, and with
    /// `apply.when: before-merge`, also the workflow's flags that leave changes out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cost {
    /// It is negative if the plan saves money.
    pub monthly_difference: f64,
    pub currency: String,
}

/// Only a plan under `apply.when: before-merge` has this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BeforeMerge {
    /// The id of the saved plan, and the digest of the state's address. The record knows the plan by them.
    pub plan: Option<String>,
    pub state_address: Option<String>,
    /// The pull request changes how a stack is run, so only its merge may apply it.
    pub is_left_to_merge: bool,
    /// Only a published report has `is_applied` and `locked_by`.
    pub is_applied: bool,
    /// The other pull request that holds the stack's lock.
    pub locked_by: Option<u64>,
}

/// The digests that an approval code is made of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ApprovalDigests {
    pub in_stack: BTreeSet<String>,
    /// The digests of findings that are the same in every stack.
    pub in_repository: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Held {
    pub by: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    /// The approver's login.
    pub by: String,
    /// The URL of the approving comment or review.
    pub url: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Freshness {
    pub status: FreshnessStatus,
    pub reasons: Vec<StaleReason>,
    /// The serial of the state that the plan was made against, if known. 0 means that there is no state yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FreshnessStatus {
    Fresh,
    Stale,
    #[default]
    Unchecked,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StaleReason {
    pub kind: StaleKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StaleKind {
    Lineage,
    Serial,
    Backend,
    Workspace,
    Engine,
    Config,
    Inputs,
    LockFile,
    Base,
    Drift,
}

impl Stack {
    pub fn without_plan(name: &str, dir: &str, diagnostics: Vec<Diagnostic>) -> Self {
        Self { name: name.to_owned(), dir: dir.to_owned(), diagnostics, ..Self::default() }
    }

    /// Sets the verdict to the worst one that applies.
    pub fn decide(&mut self) {
        let of_policy = match self.findings.iter().map(|finding| finding.effect).max() {
            Some(Effect::Deny) => Verdict::Denied,
            Some(Effect::Approve) if !self.is_approved() => Verdict::NeedsApproval,
            Some(Effect::Approve | Effect::Warn | Effect::Allow) | None => Verdict::Pass,
        };
        let others = [
            self.diagnostics.iter().any(Diagnostic::is_error).then_some(Verdict::Error),
            self.held.as_ref().map(|held| held.verdict),
            self.before_merge.as_ref().and_then(|one| one.locked_by).map(|_| Verdict::Denied),
            (self.awaits_command() && self.follow_up.as_ref().is_some_and(|one| one.is_required))
                .then_some(Verdict::NeedsApproval),
            (!self.found_drift().is_empty() || !self.alarms.is_empty()).then_some(Verdict::Drifted),
            (self.freshness.status == FreshnessStatus::Stale).then_some(Verdict::Stale),
        ];
        self.verdict = others.into_iter().flatten().fold(of_policy, Ord::max);
    }

    /// A copy with only what the plan would do: no findings, diagnostics or approval code.
    pub fn without_findings(&self) -> Self {
        let mut stack = Self {
            findings: Vec::new(),
            diagnostics: Vec::new(),
            approval_code: None,
            approval_covers: None,
            requirements: Vec::new(),
            removed_stacks: Vec::new(),
            turn: None,
            before_merge: None,
            ..self.clone()
        };
        for change in &mut stack.changes {
            change.effect = None;
            change.hazards.clear();
        }
        stack
    }

    /// A plan that lacks the base branch's newer commits would undo them. Nobody wrote those changes,
    /// and they cannot be told from the pull request's own, so only the reason is kept.
    pub fn drop_plan_of_outdated_code(&mut self) {
        if self.freshness.reasons.iter().any(|reason| reason.kind == StaleKind::Base) {
            let errors = self.diagnostics.iter().filter(|one| one.is_error()).cloned().collect();
            *self = Self {
                main_file: self.main_file.take(),
                freshness: self.freshness.clone(),
                policy_digest: self.policy_digest.take(),
                ..Self::without_plan(&self.name, &self.dir, errors)
            };
            self.decide();
        }
    }

    pub fn is_repository(&self) -> bool {
        self.name == REPOSITORY && self.dir.is_empty()
    }

    pub fn is_approved(&self) -> bool {
        self.approvals.len() >= self.approvals_needed.unwrap_or(1).max(1) as usize
            && self.requirements.iter().all(|requirement| requirement.missing() == 0)
    }

    /// The approval code, if the stack is waiting for approval.
    pub fn pending_approval_code(&self) -> Option<&String> {
        self.approval_code.as_ref().filter(|_| self.verdict == Verdict::NeedsApproval)
    }

    /// The drift that `plangate drift` found. Drift that is shown beside a plan does not affect the verdict.
    pub fn found_drift(&self) -> &[Drift] {
        if self.checked_for_drift { &self.drift } else { &[] }
    }

    /// The changes to review. A drift check has none, since its changes are not about to be applied.
    pub fn planned_changes(&self) -> &[Change] {
        if self.checked_for_drift { &[] } else { &self.changes }
    }

    pub fn digests_of_changes(&self) -> impl Iterator<Item = &String> {
        let outputs = self.outputs.iter().map(|output| &output.digest);
        let invocations = self.invocations.iter().map(|invocation| &invocation.digest);
        self.changes.iter().map(|change| &change.digest).chain(outputs).chain(invocations)
    }

    pub fn has_changes(&self) -> bool {
        !(self.changes.is_empty() && self.outputs.is_empty() && self.invocations.is_empty())
    }
}

impl Freshness {
    pub fn add(&mut self, reasons: impl IntoIterator<Item = StaleReason>) {
        self.reasons.extend(reasons);
        if !self.reasons.is_empty() {
            self.status = FreshnessStatus::Stale;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Report;

    fn needing_approval() -> Stack {
        let stored = include_str!("../../tests/fixtures/stored/v1/report.json");
        Report::parse(stored).unwrap().stacks.remove(0)
    }

    #[test]
    fn being_held_never_makes_a_verdict_milder() {
        let held_by = |verdict| {
            let mut stack =
                Stack { held: Some(Held { by: "a".to_owned(), verdict }), ..needing_approval() };
            stack.decide();
            stack.verdict
        };
        assert_eq!([Verdict::Pass, Verdict::Drifted].map(held_by), [Verdict::NeedsApproval; 2]);
        assert_eq!(held_by(Verdict::Stale), Verdict::Stale);
    }

    #[test]
    fn a_change_without_findings_is_neither_allowed_nor_denied() {
        let mut stack = needing_approval();
        stack.changes[0].effect = Some(Effect::Deny);
        assert!(stack.without_findings().changes.iter().all(|change| change.effect.is_none()));
    }
}
