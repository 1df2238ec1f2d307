//! Tells root modules from child modules, examples and fixtures.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::unit::Unit;
use super::{Survey, generated};
use crate::paths::{
    TERRAGRUNT_FILES, ancestors, is_code_path, is_source_path, is_working_data, joined, parent_dir,
    portable,
};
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
        let mut dirs = self.dirs_with_code()?;
        self.read_ahead(&dirs);
        self.put_units_for_stack_files(&mut dirs);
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

    /// A `terragrunt.stack.hcl` stands for the units that it generates, and what those are copied from
    /// is no stack.
    fn put_units_for_stack_files(&self, dirs: &mut BTreeSet<String>) {
        let expanded = dirs.iter().filter_map(|dir| Some((dir.clone(), self.expansion_in(dir)?)));
        let expanded: Vec<_> = expanded.collect();
        let templates: BTreeSet<_> = expanded.iter().flat_map(|(_, all)| &all.templates).collect();
        let needs_values = |dir: &String| {
            let mut texts =
                TERRAGRUNT_FILES.iter().filter_map(|name| self.disk.text(&joined(dir, name)));
            texts.any(|text| generated::needs_values(&text))
                && !self.disk.is_file(&joined(dir, "terragrunt.values.hcl"))
        };
        let is_template = |dir: &String| {
            ancestors(dir)
                .any(|above| templates.iter().any(|template| *template == above && above != "."))
                || needs_values(dir)
        };
        dirs.retain(|dir| expanded.is_empty() || !is_template(dir));
        for (dir, expansion) in &expanded {
            if dirs.remove(dir) {
                dirs.extend(expansion.units.keys().cloned());
            }
        }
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

    pub(super) fn dirs_with_code(&self) -> Result<BTreeSet<String>> {
        if let Some(dirs) = self.walked.get() {
            return Ok(dirs.clone());
        }
        let dirs = self
            .files()?
            .into_iter()
            .filter(|file| is_code_path(file))
            .map(|file| parent_dir(&file));
        Ok(self.walked.get_or_init(|| dirs.collect()).clone())
    }

    /// The files that git does not ignore, and the committed files even where it does.
    pub fn files(&self) -> Result<Vec<String>> {
        let root = &self.disk.root;
        let mut walk = ignore::WalkBuilder::new(root);
        // Hidden directories are searched too, since changes to code that is not planned would go
        // unchecked.
        walk.hidden(false).ignore(false).parents(false).git_global(false).require_git(false);
        walk.filter_entry(|entry| !is_working_data(&entry.file_name().to_string_lossy()));
        let mut files = BTreeSet::clone(&self.tracked);
        for entry in walk.build() {
            let entry = entry.context("cannot search the repository for stacks")?;
            if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
                files.insert(portable(entry.path().strip_prefix(root)?));
            }
        }
        Ok(Vec::from_iter(files))
    }

    /// The type of the `remote_state` in the nearest `root.hcl`, which a unit from a catalog usually includes.
    pub fn backend_above(&self, dir: &str) -> Option<String> {
        let above = ancestors(dir).find(|above| self.disk.is_file(&joined(above, "root.hcl")))?;
        Unit::read(&self.disk, above, "root.hcl", None).backend
    }
}

/// Whether the path is outside the directories that hold modules, examples and fixtures.
pub fn is_deployed(path: &str) -> bool {
    !path.split('/').any(|step| NOT_DEPLOYED.contains(&step))
}
