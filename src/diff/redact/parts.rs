//! Takes a secret apart, as `indent`, `split`, `jsondecode`, `yamldecode` and `base64decode` would.
//! A document is often marked as a whole for the sake of one field, so its keys and its plain
//! settings do not count as secrets.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::claims::{self, Claim};
use super::{layers, words};
use crate::plan::Value;

/// A shorter line or field of a secret is most likely its frame, such as `fi` or `"type"`.
pub const SHORTEST_PART: usize = 8;

/// A shorter field with a name that claims nothing is a count or a switch.
const SHORTEST_FIELD: usize = 4;

#[derive(Default)]
pub struct Parts {
    /// The parts that are secrets in their own right.
    pub texts: Vec<String>,
    /// The fields of a document that are secret.
    pub fields: Vec<String>,
    /// The fields that are secret only under their own keys, as pairs of key and value.
    pub keyed: Vec<(String, String)>,
    /// The lines that hold those fields, with their keys.
    pub field_lines: Vec<String>,
}

impl Parts {
    pub fn from_secret(secret: &str) -> Self {
        let mut parts = Self::default();
        if let Some(document) = Value::from_json_string(secret) {
            parts.add_json(secret, &document);
        } else if let Some(documents) = as_json(secret) {
            for document in documents.iter().filter_map(|json| Value::from_json_string(json)) {
                parts.add_fields(&document, "", None, is_manifest(&document));
            }
            parts.add_document_lines(secret);
        } else if secret.contains('\n') {
            let lines = secret.lines().map(str::trim).filter(|line| !is_boilerplate(line));
            parts.texts.extend(lines.map(str::to_owned));
            let values = secret.lines().filter_map(field_in).map(|(_, value)| value);
            let values = values.filter(|value| Claim::Possible.holds_for(value));
            parts.fields.extend(values.map(str::to_owned));
        }
        parts.texts.extend(layers::decoded(secret.replace(['\r', '\n'], "").trim_end_matches('=')));
        parts.texts.retain(|part| part.trim().len() >= SHORTEST_PART);
        parts
    }

    fn add_json(&mut self, secret: &str, document: &Value) {
        self.add_fields(document, "", None, is_manifest(document));
        if !is_manifest(document) {
            let lines = secret.lines().filter(|_| secret.contains('\n'));
            self.texts.extend(lines.map(|line| line.trim().to_owned()));
            document
                .each_leaf(&mut |leaf| self.texts.extend(leaf.scalar_text().map(str::to_owned)));
        }
    }

    fn add_fields(&mut self, value: &Value, key: &str, claim: Option<Claim>, in_manifest: bool) {
        if let Some(text) = value.scalar_text() {
            self.add_field(key, text, claim, in_manifest);
        }
        value.items().iter().for_each(|item| self.add_fields(item, key, claim, in_manifest));
        for (name, entry) in value.entries() {
            let is_reference = claims::names_a_stored_secret(value, name);
            let claim = Claim::for_entry(value, name, claim).filter(|_| !is_reference);
            // What a manifest passes on to a program is no setting of Kubernetes.
            let is_data = name == "data" && value.get("kind").as_str() == Some("ConfigMap");
            self.add_fields(entry, name, claim, in_manifest && !is_data);
        }
    }

    fn add_field(&mut self, key: &str, text: &str, claim: Option<Claim>, in_manifest: bool) {
        if claim.is_some_and(|claim| {
            claim.holds_for(text) && (claim >= Claim::Certain || claim.covers_copies(text))
        }) {
            return self.fields.push(text.to_owned());
        }
        // The document is marked, so the faintest claim is enough.
        let is_claimed = claim.is_some() && !words::stands_for_no_secret(text);
        // A manifest keeps its secrets under names that say so, or in a `value`.
        let is_setting = words::is_wordy(text)
            && (claims::is_descriptive(key)
                || (in_manifest && key != "value")
                || (text.len() < SHORTEST_PART && words::stands_for_no_secret(text)));
        let is_plain =
            is_setting || text.len() < SHORTEST_FIELD || (in_manifest && is_public(key, text));
        if is_plain && !is_claimed {
            return;
        }
        if words::is_name(text) {
            self.keyed.push((key.to_owned(), text.to_owned()));
        } else {
            self.fields.push(text.to_owned());
        }
    }

    /// A line with no key is a comment or a part of a long text, and so is a secret as it stands.
    fn add_document_lines(&mut self, secret: &str) {
        let fields: HashSet<_> = self.fields.iter().map(String::as_str).collect();
        let keyed: HashSet<_> = self.keyed.iter().map(|(key, value)| (&**key, &**value)).collect();
        // In `a: {b: c}`, the key of a value is not that of its line.
        let values: HashSet<_> = keyed.iter().map(|(_, value)| *value).collect();
        let mut key = "";
        for line in secret.lines().map(str::trim) {
            let field = field_in(line);
            key = field.map_or(key, |(key, _)| key);
            match field.map(|(_, value)| value).or(line.strip_prefix("- ")) {
                Some(value) => {
                    let mut pieces = value.split([',', '[', ']', '{', '}', ':']).chain([value]);
                    let holds_field = pieces.any(|piece| {
                        let piece = unquoted(piece);
                        fields.contains(piece)
                            || keyed.contains(&(key, piece))
                            || (value.contains('{') && values.contains(piece))
                    });
                    self.field_lines.extend(holds_field.then(|| line.to_owned()));
                }
                None if is_boilerplate(line) => {}
                None => self.texts.push(line.to_owned()),
            }
        }
        self.field_lines.retain(|line| line.len() >= SHORTEST_PART);
    }
}

/// Whether this is YAML or JSON for Kubernetes.
pub fn is_manifest_text(secret: &str) -> bool {
    let documents = as_json(secret).unwrap_or_default();
    let mut documents = documents.iter().map(String::as_str).chain([secret]);
    documents.any(|json| Value::from_json_string(json).is_some_and(|one| is_manifest(&one)))
}

fn is_manifest(document: &Value) -> bool {
    ["apiVersion", "kind"].iter().all(|key| document.get(key).as_str().is_some())
}

/// Whether a field of a manifest only names another object.
fn is_public(key: &str, value: &str) -> bool {
    matches!(key, "name" | "image" | "apiVersion" | "kind") || value.starts_with("arn:")
}

/// Whether a line is one that countless scripts and keys share.
fn is_boilerplate(line: &str) -> bool {
    ["#!/", "#cloud-config", "set -e", "set -x", "set -o ", "-----BEGIN ", "-----END "]
        .iter()
        .any(|start| line.starts_with(start))
}

/// Each document of a text in YAML, or of a file of `KEY=value` lines, written as JSON.
fn as_json(secret: &str) -> Option<Vec<String>> {
    let settings =
        secret.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let variables: Option<Vec<_>> = settings
        .map(|line| {
            field_in(line)
                .filter(|(key, value)| !value.is_empty() && line.contains(&format!("{key}=")))
        })
        .map(|field| field.map(|(key, value)| serde_json::json!({key: value}).to_string()))
        .collect();
    if let Some(variables) = variables.filter(|variables| variables.len() > 1) {
        return Some(variables);
    }
    secret.lines().find(|line| line.contains(": ") && field_in(line).is_some())?;
    let documents: Vec<Json> = serde_saphyr::from_multiple(secret).ok()?;
    let is_structured = |json: &Json| json.is_object() || json.is_array() || json.is_null();
    let texts = documents.iter().map(Json::to_string);
    documents.iter().all(is_structured).then(|| texts.collect())
}

/// The key and the value of a line such as `key: value` or `KEY=value`.
fn field_in(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().trim_start_matches("- ").trim_start_matches("export ");
    let (key, value) = line.split_at(line.find([':', '='])?);
    let is_key =
        unquoted(key).bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte));
    // A line of base64 may end in `=`.
    let is_assigned = value == ":"
        || value.starts_with(": ")
        || value.starts_with('=') && !value.trim_matches('=').is_empty();
    let value = value[1..].split(" #").next().unwrap_or_default();
    (is_key && is_assigned).then(|| (unquoted(key), unquoted(value)))
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
