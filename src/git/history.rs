//! How commits descend from each other. A shallow checkout cannot tell, so it is deepened as needed.

use std::path::Path;

use anyhow::Result;

use super::remote::{Credentials, fetch, is_shallow};
use super::{git, run};

/// A branch has seldom moved further than the first of these since a run began.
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

    /// Of two commits that `origin` has. `None` when they have no history in common.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.deepen_until(&[one, other], || merge_base_of(self.root, one, other))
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

/// By the history that the checkout has: false when a shallow one cannot tell.
fn is_ancestor(root: &Path, ancestor: &str, commit: &str) -> bool {
    let mut ask = git(root);
    ask.args(["merge-base", "--is-ancestor", "--end-of-options", ancestor, commit]);
    run(&mut ask, "compare two commits").is_ok()
}

/// Of the checkout and `commit`; `None` when a shallow checkout cannot tell.
pub fn merge_base(root: &Path, commit: &str) -> Option<String> {
    merge_base_of(root, "HEAD", commit)
}

fn merge_base_of(root: &Path, one: &str, other: &str) -> Option<String> {
    let mut ask = git(root);
    let found =
        run(ask.args(["merge-base", "--end-of-options", one, other]), "find the merge base");
    Some(String::from_utf8_lossy(&found.ok()?).trim().to_owned())
}
