//! What is noted about an attempt to apply, in a receipt or in the record.

use crate::plan::StateVersion;
use crate::report::{Attempt, Progress};

/// What is known about an attempt at one moment. The record fills in the rest.
#[derive(Clone)]
pub struct Note {
    /// The digest of the state's address.
    pub address: String,
    pub attempt: Attempt,
    pub state: Option<StateVersion>,
    /// The digest of that state's objects.
    pub objects: Option<String>,
}

/// Later releases read these words in receipts, so they never change. A stack's status shows them too.
pub fn words(progress: Progress, bundle_id: &str) -> String {
    let what = match progress {
        Progress::Started => "Applying",
        Progress::NotStarted
        | Progress::Refused
        | Progress::Held
        | Progress::Proposed
        | Progress::Locked
        | Progress::Unlocked
        | Progress::Removed => "Could not start to apply",
        Progress::Applied => "Applied",
        Progress::Failed | Progress::Interrupted => "Failed to apply",
        Progress::Unsaved => "Could not store the state of",
    };
    format!("{what} plan {bundle_id}")
}
