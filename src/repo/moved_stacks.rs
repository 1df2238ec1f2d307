//! Edits of the configuration that take a stack out from under its gate, although no rule changes.

use std::collections::{BTreeMap, BTreeSet};

use super::change::Change;
use crate::config::{Config, NO_ENVIRONMENT, StackConfig};
use crate::digest;
use crate::policy::{POLICY_CHANGE, RawFinding};
use crate::report::Effect;
use crate::report::prose::{code, listed};

/// The finding for a change to `ignore`, or to a stack's environment, `env` or `approval`.
pub fn finding(change: &Change, old: &Config, new: &Config) -> Option<RawFinding> {
    let (mut edits, mut values) = edits_of_stacks(change, old, new);
    let names = BTreeSet::from_iter(change.before.iter().map(StackConfig::stack_name));
    for now in change.now.iter().filter(|now| !names.contains(&now.stack_name())) {
        let expected = Vec::from_iter(old.gate.approval.of_new_stack(&now.dir));
        if !expected.is_empty() && now.approvers.as_ref().is_none_or(|own| !expected.contains(&own))
        {
            edits.push(format!(
                "adds {} without the `approval` that its directory has",
                code(&now.stack_name())
            ));
            values.push(new.stacks_digest.clone());
        }
    }
    if old.ignored.written != new.ignored.written {
        edits.push("changes `ignore`".to_owned());
        values.push(digest::of_parts(&new.ignored.written));
    }
    let message = format!(
        "This pull request {}. That decides what is planned, with which login, and when it is applied.",
        listed(&edits, 10)
    );
    (!edits.is_empty()).then(|| RawFinding {
        digest: Some(digest::of_parts(edits.iter().chain(&values))),
        covers_plan: false,
        ..RawFinding::new(POLICY_CHANGE, Effect::Approve, message)
    })
}

/// What the change does to the login or the program with which an existing stack is applied.
pub fn edits_of_how_stacks_run(change: &Change, old: &Config, new: &Config) -> Vec<String> {
    let program = |config: &Config| config.gate.guarded.get("engine").cloned();
    let engine =
        (program(old) != program(new)).then(|| "changes the program in `engine`".to_owned());
    edits_of_stacks(change, old, new).0.into_iter().chain(engine).collect()
}

/// Each edit in words, and the digests of the new values.
fn edits_of_stacks(change: &Change, old: &Config, new: &Config) -> (Vec<String>, Vec<String>) {
    let before: BTreeMap<_, _> =
        change.before.iter().map(|stack| (stack.stack_name(), stack)).collect();
    let (mut edits, mut values) = (Vec::new(), Vec::new());
    for now in &change.now {
        let name = now.stack_name();
        let Some(before) = before.get(&name) else { continue };
        let environment = |stack: &StackConfig, config: &Config| {
            let own = stack.environment.as_ref().or(config.own_environments.of_stack(&name));
            code(own.map_or(NO_ENVIRONMENT, String::as_str))
        };
        let (from, to) = (environment(before, old), environment(now, new));
        if from != to {
            edits.push(format!("moves {} from the environment {from} to {to}", code(&name)));
        }
        if before.env != now.env {
            edits.push(format!("changes the `env` of {}", code(&name)));
            values.push(digest::of_parts(now.env.iter().flat_map(|(name, value)| [name, value])));
        }
        if before.approvers != now.approvers {
            edits.push(format!("changes the `approval` of {}", code(&name)));
            values.push(new.stacks_digest.clone());
        }
    }
    (edits, values)
}
