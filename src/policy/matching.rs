//! Which rules apply to one change.

use std::collections::HashMap;

use anyhow::Result;

use super::Found;
use super::condition::{Reads, Scope};
use super::rules::{Policy, Rule, selects};
use super::subject::Subject;
use crate::plan::address;
use crate::report::Effect;
use crate::report::prose::code;

pub struct Matcher<'p> {
    policy: &'p Policy,
    stack: &'p str,
    /// The rules for this stack and each type met so far, with what their conditions read.
    by_type: HashMap<String, (Vec<&'p Rule>, Reads)>,
}

impl<'p> Matcher<'p> {
    pub fn new(policy: &'p Policy, stack: &'p str) -> Self {
        Self { policy, stack, by_type: HashMap::new() }
    }

    /// The order of the rules changes only the order of the findings.
    pub fn findings(&mut self, subject: &Subject) -> Result<Vec<Found>> {
        if !self.by_type.contains_key(subject.kind) {
            self.by_type.insert(subject.kind.to_owned(), self.rules_for(subject.kind));
        }
        let (rules, reads) = &self.by_type[subject.kind];
        let names = if rules.is_empty() { Vec::new() } else { subject.every_name() };
        let selected: Vec<_> = rules.iter().filter(|rule| rule.selects(subject, &names)).collect();
        let conditions = || selected.iter().filter_map(|rule| rule.when.as_ref());
        let sides = if conditions().any(|when| when.reads.has_values()) {
            subject.sides()?
        } else {
            Default::default()
        };
        let scope = conditions()
            .next()
            .map(|_| Scope::new(subject, self.stack, &sides, reads))
            .transpose()?;
        let default = self.policy.defaults.of(subject.action);
        let (mut found, mut lifted) = (Vec::new(), false);
        for rule in &selected {
            let outcome = rule
                .when
                .as_ref()
                .zip(scope.as_ref())
                .map_or(Ok(true), |(when, scope)| when.holds(scope));
            match (outcome, rule.effect) {
                (Ok(false), _) => {}
                (_, Effect::Allow) if default.is_none() => {}
                (Ok(true), effect) => {
                    lifted |= effect == Effect::Allow;
                    found.push(Found::new(
                        &rule.id,
                        effect,
                        rule.message.as_deref().unwrap_or_else(|| what_happens(subject)),
                    ));
                }
                (Err(why), Effect::Allow) => {
                    found.push(Found::new(
                        &rule.id,
                        Effect::Warn,
                        format!("Its condition has no answer, so it allows nothing: {why}."),
                    ));
                }
                (Err(why), effect) => {
                    let message = rule.message.as_deref().unwrap_or_default();
                    let message = format!(
                        "Its condition has no answer, which counts as a match: {why}. {message}"
                    );
                    found.push(Found::new(&rule.id, effect, message.trim_end()));
                }
            }
        }
        found.extend(
            default
                .filter(|_| !lifted)
                .map(|effect| Found::new(subject.action.name(), effect, subject.why)),
        );
        let escaped = rules
            .iter()
            .filter(|rule| escapes(rule, subject) && !found.iter().any(|one| one.rule == rule.id));
        let escaped: Vec<_> = escaped
            .map(|rule| {
                Found::new(
                    super::MOVED_AWAY,
                    Effect::Warn,
                    format!(
                        "It moves to an address that the rule {} does not cover.",
                        code(&rule.id)
                    ),
                )
            })
            .collect();
        Ok(found.into_iter().chain(escaped).collect())
    }

    fn rules_for(&self, kind: &str) -> (Vec<&'p Rule>, Reads) {
        let applies =
            |rule: &&Rule| selects(&rule.stacks, self.stack) && selects(&rule.types, kind);
        let rules: Vec<_> = self.policy.rules.iter().filter(applies).collect();
        let mut reads = Reads::default();
        rules.iter().filter_map(|rule| rule.when.as_ref()).for_each(|when| reads.add(&when.reads));
        (rules, reads)
    }
}

fn what_happens<'s>(subject: &Subject<'s>) -> &'s str {
    if subject.why.is_empty() { subject.action.name() } else { subject.why }
}

/// A later pull request could then destroy it with no objection.
fn escapes(rule: &Rule, subject: &Subject) -> bool {
    let covers =
        |at: &str| selects(&rule.addresses, at) || selects(&rule.addresses, &address::block(at));
    rule.effect >= Effect::Approve
        && subject
            .previous_address
            .is_some_and(|previous| covers(previous) && !covers(subject.address))
}
