//! `.plangate.yml`: found, read and checked before any engine starts.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::files;

const MAX_BYTES: u64 = files::MIB;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub engine: Option<String>,
    pub stacks: Vec<Spanned<StackConfig>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct StackConfig {
    pub name: Option<String>,
    pub dir: String,
    pub workspace: Option<String>,
    #[serde(default)]
    pub var_files: Vec<String>,
    #[serde(default)]
    pub backend_config: Vec<String>,
}

pub fn is_config_name(name: &str) -> bool {
    [".plangate.yml", ".plangate.yaml"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// The file given, else the one at the repository root, else the defaults.
pub fn load(given: Option<&Path>, root: &Path) -> Result<Config> {
    let Some(path) = given.map(Path::to_owned).map_or_else(|| find(root), |path| Ok(Some(path)))?
    else {
        return Ok(Config::default());
    };
    let shown = path.strip_prefix(root).unwrap_or(&path).display().to_string();
    parse(&files::read_text(&path, MAX_BYTES)?).with_context(|| format!("{shown} is not valid"))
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

fn parse(text: &str) -> Result<Config> {
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    let config: Option<Config> =
        serde_saphyr::from_str_with_options(text, options).map_err(|error| anyhow!("{error}"))?;
    let config = config.unwrap_or_default();
    let mut names = BTreeSet::new();
    for Spanned { value: stack, referenced, .. } in &config.stacks {
        let line = referenced.line();
        let inside = |step| matches!(step, Component::Normal(_) | Component::CurDir);
        if !Path::new(&stack.dir).components().all(inside) {
            bail!("line {line}: `dir` must be a path inside the repository, relative to its root");
        }
        if !names
            .insert((&stack.name, stack.name.is_none().then_some((&stack.dir, &stack.workspace))))
        {
            bail!("line {line}: an earlier stack has the same name; give each its own `name`");
        }
    }
    Ok(config)
}

impl StackConfig {
    pub fn bare(dir: String) -> Self {
        Self { name: None, dir, workspace: None, var_files: Vec::new(), backend_config: Vec::new() }
    }
}
