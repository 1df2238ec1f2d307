//! The files that a branch has changed since a commit: the base branch since a pull request was
//! planned, or the default branch in a merge.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::freshness::{self, Sources};
use crate::git::Commit;
use crate::paths::{
    LOCK_FILE, is_automatic_var_file, is_source_path, matcher, name_of, parent_dir,
};
use crate::report::StaleReason;

pub struct BaseChanges {
    branch: String,
    /// The branch's commit that the planned code has in it.
    pub start: String,
    changed: Vec<String>,
}

impl BaseChanges {
    pub fn new(branch: &str, start: &Commit, tip: &Commit) -> Result<Self> {
        Ok(Self {
            branch: branch.to_owned(),
            start: start.id.clone(),
            changed: start.changes_to(tip)?,
        })
    }

    pub fn stale_reason(&self, dir: &str, planned: &Sources) -> Option<StaleReason> {
        freshness::base(&self.branch, &self.touched(dir, planned))
    }

    pub fn touched(&self, dir: &str, planned: &Sources) -> Vec<String> {
        touched(&self.changed, dir, planned)
    }
}

/// The files among `changed` that belong to the stack in `dir`.
pub(super) fn touched(changed: &[String], dir: &str, planned: &Sources) -> Vec<String> {
    let code_dirs: BTreeSet<_> = planned.code.keys().map(|path| parent_dir(path)).collect();
    let patterns: Vec<_> =
        planned.patterns.iter().filter_map(|pattern| matcher(pattern).ok()).collect();
    let is_ours = |path: &&String| {
        let (parent, name) = (parent_dir(path), name_of(path));
        planned.inputs.contains_key(*path)
            || (is_source_path(path) && code_dirs.contains(&parent))
            || (parent == dir && (name == LOCK_FILE || is_automatic_var_file(name)))
            || patterns.iter().any(|pattern| pattern.is_match(path))
    };
    changed.iter().filter(is_ours).cloned().collect()
}
