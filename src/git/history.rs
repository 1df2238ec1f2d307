//! How commits descend from each other. A shallow checkout cannot tell, so it is deepened as needed.

use std::path::Path;

use anyhow::Result;

use super::remote::{Credentials, fetch, is_shallow};
use super::{git, run, run_with_input};

/// The first depth is nearly always enough, since a branch moves little during a run.
const DEPTHS: [&str; 2] = ["--depth=100", "--unshallow"];

pub struct History<'r> {
    pub root: &'r Path,
    pub credentials: Option<Credentials>,
}

impl History<'_> {
    /// Whether `ancestor` is `commit`, or one of the commits that lead to it. `origin` has `commit`.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        let is_found = || is_ancestor(self.root, ancestor, commit).then_some(());
        Ok(commit == ancestor || self.deepen_until(&[commit], is_found)?.is_some())
    }

    /// The merge base of two commits that `origin` has, or `None` if they have no common history.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.deepen_until(&[one, other], || merge_base_of(self.root, one, other))
    }

    /// The commits of a branch after `start` and up to `end` that change one of `paths`, newest
    /// first, each with its subject. The checkout must have the history between the two.
    pub fn changing(
        &self,
        start: &str,
        end: &str,
        paths: &[String],
    ) -> Result<Vec<(String, String)>> {
        let mut log = git(self.root);
        log.args(["--literal-pathspecs", "log", "--first-parent", "--no-show-signature"]);
        log.args(["--format=%H %s", "--end-of-options", &format!("{start}..{end}"), "--"]);
        let printed = run(log.args(paths), "list commits")?;
        let commit = |line: &str| {
            line.split_once(' ').map(|(id, subject)| (id.to_owned(), subject.to_owned()))
        };
        Ok(String::from_utf8_lossy(&printed).lines().filter_map(commit).collect())
    }

    /// Fetches the commits that a shallow checkout lacks, without their history. It fails if `origin`
    /// lacks one of them.
    pub fn fetch_alone(&self, commits: &[&str]) -> Result<()> {
        if commits.is_empty() || !is_shallow(self.root)? {
            return Ok(());
        }
        let mut ask = git(self.root);
        ask.args(["cat-file", "--batch-check=%(objecttype)"]);
        let answers = run_with_input(&mut ask, commits.join("\n").as_bytes(), "find commits")?;
        let answers = String::from_utf8_lossy(&answers);
        let missing: Vec<_> =
            answers.lines().filter_map(|line| line.strip_suffix(" missing")).collect();
        if missing.is_empty() {
            return Ok(());
        }
        fetch(self.root, Some("--depth=1"), &missing, self.credentials.as_ref())
    }

    fn deepen_until<T>(
        &self,
        commits: &[&str],
        answer: impl Fn() -> Option<T>,
    ) -> Result<Option<T>> {
        for depth in DEPTHS {
            match answer() {
                None if is_shallow(self.root)? => {
                    fetch(self.root, Some(depth), commits, self.credentials.as_ref())?;
                }
                known => return Ok(known),
            }
        }
        Ok(answer())
    }
}

/// A commit's id, and those of its parents.
pub fn with_parents(root: &Path, revision: &str) -> Result<(String, Vec<String>)> {
    let id = run(git(root).args(["rev-parse", revision]), "find a commit")?;
    // In a shallow checkout only the commit's own text names its parents.
    let commit = run(git(root).args(["cat-file", "commit", revision]), "read a commit")?;
    let commit = String::from_utf8_lossy(&commit);
    let header = commit.lines().take_while(|line| !line.is_empty());
    let parents = header.filter_map(|line| line.strip_prefix("parent ")).map(str::to_owned);
    Ok((String::from_utf8_lossy(&id).trim().to_owned(), parents.collect()))
}

/// Uses only the local history, so it returns false if a shallow checkout cannot tell.
fn is_ancestor(root: &Path, ancestor: &str, commit: &str) -> bool {
    let mut ask = git(root);
    ask.args(["merge-base", "--is-ancestor", "--end-of-options", ancestor, commit]);
    run(&mut ask, "compare two commits").is_ok()
}

/// The merge base of the checkout and `commit`, or `None` if a shallow checkout cannot tell.
pub fn merge_base(root: &Path, commit: &str) -> Option<String> {
    merge_base_of(root, "HEAD", commit)
}

fn merge_base_of(root: &Path, one: &str, other: &str) -> Option<String> {
    let mut ask = git(root);
    let found =
        run(ask.args(["merge-base", "--end-of-options", one, other]), "find the merge base");
    Some(String::from_utf8_lossy(&found.ok()?).trim().to_owned())
}
