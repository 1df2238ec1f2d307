//! What differs in one stack between two commits.

use anyhow::Result;

use super::Repo;
use super::base::touched;
use crate::config::StackConfig;
use crate::freshness::Sources;
use crate::git::{self, Commit};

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
                let StackConfig { workspace, var_files, backend_config, destroy, env, .. } =
                    listed.unwrap_or_default();
                anyhow::Ok((workspace, var_files, backend_config, destroy, env))
            };
            edited.extend((entry(commits[0])? != entry(commits[1])?).then(|| config.clone()));
        }
        Ok(edited)
    }
}
