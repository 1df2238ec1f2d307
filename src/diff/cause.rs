//! Why a resource is destroyed, replaced or forgotten.

use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::Result;
use foldhash::HashSet;

use super::tree::Differ;
use super::{PlanMode, Redactor};
use crate::address;
use crate::plan::{self, Action, Block, Plan, Resource, Value};
use crate::report::prose::{code, listed};
use crate::report::{Reason, SENSITIVE};

/// A longer value is left to the diff.
const LONGEST_VALUE: usize = 48;
const NO_REASON: &str = "the engine gives no reason";

pub struct Cause {
    /// The reason that a policy rule can select. `None` if no [`Reason`] clearly fits.
    pub reason: Option<Reason>,
    pub words: String,
}

pub struct Causes<'p> {
    plan: &'p Plan<'p>,
    blocks: HashMap<String, &'p Block<'p>>,
    /// The keyed prefixes of every address that the plan keeps.
    surviving: OnceCell<HashSet<&'p str>>,
    plan_mode: PlanMode,
    redactor: &'p Redactor<'p>,
}

fn cause(reason: impl Into<Option<Reason>>, words: impl Into<String>) -> Cause {
    Cause { reason: reason.into(), words: words.into() }
}

impl<'p> Causes<'p> {
    pub fn new(plan: &'p Plan, plan_mode: PlanMode, redactor: &'p Redactor<'p>) -> Self {
        let blocks = plan.configuration.blocks();
        Self { plan, blocks, surviving: OnceCell::new(), plan_mode, redactor }
    }

    /// Those of these unknown attributes that the code computes. The provider fills in the others.
    pub fn computed_by_the_code(&self, resource: &Resource, mut paths: Vec<&str>) -> Vec<String> {
        if paths.is_empty() {
            return Vec::new();
        }
        let block = self.blocks.get(&address::block(&resource.address));
        paths.retain(|path| {
            block.is_some_and(|block| block.computes(&Vec::from_iter(path.split('.'))))
        });
        paths.sort_unstable();
        paths.dedup();
        paths.into_iter().map(str::to_owned).collect()
    }

    fn survives(&self, start: &str) -> bool {
        let surviving = self.surviving.get_or_init(|| {
            let stays =
                |one: &&Resource| !matches!(one.change.action, Action::Delete | Action::Forget);
            let staying = self.plan.resources.iter().filter(stays);
            let starts = staying.flat_map(|one| address::keyed_starts(&one.address));
            starts.map(|(start, _)| start).collect()
        });
        surviving.contains(start)
    }

    /// `None` for a change that is not destructive.
    pub fn find(
        &self,
        resource: &Resource,
        before: &Value,
        after: &Value,
    ) -> Result<Option<Cause>> {
        Ok(Some(match resource.change.action {
            Action::Delete => self.destroy_cause(resource),
            Action::Replace { .. } => self.replacement_cause(resource, before, after)?,
            Action::Forget => cause(
                self.destroy_cause(resource).reason,
                "removed from the state; the real object stays, unmanaged",
            ),
            Action::ForgetAndCreate => {
                let Cause { reason, words } = self.replacement_cause(resource, before, after)?;
                cause(
                    reason,
                    format!("{words}; a new object is created and the old one stays, unmanaged"),
                )
            }
            Action::NoOp
            | Action::Read
            | Action::Open
            | Action::Create
            | Action::Update
            | Action::Unknown(_) => {
                return Ok(None);
            }
        }))
    }

    fn destroy_cause(&self, resource: &Resource) -> Cause {
        use plan::Reason as Engine;
        if resource.deposed.is_some() {
            return cause(None, "left over from an earlier replacement that did not finish");
        }
        match resource.reason {
            Some(Engine::NoResourceConfig) => {
                cause(Reason::RemovedFromCode, "removed from the code")
            }
            Some(Engine::NoModule) => self.removed_module_cause(&resource.address),
            Some(Engine::CountIndex) => {
                cause(Reason::IndexOutOfRange, "index is out of range for `count`")
            }
            Some(Engine::EachKey) => cause(Reason::KeyRemoved, "key removed from `for_each`"),
            Some(Engine::EnabledFalse) => cause(None, "`enabled` is now false"),
            Some(Engine::WrongRepetition) => cause(
                None,
                "its address changed because `count` or `for_each` was added, removed or swapped; if it is meant to stay, add a `moved` block",
            ),
            Some(Engine::NoMoveTarget) => {
                cause(None, "a `moved` block points to this address, which is not in the code")
            }
            Some(
                Engine::CannotUpdate
                | Engine::Tainted
                | Engine::Requested
                | Engine::Triggered
                | Engine::Other,
            )
            | None => match self.plan_mode.destroy_mode {
                true => cause(Reason::Requested, "the plan was made with `-destroy`"),
                false => cause(None, NO_REASON),
            },
        }
    }

    /// The engine gives the same reason for a module that left the code and for a module that lost an instance.
    fn removed_module_cause(&self, address: &str) -> Cause {
        if !self.blocks.contains_key(&address::block(address)) {
            return cause(Reason::RemovedFromCode, "its module is removed from the code");
        }
        let mut of_modules =
            address::keyed_starts(address).filter(|(start, _)| start.len() < address.len());
        match of_modules.find(|(start, _)| !self.survives(start)) {
            Some((_, key)) if key.starts_with('"') => {
                cause(Reason::KeyRemoved, "key removed from its module's `for_each`")
            }
            Some(_) => cause(Reason::IndexOutOfRange, "its module no longer has this index"),
            None => cause(None, "its module gained `count` or `for_each`, or is no longer enabled"),
        }
    }

    fn replacement_cause(
        &self,
        resource: &Resource,
        before: &Value,
        after: &Value,
    ) -> Result<Cause> {
        use plan::Reason as Engine;
        let paths = resource.change.replace_paths()?;
        let mut forcing: Vec<_> =
            paths.iter().map(|path| self.forcing(path, before, after)).collect();
        forcing.dedup();
        let forced = (!forcing.is_empty()).then(|| {
            let verb = if forcing.len() == 1 { "forces" } else { "force" };
            cause(Reason::ForcedByAttribute, format!("{} {verb} replacement", listed(&forcing, 3)))
        });
        Ok(match resource.reason {
            Some(Engine::Tainted) => {
                cause(Reason::Tainted, "tainted, by a failed apply or by hand")
            }
            Some(Engine::Requested) => cause(Reason::Requested, "requested with `-replace`"),
            Some(Engine::Triggered) => {
                cause(Reason::Triggered, "triggered by `replace_triggered_by`")
            }
            Some(Engine::CannotUpdate) => forced.unwrap_or_else(|| {
                cause(Reason::ForcedByAttribute, "the provider cannot update it in place")
            }),
            Some(
                Engine::NoResourceConfig
                | Engine::NoModule
                | Engine::CountIndex
                | Engine::EachKey
                | Engine::WrongRepetition
                | Engine::NoMoveTarget
                | Engine::EnabledFalse
                | Engine::Other,
            )
            | None => forced.unwrap_or_else(|| cause(None, NO_REASON)),
        })
    }

    /// "`size` 1 → 2", or only the attribute when its values are long, unknown or secret.
    fn forcing<'v>(&self, path: &[Value], before: &Value<'v>, after: &Value<'v>) -> String {
        // For a map in which only one key differs, naming that key says more.
        let sides = [before, after].map(|side| side.at(path));
        let mut differing = sides[0].paired_entries(sides[1]).filter(|(_, old, new)| old != new);
        if sides.iter().all(|side| matches!(side, Value::Map(_)))
            && let (Some((key, ..)), None) = (differing.next(), differing.next())
        {
            return self.forcing(
                &[path, &[Value::String(key.to_owned().into())]].concat(),
                before,
                after,
            );
        }
        let names: Vec<_> = path.iter().filter_map(Value::as_str).collect();
        let is_secret = [before, after].iter().any(|side| self.redactor.is_secret_at(side, path));
        let name = code(&self.redactor.key(&names.join(".")));
        let shown = |side: &Value| {
            let value = side.at(path);
            let literal = Differ::new(self.redactor).literal(value);
            let is_plain = !(is_secret || value.has_unknown() || literal.contains(SENSITIVE));
            let is_bare = matches!(value, Value::Null | Value::Bool(_) | Value::Number(_));
            (is_plain && literal.len() <= LONGEST_VALUE)
                .then(|| if is_bare { literal } else { code(&literal) })
        };
        match (shown(before), shown(after)) {
            (Some(old), Some(new)) if old != new => format!("{name} {old} → {new}"),
            _ => name,
        }
    }
}
