//! Gathers the secrets of a run and its plans, before anything is shown.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashSet;

use super::claims::Claim;
use super::{Secrets, assignments, parts, urls, words};
use crate::plan::outputs::is_data_key;
use crate::plan::{Plan, Value};

#[derive(Default)]
pub struct Collected {
    /// Secrets that a plan marks, or that the configuration or the environment names.
    pub declared: BTreeSet<String>,
    /// Marked documents of which only some fields are secret.
    pub manifests: BTreeSet<String>,
    /// Values that are passed unchanged to a module's sensitive variable.
    pub arguments: BTreeSet<String>,
    /// Values that are taken for secrets because of their names, or of where they are used.
    pub guessed: BTreeSet<String>,
    /// Unmarked texts with a credential in them, whose digests would give it away.
    pub holders: BTreeSet<String>,
}

impl Collected {
    /// `locals` are the texts in the code of the locals that are given to sensitive variables.
    pub fn from_plans(known: &Secrets, plans: &[&Plan], locals: Vec<String>) -> Result<Self> {
        let mut all = Self { declared: known.values.iter().cloned().collect(), ..Self::default() };
        all.guessed.extend(locals);
        for plan in plans {
            let named = !known.attributes.is_empty();
            plan.each_value_with_secrets(named, |value| all.add_declared(known, value))?;
        }
        plans.iter().try_for_each(|plan| all.add_arguments(plan))?;
        plans.iter().for_each(|plan| all.add_credentials(plan));
        Ok(all)
    }

    pub fn add_declared(&mut self, known: &Secrets, value: &Value) {
        if value.is_sensitive() {
            add_all(value, &mut self.declared);
        }
        // A marked string may hold JSON with a named field that is too short to count as its part.
        let value = value.unmarked();
        if let Some(document) = value.as_str().and_then(|text| known.document_in(text)) {
            self.add_declared(known, &document);
        }
        value.items().iter().for_each(|item| self.add_declared(known, item));
        for (name, entry) in value.entries() {
            if known.names(name) {
                add_all(entry, &mut self.declared);
            } else if let Some(manifest) = published_manifest(value, name, entry) {
                self.manifests.insert(manifest.to_owned());
            } else {
                self.add_declared(known, entry);
            }
        }
    }

    fn add_arguments(&mut self, plan: &Plan) -> Result<()> {
        let arguments = plan.sensitive_arguments()?;
        for value in &arguments.values {
            value.each_leaf(&mut |leaf| self.guessed.extend(leaf.scalar_text().map(str::to_owned)));
        }
        let known: Vec<_> =
            self.guessed.iter().filter(|text| words::is_distinctive(text)).cloned().collect();
        plan.each_use(&arguments, |value, is_argument| {
            let mut texts = Vec::new();
            value.each_leaf(&mut |leaf| texts.extend(leaf.scalar_text()));
            // Where the secret itself is known, the rest of the value can stay readable.
            if !texts.iter().any(|text| known.iter().any(|secret| text.contains(secret))) {
                let is_certain = is_argument && texts.len() == 1;
                let list = if is_certain { &mut self.arguments } else { &mut self.guessed };
                list.extend(texts.into_iter().map(str::to_owned));
            }
        })
    }

    /// Parsing every value would take too long, so a value is parsed only if its JSON text shows a new
    /// credential.
    fn add_credentials(&mut self, plan: &Plan) {
        let mut seen = HashSet::default();
        for json in plan.value_texts() {
            let found = assignments::find(json).chain(urls::passwords(json));
            let new = found.map(|span| &json[span]);
            let new = new.filter(|text| seen.insert(*text) && !self.declared.contains(*text));
            if new.count() > 0
                && let Some(value) = Value::from_json_string(json)
            {
                self.add_named(&value, None);
            }
        }
        for (name, value) in plan.named_values() {
            self.add_named(&value, Claim::from_name(&name));
        }
    }

    fn add_named(&mut self, value: &Value, claim: Option<Claim>) {
        match value.scalar_text() {
            Some(text) if claim.is_some_and(|claim| claim.holds_for(text)) => {
                if claim.is_some_and(|claim| claim.covers_copies(text)) {
                    self.guessed.insert(text.to_owned());
                } else if words::is_distinctive(text) {
                    self.holders.insert(text.to_owned());
                }
            }
            Some(text) => match Value::from_json_string(text) {
                Some(document) => self.add_named(&document, None),
                None => {
                    let found = credentials_in(text);
                    self.holders.extend((!found.is_empty()).then(|| text.to_owned()));
                    self.guessed.extend(found);
                }
            },
            None => {}
        }
        for (at, item) in value.items().iter().enumerate() {
            self.add_named(item, Claim::for_item(value.items(), at, claim));
        }
        for (name, entry) in value.entries() {
            let outer = claim.filter(|_| entry.scalar_text().is_some());
            self.add_named(entry, Claim::for_entry(value, name, outer));
        }
    }
}

pub fn credentials_in(text: &str) -> Vec<String> {
    let found = assignments::find_with_secret_copies(text).chain(urls::passwords(text));
    found.map(|span| text[span].to_owned()).collect()
}

/// The kubectl provider marks every `yaml_body`, and shows it again in `yaml_body_parsed` for review.
fn published_manifest<'v>(resource: &Value, name: &str, entry: &'v Value) -> Option<&'v str> {
    let text = entry.unmarked().as_str().filter(|_| entry.is_sensitive())?;
    let is_published =
        name.starts_with("yaml_") && resource.get("yaml_body_parsed").as_str().is_some();
    (is_published && parts::is_manifest_text(text)).then_some(text)
}

fn add_all(secret: &Value, found: &mut BTreeSet<String>) {
    let secret = secret.unmarked();
    let keys = secret.entries().iter().map(|(key, _)| key.as_ref()).filter(|key| is_data_key(key));
    for text in keys.chain(secret.scalar_text()) {
        if !found.contains(text) {
            found.insert(text.to_owned());
        }
    }
    secret.children().for_each(|child| add_all(child, found));
}
