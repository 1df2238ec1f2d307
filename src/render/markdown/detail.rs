//! How much of a report is shown. Destructive changes are the last thing to be left out.

use crate::render::lines::Style;

/// What is left out to make the report fit, in order. Each step includes the steps before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cut {
    Nothing,
    Context,
    /// Long diffs, values and messages are cut short.
    LongDiffs,
    CreateAttributes,
    UpdateAttributes,
    /// Changes that are not destructive show only their first instance keys.
    HarmlessKeys,
    HarmlessLists,
    /// A stack that passes with no findings and no destructive changes has only its row in the table of stacks.
    HarmlessSections,
    DestructiveAttributes,
    HintCode,
    /// Each block has one row, with only its first instance keys.
    DestructiveKeys,
    HarmlessStacks,
}

#[derive(Clone, Copy)]
pub struct Detail {
    pub cut: Cut,
    /// The limit applies to each list of each stack, so that no stack crowds out another.
    pub most_rows: usize,
    pub most_stacks: usize,
    /// No stack has a section, and the table of stacks names each stack's destructive changes.
    pub is_brief: bool,
}

impl Detail {
    pub fn from_most_to_least(stacks: usize) -> impl Iterator<Item = Self> {
        use Cut::*;
        let cuts = [
            Nothing,
            Context,
            LongDiffs,
            CreateAttributes,
            UpdateAttributes,
            HarmlessKeys,
            HarmlessLists,
            HarmlessSections,
            DestructiveAttributes,
            HintCode,
            DestructiveKeys,
        ];
        let whole =
            |cut| Self { cut, most_rows: usize::MAX, most_stacks: usize::MAX, is_brief: false };
        let brief = move |cut| Self { is_brief: stacks > 1, ..whole(cut) };
        let shrinking =
            || std::iter::successors(Some(8192_usize), |most| (*most > 1).then(|| most * 3 / 4));
        // A section is worth its room only with a fair number of rows.
        let in_sections = shrinking()
            .take_while(|most| *most >= 16)
            .map(move |most_rows| Self { most_rows, ..whole(HarmlessStacks) });
        let in_table =
            shrinking().map(move |most_rows| Self { most_rows, ..brief(HarmlessStacks) });
        let fewer_stacks = shrinking().map(move |most_stacks| Self {
            most_rows: 1,
            most_stacks,
            ..brief(HarmlessStacks)
        });
        let uncut = cuts.into_iter().map(whole).chain([DestructiveKeys, HarmlessStacks].map(brief));
        uncut.chain(in_sections.filter(move |_| stacks <= 20)).chain(in_table).chain(fewer_stacks)
    }

    pub fn keeps(self, part: Cut) -> bool {
        self.cut < part
    }

    pub fn style(self) -> Style {
        let (longest_value, most_lines) =
            if self.keeps(Cut::LongDiffs) { (2000, usize::MAX) } else { (200, 60) };
        Style { context: self.keeps(Cut::Context), longest_value, most_lines, ..Style::WHOLE }
    }
}
