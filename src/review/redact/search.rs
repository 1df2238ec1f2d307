//! Finds thousands of spellings in one pass. Only their first bytes go into the automaton: one of the
//! whole texts outgrows the processor's caches, and takes longer to build than all the rest of a run.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};

use super::spellings::base64_around;

const HEAD_BYTES: usize = 8;

/// A longer spelling is searched for in pieces. Whole, one that repeats itself would take quadratic time.
const PIECE_BYTES: usize = 1024;

pub struct Search {
    heads: AhoCorasick,
    /// Both sorted.
    plain: Vec<String>,
    base64: Vec<String>,
}

impl Search {
    pub fn new(plain: Vec<String>, base64: Vec<String>) -> Result<Self, BuildError> {
        let (plain, base64) = (sorted_pieces(plain), sorted_pieces(base64));
        let mut heads: Vec<_> = (plain.iter().chain(&base64))
            .map(|text| &text.as_bytes()[..text.len().min(HEAD_BYTES)])
            .collect();
        heads.sort();
        heads.dedup();
        let heads =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(heads)?;
        Ok(Self { heads, plain, base64 })
    }

    /// In no order, and they may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (mut found, mut encoded_until) = (Vec::new(), 0);
        if text.len() < self.heads.min_pattern_len() {
            return found;
        }
        for start in self.heads.find_overlapping_iter(text).map(|head| head.start()) {
            let at = |sorted| {
                longest(sorted, &text.as_bytes()[start..]).map(|length| start..start + length)
            };
            found.extend(at(&self.plain));
            if start >= encoded_until
                && let Some(core) = at(&self.base64)
            {
                let run = base64_around(text, core);
                encoded_until = run.end;
                found.push(run);
            }
        }
        found
    }
}

/// The last piece overlaps the one before it, so that none is short enough to occur by chance.
fn sorted_pieces(mut spellings: Vec<String>) -> Vec<String> {
    let long: Vec<_> = spellings.extract_if(.., |text| text.len() > PIECE_BYTES).collect();
    for text in long {
        let last = text.len() - PIECE_BYTES;
        spellings.extend((0..last).step_by(PIECE_BYTES).chain([last]).map(|start| {
            text[text.floor_char_boundary(start)..text.ceil_char_boundary(start + PIECE_BYTES)]
                .to_owned()
        }));
    }
    spellings.sort_unstable();
    spellings.dedup();
    spellings
}

/// The length of the longest of `sorted` that `text` starts with.
fn longest(sorted: &[String], mut text: &[u8]) -> Option<usize> {
    loop {
        let nearest = sorted[..sorted.partition_point(|one| one.as_bytes() <= text)].last()?;
        if text.starts_with(nearest.as_bytes()) {
            return Some(nearest.len());
        }
        // Any that fits sorts before this one, so it is a start of both.
        text = &text[..nearest.bytes().zip(text).take_while(|(one, other)| one == *other).count()];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_byte_of_every_occurrence_is_found(
            secrets in prop::collection::vec("a{0,9}[aéè]{1,4}", 0..12), text in "(a{0,10}[éè]){0,8}",
        ) {
            let starts = text.char_indices().map(|(at, _)| at);
            let plainly = starts.flat_map(|at| {
                let rest = &text[at..];
                secrets.iter().filter(move |one| rest.starts_with(*one)).flat_map(move |one| at..at + one.len())
            });
            let found = Search::new(secrets.clone(), Vec::new()).unwrap().find(&text);
            prop_assert_eq!(BTreeSet::from_iter(found.into_iter().flatten()), BTreeSet::from_iter(plainly));
        }
    }
}
