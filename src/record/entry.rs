//! The record's contents, and how an attempt changes them. Nothing here does any I/O.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::plan::{StateContents, StateVersion};
use crate::report::{Attempt, Lock, Progress};

/// An entry keeps this many attempts. The older ones stay in the record's history.
const MAX_ATTEMPTS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The default branch's commit before the first merge that the record knows of. It is `None` while
    /// there is no record.
    pub since: Option<String>,
    /// By the digest of the state's address.
    pub entries: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub stack: String,
    pub workspace: String,
    /// The state as it was last seen after an apply.
    pub state: StateVersion,
    /// The digest of that state's objects, if it could be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objects: Option<String>,
    pub live: Option<Attempt>,
    /// Oldest first.
    pub attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<Lock>,
    /// The pull request that was applied and then unlocked, until a whole plan is applied after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmerged: Option<u64>,
}

/// What a job tells the record about one stack.
#[derive(Clone, Debug)]
pub struct Update {
    pub stack: String,
    pub workspace: String,
    /// The digest of the state's address. Without it, only an existing entry can be updated.
    pub address: Option<String>,
    pub attempt: Attempt,
    pub state: Option<StateVersion>,
    /// The digest of that state's objects.
    pub objects: Option<String>,
    /// The [`Entry::revision`] that the job has based its decision on. The update is dropped if the
    /// entry has another by now. `None` accepts any.
    pub based_on: Option<Revision>,
}

pub type Revision = Option<(String, Progress)>;

impl Entry {
    /// The latest attempt that may have changed the stack.
    pub fn last_run(&self) -> Option<&Attempt> {
        self.attempts.iter().rfind(|attempt| attempt.outcome.may_have_changed_something())
    }

    /// The attempt that says how the stack stands. A targeted plan can make that worse, but never better.
    pub fn deciding_run(&self) -> Option<&Attempt> {
        let start = self.attempts.iter().rposition(is_whole_run).unwrap_or(0);
        let runs =
            self.attempts[start..].iter().filter(|one| one.outcome.may_have_changed_something());
        let runs = runs.filter(|one| !one.targeted || one.outcome != Progress::Applied);
        runs.max_by_key(|one| (one.outcome.is_unfinished(), one.outcome == Progress::Failed))
    }

    /// The pull request that holds the lock, unless that is `own`.
    pub fn locked_against(&self, own: Option<u64>) -> Option<u64> {
        self.lock.as_ref().map(|lock| lock.pull_request).filter(|holder| Some(*holder) != own)
    }

    pub fn is_locked_by(&self, pull_request: u64) -> bool {
        self.locked_against(None) == Some(pull_request)
    }

    /// Whether the stack may have this open pull request's changes, whatever its diff is now.
    pub fn is_tied_to(&self, pull_request: u64) -> bool {
        self.is_locked_by(pull_request) || self.unmerged == Some(pull_request)
    }

    pub fn revision(&self) -> Revision {
        self.last_run().map(|attempt| (attempt.id.clone(), attempt.outcome))
    }

    /// How far the saved plan with this id has come. A refusal does not count.
    pub fn progress_of(&self, plan: &str) -> Option<Progress> {
        let attempts = self.live.iter().chain(&self.attempts).rev();
        let mut own = attempts.filter(|attempt| attempt.plan.as_deref() == Some(plan));
        own.find(|attempt| attempt.outcome.may_have_changed_something()).map(|one| one.outcome)
    }

    /// The last attempt, if the stored state may lack what it did. `stored` is the state in the backend.
    ///
    /// A higher serial alone proves nothing, since the engines store snapshots during an apply.
    pub fn unfinished(&self, stored: Option<(&StateVersion, &StateContents)>) -> Option<&Attempt> {
        let attempt = self.deciding_run().filter(|attempt| attempt.outcome.is_unfinished())?;
        let unsaved = attempt.unsaved.as_ref().and_then(|unsaved| unsaved.objects.as_ref());
        let was_pushed = stored.is_some_and(|(version, contents)| {
            *version != self.state && unsaved == Some(&contents.digest)
        });
        (!was_pushed).then_some(attempt)
    }

    /// Whether the stack had a state, and the backend now has another one or an older copy. A remote
    /// backend gives a new lineage to a state that is pushed where none was, so the objects count too.
    pub fn has_lost_its_state(&self, stored: &StateVersion, contents: &StateContents) -> bool {
        let is_other = self.state.lineage != stored.lineage || stored.serial < self.state.serial;
        let has_the_objects =
            contents.objects > 0 && self.objects.as_ref() == Some(&contents.digest);
        self.state.exists() && is_other && !has_the_objects
    }

    pub fn had_no_objects(&self) -> bool {
        self.objects == Some(StateContents::empty().digest)
    }

    fn add(&mut self, attempt: &Attempt) {
        // An attempt that changed nothing is of no interest once another has followed it.
        let is_kept = |old: &Attempt| old.outcome.may_have_changed_something();
        match self.attempts.iter_mut().find(|old| old.id == attempt.id) {
            Some(old) => *old = attempt.clone(),
            None => {
                self.attempts.retain(is_kept);
                self.attempts.push(attempt.clone());
            }
        }
        while self.attempts.len() > MAX_ATTEMPTS {
            let is_needed = self.deciding_run() == self.attempts.first();
            self.attempts.remove(usize::from(is_needed));
        }
        if attempt.outcome == Progress::Applied
            && !attempt.targeted
            && self.last_run() == Some(attempt)
        {
            (self.live, self.unmerged) = (Some(attempt.clone()), None);
        }
    }
}

fn is_whole_run(attempt: &Attempt) -> bool {
    attempt.outcome.may_have_changed_something() && !attempt.targeted
}

impl Record {
    /// An entry follows the state's address, so a renamed stack keeps it. A stack whose address has
    /// no entry gets the entry with its name, which is for the state that it had before.
    pub fn key_of(&self, stack: &str, address: Option<&str>) -> Option<&String> {
        let by_address = address.and_then(|address| self.entries.get_key_value(address));
        let by_name = || self.entries.iter().find(|(_, entry)| entry.stack == stack);
        by_address.or_else(by_name).map(|(key, _)| key)
    }

    pub fn entry(&self, stack: &str, address: Option<&str>) -> Option<&Entry> {
        self.entries.get(self.key_of(stack, address)?)
    }

    /// Returns the updates that were taken. A pull request gets all its locks or none, so if one is
    /// refused, no update is taken.
    pub fn update_all<'u>(&mut self, updates: &'u [Update]) -> Vec<&'u Update> {
        let (mut new, mut taken) = (self.clone(), Vec::new());
        for update in updates {
            match new.update(update) {
                true => taken.push(update),
                false if update.attempt.outcome == Progress::Locked => return Vec::new(),
                false => {}
            }
        }
        *self = new;
        taken
    }

    fn update_lock(&mut self, Update { stack, workspace, address, attempt, .. }: &Update) -> bool {
        let key = self.key_of(stack, address.as_deref()).or(address.as_ref()).cloned();
        let Some((key, pull_request)) = key.zip(attempt.pull_request) else { return false };
        let new =
            || Entry { stack: stack.clone(), workspace: workspace.clone(), ..Entry::default() };
        let mut entry = self.entries.get(&key).cloned().unwrap_or_else(new);
        if entry.locked_against(Some(pull_request)).is_some() {
            return false;
        }
        if attempt.outcome == Progress::Locked {
            entry.lock.get_or_insert(Lock {
                pull_request,
                by: attempt.by.clone(),
                time: attempt.time,
            });
        } else if entry.lock.take().is_some()
            // Nobody is named when the merge releases the lock.
            && attempt.by.is_some()
            && entry.last_run().is_some_and(|last| last.is_before_merge_of(pull_request))
        {
            entry.unmerged = Some(pull_request);
        }
        match entry.lock.is_some() || !entry.attempts.is_empty() {
            true => self.entries.insert(key, entry),
            false => self.entries.remove(&key),
        };
        true
    }

    /// Returns false if the update was dropped. Giving the same update twice changes nothing more.
    pub fn update(&mut self, update: &Update) -> bool {
        let Update { stack, workspace, address, attempt, state, objects, based_on } = update;
        if matches!(attempt.outcome, Progress::Locked | Progress::Unlocked) {
            return self.update_lock(update);
        }
        let old_key = self.key_of(stack, address.as_deref()).cloned();
        let mut entry = old_key.as_ref().map(|key| self.entries[key].clone()).unwrap_or_default();
        if entry.attempts.contains(attempt) {
            return true;
        }
        if based_on.as_ref().is_some_and(|revision| *revision != entry.revision()) {
            return false;
        }
        let own = attempt.pull_request.filter(|_| attempt.before_merge);
        let is_claim = based_on.is_some() && attempt.outcome.may_have_changed_something();
        if (is_claim || attempt.outcome == Progress::Removed) && entry.locked_against(own).is_some()
        {
            return false;
        }
        // A refused plan has no say about the stack's name or the address of its state.
        let is_refusal = attempt.outcome.is_refusal() && old_key.is_some();
        let new_key = address.clone().filter(|_| !is_refusal).or(old_key.clone());
        let Some(new_key) = new_key else { return false };
        self.entries.retain(|key, other| {
            Some(key) != old_key.as_ref() && (is_refusal || other.stack != *stack)
        });
        if attempt.outcome != Progress::Removed {
            if !is_refusal {
                (entry.stack, entry.workspace) = (stack.clone(), workspace.clone());
            }
            // The state after a targeted plan must not pass for the one that was lost.
            if let Some(state) = state.as_ref().filter(|_| !attempt.targeted) {
                entry.objects = objects.clone().or(entry.objects.filter(|_| entry.state == *state));
                entry.state = state.clone();
            }
            entry.add(attempt);
            self.entries.insert(new_key, entry);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::UnsavedState;

    fn update(stack: &str, address: &str, id: &str, outcome: Progress) -> Update {
        let attempt =
            Attempt { id: id.into(), plan: Some(id.into()), outcome, ..Attempt::default() };
        let (stack, address) = (stack.to_owned(), Some(address.to_owned()));
        Update {
            stack,
            workspace: String::new(),
            address,
            attempt,
            state: None,
            objects: None,
            based_on: None,
        }
    }

    fn after(updates: &[Update]) -> Record {
        let mut record = Record::default();
        updates.iter().for_each(|update| assert!(record.update(update)));
        record
    }

    #[test]
    fn an_entry_follows_the_address_through_a_rename_and_the_stack_through_a_migration() {
        let first = update("app", "a", "1", Progress::Applied);
        for (second, expected) in [
            (update("shop", "a", "2", Progress::Applied), "a shop 2"),
            (update("app", "b", "2", Progress::Applied), "b app 2"),
            (update("app", "b", "2", Progress::Refused), "a app 2"),
            (update("copy", "a", "2", Progress::Refused), "a app 2"),
            (update("dns", "b", "2", Progress::Applied), "a app 1, b dns 1"),
            (update("app", "a", "2", Progress::Removed), ""),
        ] {
            let entries = after(&[first.clone(), second]).entries.into_iter();
            let shown =
                entries.map(|(key, one)| format!("{key} {} {}", one.stack, one.attempts.len()));
            assert_eq!(shown.collect::<Vec<_>>().join(", "), expected);
        }
    }

    #[test]
    fn only_an_attempt_that_runs_to_its_end_clears_an_unfinished_one() {
        use Progress::*;
        for (later, is_unfinished) in
            [(Refused, true), (NotStarted, true), (Failed, false), (Applied, false)]
        {
            let mut updates = vec![update("app", "a", "killed", Started)];
            updates.extend((0..20).map(|id| update("app", "a", &id.to_string(), later)));
            assert_eq!(
                after(&updates).entries["a"].unfinished(None).is_some(),
                is_unfinished,
                "{later:?}"
            );
        }
    }

    #[test]
    fn an_unsaved_state_counts_as_pushed_only_when_the_backend_has_its_objects() {
        let mut failed = update("app", "a", "1", Progress::Unsaved);
        failed.attempt.unsaved = Some(UnsavedState { file: None, objects: Some("all".into()) });
        failed.state = Some(StateVersion { serial: 3, lineage: "l".into() });
        let record = after(&[failed]);
        for (serial, objects, is_unfinished) in
            [(3, "all", true), (9, "some", true), (4, "all", false)]
        {
            let version = StateVersion { serial, lineage: "l".into() };
            let contents = StateContents { objects: 1, digest: objects.into() };
            let unfinished = record.entries["a"].unfinished(Some((&version, &contents)));
            assert_eq!(unfinished.is_some(), is_unfinished, "{serial} {objects}");
        }
    }

    #[test]
    fn a_state_is_lost_if_it_is_another_or_older_and_has_other_objects() {
        let state = StateVersion { serial: 9, lineage: "l".into() };
        let entry = Entry { state, objects: Some("all".into()), ..Entry::default() };
        for (serial, lineage, objects, is_lost) in [
            (9, "l", "all", false),
            (12, "l", "more", false),
            (5, "l", "some", true),
            (5, "l", "all", false),
            (1, "pushed", "all", false),
            (12, "other", "some", true),
        ] {
            let stored = StateVersion { serial, lineage: lineage.into() };
            let contents = StateContents { objects: 1, digest: objects.into() };
            assert_eq!(
                entry.has_lost_its_state(&stored, &contents),
                is_lost,
                "{serial} {lineage} {objects}"
            );
        }
    }

    #[test]
    fn a_pull_request_gets_all_its_locks_or_none_and_only_it_can_start() {
        let of = |number, stack: &str, outcome| {
            let mut update = update(stack, stack, &format!("{number}{outcome:?}"), outcome);
            (update.attempt.pull_request, update.attempt.before_merge) = (Some(number), true);
            Update { based_on: Some(None), ..update }
        };
        let mut record = after(&[of(1, "b", Progress::Locked)]);
        let both = [
            of(2, "a", Progress::Locked),
            of(2, "b", Progress::Locked),
            of(2, "a", Progress::Started),
        ];
        assert!(record.update_all(&both).is_empty() && record.entries.len() == 1);
        assert!(
            !record.update(&of(2, "b", Progress::Started))
                && !record.update(&of(2, "b", Progress::Unlocked))
        );
        assert!(!record.update(&update("b", "b", "merge", Progress::Removed)));
        assert!(record.update(&of(1, "b", Progress::Unlocked)) && record.entries.is_empty());
        assert_eq!(record.update_all(&both).len(), 3);
    }

    #[test]
    fn targeted_plans_make_nothing_live_and_clear_no_alarm() {
        for earlier in [Progress::Applied, Progress::Failed, Progress::Started] {
            let mut updates = vec![update("app", "a", "whole", earlier)];
            for id in 0..20 {
                let mut targeted = update("app", "a", &id.to_string(), Progress::Applied);
                (targeted.attempt.targeted, targeted.state) =
                    (true, Some(StateVersion { serial: 1, lineage: "new".into() }));
                updates.push(targeted);
            }
            let entry = &after(&updates).entries["a"];
            assert_eq!(entry.deciding_run().map(|run| run.outcome), Some(earlier));
            assert!(
                entry.live.as_ref().is_none_or(|live| live.id == "whole") && !entry.state.exists()
            );
        }
    }

    #[test]
    fn of_two_jobs_that_saw_the_same_entry_only_the_first_starts() {
        let claim =
            |id| Update { based_on: Some(None), ..update("app", "a", id, Progress::Started) };
        let mut record = Record::default();
        assert_eq!(["1", "2", "1"].map(|id| record.update(&claim(id))), [true, false, true]);
        assert_eq!(record.entries["a"].attempts.len(), 1);
    }
}
