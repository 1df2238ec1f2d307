//! A team's policy, checked and compiled.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;

use super::condition::Condition;
use super::subject::{Subject, Verb};
use crate::pattern::{Pattern, selects};
use crate::report::rule::{HarmRule, StateRule};
use crate::report::{Counts, Effect, Reason};

#[derive(Default)]
pub struct Policy {
    pub defaults: Defaults,
    pub rules: Vec<Rule>,
    pub limits: Vec<Limit>,
    pub waivers: Vec<Waiver>,
}

/// The effects of the built-in rules. For a change, an `allow` rule that matches it takes precedence.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Defaults {
    /// The effect of destroying a resource. Default: `approve`.
    destroy: Effect,
    /// The effect of replacing a resource. Default: `approve`.
    replace: Effect,
    /// The effect of removing a resource from the state without destroying it. Default: `approve`.
    forget: Effect,
    /// The effect of running a provider action. Default: `approve`.
    invoke: Effect,
    /// The effect of pointing a stack at another state. Default: `approve`.
    state_changed: Effect,
    /// The effect of making two stacks share a state. Default: `deny`.
    state_shared: Effect,
    /// The effect of planning a stack whose state is gone or was replaced. Default: `approve`.
    state_missing: Effect,
    /// The effect of a state that a workflow would write inside its checkout. Default: `deny`.
    state_not_kept: Effect,
    /// The effect of planning a stack whose last apply did not end, or could not store the state.
    /// Default: `approve`.
    unfinished_apply: Effect,
    /// The effect of a plan that also carries merged changes which were never applied. Default:
    /// `approve`.
    unapplied_changes: Effect,
    /// The effect of changing a root module, a variable file or the code of a live workspace that no
    /// stack covers. Default: `approve`.
    not_planned: Effect,
    /// The effect of an update or a create that deletes data. Default: `approve`.
    data_loss: Effect,
    /// The effect of turning off backups, deletion protection or the like. Default: `approve`.
    protection_removed: Effect,
    /// The effect of making something reachable or usable by anyone. Default: `approve`.
    access_opened: Effect,
    /// The effect of a setting that can never be taken back. Default: `approve`.
    irreversible: Effect,
    /// The effect of a create that replaces existing grants or members. Default: `warn`.
    takes_over: Effect,
    /// The effect of an update that stops or restarts something. Default: `warn`.
    downtime: Effect,
    /// The effect of a change that the provider or the cloud will refuse. Default: `deny`.
    apply_will_fail: Effect,
}

/// An empty list means that the selector was not given.
pub struct Rule {
    pub id: String,
    pub effect: Effect,
    pub actions: Vec<Verb>,
    pub types: Vec<Pattern>,
    pub addresses: Vec<Pattern>,
    pub stacks: Vec<Pattern>,
    pub reasons: Vec<Reason>,
    pub when: Option<Condition>,
    pub message: Option<String>,
}

pub struct Limit {
    pub id: String,
    pub count: Count,
    pub max: u32,
    pub effect: Effect,
    pub stacks: Vec<Pattern>,
    pub message: Option<String>,
}

/// One of the report's counts.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Count {
    Add,
    Change,
    Destroy,
    Replace,
    Import,
    Move,
    Forget,
}

pub struct Waiver {
    pub rule: String,
    /// `None` waives a finding that is not about a single resource.
    pub address: Option<Pattern>,
    pub stacks: Vec<Pattern>,
    pub reason: String,
    /// The last day on which the waiver holds, in UTC.
    pub expires: Date,
}

impl Default for Defaults {
    fn default() -> Self {
        Self {
            destroy: Effect::Approve,
            replace: Effect::Approve,
            forget: Effect::Approve,
            invoke: Effect::Approve,
            state_changed: Effect::Approve,
            state_shared: Effect::Deny,
            state_missing: Effect::Approve,
            state_not_kept: Effect::Deny,
            unfinished_apply: Effect::Approve,
            unapplied_changes: Effect::Approve,
            not_planned: Effect::Approve,
            data_loss: HarmRule::DataLoss.default_effect(),
            protection_removed: HarmRule::ProtectionRemoved.default_effect(),
            access_opened: HarmRule::AccessOpened.default_effect(),
            irreversible: HarmRule::Irreversible.default_effect(),
            takes_over: HarmRule::TakesOver.default_effect(),
            downtime: HarmRule::Downtime.default_effect(),
            apply_will_fail: HarmRule::ApplyWillFail.default_effect(),
        }
    }
}

impl Defaults {
    pub fn effect_of(self, rule: StateRule) -> Effect {
        match rule {
            StateRule::StateChanged => self.state_changed,
            StateRule::StateShared => self.state_shared,
            StateRule::StateMissing => self.state_missing,
            StateRule::StateNotKept => self.state_not_kept,
            StateRule::UnfinishedApply => self.unfinished_apply,
            StateRule::UnappliedChanges => self.unapplied_changes,
            StateRule::NotPlanned => self.not_planned,
        }
    }

    pub fn effect_of_harm(self, rule: HarmRule) -> Effect {
        match rule {
            HarmRule::DataLoss => self.data_loss,
            HarmRule::ProtectionRemoved => self.protection_removed,
            HarmRule::AccessOpened => self.access_opened,
            HarmRule::Irreversible => self.irreversible,
            HarmRule::TakesOver => self.takes_over,
            HarmRule::Downtime => self.downtime,
            HarmRule::ApplyWillFail => self.apply_will_fail,
        }
    }

    pub fn effect_for(self, action: Verb) -> Option<Effect> {
        match action {
            Verb::Destroy => Some(self.destroy),
            Verb::Replace => Some(self.replace),
            Verb::Forget => Some(self.forget),
            Verb::Invoke => Some(self.invoke),
            Verb::Create | Verb::Update | Verb::Import | Verb::Move => None,
        }
    }
}

impl Count {
    pub(super) fn name_and_value(self, counts: Counts) -> (&'static str, u32) {
        match self {
            Self::Add => ("add", counts.add),
            Self::Change => ("change", counts.change),
            Self::Destroy => ("destroy", counts.destroy),
            Self::Replace => ("replace", counts.replace),
            Self::Import => ("import", counts.import),
            Self::Move => ("move", counts.moved),
            Self::Forget => ("forget", counts.forget),
        }
    }
}

impl Rule {
    /// Matches by action, reason and address. An `allow` rule matches narrowly and other rules match
    /// widely, so that adding an instance key or a second action never makes the outcome milder.
    /// `names` is [`Subject::every_name`].
    pub(super) fn selects(&self, subject: &Subject, names: &[String]) -> bool {
        let loosens = self.effect == Effect::Allow;
        let does = |verb: &Verb| *verb == subject.action || (!loosens && subject.also_does(*verb));
        (self.actions.is_empty() || self.actions.iter().any(does))
            && (self.reasons.is_empty()
                || subject.reason.is_some_and(|reason| self.reasons.contains(&reason)))
            && match loosens {
                true => selects(&self.addresses, subject.address),
                false => names.iter().any(|name| selects(&self.addresses, name)),
            }
    }
}

impl Waiver {
    pub(super) fn covers(&self, rule: &str, subject: Option<&Subject>) -> bool {
        self.rule == rule
            && match (&self.address, subject) {
                (Some(address), Some(subject)) => [subject.address]
                    .into_iter()
                    .chain(subject.previous_address)
                    .all(|at| address.matches(at)),
                (address, subject) => address.is_none() && subject.is_none(),
            }
    }
}
