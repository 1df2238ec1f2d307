//! Stacks on disk: which there are, and what their code declares.

mod affected;
mod discover;
mod links;
mod locate;
mod module;
mod order;
pub mod produced;
mod references;
pub mod sources;
mod survey;
mod unit;
mod unit_paths;
pub mod variables;

use std::path::{Component, Path, PathBuf};

pub use affected::Changed;
pub use discover::{is_code_path, is_source_path};
pub use locate::Locator;
pub use module::Module;
pub use order::Order;
pub use survey::{Folder, Survey};

use crate::report::Ground;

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
    /// Names of other stacks.
    pub depends_on: Vec<String>,
    pub environment: Option<String>,
    pub destroy: bool,
    /// Another stack has the same folder.
    pub shares_dir: bool,
    pub ground: Ground,
}

impl Stack {
    /// Its variable and backend files, from the repository root.
    pub fn given_files(&self) -> Vec<String> {
        let backend_files = self.backend_config.iter().filter(|setting| !setting.contains('='));
        self.var_files.iter().chain(backend_files).map(|file| joined(&self.dir, file)).collect()
    }
}

pub const DEFAULT_WORKSPACE: &str = "default";

pub fn default_name(dir: &str, workspace: &str) -> String {
    if workspace == DEFAULT_WORKSPACE { dir.to_owned() } else { format!("{dir}:{workspace}") }
}

pub fn folder_of(path: &str) -> String {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned()
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn joined(dir: &str, path: &str) -> String {
    portable(&Path::new(dir).join(path))
}

/// `path` itself, and each folder above it up to `.`.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| {
        (*path != ".").then(|| path.rsplit_once('/').map_or(".", |(folder, _)| folder))
    })
}

/// The way from the folder `from` to `path`, both from the root.
fn relative(from: &str, path: &str) -> String {
    let mut up = String::new();
    for dir in ancestors(from) {
        match Path::new(path).strip_prefix(dir) {
            Ok(rest) => return portable(&Path::new(&up).join(rest)),
            Err(_) if dir == "." => {}
            Err(_) => up += "../",
        }
    }
    joined(&up, path)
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
