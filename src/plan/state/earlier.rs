//! The values in a plan that may be earlier versions of another stack's secret. A state keeps no mark
//! on such a value, and after a rotation nothing else has it, so it is found by where it stands
//! or by its form.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::Result;

use super::outputs::{is_data_key, texts};
use crate::address;
use crate::plan::{Action, Mode, Plan, Value};

/// A shorter secret is hidden only where it is a whole value.
const SHORTEST_PART: usize = 4;

/// A shorter random word is mostly a suffix, and a longer one a public key or an encoded file.
const PASSWORD_LENGTHS: RangeInclusive<usize> = 12..=128;

/// Attributes whose names end in one of these words look random without being secret.
const IDENTIFIERS: [&str; 4] = ["id", "ids", "hash", "etag"];

/// What is known of the secrets that a stack gets from others.
pub struct Received<'r> {
    /// The current values of the secrets.
    pub secrets: &'r [String],
    /// The `secrets` that the code gets without a sensitive mark, whether or not the plan shows them.
    pub unmarked: Vec<&'r String>,
    /// The secrets that the code got before this change, and no longer gets.
    pub dropped: &'r [String],
    /// Before this change, the code got secrets that can no longer be read.
    pub has_lost_some: bool,
    /// Whether a word looks random, and is no name.
    pub looks_generated: fn(&str) -> bool,
}

impl Received<'_> {
    /// The words of `text` that look like a password or like one of the current secrets. When there is
    /// doubt, every random word counts.
    fn passwords_in<'t>(&self, text: &'t str, doubt: Doubt) -> impl Iterator<Item = &'t str> {
        let is_as_long = |part: &str| self.secrets.iter().any(|secret| secret.len() == part.len());
        text.split(|c: char| c.is_whitespace() || "\"'".contains(c)).filter(move |word| {
            let is_password = PASSWORD_LENGTHS.contains(&word.len())
                && word.contains(char::is_uppercase)
                && word.contains(char::is_lowercase);
            let mut parts = word.split(is_separator).chain([*word]);
            (self.looks_generated)(word)
                && (doubt != Doubt::NoOthers
                    || is_password
                    || parts.any(|part| is_as_long(part) && (self.looks_generated)(part)))
        })
    }
}

/// Which old values are hidden, apart from those that a secret replaces.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    NoOthers,
    /// Old values that no known value replaces are hidden.
    Unreplaced,
    All,
}

/// A string or a number, and the value in its place on the other side of the change.
struct Pair {
    text: String,
    opposite: Option<String>,
}

/// The values or the keys in one attribute of a resource or in an output, or a block's instance keys.
#[derive(Default)]
struct Attribute {
    before: Vec<Pair>,
    after: Vec<Pair>,
    /// A key says what is destroyed, so doubt alone does not hide it.
    is_keys: bool,
    is_identifier: bool,
    /// A plan with `-destroy` works out the `before` of an output from today's inputs.
    is_from_state: bool,
}

impl Plan<'_> {
    /// The texts to hide. None of them is a text that the plan brings in.
    pub fn earlier_secrets(&self, received: &Received) -> Result<Vec<String>> {
        let Received { secrets, .. } = *received;
        let mut objects = self.attributes_by_object()?;
        objects.push(self.keys_by_block());
        let all = || objects.iter().flatten();
        let is_stored =
            |secret: &str| all().any(|one| one.is_from_state && holds(&one.before, secret));
        let is_planned = |secret: &str| all().any(|one| holds(&one.after, secret));
        let mut used = secrets.iter().filter(|secret| is_planned(secret));
        let is_new = |secret: &String| !is_stored(secret);
        let doubt = if received.has_lost_some || received.dropped.iter().any(is_new) {
            Doubt::All
        } else if used.any(is_new) || received.unmarked.iter().copied().any(is_new) {
            Doubt::Unreplaced
        } else {
            Doubt::NoOthers
        };
        let has_numbers = doubt == Doubt::All || secrets.iter().any(|secret| is_number(secret));

        let (mut leaving, mut keys) = (BTreeSet::new(), BTreeSet::new());
        for attributes in &objects {
            let (mut suspects, mut explained) = (Vec::new(), BTreeSet::new());
            for Attribute { before, after, is_keys, is_identifier, .. } in attributes {
                let gains_secret =
                    secrets.iter().any(|secret| holds(after, secret) && !holds(before, secret));
                for Pair { text, opposite } in before.iter().filter(|pair| pair.differs()) {
                    let passwords = |text| BTreeSet::from_iter(received.passwords_in(text, doubt));
                    let (old, new) =
                        (passwords(text), passwords(opposite.as_deref().unwrap_or("")));
                    // A random word that another replaces is mostly an image or a digest.
                    let has_password = !is_identifier && !old.is_empty() && new.is_subset(&old);
                    leaving.extend(old.into_iter().filter(|_| has_password));
                    let text = text.as_str();
                    match opposite {
                        _ if *is_keys => {
                            keys.extend((gains_secret || has_password).then_some(text))
                        }
                        _ if gains_secret || doubt == Doubt::All => _ = leaving.insert(text),
                        Some(_) => _ = explained.insert(text),
                        None => suspects.extend((doubt == Doubt::Unreplaced).then_some(text)),
                    }
                }
            }
            // A computed attribute is often a copy of another attribute.
            leaving.extend(suspects.into_iter().filter(|text| !explained.contains(text)));
        }
        leaving.extend(&keys);
        leaving.retain(|text| has_numbers || !is_number(text));

        // An unchanged value does not count as known: `ignore_changes` can keep an old secret there.
        let arriving = all().flat_map(|one| &one.after);
        let arriving = arriving.filter(|pair| pair.differs());
        let mut known: Vec<_> = arriving.map(|pair| pair.text.clone()).collect();
        for resource in &self.resources {
            let shown = keys_in(&resource.address).filter(|key| !keys.contains(key.as_str()));
            known.extend(shown.chain([address::block(&resource.address)]));
        }
        known.extend(self.texts_of_variables(|_| true)?);
        Ok(unknown_parts(leaving, &known, secrets))
    }

    fn keys_by_block(&self) -> Vec<Attribute> {
        let mut blocks = BTreeMap::<_, [BTreeSet<String>; 2]>::new();
        for one in self.resources.iter().filter(|one| one.mode == Mode::Managed) {
            let [before, after] = blocks.entry(address::block(&one.address)).or_default();
            let earlier = one.moved_from().unwrap_or(&one.address);
            before.extend(keys_in(earlier).filter(|_| one.change.action != Action::Create));
            let stays = !matches!(one.change.action, Action::Delete | Action::Forget);
            after.extend(keys_in(&one.address).filter(|_| stays));
        }
        for one in self.managed_drift() {
            blocks.entry(address::block(&one.address)).or_default()[0]
                .extend(keys_in(&one.address));
        }
        blocks.values().map(Attribute::from_keys).collect()
    }

    fn attributes_by_object(&self) -> Result<Vec<Vec<Attribute>>> {
        let resources = self.resources.iter().filter(|one| one.mode == Mode::Managed);
        let changes = resources.map(|one| &one.change);
        let mut objects = Vec::new();
        for change in changes.chain(self.managed_drift().map(|one| &one.change)) {
            let (before, after) = (change.before()?, change.after()?);
            let entries = before.paired_entries(&after);
            let attributes = entries.flat_map(|(name, before, after)| {
                let is_identifier =
                    name.rsplit('_').next().is_some_and(|end| IDENTIFIERS.contains(&end));
                Attribute::values_and_keys(before, after)
                    .map(|one| Attribute { is_identifier, ..one })
            });
            objects.push(attributes.collect());
        }
        for (_, change) in &self.outputs {
            let output = Attribute::values_and_keys(&change.before()?, &change.after()?);
            let is_from_state = change.action != Action::Delete;
            objects.push(output.map(|one| Attribute { is_from_state, ..one }).into());
        }
        Ok(objects)
    }
}

impl Pair {
    fn differs(&self) -> bool {
        self.opposite.as_ref() != Some(&self.text)
    }
}

impl Attribute {
    fn values_and_keys(before: &Value, after: &Value) -> [Self; 2] {
        let mut values = Self { is_from_state: true, ..Self::default() };
        add_pairs(before, after, &mut values.before);
        add_pairs(after, before, &mut values.after);
        [values, Self::from_keys(&[before, after].map(map_keys))]
    }

    fn from_keys([before, after]: &[BTreeSet<String>; 2]) -> Self {
        let pairs = |keys: &BTreeSet<String>, others: &BTreeSet<String>| {
            let pair =
                |key: &String| Pair { text: key.clone(), opposite: others.get(key).cloned() };
            keys.iter().map(pair).collect()
        };
        let (before, after) = (pairs(before, after), pairs(after, before));
        Self { before, after, is_keys: true, is_identifier: false, is_from_state: true }
    }
}

fn keys_in(address: &str) -> impl Iterator<Item = String> {
    address::keyed_starts(address).filter_map(|(_, key)| serde_json::from_str(key).ok())
}

fn map_keys(value: &Value) -> BTreeSet<String> {
    let own = value.entries().iter().map(|(key, _)| key.to_string()).filter(|key| is_data_key(key));
    own.chain(value.children().flat_map(map_keys)).collect()
}

fn add_pairs(value: &Value, other: &Value, pairs: &mut Vec<Pair>) {
    // The engine's mark already hides this value, so it is only recorded as holding a secret.
    if value.is_sensitive() {
        let kept = |text: String| Pair { opposite: Some(text.clone()), text };
        return pairs.extend(texts(value).into_iter().map(kept));
    }
    let other = other.unmarked();
    if let Some(document) = value.as_str().and_then(Value::from_json_string) {
        let other = other.as_str().and_then(Value::from_json_string).unwrap_or_default();
        return add_pairs(&document, &other, pairs);
    }
    for (key, entry) in value.entries() {
        add_pairs(entry, other.get(key), pairs);
    }
    for (index, item) in value.items().iter().enumerate() {
        add_pairs(item, other.items().get(index).unwrap_or(&Value::Null), pairs);
    }
    let opposite = other.scalar_text().filter(|text| !text.is_empty()).map(str::to_owned);
    pairs.extend(value.scalar_text().map(|text| Pair { text: text.to_owned(), opposite }));
}

fn holds(pairs: &[Pair], secret: &str) -> bool {
    let is_searched = secret.len() >= SHORTEST_PART;
    pairs.iter().any(|Pair { text, .. }| text == secret || (is_searched && text.contains(secret)))
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ":@/,;\"'=&?()[]{}<>".contains(c)
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || b".-".contains(&byte))
}

/// For each line of `texts`, the part from the first to the last word that no `known` text has.
pub fn unknown_parts<'t>(
    texts: impl IntoIterator<Item = &'t str>,
    known: &[String],
    secrets: &[String],
) -> Vec<String> {
    let without_secrets = |text: &str| {
        let searched = secrets.iter().filter(|one| one.len() >= SHORTEST_PART || *one == text);
        searched.fold(text.to_owned(), |text, secret| text.replace(secret, "\n"))
    };
    let known: Vec<_> = known.iter().map(|text| without_secrets(text)).collect();
    let known: BTreeSet<_> = known.iter().flat_map(|text| text.split(is_separator)).collect();
    let mut parts = BTreeSet::new();
    for text in texts.into_iter().map(without_secrets) {
        for line in text.lines() {
            let (mut start, mut span) = (0, None);
            for piece in line.split_inclusive(is_separator) {
                let word = piece.trim_end_matches(is_separator);
                if !word.is_empty() && !known.contains(word) {
                    span.get_or_insert(start..start).end = start + word.len();
                }
                start += piece.len();
            }
            let part = span.map(|span| if span.len() < SHORTEST_PART { line } else { &line[span] });
            parts.extend(part.map(str::to_owned));
        }
    }
    Vec::from_iter(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_part_that_the_new_value_lacks_is_taken() {
        let (known, secrets) = (["pg://app:new-one@db/shop".to_owned()], ["new-one".to_owned()]);
        for (text, parts) in [
            ("pg://app:old@db/one@db/shop", "old@db/one"),
            ("pg://app:new-one@db/shop", ""),
            ("pg://app:ab@db", "pg://app:ab@db"),
            ("app: first\ndb: älter", "first älter"),
        ] {
            assert_eq!(unknown_parts([text], &known, &secrets).join(" "), parts);
        }
    }
}
