//! Lists the open pull requests with their status and plangate's comment, in one request for each
//! hundred of them.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::json;

use super::client::MAX_PAGES;
use super::{Client, PullRequest, State, Status};

const QUERY: &str = "query($owner: String!, $name: String!, $after: String) { repository(owner: $owner, name: $name) { \
    pullRequests(states: OPEN, first: 100, after: $after) { pageInfo { hasNextPage endCursor } \
    nodes { number headRefOid isCrossRepository \
    commits(last: 1) { nodes { commit { status { context(name: \"plangate\") { state description targetUrl } } } } } \
    comments(first: 100) { nodes { body lastEditedAt author { ...id } editor { ...id } } } } } } } \
    fragment id on Actor { ... on Bot { databaseId } ... on User { databaseId } }";
const HEAD_QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) { \
    pullRequest(number: $number) { headRefOid } } }";

/// An open pull request from a branch of this repository.
pub struct OpenPull {
    pub number: u64,
    pub head: String,
    pub status: Option<Status>,
    /// The text of plangate's comment. A comment that someone else has edited is left out.
    pub comment: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    page_info: PageInfo,
    nodes: Vec<Pull>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    number: u64,
    head_ref_oid: String,
    is_cross_repository: bool,
    commits: serde_json::Value,
    comments: Nodes<Comment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    body: String,
    last_edited_at: Option<String>,
    author: Option<Actor>,
    editor: Option<Actor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Actor {
    database_id: Option<u64>,
}

impl Comment {
    fn is_only_by(&self, user: u64) -> bool {
        let is_user =
            |actor: &Option<Actor>| actor.as_ref().and_then(|one| one.database_id) == Some(user);
        is_user(&self.author) && (self.last_edited_at.is_none() || is_user(&self.editor))
    }
}

impl Pull {
    fn read(self, marker: &str, own_id: u64) -> OpenPull {
        let context = &self.commits["nodes"][0]["commit"]["status"]["context"];
        let status = context["state"].as_str().map(|state| {
            let state = match state {
                "SUCCESS" => State::Success,
                "FAILURE" => State::Failure,
                "ERROR" => State::Error,
                _ => State::Pending,
            };
            let description = context["description"].as_str().unwrap_or_default();
            Status::new(state, description, context["targetUrl"].as_str())
        });
        let mut comments = self.comments.nodes.into_iter();
        let own = comments.find(|one| one.body.starts_with(marker) && one.is_only_by(own_id));
        let comment = own.map(|own| own.body);
        OpenPull { number: self.number, head: self.head_ref_oid, status, comment }
    }
}

impl Client {
    /// `marker` is the start of plangate's comment.
    pub async fn open_pull_requests(&self, marker: &str) -> Result<Vec<OpenPull>> {
        if let Ok(found) = self.search(marker).await {
            return Ok(found);
        }
        // GraphQL has its own rate limit, and fails on a large answer. REST does not say who edited
        // a comment, so no comment is used then.
        let all: Vec<PullRequest> = self.list("pulls?state=open", "pull-requests: write").await?;
        let mut found = Vec::new();
        for pull in all.into_iter().filter(|pull| !pull.is_from_fork()) {
            let status = self.status(&pull.head.sha).await?;
            found.push(OpenPull {
                number: pull.number,
                head: pull.head.sha,
                status,
                comment: None,
            });
        }
        Ok(found)
    }

    async fn search(&self, marker: &str) -> Result<Vec<OpenPull>> {
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let (mut found, mut after) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let data =
                self.query(QUERY, json!({"owner": owner, "name": name, "after": after})).await?;
            let page = Page::deserialize(&data["repository"]["pullRequests"])
                .context("GitHub's list of pull requests does not have the expected format")?;
            for pull in page.nodes.into_iter().filter(|pull| !pull.is_cross_repository) {
                found.push(pull.read(marker, self.own_id().await?));
            }
            if !page.page_info.has_next_page {
                return Ok(found);
            }
            after = page.page_info.end_cursor;
        }
        bail!("the open pull requests fill more than the limit of {MAX_PAGES} pages")
    }

    /// A pull request's latest commit from GraphQL, for when the REST API fails.
    pub async fn head_from_graphql(&self, number: u64) -> Result<String> {
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let variables = json!({"owner": owner, "name": name, "number": number});
        let data = self.query(HEAD_QUERY, variables).await?;
        let head = data["repository"]["pullRequest"]["headRefOid"].as_str();
        head.map(str::to_owned).context("GitHub does not name the pull request's latest commit")
    }
}
