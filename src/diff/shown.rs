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
    /// Like `OnlyShown`, for an output that has at most this many bytes.
    Fitting(usize),
}

impl Diffs {
    /// How many diffs are kept before it is known which are shown. The others are made again if needed.
    pub fn most_kept(self) -> usize {
        match self {
            Self::Every | Self::OnlyShown => usize::MAX,
            Self::Fitting(bytes) => bytes / USUAL_DIFF_BYTES,
        }
    }
}

const USUAL_DIFF_BYTES: usize = 100;

/// The positions of the changes whose diff stands for their group.
pub fn with_a_diff(entries: &[Entry], diffs: Diffs) -> Vec<usize> {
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
    if let Diffs::Fitting(room) = diffs {
        // The changes of one action show all their diffs or none, and each diff follows an address.
        let mut least_bytes: HashMap<Action, usize> = HashMap::default();
        for Entry { change, .. } in positions.iter().map(|position| &entries[*position]) {
            *least_bytes.entry(change.action).or_default() += change.address.len();
        }
        positions.retain(|position| least_bytes[&entries[*position].change.action] <= room);
    }
    positions
}
