//! What one job reads from the record and writes to it, for one commit of the default branch or of
//! an open pull request. The statuses of the stacks are written here too, for people to read.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::decide::{History, Position, Source};
use super::note::{self, Note};
use crate::bundle::Bundle;
use crate::github::{State, Status, stack_context};
use crate::pull_request::job::Job;
use crate::pull_request::locks;
use crate::record::entry::Revision;
use crate::record::runs::Runs;
use crate::record::{Entry, Store, Update};
use crate::repo::Repo;
use crate::report::{self, Attempt, Progress};
use crate::stack::Stack;
use crate::{console, digest, poll};

/// plangate waits for a running apply up to this multiple of `PLANGATE_WAIT`.
pub const WAITS_FOR_RUNNING_APPLY: u32 = 30;

#[derive(Debug, thiserror::Error)]
#[error(
    "another job has started to apply this stack in the meantime. Re-run this job once that one has ended"
)]
pub struct Overtaken;

/// What a job applies.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub commit: &'a str,
    /// The default branch's commit before it.
    pub before: &'a str,
    pub pull_request: Option<u64>,
    pub source: Source,
}

pub struct Recorder<'a> {
    pub job: &'a Job<'a>,
    pub repo: &'a Repo<'a>,
    pub store: &'a Store,
    pub subject: Subject<'a>,
    pub is_first_adoption: bool,
    /// The commit was merged before this run, which applies what was held back then.
    pub is_resuming: bool,
    /// Who has asked for an apply before the merge.
    pub asked_by: Option<String>,
    /// The stacks that the pull request locks, all at once, when its first apply starts.
    pub to_lock: Vec<Stack>,
    /// The outputs that each stack's applies before the merge have changed.
    pub earlier_outputs: BTreeMap<String, Vec<String>>,
    started: Timestamp,
    /// Each stack's entry as it was when the job decided on that stack.
    decided_on: RefCell<BTreeMap<String, Revision>>,
    /// Whether each commit that the record has named comes after the job's own.
    is_later: RefCell<BTreeMap<String, bool>>,
    /// Updates that can wait for the end of the job, and then take one push together.
    pub deferred: RefCell<Vec<Update>>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        job: &'a Job<'a>,
        repo: &'a Repo<'a>,
        store: &'a Store,
        subject: Subject<'a>,
    ) -> Self {
        Self {
            job,
            repo,
            store,
            subject,
            is_first_adoption: store.record().since.is_none(),
            is_resuming: false,
            asked_by: None,
            to_lock: Vec::new(),
            earlier_outputs: BTreeMap::new(),
            started: Timestamp::now(),
            decided_on: RefCell::default(),
            is_later: RefCell::default(),
            deferred: RefCell::default(),
        }
    }

    pub fn entry(&self, bundle: &Bundle) -> Entry {
        let manifest = &bundle.manifest;
        self.store.entry(&manifest.stack, manifest.state_address.as_deref()).unwrap_or_default()
    }

    /// Waits while another job is applying the stack.
    pub async fn history(&self, bundle: &Bundle) -> Result<History> {
        let runs = Runs::new(self.repo);
        let is_free = async || {
            let entry = self.entry(bundle);
            let Some(attempt) = entry.last_run().filter(|last| last.outcome == Progress::Started)
            else {
                return Ok(Some(()));
            };
            let is_going = runs.is_going(attempt).await;
            let is_going = is_going.context(
                "cannot tell whether another apply of this stack is still running. Re-run this job",
            )?;
            if is_going {
                console::note(&format!("waiting for the apply of {} to end", attempt.subject()));
            }
            self.store.refresh().await?;
            let last = self.entry(bundle).last_run().cloned();
            let has_ended = |last: Attempt| {
                last.outcome != Progress::Started || (last == *attempt && !is_going)
            };
            Ok(last.is_none_or(has_ended).then_some(()))
        };
        let limit = self.job.context.wait_limit()? * WAITS_FOR_RUNNING_APPLY;
        let pauses = poll::growing_pauses(Duration::from_secs(30), limit);
        let is_going = poll::until_some(pauses, &self.job.cancel, is_free).await?.is_none();
        let entry = self.entry(bundle);
        self.decided_on.borrow_mut().insert(bundle.manifest.stack.clone(), entry.revision());
        let position = Position {
            plan: &bundle.id(),
            commit: self.subject.commit,
            later: &self.later_among(&entry)?,
            source: self.subject.source,
            known_attempt: bundle.manifest.last_attempt.as_deref(),
        };
        Ok(History::in_record(&entry, &position, is_going))
    }

    /// Whether another job has started on the stack since this job decided on it without claiming it.
    pub async fn was_overtaken(&self, bundle: &Bundle) -> Result<bool> {
        let decided_on = self.decided_on.borrow().get(&bundle.manifest.stack).cloned();
        let Some(decided_on) = decided_on else { return Ok(false) };
        self.store.refresh().await?;
        Ok(self.entry(bundle).revision() != decided_on)
    }

    /// The entry's commits that come after the job's own. The branch is fetched after the record was
    /// read, so one fetch places every commit that the record has.
    pub fn later_among(&self, entry: &Entry) -> Result<Vec<String>> {
        if self.subject.source.open_pull_request().is_some() {
            return Ok(Vec::new());
        }
        let commits = |entry: &Entry| {
            Vec::from_iter(entry.live.iter().chain(&entry.attempts).map(|one| one.commit.clone()))
        };
        let (own, mut is_later) = (self.subject.commit, self.is_later.borrow_mut());
        if commits(entry).iter().any(|commit| commit != own && !is_later.contains_key(commit)) {
            let (tip, history) = (self.repo.default_branch_tip()?.id, self.repo.history());
            let later = if history.contains(&tip, own)? {
                history.changing(own, &tip, &[])?
            } else {
                Vec::new()
            };
            let later: BTreeSet<_> = later.into_iter().map(|(commit, _)| commit).collect();
            for commit in self.store.record().entries.values().flat_map(commits) {
                is_later.insert(commit.clone(), later.contains(&commit));
            }
        }
        Ok(commits(entry)
            .into_iter()
            .filter(|commit| is_later.get(commit) == Some(&true))
            .collect())
    }

    /// How far the stack has come for the job's commit or a later one, in the record as it was last read.
    pub fn progress_of(&self, stack: &str) -> Result<Option<Progress>> {
        let entry = self.store.entry(stack, None).unwrap_or_default();
        let later = self.later_among(&entry)?;
        let counts = |attempt: &&Attempt| {
            !attempt.targeted
                && (attempt.commit == self.subject.commit || later.contains(&attempt.commit))
        };
        let applied =
            entry.last_run().filter(counts).filter(|last| last.outcome == Progress::Applied);
        Ok(applied.or(entry.attempts.iter().rfind(counts)).map(|attempt| attempt.outcome))
    }

    /// The unit in which the job waits for other jobs. A held plan that is tried again does not wait.
    pub fn patience(&self) -> Result<Duration> {
        if self.is_resuming { Ok(Duration::ZERO) } else { self.job.context.wait_limit() }
    }

    /// Like [`Self::update_for`], for a stack that has no saved plan and may have no entry yet.
    pub fn update_without_plan(&self, stack: &Stack, attempt: Attempt) -> Result<Update> {
        let address = self.repo.state_address(stack)?.digest(&stack.name);
        let address = self.store.record().key_of(&stack.name, None).cloned().unwrap_or(address);
        let update = self.update_for(&stack.name, None, attempt);
        Ok(Update { address: Some(address), workspace: stack.workspace.clone(), ..update })
    }

    /// `attempt` has what only the caller knows.
    pub fn update_for(&self, stack: &str, bundle: Option<&Bundle>, attempt: Attempt) -> Update {
        let (Subject { commit, pull_request, source, .. }, run_url) =
            (self.subject, &self.job.workflow.run_url);
        let id = digest::of_parts([
            stack,
            run_url.as_deref().unwrap_or_default(),
            &self.started.to_string(),
        ]);
        let earlier_outputs =
            self.earlier_outputs.get(stack).filter(|_| attempt.outcome == Progress::Applied);
        let outputs = BTreeSet::from_iter(
            attempt.outputs.iter().chain(earlier_outputs.into_iter().flatten()).cloned(),
        );
        let attempt = Attempt {
            before_merge: source.open_pull_request().is_some(),
            base: source.open_pull_request().map(|_| self.subject.before.to_owned()),
            targeted: bundle.is_some_and(|bundle| bundle.report.is_targeted()),
            by: self.asked_by.clone(),
            outputs: Vec::from_iter(outputs),
            id: format!("{id:.16}"),
            commit: commit.to_owned(),
            pull_request,
            recovery: source == Source::Recovery,
            plan: bundle.map(Bundle::id),
            run_url: run_url.clone(),
            time: Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default(),
            ..attempt
        };
        Update {
            stack: stack.to_owned(),
            workspace: bundle
                .map(|bundle| bundle.manifest.snapshot.workspace.clone())
                .unwrap_or_default(),
            address: bundle.and_then(|bundle| bundle.manifest.state_address.clone()),
            attempt,
            state: None,
            objects: None,
            based_on: None,
        }
    }

    /// The first note about a stack claims it, and fails if another job has done so since the decision.
    pub async fn note(
        &self,
        bundle: &Bundle,
        Note { address, attempt, state, objects }: Note,
    ) -> Result<()> {
        let (stack, progress) = (&bundle.manifest.stack, attempt.outcome);
        let based_on = self.decided_on.borrow_mut().remove(stack);
        let update = Update {
            address: Some(address),
            state,
            objects,
            based_on,
            ..self.update_for(stack, Some(bundle), attempt)
        };
        let locks =
            if update.based_on.is_some() { self.missing_locks(&update)? } else { Vec::new() };
        let status = |state| {
            Status::new(
                state,
                &note::words(progress, &bundle.id()),
                self.job.workflow.run_url.as_deref(),
            )
        };
        // A claim comes after the status, so that a failure to set the status leaves no attempt unfinished.
        let has_status = !update.attempt.targeted;
        if progress == Progress::Started && has_status {
            self.set_status(stack, status(State::Pending)).await?;
        }
        let written =
            self.store.write(&[&locks[..], &[update]].concat(), self.subject.before).await;
        if matches!(written, Ok(true)) {
            self.block_others(&locks).await;
        }
        let state = if progress == Progress::Applied { State::Success } else { State::Failure };
        let status_is_set = match progress != Progress::Started && has_status {
            true => self.set_status(stack, status(state)).await,
            false => Ok(()),
        };
        ensure!(written?, Overtaken);
        status_is_set
    }

    /// The locks that a pull request must take together with this claim.
    fn missing_locks(&self, claim: &Update) -> Result<Vec<Update>> {
        let Some(number) = self.subject.source.open_pull_request() else { return Ok(Vec::new()) };
        let locked = || Attempt { outcome: Progress::Locked, ..Attempt::default() };
        let own = Update {
            attempt: self.update_for(&claim.stack, None, locked()).attempt,
            ..claim.clone()
        };
        let others = self.to_lock.iter().filter(|stack| stack.name != claim.stack);
        let others = others.map(|stack| self.update_without_plan(stack, locked()));
        let mut locks = others.chain([Ok(own)]).collect::<Result<Vec<_>>>()?;
        locks.retain(|lock| {
            !self
                .store
                .entry(&lock.stack, lock.address.as_deref())
                .is_some_and(|entry| entry.is_locked_by(number))
        });
        Ok(locks)
    }

    /// The apply is claimed by now, so a failure here must not stop it.
    async fn block_others(&self, locks: &[Update]) {
        let Some(number) = self.subject.source.open_pull_request().filter(|_| !locks.is_empty())
        else {
            return;
        };
        let stacks = Vec::from_iter(locks.iter().map(|lock| lock.stack.clone()));
        let block = async {
            locks::block_others(self.job, &self.repo.trusted_workflows()?, number, &stacks).await
        };
        if let Err(error) = self.job.with_cancel_deadline(block).await {
            console::note(&format!(
                "warning: cannot show the lock on other pull requests: {error:#}. They cannot be applied while it is held"
            ));
        }
    }

    pub async fn set_status(&self, stack: &str, status: Status) -> Result<()> {
        let status = status.under(stack_context(stack));
        self.job
            .client
            .set_status(self.subject.commit, &status)
            .await
            .context("cannot set the apply's status")
    }
}

/// An attempt with what the stack's report says about it.
pub fn attempt(outcome: Progress, report: &report::Stack) -> Attempt {
    Attempt {
        outcome,
        fingerprint: report.fingerprint.clone(),
        approvers: report.approvals.iter().map(|approval| approval.by.clone()).collect(),
        outputs: report
            .outputs
            .iter()
            .filter(|_| !outcome.is_refusal())
            .map(|output| output.name.clone())
            .collect(),
        held_by: report.held.as_ref().map(|held| held.by.clone()),
        ..Attempt::default()
    }
}
