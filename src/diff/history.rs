//! Compares a plan with that of the push before it.

use std::collections::{BTreeMap, HashSet};

use crate::digest;
use crate::report::{Deed, History, Remembered, Report, Sample, Scope, Since, Verdict};

/// Of the comment's room, before encoding: for the changes, and for each list of differences.
const MOST_BYTES: usize = 6000;
const MOST_SAMPLE_BYTES: usize = 1000;

pub fn after(earlier: Option<History>, report: &Report, commit: &str) -> Option<History> {
    // A failed run has only part of a plan, so the next one is compared with the last whole one.
    if report.verdict == Verdict::Error {
        return earlier
            .filter(|earlier| size(&earlier.changes) <= MOST_BYTES)
            .map(|earlier| History { since: None, ..earlier });
    }
    let all = remembered(report);
    let fingerprints = report.stacks.iter().filter(|stack| stack.has_changes());
    let digest = digest::of_parts(fingerprints.filter_map(|stack| stack.fingerprint.as_ref()));
    let since =
        earlier.and_then(|earlier| match earlier.commit == commit && earlier.digest == digest {
            true => earlier.since,
            false => Some(compare(&earlier, &all, earlier.digest == digest)),
        });
    let fits = |scope: &Scope| size(&within(*scope, &all)) <= MOST_BYTES;
    let scope =
        [Scope::Everything, Scope::Destructive].into_iter().find(fits).unwrap_or(Scope::Nothing);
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

/// Of each stack that has changes.
pub fn serials(report: &Report) -> BTreeMap<String, Option<u64>> {
    let changed = report.stacks.iter().filter(|stack| stack.has_changes());
    changed.map(|stack| (stack.name.clone(), stack.freshness.serial)).collect()
}

fn remembered(report: &Report) -> Vec<Remembered> {
    let mut all = Vec::new();
    for stack in &report.stacks {
        let mut add = |deed, address: &str, digest: &str| {
            all.push(Remembered(
                stack.name.clone(),
                deed,
                address.to_owned(),
                format!("{digest:.8}"),
            ));
        };
        stack
            .changes
            .iter()
            .for_each(|change| add(Deed::Change(change.action), &change.address, &change.digest));
        stack
            .invocations
            .iter()
            .for_each(|action| add(Deed::Invoke, &action.address, &action.digest));
        stack.outputs.iter().for_each(|output| {
            add(Deed::Change(output.action), &format!("output.{}", output.name), &output.digest)
        });
    }
    all.sort_by_key(|change| !change.1.is_destructive());
    all
}

fn within(scope: Scope, all: &[Remembered]) -> Vec<Remembered> {
    let is_in = |change: &&Remembered| match scope {
        Scope::Everything => true,
        Scope::Destructive => change.1.is_destructive(),
        Scope::Nothing => false,
    };
    all.iter().filter(is_in).cloned().collect()
}

fn size(changes: &(impl serde::Serialize + ?Sized)) -> usize {
    serde_json::to_vec(changes).map_or(usize::MAX, |json| json.len())
}

fn compare(earlier: &History, all: &[Remembered], same: bool) -> Since {
    fn subject(change: &Remembered) -> (&str, Deed, &str) {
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

fn sample(changes: &[&Remembered]) -> Sample {
    let mut used = 0;
    let fits = |change: &&&Remembered| {
        used += size(std::slice::from_ref(change));
        used <= MOST_SAMPLE_BYTES
    };
    Sample {
        count: changes.len(),
        first: changes.iter().take_while(fits).map(|change| (*change).clone()).collect(),
    }
}
