//! Finds the block that a resource comes from.

use std::collections::HashMap;
use std::path::Path;

use super::Module;
use crate::address;
use crate::paths::joined;
use crate::report::Location;

/// Caches the modules, so that each directory is read once.
pub struct Locator<'a> {
    root: &'a Path,
    modules: HashMap<String, Module>,
}

impl<'a> Locator<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, modules: HashMap::new() }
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
        let block = address::block(address);
        let (mut dir, mut rest) = (dir.to_owned(), block.as_str());
        while let Some((name, within)) =
            rest.strip_prefix("module.").and_then(|call| call.split_once('.'))
        {
            let source = self.module(&dir).local_source(name).map(|source| joined(&dir, source));
            match source.filter(|source| !source.starts_with("..")) {
                Some(source) => (dir, rest) = (source, within),
                None => return self.place(&dir, &format!("module.{name}")),
            }
        }
        self.place(&dir, rest)
    }

    fn place(&mut self, dir: &str, block: &str) -> Option<Location> {
        let place = self.module(dir).places.get(block)?;
        Some(Location { file: joined(dir, &place.file), line: place.line })
    }

    fn module(&mut self, dir: &str) -> &Module {
        self.modules.entry(dir.to_owned()).or_insert_with(|| Module::read(&self.root.join(dir)))
    }
}
