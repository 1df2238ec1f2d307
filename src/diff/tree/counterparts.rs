//! If one side of a change is secret, so is the other: after half a rotation, the plan marks only
//! one of the two passwords. This works on text that is already redacted, and hides on each side
//! what stands in the place of a secret on the other side.

use std::ops::Range;

use compact_str::CompactString;

use super::commands;
use crate::diff::Redactor;
use crate::diff::redact::stands_for_no_secret;
use crate::report::{Diff, Edit, SENSITIVE, UNKNOWN};

/// Comparing every removed line with every added one takes quadratic time.
const MOST_COMPARISONS: usize = 2500;

/// Each secret in a text takes one pass over the other side. With more secrets than this, the whole
/// other side is hidden.
const MOST_SECRETS: usize = 64;

/// A line of at least this many characters with no space in it may be part of a key.
const KEY_LINE: usize = 32;

pub fn hide_in_leaf(leaf: &mut Diff, redactor: &Redactor) {
    if let (Some(before), Some(after)) = (&mut leaf.before, &mut leaf.after) {
        hide_opposite(&before.clone(), after, true, redactor);
        hide_opposite(after, before, true, redactor);
    }
}

/// Hides counterparts among the removed and added elements of a list or lines of a text.
pub fn hide_in_sequence(nodes: &mut [Diff], redactor: &Redactor) {
    let is_one_sided = |node: &Diff| matches!(node.edit, Edit::Add | Edit::Remove);
    for run in nodes.chunk_by_mut(|one, next| is_one_sided(one) && is_one_sided(next)) {
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for node in run.iter_mut().filter(|node| is_one_sided(node)) {
            removed.extend(&mut node.before);
            added.extend(&mut node.after);
        }
        hide_in_run(&removed, &mut added, redactor);
        hide_in_run(&added, &mut removed, redactor);
    }
}

fn hide_in_run(
    ours: &[&mut CompactString],
    theirs: &mut [&mut CompactString],
    redactor: &Redactor,
) {
    let searches = ours.len().saturating_mul(theirs.len()) <= MOST_COMPARISONS;
    // One hidden text may stand for the many lines of a key.
    let is_all_secret = matches!(ours, [only] if **only == SENSITIVE);
    for (position, text) in ours.iter().enumerate().filter(|(_, text)| text.contains(SENSITIVE)) {
        let candidates = if searches || is_all_secret {
            0..theirs.len()
        } else {
            position..theirs.len().min(position + 1)
        };
        for at in candidates {
            let is_key_line =
                is_all_secret && theirs[at].len() >= KEY_LINE && !theirs[at].trim().contains(' ');
            // Position alone is weak evidence.
            if **text == SENSITIVE && commands::is_command_or_option(theirs[at]) {
                continue;
            }
            hide_opposite(text, theirs[at], at == position || is_key_line, redactor);
        }
    }
}

/// Hides in `other` what stands where `text` has a secret. Unless the two are known to be partners,
/// only the words before a secret can say so.
fn hide_opposite(text: &str, other: &mut CompactString, are_partners: bool, redactor: &Redactor) {
    if !text.contains(SENSITIVE) || other == text || other == UNKNOWN || other == SENSITIVE {
        return;
    }
    let around: Vec<_> = text.split(SENSITIVE).collect();
    if text == SENSITIVE || around.len() > MOST_SECRETS {
        if are_partners {
            hide(other, 0..other.len(), redactor);
        }
        return;
    }
    let mut from = 0;
    for (index, pair) in around.windows(2).enumerate() {
        let (left, right) = (pair[0], pair[1]);
        if !are_partners && !left.contains(char::is_alphanumeric) {
            continue;
        }
        let start = match other[from..].starts_with(left) && index == 0 {
            true => Some(left.len()),
            false => after_anchor(other, from, last_word(left)),
        };
        let Some(start) = start else { continue };
        if let Some(length) = length_before(&other[start..], right, index + 2 == around.len()) {
            let mut value = &other[start..start + length];
            // Straight after `=` or a quote, a password may start with a dash.
            if left.is_empty() || left.ends_with(' ') || !value.starts_with('-') {
                value = commands::first_argument(value);
            }
            let end = start + value.len();
            from = hide(other, start..end, redactor);
        }
    }
}

/// The last word of a text, with the separators after it.
fn last_word(text: &str) -> &str {
    let is_in_word = |c: char| c.is_alphanumeric() || "_-".contains(c);
    &text[text.trim_end_matches(|c| !is_in_word(c)).trim_end_matches(is_in_word).len()..]
}

fn after_anchor(text: &str, from: usize, anchor: &str) -> Option<usize> {
    let starts_word =
        |at: &usize| !text[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
    let places = text[from..].match_indices(anchor).map(|(at, _)| from + at);
    places.filter(|_| !anchor.is_empty()).find(starts_word).map(|at| at + anchor.len())
}

/// How much of `text` comes before what follows the secret on the other side, which is `right`.
fn length_before(text: &str, right: &str, ends_text: bool) -> Option<usize> {
    if let Some(value) = text.strip_suffix(right).filter(|_| ends_text) {
        return Some(value.len());
    }
    let word = right.trim_start_matches(|c: char| !c.is_alphanumeric());
    let next_word = &right[..right.len() - word.trim_start_matches(char::is_alphanumeric).len()];
    let separator = right.chars().next()?;
    text.find(next_word).or_else(|| text.find(separator)).or_else(|| {
        // The words after the value are gone.
        separator.is_whitespace().then(|| text.trim_end_matches('"').len())
    })
}

/// Hides `part`, and returns the position after it.
fn hide(text: &mut CompactString, part: Range<usize>, redactor: &Redactor) -> usize {
    let shown = &text[part.clone()];
    let unescaped = serde_json::from_str::<String>(shown);
    let value = unescaped.as_deref().unwrap_or(shown);
    if stands_for_no_secret(value) || matches!(shown, "[]" | "{}") {
        return part.end;
    }
    redactor.add_counterpart(value, part.len() == text.len());
    text.replace_range(part.clone(), SENSITIVE);
    part.start + SENSITIVE.len()
}
