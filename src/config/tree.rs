//! Where a configuration and the files that it names are read from.

use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};

use crate::{files, paths};

pub const MAX_BYTES: u64 = files::MIB;

/// A repository's files at one moment. Paths are from its root, with `/`.
pub trait Tree {
    fn names_in_root(&self) -> Result<Vec<String>>;

    /// The file at `path`, or every file below it.
    fn files_under(&self, path: &str) -> Result<Vec<String>>;

    /// A symbolic link is an error: it could lead to a secret, and git does not follow it.
    fn read(&self, path: &str) -> Result<Vec<u8>>;

    fn text(&self, path: &str) -> Result<String> {
        let bytes = self.read(path)?;
        Ok(files::decode(&bytes).with_context(|| format!("cannot read {path}"))?.into_owned())
    }
}

/// The files on disk below a root that has no links in its own path.
pub struct Checkout<'a>(pub &'a Path);

impl Tree for Checkout<'_> {
    fn names_in_root(&self) -> Result<Vec<String>> {
        files::names_in(self.0)
    }

    fn files_under(&self, path: &str) -> Result<Vec<String>> {
        let mut found = Vec::new();
        let mut walk = ignore::WalkBuilder::new(self.0.join(path));
        walk.standard_filters(false)
            .filter_entry(|entry| !paths::is_working_data(&entry.file_name().to_string_lossy()));
        for entry in self.0.join(path).exists().then(|| walk.build()).into_iter().flatten() {
            let entry = entry.with_context(|| format!("cannot list {path}"))?;
            if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
                found.push(paths::portable(entry.path().strip_prefix(self.0)?));
            }
        }
        Ok(found)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let file = self.0.join(path);
        let has_link = file.ancestors().take_while(|step| *step != self.0).any(Path::is_symlink);
        ensure!(!has_link, "{path} is a symbolic link; put the file itself inside the repository");
        ensure!(file.exists(), "cannot read {path}: there is no such file");
        files::read(&file, MAX_BYTES)
    }
}

/// Checks that the path stays inside the repository, and returns it in the form that a [`Tree`]
/// takes.
pub(super) fn inside(path: &str, key: &str) -> Result<String> {
    let is_inside = Path::new(path)
        .components()
        .all(|step| matches!(step, Component::Normal(_) | Component::CurDir));
    ensure!(is_inside, "`{key}` must be a path inside the repository, relative to its root");
    Ok(paths::portable(Path::new(path)))
}
