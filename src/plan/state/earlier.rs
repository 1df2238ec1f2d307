//! The values in a plan that may be earlier versions of another stack's secret. A state keeps no mark
//! on such a value, and after a rotation nothing else has it, so it is found by where it stands.

use std::collections::BTreeSet;

use anyhow::Result;

use super::outputs::texts;
use crate::plan::{Action, Mode, Plan, Value};

/// A shorter secret is hidden only where it is a whole value.
const SHORTEST_PART: usize = 4;

/// What is known of the secrets that a stack gets from others.
pub struct Received<'r> {
    /// Their values today.
    pub secrets: &'r [String],
    /// Those of `secrets` that the code gets without a mark, whether or not the plan shows them.
    pub unmarked: Vec<&'r String>,
    /// The secrets that the code got before this change, and no longer gets.
    pub dropped: &'r [String],
    /// The code got secrets before this change that can no longer be read.
    pub has_lost_some: bool,
}

/// Which of the values that a plan takes away are hidden, beside those that a secret replaces.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    NoOthers,
    /// Those with no known value in their place.
    Unreplaced,
    All,
}

/// A string or a number, and the one in its place on the other side of the change.
struct Pair {
    text: String,
    opposite: Option<String>,
}

/// One attribute of a resource, or an output.
struct Attribute {
    before: Vec<Pair>,
    after: Vec<Pair>,
    /// A plan with `-destroy` works out the `before` of an output from today's inputs.
    is_from_state: bool,
}

impl Plan<'_> {
    /// The texts to hide. None of them is a text that the plan brings in.
    pub fn earlier_secrets(&self, received: &Received) -> Result<Vec<String>> {
        let Received { secrets, .. } = *received;
        let objects = self.attributes_by_object()?;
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

        let mut leaving = BTreeSet::new();
        for attributes in &objects {
            let (mut suspects, mut explained) = (Vec::new(), BTreeSet::new());
            for Attribute { before, after, .. } in attributes {
                let gains_secret =
                    secrets.iter().any(|secret| holds(after, secret) && !holds(before, secret));
                for Pair { text, opposite } in before {
                    match opposite {
                        Some(same) if same == text => {}
                        _ if gains_secret || doubt == Doubt::All => _ = leaving.insert(text),
                        Some(_) => _ = explained.insert(text),
                        None => suspects.extend((doubt == Doubt::Unreplaced).then_some(text)),
                    }
                }
            }
            // A computed attribute is often a copy of another attribute.
            leaving.extend(suspects.into_iter().filter(|text| !explained.contains(text)));
        }
        leaving.retain(|text| has_numbers || !is_number(text));

        // An unchanged value does not count as known: `ignore_changes` can keep an old secret there.
        let arriving = all().flat_map(|one| &one.after);
        let arriving = arriving.filter(|pair| pair.opposite.as_ref() != Some(&pair.text));
        let mut known: Vec<_> = arriving.map(|pair| pair.text.clone()).collect();
        known.extend(self.resources.iter().map(|resource| resource.address.clone()));
        known.extend(self.texts_of_variables(|_| true)?);
        Ok(unknown_parts(leaving, &known, secrets))
    }

    fn attributes_by_object(&self) -> Result<Vec<Vec<Attribute>>> {
        let resources = self.resources.iter().filter(|one| one.mode == Mode::Managed);
        let changes = resources.map(|one| &one.change);
        let mut objects = Vec::new();
        for change in changes.chain(self.managed_drift().map(|one| &one.change)) {
            let (before, after) = (change.before()?, change.after()?);
            let entries = before.paired_entries(&after);
            objects.push(entries.map(|(_, before, after)| Attribute::new(before, after)).collect());
        }
        for (_, change) in &self.outputs {
            let output = Attribute::new(&change.before()?, &change.after()?);
            objects
                .push(vec![Attribute { is_from_state: change.action != Action::Delete, ..output }]);
        }
        Ok(objects)
    }
}

impl Attribute {
    fn new(before: &Value, after: &Value) -> Self {
        let mut attribute = Self { before: Vec::new(), after: Vec::new(), is_from_state: true };
        add_pairs(before, after, &mut attribute.before);
        add_pairs(after, before, &mut attribute.after);
        attribute
    }
}

fn add_pairs(value: &Value, other: &Value, pairs: &mut Vec<Pair>) {
    // The engine's mark hides it already. It only counts as a place where a secret is.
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

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || b".-".contains(&byte))
}

/// Each line of `texts`, from the first to the last of its words that no `known` text has.
pub fn unknown_parts<'t>(
    texts: impl IntoIterator<Item = &'t String>,
    known: &[String],
    secrets: &[String],
) -> Vec<String> {
    let without_secrets = |text: &String| {
        let searched = secrets.iter().filter(|one| one.len() >= SHORTEST_PART || *one == text);
        searched.fold(text.clone(), |text, secret| text.replace(secret, "\n"))
    };
    let is_separator = |c: char| c.is_whitespace() || ":@/,;\"'=&?()[]{}<>".contains(c);
    let known: Vec<_> = known.iter().map(without_secrets).collect();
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
            assert_eq!(unknown_parts([&text.to_owned()], &known, &secrets).join(" "), parts);
        }
    }
}
