//! Hands the engine a saved plan. It is never tried twice.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Failure, Workdir};
use crate::plan::events::{Diagnostic, Step};

pub struct Attempt {
    pub steps: Vec<Step>,
    /// The engine's warnings, or its failure.
    pub result: Result<Vec<Diagnostic>>,
}

impl Attempt {
    /// Only the words tell. The staleness tests hold both engines to them, and other words give a plain failure.
    pub fn was_refused_as_stale(&self) -> bool {
        let failure = self.result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
        let says = ["Saved plan is stale", "Saved plan does not match the given state"];
        failure.is_some_and(|failure| {
            failure.diagnostics.iter().any(|one| says.contains(&one.summary.as_str()))
        })
    }
}

impl Workdir {
    /// `with_variables` repeats `-var` and `-var-file`, which older engines refuse and ephemeral
    /// variables and encryption need.
    pub async fn apply(
        &self,
        plan: &Path,
        with_variables: bool,
        lock_wait: Duration,
        progress: impl Fn(&str, &str),
    ) -> Attempt {
        let mut command = self.command(
            &["apply", "-input=false", "-no-color", "-json", "-lock=true"],
            &self.workspace,
        );
        command.arg(format!("-lock-timeout={}s", lock_wait.as_secs()));
        command.args(self.arguments.variables().filter(|_| with_variables)).arg(plan);
        let mut steps = Vec::new();
        let step = |step: Step| {
            progress(&step.address, step.doing);
            steps.push(step);
        };
        let result = self.follow("apply", command, |_, _| {}, step).await;
        Attempt { steps, result }
    }

    /// The file in which the engine has left a state that it could not store.
    pub fn unsaved_state(&self) -> Option<PathBuf> {
        Some(self.code_dir().join("errored.tfstate")).filter(|file| file.exists())
    }
}
