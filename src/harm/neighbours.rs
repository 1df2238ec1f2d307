//! What the plan's other resources say about a change: that its bucket is new, that its port is open
//! already, or that it only takes the place of a resource which is destroyed.
//!
//! Each answer is worked out when a change first looks harmful, since most plans need none.

use std::collections::hash_map::Entry;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::direction;
use super::firewall::Ports;
use super::knowledge::{self, Direction, Hazard};
use super::values::{Block, text};
use crate::pattern::Pattern;
use crate::plan::{Action, Mode, Plan, Resource, Value};

/// With more resources of one type coming and going than this, none is taken for another's successor.
const MOST_COMPARED: usize = 1000;

/// The side of a change on which an object appears or disappears.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Event {
    Created,
    Destroyed,
}

pub struct Neighbours<'p, 'a> {
    plan: &'p Plan<'a>,
    names: HashMap<(Event, &'static str), HashSet<String>>,
    objects: HashMap<(Event, &'p str), Vec<Value<'a>>>,
    open_ports: Option<HashMap<String, Vec<Ports>>>,
}

impl<'p, 'a> Neighbours<'p, 'a> {
    pub fn new(plan: &'p Plan<'a>) -> Self {
        Self { plan, names: HashMap::default(), objects: HashMap::default(), open_ports: None }
    }

    /// Whether the resource that `value` belongs to is created, or destroyed, along with it.
    pub fn parent_is(
        &mut self,
        event: Event,
        hazard: &'static Hazard,
        value: &Value,
    ) -> Result<bool> {
        let Some((attribute, parent)) = hazard.belongs_to.first_key_value() else {
            return Ok(false);
        };
        let Some(references) = Block::whole(value).texts(attribute) else { return Ok(true) };
        let names = match self.names.entry((event, parent)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(missing) => {
                let (kind, path) = parent.split_once('.').unwrap_or_default();
                let (kind, mut names) = (Pattern::new(kind), HashSet::default());
                for resource in managed(self.plan).filter(|one| kind.matches(&one.kind)) {
                    let is_replaced = matches!(resource.change.action, Action::Replace { .. });
                    if is_replaced || event.is(resource) {
                        let value = event.value(resource)?;
                        let found = Block::whole(&value).texts(path).unwrap_or_default();
                        names.extend(found.into_iter().map(str::to_owned));
                    }
                }
                missing.insert(names)
            }
        };
        Ok(references.iter().any(|reference| names.contains(*reference)))
    }

    /// The values of the resources of this type that the plan creates, or destroys.
    pub fn objects(&mut self, event: Event, kind: &'p str) -> Result<&[Value<'a>]> {
        Ok(match self.objects.entry((event, kind)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(missing) => {
                let same_type = managed(self.plan).filter(|one| one.kind == kind && event.is(one));
                let values = same_type.take(MOST_COMPARED).map(|one| event.value(one));
                missing.insert(values.collect::<Result<_>>()?)
            }
        })
    }

    /// The ports that any resource of the plan opens today in the firewall that `value` configures.
    pub fn open_ports(&mut self, hazard: &Hazard, value: &Value) -> Result<Vec<Ports>> {
        let Some(firewall) = scope_of(hazard, value) else { return Ok(Vec::new()) };
        let by_firewall = match &mut self.open_ports {
            Some(known) => known,
            missing => missing.insert(open_ports_by_firewall(self.plan)?),
        };
        Ok(by_firewall.get(&firewall).cloned().unwrap_or_default())
    }
}

impl Event {
    fn is(self, resource: &Resource) -> bool {
        resource.change.action
            == if self == Self::Created { Action::Create } else { Action::Delete }
    }

    fn value<'a>(self, resource: &Resource<'a>) -> Result<Value<'a>> {
        if self == Self::Created { resource.change.after() } else { resource.change.before() }
    }
}

fn managed<'p, 'a>(plan: &'p Plan<'a>) -> impl Iterator<Item = &'p Resource<'a>> {
    plan.resources.iter().filter(|one| one.mode == Mode::Managed)
}

fn open_ports_by_firewall(plan: &Plan) -> Result<HashMap<String, Vec<Ports>>> {
    let mut by_firewall: HashMap<_, Vec<_>> = HashMap::default();
    for resource in managed(plan) {
        for hazard in &knowledge::for_type(&resource.kind)?.hazards {
            if let Direction::Opens(fields) = &hazard.direction
                && hazard.types.has(&resource.kind)
            {
                let before = resource.change.before()?;
                let ports = direction::open_ports(hazard, fields, Block::whole(&before));
                if let Some(firewall) = scope_of(hazard, &before) {
                    by_firewall.entry(firewall).or_default().extend(ports);
                }
            }
        }
    }
    Ok(by_firewall)
}

/// The values of the hazard's `scope`, if they are known and not all empty.
fn scope_of(hazard: &Hazard, value: &Value) -> Option<String> {
    let parts = hazard.scope.iter().map(|path| Block::whole(value).texts(path));
    let parts = parts.collect::<Option<Vec<_>>>()?;
    parts.iter().any(|part| !part.is_empty()).then(|| format!("{parts:?}"))
}

/// Whether two resources configure the same real object.
pub fn are_the_same<'v>(hazard: &Hazard, old: &Value<'v>, new: &Value<'v>) -> bool {
    match hazard.scope.is_empty() {
        true => !are_different(hazard, old, new),
        false => scope_of(hazard, old).is_some_and(|scope| Some(scope) == scope_of(hazard, new)),
    }
}

/// Whether two resources are known to configure different objects. Without a `scope`, every plain
/// attribute other than the hazard's own tells objects apart.
pub fn are_different<'v>(hazard: &Hazard, old: &Value<'v>, new: &Value<'v>) -> bool {
    if !hazard.scope.is_empty() {
        return matches!((scope_of(hazard, old), scope_of(hazard, new)), (Some(old), Some(new)) if old != new);
    }
    let is_own =
        |name: &str| hazard.attribute.0.iter().chain(&hazard.document).any(|own| own == name);
    old.unmarked().paired_entries(new.unmarked()).any(|(name, old, new)| {
        let texts = text(old.unmarked()).zip(text(new.unmarked()));
        texts.is_some_and(|(old, new)| old != new) && !is_own(name)
    })
}
