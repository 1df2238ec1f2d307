//! The repository's code, with each folder read once. No engine is run.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use super::Module;
use super::links::Links;
use super::module::{self, is_source_file};
use super::unit::{self, Unit};
use crate::files;
use crate::paths::{folder_of, joined, name_of};

pub struct Survey {
    pub(super) disk: Disk,
    /// The committed and staged files.
    pub tracked: Rc<BTreeSet<String>>,
    pub(super) links: Rc<Links>,
    /// The folders that have code, once they have been searched for.
    pub(super) walked: OnceCell<BTreeSet<String>>,
    folders: RefCell<HashMap<String, Rc<CodeDir>>>,
}

/// The files on disk, or as they were before a change.
pub(super) struct Disk {
    pub root: PathBuf,
    /// What stands in for a file on disk; `None` for one that did not exist.
    pub earlier: BTreeMap<String, Option<String>>,
}

pub struct CodeDir {
    pub module: Module,
    pub unit: Option<Unit>,
}

/// The folders whose code makes up one stack, by their paths from the root.
pub struct Reach {
    pub folders: BTreeMap<String, Rc<CodeDir>>,
    /// What a plain relative path in that code counts from.
    pub bases: Vec<String>,
    /// The links on the way to those folders.
    pub(super) links: Vec<String>,
}

impl Disk {
    pub fn text(&self, path: &str) -> Option<String> {
        let on_disk = || files::read_text(&self.root.join(path), module::MAX_FILE_BYTES).ok();
        self.earlier.get(path).cloned().unwrap_or_else(on_disk)
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.earlier.get(path).map_or_else(|| self.root.join(path).is_file(), Option::is_some)
    }

    fn folder(&self, dir: &str) -> CodeDir {
        let Ok(mut names) = files::names_in(&self.root.join(dir)).map(BTreeSet::from_iter) else {
            return CodeDir { module: Module::unlisted(), unit: None };
        };
        for (path, text) in self.earlier.iter().filter(|(path, _)| folder_of(path) == dir) {
            let name = name_of(path).to_owned();
            if text.is_some() {
                names.insert(name)
            } else {
                names.remove(&name)
            };
        }
        let unit = unit::FILES.iter().find(|name| names.contains(**name));
        let code = names.iter().filter(|name| is_source_file(name)).cloned().collect();
        CodeDir {
            module: Module::of(code, |name| self.text(&joined(dir, name))),
            unit: unit.map(|name| Unit::read(self, dir, name)),
        }
    }
}

impl CodeDir {
    pub fn has_code(&self) -> bool {
        self.module.has_code() || self.unit.is_some()
    }
}

impl Survey {
    /// `links` are those of the `tracked` files that are symbolic links.
    pub fn new(root: &Path, tracked: BTreeSet<String>, links: &[String]) -> Self {
        Self {
            disk: Disk { root: root.to_owned(), earlier: BTreeMap::new() },
            tracked: Rc::new(tracked),
            links: Rc::new(Links::read(root, links)),
            walked: OnceCell::new(),
            folders: RefCell::default(),
        }
    }

    /// The code as it was when these files had these texts, or did not exist.
    pub fn before(&self, earlier: BTreeMap<String, Option<String>>) -> Result<Self> {
        let edited: BTreeSet<_> = earlier.keys().map(|path| folder_of(path)).collect();
        let edits_units = earlier.keys().any(|path| path.ends_with(".hcl"));
        self.read_ahead(&self.dirs_with_code()?);
        let mut folders = self.folders.borrow().clone();
        folders.retain(|dir, old| !(edited.contains(dir) || edits_units && old.unit.is_some()));
        Ok(Self {
            disk: Disk { root: self.disk.root.clone(), earlier },
            tracked: self.tracked.clone(),
            links: self.links.clone(),
            walked: OnceCell::from(&self.dirs_with_code()? | &edited),
            folders: RefCell::new(folders),
        })
    }

    pub fn folder(&self, dir: &str) -> Rc<CodeDir> {
        if let Some(known) = self.folders.borrow().get(dir) {
            return known.clone();
        }
        let folder = Rc::new(self.disk.folder(dir));
        self.folders.borrow_mut().insert(dir.to_owned(), folder.clone());
        folder
    }

    /// Parsing is most of the time that a large repository takes, so every core does its share.
    pub(super) fn read_ahead(&self, dirs: &BTreeSet<String>) {
        let mut folders = self.folders.borrow_mut();
        let unread: Vec<_> = dirs.iter().filter(|dir| !folders.contains_key(*dir)).collect();
        // The parser recurses, and needs as large a stack as the main thread has. Without a pool,
        // each directory is read when it is asked for.
        let Ok(pool) = ThreadPoolBuilder::new().stack_size(8 << 20).build() else { return };
        let disk = &self.disk;
        let read: Vec<_> = pool
            .install(|| unread.par_iter().map(|dir| ((*dir).clone(), disk.folder(dir))).collect());
        folders.extend(read.into_iter().map(|(dir, folder)| (dir, Rc::new(folder))));
    }

    pub fn reach(&self, dir: &str) -> Reach {
        let source = self.folder(dir).unit.as_ref().and_then(|unit| unit.source.clone());
        let bases: Vec<_> = [dir.to_owned()].into_iter().chain(source).collect();
        let (mut open, mut folders, mut links) = (bases.clone(), BTreeMap::new(), Vec::new());
        while let Some(dir) = open.pop() {
            // The engine goes on from where a link leads.
            let dir = self.links.follow(&dir, &mut links);
            folders.entry(dir).or_insert_with_key(|dir| {
                let folder = self.folder(dir);
                open.extend(folder.module.local_sources().map(|source| joined(dir, source)));
                folder
            });
        }
        Reach { folders, bases, links }
    }
}

impl Reach {
    /// Code that the engine may well accept, but that could name any file or module unseen.
    pub fn unread_files(&self) -> impl Iterator<Item = String> {
        self.modules()
            .flat_map(|(dir, module)| module.unread.iter().map(move |name| joined(dir, name)))
    }

    pub fn modules(&self) -> impl Iterator<Item = (&String, &Module)> {
        self.folders.iter().map(|(dir, folder)| (dir, &folder.module))
    }

    pub(super) fn units(&self) -> impl Iterator<Item = (&String, &Unit)> {
        self.folders.iter().filter_map(|(dir, folder)| Some((dir, folder.unit.as_ref()?)))
    }
}
