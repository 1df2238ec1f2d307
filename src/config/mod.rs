//! `.plangate.yml`: found, read and checked before any engine starts.

mod file;
mod find;
mod gate;
mod mistakes;
mod tree;
mod yaml;

use std::collections::BTreeSet;
use std::path::{Component, Path};

use anyhow::{Context, Result, anyhow, ensure};
use regex::Regex;
use serde_saphyr::Spanned;
use wildmatch::WildMatch;

pub use self::file::{Apply, OnStale, StackConfig};
pub use self::find::find;
pub use self::tree::{Checkout, MAX_BYTES, Tree};

use self::file::File;
use self::yaml::place;
use crate::diff::classify_drift::Ignore;
use crate::pattern::Pattern;
use crate::policy::approval::Approvers;
use crate::policy::guarded::Guarded;
use crate::policy::{Policy, Rego};
use crate::render::markdown::Template;
use crate::{digest, paths};

#[derive(Default)]
pub struct Config {
    /// Whether the repository has a configuration file.
    pub exists: bool,
    pub engine: Option<String>,
    pub stacks: Vec<StackConfig>,
    pub stacks_digest: String,
    pub discover: bool,
    pub ignored_dirs: Vec<Pattern>,
    pub ignored_drift: Vec<Ignore>,
    pub redact: Redact,
    pub labels: bool,
    pub gate: Gate,
}

/// What a pull request must not change for itself.
#[derive(Default)]
pub struct Gate {
    pub policy: Policy,
    pub rego: Rego,
    pub approvers: Approvers,
    pub apply: Option<Apply>,
    pub template: Option<Template>,
    /// Digests of the settings whose change needs approval. Layout and YAML comments do not affect
    /// them.
    pub guarded: Guarded,
}

#[derive(Default)]
pub struct Redact {
    pub env: Vec<String>,
    pub patterns: Vec<Regex>,
    pub attributes: Vec<WildMatch>,
}

impl Config {
    pub fn discovers(&self) -> bool {
        self.discover || self.stacks.is_empty()
    }
}

impl Gate {
    pub fn apply(&self) -> Apply {
        self.apply.unwrap_or_default()
    }
}

pub fn schema() -> Result<String> {
    let settings = schemars::generate::SchemaSettings::draft07();
    Ok(serde_json::to_string_pretty(&settings.into_generator().into_root_schema_for::<File>())?
        + "\n")
}

/// Loads the configuration at `path`, or else at the root, or else returns the defaults.
pub fn load(tree: &dyn Tree, path: Option<&str>) -> Result<Config> {
    let Some(path) = path.map(str::to_owned).map_or_else(|| find(tree), |path| Ok(Some(path)))?
    else {
        return Ok(Config::default());
    };
    parse(&path, &tree.text(&path)?, tree)
}

pub fn parse(name: &str, text: &str, tree: &dyn Tree) -> Result<Config> {
    checked(text, tree).with_context(|| format!("{name} is not valid"))
}

fn checked(text: &str, tree: &dyn Tree) -> Result<Config> {
    let File { engine, stacks, discover, ignore, policy, approval, apply, drift, redact, comment } =
        yaml::parse(text)?;
    let template = comment
        .template
        .map(|path| template(&path.value, tree).with_context(|| place(&path)))
        .transpose()?;
    let written: serde_json::Value = yaml::parse(text)?;
    mistakes::refuse_pasted_characters(&written, text)?;
    let rego = rego(&policy.conftest, tree)?;
    let files = rego.files.iter().chain(template.iter().map(|(path, text, _)| (path, text)));
    let guarded = guarded_keys(&written)
        .chain(files.map(|(path, text)| (path.clone(), digest::of_parts(text.lines()))))
        .collect();
    let template = template.map(|(.., template)| template);
    let stacks = checked_stacks(stacks)?;
    gate::check_stack_patterns(&policy, &drift, |pattern| names_something(pattern, &stacks, tree))?;
    Ok(Config {
        exists: true,
        engine,
        stacks_digest: digest::of_parts([written["stacks"].to_string()]),
        stacks,
        discover,
        ignored_dirs: ignore
            .iter()
            .map(|dir| Pattern::new(&format!("{}/*", paths::portable(Path::new(dir)))))
            .collect(),
        ignored_drift: drift.ignore.iter().map(gate::ignore).collect::<Result<_>>()?,
        redact: checked_redact(redact)?,
        labels: comment.labels,
        gate: Gate {
            policy: gate::policy(&policy)?,
            rego,
            approvers: gate::approvers(&approval)?,
            apply: apply.or(written.get("apply").map(|_| Apply::default())),
            template,
            guarded,
        },
    })
}

/// Whether the pattern fits a listed stack or a directory of the repository.
fn names_something(pattern: &Pattern, stacks: &[StackConfig], tree: &dyn Tree) -> bool {
    let mut names = stacks.iter().flat_map(|stack| stack.name.iter().chain([&stack.dir]));
    let is_in_it = |file: &String| paths::ancestors(file).skip(1).any(|dir| pattern.matches(dir));
    names.any(|name| pattern.matches(name))
        || tree.files_under(".").is_ok_and(|files| files.iter().any(is_in_it))
}

fn guarded_keys(written: &serde_json::Value) -> impl Iterator<Item = (String, String)> {
    ["policy", "approval", "apply", "redact", "engine", "comment.template"].into_iter().filter_map(
        |key| {
            let value = written.pointer(&format!("/{}", key.replace('.', "/")))?;
            // Only a path in `engine` is guarded, since a program in the repository could fake its
            // plans. An empty `apply:` is guarded too, since it makes a plan without a key fail.
            let is_harmless = (value.is_null() && key != "apply")
                || ["tofu", "terraform", "terragrunt"].iter().any(|name| value == name);
            (!is_harmless).then(|| (key.to_owned(), digest::of_parts([value.to_string()])))
        },
    )
}

/// Checks that the path stays inside the repository, and returns it in the form that a [`Tree`]
/// takes.
fn inside(path: &str, key: &str) -> Result<String> {
    let is_inside = Path::new(path)
        .components()
        .all(|step| matches!(step, Component::Normal(_) | Component::CurDir));
    ensure!(is_inside, "`{key}` must be a path inside the repository, relative to its root");
    Ok(paths::portable(Path::new(path)))
}

fn checked_stacks(stacks: Vec<Spanned<StackConfig>>) -> Result<Vec<StackConfig>> {
    let mut names = BTreeSet::new();
    for spanned @ Spanned { value: stack, .. } in &stacks {
        inside(&stack.dir, "dir").with_context(|| place(spanned))?;
        for pattern in &stack.watch {
            let checked = inside(pattern, "watch").and_then(|pattern| paths::matcher(&pattern));
            checked.with_context(|| place(spanned))?;
        }
        let is_new = names
            .insert((&stack.name, stack.name.is_none().then_some((&stack.dir, &stack.workspace))));
        ensure!(
            is_new,
            "{}: an earlier stack has the same name; give each its own `name`",
            place(spanned)
        );
    }
    let tidied =
        |stack: StackConfig| StackConfig { dir: paths::portable(Path::new(&stack.dir)), ..stack };
    Ok(stacks.into_iter().map(|stack| tidied(stack.value)).collect())
}

fn checked_redact(redact: file::Redact) -> Result<Redact> {
    fn checked(
        list: &[Spanned<String>],
        check: mistakes::MistakeCheck,
    ) -> Result<impl Iterator<Item = &str>> {
        list.iter().try_for_each(|entry| mistakes::refuse(check, &entry.value, entry))?;
        Ok(list.iter().map(|entry| entry.value.as_str()))
    }
    let pattern = |pattern: &Spanned<String>| {
        let why = |error: regex::Error| {
            anyhow!("{}", error.to_string().lines().last().unwrap_or_default())
        };
        let compiled = Regex::new(&pattern.value).map_err(why);
        compiled
            .with_context(|| format!("{}: the pattern is not a regular expression", place(pattern)))
    };
    Ok(Redact {
        patterns: redact.patterns.iter().map(pattern).collect::<Result<_>>()?,
        attributes: checked(&redact.attributes, mistakes::in_key)?.map(WildMatch::new).collect(),
        env: checked(&redact.env, mistakes::in_variable_name)?.map(str::to_owned).collect(),
    })
}

/// Returns the template's path, text and compiled form. Only `.tera` files are accepted, since the
/// text ends up in the comment.
fn template(path: &str, tree: &dyn Tree) -> Result<(String, String, Template)> {
    let path = inside(path, "template")?;
    ensure!(path.to_lowercase().ends_with(".tera"), "`template` must be a .tera file");
    let text = tree.text(&path)?;
    let template = Template::custom(&path, &text)?;
    Ok((path, text, template))
}

fn rego(paths: &[Spanned<String>], tree: &dyn Tree) -> Result<Rego> {
    let mut rego = Rego::default();
    let mut data = Vec::new();
    for path in paths {
        let mut read = || {
            let root = inside(&path.value, "conftest")?;
            let (code, others): (Vec<_>, Vec<_>) =
                tree.files_under(&root)?.into_iter().partition(|file| Rego::is_code(file));
            ensure!(!code.is_empty(), "{} has no .rego file; check the path", path.value);
            rego.roots.push(root);
            data.extend(others.into_iter().filter(|file| Rego::is_data(file)));
            code.into_iter().try_for_each(|file| {
                tree.text(&file).map(|text| drop(rego.files.insert(file, text)))
            })
        };
        read().with_context(|| place(path))?;
    }
    if rego.reads_data() {
        for file in data {
            rego.files.insert(file.clone(), tree.text(&file)?);
        }
    }
    Ok(rego)
}
