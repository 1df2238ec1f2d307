//! Finds secrets in text. The engine's marks miss every copy of a secret, so each value that is
//! marked anywhere is also searched for everywhere. `docs/secrets.md` states the rules.
//!
//! A secret is *declared* by a mark, the configuration or the environment. All else is *inferred*:
//! from a name, from a value's form, or from how it relates to a declared secret. Approval codes
//! are made with only the declared secrets hidden, so that a better inference changes no code.

mod assignments;
mod claims;
mod collect;
mod derived;
mod documents;
mod escapes;
mod finder;
mod keyed;
mod layers;
mod names;
mod outline;
mod parts;
mod recent;
mod scattered;
mod search;
mod secrets;
mod spellings;
mod tokens;
mod urls;
mod words;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;

pub use self::claims::Claim;
pub use self::names::looks_secret;
pub use self::secrets::Secrets;
pub use self::words::{is_wordy, looks_generated, stands_for_no_secret};

use self::collect::Collected;
use self::finder::Finder;
use self::recent::Recent;
use self::spellings::{Catalog, Spellings};
use crate::address;
use crate::plan::{Plan, Value};
use crate::report::SENSITIVE;

pub struct Redactor<'s> {
    known: &'s Secrets,
    finder: Finder<'s>,
    /// The redactor that hides only declared secrets; `None` in that redactor itself.
    declared: Option<Box<Self>>,
    /// How often this redactor has hidden something other than `declared` would.
    inferences: Cell<usize>,
    /// The values that stood opposite a secret in a diff.
    counterparts: RefCell<BTreeSet<String>>,
    /// Texts that were found to hold no secret.
    plain: Recent<()>,
    /// The plan does not say which values are secret, so every value is hidden.
    hides_all: bool,
    may_show_quoted_values: bool,
}

impl<'s> Redactor<'s> {
    #[cfg(any(test, feature = "fuzz"))]
    pub fn new(known: &'s Secrets, plans: &[&Plan]) -> Result<Self> {
        Self::with_locals(known, plans, Vec::new())
    }

    /// `locals` are the texts in the code of the locals that are given to sensitive variables.
    pub fn with_locals(known: &'s Secrets, plans: &[&Plan], locals: Vec<String>) -> Result<Self> {
        let catalog = Catalog::from_collected(Collected::from_plans(known, plans, locals)?);
        let redactor = |spellings, inferred, declared| Self {
            known,
            finder: Finder::new(&known.patterns, spellings, inferred),
            declared,
            inferences: Cell::default(),
            counterparts: RefCell::default(),
            plain: Recent::new(),
            may_show_quoted_values: !plans.is_empty(),
            hides_all: plans.iter().any(|plan| plan.predates_marks),
        };
        let declared = redactor(catalog.declared, None, None);
        Ok(redactor(catalog.all, Some((catalog.derived, catalog.keyed)), Some(Box::new(declared))))
    }

    /// Hides only the declared secrets. What it leaves goes into digests, and must never be shown.
    pub fn for_digests(&self) -> &Self {
        self.declared.as_deref().unwrap_or(self)
    }

    /// What `make` gives with this redactor, and with [`Self::for_digests`] if that could differ.
    pub fn shown_and_declared<T>(&self, make: impl Fn(&Self) -> T) -> (T, Option<T>) {
        let before = self.inferences.get();
        let shown = make(self);
        (shown, self.declared.as_deref().filter(|_| self.inferences.get() != before).map(make))
    }

    pub fn infers(&self) -> bool {
        self.declared.is_some()
    }

    fn count_inference(&self) {
        self.inferences.set(self.inferences.get() + 1);
    }

    /// Notes a value that was hidden because a secret replaces it, or is replaced by it. A value made
    /// of words may be a passphrase, but is more likely a name unless it was the whole value.
    pub fn add_counterpart(&self, value: &str, is_whole: bool) {
        self.count_inference();
        let is_name = words::is_address(value) || (!is_whole && words::is_wordy(value));
        if words::is_distinctive(value) && !is_name {
            self.counterparts.borrow_mut().insert(value.to_owned());
        }
    }

    /// Hides the copies of the counterparts from now on. Returns false if there are no counterparts.
    pub fn search_for_counterparts(&self) -> bool {
        let counterparts = self.counterparts.borrow();
        if !counterparts.is_empty() {
            self.finder.set_late_secrets(Spellings::from_texts(&counterparts));
            self.plain.clear();
        }
        !counterparts.is_empty()
    }

    /// Stops showing the values that diagnostics quote, because there may be secrets that no plan has marked.
    pub fn hide_quoted_values(&mut self) {
        self.may_show_quoted_values = false;
    }

    pub fn may_show_quoted_values(&self) -> bool {
        self.may_show_quoted_values
    }

    /// Whether `redact.attributes` names this attribute.
    pub fn is_configured_attribute(&self, name: &str) -> bool {
        self.known.names(name)
    }

    /// Whether a sentence must leave out the value of this attribute, whatever it is.
    pub fn is_secret_attribute(&self, name: &str) -> bool {
        self.known.names(name) || Claim::from_name(name) >= Some(Claim::Certain)
    }

    /// Whether the names on the way to a value in `object`, or beside it, make that value a secret.
    pub fn is_secret_at(&self, object: &Value, path: &[Value]) -> bool {
        let mut claim = None;
        for (depth, step) in path.iter().enumerate() {
            let Some(name) = step.as_str() else { continue };
            if self.is_secret_attribute(name) {
                return true;
            }
            claim = Claim::for_entry(object.at(&path[..depth]), name, claim);
        }
        let value = object.at(path);
        self.is_credential(claim, value) || (claim.is_some() && !value.entries().is_empty())
    }

    /// Whether the claim of its name makes this value a secret.
    pub fn is_credential(&self, claim: Option<Claim>, value: &Value) -> bool {
        let (Some(claim), Some(text), Some(declared)) =
            (claim, value.scalar_text(), &self.declared)
        else {
            return false;
        };
        let holds = claim.holds_for(text);
        if holds && (text.contains('\n') || declared.value(text) != SENSITIVE) {
            self.count_inference();
        }
        holds
    }

    /// Whether a marked document has the same value under the same key. For a list, one item is enough.
    pub fn is_copied_field(&self, key: &str, value: &Value) -> bool {
        let mut texts = value.items().iter().chain([value]).filter_map(Value::scalar_text);
        texts.any(|text| self.finder.is_keyed_secret(key, text))
    }

    /// The ranges of the secrets in a value, in order and without overlaps.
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
            let mut named = Collected::default();
            named.add_declared(self.known, &document);
            if !named.declared.is_empty() {
                return Cow::Borrowed(SENSITIVE);
            }
        }
        redacted(value, &self.spans(value))
    }

    /// Redacts the key of a map or an instance.
    pub fn key<'t>(&self, key: &'t str) -> Cow<'t, str> {
        redacted(key, &self.find(key))
    }

    /// Redacts free text. A short secret is hidden wherever it stands as a word.
    pub fn message(&self, text: &str) -> String {
        let is_edge = |c: char| c.is_whitespace() || "\"'`()[]{},;=:".contains(c);
        let word = |piece: &str| {
            let word = piece.trim_end_matches(is_edge);
            let found = [word, word.trim_end_matches('.')]
                .into_iter()
                .find(|word| self.finder.is_whole_secret(word));
            found.map_or_else(
                || piece.to_owned(),
                |word| format!("{SENSITIVE}{}", &piece[word.len()..]),
            )
        };
        redacted(text, &self.find(text)).split_inclusive(is_edge).map(word).collect()
    }

    /// Redacts an address. Only its string keys can hold a secret.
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
        if self.counterparts.borrow().contains(text) {
            self.count_inference();
            return vec![Range { start: 0, end: text.len() }];
        }
        if self.plain.get(text).is_some() {
            return Vec::new();
        }
        let found = self.finder.find(text);
        if found.is_empty() {
            self.plain.set(text, ());
        } else if self.declared.as_ref().is_some_and(|declared| declared.find(text) != found) {
            self.count_inference();
        }
        found
    }
}

fn redacted<'t>(text: &'t str, spans: &[Range<usize>]) -> Cow<'t, str> {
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
