//! Records how far each plan's apply got. The engine cannot tell: if it failed to store the state,
//! the plan is not stale and would run again. This record can only stop an apply, and never allows
//! one.

use anyhow::{Context, Result};
use tokio::sync::OnceCell;

use crate::bundle::{Bundle, PlanDir};
use crate::github::{Client, State, Status, stack_context};

pub enum ProgressStore<'a> {
    /// A file beside the bundle.
    PlanDir(&'a PlanDir),
    /// The stack's status on a commit of the default branch.
    Commit {
        client: &'a Client,
        commit: &'a str,
        run_url: Option<&'a str>,
        /// The commit's statuses are read once, since with hundreds of stacks they fill many pages.
        at_start: OnceCell<Vec<Status>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The apply is running, or was killed.
    Started,
    NotStarted,
    Applied,
    Failed,
    Unsaved,
}

impl Progress {
    const ALL: [Self; 5] =
        [Self::Started, Self::NotStarted, Self::Applied, Self::Failed, Self::Unsaved];

    /// Later runs and releases read these words, so they never change.
    fn text(self, bundle_id: &str) -> String {
        let what = match self {
            Self::Started => "Applying",
            Self::NotStarted => "Could not start to apply",
            Self::Applied => "Applied",
            Self::Failed => "Failed to apply",
            Self::Unsaved => "Could not store the state of",
        };
        format!("{what} plan {bundle_id}")
    }

    /// An empty id matches any plan.
    fn parse(text: &str, bundle_id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|progress| text.starts_with(&progress.text(bundle_id)))
    }
}

impl<'a> ProgressStore<'a> {
    pub fn on_commit(client: &'a Client, commit: &'a str, run_url: Option<&'a str>) -> Self {
        Self::Commit { client, commit, run_url, at_start: OnceCell::new() }
    }

    /// The progress of exactly this plan, including what another run wrote a moment ago.
    pub async fn for_plan(&self, bundle: &Bundle) -> Result<Option<Progress>> {
        let newest = match self {
            Self::Commit { client, commit, at_start, .. } if at_start.initialized() => {
                client.newest_statuses(commit).await?
            }
            Self::Commit { .. } | Self::PlanDir(_) => Vec::new(),
        };
        self.find(&bundle.manifest.stack, &bundle.id(), &newest).await
    }

    /// The progress of the stack's latest apply, whichever plan it used.
    pub async fn for_stack(&self, stack: &str) -> Result<Option<Progress>> {
        self.find(stack, "", &[]).await
    }

    async fn find(&self, stack: &str, id: &str, newest: &[Status]) -> Result<Option<Progress>> {
        Ok(match self {
            Self::PlanDir(plan_dir) => {
                plan_dir.receipt(stack)?.and_then(|text| Progress::parse(&text, id))
            }
            Self::Commit { client, commit, at_start, .. } => {
                let earlier = at_start.get_or_try_init(|| client.all_statuses(commit)).await;
                let earlier =
                    earlier.context("cannot tell whether this plan is applied already")?;
                let context = stack_context(stack);
                let mut own =
                    newest.iter().chain(earlier).filter(|status| status.is_under(&context));
                own.find_map(|status| Progress::parse(status.description(), id))
            }
        })
    }

    pub async fn record(&self, bundle: &Bundle, progress: Progress) -> Result<()> {
        let (stack, words) = (&bundle.manifest.stack, progress.text(&bundle.id()));
        let state = match progress {
            Progress::Started => State::Pending,
            Progress::Applied => State::Success,
            Progress::NotStarted | Progress::Failed | Progress::Unsaved => State::Failure,
        };
        match self {
            Self::PlanDir(plan_dir) => plan_dir.write_receipt(stack, &words),
            Self::Commit { client, commit, run_url, .. } => {
                let status = Status::new(state, &words, *run_url).under(stack_context(stack));
                client.set_status(commit, &status).await.context("cannot set the apply's status")
            }
        }
    }
}
