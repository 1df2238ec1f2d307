//! Digests of the files that a stack's plan is made from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use globset::GlobBuilder;
use serde::Deserialize;

use super::module::source_files;
use super::references::{Reference, References};
use super::{Module, Stack, folder_of, is_source_path, portable, variables};
use crate::freshness::{Digests, Sources};
use crate::plan::MAX_BYTES;
use crate::{digest, files};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

const NEVER_INPUTS: [&str; 4] = [".git", ".terraform", ".terragrunt-cache", ".plangate"];

fn joined(dir: &str, path: &str) -> String {
    portable(&Path::new(dir).join(path))
}

/// Before `init`. `given` are the variable and backend files, from the stack's folder.
pub fn read(root: &Path, stack: &Stack, given: &[String], tracked: &[String]) -> Result<Sources> {
    let (mut dirs, mut references) = (BTreeSet::new(), Vec::new());
    let mut open = vec![stack.dir.clone()];
    while let Some(dir) = open.pop() {
        if dirs.insert(dir.clone()) {
            let module = Module::read(&root.join(&dir));
            open.extend(module.local_sources().map(|source| joined(&dir, source)));
            references.extend(
                module.references.found.into_iter().map(|reference| (dir.clone(), reference)),
            );
        }
    }
    let named: BTreeSet<_> = given
        .iter()
        .map(|file| joined(&stack.dir, file))
        .chain(automatic(root, &stack.dir))
        .collect();
    let texts = named
        .iter()
        .flat_map(|file| variables::settings_in(&root.join(file)))
        .flat_map(|(_, texts)| texts);
    references.extend(texts.map(|text| {
        (stack.dir.clone(), Reference { literal: Some(text), ..Reference::default() })
    }));
    let mut search = Search {
        root,
        dir: &stack.dir,
        tracked: tracked.iter().map(String::as_str).collect(),
        named,
        patterns: stack.watch.iter().cloned().collect(),
    };
    references.iter().for_each(|(module, reference)| search.add(module, reference));
    // A template may read files too.
    for file in search.files()? {
        let mut inside = References::default();
        files::read_text(&root.join(file), files::MIB)
            .iter()
            .filter(|text| text.contains("file("))
            .for_each(|text| inside.add_template(text));
        inside
            .found
            .iter()
            .filter(|reference| reference.is_read)
            .for_each(|reference| search.add(&stack.dir, reference));
    }
    let lock_file = joined(&stack.dir, LOCK_FILE);
    let mut lock_files = vec![digest_of(&root.join(&lock_file))?];
    // One that an earlier `init` left here is in no other checkout.
    lock_files.extend((!search.tracked.contains(lock_file.as_str())).then_some(None));
    of(
        root,
        &stack.dir,
        dirs,
        search.named,
        Sources {
            patterns: search.patterns.into_iter().collect(),
            lock_files,
            ..Sources::default()
        },
    )
}

/// Turns what the code names into files and patterns.
struct Search<'s> {
    root: &'s Path,
    dir: &'s str,
    tracked: BTreeSet<&'s str>,
    named: BTreeSet<String>,
    patterns: BTreeSet<String>,
}

impl Search<'_> {
    /// What is read for sure counts whether or not git has it, and even if it only appears later.
    fn add(&mut self, module: &str, Reference { from_module, glob, literal, is_read }: &Reference) {
        let base = if *from_module { module } else { self.dir };
        let pattern = || {
            Some(joined(&globset::escape(base), glob))
                .filter(|pattern| files::stays_inside(pattern))
        };
        let Some(literal) = literal else {
            if *is_read {
                self.patterns.extend(pattern());
            } else if let Some(pattern) = pattern().and_then(|pattern| matcher(&pattern).ok()) {
                self.named.extend(
                    self.tracked
                        .iter()
                        .filter(|file| pattern.is_match(file))
                        .map(|file| (*file).to_owned()),
                );
            }
            return;
        };
        let path = joined(base, literal);
        if literal.is_empty() || !files::stays_inside(&path) {
            return;
        }
        if self.tracked.contains(path.as_str()) || (*is_read && self.root.join(&path).is_file()) {
            self.named.insert(path);
        } else if *is_read && !self.root.join(&path).exists() {
            self.patterns.extend(pattern());
        } else if literal.contains('/') && !Module::is_in(&self.root.join(&path)) {
            let folder = format!("{path}/");
            let below =
                self.tracked.range(folder.as_str()..).take_while(|file| file.starts_with(&folder));
            self.named.extend(below.map(|file| (*file).to_owned()));
        }
    }

    fn files(&self) -> Result<Vec<String>> {
        let matched = self
            .patterns
            .iter()
            .map(|pattern| matching(self.root, pattern))
            .collect::<Result<Vec<_>>>()?;
        Ok(self.named.iter().cloned().chain(matched.into_iter().flatten()).collect())
    }
}

/// The same places as they are now. Downloaded modules and the stack's settings stay as they were.
pub fn again(root: &Path, dir: &str, planned: &Sources) -> Result<Sources> {
    let dirs = planned.code.keys().map(|path| folder_of(path)).collect();
    let lock_files = vec![digest_of(&root.join(dir).join(LOCK_FILE))?];
    of(
        root,
        dir,
        dirs,
        planned.inputs.keys().cloned().collect(),
        Sources { lock_files, ..planned.clone() },
    )
}

fn of(
    root: &Path,
    dir: &str,
    dirs: BTreeSet<String>,
    mut inputs: BTreeSet<String>,
    rest: Sources,
) -> Result<Sources> {
    let code = dirs
        .iter()
        .flat_map(|dir| source_files(&root.join(dir)).into_iter().map(|name| joined(dir, &name)));
    let texts = |dir: &String| {
        let texts = Module::read(&root.join(dir)).texts.into_iter();
        texts
            .map(|(block, text)| (format!("{dir}\n{block}"), digest::of_parts([text])))
            .collect::<Vec<_>>()
    };
    let blocks = dirs.iter().flat_map(texts).collect();
    inputs.extend(automatic(root, dir));
    for pattern in &rest.patterns {
        inputs.extend(matching(root, pattern)?);
    }
    let code = digests(root, code)?;
    inputs.retain(|path| {
        !code.contains_key(path) && !path.ends_with(LOCK_FILE) && !path.contains(".tfstate")
    });
    Ok(Sources { code, blocks, inputs: digests(root, inputs)?, ..rest })
}

fn automatic(root: &Path, dir: &str) -> Vec<String> {
    variables::automatic_files(&root.join(dir)).iter().map(|name| joined(dir, name)).collect()
}

pub fn matcher(pattern: &str) -> Result<globset::GlobMatcher> {
    Ok(GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher())
}

/// Files that git ignores are left out: no other checkout would have them.
fn matching(root: &Path, pattern: &str) -> Result<Vec<String>> {
    // The engine reports a pattern of its own that is broken.
    let Ok(matcher) = matcher(pattern) else { return Ok(Vec::new()) };
    let fixed: Vec<_> =
        pattern.split('/').take_while(|step| !step.contains(['*', '?', '[', '{'])).collect();
    let mut walk = ignore::WalkBuilder::new(root.join(fixed.join("/")));
    walk.hidden(false).ignore(false).git_global(false).require_git(false);
    walk.max_depth(
        (!pattern.contains("**") && fixed.len() < pattern.split('/').count())
            .then(|| pattern.split('/').count() - fixed.len()),
    );
    walk.filter_entry(|entry| !NEVER_INPUTS.iter().any(|name| entry.file_name() == *name));
    let paths = walk.build().flatten().filter(|entry| entry.path().is_file());
    let paths = paths.filter_map(|entry| entry.path().strip_prefix(root).ok().map(portable));
    // A name that is computed as a whole hardly means a log or a readme.
    let paths = paths.filter(|path| {
        pattern.rsplit('/').next() != Some("*")
            || !(path.ends_with(".log") || path.ends_with(".md"))
    });
    Ok(paths
        .filter(|path| matcher.is_match(path) || Path::new(path).starts_with(pattern))
        .collect())
}

fn digests(root: &Path, paths: impl IntoIterator<Item = String>) -> Result<Digests> {
    let digest = |path: String| {
        digest_of(&root.join(&path)).map(|digest| digest.map(|digest| (path, digest))).transpose()
    };
    paths.into_iter().filter_map(digest).collect()
}

/// `None` when there is no such file.
pub fn digest_of(file: &Path) -> Result<Option<String>> {
    file.is_file()
        .then(|| files::read(file, MAX_BYTES).map(|bytes| digest::of_bytes(&bytes)))
        .transpose()
}

/// After `init`: a digest of each module that it fetched, by its address.
pub fn downloaded(dir: &Path, data_dir: &Path) -> Result<Digests> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Installed {
        modules: Vec<Record>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Record {
        key: String,
        dir: String,
    }
    let list = data_dir.join("modules/modules.json");
    let Installed { modules } = match list.exists() {
        true => serde_json::from_slice(&files::read(&list, MAX_BYTES)?)
            .with_context(|| format!("{} is damaged; remove its folder", list.display()))?,
        false => Installed::default(),
    };
    let folders: BTreeMap<_, _> =
        modules.into_iter().map(|record| (record.key, dir.join(record.dir))).collect();
    // The list keeps modules that the code no longer calls.
    let (mut found, mut open) = (Digests::new(), vec![(String::new(), dir.to_owned(), false)]);
    while let Some((prefix, folder, is_fetched)) = open.pop() {
        let module = Module::read(&folder);
        for call in module.calls() {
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
fn digest_of_module(folder: &Path) -> Result<String> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let paths = entries.filter_map(|entry| entry.path().strip_prefix(folder).ok().map(portable));
    let kept =
        paths.filter(|path| (is_source_path(path) && !path.contains('/')) || path.ends_with("tpl"));
    Ok(digest::of_parts(digests(folder, kept)?.iter().flat_map(|(path, digest)| [path, digest])))
}
