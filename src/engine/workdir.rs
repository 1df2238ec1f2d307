//! The engine's commands, run in one stack's directory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, anyhow};
use tokio::process::Command;

use super::process::{self, Lifetime, Output};
use super::{Arguments, Cancel, Engine, Failure, Flavor, Terragrunt, remote_runs, terragrunt};
use crate::files;
use crate::plan::StateVersion;
use crate::plan::events::{Diagnostic, Event};

#[derive(Clone)]
pub struct Workdir {
    pub engine: Engine,
    /// Set only for a Terragrunt unit.
    pub unit: Option<Rc<Terragrunt>>,
    pub dir: PathBuf,
    pub workspace: String,
    pub arguments: Arguments,
    /// The code has `const` variables, which Terraform then needs in every command.
    pub has_constants: bool,
    /// If set, these are the only `TF_VAR_*` that the engine gets, keyed by variable name.
    pub environment: Option<BTreeMap<String, String>>,
    /// The stack's `env` from the configuration.
    pub env: BTreeMap<String, String>,
    /// The name of the stack's own subdirectory of `.terraform`, if stacks share a directory.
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

impl Workdir {
    /// These flags come last, just before the name of the plan file.
    pub(super) const PLAN_FLAGS: [&str; 5] =
        ["-input=false", "-no-color", "-json", "-detailed-exitcode=false", "-out"];

    /// Where the engine itself runs.
    pub fn code_dir(&self) -> &Path {
        self.unit.as_ref().and_then(|unit| unit.code_dir.get()).unwrap_or(&self.dir)
    }

    /// OpenTofu also takes its `encryption` block from `TF_ENCRYPTION`.
    pub fn encrypts_by_environment(&self) -> bool {
        let of_unit = self.unit.as_ref().and_then(|unit| unit.plan_variable("TF_ENCRYPTION"));
        self.engine.flavor == Flavor::Tofu
            && (of_unit.is_some() || std::env::var_os("TF_ENCRYPTION").is_some())
    }

    pub fn program_name(&self) -> &'static str {
        if self.unit.is_some() { terragrunt::NAME } else { self.engine.flavor.name() }
    }

    /// Returns the warnings. `out` must not exist yet: a failed run leaves an old file in place, or
    /// writes a partial plan.
    pub(super) async fn plan(
        &self,
        out: &Path,
        on_event: impl FnMut(Event),
    ) -> Result<Vec<Diagnostic>> {
        let backend = self.backend()?.kind;
        let guard = remote_runs::guard(&backend, &self.arguments);
        let mut command = self.command(&["plan", "-lock=false"], Some(&self.workspace));
        command.args(self.arguments.all()).args(&guard);
        command.args(Self::PLAN_FLAGS).arg(out);
        match self.run_with_events("plan", command, on_event).await {
            Err(error) if guard.is_some() => Err(remote_runs::explain(error, &backend)),
            planned => planned,
        }
    }

    /// Runs a command that prints events, and returns its warnings. `on_event` gets the other events.
    pub(super) async fn run_with_events(
        &self,
        name: &str,
        command: Command,
        mut on_event: impl FnMut(Event),
    ) -> Result<Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        let keep = |line: &[u8]| {
            match Event::parse(&String::from_utf8_lossy(line)) {
                Some(Event::Diagnostic(diagnostic)) => diagnostics.push(*diagnostic),
                Some(event) => on_event(event),
                None => return !line.starts_with(b"{"),
            }
            false
        };
        let lifetime = if name == "apply" { Lifetime::Detached } else { Lifetime::Attached };
        let output = self.run_as(lifetime, command, keep).await?;
        // A wrapper script may have swallowed the exit code.
        if output.status.success() && !diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(diagnostics);
        }
        Err(self.failure(name, &output, diagnostics).into())
    }

    pub async fn show(&self, plan: &Path) -> Result<Vec<u8>> {
        self.capture(&["show", "-no-color", "-json"], Some(plan), &self.workspace).await
    }

    pub async fn show_state(&self) -> Result<Vec<u8>> {
        self.capture(&["show", "-no-color", "-json"], None, &self.workspace).await
    }

    pub async fn schemas(&self) -> Result<Vec<u8>> {
        self.capture(&["providers", "schema", "-json"], None, &self.workspace).await
    }

    pub async fn version(&self) -> Result<String> {
        self.engine.version(&self.dir, &self.cancel).await
    }

    pub async fn state(&self) -> Result<StateVersion> {
        self.version_of(&self.pull_state().await?)
    }

    /// The whole state, with its secrets.
    pub async fn pull_state(&self) -> Result<String> {
        files::into_text(
            self.capture(&["state", "pull", "-no-color"], None, &self.workspace).await?,
        )
    }

    pub fn version_of(&self, pulled_state: &str) -> Result<StateVersion> {
        StateVersion::parse(pulled_state).map_err(|_| {
            anyhow!(
                "`{} state pull` printed something other than a state. If that program is a wrapper \
                 script, turn the wrapper off or point `--engine` at the real binary",
                self.engine.program.display()
            )
        })
    }

    pub(super) async fn capture(
        &self,
        words: &[&str],
        file: Option<&Path>,
        workspace: &str,
    ) -> Result<Vec<u8>> {
        let mut command = self.command(words, Some(workspace));
        let takes_variables = match self.engine.flavor {
            Flavor::Tofu => true,
            Flavor::Terraform => self.has_constants && words[0] != "workspace",
        };
        if takes_variables {
            command.args(self.arguments.variables_in(self.code_dir()));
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

    pub(super) async fn run(
        &self,
        command: Command,
        keep: impl FnMut(&[u8]) -> bool,
    ) -> Result<Output> {
        self.run_as(Lifetime::Attached, command, keep).await
    }

    async fn run_as(
        &self,
        lifetime: Lifetime,
        command: Command,
        keep: impl FnMut(&[u8]) -> bool,
    ) -> Result<Output> {
        let running = process::run_as(lifetime, command, &self.cancel, keep);
        let Some(unit) = &self.unit else { return running.await };
        let _turn = unit.turn.lock().await;
        let mut output = running.await?;
        unit.read_log(&mut output);
        Ok(output)
    }

    pub(super) fn succeeded(&self, name: &str, output: Output) -> Result<Vec<u8>> {
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(self.failure(name, &output, Vec::new()).into())
        }
    }

    /// `diagnostics` are those that came as events.
    fn failure(&self, name: &str, output: &Output, mut diagnostics: Vec<Diagnostic>) -> Failure {
        let [stderr, stdout] =
            [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
        diagnostics
            .extend([&stderr, &stdout].into_iter().flat_map(|text| Diagnostic::errors_in(text)));
        if !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.extend(Diagnostic::bare(&stderr));
        }
        Failure {
            command: format!("{} {name}", self.program_name()),
            partial_plan: None,
            was_killed: !matches!(output.status.code(), Some(0 | 1)),
            ending: output.status.to_string(),
            diagnostics,
        }
    }
}
