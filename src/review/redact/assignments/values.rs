//! Finds where the value after a name ends. The text around the name tells which syntax it is in.

use std::ops::Range;

use super::is_in_name;
use crate::review::redact::claims::Claim;
use crate::review::redact::words;

/// Values may hold further names, so some text is read twice. A text that needs more than this
/// many readings is hidden, to keep the time linear.
const MOST_READINGS: usize = 16;

/// How far ahead the name of a connection string's next setting is looked for.
const LONGEST_SETTING: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    /// `name: value` at the start of a line, with the name in this column.
    Yaml(usize),
    /// `name = value` at the start of a line.
    Ini,
    /// Between brackets and commas, as in JSON.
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
    start: usize,
    pub separator: u8,
    syntax: Syntax,
}

pub struct Reader<'t> {
    pub text: &'t str,
    pub found: Vec<Range<usize>>,
    /// The end of the last Kubernetes Secret that was read.
    pub secret_document_end: usize,
    bytes_read: usize,
}

/// The text after its opening quote, which may be escaped; all of it if it has none.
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
        let assigned = closed.trim_start_matches([' ', '\t']);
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
            return is_password.then(|| Self {
                start: text.len() - value.len(),
                separator,
                syntax: Syntax::Prose,
            });
        }
        let head = if is_quoted { before_quote(&text[..name.start]) } else { &text[..name.start] };
        let lead = head.trim_end_matches([' ', '\t', '-']);
        let starts_line = lead.is_empty() || lead.ends_with('\n') || lead.ends_with("\\n");
        let syntax = match separator {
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

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, found: Vec::new(), secret_document_end: 0, bytes_read: 0 }
    }

    pub fn is_spent(&self) -> bool {
        self.bytes_read / MOST_READINGS > self.text.len()
    }

    pub fn read(&mut self, Place { start, separator, syntax }: Place, claim: Claim) {
        let rest = &self.text[start..];
        match (rest.as_bytes().first(), syntax) {
            (Some(b'{'), Syntax::ConnectionString) => {
                self.add(start + 1..start + rest.find('}').unwrap_or(rest.len()), claim);
            }
            (Some(b'[' | b'{'), _) if !rest.starts_with("{{") => self.read_flow(start, claim),
            (None | Some(b'\n' | b'\r' | b'|' | b'>'), Syntax::Yaml(column)) => {
                self.read_block(start, column, claim);
            }
            _ => {
                let (value, end) = self.scalar(start, syntax);
                let (shown, is_bare) = (&self.text[value.clone()], value.start == start);
                let is_spaced = separator == b'=' && self.text[..start].ends_with(' ');
                let is_harmless = is_bare
                    && ((matches!(syntax, Syntax::Prose | Syntax::Call) && words::is_wordy(shown))
                        || (is_spaced && is_code(shown)));
                match syntax {
                    _ if is_harmless => self.bytes_read += value.len(),
                    Syntax::Yaml(column) if is_bare => {
                        let more = self.deeper_lines(end, column);
                        self.add(start..more.last().map_or(end, |line| line.end), claim);
                    }
                    _ => self.add(value, claim),
                }
            }
        }
    }

    /// The text of an XML element.
    pub fn read_element(&mut self, start: usize, claim: Claim) {
        let length = self.text[start..].find('<').unwrap_or(self.text.len() - start);
        self.add(start..start + length, claim);
    }

    /// The word after an option such as `--password`, on a command line or in a list of arguments.
    pub fn read_argument(&mut self, option_end: usize, claim: Claim) {
        let rest = &self.text[option_end..];
        let listed = after_quote(rest).strip_prefix(',').map(str::trim_start);
        let in_yaml = || after_quote(rest).strip_prefix('\n')?.trim_start().strip_prefix("- ");
        let spaced = || rest.strip_prefix(' ').map(|rest| rest.trim_start_matches(' '));
        if let Some(argument) = listed.or_else(in_yaml).or_else(spaced)
            && !after_quote(argument).starts_with(['-', '|', '<', '>', '&', '\\'])
        {
            let (value, _) = self.scalar(self.text.len() - argument.len(), Syntax::Shell);
            self.add(value, claim);
        }
    }

    fn add(&mut self, value: Range<usize>, claim: Claim) {
        self.bytes_read += value.len();
        if claim.holds_for(&self.text[value.clone()]) {
            self.found.push(value);
        }
    }

    /// A value without its quotes, and where the text goes on after it.
    fn scalar(&self, start: usize, syntax: Syntax) -> (Range<usize>, usize) {
        let rest = &self.text[start..];
        let quote = &rest[..rest.len() - after_quote(rest).len()];
        if quote.is_empty() {
            let end = start + rest[..bare_length(rest, syntax)].trim_end().len();
            return (start..end, end);
        }
        let inside = start + quote.len();
        let end = inside + quoted_length(&self.text[inside..], quote);
        (inside..end, self.text.len().min(end + quote.len()))
    }

    /// The scalars of a list or a map in brackets, up to the first nested one.
    fn read_flow(&mut self, open: usize, claim: Claim) {
        let (mut at, mut key) = (open + 1, None);
        loop {
            let rest = self.text[at..].trim_start_matches([' ', '\t', '\r', '\n', ',']);
            let start = self.text.len() - rest.len();
            let (value, end) = self.scalar(start, Syntax::Flow);
            if end == start || rest.starts_with(['[', '{']) {
                return;
            }
            let after = self.text[end..].trim_start_matches(' ');
            if after.starts_with([':', '=']) {
                self.bytes_read += value.len();
                (at, key) = (self.text.len() - after.len() + 1, Some(value));
                continue;
            }
            let claim = key.take().map_or(Some(claim), |key| claim.on_entry(&self.text[key]));
            match claim {
                Some(claim) => self.add(value, claim),
                None => self.bytes_read += value.len(),
            }
            at = end;
        }
    }

    /// The indented lines after a YAML key: one text, or the entries of a list or a map.
    fn read_block(&mut self, start: usize, column: usize, claim: Claim) {
        let lines = self.deeper_lines(start, column);
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else { return };
        if self.text[start..].starts_with(['|', '>']) {
            return self.add(first.start..last.end, claim);
        }
        let (text, entry_column) = (self.text, self.column_of(first.start));
        for line in &lines {
            if self.column_of(line.start) != entry_column || self.is_spent() {
                continue;
            }
            let entry = text[line.clone()].trim_start_matches("- ");
            let (claim, value) = match entry.split_once(": ") {
                Some((key, value)) => (claim.on_entry(key), value.trim_start()),
                None if entry.ends_with(':') || entry.starts_with('#') => continue,
                None => (Some(claim), entry),
            };
            let (start, syntax) = (line.end - value.len(), Syntax::Yaml(entry_column));
            match claim {
                Some(claim) if value.starts_with(['|', '>']) => {
                    self.read_block(start, entry_column, claim);
                }
                Some(claim) => self.add(self.scalar(start, syntax).0, claim),
                None => {}
            }
        }
    }

    fn column_of(&self, start: usize) -> usize {
        start - self.text[..start].trim_end_matches(' ').len()
    }

    /// The lines after the one with `at` that are indented past `column`, without their indentation.
    fn deeper_lines(&mut self, at: usize, column: usize) -> Vec<Range<usize>> {
        let (mut lines, mut start) = (Vec::new(), at);
        // What follows on the same line is at most a comment, or the header of a block.
        let mut rest = self.text[at..].split_inclusive('\n');
        if !self.text[at..].starts_with(['\n', '\r', '|', '>']) {
            return lines;
        }
        start += rest.next().map_or(0, str::len);
        for line in rest {
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            // The items of a list may stand in the same column as its key.
            let is_item = indent == column
                && content.starts_with("- ")
                && self.text[..at].trim_end_matches(' ').ends_with(':');
            if !content.is_empty() && indent <= column && !is_item {
                break;
            }
            lines.extend(
                (!content.is_empty()).then(|| start + indent..start + indent + content.len()),
            );
            start += line.len();
        }
        self.bytes_read += start - at;
        lines
    }
}

/// Such as `read_token(path)` or `event.password`.
fn is_code(value: &str) -> bool {
    let (name, rest) = value.split_at(value.bytes().take_while(is_in_name).count());
    words::is_wordy(name) && (rest.starts_with(['(', '[']) || name.contains('.'))
}

/// Up to the closing quote, or else to the end of the first line.
fn quoted_length(text: &str, quote: &str) -> usize {
    let (escapes, mark) = quote.split_at(quote.len() - 1);
    let mut marks = text.match_indices(mark).map(|(at, _)| at);
    while let Some(at) = marks.next() {
        let backslashes = at - text[..at].trim_end_matches('\\').len();
        if mark == "'" && text[at + 1..].starts_with('\'') {
            // YAML and SQL double a quote to escape it.
            marks.next();
        } else if backslashes % (2 * escapes.len() + 2) == escapes.len() {
            return at - escapes.len();
        }
    }
    text.find('\n').unwrap_or(text.len())
}

fn bare_length(text: &str, syntax: Syntax) -> usize {
    let bytes = text.as_bytes();
    let ends_here = |at: &usize| {
        let rest = &bytes[at + 1..];
        let is_last = || rest.first().is_none_or(|next| b" \r\n,}]\"'".contains(next));
        match (bytes[*at], syntax) {
            (b'\n' | b'\r', _) => true,
            (b'\\', _) => {
                matches!(rest, [b'n' | b'r' | b'"', ..] | [b'\\', b'n' | b'"' | b'\\', ..])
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
    (0..bytes.len()).find(ends_here).unwrap_or(bytes.len())
}

fn starts_setting(text: &[u8]) -> bool {
    let mut start = text.iter().take(LONGEST_SETTING);
    start.find(|byte| !is_in_name(byte) && **byte != b' ') == Some(&b'=')
}
