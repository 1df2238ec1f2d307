//! The words of each finding about a stack's state and its earlier applies.

use crate::paths::DEFAULT_WORKSPACE;
use crate::plan::StateVersion;
use crate::policy::StateFinding;
use crate::report::prose::{code, listed, plural};
use crate::report::rule::StateRule;
use crate::report::{Attempt, Merge, Progress};
use crate::state_address::StateAddress;

const RECOVERY: &str = "comment `/plangate plan` on a merged pull request that changed this stack, and apply that recovery plan";

/// The stack that a finding is about.
pub struct About<'a> {
    pub stack: &'a str,
    pub dir: &'a str,
    pub workspace: &'a str,
    /// The program that a person would run in the stack's directory.
    pub program: &'a str,
}

/// What is at the address that a change gives a stack.
pub enum NewState<'a> {
    NotRead,
    Empty,
    /// It has the same objects as the stack's old state.
    Copied,
    /// It has the lineage of the stack's old state.
    Migrated {
        serial: u64,
        old_serial: u64,
    },
    Other {
        lineage: &'a str,
        objects: usize,
        is_old_lineage_known: bool,
    },
}

impl About<'_> {
    fn command(&self, words: &str) -> String {
        let workspace = (self.workspace != DEFAULT_WORKSPACE).then(|| {
            format!("TF_WORKSPACE={} ", shlex::try_quote(self.workspace).unwrap_or_default())
        });
        code(&format!("{}{} {words}", workspace.unwrap_or_default(), self.program))
    }

    pub fn state_changed(
        &self,
        from: &StateAddress,
        to: &StateAddress,
        new: &NewState,
    ) -> StateFinding {
        let settings: Vec<_> = from.differences(to).iter().map(|name| code(name)).collect();
        let points = if to.is_known() { "points" } else { "may point" };
        let found = match new {
            NewState::NotRead => "Resources in the old state would keep existing, but no stack would manage them.".to_owned(),
            NewState::Empty => format!(
                "The new state is empty, so the resources in the old state would keep existing with no stack to manage them. To move the state before you merge, run {} in {} on the base branch, and then {} there on this branch. Then plan again.",
                self.command("init -reconfigure"),
                code(self.dir),
                self.command("init -migrate-state")
            ),
            NewState::Copied => "The new state has the same resources as the old one, so this is a migration, and no resource is left behind.".to_owned(),
            NewState::Migrated { serial, old_serial } if serial < old_serial => format!(
                "The new state has the same lineage, but it is an older copy: it has serial {serial}, and the old state has serial {old_serial}. Copy the state again before you merge."
            ),
            NewState::Migrated { .. } => "The new state has the same lineage as the old one, so this is a migration, and no resource is left behind.".to_owned(),
            NewState::Other { lineage, objects, is_old_lineage_known } => format!(
                "The new state has {} and the lineage {}. {}",
                plural(*objects, "resource"),
                code(lineage),
                if *is_old_lineage_known {
                    "The old state has another lineage and other resources, so check that no other stack manages these ones."
                } else {
                    "If the old state has the same resources, this is a migration."
                }
            ),
        };
        let message = format!(
            "This change {points} the stack at another state, by changing its {}. {found}",
            listed(&settings, 5)
        );
        StateFinding::new(StateRule::StateChanged, &[self.stack, &to.digest(self.stack)], message)
    }

    pub fn state_shared(&self, others: &[String]) -> StateFinding {
        let names: Vec<_> = others.iter().map(|name| code(name)).collect();
        let message = format!(
            "This stack has the same state as {}, so applying one would rewrite the resources of the other. Give this stack its own state, for example with another `key` or `path` in its backend.",
            listed(&names, 5)
        );
        StateFinding::new(StateRule::StateShared, &[self.stack], message)
    }

    pub fn state_not_kept(&self, file: &str) -> StateFinding {
        let message = format!(
            "The state would be written to {}, inside the job's checkout, and be lost when the job ends. Give the stack a remote backend, such as `s3`, `azurerm` or `gcs`.",
            code(file)
        );
        StateFinding::new(StateRule::StateNotKept, &[self.stack], message)
    }

    /// `stored` is `None` if the backend has no state, or only the empty one that `init` writes.
    pub fn state_missing(
        &self,
        recorded: &StateVersion,
        stored: Option<&StateVersion>,
    ) -> StateFinding {
        let now = stored.map_or(
            "The backend has no state now, or only an empty one".to_owned(),
            |stored| match stored.lineage == recorded.lineage {
                true => format!("The backend now has an older copy, with serial {}", stored.serial),
                false => format!(
                    "The backend now has another state, with the lineage {}",
                    code(&stored.lineage)
                ),
            },
        );
        let message = format!(
            "After its last apply, this stack had a state with the lineage {} and serial {}. {now}, so an apply may create again what already exists. Restore that state from the backend's earlier versions, for example with {}. If the state was replaced on purpose, approve and apply a plan of this stack.",
            code(&recorded.lineage),
            recorded.serial,
            self.command("state push FILE")
        );
        StateFinding::new(StateRule::StateMissing, &[self.stack, &recorded.lineage], message)
    }

    pub fn never_applied(&self) -> StateFinding {
        let message = format!(
            "This stack is on the default branch, but it has no state, and plangate has no record of applying it. If its resources exist, restore the state. Otherwise {RECOVERY}, or approve a plan that creates them."
        );
        StateFinding::new(StateRule::StateMissing, &[self.stack], message)
    }

    /// `lock` is the id of a lock that is still on the state.
    pub fn unfinished_apply(&self, attempt: &Attempt, lock: Option<&str>) -> StateFinding {
        let run = attempt.run().map(|id| format!(" in run {id}")).unwrap_or_default();
        let sealed = attempt.unsaved.as_ref().and_then(|unsaved| unsaved.file.as_ref());
        let mut commands =
            Vec::from_iter(lock.map(|id| self.command(&format!("force-unlock {id}"))));
        let (what, rest) = match (attempt.outcome, attempt.run().zip(sealed)) {
            (Progress::Unsaved, Some((run, file))) => {
                let file = shlex::try_quote(file).unwrap_or_default();
                commands.extend([
                    code(&format!("gh run download {run} --pattern 'plangate-unsaved-state-*'")),
                    code(&format!("plangate unseal plangate-unsaved-state-*/{file} --out unsaved")),
                    self.command("state push unsaved/errored.tfstate"),
                ]);
                ("could not store the state", "Then plan again.".to_owned())
            }
            (Progress::Unsaved, None) => {
                commands.push(self.command("state push errored.tfstate"));
                (
                    "could not store the state",
                    "That file is on the runner. Then plan again.".to_owned(),
                )
            }
            _ => (
                "never ended",
                format!(
                    "Compare what exists with {}, and add what is missing with {}. Then plan again, and approve that plan.",
                    self.command("state list"),
                    self.command("import ADDRESS ID")
                ),
            ),
        };
        let locked = if lock.is_some() { " The state is still locked." } else { "" };
        let steps = (!commands.is_empty())
            .then(|| format!(" In {}, run {}.", code(self.dir), commands.join(", then ")));
        let message = format!(
            "The apply of {}{run} {what}, so a new plan may create again what that apply has created.{locked}{} {rest}",
            attempt.subject(),
            steps.unwrap_or_default()
        );
        StateFinding::new(StateRule::UnfinishedApply, &[self.stack, &attempt.id], message)
    }

    /// For a pull request whose plan carries these merges.
    pub fn carries(&self, missed: &[Merge]) -> StateFinding {
        let message = format!(
            "This plan also carries merged changes that were never applied, from {}. Merging would apply them too.{} Approve them with this plan, or apply them first: {RECOVERY}.",
            Merge::listed(missed),
            unasked(missed)
        );
        let cause: Vec<_> =
            missed.iter().map(|merge| merge.commit.as_str()).chain([self.stack]).collect();
        StateFinding::new(StateRule::UnappliedChanges, &cause, message)
    }

    pub fn unmerged(&self, pull_request: u64) -> StateFinding {
        let message = format!(
            "Pull request {pull_request} was applied to {}, and then unlocked without being merged. The next apply takes its changes back. To do that now, run the apply workflow from the Actions tab.",
            code(self.stack)
        );
        StateFinding::new(
            StateRule::UnappliedChanges,
            &[self.stack, &pull_request.to_string()],
            message,
        )
    }

    /// For the default branch. `what` names the merges, or the attempt that failed.
    pub fn not_live(&self, what: &str, missed: &[Merge]) -> StateFinding {
        let message = format!(
            "The changes of {what} are merged, but are not live in {}.{} To apply them, {RECOVERY}, or run the apply workflow from the Actions tab.",
            code(self.stack),
            unasked(missed)
        );
        StateFinding::new(StateRule::UnappliedChanges, &[self.stack], message)
    }
}

fn unasked(missed: &[Merge]) -> &'static str {
    match missed.iter().any(|merge| merge.is_running.is_none()) {
        true => {
            " plangate could not ask whether their apply is still running; for that, the job needs `actions: read`."
        }
        false => "",
    }
}
