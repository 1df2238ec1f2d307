//! Remembers how far each plan's apply came. The engine cannot tell: a plan whose state it failed to
//! store is not stale, and would run again. An entry only ever stops an apply.

use anyhow::{Context, Result};
use tokio::sync::OnceCell;

use crate::bundle::{Bundle, Folder};
use crate::github::{Client, State, Status, stack_context};

pub enum Ledger<'a> {
    /// A file beside the bundle.
    Folder(&'a Folder),
    /// The stack's status on a commit of the default branch.
    Commit {
        client: &'a Client,
        commit: &'a str,
        run_url: Option<&'a str>,
        /// Read once: with hundreds of stacks they fill many pages.
        at_start: OnceCell<Vec<Status>>,
    },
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

    /// With an empty id, for any plan.
    fn said_by(text: &str, bundle_id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|entry| text.starts_with(&entry.words(bundle_id)))
    }
}

impl<'a> Ledger<'a> {
    pub fn on(client: &'a Client, commit: &'a str, run_url: Option<&'a str>) -> Self {
        Self::Commit { client, commit, run_url, at_start: OnceCell::new() }
    }

    /// For this very plan, and with what another run may have written a moment ago.
    pub async fn last(&self, bundle: &Bundle) -> Result<Option<Entry>> {
        let newest = match self {
            Self::Commit { client, commit, at_start, .. } if at_start.initialized() => {
                client.newest_statuses(commit).await?
            }
            Self::Commit { .. } | Self::Folder(_) => Vec::new(),
        };
        self.find(&bundle.manifest.stack, &bundle.id(), &newest).await
    }

    /// For any plan of the stack.
    pub async fn latest(&self, stack: &str) -> Result<Option<Entry>> {
        self.find(stack, "", &[]).await
    }

    async fn find(&self, stack: &str, id: &str, newest: &[Status]) -> Result<Option<Entry>> {
        Ok(match self {
            Self::Folder(folder) => {
                folder.receipt(stack)?.and_then(|text| Entry::said_by(&text, id))
            }
            Self::Commit { client, commit, at_start, .. } => {
                let earlier = at_start.get_or_try_init(|| client.all_statuses(commit)).await;
                let earlier =
                    earlier.context("cannot tell whether this plan is applied already")?;
                let context = stack_context(stack);
                let mut own =
                    newest.iter().chain(earlier).filter(|status| status.is_under(&context));
                own.find_map(|status| Entry::said_by(status.description(), id))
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
            Self::Commit { client, commit, run_url, .. } => {
                let status = Status::new(state, &words, *run_url).under(stack_context(stack));
                client.set_status(commit, &status).await.context("cannot set the apply's status")
            }
        }
    }
}
