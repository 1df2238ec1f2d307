//! Which changes need a diff. Text and Markdown show one diff for the instances that change alike, and
//! none for instances that are destroyed together, so a large plan needs few of its diffs.

use foldhash::HashMap;

use super::entry::Entry;
use crate::address;
use crate::report::Action;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Diffs {
    /// For a report that is stored, or printed as JSON.
    Every,
    OnlyShown,
}

/// The positions of the changes whose diff stands for their group.
pub fn with_a_diff(entries: &[Entry]) -> Vec<usize> {
    let mut groups: HashMap<_, (usize, usize)> = HashMap::default();
    for (position, Entry { change, .. }) in entries.iter().enumerate() {
        let names: Vec<_> = address::names(&change.address).collect();
        let key = (names, change.action, change.create_before_destroy, change.likeness());
        groups.entry(key).or_insert((position, 0)).1 += 1;
    }
    let is_shown = |&(first, count): &(usize, usize)| {
        count == 1 || entries[first].change.action != Action::Destroy
    };
    let mut positions: Vec<_> =
        groups.into_values().filter(is_shown).map(|(first, _)| first).collect();
    positions.sort_unstable();
    positions
}
