//! The repository's files at one revision.

use std::collections::BTreeSet;

use crate::files;
use crate::paths::{is_source_file, joined, name_of, parent_dir};
use crate::stack::Survey;
use crate::stack::module::is_override_file;

/// The repository's files, as they are in the checkout or as they were at an earlier commit.
#[derive(Clone, Copy)]
pub struct Revision<'r> {
    pub survey: &'r Survey,
    pub earlier: Option<Earlier<'r>>,
}

#[derive(Clone, Copy)]
pub struct Earlier<'r> {
    /// The paths that differ from the checkout.
    pub changed: &'r [String],
    /// Reads a file of that commit, following links.
    pub read: &'r dyn Fn(&str) -> Option<String>,
}

impl Revision<'_> {
    /// The names and texts of a module's files, in the order in which the engine merges them.
    pub(super) fn source_files(&self, dir: &str) -> Vec<(String, String)> {
        let names = self.names_in(dir).into_iter().filter(|name| is_source_file(name));
        let mut files: Vec<_> = names
            .filter_map(|name| Some((name.clone(), self.text(&joined(dir, &name))?)))
            .collect();
        // OpenTofu reads `main.tofu` in place of `main.tf`.
        let tofu_files = files.iter().filter(|(name, _)| name.contains(".tofu"));
        let hidden: Vec<_> = tofu_files.map(|(name, _)| name.replace(".tofu", ".tf")).collect();
        files.retain(|(name, _)| !hidden.contains(name));
        files.sort_by_key(|(name, _)| is_override_file(name));
        files
    }

    pub(super) fn text(&self, path: &str) -> Option<String> {
        let mut passed = Vec::new();
        let real = self.survey.links.follow(path, &mut passed);
        let is_changed = |changed: &String| *changed == real || passed.contains(changed);
        match self.earlier.filter(|earlier| earlier.changed.iter().any(is_changed)) {
            Some(earlier) => (earlier.read)(path),
            None => self.survey.disk.text(path),
        }
    }

    /// May include files that this revision does not have.
    pub(super) fn names_in(&self, dir: &str) -> BTreeSet<String> {
        let real = self.survey.links.follow(dir, &mut Vec::new());
        let changed = self.earlier.iter().flat_map(|earlier| earlier.changed);
        let changed = changed.filter(|path| parent_dir(path) == real);
        let on_disk = files::names_in(&self.survey.disk.root.join(dir)).unwrap_or_default();
        on_disk.into_iter().chain(changed.map(|path| name_of(path).to_owned())).collect()
    }
}
