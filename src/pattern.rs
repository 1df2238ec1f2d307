//! The patterns by which the configuration selects stacks, types and addresses.

use wildmatch::WildMatchPattern;

/// `*` is the only wildcard.
pub type Pattern = WildMatchPattern<'*', '\0'>;

/// An empty selector is one that was not given.
pub fn selects(patterns: &[Pattern], text: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(text))
}
