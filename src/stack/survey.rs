//! The repository's code, with each directory read once. No engine is run.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use super::Module;
use super::disk::Disk;
use super::generated::{Expansion, GeneratedUnit};
use super::links::Links;
use super::unit::Unit;
use crate::files;
use crate::freshness::outputs::OutputsRead;
use crate::paths::{
    TERRAGRUNT_FILES, UNIT_FILE, ancestors, is_source_file, is_working_data, joined, name_of,
    parent_dir,
};

pub struct Survey {
    pub(super) disk: Disk,
    /// The committed and staged files.
    pub tracked: Rc<BTreeSet<String>>,
    pub(super) links: Rc<Links>,
    /// The directories that have code, once they have been searched for.
    pub(super) walked: OnceCell<BTreeSet<String>>,
    dirs: RefCell<HashMap<String, Rc<CodeDir>>>,
    /// What the `terragrunt.stack.hcl` in each directory generates.
    expansions: RefCell<HashMap<String, Option<Rc<Expansion>>>>,
    /// The directories in which this run has generated the units.
    generated_in: RefCell<BTreeSet<String>>,
}

pub struct CodeDir {
    pub module: Module,
    pub unit: Option<Unit>,
}

/// The directories whose code makes up one stack, by their paths from the root.
pub struct StackCode {
    pub dirs: BTreeMap<String, Rc<CodeDir>>,
    /// The directories that a plain relative path in that code may start from.
    pub bases: Vec<String>,
    /// The links on the way to those directories.
    pub(super) links: Vec<String>,
}

impl CodeDir {
    fn read(disk: &Disk, dir: &str, generated: Option<Arc<GeneratedUnit>>) -> Self {
        let Ok(mut names) = files::names_in(&disk.root.join(dir)).map(BTreeSet::from_iter) else {
            return Self { module: Module::unlisted(), unit: None };
        };
        for (path, text) in disk.earlier.iter().filter(|(path, _)| parent_dir(path) == dir) {
            let name = name_of(path).to_owned();
            if text.is_some() {
                names.insert(name)
            } else {
                names.remove(&name)
            };
        }
        let unit = TERRAGRUNT_FILES.iter().find(|name| names.contains(**name));
        let code = names.iter().filter(|name| is_source_file(name)).cloned().collect();
        Self {
            module: Module::from_files(code, |name| disk.text(&joined(dir, name))),
            unit: unit.map(|name| Unit::read(disk, dir, name, generated)),
        }
    }

    /// A generated unit as it will be. Whatever an earlier run has left in its directory is not read,
    /// so that every job finds the same stacks to be affected.
    fn foreseen(disk: &Disk, dir: &str, generated: Arc<GeneratedUnit>) -> Self {
        let template = generated.template.as_deref();
        let mut earlier = disk.earlier.clone();
        let text = template.and_then(|template| disk.text(&joined(template, UNIT_FILE)));
        earlier.insert(joined(dir, UNIT_FILE), text);
        Self {
            module: template
                .map(|template| Self::read(disk, template, None).module)
                .unwrap_or_default(),
            unit: Some(Unit::read(
                &Disk { root: disk.root.clone(), earlier },
                dir,
                UNIT_FILE,
                Some(generated),
            )),
        }
    }

    pub fn has_code(&self) -> bool {
        self.module.has_code() || self.unit.is_some()
    }
}

impl Survey {
    /// `links` are the `tracked` files that are symbolic links.
    pub fn new(root: &Path, tracked: BTreeSet<String>, links: &[String]) -> Self {
        Self {
            disk: Disk { root: root.to_owned(), earlier: BTreeMap::new() },
            tracked: Rc::new(tracked),
            links: Rc::new(Links::read(root, links)),
            walked: OnceCell::new(),
            dirs: RefCell::default(),
            expansions: RefCell::default(),
            generated_in: RefCell::default(),
        }
    }

    /// The code as it was when these files had these texts, or did not exist.
    pub fn before(&self, earlier: BTreeMap<String, Option<String>>) -> Result<Self> {
        let edited: BTreeSet<_> = earlier.keys().map(|path| parent_dir(path)).collect();
        let edits_units = earlier.keys().any(|path| path.ends_with(".hcl"));
        self.read_ahead(&self.dirs_with_code()?);
        let mut dirs = self.dirs.borrow().clone();
        dirs.retain(|dir, old| !(edited.contains(dir) || edits_units && old.unit.is_some()));
        Ok(Self {
            disk: Disk { root: self.disk.root.clone(), earlier },
            tracked: self.tracked.clone(),
            links: self.links.clone(),
            walked: OnceCell::from(&self.dirs_with_code()? | &edited),
            dirs: RefCell::new(dirs),
            expansions: RefCell::default(),
            generated_in: RefCell::default(),
        })
    }

    pub fn code_in(&self, dir: &str) -> Rc<CodeDir> {
        if let Some(known) = self.dirs.borrow().get(dir) {
            return known.clone();
        }
        let dir_code = Rc::new(match self.generator_of(dir) {
            Some((expansion, unit)) if !self.is_generated(&unit.stack_dir()) => {
                let mut foreseen = CodeDir::foreseen(&self.disk, dir, unit.clone());
                if let Some(unseen) = foreseen.unit.as_mut().filter(|unit| unit.is_unseen) {
                    unseen.dependencies = expansion.named_in_values(dir, &unit);
                }
                foreseen
            }
            found => CodeDir::read(&self.disk, dir, found.map(|(_, unit)| unit)),
        });
        self.dirs.borrow_mut().insert(dir.to_owned(), dir_code.clone());
        dir_code
    }

    /// Returns `None` if the directory has no `terragrunt.stack.hcl` whose units plangate can list.
    pub(super) fn expansion_in(&self, dir: &str) -> Option<Rc<Expansion>> {
        let mut known = self.expansions.borrow_mut();
        known
            .entry(dir.to_owned())
            .or_insert_with(|| Expansion::of(&self.disk, dir).map(Rc::new))
            .clone()
    }

    fn generator_of(&self, dir: &str) -> Option<(Rc<Expansion>, Arc<GeneratedUnit>)> {
        let above = ancestors(dir).skip(1).filter(|above| !is_working_data(above));
        above.filter_map(|above| self.expansion_in(above)).find_map(|expansion| {
            let unit = expansion.units.get(dir)?.clone();
            Some((expansion, unit))
        })
    }

    pub fn is_generated(&self, stack_dir: &str) -> bool {
        self.generated_in.borrow().contains(stack_dir)
    }

    /// From now on, the units of this stack file are read from their own directories.
    pub fn note_generated(&self, stack_dir: &str) {
        self.generated_in.borrow_mut().insert(stack_dir.to_owned());
        let expansion = self.expansion_in(stack_dir).unwrap_or_default();
        self.dirs.borrow_mut().retain(|dir, _| !expansion.units.contains_key(dir));
    }

    /// Whether the stack's code may use this output of one of its dependencies. Code that names no
    /// output at all must get at their values in some other way, and may use any.
    pub fn may_read_output(&self, dir: &str, name: &str) -> bool {
        let (stack_code, mut read) = (self.stack_code(dir), OutputsRead::default());
        stack_code.modules().for_each(|(_, module)| read.add(module.outputs_read()));
        stack_code.units().for_each(|(_, unit)| read.add(&unit.references.outputs));
        read.includes(name)
            || read.named.is_empty()
            || stack_code.units().any(|(_, unit)| unit.incomplete)
    }

    /// Parsing is most of the time that a large repository takes, so every core does its share.
    pub(super) fn read_ahead(&self, dirs: &BTreeSet<String>) {
        let mut cache = self.dirs.borrow_mut();
        let unread: Vec<_> = dirs
            .iter()
            .filter(|dir| !cache.contains_key(*dir) && self.generator_of(dir).is_none())
            .collect();
        // The parser recurses, and needs as large a stack as the main thread has. Without a pool,
        // each directory is read when it is asked for.
        let Ok(pool) = ThreadPoolBuilder::new().stack_size(8 << 20).build() else { return };
        let disk = &self.disk;
        let read: Vec<_> = pool.install(|| {
            unread.par_iter().map(|dir| ((*dir).clone(), CodeDir::read(disk, dir, None))).collect()
        });
        cache.extend(read.into_iter().map(|(dir, dir_code)| (dir, Rc::new(dir_code))));
    }

    pub fn stack_code(&self, dir: &str) -> StackCode {
        let source = self.code_in(dir).unit.as_ref().and_then(|unit| unit.source.clone());
        let bases: Vec<_> = [dir.to_owned()].into_iter().chain(source).collect();
        let (mut open, mut dirs, mut links) = (bases.clone(), BTreeMap::new(), Vec::new());
        while let Some(dir) = open.pop() {
            // The engine goes on from where a link leads.
            let dir = self.links.follow(&dir, &mut links);
            dirs.entry(dir).or_insert_with_key(|dir| {
                let dir_code = self.code_in(dir);
                open.extend(dir_code.module.local_sources().map(|source| joined(dir, source)));
                dir_code
            });
        }
        StackCode { dirs, bases, links }
    }
}

impl StackCode {
    /// The files that plangate cannot parse. The engine may accept them, and they could refer to
    /// any file or module.
    pub fn unread_files(&self) -> impl Iterator<Item = String> {
        self.modules()
            .flat_map(|(dir, module)| module.unread.iter().map(move |name| joined(dir, name)))
    }

    pub fn modules(&self) -> impl Iterator<Item = (&String, &Module)> {
        self.dirs.iter().map(|(dir, dir_code)| (dir, &dir_code.module))
    }

    pub(super) fn units(&self) -> impl Iterator<Item = (&String, &Unit)> {
        self.dirs.iter().filter_map(|(dir, dir_code)| Some((dir, dir_code.unit.as_ref()?)))
    }
}
