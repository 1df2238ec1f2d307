//! plangate's one comment on a pull request.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::Client;
use super::client::{Request, unless_refused};

const PERMISSION: &str = "pull-requests: write";

/// `github-actions[bot]`, as whom `GITHUB_TOKEN` writes.
const ACTIONS_BOT: u64 = 41_898_282;

#[derive(Clone, Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(default)]
    pub body: String,
    /// Null for a deleted account.
    user: Option<User>,
}

#[derive(Clone, Deserialize)]
struct User {
    id: u64,
}

impl Client {
    /// Our comments that start with `marker`, oldest first. Anyone can copy a marker, so the author counts too.
    pub async fn own_comments(&self, pull: u64, marker: &str) -> Result<Vec<Comment>> {
        let mut comments: Vec<Comment> =
            self.list(&format!("issues/{pull}/comments"), PERMISSION).await?;
        comments.retain(|comment| comment.body.starts_with(marker));
        if !comments.is_empty() {
            let own = self.own_id().await?;
            comments.retain(|comment| comment.user.as_ref().is_some_and(|user| user.id == own));
        }
        Ok(comments)
    }

    /// Leaves exactly one comment of ours, saying `body`. `existing` is from [`Self::own_comments`].
    pub async fn keep_comment(
        &self,
        pull: u64,
        marker: &str,
        existing: &[Comment],
        body: &str,
    ) -> Result<()> {
        let write = |method, path: String| {
            Request::write(method, self.path(&path), Some(json!({ "body": body })), PERMISSION)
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
        // Two runs at once can each have posted one.
        for extra in existing.iter().skip(1) {
            let path = self.path(&format!("issues/comments/{}", extra.id));
            unless_refused(
                self.send(&Request::write(Method::DELETE, path, None, PERMISSION)).await,
                &[404],
            )?;
        }
        if !kept {
            let posted = async || Ok(!self.own_comments(pull, marker).await?.is_empty());
            self.send_unless(&write(Method::POST, format!("issues/{pull}/comments")), posted)
                .await?;
        }
        Ok(())
    }

    /// `GET /user` refuses an installation token, and GraphQL's `viewer` is not documented to accept one.
    async fn own_id(&self) -> Result<u64> {
        let data =
            unless_refused(self.query("query { viewer { login databaseId } }").await, &[403])?;
        Ok(data.and_then(|data| data["viewer"]["databaseId"].as_u64()).unwrap_or(ACTIONS_BOT))
    }
}
