//! What changed outside the code, and what this plan does about it.

use anyhow::{Context, Result};

use super::Redactor;
use super::tree::Differ;
use crate::plan::{Action, Change, Plan, Refreshed, Value};
use crate::report::Drift;
use crate::report::prose::{code, listed};

pub fn of(plan: &Plan, redactor: &Redactor) -> Result<Vec<Drift>> {
    if plan.drift.is_empty() {
        return Ok(Vec::new());
    }
    let planned = plan.current_changes();
    let mut found = Vec::new();
    for resource in plan.managed_drift() {
        let drift = || {
            let (stored, real) = (resource.change.before()?, resource.change.after()?);
            one(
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

/// `who` is how the message calls the plan.
pub fn one<'a>(
    drifted: &Refreshed<'a>,
    (stored, real): (&Value<'a>, &Value<'a>),
    planned: Option<&Change<'a>>,
    who: &str,
    redactor: &Redactor,
) -> Result<Option<Drift>> {
    let gone = drifted.change.action == Action::Delete;
    if !gone && stored.means_the_same(real) {
        return Ok(None);
    }
    let (reverted, message) = match (planned, planned.map(|change| &change.action)) {
        (_, Some(Action::Create)) if gone => (true, format!("deleted; {who} creates it again")),
        _ if gone => (false, "deleted".to_owned()),
        (_, Some(Action::Delete)) => (false, format!("{who} destroys it")),
        (Some(change), Some(Action::Update | Action::Replace { .. })) => {
            let (reverted, what) = fate(stored, real, &change.after()?, redactor);
            (reverted, format!("{who} {what}"))
        }
        _ => (false, format!("{who} {LEFT}")),
    };
    let diff = if gone {
        Vec::new()
    } else {
        Differ::new(redactor).ignoring_empty().attributes(stored, real, &[])
    };
    Ok(Some(Drift { address: redactor.address(&drifted.address), gone, reverted, message, diff }))
}

const LEFT: &str = "does not undo it";

fn fate<'v>(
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
        true => (false, LEFT.to_owned()),
        false => (true, phrases.join(", and ")),
    }
}

pub fn is_undone<'v>(stored: &Value<'v>, real: &Value<'v>, wanted: &Value<'v>) -> bool {
    undoes(stored, real, wanted).is_some()
}

/// Whether the plan puts the stored value back or writes a third; `None` when it writes neither.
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
