//! Hands the engine a saved plan. It is never tried twice.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Failure, Workdir};
use crate::plan::events::{Diagnostic, Event, Step};

pub struct Attempt {
    pub steps: Vec<Step>,
    /// The engine's warnings, or its failure.
    pub result: Result<Vec<Diagnostic>>,
}

impl Attempt {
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
        let (mut steps, mut diagnostics) = (Vec::new(), Vec::new());
        let output = self
            .run(command, |line| {
                match Event::parse(&String::from_utf8_lossy(line)) {
                    Some(Event::Step(step)) => {
                        progress(&step.address, step.doing);
                        steps.push(step);
                    }
                    Some(Event::Diagnostic(diagnostic)) => diagnostics.push(*diagnostic),
                    Some(Event::Progress { .. }) => {}
                    None => return !line.starts_with(b"{"),
                }
                false
            })
            .await;
        Attempt {
            steps,
            result: output.and_then(|output| self.concluded("apply", &output, diagnostics)),
        }
    }

    /// Where the engine leaves a state that it could not store.
    pub fn unsaved_state(&self) -> PathBuf {
        self.code_dir().join("errored.tfstate")
    }
}
