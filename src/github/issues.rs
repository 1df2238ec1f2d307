//! The issues that plangate keeps.

use anyhow::{Context, Result};
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Client;
use super::exchange::{Request, unless_refused};
use super::people::User;

const PERMISSION: &str = "issues: write";

pub struct Issue {
    number: u64,
    pub body: String,
}

#[derive(Deserialize)]
struct ListedIssue {
    number: u64,
    body: Option<String>,
    user: Option<User>,
    /// The list has pull requests too.
    pull_request: Option<IgnoredAny>,
}

impl Client {
    /// plangate's open issues whose text starts with `marker`, oldest first.
    pub async fn own_issues(&self, marker: &str) -> Result<Vec<Issue>> {
        let mut listed: Vec<ListedIssue> =
            self.list("issues?state=open&direction=asc", PERMISSION).await?;
        listed.retain(|one| {
            one.pull_request.is_none()
                && one.body.as_ref().is_some_and(|body| body.starts_with(marker))
        });
        if !listed.is_empty() {
            let own = self.own_id().await?;
            listed.retain(|one| one.user.as_ref().is_some_and(|user| user.id == own));
        }
        Ok(listed
            .into_iter()
            .map(|one| Issue { number: one.number, body: one.body.unwrap_or_default() })
            .collect())
    }

    /// An issue that exists keeps its title, which people may have changed.
    pub async fn upsert_issue(
        &self,
        existing: Option<&Issue>,
        marker: &str,
        title: &str,
        body: &str,
    ) -> Result<()> {
        if let Some(issue) = existing {
            return self.edit_issue(issue, json!({"body": body})).await;
        }
        let fields = json!({"title": title, "body": body});
        let request = Request::new(Method::POST, self.path("issues"), Some(fields), PERMISSION);
        let opened = self
            .send_unless(&request, async || Ok(!self.own_issues(marker).await?.is_empty()))
            .await;
        unless_refused(opened, &[410])?.map(drop).context(
            "this repository has its issues turned off; turn them on, or leave `--publish` out",
        )
    }

    pub async fn close_issue(&self, issue: &Issue) -> Result<()> {
        self.edit_issue(issue, json!({"state": "closed", "state_reason": "completed"})).await
    }

    async fn edit_issue(&self, issue: &Issue, fields: serde_json::Value) -> Result<()> {
        let path = self.path(&format!("issues/{}", issue.number));
        self.send(&Request::new(Method::PATCH, path, Some(fields), PERMISSION)).await.map(drop)
    }
}
