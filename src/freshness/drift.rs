//! What has changed in the real infrastructure since a plan was made, and whether the plan would
//! write over it. Both sides are refreshed states, so a provider's own noise is in both.

use std::collections::HashMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::PLAN_AGAIN;
use crate::diff::{Differ, Redactor};
use crate::plan::{Action, Mode, Plan, Schemas, Value};
use crate::report::prose::{code, listed, shortened};
use crate::report::{Drift, SENSITIVE, StaleKind, StaleReason};

const LONGEST_VALUE: usize = 200;

/// Which drift since the plan makes it stale.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Blocking {
    /// Drift that the plan would write over, or destroy.
    #[default]
    Conflicting,
    Any,
    /// It is not even looked for.
    Off,
}

/// A resource that has changed since the plan was made.
pub struct Drifted<'p> {
    pub address: &'p str,
    kind: &'p str,
    then: Value<'p>,
    /// Null if the resource was deleted.
    now: Value<'p>,
    action: &'p Action,
    planned: Value<'p>,
}

type Path<'v> = Vec<Value<'v>>;

/// `fresh` is a plan made just now.
pub fn since<'p>(saved: &'p Plan<'p>, fresh: &'p Plan<'p>) -> Result<Vec<Drifted<'p>>> {
    let changes = saved.current_changes();
    let current = |plan: &'p Plan<'p>| {
        plan.prior_state
            .resources()
            .filter(|one| one.mode == Mode::Managed && one.deposed_key.is_none())
    };
    let real: HashMap<_, _> = current(fresh).map(|one| (one.address.as_ref(), one)).collect();
    let mut found = Vec::new();
    for resource in current(saved) {
        let (address, change) = (resource.address.as_ref(), changes.get(resource.address.as_ref()));
        let (then, now) = (
            resource.value()?,
            real.get(address).map(|real| real.value()).transpose()?.unwrap_or_default(),
        );
        let [then, now] = [then, now].map(|value| value.without_volatile_attribute(&resource.kind));
        if !change.is_some_and(|change| change.imports()) && !then.means_the_same(&now) {
            let (action, planned) = change.map_or(Ok((&Action::NoOp, Value::Null)), |change| {
                change.after().map(|after| (&change.action, after))
            })?;
            found.push(Drifted { address, kind: &resource.kind, then, now, action, planned });
        }
    }
    Ok(found)
}

/// Whether the outcome depends on which attributes only the provider sets. Loading the provider's
/// schemas is slow.
pub fn needs_schemas(drifted: &[Drifted], blocking: Blocking) -> bool {
    drifted.iter().filter(|one| one.now != Value::Null).any(|one| {
        let is_unsure = |path: &Path| {
            one.planned.at(path).has_unknown() || matches!(one.then.at(path), Value::List(_))
        };
        blocking == Blocking::Any || one.is_destroyed() || one.conflicts().iter().any(is_unsure)
    })
}

pub fn drop_provider_only(drifted: &mut Vec<Drifted>, schemas: &Schemas) {
    for one in drifted.iter_mut() {
        [&mut one.then, &mut one.now, &mut one.planned]
            .into_iter()
            .for_each(|value| schemas.drop_provider_only(one.kind, value));
    }
    drifted.retain(|one| one.now == Value::Null || !one.then.means_the_same(&one.now));
}

impl<'p> Drifted<'p> {
    /// `None` if this drift does not make the plan stale.
    pub fn reason(&self, blocking: Blocking, redactor: &Redactor) -> Option<StaleReason> {
        let address = code(&redactor.address(self.address));
        let what = if self.now == Value::Null {
            let is_touched = self.is_destroyed() || *self.action == Action::Update;
            (is_touched || blocking == Blocking::Any)
                .then(|| format!("{address} has been deleted since the plan was made"))?
        } else {
            let paths =
                Some(if blocking == Blocking::Any { self.paths() } else { self.conflicts() })
                    .filter(|paths| !paths.is_empty())?;
            let described: Vec<_> =
                paths.iter().map(|path| self.describe(path, redactor)).collect();
            format!(
                "{address} has changed outside the code: {}",
                if described.len() > 5 { listed(&described, 5) } else { described.join("; ") }
            )
        };
        Some(StaleReason { kind: StaleKind::Drift, message: format!("{what}. {PLAN_AGAIN}") })
    }

    pub fn shown(&self, blocking: Blocking, redactor: &Redactor) -> Drift {
        let (gone, blocks) = (self.now == Value::Null, self.reason(blocking, redactor).is_some());
        let what = if gone { "deleted" } else { "changed" };
        Drift {
            address: redactor.address(self.address),
            gone,
            reverted: false,
            message: format!(
                "{what} since the plan was made{}",
                if blocks { "" } else { "; the plan does not overwrite this change" }
            ),
            diff: if gone {
                Vec::new()
            } else {
                Differ::new(redactor).ignoring_empty().attributes(&self.then, &self.now, &[])
            },
        }
    }

    fn is_destroyed(&self) -> bool {
        self.action.loses_the_object()
    }

    /// The paths of the attributes that have drifted. For a map, the paths of its drifted keys.
    fn paths(&self) -> Vec<Path<'_>> {
        let (mut found, mut open) = (Vec::new(), vec![(Path::new(), &self.then, &self.now)]);
        while let Some((path, then, now)) = open.pop() {
            if [then, now].iter().all(|side| matches!(side, Value::Map(_) | Value::Null)) {
                let differing =
                    then.paired_entries(now).filter(|(_, then, now)| !then.means_the_same(now));
                open.extend(differing.map(|(key, then, now)| {
                    ([&path[..], &[Value::String(key.into())]].concat(), then, now)
                }));
            } else {
                found.push(path);
            }
        }
        // The AWS provider repeats each tag in `tags_all`.
        let repeats = |path: &Path| {
            path.len() == 2
                && path[0].as_str() == Some("tags_all")
                && found.contains(&vec![Value::String("tags".into()), path[1].clone()])
        };
        found.iter().rev().filter(|path| !repeats(path)).cloned().collect()
    }

    fn conflicts(&self) -> Vec<Path<'_>> {
        let mut paths = self.paths();
        paths.retain(|path| self.is_destroyed() || self.is_written(path));
        paths
    }

    fn is_written(&self, path: &Path) -> bool {
        *self.action == Action::Update && !self.then.at(path).means_the_same(self.planned.at(path))
    }

    fn describe(&self, path: &Path, redactor: &Redactor) -> String {
        let names: Vec<_> = path.iter().filter_map(Value::as_str).collect();
        let objects = [&self.then, &self.now, &self.planned];
        let literals = objects.map(|object| Differ::new(redactor).literal(object.at(path)));
        // What a secret replaces, or is replaced by, is a secret too.
        let is_secret = literals.iter().any(|literal| literal.contains(SENSITIVE))
            || objects.iter().any(|object| redactor.is_secret_at(object, path));
        let [then, now, planned] = literals.map(|literal| match is_secret {
            true => SENSITIVE.to_owned(),
            false => code(&shortened(&literal, LONGEST_VALUE)),
        });
        let planned_action = match self.action {
            Action::Delete => "destroy it".to_owned(),
            Action::Replace { .. } => format!("replace it, with {planned}"),
            Action::Update if self.is_written(path) => format!("write {planned}"),
            Action::Update
            | Action::NoOp
            | Action::Read
            | Action::Open
            | Action::Create
            | Action::Forget
            | Action::ForgetAndCreate
            | Action::Unknown(_) => "not write it".to_owned(),
        };
        format!(
            "{} was {then} at plan time and is {now} now, and the plan would {planned_action}",
            code(&redactor.key(&names.join(".")))
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::Secrets;

    #[test]
    fn the_reason_shows_no_side_of_a_change_to_a_secret() {
        let secrets = Secrets { values: vec!["FAKE_DECLARED".to_owned()], ..Secrets::default() };
        let redactor = Redactor::new(&secrets, &[]).unwrap();
        for (object, now, is_shown) in [
            (r#"{"setting": {"name": "DB_PASSWORD", "value": "winter"}}"#, "summer", false),
            (r#"{"login": "winter"}"#, "FAKE_DECLARED", false),
            (r#"{"season": "winter"}"#, "summer", true),
        ] {
            let changed = object.replace("winter", now);
            let [then, now] = [object, &changed].map(|json| Value::from_json_string(json).unwrap());
            let (action, planned) = (&Action::Delete, Value::Null);
            let drifted = Drifted { address: "a.b", kind: "a", then, now, action, planned };
            let reason = drifted.reason(Blocking::Conflicting, &redactor).unwrap().message;
            assert_eq!(reason.contains("winter"), is_shown, "{reason}");
        }
    }
}
