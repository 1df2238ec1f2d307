//! The files that a branch has changed since a commit: the base branch since a pull request was
//! planned, or the default branch in a merge.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Repo;
use crate::config::StackConfig;
use crate::freshness::{self, Sources};
use crate::git::{self, Commit};
use crate::paths::{LOCK_FILE, matcher, name_of, parent_dir};
use crate::report::StaleReason;
use crate::stack;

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
fn touched(changed: &[String], dir: &str, planned: &Sources) -> Vec<String> {
    let code_dirs: BTreeSet<_> = planned.code.keys().map(|path| parent_dir(path)).collect();
    let patterns: Vec<_> =
        planned.patterns.iter().filter_map(|pattern| matcher(pattern).ok()).collect();
    let is_ours = |path: &&String| {
        let (parent, name) = (parent_dir(path), name_of(path));
        planned.inputs.contains_key(*path)
            || (stack::is_source_path(path) && code_dirs.contains(&parent))
            || (parent == dir && (name == LOCK_FILE || stack::variables::is_automatic(name)))
            || patterns.iter().any(|pattern| pattern.is_match(path))
    };
    changed.iter().filter(is_ours).cloned().collect()
}

impl Repo<'_> {
    /// The stack's files that differ between two commits, and the configuration if the stack's entry
    /// in it differs. The checkout must have both commits.
    pub fn edits_between(
        &self,
        commits: [&str; 2],
        stack: (&str, &str),
        sources: &Sources,
    ) -> Result<Vec<String>> {
        let (name, dir) = stack;
        let changed = git::paths_between(self.root(), commits[0], commits[1])?;
        let mut edited = touched(&changed, dir, sources);
        if let Some(config) = changed.iter().find(|path| self.tree.is_config(path)) {
            let entry = |commit| {
                // A configuration that was broken lists no stack.
                let config =
                    self.tree.config_in(&Commit::open(self.root(), commit)?).unwrap_or_default();
                let listed = config.stacks.into_iter().find(|stack| stack.stack_name() == name);
                let StackConfig { workspace, var_files, backend_config, destroy, .. } =
                    listed.unwrap_or_default();
                anyhow::Ok((workspace, var_files, backend_config, destroy))
            };
            edited.extend((entry(commits[0])? != entry(commits[1])?).then(|| config.clone()));
        }
        Ok(edited)
    }
}
