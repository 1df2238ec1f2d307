//! Guesses the engine and the version that a repository uses, where its version files do not say.

use std::collections::BTreeSet;

use serde_json::Value;

use super::layout::Layout;
use crate::report::prose::{code, listed};
use crate::version::{self, is_version};

/// What speaks for one engine or the other.
#[derive(Default)]
pub struct Evidence {
    /// The value of `--engine`.
    pub given: Option<String>,
    /// The engines that the stacks' own files and entries ask for. `None` stands for stacks that do not say.
    pub in_stacks: BTreeSet<Option<String>>,
    /// Every stack has a version already.
    pub is_pinned: bool,
    pub required_versions: BTreeSet<String>,
    pub workflows: Vec<Value>,
    pub has_atlantis: bool,
    /// The engines on `PATH` with their versions, the preferred one first.
    pub installed: Vec<(String, String)>,
}

impl Evidence {
    /// Each engine that a workflow's step sets up, with the version if the step names one.
    fn in_workflows(&self) -> Vec<(&'static str, Option<String>)> {
        let jobs = self
            .workflows
            .iter()
            .filter_map(|workflow| workflow["jobs"].as_object())
            .flat_map(|jobs| jobs.values());
        let set_up = |step: &Value| {
            let engine = match step["uses"].as_str()?.split('@').next()? {
                "hashicorp/setup-terraform" => "terraform",
                "opentofu/setup-opentofu" => "tofu",
                _ => return None,
            };
            let version = step["with"][format!("{engine}_version")]
                .as_str()
                .map(|text| text.trim_end_matches(".x"));
            Some((
                engine,
                version.filter(|text| is_version(text) && *text != "latest").map(str::to_owned),
            ))
        };
        jobs.filter_map(|job| job["steps"].as_array()).flatten().filter_map(set_up).collect()
    }

    fn is_allowed(&self, version: &str) -> bool {
        let numbers = version::numbers(version).unwrap_or_default();
        self.required_versions.iter().all(|constraint| version::allows(constraint, &numbers))
    }

    pub fn add_engine(&self, layout: &mut Layout) {
        let (in_stacks, in_workflows) =
            (Vec::from_iter(self.in_stacks.iter().flatten()), self.in_workflows());
        let all_say = !self.in_stacks.is_empty() && !self.in_stacks.contains(&None);
        // A top-level `engine` would override the files of the stacks that use the other one.
        if self.given.is_none() && (in_stacks.len() > 1 || (all_say && self.is_pinned)) {
            return;
        }
        let installed = self.installed.iter().find(|(_, version)| self.is_allowed(version));
        let (engine, why) = (self.given.as_deref().map(|engine| (engine, "`--engine` says so")))
            .or(self
                .has_atlantis
                .then_some(("terraform", "Atlantis runs it by default"))
                .filter(|_| !all_say))
            .or(in_stacks.first().map(|engine| (engine.as_str(), "the stacks' files are for it")))
            .or(in_workflows.first().map(|(engine, _)| (*engine, "the workflows set it up")))
            .or(installed.map(|(engine, _)| (engine.as_str(), "it is installed here")))
            .unwrap_or(("tofu", "nothing speaks for Terraform"));
        let of_workflows = in_workflows
            .iter()
            .filter(|(its, _)| *its == engine)
            .filter_map(|(_, version)| version.as_ref());
        // Workflows that name no version use the newest, whatever is installed here.
        let is_set_up = in_workflows.iter().any(|(its, _)| *its == engine);
        let here = self.installed.iter().filter(|(its, _)| its == engine && !is_set_up);
        let here = here.map(|(_, version)| version);
        let mut versions = of_workflows
            .map(|version| (version, "is the workflows'"))
            .chain(here.map(|version| (version, "is the one on your PATH")));
        let (setting, remark) = match versions.find(|(version, _)| self.is_allowed(version)) {
            Some((version, source)) => (
                format!("{engine}@{version}"),
                format!("the version {source}, and a stack's version file overrides it"),
            ),
            None => {
                let required = Vec::from_iter(
                    self.required_versions
                        .iter()
                        .filter(|text| !text.contains(char::is_control))
                        .map(|text| code(text)),
                );
                let within = if required.is_empty() {
                    String::new()
                } else {
                    format!(" within {}", listed(&required, 3))
                };
                (
                    engine.to_owned(),
                    format!(
                        "a stack without a version file gets the newest release{within}; to pin one, write `{engine}@VERSION`"
                    ),
                )
            }
        };
        layout.guesses.push(format!("The engine is {}, since {why}: {remark}.", code(&setting)));
        layout.engine = Some((setting, remark));
    }
}
