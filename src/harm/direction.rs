//! Decides whether one change goes in a hazard's direction.

use std::collections::HashSet;

use super::evidence::{Detail, Evidence, Scalar, scalars};
use super::firewall::{self, Fields, Ports};
use super::iam;
use super::knowledge::{Direction, Hazard, Verb};
use super::values::{Answer, Block, Test, quantity};
use crate::plan::Value;

/// The two sides of a change. `before` is null for a create, and `after` for a destroy.
#[derive(Clone, Copy)]
pub struct Sides<'v> {
    pub before: &'v Value<'v>,
    pub after: &'v Value<'v>,
    /// The paths that force a replacement.
    pub forcing: &'v [String],
    /// The ports that other resources already open in the same firewall.
    pub open_elsewhere: &'v [Ports],
}

/// The evidence of the hazard, which is empty if the change does not have it or if that cannot be told.
pub fn evidence(hazard: &Hazard, sides: Sides) -> Vec<Evidence> {
    let resources = [sides.before, sides.after].map(Block::whole);
    if hazard.was.on(resources[0]) != Answer::Yes {
        return Vec::new();
    }
    let Some(path) = &hazard.document else { return in_blocks(hazard, resources, sides) };
    let [old, new] = resources.map(|side| side.texts(path).map(|texts| texts.first().copied()));
    let (Some(old), Some(new)) = (old, new) else { return Vec::new() };
    let had_no_condition = matches!(hazard.direction, Direction::DropsCondition)
        && !old.is_some_and(|text| text.contains("Condition"));
    if had_no_condition || (old == new && hazard.now.0.is_empty()) {
        return Vec::new();
    }
    let [old, new] = [old, new].map(|text| text.map_or(Some(Value::Null), Value::from_json_string));
    // Text that plangate cannot read may have had anything in it, or nothing.
    let (old, Some(new)) = (old.unwrap_or_default(), new) else { return Vec::new() };
    in_blocks(hazard, [resources[0].part(&old), resources[1].part(&new)], sides)
}

fn in_blocks(hazard: &Hazard, [old, new]: [Block; 2], sides: Sides) -> Vec<Evidence> {
    let in_document = |found: bool, words: &str| {
        let detail = Detail::Words(words.to_owned());
        let path = hazard.document.clone().unwrap_or_default();
        Vec::from_iter((found && holds(hazard, new)).then_some(Evidence { path, detail }))
    };
    match &hazard.direction {
        Direction::AdmitsAnyone => {
            let old = if holds(hazard, old) { old } else { old.part(&Value::Null) };
            in_document(
                iam::admits_anyone(old, new),
                "gains an `Allow` that no account or condition limits",
            )
        }
        Direction::DropsCondition => {
            in_document(iam::drops_condition(old, new), "drops the condition of an `Allow`")
        }
        Direction::Opens(fields) => {
            Vec::from_iter(opened(hazard, fields, [old, new], sides.open_elsewhere))
        }
        _ => {
            let pairs = pairs(hazard, [old, new]);
            let of_attribute = |path: &String| {
                let detail =
                    pairs.iter().find_map(|pair| in_attribute(hazard, path, *pair, sides))?;
                Some(Evidence { path: hazard.full_path(path), detail })
            };
            hazard.attribute.0.iter().filter_map(of_attribute).collect()
        }
    }
}

/// The blocks to compare: each repeated block with its earlier self, or else the two sides.
fn pairs<'v>(hazard: &Hazard, [old, new]: [Block<'v>; 2]) -> Vec<[Block<'v>; 2]> {
    let Some(key) = &hazard.match_by else { return vec![[old, new]] };
    let [before, after] = [old, new].map(|side| side.each(hazard.each.as_deref()));
    let with_earlier =
        |new: Block<'v>| Some([*before.iter().find(|old| old.at(key) == new.at(key))?, new]);
    after.into_iter().filter_map(with_earlier).collect()
}

fn holds(hazard: &Hazard, block: Block) -> bool {
    hazard.now.on(block) == Answer::Yes
}

/// The repeated blocks that meet the hazard's conditions.
fn rules<'v>(hazard: &Hazard, side: Block<'v>) -> Vec<Block<'v>> {
    let mut all = side.each(hazard.each.as_deref());
    all.retain(|rule| holds(hazard, *rule));
    all
}

pub fn open_ports(hazard: &Hazard, fields: &Fields, side: Block) -> Vec<Ports> {
    rules(hazard, side).into_iter().filter_map(|rule| fields.open_ports(rule)).flatten().collect()
}

fn opened(
    hazard: &Hazard,
    fields: &Fields,
    [old, new]: [Block; 2],
    elsewhere: &[Ports],
) -> Option<Evidence> {
    let mut added = open_ports(hazard, fields, new);
    let open = [&open_ports(hazard, fields, old), elsewhere].concat();
    added.retain(|ports| ports.adds_to(&open));
    let adds = |rule: &Block| {
        fields.open_ports(*rule).into_iter().flatten().any(|one| added.contains(&one))
    };
    let source = fields.open_source(rules(hazard, new).into_iter().find(adds)?)?;
    let words = format!("opens {} to any address", firewall::describe(added));
    Some(Evidence { path: hazard.full_path(source), detail: Detail::Words(words) })
}

fn in_attribute(
    hazard: &Hazard,
    path: &str,
    [old, new]: [Block; 2],
    sides: Sides,
) -> Option<Detail> {
    let swap = || {
        let (before, after) = (old.leaves(path), new.leaves(path));
        match before == after || sides.before.is_null() {
            true => Detail::Is(scalars(after)),
            false => Detail::Swap(scalars(before), scalars(after)),
        }
    };
    let if_it_holds = |found: bool| (found && holds(hazard, new)).then(swap);
    match &hazard.direction {
        Direction::Becomes(test) => {
            let state = |side: Block| test.on(&side.at(path)).min(hazard.now.on(side));
            let trips =
                state(new) == Answer::Yes && (sides.before.is_null() || state(old) == Answer::No);
            trips.then(|| added_match(test, old, new, path).unwrap_or_else(swap))
        }
        Direction::Leaves(test) => if_it_holds(
            test.on(&old.at(path)) == Answer::Yes && test.on(&new.at(path)) == Answer::No,
        ),
        Direction::Is(test) if hazard.actions.contains(&Verb::Destroy) => {
            (test.on(&old.at(path)) == Answer::Yes).then(|| Detail::Is(scalars(old.leaves(path))))
        }
        Direction::Is(test) => {
            if_it_holds(sides.before.is_null() && test.on(&new.at(path)) == Answer::Yes)
        }
        Direction::Falls => {
            let unlimited = hazard.unlimited.as_ref();
            if_it_holds(limit(new, path, unlimited)? < limit(old, path, unlimited)?)
        }
        Direction::VersionFalls(steps) => {
            let ((old_major, old_minor), (major, minor)) =
                (version(old, path)?, version(new, path)?);
            if_it_holds(
                major < old_major
                    || (major == old_major && old_minor.saturating_sub(minor) >= *steps),
            )
        }
        Direction::Changes => {
            let [mut before, mut after] = [old, new].map(|side| side.leaves(path));
            // To a provider, a flag that is not set is false.
            [&mut before, &mut after]
                .into_iter()
                .for_each(|all| all.retain(|leaf| **leaf != Value::Bool(false)));
            let differs = before.len() != after.len()
                || before.iter().zip(&after).any(|(old, new)| differs(old, new));
            if_it_holds(differs && !after.contains(&&Value::Unknown))
        }
        Direction::Gains => {
            only_in(new, old, path).filter(|_| holds(hazard, new)).map(Detail::Gains)
        }
        Direction::Loses => {
            only_in(old, new, path).filter(|_| holds(hazard, new)).map(Detail::Loses)
        }
        Direction::KeepsName => {
            let stays = |path: &String| match new.texts(path) {
                Some(texts) => old.texts(path) == Some(texts),
                // An unknown value that differed would be among the reasons for the replacement.
                None => {
                    !sides.forcing.is_empty()
                        && !sides.forcing.iter().any(|forcing| path.starts_with(forcing))
                }
            };
            let name = new.texts(path).filter(|name| !name.is_empty());
            let collides =
                name.is_some() && name == old.texts(path) && hazard.scope.iter().all(stays);
            (collides && holds(hazard, new)).then(|| Detail::Stays(scalars(new.leaves(path))))
        }
        Direction::Widens(selectors) => {
            let before = rules(hazard, old);
            let is_wider = |rule: &Block| !before.iter().any(|old| selectors.covers(*old, *rule));
            let rule = rules(hazard, new).into_iter().find(is_wider)?;
            let value = rule.texts(path).and_then(|texts| texts.first()?.parse::<u64>().ok());
            let value = value.filter(|value| *value > 0).map(|value| format!(" {value}"));
            let filter = if selectors.lacks_filter(rule) { " that has no filter" } else { "" };
            Some(Detail::Words(format!(
                "is{} in a new or widened rule{filter}",
                value.unwrap_or_default()
            )))
        }
        Direction::Opens(_) | Direction::AdmitsAnyone | Direction::DropsCondition => None,
    }
}

/// Whether two values differ in a part that is known.
fn differs<'v>(old: &Value<'v>, new: &Value<'v>) -> bool {
    match (old.unmarked(), new.unmarked()) {
        (_, Value::Unknown) => false,
        (old @ Value::Map(_), new @ Value::Map(_)) => {
            old.paired_entries(new).any(|(_, old, new)| differs(old, new))
        }
        (Value::List(old), Value::List(new)) if old.len() == new.len() => {
            old.iter().zip(new).any(|(old, new)| differs(old, new))
        }
        (old, new) => !old.means_the_same(new),
    }
}

/// In a list, only the items that pass the test are worth showing.
fn added_match(test: &Test, old: Block, new: Block, path: &str) -> Option<Detail> {
    let (before, mut after) = (old.leaves(path), new.leaves(path));
    let is_list = before.len() > 1 || after.len() > 1;
    after.retain(|leaf| test.on(&[leaf]) == Answer::Yes && !before.contains(leaf));
    (is_list && !after.is_empty()).then(|| Detail::Gains(scalars(after)))
}

fn only_in(one: Block, other: Block, path: &str) -> Option<Vec<Scalar>> {
    let others: HashSet<_> = other.texts(path)?.into_iter().map(str::to_lowercase).collect();
    let mut leaves = one.leaves(path);
    leaves.retain(|leaf| {
        leaf.scalar_text().is_some_and(|text| !others.contains(&text.to_lowercase()))
    });
    (!leaves.is_empty()).then(|| scalars(leaves))
}

/// The largest number at `path`.
fn limit(side: Block, path: &str, unlimited: Option<&Test>) -> Option<f64> {
    let texts = side.texts(path)?;
    if unlimited.is_some_and(|test| test.on(&side.at(path)) == Answer::Yes) {
        return Some(f64::INFINITY);
    }
    texts.into_iter().filter_map(quantity).reduce(f64::max)
}

/// The major and the minor version.
fn version(side: Block, path: &str) -> Option<(u64, u64)> {
    let mut parts = side.texts(path)?.first()?.split('.').map(|part| part.parse().ok());
    parts.next()?.zip(parts.next()?)
}
