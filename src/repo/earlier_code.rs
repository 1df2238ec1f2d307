//! The code as it was before the change under review.

use super::Repo;
use crate::files;
use crate::git::{self, Commit};
use crate::paths::{is_source_path, name_of, parent_dir};
use crate::plan::MAX_BYTES;
use crate::stack::Locator;

impl Repo<'_> {
    /// `None` outside a git repository. The earlier code only adds notes to a report, so a file that
    /// cannot be read counts as empty.
    pub fn earlier_code(&self) -> Option<Locator<'_>> {
        let commit = self.commit_before_the_change()?;
        Some(Locator::reading(move |dir| {
            let is_here = |path: &&str| parent_dir(path) == dir && is_source_path(path);
            let paths: Vec<_> = commit.paths().filter(is_here).map(str::to_owned).collect();
            let contents = commit.read_all(&Vec::from_iter(&paths), MAX_BYTES).unwrap_or_default();
            let file = |(path, bytes): (&String, Option<Vec<u8>>)| {
                Some((name_of(path).to_owned(), files::decode_lossy(&bytes?).into_owned()))
            };
            paths.iter().zip(contents).filter_map(file).collect()
        }))
    }

    /// In a terminal, this is where the branch left the default branch, or else the last commit.
    fn commit_before_the_change(&self) -> Option<Commit<'_>> {
        let root = git::root_of(self.root()).map(|_| self.root())?;
        let start = self.change().map(|change| change.start.clone()).or_else(|| {
            let branch = git::default_branch(root).ok()??;
            git::merge_base(root, &format!("origin/{branch}"))
                .or_else(|| git::merge_base(root, &branch))
        });
        Commit::open(root, start.as_deref().unwrap_or("HEAD")).ok()
    }
}
