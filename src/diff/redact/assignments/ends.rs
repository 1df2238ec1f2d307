//! Finds where a quoted or bare value ends. If the end were found too late, the commands after the
//! value would be hidden.

use super::places::{Syntax, is_in_name};
use crate::diff::redact::words;

/// How far ahead the name of a connection string's next setting is looked for.
const LONGEST_SETTING: usize = 40;

/// The length up to the closing quote, or else to the end of the line. `quote` includes its backslashes.
pub fn quoted_length(text: &str, quote: &str, syntax: Syntax) -> usize {
    let (bytes, escapes) = (text.as_bytes(), quote.len() - 1);
    let (mark, mut at, mut backslashes) = (quote.as_bytes()[escapes], 0, 0);
    while let Some(&byte) = bytes.get(at) {
        let is_escaped_break =
            byte == b'n' && escapes > 0 && backslashes % (escapes + 1) == escapes.div_ceil(2);
        if byte == mark && mark == b'\'' && bytes.get(at + 1) == Some(&mark) {
            // YAML and SQL double a quote to escape it.
            at += 1;
        } else if byte == mark && backslashes % (2 * escapes + 2) == escapes {
            return at - escapes;
        } else if (byte == b'\n' || is_escaped_break) && !continues(&text[at + 1..], syntax) {
            return if is_escaped_break { at - backslashes } else { at };
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
        at += 1;
    }
    text.len()
}

/// Whether the next line is more of a quoted value: folded YAML, or a key in base64.
fn continues(line: &str, syntax: Syntax) -> bool {
    if let Syntax::Yaml(column) = syntax {
        return line.bytes().take_while(|byte| *byte == b' ').count() > column;
    }
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '/');
    let rest = line.trim_start_matches(is_base64);
    !words::is_wordy(&line[..line.len() - rest.len()])
        && rest.trim_start_matches('=').starts_with(['\n', '\r', '\\', '"', '\''])
}

/// With `has_escapes`, `\n` is a line break. Otherwise it may be a part of a password.
pub fn bare_length(text: &str, syntax: Syntax, has_escapes: bool) -> usize {
    let bytes = text.as_bytes();
    let ends_here = |at: &usize| {
        let rest = &bytes[at + 1..];
        let is_last = || rest.first().is_none_or(|next| b" \r\n,}]\"'".contains(next));
        match (bytes[*at], syntax) {
            (b'\n' | b'\r', _) => true,
            (b'\\', _) => {
                has_escapes
                    && matches!(rest, [b'n' | b'r' | b'"', ..] | [b'\\', b'n' | b'"' | b'\\', ..])
            }
            (b'"', _) => is_last(),
            (b' ', Syntax::Yaml(_) | Syntax::Ini) => rest.starts_with(b"#"),
            (_, Syntax::Yaml(_) | Syntax::Ini) => false,
            (b'\'', _) => is_last(),
            (b',' | b'}' | b']', Syntax::Flow) | (b',' | b')', Syntax::Call) => true,
            (b':' | b'=', Syntax::Flow) => rest.starts_with(b" "),
            (b' ' | b'\t', Syntax::Flow | Syntax::ConnectionString) => false,
            (b' ' | b'\t', _) | (b'&', Syntax::Query) => true,
            (b';' | b',' | b'&', _) => is_last() || starts_setting(rest),
            _ => false,
        }
    };
    (words::expression_length(text).unwrap_or(0)..bytes.len())
        .find(ends_here)
        .unwrap_or(bytes.len())
}

fn starts_setting(text: &[u8]) -> bool {
    let mut start = text.iter().take(LONGEST_SETTING);
    start.find(|byte| !is_in_name(byte) && **byte != b' ') == Some(&b'=')
}
