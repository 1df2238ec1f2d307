//! Makes a finding of a change to plangate's own policy.

use std::collections::{BTreeMap, BTreeSet};

use super::{POLICY_CHANGE, RawFinding};
use crate::digest;
use crate::report::Effect;
use crate::report::prose::{code, listed};

/// The digest of each configuration key and file whose change needs approval, by name.
pub type Guarded = BTreeMap<String, String>;

pub fn digest_of(guarded: &Guarded) -> String {
    digest::of_parts(guarded.iter().flat_map(|(name, digest)| [name, digest]))
}

pub fn change(before: &Guarded, after: &Guarded, is_first: bool) -> Option<RawFinding> {
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed: Vec<_> = names
        .into_iter()
        .filter(|name| before.get(*name) != after.get(*name))
        .map(|name| code(name))
        .collect();
    let what = Some(listed(&changed, 10)).filter(|_| !changed.is_empty())?;
    if is_first {
        let message = format!(
            "This pull request adds the first configuration, which sets {what}. Until the pull request is merged, the built-in policy applies."
        );
        return Some(RawFinding::new(POLICY_CHANGE, Effect::Warn, message));
    }
    let message = format!(
        "This pull request changes {what}. Until it is merged, the default branch's policy still applies."
    );
    let digest = digest::of_parts([digest_of(before), digest_of(after)]);
    Some(RawFinding {
        digest: Some(digest),
        covers_plan: false,
        ..RawFinding::new(POLICY_CHANGE, Effect::Approve, message)
    })
}
