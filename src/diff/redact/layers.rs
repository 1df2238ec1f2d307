//! Finds base64 in a text, so that what it stands for can be searched too.

use std::ops::Range;

use base64::engine::GeneralPurpose;
use base64::prelude::*;

/// A shorter run of base64 cannot hold a secret that is encoded twice.
pub const SHORTEST_LAYER: usize = 11;

/// A range of base64 in a text, and the text that it decodes to.
pub type Layer = (Range<usize>, String);

pub fn standard(text: &str) -> impl Iterator<Item = Layer> {
    let runs = runs(text, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'));
    runs.filter_map(|run| Some((run.clone(), decoded(&text[run])?)))
}

pub fn url_safe(text: &str) -> impl Iterator<Item = Layer> {
    let runs = runs(text, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    runs.filter_map(|run| {
        let base64 = Some(&text[run.clone()]).filter(|run| run.contains(['-', '_']))?;
        Some((run, decoded_with(&BASE64_URL_SAFE_NO_PAD, base64)?))
    })
}

/// Finds base64 that is broken into lines of one width, as `base64` and PEM write it.
pub fn wrapped(text: &str) -> Vec<Layer> {
    let (mut layers, mut done) = (Vec::new(), 0);
    if !text.contains(['\n', '\\']) {
        return layers;
    }
    for run in runs(text, is_base64) {
        let start = run.start + usize::from(text[..run.start].ends_with('\\'));
        if start < done {
            continue;
        }
        let lines = lines_from(text, start..run.end);
        // The first and last lines may be words around the block, such as a path and `EOF`.
        let last = lines.len() - 1;
        let mut blocks =
            [&lines[..], &lines[..last], &lines[1..], &lines[last.min(1)..last]].into_iter();
        layers.extend(blocks.find_map(|block| joined(text, block)));
        done = lines[last].start;
    }
    layers
}

/// The second line sets the width, since the first may share its line with other text.
fn lines_from(text: &str, first: Range<usize>) -> Vec<Range<usize>> {
    let mut lines = vec![first.clone()];
    let Some(mut line) = next_line(text, first.end) else { return lines };
    let width = line.len();
    loop {
        lines.push(line.clone());
        let is_full = line.len() == width && width >= SHORTEST_LAYER;
        match next_line(text, line.end).filter(|next| is_full && next.len() <= width) {
            Some(next) => line = next,
            None => return lines,
        }
    }
}

/// The next run, if a line break comes before it and no padding. In JSON the break is an escape.
fn next_line(text: &str, mut at: usize) -> Option<Range<usize>> {
    let (bytes, mut has_break) = (text.as_bytes(), false);
    loop {
        match bytes[at..] {
            [] | [b'=', ..] => return None,
            [b'\\', letter @ (b'n' | b'r' | b't'), ..] => {
                (at, has_break) = (at + 2, has_break || letter == b'n');
            }
            [byte, ..] if is_base64(byte) => break,
            [byte, ..] => (at, has_break) = (at + 1, has_break || byte == b'\n'),
        }
    }
    has_break.then(|| at..at + bytes[at..].iter().take_while(|byte| is_base64(**byte)).count())
}

fn joined(text: &str, lines: &[Range<usize>]) -> Option<Layer> {
    let [first, .., last] = lines else { return None };
    let base64: String = lines.iter().map(|line| &text[line.clone()]).collect();
    let inside = decoded(&base64).or_else(|| decoded_with(&BASE64_URL_SAFE_NO_PAD, &base64))?;
    Some((first.start..last.end, inside))
}

/// Whether the byte is in the standard or the URL-safe alphabet.
pub const fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}

pub fn runs(text: &str, is_in: impl Fn(u8) -> bool + Copy) -> impl Iterator<Item = Range<usize>> {
    let ends_a_run = move |byte: &u8| !is_in(*byte);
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

/// Decodes base64 that has no padding. Returns `None` unless the result is text.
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
    let is_in = |c: char| u8::try_from(c).is_ok_and(is_base64);
    let start = text[..part.start].trim_end_matches(is_in).len();
    let rest = text[part.end..].trim_start_matches(is_in).trim_start_matches('=');
    start..text.len() - rest.len()
}
