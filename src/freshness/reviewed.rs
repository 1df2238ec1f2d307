//! Whether a new plan does only what a reviewed one did. Secrets are compared by their real values.

use std::collections::HashMap;

use anyhow::Result;

use super::Edits;
use crate::address;
use crate::plan::{Action, Change, Mode, Plan, Resource, Value};

#[derive(Clone, Copy)]
pub struct Comparison<'e>(pub &'e Edits);

impl Comparison<'_> {
    /// The real addresses of what `new` does and `reviewed` did not.
    pub fn unreviewed(self, reviewed: &Plan, new: &Plan) -> Result<Vec<String>> {
        let old: HashMap<_, _> =
            reviewed.resources.iter().map(|one| ((&one.address, &one.deposed), one)).collect();
        let (blocks, mut found) = (new.configuration.blocks(), Vec::new());
        for resource in new.resources.iter().filter(|one| one.mode == Mode::Managed) {
            let block = || blocks.get(&address::block(&resource.address)).copied();
            let may_hide = resource.change.action != Action::NoOp
                && self.0.may_hide_in(resource, &resource.change.after()?, block());
            if may_hide
                || !self.covers_resource(
                    old.get(&(&resource.address, &resource.deposed)).copied(),
                    resource,
                )?
            {
                found.push(resource.address.clone());
            }
        }
        for (name, change) in new.outputs.iter().filter(|(_, change)| change.action != Action::NoOp)
        {
            let old = reviewed
                .outputs
                .iter()
                .find(|(old, _)| old == name)
                .map(|(_, old)| old.after())
                .transpose()?;
            if !old.is_some_and(|old| change.after().is_ok_and(|new| self.agrees(&old, &new))) {
                found.push(format!("output.{name}"));
            }
        }
        let mut unused: Vec<_> = reviewed.invocations.iter().collect();
        for invocation in &new.invocations {
            let settings = invocation.settings()?;
            let same = unused.iter().position(|old| {
                old.address == invocation.address
                    && old.settings().is_ok_and(|old| self.agrees(&old, &settings))
            });
            match same.filter(|_| self.0.are_none() || !settings.has_unknown()) {
                Some(position) => drop(unused.remove(position)),
                None => found.push(invocation.address.clone()),
            }
        }
        Ok(found)
    }

    /// The real addresses that `new` updates in place to exactly the values that `reviewed` planned.
    pub fn finishing(self, reviewed: &Plan, new: &Plan) -> Result<Vec<String>> {
        let old = reviewed.current_changes();
        let mut found = Vec::new();
        for Resource { address, change, .. } in
            new.resources.iter().filter(|one| one.moved_from().is_none())
        {
            if let Some(old) = old.get(address.as_str())
                && self.0.are_none()
                && change.action == Action::Update
                && !change.imports()
                && (matches!(old.action, Action::Create | Action::Replace { .. })
                    || (old.action == Action::Update && same_object(old, change)))
            {
                let (goal, before, after) = (old.after()?, change.before()?, change.after()?);
                let is_reviewed = |(name, before, after): (&str, &Value, &Value)| {
                    before.means_the_same(after) || self.agrees(goal.get(name), after)
                };
                found.extend(
                    before.paired_entries(&after).all(is_reviewed).then(|| address.clone()),
                );
            }
        }
        Ok(found)
    }

    fn covers_resource(self, old: Option<&Resource>, new: &Resource) -> Result<bool> {
        let moves =
            new.moved_from().is_some() && old.and_then(Resource::moved_from) != new.moved_from();
        if moves
            || (new.change.imports()
                && !old.is_some_and(|old| {
                    old.change.imports() && same_object(&old.change, &new.change)
                }))
        {
            return Ok(false);
        }
        let Some(old) = old.map(|old| &old.change).filter(|old| old.action == new.change.action)
        else {
            return Ok(new.change.action == Action::NoOp);
        };
        Ok(match new.change.action {
            Action::NoOp => true,
            Action::Update => {
                same_object(old, &new.change)
                    && self.covers(
                        [&old.before()?, &old.after()?],
                        [&new.change.before()?, &new.change.after()?],
                    )
            }
            Action::Read
            | Action::Create
            | Action::Delete
            | Action::Replace { .. }
            | Action::Forget
            | Action::ForgetAndCreate => {
                same_object(old, &new.change) && self.agrees(&old.after()?, &new.change.after()?)
            }
            Action::Open | Action::Unknown(_) => false,
        })
    }

    /// Whether the old update also writes each value that the new update writes, and over the same value.
    fn covers(self, old: [&Value; 2], new: [&Value; 2]) -> bool {
        let ([old_before, old_after], [before, after]) =
            (old.map(Value::unmarked), new.map(Value::unmarked));
        if before.means_the_same(after) {
            return true;
        }
        if matches!(after, Value::Map(_))
            && matches!(old_after, Value::Map(_))
            && matches!(before, Value::Map(_) | Value::Null)
        {
            return before.paired_entries(after).all(|(key, before, after)| {
                self.covers([old_before.get(key), old_after.get(key)], [before, after])
            });
        }
        self.agrees(old_after, after)
            && (*after == Value::Unknown || old_before.means_the_same(before))
    }

    fn agrees(self, old: &Value, new: &Value) -> bool {
        match (old.unmarked(), new.unmarked()) {
            // A value that was unknown in the review comes from the reviewed source only if the code is
            // unchanged.
            (Value::Unknown, new) => self.0.are_none() || *new == Value::Unknown,
            (old @ Value::Map(_), new @ Value::Map(_)) => {
                old.paired_entries(new).all(|(_, old, new)| self.agrees(old, new))
            }
            (Value::List(old), Value::List(new)) => {
                old.len() == new.len()
                    && old.iter().zip(new).all(|(old, new)| self.agrees(old, new))
            }
            (old, new) => old.means_the_same(new),
        }
    }
}

fn same_object(old: &Change, new: &Change) -> bool {
    matches!((old.before(), new.before()), (Ok(old), Ok(new)) if old.unmarked().get("id").means_the_same(new.unmarked().get("id")))
}
