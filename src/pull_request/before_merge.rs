//! Adds to a pull request's report what the record says: which plans are applied, and who holds a lock.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use super::job::Job;
use super::locks::{Holders, who_holds};
use crate::record::{Entry, Record, Store};
use crate::repo::Repo;
use crate::report::prose::{code, listed};
use crate::report::{
    self, Diagnostic, Progress, Report, Severity, StaleKind, StaleReason, Verdict,
};

/// `own` are the pull requests whose locks are no obstacle: the report's own, or those in its merge group.
pub async fn add_to_report(
    job: &Job<'_>,
    repo: &Repo<'_>,
    own: &[u64],
    report: &mut Report,
) -> Result<()> {
    let record = Store::open(repo).await?.record().clone();
    let (mut holders, is_left_to_merge) = (Holders::new(&job.client), report.is_left_to_merge());
    for stack in report.stacks.iter_mut().filter(|stack| !stack.is_repository() && !stack.excluded)
    {
        let mut standing = stack.before_merge.take().unwrap_or_default();
        let entry = record
            .entry(&stack.name, standing.state_address.as_deref())
            .cloned()
            .unwrap_or_default();
        let holder = holders.of(&entry).await?.filter(|holder| !own.contains(&holder.number));
        if let Some(holder) = &holder {
            let summary = who_holds(std::slice::from_ref(&stack.name), holder);
            stack.diagnostics.retain(|earlier| earlier.summary != summary);
            stack.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
        }
        standing.is_left_to_merge = is_left_to_merge;
        standing.locked_by = holder.map(|holder| holder.number);
        standing.is_applied = note_progress(stack, standing.plan.as_deref(), &entry);
        stack.before_merge = Some(standing);
    }
    note_outdated_readers(report);
    report.decide();
    if report.stacks.iter().any(|stack| stack.verdict == Verdict::Stale) {
        return Ok(());
    }
    for name in BTreeSet::from_iter(report.stacks.iter().flat_map(|stack| &stack.removed_stacks)) {
        let entry = record.entry(name, None).cloned().unwrap_or_default();
        if let Some(holder) =
            holders.of(&entry).await?.filter(|holder| !own.contains(&holder.number))
        {
            bail!("{}", who_holds(std::slice::from_ref(name), &holder));
        }
    }
    // A merge applies only what its diff affects, which may not undo all that was applied before.
    let holds_a_lock = |entry: &Entry| own.iter().any(|number| entry.is_locked_by(*number));
    ensure!(
        !(is_left_to_merge
            && report.takes_approvals()
            && record.entries.values().any(holds_a_lock)),
        "this pull request has been applied before its merge, so it cannot also change a stack's environment, `env` or `approval`, or the engine's program. Move that edit to another pull request"
    );
    // Only the run that has planned knows the pull request's stacks.
    if repo.trust.change.is_some() {
        refuse_dropped_stacks(repo, &record, own)?;
    }
    Ok(())
}

/// Returns whether the plan is applied. A plan that has run and is not live needs a new one.
fn note_progress(stack: &mut report::Stack, plan: Option<&str>, entry: &Entry) -> bool {
    let is_last = entry.last_run().is_some_and(|last| last.plan.as_deref() == plan);
    let message = match plan.and_then(|plan| entry.progress_of(plan)) {
        None | Some(Progress::Started) => return false,
        Some(Progress::Applied) if is_last => return true,
        Some(Progress::Applied) => {
            "Another plan was applied to this stack after this one. To plan again, comment `/plangate plan`."
        }
        Some(_) => {
            "The apply of this plan failed, and a plan is never applied twice. Push a fix, or comment `/plangate plan`."
        }
    };
    if stack.freshness.reasons.is_empty() {
        stack.freshness.add([StaleReason { kind: StaleKind::Serial, message: message.to_owned() }]);
    }
    false
}

/// A plan without changes awaits no apply, but it says nothing once an output that it has read is new.
fn note_outdated_readers(report: &mut Report) {
    let applied = report.stacks.iter().filter(|stack| stack.is_applied_before_merge());
    let sources: BTreeMap<_, _> = applied
        .flat_map(|source| {
            let readers = source.turn.iter().flat_map(|turn| &turn.output_readers);
            readers.map(|reader| (reader.clone(), code(&source.name)))
        })
        .collect();
    for stack in &mut report.stacks {
        let is_settled = !stack.awaits_apply() && !stack.is_applied_before_merge();
        if let Some(source) = sources.get(&stack.name)
            && is_settled
            && !stack.excluded
            && stack.freshness.reasons.is_empty()
        {
            let message = format!(
                "{source} has been applied with new outputs that this stack may read. To plan again, comment `/plangate plan`."
            );
            stack.freshness.add([StaleReason { kind: StaleKind::Inputs, message }]);
        }
    }
}

/// A stack that a pull request has created and then deleted again is in no diff, and in no plan.
fn refuse_dropped_stacks(repo: &Repo, record: &Record, own: &[u64]) -> Result<()> {
    let mut left = record.entries.clone();
    left.retain(|_, entry| {
        let has_applied = |number: &u64| {
            entry.is_locked_by(*number)
                && entry.last_run().is_some_and(|last| last.is_before_merge_of(*number))
        };
        own.iter().any(has_applied)
            && !entry.had_no_objects()
            && !repo.trust.removed_stacks.names.contains(&entry.stack)
    });
    for stack in if left.is_empty() { Vec::new() } else { repo.stacks().all()? } {
        let address = repo.state_address(&stack)?.digest(&stack.name);
        record.key_of(&stack.name, Some(&address)).and_then(|key| left.remove(key));
    }
    let names = BTreeSet::from_iter(left.values().map(|entry| code(&entry.stack)));
    ensure!(
        names.is_empty(),
        "this pull request was applied to {}, and no longer has that stack, so its resources would be left behind. Put the stack back with `destroy: true`, apply that, and then remove it. To leave the resources as they are, comment `/plangate unlock`",
        listed(&Vec::from_iter(names), 10)
    );
    Ok(())
}
