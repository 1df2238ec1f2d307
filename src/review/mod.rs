//! What a plan changes, in the report's terms. Every text passes the [`Redactor`] here.

pub mod applied;
mod cascade;
mod cause;
mod data_types;
pub mod diagnostics;
mod diff;
pub mod drift;
mod hints;
pub mod history;
mod redact;
pub mod sorting;
mod soundness;

use std::collections::HashMap;

use anyhow::{Context, Result};

pub use diff::Differ;
pub use redact::{Redactor, Secrets, looks_secret};

use self::cause::Causes;
use crate::digest;
use crate::plan::{self, Mode, Plan, Resource};
use crate::report::{self, Action, Change, Counts, FailedCheck, Invocation, Output};

/// What is known about a plan beyond its JSON.
#[derive(Clone, Copy, Default)]
pub struct Circumstances {
    /// The engine's exit code or the saved plan says whether planning failed.
    pub failed: Option<bool>,
    pub destroy_mode: bool,
    pub ignores_code: bool,
    pub targeted: bool,
    pub excluded: bool,
    pub unrefreshed: bool,
    /// Terragrunt gave it `mock_outputs` for a dependency's.
    pub mocked: bool,
}

pub struct Review<'p, 'a> {
    /// All that the plan itself says: no findings and no freshness yet.
    pub stack: report::Stack,
    /// The unredacted entry behind each of the stack's changes, in their order.
    pub resources: Vec<&'p Resource<'a>>,
}

struct Entry<'p, 'a> {
    resource: &'p Resource<'a>,
    change: Change,
}

pub fn review<'p, 'a>(
    name: &str,
    plan: &'p Plan<'a>,
    circumstances: Circumstances,
    redactor: &Redactor,
) -> Result<Review<'p, 'a>> {
    let managed = || plan.resources.iter().filter(|resource| resource.mode == Mode::Managed);
    let causes = Causes::new(plan, circumstances, redactor);
    let (mut entries, mut hidden) = (Vec::new(), HashMap::<String, u32>::new());
    for resource in managed() {
        let address = redactor.address(&resource.address);
        // Instances whose keys are secret are told apart by their place among each other.
        let place = (address != resource.address)
            .then(|| *hidden.entry(address.clone()).and_modify(|place| *place += 1).or_default());
        let change = change(resource, &address, place, &causes, redactor)
            .with_context(|| format!("cannot read {address}"))?;
        entries.extend(change.map(|change| Entry { resource, change }));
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
        drift: drift::of(plan, redactor)?,
        diagnostics: soundness::diagnostics(plan, circumstances, redactor),
        ..report::Stack::default()
    };
    stack.fingerprint = Some(fingerprint(&stack));
    Ok(Review { stack, resources })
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

fn change(
    resource: &Resource,
    address: &str,
    place: Option<u32>,
    causes: &Causes,
    redactor: &Redactor,
) -> Result<Option<Change>> {
    let imported = resource.change.imports();
    let Some(action) = main_action(&resource.change.action)
        .or(imported.then_some(Action::Import))
        .or(resource.moved_from().map(|_| Action::Move))
    else {
        return Ok(None);
    };
    let differ = Differ::new(redactor);
    let (before, after) = (resource.change.before()?, resource.change.after()?);
    let diff = if resource.change.action == plan::Action::Forget {
        // Nothing happens to the object itself.
        differ.attributes(&before, &before, &[])
    } else {
        differ.attributes(&before, &after, &resource.change.replace_paths()?)
    };
    let pattern = diff::pattern(if action == Action::Destroy { &[] } else { &diff });
    let cause = causes.of(resource, &before, &after)?;
    let previous_address = resource.moved_from().map(|previous| redactor.address(previous));
    let id = differ.literal(before.at(&[plan::Value::String("id".into())]));
    let deposed = resource.deposed.as_deref().unwrap_or_default();
    Ok(Some(Change {
        digest: digest::of_parts([
            address,
            &format!("{place:?}"),
            deposed,
            action.name(),
            &id,
            &pattern,
        ]),
        address: address.to_owned(),
        action,
        kind: resource.kind.clone(),
        previous_address,
        deposed: resource.deposed.clone(),
        imported,
        create_before_destroy: resource.change.action
            == plan::Action::Replace { create_first: true },
        reason: cause.as_ref().and_then(|cause| cause.reason),
        why: cause.map(|cause| cause.words),
        index_shift: false,
        holds_data: data_types::holds_data(&resource.kind),
        caused_by: None,
        effect: None,
        location: None,
        pattern,
        diff,
    }))
}

fn output(name: &str, change: &plan::Change, redactor: &Redactor) -> Result<Option<Output>> {
    let Some(action) = main_action(&change.action) else { return Ok(None) };
    let diff = vec![Differ::new(redactor).named(name, &change.before()?, &change.after()?)];
    let digest = digest::of_parts([name, action.name(), &diff::pattern(&diff)]);
    Ok(Some(Output { name: name.to_owned(), action, digest, diff }))
}

fn invocation(invocation: &plan::Invocation, redactor: &Redactor) -> Result<Invocation> {
    let address = redactor.address(&invocation.address);
    let triggered_by =
        invocation.trigger.as_ref().map(|trigger| redactor.address(&trigger.resource));
    let diff = Differ::new(redactor).attributes(&plan::Value::Null, &invocation.settings()?, &[]);
    let digest = digest::of_parts([
        &address,
        triggered_by.as_deref().unwrap_or_default(),
        &diff::pattern(&diff),
    ]);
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
