//! Merges a pull request into the default branch, and has the checkout show that merge for a while.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::remote::{Credentials, connected};
use super::{git, run};

/// Makes the merge commit, and changes no file and no branch. Returns `None` if there is a conflict. The
/// checkout must have the history of both commits, back to their merge base.
pub fn merge_commit(root: &Path, base: &str, head: &str) -> Result<Option<String>> {
    let mut merge = git(root);
    merge.args(["merge-tree", "--write-tree", "--no-messages", base, head]);
    let output =
        merge.output().context("cannot start git to merge the pull request; install git")?;
    let printed = String::from_utf8_lossy(&output.stdout);
    if output.status.code() == Some(1) && !printed.is_empty() {
        return Ok(None);
    }
    ensure!(
        output.status.success(),
        "git cannot merge the pull request, which needs git 2.38 or later: {}",
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
    );
    let mut commit = git(root);
    commit.args(["-c", "user.name=plangate", "-c", "user.email=plangate@invalid"]);
    commit.args([
        "commit-tree",
        "--no-gpg-sign",
        "-m",
        "Test merge",
        "-p",
        base,
        "-p",
        head,
        printed.trim(),
    ]);
    Ok(Some(
        String::from_utf8_lossy(&run(&mut commit, "merge the pull request")?).trim().to_owned(),
    ))
}

/// Puts the earlier commit back when it is dropped, so that the job's later steps run none of the pull
/// request's files.
pub struct Switched {
    root: PathBuf,
    earlier: String,
}

impl Switched {
    /// A saved plan can hold absolute paths, so the code must be where the plan job had it.
    pub fn to(root: &Path, commit: &str, credentials: Option<&Credentials>) -> Result<Self> {
        let (earlier, _) = super::history::with_parents(root, "HEAD")?;
        let mut switch = connected(root, credentials);
        switch.args(["-c", "core.hooksPath=", "checkout", "--quiet", "--detach", commit]);
        run(&mut switch, "check the pull request out")?;
        // A stack that needs a submodule fails by itself, so any other submodule may be out of reach.
        let _ = run(
            connected(root, credentials).args(["submodule", "update", "--init", "--recursive"]),
            "check out submodules",
        );
        Ok(Self { root: root.to_owned(), earlier })
    }
}

impl Drop for Switched {
    fn drop(&mut self) {
        let mut switch = git(&self.root);
        switch.args([
            "-c",
            "core.hooksPath=",
            "checkout",
            "--quiet",
            "--force",
            "--detach",
            &self.earlier,
        ]);
        let _ = run(&mut switch, "check the default branch out again");
        let _ = run(
            git(&self.root).args(["submodule", "update", "--no-fetch", "--recursive"]),
            "check out submodules",
        );
    }
}
