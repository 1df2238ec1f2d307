//! Shows the instances of one block that share something as one line, with their keys.

use std::cell::OnceCell;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::lines::Style;
use super::wording;
use crate::address;
use crate::report::{Action, Applied, Change, Outcome};

pub struct Group<'a> {
    /// A group has at least one member.
    pub members: Vec<&'a Change>,
    /// A comment asks for the label at every level of detail that it tries.
    instances: OnceCell<Instances<'a>>,
    /// The rendered diff, kept because it is the same at every level of detail that shortens long diffs.
    pub short_diff: OnceCell<String>,
}

/// Groups the changes to one block for which `shared` is equal, in order of first appearance.
pub fn by_block<'a, K: Hash + Eq>(
    changes: impl IntoIterator<Item = &'a Change>,
    shared: impl Fn(&'a Change) -> K,
) -> Vec<Group<'a>> {
    let key = |change: &'a Change| {
        (
            address::names(&change.address).collect::<Vec<_>>(),
            change.action,
            change.create_before_destroy,
            shared(change),
        )
    };
    gather(changes, key)
        .into_iter()
        .map(|members| Group { members, instances: OnceCell::new(), short_diff: OnceCell::new() })
        .collect()
}

/// Groups the items with equal keys, in order of first appearance. No group is empty.
pub fn gather<T: Copy, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(T) -> K,
) -> Vec<Vec<T>> {
    let (mut lists, mut positions) = (Vec::<Vec<T>>::new(), HashMap::default());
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
    by_block(changes, |change| (change.effect, wording::facts(change), &change.hazards))
}

/// Groups the instances that have the same diff and the same cause.
pub fn alike<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Group<'a>> {
    by_block(changes, Change::likeness)
}

/// The failed, finished and unreached resources of a failed apply. Each list has a title, and one label
/// for each block.
pub fn apply_progress(
    applied: &Applied,
    most_keys: usize,
) -> impl Iterator<Item = (String, Vec<String>)> {
    let lists = [
        ("Failed", &applied.failed),
        ("Done", &applied.done),
        ("Not reached", &applied.not_reached),
    ];
    lists
        .into_iter()
        .filter(|(_, list)| applied.outcome == Outcome::Failed && !list.is_empty())
        .map(move |(title, list)| {
            let blocks = gather(list.iter().map(String::as_str), |address| {
                address::names(address).collect::<Vec<_>>()
            });
            let blocks = blocks.into_iter().map(Instances::at);
            (
                format!("{title} ({})", list.len()),
                blocks.map(|block| block.label(most_keys)).collect(),
            )
        })
}

impl<'a> Group<'a> {
    pub fn first(&self) -> &'a Change {
        self.members[0]
    }

    pub fn sign(&self) -> &'static str {
        wording::sign(self.first().action, self.first().create_before_destroy)
    }

    /// The style in which the first member's diff stands for the group; `None` for several destroys,
    /// whose diffs have nothing in common.
    pub fn diff_style(&self, style: Style) -> Option<Style> {
        let shared = style.shared || self.members.len() > 1;
        let action = self.first().action;
        let is_one_sided = matches!(action, Action::Create | Action::Destroy);
        (!shared || action != Action::Destroy).then_some(Style { shared, is_one_sided, ..style })
    }

    pub fn count(&self) -> String {
        count(self.members.len())
    }

    pub fn label(&self, most_keys: usize) -> String {
        let addresses = || self.members.iter().map(|change| change.address.as_str()).collect();
        self.instances.get_or_init(|| Instances::at(addresses())).label(most_keys)
    }
}

/// " (40 instances)", or an empty string for a single instance.
pub fn count(instances: usize) -> String {
    if instances == 1 { String::new() } else { format!(" ({instances} instances)") }
}

/// The addresses of some instances of one block.
pub struct Instances<'a> {
    addresses: Vec<&'a str>,
    /// The distinct keys in each pair of brackets.
    keys: Vec<Vec<&'a str>>,
}

impl<'a> Instances<'a> {
    pub fn at(addresses: Vec<&'a str>) -> Self {
        let (mut keys, mut seen) = (Vec::<Vec<_>>::new(), HashSet::default());
        let all = addresses.iter().flat_map(|address| address::keyed_starts(address).enumerate());
        for (position, (_, key)) in
            all.filter(|(position, (_, key))| seen.insert((*position, *key)))
        {
            match keys.get_mut(position) {
                Some(keys) => keys.push(key),
                None => keys.push(vec![key]),
            }
        }
        Self { addresses, keys }
    }

    /// `module.app["a", "b", … 38 more].aws_db_instance.main`, with at most `most_keys` in each bracket.
    /// Where more than one bracket varies, keys alone would not say which instances these are, so the
    /// addresses are listed while there is room.
    pub fn label(&self, most_keys: usize) -> String {
        let combinations = self.keys.iter().map(Vec::len).fold(1, usize::saturating_mul);
        let count = self.addresses.len();
        if count == 1 || (count < combinations && count <= most_keys) {
            return self.addresses.join(", ");
        }
        address::split(self.addresses[0]).join(|position, _| {
            let keys = &self.keys[position];
            match keys.len().saturating_sub(most_keys) {
                0 => keys.join(", "),
                more => format!("{}, … {more} more", keys[..most_keys].join(", ")),
            }
        })
    }
}
