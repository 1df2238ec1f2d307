//! The forms that a secret takes when code copies it.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;

use super::layers;
use crate::plan::Value;

/// A shorter secret occurs by chance inside other values.
const SHORTEST_SEARCHED: usize = 4;

/// A shorter line or field of a secret is most likely its frame, such as `fi` or `"type"`.
pub const SHORTEST_PART: usize = 8;

/// How often a secret is taken apart, as in base64 of JSON that has base64 in it.
const LAYERS: u8 = 3;

#[derive(Default)]
pub struct Spellings {
    pub plain: Vec<String>,
    pub base64: Vec<String>,
    pub short: HashSet<String>,
}

impl Spellings {
    pub fn of(secrets: &BTreeSet<String>) -> Self {
        let mut spellings = Self::default();
        for secret in secrets.iter().filter(|secret| !secret.trim().is_empty()) {
            if secret.trim().chars().count() < SHORTEST_SEARCHED {
                let forms =
                    [secret.clone(), secret.trim().to_owned(), BASE64_STANDARD.encode(secret)];
                spellings.short.extend(forms);
                continue;
            }
            spellings.add_with_parts(secret.trim(), LAYERS);
        }
        spellings
    }

    fn add_with_parts(&mut self, secret: &str, layers: u8) {
        self.add(secret);
        if let Some(left) = layers.checked_sub(1) {
            parts(secret).iter().for_each(|part| self.add_with_parts(part.trim(), left));
        }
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

/// What `indent`, `split`, `jsondecode` and `base64decode` would take out of it.
fn parts(secret: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    if secret.contains('\n') {
        parts.extend(secret.lines().map(|line| line.trim().to_owned()));
    }
    if let Some(document) = Value::from_json_string(secret) {
        document.each_leaf(&mut |leaf| parts.extend(leaf.scalar_text().map(str::to_owned)));
    }
    parts.extend(layers::decoded(secret.replace(['\r', '\n'], "").trim_end_matches('=')));
    parts.retain(|part| part.trim().len() >= SHORTEST_PART);
    parts
}

/// For each of the three places where it can start, the characters that depend on it alone.
fn base64_cores(secret: &str) -> impl Iterator<Item = String> {
    (0..3_usize).flat_map(move |offset| {
        let encoded = BASE64_STANDARD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        let core = &encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6];
        let for_url = core.contains(['+', '/']).then(|| core.replace('+', "-").replace('/', "_"));
        for_url.into_iter().chain([core.to_owned()])
    })
}

/// A password or token before the host, and the parameters that sign a URL. A password that was
/// not escaped may have a `/`, unless what comes before that could be a port.
pub fn url_credentials(text: &str) -> Vec<Range<usize>> {
    static CREDENTIALS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let parameter = "sshkey|sig|signature|token|password|secret|key_secret|credential";
        Regex::new(&format!(
            r#"(?i-u:https?)://([^\s/?#"']+)@|://([^\s/?#"':]*:[^\s/?#"']+)@|://([^\s/?#"':@\[]+:[0-9]*[^0-9\s/"'@][^\s"'@]*)@|(?:[?&]|\\u0026)(?-u:[\w-]*[_-])?(?i-u:{parameter})=([^\s&"'\\]+)"#
        ))
        .ok()
    });
    if !(memchr::memchr3(b'@', b'?', b'&', text.as_bytes()).is_some() && text.contains("://")) {
        return Vec::new();
    }
    let matches = CREDENTIALS.iter().flat_map(|pattern| pattern.captures_iter(text));
    matches
        .filter_map(|groups| groups.iter().skip(1).flatten().next().map(|one| one.range()))
        .collect()
}
