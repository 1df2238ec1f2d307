//! The parts of a policy that match nothing, and so are probably mistyped.

use std::collections::BTreeSet;

use super::{Policy, Verb, Waiver};
use crate::address;
use crate::checks::Check;
use crate::pattern::{Pattern, names_exactly};
use crate::plan::Plan;
use crate::report::prose::code;
use crate::report::{Diagnostic, Effect, Finding, Severity};

/// Warns of a waiver that names this stack and an address that the stack's plan lacks. A waiver that
/// does not name the stack may be meant for another stack.
pub(super) fn waiver(waiver: &Waiver, stack: &str, plan: &Plan) -> Option<Diagnostic> {
    let pattern = waiver.address.as_ref().filter(|_| names_exactly(&waiver.stacks, stack))?;
    let written = pattern.pattern();
    // A plan lists every resource, but only the provider actions that it runs.
    let is_for_action =
        waiver.rule == Verb::Invoke.name() || written.split('.').any(|step| step == "action");
    let is_unused =
        !is_for_action && !plan.resources.iter().any(|one| pattern.matches(&one.address));
    is_unused.then(|| {
        let summary = format!(
            "The waiver of {} for {} names this stack, and matches none of its resources. Correct it or remove it.",
            code(&waiver.rule),
            code(&written)
        );
        Diagnostic::new(Severity::Warning, summary)
    })
}

/// Warns of a waiver that misses a finding only because its address lacks the instance keys.
pub(super) fn waiver_without_keys(waiver: &Waiver, findings: &[Finding]) -> Option<Diagnostic> {
    let pattern = waiver.address.as_ref()?;
    let missed = findings
        .iter()
        .filter(|finding| finding.rule == waiver.rule && finding.waived.is_none())
        .filter_map(|finding| finding.address.as_deref())
        .find(|whole| !pattern.matches(whole) && pattern.matches(&address::block(whole)))?;
    let summary = format!(
        "The waiver of {} for {} does not cover {}. Write the address with its keys, or with `[*]` for every instance.",
        code(&waiver.rule),
        code(&pattern.pattern()),
        code(missed)
    );
    Some(Diagnostic::new(Severity::Warning, summary))
}

/// Warns of each type in a rule that the plan lacks, while it has a type that differs by one letter.
pub(super) fn misspelt_types(policy: &Policy, plan: &Plan) -> Vec<Diagnostic> {
    let rules = policy.rules.iter().filter(|rule| rule.effect != Effect::Allow);
    let named = rules.flat_map(|rule| {
        let in_addresses = rule.addresses.iter().filter_map(|address| {
            address::block(&address.pattern()).rsplit('.').nth(1).map(str::to_owned)
        });
        let kinds = rule
            .types
            .iter()
            .map(Pattern::pattern)
            .chain(in_addresses.filter(|kind| kind.contains('_')));
        kinds.map(move |kind| (rule, kind))
    });
    // Real types that are short, or versions of one another, do differ by one character.
    let mut named = named.filter(|(_, kind)| kind.len() >= 10 && !kind.contains('*')).peekable();
    if named.peek().is_none() {
        return Vec::new();
    }
    let letters = |kind: &str| kind.replace(|c: char| c.is_ascii_digit(), "");
    let planned: BTreeSet<_> = plan.resources.iter().map(|one| one.kind.as_str()).collect();
    let warning = |(rule, kind): (&super::Rule, String)| {
        let is_near = |other: &&&str| {
            strsim::damerau_levenshtein(&letters(&kind), &letters(other)) == 1
                && !rule.types.iter().any(|pattern| pattern.matches(other))
        };
        let near = planned.iter().find(is_near).filter(|_| !planned.contains(kind.as_str()))?;
        let summary = format!(
            "The rule {} names the type {}, which this plan does not have. Did you mean {}?",
            code(&rule.id),
            code(&kind),
            code(near)
        );
        Some(Diagnostic::new(Severity::Warning, summary))
    };
    named.filter_map(warning).collect()
}

/// Warns of each `stacks` pattern that matches no stack. Each of `stacks` is a name, a directory and an
/// environment.
pub fn stack_patterns(
    policy: &Policy,
    checks: &[Check],
    stacks: &[(&str, &str, Option<&str>)],
) -> Vec<String> {
    let rules = policy.rules.iter().map(|rule| ("rule", &rule.id, &rule.stacks, rule.effect));
    let limits =
        policy.limits.iter().map(|limit| ("limit", &limit.id, &limit.stacks, limit.effect));
    let checks = checks.iter().map(|check| ("check", &check.id, &check.stacks, check.effect));
    let waivers = policy
        .waivers
        .iter()
        .map(|waiver| ("waiver of", &waiver.rule, &waiver.stacks, Effect::Allow));
    let mut warnings = Vec::new();
    for (kind, id, patterns, effect) in rules.chain(limits).chain(checks).chain(waivers) {
        for pattern in patterns {
            let written = pattern.pattern();
            // `--workspace` makes stacks that no listing has.
            let without_workspace = written.rsplit_once(':').map(|(dir, _)| dir);
            if !stacks.iter().any(|&(name, dir, environment)| {
                let environment = environment.filter(|_| effect != Effect::Allow);
                environment.is_some_and(|one| pattern.matches(one))
                    || pattern.matches(name)
                    || pattern.matches(dir)
                    || without_workspace == Some(dir)
            }) {
                warnings.push(format!(
                    "The {kind} {} names {}, which matches no stack. `plangate stacks` lists them.",
                    code(id),
                    code(&written)
                ));
            }
        }
    }
    warnings
}
