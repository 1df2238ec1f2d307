//! Finds values by their path, and tests them. The answer for an unknown value is "cannot tell".

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::pattern::Pattern;
use crate::plan::Value;

/// In this order, `min` is "and" and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    No,
    CannotTell,
    Yes,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Test {
    Flag(bool),
    Number(i64),
    /// A text in any letter case, or one of the words in brackets that [`Test::on`] knows.
    Word(String),
    AnyOf(Vec<Test>),
    Not {
        not: Box<Test>,
    },
    Like {
        like: String,
    },
    Above {
        above: i64,
    },
}

/// One path, or a list of them.
#[derive(Default, Deserialize)]
#[serde(from = "OneOrMany")]
pub struct Paths(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

/// A test for each of some paths. All of them must hold.
#[derive(Default, Deserialize)]
pub struct Conditions(pub BTreeMap<String, Test>);

/// A resource, or a part of it. A path starts at the part, or at the resource if it starts with `/`.
#[derive(Clone, Copy)]
pub struct Block<'v> {
    resource: &'v Value<'v>,
    pub value: &'v Value<'v>,
}

impl<'v> Block<'v> {
    pub fn whole(resource: &'v Value<'v>) -> Self {
        Self { resource, value: resource }
    }

    pub fn part(self, value: &'v Value<'v>) -> Self {
        Self { value, ..self }
    }

    /// The values at `path` that are not null. The path passes through every item of a list.
    pub fn at(self, path: &str) -> Vec<&'v Value<'v>> {
        let (start, path) =
            path.strip_prefix('/').map_or((self.value, path), |path| (self.resource, path));
        let mut found = Vec::new();
        descend(start, path, &mut found);
        found
    }

    /// Like [`Self::at`], with the items of a list in its place, and without empty strings.
    pub fn leaves(self, path: &str) -> Vec<&'v Value<'v>> {
        flattened(&self.at(path)).collect()
    }

    /// The texts of the leaves at `path`, or `None` if one is unknown.
    pub fn texts(self, path: &str) -> Option<Vec<&'v str>> {
        let leaves = self.leaves(path);
        let is_known = !leaves.iter().any(|leaf| leaf.has_unknown());
        is_known.then(|| leaves.into_iter().filter_map(text).collect())
    }

    /// Each block at `path`, or else this block alone. An unknown list of blocks is one unknown block.
    pub fn each(self, path: Option<&str>) -> Vec<Self> {
        match path {
            Some(path) => self.leaves(path).into_iter().map(|value| self.part(value)).collect(),
            None => vec![self],
        }
    }
}

fn descend<'v>(value: &'v Value<'v>, path: &str, found: &mut Vec<&'v Value<'v>>) {
    match value.unmarked() {
        Value::Null => {}
        value if path.is_empty() || matches!(value, Value::Unknown) => found.push(value),
        Value::List(items) => items.iter().for_each(|item| descend(item, path, found)),
        value => {
            let (step, rest) = path.split_once('.').unwrap_or((path, ""));
            descend(value.get(step), rest, found);
        }
    }
}

fn flattened<'v>(values: &[&'v Value<'v>]) -> impl Iterator<Item = &'v Value<'v>> {
    let items = |value: &&'v Value<'v>| match value {
        Value::List(items) => items.as_slice(),
        value => std::slice::from_ref(*value),
    };
    let is_set = |leaf: &&Value| !leaf.is_null() && leaf.as_str() != Some("");
    values.iter().flat_map(items).map(Value::unmarked).filter(is_set)
}

pub fn text<'v>(value: &'v Value) -> Option<&'v str> {
    match value {
        Value::Bool(flag) => Some(if *flag { "true" } else { "false" }),
        value => value.scalar_text(),
    }
}

/// A number. A duration such as `600s`, `7d` or `P31D`, or a timestamp, gives its seconds.
pub fn quantity(text: &str) -> Option<f64> {
    const UNITS: [(&[char], f64); 4] =
        [(&['s'], 1.0), (&['m'], 60.0), (&['h'], 3600.0), (&['d', 'D'], 86400.0)];
    let with_unit = |(unit, seconds): &(&[char], f64)| {
        Some(text.trim_start_matches('P').strip_suffix(*unit)?.parse::<f64>().ok()? * seconds)
    };
    text.parse()
        .ok()
        .or_else(|| UNITS.iter().find_map(with_unit))
        .or_else(|| Some(text.parse::<jiff::Timestamp>().ok()?.as_second() as f64))
}

/// Whether an address range is the whole internet, or so much of it that it keeps nobody out.
pub fn is_anywhere(range: &str) -> bool {
    let is_word = ["*", "internet", "any"].iter().any(|word| range.eq_ignore_ascii_case(word));
    let is_wide = range.split_once('/').is_some_and(|(address, length)| {
        let widest = if address.contains(':') { 3 } else { 1 };
        length.parse().is_ok_and(|length: u8| length <= widest)
    });
    is_word || is_wide
}

impl Answer {
    fn reversed(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::CannotTell => Self::CannotTell,
            Self::Yes => Self::No,
        }
    }
}

impl From<bool> for Answer {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Test {
    /// Whether any of the values passes the test.
    pub fn on<'v>(&self, values: &[&'v Value<'v>]) -> Answer {
        let answer = |value: &Value, holds: bool| match value {
            Value::Unknown => Answer::CannotTell,
            _ => holds.into(),
        };
        let any_value = |holds: fn(&Value) -> bool| {
            values.iter().map(|value| answer(value, holds(value))).max().unwrap_or(Answer::No)
        };
        let any_leaf = |holds: &dyn Fn(&Value) -> bool| {
            flattened(values).map(|leaf| answer(leaf, holds(leaf))).max().unwrap_or(Answer::No)
        };
        let any_text =
            |holds: &dyn Fn(&str) -> bool| any_leaf(&|leaf| text(leaf).is_some_and(holds));
        match self {
            Self::Flag(flag) => any_text(&|text| text.parse() == Ok(*flag)),
            Self::Number(number) => any_text(&|text| text.parse() == Ok(*number)),
            Self::Above { above } => {
                any_text(&|text| text.parse().is_ok_and(|number: i64| number > *above))
            }
            Self::Word(word) => match word.as_str() {
                "(set)" => any_value(|value| !value.is_empty()),
                "(empty)" => any_value(|value| !value.is_empty()).reversed(),
                "(present)" => any_value(|_| true),
                "(unknown)" => values.contains(&&Value::Unknown).into(),
                "(anywhere)" => any_text(&is_anywhere),
                word => any_text(&|text| text.eq_ignore_ascii_case(word)),
            },
            Self::Like { like } => {
                let pattern = Pattern::new_case_insensitive(like);
                let in_map = |leaf: &Value| {
                    leaf.entries().iter().any(|(key, entry)| {
                        let entry = text(entry.unmarked()).unwrap_or_default();
                        pattern.matches(&format!("{key}={entry}"))
                    })
                };
                any_text(&|text| pattern.matches(text)).max(any_leaf(&in_map))
            }
            Self::AnyOf(tests) => {
                tests.iter().map(|test| test.on(values)).max().unwrap_or(Answer::No)
            }
            Self::Not { not } => not.on(values).reversed(),
        }
    }
}

impl Conditions {
    pub fn on(&self, block: Block) -> Answer {
        self.0.iter().map(|(path, test)| test.on(&block.at(path))).min().unwrap_or(Answer::Yes)
    }
}

impl From<OneOrMany> for Paths {
    fn from(written: OneOrMany) -> Self {
        Self(match written {
            OneOrMany::One(path) => vec![path],
            OneOrMany::Many(paths) => paths,
        })
    }
}
