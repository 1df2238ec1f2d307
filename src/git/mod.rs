//! The git repository around a directory.

mod commit;
mod history;
mod merge;
mod ref_store;
mod remote;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub use self::commit::{Commit, check_out_elsewhere, paths_between, read_through_links};
pub use self::history::{History, merge_base, with_parents};
pub use self::merge::{Switched, merge_commit};
pub use self::ref_store::RefStore;
pub use self::remote::{Credentials, has_origin, remote_commit, repository_name};

/// The nearest directory with a `.git`, which is a file in a worktree or a submodule.
pub fn root_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}

/// The branch that `origin/HEAD` names, else `main` or `master`, else the only branch. The current
/// branch is not preferred, since it may be a pull request's.
pub fn default_branch(root: &Path) -> Result<Option<String>> {
    let ask = |words: &[&str]| {
        run(git(root).args(words), "find the default branch")
            .map(|printed| String::from_utf8_lossy(&printed).into_owned())
    };
    if let Ok(named) = ask(&["symbolic-ref", "refs/remotes/origin/HEAD"]) {
        return Ok(named.trim_end().strip_prefix("refs/remotes/origin/").map(str::to_owned));
    }
    let listed = ask(&["branch", "--show-current"])?
        + &ask(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?
        + &ask(&["for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin"])?;
    let names = BTreeSet::from_iter(listed.lines());
    let usual = ["main", "master"].into_iter().find(|name| names.contains(name));
    Ok(usual.or(names.first().copied().filter(|_| names.len() == 1)).map(str::to_owned))
}

pub fn user_name(root: &Path) -> Option<String> {
    let printed = run(git(root).args(["config", "user.name"]), "read the user's name").ok()?;
    Some(String::from_utf8_lossy(&printed).trim().to_owned()).filter(|name| !name.is_empty())
}

/// The committed and staged files, from the root.
#[derive(Default)]
pub struct Tracked {
    pub files: BTreeSet<String>,
    /// The files that are symbolic links.
    pub links: Vec<String>,
}

/// The result is empty outside a git repository.
pub fn tracked(root: &Path) -> Result<Tracked> {
    if !root.join(".git").exists() {
        return Ok(Tracked::default());
    }
    let listed = run(git(root).args(["ls-files", "--stage", "-z"]), "list the repository's files")?;
    let entries = entries(&listed);
    let links =
        entries.iter().filter(|(_, is_link)| **is_link).map(|(path, _)| path.clone()).collect();
    Ok(Tracked { links, files: entries.into_keys().collect() })
}

/// Parses the output of `ls-files --stage` or `ls-tree` into each path and whether it is a link.
fn entries(listed: &[u8]) -> BTreeMap<String, bool> {
    let entry = |entry: &str| {
        entry.split_once('\t').map(|(about, path)| (path.to_owned(), about.starts_with("120000")))
    };
    String::from_utf8_lossy(listed).split('\0').filter_map(entry).collect()
}

fn paths(listed: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(listed).split_terminator('\0').map(str::to_owned).collect()
}

fn git(root: &Path) -> Command {
    let mut command = Command::new("git");
    // In a container job the checkout belongs to another user, which git refuses by default.
    command.arg("-c").arg(format!("safe.directory={}", root.display()));
    command.current_dir(root).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    command
}

fn run_with_input(command: &mut Command, input: &[u8], purpose: &str) -> Result<Vec<u8>> {
    let mut file = tempfile::tempfile().context("cannot create a temporary file; check TMPDIR")?;
    file.write_all(input)?;
    file.rewind()?;
    run(command.stdin(file), purpose)
}

/// Splits what `cat-file --batch=%(objectsize)` printed. An object that is missing is `None`.
fn batch_contents(mut printed: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    std::iter::from_fn(move || {
        let (head, body) = printed.split_at(printed.iter().position(|byte| *byte == b'\n')? + 1);
        printed = body;
        let Ok(size) = String::from_utf8_lossy(head).trim().parse::<usize>() else {
            return Some(None);
        };
        printed = body.get(size + 1..)?;
        Some(Some(&body[..size]))
    })
}

fn run(command: &mut Command, purpose: &str) -> Result<Vec<u8>> {
    let output =
        command.output().with_context(|| format!("cannot start git to {purpose}; install git"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "git cannot {purpose}: {}",
        stderr.split_whitespace().collect::<Vec<_>>().join(" ")
    );
    Ok(output.stdout)
}
