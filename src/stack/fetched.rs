//! Digests of the code that `init` fetched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::sources::{digests, files_in};
use super::{Module, is_source_path};
use crate::digest;
use crate::freshness::Digests;

/// A digest of each module that was fetched or that the code does not show, by its address.
/// `folders` has where each call was installed.
pub fn modules(dir: &Path, folders: &BTreeMap<String, PathBuf>) -> Result<Digests> {
    // `folders` keeps modules that the code no longer calls.
    let (mut found, mut open) = (Digests::new(), vec![(String::new(), dir.to_owned(), false)]);
    while let Some((prefix, folder, is_fetched)) = open.pop() {
        let module = Module::read(&folder);
        let installed = folders.keys().filter_map(|key| key.strip_prefix(&prefix));
        let hidden = installed
            .filter(|call| module.hides_calls() && !call.is_empty() && !call.contains('.'));
        for call in BTreeSet::from_iter(module.calls().chain(hidden)) {
            let key = format!("{prefix}{call}");
            let Some(folder) = folders.get(&key) else { continue };
            let is_fetched = is_fetched || module.local_source(call).is_none();
            if is_fetched {
                found.insert(
                    format!("module.{}", key.replace('.', ".module.")),
                    digest_of_module(folder)?,
                );
            }
            open.push((format!("{key}."), folder.clone(), is_fetched));
        }
    }
    Ok(found)
}

/// Its code and templates. A module may write other files into its own folder.
pub fn digest_of_module(folder: &Path) -> Result<String> {
    let paths =
        files_in(ignore::WalkBuilder::new(folder).standard_filters(false), folder)?.into_iter();
    let kept =
        paths.filter(|path| (is_source_path(path) && !path.contains('/')) || path.ends_with("tpl"));
    Ok(digest::of_parts(digests(folder, kept)?.iter().flat_map(|(path, digest)| [path, digest])))
}
