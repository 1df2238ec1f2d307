//! Finds the attribute that tells the instances of a counted block apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use crate::diff::Redactor;
use crate::plan::{Resource, Value};
use crate::report::prose::is_hidden;

const LONGEST_KEY: usize = 200;

/// One resource of an instance of a counted block. A module's instance has several.
pub struct Member<'p, 'a> {
    pub index: usize,
    /// The address after the index.
    pub within: &'p str,
    pub resource: &'p Resource<'a>,
}

/// A member's `within`, and a path in its value.
pub type Attribute<'p> = (&'p str, String);

/// The text before and after the item in a value such as `"out/${item}.txt"`.
pub type Frame = (String, String);

/// An attribute's value in each instance, by index.
#[derive(Default)]
pub struct Column {
    pub before: BTreeMap<usize, String>,
    pub after: BTreeMap<usize, String>,
    is_secret: bool,
}

/// An attribute of the first instance that may turn out to tell all the instances apart.
struct Candidate {
    path: Vec<Step>,
    column: Column,
}

#[derive(Clone)]
enum Step {
    Key(String),
    Index(usize),
}

/// The attributes that have a known value in every instance, different from that of the previous instance.
pub fn from_members<'p>(
    members: &[Member<'p, '_>],
    redactor: &Redactor,
) -> Result<BTreeMap<Attribute<'p>, Column>> {
    let mut by_within: BTreeMap<&str, Vec<Candidate>> = BTreeMap::new();
    let mut indexes = [HashSet::new(), HashSet::new()];
    for member in members {
        let sides = [member.resource.change.before()?, member.resource.change.after()?];
        for (side, value) in sides.iter().enumerate().filter(|(_, value)| **value != Value::Null) {
            indexes[side].insert(member.index);
            let candidates = by_within.entry(member.within).or_insert_with(|| candidates(value));
            candidates.retain_mut(|candidate| candidate.takes(value, side, member.index));
        }
    }
    let sizes = indexes.map(|indexes| indexes.len());
    let columns = by_within.into_iter().flat_map(|(within, candidates)| {
        let whole = candidates
            .into_iter()
            .filter(|Candidate { column, .. }| [column.before.len(), column.after.len()] == sizes);
        whole.map(move |candidate| ((within, candidate.name()), candidate.finish(redactor)))
    });
    Ok(columns.collect())
}

fn candidates(value: &Value) -> Vec<Candidate> {
    fn add(value: &Value, path: &[Step], found: &mut Vec<Candidate>) {
        let value = value.unmarked();
        if value.scalar_text().is_some() {
            found.push(Candidate { path: path.to_vec(), column: Column::default() });
        }
        let items = value.items().iter().enumerate().map(|(at, item)| (Step::Index(at), item));
        let entries =
            value.entries().iter().map(|(key, entry)| (Step::Key(key.to_string()), entry));
        for (step, child) in items.chain(entries) {
            add(child, &[path, &[step]].concat(), found);
        }
    }
    let mut found = Vec::new();
    add(value, &[], &mut found);
    found
}

impl Candidate {
    /// Records the instance's value. Returns false if it has none, or the same value as the previous instance.
    fn takes(&mut self, instance: &Value, side: usize, index: usize) -> bool {
        let Column { before, after, is_secret } = &mut self.column;
        let value = self.path.iter().fold(instance, |value, step| {
            *is_secret |= value.is_sensitive();
            match step {
                Step::Key(key) => value.unmarked().get(key),
                Step::Index(at) => value.unmarked().items().get(*at).unwrap_or(&Value::Null),
            }
        });
        *is_secret |= value.is_sensitive();
        let values = if side == 0 { before } else { after };
        let is_new = |text: &&str| values.last_key_value().is_none_or(|(_, last)| last != text);
        let Some(text) = value.unmarked().scalar_text().filter(is_new) else { return false };
        values.insert(index, text.to_owned());
        true
    }

    fn name(&self) -> String {
        self.path.iter().fold(String::new(), |name, step| match step {
            Step::Key(key) if name.is_empty() => key.clone(),
            Step::Key(key) => format!("{name}.{key}"),
            Step::Index(at) => format!("{name}[{at}]"),
        })
    }

    fn finish(self, redactor: &Redactor) -> Column {
        let is_secret_key = |step: &Step| match step {
            Step::Key(key) => redactor.is_secret_attribute(key) || redactor.holds_secret(key),
            Step::Index(_) => false,
        };
        let is_secret = self.column.is_secret
            || self.path.iter().any(is_secret_key)
            || self.column.values().any(|text| redactor.value(text) != *text);
        Column { is_secret, ..self.column }
    }
}

/// Picks the attribute to use as the `for_each` key. All attributes whose values change places must
/// agree on how they move.
pub fn key<'p>(
    columns: BTreeMap<Attribute<'p>, Column>,
    lists: &[Vec<String>],
) -> Option<(Attribute<'p>, Frame)> {
    // Most columns do not change, and that is quick to see.
    let may_move = |column: &Column| column.before != column.after && !column.is_counted();
    let moving = columns.into_iter().filter(|(_, column)| may_move(column)).filter_map(
        |(attribute, column)| {
            let places =
                column.places().filter(|places| places.iter().any(|(old, new)| old != new))?;
            Some((attribute, column, places))
        },
    );
    let mut moving: Vec<_> = moving.collect();
    if moving.iter().any(|(.., places)| *places != moving[0].2) {
        return None;
    }
    moving.retain(|(_, column, _)| column.makes_keys());
    let (attribute, best, _) = moving.iter().min_by_key(|((_, path), column, _)| {
        (path != "name" && path != "tags.Name", column.values().map(String::len).sum::<usize>())
    })?;
    let from_variable = lists.iter().find_map(|list| {
        let (head, tail) = best.after.values().next()?.split_once(list.first()?)?;
        Some((head.to_owned(), tail.to_owned()))
            .filter(|frame| best.within(frame).is_some_and(|items| items.after.values().eq(list)))
    });
    // If two attributes hold the same items in different frames, those items are the list's own.
    let core = |column: &Column| column.within(&column.frame()?).map(|items| items.before);
    let from_others = || {
        let items = core(best)?;
        let agrees =
            |other: &Column| other.before != best.before && core(other).as_ref() == Some(&items);
        best.frame().filter(|_| moving.iter().any(|(_, other, _)| agrees(other)))
    };
    Some((attribute.clone(), from_variable.or_else(from_others).unwrap_or_default()))
}

impl Column {
    /// The new index of each instance that stays, by its old index. `None` unless the values tell the
    /// instances apart.
    pub fn places(&self) -> Option<BTreeMap<usize, usize>> {
        let new: HashMap<_, _> = self.after.iter().map(|(index, value)| (value, *index)).collect();
        let distinct = new.len() == self.after.len()
            && self.before.values().collect::<HashSet<_>>().len() == self.before.len();
        distinct.then(|| {
            self.before
                .iter()
                .filter_map(|(index, value)| Some((*index, *new.get(value)?)))
                .collect()
        })
    }

    pub fn makes_keys(&self) -> bool {
        let is_key =
            |value: &String| (1..=LONGEST_KEY).contains(&value.len()) && !value.contains(is_hidden);
        !self.is_secret && self.values().all(is_key)
    }

    pub fn within(&self, (head, tail): &Frame) -> Option<Self> {
        let inner = |(index, value): (&usize, &String)| {
            Some((*index, value.strip_prefix(head)?.strip_suffix(tail)?.to_owned()))
        };
        let [before, after] =
            [&self.before, &self.after].map(|side| side.iter().map(inner).collect::<Option<_>>());
        Some(Self { before: before?, after: after?, is_secret: self.is_secret })
    }

    fn values(&self) -> impl Iterator<Item = &String> {
        self.before.values().chain(self.after.values())
    }

    /// Numbers that shift while no instance is added or removed more likely come from `count.index`
    /// than from a list.
    fn is_counted(&self) -> bool {
        self.before.len() == self.after.len()
            && self.values().all(|text| text.parse::<f64>().is_ok())
    }

    /// The words that every value starts and ends with.
    fn frame(&self) -> Option<Frame> {
        let first = self.values().next()?;
        let breaks = || first.match_indices(|c: char| !c.is_alphanumeric());
        let mut heads = breaks().rev().map(|(at, mark)| &first[..at + mark.len()]);
        let mut tails = breaks().map(|(at, _)| &first[at..]);
        let head = heads.find(|head| self.values().all(|value| value.starts_with(head)));
        let tail = tails.find(|tail| self.values().all(|value| value.ends_with(tail)));
        Some((head.unwrap_or_default().to_owned(), tail.unwrap_or_default().to_owned()))
    }
}
