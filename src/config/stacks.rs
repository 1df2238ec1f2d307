//! Turns the entries under `stacks` into one description for each stack.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_saphyr::Spanned;

use super::file::{Each, StackEntry};
use super::tree::inside;
use super::yaml::place;
use super::{Ignored, Tree, approvals};
use crate::paths::{self, is_working_data, joined, name_of, parent_dir};
use crate::policy::approvers::{Approvers, ListedStack};
use crate::report::prose::code;
use crate::version::{self, Pinned};

#[derive(Clone, Default)]
pub struct StackConfig {
    pub name: Option<String>,
    pub dir: String,
    pub workspace: Option<String>,
    pub var_files: Vec<String>,
    pub backend_config: Vec<String>,
    pub watch: Vec<String>,
    pub depends_on: Vec<String>,
    pub environment: Option<String>,
    pub engine: Option<EngineSetting>,
    pub env: BTreeMap<String, String>,
    pub destroy: bool,
    pub approvers: Option<Approvers>,
    /// The line of its entry. It is empty for a discovered stack.
    pub place: String,
    /// A pattern has matched the directory, which is a stack only if it is a root module.
    pub is_matched: bool,
}

/// The value of an `engine` key.
#[derive(Clone, PartialEq)]
pub struct EngineSetting {
    pub program: String,
    pub version: Option<Pinned>,
}

/// An entry that must give at least one stack.
pub struct PatternEntry {
    pub place: String,
    pub pattern: String,
}

impl StackConfig {
    pub fn bare(dir: String) -> Self {
        Self { dir, ..Self::default() }
    }

    /// The stack's name, unless the command line chooses a workspace.
    pub fn stack_name(&self) -> String {
        let workspace = self.workspace.as_deref().unwrap_or(paths::DEFAULT_WORKSPACE);
        self.name.clone().unwrap_or_else(|| paths::stack_name(&self.dir, workspace))
    }

    pub fn listed(&self) -> (String, ListedStack) {
        let (environment, approvers) = (self.environment.clone(), self.approvers.clone());
        (self.stack_name(), ListedStack { environment, approvers })
    }

    /// `depends-on` says when a plan is applied, and nothing about what is in the plan.
    pub fn plans_like(&self, other: &Self) -> bool {
        fn settings(one: &StackConfig) -> impl PartialEq {
            let files = (&one.var_files, &one.backend_config, &one.watch);
            let identity = (&one.name, &one.dir, &one.workspace, &one.environment);
            (identity, files, &one.engine, &one.env, one.destroy)
        }
        settings(self) == settings(other)
    }
}

impl EngineSetting {
    /// `place` is where the setting stands in the configuration.
    pub fn parse(text: &str, place: &str) -> Result<Self> {
        let Some((program @ ("tofu" | "terraform"), version)) = text.split_once('@') else {
            return Ok(Self { program: text.to_owned(), version: None });
        };
        ensure!(
            version::is_version(version),
            "{} is not a version. Write it as in `{program}@1.9.1`",
            code(version)
        );
        let pinned =
            Pinned { text: version.to_owned(), source: format!("the configuration ({place})") };
        Ok(Self { program: program.to_owned(), version: Some(pinned) })
    }

    pub fn is_engine_name(&self) -> bool {
        ["tofu", "terraform"].contains(&self.program.as_str())
    }
}

pub fn patterns(entries: &[Spanned<StackEntry>]) -> Vec<PatternEntry> {
    let pattern = |entry: &Spanned<StackEntry>| {
        let pattern = match &entry.value.each {
            Some(Each::Files(files)) => format!("{}/{files}", entry.value.dir),
            _ => Some(entry.value.dir.clone()).filter(|dir| dir.contains('*'))?,
        };
        Some(PatternEntry { place: place(entry), pattern })
    };
    entries.iter().filter_map(pattern).collect()
}

/// The `approval` of each entry that also stands for stacks which do not exist yet.
pub fn approvers_of_patterns(
    entries: &[Spanned<StackEntry>],
) -> Result<Vec<(globset::GlobMatcher, Approvers)>> {
    let mut all = Vec::new();
    for StackEntry { dir, each, approval, .. } in entries.iter().map(|entry| &entry.value) {
        if let Some(approval) = approval.as_ref().filter(|_| dir.contains('*') || each.is_some()) {
            all.push((matcher(&inside(dir, "dir")?)?, approvals::scoped(approval)?));
        }
    }
    Ok(all)
}

/// An entry that names a directory outright takes it from every pattern. One that names a stack
/// outright takes it from every pattern in `each`.
pub fn expand(
    entries: &[Spanned<StackEntry>],
    ignored: &Ignored,
    tree: &dyn Tree,
) -> Result<Vec<StackConfig>> {
    let mut all = Vec::new();
    for entry in entries {
        let stacks = of_entry(&entry.value, &place(entry), ignored, tree);
        let is_from_file = matches!(entry.value.each, Some(Each::Files(_)));
        all.extend(
            stacks.with_context(|| place(entry))?.into_iter().map(|one| (one, is_from_file)),
        );
    }
    let outright = || all.iter().filter(|(stack, _)| !stack.is_matched);
    let dirs: BTreeSet<_> = outright().map(|(stack, _)| stack.dir.clone()).collect();
    let single = outright().filter(|(_, is_from_file)| !is_from_file);
    let names: BTreeSet<_> = single.map(|(stack, _)| stack.stack_name()).collect();
    all.retain(|(stack, is_from_file)| {
        !(stack.is_matched && dirs.contains(&stack.dir)
            || *is_from_file && names.contains(&stack.stack_name()))
    });
    let mut places = BTreeMap::new();
    for (stack, _) in &all {
        if let Some(earlier) = places.insert(stack.stack_name(), &stack.place) {
            let (place, name) = (&stack.place, code(&stack.stack_name()));
            ensure!(
                earlier != place,
                "{place}: this entry makes several stacks named {name}. Put `{{dir}}` or `{{each}}` in `name`"
            );
            bail!(
                "{place}: another stack, from {earlier}, has the same name {name}; give each its own `name`"
            );
        }
    }
    Ok(all.into_iter().map(|(stack, _)| stack).collect())
}

fn of_entry(
    entry: &StackEntry,
    place: &str,
    ignored: &Ignored,
    tree: &dyn Tree,
) -> Result<Vec<StackConfig>> {
    let (written_dir, is_matched) = (inside(&entry.dir, "dir")?, entry.dir.contains('*'));
    entry.env.keys().try_for_each(|name| check_variable(name))?;
    let dirs = match is_matched {
        true => matching_dirs(&written_dir, ignored, tree)?,
        false => BTreeSet::from([written_dir]),
    };
    let mut stacks = Vec::new();
    for dir in dirs {
        let variants = match &entry.each {
            None => vec![(None, None)],
            Some(Each::Names(names)) => {
                ensure!(!names.is_empty(), "`each` is empty. List some names, or remove the key");
                names.iter().map(|name| (Some(name.clone()), None)).collect()
            }
            Some(Each::Files(pattern)) => matching_files(&dir, pattern, ignored, tree)?,
        };
        for (each, file) in variants {
            let mut stack = one_stack(entry, &dir, each.as_deref(), place)?;
            // The pattern may also match a file that all the stacks have in common.
            if file.as_ref().is_some_and(|file| {
                stack.var_files.iter().any(|common| joined(".", common) == *file)
            }) {
                continue;
            }
            stack.var_files.extend(file);
            stacks.push(StackConfig { is_matched, ..stack });
        }
    }
    Ok(stacks)
}

fn one_stack(
    entry: &StackEntry,
    dir: &str,
    each: Option<&str>,
    place: &str,
) -> Result<StackConfig> {
    let fill = |text: &String| {
        ensure!(
            each.is_some() || !text.contains("{each}"),
            "{} has `{{each}}`, but the entry has no key `each`",
            code(text)
        );
        let parts: Vec<_> =
            text.split("{each}").map(|part| part.replace("{dir}", name_of(dir))).collect();
        Ok(parts.join(each.unwrap_or_default()))
    };
    let optional = |text: &Option<String>| text.as_ref().map(fill).transpose();
    let list = |texts: &[String]| texts.iter().map(fill).collect::<Result<Vec<_>>>();
    let engine =
        optional(&entry.engine)?.map(|text| EngineSetting::parse(&text, place)).transpose()?;
    ensure!(
        engine.as_ref().is_none_or(EngineSetting::is_engine_name),
        "a stack's `engine` must be `tofu` or `terraform`, with or without a version"
    );
    let variable = |(name, value): (&String, &String)| Ok((name.clone(), fill(value)?));
    let mut stack = StackConfig {
        name: optional(&entry.name)?.or(each.map(|each| paths::stack_name(dir, each))),
        dir: dir.to_owned(),
        workspace: optional(&entry.workspace)?,
        var_files: list(&entry.var_files)?,
        backend_config: list(&entry.backend_config)?,
        watch: list(&entry.watch)?,
        depends_on: list(&entry.depends_on)?,
        environment: optional(&entry.environment)?,
        engine,
        env: entry.env.iter().map(variable).collect::<Result<_>>()?,
        destroy: entry.destroy,
        approvers: entry.approval.as_ref().map(approvals::scoped).transpose()?,
        place: place.to_owned(),
        is_matched: false,
    };
    for text in stack.workspace.iter().chain(each.and(stack.environment.as_ref())) {
        ensure!(
            !text.contains('{'),
            "{} has braces. Only `{{each}}` and `{{dir}}` are filled in",
            code(text)
        );
    }
    for pattern in &stack.watch {
        paths::matcher(&inside(pattern, "watch")?)?;
    }
    // One entry may make all its stacks depend on one of them.
    if each.is_some() || entry.dir.contains('*') {
        let own = stack.stack_name();
        stack.depends_on.retain(|name| *name != own);
    }
    Ok(stack)
}

/// plangate reads the engine's own variables to check a plan, and it looks for them only in the job.
fn check_variable(name: &str) -> Result<()> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    ensure!(
        is_name && !name.is_empty(),
        "{} is not the name of an environment variable",
        code(name)
    );
    let upper = name.to_uppercase();
    let steers_the_run = (upper.starts_with("TF_") && !name.starts_with("TF_VAR_"))
        || upper.starts_with("PLANGATE_")
        || ["PATH", "TG_TF_PATH", "TG_ALL", "TG_GRAPH"].contains(&upper.as_str());
    ensure!(
        !steers_the_run,
        "`env` cannot set {}, since it changes how the engine runs. Use the stack's other keys, or set it in the workflow",
        code(name)
    );
    Ok(())
}

/// Only `*` is special in the pattern.
fn matcher(pattern: &str) -> Result<globset::GlobMatcher> {
    paths::matcher(&Vec::from_iter(pattern.split('*').map(globset::escape)).join("*"))
}

/// The files below the pattern's fixed start.
fn candidates(pattern: &str, tree: &dyn Tree) -> Result<(globset::GlobMatcher, Vec<String>)> {
    let mut files = tree.files_under(&parent_dir(pattern.split('*').next().unwrap_or_default()))?;
    files.retain(|file| !is_working_data(file));
    files.sort();
    Ok((matcher(pattern)?, files))
}

fn matching_dirs(pattern: &str, ignored: &Ignored, tree: &dyn Tree) -> Result<BTreeSet<String>> {
    let (matcher, files) = candidates(pattern, tree)?;
    let code = files.iter().filter(|file| paths::is_code_path(file));
    Ok(code
        .map(|file| parent_dir(file))
        .filter(|dir| matcher.is_match(dir) && !ignored.has(dir))
        .collect())
}

/// Each file's value of `{each}`, and its path from `dir`. The value is the file's stem, or the name of
/// the directory that `*` stands for if all the files have one name.
fn matching_files(
    dir: &str,
    written: &str,
    ignored: &Ignored,
    tree: &dyn Tree,
) -> Result<Vec<(Option<String>, Option<String>)>> {
    let pattern = joined(dir, &written.replace("{dir}", name_of(dir)));
    ensure!(
        !Path::new(&pattern).starts_with("..") && !Path::new(written).has_root(),
        "`each` must name files inside the repository, relative to `dir`"
    );
    let last_wildcard = pattern.rsplit('/').position(|step| step.contains('*')).unwrap_or(0);
    let (matcher, files) = candidates(&pattern, tree)?;
    let variant = |file: &String| {
        let step = file.rsplit('/').nth(last_wildcard).unwrap_or_default();
        let name = if last_wildcard == 0 { paths::stem_of(step) } else { step };
        (Some(name.to_owned()), Some(paths::relative(dir, file)))
    };
    let is_wanted = |file: &&String| {
        let is_automatic = parent_dir(file) == dir && paths::is_automatic_var_file(name_of(file));
        matcher.is_match(file) && !ignored.has(file) && !is_automatic
    };
    Ok(files.iter().filter(is_wanted).map(variant).collect())
}
