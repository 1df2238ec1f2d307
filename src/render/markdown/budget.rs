//! Counts bytes as a view grows, so that a level of detail that cannot fit is given up early, and
//! counts what that level leaves out.

use std::cell::{Cell, RefCell};

use super::detail::{Cut, Detail};
use crate::render::escape::sentence;
use crate::report::prose::{listed, plural, shortened};

pub const LONGEST_TEXT: usize = 2000;

pub struct Budget {
    pub detail: Detail,
    room: Cell<usize>,
    /// For each kind of thing that was left out: the words before the count, the count, and the noun.
    left_out: RefCell<Vec<(&'static str, usize, &'static str)>>,
}

impl Budget {
    pub fn new(detail: Detail, limit: usize) -> Self {
        Self { detail, room: Cell::new(limit), left_out: RefCell::default() }
    }

    /// Returns `text`, or `None` if there is no room left for it.
    pub fn spend(&self, text: String) -> Option<String> {
        self.room.set(self.room.get().checked_sub(text.len())?);
        Some(text)
    }

    pub fn sentence(&self, text: &str) -> Option<String> {
        self.spend(sentence(&shortened(text, LONGEST_TEXT)))
    }

    /// The items that fit in a list at this level of detail. `weight` says how many of `noun` an item
    /// stands for.
    pub fn rows<'i, T>(
        &self,
        items: &'i [T],
        noun: &'static str,
        weight: impl Fn(&T) -> usize,
    ) -> &'i [T] {
        let (shown, rest) = items.split_at(items.len().min(self.detail.most_rows));
        self.leave_out("", rest.iter().map(weight).sum(), noun);
        shown
    }

    pub fn sentences(
        &self,
        texts: impl Iterator<Item = String>,
        noun: &'static str,
    ) -> Option<Vec<String>> {
        self.rows(&texts.collect::<Vec<_>>(), noun, |_| 1)
            .iter()
            .map(|text| self.sentence(text))
            .collect()
    }

    pub fn leave_out(&self, part: &'static str, count: usize, noun: &'static str) {
        let mut all = self.left_out.borrow_mut();
        match all.iter_mut().find(|known| (known.0, known.2) == (part, noun)) {
            Some(known) => known.1 += count,
            None => all.extend((count > 0).then_some((part, count, noun))),
        }
    }

    pub fn left_out(&self) -> Option<String> {
        let all = self.left_out.borrow();
        let mut parts: Vec<_> = all
            .iter()
            .map(|(part, count, noun)| format!("{part}{}", plural(*count, noun)))
            .collect();
        if parts.is_empty() && self.detail.cut != Cut::Nothing {
            let long =
                if self.detail.keeps(Cut::LongDiffs) { "" } else { " and the ends of long texts" };
            parts.push(format!("unchanged context{long}"));
        }
        (!parts.is_empty()).then(|| listed(&parts, usize::MAX))
    }
}
