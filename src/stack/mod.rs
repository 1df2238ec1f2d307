//! Stacks on disk: which there are, and what their code declares.

mod affected;
mod backend;
mod discover;
mod disk;
pub mod fetched;
mod generated;
mod links;
pub mod literals;
pub mod locals;
mod locate;
mod mentions;
mod module;
mod moved_file;
mod output_secrets;
pub mod produced;
mod references;
pub mod sources;
mod survey;
mod syntax;
mod uncommitted;
mod unit;
mod unit_paths;
pub mod variables;

pub use affected::{Changed, is_unused_by_plans};
pub use backend::{Earlier, Revision};
pub use discover::is_deployed;
pub use locate::Locator;
pub use module::Module;
pub use moved_file::MovedFile;
pub use survey::{CodeDir, Survey};
pub use uncommitted::Uncommitted;

use std::collections::BTreeMap;

use crate::order::{Order, OrderError};
use crate::paths::joined;
use crate::report::StackReason;
use crate::version::Pinned;

/// A root module with one workspace and one set of variables: one state, one plan.
#[derive(Clone)]
pub struct Stack {
    pub name: String,
    /// Relative to the repository root, with `/`; `.` for the root itself.
    pub dir: String,
    pub workspace: String,
    pub var_files: Vec<String>,
    pub backend_config: Vec<String>,
    /// Patterns of more inputs, from the repository root.
    pub watch: Vec<String>,
    /// The names of the stacks that are applied before this stack.
    pub depends_on: Vec<String>,
    pub environment: Option<String>,
    /// `tofu` or `terraform`, if the stack's own entry chooses the engine.
    pub engine: Option<String>,
    pub engine_version: Option<Pinned>,
    /// Environment variables for the engine.
    pub env: BTreeMap<String, String>,
    pub destroy: bool,
    /// Another stack has the same directory.
    pub shares_dir: bool,
    pub reason: StackReason,
}

impl Stack {
    /// Its variable and backend files, from the repository root.
    pub fn given_files(&self) -> Vec<String> {
        let backend_files = self.backend_config.iter().filter(|setting| !setting.contains('='));
        self.var_files.iter().chain(backend_files).map(|file| joined(&self.dir, file)).collect()
    }
}

pub fn order_of(stacks: &[Stack]) -> Result<Order, OrderError> {
    Order::new(stacks.iter().map(|stack| (stack.name.clone(), stack.depends_on.clone())).collect())
}
