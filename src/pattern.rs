//! The patterns by which the configuration selects stacks, types and addresses.

use wildmatch::WildMatchPattern;

/// `*` is the only wildcard.
pub type Pattern = WildMatchPattern<'*', '\0'>;

/// An empty list selects everything, since it means that the selector was not given.
pub fn selects(patterns: &[Pattern], text: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(text))
}

/// Whether one of the patterns is exactly `text`, with no wildcard.
pub fn names_exactly(patterns: &[Pattern], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.pattern_chars().iter().copied().eq(text.chars()))
}
