//! Hands the engine a saved plan. It is never tried twice.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Failure, Flavor, Workdir, arguments};
use crate::plan::Plan;
use crate::plan::events::{Diagnostic, Event, Stage, Step};

pub struct Attempt {
    pub steps: Vec<Step>,
    /// The addresses of the data sources that read another stack's outputs during the apply.
    pub outputs_read: Vec<String>,
    /// The engine's warnings, or its failure.
    pub result: Result<Vec<Diagnostic>>,
    /// The engine lists the plan's changes once it has accepted the plan.
    has_accepted_plan: bool,
}

impl Attempt {
    /// The engine may have made changes that the state does not show.
    pub fn was_cut_short(&self) -> bool {
        let failure = self.result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
        // Terragrunt exits as usual when its engine is killed, but the engine's steps never end.
        let started = self.steps.iter().filter(|step| step.stage == Stage::Started).count();
        failure.is_some_and(|failure| failure.was_killed || started * 2 > self.steps.len())
    }

    /// The engine failed before it got to the plan's content, as it does for a stale plan.
    pub fn was_refused(&self) -> bool {
        let failure = self.result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
        let is_about_code = |one: &Diagnostic| one.range.is_some() || one.address.is_some();
        !self.has_accepted_plan
            && failure.is_some_and(|failure| {
                !failure.diagnostics.iter().any(|one| one.is_error() && is_about_code(one))
            })
    }
}

impl Workdir {
    pub(super) const APPLY_FLAGS: [&str; 4] = ["-input=false", "-no-color", "-json", "-lock=true"];

    /// Applies the saved plan in `file`. With `needs_variables`, the engine is given the plan's
    /// variables again, as ephemeral variables and encryption require.
    pub async fn apply(
        &self,
        file: &Path,
        plan: &Plan<'_>,
        needs_variables: bool,
        lock_wait: Duration,
        progress: impl Fn(&str, &str),
    ) -> Attempt {
        let by_environment = self.engine.flavor == Flavor::Tofu
            && plan.engine_version.as_deref().is_some_and(refuses_variable_flags);
        let mut flags = Self::APPLY_FLAGS.map(str::to_owned).to_vec();
        flags.push(format!("-lock-timeout={}s", lock_wait.as_secs()));
        flags.extend(self.arguments.variables().filter(|_| needs_variables && !by_environment));
        let mut command = self.apply_command(arguments::parallelism_in_environment(), flags, file);
        if needs_variables && by_environment {
            let variables = plan.variables_for_environment().into_iter();
            command.envs(variables.map(|(name, value)| (format!("TF_VAR_{name}"), value)));
        }
        let (mut steps, mut outputs_read, mut has_accepted_plan) = (Vec::new(), Vec::new(), false);
        let result = self.run_with_events("apply", command, |event| {
            has_accepted_plan = true;
            match event {
                Event::Step(step) => {
                    progress(&step.address, step.doing);
                    steps.push(step);
                }
                Event::OutputsRead { address } => outputs_read.push(address),
                Event::Progress { .. } | Event::Diagnostic(_) => {}
            }
        });
        let result = result.await;
        Attempt { steps, outputs_read, result, has_accepted_plan }
    }

    /// The id of a lock that an apply has left on the state. Only a command that takes the lock is
    /// told who has it. The id goes into advice, and no decision rests on it.
    pub async fn left_lock(&self) -> Option<String> {
        let mut command = self.command(&["plan"], Some(&self.workspace));
        command.args(self.arguments.variables()).args(["-input=false", "-no-color", "-json"]);
        command.args(["-refresh=false", "-lock=true", "-lock-timeout=0s"]);
        let error = self.run_with_events("plan", command, drop).await.err()?;
        let diagnostics = &error.downcast_ref::<Failure>()?.diagnostics;
        let lock = diagnostics.iter().find(|one| one.detail.contains("OperationTypeApply"))?;
        let id = lock.detail.split_once("Lock Info:")?.1.split_once("ID:")?.1;
        let is_plain =
            |id: &&str| id.chars().all(|c| c.is_ascii_alphanumeric() || "-_/".contains(c));
        id.split_whitespace().next().filter(is_plain).map(str::to_owned)
    }

    /// The file in which the engine has left a state that it could not store.
    pub fn unsaved_state(&self) -> Option<PathBuf> {
        Some(self.code_dir().join("errored.tfstate")).filter(|file| file.exists())
    }
}

/// Before 1.11, OpenTofu takes no `-var` or `-var-file` together with a saved plan.
fn refuses_variable_flags(tofu_version: &str) -> bool {
    let minor =
        tofu_version.strip_prefix("1.").and_then(|rest| rest.split('.').next()?.parse().ok());
    minor.is_some_and(|minor: u32| minor < 11)
}
