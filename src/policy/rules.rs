//! A team's policy, checked and compiled.

use std::collections::BTreeMap;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;

use super::condition::Condition;
use super::subject::{Subject, Verb};
use crate::pattern::{Pattern, selects};
use crate::report::rule::{HarmRule, StateRule};
use crate::report::{Cost, Effect, Reason, Stack};

#[derive(Default)]
pub struct Policy {
    pub defaults: Defaults,
    pub rules: Vec<Rule>,
    pub limits: Vec<Limit>,
    pub waivers: Vec<Waiver>,
}

/// The effects that the configuration gives to built-in rules, by id.
#[derive(Default)]
pub struct Defaults(pub BTreeMap<String, Effect>);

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

/// One of the report's counts, or the rise in the monthly cost.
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
    MonthlyCost,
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

impl Defaults {
    fn or(&self, id: &str, built_in: Effect) -> Effect {
        self.0.get(id).copied().unwrap_or(built_in)
    }

    pub fn effect_of(&self, rule: StateRule) -> Effect {
        self.or(rule.id(), rule.default_effect())
    }

    pub fn effect_of_harm(&self, rule: HarmRule) -> Effect {
        self.or(rule.id(), rule.default_effect())
    }

    pub fn effect_for(&self, action: Verb) -> Option<Effect> {
        match action {
            Verb::Destroy | Verb::Replace | Verb::Forget | Verb::Invoke => {
                Some(self.or(action.name(), Effect::Approve))
            }
            Verb::Create | Verb::Update | Verb::Import | Verb::Move => None,
        }
    }
}

impl Limit {
    /// Says by how much the plan is above the limit, if it is.
    pub(super) fn excess_in(&self, stack: &Stack) -> Option<String> {
        let (counts, max) = (stack.counts, self.max);
        let (name, count) = match self.count {
            Count::Add => ("add", counts.add),
            Count::Change => ("change", counts.change),
            Count::Destroy => ("destroy", counts.destroy),
            Count::Replace => ("replace", counts.replace),
            Count::Import => ("import", counts.import),
            Count::Move => ("move", counts.moved),
            Count::Forget => ("forget", counts.forget),
            Count::MonthlyCost => {
                return match &stack.cost {
                    Some(Cost { monthly_difference: rise, currency }) => (*rise > f64::from(max))
                        .then(|| format!("The plan adds {rise:.2} {currency} a month, and the limit is {max}.")),
                    None => (!stack.changes.is_empty()).then(|| {
                        "No check has estimated the plan's cost, which counts as above the limit.".to_owned()
                    }),
                };
            }
        };
        (count > max).then(|| format!("The plan has {count} to {name}, and the limit is {max}."))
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
