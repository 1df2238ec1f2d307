//! Finds the harm that a plan's actions do not show: lost data, opened access and applies that must fail.
//!
//! What is harmful is data, in `knowledge/`. This module judges the change and not the result, so a
//! value that was already there is never a finding, and neither is an unknown value.

mod direction;
mod evidence;
mod expiry;
mod firewall;
mod iam;
mod knowledge;
mod neighbours;
mod values;

use std::rc::Rc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

pub use self::evidence::{Detail, Evidence, Scalar};

use self::direction::Sides;
use self::knowledge::{Direction, Hazard, Remains, Verb};
use self::neighbours::{Event, Neighbours};
use self::values::{Answer, Block};
use crate::plan::{Action, Plan, Resource, Value};
use crate::report::rule::HarmRule;

#[derive(Default)]
pub struct Assessment {
    pub holds_data: bool,
    pub found: Vec<Found>,
    /// The paths whose unknown values may hide lost data or opened access.
    pub unknown: Vec<&'static str>,
    /// What is left after the destroy or the replacement.
    pub remains: Vec<Remark>,
}

pub struct Found {
    pub rule: HarmRule,
    pub evidence: Vec<Evidence>,
    /// The paths of the values that the evidence comes from.
    pub shown_paths: &'static [String],
    pub consequence: &'static str,
    pub fix: &'static str,
}

pub struct Remark {
    /// `{}` stands for the value.
    pub words: &'static str,
    pub value: Option<(&'static str, Scalar)>,
}

pub struct Assessor<'p, 'a> {
    by_type: HashMap<&'p str, Rc<KnownType>>,
    neighbours: Neighbours<'p, 'a>,
    /// The addresses that the state had, and that the refresh did not find.
    gone: HashSet<&'p str>,
}

struct KnownType {
    holds_data: bool,
    hazards: Vec<&'static Hazard>,
    remains: Vec<&'static Remains>,
}

impl<'p, 'a> Assessor<'p, 'a> {
    pub fn new(plan: &'p Plan<'a>) -> Self {
        let gone = plan.managed_drift().filter(|one| one.change.action == Action::Delete);
        Self {
            by_type: HashMap::default(),
            neighbours: Neighbours::new(plan),
            gone: gone.map(|one| one.address.as_str()).collect(),
        }
    }

    pub fn assess(
        &mut self,
        resource: &'p Resource<'a>,
        before: &Value<'a>,
        after: &Value<'a>,
    ) -> Result<Assessment> {
        let (known, action) = (self.known_type(&resource.kind)?, &resource.change.action);
        let mut assessment = Assessment { holds_data: known.holds_data, ..Assessment::default() };
        if known.holds_data
            && *action == Action::Create
            && self.gone.contains(resource.address.as_str())
        {
            assessment.found.push(made_again());
        }
        for hazard in known.hazards.iter().filter(|hazard| applies(hazard, action)) {
            let evidence = self.evidence(hazard, resource, before, after)?;
            if evidence.is_empty()
                && matches!(hazard.rule, HarmRule::DataLoss | HarmRule::AccessOpened)
            {
                let is_unknown = |path: &&String| Block::whole(after).texts(path).is_none();
                assessment
                    .unknown
                    .extend(hazard.shown_paths().iter().filter(is_unknown).map(String::as_str));
            }
            assessment.found.extend((!evidence.is_empty()).then(|| Found {
                rule: hazard.rule,
                evidence,
                shown_paths: hazard.shown_paths(),
                consequence: &hazard.consequence,
                fix: &hazard.fix,
            }));
        }
        if action.loses_the_object() {
            assessment.remains = remains(&known, Block::whole(before));
        }
        Ok(assessment)
    }

    fn known_type(&mut self, kind: &'p str) -> Result<Rc<KnownType>> {
        if let Some(known) = self.by_type.get(kind) {
            return Ok(known.clone());
        }
        let provider = knowledge::for_type(kind)?;
        let known = Rc::new(KnownType {
            holds_data: provider.holds_data.has(kind),
            hazards: provider.hazards.iter().filter(|one| one.types.has(kind)).collect(),
            remains: provider.remains.iter().filter(|one| one.types.has(kind)).collect(),
        });
        self.by_type.insert(kind, known.clone());
        Ok(known)
    }

    /// Looks at the change alone, and then at whether the plan's other resources make it harmless.
    fn evidence(
        &mut self,
        hazard: &'static Hazard,
        resource: &'p Resource<'a>,
        before: &Value<'a>,
        after: &Value<'a>,
    ) -> Result<Vec<Evidence>> {
        let action = &resource.change.action;
        let is_new = *action == Action::Create
            || (*action != Action::Update
                && hazard.actions.contains(&Verb::Create)
                && neighbours::are_different(hazard, before, after));
        let forcing = match hazard.direction {
            Direction::KeepsName => forcing_paths(resource)?,
            _ => Vec::new(),
        };
        let before = if is_new { &Value::Null } else { before };
        let sides = Sides { before, after, forcing: &forcing, open_elsewhere: &[] };
        let evidence = direction::evidence(hazard, sides);
        if evidence.is_empty() || hazard.rule == HarmRule::ApplyWillFail {
            return Ok(evidence);
        }
        if let Direction::Opens(_) = hazard.direction {
            let open_elsewhere = &self.neighbours.open_ports(hazard, after)?;
            return Ok(direction::evidence(hazard, Sides { open_elsewhere, ..sides }));
        }
        let is_harmless = if is_new {
            let takes_the_place_of = |old: &Value<'a>| {
                neighbours::are_the_same(hazard, old, after)
                    && direction::evidence(hazard, Sides { before: old, ..sides }).is_empty()
            };
            self.neighbours.parent_is(Event::Created, hazard, after)?
                || self
                    .neighbours
                    .objects(Event::Destroyed, &resource.kind)?
                    .iter()
                    .any(takes_the_place_of)
        } else if *action == Action::Delete {
            let takes_its_place = |new: &Value<'a>| {
                !neighbours::are_different(hazard, before, new)
                    && direction::evidence(hazard, Sides { after: new, ..sides }).is_empty()
            };
            self.neighbours.parent_is(Event::Destroyed, hazard, before)?
                || self
                    .neighbours
                    .objects(Event::Created, &resource.kind)?
                    .iter()
                    .any(takes_its_place)
        } else {
            // A replaced bucket is empty, whatever its rules would delete.
            *action != Action::Update
                && hazard.rule != HarmRule::AccessOpened
                && self.neighbours.parent_is(Event::Created, hazard, after)?
        };
        Ok(if is_harmless { Vec::new() } else { evidence })
    }
}

/// A replacement is a destroy to what must fail, a create to what would be lost or interrupted, and an
/// update to the settings that the new object gets.
fn applies(hazard: &Hazard, action: &Action) -> bool {
    let has = |verb| hazard.actions.contains(&verb);
    match (action, hazard.rule) {
        (Action::Create, _) => has(Verb::Create),
        (Action::Update, _) => has(Verb::Update),
        (Action::Delete, _) => has(Verb::Destroy),
        (Action::Replace { create_first }, HarmRule::ApplyWillFail) => {
            has(Verb::Destroy) || (has(Verb::Replace) && *create_first)
        }
        (Action::ForgetAndCreate, HarmRule::ApplyWillFail) => false,
        (
            Action::Replace { .. } | Action::ForgetAndCreate,
            HarmRule::DataLoss | HarmRule::Downtime | HarmRule::TakesOver,
        ) => has(Verb::Create),
        (
            Action::Replace { .. } | Action::ForgetAndCreate,
            HarmRule::AccessOpened | HarmRule::ProtectionRemoved | HarmRule::Irreversible,
        ) => has(Verb::Update),
        (Action::NoOp | Action::Read | Action::Open | Action::Forget | Action::Unknown(_), _) => {
            false
        }
    }
}

fn forcing_paths(resource: &Resource) -> Result<Vec<String>> {
    let names =
        |path: &Vec<Value>| path.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(".");
    Ok(resource.change.replace_paths()?.iter().map(names).collect())
}

fn made_again() -> Found {
    Found {
        rule: HarmRule::DataLoss,
        evidence: Vec::new(),
        shown_paths: &[],
        consequence: "The state has it, but the provider no longer finds it, so it is created again without its data.",
        fix: "Check that the provider uses the right account and region. If it really was deleted, restore it from a backup and import it.",
    }
}

fn remains(known: &KnownType, before: Block) -> Vec<Remark> {
    let remark = |remains: &&'static Remains| {
        let value = match &remains.value {
            Some(path) => Some((path.as_str(), evidence::scalars(before.leaves(path)).pop()?)),
            None => None,
        };
        (remains.was.on(before) == Answer::Yes).then_some(Remark { words: &remains.say, value })
    };
    let mut remarks: Vec<_> = known.remains.iter().filter_map(remark).collect();
    if remarks.is_empty() && known.holds_data {
        remarks.push(Remark { words: "the plan shows no backup", value: None });
    }
    remarks
}

#[cfg(test)]
mod examples;
#[cfg(test)]
pub mod reference;
