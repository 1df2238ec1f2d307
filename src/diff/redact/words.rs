//! Tells from a value's form whether a person chose it as a name, or whether it may be a secret.

use core::net::IpAddr;
use std::ops::Range;

const LONGEST_WORD: usize = 14;
const LONGEST_NUMBER: usize = 12;
const LONGEST_ACRONYM: usize = 3;

/// A shorter mix of letters and digits is mostly a term, such as `base64` or `OAuth2`.
const SHORTEST_RANDOM_WORD: usize = 7;

/// An inferred secret is searched for inside other values from these lengths on. One that is made
/// of words needs to be longer, since names are made of words too.
const SHORTEST_DISTINCTIVE: usize = 6;
const SHORTEST_DISTINCTIVE_WORDS: usize = 20;

/// A longer mix of letters and digits in a host's name may be what grants access to it.
const LONGEST_LABEL: usize = 15;

const TOP_LEVEL_DOMAINS: [&str; 12] =
    ["com", "net", "org", "io", "dev", "cloud", "internal", "local", "eu", "uk", "de", "aws"];

/// How far ahead the end of an expression is looked for.
const LONGEST_EXPRESSION: usize = 400;

/// The delimiters of the expressions that shells and templates replace.
const EXPRESSIONS: [(&str, &str); 6] =
    [("${", "}"), ("$(", ")"), ("{{", "}}"), ("%{", "}"), ("#{", "}"), ("`", "`")];

/// Values that switch something on or off, stand in for a value, or are the unit of a lifetime.
const SWITCHES: [&str; 20] = [
    "true", "false", "null", "none", "nil", "yes", "no", "on", "off", "enabled", "disabled",
    "required", "optional", "0", "1", "~", "seconds", "minutes", "hours", "days",
];

/// How a value starts that says where a secret is kept.
const REFERENCE_STARTS: [&str; 13] = [
    "arn:",
    "!Ref ",
    "!Sub ",
    "(sensitive",
    "@Microsoft.KeyVault(",
    "projects/",
    "/subscriptions/",
    "alias/",
    "vault:",
    "ssm:",
    "secretref:",
    "os.environ",
    "process.env",
];

/// Whether the text is made of words and numbers, as `eu-west-1` and `IfNotPresent` are.
pub fn is_wordy(text: &str) -> bool {
    text.split(['-', '_', '.', '/', ':']).all(is_word)
}

fn is_word(word: &str) -> bool {
    let count = |is_kind: fn(&u8) -> bool| word.bytes().filter(is_kind).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    let small = count(u8::is_ascii_lowercase);
    if digits + capitals + small < word.len() {
        return false;
    }
    match (digits, capitals) {
        (0, 0) => word.len() <= LONGEST_WORD,
        (0, _) => is_camel_case(word),
        _ if digits == word.len() => word.len() <= LONGEST_NUMBER,
        // These are terms such as `ec2`, `2xlarge` and `v1beta1`.
        (_, 0) => {
            word.len() <= 4 || ["large", "alpha", "beta"].iter().any(|part| word.contains(part))
        }
        _ => false,
    }
}

/// Random letters change case far more often than words do.
fn is_camel_case(word: &str) -> bool {
    let capitals = word.split(|c: char| c.is_ascii_lowercase()).filter(|run| !run.is_empty());
    let (humps, longest) =
        capitals.fold((0, 0), |(humps, longest), run| (humps + 1, run.len().max(longest)));
    longest <= LONGEST_ACRONYM && (humps == 1 || humps * 7 <= word.len() * 2)
}

/// Whether the text names something: with words, or as a network, a host or a principal does.
pub fn is_name(text: &str) -> bool {
    is_wordy(text) || is_address(text)
}

/// Whether the text is an IP address or range, a host, an email address or an ARN.
pub fn is_address(text: &str) -> bool {
    let is_ip = || text.split('/').next().is_some_and(|ip| ip.parse::<IpAddr>().is_ok());
    let is_host = || {
        let host = text.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches(':');
        let is_label = |label: &str| {
            is_word(label) || (label.len() <= LONGEST_LABEL && !label.contains(char::is_uppercase))
        };
        // In `user:password@host`, the colon does not follow a kind of principal.
        let has_password = host.split_once(':').is_some_and(|(kind, _)| {
            !matches!(kind, "user" | "group" | "serviceAccount" | "domain" | "mailto")
        });
        host.rsplit_once('.').is_some_and(|(_, last)| TOP_LEVEL_DOMAINS.contains(&last))
            && !has_password
            && host.split(|c: char| !c.is_ascii_alphanumeric()).all(is_label)
    };
    text.bytes().all(is_in_address) && (text.starts_with("arn:") || is_ip() || is_host())
}

pub fn is_in_address(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'/' | b':' | b'@')
}

/// Whether the text has a part that no sentence, name or constant would have.
pub fn looks_random(text: &str) -> bool {
    let is_random = |word: &str| {
        word.len() >= SHORTEST_RANDOM_WORD
            && !is_word(word)
            && !word.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
        || (text.contains(['!', '@', '#', '%', '^', '&', '+'])
            && text.contains(|c: char| c.is_ascii_digit())
            && text.contains(char::is_alphabetic))
}

/// Whether a text would hardly occur by chance in a value that is no copy of it.
pub fn is_distinctive(text: &str) -> bool {
    text.len() >= SHORTEST_DISTINCTIVE_WORDS
        || (text.len() >= SHORTEST_DISTINCTIVE && !is_wordy(text))
}

/// Whether the text looks random, and is neither a name nor a reference.
pub fn looks_generated(text: &str) -> bool {
    looks_random(text) && !is_name(text) && !stands_for_no_secret(text)
}

/// Whether the text is a passphrase such as `correct-horse-battery`.
pub fn is_passphrase(text: &str) -> bool {
    let words = || text.split(['-', '_', '.', ' ']);
    words().count() >= 3
        && words().all(|word| word.len() >= 3 && word.bytes().all(|b| b.is_ascii_lowercase()))
}

/// The length of the expression that starts the text, if it is closed on the same line.
pub fn expression_length(text: &str) -> Option<usize> {
    let (open, close) = EXPRESSIONS.iter().find(|(open, _)| starts_with(text, open))?;
    let near = &text[open.len()..text.floor_char_boundary(LONGEST_EXPRESSION)];
    let inside = &near[..near.find(close)?];
    let is_one_line = inside.matches('\n').count() == inside.matches("\\\n").count();
    is_one_line.then(|| open.len() + inside.len() + close.len())
}

/// A password may start like an expression, so the opening delimiter alone is not enough.
fn is_expression(value: &str) -> bool {
    EXPRESSIONS.iter().filter(|(open, _)| starts_with(value, open)).any(|(open, close)| {
        let inside = &value[open.len()..];
        // A quote or a line break inside a command cuts the value short, as in `"$(cat "$file")"`.
        let is_cut_command = || match inside.split_once(' ') {
            Some((command, _)) => is_wordy(command),
            None => inside.is_empty() || (*open == "$(" && is_wordy(inside)),
        };
        inside.contains(close) || is_cut_command()
    })
}

/// Whether the value is a switch, a placeholder or a reference, and so no secret whatever its name.
pub fn stands_for_no_secret(value: &str) -> bool {
    let value = value.trim();
    if value.starts_with("${")
        && let Some((_, default)) = value.split_once(":-")
    {
        return default.starts_with('$') || is_switch(default.trim_end_matches('}'));
    }
    is_switch(value)
        || REFERENCE_STARTS.iter().any(|start| starts_with(value, start))
        || (value.starts_with('<') && value.ends_with('>') && is_wordy(&value[1..value.len() - 1]))
        || is_expression(value)
        || is_shell_variable(value)
        || is_path(value)
        || is_url(value)
}

fn is_switch(value: &str) -> bool {
    value.bytes().all(|byte| byte == b'*')
        || SWITCHES.iter().any(|switch| value.eq_ignore_ascii_case(switch))
}

/// The first byte settles most comparisons, and is much cheaper to compare.
fn starts_with(value: &str, start: &str) -> bool {
    value.as_bytes().first() == start.as_bytes().first() && value.starts_with(start)
}

/// A password may start with a dollar too, as `$UPERMAN99` and `$3CR3T` do. A variable's words
/// have at most one digit each, unless they are short.
fn is_shell_variable(value: &str) -> bool {
    value.strip_prefix('$').is_some_and(|name| {
        let name = name.strip_prefix("env:").unwrap_or(name);
        let is_plain =
            |word: &str| word.len() <= 4 || word.bytes().filter(u8::is_ascii_digit).count() <= 1;
        let is_constant = name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        (is_constant && name.split('_').all(is_plain))
            || name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_'))
    })
}

/// A key in base64 may start with a slash too, but it has capitals in no order.
fn is_path(value: &str) -> bool {
    let is_step = |step: &str| {
        step.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && (is_wordy(step) || step == step.to_lowercase() || step == step.to_uppercase())
    };
    ["/", "./", "../", "~/"].iter().find_map(|start| value.strip_prefix(start)).is_some_and(
        |steps| is_wordy(steps) || (steps.contains('/') && steps.split('/').all(is_step)),
    )
}

/// The credentials in a URL are found separately, so that its host stays readable.
fn is_url(value: &str) -> bool {
    let scheme =
        value.bytes().take_while(|byte| byte.is_ascii_lowercase() || b"+:3".contains(byte));
    value.split_at(scheme.count()).1.starts_with("//") && value.contains("://")
}

/// The places where a document or a script has a whole value or key, without its quotes.
pub fn fields(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_json = text.trim_start().starts_with(['{', '[']);
    let has_fields = is_json || text.contains('\n') || text.contains("\":");
    let bytes = if has_fields { text.as_bytes() } else { &[] };
    let ends_a_field = move |at: &usize| match bytes[*at] {
        b'"' | b'\'' | b'\n' | b'=' => true,
        b',' | b'[' | b']' | b'{' | b'}' => is_json,
        b':' => bytes.get(at + 1) == Some(&b' ') || bytes[..*at].ends_with(b"\""),
        _ => false,
    };
    let mut start = 0;
    (0..bytes.len()).filter(ends_a_field).chain([bytes.len()]).map(move |end| {
        let piece = &text[std::mem::replace(&mut start, end + 1)..end];
        let field = piece.trim_start();
        let field = field.strip_prefix("- ").unwrap_or(field);
        end - field.len()..end - field.len() + field.trim_end().len()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_wordy_and_passwords_are_not() {
        for name in ["eu-west-1", "IfNotPresent", "ClusterIP", "m5.2xlarge", "apps.io/v1beta1"] {
            assert!(is_wordy(name), "{name}");
        }
        for password in ["hunter2", "xKfjQpLmZt", "p@ss", "two words", "qwhdkzmxnvbeurtyz"] {
            assert!(!is_wordy(password), "{password}");
        }
    }
}
