//! Finds the digests of known secrets, and the pieces that were cut from them. A digest lets
//! anyone test guesses at its secret.

use std::cell::OnceCell;
use std::ops::Range;

use base64::prelude::*;
use foldhash::HashSet;
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::layers::{self, is_base64};
use super::outline::TextSummary;
use super::words;

/// The shortest piece of a secret, or start of a hexadecimal digest, that is looked for.
const SHORTEST: usize = 8;

/// Pieces are looked for in this many bytes of a secret.
const LONGEST_CUT: usize = 256;

/// The lengths of MD5, SHA-1, SHA-256 and SHA-512 in base64, without padding.
const BASE64_LENGTHS: [usize; 4] = [22, 27, 43, 86];

/// The tables are made only when a text needs them.
#[derive(Default)]
pub struct Derived {
    hashed: Vec<String>,
    /// The first eight bytes of each digest, sorted.
    digests: OnceCell<Vec<u64>>,
    cut: Vec<String>,
    /// Every run of [`SHORTEST`] bytes in the secrets of `cut`.
    windows: HashSet<u64>,
    /// Every suffix of a secret in `cut`, as the secret's index and an offset, sorted by its text.
    suffixes: OnceCell<Vec<(usize, usize)>>,
}

impl Derived {
    pub fn new(hashed: Vec<String>, secrets: &[String]) -> Self {
        let cut = secrets.iter().filter(|secret| is_one_token(secret));
        let cut: Vec<_> = cut
            .map(|secret| secret[..secret.floor_char_boundary(LONGEST_CUT)].to_owned())
            .collect();
        let windows = cut.iter().flat_map(|one| one.as_bytes().windows(SHORTEST)).filter_map(head);
        Self { hashed, windows: windows.collect(), cut, ..Self::default() }
    }

    pub fn find(&self, text: &str, summary: TextSummary, found: &mut Vec<Range<usize>>) {
        if self.hashed.is_empty() || (summary.longest_run < SHORTEST && self.windows.is_empty()) {
            return;
        }
        let (bytes, mut start) = (text.as_bytes(), 0);
        while let Some(window) = head(&bytes[start.min(bytes.len())..]) {
            let rest = &bytes[start..];
            if !rest[0].is_ascii_alphanumeric() {
                start += 1;
                continue;
            }
            let word = &rest[..rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()];
            if word.len() >= SHORTEST && self.starts_digest(word) {
                found.push(start..start + word.len());
            }
            if self.windows.contains(&window) {
                found.extend(self.piece_at(text, start));
            }
            start += word.len() + 1;
        }
        if summary.longest_run >= BASE64_LENGTHS[0] {
            let runs =
                layers::runs(text, is_base64).filter(|run| self.ends_in_digest(&text[run.clone()]));
            found.extend(runs.map(|run| layers::around(text, run)));
        }
    }

    /// Code often keeps only the start of a digest in hexadecimal.
    fn starts_digest(&self, word: &[u8]) -> bool {
        if !word.iter().all(u8::is_ascii_hexdigit) {
            return false;
        }
        let digits = str::from_utf8(&word[..word.len().min(16)]).unwrap_or_default();
        u64::from_str_radix(digits, 16).is_ok_and(|start| self.has_digest(start, 4 * digits.len()))
    }

    /// The run may start with a label, such as `sha256-`.
    fn ends_in_digest(&self, run: &str) -> bool {
        BASE64_LENGTHS.iter().filter_map(|length| run.len().checked_sub(*length)).any(|start| {
            let base64 = &run[start..start + 12];
            let is_apart = start == 0 || run[..start].ends_with(['-', '_', '/']);
            is_apart
                && run[start..].contains(|c: char| c.is_ascii_uppercase())
                && (BASE64_STANDARD.decode(base64).or_else(|_| BASE64_URL_SAFE.decode(base64)))
                    .is_ok_and(|bytes| head(&bytes).is_some_and(|head| self.has_digest(head, 64)))
        })
    }

    /// Whether the first `bits` bits of some digest are `start`.
    fn has_digest(&self, start: u64, bits: usize) -> bool {
        let digests = self.digests.get_or_init(|| {
            let mut all: Vec<_> =
                self.hashed.iter().flat_map(|secret| digests_of(secret)).collect();
            all.sort_unstable();
            all
        });
        digests.binary_search_by_key(&start, |digest| digest >> (64 - bits)).is_ok()
    }

    /// The longest part of a secret that starts here, if it ends where a word does and is no name.
    fn piece_at(&self, text: &str, start: usize) -> Option<Range<usize>> {
        let suffix = |(secret, offset): &(usize, usize)| &self.cut[*secret].as_bytes()[*offset..];
        let suffixes = self.suffixes.get_or_init(|| {
            let offsets = |(index, secret): (usize, &String)| {
                (0..=secret.len() - SHORTEST).map(move |offset| (index, offset))
            };
            let mut all: Vec<_> = self.cut.iter().enumerate().flat_map(offsets).collect();
            all.sort_unstable_by_key(suffix);
            all
        });
        let rest = &text.as_bytes()[start..];
        let next = suffixes.partition_point(|one| suffix(one) < rest);
        let shared = |one| suffix(one).iter().zip(rest).take_while(|(a, b)| a == b).count();
        let length = suffixes[next.saturating_sub(1)..].iter().take(2).map(shared).max()?;
        let piece = text.get(start..start + length)?;
        let ends_a_word = rest.get(length).is_none_or(|next| !next.is_ascii_alphanumeric());
        (ends_a_word && !words::is_wordy(piece)).then_some(start..start + length)
    }
}

/// The parts of a URL, an ARN or a document are mostly public names.
fn is_one_token(secret: &str) -> bool {
    let is_document = secret.contains(char::is_whitespace)
        || secret.contains("\":")
        || (secret.contains(';') && secret.contains('='));
    secret.len() > SHORTEST && !is_document && !words::stands_for_no_secret(secret)
}

fn head(bytes: &[u8]) -> Option<u64> {
    bytes.first_chunk().copied().map(u64::from_be_bytes)
}

/// The digests of the secret as it is, with and without a final line break, and encoded to and decoded
/// from base64.
fn digests_of(secret: &str) -> Vec<u64> {
    let trimmed = secret.trim();
    let texts = [
        secret.to_owned(),
        trimmed.to_owned(),
        format!("{trimmed}\n"),
        BASE64_STANDARD.encode(secret),
    ];
    let mut forms: Vec<_> = texts.map(String::into_bytes).into();
    forms.extend(BASE64_STANDARD.decode(trimmed));
    forms.dedup();
    let digests = |form: &Vec<u8>| {
        [
            head(&Md5::digest(form)),
            head(&Sha1::digest(form)),
            head(&Sha256::digest(form)),
            head(&Sha512::digest(form)),
        ]
    };
    forms.iter().flat_map(digests).flatten().collect()
}
