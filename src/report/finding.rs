//! What the policy says about a change, or about a whole plan.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Waived {
    pub reason: String,
    pub expires: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub effect: Effect,
    pub address: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    pub message: String,
    /// A waived finding has the effect `allow`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waived: Option<Waived>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waiver_expired: bool,
    /// The finding is one of a change's `hazards`. A team's own rule may have the same id.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hazard: bool,
}

/// From mildest to strictest.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Allow,
    Warn,
    Approve,
    Deny,
}
