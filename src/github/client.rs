//! Requests to GitHub, one at a time: time-outs, paging, rate limits, and retries that never create
//! anything twice. A general-purpose client's retries would repeat a POST.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::*;
use http::{HeaderValue, Method, StatusCode};
use reqwest::Url;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::exchange::{Reply, Request, RetryableFailure, TooLarge, classify};
use super::retry;
use super::runner::variable;
use crate::plan::MAX_BYTES;

const MAX_REPLY_BYTES: u64 = 64 << 20;
pub(super) const MAX_PAGES: usize = 200;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    authorization: HeaderValue,
    api: Url,
    graphql: Url,
    pub(super) repository: String,
    /// The id of the token's user, cached after the first lookup.
    pub(super) own_id: OnceCell<u64>,
    notify: fn(&str),
}

impl Client {
    /// `notify` is told about each wait.
    pub fn new(repository: &str, notify: fn(&str)) -> Result<Self> {
        let token =
            token().context("there is no GitHub token; set PLANGATE_TOKEN or GITHUB_TOKEN")?;
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the GitHub token contains invalid characters"
        );
        let url = |name: &str, default: String| {
            Url::parse(&variable(name).unwrap_or(default))
                .with_context(|| format!("{name} is not a URL"))
        };
        let api = url("GITHUB_API_URL", "https://api.github.com".to_owned())?;
        let beside_api = api.as_str().trim_end_matches('/').trim_end_matches("/v3");
        let graphql = url("GITHUB_GRAPHQL_URL", format!("{beside_api}/graphql"))?;
        let seconds = variable("PLANGATE_HTTP_TIMEOUT").map_or(Ok(30), |text| text.parse::<u32>());
        let timeout = Duration::from_secs(
            seconds.context("PLANGATE_HTTP_TIMEOUT is not a number of seconds")?.into(),
        );
        // This fails only if an earlier client has installed the provider already.
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // These timeouts limit idle time, and not the whole request, since a large artifact takes
        // longer.
        let http = http.connect_timeout(timeout).read_timeout(timeout).user_agent("plangate");
        let mut authorization = HeaderValue::try_from(format!("Bearer {token}"))?;
        authorization.set_sensitive(true);
        Ok(Self {
            http: http.build().context("cannot set up HTTPS")?,
            authorization,
            api,
            graphql,
            repository: repository.to_owned(),
            own_id: OnceCell::new(),
            notify,
        })
    }

    pub(super) fn path(&self, in_repository: &str) -> String {
        self.api_path(&format!("repos/{}/{in_repository}", self.repository))
    }

    pub(super) fn api_path(&self, path: &str) -> String {
        format!("{}/{path}", self.api.path().trim_end_matches('/'))
    }

    /// Sends a request that does no harm if it arrives twice.
    pub(super) async fn send(&self, request: &Request) -> Result<Reply> {
        let reply = self.send_unless(request, async || Ok(false)).await?;
        reply.context("GitHub gave no reply")
    }

    /// After a try that may have been carried out, asks `has_happened` before trying again.
    pub(super) async fn send_unless(
        &self,
        request: &Request,
        has_happened: impl AsyncFn() -> Result<bool>,
    ) -> Result<Option<Reply>> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let failure = match self.try_once(request).await? {
                Ok(reply) => return Ok(Some(reply)),
                Err(failure) => failure,
            };
            let (what, wait) = (&failure.what, failure.wait.unwrap_or(retry::backoff(attempt)));
            let seconds = wait.as_secs_f32();
            ensure!(
                wait <= retry::LONGEST_WAIT,
                "{request}: {what}. GitHub asks for a wait of {seconds} s, so re-run the job after that time"
            );
            if attempt < retry::ATTEMPTS {
                (self.notify)(&format!("{request}: {what}; trying again in {seconds} s"));
                retry::pause(wait).await;
            }
            if failure.may_have_happened && has_happened().await? {
                return Ok(None);
            }
            ensure!(
                attempt < retry::ATTEMPTS,
                "{request} failed {attempt} times: {what}. Re-run the job"
            );
        }
    }

    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        permission: &'static str,
    ) -> Result<Vec<T>> {
        Ok(self.pages::<Vec<T>>(path, permission).await?.into_iter().flatten().collect())
    }

    /// Every page of a list.
    pub(super) async fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        permission: &'static str,
    ) -> Result<Vec<T>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let first_page = format!("{}{separator}per_page=100", self.path(path));
        let mut request = Request::get(first_page, permission);
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let reply = self.send(&request).await?;
            items.push(reply.json()?);
            let Some(next) = reply.next_page() else { return Ok(items) };
            request.path = self.on_api_origin(next)?;
        }
        bail!("{request} has more than the limit of {MAX_PAGES} pages")
    }

    /// The reply's `data`. A reply with errors is tried again or refused, like any other request.
    pub(super) async fn query(&self, query: &str, variables: Value) -> Result<Value> {
        let path = self.on_api_origin(self.graphql.as_str())?;
        let body = serde_json::json!({ "query": query, "variables": variables });
        let request = Request::new(Method::POST, path, Some(body), "pull-requests: write");
        let mut reply: Value = self.send(&request.query()).await?.json()?;
        Ok(reply.get_mut("data").map(Value::take).unwrap_or_default())
    }

    async fn try_once(&self, request: &Request) -> Result<Result<Reply, RetryableFailure>> {
        let mut path = request.path.clone();
        // A renamed repository redirects.
        for _ in 0..4 {
            let reply = match self.exchange(request, &path).await {
                Ok(reply) => reply,
                Err(error) if error.is::<TooLarge>() => {
                    return Err(error.context(request.to_string()));
                }
                Err(error) => {
                    let what = format!("no reply from GitHub ({})", error.root_cause());
                    return Ok(Err(RetryableFailure { what, wait: None, may_have_happened: true }));
                }
            };
            tracing::debug!("{request}: {}", reply.status);
            match reply
                .header("location")
                .filter(|_| matches!(reply.status.as_u16(), 301 | 307 | 308))
            {
                Some(location) => path = self.on_api_origin(location)?,
                None => return classify(request, reply),
            }
        }
        bail!("{request} is redirected too often; check GITHUB_API_URL")
    }

    async fn exchange(&self, request: &Request, path: &str) -> Result<Reply> {
        let url = format!("{}{path}", self.api.origin().ascii_serialization());
        let mut builder = (self.http.request(request.method.clone(), url))
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28")
            .header("authorization", self.authorization.clone());
        if let Some(body) = &request.body {
            builder = builder.header("content-type", "application/json").body(body.to_string());
        }
        let reply = receive(builder, MAX_REPLY_BYTES).await?;
        if !(request.is_download && reply.status == StatusCode::FOUND) {
            return Ok(reply);
        }
        // The download is from another host, which does not get the token.
        receive(self.http.get(reply.header("location").context("no location")?), MAX_BYTES).await
    }

    /// Rejects a link to another origin, so that the token is never sent there.
    fn on_api_origin(&self, link: &str) -> Result<String> {
        let url = self.api.join(link).ok().filter(|url| url.origin() == self.api.origin());
        let url = url.context(
            "GitHub points to another host than GITHUB_API_URL, which plangate does not follow",
        )?;
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(format!("{}{query}", url.path()))
    }
}

/// A download's URL is a secret while it lasts, so no error names the URL.
async fn receive(request: reqwest::RequestBuilder, limit: u64) -> Result<Reply> {
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        ensure!(body.len() as u64 <= limit, TooLarge(limit));
    }
    Ok(Reply { status: response.status(), headers: response.headers().clone(), body })
}

fn token() -> Option<String> {
    variable("PLANGATE_TOKEN").or_else(|| variable("GITHUB_TOKEN"))
}

/// What git sends to fetch from the repository.
pub fn git_header() -> Option<String> {
    token().map(|token| {
        format!(
            "AUTHORIZATION: basic {}",
            BASE64_STANDARD.encode(format!("x-access-token:{token}"))
        )
    })
}

/// Escapes text for use as one segment of a URL's path.
pub(super) fn segment(text: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    percent_encoding::utf8_percent_encode(text, ESCAPED).to_string()
}
