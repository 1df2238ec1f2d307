//! Edits of the configuration that take a stack out from under its gate, although no rule changes.

use std::collections::{BTreeMap, BTreeSet};

use super::change::Change;
use crate::config::{Config, NO_ENVIRONMENT, StackConfig};
use crate::digest;
use crate::policy::{POLICY_CHANGE, RawFinding};
use crate::report::Effect;
use crate::report::prose::{code, listed};

/// One edit of one stack.
struct Edit {
    stack: String,
    /// As in "changes the `env` of `app`".
    words: String,
    /// A digest of the new value, unless the words have it.
    value: Option<String>,
}

/// The finding for a change to `ignore`, or to a stack's environment, `env` or `approval`.
pub fn finding(change: &Change, old: &Config, new: &Config) -> Option<RawFinding> {
    let of_stacks = edits_of_stacks(change, old, new);
    let mut edits = Vec::from_iter(of_stacks.iter().map(|edit| edit.words.clone()));
    let mut values = Vec::from_iter(of_stacks.into_iter().filter_map(|edit| edit.value));
    // The merge applies these plans, so the approval takes the place of the review that an apply needs.
    let covers_plan = old.gate.applies_before_merge() && !edits.is_empty();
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
        covers_plan,
        ..RawFinding::new(POLICY_CHANGE, Effect::Approve, message)
    })
}

/// The names of the stacks to which the change may give another login, program or approvers.
pub fn run_otherwise(change: &Change, old: &Config, new: &Config) -> BTreeSet<String> {
    let names =
        |stacks: &[StackConfig]| BTreeSet::from_iter(stacks.iter().map(StackConfig::stack_name));
    let (before, now) = (names(&change.before), names(&change.now));
    if old.gate.guarded.get("engine") != new.gate.guarded.get("engine") {
        return now;
    }
    let gone = Vec::from_iter(change.before.iter().filter(|one| !now.contains(&one.stack_name())));
    // A new stack may be a removed one under another name.
    let is_unlike_the_removed = |added: &&StackConfig| {
        !before.contains(&added.stack_name())
            && !gone.is_empty()
            && gone.iter().all(|gone| !edits_between((gone, old), (added, new)).is_empty())
    };
    let renamed = change.now.iter().filter(is_unlike_the_removed).map(StackConfig::stack_name);
    edits_of_stacks(change, old, new).into_iter().map(|edit| edit.stack).chain(renamed).collect()
}

fn edits_of_stacks(change: &Change, old: &Config, new: &Config) -> Vec<Edit> {
    let before: BTreeMap<_, _> =
        change.before.iter().map(|stack| (stack.stack_name(), stack)).collect();
    let edits = change.now.iter().flat_map(|now| match before.get(&now.stack_name()) {
        Some(before) => edits_between((before, old), (now, new)),
        None => Vec::from_iter(escape_from_pattern(now, old, new)),
    });
    edits.collect()
}

fn edits_between(
    (before, old): (&StackConfig, &Config),
    (now, new): (&StackConfig, &Config),
) -> Vec<Edit> {
    let environment = |stack: &StackConfig, config: &Config| {
        let own =
            stack.environment.as_ref().or(config.own_environments.of_stack(&stack.stack_name()));
        code(own.map_or(NO_ENVIRONMENT, String::as_str))
    };
    let (from, to, name) =
        (environment(before, old), environment(now, new), code(&now.stack_name()));
    let edit = |words, value| Edit { stack: now.stack_name(), words, value };
    let mut edits = Vec::new();
    if from != to {
        edits.push(edit(format!("moves {name} from the environment {from} to {to}"), None));
    }
    if before.env != now.env {
        let value = digest::of_parts(now.env.iter().flat_map(|(name, value)| [name, value]));
        edits.push(edit(format!("changes the `env` of {name}"), Some(value)));
    }
    if before.approvers != now.approvers {
        edits.push(edit(
            format!("changes the `approval` of {name}"),
            Some(new.stacks_digest.clone()),
        ));
    }
    edits
}

/// An entry of its own takes a new stack out of a pattern, and so away from that pattern's approvers.
fn escape_from_pattern(added: &StackConfig, old: &Config, new: &Config) -> Option<Edit> {
    let expected = Vec::from_iter(old.gate.approval.of_new_stack(&added.dir));
    let has_them = added.approvers.as_ref().is_some_and(|own| expected.contains(&own));
    (!expected.is_empty() && !has_them).then(|| Edit {
        stack: added.stack_name(),
        words: format!(
            "adds {} without the `approval` that its directory has",
            code(&added.stack_name())
        ),
        value: Some(new.stacks_digest.clone()),
    })
}
