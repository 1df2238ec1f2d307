//! The backend of a Terragrunt unit: from `remote_state`, from a `generate` block, or from the code
//! that the unit wraps.

use std::cell::OnceCell;
use std::rc::Rc;

use hcl_edit::structure::Body;
use serde_json::{Map, Value, json};

use super::evaluate::{Limits, Scope, Unit};
use super::in_module::{backend_in_hcl, unknown_backend};
use super::revision::Revision;
use super::values::{entries, member, text};
use crate::paths::{ancestors, joined, parent_dir, relative};
use crate::stack::Stack;
use crate::state_address::{BackendSettings, UNKNOWN, unknown};

/// What Terragrunt's functions know about the file that is being evaluated.
struct UnitFile {
    /// The directory of the unit that is being run.
    original_dir: String,
    /// The file's own directory, if the file is included by another.
    included_from: Option<String>,
    includes: Vec<Include>,
    included: OnceCell<Value>,
}

#[derive(Clone)]
struct Include {
    name: String,
    file: String,
    strategy: String,
}

struct Config<'r> {
    body: Body,
    scope: Scope<'r>,
    includes: Vec<Include>,
}

pub fn backend(revision: Revision, stack: &Stack, file: &str) -> Option<BackendSettings> {
    let unreadable = |file: &str| unknown_backend(&revision.text(file).unwrap_or_default());
    let Some(own) = Config::read(revision, file, &stack.dir, &stack.dir, Rc::default()) else {
        return Some(unreadable(file));
    };
    let merged: Vec<_> =
        own.includes.iter().filter(|include| include.strategy != "no_merge").collect();
    let mut included = Vec::new();
    for Include { file, .. } in &merged {
        let limits = own.scope.limits.clone();
        let Some(config) = Config::read(revision, file, &stack.dir, &stack.dir, limits) else {
            return Some(unreadable(file));
        };
        included.push(config);
    }
    // A unit overrides what it includes, so its own file comes last.
    let configs: Vec<_> = included.iter().chain([&own]).collect();
    let inputs =
        || configs.iter().filter_map(|config| config.setting("inputs")).flat_map(entries).collect();
    let in_code = || {
        let source = configs.iter().rev().find_map(|config| config.source());
        let generated = configs.iter().rev().find_map(|config| config.generated_backend(&inputs));
        generated.or_else(|| revision.backend_in_module(&stack.dir, stack, &inputs)).or_else(|| {
            revision.backend_in_module(&own.scope.path_from_root(&source?), stack, &inputs)
        })
    };
    let is_deep = merged.iter().any(|include| include.strategy == "deep");
    let remote_states = configs.iter().filter_map(|config| config.remote_state());
    let remote_state = remote_states.reduce(|earlier, mut later| {
        if is_deep {
            later.settings = earlier.settings.into_iter().chain(later.settings).collect();
        }
        BackendSettings {
            kind: if later.kind.is_empty() { earlier.kind } else { later.kind },
            ..later
        }
    });
    let mut backend = match (remote_state, in_code()) {
        (Some(given), Some(mut block)) if given.kind == block.kind => {
            block.settings.extend(given.settings);
            block
        }
        (given, block) => given.or(block)?,
    };
    for setting in configs.iter().flat_map(|config| config.backend_flags()) {
        backend.settings.extend(match setting.contains('=') {
            true => revision.given_setting(".", &setting),
            false => revision.settings_in(&own.scope.path_from_root(&setting)),
        });
    }
    Some(backend)
}

impl<'r> Config<'r> {
    /// Evaluates `file` for the directory `dir`, in a run of the unit in `original_dir`.
    fn read(
        revision: Revision<'r>,
        file: &str,
        dir: &str,
        original_dir: &str,
        limits: Rc<Limits>,
    ) -> Option<Self> {
        let body = hcl_edit::parser::parse_body(&revision.text(file)?).ok()?;
        let unit_file = |includes| UnitFile {
            original_dir: original_dir.to_owned(),
            included_from: Some(parent_dir(file)).filter(|own| own != dir),
            includes,
            included: OnceCell::new(),
        };
        let mut scope = Scope::new(revision, dir, limits);
        scope.unit = Some(Box::new(unit_file(Vec::new())));
        let includes = body.get_blocks("include").map(|block| {
            let settings = Value::from(scope.settings(&block.body));
            Include {
                name: block.labels.first().map_or("", |label| label.as_str()).to_owned(),
                file: scope.path_from_root(&text(&settings["path"])),
                strategy: text(&settings["merge_strategy"]),
            }
        });
        let includes: Vec<_> = includes.collect();
        scope.unit = Some(Box::new(unit_file(includes.clone())));
        scope.add_locals(&body);
        Some(Self { body, scope, includes })
    }

    /// Terragrunt takes some settings both as a block and as an attribute.
    fn setting(&self, name: &str) -> Option<Value> {
        let block = self.body.get_blocks(name).next();
        let block = block.map(|block| self.scope.settings(&block.body).into());
        block.or_else(|| Some(self.scope.value(&self.body.get_attribute(name)?.value)))
    }

    fn remote_state(&self) -> Option<BackendSettings> {
        let block = self.setting("remote_state")?;
        let get = |name| if block.is_object() { block[name].clone() } else { member(&block, name) };
        let kind = get("backend").as_str().unwrap_or_default().to_owned();
        Some(BackendSettings { kind, settings: entries(get("config")) })
    }

    fn generated_backend(
        &self,
        inputs: &dyn Fn() -> Map<String, Value>,
    ) -> Option<BackendSettings> {
        let blocks = self.body.get_blocks("generate");
        let blocks = blocks.map(|block| Value::from(self.scope.settings(&block.body)));
        let attribute = self.body.get_attribute("generate").map(|one| self.scope.value(&one.value));
        let mut files =
            blocks.chain(attribute.into_iter().flat_map(|all| entries(all).into_values()));
        let scope = || Scope::for_module(self.scope.revision, &self.scope.dir, &[], inputs());
        files.find_map(|file| {
            let contents = file["contents"].as_str()?;
            let is_unread =
                contents.starts_with(UNKNOWN) && text(&file["path"]).contains("backend");
            backend_in_hcl(contents, scope).or_else(|| is_unread.then(|| unknown_backend(contents)))
        })
    }

    /// The code that the unit wraps. A remote source gives a path that does not exist.
    fn source(&self) -> Option<String> {
        let source = self.body.get_blocks("terraform").next()?.body.get_attribute("source")?;
        Some(text(&self.scope.value(&source.value)))
    }

    /// The values of `-backend-config` in `extra_arguments`.
    fn backend_flags(&self) -> Vec<String> {
        let blocks = self.body.get_blocks("terraform");
        let blocks = blocks.flat_map(|block| block.body.get_blocks("extra_arguments"));
        let lists = blocks.filter_map(|block| block.body.get_attribute("arguments"));
        let lists = lists.map(|list| self.scope.value(&list.value));
        let words = lists.flat_map(|list| list.as_array().cloned().unwrap_or_default());
        words
            .filter_map(|word| Some(text(&word).split_once("-backend-config=")?.1.to_owned()))
            .collect()
    }

    /// What another file sees of this one.
    fn exposed(&self) -> Value {
        self.scope.limits.within(|| {
            json!({
                "locals": self.scope.all_locals(),
                "inputs": self.setting("inputs"),
                "remote_state": self.setting("remote_state"),
            })
        })
    }
}

impl UnitFile {
    fn exposed(&self, scope: &Scope, file: &str, dir: &str) -> Value {
        let limits = scope.limits.clone();
        match Config::read(scope.revision, file, dir, &self.original_dir, limits) {
            Some(config) => config.exposed(),
            None => unknown([file, &scope.revision.text(file).unwrap_or_default()]).into(),
        }
    }
}

impl Unit for UnitFile {
    fn included(&self, scope: &Scope) -> Value {
        if let Some(known) = self.included.get() {
            return known.clone();
        }
        let exposed = |include: &Include| self.exposed(scope, &include.file, &scope.dir);
        let all = match &self.includes[..] {
            [only] if only.name.is_empty() => exposed(only),
            named => named.iter().map(|include| (include.name.clone(), exposed(include))).collect(),
        };
        self.included.get_or_init(|| all).clone()
    }

    fn call(&self, scope: &Scope, name: &str, arguments: &[&str]) -> Option<Value> {
        let (dir, first) = (scope.dir.as_str(), arguments.first().copied());
        let include = self.includes.iter().find(|one| first.is_none_or(|name| one.name == name));
        let parent = self.included_from.clone().or(include.map(|one| parent_dir(&one.file)));
        let parent = parent.filter(|parent| !parent.contains(UNKNOWN)).unwrap_or(dir.to_owned());
        Some(Value::String(match name {
            "get_terragrunt_dir" => scope.absolute(dir),
            "get_original_terragrunt_dir" => scope.absolute(&self.original_dir),
            "get_parent_terragrunt_dir" => scope.absolute(&parent),
            "get_repo_root" => scope.absolute("."),
            "get_path_from_repo_root" => dir.to_owned(),
            "get_path_to_repo_root" => relative(dir, "."),
            "path_relative_to_include" => relative(&parent, dir),
            "path_relative_from_include" => relative(dir, &parent),
            "find_in_parent_folders" => {
                let name = first.unwrap_or("terragrunt.hcl");
                let mut tried = ancestors(dir).skip(1).map(|above| joined(above, name));
                match tried.find(|file| scope.revision.text(file).is_some()) {
                    Some(found) => scope.absolute(&found),
                    None => (*arguments.get(1)?).to_owned(),
                }
            }
            "read_terragrunt_config" => {
                let file = scope.path_from_root(first?);
                return Some(self.exposed(scope, &file, &parent_dir(&file)));
            }
            _ => return None,
        }))
    }
}
