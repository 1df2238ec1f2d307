//! Sentences in a report: plain text, with names and values between backticks.
//!
//! Nothing else is markup. A renderer splits a sentence with [`spans`] and escapes both kinds of
//! span, so a sentence from anywhere is safe to show.

use std::borrow::Cow;

pub enum Span<'a> {
    Text(&'a str),
    Code(&'a str),
}

/// Puts `text` between backticks, using more of them than `text` has in a row.
pub fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    let edge = |c| c == '`' || c == ' ';
    let pad =
        if text.is_empty() || text.starts_with(edge) || text.ends_with(edge) { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Whether a character would not show as itself, or would move or hide the text around it.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Cuts `text` to `limit` characters, and adds an ellipsis if anything was cut.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// A sentence that suggests the `known` word nearest to `word`, or else lists them all. It starts with a space.
pub fn suggestion(word: &str, known: &[&str]) -> String {
    // The plan's JSON calls a destroy "delete", so users try that word.
    let word = if word == "delete" { "destroy".to_owned() } else { word.to_lowercase() };
    let scored = known
        .iter()
        .map(|known| (strsim::normalized_damerau_levenshtein(&word, &known.to_lowercase()), known));
    match scored.max_by(|one, other| one.0.total_cmp(&other.0)) {
        Some((likeness, nearest)) if likeness >= 0.5 => format!(" Did you mean {}?", code(nearest)),
        _ => format!(
            " The choices are {}.",
            listed(&known.iter().map(|known| code(known)).collect::<Vec<_>>(), 30)
        ),
    }
}

/// Joins items as "a, b and c", or as "a, b and 7 more" if there are more than `most`.
pub fn listed(items: &[String], most: usize) -> String {
    match items {
        _ if items.len() > most => {
            format!("{} and {} more", items[..most].join(", "), items.len() - most)
        }
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

pub fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

pub fn spans(sentence: &str) -> Vec<Span<'_>> {
    let mut spans = Vec::new();
    let mut rest = sentence;
    while let Some((open, ticks)) = next_run(rest, 0) {
        let start = open + ticks;
        let mut later =
            std::iter::successors(next_run(rest, start), |(at, n)| next_run(rest, at + n));
        let Some((close, _)) = later.find(|(_, length)| *length == ticks) else { break };
        let inner = &rest[start..close];
        let unpadded = inner.strip_prefix(' ').and_then(|inner| inner.strip_suffix(' '));
        spans.extend([Span::Text(&rest[..open]), Span::Code(unpadded.unwrap_or(inner))]);
        rest = &rest[close + ticks..];
    }
    spans.push(Span::Text(rest));
    spans
}

/// The start and length of the first run of backticks at or after `from`.
fn next_run(text: &str, from: usize) -> Option<(usize, usize)> {
    let start = from + text[from..].find('`')?;
    Some((start, text[start..].bytes().take_while(|byte| *byte == b'`').count()))
}

/// The text as a YAML value that also stands inside brackets, in quotes if it needs them.
pub fn in_yaml(text: &str) -> String {
    let is_word = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
        .contains(&&*text.to_lowercase());
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain && !is_word { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The sentence with a full stop, unless it ends as a question.
pub fn ended(sentence: String) -> String {
    if sentence.ends_with('?') { sentence } else { sentence + "." }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn code_comes_back_as_it_went_in(text in "[a `é]{0,12}") {
            let sentence = format!("see {} here", code(&text));
            let found = spans(&sentence);
            prop_assert!(matches!(
                found[..],
                [Span::Text("see "), Span::Code(inner), Span::Text(" here")] if inner == text
            ));
        }
    }
}
