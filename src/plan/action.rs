//! What the engine will do with an entry, and why.

use compact_str::CompactString;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Vec<CompactString>")]
pub enum Action {
    NoOp,
    Read,
    /// An ephemeral resource, in OpenTofu 1.11.
    Open,
    Create,
    Update,
    Delete,
    Replace {
        create_first: bool,
    },
    Forget,
    /// A replacement under `lifecycle { destroy = false }`: the old object stays, unmanaged.
    ForgetAndCreate,
    Unknown(String),
}

impl Action {
    pub fn loses_the_object(&self) -> bool {
        matches!(self, Self::Delete | Self::Replace { .. })
    }
}

impl From<Vec<CompactString>> for Action {
    fn from(actions: Vec<CompactString>) -> Self {
        let names: Vec<&str> = actions.iter().map(CompactString::as_str).collect();
        match names[..] {
            ["no-op"] => Self::NoOp,
            ["read"] => Self::Read,
            ["open"] => Self::Open,
            ["create"] => Self::Create,
            ["update"] => Self::Update,
            ["delete"] => Self::Delete,
            ["delete", "create"] => Self::Replace { create_first: false },
            ["create", "delete"] => Self::Replace { create_first: true },
            ["forget"] => Self::Forget,
            ["forget", "create"] | ["create", "forget"] => Self::ForgetAndCreate,
            _ => Self::Unknown(names.join(", ")),
        }
    }
}

/// A reason only explains a change. A forget has a "delete" reason too, so decisions must come from [`Action`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Reason {
    #[serde(rename = "replace_because_cannot_update")]
    CannotUpdate,
    #[serde(rename = "replace_because_tainted")]
    Tainted,
    #[serde(rename = "replace_by_request")]
    Requested,
    #[serde(rename = "replace_by_triggers")]
    Triggered,
    #[serde(rename = "delete_because_no_resource_config")]
    NoResourceConfig,
    #[serde(rename = "delete_because_no_module")]
    NoModule,
    #[serde(rename = "delete_because_count_index")]
    CountIndex,
    #[serde(rename = "delete_because_each_key")]
    EachKey,
    #[serde(rename = "delete_because_wrong_repetition")]
    WrongRepetition,
    #[serde(rename = "delete_because_no_move_target")]
    NoMoveTarget,
    #[serde(rename = "delete_because_enabled_false")]
    EnabledFalse,
    #[serde(other)]
    Other,
}
