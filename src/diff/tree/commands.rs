//! Tells commands and options from values. A command that takes the place of a secret is not a secret,
//! and a reviewer needs to see it.

use crate::diff::redact::is_wordy;

/// `shown` is a line of a text, or an element of a list in its quotes.
pub fn is_command_or_option(shown: &str) -> bool {
    let text = shown.trim().trim_matches('"');
    let Some((program, _)) = text.split_once(' ') else { return is_option(text) };
    let is_program = is_wordy(program) && !program.contains(char::is_uppercase);
    // In a list, plain words may well be a passphrase.
    is_option(program)
        || (is_program && (!shown.starts_with('"') || first_argument(text).len() < text.len()))
}

/// The text before the first option, path or operator of a shell, which is empty if it starts with an option.
pub fn first_argument(text: &str) -> &str {
    let mut start = 0;
    for word in text.split(' ') {
        let is_syntax = matches!(word, "|" | "||" | "&&" | ">" | ">>")
            || (word.starts_with('/') && is_wordy(word));
        if is_option(word) || (start > 0 && is_syntax) {
            return text[..start].trim_end();
        }
        start += word.len() + 1;
        if word.ends_with(';') && start < text.len() {
            return &text[..start - 2];
        }
    }
    text
}

fn is_option(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default();
    name.starts_with('-') && name.contains(char::is_alphabetic) && is_wordy(name)
}
