//! Drives OpenTofu and Terraform. The engine never prompts, locks the state only to apply, and its own
//! plan text, which leaks secrets, is never asked for.

mod apply;
mod arguments;
mod cancel;
mod data;
mod locate;
mod pin;
mod plan_file;
mod process;
mod terragrunt;
mod workdir;

pub use apply::Attempt;
pub use arguments::Arguments;
pub use cancel::Cancel;
pub use data::{data_dir, picks_the_state, plugin_cache, selected_workspace};
pub use locate::{Engine, Flavor};
pub use pin::{Pin, is_version};
pub use plan_file::PlanFile;
pub use terragrunt::Terragrunt;
pub use workdir::{Workdir, encrypts_by_environment, variables};

use crate::plan::events::Diagnostic;

/// An engine command that did not succeed. The diagnostics may quote secrets.
#[derive(thiserror::Error)]
#[error("`{command}` failed ({ending}){}", if command.ends_with("apply") { "" } else { ". Run it in the stack's folder to see all that it says" })]
pub struct Failure {
    command: String,
    ending: String,
    pub diagnostics: Vec<Diagnostic>,
    /// The JSON of what a failed `plan` still saved.
    pub partial_plan: Option<String>,
}

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// `cloud` and `remote` run the plan on a server and save none here.
pub fn refuse_remote_backend(kind: &str) -> anyhow::Result<()> {
    if matches!(kind, "cloud" | "remote") { Err(saves_no_plan(kind)) } else { Ok(()) }
}

pub fn saves_no_plan(kind: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "the `{kind}` backend plans on a server and saves no local plan, so plangate cannot check \
         or apply one. Use a backend that only stores state, such as `s3`, or download that run's \
         JSON plan and give it to `plangate check`"
    )
}
