//! The engine's commands, run in one stack's folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use tokio::process::Command;

use super::process::{self, Output};
use super::{Arguments, Cancel, Engine, Failure, Flavor, Terragrunt, data_dir, terragrunt};
use crate::files;
use crate::freshness::Backend;
use crate::plan::StateVersion;
use crate::plan::events::{Diagnostic, Event, Step};

#[derive(Clone)]
pub struct Workdir {
    pub engine: Engine,
    /// For a Terragrunt unit.
    pub unit: Option<Rc<Terragrunt>>,
    pub dir: PathBuf,
    pub workspace: String,
    pub arguments: Arguments,
    /// When set, the engine's only `TF_VAR_*`, by the variables' names.
    pub environment: Option<BTreeMap<String, String>>,
    /// Names working data of its own, in a folder that several stacks share.
    pub own_data: Option<String>,
    pub plugin_cache: Option<PathBuf>,
    pub cancel: Cancel,
}

/// This process's `TF_VAR_*`, by the variables' names.
pub fn variables(wanted: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let named = std::env::vars_os().filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix("TF_VAR_")?.to_owned(), value.into_string().ok()?))
    });
    named.filter(|(name, _)| wanted(name)).collect()
}

/// OpenTofu also takes its `encryption` block from there.
pub fn encrypts_by_environment() -> bool {
    std::env::var_os("TF_ENCRYPTION").is_some()
}

impl Workdir {
    /// Where the engine itself runs.
    pub fn code_dir(&self) -> &Path {
        self.unit.as_ref().and_then(|unit| unit.code_dir.get()).unwrap_or(&self.dir)
    }

    pub fn program_name(&self) -> &'static str {
        if self.unit.is_some() { terragrunt::NAME } else { self.engine.flavor.name() }
    }

    pub async fn init(
        &self,
        backend_config: &[String],
        mut progress: impl FnMut(&str),
    ) -> Result<()> {
        // In the stack's own workspace, `init` would create it or fail without it.
        let mut command = self.command(&["init", "-input=false", "-no-color"], "default");
        command.args(self.arguments.variables());
        // Without settings of our own, those of an earlier `init` by hand must stay.
        if !backend_config.is_empty() {
            command.arg("-reconfigure");
            command.args(backend_config.iter().map(|setting| format!("-backend-config={setting}")));
        }
        let output = self.run(command, |line| {
            // Lines about downloading a module are left out: its URL can hold credentials.
            let line = String::from_utf8_lossy(line);
            if line.starts_with("Initializing ") || line.starts_with("- Install") {
                progress(line.trim_end());
            }
            true
        });
        self.succeeded("init", output.await?).map(drop)
    }

    /// On S3, `plan` and `state pull` create a workspace that does not exist, so ask first.
    pub async fn has_workspace(&self, backend: &Backend) -> Result<bool> {
        if self.workspace == "default" || backend.kind == "local" {
            return Ok(true);
        }
        let listed = self.ask(&["workspace", "list"], None, "default").await?;
        let is_ours = |line: &str| line.trim_start_matches('*').trim() == self.workspace;
        Ok(String::from_utf8_lossy(&listed).lines().any(is_ours))
    }

    /// Returns the warnings. `out` must not exist yet: a failed run leaves an old file in place, or
    /// writes a partial plan.
    pub async fn plan(
        &self,
        out: &Path,
        progress: impl FnMut(&str, &str),
    ) -> Result<Vec<Diagnostic>> {
        let mut command = self.command(&["plan", "-lock=false"], &self.workspace);
        command.args(self.arguments.all());
        command
            .args(["-input=false", "-no-color", "-json", "-detailed-exitcode=false", "-out"])
            .arg(out);
        self.follow("plan", command, progress, drop).await
    }

    /// Runs a command that prints events, and returns its warnings.
    pub(super) async fn follow(
        &self,
        name: &str,
        command: Command,
        mut progress: impl FnMut(&str, &str),
        mut step: impl FnMut(Step),
    ) -> Result<Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        let keep = |line: &[u8]| {
            match Event::parse(&String::from_utf8_lossy(line)) {
                Some(Event::Progress { address, doing }) => progress(&address, doing),
                Some(Event::Step(done)) => step(done),
                Some(Event::Diagnostic(diagnostic)) => diagnostics.push(*diagnostic),
                None => return !line.starts_with(b"{"),
            }
            false
        };
        let output = self.run(command, keep).await?;
        // A wrapper script may have swallowed the exit code.
        if output.status.success() && !diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(diagnostics);
        }
        let mut failure = self.failure(name, &output);
        failure.diagnostics.splice(..0, diagnostics);
        Err(failure.into())
    }

    pub async fn show(&self, plan: &Path) -> Result<Vec<u8>> {
        self.ask(&["show", "-no-color", "-json"], Some(plan), &self.workspace).await
    }

    pub async fn show_state(&self) -> Result<Vec<u8>> {
        self.ask(&["show", "-no-color", "-json"], None, &self.workspace).await
    }

    pub async fn schemas(&self) -> Result<Vec<u8>> {
        self.ask(&["providers", "schema", "-json"], None, &self.workspace).await
    }

    pub async fn version(&self) -> Result<String> {
        self.engine.version(&self.dir, &self.cancel).await
    }

    pub async fn state(&self) -> Result<StateVersion> {
        let printed = self.ask(&["state", "pull", "-no-color"], None, &self.workspace).await?;
        match StateVersion::parse(&files::decode(&printed)?) {
            Ok(state) => Ok(state),
            Err(_) => bail!(
                "`{} state pull` printed something other than a state. If that program is a wrapper \
                 script, turn the wrapper off or point `--engine` at the real binary",
                self.engine.program.display()
            ),
        }
    }

    async fn ask(&self, words: &[&str], file: Option<&Path>, workspace: &str) -> Result<Vec<u8>> {
        let mut command = self.command(words, workspace);
        if self.engine.flavor == Flavor::Tofu {
            command.args(self.arguments.variables());
        }
        command.args(file);
        let name: Vec<_> = words.iter().copied().filter(|word| !word.starts_with('-')).collect();
        let printed = self.succeeded(&name.join(" "), self.run(command, |_| true).await?)?;
        Ok(if self.unit.is_some() && words[0] != "workspace" {
            terragrunt::json_in(&printed).to_vec()
        } else {
            printed
        })
    }

    pub(super) fn command(&self, words: &[&str], workspace: &str) -> Command {
        let mut command = match &self.unit {
            Some(unit) => {
                let mut command = unit.command(&self.engine.program);
                // What `init` prints would stand before the JSON.
                command.arg("run").args((words[0] != "init").then_some("--no-auto-init")).arg("--");
                command
            }
            None => process::command(&self.engine.program),
        };
        command.args(words);
        self.prepared(command, workspace)
    }

    pub(super) fn prepared(&self, mut command: Command, workspace: &str) -> Command {
        command.current_dir(&self.dir).env("TF_WORKSPACE", workspace);
        command.envs(self.plugin_cache.iter().map(|cache| ("TF_PLUGIN_CACHE_DIR", cache)));
        // Relative, since a downloaded module's path can end up in the plan.
        command.envs(
            self.own_data.iter().map(|own| ("TF_DATA_DIR", data_dir(Path::new(""), Some(own)))),
        );

        if let Some(environment) = &self.environment {
            for name in variables(|_| true).keys() {
                command.env_remove(format!("TF_VAR_{name}"));
            }
            command.envs(environment.iter().map(|(name, value)| (format!("TF_VAR_{name}"), value)));
        }
        command
    }

    pub(super) async fn run(
        &self,
        command: Command,
        keep: impl FnMut(&[u8]) -> bool,
    ) -> Result<Output> {
        let Some(unit) = &self.unit else { return process::run(command, &self.cancel, keep).await };
        let _turn = unit.turn.lock().await;
        let mut output = process::run(command, &self.cancel, keep).await?;
        unit.read_log(&mut output);
        Ok(output)
    }

    pub(super) fn succeeded(&self, name: &str, output: Output) -> Result<Vec<u8>> {
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(self.failure(name, &output).into())
        }
    }

    fn failure(&self, name: &str, output: &Output) -> Failure {
        let printed = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
        Failure {
            command: format!("{} {name}", self.program_name()),
            partial_plan: None,
            ending: output.status.to_string(),
            diagnostics: printed.iter().flat_map(|text| Diagnostic::errors_in(text)).collect(),
        }
    }
}
