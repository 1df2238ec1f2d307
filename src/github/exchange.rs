//! One request and its reply, and whether that reply is an answer, a refusal or worth another try.

use std::time::Duration;

use anyhow::{Context, Result};
use http::{HeaderMap, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::retry;

pub struct Request {
    pub method: Method,
    /// The URL's path and query, without the origin.
    pub path: String,
    pub body: Option<Value>,
    /// What the workflow must grant for this request to succeed.
    permission: &'static str,
    /// The answer is a redirect to a signed URL, on any host.
    pub is_download: bool,
    /// GraphQL reports its failures with the status 200.
    pub is_query: bool,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// GitHub has rejected the request, and a retry would not help.
#[derive(Debug, thiserror::Error)]
#[error("{explanation}")]
pub struct Refusal {
    status: StatusCode,
    /// GitHub's own words.
    pub message: String,
    pub lacks_permission: bool,
    explanation: String,
}

/// A failed attempt that may succeed when it is repeated.
pub struct RetryableFailure {
    pub what: String,
    pub wait: Option<Duration>,
    /// A time-out or a 5xx leaves open whether a write was carried out.
    pub may_have_happened: bool,
}

impl Request {
    pub fn get(path: String, permission: &'static str) -> Self {
        Self::new(Method::GET, path, None, permission)
    }

    pub fn download(self) -> Self {
        Self { is_download: true, ..self }
    }

    pub fn query(self) -> Self {
        Self { is_query: true, ..self }
    }

    pub fn new(
        method: Method,
        path: String,
        body: Option<Value>,
        permission: &'static str,
    ) -> Self {
        Self { method, path, body, permission, is_download: false, is_query: false }
    }
}

impl std::fmt::Display for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{} {}`", self.method, self.path.split('?').next().unwrap_or_default())
    }
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .context("GitHub's reply does not have the expected format; check GITHUB_API_URL")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn message(&self) -> String {
        let body: Value = self.json().unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten();
        let all = [&body].into_iter().chain(details).filter_map(|one| one["message"].as_str());
        format!("{:.300}", all.collect::<Vec<_>>().join(": "))
    }

    pub fn next_page(&self) -> Option<&str> {
        let link = self.header("link")?.split(',').find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('<')?.1.split_once('>')?.0)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the reply is larger than the limit of {} MiB", .0 >> 20)]
pub struct TooLarge(pub u64);

pub fn classify(request: &Request, reply: Reply) -> Result<Result<Reply, RetryableFailure>> {
    let status = match reply.status {
        StatusCode::OK if request.is_query => status_of_query(&reply.json()?),
        status => status,
    };
    if status.is_success() {
        return Ok(Ok(reply));
    }
    let message = reply.message();
    let now = jiff::Timestamp::now().as_second().unsigned_abs();
    if let Some(wait) = retry::rate_limit(status, &reply.headers, &message, now) {
        let what = "GitHub's rate limit is reached".to_owned();
        return Ok(Err(RetryableFailure { what, wait: Some(wait), may_have_happened: false }));
    }
    if status.is_server_error() {
        let (what, wait) =
            (format!("GitHub answered {status}"), retry::retry_after(&reply.headers));
        return Ok(Err(RetryableFailure { what, wait, may_have_happened: true }));
    }
    // GitHub also answers 403 for what no permission would allow, such as a re-run of an old run.
    let lacks_permission = status == StatusCode::NOT_FOUND
        || (status == StatusCode::FORBIDDEN && message.starts_with("Resource not accessible"));
    let needed = format!("`{}` in the workflow's `permissions`", request.permission);
    let advice = match status {
        _ if lacks_permission => format!("The token needs {needed}"),
        StatusCode::FORBIDDEN => format!("If that does not explain it, check for {needed}"),
        StatusCode::UNAUTHORIZED => "The token is wrong or has expired".to_owned(),
        _ => "Re-run the job, and report this if it happens again".to_owned(),
    };
    let explanation =
        format!("GitHub refused {request} with {} ({message}). {advice}", status.as_u16());
    Err(Refusal { status, message, lacks_permission, explanation }.into())
}

/// The status that the REST API gives for the same failure. Data that comes with an error is partial,
/// and must not be read as whole.
fn status_of_query(reply: &Value) -> StatusCode {
    let errors = reply["errors"].as_array().map(Vec::as_slice).unwrap_or_default();
    let status = |error: &Value| match error["type"].as_str() {
        Some(kind) if kind.starts_with("RATE_LIMIT") => StatusCode::TOO_MANY_REQUESTS,
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => StatusCode::FORBIDDEN,
        Some("NOT_FOUND") => StatusCode::NOT_FOUND,
        // An older Enterprise Server lacks some fields.
        None if error["extensions"]["code"] == "undefinedField" => StatusCode::BAD_REQUEST,
        None | Some("INTERNAL" | "SERVICE_UNAVAILABLE") => StatusCode::BAD_GATEWAY,
        Some(_) => StatusCode::UNPROCESSABLE_ENTITY,
    };
    let without_errors =
        if reply["data"].is_object() { StatusCode::OK } else { StatusCode::BAD_GATEWAY };
    errors.iter().map(status).max().unwrap_or(without_errors)
}

/// GitHub answered 403, as it does to a write with a read-only token.
pub fn is_forbidden(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|refusal: &Refusal| refusal.status == StatusCode::FORBIDDEN)
}

/// Turns a refusal with one of `statuses` into `None`.
pub fn unless_refused<T>(result: Result<T>, statuses: &[u16]) -> Result<Option<T>> {
    let expected = |refusal: &Refusal| statuses.contains(&refusal.status.as_u16());
    match result {
        Err(error) if error.downcast_ref().is_some_and(expected) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_query_succeeds_only_with_data_and_without_errors() {
        let failing = |error| json!({"data": {"repository": null}, "errors": [error]});
        for (reply, status) in [
            (json!({"data": {"repository": {"mergeQueue": null}}}), 200),
            (json!({"data": null}), 502),
            (failing(json!({"type": "RATE_LIMITED"})), 429),
            (failing(json!({"type": "RATE_LIMIT"})), 429),
            (failing(json!({"type": "FORBIDDEN"})), 403),
            (failing(json!({"type": "NOT_FOUND"})), 404),
            (failing(json!({"type": "MAX_NODE_LIMIT_EXCEEDED"})), 422),
            (failing(json!({"extensions": {"code": "undefinedField"}})), 400),
            (failing(json!({"message": "Something went wrong"})), 502),
        ] {
            assert_eq!(status_of_query(&reply), status, "{reply}");
        }
    }
}
