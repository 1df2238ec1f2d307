//! The text of `docs/harm-reference.md`, made from the data files.

use std::collections::BTreeSet;

use super::examples::providers;
use super::knowledge::{Direction, Hazard, Types, Verb};
use super::values::{Conditions, Test};
use crate::report::rule::HarmRule;

fn codes(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    items.into_iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(separator)
}

fn types(types: &Types) -> String {
    codes(types.0.iter().map(|kind| kind.pattern()), ", ")
}

fn value(test: &Test) -> String {
    match test {
        Test::Flag(flag) => flag.to_string(),
        Test::Number(number) => number.to_string(),
        Test::Word(word) if word.starts_with('(') => word.trim_matches(['(', ')']).to_owned(),
        Test::Word(word) | Test::Like { like: word } => format!("`{word}`"),
        Test::AnyOf(tests) => tests.iter().map(value).collect::<Vec<_>>().join(" or "),
        Test::Not { not } => format!("other than {}", value(not)),
        Test::Above { above } => format!("above {above}"),
    }
}

fn conditions(all: &Conditions, verb: &str) -> Vec<String> {
    let sentence = |(path, test): (&String, _)| {
        format!("`{}` {verb} {}", path.trim_start_matches('/'), value(test))
    };
    all.0.iter().map(sentence).collect()
}

fn change(hazard: &Hazard) -> String {
    let attributes = codes(hazard.attribute.0.iter().map(|path| hazard.full_path(path)), " or ");
    let document = codes(hazard.document.clone(), "");
    let what = match &hazard.direction {
        Direction::Becomes(test) => format!("{attributes} becomes {}", value(test)),
        Direction::Leaves(test) => format!("{attributes} stops being {}", value(test)),
        Direction::Is(test) if hazard.actions == [Verb::Destroy] => {
            format!("It is destroyed or replaced, and {attributes} is {}", value(test))
        }
        Direction::Is(test) => format!("It is created, and {attributes} is {}", value(test)),
        Direction::Falls | Direction::VersionFalls(1) => format!("{attributes} falls"),
        Direction::VersionFalls(steps) => {
            format!("{attributes} falls by {steps} minor versions or more")
        }
        Direction::Changes => format!("{attributes} changes"),
        Direction::Gains => format!("{attributes} gains a value"),
        Direction::Loses => format!("{attributes} loses a value"),
        Direction::KeepsName => format!("It is replaced by `+/-`, and {attributes} stays"),
        Direction::Widens(_) => format!("A rule with {attributes} is added or widened"),
        Direction::Opens(_) => "A port other than 80 and 443 opens to any address".to_owned(),
        Direction::AdmitsAnyone => format!("{document} gains an `Allow` for anyone"),
        Direction::DropsCondition => format!("An `Allow` in {document} loses its condition"),
    };
    let all = [conditions(&hazard.now, "is"), conditions(&hazard.was, "was")].concat();
    if all.is_empty() { what } else { format!("{what}, where {}", all.join(", and ")) }
}

pub fn page() -> String {
    let hazards: Vec<_> = providers().flat_map(|provider| &provider.hazards).collect();
    let named = hazards.iter().flat_map(|hazard| &hazard.types.0).map(|kind| kind.pattern());
    let named: BTreeSet<_> = named.filter(|kind| !kind.contains('*')).collect();
    let mut page = format!(
        "# Reference of harmful changes\n\n\
         This page is generated from the data files in `src/harm/knowledge`, which also give each entry's fix and source. It has {} entries\n\
         for {} resource types, not counting those that a `*` stands for. [Harm inside a plan](harm.md) explains the rules.\n",
        hazards.len(),
        named.len()
    );
    for rule in HarmRule::ALL {
        page += &format!("\n## {}\n\n| Types | Change | Consequence |\n|---|---|---|\n", rule.id());
        for hazard in hazards.iter().filter(|hazard| hazard.rule == rule) {
            page += &format!(
                "| {} | {}. | {} |\n",
                types(&hazard.types),
                change(hazard),
                hazard.consequence
            );
        }
    }
    page += "\n## Types that hold data\n\n";
    providers().for_each(|provider| page += &format!("- {}\n", types(&provider.holds_data)));
    page += "\n## What remains after a destroy\n\n| Types | Where | The note |\n|---|---|---|\n";
    for remains in providers().flat_map(|provider| &provider.remains) {
        let say = remains.say.replace("{}", &codes(remains.value.clone(), ""));
        page += &format!(
            "| {} | {} | {say} |\n",
            types(&remains.types),
            conditions(&remains.was, "is").join(", and ")
        );
    }
    page
}

#[test]
fn each_entry_has_whole_sentences_and_a_source() {
    for Hazard { consequence, fix, source, .. } in
        providers().flat_map(|provider| &provider.hazards)
    {
        assert!(
            consequence.ends_with('.') && fix.ends_with('.') && !source.is_empty(),
            "{consequence}"
        );
    }
}
