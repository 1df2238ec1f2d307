//! Finds the attribute that tells the instances of a counted block apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use crate::plan::{Resource, Value};
use crate::report::prose::is_hidden;
use crate::review::Redactor;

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

/// The attributes that have a known value in every instance.
pub fn of<'p>(
    members: &[Member<'p, '_>],
    redactor: &Redactor,
) -> Result<BTreeMap<Attribute<'p>, Column>> {
    let mut columns: BTreeMap<_, Column> = BTreeMap::new();
    let mut indexes = [HashSet::new(), HashSet::new()];
    for member in members {
        let change = &member.resource.change;
        for (side, value) in [change.before()?, change.after()?].iter().enumerate() {
            indexes[side].extend((*value != Value::Null).then_some(member.index));
            each_scalar(value, "", false, redactor, &mut |path, text, is_secret| {
                let column = columns.entry((member.within, path.to_owned())).or_default();
                column.is_secret |= is_secret;
                [&mut column.before, &mut column.after][side].insert(member.index, text.to_owned());
            });
        }
    }
    let sizes = indexes.map(|indexes| indexes.len());
    columns.retain(|_, column| [column.before.len(), column.after.len()] == sizes);
    Ok(columns)
}

/// The best of the attributes whose values change places. They must all tell the same story.
pub fn key<'p>(
    columns: BTreeMap<Attribute<'p>, Column>,
    lists: &[Vec<String>],
) -> Option<(Attribute<'p>, Frame)> {
    let moving = columns.into_iter().filter(|(_, column)| !column.is_counted()).filter_map(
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
    // The same items in two different frames are the list's own.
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
    /// The new index of each old one that stays. `None` unless the values tell the instances apart.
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

    /// Numbers that move along while no instance comes or goes are more likely counted than listed.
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

fn each_scalar(
    value: &Value,
    path: &str,
    in_secret: bool,
    redactor: &Redactor,
    visit: &mut impl FnMut(&str, &str, bool),
) {
    let (in_secret, value) = (in_secret || value.is_sensitive(), value.unmarked());
    if let Some(text) = value.scalar_text() {
        return visit(path, text, in_secret || redactor.value(text) != text);
    }
    for (index, item) in value.items().iter().enumerate() {
        each_scalar(item, &format!("{path}[{index}]"), in_secret, redactor, visit);
    }
    for (name, entry) in value.entries() {
        let in_secret =
            in_secret || redactor.is_secret_attribute(name) || redactor.holds_secret(name);
        each_scalar(
            entry,
            &format!("{path}{}{name}", if path.is_empty() { "" } else { "." }),
            in_secret,
            redactor,
            visit,
        );
    }
}
