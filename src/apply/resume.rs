//! Goes on with the reviewed plans that an earlier run had to hold back, once what they waited for is applied.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::after_merge::AfterMerge;
use super::decide::Source;
use super::job::ApplyJob;
use super::pass::Pass;
use super::recorder::{Recorder, Subject};
use super::saved_plans::PlanFilter;
use crate::console;
use crate::record::{Record, Store};
use crate::report::{Attempt, Diagnostic, Progress, Severity};

/// The stacks whose last attempt is a merge's plan that is held back, each with that attempt.
pub fn held_in(record: &Record) -> BTreeMap<String, Attempt> {
    let last = record
        .entries
        .values()
        .filter_map(|entry| Some((entry.stack.clone(), entry.attempts.last()?.clone())));
    last.filter(|(_, attempt)| attempt.outcome == Progress::Held).collect()
}

/// `own` are the job's own passes. If it cannot be told what is held back, the last of them says so.
pub async fn run(job: &ApplyJob<'_>, own: &mut [Pass]) -> Vec<Pass> {
    let mut resumed = Vec::new();
    let done_here: BTreeSet<_> =
        own.iter().flat_map(|pass| &pass.report.stacks).map(|stack| stack.name.clone()).collect();
    let Some(last) = own.last_mut() else { return resumed };
    let Some(rollout) = last.rollout.as_ref().filter(|_| !job.job.cancel.is_requested()) else {
        return resumed;
    };
    let tried = async {
        for ((_, number), stacks) in ready_to_go_on(job, &rollout.store, &done_here)? {
            console::note(&format!(
                "going on with the plans of pull request {number} that were held back"
            ));
            let filter = PlanFilter { only: Some(stacks), ..job.filter.clone() };
            let pull = job.job.client.pull_request(number).await?;
            resumed.extend(AfterMerge { run: job, filter: &filter }.apply_pulls(&[pull]).await?);
        }
        anyhow::Ok(())
    };
    if let Err(error) = tried.await {
        let summary = format!(
            "cannot go on with the plans that were held back: {error:#}. To apply them, comment `/plangate plan` on their pull request"
        );
        last.report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
    }
    // A plan that is still held back is no news, and no failure of this job.
    for pass in &mut resumed {
        pass.report.stacks.retain(|stack| stack.held.is_none());
        pass.report.decide();
    }
    resumed.retain(|pass| !pass.report.stacks.is_empty() || !pass.report.diagnostics.is_empty());
    resumed
}

/// The job's held stacks by pull request, oldest first. A pull request is left out while each of
/// its stacks still waits for the stack that held it back.
fn ready_to_go_on(
    job: &ApplyJob,
    store: &Store,
    done_here: &BTreeSet<String>,
) -> Result<BTreeMap<(jiff::Timestamp, u64), BTreeSet<String>>> {
    let mut held = held_in(&store.record());
    held.retain(|name, _| !done_here.contains(name));
    if held.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (repo, mut by_pull) = (job.checkout.get()?, BTreeMap::<_, (_, bool, BTreeSet<_>)>::new());
    for stack in repo.stacks().all()? {
        let Some(Attempt {
            commit, pull_request: pull_request @ Some(number), held_by, time, ..
        }) = held.get(&stack.name)
        else {
            continue;
        };
        if !job.filter.selects(repo, &stack.name, &stack.dir)? {
            continue;
        }
        let subject =
            Subject { commit, before: commit, pull_request: *pull_request, source: Source::Merge };
        let progress = |name| Recorder::new(job.job, repo, store, subject).progress_of(name);
        let (_, is_ready, stacks) =
            by_pull.entry(*number).or_insert((*time, false, BTreeSet::new()));
        *is_ready = *is_ready
            || held_by.as_deref().map_or(Ok(Some(Progress::Applied)), progress)?
                == Some(Progress::Applied);
        stacks.insert(stack.name);
    }
    let ready = by_pull.into_iter().filter(|(_, (_, is_ready, _))| *is_ready);
    Ok(ready.map(|(number, (time, _, stacks))| ((time, number), stacks)).collect())
}
