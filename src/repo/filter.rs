//! The options that say which stacks a command works on.

use std::path::PathBuf;

#[derive(Clone, Default, clap::Args)]
pub struct StackFilter {
    /// The stack's directory [default: every stack of the repository]
    pub dir: Option<PathBuf>,
    /// Only the stack with this name; may be repeated
    #[arg(long = "stack", value_name = "NAME")]
    pub names: Vec<String>,
    /// Only the stacks with this `environment`
    #[arg(long, value_name = "NAME")]
    pub environment: Option<String>,
    /// The workspace [default: the stack's configured workspace, else the selected workspace]
    #[arg(long, value_name = "NAME")]
    pub workspace: Option<String>,
    /// A variable file, relative to the stack's directory; may be repeated
    #[arg(long = "var-file", value_name = "FILE")]
    pub var_files: Vec<String>,
    /// A backend setting (KEY=VALUE) or a file of them; may be repeated
    #[arg(long, value_name = "SETTING")]
    pub backend_config: Vec<String>,
}

#[derive(clap::Args)]
pub struct ChangeFilter {
    /// Only the stacks that are affected by what has changed since the merge base with REF
    /// [default: on a pull request, its own changes]
    #[arg(long, value_name = "REF")]
    pub changed_since: Option<String>,
    /// On a pull request, also include the stacks that it does not affect
    #[arg(long, conflicts_with = "changed_since")]
    pub all: bool,
}

impl StackFilter {
    pub fn takes_every_stack(&self) -> bool {
        !self.names_a_stack() && self.workspace.is_none() && self.environment.is_none()
    }

    /// Whether a stack is asked for by its directory or its name.
    pub fn names_a_stack(&self) -> bool {
        self.dir.is_some() || !self.names.is_empty()
    }
}
