//! Finds where the value after a name starts. The text around the name tells which syntax it is in.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `name: value` at the start of a line, with the name in this column.
    Yaml(usize),
    /// `name = value` at the start of a line.
    Ini,
    /// A value between brackets and commas, as in JSON.
    Flow,
    Query,
    /// A value that may have spaces in it, up to a semicolon or a quote.
    ConnectionString,
    Shell,
    /// `name=value` among the arguments of a function.
    Call,
    /// `name: value` in a sentence.
    Prose,
}

/// Where a value starts.
pub struct Place {
    pub start: usize,
    pub separator: u8,
    pub syntax: Syntax,
}

pub fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// The text after its opening quote, which may be escaped. A text with no quote is returned whole.
pub fn after_quote(text: &str) -> &str {
    text.trim_start_matches('\\').strip_prefix(['"', '\'']).unwrap_or(text)
}

pub fn before_quote(text: &str) -> &str {
    text.strip_suffix(['"', '\'']).map_or(text, |head| head.trim_end_matches('\\'))
}

impl Place {
    /// `None` unless `:` or `=` follows the name.
    pub fn after_name(text: &str, name: Range<usize>) -> Option<Self> {
        let closed = after_quote(&text[name.end..]);
        let is_quoted = closed.len() < text.len() - name.end;
        let subscripted = closed.strip_prefix(']').filter(|_| is_quoted);
        let assigned = subscripted.unwrap_or(closed).trim_start_matches([' ', '\t']);
        // Go and Make assign with `:=`, and a shell gives a default with `:-`.
        let is_default = assigned.starts_with(":-") && text[..name.start].ends_with("${");
        if is_default || assigned.starts_with(":=") {
            let start = text.len() - assigned[2..].trim_start_matches(' ').len();
            return Some(Self { start, separator: b'=', syntax: Syntax::Flow });
        }
        let separator = *assigned.as_bytes().first().filter(|byte| b":=".contains(byte))?;
        let rest = assigned[1..].strip_prefix('>').unwrap_or(&assigned[1..]);
        let is_spaced = assigned.len() < closed.len();
        // `NAME= command` sets the variable to nothing.
        let skips_blanks = separator == b':' || is_spaced;
        let value = if skips_blanks { rest.trim_start_matches([' ', '\t']) } else { rest };
        let is_joined =
            value.len() == rest.len() && !rest.starts_with(['\n', '\r', '\\', '"', '\'']);
        if rest.starts_with('=') {
            return None;
        }
        if separator == b':' && !is_quoted && is_joined {
            // With no space after it, a colon mostly joins two names, as in an image and its tag.
            let is_password = text[name.clone()].eq_ignore_ascii_case("password")
                && !text[..name.start].ends_with('/');
            let command = before_quote(&text[..name.start]);
            let is_header = command.ends_with("-H ") || command.ends_with("--header ");
            return (is_password || is_header).then(|| Self {
                start: text.len() - value.len(),
                separator,
                syntax: Syntax::Prose,
            });
        }
        let head = if is_quoted { before_quote(&text[..name.start]) } else { &text[..name.start] };
        let lead = head.trim_end_matches([' ', '\t', '-']);
        let starts_line = lead.is_empty() || lead.ends_with('\n') || lead.ends_with("\\n");
        let syntax = match separator {
            b':' if subscripted.is_some() => return None,
            _ if subscripted.is_some() => Syntax::Call,
            b':' if starts_line => Syntax::Yaml(head.len() - lead.len()),
            b':' if is_quoted || lead.ends_with(['{', ',']) => Syntax::Flow,
            b':' => Syntax::Prose,
            _ if head.ends_with(['?', '&']) => Syntax::Query,
            _ if head.ends_with(';') => Syntax::ConnectionString,
            _ if head.ends_with("; ") && text[name.clone()].contains(char::is_lowercase) => {
                Syntax::ConnectionString
            }
            _ if head.ends_with("-e \"") || head.ends_with("-e '") => Syntax::ConnectionString,
            _ if head.ends_with('(') || head.ends_with(", ") => Syntax::Call,
            _ if starts_line && is_spaced => Syntax::Ini,
            _ if text[name].starts_with("Password") => Syntax::ConnectionString,
            _ => Syntax::Shell,
        };
        Some(Self { start: text.len() - value.len(), separator, syntax })
    }
}
