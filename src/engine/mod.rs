//! Drives OpenTofu and Terraform. The engine never prompts, locks the state only to apply, and its own
//! plan text, which leaks secrets, is never asked for.

mod apply;
mod arguments;
mod cancel;
mod command_line;
mod data_dir;
mod detached;
mod flavor;
mod init;
mod install;
mod locate;
mod other_state;
pub mod pin;
mod plan_file;
mod process;
mod remote_runs;
mod terragrunt;
mod tool;
mod workdir;
mod workspaces;

pub use apply::Attempt;
pub use arguments::Arguments;
pub use cancel::Cancel;
pub use data_dir::{data_dir, plugin_cache, selected_workspace, selects_state};
pub use detached::wait_for_orphans;
pub use flavor::Flavor;
pub use init::Init;
pub use install::Installer;
pub use locate::Engine;
pub use other_state::{Decryption, local_state, opens_without_creating};
pub use plan_file::{PlanFile, Planning, parse_shown_plan};
pub use remote_runs::saves_no_plan;
pub use terragrunt::{DependenciesInCode, Rendered, Terragrunt};
pub use tool::Tool;
pub use workdir::{Workdir, variables};

use crate::plan::events::Diagnostic;

/// An engine command that did not succeed. The diagnostics may quote secrets.
#[derive(thiserror::Error)]
#[error("`{command}` failed ({ending}){}", if command.ends_with("apply") { "" } else { ". Run it in the stack's directory to see its full output" })]
pub struct Failure {
    command: String,
    ending: String,
    pub diagnostics: Vec<Diagnostic>,
    /// The JSON of what a failed `plan` still saved.
    pub partial_plan: Option<String>,
    /// The engine was killed or has crashed, and did not end by itself.
    was_killed: bool,
}

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
