//! Decides what in a plan is denied, needs approval, warns or is allowed.

pub mod approval;
pub mod carry;
pub mod command;
mod condition;
pub mod guarded;
mod matching;
mod rego;
mod rules;
mod subject;
pub mod unused_rules;

use anyhow::{Context, Result};
use jiff::civil::Date;

pub use self::condition::Condition;
pub use self::rego::Rego;
pub use self::rules::{Count, Defaults, Limit, Policy, Rule, Waiver};
pub use self::subject::Verb;

use self::matching::Matcher;
use self::subject::Subject;
use crate::diff::{PlanMode, Review};
use crate::digest;
use crate::pattern::selects;
use crate::plan::Plan;
use crate::report::{Covered, Diagnostic, Effect, Finding, REPOSITORY, Stack, Waived, rule};

pub const CONFTEST: &str = "conftest";
pub const POLICY_CHANGE: &str = "policy-change";
pub const BROKEN_POLICY: &str = "broken-policy";
pub const STACK_VANISHED: &str = "stack-vanished";
const MOCK_OUTPUTS: &str = "mock-outputs";
const MOVED_AWAY: &str = "moved-away";
const PARTIAL_PLAN: &str = "partial-plan";
const FAILED_CHECK: &str = "failed-check";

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

/// No rule or limit of a team's may have this id.
pub fn is_reserved(id: &str) -> bool {
    built_in().chain(rule::OF_ALERTS).any(|reserved| reserved == id)
}

/// A finding, before it is tied to a resource and before waivers.
#[derive(Clone)]
pub struct Found {
    pub rule: String,
    pub effect: Effect,
    pub message: String,
    /// When it is about no one change, an approval of it covers this digest, the whole plan, or both.
    pub digest: Option<String>,
    pub covers_plan: bool,
}

/// What a stack is judged by, beside its plan.
pub struct Setting<'p> {
    pub policy: &'p Policy,
    /// A rule that tightens applies when it names the stack by one of these, too.
    pub other_names: Vec<String>,
    /// The findings that do not come from the plan's entries: Rego's, and those about the policy itself.
    pub outside: Vec<Found>,
    pub today: Date,
}

impl Found {
    pub fn new(rule: &str, effect: Effect, message: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            effect,
            message: message.into(),
            digest: None,
            covers_plan: true,
        }
    }
}

/// Adds the findings and the approval code to a reviewed stack.
pub fn evaluate_policy(
    review: Review,
    plan: &Plan,
    plan_mode: PlanMode,
    setting: Setting,
) -> Result<Stack> {
    let Setting { policy, other_names, outside, today } = setting;
    let names = [vec![review.stack.name.clone()], other_names].concat();
    let Review { mut stack, resources } = review;
    let waivers: Vec<_> =
        policy.waivers.iter().filter(|waiver| selects(&waiver.stacks, &stack.name)).collect();
    let (mut findings, mut to_approve, mut effects) = (Vec::new(), Covered::default(), Vec::new());
    let mut record = |mut found: Found, subject: Option<&Subject>| {
        let (in_stack, in_repository) = match subject {
            Some(subject) => (Some(subject.digest.to_owned()), None),
            None => (stack.fingerprint.clone().filter(|_| found.covers_plan), found.digest.take()),
        };
        let finding = waived(found, subject, &waivers, today);
        if finding.effect == Effect::Approve {
            to_approve.in_stack.extend(in_stack);
            to_approve.in_repository.extend(in_repository);
        }
        let effect = finding.effect;
        findings.push(finding);
        effect
    };
    let changes = stack
        .changes
        .iter()
        .zip(&resources)
        .map(|(change, resource)| Subject::of_change(change, resource));
    let invocations = stack
        .invocations
        .iter()
        .zip(&plan.invocations)
        .map(|(shown, real)| Subject::of_invocation(shown, real));
    let mut matcher = Matcher::new(policy, &names);
    for subject in changes.chain(invocations) {
        let found = matcher
            .findings(&subject)
            .with_context(|| format!("cannot judge {}", subject.shown_address))?;
        effects.push(found.into_iter().map(|found| record(found, Some(&subject))).max());
    }
    for found in exceeded(&policy.limits, &stack, &names)
        .chain(outside)
        .chain(partial(plan, plan_mode))
        .chain(mocked(plan_mode))
    {
        record(found, None);
    }
    findings.extend(stack.failed_checks.iter().map(|check| {
        let message = format!("the check failed. {}", check.message);
        let found =
            waived(Found::new(FAILED_CHECK, Effect::Warn, message.trim_end()), None, &[], today);
        Finding { address: Some(check.address.clone()), ..found }
    }));
    stack.changes.iter_mut().zip(effects).for_each(|(change, effect)| change.effect = effect);
    if partial(plan, plan_mode).is_none() && !stack.diagnostics.iter().any(Diagnostic::is_error) {
        stack.diagnostics.extend(
            waivers.iter().filter_map(|waiver| unused_rules::waiver(waiver, &names[0], plan)),
        );
    }
    stack.diagnostics.extend(unused_rules::misspelt_types(policy, plan));
    Ok(awaiting(Stack { findings, ..stack }, to_approve))
}

/// The entry for findings about the repository, when no plan is there to carry them.
pub fn without_plan(found: Vec<Found>) -> Option<Stack> {
    let asking = found.iter().filter(|found| found.effect == Effect::Approve);
    let in_repository = asking.filter_map(|found| found.digest.clone()).collect();
    let findings: Vec<_> =
        found.into_iter().map(|found| waived(found, None, &[], Date::MIN)).collect();
    let stack = Stack { name: REPOSITORY.to_owned(), findings, ..Stack::default() };
    (!stack.findings.is_empty())
        .then(|| awaiting(stack, Covered { in_repository, ..Covered::default() }))
}

fn awaiting(stack: Stack, covered: Covered) -> Stack {
    let approval_code = approval_code(&stack.name, &covered);
    Stack { approval_covers: approval_code.is_some().then_some(covered), approval_code, ..stack }
}

/// It does not depend on which or how many rules ask for approval of a change.
fn approval_code(stack: &str, covered: &Covered) -> Option<String> {
    let mut digests = covered.in_stack.union(&covered.in_repository).map(String::as_str).peekable();
    digests.peek().is_some().then(|| digest::of_parts([stack].into_iter().chain(digests)))
}

fn mocked(plan_mode: PlanMode) -> Option<Found> {
    let message = "The plan was built on `mock_outputs`, so its values are not the real ones, and it is never applied. \
        Once the units that it depends on are applied, plan it again.";
    plan_mode.mocked.then(|| Found::new(MOCK_OUTPUTS, Effect::Warn, message))
}

fn waived(found: Found, subject: Option<&Subject>, waivers: &[&Waiver], today: Date) -> Finding {
    let Found { rule, mut effect, mut message, .. } = found;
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
    }
}

fn exceeded(limits: &[Limit], stack: &Stack, names: &[String]) -> impl Iterator<Item = Found> {
    limits.iter().filter(|limit| names.iter().any(|name| selects(&limit.stacks, name))).filter_map(
        |limit| {
            let (name, count) = limit.count.of(stack.counts);
            let message = format!(
                "{count} to {name}, and the limit is {}. {}",
                limit.max,
                limit.message.as_deref().unwrap_or_default()
            );
            (count > limit.max).then(|| Found::new(&limit.id, limit.effect, message.trim_end()))
        },
    )
}

fn partial(plan: &Plan, plan_mode: PlanMode) -> Option<Found> {
    [
        (plan_mode.ignores_code, "The plan was made with `-refresh-only` or `-invoke`, so it leaves out every change to the code. Applying it stores in the state what has changed outside the code."),
        (plan_mode.targeted, "The plan was made with `-target`, so it may leave changes out."),
        (plan_mode.excluded, "The plan was made with `-exclude`, so it may leave changes out."),
        (plan_mode.unrefreshed, "The plan was made with `-refresh=false`, so it has not seen the real infrastructure."),
        (plan.incomplete, "The engine says that the plan leaves changes out (targeted or deferred)."),
    ]
    .into_iter()
    .find_map(|(applies, message)| applies.then(|| Found::new(PARTIAL_PLAN, Effect::Warn, message)))
}

#[cfg(test)]
mod tests;
