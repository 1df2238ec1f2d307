//! Credits a merge with what its pull request applied before it was merged, so that the merge is live
//! and has nothing left to do.

use anyhow::Result;

use super::recorder::Recorder;
use super::saved_plans::SavedPlans;
use crate::bundle::Bundle;
use crate::record::{Entry, Update};
use crate::report::{Attempt, Progress};
use crate::stack_run::restore;

impl Recorder<'_> {
    /// Makes the merge answer for the outputs that these pull requests have changed before it.
    pub fn adopt_outputs(&mut self, plans: &mut SavedPlans, pulls: &[u64]) {
        for entry in self.store.record().entries.values() {
            let is_own =
                |one: &&Attempt| pulls.iter().any(|number| one.is_before_merge_of(*number));
            let own = entry.attempts.iter().filter(is_own);
            let outputs = Vec::from_iter(own.flat_map(|attempt| attempt.outputs.clone()));
            if !outputs.is_empty() {
                plans.changing_outputs.push(entry.stack.clone());
                self.earlier_outputs.insert(entry.stack.clone(), outputs);
            }
        }
    }

    /// `head` is the commit that was planned. The apply that follows still checks the record's word
    /// against each stack's state.
    pub async fn adopt_applies_before_merge(&self, plans: &SavedPlans, head: &str) -> Result<()> {
        let Some(number) = self.subject.pull_request else { return Ok(()) };
        let mut updates = Vec::new();
        for bundle in plans.bundles.iter().flat_map(|(_, bundle)| bundle) {
            let entry = self.entry(bundle);
            let is_of_head =
                |last: &&Attempt| last.is_before_merge_of(number) && last.commit == head;
            if let Some(last) = completed(&entry, bundle).filter(is_of_head)
                && restore::has_planned_files(self.repo, bundle).unwrap_or(false)
            {
                let update = self.update_for(&bundle.manifest.stack, Some(bundle), last.clone());
                let attempt = Attempt {
                    before_merge: true,
                    by: last.by.clone(),
                    time: last.time,
                    ..update.attempt
                };
                updates.push(Update { attempt, based_on: Some(entry.revision()), ..update });
            }
        }
        self.store.write(&updates, self.subject.before).await.map(drop)
    }
}

/// The stack's last apply, if it was of this plan, or left this plan with nothing to do.
fn completed<'e>(entry: &'e Entry, bundle: &Bundle) -> Option<&'e Attempt> {
    let last =
        entry.last_run().filter(|last| last.outcome == Progress::Applied && !last.targeted)?;
    let has_left_nothing =
        !bundle.report.has_changes() && bundle.manifest.last_attempt.as_ref() == Some(&last.id);
    (last.plan == Some(bundle.id()) || has_left_nothing).then_some(last)
}
