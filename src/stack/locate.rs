//! Finds the block that a resource comes from.

use std::collections::HashMap;
use std::path::Path;

use super::Module;
use super::module::{MAX_FILE_BYTES, is_source_file};
use crate::git::Commit;
use crate::paths::{joined, name_of, parent_dir};
use crate::report::Location;
use crate::{address, files};

/// Caches the modules, so that each directory is read once.
pub struct Locator<'a> {
    read: Box<dyn Fn(&str) -> Module + 'a>,
    modules: HashMap<String, Module>,
}

impl<'a> Locator<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { read: Box::new(|dir| Module::read(&root.join(dir))), modules: HashMap::new() }
    }

    /// Reads the code of an earlier commit. A file that cannot be read has no blocks.
    pub fn in_commit(commit: &'a Commit) -> Self {
        let read = |dir: &str| {
            let is_here = |path: &&str| parent_dir(path) == dir && is_source_file(name_of(path));
            let paths: Vec<_> = commit.paths().filter(is_here).map(str::to_owned).collect();
            let contents =
                commit.read_all(&Vec::from_iter(&paths), MAX_FILE_BYTES).unwrap_or_default();
            let names = paths.iter().map(|path| name_of(path));
            let by_name: HashMap<_, _> = names.clone().zip(contents).collect();
            Module::from_files(names.map(str::to_owned).collect(), |name| {
                Some(files::decode_lossy(by_name.get(name)?.as_ref()?).into_owned())
            })
        };
        Self { read: Box::new(read), modules: HashMap::new() }
    }

    pub fn main_file(&mut self, dir: &str) -> Option<String> {
        let files = &self.module(dir).files;
        files
            .iter()
            .find(|name| name.starts_with("main."))
            .or(files.first())
            .map(|name| joined(dir, name))
    }

    /// For a resource in a remote module, returns the `module` block that calls that module.
    pub fn find(&mut self, dir: &str, address: &str) -> Option<Location> {
        let (dir, block) = self.block_of(dir, address);
        self.place(&dir, &block)
    }

    pub fn has_prevent_destroy(&mut self, dir: &str, address: &str) -> bool {
        let (dir, block) = self.block_of(dir, address);
        self.module(&dir).protected.contains(&block)
    }

    /// The directory and the name of the block, or of the call of the remote module that has it.
    fn block_of(&mut self, dir: &str, address: &str) -> (String, String) {
        let block = address::block(address);
        let (mut dir, mut rest) = (dir.to_owned(), block.as_str());
        while let Some((name, within)) =
            rest.strip_prefix("module.").and_then(|call| call.split_once('.'))
        {
            let source = self.module(&dir).local_source(name).map(|source| joined(&dir, source));
            match source.filter(|source| !source.starts_with("..")) {
                Some(source) => (dir, rest) = (source, within),
                None => return (dir, format!("module.{name}")),
            }
        }
        (dir, rest.to_owned())
    }

    fn place(&mut self, dir: &str, block: &str) -> Option<Location> {
        let place = self.module(dir).places.get(block)?;
        Some(Location { file: joined(dir, &place.file), line: place.line })
    }

    fn module(&mut self, dir: &str) -> &Module {
        self.modules.entry(dir.to_owned()).or_insert_with(|| (self.read)(dir))
    }
}
