//! Finds secrets in text. The engine's marks miss every copy of a secret, so each value that is
//! marked anywhere is also searched for everywhere. `docs/secrets.md` states the rules.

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

/// Such a layer is searched beside the standard ones in it, so without a bound the work could double
/// with each.
const MOST_UNUSUAL_LAYERS: u8 = 3;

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
        if self.hides_all && !value.is_empty() {
            vec![Range { start: 0, end: value.len() }]
        } else {
            self.find(value)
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
        self.find_within(text, MOST_UNUSUAL_LAYERS)
    }

    fn find_within(&self, text: &str, unusual_layers: u8) -> Vec<Range<usize>> {
        let mut found = self.search.find(text);
        found.extend(self.short.contains(text).then_some(0..text.len()));
        let matches = self.known.patterns.iter().flat_map(|pattern| pattern.find_iter(text));
        found.extend(matches.map(|one| one.range()).filter(|range| !range.is_empty()));
        found.extend(spellings::url_credentials(text));
        let mut open = |(run, inside): Layer, unusual_layers| {
            if !self.find_within(&inside, unusual_layers).is_empty() {
                found.push(layers::around(text, run));
            }
        };
        layers::standard(text).for_each(|layer| open(layer, unusual_layers));
        if let Some(left) = unusual_layers.checked_sub(1) {
            layers::unusual(text).for_each(|layer| open(layer, left));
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
            return collect_all(value, found);
        }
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
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut shown, mut done) = (String::new(), 0);
    for span in spans {
        shown.extend([&text[done..span.start], SENSITIVE]);
        done = span.end;
    }
    Cow::Owned(shown + &text[done..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::prelude::*;
    use proptest::prelude::*;

    fn knowing(values: &[&str]) -> Secrets {
        Secrets {
            values: values.iter().map(|value| (*value).to_owned()).collect(),
            ..Secrets::default()
        }
    }

    fn hidden(secrets: &[&str], text: &str) -> String {
        Redactor::new(&knowing(secrets), &[]).unwrap().value(text).into_owned()
    }

    #[test]
    fn overlapping_secrets_leave_no_piece() {
        assert_eq!(hidden(&["abcdef", "defghi"], "<abcdefghi>"), "<(sensitive)>");
    }

    #[test]
    fn a_short_secret_is_hidden_only_where_it_stands_alone() {
        assert_eq!(hidden(&["1", ""], "1"), SENSITIVE);
        assert_eq!(hidden(&["1", ""], "10.0.1.0/24"), "10.0.1.0/24");
        let known = knowing(&["1"]);
        let redactor = Redactor::new(&known, &[]).unwrap();
        assert_eq!(
            redactor.message("got \"1\", not 12 or 1."),
            "got \"(sensitive)\", not 12 or (sensitive)."
        );
        assert_eq!(redactor.address("a.b1[1]"), "a.b1[1]");
    }

    #[test]
    fn what_functions_make_of_a_secret_is_hidden() {
        for (secret, copy) in [
            ("p<w> \"d\"", r#"p\u003cw\u003e \"d\""#),
            ("p@ss word", "p%40ss+word"),
            ("p@ss word", "p%40ss%20word"),
            ("token\n", "token"),
            ("a&b-c", r"a\\u0026b-c"),
            ("first line\n  second line\n", "second line"),
            (r#"{"user": "a", "password": "inner-secret"}"#, "inner-secret"),
            ("aW5uZXItc2VjcmV0", "inner-secret"),
            ("aW5uZXIt\nc2VjcmV0\n", "inner-secret"),
            (&BASE64_STANDARD.encode("inner-secret\n"), "inner-secret"),
            (&BASE64_STANDARD.encode("a\ninner-secret\n"), "inner-secret"),
            (&BASE64_STANDARD.encode(r#"{"auth": "aW5uZXItc2VjcmV0"}"#), "inner-secret"),
            ("inner-secret", &BASE64_STANDARD.encode(r#"{"auth": "aW5uZXItc2VjcmV0"}"#)),
            ("p@ss word", &BASE64_STANDARD.encode("is p%40ss+word")),
        ] {
            assert_eq!(hidden(&[secret], &format!("<{copy}>")), "<(sensitive)>", "{copy}");
        }
    }

    #[test]
    fn credentials_in_a_url_are_hidden_unasked() {
        assert_eq!(
            hidden(&[], "git::https://me:p@ss@host/x@v1?ref=a&sshkey=KEY&b=1 ssh://git@host"),
            "git::https://(sensitive)@host/x@v1?ref=a&sshkey=(sensitive)&b=1 ssh://git@host"
        );
        assert_eq!(
            hidden(&[], "postgres://u:4pa/ss@h/db oci://h:5000/a@b"),
            "postgres://(sensitive)@h/db oci://h:5000/a@b"
        );
        assert_eq!(hidden(&[], "https://h/#a&token=abc"), "https://h/#a&token=(sensitive)");
    }

    #[test]
    fn the_lines_around_a_long_secret_are_shown() {
        let (secret, hash) = ("0123456789abcdef".repeat(4), "fedcba9876543210".repeat(4));
        for copy in [secret.clone(), BASE64_STANDARD.encode(format!("{secret}  "))] {
            let script = |token| format!("{hash}\nTOKEN={token}\nrm -r /data");
            assert_eq!(hidden(&[&secret], &script(&*copy)), script(SENSITIVE));
        }
    }

    #[test]
    fn a_long_secret_is_hidden_whole() {
        let varied: String = (0..1000).map(|number| format!("é{number}")).collect();
        for secret in [varied, "A".repeat(100_000)] {
            assert_eq!(hidden(&[&secret], &format!("<{secret}>")), "<(sensitive)>");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn base64_is_hidden_whole_wherever_the_secret_starts(
            head in ".{0,5}", secret in "[!-~é]{4,12}", tail in ".{0,5}", url_safe: bool,
        ) {
            let engine = if url_safe { BASE64_URL_SAFE } else { BASE64_STANDARD };
            let encoded = engine.encode(format!("{head}{secret}{tail}"));
            prop_assert_eq!(hidden(&[&secret], &format!("a {encoded} z")), "a (sensitive) z");
        }

        #[test]
        fn base64_in_lines_or_for_a_url_is_hidden_whole_and_so_is_a_layer_in_it(
            head in "[ >?~é]{0,90}", secret in "[!-~é]{8,70}", tail in "[ >?~é]{0,90}",
            twice: bool, url_safe: bool,
            width in prop::sample::select(&[64, 70, 76, usize::MAX]),
            line_break in prop::sample::select(&["\n", "\r\n", "\n    ", "\\n"]),
        ) {
            let inner = if twice { BASE64_STANDARD.encode(&secret) } else { secret.clone() };
            let engine = if url_safe { BASE64_URL_SAFE } else { BASE64_STANDARD };
            let encoded = engine.encode(format!("{head}{inner}{tail}"));
            let lines = encoded.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
            let block = lines.collect::<Vec<_>>().join(line_break);
            let shown = hidden(&[&secret], &format!("cat <<EOF\n{block}\nEOF\n# end"));
            let rest = shown.replace(line_break, "").replace("EOF", "").replace(['=', '\n'], "");
            prop_assert_eq!(rest, "cat <<(sensitive)# end", "{}", block);
        }
    }
}
