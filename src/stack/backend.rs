//! Reads a stack's backend from its code, without the engine, so that any stack at any commit can be
//! compared with any other.

mod evaluate;
mod functions;
mod terragrunt;

use std::collections::BTreeSet;

use hcl_edit::structure::{Block, Body};
use serde_json::{Map, Value};

use self::evaluate::Scope;
use super::module::{is_override_file, is_source_file};
use super::{Stack, Survey, unit, variables};
use crate::files;
use crate::paths::{joined, name_of, parent_dir};
use crate::state_address::{BackendSettings, StateAddress, unknown};

/// The repository's files, as they are in the checkout or as they were at an earlier commit.
#[derive(Clone, Copy)]
pub struct Revision<'r> {
    pub survey: &'r Survey,
    pub earlier: Option<Earlier<'r>>,
}

#[derive(Clone, Copy)]
pub struct Earlier<'r> {
    /// The paths that differ from the checkout.
    pub changed: &'r [String],
    /// Reads a file of that commit, following links.
    pub read: &'r dyn Fn(&str) -> Option<String>,
}

impl Revision<'_> {
    pub fn state_address(&self, stack: &Stack) -> StateAddress {
        self.backend(stack).address(&stack.workspace, &self.survey.disk.root, &stack.dir)
    }

    pub fn backend(&self, stack: &Stack) -> BackendSettings {
        let unit_file = unit::FILES.iter().map(|name| joined(&stack.dir, name));
        let mut backend = match unit_file.into_iter().find(|file| self.text(file).is_some()) {
            Some(file) => terragrunt::backend(*self, stack, &file),
            None => self.backend_in_module(&stack.dir, stack),
        }
        .unwrap_or_else(BackendSettings::local);
        for setting in &stack.backend_config {
            backend.settings.extend(self.given_setting(&stack.dir, setting));
        }
        backend
    }

    /// The last backend block wins, since override files come last.
    fn backend_in_module(&self, dir: &str, stack: &Stack) -> Option<BackendSettings> {
        let files = self.source_files(dir);
        let scope = || Scope::for_module(*self, dir, &files, self.variable_values(stack));
        files.iter().rev().find_map(|(name, text)| {
            if !text.contains("backend") && !text.contains("cloud") {
                None
            } else if name.ends_with(".json") {
                backend_in_json(text, scope)
            } else {
                backend_in_hcl(text, scope)
            }
        })
    }

    /// The names and texts of a module's files, in the order in which the engine merges them.
    fn source_files(&self, dir: &str) -> Vec<(String, String)> {
        let names = self.names_in(dir).into_iter().filter(|name| is_source_file(name));
        let mut files: Vec<_> = names
            .filter_map(|name| Some((name.clone(), self.text(&joined(dir, &name))?)))
            .collect();
        // OpenTofu reads `main.tofu` in place of `main.tf`.
        let tofu_files = files.iter().filter(|(name, _)| name.contains(".tofu"));
        let hidden: Vec<_> = tofu_files.map(|(name, _)| name.replace(".tofu", ".tf")).collect();
        files.retain(|(name, _)| !hidden.contains(name));
        files.sort_by_key(|(name, _)| is_override_file(name));
        files
    }

    /// OpenTofu lets a backend use variables.
    fn variable_values(&self, stack: &Stack) -> Map<String, Value> {
        let mut names = Vec::from_iter(self.names_in(&stack.dir));
        names.retain(|name| {
            variables::is_automatic(name) && self.text(&joined(&stack.dir, name)).is_some()
        });
        names.sort_by_key(|name| !name.starts_with("terraform.tfvars"));
        let files = names.iter().chain(&stack.var_files);
        files.flat_map(|file| self.settings_in(&joined(&stack.dir, file))).collect()
    }

    /// `setting` is the value of a `-backend-config` flag.
    fn given_setting(&self, dir: &str, setting: &str) -> Map<String, Value> {
        match setting.split_once('=') {
            Some((name, value)) => Map::from_iter([(name.trim().to_owned(), value.into())]),
            None => self.settings_in(&joined(dir, setting)),
        }
    }

    /// Reads a variable file or a backend file. One that cannot be read may have any setting.
    fn settings_in(&self, path: &str) -> Map<String, Value> {
        let text = self.text(path).unwrap_or_else(|| unknown([path]));
        match (serde_json::from_str(&text), hcl_edit::parser::parse_body(&text)) {
            (Ok(settings), _) => settings,
            (_, Ok(body)) => Scope::for_module(*self, ".", &[], Map::new()).settings(&body),
            (Err(_), Err(_)) => evaluate::entries(unknown([text]).into()),
        }
    }

    fn text(&self, path: &str) -> Option<String> {
        let mut passed = Vec::new();
        let real = self.survey.links.follow(path, &mut passed);
        let is_changed = |changed: &String| *changed == real || passed.contains(changed);
        match self.earlier.filter(|earlier| earlier.changed.iter().any(is_changed)) {
            Some(earlier) => (earlier.read)(path),
            None => self.survey.disk.text(path),
        }
    }

    /// May include files that this revision does not have.
    fn names_in(&self, dir: &str) -> BTreeSet<String> {
        let real = self.survey.links.follow(dir, &mut Vec::new());
        let changed = self.earlier.iter().flat_map(|earlier| earlier.changed);
        let changed = changed.filter(|path| parent_dir(path) == real);
        let on_disk = files::names_in(&self.survey.disk.root.join(dir)).unwrap_or_default();
        on_disk.into_iter().chain(changed.map(|path| name_of(path).to_owned())).collect()
    }
}

/// The backend of code that cannot be read. It differs whenever that code does.
fn unknown_backend(code: &str) -> BackendSettings {
    BackendSettings { kind: unknown([code]), settings: Map::new() }
}

fn backend_in_hcl<'r>(text: &str, scope: impl Fn() -> Scope<'r>) -> Option<BackendSettings> {
    let Ok(body) = hcl_edit::parser::parse_body(text) else {
        return text.contains("backend \"").then(|| unknown_backend(text));
    };
    let (kind, block) = backend_block(&body)?;
    Some(BackendSettings { kind: kind.to_owned(), settings: scope().settings(&block.body) })
}

fn backend_block(body: &Body) -> Option<(&str, &Block)> {
    let mut inside = body.get_blocks("terraform").flat_map(|block| block.body.blocks());
    inside.find_map(|block| match block.ident.as_str() {
        "backend" => Some((block.labels.first()?.as_str(), block)),
        "cloud" => Some(("cloud", block)),
        _ => None,
    })
}

fn backend_in_json<'r>(text: &str, scope: impl Fn() -> Scope<'r>) -> Option<BackendSettings> {
    use super::module::entries;
    let json: Value = serde_json::from_str(text).ok()?;
    let (kind, block) = entries(&json["terraform"]).find_map(|(name, block)| match name {
        "backend" => entries(block).next(),
        "cloud" => Some((name, block)),
        _ => None,
    })?;
    let scope = scope();
    let settings = entries(block).map(|(name, value)| (name.to_owned(), scope.json(value)));
    Some(BackendSettings { kind: kind.to_owned(), settings: settings.collect() })
}
