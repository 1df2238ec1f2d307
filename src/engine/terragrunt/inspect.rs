//! Asks Terragrunt to evaluate a unit's configuration and its dependencies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::mocks::{Dependency, Outputs};
use super::shim::Shim;
use super::syntax::{json_in, literal, quoted};
use super::{Features, NAME, Rendered, Terragrunt};
use crate::engine::Workdir;
use crate::files;
use crate::plan::MAX_BYTES;
use crate::plan::outputs::PrintedOutputs;

/// What the unit's code says about its dependencies.
pub struct DependenciesInCode<'a> {
    /// Whether the unit uses a dependency's output of this name.
    pub is_read: &'a dyn Fn(&str) -> bool,
    /// Files with `dependency` blocks that the unit reads and does not include.
    pub other_files: Vec<PathBuf>,
    /// The unit may have `dependency` blocks in yet other files.
    pub may_have_more: bool,
    /// The blocks may be different for each command.
    pub may_vary_by_command: bool,
}

#[derive(Default)]
pub struct DependencyFacts {
    /// The names of the dependencies with `enabled = false` whose mocks the unit uses.
    pub disabled: Vec<String>,
    /// The outputs whose sensitive flags cannot be read on this machine.
    pub unflagged: Vec<Value>,
}

impl Workdir {
    pub fn has_mocked(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.has_mocked.get())
    }

    /// Whether plangate can tell which outputs of the unit's dependencies are sensitive.
    pub fn can_read_sensitive_flags(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.shim.is_some())
    }

    /// The `TF_VAR_*` that the unit's `extra_arguments` sets for `plan`, by the variables' names.
    pub fn variables_of_unit(&self) -> Vec<(String, String)> {
        let extra = self.unit.as_ref().and_then(|unit| unit.extra_arguments.get());
        let all = extra.into_iter().flat_map(|extra| extra.environment("plan"));
        all.filter_map(|(name, value)| Some((name.strip_prefix("TF_VAR_")?.to_owned(), value)))
            .collect()
    }

    /// The sensitive outputs that Terragrunt has fetched for the unit, in any of its runs so far.
    pub fn secrets_of_dependencies(&self) -> Result<Vec<String>> {
        let shim = self.unit.as_ref().and_then(|unit| unit.shim.as_ref());
        let fetched = shim.map_or(Ok(Vec::new()), Shim::fetched)?;
        let mut secrets: Vec<_> = fetched.into_iter().flat_map(|outputs| outputs.secrets).collect();
        secrets.sort();
        secrets.dedup();
        Ok(secrets)
    }

    /// The unit's configuration as `plan` sees it. `features` is given for a unit that `render`
    /// would evaluate wrongly.
    pub async fn render_unit(&self, features: Option<&Features>) -> Result<Rendered> {
        let Some(unit) = &self.unit else { return Ok(Rendered::default()) };
        let rendered = self.ask_terragrunt::<Rendered>(unit, &["render", "--json"], None).await;
        if let Some(features) = features {
            unit.features.replace(features.clone());
            rendered.iter().for_each(|rendered| _ = unit.adopt_features(rendered));
            let for_plan = self.render_for("plan", &self.dir).await;
            // An error that occurs for every command is easier to understand without the stand-in
            // unit.
            if for_plan.is_ok() || rendered.is_ok() {
                let mut for_plan = for_plan?;
                for_plan.is_from_stand_in = true;
                return Ok(for_plan);
            }
        }
        if rendered.is_err() {
            // `render` goes on past a dependency that it cannot read, and fails on what follows from
            // that. Any other command stops at the cause.
            let command = self.command(&["version"], Some(&self.workspace));
            self.succeeded("render", self.run(command, |_| true).await?)?;
        }
        rendered
    }

    /// Adopts the unit's working directory and its `extra_arguments`, whose names are in `order`.
    pub async fn adopt_unit(&mut self, rendered: &Rendered, order: &[String]) -> Result<()> {
        #[derive(Deserialize)]
        struct Info {
            working_dir: PathBuf,
        }
        let Some(unit) = self.unit.clone() else { return Ok(()) };
        // Where `info print` cannot evaluate the unit, it silently names the wrong directory.
        let [source, cache] =
            [rendered.source(), rendered.download_dir.as_deref()].map(|text| literal(&text.into()));
        let code = format!("terraform {{ source = {source} }}\ndownload_dir = {cache}\n");
        let stand_in =
            rendered.is_from_stand_in.then(|| self.temporary_config(&code)).transpose()?;
        let config = stand_in.as_ref().map(|file| file.path());
        let Info { working_dir } = self.ask_terragrunt(&unit, &["info", "print"], config).await?;
        unit.code_dir.get_or_init(|| working_dir);
        let extra = unit.extra_arguments.get_or_init(|| rendered.extra_arguments(order));
        self.arguments.set_unit_flags(extra.arguments("plan", &self.dir)?);
        unit.apply_flags.replace(extra.apply_flags(&self.dir)?);
        ensure!(
            unit.shim.is_some() || !extra.splits_a_variable(),
            "Terragrunt cannot apply a saved plan if `extra_arguments` passes a variable as two arguments. Write it as one argument, such as `-var=name=value`"
        );
        let set = extra.environment("plan").remove("TF_WORKSPACE");
        if let Some(workspace) = set.filter(|name| !name.is_empty()) {
            ensure!(
                self.workspace == "default" || self.workspace == workspace,
                "the unit's `extra_arguments` sets `TF_WORKSPACE`, and the stack is given another \
                 workspace, `{}`. Remove one of the two",
                self.workspace
            );
            self.workspace = workspace;
        }
        Ok(())
    }

    /// Evaluates `extra_arguments` again for `apply`, since they may differ from those of `plan`.
    pub async fn adopt_apply_flags(&self, order: &[String]) -> Result<()> {
        let Some(unit) = &self.unit else { return Ok(()) };
        let extra = self.render_for("apply", &self.dir).await?.extra_arguments(order);
        unit.apply_flags.replace(extra.apply_flags(&self.dir)?);
        Ok(())
    }

    /// With `if_exists = "skip"`, a generated file keeps the mocks of the command that first wrote it.
    pub fn inspect_generated_files(&self, rendered: &Rendered) {
        let Some(unit) = &self.unit else { return };
        let dependencies = rendered.dependency.iter().flat_map(BTreeMap::values);
        let mocks: Vec<_> = dependencies.flat_map(Dependency::mock_strings).collect();
        let all = rendered.generate.iter().flat_map(BTreeMap::values);
        for file in all.filter(|file| file.if_exists.as_deref() == Some("skip")) {
            let is_own = self.code_dir() != self.dir && self.dir.join(&file.path).exists();
            let kept = files::read_text(&self.code_dir().join(&file.path), MAX_BYTES);
            let (kept, due) =
                (kept.unwrap_or_default(), file.contents.as_deref().unwrap_or_default());
            if !is_own && mocks.iter().any(|mock| kept.contains(mock) && !due.contains(mock)) {
                unit.has_mocked.set(true);
            }
        }
    }

    /// Finds out whether the unit uses mock outputs, which [`Self::has_mocked`] then returns.
    pub async fn inspect_dependencies(
        &self,
        rendered: &Rendered,
        mut code: DependenciesInCode<'_>,
    ) -> Result<DependencyFacts> {
        let mut facts = DependencyFacts::default();
        let Some(unit) = &self.unit else { return Ok(facts) };
        let has_fetched_nothing = match &unit.shim {
            Some(shim) => shim.fetched()?.iter().any(|outputs| outputs.is_empty),
            None => false,
        };
        let mut dependencies = rendered.dependencies(&self.dir);
        for file in &code.other_files {
            let other = match code.may_vary_by_command {
                true => Ok(self.render_for("plan", file).await?),
                false => self.ask_terragrunt(unit, &["render", "--json"], Some(file)).await,
            };
            match other {
                Ok(other) => dependencies.extend(other.dependencies(file.parent().unwrap_or(file))),
                Err(_) => code.may_have_more = true,
            }
        }
        let uses_mocks = |dependency: &Dependency, real: &Outputs| {
            dependency.mocked(real).into_iter().any(code.is_read)
        };
        let mut is_mocked = code.may_have_more && has_fetched_nothing;
        let mut to_fetch = Vec::new();
        for (dependency, dir) in &dependencies {
            let may_use_mocks = uses_mocks(dependency, &Outputs::new());
            if !dependency.is_enabled() {
                // These mocks are the intended values only if the apply would get them too.
                if may_use_mocks
                    && code.may_vary_by_command
                    && !self.is_same_for("apply", dependency, &code).await
                {
                    is_mocked = true;
                } else if may_use_mocks {
                    facts.disabled.push(dependency.name.clone());
                }
            } else if !dependency.fetches_outputs() {
                is_mocked |= may_use_mocks;
            } else if may_use_mocks || unit.shim.is_none() {
                to_fetch
                    .push((dependency, dir.join(dependency.config_path.as_deref().unwrap_or("."))));
            }
        }
        let paths: Vec<_> = to_fetch.iter().map(|(_, path)| path.as_path()).collect();
        for ((dependency, _), real) in to_fetch.iter().zip(self.real_outputs(unit, &paths).await?) {
            is_mocked |= uses_mocks(dependency, &real);
            facts.unflagged.extend(real.into_values().filter(|_| unit.shim.is_none()));
        }
        let mut mockable =
            dependencies.iter().map(|(dependency, _)| dependency).collect::<Vec<_>>();
        mockable.retain(|dependency| uses_mocks(dependency, &Outputs::new()));
        if code.may_vary_by_command && !is_mocked && !mockable.is_empty() {
            // A mock that only `init` gets can pick the state that the plan is made against.
            let for_init = self.render_for("init", &self.dir).await.unwrap_or_default();
            if for_init.settings_of_init() != rendered.settings_of_init() {
                for dependency in mockable {
                    is_mocked |= !self.is_same_for("init", dependency, &code).await;
                }
            }
        }
        unit.has_mocked.set(is_mocked);
        Ok(facts)
    }

    async fn is_same_for(
        &self,
        command: &str,
        dependency: &Dependency,
        code: &DependenciesInCode<'_>,
    ) -> bool {
        for config in [&self.dir].into_iter().chain(&code.other_files) {
            let rendered = self.render_for(command, config).await.unwrap_or_default();
            if rendered.dependency.iter().flat_map(BTreeMap::values).any(|one| one == dependency) {
                return true;
            }
        }
        false
    }

    /// Also adds the sensitive outputs of these units to [`Self::secrets_of_dependencies`]. The plan
    /// does not need those units, so one that cannot be read is no failure, and has no outputs.
    pub async fn fetch_outputs(&self, units: &[PathBuf]) -> Vec<Outputs> {
        let Some(unit) = &self.unit else { return Vec::new() };
        let paths = Vec::from_iter(units.iter().map(PathBuf::as_path));
        self.real_outputs(unit, &paths).await.unwrap_or_default()
    }

    /// The outputs and the whole state of each of these units that has outputs.
    pub async fn fetch_states(&self, units: &[PathBuf]) -> Result<Vec<(PrintedOutputs, String)>> {
        let shim = self.unit.as_ref().and_then(|unit| unit.shim.as_ref());
        let Some(shim) = shim.filter(|_| !units.is_empty()) else { return Ok(Vec::new()) };
        shim.record_states()?;
        self.fetch_outputs(units).await;
        shim.take_states()
    }

    /// Has Terragrunt fetch the outputs of these units in its usual way, but with no mocks to fall
    /// back on. A unit whose outputs it cannot fetch has none.
    async fn real_outputs(&self, unit: &Terragrunt, paths: &[&Path]) -> Result<Vec<Outputs>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let (mut code, mut inputs) = (String::new(), String::new());
        for (index, path) in paths.iter().enumerate() {
            let path = quoted(path);
            code += &format!("dependency \"d{index}\" {{ config_path = {path} }}\n");
            inputs += &format!("d{index} = try(dependency.d{index}.outputs, null)\n");
        }
        let scratch = files::private_scratch()?;
        let file = scratch.path().join("terragrunt.hcl");
        files::write_private(&file, format!("{code}inputs = {{\n{inputs}}}\n").as_bytes())?;
        let rendered: Rendered =
            self.ask_terragrunt(unit, &["render", "--json"], Some(&file)).await?;
        let mut inputs = rendered.inputs.unwrap_or_default();
        let outputs = |index| serde_json::from_value(inputs.remove(&format!("d{index}"))?).ok();
        Ok((0..paths.len()).map(outputs).map(Option::unwrap_or_default).collect())
    }

    async fn ask_terragrunt<T: DeserializeOwned>(
        &self,
        unit: &Terragrunt,
        words: &[&str],
        config: Option<&Path>,
    ) -> Result<T> {
        let mut command = self.prepared(unit.command(&self.engine.program));
        command.args(words).envs(config.map(|file| ("TG_CONFIG", file)));
        let printed = self.succeeded(words[0], self.run(command, |_| true).await?)?;
        // serde's own message could quote a secret.
        serde_json::from_slice(json_in(&printed)).ok().with_context(|| {
            format!("`{NAME} {}` printed no JSON; plangate needs Terragrunt 1.0 or later", words[0])
        })
    }
}
