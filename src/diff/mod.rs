//! Computes what a plan changes, in the report's terms. Every text passes through the [`Redactor`] here.

pub mod applied;
mod cascade;
mod cause;
mod change;
pub mod classify_drift;
pub mod diagnostics;
pub mod drift;
mod entry;
mod hazards;
mod hints;
pub mod history;
mod plan_mode;
mod redact;
mod shown;
mod soundness;
mod tree;

use std::collections::HashMap;

use anyhow::{Context, Result};

pub use plan_mode::PlanMode;
pub use redact::{Redactor, Secrets, looks_generated, looks_secret};
pub use shown::Diffs;
pub use tree::Differ;

use self::change::Describer;
use self::entry::Entry;
use crate::digest;
use crate::plan::{self, Mode, Plan, Resource};
use crate::report::{self, Action, Counts, FailedCheck, Invocation, Output};

pub struct PlanDiff<'p, 'a> {
    /// What the plan itself says. The findings and the freshness are added later.
    pub stack: report::Stack,
    /// The unredacted entry behind each of the stack's changes, in their order.
    pub resources: Vec<&'p Resource<'a>>,
}

/// Numbers the instances whose keys are secret, since their redacted addresses are the same.
#[derive(Default)]
struct SecretKeyNumbers(HashMap<String, u32>);

impl SecretKeyNumbers {
    fn next(&mut self, real: &str, shown: &str) -> Option<u32> {
        (shown != real)
            .then(|| *self.0.entry(shown.to_owned()).and_modify(|place| *place += 1).or_default())
    }
}

pub fn compute<'p, 'a>(
    name: &str,
    plan: &'p Plan<'a>,
    plan_mode: PlanMode,
    redactor: &Redactor,
    diffs: Diffs,
) -> Result<PlanDiff<'p, 'a>> {
    let first = review_once(name, plan, plan_mode, redactor, diffs)?;
    if !redactor.search_for_counterparts() {
        return Ok(first);
    }
    // A diff has shown that another value is secret, and an earlier change may have a copy of it.
    drop(first);
    review_once(name, plan, plan_mode, redactor, diffs)
}

fn review_once<'p, 'a>(
    name: &str,
    plan: &'p Plan<'a>,
    plan_mode: PlanMode,
    redactor: &Redactor,
    diffs: Diffs,
) -> Result<PlanDiff<'p, 'a>> {
    let managed = || plan.resources.iter().filter(|resource| resource.mode == Mode::Managed);
    let mut describer = Describer::new(plan, plan_mode, redactor, diffs);
    let mut entries = Vec::with_capacity(managed().filter_map(reported_action).count());
    let mut places = SecretKeyNumbers::default();
    for resource in managed() {
        let Some(action) = reported_action(resource) else {
            // An unchanged instance is not shown, but it still takes a number.
            places.next(&resource.address, &redactor.for_digests().address(&resource.address));
            continue;
        };
        let (address, declared) = redactor.shown_and_declared(|one| one.address(&resource.address));
        let in_digest = declared.as_ref().unwrap_or(&address);
        let identity = (in_digest.as_str(), places.next(&resource.address, in_digest));
        let entry = describer.entry(resource, action, &address, identity);
        entries.push(entry.with_context(|| format!("cannot read {address}"))?);
    }
    cascade::trace(&mut entries, plan)?;
    entries.sort_by_cached_key(|Entry { change, .. }| {
        (
            !(change.holds_data && change.action.is_destructive()),
            change.action,
            change.caused_by.is_some(),
        )
    });
    let hints = hints::find(&mut entries, plan, redactor)?;
    if diffs != Diffs::Every {
        change::add_missing_diffs(&mut entries, diffs, redactor)?;
    }
    let resources = entries.iter().map(|entry| entry.resource).collect();
    let changes = entries.into_iter().map(|entry| entry.change).collect();
    let outputs =
        plan.outputs.iter().filter_map(|(name, change)| output(name, change, redactor).transpose());
    let mut stack = report::Stack {
        name: name.to_owned(),
        counts: managed().fold(Counts::default(), |sum, resource| sum + counts(resource)),
        changes,
        outputs: outputs.collect::<Result<_>>()?,
        invocations: plan
            .invocations
            .iter()
            .map(|one| invocation(one, redactor))
            .collect::<Result<_>>()?,
        failed_checks: plan
            .failed_checks
            .iter()
            .map(|check| failed_check(check, redactor))
            .collect(),
        hints,
        drift: drift::from_plan(plan, redactor)?,
        diagnostics: soundness::diagnostics(plan, plan_mode, redactor),
        ..report::Stack::default()
    };
    stack.fingerprint = Some(fingerprint(&stack));
    Ok(PlanDiff { stack, resources })
}

pub fn counts(resource: &Resource) -> Counts {
    use plan::Action::{Create, Delete, Forget, ForgetAndCreate, Replace, Update};
    let action = &resource.change.action;
    Counts {
        add: matches!(action, Create | Replace { .. } | ForgetAndCreate).into(),
        change: matches!(action, Update).into(),
        destroy: matches!(action, Delete | Replace { .. }).into(),
        replace: matches!(action, Replace { .. }).into(),
        import: resource.change.imports().into(),
        moved: resource.moved_from().is_some().into(),
        forget: matches!(action, Forget | ForgetAndCreate).into(),
    }
}

fn main_action(action: &plan::Action) -> Option<Action> {
    match action {
        plan::Action::Create => Some(Action::Create),
        plan::Action::Update => Some(Action::Update),
        plan::Action::Delete => Some(Action::Destroy),
        plan::Action::Replace { .. } => Some(Action::Replace),
        plan::Action::Forget | plan::Action::ForgetAndCreate => Some(Action::Forget),
        plan::Action::NoOp | plan::Action::Read | plan::Action::Open | plan::Action::Unknown(_) => {
            None
        }
    }
}

fn reported_action(resource: &Resource) -> Option<Action> {
    main_action(&resource.change.action)
        .or(resource.change.imports().then_some(Action::Import))
        .or(resource.moved_from().map(|_| Action::Move))
}

fn output(name: &str, change: &plan::Change, redactor: &Redactor) -> Result<Option<Output>> {
    let Some(action) = main_action(&change.action) else { return Ok(None) };
    let (before, after) = (change.before()?, change.after()?);
    let compare = |redactor| vec![Differ::new(redactor).named(name, &before, &after)];
    let (diff, pattern) = (compare(redactor), tree::pattern(&compare(redactor.for_digests())));
    let digest = digest::of_parts([name, action.name(), &pattern]);
    Ok(Some(Output { name: name.to_owned(), action, digest, diff }))
}

fn invocation(invocation: &plan::Invocation, redactor: &Redactor) -> Result<Invocation> {
    let settings = invocation.settings()?;
    let describe = |redactor: &Redactor| {
        (
            redactor.address(&invocation.address),
            invocation.trigger.as_ref().map(|trigger| redactor.address(&trigger.resource)),
            Differ::new(redactor).attributes(&plan::Value::Null, &settings, &[]),
        )
    };
    let (address, triggered_by, diff) = describe(redactor.for_digests());
    let digest = digest::of_parts([
        &address,
        triggered_by.as_deref().unwrap_or_default(),
        &tree::pattern(&diff),
    ]);
    let (address, triggered_by, diff) = describe(redactor);
    Ok(Invocation { address, triggered_by, digest, diff })
}

fn failed_check(check: &plan::FailedCheck, redactor: &Redactor) -> FailedCheck {
    FailedCheck {
        address: redactor.address(&check.address),
        message: redactor.message(&check.messages.join(" ")),
    }
}

fn fingerprint(stack: &report::Stack) -> String {
    let changes = stack.changes.iter().map(|change| &change.digest);
    let outputs = stack.outputs.iter().map(|output| &output.digest);
    let invocations = stack.invocations.iter().map(|invocation| &invocation.digest);
    digest::of_parts([&stack.name].into_iter().chain(changes).chain(outputs).chain(invocations))
}
