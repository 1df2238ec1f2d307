//! Digests of the code that `init` fetched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Module;
use super::sources::{digests, files_in};
use crate::digest;
use crate::freshness::Digests;
use crate::paths::is_source_path;

/// A digest of each module that was downloaded or that the code does not show, by its address.
/// `installed_dirs` has the directory of each module call.
pub fn modules(dir: &Path, installed_dirs: &BTreeMap<String, PathBuf>) -> Result<Digests> {
    // `installed_dirs` also has modules that the code no longer calls.
    let (mut found, mut open) = (Digests::new(), vec![(String::new(), dir.to_owned(), false)]);
    while let Some((prefix, module_dir, is_fetched)) = open.pop() {
        let module = Module::read(&module_dir);
        let installed = installed_dirs.keys().filter_map(|key| key.strip_prefix(&prefix));
        let hidden = installed
            .filter(|call| module.hides_calls() && !call.is_empty() && !call.contains('.'));
        for call in BTreeSet::from_iter(module.calls().chain(hidden)) {
            let key = format!("{prefix}{call}");
            let Some(module_dir) = installed_dirs.get(&key) else { continue };
            let is_fetched = is_fetched || module.local_source(call).is_none();
            if is_fetched {
                found.insert(
                    format!("module.{}", key.replace('.', ".module.")),
                    digest_of_module(module_dir)?,
                );
            }
            open.push((format!("{key}."), module_dir.clone(), is_fetched));
        }
    }
    Ok(found)
}

/// Covers only the code and the templates, since a module may write other files into its own
/// directory.
pub fn digest_of_module(module_dir: &Path) -> Result<String> {
    let paths = files_in(ignore::WalkBuilder::new(module_dir).standard_filters(false), module_dir)?
        .into_iter();
    let kept =
        paths.filter(|path| (is_source_path(path) && !path.contains('/')) || path.ends_with("tpl"));
    Ok(digest::of_parts(
        digests(module_dir, kept)?.iter().flat_map(|(path, digest)| [path, digest]),
    ))
}
