//! The git repository around a folder.

mod commit;

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub use self::commit::{Commit, Credentials, changed_since, merge_base, other_parent};

/// The nearest folder with a `.git`, which is a file in a worktree or a submodule.
pub fn root_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}

/// Every committed or staged file, from the root. None outside a repository.
pub fn tracked_files(root: &Path) -> Result<Vec<String>> {
    if !root.join(".git").exists() {
        return Ok(Vec::new());
    }
    let listed = run(git(root).args(["ls-files", "-z"]), "list the repository's files")?;
    Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
}

fn git(root: &Path) -> Command {
    let mut command = Command::new("git");
    // In a container job the checkout belongs to another user, which git refuses by default.
    command.arg("-c").arg(format!("safe.directory={}", root.display()));
    command.current_dir(root).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    command
}

fn run(command: &mut Command, purpose: &str) -> Result<Vec<u8>> {
    let output =
        command.output().with_context(|| format!("cannot start git to {purpose}; install git"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "git cannot {purpose}: {}", said.trim());
    Ok(output.stdout)
}
