//! What a plan changes, in the report's terms.

mod cause;
pub mod diagnostics;

use anyhow::{Context, Result};

use crate::digest;
use crate::plan::{self, Mode, Plan, Resource};
use crate::report::{self, Action, Change, Counts, Invocation, Output};

/// What is known about a plan beyond its JSON.
#[derive(Clone, Copy, Default)]
pub struct Circumstances {
    /// The engine's exit code or the saved plan says whether planning failed.
    pub failed: Option<bool>,
    pub destroy_mode: bool,
    pub targeted: bool,
    pub excluded: bool,
    pub unrefreshed: bool,
}

/// A stack's report with all that the plan itself says: no findings and no freshness yet.
pub fn review(name: &str, plan: &Plan, circumstances: Circumstances) -> Result<report::Stack> {
    let managed = || plan.resources.iter().filter(|resource| resource.mode == Mode::Managed);
    let mut changes = Vec::new();
    for resource in managed() {
        let change = change(resource, circumstances);
        changes.extend(change.with_context(|| format!("cannot read {}", resource.address))?);
    }
    changes.sort_by_key(|change| change.action);
    let mut stack = report::Stack {
        name: name.to_owned(),
        counts: managed().fold(Counts::default(), |sum, resource| sum + counts(resource)),
        changes,
        outputs: plan.outputs.iter().filter_map(|(name, change)| output(name, change)).collect(),
        invocations: plan.invocations.iter().map(invocation).collect(),
        diagnostics: diagnostics::of_plan(plan, circumstances),
        ..report::Stack::default()
    };
    stack.fingerprint = Some(fingerprint(&stack));
    Ok(stack)
}

fn counts(resource: &Resource) -> Counts {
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

fn change(resource: &Resource, circumstances: Circumstances) -> Result<Option<Change>> {
    let imported = resource.change.imports();
    let Some(action) = main_action(&resource.change.action)
        .or(imported.then_some(Action::Import))
        .or(resource.moved_from().map(|_| Action::Move))
    else {
        return Ok(None);
    };
    let cause = cause::of(resource, circumstances)?;
    let before = resource.change.before()?;
    let digest = digest::of_parts([
        &resource.address,
        resource.deposed.as_deref().unwrap_or_default(),
        action.name(),
        before.get("id").as_str().unwrap_or_default(),
    ]);
    Ok(Some(Change {
        address: resource.address.clone(),
        action,
        kind: resource.kind.clone(),
        previous_address: resource.moved_from().map(str::to_owned),
        deposed: resource.deposed.clone(),
        imported,
        create_before_destroy: resource.change.action
            == plan::Action::Replace { create_first: true },
        reason: cause.as_ref().and_then(|cause| cause.reason),
        why: cause.map(|cause| cause.words),
        digest,
    }))
}

fn output(name: &str, change: &plan::Change) -> Option<Output> {
    main_action(&change.action).map(|action| Output { name: name.to_owned(), action })
}

fn invocation(invocation: &plan::Invocation) -> Invocation {
    let triggered_by = invocation.trigger.as_ref().map(|trigger| trigger.resource.clone());
    let digest =
        digest::of_parts([&invocation.address, triggered_by.as_deref().unwrap_or_default()]);
    Invocation { address: invocation.address.clone(), triggered_by, digest }
}

fn fingerprint(stack: &report::Stack) -> String {
    let changes = stack.changes.iter().map(|change| change.digest.as_str());
    let outputs = stack.outputs.iter().flat_map(|output| [&output.name, output.action.name()]);
    let invocations = stack.invocations.iter().map(|invocation| invocation.digest.as_str());
    digest::of_parts(
        [stack.name.as_str()].into_iter().chain(changes).chain(outputs).chain(invocations),
    )
}
