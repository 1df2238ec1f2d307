//! How much of a report is shown. Destructive changes go last.

use crate::render::lines::Style;

/// What is left out to fit, in the order in which it goes. Each step includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cut {
    Nothing,
    Context,
    /// All but the start of a long diff, value or message.
    LongDiffs,
    CreateAttributes,
    UpdateAttributes,
    /// All but the first keys of harmless changes.
    HarmlessKeys,
    HarmlessLists,
    DestructiveAttributes,
    HintCode,
    /// One row for each block, with only its first keys.
    DestructiveKeys,
}

#[derive(Clone, Copy)]
pub struct Detail {
    pub cut: Cut,
    /// For each list of each stack, so that no stack crowds out another.
    pub most_rows: usize,
    pub most_stacks: usize,
}

impl Detail {
    pub fn from_most_to_least() -> impl Iterator<Item = Self> {
        use Cut::*;
        let cuts = [
            Nothing,
            Context,
            LongDiffs,
            CreateAttributes,
            UpdateAttributes,
            HarmlessKeys,
            HarmlessLists,
            DestructiveAttributes,
            HintCode,
            DestructiveKeys,
        ];
        let whole = |cut| Self { cut, most_rows: usize::MAX, most_stacks: usize::MAX };
        let last = whole(DestructiveKeys);
        let shrinking =
            || std::iter::successors(Some(8192_usize), |most| (*most > 1).then(|| most * 3 / 4));
        let fewer_rows = shrinking().map(move |most_rows| Self { most_rows, ..last });
        let fewer_stacks =
            shrinking().map(move |most_stacks| Self { most_rows: 1, most_stacks, ..last });
        cuts.into_iter().map(whole).chain(fewer_rows).chain(fewer_stacks)
    }

    pub fn keeps(self, part: Cut) -> bool {
        self.cut < part
    }

    pub fn style(self) -> Style {
        let (longest_value, most_lines) =
            if self.keeps(Cut::LongDiffs) { (2000, usize::MAX) } else { (200, 60) };
        Style { context: self.keeps(Cut::Context), shared: false, longest_value, most_lines }
    }
}
