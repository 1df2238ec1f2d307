//! Stacks on disk: which there are, and what their code declares.

mod discover;
mod locate;
mod module;
pub mod produced;
mod references;
pub mod sources;
pub mod variables;

use std::path::{Component, Path, PathBuf};

pub use discover::{is_source_path, looks_deployed, root_modules};
pub use locate::Locator;
pub use module::Module;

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
}

pub const DEFAULT_WORKSPACE: &str = "default";

pub fn default_name(dir: &str, workspace: &str) -> String {
    if workspace == DEFAULT_WORKSPACE { dir.to_owned() } else { format!("{dir}:{workspace}") }
}

pub fn folder_of(path: &str) -> String {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned()
}

/// A relative path in the form of [`Stack::dir`], with `.` and `..` resolved by name.
pub fn portable(path: &Path) -> String {
    let mut steps = PathBuf::new();
    for step in path.components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir if steps.file_name().is_some() => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    let text = steps.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if text.is_empty() { ".".to_owned() } else { text }
}
