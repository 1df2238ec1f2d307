//! A pull request's reviews.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::{Client, Comment};

#[derive(Clone, Deserialize)]
pub struct Review {
    /// Its text and its writer.
    #[serde(flatten)]
    pub comment: Comment,
    pub state: ReviewState,
    /// GitHub can move this to a later commit, so alone it does not prove what was read.
    pub commit_id: Option<String>,
    /// A review that is still being written has none.
    pub submitted_at: Option<Timestamp>,
}

/// The API writes these in upper case, and an event in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewState {
    #[serde(alias = "approved")]
    Approved,
    #[serde(alias = "commented")]
    Commented,
    #[serde(alias = "changes_requested")]
    ChangesRequested,
    #[serde(alias = "dismissed")]
    Dismissed,
    #[serde(other)]
    Pending,
}

impl Review {
    pub fn is_by_writer_of(&self, other: &Comment) -> bool {
        self.comment
            .user
            .as_ref()
            .zip(other.user.as_ref())
            .is_some_and(|(one, other)| one.id == other.id)
    }

    /// Whether it approves or comments, and its writer has not changed their mind since. A dismissed
    /// review may have asked for changes, so it takes the earlier ones back too. `all` is oldest first.
    pub fn stands(&self, all: &[Self]) -> bool {
        let takes_it_back = |later: &Self| {
            later.is_by_writer_of(&self.comment)
                && matches!(later.state, ReviewState::ChangesRequested | ReviewState::Dismissed)
        };
        matches!(self.state, ReviewState::Approved | ReviewState::Commented)
            && !all
                .iter()
                .skip_while(|other| other.comment.id != self.comment.id)
                .any(takes_it_back)
    }
}

impl Client {
    /// The submitted reviews, oldest first.
    pub async fn reviews(&self, pull: u64) -> Result<Vec<Review>> {
        let mut all: Vec<Review> =
            self.list(&format!("pulls/{pull}/reviews"), "pull-requests: write").await?;
        all.retain(|review| review.submitted_at.is_some());
        // GitHub lists them in the order in which they were begun.
        all.sort_by_key(|review| review.submitted_at);
        Ok(all)
    }

    pub async fn was_review_edited(&self, review: &Review) -> Result<bool> {
        self.was_node_edited("PullRequestReview", &review.comment).await
    }
}
