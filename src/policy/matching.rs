//! Which rules apply to one change.

use anyhow::Result;
use foldhash::HashMap;

use super::RawFinding;
use super::condition::{Bindings, Reads};
use super::rules::{Policy, Rule};
use super::subject::Subject;
use crate::pattern::selects;
use crate::report::Effect;
use crate::report::prose::code;
use crate::report::rule::MOVED_AWAY;

pub struct Matcher<'p> {
    policy: &'p Policy,
    /// The stack's name comes first. Rules other than `allow` also match the other names.
    stack: &'p [String],
    /// The rules for this stack and each type met so far, with what their conditions read.
    by_type: HashMap<String, (Vec<&'p Rule>, Reads)>,
}

impl<'p> Matcher<'p> {
    pub fn new(policy: &'p Policy, stack: &'p [String]) -> Self {
        Self { policy, stack, by_type: HashMap::default() }
    }

    /// The order of the rules changes only the order of the findings.
    pub fn findings(&mut self, subject: &Subject) -> Result<Vec<RawFinding>> {
        let mut found = self.rule_findings(subject)?;
        if let Some(earlier) = subject.before_its_move() {
            // A rule that restricts applies if it matches either address. An `allow` rule must match both.
            let then = self.rule_findings(&earlier)?;
            found.retain(|now| {
                now.effect != Effect::Allow
                    || then.iter().any(|old| old.rule == now.rule && old.effect == now.effect)
            });
            let more: Vec<_> = then
                .into_iter()
                .filter(|old| {
                    old.effect != Effect::Allow && !found.iter().any(|now| now.rule == old.rule)
                })
                .collect();
            found.extend(more);
            let escapes = |rule: &&Rule| {
                self.guards(rule, &earlier)
                    && !self.guards(rule, subject)
                    && !found.iter().any(|one| one.rule == rule.id)
            };
            let escaped: Vec<_> = self.policy.rules.iter().filter(escapes).collect();
            found.extend(escaped.iter().map(|rule| {
                RawFinding::new(
                    MOVED_AWAY,
                    Effect::Warn,
                    format!(
                        "The resource moves to an address that the rule {} does not cover.",
                        code(&rule.id)
                    ),
                )
            }));
        }
        if !found.iter().any(|one| one.effect == Effect::Allow) {
            found.extend(
                self.policy
                    .defaults
                    .effect_for(subject.action)
                    .map(|effect| RawFinding::new(subject.action.name(), effect, subject.why)),
            );
        }
        Ok(found)
    }

    fn rule_findings(&mut self, subject: &Subject) -> Result<Vec<RawFinding>> {
        if !self.by_type.contains_key(subject.kind) {
            self.by_type.insert(subject.kind.to_owned(), self.rules_for(subject.kind));
        }
        let (rules, reads) = &self.by_type[subject.kind];
        let names = if rules.is_empty() { Vec::new() } else { subject.every_name() };
        let has_default = self.policy.defaults.effect_for(subject.action).is_some();
        let selected = rules.iter().filter(|rule| {
            (has_default || rule.effect != Effect::Allow) && rule.selects(subject, &names)
        });
        let selected: Vec<_> = selected.collect();
        let conditions = || selected.iter().filter_map(|rule| rule.when.as_ref());
        let sides = if conditions().any(|when| when.reads.has_values()) {
            subject.sides()?
        } else {
            Default::default()
        };
        let bindings = conditions()
            .next()
            .map(|_| Bindings::new(subject, &self.stack[0], &sides, reads))
            .transpose()?;
        let finding = |rule: &&&Rule| {
            let message = rule.message.as_deref();
            Some(
                match rule
                    .when
                    .as_ref()
                    .zip(bindings.as_ref())
                    .map_or(Ok(true), |(when, bindings)| when.holds(bindings))
                {
                    Ok(false) => return None,
                    Ok(true) => RawFinding::new(
                        &rule.id,
                        rule.effect,
                        message.map_or_else(|| subject.what_happens(), str::to_owned),
                    ),
                    Err(why) if rule.effect == Effect::Allow => RawFinding::new(
                        &rule.id,
                        Effect::Warn,
                        format!(
                            "The rule's `when` condition could not be evaluated, so the rule allows nothing: {why}."
                        ),
                    ),
                    Err(why) => {
                        let message = format!(
                            "The rule's `when` condition could not be evaluated, which counts as a match: {why}. {}",
                            message.unwrap_or_default()
                        );
                        RawFinding::new(&rule.id, rule.effect, message.trim_end())
                    }
                },
            )
        };
        Ok(selected.iter().filter_map(finding).collect())
    }

    fn rules_for(&self, kind: &str) -> (Vec<&'p Rule>, Reads) {
        let applies = |rule: &&Rule| self.is_for_stack(rule) && selects(&rule.types, kind);
        let rules: Vec<_> = self.policy.rules.iter().filter(applies).collect();
        let mut reads = Reads::default();
        rules.iter().filter_map(|rule| rule.when.as_ref()).for_each(|when| reads.add(&when.reads));
        (rules, reads)
    }

    fn is_for_stack(&self, rule: &Rule) -> bool {
        let names = if rule.effect == Effect::Allow { &self.stack[..1] } else { self.stack };
        names.iter().any(|name| selects(&rule.stacks, name))
    }

    /// Whether the rule could block a later change to the resource.
    fn guards(&self, rule: &Rule, subject: &Subject) -> bool {
        rule.effect >= Effect::Approve
            && self.is_for_stack(rule)
            && selects(&rule.types, subject.kind)
            && subject.every_name().iter().any(|name| selects(&rule.addresses, name))
    }
}
