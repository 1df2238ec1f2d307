//! Compares a plan with that of the push before it.

use std::collections::{BTreeMap, HashSet};

use crate::digest;
use crate::report::{
    ChangeSample, History, HistoryExtent, Operation, Report, Since, StoredChange, Verdict,
};

/// How many bytes of the comment the changes may take before encoding, and how many each list of
/// differences may take.
const MOST_BYTES: usize = 6000;
const MOST_SAMPLE_BYTES: usize = 1000;

pub fn next(earlier: Option<History>, report: &Report, commit: &str) -> Option<History> {
    // A failed run has only part of a plan, so the next one is compared with the last whole one.
    if report.verdict == Verdict::Error {
        return earlier
            .filter(|earlier| size(&earlier.changes) <= MOST_BYTES)
            .map(|earlier| History { since: None, ..earlier });
    }
    let all = stored_changes(report);
    let fingerprints = report.stacks.iter().filter(|stack| stack.has_changes());
    let digest = digest::of_parts(fingerprints.filter_map(|stack| stack.fingerprint.as_ref()));
    let since =
        earlier.and_then(|earlier| match earlier.commit == commit && earlier.digest == digest {
            true => earlier.since,
            false => Some(compare(&earlier, &all, earlier.digest == digest)),
        });
    let fits = |scope: &HistoryExtent| size(&within(*scope, &all)) <= MOST_BYTES;
    let scope = [HistoryExtent::Everything, HistoryExtent::Destructive]
        .into_iter()
        .find(fits)
        .unwrap_or(HistoryExtent::Nothing);
    let serials = Some(serials(report)).filter(|serials| size(serials) <= MOST_SAMPLE_BYTES);
    Some(History {
        commit: commit.to_owned(),
        digest,
        scope,
        serials,
        changes: within(scope, &all),
        since,
    })
}

/// The state serial of each stack that has changes.
pub fn serials(report: &Report) -> BTreeMap<String, Option<u64>> {
    let changed = report.stacks.iter().filter(|stack| stack.has_changes());
    changed.map(|stack| (stack.name.clone(), stack.freshness.serial)).collect()
}

fn stored_changes(report: &Report) -> Vec<StoredChange> {
    let mut all = Vec::new();
    for stack in &report.stacks {
        let mut add = |operation, address: &str, digest: &str| {
            all.push(StoredChange(
                stack.name.clone(),
                operation,
                address.to_owned(),
                format!("{digest:.8}"),
            ));
        };
        stack.changes.iter().for_each(|change| {
            add(Operation::Change(change.action), &change.address, &change.digest)
        });
        stack
            .invocations
            .iter()
            .for_each(|action| add(Operation::Invoke, &action.address, &action.digest));
        stack.outputs.iter().for_each(|output| {
            add(
                Operation::Change(output.action),
                &format!("output.{}", output.name),
                &output.digest,
            )
        });
    }
    all.sort_by_key(|change| !change.1.is_destructive());
    all
}

fn within(scope: HistoryExtent, all: &[StoredChange]) -> Vec<StoredChange> {
    let is_in = |change: &&StoredChange| match scope {
        HistoryExtent::Everything => true,
        HistoryExtent::Destructive => change.1.is_destructive(),
        HistoryExtent::Nothing => false,
    };
    all.iter().filter(is_in).cloned().collect()
}

fn size(changes: &(impl serde::Serialize + ?Sized)) -> usize {
    serde_json::to_vec(changes).map_or(usize::MAX, |json| json.len())
}

fn compare(earlier: &History, all: &[StoredChange], same: bool) -> Since {
    fn subject(change: &StoredChange) -> (&str, Operation, &str) {
        (&change.0, change.1, &change.2)
    }
    let now = within(earlier.scope, all);
    let exactly: HashSet<_> = earlier.changes.iter().collect();
    let [then, still] =
        [&earlier.changes, &now].map(|changes| changes.iter().map(subject).collect::<HashSet<_>>());
    let (altered, new): (Vec<_>, Vec<_>) = now
        .iter()
        .filter(|change| !exactly.contains(change))
        .partition(|change| then.contains(&subject(change)));
    let gone: Vec<_> =
        earlier.changes.iter().filter(|change| !still.contains(&subject(change))).collect();
    let [new, altered, gone] = [new, altered, gone].map(|changes| sample(&changes));
    Since { commit: earlier.commit.clone(), same, scope: earlier.scope, new, altered, gone }
}

fn sample(changes: &[&StoredChange]) -> ChangeSample {
    let mut used = 0;
    let fits = |change: &&&StoredChange| {
        used += size(std::slice::from_ref(change));
        used <= MOST_SAMPLE_BYTES
    };
    ChangeSample {
        count: changes.len(),
        first: changes.iter().take_while(fits).map(|change| (*change).clone()).collect(),
    }
}
