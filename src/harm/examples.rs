//! Runs the examples in the data files.

use serde_json::{Map, Value as Json, json};

use super::knowledge::{self, FILES, Hazard, Provider, Verb};
use super::*;

pub fn providers() -> impl Iterator<Item = &'static Provider> {
    FILES.iter().map(|(prefixes, _)| knowledge::for_type(prefixes[0]).unwrap())
}

/// A side that is not a map is the attribute's value. The second side lists only what differs.
fn sides(example: &[Json; 2], attribute: &str) -> [Json; 2] {
    let mut settings = Map::new();
    example.each_ref().map(|side| {
        if side == "(absent)" {
            return Json::Null;
        }
        let alone = Map::from_iter([(attribute.to_owned(), side.clone())]);
        for (path, value) in side.as_object().unwrap_or(&alone) {
            let is_within = |one: &str, other: &str| one.starts_with(&format!("{other}."));
            settings.retain(|other, _| !is_within(path, other) && !is_within(other, path));
            settings.insert(path.clone(), value.clone());
        }
        nested(&settings.clone().into())
    })
}

/// Turns `a.b: 1` into the block `a: [{b: 1}]`.
fn nested(written: &Json) -> Json {
    match written {
        Json::Array(items) => items.iter().map(nested).collect(),
        Json::Object(settings) => {
            let mut block = Map::new();
            for (path, value) in settings {
                match path.split_once('.') {
                    Some((name, rest)) => {
                        block.entry(name).or_insert(json!([{}]))[0][rest] = value.clone()
                    }
                    None => drop(block.insert(path.clone(), value.clone())),
                }
            }
            block.iter().map(|(name, value)| (name.clone(), nested(value))).collect()
        }
        scalar => scalar.clone(),
    }
}

fn assess(kind: &str, actions: &[&str], [before, after]: &[Json; 2]) -> Assessment {
    let entries = after.as_object().into_iter().flatten();
    let unknown: Json = entries.map(|(name, value)| (name.clone(), value == "(unknown)")).collect();
    let change =
        json!({"actions": actions, "before": before, "after": after, "after_unknown": unknown});
    let kind = kind.replace('*', "example");
    let entry = json!({"address": format!("{kind}.a"), "type": kind, "change": change});
    let text = json!({"format_version": "1.2", "resource_changes": [entry]}).to_string();
    let plan = Plan::parse(&text).unwrap();
    let change = &plan.resources[0].change;
    let (before, after) = (change.before().unwrap(), change.after().unwrap());
    Assessor::new(&plan).assess(&plan.resources[0], &before, &after).unwrap()
}

fn is_found(hazard: &Hazard, kind: &str, sides: &[Json; 2]) -> bool {
    let actions: &[_] = match sides {
        [Json::Null, _] => &["create"],
        [_, Json::Null] => &["delete"],
        _ if hazard.actions == [Verb::Replace] => &["create", "delete"],
        _ => &["update"],
    };
    let found = assess(kind, actions, sides).found;
    found.iter().any(|one| std::ptr::eq(one.consequence, hazard.consequence.as_str()))
}

/// Calls `check` with each hazard and type, and with the sides of the examples that trip and pass. An
/// example without maps is tried with each attribute. Returns the cases for which `check` is false.
fn failures(check: impl Fn(&Hazard, &str, [[Json; 2]; 2]) -> bool) -> Vec<String> {
    let mut failed = Vec::new();
    for hazard in providers().flat_map(|provider| &provider.hazards) {
        let has_maps = hazard.trips.iter().chain(&hazard.passes).any(Json::is_object);
        let attributes = hazard.attribute.0.iter().map(String::as_str).chain([""]);
        let attributes = attributes.take(if has_maps { 1 } else { hazard.attribute.0.len() });
        let kinds = hazard.types.0.iter().map(|kind| kind.pattern());
        let first_kind = hazard.types.0[0].pattern();
        let first_attribute = hazard.attribute.0.first().map_or("", String::as_str);
        let cases = kinds.map(|kind| (kind, first_attribute));
        for (kind, attribute) in cases.chain(attributes.map(|one| (first_kind.clone(), one))) {
            if !check(
                hazard,
                &kind,
                [&hazard.trips, &hazard.passes].map(|one| sides(one, attribute)),
            ) {
                failed.push(format!("{} {kind} {attribute}", hazard.rule.id()));
            }
        }
    }
    failed
}

#[test]
fn each_hazard_trips_on_one_example_and_passes_the_other() {
    let check = |hazard: &Hazard, kind: &str, [trips, passes]: [[Json; 2]; 2]| {
        is_found(hazard, kind, &trips) && !is_found(hazard, kind, &passes)
    };
    assert_eq!(failures(check), [""; 0]);
}

#[test]
fn what_was_already_so_and_what_is_unknown_are_no_findings() {
    let check = |_: &Hazard, kind: &str, [[before, after], _]: [[Json; 2]; 2]| {
        let risky = if after.is_null() { &before } else { &after };
        let names = risky.as_object().unwrap().keys();
        let unknown: Json = names.map(|name| (name.clone(), "(unknown)")).collect();
        let is_silent = |sides| assess(kind, &["update"], &sides).found.is_empty();
        is_silent([risky.clone(), risky.clone()]) && is_silent([before.clone(), unknown])
    };
    assert_eq!(failures(check), [""; 0]);
}

#[test]
fn each_note_on_what_remains_is_given_for_its_example() {
    for remains in providers().flat_map(|provider| &provider.remains) {
        assert_eq!(remains.value.is_some(), remains.say.contains("{}"), "{}", remains.say);
        for kind in remains.types.0.iter().map(|kind| kind.pattern()) {
            let said = assess(&kind, &["delete"], &[nested(&remains.example), Json::Null]).remains;
            assert!(said.iter().any(|one| one.words == remains.say), "{kind}: {}", remains.say);
        }
    }
}

#[test]
fn each_type_is_in_the_file_that_is_read_for_it() {
    for provider in providers() {
        let lists = provider.hazards.iter().map(|hazard| &hazard.types);
        for kind in lists.chain([&provider.holds_data]).flat_map(|types| &types.0) {
            let read = knowledge::for_type(&kind.pattern()).unwrap();
            assert!(std::ptr::eq(read, provider), "{kind}");
        }
    }
}
