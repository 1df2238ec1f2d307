//! A stateful fake of GitHub on loopback, harsher than a mock: it pages, enforces limits and
//! permissions, fails on demand, and fails the test over any request that GitHub would not take.

mod access;
mod artifacts;
mod graphql;
mod http;
mod issues;
mod merging;
mod openapi;
mod rest;
mod shapes;
mod state;

use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::artifacts::runtime_token;
pub use self::http::{Fault, Request};
pub use self::state::{BOT, Comment, Issue, Pull, Review, State, Status};

pub const REPOSITORY: &str = "acme/infra";
pub const WORKFLOW: &str = ".github/workflows/plangate.yml";
pub const REVIEW_WORKFLOW: &str = ".github/workflows/plangate-review.yml";
pub const APPLY_WORKFLOW: &str = ".github/workflows/plangate-apply.yml";
pub const TOKEN: &str = "ghs_testtoken";

pub struct GitHub {
    pub url: String,
    state: Arc<Mutex<State>>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

impl GitHub {
    pub fn start() -> Self {
        Self::under("")
    }

    /// With `/api/v3` as the prefix it is GitHub Enterprise Server.
    pub fn under(prefix: &'static str) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State::new(&url, prefix)));
        Self { _stop: http::serve(listener, state.clone()), url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn api_url(&self) -> String {
        format!("{}{}", self.url, self.state().prefix)
    }

    pub fn graphql_url(&self) -> String {
        format!("{}{}", self.url, self.state().graphql_path())
    }

    /// Opens the pull request, or moves its head.
    pub fn push(&self, number: u64, head: &str) {
        self.state().pulls.entry(number).or_default().head = head.to_owned();
    }

    pub fn pull_request_event(&self, number: u64) -> Value {
        let state = self.state();
        json!({
            "action": "synchronize",
            "number": number,
            "pull_request": shapes::pull(&state, number),
            "repository": shapes::repository(&state, false),
        })
    }

    pub fn comment_event(&self, action: &str, id: u64) -> Value {
        let comment =
            self.state().comments.iter().find(|comment| comment.id == id).unwrap().clone();
        let merged_at =
            self.state().pulls[&comment.issue].merged_as.as_ref().map(|_| shapes::CREATED);
        let state = if self.state().pulls[&comment.issue].is_open() { "open" } else { "closed" };
        let issue = json!({"number": comment.issue, "state": state, "pull_request": {"url": self.url, "merged_at": merged_at}});
        let fields = json!({"action": action, "issue": issue, "comment": shapes::comment(&self.state(), &comment)});
        self.event(fields, &comment.author)
    }

    /// An event has the review's state in lower case, and no text where the API has an empty one.
    pub fn review_event(&self, action: &str, id: u64) -> Value {
        let review = self.state().review(id).clone();
        let mut shape = shapes::review(&self.state(), &review);
        shape["state"] = json!(review.state.to_lowercase());
        shape["body"] = json!(Some(&review.body).filter(|body| !body.is_empty()));
        let pull = shapes::pull(&self.state(), review.pull);
        self.event(json!({"action": action, "review": shape, "pull_request": pull}), &review.author)
    }

    /// With what every event has.
    pub fn event(&self, mut fields: Value, sender: &str) -> Value {
        let state = self.state();
        (fields["repository"], fields["sender"]) =
            (shapes::repository(&state, false), shapes::user(&state, sender));
        fields
    }

    pub fn start_run(&self, event: &str, payload: &Value) -> u64 {
        let mut state = self.state();
        let (id, head) = (state.next_id(), &payload["pull_request"]["head"]);
        let run = state::Run {
            reruns: 0,
            is_a_month_old: false,
            status: "completed",
            event: event.to_owned(),
            head: head["sha"]
                .as_str()
                .or(payload["after"].as_str())
                .or(payload["merge_group"]["head_sha"].as_str())
                .unwrap_or(&state.main)
                .to_owned(),
            branch: head["ref"].as_str().unwrap_or("main").to_owned(),
            actor: payload["sender"]["login"].as_str().unwrap_or("author").to_owned(),
            path: WORKFLOW.to_owned(),
            from_fork: head["repo"]["fork"] == true,
        };
        state.runs.insert(id, run);
        id
    }

    pub fn set_run_status(&self, run: u64, status: &'static str) {
        self.state().runs.get_mut(&run).unwrap().status = status;
    }

    /// Whether plangate's main comment has this text.
    pub fn only_comment_with(&self, text: &str) -> bool {
        self.own_comments()[0].body.contains(text)
    }

    #[track_caller]
    pub fn approve_command(&self) -> String {
        let comment = self.own_comments().remove(0).body;
        comment
            .lines()
            .rfind(|line| line.starts_with("/plangate approve"))
            .unwrap_or_else(|| panic!("{comment}"))
            .to_owned()
    }

    /// Uploads these files as an artifact of the run.
    pub fn upload(&self, run: u64, name: &str, files: &[(String, Vec<u8>)]) {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (file, content) in files {
            zip.start_file(file, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(content).unwrap();
        }
        self.state().add_artifact(run, name, zip.finish().unwrap().into_inner());
    }

    pub fn comment_as(&self, login: &str, body: &str) -> u64 {
        self.state().add_comment(1, login, body)
    }

    /// The next `times` requests whose "METHOD path" contains `method` and `path` meet the fault.
    pub fn fail(&self, method: &'static str, path: &'static str, times: usize, fault: Fault) {
        self.state().faults.extend(std::iter::repeat_n((method, path, fault), times));
    }

    /// Publishes this version of plangate in `repository`.
    pub fn release(&self, repository: &str, program: &[u8]) {
        let folder = format!("/{repository}/releases/download/v{}", env!("CARGO_PKG_VERSION"));
        let name = "plangate-x86_64-unknown-linux-musl";
        let sums = format!(
            "{}  other\n{}  {name}\n",
            "0".repeat(64),
            hex::encode(Sha256::digest(program))
        );
        let path = format!("{folder}/{name}");
        self.state().downloads =
            [(format!("{folder}/SHA256SUMS"), sums.into()), (path, program.into())].into();
    }

    pub fn own_comments(&self) -> Vec<Comment> {
        self.state().comments.iter().filter(|comment| comment.author == BOT).cloned().collect()
    }

    #[track_caller]
    pub fn only_comment(&self) -> Comment {
        let mut comments = self.own_comments();
        assert_eq!(comments.len(), 1, "{comments:#?}");
        comments.remove(0)
    }

    /// Those on the head of pull request 1, oldest first.
    pub fn statuses(&self) -> Vec<Status> {
        let state = self.state();
        state
            .statuses
            .iter()
            .filter(|status| status.commit == state.pulls[&1].head)
            .cloned()
            .collect()
    }

    pub fn states(&self) -> Vec<String> {
        self.statuses().into_iter().map(|status| status.state).collect()
    }

    pub fn requests(&self, method: &str, path: &str) -> Vec<Request> {
        self.state().requests.iter().filter(|request| request.is(method, path)).cloned().collect()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        let violations = &self.state().violations;
        assert!(violations.is_empty() || std::thread::panicking(), "{violations:#?}");
    }
}
