//! Finds thousands of spellings in one pass, by looking up their first bytes at each place in a text.
//! An automaton of that many outgrows the processor's caches, so its time grows faster than the plan.

use std::ops::Range;

use foldhash::HashMap;

use super::layers;

const LONGEST_HEAD: usize = size_of::<u64>();

/// A longer spelling is searched for in pieces. Whole, one that repeats itself would take quadratic time.
const PIECE_BYTES: usize = 1024;

pub struct Search {
    /// This list and the next are sorted.
    plain: Vec<String>,
    base64: Vec<String>,
    /// How many first bytes are looked up. No spelling is shorter than this.
    head_bytes: usize,
    /// The ranges of `plain` and `base64` whose spellings start with each head.
    with_head: HashMap<u64, [Range<usize>; 2]>,
    /// A bit is set for each head. Testing a bit is faster than a lookup in `with_head`.
    head_bits: Vec<u64>,
}

impl Search {
    pub fn new(plain: Vec<String>, base64: Vec<String>) -> Self {
        let (plain, base64) = (sorted_pieces(plain), sorted_pieces(base64));
        let head_bytes =
            plain.iter().chain(&base64).map(String::len).fold(LONGEST_HEAD, usize::min);
        let mut with_head = HashMap::<_, [Range<usize>; 2]>::default();
        for (kind, sorted) in [&plain, &base64].into_iter().enumerate() {
            for (at, head) in
                sorted.iter().map(|one| head_of(one.as_bytes(), head_bytes)).enumerate()
            {
                let alike = &mut with_head.entry(head).or_default()[kind];
                *alike = at - alike.len()..at + 1;
            }
        }
        let mut head_bits = vec![0; with_head.len().next_power_of_two()];
        for head in with_head.keys() {
            let (word, bit) = bit_of(*head, head_bits.len());
            head_bits[word] |= bit;
        }
        Self { plain, base64, head_bytes, with_head, head_bits }
    }

    /// The ranges of the spellings. They are in no order, and may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (mut found, mut encoded_until) = (Vec::new(), 0);
        if self.with_head.is_empty() {
            return found;
        }
        for start in 0..(text.len() + 1).saturating_sub(self.head_bytes) {
            let head = head_of(&text.as_bytes()[start..], self.head_bytes);
            let (word, bit) = bit_of(head, self.head_bits.len());
            if self.head_bits[word] & bit == 0 {
                continue;
            }
            let Some([plain, base64]) = self.with_head.get(&head) else { continue };
            let at = |sorted| {
                longest(sorted, &text.as_bytes()[start..]).map(|length| start..start + length)
            };
            found.extend(at(&self.plain[plain.clone()]));
            if start >= encoded_until
                && let Some(core) = at(&self.base64[base64.clone()])
            {
                let run = layers::around(text, core);
                encoded_until = run.end;
                found.push(run);
            }
        }
        found
    }
}

/// The word and the bit of `head_bits` for a head. `words` must be a power of two.
fn bit_of(head: u64, words: usize) -> (usize, u64) {
    let mixed = head.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed >> 38) as usize & (words - 1), 1 << (mixed >> 58))
}

/// The first `length` bytes, as a number.
#[inline]
fn head_of(bytes: &[u8], length: usize) -> u64 {
    match bytes.first_chunk() {
        Some(eight) => u64::from_be_bytes(*eight) >> (8 * (LONGEST_HEAD - length)),
        None => bytes[..length].iter().fold(0, |head, byte| head << 8 | u64::from(*byte)),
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
    spellings.retain(|text| !text.is_empty());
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
        // Any spelling that matches sorts before `nearest`, so it is a prefix of both `nearest` and the text.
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
            let found = Search::new(secrets.clone(), Vec::new()).find(&text);
            prop_assert_eq!(BTreeSet::from_iter(found.into_iter().flatten()), BTreeSet::from_iter(plainly));
        }
    }
}
