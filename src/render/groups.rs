//! Shows the instances of one block that share something as one line, with their keys.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::lines::Style;
use super::wording;
use crate::plan::address::{self, Parts};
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
    let mut groups: Vec<Group> = Vec::new();
    let mut positions = HashMap::new();
    for change in changes {
        let key = (
            address::split(&change.address).names,
            change.action,
            change.create_before_destroy,
            shared(change),
        );
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.members.push(change),
            None => groups.push(Group { members: vec![change] }),
        }
    }
    groups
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

    /// " (40 instances)", or nothing for one.
    pub fn count(&self) -> String {
        match self.members.len() {
            1 => String::new(),
            many => format!(" ({many} instances)"),
        }
    }

    /// `module.app["a", "b", … 38 more].aws_db_instance.main`, with at most `most_keys` in each
    /// bracket. Where more than one bracket varies, keys alone would not say which instances these
    /// are, so the addresses are listed while there is room.
    pub fn label(&self, most_keys: usize) -> String {
        let addresses: Vec<Parts> =
            self.members.iter().map(|change| address::split(&change.address)).collect();
        let mut combinations = 1_usize;
        let label = addresses[0].join(|position, _| {
            let mut seen = HashSet::new();
            let keys = addresses.iter().map(|parts| parts.keys[position]);
            let keys: Vec<&str> = keys.filter(|key| seen.insert(*key)).collect();
            combinations = combinations.saturating_mul(keys.len());
            match keys.len().saturating_sub(most_keys) {
                0 => keys.join(", "),
                more => format!("{}, … {more} more", keys[..most_keys].join(", ")),
            }
        });
        if combinations <= self.members.len() || self.members.len() > most_keys {
            return label;
        }
        self.members.iter().map(|change| change.address.as_str()).collect::<Vec<_>>().join(", ")
    }
}
