//! `.plangate.yml`: found, read and checked before any engine starts.

mod file;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Regex;
use serde_saphyr::Spanned;
use wildmatch::WildMatch;

pub use self::file::StackConfig;

use self::file::File;
use crate::files;
use crate::render::markdown::Template;

const MAX_BYTES: u64 = files::MIB;

#[derive(Default)]
pub struct Config {
    pub engine: Option<String>,
    pub stacks: Vec<StackConfig>,
    pub redact: Redact,
    pub template: Option<Template>,
    pub labels: bool,
}

#[derive(Default)]
pub struct Redact {
    pub env: Vec<String>,
    pub patterns: Vec<Regex>,
    pub attributes: Vec<WildMatch>,
}

pub fn is_config_name(name: &str) -> bool {
    [".plangate.yml", ".plangate.yaml"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

pub fn is_in(dir: &Path) -> bool {
    std::fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| is_config_name(&entry.file_name().to_string_lossy()))
}

/// The file given, else the one at the repository root, else the defaults.
pub fn load(given: Option<&Path>, root: &Path) -> Result<Config> {
    let Some(path) = given.map(Path::to_owned).map_or_else(|| find(root), |path| Ok(Some(path)))?
    else {
        return Ok(Config::default());
    };
    let shown = path.strip_prefix(root).unwrap_or(&path).display().to_string();
    parse(&files::read_text(&path, MAX_BYTES)?, root)
        .with_context(|| format!("{shown} is not valid"))
}

fn find(root: &Path) -> Result<Option<PathBuf>> {
    let entries =
        std::fs::read_dir(root).with_context(|| format!("cannot list {}", root.display()))?;
    let mut found: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    found.retain(|path| {
        path.file_name().is_some_and(|name| is_config_name(&name.to_string_lossy()))
    });
    if let [one, other, ..] = &found[..] {
        bail!("both {} and {} exist; keep one", one.display(), other.display());
    }
    Ok(found.pop())
}

fn parse(text: &str, root: &Path) -> Result<Config> {
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    let file: Option<File> =
        serde_saphyr::from_str_with_options(text, options).map_err(|error| anyhow!("{error}"))?;
    let File { engine, stacks, redact, comment } = file.unwrap_or_default();
    let pattern = |pattern: &Spanned<String>| {
        let why = |error: regex::Error| {
            anyhow!("{}", error.to_string().lines().last().unwrap_or_default())
        };
        Regex::new(&pattern.value)
            .map_err(why)
            .with_context(|| format!("{}: the pattern is not a regular expression", place(pattern)))
    };
    Ok(Config {
        engine,
        stacks: checked(stacks)?,
        redact: Redact {
            env: redact.env,
            patterns: redact.patterns.iter().map(pattern).collect::<Result<_>>()?,
            attributes: redact.attributes.iter().map(|name| WildMatch::new(name)).collect(),
        },
        template: comment
            .template
            .map(|path| template(&path.value, root).with_context(|| place(&path)))
            .transpose()?,
        labels: comment.labels,
    })
}

fn place<T>(value: &Spanned<T>) -> String {
    format!("line {}, column {}", value.referenced.line(), value.referenced.column())
}

fn is_inside(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
}

fn checked(stacks: Vec<Spanned<StackConfig>>) -> Result<Vec<StackConfig>> {
    let mut names = BTreeSet::new();
    for spanned @ Spanned { value: stack, .. } in &stacks {
        let place = place(spanned);
        ensure!(
            is_inside(&stack.dir),
            "{place}: `dir` must be a path inside the repository, relative to its root"
        );
        if !names
            .insert((&stack.name, stack.name.is_none().then_some((&stack.dir, &stack.workspace))))
        {
            bail!("{place}: an earlier stack has the same name; give each its own `name`");
        }
    }
    Ok(stacks.into_iter().map(|stack| stack.value).collect())
}

/// A template's text goes into the comment, so it must not be, or link to, a file of secrets.
fn template(path: &str, root: &Path) -> Result<Template> {
    let file = root.join(path).canonicalize().with_context(|| format!("cannot read {path}"))?;
    ensure!(
        file.starts_with(root)
            && file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tera")),
        "`template` must be a .tera file inside the repository"
    );
    Template::custom(path, &files::read_text(&file, MAX_BYTES)?)
}
