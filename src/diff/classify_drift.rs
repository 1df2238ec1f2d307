//! Sorts a drift check's plan into drift, differences that no apply would undo, and code that is not
//! applied yet.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::{PlanDiff, Redactor, counts, drift};
use crate::pattern::{Pattern, names_exactly, selects};
use crate::plan::{Action, Change, Plan, Refreshed, Value};
use crate::report::{Counts, Diagnostic, Severity, Stack};

/// An entry of `drift.ignore`. An empty list means that the selector was not given.
pub struct Ignore {
    pub stacks: Vec<Pattern>,
    pub types: Vec<Pattern>,
    pub addresses: Vec<Pattern>,
    pub attributes: Vec<Pattern>,
}

impl Ignore {
    fn selects(&self, kind: &str, address: &str) -> bool {
        selects(&self.types, kind) && selects(&self.addresses, address)
    }
}

/// With `refresh_only`, every difference is drift.
pub fn classify(
    review: PlanDiff,
    plan: &Plan,
    ignored: &[Ignore],
    refresh_only: bool,
    redactor: &Redactor,
) -> Result<Stack> {
    ensure!(
        plan.drift.iter().all(|one| !one.address.is_empty()),
        "the plan reports drift without saying which resource has drifted. Upgrade Terraform or OpenTofu"
    );
    let PlanDiff { mut stack, resources } = review;
    stack.diagnostics.extend(unused_entries(ignored, &stack.name, plan));
    let planned = plan.current_changes();
    let (mut found, mut explained) = (Vec::new(), HashSet::new());
    for drifted in plan.managed_drift() {
        let planned = planned.get(drifted.address.as_str()).copied();
        if planned.map(|planned| only_undoes(drifted, planned)).transpose()? == Some(true) {
            explained.insert(&drifted.address);
        }
        let rules = ignored.iter().filter(|rule| {
            selects(&rule.stacks, &stack.name) && rule.selects(&drifted.kind, &drifted.address)
        });
        let rules: Vec<_> = rules.map(|rule| &rule.attributes).collect();
        if rules.iter().all(|attributes| !attributes.is_empty()) {
            let (mut stored, mut real) = (drifted.change.before()?, drifted.change.after()?);
            let is_ignored = |path: &str| {
                rules.iter().any(|attributes| {
                    selects(attributes, path)
                        || selects(attributes, &path.replacen("tags_all", "tags", 1))
                })
            };
            [&mut stored, &mut real].into_iter().for_each(|side| remove(side, "", &is_ignored));
            found.extend(drift::from_resource(
                drifted,
                (&stored, &real),
                planned,
                "the next apply",
                redactor,
            )?);
        }
    }
    if refresh_only {
        found
            .iter_mut()
            .filter(|one| !one.gone)
            .for_each(|one| one.message = "differs from the state".to_owned());
    }
    (stack.drift, stack.state_only) =
        found.into_iter().partition(|one| refresh_only || one.gone || one.reverted);
    let unapplied = std::mem::take(&mut stack.changes).into_iter().zip(resources);
    let unapplied = unapplied.filter(|(_, resource)| {
        resource.deposed.is_some() || !explained.contains(&resource.address)
    });
    let (mut changes, resources): (Vec<_>, Vec<_>) = unapplied.unzip();
    // No policy is evaluated for a drift check.
    changes.iter_mut().for_each(|change| change.hazards.clear());
    Ok(Stack {
        changes,
        counts: resources
            .into_iter()
            .fold(Counts::default(), |sum, resource| sum + counts(resource)),
        checked_for_drift: true,
        hints: Vec::new(),
        ..stack
    })
}

/// Warns of each entry that names this stack and selects none of its resources. An entry that does not
/// name the stack may be meant for another stack.
fn unused_entries(ignored: &[Ignore], stack: &str, plan: &Plan) -> Vec<Diagnostic> {
    let is_unused = |rule: &Ignore| {
        names_exactly(&rule.stacks, stack)
            && !plan.prior_state.resources().any(|one| rule.selects(&one.kind, &one.address))
            && !plan.managed_drift().any(|one| rule.selects(&one.kind, &one.address))
    };
    let warning = |(number, _): (usize, _)| {
        let summary = format!(
            "Entry {number} of `drift.ignore` names this stack, and matches none of its resources. Correct it or remove it."
        );
        Diagnostic::new(Severity::Warning, summary)
    };
    (1..).zip(ignored).filter(|(_, rule)| is_unused(rule)).map(warning).collect()
}

/// Whether the plan would leave this resource alone if it had not drifted.
fn only_undoes(drifted: &Refreshed, planned: &Change) -> Result<bool> {
    fn asks_nothing_new(stored: &Value, real: &Value, wanted: &Value) -> bool {
        let (stored, real, wanted) = (stored.unmarked(), real.unmarked(), wanted.unmarked());
        *wanted == Value::Unknown
            || wanted.means_the_same(stored)
            || wanted.means_the_same(real)
            || (matches!(wanted, Value::Map(_))
                && wanted
                    .paired_entries(stored)
                    .all(|(key, wanted, stored)| asks_nothing_new(stored, real.get(key), wanted)))
    }
    let (stored, real, wanted) =
        (drifted.change.before()?, drifted.change.after()?, planned.after()?);
    Ok(match planned.action {
        Action::Create => true,
        Action::Update | Action::Replace { .. } => {
            drift::is_undone(&stored, &real, &wanted) && asks_nothing_new(&stored, &real, &wanted)
        }
        Action::NoOp
        | Action::Read
        | Action::Open
        | Action::Delete
        | Action::Forget
        | Action::ForgetAndCreate
        | Action::Unknown(_) => false,
    })
}

/// A path is the names of attributes and keys with dots between them; the places in lists are left out.
fn remove(value: &mut Value, path: &str, is_ignored: &impl Fn(&str) -> bool) {
    match value {
        Value::Sensitive(inner) => remove(inner, path, is_ignored),
        Value::List(items) => items.iter_mut().for_each(|item| remove(item, path, is_ignored)),
        Value::Map(entries) => entries.retain_mut(|(key, entry)| {
            remove(entry, &format!("{path}{key}."), is_ignored);
            !is_ignored(&format!("{path}{key}"))
        }),
        Value::Null | Value::Unknown | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diff::{Diffs, PlanMode, Secrets, compute};

    /// The state has `db.main`, and `address` was deleted by hand.
    fn sorted(address: &str, ignored: &[Ignore]) -> Result<Stack> {
        let text = json!({
            "format_version": "1.2", "planned_values": {}, "errored": false,
            "prior_state": {"values": {"root_module": {"resources": [{"address": "db.main", "type": "db"}]}}},
            "resource_drift": [{"address": address, "type": "vm", "change": {"actions": ["delete"]}}],
        });
        let (text, secrets) = (text.to_string(), Secrets::default());
        let plan = Plan::parse(&text)?;
        let redactor = Redactor::new(&secrets, &[&plan])?;
        let review = compute("prod", &plan, PlanMode::default(), &redactor, Diffs::Every)?;
        classify(review, &plan, ignored, false, &redactor)
    }

    #[test]
    fn only_an_entry_that_names_the_stack_is_told_that_it_matches_nothing() {
        let entries = [("prod", "db"), ("prod", "vm"), ("prod", "bd"), ("p*", "bd"), ("dev", "bd")];
        let ignored = entries.map(|(stack, kind)| Ignore {
            stacks: vec![Pattern::new(stack)],
            types: vec![Pattern::new(kind)],
            addresses: Vec::new(),
            attributes: Vec::new(),
        });
        let warnings = sorted("vm.a", &ignored).unwrap().diagnostics;
        assert!(
            warnings.len() == 1 && warnings[0].summary.starts_with("Entry 3 of"),
            "{warnings:?}"
        );
    }

    #[test]
    fn drift_of_no_named_resource_is_an_error_and_never_a_pass() {
        assert_eq!(sorted("vm.a", &[]).unwrap().drift[0].address, "vm.a");
        assert!(sorted("", &[]).unwrap_err().to_string().contains("which resource"));
    }
}
