//! Takes the policy from a trusted commit, and finds what the code under review changes about it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base::BaseChanges;
use super::change::Change;
use super::moved_stacks;
use super::removed_stacks::RemovedStacks;
use super::test_merge::TestMerge;
use super::upstream::Upstream;
use super::work_tree::WorkTree;
use crate::config::{Config, Gate, Tree};
use crate::context::{Context, Trigger, Workflow};
use crate::git::Commit;
use crate::policy::guarded::{self, digest_of};
use crate::policy::{BROKEN_POLICY, RawFinding, STACK_VANISHED};
use crate::report::Effect;
use crate::stack::is_unused_by_plans;
use crate::{digest, paths};

/// How the code under review differs from the trusted commit. It is empty when the checkout is trusted.
#[derive(Default)]
pub struct Trust {
    /// Findings about the change as a whole. Every stack's report gets them.
    pub findings: Vec<RawFinding>,
    /// The digest of the trusted policy.
    pub policy_digest: Option<String>,
    /// The change edits the policy, so it may be the fix for a broken policy.
    pub changes_policy: bool,
    /// The change adds the first configuration, and touches nothing that a plan could use.
    pub only_adopts: bool,
    pub change: Option<Change>,
    /// The stacks to which the change may give another login, program or approvers.
    pub run_otherwise: BTreeSet<String>,
    pub removed_stacks: RemovedStacks,
    pub base_changes: Option<BaseChanges>,
    /// Why the checkout is not the code that the pull request would merge.
    pub wrong_checkout: Option<String>,
    /// The workflow files of the trusted commit.
    pub workflows: Option<Vec<String>>,
}

impl Trust {
    /// A new stack may be a removed stack under another name, so its approval must cover its whole
    /// plan.
    pub fn findings_for(&self, stack: &str) -> Vec<RawFinding> {
        let may_be_renamed = !self.removed_stacks.former_names_of(stack).is_empty();
        let for_stack = |found: &RawFinding| RawFinding {
            covers_plan: found.covers_plan || (may_be_renamed && found.rule == STACK_VANISHED),
            ..found.clone()
        };
        self.findings.iter().map(for_stack).collect()
    }
}

/// `own` is the checkout's configuration. Returns it with the default branch's policy.
pub fn default_branch(tree: &WorkTree, context: &Context, own: Config) -> Result<(Config, Trust)> {
    let upstream = Upstream { root: &tree.root, workflow: context.workflow()? };
    let tip = upstream.default_branch(context.trigger.pull_request())?;
    let other_branch = |name: &str| {
        (name != upstream.workflow.default_branch()).then(|| upstream.branch(name)).transpose()
    };
    // A merge group is checked for all changes ahead of it too, since a failing entry can be merged
    // together with a passing entry.
    if let Trigger::MergeGroup(group) = &context.trigger {
        let base = other_branch(group.branch())?;
        return from_commit(tree, &tip, Some(base.as_ref().unwrap_or(&tip)), own);
    }
    let Some(pull) = context.trigger.pull_request() else {
        return from_commit(tree, &tip, None, own);
    };
    let stacked_base = other_branch(&pull.base.name)?;
    let base = stacked_base.as_ref().unwrap_or(&tip);
    let checkout = TestMerge::checked_out(&upstream, pull)?;
    let start_on_base = checkout.start_on(base)?;
    // Pull requests with the same head share one status, so a stacked pull request is checked for
    // everything that differs from the default branch.
    let start_on_default = stacked_base.is_some().then(|| checkout.start_on(&tip)).transpose()?;
    let start = start_on_default.as_ref().unwrap_or(&start_on_base).as_ref().unwrap_or(&tip);
    let (config, trust) = from_commit(tree, &tip, Some(start), own)?;
    let wrong_checkout = checkout.mismatch(base)?;
    let base_changes =
        start_on_base.map(|start| BaseChanges::new(&pull.base.name, &start, base)).transpose()?;
    Ok((config, Trust { base_changes, wrong_checkout, ..trust }))
}

pub fn default_branch_alone(tree: &WorkTree, context: &Context) -> Result<(Config, Trust)> {
    let upstream = Upstream { root: &tree.root, workflow: context.workflow()? };
    let tip = upstream.default_branch(context.trigger.pull_request())?;
    let (config, trust) = from_commit(tree, &tip, None, Config::default())?;
    Ok(if tree.has_outside_config() {
        (tree.config()?, Trust { policy_digest: None, ..trust })
    } else {
        (config, trust)
    })
}

pub fn before_merge(
    tree: &WorkTree,
    workflow: &Workflow,
    before: &str,
    merged: &str,
) -> Result<(Config, Trust)> {
    let upstream = Upstream { root: &tree.root, workflow };
    let (before, merged) = (upstream.commit(before)?, upstream.commit(merged)?);
    let (config, trust) = if tree.has_outside_config() {
        (tree.config()?, Trust::default())
    } else {
        from_commit(tree, &before, Some(&before), tree.config_in(&merged)?)?
    };
    let base_changes = Some(BaseChanges::new(workflow.default_branch(), &before, &merged)?);
    Ok((config, Trust { base_changes, ..trust }))
}

/// Takes the policy from `trusted`. What has changed from `start` to `own` needs approval.
fn from_commit(
    tree: &WorkTree,
    trusted: &Commit,
    start: Option<&Commit>,
    mut own: Config,
) -> Result<(Config, Trust)> {
    let loaded = tree.config_in(trusted);
    let policy_digest =
        loaded.as_ref().map_or_else(|_| "broken".to_owned(), |ok| digest_of(&ok.gate.guarded));
    let mut trust = Trust {
        policy_digest: Some(policy_digest),
        changes_policy: loaded.is_err(),
        workflows: Some(trusted.files_under(paths::WORKFLOWS)?),
        ..Trust::default()
    };
    let in_force = loaded.unwrap_or_else(|error| {
        trust.findings.push(broken_policy(&error, &own));
        Config::default()
    });
    if let Some(start) = start {
        let at_start = if start.id == trusted.id { None } else { tree.config_in(start).ok() };
        let old = at_start.as_ref().unwrap_or(&in_force);
        let is_first_config = !in_force.exists && !trust.changes_policy;
        let policy_change = guarded::change(&old.gate.guarded, &own.gate.guarded, is_first_config)
            .filter(|_| in_force.gate.guarded != own.gate.guarded);
        trust.changes_policy |= policy_change.is_some();
        // Commits are compared, and not files on disk: planning leaves files behind, and publishing
        // must find the same stacks as planning did.
        let change = Change::new(tree, start, start.changes_to_head()?, old, &own)?;
        trust.removed_stacks = RemovedStacks::by(&change);
        trust.only_adopts = is_first_config
            && own.exists
            && change.paths.iter().all(|path| is_unused_by_plans(path));
        let moves = (!trust.only_adopts).then(|| moved_stacks::finding(&change, old, &own));
        trust.findings.extend(moves.flatten());
        trust.run_otherwise = moved_stacks::run_otherwise(&change, old, &own);
        trust.change = Some(change);
        trust.findings.extend(policy_change);
        trust.findings.extend(trust.removed_stacks.finding(&own, is_first_config));
    }
    own.redact.env.extend(in_force.redact.env);
    own.redact.patterns.extend(in_force.redact.patterns);
    own.redact.attributes.extend(in_force.redact.attributes);
    let environments = in_force.gate.environments.with_additions_from(&own.own_environments);
    let gate = Gate { environments, ..in_force.gate };
    Ok((Config { gate, labels: own.labels || in_force.labels, ..own }, trust))
}

fn broken_policy(error: &anyhow::Error, own: &Config) -> RawFinding {
    let message = format!(
        "The default branch's policy is broken, so the built-in defaults apply and everything needs approval: {error:#}"
    );
    let digest = digest::of_parts([&digest_of(&own.gate.guarded), &own.stacks_digest]);
    RawFinding { digest: Some(digest), ..RawFinding::new(BROKEN_POLICY, Effect::Approve, message) }
}
