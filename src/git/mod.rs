//! The git repository around a folder.

use std::path::Path;

/// The nearest folder with a `.git`, which is a file in a worktree or a submodule.
pub fn root_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}
