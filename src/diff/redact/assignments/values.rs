//! Reads the value after a name: one text, or the entries of a list or a map.

use std::ops::Range;

use super::ends::{bare_length, quoted_length};
use super::places::{Place, Syntax, after_quote, is_in_name};
use super::quotes::Quotes;
use crate::diff::redact::claims::Claim;
use crate::diff::redact::words;

/// Values may hold further names, so some text is read twice. A text that needs more than this
/// many readings is hidden, to keep the time linear.
const MOST_READINGS: usize = 16;

/// A shorter run of small letters and digits may be a name, where nothing else says what it is.
const SHORTEST_KEY: usize = 12;

/// What code starts with when it reads a value from elsewhere, as in `var.login`.
const OBJECTS: [&str; 12] = [
    "args", "cfg", "config", "data", "each", "env", "local", "module", "self", "settings", "this",
    "var",
];

pub struct Reader<'t> {
    pub text: &'t str,
    pub found: Vec<(Range<usize>, Claim)>,
    /// Where the current name starts. This position only moves forward.
    pub name_start: usize,
    /// The end of the last Kubernetes Secret that was read.
    pub secret_document_end: usize,
    bytes_read: usize,
    quotes: Quotes,
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            text,
            found: Vec::new(),
            name_start: 0,
            secret_document_end: 0,
            bytes_read: 0,
            quotes: Quotes::default(),
        }
    }

    pub fn has_read_too_much(&self) -> bool {
        self.bytes_read / MOST_READINGS > self.text.len()
    }

    pub fn read(&mut self, Place { start, separator, syntax }: Place, claim: Claim) {
        let rest = &self.text[start..];
        match (rest.as_bytes().first(), syntax) {
            (Some(b'{'), Syntax::ConnectionString) => {
                self.add(start + 1..start + rest.find(['}', '\n']).unwrap_or(rest.len()), claim);
            }
            (Some(b'[' | b'{'), _) if !rest.starts_with("{{") => self.read_flow(start, claim),
            (None | Some(b'\n' | b'\r' | b'|' | b'>'), Syntax::Yaml(column)) => {
                self.read_block(start, column, claim);
            }
            _ => {
                let (value, end) = self.named_scalar(start, syntax);
                let (shown, is_bare) = (&self.text[value.clone()], value.start == start);
                let is_spaced = separator == b'=' && self.text[..start].ends_with(' ');
                let is_harmless = is_bare
                    && ((matches!(syntax, Syntax::Prose | Syntax::Call) && words::is_wordy(shown))
                        || (is_spaced && is_code(shown, claim)));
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

    /// Reads the text of an XML element.
    pub fn read_element(&mut self, start: usize, claim: Claim) {
        const CDATA: &str = "<![CDATA[";
        let rest = &self.text[start..];
        let (start, end_mark) = match rest.trim_start().strip_prefix(CDATA) {
            Some(data) => (self.text.len() - data.len(), "]]>"),
            None => (start, "<"),
        };
        let rest = &self.text[start..];
        let length = rest.find(end_mark).unwrap_or(rest.len());
        // With no end tag it may be a placeholder, such as `<password>` in a script's comment.
        let is_closed = ["</", "<\\/", "]]>"].iter().any(|end| rest[length..].starts_with(end));
        let shown = if is_closed { length } else { rest[..length].find('\n').unwrap_or(length) };
        self.bytes_read += length - shown;
        self.add(start..start + shown, claim);
    }

    /// Reads the value after a name that has no `:` or `=`: the next word, or a call's next argument.
    /// Sentences have that form too, so the value must look random.
    pub fn read_unassigned(&mut self, name_end: usize, is_argument: bool, claim: Claim) {
        let rest = after_quote(&self.text[name_end..]);
        let listed = rest.strip_prefix(',').filter(|_| is_argument);
        let Some(rest) = listed.or_else(|| rest.strip_prefix([' ', '\t'])) else { return };
        let rest = rest.trim_start_matches([' ', '\t']);
        let is_quoted = after_quote(rest).len() < rest.len();
        if !is_quoted && (listed.is_some() || rest.starts_with(['-', '(', '[', '<', '>', '|', '&']))
        {
            return;
        }
        let (value, _) = self.named_scalar(self.text.len() - rest.len(), Syntax::Shell);
        let shown = &self.text[value.clone()];
        // The word may be the name of a secret, as in `kubectl get secret shop1db`.
        let may_be_name = claim != Claim::Password
            && !shown.contains(char::is_uppercase)
            && shown.split(['-', '_', '/']).all(|word| word.len() < SHORTEST_KEY);
        let is_secret = match listed {
            Some(_) => !shown.split(' ').all(words::is_wordy),
            None if may_be_name => false,
            None => Claim::Opaque.holds_for(shown) && (is_quoted || !is_code(shown, claim)),
        };
        if is_secret {
            self.add(value, claim);
        } else {
            self.bytes_read += value.len();
        }
    }

    /// Reads the single word after a name on a line of a configuration file.
    pub fn read_directive(&mut self, start: usize, claim: Claim) {
        let (value, _) = self.named_scalar(start, Syntax::Shell);
        self.add(value, claim);
    }

    /// Reads the word after an option such as `--password`, on a command line or in a list of arguments.
    pub fn read_argument(&mut self, option_end: usize, claim: Claim) {
        let rest = &self.text[option_end..];
        let listed = after_quote(rest).strip_prefix(',').map(str::trim_start);
        let in_yaml = || after_quote(rest).strip_prefix('\n')?.trim_start().strip_prefix("- ");
        let spaced = || rest.strip_prefix(' ').map(|rest| rest.trim_start_matches(' '));
        if let Some(argument) = listed.or_else(in_yaml).or_else(spaced)
            && !after_quote(argument).starts_with(['-', '|', '<', '>', '&', '\\'])
        {
            let (value, _) = self.named_scalar(self.text.len() - argument.len(), Syntax::Shell);
            self.add(value, claim);
        }
    }

    fn add(&mut self, value: Range<usize>, claim: Claim) {
        self.bytes_read += value.len();
        let is_new = self
            .found
            .last()
            .is_none_or(|(last, _)| value.start < last.start || last.end < value.end);
        if is_new && claim.holds_for(&self.text[value.clone()]) {
            self.found.push((value, claim));
        }
    }

    /// The quotes that are open at `at`, which must be near the current name.
    fn quotes_at(&mut self, at: usize) -> Quotes {
        self.quotes.advance(self.text, self.name_start);
        let mut ahead = self.quotes;
        ahead.advance(self.text, at);
        ahead
    }

    /// Like [`Self::scalar`], for the value of the current name. The name may itself be inside quotes.
    fn named_scalar(&mut self, start: usize, syntax: Syntax) -> (Range<usize>, usize) {
        let rest = &self.text[start..];
        let (quote, inside) = rest.split_at(rest.len() - after_quote(rest).len());
        // A shell joins a word to the closing quote before it, so that word is still the value.
        let may_close = !quote.is_empty()
            && syntax != Syntax::Flow
            && start > self.name_start
            && inside.bytes().next().is_none_or(|next| b" \t\r\n\\)]};,.|&<>+$\"'".contains(&next));
        if may_close {
            let (quotes, next) =
                (self.quotes_at(start), &inside[..inside.len() - after_quote(inside).len()]);
            // In `grep 'password="'`, it is the next quote that closes.
            if quotes.is_open(quote)
                || (!next.is_empty()
                    && quotes.is_open(next)
                    && after_quote(inside).starts_with([' ', '\n']))
            {
                return (start..start, start);
            }
        }
        let (value, end) = self.scalar(start, syntax, true);
        let stops_at_escape = quote.is_empty() && self.text[end..].starts_with('\\');
        if stops_at_escape && !self.quotes_at(start).has_escapes() {
            return self.scalar(start, syntax, false);
        }
        (value, end)
    }

    /// A value without its quotes, and where the text goes on after it.
    fn scalar(&self, start: usize, syntax: Syntax, has_escapes: bool) -> (Range<usize>, usize) {
        let rest = &self.text[start..];
        let quote = &rest[..rest.len() - after_quote(rest).len()];
        if quote.is_empty() {
            let end = start + rest[..bare_length(rest, syntax, has_escapes)].trim_end().len();
            return (start..end, end);
        }
        let inside = start + quote.len();
        // TOML and Python have strings in three quotes.
        if let Some(long) =
            self.text[inside..].strip_prefix(quote).and_then(|rest| rest.strip_prefix(quote))
            && let Some(length) = long.find(&quote.repeat(3))
            && (syntax == Syntax::Ini || !long[..length].contains('\n'))
        {
            let inside = self.text.len() - long.len();
            return (inside..inside + length, inside + length + 3 * quote.len());
        }
        let end = inside + quoted_length(&self.text[inside..], quote, syntax);
        let is_closed = self.text[end..].starts_with(quote);
        (inside..end, if is_closed { end + quote.len() } else { end })
    }

    /// Reads the scalars of a list or a map in brackets, up to the first nested list or map.
    fn read_flow(&mut self, open: usize, claim: Claim) {
        let (mut at, mut key) = (open + 1, None);
        let is_block = self.text[at..].trim_start_matches(' ').starts_with(['\r', '\n']);
        loop {
            let rest = self.text[at..].trim_start_matches([' ', '\t', '\r', '\n', ',']);
            let start = self.text.len() - rest.len();
            let (value, end) = self.scalar(start, Syntax::Flow, true);
            // A bracket that is never closed may be the first character of a password.
            let gap = &self.text[at..start];
            let runs_on = !is_block && gap.contains('\n') && !gap.contains(',');
            if end == start || runs_on || rest.starts_with(['[', '{']) {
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

    /// Reads the indented lines after a YAML key: one text, or the entries of a list or a map.
    fn read_block(&mut self, start: usize, column: usize, claim: Claim) {
        let lines = self.deeper_lines(start, column);
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else { return };
        if self.text[start..].starts_with(['|', '>']) {
            return self.add(first.start..last.end, claim);
        }
        let (text, entry_column) = (self.text, self.column_of(first.start));
        for line in &lines {
            if self.column_of(line.start) != entry_column || self.has_read_too_much() {
                continue;
            }
            let entry = text[line.clone()].trim_start_matches("- ");
            let (claim, value) = match entry.split_once(": ") {
                Some((key, value)) => (claim.on_entry(key), value.trim_start()),
                None if entry.starts_with('#') => continue,
                None if entry.ends_with(':') => {
                    // The further from the name, the more of the values are settings.
                    if let Some(claim) = claim.on_entry(entry.trim_end_matches(':')) {
                        self.read_block(line.end, entry_column, claim.min(Claim::Opaque));
                    }
                    continue;
                }
                None => (Some(claim), entry),
            };
            let (start, syntax) = (line.end - value.len(), Syntax::Yaml(entry_column));
            match claim {
                Some(claim) if value.starts_with(['|', '>']) => {
                    self.read_block(start, entry_column, claim);
                }
                Some(claim) => self.add(self.scalar(start, syntax, false).0, claim),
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

/// Whether a value is code, such as `read_token(path)` or `event.password`. A passphrase may have dots too.
fn is_code(value: &str, claim: Claim) -> bool {
    let (name, rest) = value.split_at(value.bytes().take_while(is_in_name).count());
    let is_field = name.split_once('.').is_some_and(|(object, fields)| {
        claim != Claim::Password || OBJECTS.contains(&object) || Claim::from_name(fields).is_some()
    });
    words::is_wordy(name) && (rest.starts_with(['(', '[']) || is_field)
}
