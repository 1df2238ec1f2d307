//! Digests of the files that a stack's plan is made from.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::affected::is_unused_by_plans;
use super::mentions::{self, read_by_template};
use super::module::source_files;
use super::references::Reference;
use super::uncommitted::Uncommitted;
use super::variables::automatic_files;
use super::{Module, Stack, Survey};
use crate::freshness::{Digests, Sources, block_key};
use crate::paths::{
    LOCK_FILE, ancestors, fixed_start, is_source_path, is_working_data, joined, matcher, name_of,
    parent_dir, portable,
};
use crate::plan::MAX_BYTES;
use crate::{digest, files};

/// Runs before `init`. Also returns the uncommitted files that may turn out to be inputs once there
/// is a plan.
pub fn read(survey: &Survey, stack: &Stack) -> Result<(Sources, Uncommitted)> {
    let (root, stack_code, given) =
        (&survey.disk.root, survey.stack_code(&stack.dir), stack.given_files());
    let mut search = Search {
        root,
        tracked: &survey.tracked,
        named: given
            .iter()
            .cloned()
            .chain(stack_code.bases.iter().flat_map(|dir| automatic_files(root, dir)))
            .collect(),
        patterns: stack.watch.iter().cloned().collect(),
        computed: BTreeSet::new(),
    };
    mentions::in_stack(survey, &stack_code, &given)
        .iter()
        .for_each(|one| search.add(one.base, &one.reference));
    for file in search.files()? {
        read_by_template(&root.join(file)).for_each(|reference| search.add(&stack.dir, &reference));
    }
    if stack_code.unread_files().next().is_some() {
        search
            .named
            .extend(survey.tracked.iter().filter(|file| !is_unused_by_plans(file)).cloned());
    }
    let lock_file = joined(&stack.dir, LOCK_FILE);
    let mut lock_files = vec![digest_of(&root.join(&lock_file))?];
    // An uncommitted lock file from an earlier `init` is missing in other checkouts, so its absence
    // is accepted too.
    lock_files.extend((!search.tracked.contains(lock_file.as_str())).then_some(None));
    let sources = Sources {
        patterns: search.patterns.union(&search.computed).cloned().collect(),
        computed: search.computed.difference(&search.patterns).cloned().collect(),
        lock_files,
        ..Sources::default()
    };
    let dirs = stack_code.dirs.keys().cloned().collect();
    let sources = with_digests(survey, &stack.dir, dirs, search.named, sources)?;
    let mut uncommitted = BTreeSet::new();
    for pattern in &sources.computed {
        uncommitted.extend(matching(root, pattern)?);
    }
    uncommitted.retain(|path| {
        may_be_input(path) && !sources.inputs.contains_key(path) && !sources.code.contains_key(path)
    });
    Ok((sources, Uncommitted::new(root, digests(root, uncommitted)?)))
}

/// Turns what the code names into files and patterns.
struct Search<'s> {
    root: &'s Path,
    tracked: &'s BTreeSet<String>,
    named: BTreeSet<String>,
    patterns: BTreeSet<String>,
    /// The patterns that stand for one file whose name is computed.
    computed: BTreeSet<String>,
}

impl Search<'_> {
    /// A file that is certainly read counts even if it is not committed, or does not exist yet.
    fn add(&mut self, base: &str, Reference { glob, literal, is_read, is_set, .. }: &Reference) {
        let pattern = || {
            Some(joined(&globset::escape(base), glob))
                .filter(|pattern| files::stays_inside(pattern))
        };
        let Some(literal) = literal else {
            if *is_read {
                if *is_set { &mut self.patterns } else { &mut self.computed }.extend(pattern());
            }
            // The pattern may match a directory.
            if let Some(pattern) = pattern().and_then(|pattern| matcher(&pattern).ok()) {
                let is_in = |file: &&String| {
                    let mut dirs = ancestors(file)
                        .skip(1)
                        .filter(|_| !glob.starts_with("**/") && !glob.ends_with("./*"));
                    (!is_read && pattern.is_match(file)) || dirs.any(|dir| pattern.is_match(dir))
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
            let dir = format!("{path}/");
            let below = self.tracked.range(dir.clone()..).take_while(|file| file.starts_with(&dir));
            self.named.extend(below.filter(|file| *is_read || !is_source_path(file)).cloned());
        }
    }

    fn files(&self) -> Result<Vec<String>> {
        let matched = self
            .patterns
            .union(&self.computed)
            .map(|pattern| matching(self.root, pattern))
            .collect::<Result<Vec<_>>>()?;
        Ok(self.named.iter().cloned().chain(matched.into_iter().flatten()).collect())
    }
}

/// Reads the same paths again. Downloaded modules and the stack's settings keep their planned
/// digests.
pub fn read_again(survey: &Survey, dir: &str, planned: &Sources) -> Result<Sources> {
    let root = &survey.disk.root;
    let dirs = planned.code.keys().map(|path| parent_dir(path)).collect();
    let lock_files = vec![digest_of(&root.join(dir).join(LOCK_FILE))?];
    let inputs = planned.inputs.keys().cloned().collect();
    with_digests(survey, dir, dirs, inputs, Sources { lock_files, ..planned.clone() })
}

fn with_digests(
    survey: &Survey,
    dir: &str,
    dirs: BTreeSet<String>,
    mut inputs: BTreeSet<String>,
    rest: Sources,
) -> Result<Sources> {
    let (root, mut code) = (&survey.disk.root, Vec::new());
    for dir in &dirs {
        code.extend(source_files(&root.join(dir))?.iter().map(|name| joined(dir, name)));
    }
    let code = digests(root, code)?;
    let texts = |dir: &String| {
        let Module { texts, unread, .. } = Module::read(&root.join(dir));
        let whole =
            |name: String| Some((format!("unread {name}"), code.get(&joined(dir, &name))?.clone()));
        texts
            .into_iter()
            .chain(unread.into_iter().filter_map(whole))
            .map(|(block, text)| (block_key(dir, &block), digest::of_parts([text])))
            .collect::<Vec<_>>()
    };
    let blocks = dirs.iter().flat_map(texts).collect();
    inputs.extend(automatic_files(root, dir));
    for pattern in &rest.patterns {
        let counts =
            |path: &String| !rest.computed.contains(pattern) || survey.tracked.contains(path);
        inputs.extend(matching(root, pattern)?.into_iter().filter(counts));
    }
    inputs.retain(|path| !code.contains_key(path) && may_be_input(path));
    Ok(Sources { code, blocks, inputs: digests(root, inputs)?, ..rest })
}

fn may_be_input(path: &str) -> bool {
    !path.ends_with(LOCK_FILE) && !path.contains(".tfstate")
}

/// Files that git ignores are left out: no other checkout would have them.
fn matching(root: &Path, pattern: &str) -> Result<Vec<String>> {
    // An invalid pattern in the code is left for the engine to report.
    let Ok(matcher) = matcher(pattern) else { return Ok(Vec::new()) };
    let fixed = fixed_start(pattern);
    let mut walk = ignore::WalkBuilder::new(root.join(fixed));
    walk.hidden(false).ignore(false).git_global(false).require_git(false);
    let rest = pattern[fixed.len()..].trim_start_matches('/');
    walk.max_depth((!rest.is_empty() && !rest.contains("**")).then(|| rest.split('/').count()));
    walk.filter_entry(|entry| !is_working_data(&entry.file_name().to_string_lossy()));
    let paths = if root.join(fixed).exists() { files_in(&walk, root)? } else { Vec::new() };
    // A fully computed file name is unlikely to mean a log or a readme.
    let paths = paths.into_iter().filter(|path| {
        name_of(pattern) != "*" || !(path.ends_with(".log") || path.ends_with(".md"))
    });
    Ok(paths
        .filter(|path| matcher.is_match(path) || Path::new(path).starts_with(pattern))
        .collect())
}

/// Returns paths relative to `base`. A directory that cannot be listed is an error, so that it is
/// not mistaken for an empty directory.
pub(super) fn files_in(walk: &ignore::WalkBuilder, base: &Path) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in walk.build().filter(|entry| entry.as_ref().err().is_none_or(ignore::Error::is_io))
    {
        let file = entry.context("cannot list the stack's files")?.into_path();
        found.extend(file.strip_prefix(base).ok().filter(|_| file.is_file()).map(portable));
    }
    Ok(found)
}

pub(super) fn digests(root: &Path, paths: impl IntoIterator<Item = String>) -> Result<Digests> {
    let digest = |path: String| {
        digest_of(&root.join(&path)).map(|digest| digest.map(|digest| (path, digest))).transpose()
    };
    paths.into_iter().filter_map(digest).collect()
}

/// Returns `None` if there is no such file.
pub fn digest_of(file: &Path) -> Result<Option<String>> {
    file.is_file()
        .then(|| files::read(file, MAX_BYTES).map(|bytes| digest::of_bytes(&bytes)))
        .transpose()
}
