//! The outputs that one stack reads from another, and which of them their own stack marks as
//! sensitive. Neither `terraform_remote_state` nor Terragrunt passes that mark on.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value as Json;

pub use super::earlier::{Received, unknown_parts};
use crate::plan::raw::Raw;
use crate::plan::{Mode, Plan, StateVersion, Value};

pub const REMOTE_STATE: &str = "terraform_remote_state";
const TFE_OUTPUTS: &str = "tfe_outputs";

/// A shorter key of a sensitive map is taken for the name of a field.
const SHORTEST_SECRET_KEY: usize = 8;

/// Where a state is kept. The settings may hold credentials.
#[derive(Clone, PartialEq)]
pub struct StateLocation {
    pub backend: String,
    pub settings: serde_json::Map<String, Json>,
    pub workspace: String,
}

/// What one data source has read from another stack.
#[derive(Clone, PartialEq)]
pub struct Reading {
    pub address: String,
    /// `None` for `tfe_outputs`, which says which outputs are sensitive. `outputs` then has only those.
    pub location: Option<StateLocation>,
    /// The strings and numbers in each output.
    pub outputs: BTreeMap<String, Vec<String>>,
}

/// What a state file says about outputs.
pub struct StateOutputs {
    pub version: StateVersion,
    /// The digest of the state's objects.
    pub objects: Option<String>,
    /// The names of the state's outputs that are not sensitive.
    pub plain: BTreeSet<String>,
    /// The strings and numbers in each of those outputs.
    pub texts: BTreeMap<String, Vec<String>>,
    /// What the stack read from other stacks when it was last applied.
    pub readings: Vec<Reading>,
}

#[derive(Deserialize)]
struct StateFile<'a> {
    #[serde(default)]
    serial: u64,
    #[serde(default)]
    lineage: String,
    #[serde(borrow)]
    outputs: BTreeMap<String, Output<'a>>,
    #[serde(borrow, default)]
    resources: Vec<StoredResource<'a>>,
}

#[derive(Deserialize)]
struct Output<'a> {
    #[serde(default)]
    sensitive: bool,
    #[serde(borrow)]
    value: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct StoredResource<'a> {
    module: Option<String>,
    #[serde(default)]
    mode: Mode,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    #[serde(borrow, default)]
    instances: Vec<Instance<'a>>,
}

#[derive(Deserialize)]
struct Instance<'a> {
    #[serde(borrow)]
    attributes: Option<Raw<'a>>,
}

pub fn reads_other_stacks(kind: &str) -> bool {
    kind == REMOTE_STATE || kind == TFE_OUTPUTS
}

/// A quick test of a plan's JSON or a state. If it is false, the text has no [`Reading`].
pub fn mentions_a_reading(text: &str) -> bool {
    text.contains(REMOTE_STATE) || text.contains(TFE_OUTPUTS)
}

impl StateLocation {
    /// Whether a setting has `name` as a word, as the key `prod/app/terraform.tfstate` has `app`.
    pub fn mentions(&self, name: &str) -> bool {
        let spaced =
            |text: &str| format!(" {} ", text.replace(|c: char| !c.is_alphanumeric(), " "));
        let mut texts = self.settings.values().filter_map(Json::as_str);
        texts.any(|text| spaced(text).contains(&spaced(name)))
    }
}

impl StateOutputs {
    /// `None` for a text that is no state, or that is encrypted.
    pub fn parse(text: &str) -> Option<Self> {
        let StateFile { serial, lineage, outputs, resources } = sonic_rs::from_str(text).ok()?;
        let mut readings = Vec::new();
        for StoredResource { module, mode, kind, name, instances } in resources {
            if mode != Mode::Data || !reads_other_stacks(&kind) {
                continue;
            }
            let module = module.map(|module| module + ".").unwrap_or_default();
            for instance in instances {
                let attributes = without_types(Value::read(instance.attributes.as_ref()).ok()?);
                readings.push(Reading::new(
                    format!("{module}data.{kind}.{name}"),
                    &kind,
                    &attributes,
                ));
            }
        }
        let plain = outputs.into_iter().filter(|(_, output)| !output.sensitive);
        let texts = plain
            .map(|(name, output)| Some((name, texts(&Value::read(output.value.as_ref()).ok()?))));
        let texts: BTreeMap<_, _> = texts.collect::<Option<_>>()?;
        Some(Self {
            version: StateVersion { serial, lineage },
            objects: super::StateContents::parse(text).map(|contents| contents.digest),
            plain: texts.keys().cloned().collect(),
            texts,
            readings,
        })
    }
}

/// A state file keeps an attribute that can have any type as `{"type": …, "value": …}`.
fn without_types(mut attributes: Value) -> Value {
    if let Value::Map(entries) = &mut attributes {
        for (_, entry) in entries {
            if matches!(entry.entries(), [(one, _), (other, _)] if one == "type" && other == "value")
            {
                *entry = entry.get("value").clone();
            }
        }
    }
    attributes
}

/// What `output -json` printed.
pub struct PrintedOutputs {
    pub is_empty: bool,
    pub secrets: Vec<String>,
    /// The strings and numbers in the outputs that are not sensitive.
    pub texts: Vec<String>,
}

impl PrintedOutputs {
    pub fn parse(json: &[u8]) -> Option<Self> {
        let outputs: BTreeMap<String, Output> = sonic_rs::from_slice(json).ok()?;
        let (mut secrets, mut plain) = (Vec::new(), Vec::new());
        for output in outputs.values() {
            let list = if output.sensitive { &mut secrets } else { &mut plain };
            list.extend(texts(&Value::read(output.value.as_ref()).ok()?));
        }
        Some(Self { is_empty: outputs.is_empty(), secrets, texts: plain })
    }
}

impl Plan<'_> {
    /// A data source inside a `check` block is not in the state, so the changes are read too.
    pub fn readings(&self) -> Result<Vec<Reading>> {
        let is_wanted = |mode, kind: &str| mode == Mode::Data && reads_other_stacks(kind);
        let mut readings = Vec::new();
        for one in self.prior_state.resources().filter(|one| is_wanted(one.mode, &one.kind)) {
            readings.push(Reading::new(one.address.to_string(), &one.kind, &one.value()?));
        }
        for one in self.resources.iter().filter(|one| is_wanted(one.mode, &one.kind)) {
            for side in [one.change.before()?, one.change.after()?] {
                let reading = Reading::new(one.address.clone(), &one.kind, &side);
                readings.extend(Some(reading).filter(|reading| !reading.outputs.is_empty()));
            }
        }
        Ok(readings)
    }
}

impl Reading {
    fn new(address: String, kind: &str, attributes: &Value) -> Self {
        let attribute = |name| attributes.unmarked().get(name).unmarked();
        let (all, public) = match kind {
            TFE_OUTPUTS => (attribute("values"), attribute("nonsensitive_values")),
            _ => (attribute("outputs"), attribute("defaults")),
        };
        let outputs = all.entries().iter();
        let outputs = outputs.filter(|(name, value)| !value.means_the_same(public.get(name)));
        let location = (kind == REMOTE_STATE).then(|| StateLocation {
            backend: attribute("backend").as_str().unwrap_or_default().to_owned(),
            settings: settings(attribute("config")),
            workspace: attribute("workspace").as_str().unwrap_or("default").to_owned(),
        });
        let outputs = outputs.map(|(name, value)| (name.to_string(), texts(value))).collect();
        Self { address, location, outputs }
    }

    /// Every output counts as a secret, unless it is known to be plain.
    pub fn secrets(&self, plain: &BTreeSet<String>) -> Vec<String> {
        let secret = self.outputs.iter().filter(|(name, _)| !plain.contains(*name));
        secret.flat_map(|(_, texts)| texts.clone()).collect()
    }
}

fn settings(config: &Value) -> serde_json::Map<String, Json> {
    let all = config.entries().iter().map(|(name, value)| (name.to_string(), json(value)));
    all.filter(|(_, value)| !value.is_null()).collect()
}

fn json(value: &Value) -> Json {
    match value {
        Value::Null | Value::Unknown => Json::Null,
        Value::Sensitive(inner) => json(inner),
        Value::Bool(flag) => Json::Bool(*flag),
        Value::Number(text) => text.parse().unwrap_or_default(),
        Value::String(text) => Json::from(text.as_ref()),
        Value::List(items) => items.iter().map(json).collect(),
        Value::Map(_) => Json::Object(settings(value)),
    }
}

/// Whether the key of a map looks like data, and not like the name of a field such as `password`.
pub fn is_data_key(key: &str) -> bool {
    key.len() >= SHORTEST_SECRET_KEY && key.contains(|c: char| !c.is_ascii_lowercase() && c != '_')
}

/// The strings and numbers in a value. The keys of a map count too, unless they look like the names of fields.
pub(super) fn texts(value: &Value) -> Vec<String> {
    let value = value.unmarked();
    let keys = value.entries().iter().map(|(key, _)| key.as_ref()).filter(|key| is_data_key(key));
    let own = keys.chain(value.scalar_text()).filter(|text| !text.is_empty()).map(str::to_owned);
    own.chain(value.children().flat_map(texts)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_known_to_be_plain_is_a_secret() {
        let plain = BTreeSet::from(["host".to_owned()]);
        for (kind, attributes, secrets) in [
            (REMOTE_STATE, r#"{"outputs": {"host": "h", "gone": "g"}}"#, "g"),
            (
                REMOTE_STATE,
                r#"{"outputs": {"a": "d", "b": "s"}, "defaults": {"a": "d", "b": "d"}}"#,
                "s",
            ),
            (
                REMOTE_STATE,
                r#"{"outputs": {"type": [], "value": {"pin": 12345678901234567890123}}}"#,
                "12345678901234567890123",
            ),
            (
                REMOTE_STATE,
                r#"{"outputs": {"a": {"Token-123": [true, "s"], "username": null}}}"#,
                "Token-123 s",
            ),
            (
                TFE_OUTPUTS,
                r#"{"values": {"a": "p", "b": "s"}, "nonsensitive_values": {"a": "p"}}"#,
                "s",
            ),
        ] {
            let state = format!(
                r#"{{"outputs": {{}}, "resources": [{{"mode": "data", "type": "{kind}", "name": "n", "instances": [{{"attributes": {attributes}}}]}}]}}"#
            );
            let readings = StateOutputs::parse(&state).unwrap().readings;
            assert_eq!(readings[0].secrets(&plain).join(" "), secrets, "{attributes}");
        }
    }
}
