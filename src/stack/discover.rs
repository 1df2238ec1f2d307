//! Finds the root modules of a repository that lists none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};

use super::module::is_source_file;
use super::{Module, portable};

/// Code in these is a stack only if it has a backend. `test` is often an environment.
const NOT_DEPLOYED: [&str; 6] = ["modules", "examples", "example", "tests", "testdata", "fixtures"];

const NOT_CODE: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];

/// Folders with a backend, and those with code that no stack calls as a module. Sorted.
/// `tracked` files count even where git is told to ignore them.
pub fn root_modules(root: &Path, tracked: &[String]) -> Result<Vec<String>> {
    let modules = modules(root, tracked)?;
    let mut candidates: Vec<_> = modules.keys().cloned().collect();
    candidates.retain(|dir| modules[dir].backend.is_some() || looks_deployed(dir));
    let mut called = BTreeSet::new();
    let mut callers = candidates.clone();
    while let Some(dir) = callers.pop() {
        let sources = modules.get(&dir).into_iter().flat_map(Module::local_sources);
        let folders = sources.map(|source| portable(&Path::new(&dir).join(source)));
        callers.extend(folders.filter(|folder| called.insert(folder.clone())));
    }
    candidates.retain(|dir| modules[dir].backend.is_some() || !called.contains(dir));
    Ok(candidates)
}

pub fn looks_deployed(dir: &str) -> bool {
    !dir.split('/').any(|step| NOT_DEPLOYED.contains(&step))
}

/// For a path from the repository root.
pub fn is_source_path(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(is_source_file)
        && !path.split('/').any(|step| NOT_CODE.contains(&step))
}

fn modules(root: &Path, tracked: &[String]) -> Result<BTreeMap<String, Module>> {
    let mut walk = ignore::WalkBuilder::new(root);
    // Hidden folders are searched too: code that is not planned would pass unseen.
    walk.hidden(false).ignore(false).parents(false).git_global(false).require_git(false);
    walk.filter_entry(|entry| !NOT_CODE.iter().any(|name| entry.file_name() == *name));
    let walked = walk.build().map(|entry| entry.map(ignore::DirEntry::into_path));
    let tracked = tracked.iter().filter(|file| is_source_path(file));
    let mut modules = BTreeMap::new();
    for file in walked.chain(tracked.map(|file| Ok(root.join(file)))) {
        let file = file.context("cannot search the repository for stacks")?;
        if file.file_name().is_some_and(|name| is_source_file(&name.to_string_lossy()))
            && file.is_file()
            && let Some(folder) = file.parent()
        {
            let dir = portable(folder.strip_prefix(root)?);
            modules.entry(dir).or_insert_with(|| Module::read(folder));
        }
    }
    Ok(modules)
}
