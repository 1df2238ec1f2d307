//! Stacks that a pull request removes, renames or points at another state. No plan would show that
//! their resources are left behind, and rules that select them by name would stop matching.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::config::{self, Config, StackConfig};
use crate::git::{self, Commit};
use crate::policy::{Found, STACK_VANISHED};
use crate::report::Effect;
use crate::report::prose::{code, listed};
use crate::stack::{self, DEFAULT_WORKSPACE, Module};

#[derive(Default)]
pub struct Vanished {
    names: Vec<String>,
    /// Of all the stacks that there were, or might have been.
    earlier: BTreeSet<String>,
    code_changes: bool,
}

/// Its name, folder, workspace and backend settings.
type Identity = (String, String, String, Vec<String>);

fn identity(stack: &StackConfig) -> Identity {
    let (dir, workspace) = (
        stack::portable(Path::new(&stack.dir)),
        stack.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE),
    );
    (
        stack.name.clone().unwrap_or_else(|| stack::default_name(&dir, workspace)),
        dir,
        workspace.to_owned(),
        stack.backend_config.clone(),
    )
}

impl Vanished {
    /// `old` is the configuration at `start`, and `new` that of the checkout at `root`.
    pub fn between(root: &Path, start: &Commit, old: &Config, new: &Config) -> Result<Self> {
        let discovered = match old.stacks.is_empty() != new.stacks.is_empty() {
            true => stack::root_modules(root, &git::tracked_files(root)?)?,
            false => Vec::new(),
        };
        let bare = |dir: &String| identity(&StackConfig::bare(dir.clone()));
        let code_at_start = || start.paths().filter(|path| stack::is_source_path(path));
        let dirs_at_start: BTreeSet<_> = code_at_start().map(stack::folder_of).collect();
        let mut before: Vec<_> = old.stacks.iter().map(identity).collect();
        if old.stacks.is_empty() {
            let has_backend = |dir: &String| {
                let mut texts = code_at_start()
                    .filter(|path| stack::folder_of(path) == *dir)
                    .map(|path| start.read(path, config::MAX_BYTES));
                texts.any(|text| {
                    text.is_ok_and(|text| String::from_utf8_lossy(&text).contains("backend \""))
                })
            };
            let emptied = dirs_at_start.iter().filter(|dir| !Module::is_in(&root.join(dir)));
            before.extend(
                emptied.filter(|dir| stack::looks_deployed(dir) || has_backend(dir)).map(bare),
            );
            before.extend(discovered.iter().filter(|dir| dirs_at_start.contains(*dir)).map(bare));
        }
        let now: Vec<_> = if new.stacks.is_empty() {
            discovered.iter().map(bare).collect()
        } else {
            new.stacks.iter().map(identity).collect()
        };
        let names: Vec<_> = before
            .iter()
            .filter(|stack| !now.contains(stack))
            .map(|stack| stack.0.clone())
            .collect();
        Ok(Self {
            code_changes: !names.is_empty()
                && git::changed_since(root, &start.id)?
                    .iter()
                    .any(|path| stack::is_source_path(path) || path.contains(".tfvars")),
            earlier: if old.stacks.is_empty() {
                dirs_at_start
            } else {
                before.into_iter().map(|stack| stack.0).collect()
            },
            names,
        })
    }

    /// A first configuration that touches no code only says which stacks there are.
    pub fn finding(&self, new: &Config, is_first_config: bool) -> Option<Found> {
        let names: Vec<_> = self.names.iter().map(|name| code(name)).collect();
        let message = format!(
            "This pull request removes, renames or changes the state of {}. Resources that no stack plans any more are left \
             behind; to remove them, first merge a plan that destroys them.",
            listed(&names, 10)
        );
        let effect =
            if is_first_config && !self.code_changes { Effect::Warn } else { Effect::Approve };
        let digest = crate::digest::of_parts([&new.stacks_digest].into_iter().chain(&self.names));
        (!names.is_empty())
            .then(|| Found { digest: Some(digest), ..Found::new(STACK_VANISHED, effect, message) })
    }

    /// A stack that is new may be one that vanished, under another name.
    pub fn former_names_of(&self, name: &str) -> &[String] {
        if self.earlier.contains(name) { &[] } else { &self.names }
    }
}
