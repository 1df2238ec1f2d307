//! A finding about a stack's state or its earlier applies. A bundle stores these, so that the apply
//! asks for the approval that the pull request asked for, whatever has happened since.

use serde::{Deserialize, Serialize};

use super::{Policy, RawFinding};
use crate::report::Effect;
use crate::report::rule::StateRule;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateFinding {
    pub rule: StateRule,
    pub message: String,
    /// What an approval of the finding covers, apart from the plan.
    pub digest: Option<String>,
    /// The finding is only a warning, unless the policy allows it altogether.
    #[serde(default)]
    pub only_warns: bool,
}

impl StateFinding {
    /// `cause` tells this occurrence from any other.
    pub fn new(rule: StateRule, cause: &[&str], message: String) -> Self {
        let digest = crate::digest::of_parts([rule.id()].iter().chain(cause));
        Self { rule, message, digest: Some(digest), only_warns: false }
    }

    pub fn with_effect_from(&self, policy: &Policy) -> RawFinding {
        let most = if self.only_warns { Effect::Warn } else { Effect::Deny };
        let effect = policy.defaults.effect_of(self.rule).min(most);
        RawFinding {
            digest: self.digest.clone(),
            // Whatever else the plan does, the merged changes that it carries are the same.
            covers_plan: self.rule != StateRule::UnappliedChanges,
            ..RawFinding::new(self.rule.id(), effect, &self.message)
        }
    }
}
