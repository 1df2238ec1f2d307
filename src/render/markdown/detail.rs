//! How much of a report is shown. Destructive changes go last.

#[derive(Clone, Copy)]
pub struct Detail {
    pub lists_harmless: bool,
    /// One row for each block, with only its first keys.
    pub compact: bool,
    /// For each list of each stack.
    pub most_rows: usize,
    pub most_stacks: usize,
}

impl Detail {
    pub fn from_most_to_least() -> impl Iterator<Item = Self> {
        let all = Self {
            lists_harmless: true,
            compact: false,
            most_rows: usize::MAX,
            most_stacks: usize::MAX,
        };
        let destructive = Self { lists_harmless: false, ..all };
        let compact = Self { compact: true, ..destructive };
        let shrinking =
            || std::iter::successors(Some(8192_usize), |most| (*most > 1).then(|| most * 3 / 4));
        let fewer_rows = shrinking().map(move |most_rows| Self { most_rows, ..compact });
        let fewer_stacks =
            shrinking().map(move |most_stacks| Self { most_rows: 1, most_stacks, ..compact });
        [all, destructive, compact].into_iter().chain(fewer_rows).chain(fewer_stacks)
    }
}
