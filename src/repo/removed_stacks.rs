//! Stacks that a change removes, renames or points at another state. No plan would show that their
//! resources are left behind, and rules that select them by name would stop matching.

use std::collections::BTreeSet;

use super::change::Change;
use crate::config::{Config, StackConfig};
use crate::paths::{DEFAULT_WORKSPACE, is_code_path};
use crate::policy::{RawFinding, STACK_VANISHED};
use crate::report::Effect;
use crate::report::prose::{code, listed};

#[derive(Default)]
pub struct RemovedStacks {
    pub names: Vec<String>,
    /// The stacks that the change leaves as they were.
    kept: BTreeSet<String>,
    were_destroyed: bool,
    code_changes: bool,
}

/// The stack's name, directory, workspace and backend settings.
fn identity(stack: &StackConfig) -> (String, &str, &str, &[String]) {
    let workspace = stack.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE);
    (stack.stack_name(), &stack.dir, workspace, &stack.backend_config)
}

impl RemovedStacks {
    /// Whether the stack cannot be a removed stack under another name.
    pub fn keeps(&self, name: &str) -> bool {
        self.names.is_empty() || self.kept.contains(name)
    }

    pub fn by(change: &Change) -> Self {
        let now: BTreeSet<_> = change.now.iter().map(identity).collect();
        let (kept, gone): (Vec<_>, Vec<_>) =
            change.before.iter().map(|stack| (stack, identity(stack))).partition(
                |(_, identity)| {
                    now.contains(identity) || change.keeping_state.contains(&identity.0)
                },
            );
        Self {
            names: gone.iter().map(|(stack, _)| stack.stack_name()).collect(),
            kept: kept.iter().map(|(stack, _)| stack.stack_name()).collect(),
            were_destroyed: gone.iter().all(|(stack, _)| stack.destroy),
            code_changes: change
                .paths
                .iter()
                .any(|path| is_code_path(path) || path.contains(".tfvars")),
        }
    }

    /// A first configuration that touches no code only says which stacks there are.
    pub fn finding(&self, new: &Config, is_first_config: bool) -> Option<RawFinding> {
        let names: Vec<_> = self.names.iter().map(|name| code(name)).collect();
        let advice = match self.were_destroyed {
            true => "The stack had `destroy: true`, so check that its destroy plan was applied.",
            false => {
                "To destroy those resources, first merge a pull request that sets `destroy: true` for the stack under `stacks` in .plangate.yml."
            }
        };
        let message = format!(
            "This change removes or renames {}, or points it at another state. Resources in the old state will keep existing, but no stack will manage them. {advice}",
            listed(&names, 10)
        );
        let effect =
            if is_first_config && !self.code_changes { Effect::Warn } else { Effect::Approve };
        let digest = crate::digest::of_parts([&new.stacks_digest].into_iter().chain(&self.names));
        (!names.is_empty()).then(|| RawFinding {
            digest: Some(digest),
            covers_plan: false,
            ..RawFinding::new(STACK_VANISHED, effect, message)
        })
    }

    /// A stack that is new, or has another state now, may be a removed stack under another name.
    pub fn former_names_of(&self, name: &str) -> &[String] {
        if self.kept.contains(name) { &[] } else { &self.names }
    }
}
