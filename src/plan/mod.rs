//! The engine's formats, read into one typed model. No other module knows them.
//!
//! The model holds secrets in clear, so nothing that carries a value implements `Debug`.

mod action;
mod arguments;
mod context;
pub mod events;
mod json;
mod marks;
mod missing_output;
mod raw;
mod reader;
mod saved;
mod scanner_input;
mod schema;
mod sniff;
mod state;
mod value;
mod volatile_attributes;

use foldhash::HashMap;
use serde::Deserialize;

use raw::Raw;

pub use action::{Action, Reason};
pub use context::{Block, Configuration, PriorState};
pub use missing_output::MissingOutput;
pub use saved::{Saved, SavedPlan};
pub use scanner_input::ScannerInput;
pub use schema::Schemas;
pub use state::{StateContents, StateVersion, outputs};
pub use value::Value;

/// The largest plan, state or bundle that is read.
pub const MAX_BYTES: u64 = 1 << 30;

/// A plan, borrowing its values from the JSON text.
#[derive(Default)]
pub struct Plan<'a> {
    /// The whole JSON text, which Rego policies are given.
    pub json: &'a str,
    pub engine_version: Option<String>,
    /// `None` before Terraform 1.6, whose JSON does not say.
    pub errored: Option<bool>,
    /// The engine says that it left changes out.
    pub incomplete: bool,
    /// Every entry of `resource_changes`, including no-ops and data source reads.
    pub resources: Vec<Resource<'a>>,
    /// The differences between the stored state and what the refresh found.
    pub drift: Vec<Refreshed<'a>>,
    pub outputs: Vec<(String, Change<'a>)>,
    pub invocations: Vec<Invocation<'a>>,
    pub failed_checks: Vec<FailedCheck>,
    pub prior_state: PriorState<'a>,
    pub configuration: Configuration<'a>,
    /// Before Terraform 0.15 the JSON does not say which values are secret.
    pub predates_marks: bool,
    variables: Option<Raw<'a>>,
}

#[derive(Deserialize)]
pub struct Resource<'a> {
    pub address: String,
    previous_address: Option<String>,
    #[serde(default)]
    pub mode: Mode,
    #[serde(rename = "type")]
    pub kind: String,
    /// Set for an object that a failed replacement left behind. It has the same address as the current object.
    pub deposed: Option<String>,
    #[serde(rename = "action_reason")]
    pub reason: Option<Reason>,
    #[serde(borrow)]
    pub change: Change<'a>,
}

/// An entry of `resource_drift`. Drift only informs, so an entry with no address does not make the plan
/// unreadable.
#[derive(Deserialize)]
pub struct Refreshed<'a> {
    #[serde(default)]
    pub address: String,
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub mode: Mode,
    #[serde(borrow)]
    pub change: Change<'a>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Managed,
    Data,
    Ephemeral,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
pub struct Change<'a> {
    #[serde(rename = "actions")]
    pub action: Action,
    #[serde(borrow)]
    before: Option<Raw<'a>>,
    #[serde(borrow)]
    after: Option<Raw<'a>>,
    #[serde(borrow)]
    after_unknown: Option<Raw<'a>>,
    #[serde(borrow)]
    before_sensitive: Option<Raw<'a>>,
    #[serde(borrow)]
    after_sensitive: Option<Raw<'a>>,
    #[serde(borrow)]
    replace_paths: Option<Raw<'a>>,
    importing: Option<serde::de::IgnoredAny>,
}

/// A provider action that apply will run.
#[derive(Deserialize)]
pub struct Invocation<'a> {
    pub address: String,
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(rename = "lifecycle_action_trigger")]
    pub trigger: Option<Trigger>,
    #[serde(borrow)]
    config_values: Option<Raw<'a>>,
    #[serde(borrow)]
    config_unknown: Option<Raw<'a>>,
    #[serde(borrow)]
    config_sensitive: Option<Raw<'a>>,
}

#[derive(Deserialize)]
pub struct Trigger {
    #[serde(rename = "triggering_resource_address", default)]
    pub resource: String,
}

pub struct FailedCheck {
    pub address: String,
    pub messages: Vec<String>,
    /// A `check` block only warns; a failed condition elsewhere stops the plan.
    pub stops_the_plan: bool,
}

impl<'a> Plan<'a> {
    /// The change at each address, not counting deposed objects.
    pub fn current_changes(&self) -> HashMap<&str, &Change<'a>> {
        let current = self.resources.iter().filter(|resource| resource.deposed.is_none());
        current.map(|resource| (resource.address.as_str(), &resource.change)).collect()
    }

    /// The addresses of the resources and the outputs that an apply would change in the state.
    pub fn changed_addresses(&self) -> Vec<String> {
        let changes = |one: &&Resource| {
            one.mode == Mode::Managed
                && (one.change.action != Action::NoOp
                    || one.change.imports()
                    || one.moved_from().is_some())
        };
        let resources = self.resources.iter().filter(changes).map(|one| one.address.clone());
        let outputs = self.outputs.iter().filter(|(_, change)| change.action != Action::NoOp);
        resources.chain(outputs.map(|(name, _)| format!("output.{name}"))).collect()
    }

    /// The drift of managed resources, without the entries that have no address.
    pub fn managed_drift(&self) -> impl Iterator<Item = &Refreshed<'a>> {
        self.drift.iter().filter(|one| one.mode == Mode::Managed && !one.address.is_empty())
    }

    /// The JSON text of each resource's values, with few repeats.
    pub fn value_texts(&self) -> impl Iterator<Item = &'a str> {
        let changes = self.resources.iter().map(|one| &one.change);
        let changes = changes.chain(self.drift.iter().map(|one| &one.change));
        let sides = changes.flat_map(|one| {
            [one.before.as_ref(), one.after.as_ref().filter(|_| one.after != one.before)]
        });
        // The changes have every managed resource of the state.
        let stored = self.prior_state.resources();
        let stored = stored.filter(|one| one.mode != Mode::Managed || self.resources.is_empty());
        sides.chain(stored.map(|one| one.values.as_ref())).flatten().filter_map(Raw::borrowed_text)
    }

    /// The root variables and both sides of each output. A value that cannot be read is null.
    pub fn named_values(&self) -> Vec<(String, Value<'a>)> {
        let variables = Value::read(self.variables.as_ref()).unwrap_or_default();
        let variables = variables.entries().iter();
        let variables = variables.map(|(name, one)| (name.to_string(), one.get("value").clone()));
        let outputs = self.outputs.iter().flat_map(|(name, change)| {
            [change.before.as_ref(), change.after.as_ref()]
                .map(|side| (name.clone(), Value::read(side).unwrap_or_default()))
        });
        variables.chain(outputs).collect()
    }

    /// The values of the root variables that are lists of strings.
    pub fn list_variables(&self) -> anyhow::Result<Vec<Vec<String>>> {
        let texts = |variable: &Value| {
            variable
                .get("value")
                .items()
                .iter()
                .map(|item| item.as_str().map(str::to_owned))
                .collect()
        };
        Ok(Value::read(self.variables.as_ref())?.children().filter_map(texts).collect())
    }
}

impl Resource<'_> {
    pub fn moved_from(&self) -> Option<&str> {
        self.previous_address.as_deref().filter(|previous| *previous != self.address)
    }

    /// False when plangate cannot tell what apply would do with this entry.
    pub fn is_understood(&self) -> bool {
        match (self.mode, &self.change.action) {
            (Mode::Unknown, _) | (_, Action::Unknown(_)) | (Mode::Managed, Action::Open) => false,
            (Mode::Managed | Mode::Data | Mode::Ephemeral, _) => true,
        }
    }
}

impl<'a> Change<'a> {
    pub fn imports(&self) -> bool {
        self.importing.is_some()
    }

    pub fn before(&self) -> anyhow::Result<Value<'a>> {
        marks::read(self.before.as_ref(), None, self.before_sensitive.as_ref())
    }

    pub fn after(&self) -> anyhow::Result<Value<'a>> {
        marks::read(self.after.as_ref(), self.after_unknown.as_ref(), self.after_sensitive.as_ref())
    }

    /// The attributes that force a replacement, each a list of names and indexes.
    pub fn replace_paths(&self) -> anyhow::Result<Vec<Vec<Value<'a>>>> {
        let paths = Value::read(self.replace_paths.as_ref())?.into_items();
        Ok(paths.into_iter().map(Value::into_items).collect())
    }
}

impl<'a> Invocation<'a> {
    pub fn settings(&self) -> anyhow::Result<Value<'a>> {
        marks::read(
            self.config_values.as_ref(),
            self.config_unknown.as_ref(),
            self.config_sensitive.as_ref(),
        )
    }
}
