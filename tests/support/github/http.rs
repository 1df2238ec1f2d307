//! The fake's server: records each request, plays faults, and hands the rest to the routes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::Body;
use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{State, artifacts, graphql, openapi, rest};

#[derive(Clone, Debug)]
pub enum Fault {
    Status(u16),
    /// With this status, `Retry-After` in seconds, and the message of a secondary rate limit.
    RateLimit(u16, u64),
    /// GraphQL's way to fail: the status 200, and an error of this type.
    GraphQl(&'static str),
    Redirect(String),
    Hang,
    /// The request is carried out, and the connection then drops.
    LoseReply,
    /// The request is carried out, and answered with 502.
    FailAfterwards,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub at: Instant,
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn is(&self, method: &str, path: &str) -> bool {
        self.method.contains(method) && self.path.contains(path)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

impl Reply {
    pub fn bytes(status: u16, body: Vec<u8>) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, body.to_string().into()).with("content-type", "application/json")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(
            status,
            &json!({"message": message, "documentation_url": "https://docs.github.com/rest"}),
        )
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }
}

/// Serves until the returned sender is dropped.
pub fn serve(listener: std::net::TcpListener, state: Arc<Mutex<State>>) -> oneshot::Sender<()> {
    let (stop, stopped) = oneshot::channel();
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        let routes = axum::Router::new().fallback(move |request| handle(state.clone(), request));
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(
            async {
                let server =
                    axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes);
                tokio::select! {
                    ended = server.into_future() => ended.unwrap(),
                    _ = stopped => {}
                }
            },
        );
    });
    stop
}

async fn handle(state: Arc<Mutex<State>>, request: axum::extract::Request) -> Response {
    let (head, body) = request.into_parts();
    let request = Request {
        method: head.method.to_string(),
        path: head.uri.path().to_owned(),
        query: Query::try_from_uri(&head.uri).unwrap().0,
        headers: head.headers,
        body: axum::body::to_bytes(body, usize::MAX).await.unwrap().into(),
        at: Instant::now(),
    };
    let reply = answer(&mut state.lock().unwrap(), &request);
    let Some(reply) = reply else { return std::future::pending().await };
    if reply.status == 0 {
        // Ends the connection's task without a word.
        std::panic::resume_unwind(Box::new(()));
    }
    let head = reply
        .headers
        .into_iter()
        .fold(Response::builder(), |head, (name, value)| head.header(name, value));
    head.status(reply.status).body(Body::from(reply.body)).unwrap()
}

/// `None` hangs; status 0 drops the connection.
fn answer(state: &mut State, request: &Request) -> Option<Reply> {
    state.requests.push(request.clone());
    let planned = state
        .faults
        .iter()
        .position(|(method, path, _)| request.is(method, path))
        .filter(|_| state.requests.len() > state.spared);
    let Some((_, _, fault)) = planned.map(|position| state.faults.remove(position)) else {
        return Some(route(state, request));
    };
    if matches!(fault, Fault::LoseReply | Fault::FailAfterwards) {
        route(state, request);
    }
    match fault {
        Fault::Status(status) => Some(Reply::error(status, "Made to fail")),
        Fault::RateLimit(status, seconds) => Some(
            Reply::error(status, "You have exceeded a secondary rate limit")
                .with("retry-after", seconds),
        ),
        Fault::GraphQl(kind) => Some(graphql::error(kind, "Made to fail").with("retry-after", 0)),
        Fault::Redirect(location) => Some(Reply::error(307, "Moved").with("location", location)),
        Fault::Hang => None,
        Fault::LoseReply => Some(Reply::bytes(0, Vec::new())),
        Fault::FailAfterwards => Some(Reply::error(502, "Bad Gateway")),
    }
}

fn route(state: &mut State, request: &Request) -> Reply {
    if request.path.contains("/releases/download/") {
        let file = state.downloads.get(&request.path).cloned();
        return file.map_or_else(|| Reply::error(404, "Not Found"), |file| Reply::bytes(200, file));
    }
    if let Some(reply) = artifacts::storage(state, request) {
        return reply;
    }
    let reply = rest::route(state, request);
    if request.path != state.graphql_path() {
        state.violations.extend(openapi::violations(state.prefix, request, &reply));
    }
    reply
}
