//! Decodes the base64 that [`super::layers`] cannot: base64 in pieces of any length with other text
//! between them, and base64 of binary or compressed data.

use std::io::Read;
use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use flate2::bufread::{GzDecoder, ZlibDecoder};
use memchr::memmem;

use super::layers::{self, is_base64};
use super::words;

const LENIENT: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

const GZIP: &[u8] = b"\x1f\x8b\x08";

/// The magic bytes of zip, bzip2, xz and Zstandard, which plangate cannot unpack.
const UNREADABLE_FORMATS: [&[u8]; 4] =
    [b"PK\x03\x04", b"1AY&SY", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"];

/// All the pieces of base64 in a text, joined.
pub struct Scattered {
    joined: Vec<u8>,
    /// Where each piece is in the text, and where it ends in `joined`.
    pieces: Vec<(Range<usize>, usize)>,
}

impl Scattered {
    /// `None` if nothing in the text looks encoded.
    pub fn from_text(text: &str) -> Option<Self> {
        layers::runs(text, is_base64).find(|run| looks_encoded(&text[run.clone()]))?;
        let mut all = Self { joined: Vec::new(), pieces: Vec::new() };
        let (mut start, mut lead) = (0, "");
        for line in text.split_inclusive('\n') {
            let mut runs: Vec<_> = layers::runs(line, is_base64)
                .filter(|run| looks_encoded(&line[run.clone()]))
                .collect();
            match runs.first() {
                Some(first) => lead = &line[..first.start],
                None => runs.extend(short_piece(line, lead)),
            }
            for run in runs {
                all.joined.extend(line[run.clone()].bytes().map(|byte| match byte {
                    b'-' => b'+',
                    b'_' => b'/',
                    byte => byte,
                }));
                all.pieces.push((start + run.start..start + run.end, all.joined.len()));
            }
            start += line.len();
        }
        Some(all)
    }

    /// The pieces that hold a secret. `search` finds the secrets in a text, and `room` says how
    /// many bytes it may still be given.
    pub fn with_secrets(
        &self,
        search: impl Fn(&str) -> Vec<Range<usize>>,
        room: impl Fn() -> usize,
    ) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        // A word that was taken for a piece shifts all that follows, so each alignment is tried.
        for skipped in 0..4 {
            let base64 = self.joined.get(skipped..).unwrap_or_default();
            let whole = base64.len() - usize::from(base64.len() % 4 == 1);
            let bytes = LENIENT.decode(&base64[..whole]).unwrap_or_default();
            let is_one_text = self.pieces.len() == 1
                && str::from_utf8(&bytes).is_ok_and(|text| !text.contains('\0'));
            if is_one_text && skipped == 0 && base64.len() == whole {
                // The `layers` module has already searched this text.
                break;
            }
            let mut parts = in_binary(&bytes, &search);
            parts.extend(in_compressed(&bytes, &search, &room));
            for part in parts {
                let (start, end) =
                    (skipped + part.start * 4 / 3, skipped + (part.end * 4).div_ceil(3));
                let first = self.pieces.partition_point(|(_, until)| *until <= start);
                let touched = self.pieces[first..].iter();
                let touched = touched.take_while(|(piece, until)| until - piece.len() < end);
                found.extend(touched.map(|(piece, _)| piece.clone()));
            }
        }
        found.sort_by_key(|piece| piece.start);
        found.dedup();
        found
    }
}

fn looks_encoded(run: &str) -> bool {
    run.bytes().any(|byte| byte.is_ascii_uppercase())
        && run.bytes().any(|byte| byte.is_ascii_lowercase())
        && !words::is_wordy(run)
}

/// A piece that is too short to tell: alone on its line, or after the same `lead` as the last piece.
fn short_piece(line: &str, lead: &str) -> Option<Range<usize>> {
    let has_lead = !lead.trim().is_empty() && line.starts_with(lead);
    let start = if has_lead { lead.len() } else { line.len() - line.trim_start().len() };
    let end = start + line[start..].bytes().take_while(|byte| is_base64(*byte)).count();
    let is_alone = line[end..].trim_start_matches('=').trim().is_empty();
    (start < end && (has_lead || is_alone)).then_some(start..end)
}

/// Without its zero bytes, the ASCII in UTF-16 reads as it does in UTF-8.
fn as_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.extend(chunk.valid().split('\0'));
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}

fn in_binary(bytes: &[u8], search: impl Fn(&str) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
    let found = search(&as_text(bytes));
    if found.is_empty() {
        return found;
    }
    let places: Vec<_> = (0..bytes.len()).filter(|at| bytes[*at] != 0).collect();
    let in_bytes = |part: Range<usize>| {
        Some(*places.get(part.start)?..places.get(part.end.checked_sub(1)?)? + 1)
    };
    found.into_iter().filter_map(in_bytes).collect()
}

/// Data that cannot be searched counts as secret. No reviewer could read it anyway.
fn in_compressed(
    bytes: &[u8],
    search: impl Fn(&str) -> Vec<Range<usize>>,
    room: impl Fn() -> usize,
) -> Vec<Range<usize>> {
    let closed = UNREADABLE_FORMATS.iter().filter_map(|start| memmem::find(bytes, start));
    let mut found: Vec<_> = closed.map(|start| start..bytes.len()).collect();
    let zlib = matches!(bytes, [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]).then_some(0);
    let mut done = 0;
    for start in zlib.into_iter().chain(memmem::find_iter(bytes, GZIP)) {
        if start < done {
            continue;
        }
        let (mut rest, mut unpacked, limit) = (&bytes[start..], Vec::new(), room());
        let unpacker: Box<dyn Read> = match rest.starts_with(GZIP) {
            true => Box::new(GzDecoder::new(&mut rest)),
            false => Box::new(ZlibDecoder::new(&mut rest)),
        };
        // What comes before a fault in the data is searched all the same.
        drop(unpacker.take(limit as u64).read_to_end(&mut unpacked));
        done = bytes.len() - rest.len();
        if !search(&as_text(&unpacked)).is_empty() || unpacked.len() >= limit {
            found.push(start..done);
        }
    }
    found
}
