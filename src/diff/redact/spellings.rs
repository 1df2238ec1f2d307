//! The forms that a secret takes when code copies it.

use std::collections::{BTreeSet, HashSet};

use base64::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::collect::{Collected, credentials_in};
use super::derived::Derived;
use super::keyed::Keyed;
use super::parts::{Parts, SHORTEST_PART};
use super::words::{self, is_distinctive};

/// A shorter secret occurs by chance inside other values.
const SHORTEST_SEARCHED: usize = 4;

/// A shorter guess, such as `postgres` or `production`, is hidden only under its own name.
const SHORTEST_GUESSED_WORDS: usize = 11;

/// No credential is longer. Such a guess is hidden only under its own name, which saves much time.
const LONGEST_GUESS: usize = 1 << 16;

/// How often a secret is taken apart, as in base64 of JSON that has base64 in it.
const LAYERS: u8 = 3;

#[derive(Default)]
pub struct Spellings {
    pub plain: Vec<String>,
    pub base64: Vec<String>,
    /// Texts that are secret only as a whole value or field.
    pub whole: HashSet<String>,
}

/// What to search for.
pub struct Catalog {
    pub declared: Spellings,
    pub all: Spellings,
    pub derived: Derived,
    pub keyed: Keyed,
}

#[derive(Default)]
struct Builder {
    declared: Spellings,
    all: Spellings,
    /// The secrets in `all`, each in its own spelling.
    searched: Vec<String>,
    hashed: Vec<String>,
    keyed: Keyed,
    /// The lines of declared documents that hold secret fields. The two sides of a change share most of them.
    field_lines: HashSet<String>,
}

impl Catalog {
    pub fn from_collected(collected: Collected) -> Self {
        let Collected { declared, manifests, arguments, guessed, holders } = collected;
        let mut builder = Builder::default();
        for secret in declared.iter().filter(|secret| !secret.trim().is_empty()) {
            if secret.trim().chars().count() < SHORTEST_SEARCHED {
                builder.declared.add_whole(secret);
                builder.all.add_whole(secret);
            } else {
                builder.add(secret.trim(), true, LAYERS);
            }
        }
        manifests.iter().for_each(|manifest| builder.add_parts(manifest.trim(), true, LAYERS));
        arguments.iter().for_each(|argument| builder.add_inferred(argument, LAYERS));
        guessed.difference(&declared).for_each(|guess| builder.add_guess(guess, LAYERS));
        builder.field_lines.iter().for_each(|line| builder.declared.add(line));
        let mut hashed: Vec<_> = [declared, manifests, holders].into_iter().flatten().collect();
        hashed.append(&mut builder.hashed);
        hashed.retain(|secret| !secret.trim().is_empty());
        hashed.sort_unstable();
        hashed.dedup();
        let derived = Derived::new(hashed, &builder.searched);
        Self { declared: builder.declared, all: builder.all, derived, keyed: builder.keyed }
    }
}

impl Builder {
    fn add(&mut self, secret: &str, is_declared: bool, layers: u8) {
        let (plain, base64) = (self.all.plain.len(), self.all.base64.len());
        self.all.add(secret);
        if is_declared {
            self.declared.plain.extend_from_slice(&self.all.plain[plain..]);
            self.declared.base64.extend_from_slice(&self.all.base64[base64..]);
        }
        for cased in [secret.to_uppercase(), secret.to_lowercase()] {
            match cased {
                cased if cased == secret => {}
                cased if cased.len() >= SHORTEST_PART || !words::is_wordy(secret) => {
                    self.all.plain.push(cased);
                }
                // In lower case, a short word is likely the name of an attribute.
                cased if cased.contains(char::is_uppercase) => drop(self.all.whole.insert(cased)),
                _ => {}
            }
        }
        // YAML and SQL double a quote to escape it.
        self.all.plain.extend(secret.contains('\'').then(|| secret.replace('\'', "''")));
        if let Some(unescaped) = as_helm_reads(secret) {
            self.all.add(&unescaped);
        }
        self.searched.push(secret.to_owned());
        self.hashed.push(secret.to_owned());
        self.add_parts(secret, is_declared, layers);
    }

    fn add_parts(&mut self, secret: &str, is_declared: bool, layers: u8) {
        let Some(left) = layers.checked_sub(1) else { return };
        let Parts { texts, fields, keyed, field_lines } = Parts::from_secret(secret);
        for (key, value) in keyed {
            self.hashed.extend((!words::is_address(&value)).then(|| value.clone()));
            self.keyed.add(&key, value);
        }
        let texts: BTreeSet<_> = texts.into_iter().collect();
        texts.iter().for_each(|text| self.add(text.trim(), is_declared, left));
        let fields: BTreeSet<_> = fields.into_iter().collect();
        fields.difference(&texts).for_each(|field| self.add_inferred(field, left));
        self.field_lines.extend(field_lines.into_iter().filter(|_| is_declared));
        for credential in credentials_in(secret) {
            if !texts.contains(&credential) && !fields.contains(&credential) {
                self.add_guess(&credential, left);
            }
        }
    }

    fn add_inferred(&mut self, secret: &str, layers: u8) {
        if is_distinctive(secret.trim()) {
            self.add(secret.trim(), false, layers);
        } else if !secret.trim().is_empty() {
            self.all.add_whole(secret);
        }
        self.hashed.push(secret.to_owned());
    }

    fn add_guess(&mut self, guess: &str, layers: u8) {
        let is_worth_searching =
            is_distinctive(guess.trim()) || guess.len() >= SHORTEST_GUESSED_WORDS;
        if is_worth_searching && guess.len() <= LONGEST_GUESS && !words::stands_for_no_secret(guess)
        {
            self.add_inferred(guess, layers);
        }
    }
}

/// In the value of a `set` block, Helm drops the backslash before any character, such as a comma.
fn as_helm_reads(secret: &str) -> Option<String> {
    if !secret.contains('\\') || secret.contains('\n') {
        return None;
    }
    let pieces: Vec<_> = secret.split("\\\\").map(|piece| piece.replace('\\', "")).collect();
    Some(pieces.join("\\")).filter(|unescaped| unescaped.len() >= SHORTEST_SEARCHED)
}

impl Spellings {
    pub fn from_texts(secrets: &BTreeSet<String>) -> Self {
        let mut spellings = Self::default();
        secrets.iter().for_each(|secret| spellings.add(secret));
        spellings
    }

    fn add_whole(&mut self, secret: &str) {
        self.whole.extend([
            secret.to_owned(),
            secret.trim().to_owned(),
            BASE64_STANDARD.encode(secret),
        ]);
    }

    fn add(&mut self, secret: &str) {
        const IN_URL: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
        let in_json = escaped(secret);
        // `jsonencode` escapes these too, and may be given its own result.
        let by_engine =
            in_json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        for text in BTreeSet::from([secret, &by_engine]) {
            self.base64.extend(base64_cores(text));
        }
        let in_url = utf8_percent_encode(secret, IN_URL).to_string();
        let escapes = [escaped(&by_engine), in_json, by_engine, in_url.replace("%20", "+"), in_url];
        self.plain
            .extend(escapes.into_iter().filter(|one| one != secret).chain([secret.to_owned()]));
    }
}

fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The base64 characters that depend only on the secret, for each of the three offsets at which it can start.
fn base64_cores(secret: &str) -> impl Iterator<Item = String> {
    (0..3_usize).flat_map(move |offset| {
        let encoded = BASE64_STANDARD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        let core = &encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6];
        let for_url = core.contains(['+', '/']).then(|| core.replace('+', "-").replace('/', "_"));
        for_url.into_iter().chain([core.to_owned()])
    })
}
