//! Finds base64 in a text, so that what it stands for can be searched too.

use std::ops::Range;
use std::sync::LazyLock;

use base64::engine::GeneralPurpose;
use base64::prelude::*;
use regex::Regex;

/// A shorter run of base64 cannot hold a secret that is encoded twice.
const SHORTEST_LAYER: usize = 11;

/// A stretch of a text, and what is inside it.
pub type Layer = (Range<usize>, String);

pub fn standard(text: &str) -> impl Iterator<Item = Layer> {
    runs(text, *b"+/").filter_map(|run| Some((run.clone(), decoded(&text[run])?)))
}

/// Those in the URL-safe alphabet, and those that are broken into lines.
pub fn unusual(text: &str) -> impl Iterator<Item = Layer> {
    let for_url = runs(text, *b"-_").filter_map(|run| {
        let base64 = Some(&text[run.clone()]).filter(|run| run.contains(['-', '_']))?;
        Some((run, decoded_with(&BASE64_URL_SAFE_NO_PAD, base64)?))
    });
    for_url.chain(wrapped(text))
}

/// As `base64` and PEM write it, also indented or in a JSON string.
fn wrapped(text: &str) -> Vec<Layer> {
    static BLOCK: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let line = r"[\w+/-]{32,128}(?:\r?\n|(?:\\r)?\\n)[ \t]*";
        Regex::new(&format!(r"(?-u)(?:\\n)?((?:{line})+)([\w+/-]+)")).ok()
    });
    if !text.contains(['\n', '\\']) {
        return Vec::new();
    }
    let mut layers = Vec::new();
    for block in BLOCK.iter().flat_map(|pattern| pattern.captures_iter(text)) {
        let (Some(lines), Some(last)) = (block.get(1), block.get(2)) else { continue };
        // The last may be a word after the block, such as `EOF`.
        layers.extend([last.end(), lines.end()].into_iter().find_map(|end| {
            let spaced = text[lines.start()..end].replace("\\r", "  ").replace("\\n", "  ");
            let range = lines.start()..lines.start() + spaced.trim_end().len();
            let joined = spaced.replace(char::is_whitespace, "");
            Some((
                range,
                decoded(&joined).or_else(|| decoded_with(&BASE64_URL_SAFE_NO_PAD, &joined))?,
            ))
        }));
    }
    layers
}

/// The runs of letters, digits and those two signs.
fn runs(text: &str, signs: [u8; 2]) -> impl Iterator<Item = Range<usize>> {
    let ends_a_run =
        move |byte: &u8| !(byte.is_ascii_alphanumeric() || *byte == signs[0] || *byte == signs[1]);
    let (bytes, mut start) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        while let Some(end) = bytes.get(start..start + SHORTEST_LAYER)?.iter().rposition(ends_a_run)
        {
            start += end + 1;
        }
        let end =
            bytes[start..].iter().position(ends_a_run).map_or(bytes.len(), |length| start + length);
        Some(std::mem::replace(&mut start, end)..end)
    })
}

/// `None` unless it stands for text. It has no padding.
pub fn decoded(base64: &str) -> Option<String> {
    decoded_with(&BASE64_STANDARD_NO_PAD, base64)
}

fn decoded_with(alphabet: &GeneralPurpose, base64: &str) -> Option<String> {
    // Most runs are words or hashes, and their first three bytes show that.
    let mut start = [0; 3];
    alphabet.decode_slice(base64.as_bytes().get(..4)?, &mut start).ok()?;
    if std::str::from_utf8(&start).is_err_and(|error| error.error_len().is_some()) {
        return None;
    }
    String::from_utf8(alphabet.decode(base64).ok()?).ok()
}

/// The whole run of base64 that `part` is in. The characters on either side still hold bits of it.
pub fn around(text: &str, part: Range<usize>) -> Range<usize> {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/-_".contains(c);
    let start = text[..part.start].trim_end_matches(is_base64).len();
    let rest = text[part.end..].trim_start_matches(is_base64).trim_start_matches('=');
    start..text.len() - rest.len()
}
