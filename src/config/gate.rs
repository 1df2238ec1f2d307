//! Checks and compiles the `policy` key.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use serde_saphyr::Spanned;

use super::checks::CheckEntry;
use super::file;
use super::mistakes::{self, MistakeCheck};
use super::selector::{Selector, pattern, patterns, selector};
use super::yaml::place;
use crate::diff::classify_drift::Ignore;
use crate::pattern::Pattern;
use crate::policy::{self, Condition, Count, Defaults, Limit, Policy, Rule, Waiver};
use crate::report::Effect;
use crate::report::prose::{code, suggestion};
use crate::report::rule::{HarmRule, StateRule};

pub fn policy(written: &file::Policy, checks: &[CheckEntry]) -> Result<Policy> {
    let mut ids: BTreeMap<&str, &Spanned<String>> = BTreeMap::new();
    for id in written
        .rules
        .iter()
        .map(|rule| &rule.id)
        .chain(written.limits.iter().map(|limit| &limit.id))
        .chain(checks.iter().map(|check| &check.id))
    {
        let (name, at) = (id.value.as_str(), place(id));
        ensure!(!name.trim().is_empty(), "{at}: the id is empty; name the rule");
        ensure!(
            !policy::is_reserved(name),
            "{at}: {} is the id of a built-in rule; choose another",
            code(name)
        );
        let earlier = ids.insert(name, id).map(|earlier| earlier.referenced.line());
        ensure!(
            earlier.is_none(),
            "{at}: duplicate id {}, used on line {} too; give each its own",
            code(name),
            earlier.unwrap_or_default()
        );
    }
    let known: Vec<_> = ids
        .into_keys()
        .chain(policy::waivable())
        .chain(StateRule::ALL.map(StateRule::id))
        .chain(HarmRule::ALL.map(HarmRule::id))
        .collect();
    if let Some(limit) =
        written.limits.iter().find(|limit| matches!(limit.count, Count::MonthlyCost))
    {
        ensure!(
            !checks.is_empty(),
            "{}: a limit on `monthly-cost` needs a check that estimates the cost. Add one under `checks`",
            place(&limit.id)
        );
    }
    Ok(Policy {
        defaults: Defaults(
            written
                .defaults
                .settings()
                .filter_map(|(id, effect, _)| Some((id.to_owned(), effect?)))
                .collect(),
        ),
        rules: written.rules.iter().map(rule).collect::<Result<_>>()?,
        limits: written.limits.iter().map(limit).collect::<Result<_>>()?,
        waivers: written
            .waivers
            .iter()
            .map(|one| waiver(one, &known, written, checks))
            .collect::<Result<_>>()?,
    })
}

fn checked_patterns(written: &Selector<String>, check: MistakeCheck) -> Result<Vec<Pattern>> {
    if let Some(list) = written {
        list.value.iter().try_for_each(|entry| mistakes::refuse(check, entry, list))?;
    }
    patterns(written)
}

/// A stack's name may contain a space or a comma, so those are mistakes only if no such stack
/// `exists`.
pub fn check_stack_patterns(
    policy: &file::Policy,
    drift: &file::Drift,
    checks: &[CheckEntry],
    exists: impl Fn(&Pattern) -> bool,
) -> Result<()> {
    let lists = (policy.rules.iter().map(|rule| &rule.stacks))
        .chain(policy.limits.iter().map(|limit| &limit.stacks))
        .chain(policy.waivers.iter().map(|waiver| &waiver.stacks))
        .chain(checks.iter().map(|check| &check.stacks))
        .chain(drift.ignore.iter().map(|entry| &entry.value.stacks));
    for list in lists.flatten() {
        for entry in &list.value {
            let without_workspace = entry.split(':').next().unwrap_or_default();
            if mistakes::run_together(entry).is_some() && !exists(&pattern(without_workspace)) {
                mistakes::refuse(mistakes::run_together, entry, list)?;
            }
        }
    }
    Ok(())
}

pub fn ignore(written: &Spanned<file::Ignore>) -> Result<Ignore> {
    let file::Ignore { stacks, types, addresses, attributes } = &written.value;
    ensure!(
        [stacks, types, addresses, attributes].iter().any(|selector| selector.is_some()),
        "{}: this would ignore all drift; give it `types`, `addresses`, `attributes` or `stacks`",
        place(written)
    );
    Ok(Ignore {
        stacks: patterns(stacks)?,
        types: checked_patterns(types, mistakes::in_type)?,
        addresses: checked_patterns(addresses, mistakes::in_address)?,
        attributes: checked_patterns(attributes, mistakes::in_key)?,
    })
}

fn rule(written: &file::Rule) -> Result<Rule> {
    let compiled = |when: &Spanned<String>| {
        Condition::compile(&when.value).with_context(|| {
            format!("{}: the condition of {} is broken", place(when), code(&written.id.value))
        })
    };
    Ok(Rule {
        id: written.id.value.clone(),
        effect: written.effect,
        actions: selector(&written.actions)?,
        types: checked_patterns(&written.types, mistakes::in_type)?,
        addresses: checked_patterns(&written.addresses, mistakes::in_address)?,
        stacks: patterns(&written.stacks)?,
        reasons: selector(&written.reasons)?,
        when: written.when.as_ref().map(compiled).transpose()?,
        message: written.message.as_deref().map(|message| message.trim().to_owned()),
    })
}

fn limit(written: &file::Limit) -> Result<Limit> {
    let file::Limit { id, count, max, effect, stacks, message, .. } = written;
    ensure!(
        effect.value != Effect::Allow,
        "{}: a limit cannot allow; use `warn`, `approve` or `deny`",
        place(effect)
    );
    Ok(Limit {
        id: id.value.clone(),
        count: *count,
        max: *max,
        effect: effect.value,
        stacks: patterns(stacks)?,
        message: message.clone(),
    })
}

fn waiver(
    written: &file::Waiver,
    known: &[&str],
    all: &file::Policy,
    checks: &[CheckEntry],
) -> Result<Waiver> {
    let file::Waiver { rule, address, stacks, reason, expires } = written;
    let (name, at) = (rule.value.as_str(), place(rule));
    ensure!(
        known.contains(&name),
        "{at}: there is no rule {} to waive.{}",
        code(name),
        suggestion(name, known)
    );
    // A team's own rule may have the id of a rule about the state. Its waiver has an address.
    let is_for_own_rule = address.is_some() && all.rules.iter().any(|rule| rule.id.value == name);
    let is_about_a_stack = name == policy::CONFTEST
        || all.limits.iter().any(|limit| limit.id.value == name)
        || (address.is_none() && checks.iter().any(|check| check.id.value == name))
        || (StateRule::ALL.map(StateRule::id).contains(&name) && !is_for_own_rule);
    ensure!(
        is_about_a_stack || address.is_some(),
        "{at}: the waiver needs an `address`; `\"*\"` is every resource"
    );
    ensure!(
        !is_about_a_stack || address.is_none(),
        "{at}: {} is about a whole stack, so its waiver takes no `address`",
        code(name)
    );
    ensure!(
        !reason.value.trim().is_empty(),
        "{}: the reason is empty; say why the rule is waived",
        place(reason)
    );
    if let Some(address) = address {
        mistakes::refuse(mistakes::in_address, &address.value, address)?;
    }
    let date = expires.value.parse::<Date>().ok().filter(|date| date.to_string() == expires.value);
    Ok(Waiver {
        rule: name.to_owned(),
        address: address.as_ref().map(|address| Pattern::new(&address.value)),
        stacks: patterns(stacks)?,
        reason: reason.value.clone(),
        expires: date.with_context(|| {
            format!(
                "{}: {} is not a date; write it as 2027-01-31",
                place(expires),
                code(&expires.value)
            )
        })?,
    })
}
