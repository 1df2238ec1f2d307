//! What changed outside the code, and what this plan does about it.
//!
//! A drift issue stores a digest of these messages, so rewording one would rewrite every open issue.

use anyhow::{Context, Result};

use super::Redactor;
use super::tree::Differ;
use crate::plan::{Action, Change, Plan, Refreshed, Value};
use crate::report::Drift;
use crate::report::prose::{code, listed};

pub fn from_plan(plan: &Plan, redactor: &Redactor) -> Result<Vec<Drift>> {
    if plan.drift.is_empty() {
        return Ok(Vec::new());
    }
    let planned = plan.current_changes();
    let mut found = Vec::new();
    for resource in plan.managed_drift() {
        let drift = || {
            let (stored, real) = (resource.change.before()?, resource.change.after()?);
            from_resource(
                resource,
                (&stored, &real),
                planned.get(resource.address.as_str()).copied(),
                "this plan",
                redactor,
            )
        };
        found.extend(
            drift()
                .with_context(|| format!("cannot read {}", redactor.address(&resource.address)))?,
        );
    }
    found.sort_by_key(|drift| !drift.reverted);
    Ok(found)
}

/// The drift of one resource. `plan_name` is the message's name for the plan, such as "this plan".
pub fn from_resource<'a>(
    drifted: &Refreshed<'a>,
    (stored, real): (&Value<'a>, &Value<'a>),
    planned: Option<&Change<'a>>,
    plan_name: &str,
    redactor: &Redactor,
) -> Result<Option<Drift>> {
    let gone = drifted.change.action == Action::Delete;
    if !gone && stored.means_the_same(real) {
        return Ok(None);
    }
    let (reverted, message) = match (planned, planned.map(|change| &change.action)) {
        (_, Some(Action::Create)) if gone => {
            (true, format!("deleted; {plan_name} creates it again"))
        }
        _ if gone => (false, "deleted".to_owned()),
        (_, Some(Action::Delete)) => (false, format!("{plan_name} destroys it")),
        (Some(change), Some(Action::Update | Action::Replace { .. })) => {
            let (reverted, what) = effect_of_plan(stored, real, &change.after()?, redactor);
            (reverted, format!("{plan_name} {what}"))
        }
        _ => (false, format!("{plan_name} {NOT_UNDONE}")),
    };
    let diff = if gone {
        Vec::new()
    } else {
        Differ::new(redactor).ignoring_empty().attributes(stored, real, &[])
    };
    Ok(Some(Drift { address: redactor.address(&drifted.address), gone, reverted, message, diff }))
}

const NOT_UNDONE: &str = "does not undo it";

fn effect_of_plan<'v>(
    stored: &Value<'v>,
    real: &Value<'v>,
    wanted: &Value<'v>,
    redactor: &Redactor,
) -> (bool, String) {
    let (mut reverted, mut overwritten) = (Vec::new(), Vec::new());
    for (name, stored, real) in stored.paired_entries(real) {
        match undoes(stored, real, wanted.get(name)) {
            Some(true) => reverted.push(code(&redactor.key(name))),
            Some(false) => overwritten.push(code(&redactor.key(name))),
            None => {}
        }
    }
    let phrases = [("reverts", reverted), ("overwrites", overwritten)]
        .into_iter()
        .filter(|(_, names)| !names.is_empty());
    let phrases: Vec<_> =
        phrases.map(|(verb, names)| format!("{verb} {}", listed(&names, 5))).collect();
    match phrases.is_empty() {
        true => (false, NOT_UNDONE.to_owned()),
        false => (true, phrases.join(", and ")),
    }
}

pub fn is_undone<'v>(stored: &Value<'v>, real: &Value<'v>, wanted: &Value<'v>) -> bool {
    undoes(stored, real, wanted).is_some()
}

/// `Some(true)` if the plan restores the stored value, `Some(false)` if it writes a third value, and
/// `None` if it does neither.
fn undoes<'v>(stored: &Value<'v>, real: &Value<'v>, wanted: &Value<'v>) -> Option<bool> {
    let (stored, real, wanted) = (stored.unmarked(), real.unmarked(), wanted.unmarked());
    if stored.means_the_same(real) || real.means_the_same(wanted) || *wanted == Value::Unknown {
        return None;
    }
    if matches!(real, Value::Map(_)) {
        let keys = stored.paired_entries(real);
        return keys.filter_map(|(key, stored, real)| undoes(stored, real, wanted.get(key))).min();
    }
    // In a block, the provider may move one attribute while the code changes another.
    if let [Value::List(stored), Value::List(real), Value::List(wanted)] = [stored, real, wanted]
        && stored.len() == real.len()
        && real.len() == wanted.len()
        && real.iter().all(|item| matches!(item, Value::Map(_)))
    {
        let items = stored.iter().zip(real).zip(wanted);
        return items.filter_map(|((stored, real), wanted)| undoes(stored, real, wanted)).min();
    }
    Some(stored.means_the_same(wanted))
}
