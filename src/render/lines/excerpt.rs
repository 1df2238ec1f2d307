//! Of two long values, keeps the parts that differ and a little of what is around them.

use std::borrow::Cow;

use similar::{Algorithm, DiffOp};

use crate::report::SENSITIVE;

/// A value of up to this many bytes is shown whole.
const LONGEST_WHOLE: usize = 100;
/// How many characters are kept on each side of a difference.
const CONTEXT: usize = 24;
/// Comparing word by word takes quadratic time, so between more words only the ends are left out.
const MOST_WORDS: usize = 2000;

pub fn differing_parts<'t>(before: &'t str, after: &'t str) -> [Cow<'t, str>; 2] {
    if before.len().max(after.len()) <= LONGEST_WHOLE {
        return [before, after].map(Cow::Borrowed);
    }
    let start = common_bytes(before.chars(), after.chars());
    let end = common_bytes(before[start..].chars().rev(), after[start..].chars().rev());
    let [old, new] = [before, after].map(|text| words(&text[start..text.len() - end]));
    // Each part is the text before and after. The two are equal where nothing differs.
    let mut parts = vec![[before[..start].to_owned(), before[..start].to_owned()]];
    if old.len().max(new.len()) > MOST_WORDS {
        parts.push([old.concat(), new.concat()]);
    } else {
        let part = |op: &DiffOp| [old[op.old_range()].concat(), new[op.new_range()].concat()];
        parts.extend(similar::capture_diff_slices(Algorithm::Myers, &old, &new).iter().map(part));
    }
    parts.push([(); 2].map(|()| before[before.len() - end..].to_owned()));
    let last = parts.len() - 1;
    [0, 1].map(|side| {
        let shown = parts.iter().enumerate().map(|(position, part)| match part[0] == part[1] {
            true => abridged(&part[side], position > 0, position < last),
            false => part[side].clone(),
        });
        Cow::Owned(shown.collect())
    })
}

fn common_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(c, _)| c.len_utf8()).sum()
}

fn words(text: &str) -> Vec<&str> {
    text.split_inclusive(|c: char| !c.is_alphanumeric()).collect()
}

/// An unchanged part keeps its context at each end that touches a difference. At an end of the value
/// it keeps one character, which is the quote.
fn abridged(text: &str, follows_a_difference: bool, precedes_a_difference: bool) -> String {
    let kept = |touches: bool| if touches { CONTEXT } else { 1 };
    let (head, tail) = (kept(follows_a_difference), kept(precedes_a_difference));
    let length = text.chars().count();
    if length <= head + tail + CONTEXT / 2 {
        return text.to_owned();
    }
    // Two secrets look the same, so the part that is left out may differ after all.
    let gap =
        if text.contains(SENSITIVE) { format!("…{SENSITIVE}…") } else { "…".to_owned() };
    text.chars().take(head).chain(gap.chars()).chain(text.chars().skip(length - tail)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_difference_stays_in_view(same in prop::collection::vec("[a-cé ,]{0,150}", 3)) {
            let text = |one: &str, other: &str| [&*same[0], one, &same[1], other, &same[2]].concat();
            let (before, after) = (text("X", "Y"), text("Z", ""));
            let [old, new] = differing_parts(&before, &after);
            prop_assert!(old.contains('X') && old.contains('Y') && new.contains('Z'), "{old} -> {new}");
            prop_assert!(old.chars().count() <= before.chars().count());
        }
    }
}
