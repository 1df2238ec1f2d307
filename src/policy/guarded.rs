//! Makes a finding of a change to plangate's own policy.

use std::collections::{BTreeMap, BTreeSet};

use super::{Found, POLICY_CHANGE};
use crate::digest;
use crate::report::Effect;
use crate::report::prose::{code, listed};

/// The digest of each configuration key and file whose change needs approval, by name.
pub type Guarded = BTreeMap<String, String>;

pub fn digest_of(guarded: &Guarded) -> String {
    digest::of_parts(guarded.iter().flat_map(|(name, digest)| [name, digest]))
}

pub fn change(before: &Guarded, after: &Guarded, is_first: bool) -> Option<Found> {
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed: Vec<_> = names
        .into_iter()
        .filter(|name| before.get(*name) != after.get(*name))
        .map(|name| code(name))
        .collect();
    let what = Some(listed(&changed, 10)).filter(|_| !changed.is_empty())?;
    if is_first {
        let message = format!(
            "This pull request adds the first configuration, which sets {what}. Until it is merged, the built-in policy holds."
        );
        return Some(Found::new(POLICY_CHANGE, Effect::Warn, message));
    }
    let message =
        format!("This pull request changes {what}. It is judged by the default branch's policy.");
    let digest = digest::of_parts([digest_of(before), digest_of(after)]);
    Some(Found {
        digest: Some(digest),
        covers_plan: false,
        ..Found::new(POLICY_CHANGE, Effect::Approve, message)
    })
}
