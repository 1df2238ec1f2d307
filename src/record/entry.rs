//! The record's contents, and how an attempt changes them. Nothing here does any I/O.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::plan::{StateContents, StateVersion};
use crate::report::{Attempt, Progress};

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
        let attempt = self.last_run().filter(|attempt| attempt.outcome.is_unfinished())?;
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
        self.attempts.drain(..self.attempts.len().saturating_sub(MAX_ATTEMPTS));
        if attempt.outcome == Progress::Applied && self.last_run() == Some(attempt) {
            self.live = Some(attempt.clone());
        }
    }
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

    /// Returns false if the update was dropped. Giving the same update twice changes nothing more.
    pub fn update(&mut self, update: &Update) -> bool {
        let Update { stack, workspace, address, attempt, state, objects, based_on } = update;
        let old_key = self.key_of(stack, address.as_deref()).cloned();
        let mut entry = old_key.as_ref().map(|key| self.entries[key].clone()).unwrap_or_default();
        if entry.attempts.contains(attempt) {
            return true;
        }
        if based_on.as_ref().is_some_and(|revision| *revision != entry.revision()) {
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
            if let Some(state) = state {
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
    fn of_two_jobs_that_saw_the_same_entry_only_the_first_starts() {
        let claim =
            |id| Update { based_on: Some(None), ..update("app", "a", id, Progress::Started) };
        let mut record = Record::default();
        assert_eq!(["1", "2", "1"].map(|id| record.update(&claim(id))), [true, false, true]);
        assert_eq!(record.entries["a"].attempts.len(), 1);
    }
}
