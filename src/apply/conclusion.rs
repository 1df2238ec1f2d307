//! What a job adds to the record after its applies: the stacks that it refused, that had nothing to
//! apply, or that are gone. It also names the earlier merges that are still not live.

use anyhow::Result;

use super::decide::Source;
use super::recorder::{self, Recorder};
use crate::bundle::Bundle;
use crate::github::{State, Status};
use crate::record::{Update, backlog, overview};
use crate::render::status;
use crate::report::prose::{code, listed};
use crate::report::{
    self, Attempt, Diagnostic, Merge, Outcome, Progress, Report, Severity, Verdict,
};
use crate::stack::Stack;
use crate::stack_run::restore;

const FIRST_ADOPTION: &str = "This repository had no record of earlier applies, so this apply has started one. If there was a record, someone has deleted it, and plangate no longer knows of the applies that it held.";

/// The state of the commit status for an apply's result.
pub fn state_of(report: &Report) -> State {
    match report.verdict {
        Verdict::Pass if report.stacks.iter().any(report::Stack::awaits_command) => State::Pending,
        Verdict::Pass => State::Success,
        _ => State::Failure,
    }
}

impl Recorder<'_> {
    /// Called for each stack, once the job is done with it.
    pub fn conclude_stack(
        &self,
        stack: &Stack,
        bundle: Option<&Bundle>,
        report: &report::Stack,
    ) -> Result<()> {
        // An open pull request that was not applied leaves nothing behind that the default branch lacks.
        if self.subject.source.open_pull_request().is_some() {
            return Ok(());
        }
        let update =
            |outcome| self.update_for(&report.name, bundle, recorder::attempt(outcome, report));
        let entry = bundle.map(|bundle| self.entry(bundle)).unwrap_or_default();
        let refused = match (&report.held, self.subject.source) {
            _ if report.awaits_command() => update(Progress::Proposed),
            // The merge's own plan may be held back too, and must still go on later.
            (Some(_), Source::Recovery | Source::BeforeMerge(_)) => return Ok(()),
            (Some(_), Source::Merge | Source::Queue) => update(Progress::Held),
            (None, _) => update(Progress::Refused),
        };
        let is_in_the_rollout = report.held.is_some() || report.follow_up.is_some();
        let deferred = match (&report.applied, bundle) {
            _ if entry.attempts.iter().any(|attempt| attempt.id == refused.attempt.id) => None,
            (None, None) if is_in_the_rollout => {
                Some(self.update_without_plan(stack, refused.attempt)?)
            }
            (None, _) => Some(refused),
            (Some(applied), Some(bundle))
                if applied.outcome == Outcome::NothingToApply
                    && self.settles_unapplied(bundle)? =>
            {
                let state = Some(bundle.manifest.snapshot.state.clone());
                Some(Update {
                    state,
                    based_on: Some(entry.revision()),
                    ..update(Progress::Applied)
                })
            }
            (Some(_), _) => None,
        };
        self.deferred.borrow_mut().extend(deferred);
        Ok(())
    }

    /// Whether a plan without changes, which the engine was not given, shows that the stack is live.
    fn settles_unapplied(&self, bundle: &Bundle) -> Result<bool> {
        let (manifest, subject, entry) = (&bundle.manifest, self.subject, self.entry(bundle));
        let is_edited = || {
            let stack = (manifest.stack.as_str(), manifest.dir.as_str());
            let edited =
                self.repo.edits_between([subject.before, subject.commit], stack, &manifest.sources);
            edited.map(|edited| !edited.is_empty())
        };
        Ok((subject.source == Source::Recovery || entry.stack != manifest.stack || is_edited()?)
            && entry.last_run().map(|last| &last.id) == manifest.last_attempt.as_ref()
            && self.later_among(&entry)?.is_empty()
            && restore::has_planned_files(self.repo, bundle)?)
    }

    /// Ends the entries of the stacks that the merge has removed. A renamed stack keeps its entry.
    pub fn remove_stacks(&self) -> Result<()> {
        let (stacks, record) = (self.repo.stacks().all()?, self.store.record());
        let mut in_use = Vec::new();
        for stack in &stacks {
            let address = self.repo.state_address(stack)?.digest(&stack.name);
            in_use.extend(record.key_of(&stack.name, Some(&address)));
        }
        for name in &self.repo.trust.removed_stacks.names {
            let removed = Attempt { outcome: Progress::Removed, ..Attempt::default() };
            let is_unused = record.key_of(name, None).is_some_and(|key| !in_use.contains(&key));
            self.deferred
                .borrow_mut()
                .extend(is_unused.then(|| self.update_for(name, None, removed)));
        }
        Ok(())
    }

    /// Each step is tried even if an earlier step has failed.
    pub async fn conclude(&self, report: &mut Report) {
        let deferred = self.deferred.take();
        let written = async { self.store.write(&deferred, self.subject.before).await.map(drop) };
        let written = self.job.with_cancel_deadline(written).await;
        let statuses = self.job.with_cancel_deadline(self.set_other_statuses(report)).await;
        // A stack's own error has said already why the record cannot be written.
        if report.verdict != Verdict::Error {
            report.record(written);
        }
        report.record(statuses);
        if self.job.cancel.is_requested() {
            return;
        }
        let has_started_one = self.is_first_adoption && self.store.record().since.is_some();
        let not_live = self.not_live(report).await.unwrap_or_else(|error| {
            vec![format!("cannot tell whether earlier merges are live: {error:#}")]
        });
        let warnings =
            has_started_one.then(|| FIRST_ADOPTION.to_owned()).into_iter().chain(not_live);
        report
            .diagnostics
            .extend(warnings.map(|summary| Diagnostic::new(Severity::Warning, summary)));
    }

    /// A stack on which the engine has run for this commit keeps the status that says so.
    async fn set_other_statuses(&self, report: &Report) -> Result<()> {
        for stack in report.stacks.iter().filter(|stack| stack.applied.is_none()) {
            let entry = self.store.entry(&stack.name, None).unwrap_or_default();
            let has_run = |one: &Attempt| {
                one.commit == self.subject.commit && one.outcome.may_have_changed_something()
            };
            if !entry.attempts.iter().any(has_run) {
                let alone = Report::new(report.question, vec![stack.clone()]);
                let state = state_of(&alone);
                let link = self.job.workflow.run_url.as_deref();
                self.set_status(
                    &stack.name,
                    Status::new(state, &status::description(&alone), link),
                )
                .await?;
            }
        }
        Ok(())
    }

    /// A warning for each group of stacks that lack the same earlier merges.
    async fn not_live(&self, report: &Report) -> Result<Vec<String>> {
        if self.is_first_adoption {
            return Ok(Vec::new());
        }
        let mut stacks = self.repo.stacks().all()?;
        stacks.retain(|stack| {
            !report.stacks.iter().any(|own| own.name == stack.name && own.verdict == Verdict::Pass)
        });
        let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
        for stack in
            overview::read(self.repo, self.store, &stacks, self.subject.before, false).await?.stacks
        {
            let missed = backlog::missed(&stack.not_live);
            // After a recovery, the plans that were held back go on by themselves.
            let goes_on = self.subject.source == Source::Recovery
                && stack.last_attempt.is_some_and(|last| last.outcome == Progress::Held);
            if !missed.is_empty() && !goes_on {
                groups.entry(Merge::listed(&missed)).or_default().push(code(&stack.name));
            }
        }
        let warning = |(merges, stacks): (String, Vec<String>)| {
            format!(
                "The changes of {merges} are merged, but plangate has not applied them to {}. To apply them, comment `/plangate plan` on the merged pull request, or run the apply workflow from the Actions tab.",
                listed(&stacks, 10)
            )
        };
        Ok(groups.into_iter().map(warning).collect())
    }
}
