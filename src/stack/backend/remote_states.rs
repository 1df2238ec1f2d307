//! The states that a stack reads with `terraform_remote_state`, as far as its code tells.

use hcl_edit::structure::Block;
use serde_json::{Map, json};

use super::evaluate::Scope;
use super::revision::Revision;
use super::values::{entries, text};
use crate::paths::DEFAULT_WORKSPACE;
use crate::stack::Stack;
use crate::state_address::{BackendSettings, StateAddress};

impl Revision<'_> {
    /// Only the addresses that are wholly known are returned.
    pub fn states_read_by(&self, stack: &Stack) -> Vec<StateAddress> {
        let mut found = Vec::new();
        for (dir, module) in self.survey.stack_code(&stack.dir).modules() {
            if module.remote_states().next().is_none() {
                continue;
            }
            let is_root = *dir == stack.dir;
            let given = if is_root { self.variable_values(stack) } else { Map::new() };
            let mut scope = Scope::for_module(*self, dir, &self.source_files(dir), given);
            scope.names.insert("terraform".to_owned(), json!({"workspace": stack.workspace}));
            if !is_root {
                // The caller may give a variable another value than its default.
                scope.variables.clear();
                scope.names.insert("path".to_owned(), json!({"root": "."}));
            }
            let bodies =
                module.remote_states().filter_map(|code| hcl_edit::parser::parse_body(code).ok());
            for body in bodies {
                found.extend(
                    body.blocks().filter_map(|block| self.address_in(block, &scope, stack)),
                );
            }
        }
        found.retain(StateAddress::is_known);
        found
    }

    fn address_in(&self, block: &Block, scope: &Scope, stack: &Stack) -> Option<StateAddress> {
        let setting = |name| Some(scope.value(&block.body.get_attribute(name)?.value));
        let backend = BackendSettings {
            kind: text(&setting("backend")?),
            settings: entries(setting("config").unwrap_or_default()),
        };
        let workspace =
            setting("workspace").map_or(DEFAULT_WORKSPACE.to_owned(), |name| text(&name));
        Some(backend.address(&workspace, &self.survey.disk.root, &stack.dir))
    }
}
