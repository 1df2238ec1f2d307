//! Finds the fields of marked documents that are names or ordinary words. Such a value is hidden
//! only in a document and under its own key, since anywhere else it is most likely no copy.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::words;

/// For each value, the keys under which it is secret.
#[derive(Default)]
pub struct Keyed(HashMap<String, HashSet<String>>);

impl Keyed {
    pub fn add(&mut self, key: &str, value: String) {
        self.0.entry(value).or_default().insert(last_word(key).to_owned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, key: &str, value: &str) -> bool {
        self.0.get(value).is_some_and(|keys| keys.contains(last_word(key)))
    }

    /// A value belongs to the last key before it, so the items of a list do too.
    pub fn find(&self, text: &str, found: &mut Vec<Range<usize>>) {
        let (mut key, mut next) = ("", 0);
        for run in text.as_bytes().split(|byte| !words::is_in_address(*byte)) {
            let (start, end) = (next, next + run.len());
            next = end + 1;
            if run.is_empty() {
                continue;
            }
            // In JSON, a number follows its colon with no space.
            let start = start + usize::from(run[0] == b':' && text[..start].ends_with('"'));
            let (word, rest) = (&text[start..end], &text[end..]);
            if self.has(key, word) {
                found.push(start..end);
            } else if word.len() > 1 && word.ends_with(':') {
                key = &word[..word.len() - 1];
            } else if !word.is_empty()
                && rest.trim_start_matches(['"', '\'', ' ']).starts_with([':', '='])
            {
                key = word;
            }
        }
    }
}

/// Of a key with spaces in it, [`Keyed::find`] sees only the last word.
fn last_word(key: &str) -> &str {
    let is_apart = |c: char| !u8::try_from(c).is_ok_and(words::is_in_address);
    key.rsplit(is_apart).find(|word| !word.is_empty()).unwrap_or_default()
}
