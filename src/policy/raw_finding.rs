//! A finding, before it is tied to a resource and before waivers are applied.

use crate::report::Effect;

#[derive(Clone)]
pub struct RawFinding {
    pub rule: String,
    pub effect: Effect,
    pub message: String,
    /// For a finding that is not about one change, an approval covers this digest, the whole plan, or both.
    pub digest: Option<String>,
    pub covers_plan: bool,
}

impl RawFinding {
    pub fn new(rule: &str, effect: Effect, message: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            effect,
            message: message.into(),
            digest: None,
            covers_plan: true,
        }
    }
}
