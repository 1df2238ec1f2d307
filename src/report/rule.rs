//! The ids of the built-in rules. Configurations and stored reports hold them, so they never change.

use super::Effect;

/// The rules of `policy.defaults`. Each has the name of its action.
pub const DEFAULTS: [&str; 4] = ["destroy", "replace", "forget", "invoke"];

pub const CONFTEST: &str = "conftest";
pub const POLICY_CHANGE: &str = "policy-change";
pub const BROKEN_POLICY: &str = "broken-policy";
pub const STACK_VANISHED: &str = "stack-vanished";
pub const MOCK_OUTPUTS: &str = "mock-outputs";
pub const MOVED_AWAY: &str = "moved-away";
pub const PARTIAL_PLAN: &str = "partial-plan";
pub const ANY_CHANGE: &str = "any-change";
pub const FAILED_CHECK: &str = "failed-check";

pub const STALE: &str = "stale";
pub const DRIFT: &str = "drift";
pub const ERROR: &str = "error";
pub const WARNING: &str = "warning";

/// The ids that SARIF and annotations give to alerts that are not policy findings.
pub const ALERT_IDS: [&str; 4] = [STALE, DRIFT, ERROR, WARNING];

/// The built-in rules about a stack's state and its earlier applies. A team's own rule may have one of
/// these ids too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StateRule {
    StateChanged,
    StateShared,
    StateMissing,
    StateNotKept,
    UnfinishedApply,
    UnappliedChanges,
    NotPlanned,
}

impl StateRule {
    pub const ALL: [Self; 7] = [
        Self::StateChanged,
        Self::StateShared,
        Self::StateMissing,
        Self::StateNotKept,
        Self::UnfinishedApply,
        Self::UnappliedChanges,
        Self::NotPlanned,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::StateChanged => "state-changed",
            Self::StateShared => "state-shared",
            Self::StateMissing => "state-missing",
            Self::StateNotKept => "state-not-kept",
            Self::UnfinishedApply => "unfinished-apply",
            Self::UnappliedChanges => "unapplied-changes",
            Self::NotPlanned => "not-planned",
        }
    }

    pub fn default_effect(self) -> Effect {
        match self {
            Self::StateShared | Self::StateNotKept => Effect::Deny,
            Self::StateChanged
            | Self::StateMissing
            | Self::UnfinishedApply
            | Self::UnappliedChanges
            | Self::NotPlanned => Effect::Approve,
        }
    }
}

/// The built-in rules about harm that a change's action does not show. A team's own rule may have one
/// of these ids too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HarmRule {
    DataLoss,
    ProtectionRemoved,
    AccessOpened,
    Irreversible,
    TakesOver,
    Downtime,
    ApplyWillFail,
}

impl HarmRule {
    pub const ALL: [Self; 7] = [
        Self::DataLoss,
        Self::ProtectionRemoved,
        Self::AccessOpened,
        Self::Irreversible,
        Self::TakesOver,
        Self::Downtime,
        Self::ApplyWillFail,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::DataLoss => "data-loss",
            Self::ProtectionRemoved => "protection-removed",
            Self::AccessOpened => "access-opened",
            Self::Irreversible => "irreversible",
            Self::TakesOver => "takes-over",
            Self::Downtime => "downtime",
            Self::ApplyWillFail => "apply-will-fail",
        }
    }

    pub fn default_effect(self) -> Effect {
        match self {
            Self::DataLoss | Self::ProtectionRemoved | Self::AccessOpened | Self::Irreversible => {
                Effect::Approve
            }
            Self::TakesOver | Self::Downtime => Effect::Warn,
            Self::ApplyWillFail => Effect::Deny,
        }
    }
}

/// The effect that a built-in rule has unless the configuration gives it another.
pub fn default_effect(id: &str) -> Effect {
    let of_state = StateRule::ALL.map(|rule| (rule.id(), rule.default_effect()));
    let of_harm = HarmRule::ALL.map(|rule| (rule.id(), rule.default_effect()));
    let found = of_state.into_iter().chain(of_harm).find(|(known, _)| *known == id);
    found.map_or(Effect::Approve, |(_, effect)| effect)
}
