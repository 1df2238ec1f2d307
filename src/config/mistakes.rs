//! Finds values that are valid YAML but could never match anything. Each would silently turn a rule
//! off, so each is an error that names its likely cause.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::yaml::place;
use crate::address;
use crate::report::prose::{code, is_hidden};

/// The values of these keys are free text, so any character is allowed in them.
const PROSE_KEYS: [&str; 2] = ["message", "reason"];
const CURLY_QUOTES: [char; 8] = ['“', '”', '„', '‘', '’', '‚', '«', '»'];
const CURLY: &str = "has curly quotes, which YAML treats as part of the text; use straight quotes";

/// Says what is wrong with an entry of a list, as the end of a sentence about that entry.
pub type MistakeCheck = fn(&str) -> Option<&'static str>;

/// `written` is the entry itself or its list, and gives the place.
pub fn refuse<T>(check: MistakeCheck, entry: &str, written: &Spanned<T>) -> Result<()> {
    match check(entry) {
        Some(cause) => bail!("{}: {} {cause}", place(written), code(entry)),
        None => Ok(()),
    }
}

/// Refuses the curly quotes and invisible characters that editors and chat programs put into pasted
/// text.
pub fn refuse_pasted_characters(written: &Value, text: &str) -> Result<()> {
    let value = match written {
        Value::String(value) => value,
        Value::Array(items) => {
            return items.iter().try_for_each(|item| refuse_pasted_characters(item, text));
        }
        Value::Object(entries) => {
            let mut settings =
                entries.iter().filter(|(key, _)| !PROSE_KEYS.contains(&key.as_str()));
            return settings.try_for_each(|(_, value)| refuse_pasted_characters(value, text));
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => return Ok(()),
    };
    let is_invisible = |c: &char| !c.is_ascii() && (is_hidden(*c) || *c == '\u{a0}');
    let cause = match value.chars().find(is_invisible) {
        Some(c) => format!("has the invisible character U+{:04X}; type it again", u32::from(c)),
        None if value.starts_with(CURLY_QUOTES) => CURLY.to_owned(),
        None => return Ok(()),
    };
    let line = text.find(value.as_str()).map(|at| text[..at].matches('\n').count() + 1);
    bail!(
        "{}{} {cause}",
        line.map(|line| format!("line {line}: ")).unwrap_or_default(),
        code(value)
    )
}

/// Why no resource type could match this pattern.
pub fn in_type(pattern: &str) -> Option<&'static str> {
    let has = |wanted| pattern.contains(wanted);
    if has('.') && !has(' ') {
        Some(
            "has a dot, which no type has; use `addresses` for an address, and a bare `*` as the wildcard",
        )
    } else if pattern.contains(|c: char| c.is_ascii_uppercase()) {
        Some("matches no type, since types are in lower case")
    } else if has('-') && !has('_') && !has('*') && !has(' ') {
        Some("matches no type, since the words of a type are joined by underscores")
    } else if !pattern.is_ascii() {
        Some("has a non-ASCII character, which no resource type has; type it again")
    } else if pattern.ends_with('_') {
        Some("matches no type; to match every type that starts with it, add `*`")
    } else {
        in_name(pattern, "")
    }
}

/// Why no resource address could match this pattern.
pub fn in_address(pattern: &str) -> Option<&'static str> {
    // A quoted key may hold any text, and a wildcard may stand for the bracket before its quote.
    static QUOTED: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#""(\\.|[^"\\])*("|\*$)|^\*[^"]*"\]"#).ok());
    let unquoted = QUOTED.as_ref()?.replace_all(pattern, "*");
    let parts: Vec<_> = unquoted.split('*').collect();
    let kept = parts.iter().enumerate().map(|(index, part)| {
        let is_between_wildcards = index > 0 && index + 1 < parts.len();
        if is_between_wildcards && may_be_part_of_a_key(part) { "" } else { part }
    });
    let bare = kept.collect::<Vec<_>>().join("*");
    let is_key = |key: &&str| key.bytes().all(|byte| byte.is_ascii_digit()) || key.contains('*');
    if bare.contains(CURLY_QUOTES) {
        Some(CURLY)
    } else if !address::split(&bare).keys.iter().all(is_key) {
        Some(
            "has a key that is neither a number nor in double quotes; write it as in `'a.b[\"key\"]'`",
        )
    } else if let Some(check) = in_name(&bare, ".[]") {
        Some(check)
    } else if starts_with_misspelt_module(&bare) {
        Some("matches no address; the address of a resource in a module starts with `module.`")
    } else if bare.contains("_.*") {
        Some("seems to be a regular expression; a bare `*` is the wildcard")
    } else if bare.contains('*') {
        None
    } else if !bare.contains('.') {
        Some("is not an address, which has a type and a name; use `types` for a type")
    } else if !is_whole_address(&address::block(&bare)) {
        Some(
            "is not an address; write it as the plan does, such as `module.db.aws_db_instance.main`",
        )
    } else {
        None
    }
}

/// True for `*Cost Center*`, and false for `a.* b.*`, where a comma is missing.
fn may_be_part_of_a_key(text: &str) -> bool {
    let is_separator = |c: char| c.is_whitespace() || ",;".contains(c);
    let joins_two = text.starts_with(is_separator)
        || text.ends_with(is_separator)
        || (text.contains(is_separator) && text.contains('.'));
    !(joins_two || text.contains(CURLY_QUOTES) || text.contains(['|', '[', ']']))
}

fn starts_with_misspelt_module(pattern: &str) -> bool {
    let first = pattern.split('.').next().unwrap_or_default();
    !first.contains('*') && strsim::damerau_levenshtein(first, "module") == 1
}

fn is_whole_address(block: &str) -> bool {
    let steps: Vec<_> = block.split('.').collect();
    let mut rest = &steps[..];
    while let ["module", _, inner @ ..] = rest {
        rest = inner;
    }
    !steps.contains(&"") && matches!(rest, [] | [_, _] | ["action" | "data" | "ephemeral", _, _])
}

/// Why no environment variable could have this name.
pub fn in_variable_name(name: &str) -> Option<&'static str> {
    let is_reference = name.starts_with(['$', '%']) || name.contains(['*', '=']);
    let advice =
        "is not the name of a variable; write the bare name, without `$`, a value or a wildcard";
    is_reference.then_some(advice).or_else(|| run_together(name))
}

/// Checks an attribute's name or path. Only a map's key, such as `tags.Cost Center`, can have
/// spaces.
pub fn in_key(name: &str) -> Option<&'static str> {
    let (first, rest) = name.split_once(' ').unwrap_or((name, ""));
    let is_one_key = (first.contains('.') || first.starts_with(char::is_uppercase))
        && !rest.contains(['.', '_'])
        && !name.contains([',', ';']);
    run_together(name).filter(|_| !is_one_key)
}

/// Whether this looks like several entries of a list that have become one.
pub fn run_together(entry: &str) -> Option<&'static str> {
    if entry.trim().is_empty() {
        Some("is empty, so it matches nothing")
    } else if entry.contains([',', ';']) {
        Some(
            "is one entry with a separator in it; give each entry its own quotes, as in `[\"a\", \"b\"]`",
        )
    } else if entry.contains(char::is_whitespace) {
        Some(
            "is one entry with a space in it; put a comma between the entries, as in `[a, b]`, or write `*` if the name really has a space",
        )
    } else {
        None
    }
}

fn in_name(pattern: &str, punctuation: &str) -> Option<&'static str> {
    let is_allowed = |c: char| c.is_alphanumeric() || "_-*".contains(c) || punctuation.contains(c);
    let advice = "has a character that is not allowed in a name; `*` is the only wildcard";
    run_together(pattern).or((!pattern.chars().all(is_allowed)).then_some(advice))
}
