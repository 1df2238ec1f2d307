//! `.plangate.yml`: found, read and checked before any engine starts.

mod approvals;
mod built_in;
mod checks;
mod environments;
mod file;
mod find;
mod gate;
mod ignored;
mod mistakes;
mod selector;
mod stacks;
mod tree;
mod written_approval;
mod yaml;

use anyhow::{Context, Result, anyhow, ensure};
use regex::Regex;
use serde_saphyr::Spanned;
use wildmatch::WildMatch;

pub use self::approvals::code_owners_in;
pub use self::environments::{Environments, NO_ENVIRONMENT};
pub use self::file::{Apply, FollowUps, OnStale};
pub use self::find::find;
pub use self::ignored::Ignored;
pub use self::stacks::{EngineSetting, StackConfig};
pub use self::tree::{Checkout, MAX_BYTES, Tree};

use self::file::File;
use self::stacks::PatternEntry;
use self::tree::inside;
use self::yaml::place;
use crate::checks::Check;
use crate::diff::classify_drift::Ignore;
use crate::pattern::Pattern;
use crate::policy::approvers::ApprovalRules;
use crate::policy::guarded::Guarded;
use crate::policy::{Policy, Rego};
use crate::render::markdown::Template;
use crate::report::prose::code;
use crate::{digest, paths};

#[derive(Default)]
pub struct Config {
    /// Whether the repository has a configuration file.
    pub exists: bool,
    /// The file's name, for messages.
    pub name: String,
    pub engine: Option<EngineSetting>,
    pub stacks: Vec<StackConfig>,
    pub pattern_entries: Vec<PatternEntry>,
    /// As this very file has them. Those in force are in `gate`.
    pub own_environments: Environments,
    pub stacks_digest: String,
    pub discover: bool,
    pub ignored: Ignored,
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
    pub checks: Vec<Check>,
    /// Stands for the checks and their files. It is empty if there is no check.
    pub checks_digest: String,
    pub approval: ApprovalRules,
    pub apply: Option<Apply>,
    pub environments: Environments,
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
        self.discover || (self.stacks.is_empty() && self.pattern_entries.is_empty())
    }

    /// Whether it takes the repository's code to tell which stacks there are.
    pub fn needs_roots(&self) -> bool {
        self.discovers() || self.stacks.iter().any(|stack| stack.is_matched)
    }

    /// The stack's environment, by the environments that are in force.
    pub fn environment_of(&self, stack: &StackConfig, name: &str) -> Option<String> {
        stack.environment.as_ref().or_else(|| self.gate.environments.of_stack(name)).cloned()
    }
}

impl Gate {
    pub fn apply(&self) -> Apply {
        self.apply.unwrap_or_default()
    }

    pub fn applies_before_merge(&self) -> bool {
        self.apply().when == file::When::BeforeMerge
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
    let config = checked(text, tree).with_context(|| format!("{name} is not valid"))?;
    Ok(Config { name: name.to_owned(), ..config })
}

fn checked(text: &str, tree: &dyn Tree) -> Result<Config> {
    let File {
        engine,
        stacks,
        environments,
        discover,
        ignore,
        policy,
        checks,
        approval,
        apply,
        drift,
        redact,
        comment,
    } = yaml::parse(text)?;
    let template = comment
        .template
        .map(|path| template(&path.value, tree).with_context(|| place(&path)))
        .transpose()?;
    let written: serde_json::Value = yaml::parse(text)?;
    mistakes::refuse_pasted_characters(&written, text)?;
    let rego = rego(&policy.conftest, tree)?;
    let ignored = Ignored::new(&ignore);
    let (entries, pattern_entries) = (&stacks, stacks::patterns(&stacks));
    let stacks = stacks::expand(entries, &ignored, tree)?;
    let (approval, code_owners) = approvals::rules(
        approvals::Written {
            general: &approval,
            policy: &policy,
            checks: &checks,
            environments: &environments,
            stacks: stacks.iter().map(StackConfig::listed).collect(),
            of_patterns: stacks::approvers_of_patterns(entries)?,
        },
        tree,
    )?;
    let compiled_checks: Vec<_> =
        checks.iter().map(|check| check.checked(tree)).collect::<Result<_>>()?;
    let files_of_checks = || compiled_checks.iter().flat_map(|check| &check.files);
    let texts = files_of_checks().flat_map(|(_, text)| text.lines().map(str::to_owned));
    let checks_digest = (!checks.is_empty())
        .then(|| digest::of_parts(texts.chain([written["checks"].to_string()])));
    let files = (rego.files.iter())
        .chain(files_of_checks())
        .chain(template.iter().map(|(path, text, _)| (path, text)))
        .chain(code_owners.iter().map(|(path, text)| (path, text)));
    let guarded = guarded_keys(&written)
        .chain(guarded_stack_approvals(&written))
        .chain(files.map(|(path, text)| (path.clone(), digest::of_parts(text.lines()))))
        .collect();
    let template = template.map(|(.., template)| template);
    let environments = Environments::checked(&environments)?;
    check_named_environments(&stacks, &environments)?;
    let engine = engine.map(|engine| {
        EngineSetting::parse(&engine.value, &place(&engine)).with_context(|| place(&engine))
    });
    gate::check_stack_patterns(&policy, &drift, &checks, |pattern| {
        names_something(pattern, &stacks, tree)
    })?;
    Ok(Config {
        exists: true,
        name: String::new(),
        engine: engine.transpose()?,
        pattern_entries,
        own_environments: environments.clone(),
        stacks_digest: digest::of_parts([written["stacks"].to_string()]),
        stacks,
        discover,
        ignored,
        ignored_drift: drift.ignore.iter().map(gate::ignore).collect::<Result<_>>()?,
        redact: checked_redact(redact)?,
        labels: comment.labels,
        gate: Gate {
            policy: gate::policy(&policy, &checks)?,
            rego,
            checks: compiled_checks,
            checks_digest: checks_digest.unwrap_or_default(),
            approval,
            apply: apply.or(written.get("apply").map(|_| Apply::default())),
            environments,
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

fn is_engine_name(text: &str) -> bool {
    EngineSetting::parse(text, "").is_ok_and(|engine| engine.is_engine_name())
}

fn guarded_keys(written: &serde_json::Value) -> impl Iterator<Item = (String, String)> {
    [
        "policy",
        "checks",
        "approval",
        "apply",
        "redact",
        "engine",
        "environments",
        "comment.template",
    ]
    .into_iter()
    .filter_map(|key| {
        let value = written.pointer(&format!("/{}", key.replace('.', "/")))?;
        // Only a path in `engine` is guarded, since a program in the repository could fake its
        // plans. An empty `apply:` is guarded too, since it makes a plan without a key fail.
        let is_harmless = (value.is_null() && key != "apply")
            || value == "terragrunt"
            || value.as_str().is_some_and(|text| key == "engine" && is_engine_name(text));
        (!is_harmless).then(|| (key.to_owned(), digest::of_parts([value.to_string()])))
    })
}

fn guarded_stack_approvals(written: &serde_json::Value) -> Option<(String, String)> {
    let entries = written["stacks"].as_array()?.iter().filter(|entry| !entry["approval"].is_null());
    let parts =
        entries.flat_map(|entry| ["dir", "name", "approval"].map(|key| entry[key].to_string()));
    let parts: Vec<_> = parts.collect();
    (!parts.is_empty()).then(|| ("stacks.approval".to_owned(), digest::of_parts(parts)))
}

/// An environment that is mistyped or new would be applied without waiting for its turn.
fn check_named_environments(stacks: &[StackConfig], known: &Environments) -> Result<()> {
    for stack in stacks.iter().filter(|_| known.names().next().is_some()) {
        let Some(name) = &stack.environment else { continue };
        ensure!(
            known.has(name),
            "{}: `environments` does not list {}. Add it there, with its `after`.{}",
            stack.place,
            code(name),
            known.suggest(name)
        );
    }
    Ok(())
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
