//! `policy.defaults` as it is written. Doc comments here become the JSON Schema's descriptions.

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IntoDeserializer, MapAccess};
use serde::{Deserialize, Deserializer};

use super::written_approval::RuleApproval;
use crate::report::Effect;

/// The built-in rules. For a change, an `allow` rule that matches it takes precedence.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Defaults {
    /// The effect of destroying a resource. Default: `approve`.
    destroy: Setting,
    /// The effect of replacing a resource. Default: `approve`.
    replace: Setting,
    /// The effect of removing a resource from the state without destroying it. Default: `approve`.
    forget: Setting,
    /// The effect of running a provider action. Default: `approve`.
    invoke: Setting,
    /// The effect of pointing a stack at another state. Default: `approve`.
    state_changed: Setting,
    /// The effect of making two stacks share a state. Default: `deny`.
    state_shared: Setting,
    /// The effect of planning a stack whose state is gone or was replaced. Default: `approve`.
    state_missing: Setting,
    /// The effect of a state that a workflow would write inside its checkout. Default: `deny`.
    state_not_kept: Setting,
    /// The effect of planning a stack whose last apply did not end, or could not store the state.
    /// Default: `approve`.
    unfinished_apply: Setting,
    /// The effect of a plan that also carries merged changes which were never applied. Default:
    /// `approve`.
    unapplied_changes: Setting,
    /// The effect of changing a root module, a variable file or the code of a live workspace that no
    /// stack covers. Default: `approve`.
    not_planned: Setting,
    /// The effect of an update or a create that deletes data. Default: `approve`.
    data_loss: Setting,
    /// The effect of turning off backups, deletion protection or the like. Default: `approve`.
    protection_removed: Setting,
    /// The effect of making something reachable or usable by anyone. Default: `approve`.
    access_opened: Setting,
    /// The effect of a setting that can never be taken back. Default: `approve`.
    irreversible: Setting,
    /// The effect of a create that replaces existing grants or members. Default: `warn`.
    takes_over: Setting,
    /// The effect of an update that stops or restarts something. Default: `warn`.
    downtime: Setting,
    /// The effect of a change that the provider or the cloud will refuse. Default: `deny`.
    apply_will_fail: Setting,
    /// A change to the gate always needs approval, so this rule takes only `approval`.
    policy_change: OnlyApproval,
    /// Removing a stack always needs approval, so this rule takes only `approval`.
    stack_vanished: OnlyApproval,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BuiltInRule {
    /// What happens to a finding of this rule. Default: the rule's own effect.
    effect: Option<Effect>,
    /// Who must also approve this rule's findings. Default: nobody else.
    approval: Option<RuleApproval>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct OnlyApproval {
    /// Who must also approve this rule's findings. Default: nobody else.
    approval: Option<RuleApproval>,
}

#[derive(JsonSchema)]
#[schemars(untagged, rename = "EffectOrRule")]
enum Setting {
    Effect(Effect),
    Rule(BuiltInRule),
}

impl Defaults {
    /// Each rule's id, with the effect and the approvers that are written for it.
    pub fn settings(
        &self,
    ) -> impl Iterator<Item = (&'static str, Option<Effect>, Option<&RuleApproval>)> {
        let with_effect = [
            ("destroy", &self.destroy),
            ("replace", &self.replace),
            ("forget", &self.forget),
            ("invoke", &self.invoke),
            ("state-changed", &self.state_changed),
            ("state-shared", &self.state_shared),
            ("state-missing", &self.state_missing),
            ("state-not-kept", &self.state_not_kept),
            ("unfinished-apply", &self.unfinished_apply),
            ("unapplied-changes", &self.unapplied_changes),
            ("not-planned", &self.not_planned),
            ("data-loss", &self.data_loss),
            ("protection-removed", &self.protection_removed),
            ("access-opened", &self.access_opened),
            ("irreversible", &self.irreversible),
            ("takes-over", &self.takes_over),
            ("downtime", &self.downtime),
            ("apply-will-fail", &self.apply_will_fail),
        ];
        let with_effect = with_effect.map(|(id, setting)| match setting {
            Setting::Effect(effect) => (id, Some(*effect), None),
            Setting::Rule(rule) => (id, rule.effect, rule.approval.as_ref()),
        });
        let others =
            [("policy-change", &self.policy_change), ("stack-vanished", &self.stack_vanished)];
        with_effect.into_iter().chain(others.map(|(id, rule)| (id, None, rule.approval.as_ref())))
    }
}

impl Default for Setting {
    fn default() -> Self {
        Self::Rule(BuiltInRule::default())
    }
}

/// serde's `untagged` would lose the line of a mistake, and the word that was probably meant.
impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(written: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> de::Visitor<'de> for Either {
            type Value = Setting;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an effect such as `approve`, or the keys `effect` and `approval`")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Setting, E> {
                Effect::deserialize(text.into_deserializer()).map(Setting::Effect)
            }

            fn visit_map<M: MapAccess<'de>>(self, keys: M) -> Result<Setting, M::Error> {
                BuiltInRule::deserialize(MapAccessDeserializer::new(keys)).map(Setting::Rule)
            }
        }
        written.deserialize_any(Either)
    }
}
