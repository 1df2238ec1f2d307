//! The commits of the repository on GitHub, fetched as they are needed.

use std::path::Path;

use anyhow::{Context, Result};

use crate::config::{self, Tree};
use crate::console;
use crate::context::Workflow;
use crate::git::{Commit, Credentials, History};
use crate::github::{self, PullRequest};

pub struct Upstream<'a> {
    pub root: &'a Path,
    pub workflow: &'a Workflow,
}

impl<'a> Upstream<'a> {
    pub fn branch(&self, name: &str) -> Result<Commit<'a>> {
        Commit::fetch(self.root, &format!("refs/heads/{name}"), self.credentials().as_ref())
    }

    /// Fetches the commit unless the checkout has it.
    pub fn commit(&self, id: &str) -> Result<Commit<'a>> {
        Commit::open(self.root, id)
            .or_else(|_| Commit::fetch(self.root, id, self.credentials().as_ref()))
    }

    pub fn history(&self) -> History<'a> {
        History { root: self.root, credentials: self.credentials() }
    }

    pub fn credentials(&self) -> Option<Credentials> {
        github::git_header()
            .map(|header| Credentials { server: self.workflow.server.clone(), header })
    }

    /// If the branch cannot be fetched, the base commit in the event of `pull` stands in for it.
    pub fn default_branch(&self, pull: Option<&PullRequest>) -> Result<Commit<'a>> {
        const CANNOT: &str = "cannot read the policy of the default branch. Check out the repository with \
            actions/checkout, and give plangate a token with `contents: read`";
        let name = self.workflow.default_branch.as_deref();
        let name = name.context("the event names no default branch").context(CANNOT)?;
        let at_event = pull.map(|pull| &pull.base).filter(|base| base.name == name);
        match (self.branch(name), at_event) {
            (Err(error), Some(base)) if let Ok(commit) = Commit::open(self.root, &base.sha) => {
                console::note(&format!(
                    "warning: using the policy of {name} as it was when this run started, since {error}"
                ));
                Ok(commit)
            }
            (fetched, _) => fetched.context(CANNOT),
        }
    }
}

impl Tree for Commit<'_> {
    fn names_in_root(&self) -> Result<Vec<String>> {
        Ok(self.paths().filter(|path| !path.contains('/')).map(str::to_owned).collect())
    }

    fn files_under(&self, path: &str) -> Result<Vec<String>> {
        let is_under = |file: &&str| path == "." || Path::new(file).starts_with(path);
        Ok(self.paths().filter(is_under).map(str::to_owned).collect())
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        Commit::read(self, path, config::MAX_BYTES)
    }
}
