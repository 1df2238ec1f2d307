//! Checks that a stack has the right state, and that its earlier applies have ended and left nothing
//! behind. Outside a workflow there is no record, and only the code is compared.

use anyhow::Result;

use super::prepare::PreparedStack;
use crate::freshness::Sources;
use crate::git;
use crate::plan::outputs::StateLocation;
use crate::plan::{StateContents, StateVersion};
use crate::policy::StateFinding;
use crate::record::backlog::{self, Backlog};
use crate::record::findings::{About, NewState};
use crate::record::runs::Runs;
use crate::record::{BlockEdits, Entry, Store};
use crate::repo::{FormerState, Repo, StackFilter};
use crate::report::rule::StateRule;
use crate::report::{Merge, Progress};
use crate::stack::Stack;
use crate::state_address::StateAddress;

pub struct StateChecks<'r> {
    repo: &'r Repo<'r>,
    store: Option<&'r Store>,
    pub runs: Runs<'r>,
    /// The command line's settings that are meant for every stack.
    given: StackFilter,
}

/// A stack's state, as the engine has just read it.
pub struct Observed<'o> {
    pub stack: &'o Stack,
    pub prepared: &'o PreparedStack,
    pub version: &'o StateVersion,
    pub contents: &'o StateContents,
    /// The addresses of the resources and the outputs that the plan changes.
    pub changed: &'o [String],
}

impl Observed<'_> {
    fn about(&self) -> About<'_> {
        let workdir = &self.prepared.workdir;
        let (stack, dir) = (self.stack.name.as_str(), self.stack.dir.as_str());
        About { stack, dir, workspace: &workdir.workspace, program: workdir.program_name() }
    }

    /// azurerm and gcs store an empty state as soon as `init` finds none.
    fn is_empty(&self) -> bool {
        self.contents.objects == 0 && self.version.serial <= 1
    }
}

/// What can be told about a stack's state without the engine, for a plan that was made elsewhere.
pub fn in_code(repo: &Repo, stack: &Stack) -> Result<Vec<StateFinding>> {
    let about =
        About { stack: &stack.name, dir: &stack.dir, workspace: &stack.workspace, program: "tofu" };
    let Some(moved) = repo.state_move(stack, &StackFilter::default())? else {
        return Ok(Vec::new());
    };
    let changed =
        moved.from.map(|from| about.state_changed(&from.address, &moved.to, &NewState::NotRead));
    let shared = (!moved.shared_with.is_empty()).then(|| about.state_shared(&moved.shared_with));
    Ok(changed.into_iter().chain(shared).collect())
}

/// Reads the record if this is a workflow's run, and there are stacks to check.
pub async fn record_for(repo: &Repo<'_>, stacks: &[Stack]) -> Result<Option<Store>> {
    if repo.context.workflow().is_err() || stacks.is_empty() {
        return Ok(None);
    }
    let store = Store::open(repo).await?;
    backlog::prefetch(repo, &store.record(), stacks);
    Ok(Some(store))
}

impl<'r> StateChecks<'r> {
    pub fn new(repo: &'r Repo<'r>, store: Option<&'r Store>, filter: &StackFilter) -> Self {
        let given =
            if filter.takes_every_stack() { filter.clone() } else { StackFilter::default() };
        Self { repo, store, runs: Runs::new(repo), given }
    }

    fn address(&self, observed: &Observed) -> Result<StateAddress> {
        observed.prepared.workdir.state_address(self.repo.root())
    }

    pub fn entry(&self, observed: &Observed) -> Result<Option<Entry>> {
        let (name, address) = (&observed.stack.name, self.address(observed)?);
        Ok(self.store.and_then(|store| store.entry(name, Some(&address.digest(name)))))
    }

    /// An apply may have ended between the reading of the record and GitHub's answers. So an alarm
    /// counts only if the record still gives it afterwards.
    async fn confirmed(
        &self,
        check: impl AsyncFn() -> Result<Vec<StateFinding>>,
    ) -> Result<Vec<StateFinding>> {
        let found = check().await?;
        match self.store {
            Some(store) if !found.is_empty() && store.refresh().await? => {
                // The state that was read is older than the record now is, and must not count as lost.
                let was_missing = found.iter().any(|one| one.rule == StateRule::StateMissing);
                let mut again = check().await?;
                again.retain(|one| was_missing || one.rule != StateRule::StateMissing);
                Ok(again)
            }
            _ => Ok(found),
        }
    }

    pub async fn for_plan(
        &self,
        observed: &Observed<'_>,
        sources: &Sources,
    ) -> Result<Vec<StateFinding>> {
        let mut found = self.by_the_change(observed).await?;
        let will_be_applied = self.store.is_some() && self.repo.config.gate.apply.is_some();
        if let Some(lost) = self.not_kept(observed)?.filter(|_| will_be_applied) {
            let file = self.address(observed)?.file_in_repository().map(str::to_owned);
            let is_committed = self.repo.survey()?.tracked.contains(&file.unwrap_or_default());
            found.push(StateFinding { only_warns: is_committed, ..lost });
        }
        let has_moved = found.iter().any(|one| one.rule == StateRule::StateChanged);
        let base = self.repo.trust.change.as_ref().map(|change| change.start.as_str());
        let by_record = async || {
            let mut found = self.by_earlier_applies(observed, has_moved).await?;
            if let Some(base) = base.filter(|_| found.is_empty() && !has_moved) {
                found.extend(self.carried(observed, sources, base).await?);
                let was_deployed = self.repo.stack_before_change(observed.stack).is_some();
                if found.is_empty()
                    && was_deployed
                    && self.had_resources(observed, sources, base)?
                {
                    found.extend(self.never_applied(observed, sources, base).await?);
                }
            }
            Ok(found)
        };
        found.extend(self.confirmed(by_record).await?);
        Ok(found)
    }

    /// The findings of plan time still count, so that the approval code stays the same. A merge that
    /// was missed since then does not count, because all the plan's changes were reviewed.
    pub async fn for_apply(
        &self,
        observed: &Observed<'_>,
        planned: &[StateFinding],
    ) -> Result<Vec<StateFinding>> {
        let mut found = in_code(self.repo, observed.stack)?;
        if found.is_empty() {
            found.extend(self.still_shared(observed)?);
        }
        found.retain(|now| !planned.iter().any(|then| then.rule == now.rule));
        let has_moved = planned.iter().chain(&found).any(|one| one.rule == StateRule::StateChanged);
        found.extend(self.by_earlier_applies(observed, has_moved).await?);
        found.retain(|now| !planned.iter().any(|then| then.digest == now.digest));
        found.extend(planned.iter().filter(|then| then.rule != StateRule::StateNotKept).cloned());
        if self.repo.context.workflow().is_ok() {
            found.extend(self.not_kept(observed)?);
        }
        Ok(found)
    }

    /// For the default branch. `has_pending_changes` is `None` if the plan cannot tell.
    pub async fn for_drift_check(
        &self,
        observed: &Observed<'_>,
        sources: &Sources,
        has_pending_changes: Option<bool>,
    ) -> Result<Vec<StateFinding>> {
        if self.store.is_none() {
            return Ok(Vec::new());
        }
        let (tip, _) = git::with_parents(self.repo.root(), "HEAD")?;
        let check = async || {
            let mut found = self.by_earlier_applies(observed, false).await?;
            // A stack with nothing to change is up to date, whatever the record says.
            if has_pending_changes == Some(false) {
                found.retain(|one| one.rule == StateRule::StateMissing);
            } else if found.is_empty() {
                found.extend(self.not_live(observed, sources, &tip).await?);
                if found.is_empty() && observed.prepared.module.declares_resources() {
                    found.extend(self.never_applied(observed, sources, &tip).await?);
                }
            }
            // The advice of the other alarms, to apply a recovery plan, would be refused.
            Ok(self.still_shared(observed)?.map_or(found, |shared| vec![shared]))
        };
        self.confirmed(check).await
    }

    async fn by_the_change(&self, observed: &Observed<'_>) -> Result<Vec<StateFinding>> {
        let (stack, about) = (observed.stack, observed.about());
        let Some(mut moved) = self.repo.state_move(stack, &self.given)? else {
            return Ok(Vec::from_iter(self.still_shared(observed)?));
        };
        let mut found = Vec::new();
        if let Some(from) = &moved.from {
            let changed = about.state_changed(
                &from.address,
                &moved.to,
                &self.new_state(observed, from).await,
            );
            // An edit of the configuration is covered by the digest of `stack-vanished` already.
            let is_covered = self.repo.trust.removed_stacks.names.contains(&stack.name);
            found.push(StateFinding {
                digest: changed.digest.clone().filter(|_| !is_covered),
                ..changed
            });
        }
        moved.shared_with.extend(self.recorded_owner(observed)?);
        moved.shared_with.sort();
        moved.shared_with.dedup();
        found.extend(
            (!moved.shared_with.is_empty()).then(|| about.state_shared(&moved.shared_with)),
        );
        Ok(found)
    }

    /// The other stack that was last applied to this state, if it still has it. The record knows that
    /// even where the code does not tell the address.
    fn recorded_owner(&self, observed: &Observed) -> Result<Option<String>> {
        let entry = self.entry(observed)?.filter(|entry| entry.last_run().is_some());
        let Some(owner) =
            entry.map(|entry| entry.stack).filter(|name| *name != observed.stack.name)
        else {
            return Ok(None);
        };
        let Some(other) = self.repo.stacks().all()?.into_iter().find(|other| other.name == owner)
        else {
            return Ok(None);
        };
        let (theirs, ours) =
            (self.repo.state_address(&other)?, self.repo.state_address(observed.stack)?);
        let has_left = self.repo.state_move(&other, &self.given)?.is_some()
            || (theirs.is_known() && ours.is_known() && theirs != ours);
        Ok((!has_left).then_some(owner))
    }

    /// A copy that has reached the default branch stays a finding, so that neither a recovery plan
    /// nor a later pull request applies it to the other stack's state.
    fn still_shared(&self, observed: &Observed) -> Result<Option<StateFinding>> {
        if self.store.is_none() {
            return Ok(None);
        }
        let others = match self.entry(observed)? {
            Some(entry) if entry.last_run().is_some() => {
                Vec::from_iter(self.recorded_owner(observed)?)
            }
            // Stacks that shared a state before plangate came are not the change's doing.
            None if self.repo.change().is_some() => Vec::new(),
            _ => self.repo.stacks_sharing_state_with(observed.stack, &self.given)?,
        };
        Ok((!others.is_empty()).then(|| observed.about().state_shared(&others)))
    }

    async fn new_state<'o>(&self, observed: &Observed<'o>, from: &FormerState) -> NewState<'o> {
        let Observed { stack, prepared, version, contents, .. } = *observed;
        if observed.is_empty() && !version.exists() {
            return NewState::Empty;
        }
        let location = StateLocation {
            backend: from.backend.kind.clone(),
            settings: from.backend.settings.clone(),
            workspace: from.workspace.clone(),
        };
        let stored = match from.backend.is_known() {
            true => prepared.state_at(&location).await,
            false => None,
        };
        let address = from.address.digest(&stack.name);
        let recorded = self.store.and_then(|store| store.entry(&stack.name, Some(&address)));
        let recorded = recorded.map(|entry| (entry.state, entry.objects));
        match stored.or(recorded).filter(|(old, _)| old.exists()) {
            // `init -migrate-state` to a remote backend starts a new lineage.
            Some((_, objects))
                if contents.objects > 0 && objects.as_ref() == Some(&contents.digest) =>
            {
                NewState::Copied
            }
            Some((old, _)) if old.lineage == version.lineage => {
                NewState::Migrated { serial: version.serial, old_serial: old.serial }
            }
            _ if observed.is_empty() => NewState::Empty,
            old => NewState::Other {
                lineage: &version.lineage,
                objects: contents.objects,
                is_old_lineage_known: old.is_some(),
            },
        }
    }

    fn not_kept(&self, observed: &Observed) -> Result<Option<StateFinding>> {
        let address = self.address(observed)?;
        let file = address.file_in_repository().filter(|_| !observed.changed.is_empty());
        Ok(file.map(|file| observed.about().state_not_kept(file)))
    }

    /// `has_moved` says that the change gives the stack another state, which has its own finding.
    async fn by_earlier_applies(
        &self,
        observed: &Observed<'_>,
        has_moved: bool,
    ) -> Result<Vec<StateFinding>> {
        let (Some(entry), about) = (self.entry(observed)?, observed.about()) else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        let is_done_with = observed.stack.destroy && observed.is_empty() && entry.had_no_objects();
        if entry.has_lost_its_state(observed.version, observed.contents)
            && !has_moved
            && !is_done_with
        {
            let stored = Some(observed.version).filter(|_| !observed.is_empty());
            found.push(about.state_missing(&entry.state, stored));
        }
        if let Some(attempt) = entry.unfinished(Some((observed.version, observed.contents)))
            && (attempt.outcome != Progress::Started
                || self.runs.is_going(attempt).await != Some(true))
        {
            let lock = observed.prepared.workdir.left_lock().await;
            found.push(about.unfinished_apply(attempt, lock.as_deref()));
        }
        Ok(found)
    }

    async fn backlog(
        &self,
        observed: &Observed<'_>,
        sources: &Sources,
        tip: &str,
    ) -> Result<Backlog> {
        let (Some(store), entry) = (self.store, self.entry(observed)?) else {
            return Ok(Backlog::default());
        };
        let live = backlog::live_commit(&store.record(), entry.as_ref());
        let Some(live) = live else { return Ok(Backlog::default()) };
        Backlog::between(&self.runs, self.repo, (live, tip), observed.stack, sources).await
    }

    async fn carried(
        &self,
        observed: &Observed<'_>,
        sources: &Sources,
        base: &str,
    ) -> Result<Option<StateFinding>> {
        if observed.changed.is_empty() {
            return Ok(None);
        }
        if let Some(unmerged) = self.unmerged(observed)? {
            return Ok(Some(unmerged));
        }
        let backlog = self.backlog(observed, sources, base).await?;
        let missed = backlog.missed();
        if missed.is_empty() {
            return Ok(None);
        }
        let merged = BlockEdits::between(self.repo, [&backlog.live, base], &backlog.edited)?;
        let own = self.own_edits(observed, sources, base)?;
        let has_moved = self.entry(observed)?.is_none_or(|entry| entry.state != *observed.version);
        Ok(merged
            .are_carried(observed.changed, &own, has_moved)
            .then(|| observed.about().carries(&missed)))
    }

    fn unmerged(&self, observed: &Observed) -> Result<Option<StateFinding>> {
        let own = self.repo.context.trigger.pull_request().map(|pull| pull.number);
        let other = self
            .entry(observed)?
            .and_then(|entry| entry.unmerged)
            .filter(|number| Some(*number) != own);
        Ok(other.map(|number| observed.about().unmerged(number)))
    }

    fn own_edits(
        &self,
        Observed { stack, .. }: &Observed,
        sources: &Sources,
        base: &str,
    ) -> Result<BlockEdits> {
        let edited = self.repo.edits_between([base, "HEAD"], (&stack.name, &stack.dir), sources)?;
        BlockEdits::between(self.repo, [base, "HEAD"], &edited)
    }

    /// Whether a first plan creates something that the base branch has already.
    fn had_resources(&self, observed: &Observed, sources: &Sources, base: &str) -> Result<bool> {
        if !observed.is_empty() {
            return Ok(false);
        }
        let own = self.own_edits(observed, sources, base)?;
        Ok(observed
            .changed
            .iter()
            .any(|address| !address.starts_with("output.") && !own.adds(address)))
    }

    async fn not_live(
        &self,
        observed: &Observed<'_>,
        sources: &Sources,
        tip: &str,
    ) -> Result<Option<StateFinding>> {
        if let Some(unmerged) = self.unmerged(observed)? {
            return Ok(Some(unmerged));
        }
        let (backlog, about) = (self.backlog(observed, sources, tip).await?, observed.about());
        if !backlog.merges.is_empty() {
            let missed = backlog.missed();
            return Ok(
                (!missed.is_empty()).then(|| about.not_live(&Merge::listed(&missed), &missed))
            );
        }
        // A recovery plan can fail too, and the first merge that the record knows may be the stack's.
        let entry = self.entry(observed)?.unwrap_or_default();
        if entry.lock.is_some() {
            return Ok(None);
        }
        let failed = entry.deciding_run().filter(|attempt| attempt.outcome == Progress::Failed);
        let refused = entry.attempts.last().filter(|_| entry.deciding_run().is_none());
        Ok(failed.or(refused).map(|attempt| about.not_live(&attempt.subject(), &[])))
    }

    /// A stack on the default branch that has neither a state nor a record.
    async fn never_applied(
        &self,
        observed: &Observed<'_>,
        sources: &Sources,
        tip: &str,
    ) -> Result<Option<StateFinding>> {
        let is_expected = self.store.is_some() && self.repo.config.gate.apply.is_some();
        let has_no_state = observed.is_empty() && !observed.stack.destroy;
        // A state that is never kept has its own finding.
        let is_kept = self.address(observed)?.file_in_repository().is_none();
        if !(is_expected && has_no_state && is_kept && self.entry(observed)?.is_none()) {
            return Ok(None);
        }
        let backlog = self.backlog(observed, sources, tip).await?;
        let is_coming = backlog.merges.iter().any(|merge| merge.is_running == Some(true))
            || self.runs.merge(tip, "", tip).await.is_running == Some(true);
        Ok((!is_coming).then(|| observed.about().never_applied()))
    }
}
