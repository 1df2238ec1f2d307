//! A unit's evaluated configuration, as `terragrunt render --json` prints it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::extra_arguments::{Block, ExtraArguments};
use super::mocks::Dependency;

#[derive(Default, Deserialize)]
pub struct Rendered {
    pub(super) inputs: Option<BTreeMap<String, Value>>,
    pub(super) dependency: Option<BTreeMap<String, Dependency>>,
    exclude: Option<Exclude>,
    terraform: Option<Terraform>,
    remote_state: Option<Value>,
    pub(super) download_dir: Option<String>,
    pub(super) feature: Option<BTreeMap<String, Value>>,
    pub(super) generate: Option<BTreeMap<String, Generate>>,
    #[serde(skip)]
    pub(super) is_from_stand_in: bool,
}

#[derive(Deserialize)]
pub(super) struct Generate {
    pub(super) path: PathBuf,
    pub(super) if_exists: Option<String>,
    pub(super) contents: Option<String>,
}

#[derive(Deserialize)]
struct Exclude {
    #[serde(rename = "if")]
    holds: bool,
    actions: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Terraform {
    source: Option<String>,
    extra_arguments: Option<BTreeMap<String, Block>>,
}

impl Rendered {
    pub fn inputs(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.inputs.iter().flatten()
    }

    pub fn generated_code(&self) -> impl Iterator<Item = &str> {
        self.generate.iter().flat_map(BTreeMap::values).filter_map(|file| file.contents.as_deref())
    }

    /// Terragrunt's `run --all` would leave the unit out of a plan or an apply.
    pub fn is_excluded(&self) -> bool {
        let holding = self.exclude.iter().filter(|exclude| exclude.holds);
        let mut actions = holding.flat_map(|exclude| exclude.actions.iter().flatten());
        actions.any(|action| action.starts_with("all") || action == "plan" || action == "apply")
    }

    pub(super) fn extra_arguments(&self, order: &[String]) -> ExtraArguments {
        let blocks = self.terraform.as_ref().and_then(|block| block.extra_arguments.as_ref());
        blocks.map(|blocks| ExtraArguments::new(blocks, order)).unwrap_or_default()
    }

    pub(super) fn source(&self) -> Option<&str> {
        self.terraform.as_ref()?.source.as_deref()
    }

    /// The settings that `init` decides for all later commands: the code and the state.
    pub(super) fn settings_of_init(&self) -> impl PartialEq {
        let blocks = Vec::from_iter(self.extra_arguments(&[]).for_command("init").cloned());
        (self.source(), &self.remote_state, blocks)
    }

    /// Returns each dependency with the directory that its `config_path` is relative to.
    pub(super) fn dependencies(&self, dir: &Path) -> Vec<(Dependency, PathBuf)> {
        let all = self.dependency.iter().flat_map(BTreeMap::values);
        all.map(|dependency| (dependency.clone(), dir.to_owned())).collect()
    }
}
