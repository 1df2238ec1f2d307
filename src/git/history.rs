//! How commits descend from each other. A shallow checkout cannot tell, so it is deepened as needed.

use std::path::Path;

use anyhow::Result;

use super::remote::{Credentials, fetch, is_shallow};
use super::{git, run};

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
