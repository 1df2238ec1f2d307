//! Which state each stack has, according to the code: before the change, after it, and compared with
//! the other stacks. This needs no engine and no record.

use anyhow::Result;

use super::change::at_commit;
use super::{Repo, StackFilter};
use crate::config::StackConfig;
use crate::stack::{Revision, Stack};
use crate::state_address::{BackendSettings, StateAddress};

/// What a change does to the address of one stack's state.
pub struct StateMove {
    /// `None` for a new stack.
    pub from: Option<FormerState>,
    pub to: StateAddress,
    /// The other stacks that have the new address too.
    pub shared_with: Vec<String>,
}

pub struct FormerState {
    pub address: StateAddress,
    pub backend: BackendSettings,
    pub workspace: String,
}

impl Repo<'_> {
    /// The address of the stack's state, as far as the checkout's code tells.
    pub fn state_address(&self, stack: &Stack) -> Result<StateAddress> {
        Ok(Revision { survey: self.survey()?, earlier: None }.state_address(stack))
    }

    /// Returns `None` if the change leaves the address alone. `given` has the settings of the
    /// command line that are meant for every stack.
    pub fn state_move(&self, stack: &Stack, given: &StackFilter) -> Result<Option<StateMove>> {
        let Some(change) = self.change() else { return Ok(None) };
        let from = self.stack_before_change(stack).map(|former| {
            let start = (change.start.as_str(), &change.paths[..]);
            let backend =
                at_commit(self.survey()?, self.root(), start, |then| then.backend(&former));
            let address = backend.address(&former.workspace, self.root(), &former.dir);
            anyhow::Ok(FormerState { address, backend, workspace: former.workspace })
        });
        let (from, to) = (from.transpose()?, self.state_address(stack)?);
        if from.as_ref().is_some_and(|from| from.address == to) {
            return Ok(None);
        }
        Ok(Some(StateMove { from, to, shared_with: self.stacks_sharing_state_with(stack, given)? }))
    }

    /// The names of the other stacks whose code gives them this stack's state.
    pub fn stacks_sharing_state_with(
        &self,
        stack: &Stack,
        given: &StackFilter,
    ) -> Result<Vec<String>> {
        let (address, mut names) = (self.state_address(stack)?, Vec::new());
        for other in self.stacks().all_with_settings(given)? {
            let is_itself =
                other.name == stack.name || (other.dir == stack.dir && !other.shares_dir);
            if !is_itself && address.is_shared_with(&self.state_address(&other)?) {
                names.push(other.name);
            }
        }
        Ok(names)
    }

    /// The stack as it was before the change, with what the command line has added to it now.
    pub fn stack_before_change(&self, stack: &Stack) -> Option<Stack> {
        let change = self.change()?;
        let in_dir = || change.now.iter().filter(|now| now.dir == stack.dir);
        let takes_any_workspace =
            |now: &&StackConfig| now.name.is_none() && now.workspace.is_none();
        let now = in_dir().find(|now| now.stack_name() == stack.name);
        let bare = StackConfig::bare(stack.dir.clone());
        let now = now.or_else(|| in_dir().find(takes_any_workspace)).unwrap_or(&bare);
        let before = change.before.iter().find(|before| before.stack_name() == now.stack_name())?;
        let with_given = |before: &[String], now: &[String], all: &[String]| {
            [before, all.strip_prefix(now).unwrap_or_default()].concat()
        };
        let given_workspace = now.workspace.is_none().then(|| stack.workspace.clone());
        let mut former = Stack::declared_by(before);
        former.workspace = before.workspace.clone().or(given_workspace).unwrap_or(former.workspace);
        former.var_files = with_given(&before.var_files, &now.var_files, &stack.var_files);
        former.backend_config =
            with_given(&before.backend_config, &now.backend_config, &stack.backend_config);
        Some(former)
    }
}
