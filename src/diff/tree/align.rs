//! Lines up two sequences, so that one inserted element is one line.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::plan::Value;
use crate::report::Diff;

/// Positions in the old and the new sequence.
#[derive(Clone, Copy)]
pub enum Pair {
    Same(usize, usize),
    Differs(Option<usize>, Option<usize>),
}

/// Finding the most similar partner of each object takes quadratic time.
const MOST_COMPARISONS: usize = 2500;

pub fn lines<T: Eq + Hash>(before: &[T], after: &[T]) -> Vec<Pair> {
    align(before, after, |_, _| 0)
}

/// An object that was edited is paired with its new form, so that only the edit shows.
pub fn values(before: &[Value], after: &[Value]) -> Vec<Pair> {
    match (before, after) {
        ([old], [new]) if is_container(old) && is_container(new) => {
            vec![Pair::Differs(Some(0), Some(0))]
        }
        _ => align(before, after, likeness),
    }
}

fn is_container(value: &Value) -> bool {
    matches!(value, Value::Map(_) | Value::List(_))
}

/// How alike two values are. It is 0 for values that are better shown as one removed and one added.
fn likeness<'v>(old: &Value<'v>, new: &Value<'v>) -> usize {
    if old.is_sensitive() || new.is_sensitive() {
        // The two are paired, so that the side without the mark is hidden too.
        return 1;
    }
    let set = old.paired_entries(new).filter(|(_, old, new)| !(old.is_empty() && new.is_empty()));
    let (same, all) =
        set.fold((0, 0), |(same, all), (_, old, new)| (same + usize::from(old == new), all + 1));
    if same * 2 >= all { same } else { 0 }
}

fn align<T: Eq + Hash>(before: &[T], after: &[T], likeness: impl Fn(&T, &T) -> usize) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, before, after) {
        match operation.as_tag_tuple() {
            (DiffTag::Equal, old, new) => {
                pairs.extend(old.zip(new).map(|(old, new)| Pair::Same(old, new)))
            }
            (_, old, new) => {
                pair_up(old, new, |old, new| likeness(&before[old], &after[new]), &mut pairs)
            }
        }
    }
    pairs
}

fn pair_up(
    old: Range<usize>,
    new: Range<usize>,
    likeness: impl Fn(usize, usize) -> usize,
    pairs: &mut Vec<Pair>,
) {
    let searches = old.len().saturating_mul(new.len()) <= MOST_COMPARISONS;
    let added = |range: Range<usize>| range.map(|new| Pair::Differs(None, Some(new)));
    // Partners keep their order, so that the diff reads as the new list does.
    let mut next = new.start;
    for (old, in_step) in old.zip(new.start..) {
        let candidates = if searches { next..new.end } else { in_step..new.end.min(in_step + 1) };
        let scored = candidates.map(|at| (likeness(old, at), at)).filter(|(score, _)| *score > 0);
        let best = scored.min_by_key(|(score, _)| std::cmp::Reverse(*score)).map(|(_, at)| at);
        if let Some(at) = best {
            pairs.extend(added(next..at));
            next = at + 1;
        }
        pairs.push(Pair::Differs(Some(old), best));
    }
    pairs.extend(added(next..new.end));
}

/// A node for each difference, with up to `reach` unchanged neighbours on each side. The rest, and
/// what `context` will not show, is folded.
pub fn with_context(
    pairs: &[Pair],
    reach: usize,
    differing: impl Fn(Option<usize>, Option<usize>) -> Diff,
    context: impl Fn(usize) -> Option<Diff>,
) -> Vec<Diff> {
    let (mut nodes, mut folded) = (Vec::new(), 0);
    for (position, pair) in pairs.iter().enumerate() {
        let around = &pairs[position.saturating_sub(reach)..pairs.len().min(position + reach + 1)];
        let node = match *pair {
            Pair::Differs(old, new) => Some(differing(old, new)),
            Pair::Same(_, new) if around.iter().any(|pair| matches!(pair, Pair::Differs(..))) => {
                context(new)
            }
            Pair::Same(..) => None,
        };
        match node {
            Some(node) => {
                nodes.extend(Diff::folded(std::mem::take(&mut folded)).into_iter().chain([node]))
            }
            None => folded += 1,
        }
    }
    nodes.extend(Diff::folded(folded));
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_element_of_either_side_shows_once_and_in_order(
            before in prop::collection::vec(0..6_usize, 0..12),
            after in prop::collection::vec(0..6_usize, 0..12),
        ) {
            let (mut olds, mut news) = (Vec::new(), Vec::new());
            for pair in align(&before, &after, |old, new| (old + new) % 3) {
                let (old, new) = match pair {
                    Pair::Same(old, new) => {
                        prop_assert_eq!(before[old], after[new]);
                        (Some(old), Some(new))
                    }
                    Pair::Differs(old, new) => (old, new),
                };
                olds.extend(old);
                news.extend(new);
            }
            prop_assert!(olds.into_iter().eq(0..before.len()) && news.into_iter().eq(0..after.len()));
        }
    }
}
