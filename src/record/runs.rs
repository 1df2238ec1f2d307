//! Asks GitHub whether an apply that the record lacks is still to come. Only a record that is behind
//! or unfinished leads here, so an ordinary plan costs no request.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use anyhow::Result;

use crate::config::{Checkout, Tree};
use crate::console;
use crate::github::{Client, Run};
use crate::repo::Repo;
use crate::report::{Attempt, Merge};

/// How many later commits are searched for the push that brought a commit from the merge queue.
const MAX_PUSHED_TOGETHER: usize = 10;

pub struct Runs<'r> {
    repo: &'r Repo<'r>,
    client: OnceCell<Option<Client>>,
    merges: RefCell<HashMap<String, Merge>>,
}

impl<'r> Runs<'r> {
    pub fn new(repo: &'r Repo<'r>) -> Self {
        Self { repo, client: OnceCell::new(), merges: RefCell::default() }
    }

    /// There is none in a terminal, and without a token.
    fn client(&self) -> Option<&Client> {
        let connect =
            || Client::new(&self.repo.context.workflow().ok()?.repository, console::note).ok();
        self.client.get_or_init(connect).as_ref()
    }

    /// Whether the run of an attempt is still going. Returns `None` if GitHub cannot be asked.
    pub async fn is_going(&self, attempt: &Attempt) -> Option<bool> {
        // This run is a re-run of the one that made the attempt.
        if attempt.run_url == self.repo.context.workflow().ok()?.run_url {
            return Some(false);
        }
        or_warn(self.client()?.run_has_ended(attempt.run()?).await).map(|has_ended| !has_ended)
    }

    /// Finds the pull request and the run of `commit`, which is on the way to `tip`.
    pub async fn merge(&self, commit: &str, subject: &str, tip: &str) -> Merge {
        if let Some(known) = self.merges.borrow().get(commit) {
            return known.clone();
        }
        let mut merge =
            Merge { commit: commit.to_owned(), pull_request: number_in(subject), is_running: None };
        if let Some(client) = self.client() {
            let pulls = or_warn(client.pull_requests_of(commit).await).unwrap_or_default();
            let pull = pulls.iter().find(|pull| pull.is_merged());
            merge.pull_request = pull.map(|pull| pull.number).or(merge.pull_request);
            // After a rebase, the run is for the pull request's last commit.
            let pushed = pull.and_then(|pull| pull.merge_commit()).unwrap_or(commit);
            merge.is_running = or_warn(self.has_running_apply(client, pushed, tip).await);
        }
        self.merges.borrow_mut().insert(commit.to_owned(), merge.clone());
        merge
    }

    /// The merge queue may push several merges at once, and only the last one gets a run.
    async fn has_running_apply(&self, client: &Client, commit: &str, tip: &str) -> Result<bool> {
        let mut later = self.repo.history().changing(commit, tip, &[]).unwrap_or_default();
        let mut commit = commit.to_owned();
        for _ in 0..MAX_PUSHED_TOGETHER {
            let runs = client.runs_of(&commit).await?;
            let applies: Vec<_> = runs.iter().filter(|run| may_apply(self.repo, run)).collect();
            match later.pop() {
                Some((next, _))
                    if applies.is_empty() && runs.iter().any(|run| run.is_for_group(&commit)) =>
                {
                    commit = next;
                }
                _ => return Ok(applies.iter().any(|run| !run.has_ended())),
            }
        }
        Ok(false)
    }
}

/// Whether a run is for a push, and its workflow uses plangate.
pub fn may_apply(repo: &Repo, run: &Run) -> bool {
    let file = run.workflow_file();
    let mentions_plangate =
        || Checkout(repo.root()).text(file).is_ok_and(|text| text.contains("plangate"));
    run.is_for_push() && (file.contains("plangate") || mentions_plangate())
}

fn or_warn<T>(answer: Result<T>) -> Option<T> {
    let warn = |error: &anyhow::Error| {
        console::note(&format!(
            "warning: cannot ask GitHub about an earlier merge, so plangate assumes that its apply is not running: {error:#}"
        ));
    };
    answer.inspect_err(warn).ok()
}

/// GitHub writes the pull request's number into the subject of a merge or a squash.
fn number_in(subject: &str) -> Option<u64> {
    let of_merge = || subject.strip_prefix("Merge pull request #")?.split(' ').next();
    let of_squash = || Some(subject.strip_suffix(')')?.rsplit_once("(#")?.1);
    of_merge().or_else(of_squash)?.parse().ok()
}
