//! Finds every secret in one text, through all its layers of encoding.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ops::Range;

use regex::Regex;

use super::derived::Derived;
use super::escapes::Unescaped;
use super::keyed::Keyed;
use super::layers::{self, Layer};
use super::outline::TextSummary;
use super::scattered::Scattered;
use super::search::Search;
use super::spellings::Spellings;
use super::{assignments, tokens, urls, words};

/// How many layers of URL-safe or line-wrapped base64 are opened. Such a layer is searched as well as
/// the standard runs in it, so without a limit the work could double with each layer.
const MOST_OTHER_LAYERS: u8 = 3;

/// All the layers of a text together may be this many times as long as the text, and a little more.
/// A text with more in it is hidden.
const MOST_GROWTH: usize = 256;
const SPARE_BYTES: usize = 1 << 16;

/// The depth is limited because compressed data can contain itself.
const DEEPEST: u8 = 64;

pub struct Finder<'s> {
    patterns: &'s [Regex],
    search: Search,
    /// Texts that are secret only as a whole value or field.
    whole: HashSet<String>,
    /// Without this, only the plain copies of declared secrets are found.
    inference: Option<Inference>,
}

struct Inference {
    derived: Derived,
    keyed: Keyed,
    /// Finds the secrets that turn up only while a diff is made.
    late: RefCell<Option<Search>>,
}

#[derive(Clone, Copy)]
struct Descent<'r> {
    inference: Option<&'r Inference>,
    other_layers: u8,
    depth: u8,
    /// The text may be random bytes, in which a short secret occurs by chance.
    in_binary: bool,
    /// How many more bytes may be searched.
    room: &'r Cell<usize>,
}

impl<'s> Finder<'s> {
    pub fn new(
        patterns: &'s [Regex],
        spellings: Spellings,
        inferred: Option<(Derived, Keyed)>,
    ) -> Self {
        let Spellings { plain, base64, whole } = spellings;
        let inference =
            inferred.map(|(derived, keyed)| Inference { derived, keyed, late: RefCell::default() });
        Self { patterns, search: Search::new(plain, base64), whole, inference }
    }

    pub fn is_whole_secret(&self, text: &str) -> bool {
        self.whole.contains(text)
    }

    pub fn is_keyed_secret(&self, key: &str, value: &str) -> bool {
        self.inference.as_ref().is_some_and(|inference| inference.keyed.has(key, value))
    }

    pub fn set_late_secrets(&self, Spellings { plain, base64, .. }: Spellings) {
        if let Some(inference) = &self.inference {
            inference.late.replace(Some(Search::new(plain, base64)));
        }
    }

    /// The ranges of the secrets, in order and without overlaps.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.find_with(text, self.inference.as_ref())
    }

    /// Finds only the plain copies of known secrets, which is much faster.
    pub fn find_copies(&self, text: &str) -> Vec<Range<usize>> {
        self.find_with(text, None)
    }

    fn find_with(&self, text: &str, inference: Option<&Inference>) -> Vec<Range<usize>> {
        let room = &Cell::new(text.len().saturating_mul(MOST_GROWTH).saturating_add(SPARE_BYTES));
        let other_layers = MOST_OTHER_LAYERS;
        self.find_within(
            text,
            Descent { inference, other_layers, depth: 0, in_binary: false, room },
        )
    }

    fn find_within(&self, text: &str, descent: Descent) -> Vec<Range<usize>> {
        if descent.inference.is_some() && !text.is_empty() {
            let left = descent.room.get().checked_sub(text.len());
            descent.room.set(left.unwrap_or(0));
            if left.is_none() || descent.depth > DEEPEST {
                return vec![Range { start: 0, end: text.len() }];
            }
        }
        let inner = Descent { depth: descent.depth.saturating_add(1), ..descent };
        let mut found = self.search.find(text);
        found.extend(self.whole.contains(text).then_some(0..text.len()));
        let matches = self.patterns.iter().flat_map(|pattern| pattern.find_iter(text));
        found.extend(matches.map(|one| one.range()).filter(|range| !range.is_empty()));
        let summary = TextSummary::from_text(text);
        if summary.has_separator() {
            found.extend(urls::credentials(text));
        }
        if summary.longest_run >= layers::SHORTEST_LAYER {
            self.open_layers(text, inner, &mut found);
        }
        if let Some(inference) = descent.inference
            && found.first() != Some(&(0..text.len()))
        {
            self.infer(inference, text, summary, inner, &mut found);
        }
        merged(found)
    }

    fn open_layers(&self, text: &str, inner: Descent, found: &mut Vec<Range<usize>>) {
        let mut open = |(run, inside): Layer, descent| {
            let is_hidden = |last: &Range<usize>| last.start <= run.start && run.end <= last.end;
            if !found.last().is_some_and(is_hidden)
                && !self.find_within(&inside, descent).is_empty()
            {
                found.push(layers::around(text, run));
            }
        };
        layers::standard(text).for_each(|layer| open(layer, inner));
        // With inference, `room` bounds the work instead.
        let cost = u8::from(inner.inference.is_none());
        if let Some(other_layers) = inner.other_layers.checked_sub(cost) {
            let others = layers::url_safe(text).chain(layers::wrapped(text));
            others.for_each(|layer| open(layer, Descent { other_layers, ..inner }));
        }
    }

    fn infer(
        &self,
        inference: &Inference,
        text: &str,
        summary: TextSummary,
        inner: Descent,
        found: &mut Vec<Range<usize>>,
    ) {
        if let Some(late) = &*inference.late.borrow() {
            found.extend(late.find(text));
        }
        if summary.has_separator() {
            found.extend(assignments::find(text));
            if !inference.keyed.is_empty() {
                inference.keyed.find(text, found);
            }
        }
        found.extend(tokens::find(text));
        if !inner.in_binary {
            inference.derived.find(text, summary, found);
            if !self.whole.is_empty() {
                found.extend(
                    words::fields(text).filter(|field| self.whole.contains(&text[field.clone()])),
                );
            }
        }
        if summary.has_escape()
            && let Some(unescaped) = Unescaped::from_text(text)
        {
            let inside = self.find_within(&unescaped.text, inner);
            found.extend(inside.into_iter().map(|span| unescaped.in_original(span)));
        }
        if summary.has_capital()
            && summary.longest_run >= layers::SHORTEST_LAYER
            && let Some(scattered) = Scattered::from_text(text)
        {
            let search =
                |inside: &str| self.find_within(inside, Descent { in_binary: true, ..inner });
            let pieces = scattered.with_secrets(search, || inner.room.get());
            found.extend(pieces.into_iter().map(|piece| layers::around(text, piece)));
        }
    }
}

fn merged(mut found: Vec<Range<usize>>) -> Vec<Range<usize>> {
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, merged| {
        let touches = next.start <= merged.end;
        if touches {
            merged.end = merged.end.max(next.end);
        }
        touches
    });
    found
}
