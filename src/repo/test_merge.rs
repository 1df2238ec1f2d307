//! Checks which commit a pull request's run has checked out. GitHub makes the test merge in the
//! background and keeps serving an old one, so it may contain an earlier base or even an earlier
//! head.

use anyhow::Result;

use super::upstream::Upstream;
use crate::git::{self, Commit};
use crate::github::PullRequest;
use crate::report::prose::code;

const GET_NEW_TEST_MERGE: &str = "To get a new test merge, update the branch or push a commit";

/// How many commits a workflow may have added on top of what it checked out.
const MAX_WORKFLOW_COMMITS: usize = 10;

pub struct TestMerge<'a> {
    upstream: &'a Upstream<'a>,
    pull: &'a PullRequest,
    id: String,
    parents: Vec<String>,
}

impl<'a> TestMerge<'a> {
    pub fn checked_out(upstream: &'a Upstream<'a>, pull: &'a PullRequest) -> Result<Self> {
        let (root, head) = (upstream.root, &pull.head.sha);
        let checked_out = git::with_parents(root, "HEAD")?;
        let earlier =
            std::iter::successors(Some(checked_out.clone()), |(_, parents)| match &parents[..] {
                [only] => git::with_parents(root, only).ok(),
                _ => None,
            });
        let (id, parents) = earlier
            .take(MAX_WORKFLOW_COMMITS)
            .find(|(id, parents)| id == head || parents.contains(head))
            .unwrap_or(checked_out);
        Ok(Self { upstream, pull, id, parents })
    }

    /// The commit that the head was merged into; `None` when the workflow has checked out the head
    /// itself.
    fn merged_into(&self) -> Option<&str> {
        match &self.parents[..] {
            [base, head] if *head == self.pull.head.sha => Some(base),
            _ => None,
        }
    }

    /// The newest commit of the branch at `tip` that the checkout contains.
    pub fn start_on(&self, tip: &Commit) -> Result<Option<Commit<'a>>> {
        let history = self.upstream.history();
        let start = match self.merged_into() {
            Some(base) if history.contains(&tip.id, base)? => Some(base.to_owned()),
            Some(_) => history.merge_base(&self.pull.head.sha, &tip.id)?,
            None => git::merge_base(self.upstream.root, &tip.id),
        };
        start.map(|id| self.upstream.commit(&id)).transpose()
    }

    /// Why a plan of this checkout says nothing about merging the pull request into `base`.
    pub fn mismatch(&self, base: &Commit) -> Result<Option<String>> {
        let (history, head) = (self.upstream.history(), &self.pull.head.sha);
        let Some(merged_into) = self.merged_into() else {
            return Ok(self.lacks_head().then(|| {
                format!(
                    "the checkout, commit {:.7}, is neither the pull request's latest commit, {head:.7}, nor a test merge of it. \
                     Either GitHub has served an old test merge, or `actions/checkout` was given another `ref`. {GET_NEW_TEST_MERGE}",
                    self.id
                )
            }));
        };
        let would_be_merged =
            history.contains(&base.id, merged_into)? || history.contains(head, merged_into)?;
        Ok((!would_be_merged).then(|| {
            format!(
                "GitHub's test merge was made with commit {merged_into:.7}, which is not on {}, probably because the base branch was changed. Its plan would not match the code that gets merged. {GET_NEW_TEST_MERGE}",
                code(&self.pull.base.name)
            )
        }))
    }

    /// Having the head as a distant ancestor is not enough: after a force-push to an earlier commit,
    /// the old test merge has that too, together with the commits that were dropped.
    fn lacks_head(&self) -> bool {
        let head = &self.pull.head.sha;
        self.id != *head && !self.parents.contains(head)
    }
}
