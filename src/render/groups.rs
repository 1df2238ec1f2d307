//! Shows the instances of one block that share something as one line, with their keys.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::lines::Style;
use super::wording;
use crate::address::{self, Parts};
use crate::report::{Action, Change};

pub struct Group<'a> {
    /// Never empty.
    pub members: Vec<&'a Change>,
}

/// Changes to one block for which `shared` is equal, in order of first appearance.
pub fn by_block<'a, K: Hash + Eq>(
    changes: impl IntoIterator<Item = &'a Change>,
    shared: impl Fn(&'a Change) -> K,
) -> Vec<Group<'a>> {
    let key = |change: &'a Change| {
        (
            address::split(&change.address).names,
            change.action,
            change.create_before_destroy,
            shared(change),
        )
    };
    gather(changes, key).into_iter().map(|members| Group { members }).collect()
}

/// The items with equal keys, in order of first appearance. No list is empty.
pub fn gather<T: Copy, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(T) -> K,
) -> Vec<Vec<T>> {
    let (mut lists, mut positions) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let position = *positions.entry(key(item)).or_insert(lists.len());
        match lists.get_mut(position) {
            Some(list) => list.push(item),
            None => lists.push(vec![item]),
        }
    }
    lists
}

pub fn by_cause<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Group<'a>> {
    by_block(changes, |change| (change.effect, wording::facts(change)))
}

/// Instances to which exactly the same happens, for the same cause.
pub fn alike<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Group<'a>> {
    by_block(changes, |change| (&change.pattern, wording::facts(change)))
}

impl<'a> Group<'a> {
    pub fn first(&self) -> &'a Change {
        self.members[0]
    }

    pub fn sign(&self) -> &'static str {
        wording::sign(self.first().action, self.first().create_before_destroy)
    }

    /// How to show the first member's diff for all; `None` when they have none in common.
    pub fn diff_style(&self, style: Style) -> Option<Style> {
        let shared = self.members.len() > 1;
        (!shared || self.first().action != Action::Destroy).then_some(Style { shared, ..style })
    }

    pub fn count(&self) -> String {
        count(self.members.len())
    }

    pub fn label(&self, most_keys: usize) -> String {
        label(
            &self.members.iter().map(|change| change.address.as_str()).collect::<Vec<_>>(),
            most_keys,
        )
    }
}

/// " (40 instances)", or nothing for one.
pub fn count(instances: usize) -> String {
    if instances == 1 { String::new() } else { format!(" ({instances} instances)") }
}

/// `module.app["a", "b", … 38 more].aws_db_instance.main`, with at most `most_keys` in each bracket.
/// Where more than one bracket varies, keys alone would not say which instances these are, so the
/// addresses are listed while there is room.
pub fn label(addresses: &[&str], most_keys: usize) -> String {
    if let [only] = addresses {
        return (*only).to_owned();
    }
    let split: Vec<Parts> = addresses.iter().map(|address| address::split(address)).collect();
    let mut combinations = 1_usize;
    let label = split[0].join(|position, _| {
        let mut seen = HashSet::new();
        let keys: Vec<&str> = split
            .iter()
            .map(|parts| parts.keys[position])
            .filter(|key| seen.insert(*key))
            .collect();
        combinations = combinations.saturating_mul(keys.len());
        match keys.len().saturating_sub(most_keys) {
            0 => keys.join(", "),
            more => format!("{}, … {more} more", keys[..most_keys].join(", ")),
        }
    });
    if combinations <= addresses.len() || addresses.len() > most_keys {
        label
    } else {
        addresses.join(", ")
    }
}
