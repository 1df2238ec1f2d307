//! A pull request's comments: plangate's main comment, its replies, and other people's commands.

use anyhow::Result;
use http::Method;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::Client;
use super::exchange::{Request, unless_refused};
use super::people::User;

const PERMISSION: &str = "pull-requests: write";

/// The id of `github-actions[bot]`, the user of `GITHUB_TOKEN`.
const ACTIONS_BOT: u64 = 41_898_282;

#[derive(Clone, Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(default, deserialize_with = "text_or_null")]
    pub body: String,
    /// Null for a deleted account.
    pub user: Option<User>,
    pub html_url: Option<String>,
    node_id: Option<String>,
    pub created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    reactions: Option<Reactions>,
}

#[derive(Clone, Deserialize)]
struct Reactions {
    eyes: u64,
}

fn text_or_null<'de, D: Deserializer<'de>>(json: D) -> Result<String, D::Error> {
    Option::deserialize(json).map(Option::unwrap_or_default)
}

impl Comment {
    /// Whether the comment lacks the reaction that [`Client::react`] adds to a command once it is
    /// seen.
    pub fn is_unseen(&self) -> bool {
        self.reactions.as_ref().is_some_and(|reactions| reactions.eyes == 0)
    }
}

impl Client {
    /// Returns the comments oldest first.
    pub async fn comments(&self, pull: u64) -> Result<Vec<Comment>> {
        self.list(&format!("issues/{pull}/comments"), PERMISSION).await
    }

    /// Only GraphQL knows for sure. The REST timestamps of an untouched comment can differ by a
    /// second, and those of one that was edited at once can be equal. Without GraphQL, or for a comment
    /// that has just been deleted, any difference counts as an edit.
    pub async fn was_edited(&self, comment: &Comment) -> Result<bool> {
        self.was_node_edited("IssueComment", comment).await
    }

    pub(super) async fn was_node_edited(&self, kind: &str, comment: &Comment) -> Result<bool> {
        let query =
            format!("query($id: ID!) {{ node(id: $id) {{ ... on {kind} {{ lastEditedAt }} }} }}");
        let asked = self.query(&query, json!({"id": comment.node_id})).await;
        let data = unless_refused(asked, &[400, 403, 404, 422])?.unwrap_or_default();
        Ok(match data["node"].get("lastEditedAt") {
            Some(last_edit) => !last_edit.is_null(),
            None => comment.created_at.is_none() || comment.updated_at != comment.created_at,
        })
    }

    /// Keeps plangate's comments that start with `marker`. Anyone can copy a marker, so the author
    /// is checked too.
    pub async fn own_comments(
        &self,
        mut comments: Vec<Comment>,
        marker: &str,
    ) -> Result<Vec<Comment>> {
        comments.retain(|comment| comment.body.starts_with(marker));
        if !comments.is_empty() {
            let own = self.own_id().await?;
            comments.retain(|comment| comment.user.as_ref().is_some_and(|user| user.id == own));
        }
        Ok(comments)
    }

    pub async fn comment_once(&self, pull: u64, marker: &str, body: &str) -> Result<()> {
        let existing = self.own_comments(self.comments(pull).await?, marker).await?;
        self.upsert_comment(pull, marker, &existing, body).await
    }

    /// Shows that a command was seen. GitHub keeps one such reaction, however often it is sent.
    pub async fn react(&self, comment: u64) -> Result<()> {
        let path = self.path(&format!("issues/comments/{comment}/reactions"));
        self.send(&Request::new(Method::POST, path, Some(json!({"content": "eyes"})), PERMISSION))
            .await
            .map(drop)
    }

    /// Leaves exactly one plangate comment with this marker and `body`. `existing` is from
    /// [`Self::own_comments`].
    pub async fn upsert_comment(
        &self,
        pull: u64,
        marker: &str,
        existing: &[Comment],
        body: &str,
    ) -> Result<()> {
        let write = |method, path: String| {
            Request::new(method, self.path(&path), Some(json!({ "body": body })), PERMISSION)
        };
        let kept = match existing.first() {
            Some(first) if first.body.trim_end() == body.trim_end() => true,
            Some(first) => {
                let update = write(Method::PATCH, format!("issues/comments/{}", first.id));
                // 404: someone deleted it just now.
                unless_refused(self.send(&update).await, &[404])?.is_some()
            }
            None => false,
        };
        // Two concurrent runs may each have posted a comment.
        for extra in existing.iter().skip(1) {
            let path = self.path(&format!("issues/comments/{}", extra.id));
            let request = Request::new(Method::DELETE, path, None, PERMISSION);
            unless_refused(self.send(&request).await, &[404])?;
        }
        if !kept {
            let posted = async || {
                Ok(!self.own_comments(self.comments(pull).await?, marker).await?.is_empty())
            };
            self.send_unless(&write(Method::POST, format!("issues/{pull}/comments")), posted)
                .await?;
        }
        Ok(())
    }

    /// `GET /user` refuses an installation token, and GraphQL's `viewer` is not documented to
    /// accept one.
    pub(super) async fn own_id(&self) -> Result<u64> {
        let ask = async || {
            let viewer = self.query("query { viewer { login databaseId } }", json!({})).await;
            let data = unless_refused(viewer, &[403])?.unwrap_or_default();
            Ok(data["viewer"]["databaseId"].as_u64().unwrap_or(ACTIONS_BOT))
        };
        self.own_id.get_or_try_init(ask).await.copied()
    }
}
