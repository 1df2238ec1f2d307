//! Digests of the files that a stack's plan is made from.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use globset::GlobBuilder;
use serde::Deserialize;

use super::module::source_files;
use super::references::{Reference, References};
use super::survey::Reach;
use super::{
    Module, Stack, Survey, ancestors, folder_of, is_source_path, joined, portable, variables,
};
use crate::freshness::{Digests, Sources, block_key};
use crate::plan::MAX_BYTES;
use crate::{digest, files};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

const NEVER_INPUTS: [&str; 4] = [".git", ".terraform", ".terragrunt-cache", ".plangate"];

/// A path that a stack's code or variables name, and the folder that it counts from.
pub(super) struct Mention<'r> {
    pub base: &'r str,
    pub reference: Cow<'r, Reference>,
}

/// `given` are the stack's variable and backend files, from the root.
pub(super) fn mentions<'r>(
    survey: &Survey,
    reach: &'r Reach,
    given: &[String],
) -> Vec<Mention<'r>> {
    let (root, mut found) = (&survey.disk.root, Vec::new());
    let everywhere = |reference: Cow<'r, Reference>| {
        reach.bases.iter().map(move |base| Mention { base, reference: reference.clone() })
    };
    for (dir, module) in reach.modules() {
        for reference in module.references.found.iter().map(Cow::Borrowed) {
            match reference.from_module {
                true => found.push(Mention { base: dir, reference }),
                false => found.extend(everywhere(reference)),
            }
        }
    }
    for (base, unit) in reach.units() {
        let references = unit.references.found.iter().map(Cow::Borrowed);
        found.extend(references.map(|reference| Mention { base, reference }));
    }
    let automatic = reach.bases.iter().flat_map(|dir| automatic(root, dir));
    let settings = automatic
        .chain(given.iter().cloned())
        .flat_map(|file| variables::settings_in(&root.join(file)));
    for text in settings.flat_map(|(_, texts)| texts) {
        found.extend(everywhere(Cow::Owned(Reference {
            literal: Some(text),
            ..Reference::default()
        })));
    }
    let read = found.iter().filter(|one| one.reference.is_read);
    let templates: BTreeSet<_> =
        read.filter_map(|one| Some(joined(one.base, one.reference.literal.as_ref()?))).collect();
    for template in templates.iter().filter(|file| survey.tracked.contains(*file)) {
        found.extend(read_by_template(&root.join(template)).map(Cow::Owned).flat_map(everywhere));
    }
    found
}

fn read_by_template(file: &Path) -> impl Iterator<Item = Reference> + use<> {
    let mut inside = References::default();
    let text = files::read_text(file, files::MIB);
    text.iter()
        .filter(|text| text.contains("file") && text.contains("${"))
        .for_each(|text| inside.add_template(text));
    inside.found.into_iter().filter(|reference| reference.is_read)
}

/// Before `init`.
pub fn read(survey: &Survey, stack: &Stack) -> Result<Sources> {
    let (root, reach, given) = (&survey.disk.root, survey.reach(&stack.dir), stack.given_files());
    let mut search = Search {
        root,
        tracked: &survey.tracked,
        named: given
            .iter()
            .cloned()
            .chain(reach.bases.iter().flat_map(|dir| automatic(root, dir)))
            .collect(),
        patterns: stack.watch.iter().cloned().collect(),
    };
    mentions(survey, &reach, &given).iter().for_each(|one| search.add(one.base, &one.reference));
    for file in search.files()? {
        read_by_template(&root.join(file)).for_each(|reference| search.add(&stack.dir, &reference));
    }
    let lock_file = joined(&stack.dir, LOCK_FILE);
    let mut lock_files = vec![digest_of(&root.join(&lock_file))?];
    // One that an earlier `init` left here is in no other checkout.
    lock_files.extend((!search.tracked.contains(lock_file.as_str())).then_some(None));
    of(
        root,
        &stack.dir,
        reach.folders.keys().cloned().collect(),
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
    tracked: &'s BTreeSet<String>,
    named: BTreeSet<String>,
    patterns: BTreeSet<String>,
}

impl Search<'_> {
    /// What is read for sure counts whether or not git has it, and even if it only appears later.
    fn add(&mut self, base: &str, Reference { glob, literal, is_read, .. }: &Reference) {
        let pattern = || {
            Some(joined(&globset::escape(base), glob))
                .filter(|pattern| files::stays_inside(pattern))
        };
        let Some(literal) = literal else {
            if *is_read {
                self.patterns.extend(pattern());
            }
            // It may be a folder's.
            if let Some(pattern) = pattern().and_then(|pattern| matcher(&pattern).ok()) {
                let is_in = |file: &&String| {
                    let mut folders = ancestors(file)
                        .skip(1)
                        .filter(|_| !glob.starts_with("**/") && !glob.ends_with("./*"));
                    (!is_read && pattern.is_match(file))
                        || folders.any(|folder| pattern.is_match(folder))
                };
                self.named.extend(
                    self.tracked.iter().filter(is_in).filter(|file| !is_source_path(file)).cloned(),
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
                self.tracked.range(folder.clone()..).take_while(|file| file.starts_with(&folder));
            self.named.extend(below.filter(|file| *is_read || !is_source_path(file)).cloned());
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
            .map(|(block, text)| (block_key(dir, &block), digest::of_parts([text])))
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

/// The steps of a pattern before the first with a wildcard.
pub(super) fn fixed_start(pattern: &str) -> &str {
    let wild = pattern.find(['*', '?', '[', '{']);
    wild.map_or(pattern, |wild| pattern[..wild].rsplit_once('/').map_or("", |(fixed, _)| fixed))
}

/// Files that git ignores are left out: no other checkout would have them.
fn matching(root: &Path, pattern: &str) -> Result<Vec<String>> {
    // The engine reports a pattern of its own that is broken.
    let Ok(matcher) = matcher(pattern) else { return Ok(Vec::new()) };
    let fixed = fixed_start(pattern);
    let mut walk = ignore::WalkBuilder::new(root.join(fixed));
    walk.hidden(false).ignore(false).git_global(false).require_git(false);
    let rest = pattern[fixed.len()..].trim_start_matches('/');
    walk.max_depth((!rest.is_empty() && !rest.contains("**")).then(|| rest.split('/').count()));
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
pub fn digest_of_module(folder: &Path) -> Result<String> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let paths = entries.filter_map(|entry| entry.path().strip_prefix(folder).ok().map(portable));
    let kept =
        paths.filter(|path| (is_source_path(path) && !path.contains('/')) || path.ends_with("tpl"));
    Ok(digest::of_parts(digests(folder, kept)?.iter().flat_map(|(path, digest)| [path, digest])))
}
