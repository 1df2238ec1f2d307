//! Commits other than the checkout: fetching them, and reading their files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::remote::{Credentials, connected, fetch, is_shallow};
use super::{batch_contents, entries, git, paths, run, run_with_input};

pub struct Commit<'r> {
    root: &'r Path,
    pub id: String,
    /// Each file's path, and whether it is a symbolic link.
    files: BTreeMap<String, bool>,
}

impl<'r> Commit<'r> {
    /// Opens a commit that the local repository already has.
    pub fn open(root: &'r Path, revision: &str) -> Result<Self> {
        let commit = format!("{revision}^{{commit}}");
        let mut parse = git(root);
        parse.args(["rev-parse", "--verify", "--end-of-options", &commit]);
        let id = String::from_utf8_lossy(&run(&mut parse, "find a commit")?).trim().to_owned();
        let listed = run(git(root).args(["ls-tree", "-r", "-z", &id]), "list a commit's files")?;
        Ok(Self { root, id, files: entries(&listed) })
    }

    /// `source` is a full ref or a commit hash on `origin`. A shallow checkout stays shallow.
    pub fn fetch(root: &'r Path, source: &str, credentials: Option<&Credentials>) -> Result<Self> {
        let local = format!("refs/plangate/{}", std::process::id());
        let depth = is_shallow(root)?.then_some("--depth=1");
        fetch(root, depth, &[&format!("+{source}:{local}")], credentials)?;
        let commit = Self::open(root, &local);
        run(git(root).args(["update-ref", "-d", &local]), "remove a ref")?;
        commit
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The paths that differ in `later`.
    pub fn changes_to(&self, later: &Self) -> Result<Vec<String>> {
        paths_between(self.root, &self.id, &later.id)
    }

    pub fn read(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        let is_link = self
            .files
            .get(path)
            .with_context(|| format!("cannot read {path}: there is no such file"))?;
        ensure!(!is_link, "{path} is a symbolic link; put the file itself inside the repository");
        let ask = |what| {
            run(
                git(self.root).args(["cat-file", what, &format!("{}:{path}", self.id)]),
                &format!("read {path}"),
            )
        };
        let size: u64 = String::from_utf8_lossy(&ask("-s")?).trim().parse()?;
        ensure!(size <= limit, "{path} is larger than the limit of {} MiB", limit >> 20);
        ask("blob")
    }

    /// Reads many files with one run of git. A file that this commit lacks is `None`.
    pub fn read_all(&self, paths: &[&String], limit: u64) -> Result<Vec<Option<Vec<u8>>>> {
        let is_here = |path: &&&String| self.files.contains_key(**path) && !path.contains('\n');
        let asked: String =
            paths.iter().filter(is_here).map(|path| format!("{}:{path}\n", self.id)).collect();
        let ask = |what| {
            run_with_input(git(self.root).args(["cat-file", what]), asked.as_bytes(), "read files")
        };
        let sizes = ask("--batch-check=%(objectsize)")?;
        let total: u64 = String::from_utf8_lossy(&sizes).lines().flat_map(str::parse::<u64>).sum();
        ensure!(
            total <= limit,
            "the changed code of commit {:.7} is larger than the limit of {} MiB",
            self.id,
            limit >> 20
        );
        let printed = ask("--batch=%(objectsize)")?;
        let mut contents = batch_contents(&printed);
        let mut next = || contents.next()?.map(<[u8]>::to_vec);
        Ok(paths.iter().map(|path| is_here(&path).then(&mut next).flatten()).collect())
    }

    /// The paths that differ in the checked-out commit.
    pub fn changes_to_head(&self) -> Result<Vec<String>> {
        differing(self.root, &[&self.id, "HEAD"])
    }

    /// The paths that differ on disk, new files included.
    pub fn changes_to_disk(&self) -> Result<Vec<String>> {
        let new = run(
            git(self.root).args(["ls-files", "--others", "--exclude-standard", "-z"]),
            "list new files",
        )?;
        Ok([differing(self.root, &[&self.id])?, paths(&new)].concat())
    }
}

/// A file of a commit that the checkout has. Returns `None` if it cannot be read.
pub fn read_through_links(root: &Path, commit: &str, path: &str) -> Option<Vec<u8>> {
    let mut read = git(root);
    read.args(["cat-file", "--batch=%(objectsize)", "--follow-symlinks"]);
    let printed = run_with_input(&mut read, format!("{commit}:{path}\n").as_bytes(), "read a file");
    batch_contents(&printed.ok()?).next()?.map(<[u8]>::to_vec)
}

/// The paths that differ between two commits that the checkout has.
pub fn paths_between(root: &Path, one: &str, other: &str) -> Result<Vec<String>> {
    if one == other { Ok(Vec::new()) } else { differing(root, &[one, other]) }
}

/// A renamed file is listed under both its old and its new path.
fn differing(root: &Path, commits: &[&str]) -> Result<Vec<String>> {
    let mut diff = git(root);
    diff.args(["diff", "--name-only", "--no-renames", "--no-ext-diff", "-z"]);
    diff.args(["--ignore-submodules=dirty", "--end-of-options"]).args(commits).arg("--");
    Ok(paths(&run(&mut diff, "compare two commits")?))
}

/// Checks `commit` out into the empty directory `dir`, as a worktree of the repository at `root`.
pub fn check_out_elsewhere(
    root: &Path,
    commit: &str,
    dir: &Path,
    credentials: Option<&Credentials>,
) -> Result<()> {
    let mut add = connected(root, credentials);
    add.args(["-c", "core.hooksPath=", "worktree", "add", "--quiet", "--detach"]);
    run(add.arg(dir).arg(commit), "check out a commit")?;
    // A stack that needs a submodule fails by itself, so any other submodule may be out of reach.
    let mut update = connected(dir, credentials);
    let _ =
        run(update.args(["submodule", "update", "--init", "--recursive"]), "check out submodules");
    Ok(())
}
