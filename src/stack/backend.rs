//! Reads a stack's backend from its code, without the engine, so that any stack at any commit can be
//! compared with any other.

mod evaluate;
mod functions;
mod in_module;
mod remote_states;
mod revision;
mod terragrunt;
mod values;

pub use self::revision::{Earlier, Revision};

use super::Stack;
use crate::paths::{TERRAGRUNT_FILES, joined};
use crate::state_address::{BackendSettings, StateAddress};

impl Revision<'_> {
    pub fn state_address(&self, stack: &Stack) -> StateAddress {
        self.backend(stack).address(&stack.workspace, &self.survey.disk.root, &stack.dir)
    }

    pub fn backend(&self, stack: &Stack) -> BackendSettings {
        let unit_file = TERRAGRUNT_FILES.iter().map(|name| joined(&stack.dir, name));
        let mut backend = match unit_file.into_iter().find(|file| self.text(file).is_some()) {
            Some(file) => terragrunt::backend(*self, stack, &file),
            None => self.backend_in_module(&stack.dir, stack, &Default::default),
        }
        .unwrap_or_else(BackendSettings::local);
        for setting in &stack.backend_config {
            backend.settings.extend(self.given_setting(&stack.dir, setting));
        }
        backend
    }
}
