//! Finds the root modules of a repository that lists none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};

use super::module::is_source_file;
use super::{Module, portable};

/// Code in these is a stack only if it has a backend.
const NOT_DEPLOYED: [&str; 7] =
    ["modules", "examples", "example", "test", "tests", "testdata", "fixtures"];

/// Folders with a backend, and those with code that nothing calls as a module. Sorted.
pub fn root_modules(root: &Path) -> Result<Vec<String>> {
    let mut modules = BTreeMap::new();
    let mut walk = ignore::WalkBuilder::new(root);
    // Hidden folders are searched too: code that is not planned would pass unseen.
    walk.hidden(false).ignore(false).parents(false).git_global(false).require_git(false);
    walk.filter_entry(|entry| {
        ![".git", ".terraform", ".terragrunt-cache"].iter().any(|name| entry.file_name() == *name)
    });
    for entry in walk.build() {
        let entry = entry.context("cannot search the repository for stacks")?;
        if is_source_file(&entry.file_name().to_string_lossy())
            && let Some(folder) = entry.path().parent()
        {
            let dir = portable(folder.strip_prefix(root)?);
            modules.entry(dir).or_insert_with(|| Module::read(folder));
        }
    }
    let called: BTreeSet<String> = modules
        .iter()
        .flat_map(|(dir, module)| {
            module.local_sources().map(move |source| portable(&Path::new(dir).join(source)))
        })
        .collect();
    let is_root = |dir: &String, module: &Module| {
        let set_aside = dir.split('/').any(|step| NOT_DEPLOYED.contains(&step));
        module.backend.is_some() || !(set_aside || called.contains(dir))
    };
    Ok(modules
        .into_iter()
        .filter(|(dir, module)| is_root(dir, module))
        .map(|(dir, _)| dir)
        .collect())
}
