//! Notes how far each plan's apply got. The engine cannot tell: if it failed to store the state, the
//! plan is not stale and would run again. What is noted here can stop an apply, and never allows one.

use anyhow::Result;

use super::decide::History;
use super::note::{Note, words};
use super::recorder::Recorder;
use crate::bundle::{Bundle, PlanDir};
use crate::report::Progress;

pub enum Journal<'a> {
    /// A file beside each bundle.
    Receipts(&'a PlanDir),
    /// The record of the default branch.
    Record(&'a Recorder<'a>),
}

/// An empty id matches any plan.
fn in_receipt(plan_dir: &PlanDir, stack: &str, bundle_id: &str) -> Result<Option<Progress>> {
    use Progress::{Applied, Failed, NotStarted, Started, Unsaved};
    let text = plan_dir.receipt(stack)?.unwrap_or_default();
    let mut all = [Started, NotStarted, Applied, Failed, Unsaved].into_iter();
    Ok(all.find(|progress| text.starts_with(&words(*progress, bundle_id))))
}

impl Journal<'_> {
    pub fn recorder(&self) -> Option<&Recorder<'_>> {
        match self {
            Self::Receipts(_) => None,
            Self::Record(recorder) => Some(recorder),
        }
    }

    pub async fn history(&self, bundle: &Bundle) -> Result<History> {
        match self {
            Self::Receipts(plan_dir) => {
                let progress = in_receipt(plan_dir, &bundle.manifest.stack, &bundle.id())?;
                Ok(History { progress, ..History::default() })
            }
            Self::Record(recorder) => recorder.history(bundle).await,
        }
    }

    /// How far another job or command has come with its plan of this stack.
    pub fn progress_elsewhere(&self, stack: &str) -> Result<Option<Progress>> {
        match self {
            Self::Receipts(plan_dir) => in_receipt(plan_dir, stack, ""),
            Self::Record(recorder) => recorder.progress_of(stack),
        }
    }

    pub async fn note(&self, bundle: &Bundle, note: Note) -> Result<()> {
        match self {
            Self::Receipts(plan_dir) => plan_dir
                .write_receipt(&bundle.manifest.stack, &words(note.attempt.outcome, &bundle.id())),
            Self::Record(recorder) => recorder.note(bundle, note).await,
        }
    }
}
