//! Tells root modules from child modules, examples and fixtures.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::module::is_source_file;
use super::{Survey, unit};
use crate::paths::{is_working_data, joined, name_of, parent_dir, portable};
use crate::report::StackReason;

/// Code in these directories is a stack only if it has a backend. `test` is not listed, since it is
/// often an environment.
const NOT_DEPLOYED: [&str; 8] =
    ["modules", "_modules", "examples", "example", "tests", "testdata", "fixtures", "fixture"];

/// The blocks that create no resources.
const SETTINGS: [&str; 6] = ["terraform", "provider", "variable", "locals", "local", "data"];

impl Survey {
    /// Each stack's directory, with the reason why it counts as a stack.
    pub fn roots(&self) -> Result<BTreeMap<String, StackReason>> {
        self.roots_after_change(|_| false)
    }

    /// `was_stack` says whether a directory was a stack before the change.
    pub fn roots_after_change(
        &self,
        was_stack: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, StackReason>> {
        let dirs = self.dirs_with_code()?;
        self.read_ahead(&dirs);
        let included: BTreeSet<_> = dirs
            .iter()
            .flat_map(|dir| self.code_in(dir).unit.as_ref().map(|unit| unit.includes.clone()))
            .flatten()
            .collect();
        // A link that the change itself makes was not there before it.
        let shared = self.links.shared_files(|link| {
            is_source_path(link) && is_deployed(link) && !self.disk.earlier.contains_key(link)
        });
        let reason = |dir: &String| {
            let dir_code = self.code_in(dir);
            let is_deployed = is_deployed(dir);
            match &dir_code.unit {
                Some(unit) if unit.is_runnable || dir_code.module.has_code() => {
                    let is_parent =
                        included.contains(&unit.configs[0]) && !dir_code.module.has_code();
                    (is_deployed && !is_parent).then_some(StackReason::Unit)
                }
                // The change may have removed its last resource, and that destroy must be planned.
                _ if dir_code.module.backend.is_some() && was_stack(dir) => {
                    Some(StackReason::Backend)
                }
                _ if self.only_holds_link_targets(dir, &shared) => None,
                _ if dir_code.module.backend.is_some() => Some(StackReason::Backend),
                _ => (is_deployed && dir_code.module.has_code()).then_some(StackReason::NotCalled),
            }
        };
        let mut roots: BTreeMap<_, _> =
            dirs.iter().filter_map(|dir| Some((dir.clone(), reason(dir)?))).collect();
        let (mut open, mut called, mut wrapped) =
            (Vec::from_iter(roots.keys().cloned()), BTreeSet::new(), BTreeSet::new());
        while let Some(dir) = open.pop() {
            let (dir_code, mut stack_code) = (self.code_in(&dir), self.stack_code(&dir));
            stack_code.dirs.remove(&dir);
            called.extend(stack_code.dirs.into_keys());
            let Some(unit) = &dir_code.unit else { continue };
            wrapped.extend(unit.source.clone());
            for needed in &unit.dependencies {
                if !roots.contains_key(needed) && self.code_in(needed).unit.is_some() {
                    roots.insert(needed.clone(), StackReason::Unit);
                    open.push(needed.clone());
                }
            }
        }
        roots.retain(|dir, reason| match reason {
            StackReason::NotCalled => !called.contains(dir),
            // Terragrunt fills in the backend of the module that it wraps.
            StackReason::Backend => !wrapped.contains(dir),
            StackReason::Unit | StackReason::Listed => true,
        });
        Ok(roots)
    }

    /// Whether the directory exists only so that other directories can link to its files. A
    /// directory that could have resources in its own state is always a stack.
    fn only_holds_link_targets(&self, dir: &str, shared: &BTreeSet<String>) -> bool {
        let module = &self.code_in(dir).module;
        let is_shared = |name: &String| shared.contains(&joined(dir, name));
        if !module.files.iter().any(is_shared) {
            return false;
        }
        let is_setting =
            |block: &String| SETTINGS.contains(&block.split(' ').next().unwrap_or_default());
        let has_state = module.backend.is_some()
            || ["terraform.tfstate", "terraform.tfstate.d"]
                .iter()
                .any(|name| self.disk.root.join(dir).join(name).exists());
        let has_only_settings = !module.incomplete && module.texts.keys().all(is_setting);
        match (has_state, module.files.iter().all(is_shared)) {
            (false, true) => true,
            (false, false) | (true, true) => has_only_settings,
            (true, false) => false,
        }
    }

    /// Committed files count even where git is told to ignore them.
    pub(super) fn dirs_with_code(&self) -> Result<BTreeSet<String>> {
        if let Some(dirs) = self.walked.get() {
            return Ok(dirs.clone());
        }
        let root = &self.disk.root;
        let mut walk = ignore::WalkBuilder::new(root);
        // Hidden directories are searched too, since changes to code that is not planned would go
        // unchecked.
        walk.hidden(false).ignore(false).parents(false).git_global(false).require_git(false);
        walk.filter_entry(|entry| !is_working_data(&entry.file_name().to_string_lossy()));
        let committed = self.tracked.iter().filter(|file| is_code_path(file));
        let mut dirs: BTreeSet<_> = committed.map(|file| parent_dir(file)).collect();
        for entry in walk.build() {
            let entry = entry.context("cannot search the repository for stacks")?;
            if is_code_path(&entry.file_name().to_string_lossy()) {
                dirs.insert(parent_dir(&portable(entry.path().strip_prefix(root)?)));
            }
        }
        Ok(self.walked.get_or_init(|| dirs).clone())
    }
}

fn is_deployed(path: &str) -> bool {
    !path.split('/').any(|step| NOT_DEPLOYED.contains(&step))
}

/// Whether a path from the repository root is a Terraform or OpenTofu source file.
pub fn is_source_path(path: &str) -> bool {
    is_source_file(name_of(path)) && !is_working_data(path)
}

/// Whether the path is a source file, or a file that makes its directory a Terragrunt unit.
pub fn is_code_path(path: &str) -> bool {
    is_source_path(path) || (unit::FILES.contains(&name_of(path)) && !is_working_data(path))
}
