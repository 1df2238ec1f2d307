//! Asks the default branch's latest commit what it wants, by planning it in a checkout of its own.
//! That plan is never applied or shown.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};

use super::applier::Applier;
use crate::bundle::Manifest;
use crate::engine::{self, Arguments};
use crate::files;
use crate::plan::{Action, MAX_BYTES, Plan, StateVersion};
use crate::repo::Repo;
use crate::report::prose::{code, listed};
use crate::report::{StaleKind, StaleReason};
use crate::stack::Stack;
use crate::stack_run::planning;
use crate::stack_run::prepare::PreparedStack;
use crate::stack_run::reporter::Reporter;
use crate::stack_run::restore::RestoredPlan;
use crate::stack_run::worker::Worker;

/// The action for each resource, by its address and the key of a deposed object.
type Actions = HashMap<(String, Option<String>), Action>;

pub struct TipPlanner<'a> {
    pub applier: &'a Applier<'a>,
    pub restored: &'a RestoredPlan<'a>,
    pub worker: &'a Worker<'a>,
}

fn takes_away(action: &Action) -> bool {
    action.loses_the_object() || matches!(action, Action::Forget | Action::ForgetAndCreate)
}

fn actions_in(plan: &Plan) -> Actions {
    let action = |one: &crate::plan::Resource| {
        ((one.address.clone(), one.deposed.clone()), one.change.action.clone())
    };
    plan.resources.iter().map(action).collect()
}

impl TipPlanner<'_> {
    /// Says so if `plan` destroys, replaces or forgets something that the default branch wants to keep.
    pub async fn withdrawn(
        &self,
        plan: &Plan<'_>,
        reporter: &Reporter<'_>,
    ) -> Result<Option<StaleReason>> {
        let (repo, manifest) = (self.applier.repo, &self.restored.bundle.manifest);
        let mut lost = actions_in(plan);
        lost.retain(|_, action| takes_away(action));
        // Before the merge, the default branch still has all that the pull request takes away.
        let is_merged_loss = !lost.is_empty() && !self.applier.is_before_merge();
        let Some(recorder) = self.applier.journal.recorder().filter(|_| is_merged_loss) else {
            return Ok(None);
        };
        let at_tip = async {
            let (commit, tip) = (
                repo.upstream()?.commit(recorder.subject.commit)?.id,
                repo.default_branch_tip()?.id,
            );
            let edited = repo.edits_between(
                [&commit, &tip],
                (&manifest.stack, &manifest.dir),
                &manifest.sources,
            )?;
            if edited.is_empty() { Ok(None) } else { self.actions_at(&tip).await }
        };
        let at_tip = at_tip.await.context(
            "this plan destroys something, and plangate cannot tell whether the default branch still wants that. Re-run this job, or make a recovery plan",
        )?;
        let Some(at_tip) = at_tip else { return Ok(None) };
        lost.retain(|object, action| {
            let agrees = |now: &Action| {
                now.loses_the_object() || (takes_away(now) && !action.loses_the_object())
            };
            !at_tip.get(object).is_some_and(agrees)
        });
        let redactor = reporter.redactor(&[plan])?;
        let mut kept: Vec<_> =
            lost.keys().map(|(address, _)| code(&redactor.address(address))).collect();
        kept.sort();
        let message = format!(
            "A newer commit of the default branch keeps {}, which this plan would destroy, replace or forget. The apply of that newer commit brings the stack up to date.",
            listed(&kept, 10)
        );
        Ok((!kept.is_empty()).then_some(StaleReason { kind: StaleKind::Base, message }))
    }

    /// Whether the record can be right that the saved plan needs no apply. It cannot if the state has not
    /// moved on since the plan, and the default branch still wants one of the plan's changes. If the
    /// plan `may_be_undone`, a state that has moved on proves nothing.
    pub async fn confirms_live(&self, may_be_undone: bool) -> Result<bool> {
        let RestoredPlan { bundle, stored, file, prepared, .. } = self.restored;
        let planned_against = &bundle.manifest.snapshot.state;
        let has_moved_on = |state: &StateVersion| {
            state.serial > planned_against.serial
                && (state.lineage == planned_against.lineage || !planned_against.exists())
        };
        if !may_be_undone && stored.as_ref().is_some_and(|(state, _)| has_moved_on(state)) {
            return Ok(true);
        }
        if self.applier.is_before_merge() {
            return Ok(false);
        }
        let json = file.json(&prepared.workdir).await?;
        let mut planned = actions_in(&engine::parse_shown_plan(&json)?);
        planned.retain(|_, action| !matches!(action, Action::NoOp | Action::Read | Action::Open));
        let at_tip =
            self.actions_at(&self.applier.repo.default_branch_tip()?.id).await?.unwrap_or_default();
        Ok(!planned.iter().any(|(object, action)| at_tip.get(object) == Some(action)))
    }

    /// Returns `None` if the commit does not have the stack.
    async fn actions_at(&self, tip: &str) -> Result<Option<Actions>> {
        let (repo, manifest) = (self.applier.repo, &self.restored.bundle.manifest);
        self.worker
            .log
            .say(&format!("planning the default branch's latest commit, {tip:.7}, for comparison"));
        // Beside the checkout, a relative path that leads out of the repository means the same.
        let beside = repo.root().parent().unwrap_or(repo.root());
        let dir = tempfile::Builder::new().prefix("plangate-").tempdir_in(beside);
        let dir =
            dir.with_context(|| format!("cannot make a directory in {}", beside.display()))?;
        let at_tip = repo.check_out(tip, dir.path())?;
        // The workflow's own steps may have written some of the stack's files.
        let tracked = &repo.survey()?.tracked;
        for path in manifest.sources.code.keys().chain(manifest.sources.inputs.keys()) {
            let (file, copy) = (repo.root().join(path), at_tip.root().join(path));
            if !tracked.contains(path)
                && file.is_file()
                && !copy.exists()
                && files::stays_inside(path)
            {
                files::write_inside(at_tip.root(), path, &files::read(&file, MAX_BYTES)?)?;
            }
        }
        let Some((stack, arguments)) = self.stack_in(&at_tip)? else { return Ok(None) };
        // The engine's messages are dropped, since only that commit's secrets could redact them.
        let planned = self.plan(&at_tip, &stack, arguments).await;
        planned.map_err(|error| anyhow!("cannot plan commit {tip:.7}: {error:#}"))
    }

    /// The stack as that checkout configures it, with what the plan job has added on its command line.
    fn stack_in(&self, at_tip: &Repo) -> Result<Option<(Stack, Arguments)>> {
        let (repo, Manifest { arguments, .. }) =
            (self.applier.repo, &self.restored.bundle.manifest);
        let (planned, stacks) = (self.restored.stack(repo), at_tip.stacks().all()?);
        let address = repo.state_address(&planned)?;
        let is_renamed = |other: &&Stack| {
            at_tip.state_address(other).is_ok_and(|other| other.is_shared_with(&address))
        };
        let in_same_dir =
            || stacks.iter().find(|other| other.dir == planned.dir && !other.shares_dir);
        let found = stacks.iter().find(|other| other.name == planned.name).or_else(in_same_dir);
        let Some(found) = found.or_else(|| stacks.iter().find(is_renamed)) else { return Ok(None) };
        let configured = repo.stacks().configured(&planned.name).cloned().unwrap_or_default();
        let given_backend =
            planned.backend_config.strip_prefix(&configured.backend_config[..]).unwrap_or_default();
        let stack = Stack {
            workspace: if configured.workspace.is_some() {
                found.workspace.clone()
            } else {
                planned.workspace
            },
            backend_config: [&found.backend_config, given_backend].concat(),
            ..found.clone()
        };
        let flags = |files: &[String], destroy: bool| {
            Vec::from_iter(
                files
                    .iter()
                    .map(|file| format!("-var-file={file}"))
                    .chain(destroy.then(|| "-destroy".to_owned())),
            )
        };
        let (old, mut words) = (
            flags(&configured.var_files, configured.destroy),
            flags(&stack.var_files, stack.destroy),
        );
        words.extend(arguments.iter().filter(|word| !old.contains(word)).cloned());
        Ok(Some((stack, Arguments::parse(words)?)))
    }

    async fn plan(
        &self,
        at_tip: &Repo<'_>,
        stack: &Stack,
        arguments: Arguments,
    ) -> Result<Option<Actions>> {
        let (mut reporter, cancel) =
            (Reporter::new(at_tip, &stack.name, &stack.dir), self.applier.cancel);
        let prepared =
            PreparedStack::initialised(stack, arguments, self.worker, &mut reporter, cancel);
        let (mut prepared, _) = prepared.await?.context("the unit is excluded there")?;
        prepared.workdir.environment = self.restored.prepared.workdir.environment.clone();
        let new_plan = planning::make_plan(&prepared, &self.worker.log, &mut reporter).await?;
        let lineage = self.restored.stored.as_ref().map(|(state, _)| &state.lineage);
        ensure!(lineage == Some(&new_plan.state.lineage), "the stack has another state there");
        Ok(Some(actions_in(&engine::parse_shown_plan(&new_plan.json)?)))
    }
}
