//! Searches the comments of all open pull requests, with one request for each hundred of them.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::json;

use super::client::MAX_PAGES;
use super::{Client, PullRequest};

const QUERY: &str = "query($owner: String!, $name: String!, $after: String) { repository(owner: $owner, name: $name) { \
    pullRequests(states: OPEN, first: 100, after: $after) { pageInfo { hasNextPage endCursor } \
    nodes { number headRefOid isCrossRepository comments(first: 100) { pageInfo { hasNextPage } nodes { body } } } } } }";

/// An open pull request from a branch of this repository.
pub struct OpenPull {
    pub number: u64,
    pub head: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    page_info: PageInfo,
    nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    number: u64,
    head_ref_oid: String,
    is_cross_repository: bool,
    comments: Page<Comment>,
}

#[derive(Deserialize)]
struct Comment {
    body: String,
}

impl From<&PullRequest> for OpenPull {
    fn from(pull: &PullRequest) -> Self {
        Self { number: pull.number, head: pull.head.sha.clone() }
    }
}

impl Client {
    /// The open pull requests that may have a comment which starts with `marker` and `is_wanted`.
    pub async fn open_pull_requests_with(
        &self,
        marker: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<OpenPull>> {
        let may_have_one = |Pull { comments, .. }: &Pull| {
            let mut marked =
                comments.nodes.iter().filter(|comment| comment.body.starts_with(marker)).peekable();
            match marked.peek() {
                Some(_) => marked.any(|comment| is_wanted(&comment.body)),
                None => comments.page_info.has_next_page,
            }
        };
        if let Ok(found) = self.search(may_have_one).await {
            return Ok(found);
        }
        // GraphQL has its own rate limit, and fails on a large answer. Then every open pull request
        // is a candidate.
        let all: Vec<PullRequest> = self.list("pulls?state=open", "pull-requests: write").await?;
        Ok(all.iter().filter(|pull| !pull.is_from_fork()).map(OpenPull::from).collect())
    }

    async fn search(&self, is_wanted: impl Fn(&Pull) -> bool) -> Result<Vec<OpenPull>> {
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let (mut found, mut after) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let data =
                self.query(QUERY, json!({"owner": owner, "name": name, "after": after})).await?;
            let page = Page::<Pull>::deserialize(&data["repository"]["pullRequests"])
                .context("GitHub's list of pull requests does not have the expected format")?;
            let wanted =
                page.nodes.into_iter().filter(|pull| !pull.is_cross_repository && is_wanted(pull));
            found.extend(
                wanted.map(|pull| OpenPull { number: pull.number, head: pull.head_ref_oid }),
            );
            if !page.page_info.has_next_page {
                return Ok(found);
            }
            after = page.page_info.end_cursor;
        }
        bail!("the open pull requests fill more than the limit of {MAX_PAGES} pages")
    }
}
