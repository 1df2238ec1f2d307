//! On a pull request the gate comes from the default branch, and a change to it needs approval.

use anyhow::Result;

use super::base::Base;
use super::change::Change;
use super::project::Project;
use super::test_merge::TestMerge;
use super::vanished::Vanished;
use crate::config::{Config, Tree};
use crate::git::Commit;
use crate::github::Event;
use crate::policy::guarded::{self, digest_of};
use crate::policy::{BROKEN_POLICY, Found, STACK_VANISHED};
use crate::report::Effect;
use crate::{digest, paths};

/// How the configuration in force relates to the checkout's.
#[derive(Default)]
pub struct Trust {
    /// For every stack's report.
    pub findings: Vec<Found>,
    /// Of the default branch's gate.
    pub digest: Option<String>,
    /// The pull request changes the gate, so it may be the repair of a broken one.
    pub changes_gate: bool,
    /// What the checkout has over the default branch.
    pub change: Option<Change>,
    pub vanished: Vanished,
    pub base: Option<Base>,
    /// Why the checkout is not the code that the pull request would merge.
    pub wrong_checkout: Option<String>,
    /// The workflow files of the default branch.
    pub workflows: Vec<String>,
}

impl Trust {
    /// A stack that may be a vanished one under another name is approved only with its whole plan.
    pub fn findings_for(&self, stack: &str) -> Vec<Found> {
        let may_be_renamed = !self.vanished.former_names_of(stack).is_empty();
        let found = self.findings.iter().cloned();
        found
            .map(|one| Found {
                covers_plan: one.covers_plan || (may_be_renamed && one.rule == STACK_VANISHED),
                ..one
            })
            .collect()
    }
}

impl Project<'_> {
    /// `own` is the checkout's configuration. Returns it with the default branch's gate.
    pub fn trust_for(&self, event: &Event, own: Config) -> Result<(Config, Trust)> {
        let upstream = self.upstream(event);
        let tip = upstream.default_branch()?;
        // A group answers for all that is ahead of it, since a failing entry can merge behind a passing one.
        if let Some(group) = &event.merge_group {
            let is_elsewhere = group.branch() != event.default_branch();
            let other = is_elsewhere.then(|| upstream.branch(group.branch())).transpose()?;
            return self.trust_from(&tip, Some(other.as_ref().unwrap_or(&tip)), own);
        }
        let Some(pull) = &event.pull_request else { return self.trust_from(&tip, None, own) };
        // Pull requests with one head share its status, so a stacked one answers for all that it
        // has over the default branch.
        let is_stacked = pull.base.name != event.default_branch();
        let other = is_stacked.then(|| upstream.branch(&pull.base.name)).transpose()?;
        let base = other.as_ref().unwrap_or(&tip);
        let checkout = TestMerge::checked_out(&upstream, pull)?;
        let in_base = checkout.start_on(base)?;
        let in_default = is_stacked.then(|| checkout.start_on(&tip)).transpose()?;
        let start = in_default.as_ref().unwrap_or(&in_base).as_ref().unwrap_or(&tip);
        let (config, trust) = self.trust_from(&tip, Some(start), own)?;
        let wrong_checkout = checkout.mismatch(base)?;
        let base = in_base.map(|start| Base::new(&pull.base.name, &start, base)).transpose()?;
        Ok((config, Trust { base, wrong_checkout, ..trust }))
    }

    /// Takes the gate from `trusted`. The changes from `start` to `own` are what needs approval.
    pub fn trust_from(
        &self,
        trusted: &Commit,
        start: Option<&Commit>,
        mut own: Config,
    ) -> Result<(Config, Trust)> {
        let loaded = self.config_in(trusted);
        let mut trust = Trust {
            digest: Some(
                loaded
                    .as_ref()
                    .map_or_else(|_| "broken".to_owned(), |config| digest_of(&config.gate.guarded)),
            ),
            workflows: trusted.files_under(paths::WORKFLOWS)?,
            ..Trust::default()
        };
        let in_force = loaded.unwrap_or_else(|fault| {
            let message = format!("The default branch's policy is broken, so the built-in defaults hold and everything needs approval: {fault:#}");
            let digest = digest::of_parts([&digest_of(&own.gate.guarded), &own.stacks_digest]);
            trust.findings.push(Found { digest: Some(digest), ..Found::new(BROKEN_POLICY, Effect::Approve, message) });
            trust.changes_gate = true;
            Config::default()
        });
        if let Some(start) = start {
            let at_start = if start.id == trusted.id { None } else { self.config_in(start).ok() };
            let old = at_start.as_ref().unwrap_or(&in_force);
            let is_first = !in_force.exists && !trust.changes_gate;
            let change = guarded::change(&old.gate.guarded, &own.gate.guarded, is_first)
                .filter(|_| in_force.gate.guarded != own.gate.guarded);
            trust.changes_gate |= change.is_some();
            // By commits: planning leaves files behind, and publishing must find the same stacks.
            let paths = start.changes_to_head()?;
            let in_code = Change::new(self.survey()?, start, paths, old, &own)?;
            (trust.vanished, trust.change) = (Vanished::by(&in_code), Some(in_code));
            trust.findings.extend(change.into_iter().chain(trust.vanished.finding(&own, is_first)));
        }
        own.redact.env.extend(in_force.redact.env);
        own.redact.patterns.extend(in_force.redact.patterns);
        own.redact.attributes.extend(in_force.redact.attributes);
        Ok((Config { gate: in_force.gate, labels: own.labels || in_force.labels, ..own }, trust))
    }
}
