//! Finds secrets in text. The engine's marks miss every copy of a secret, so each value that is
//! marked anywhere is also searched for everywhere. `docs/secrets.md` states the rules.

mod documents;
mod layers;
mod names;
mod search;
mod spellings;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use anyhow::Result;
use regex::Regex;
use wildmatch::WildMatch;

pub use self::names::looks_secret;

use self::layers::Layer;
use self::search::Search;
use self::spellings::Spellings;
use crate::address;
use crate::plan::{Plan, Value};
use crate::report::SENSITIVE;

/// Of base64 that is URL-safe or broken into lines. Such a layer is searched beside the standard runs
/// in it, so without a bound the work could double with each.
const MOST_OTHER_LAYERS: u8 = 3;

/// The secrets that are known without a plan.
#[derive(Clone, Default)]
pub struct Secrets {
    pub values: Vec<String>,
    pub patterns: Vec<Regex>,
    pub attributes: Vec<WildMatch>,
}

pub struct Redactor<'s> {
    known: &'s Secrets,
    search: Search,
    short: HashSet<String>,
    /// Found to hold no secret. A plan has the same few names again and again.
    plain_keys: RefCell<foldhash::HashSet<String>>,
    /// Nothing says which values are secret, so every one may be.
    hides_all: bool,
    may_show_quoted_values: bool,
}

impl<'s> Redactor<'s> {
    pub fn new(known: &'s Secrets, plans: &[&Plan]) -> Result<Self> {
        let mut secrets: BTreeSet<String> = known.values.iter().cloned().collect();
        for plan in plans {
            let named = !known.attributes.is_empty();
            plan.each_value_with_secrets(named, |value| known.collect(value, &mut secrets))?;
        }
        let Spellings { plain, base64, short } = Spellings::of(&secrets);
        Ok(Self {
            known,
            search: Search::new(plain, base64),
            short,
            plain_keys: RefCell::default(),
            may_show_quoted_values: !plans.is_empty(),
            hides_all: plans.iter().any(|plan| plan.predates_marks),
        })
    }

    /// There may be secrets that no plan has told of.
    pub fn doubt_quoted_values(&mut self) {
        self.may_show_quoted_values = false;
    }

    pub fn may_show_quoted_values(&self) -> bool {
        self.may_show_quoted_values
    }

    pub fn is_secret_attribute(&self, name: &str) -> bool {
        self.known.names(name)
    }

    /// Where the secrets in a value are: in order, and apart.
    pub fn spans(&self, value: &str) -> Vec<Range<usize>> {
        let spans = self.find(value);
        if (self.hides_all && !value.is_empty()) || self.shows_in_a_field(value, &spans) {
            vec![Range { start: 0, end: value.len() }]
        } else {
            spans
        }
    }

    pub fn holds_secret(&self, value: &str) -> bool {
        !self.spans(value).is_empty()
    }

    pub fn value<'t>(&self, value: &'t str) -> Cow<'t, str> {
        if let Some(document) = self.known.document_in(value) {
            let mut named = BTreeSet::new();
            self.known.collect(&document, &mut named);
            if !named.is_empty() {
                return Cow::Borrowed(SENSITIVE);
            }
        }
        blank(value, &self.spans(value))
    }

    /// The key of a map or an instance.
    pub fn key<'t>(&self, key: &'t str) -> Cow<'t, str> {
        if self.plain_keys.borrow().contains(key) {
            return Cow::Borrowed(key);
        }
        let spans = self.find(key);
        self.plain_keys.borrow_mut().extend(spans.is_empty().then(|| key.to_owned()));
        blank(key, &spans)
    }

    /// Free text, in which a short secret is hidden where it stands as a word.
    pub fn message(&self, text: &str) -> String {
        let is_edge = |c: char| c.is_whitespace() || "\"'`()[]{},;=:".contains(c);
        let word = |piece: &str| {
            let word = piece.trim_end_matches(is_edge);
            let found = [word, word.trim_end_matches('.')]
                .into_iter()
                .find(|word| self.short.contains(*word));
            found.map_or_else(
                || piece.to_owned(),
                |word| format!("{SENSITIVE}{}", &piece[word.len()..]),
            )
        };
        blank(text, &self.find(text)).split_inclusive(is_edge).map(word).collect()
    }

    /// Only string keys can come from a value.
    pub fn address(&self, address: &str) -> String {
        let is_plain = |(_, key): (&str, &str)| {
            !key.contains(['\\', '$', '%']) && self.find(key.trim_matches('"')).is_empty()
        };
        if address::keyed_starts(address).all(is_plain) {
            return address.to_owned();
        }
        address::split(address).join(|_, key| {
            let Some(text) = key.strip_prefix('"').and_then(|key| key.strip_suffix('"')) else {
                return key.to_owned();
            };
            let unescaped = serde_json::from_str::<String>(key).unwrap_or_default();
            let unescaped = unescaped.replace("$${", "${").replace("%%{", "%{");
            match unescaped != text && !self.find(&unescaped).is_empty() {
                true => format!("\"{SENSITIVE}\""),
                false => format!("\"{}\"", self.key(text)),
            }
        })
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.find_within(text, MOST_OTHER_LAYERS)
    }

    fn find_within(&self, text: &str, other_layers: u8) -> Vec<Range<usize>> {
        let mut found = self.search.find(text);
        found.extend(self.short.contains(text).then_some(0..text.len()));
        let matches = self.known.patterns.iter().flat_map(|pattern| pattern.find_iter(text));
        found.extend(matches.map(|one| one.range()).filter(|range| !range.is_empty()));
        found.extend(spellings::url_credentials(text));
        let mut open = |(run, inside): Layer, other_layers| {
            let is_hidden = |last: &Range<usize>| last.start <= run.start && run.end <= last.end;
            if !found.last().is_some_and(is_hidden)
                && !self.find_within(&inside, other_layers).is_empty()
            {
                found.push(layers::around(text, run));
            }
        };
        layers::standard(text).for_each(|layer| open(layer, other_layers));
        if let Some(left) = other_layers.checked_sub(1) {
            layers::url_safe(text).chain(layers::wrapped(text)).for_each(|layer| open(layer, left));
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, merged| {
            let touches = next.start <= merged.end;
            if touches {
                merged.end = merged.end.max(next.end);
            }
            touches
        });
        found
    }
}

impl Secrets {
    fn names(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|pattern| pattern.matches(attribute))
    }

    /// JSON in a string may have keys that `attributes` names.
    fn document_in<'t>(&self, text: &'t str) -> Option<Value<'t>> {
        if self.attributes.is_empty() { None } else { Value::from_json_string(text) }
    }

    fn collect(&self, value: &Value, found: &mut BTreeSet<String>) {
        if value.is_sensitive() {
            collect_all(value, found);
        }
        // A marked string may hold JSON with a named field that is too short to count as its part.
        let value = value.unmarked();
        if let Some(document) = value.as_str().and_then(|text| self.document_in(text)) {
            self.collect(&document, found);
        }
        value.items().iter().for_each(|item| self.collect(item, found));
        for (name, entry) in value.entries() {
            if self.names(name) { collect_all(entry, found) } else { self.collect(entry, found) }
        }
    }
}

fn collect_all(secret: &Value, found: &mut BTreeSet<String>) {
    let secret = secret.unmarked();
    // A key such as `password` is the object's own structure.
    let is_data = |key: &&str| {
        key.len() >= spellings::SHORTEST_PART
            && key.contains(|c: char| !c.is_ascii_lowercase() && c != '_')
    };
    let keys = secret.entries().iter().map(|(key, _)| key.as_ref()).filter(is_data);
    for text in keys.chain(secret.scalar_text()) {
        if !found.contains(text) {
            found.insert(text.to_owned());
        }
    }
    secret.children().for_each(|child| collect_all(child, found));
}

fn blank<'t>(text: &'t str, spans: &[Range<usize>]) -> Cow<'t, str> {
    replaced(text, spans, SENSITIVE)
}

fn replaced<'t>(text: &'t str, spans: &[Range<usize>], with: &str) -> Cow<'t, str> {
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut shown, mut done) = (String::new(), 0);
    for span in spans {
        shown.extend([&text[done..span.start], with]);
        done = span.end;
    }
    Cow::Owned(shown + &text[done..])
}

#[cfg(test)]
mod tests;
