//! Finds the values in a text whose names say that they are secret: in scripts, connection strings,
//! command lines, YAML, XML, and JSON that is valid or not. No format is parsed, since a text often
//! mixes several, and a diagnostic quotes only a part of one.

mod ends;
mod places;
mod quotes;
mod values;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use self::places::{Place, after_quote, before_quote, is_in_name};
use self::values::Reader;
use super::claims::{self, Claim, LONGEST_NAME};

/// How far from its name the value of a `name` and `value` pair may start.
const PAIR_REACH: usize = 200;

/// No other name with its value fits between a name and a value that are closer than this.
const SHORTEST_PAIR_GAP: usize = 5;

static STEMS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(claims::stem_spellings()).ok()
});

/// The ranges of the secret values. They are in no order, and may overlap.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    find_with_claims(text).into_iter().map(|(value, _)| value)
}

/// Like [`find`], but returns only the values whose copies are secret too.
pub fn find_with_secret_copies(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = find_with_claims(text).into_iter();
    found.filter_map(|(value, claim)| claim.covers_copies(&text[value.clone()]).then_some(value))
}

fn find_with_claims(text: &str) -> Vec<(Range<usize>, Claim)> {
    let (mut reader, mut done) = (Reader::new(text), 0);
    while let Some(stem) =
        STEMS.as_ref().and_then(|stems| stems.find(Input::new(text).range(done..)))
    {
        let mut name = name_around(text, stem.start()..stem.start() + 1);
        (done, reader.name_start) = (name.end, name.start);
        // In .NET settings such as `Jwt:Key`, the section says what the key is for.
        if text[name.clone()] == *"Key" && text[..name.start].ends_with(':') {
            name.start = name_around(text, name.start - 1..name.start).start;
        }
        if text[name.clone()] == *"Secret" && field_before(text, name.start) == Some("kind") {
            read_kubernetes_secret(&mut reader, name.start);
        } else if let Some(claim) = claim_at(text, name.clone()) {
            read_named(&mut reader, name, claim);
        }
        // Only near the end of a hidden value can a name have a value that is not hidden with it.
        if let Some((value, _)) = reader.found.last()
            && text.get(done..value.start).is_none_or(|gap| gap.len() < SHORTEST_PAIR_GAP)
        {
            done = done.max(value.end.saturating_sub(LONGEST_NAME));
        }
        if reader.has_read_too_much() {
            return vec![(0..text.len(), Claim::Certain)];
        }
    }
    reader.found
}

fn claim_at(text: &str, name: Range<usize>) -> Option<Claim> {
    // Most attributes in a plan's JSON are not set.
    if text[name.end..].starts_with("\":null") {
        return None;
    }
    let claim = Claim::from_name(&text[name.clone()])?;
    // Next to these words, the value is the name of a secret in a store.
    let is_reference = matches!(&text[name.clone()], "secret" | "secretKey") && {
        let near = &text[window(text, name)];
        ["version\"", "version:", "remoteRef"].iter().any(|word| near.contains(word))
    };
    Some(if is_reference { Claim::Possible } else { claim })
}

fn name_around(text: &str, part: Range<usize>) -> Range<usize> {
    let (before, after) = (&text.as_bytes()[..part.start], &text.as_bytes()[part.end..]);
    let start =
        part.start - before.iter().rev().take(LONGEST_NAME).take_while(|b| is_in_name(b)).count();
    let end = part.end + after.iter().take(LONGEST_NAME).take_while(|b| is_in_name(b)).count();
    // The letter of an escaped line break is no part of the name.
    let follows_escape = start < part.start
        && text[..start].ends_with('\\')
        && text[start..].starts_with(['n', 't']);
    start + usize::from(follows_escape)..end
}

fn window(text: &str, around: Range<usize>) -> Range<usize> {
    text.floor_char_boundary(around.start.saturating_sub(PAIR_REACH))
        ..text.floor_char_boundary(around.end + PAIR_REACH)
}

/// The name of the field whose value starts at `start`.
fn field_before(text: &str, start: usize) -> Option<&str> {
    let head = before_quote(&text[..start]).trim_end_matches(' ').strip_suffix([':', '='])?;
    let head = before_quote(head.trim_end_matches(' '));
    Some(&head[name_around(head, head.len()..head.len())])
}

fn read_named(reader: &mut Reader, name: Range<usize>, claim: Claim) {
    let text = reader.text;
    let (head, rest) = (&text[..name.start], &text[name.end..]);
    if let Some(place) = Place::after_name(text, name.clone()) {
        // In an ARN or an IAM action, a colon only joins two names.
        if !head.ends_with(':') || place.separator == b'=' {
            reader.read(place, claim);
        }
    } else if head.ends_with('<') && rest.starts_with('>') {
        reader.read_element(name.end + 1, claim);
    } else if let Some(value) = element_of_pair(rest) {
        reader.read_element(text.len() - value.len(), claim);
    } else if text[name.clone()].starts_with('-') || head.ends_with("ENV ") {
        reader.read_argument(name.end, claim);
    } else if field_before(text, name.start).is_some_and(names_a_pair)
        && let Some(place) = value_of_pair(text, name.clone())
    {
        reader.read(place, claim);
    } else if claim == Claim::Password
        && let Some(value) = value_of_directive(text, name.clone())
    {
        reader.read_directive(value, claim);
    } else if claim >= Claim::Certain
        && may_precede_its_value(&text[name.clone()])
        && !head.ends_with('$')
    {
        reader.read_unassigned(
            name.end,
            before_quote(head).trim_end_matches(' ').ends_with('('),
            claim,
        );
    }
}

/// Where the value starts, if a line has only the name and one word, as `requirepass letmein` does.
fn value_of_directive(text: &str, name: Range<usize>) -> Option<usize> {
    let lead = text[..name.start].trim_end_matches([' ', '\t']);
    let follows_break = lead.ends_with('\n') || lead.ends_with("\\n");
    let starts_line = follows_break || lead.is_empty() || lead.ends_with(['"', '\'']);
    let value = text[name.end..].strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t']);
    let word = after_quote(value);
    let length = word.bytes().take(LONGEST_NAME).take_while(is_in_name).count();
    let rest = word[length..].trim_start_matches(';').trim_start_matches(' ');
    let ends_line = rest.is_empty() || rest.starts_with(['\r', '\n', '\\', '"', '\'', '#']);
    // "Password reset" and "password policy" are phrases, unless they are among a file's lines.
    let name = &text[name];
    let is_english = ["password", "passphrase", "passcode", "pass"]
        .iter()
        .any(|word| name.eq_ignore_ascii_case(word));
    let is_phrase = is_english && !(follows_break && name == "password");
    let is_directive = starts_line && ends_line && length > 0 && !word.starts_with('-');
    (is_directive && !is_phrase && may_precede_its_value(name)).then_some(text.len() - value.len())
}

/// A full stop ends a sentence, `passwd` is a command or a file, and nginx passes requests on.
fn may_precede_its_value(name: &str) -> bool {
    !name.ends_with('.') && !matches!(name, "passwd" | "proxy_pass" | "memcached_pass")
}

fn names_a_pair(field: &str) -> bool {
    matches!(field, "name" | "Name" | "key" | "Key" | "ParameterKey" | "parameter_key" | ".name")
}

/// The text after `<value>`, where `rest` follows the name in `<name>…</name><value>`.
fn element_of_pair(rest: &str) -> Option<&str> {
    let next = ["</name>", "</key>"].iter().find_map(|end| rest.strip_prefix(end))?.trim_start();
    ["<value>", "<string>"].iter().find_map(|start| next.strip_prefix(start))
}

/// The `value` in the same object or list item as the name, after it or else before it.
fn value_of_pair(text: &str, name: Range<usize>) -> Option<Place> {
    const ITEM_EDGES: [&str; 4] = ["{", "}", "- ", "/>"];
    let near = window(text, name.clone());
    let (before, after) = (&text[near.start..name.start], &text[name.end..near.end]);
    let end = ITEM_EDGES.iter().filter_map(|edge| after.find(edge)).min().unwrap_or(after.len());
    let start = ITEM_EDGES.iter().filter_map(|edge| before.rfind(edge)).max().unwrap_or(0);
    [name.end..name.end + end, near.start + start..name.start].into_iter().find_map(|part| {
        text[part.clone()].match_indices("alue").find_map(|(at, tail)| {
            let field = name_around(text, part.start + at..part.start + at + tail.len());
            let is_value = matches!(
                &text[field.clone()],
                "value" | "Value" | "ParameterValue" | "parameter_value" | ".value"
            );
            Place::after_name(text, field).filter(|_| is_value)
        })
    })
}

/// Reads the data of the YAML document or the JSON whose `kind` is at `at`.
fn read_kubernetes_secret(reader: &mut Reader, at: usize) {
    let text = reader.text;
    if at < reader.secret_document_end {
        return;
    }
    let start = text[..at].rfind("\n---").unwrap_or(0);
    let end = text[at..].find("\n---").map_or(text.len(), |length| at + length);
    reader.secret_document_end = end;
    for (offset, tail) in text[start..end].match_indices("ata") {
        let name = name_around(text, start + offset..start + offset + tail.len());
        if matches!(&text[name.clone()], "data" | "stringData")
            && !reader.has_read_too_much()
            && after_quote(&text[name.end..]).starts_with(':')
            && let Some(place) = Place::after_name(text, name)
        {
            reader.read(place, Claim::EveryEntry);
        }
    }
}
