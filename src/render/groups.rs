//! Shows the instances of one block that share something as one line, with their keys.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::plan::address::{self, Parts};
use crate::report::Change;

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
        let key = (address::split(&change.address).names, change.action, shared(change));
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.members.push(change),
            None => groups.push(Group { members: vec![change] }),
        }
    }
    groups
}

impl<'a> Group<'a> {
    pub fn first(&self) -> &'a Change {
        self.members[0]
    }

    /// `module.app["a", "b", … 38 more].aws_db_instance.main`, with at most `most_keys` in each bracket.
    pub fn label(&self, most_keys: usize) -> String {
        let addresses: Vec<Parts> =
            self.members.iter().map(|change| address::split(&change.address)).collect();
        addresses[0].join(|position, _| {
            let mut seen = HashSet::new();
            let keys: Vec<&str> = addresses
                .iter()
                .map(|parts| parts.keys[position])
                .filter(|key| seen.insert(*key))
                .collect();
            match keys.len().saturating_sub(most_keys) {
                0 => keys.join(", "),
                more => format!("{}, … {more} more", keys[..most_keys].join(", ")),
            }
        })
    }
}
