//! What one use of the Action does, what it uploads, and when it fails its job.

use std::num::NonZeroU32;

use anyhow::{Result, bail};

use crate::commands::output::Exit;
use crate::context::Trigger;
use crate::pull_request::artifacts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Plan,
    /// One job of a matrix, which plans and uploads, but does not publish.
    Shard(NonZeroU32),
    Stacks,
    Publish,
    Approve,
    Apply,
    Drift,
    /// Lists the environments that the run has work in.
    Environments,
    Unlock,
    /// Opens the issue for a pull request that was applied and then closed.
    Closed,
}

impl Task {
    pub fn choose(command: Option<String>, shard: Option<String>, event: &str) -> Result<Self> {
        // Applying is never a default: a plan workflow that also runs on `push` must not start to
        // apply.
        let default = match event {
            "issue_comment" | "pull_request_review" => "approve",
            "schedule" => "drift",
            _ => "plan",
        };
        let task = match command.as_deref().unwrap_or(default).to_lowercase().as_str() {
            "plan" => Self::Plan,
            "approve" => Self::Approve,
            "apply" => Self::Apply,
            "stacks" => Self::Stacks,
            "publish" => Self::Publish,
            "drift" => Self::Drift,
            "environments" => Self::Environments,
            "unlock" => Self::Unlock,
            "closed" => Self::Closed,
            _ => {
                bail!(
                    "the input `command` must be plan, approve, apply, stacks, publish, environments, unlock, closed or drift"
                )
            }
        };
        match (task, shard.map(|text| text.parse())) {
            (_, None) => Ok(task),
            (Self::Plan, Some(Ok(number))) => Ok(Self::Shard(number)),
            (_, Some(_)) => bail!(
                "the input `shard` works only with the command `plan`, and its value must be `matrix.shard`"
            ),
        }
    }

    pub fn artifact_name(self, trigger: &Trigger) -> String {
        match (self, trigger) {
            (Self::Shard(number), _) => format!("{}{number}", artifacts::SHARD_PREFIX),
            (Self::Stacks, _) => format!("{}0", artifacts::SHARD_PREFIX),
            (_, Trigger::PullRequest(_) | Trigger::MergeGroup(_)) => artifacts::REPORT.to_owned(),
            _ => artifacts::RECOVERY.to_owned(),
        }
    }

    /// The exit codes that do not fail the step `run`.
    pub fn tolerated_exits(self, fail_on_drift: bool) -> &'static [Exit] {
        match self {
            // The step `finish` gives the verdict.
            Self::Plan => &[Exit::Blocked, Exit::Stale, Exit::Error],
            // The status reports a blocked plan. A shard that could not be planned does fail, so
            // that re-running the failed jobs plans it again.
            Self::Shard(_) | Self::Approve => &[Exit::Blocked, Exit::Stale],
            // The drift issue already reports the drift.
            Self::Drift if !fail_on_drift => &[Exit::Drifted],
            Self::Drift
            | Self::Apply
            | Self::Stacks
            | Self::Publish
            | Self::Environments
            | Self::Unlock
            | Self::Closed => &[],
        }
    }
}

/// Why the run must be published as failed. `results` are those of the jobs that this one needs,
/// and the other two are the outcomes of its own earlier steps.
pub fn earlier_failure(results: &str, run: &str, upload: &str) -> Option<&'static str> {
    if results.contains("failure") || results.contains("cancelled") {
        Some(
            "A job before this one failed or was cancelled. See its log, and re-run the failed jobs.",
        )
    } else if run != "success" {
        Some("The plan step did not finish. See its log, and re-run the job.")
    } else if upload != "success" {
        Some("The report could not be uploaded. See the upload step's log, and re-run the job.")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inputs_and_the_event_choose_the_task() {
        let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        for (command, shard, event, expected) in [
            ("", "", "pull_request", "Plan"),
            ("", "", "push", "Plan"),
            ("", "", "issue_comment", "Approve"),
            ("", "", "schedule", "Drift"),
            ("Apply", "", "push", "Apply"),
            ("plan", "", "issue_comment", "Plan"),
            ("", "2", "pull_request", "Shard(2)"),
            ("aply", "", "push", "the input `command` must be plan, approve, apply,"),
            ("apply", "2", "push", "the input `shard` works only with the command `plan`"),
            ("", "0", "pull_request", "the input `shard` works only with the command `plan`"),
        ] {
            let chosen = Task::choose(given(command), given(shard), event);
            let chosen = chosen.map_or_else(|error| error.to_string(), |task| format!("{task:?}"));
            assert!(chosen.starts_with(expected), "{command:?} {shard:?} {event}: {chosen}");
        }
    }

    #[test]
    fn only_a_run_whose_every_part_succeeded_is_published_as_it_is() {
        for (results, run, upload, cause) in [
            ("", "success", "success", ""),
            ("success skipped", "success", "success", ""),
            ("success failure", "success", "success", "A job before"),
            ("cancelled", "success", "success", "A job before"),
            ("", "cancelled", "skipped", "The plan step"),
            ("", "", "", "The plan step"),
            ("", "success", "failure", "The report could not"),
            ("", "success", "skipped", "The report could not"),
        ] {
            let failure = earlier_failure(results, run, upload).unwrap_or_default();
            assert!(
                failure.starts_with(cause) && failure.is_empty() == cause.is_empty(),
                "{failure}"
            );
        }
    }
}
