//! Finds where JSON values end, and checks their syntax on the way. Each function takes the offset
//! at which something starts, and returns the offset after it, or `None` if it is not valid JSON.

use std::borrow::Cow;

/// It bounds the recursion. A deeper value counts as not valid.
const MAX_DEPTH: u8 = 127;

#[inline(always)]
pub fn skip_whitespace(json: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = json.get(at) {
        at += 1;
    }
    at
}

pub fn skip_value(json: &[u8], at: usize) -> Option<usize> {
    skip_nested(json, at, 0)
}

#[inline(always)]
fn skip_nested(json: &[u8], at: usize, depth: u8) -> Option<usize> {
    match json.get(at)? {
        b'"' => skip_string(json, at),
        b'{' => skip_object(json, at, depth),
        b'[' => skip_list(json, at, depth),
        b'n' => skip_word(json, at, b"null"),
        b't' => skip_word(json, at, b"true"),
        b'f' => skip_word(json, at, b"false"),
        _ => skip_number(json, at),
    }
}

#[inline(always)]
fn skip_word<const N: usize>(json: &[u8], at: usize, word: &[u8; N]) -> Option<usize> {
    (json[at..].first_chunk()? == word).then_some(at + N)
}

/// The offset of `token`, which only whitespace may precede.
#[inline(always)]
pub fn find_token(json: &[u8], at: usize, token: u8) -> Option<usize> {
    if json.get(at) == Some(&token) {
        return Some(at);
    }
    Some(skip_whitespace(json, at)).filter(|at| json.get(*at) == Some(&token))
}

fn skip_object(json: &[u8], mut at: usize, depth: u8) -> Option<usize> {
    if depth == MAX_DEPTH {
        return None;
    }
    if let Some(end) = find_token(json, at + 1, b'}') {
        return Some(end + 1);
    }
    loop {
        let key_end = skip_string(json, find_token(json, at + 1, b'"')?)?;
        let colon = find_token(json, key_end, b':')?;
        let end = skip_nested(json, skip_whitespace(json, colon + 1), depth + 1)?;
        match find_token(json, end, b',') {
            Some(comma) => at = comma,
            None => return Some(find_token(json, end, b'}')? + 1),
        }
    }
}

fn skip_list(json: &[u8], mut at: usize, depth: u8) -> Option<usize> {
    if depth == MAX_DEPTH {
        return None;
    }
    if let Some(end) = find_token(json, at + 1, b']') {
        return Some(end + 1);
    }
    loop {
        let end = skip_nested(json, skip_whitespace(json, at + 1), depth + 1)?;
        match find_token(json, end, b',') {
            Some(comma) => at = comma,
            None => return Some(find_token(json, end, b']')? + 1),
        }
    }
}

fn skip_number(json: &[u8], at: usize) -> Option<usize> {
    let skip_one_of =
        |at: usize, bytes: &[u8]| json.get(at).filter(|byte| bytes.contains(byte)).map(|_| at + 1);
    let skip_digits = |at: usize| {
        let count = json[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let at = skip_one_of(at, b"-").unwrap_or(at);
    let mut at = skip_one_of(at, b"0").or_else(|| skip_digits(at))?;
    if let Some(fraction) = skip_one_of(at, b".") {
        at = skip_digits(fraction)?;
    }
    if let Some(exponent) = skip_one_of(at, b"eE") {
        at = skip_digits(skip_one_of(exponent, b"+-").unwrap_or(exponent))?;
    }
    Some(at)
}

#[inline(always)]
fn skip_string(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = skip_plain_text(json, at + 1);
        at += match json.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => escape_length(&json[at + 1..])?,
            _ => return None,
        };
    }
}

/// The string without its quotes and escapes, and the offset after it.
#[inline(always)]
pub fn read_string(json: &str, at: usize) -> Option<(Cow<'_, str>, usize)> {
    let end = skip_plain_text(json.as_bytes(), at + 1);
    match json.as_bytes().get(end)? {
        b'"' => Some((Cow::Borrowed(json.get(at + 1..end)?), end + 1)),
        _ => read_escaped_string(json, at).map(|(string, end)| (Cow::Owned(string), end)),
    }
}

fn read_escaped_string(json: &str, at: usize) -> Option<(String, usize)> {
    let end = skip_string(json.as_bytes(), at)?;
    Some((unescape(json.get(at..end)?)?, end))
}

fn unescape(quoted: &str) -> Option<String> {
    let (mut text, mut at) = (String::with_capacity(quoted.len() - 2), 1);
    loop {
        let end = skip_plain_text(quoted.as_bytes(), at);
        text.push_str(quoted.get(at..end)?);
        text.push(match quoted.as_bytes().get(end + 1) {
            None => return Some(text),
            Some(b'"') => '"',
            Some(b'\\') => '\\',
            Some(b'n') => '\n',
            // The other escapes are rare.
            Some(_) => return serde_json::from_str(quoted).ok(),
        });
        at = end + 2;
    }
}

/// Of what follows a backslash.
#[inline(always)]
fn escape_length(escape: &[u8]) -> Option<usize> {
    match escape.first()? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(1),
        b'u' => escape.get(1..5)?.iter().all(u8::is_ascii_hexdigit).then_some(5),
        _ => None,
    }
}

/// Up to the next quote, backslash or control character. It tests eight bytes at a time, since most
/// strings are too short to repay a call of `memchr`.
#[inline(always)]
fn skip_plain_text(json: &[u8], mut at: usize) -> usize {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    // Sets the top bit of the first byte that is less than `limit`, and of none before it.
    let below = |bytes: u64, limit: u8| bytes.wrapping_sub(each(limit)) & !bytes & each(0x80);
    while let Some(bytes) = json.get(at..).and_then(<[u8]>::first_chunk) {
        let bytes = u64::from_le_bytes(*bytes);
        let found =
            below(bytes, b' ') | below(bytes ^ each(b'"'), 1) | below(bytes ^ each(b'\\'), 1);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while json.get(at).is_some_and(|byte| !matches!(byte, ..b' ' | b'"' | b'\\')) {
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde::de::IgnoredAny;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, ..crate::seeded() })]
        #[test]
        fn it_accepts_the_same_texts_as_serde_json(
            text in r#"(\[|\{"a":)?([\[\]{},: \n]|"a"|"a":|,"a":|null|true|fals|-?[01]{1,2}(\.1?)?([eE][+-]?1?)?){0,4}[\]}]?"#,
        ) {
            let json = text.as_bytes();
            let end = skip_value(json, skip_whitespace(json, 0)).map(|end| skip_whitespace(json, end));
            prop_assert_eq!(end == Some(json.len()), serde_json::from_str::<IgnoredAny>(&text).is_ok());
        }

        #[test]
        fn it_reads_the_same_strings_as_serde_json(
            text in r#""([a !#é\x7f]{1,9}|\\["\\/bnx]|\\u(00e9|d83d|de00|00g)|[\x00\x1f"]){0,4}"?"#,
        ) {
            let ours = read_string(&text, 0).filter(|(_, end)| text[*end..].trim_matches(' ').is_empty());
            prop_assert_eq!(ours.map(|(string, _)| string.into_owned()), serde_json::from_str(&text).ok());
        }
    }
}
