//! A finding, before it is tied to a resource and before waivers are applied.

use crate::checks::CheckFinding;
use crate::digest;
use crate::report::{Effect, Hazard};

#[derive(Clone)]
pub struct RawFinding {
    pub rule: String,
    pub effect: Effect,
    pub message: String,
    /// For a finding that is not about one change, an approval covers this digest, the whole plan, or both.
    /// For a finding about a change, it covers this digest as well as the change.
    pub digest: Option<String>,
    pub covers_plan: bool,
    pub is_hazard: bool,
}

impl RawFinding {
    pub fn new(rule: &str, effect: Effect, message: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            effect,
            message: message.into(),
            digest: None,
            covers_plan: true,
            is_hazard: false,
        }
    }

    /// `about` is the digest of the change or the plan. A new kind of finding needs a new approval.
    pub fn from_check(found: &CheckFinding, about: &str) -> Self {
        Self {
            digest: Some(digest::of_parts([about, &found.check, &found.scanner_rule])),
            ..Self::new(&found.check, found.effect, &found.message)
        }
    }

    pub fn from_hazard(hazard: &Hazard, change_digest: &str) -> Self {
        let Hazard { rule, effect, message, fix, rests_on_a_secret } = hazard;
        Self {
            digest: rests_on_a_secret.then(|| digest::of_parts([change_digest, rule.id()])),
            is_hazard: true,
            ..Self::new(rule.id(), *effect, format!("{message} {fix}"))
        }
    }
}
