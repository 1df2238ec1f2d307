//! The backend of a root module: its `backend` or `cloud` block, and the settings that are given to `init`.

use hcl_edit::structure::{Block, Body};
use serde_json::{Map, Value};

use super::evaluate::Scope;
use super::revision::Revision;
use crate::paths::{is_automatic_var_file, joined};
use crate::stack::Stack;
use crate::stack::module::entries;
use crate::state_address::{BackendSettings, unknown};

impl Revision<'_> {
    /// The last backend block wins, since override files come last. `inputs` gives a Terragrunt unit's
    /// values for the module's variables.
    pub(super) fn backend_in_module(
        &self,
        dir: &str,
        stack: &Stack,
        inputs: &dyn Fn() -> Map<String, Value>,
    ) -> Option<BackendSettings> {
        let files = self.source_files(dir);
        let scope = || {
            Scope::for_module(
                *self,
                dir,
                &files,
                inputs().into_iter().chain(self.variable_values(stack)).collect(),
            )
        };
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

    /// OpenTofu lets a backend use variables.
    pub(super) fn variable_values(&self, stack: &Stack) -> Map<String, Value> {
        let mut names = Vec::from_iter(self.names_in(&stack.dir));
        names.retain(|name| {
            is_automatic_var_file(name) && self.text(&joined(&stack.dir, name)).is_some()
        });
        names.sort_by_key(|name| !name.starts_with("terraform.tfvars"));
        let files = names.iter().chain(&stack.var_files);
        let from_env = stack.env.iter().filter_map(|(name, value)| {
            Some((name.strip_prefix("TF_VAR_")?.to_owned(), value.as_str().into()))
        });
        from_env.chain(files.flat_map(|file| self.settings_in(&joined(&stack.dir, file)))).collect()
    }

    /// `setting` is the value of a `-backend-config` flag.
    pub(super) fn given_setting(&self, dir: &str, setting: &str) -> Map<String, Value> {
        match setting.split_once('=') {
            Some((name, value)) => Map::from_iter([(name.trim().to_owned(), value.into())]),
            None => self.settings_in(&joined(dir, setting)),
        }
    }
}

/// The backend of code that cannot be read. It differs whenever that code does.
pub(super) fn unknown_backend(code: &str) -> BackendSettings {
    BackendSettings { kind: unknown([code]), settings: Map::new() }
}

pub(super) fn backend_in_hcl<'r>(
    text: &str,
    scope: impl Fn() -> Scope<'r>,
) -> Option<BackendSettings> {
    let Some(body) = crate::stack::syntax::parse_module_file(text) else {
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
