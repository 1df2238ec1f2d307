//! Decides what in a plan is denied, needs approval, warns or is allowed.

pub mod approval;
pub mod approvers;
pub mod arguments;
pub mod carry;
pub mod code_owners;
pub mod command;
mod condition;
pub mod guarded;
pub mod help;
mod matching;
pub mod people;
mod raw_finding;
mod rego;
mod rules;
mod state_finding;
mod subject;
pub mod unused_rules;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::civil::Date;

pub use self::condition::Condition;
pub use self::raw_finding::RawFinding;
pub use self::rego::Rego;
pub use self::rules::{Count, Defaults, Limit, Policy, Rule, Waiver};
pub use self::state_finding::StateFinding;
pub use self::subject::Verb;
pub use crate::report::rule::{BROKEN_POLICY, CONFTEST, POLICY_CHANGE, STACK_VANISHED};

use self::matching::Matcher;
use self::subject::Subject;
use crate::checks::Checked;
use crate::diff::{PlanDiff, PlanMode};
use crate::digest;
use crate::pattern::selects;
use crate::plan::Plan;
use crate::report::prose::listed;
use crate::report::rule::{ANY_CHANGE, FAILED_CHECK, MOCK_OUTPUTS, MOVED_AWAY, PARTIAL_PLAN};
use crate::report::{
    ApprovalDigests, Diagnostic, Effect, Finding, REPOSITORY, Stack, Waived, rule,
};

const NOT_WAIVABLE: [&str; 7] = [
    MOCK_OUTPUTS,
    POLICY_CHANGE,
    STACK_VANISHED,
    BROKEN_POLICY,
    MOVED_AWAY,
    PARTIAL_PLAN,
    FAILED_CHECK,
];

/// The built-in rules that a waiver can name.
pub fn waivable<'id>() -> impl Iterator<Item = &'id str> {
    rule::DEFAULTS.into_iter().chain([CONFTEST])
}

fn built_in() -> impl Iterator<Item = &'static str> {
    waivable().chain(NOT_WAIVABLE)
}

/// Whether `id` belongs to a built-in rule, so that a team's rule or limit cannot have it.
pub fn is_reserved(id: &str) -> bool {
    built_in().chain(rule::ALERT_IDS).any(|reserved| reserved == id)
}

/// Everything that [`evaluate_policy`] needs apart from the plan.
pub struct PolicyInputs<'p> {
    pub policy: &'p Policy,
    /// A rule other than `allow` also applies when it names the stack by one of these names.
    pub other_names: Vec<String>,
    /// The findings that do not come from the plan's entries: Rego's, and those about the policy itself.
    pub outside: Vec<RawFinding>,
    pub checked: &'p Checked,
    /// What asks for approval of any change at all, as in "the environment `prod`".
    pub guarding_any_change: Vec<String>,
    pub today: Date,
}

/// Adds the findings and the approval code to a stack's diff.
pub fn evaluate_policy(
    review: PlanDiff,
    plan: &Plan,
    plan_mode: PlanMode,
    inputs: PolicyInputs,
) -> Result<Stack> {
    let PolicyInputs { policy, other_names, outside, checked, guarding_any_change, today } = inputs;
    let names = [vec![review.stack.name.clone()], other_names].concat();
    let PlanDiff { mut stack, resources } = review;
    stack.cost = checked.cost.clone();
    let mut of_checks = BTreeMap::<_, Vec<_>>::new();
    for found in &checked.findings {
        of_checks.entry(found.address.as_deref()).or_default().push(found);
    }
    let waivers: Vec<_> =
        policy.waivers.iter().filter(|waiver| selects(&waiver.stacks, &stack.name)).collect();
    let (mut findings, mut to_approve) = (Vec::new(), ApprovalDigests::default());
    let mut record = |mut found: RawFinding, subject: Option<&Subject>| {
        let (in_stack, in_repository) = match subject {
            Some(subject) => ([Some(subject.digest.to_owned()), found.digest.take()], None),
            None => (
                [stack.fingerprint.clone().filter(|_| found.covers_plan), None],
                found.digest.take(),
            ),
        };
        let finding = apply_waivers(found, subject, &waivers, today);
        if finding.effect == Effect::Approve {
            to_approve.in_stack.extend(in_stack.into_iter().flatten());
            to_approve.in_repository.extend(in_repository);
        }
        let effect = finding.effect;
        findings.push(finding);
        effect
    };
    let mut matcher = Matcher::new(policy, &names);
    let mut findings_for = |subject: &Subject| {
        matcher
            .findings(subject)
            .with_context(|| format!("cannot evaluate the policy for {}", subject.shown_address))
    };
    for (change, resource) in stack.changes.iter_mut().zip(&resources) {
        let mut hazards = std::mem::take(&mut change.hazards);
        let subject = Subject::from_change(change, resource);
        let mut found = findings_for(&subject)?;
        let scanned = of_checks.remove(&Some(resource.address.as_str())).unwrap_or_default();
        found.extend(scanned.into_iter().map(|one| RawFinding::from_check(one, subject.digest)));
        let of_rules = found.into_iter().map(|found| record(found, Some(&subject))).max();
        hazards.retain_mut(|hazard| {
            hazard.effect = policy.defaults.effect_of_harm(hazard.rule);
            let is_on = hazard.effect != Effect::Allow;
            if is_on {
                hazard.effect =
                    record(RawFinding::from_hazard(hazard, subject.digest), Some(&subject));
            }
            is_on
        });
        change.effect = hazards.iter().map(|hazard| hazard.effect).chain(of_rules).max();
        change.hazards = hazards;
    }
    for (shown, real) in stack.invocations.iter().zip(&plan.invocations) {
        let subject = Subject::from_invocation(shown, real);
        for found in findings_for(&subject)? {
            record(found, Some(&subject));
        }
    }
    let fingerprint = stack.fingerprint.clone().unwrap_or_default();
    for found in exceeded_limits(&policy.limits, &stack, &names)
        .chain(
            of_checks.into_values().flatten().map(|one| RawFinding::from_check(one, &fingerprint)),
        )
        .chain(outside)
        .chain(partial_plan(plan, plan_mode))
        .chain(mock_outputs(plan_mode))
    {
        record(found, None);
    }
    if stack.has_changes() && !guarding_any_change.is_empty() {
        let message = format!("Any change in {} needs approval.", listed(&guarding_any_change, 5));
        let found = RawFinding::new(ANY_CHANGE, Effect::Approve, message);
        findings.push(apply_waivers(found, None, &[], today));
        // With a digest for each change, a merge queue can combine the approvals of pull requests.
        to_approve.in_stack.extend(stack.digests_of_changes().cloned());
    }
    findings.extend(stack.failed_checks.iter().map(|check| {
        let message = format!("the check failed. {}", check.message);
        let found = apply_waivers(
            RawFinding::new(FAILED_CHECK, Effect::Warn, message.trim_end()),
            None,
            &[],
            today,
        );
        Finding { address: Some(check.address.clone()), ..found }
    }));
    if partial_plan(plan, plan_mode).is_none()
        && !stack.diagnostics.iter().any(Diagnostic::is_error)
    {
        stack.diagnostics.extend(waivers.iter().filter_map(|waiver| {
            unused_rules::waiver_without_keys(waiver, &findings)
                .or_else(|| unused_rules::waiver(waiver, &names[0], plan))
        }));
    }
    stack.diagnostics.extend(unused_rules::misspelt_types(policy, plan));
    Ok(with_approval_code(Stack { findings, ..stack }, to_approve))
}

/// The report's entry for findings about the repository, when no stack was planned.
pub fn without_plan(found: Vec<RawFinding>) -> Option<Stack> {
    let asking = found.iter().filter(|found| found.effect == Effect::Approve);
    let in_repository = asking.filter_map(|found| found.digest.clone()).collect();
    let findings: Vec<_> =
        found.into_iter().map(|found| apply_waivers(found, None, &[], Date::MIN)).collect();
    let stack = Stack { name: REPOSITORY.to_owned(), findings, ..Stack::default() };
    (!stack.findings.is_empty()).then(|| {
        with_approval_code(stack, ApprovalDigests { in_repository, ..ApprovalDigests::default() })
    })
}

/// Gives a finding the effect that it has in this stack, with the waivers that hold today.
pub fn judge_alone(found: &StateFinding, policy: &Policy, stack: &str, today: Date) -> Finding {
    let waivers: Vec<_> =
        policy.waivers.iter().filter(|waiver| selects(&waiver.stacks, stack)).collect();
    apply_waivers(found.with_effect_from(policy), None, &waivers, today)
}

fn with_approval_code(stack: Stack, covered: ApprovalDigests) -> Stack {
    let approval_code = approval_code(&stack.name, &covered);
    Stack { approval_covers: approval_code.is_some().then_some(covered), approval_code, ..stack }
}

/// The code does not depend on which or how many rules ask for approval of a change.
fn approval_code(stack: &str, covered: &ApprovalDigests) -> Option<String> {
    let mut digests = covered.in_stack.union(&covered.in_repository).map(String::as_str).peekable();
    digests.peek().is_some().then(|| digest::of_parts([stack].into_iter().chain(digests)))
}

fn mock_outputs(plan_mode: PlanMode) -> Option<RawFinding> {
    let message = "The plan was built on `mock_outputs`, so its values are not real and plangate will not apply it. \
        Apply the units that this unit depends on, and then plan again.";
    plan_mode.mocked.then(|| RawFinding::new(MOCK_OUTPUTS, Effect::Warn, message))
}

fn apply_waivers(
    found: RawFinding,
    subject: Option<&Subject>,
    waivers: &[&Waiver],
    today: Date,
) -> Finding {
    let RawFinding { rule, mut effect, mut message, is_hazard, .. } = found;
    let covering =
        waivers.iter().filter(|waiver| effect != Effect::Allow && waiver.covers(&rule, subject));
    let (mut waived, mut waiver_expired) = (None, false);
    match covering.max_by_key(|waiver| waiver.expires) {
        Some(waiver) if waiver.expires >= today => {
            effect = Effect::Allow;
            waived =
                Some(Waived { reason: waiver.reason.clone(), expires: waiver.expires.to_string() });
        }
        Some(waiver) => {
            waiver_expired = true;
            message += &format!(" (Its waiver expired on {}.)", waiver.expires);
        }
        None => {}
    }
    let address = subject.map(|subject| subject.shown_address.to_owned());
    Finding {
        rule,
        effect,
        address,
        deposed: subject.and_then(|subject| subject.deposed).map(str::to_owned),
        message,
        waived,
        waiver_expired,
        hazard: is_hazard,
    }
}

fn exceeded_limits(
    limits: &[Limit],
    stack: &Stack,
    names: &[String],
) -> impl Iterator<Item = RawFinding> {
    limits.iter().filter(|limit| names.iter().any(|name| selects(&limit.stacks, name))).filter_map(
        |limit| {
            let message = format!(
                "{} {}",
                limit.excess_in(stack)?,
                limit.message.as_deref().unwrap_or_default()
            );
            Some(RawFinding::new(&limit.id, limit.effect, message.trim_end()))
        },
    )
}

fn partial_plan(plan: &Plan, plan_mode: PlanMode) -> Option<RawFinding> {
    [
        (plan_mode.ignores_code, "The plan was made with `-refresh-only` or `-invoke`, so it leaves out every change to the code. Applying it records the drift in the state."),
        (plan_mode.targeted, "The plan was made with `-target`, so it may leave changes out."),
        (plan_mode.excluded, "The plan was made with `-exclude`, so it may leave changes out."),
        (plan_mode.unrefreshed, "The plan was made with `-refresh=false`, so it was not compared with the real infrastructure."),
        (plan.incomplete, "The engine says that the plan leaves changes out (targeted or deferred)."),
    ]
    .into_iter()
    .find_map(|(applies, message)| applies.then(|| RawFinding::new(PARTIAL_PLAN, Effect::Warn, message)))
}

#[cfg(test)]
mod tests;
