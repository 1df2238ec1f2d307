//! Remembers how far each plan's apply came. The engine cannot tell: a plan whose state it failed to
//! store is not stale, and would run again. An entry only ever stops an apply.

use anyhow::{Context, Result};

use crate::bundle::{Bundle, Folder};
use crate::github::{Client, State, Status};

pub const CONTEXT: &str = "plangate/apply";

pub enum Ledger<'a> {
    /// A file beside the bundle.
    Folder(&'a Folder),
    /// The stack's status on a commit of the default branch.
    Commit { client: &'a Client, commit: &'a str, run_url: Option<&'a str> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    /// It is running, or was killed.
    Started,
    NotStarted,
    Applied,
    Failed,
    Unsaved,
}

impl Entry {
    const ALL: [Self; 5] =
        [Self::Started, Self::NotStarted, Self::Applied, Self::Failed, Self::Unsaved];

    /// Stored, so never to be reworded.
    fn words(self, bundle_id: &str) -> String {
        let what = match self {
            Self::Started => "Applying",
            Self::NotStarted => "Could not start to apply",
            Self::Applied => "Applied",
            Self::Failed => "Failed to apply",
            Self::Unsaved => "Could not store the state of",
        };
        format!("{what} plan {bundle_id}")
    }

    pub fn is_in(status: &Status) -> bool {
        Self::ALL.iter().any(|entry| status.starts_with(&entry.words("")))
    }
}

pub fn context_of(stack: &str) -> String {
    format!("{CONTEXT}/{stack:.200}")
}

impl Ledger<'_> {
    pub async fn last(&self, bundle: &Bundle) -> Result<Option<Entry>> {
        let (stack, id) = (&bundle.manifest.stack, bundle.id());
        let find = |says: &dyn Fn(&str) -> bool| {
            Entry::ALL.into_iter().find(|entry| says(&entry.words(&id)))
        };
        Ok(match self {
            Self::Folder(folder) => {
                folder.receipt(stack)?.and_then(|text| find(&|words| text.starts_with(words)))
            }
            Self::Commit { client, commit, .. } => {
                let newest_first = client
                    .statuses(commit, &context_of(stack))
                    .await
                    .context("cannot tell whether this plan is applied already")?;
                newest_first.iter().find_map(|status| find(&|words| status.starts_with(words)))
            }
        })
    }

    pub async fn record(&self, bundle: &Bundle, entry: Entry) -> Result<()> {
        let (stack, words) = (&bundle.manifest.stack, entry.words(&bundle.id()));
        let state = match entry {
            Entry::Started => State::Pending,
            Entry::Applied => State::Success,
            Entry::NotStarted | Entry::Failed | Entry::Unsaved => State::Failure,
        };
        match self {
            Self::Folder(folder) => folder.write_receipt(stack, &words),
            Self::Commit { client, commit, run_url } => {
                let status = Status::new(state, &words, *run_url).under(context_of(stack));
                client.set_status(commit, &status).await.context("cannot set the apply's status")
            }
        }
    }
}
