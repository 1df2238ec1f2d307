//! Which environments a run has work in. Only their jobs start, so that no other asks for a login or
//! for a reviewer.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{recovery, resume};
use crate::config::NO_ENVIRONMENT;
use crate::console;
use crate::context::Trigger;
use crate::github::Push;
use crate::pull_request::job::Job;
use crate::pull_request::locks::Holders;
use crate::record::Store;
use crate::repo::{PolicySource, Repo, coverage};
use crate::stack::{self, Stack};

/// A run that applies nothing, such as a drift check, has work in every environment.
pub async fn with_work(job: &Job<'_>, repo: &Repo<'_>) -> Result<BTreeSet<String>> {
    let stacks = repo.stacks().all()?;
    let mut former = BTreeSet::new();
    let requested = match job.trigger {
        Trigger::Push(push) => before_merge(push, repo).and_then(|before| {
            former = former_environments(&before, &stacks);
            affected_in(&before)
        }),
        Trigger::Comment(_) | Trigger::Dispatch { fingerprint: Some(_), .. } => {
            Ok(Some(recovery::requested_stacks(job, repo).await?))
        }
        _ => Ok(None),
    };
    let with_work = async {
        let Some(requested) = requested? else { return anyhow::Ok(None) };
        let (order, record) =
            (stack::order_of(&stacks)?, Store::open(repo).await?.record().clone());
        let (mut holders, mut released) = (Holders::new(&job.client), BTreeSet::new());
        // A pull request that has taken a change back has a plan of that stack, and no diff in it.
        for entry in record.entries.values().filter(|entry| entry.lock.is_some()) {
            released.extend(holders.of(entry).await?.is_none().then_some(entry.stack.as_str()));
        }
        let held = resume::held_in(&record);
        let is_active = |name: &str| {
            requested.contains(name) || held.contains_key(name) || released.contains(name)
        };
        let may_have_work = |stack: &&Stack| {
            is_active(&stack.name) || order.dependencies_of(&stack.name).into_iter().any(is_active)
        };
        Ok(Some(Vec::from_iter(stacks.iter().filter(may_have_work))))
    };
    // The jobs themselves report such a fault where people see it.
    let with_work = with_work.await.unwrap_or_else(|error| {
        console::note(&format!("warning: every environment's job will run, since plangate cannot tell which have work: {error:#}"));
        None
    });
    let with_work = with_work.unwrap_or_else(|| stacks.iter().collect());
    let now = with_work.into_iter().map(|stack| stack.environment_or_none().to_owned());
    Ok(now.chain(former).collect())
}

fn before_merge<'c>(push: &Push, checkout: &Repo<'c>) -> Result<Repo<'c>> {
    let source = PolicySource::BeforeMerge { before: &push.before, merged: &push.after };
    Repo::open(checkout.context, source, Some(checkout.root()))
}

/// A merge that moves a stack to another environment is still applied in the stack's old one.
fn former_environments(before: &Repo, stacks: &[Stack]) -> BTreeSet<String> {
    let former = |stack: &Stack| {
        let name = before.stacks().environment_of(&stack.name);
        (name != stack.environment).then(|| name.unwrap_or_else(|| NO_ENVIRONMENT.to_owned()))
    };
    stacks.iter().filter_map(former).collect()
}

/// Returns `None` if any stack may have a plan: the push removes a stack or changes the policy, or
/// the workflows plan every stack.
fn affected_in(before: &Repo) -> Result<Option<BTreeSet<String>>> {
    let affected = coverage::missing_stacks(before, &[])?.into_iter().map(|stack| stack.name);
    let may_be_any = !before.trust.removed_stacks.names.is_empty()
        || before.trust.changes_policy
        || before.workflows()?.plan_every_stack;
    Ok((!may_be_any).then(|| affected.collect()))
}
