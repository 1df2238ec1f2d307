//! Finds the block that a resource comes from.

use std::collections::HashMap;
use std::path::Path;

use super::Module;
use crate::address;
use crate::paths::joined;
use crate::report::Location;

/// Caches the modules, so that each directory is read once.
pub struct Locator<'a> {
    read: Box<dyn Fn(&str) -> Module + 'a>,
    modules: HashMap<String, Module>,
}

impl<'a> Locator<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { read: Box::new(|dir| Module::read(&root.join(dir))), modules: HashMap::new() }
    }

    /// Reads other code than the checkout's. `files_in` gives the name and the text of each of a
    /// directory's source files.
    pub fn reading(files_in: impl Fn(&str) -> HashMap<String, String> + 'a) -> Self {
        let read = move |dir: &str| {
            let files = files_in(dir);
            Module::from_files(files.keys().cloned().collect(), |name| files.get(name).cloned())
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
