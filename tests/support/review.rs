//! A pull request from its first push to its approval, with plans given as JSON.

use serde_json::Value;

use super::github::GitHub;
use super::job::Job;
use super::{Run, Sandbox, plans};

pub const KEEP_DATABASE: &str = "policy: {rules: [{id: keep, effect: deny, actions: [destroy, forget], addresses: [terraform_data.db]}]}";

pub struct Review {
    pub sandbox: Sandbox,
    pub github: GitHub,
}

impl Review {
    /// The default branch has `config`, unless that is empty.
    pub fn under(config: &str) -> Self {
        let sandbox = Sandbox::without_engine();
        if !config.is_empty() {
            sandbox.configure(config);
        }
        sandbox.merge();
        Self { sandbox, github: GitHub::start() }
    }

    /// The pull request destroys `cache.a`, and waits for an approval.
    pub fn blocked(config: &str) -> Self {
        let review = Self::under(config);
        review.push([plans::destroy("cache.a")]).exits(3).says("approval needed");
        review
    }

    /// Commits, and does what the Action does for a plan with these entries.
    pub fn push(&self, entries: impl IntoIterator<Item = Value>) -> Run {
        self.plan(&Job::for_push(&self.sandbox, &self.github), &plans::with(entries))
    }

    pub fn plan(&self, job: &Job, plan: &Value) -> Run {
        let report = ("report.json".to_owned(), job.add_report(".", plan).into_bytes());
        self.github.upload(job.run(), "plangate-report", &[report]);
        job.publish_reports()
    }

    /// The command in plangate's comment.
    #[track_caller]
    pub fn command(&self) -> String {
        self.github.approve_command()
    }

    /// Posts a comment, and runs the job that it starts.
    pub fn says(&self, login: &str, body: &str) -> (u64, Run) {
        let id = self.github.comment_as(login, body);
        (id, self.respond(&self.github.comment_event("created", id)))
    }

    pub fn respond(&self, event: &Value) -> Run {
        Job::new(&self.sandbox, &self.github, "issue_comment", event).plangate("publish --pr")
    }

    /// Gives a review of the current head, and runs the job that it starts.
    pub fn reviews(&self, login: &str, state: &'static str, body: &str) -> (u64, Run) {
        let id = self.github.state().add_review(1, login, state, body);
        (id, self.respond_to_review("submitted", id))
    }

    pub fn respond_to_review(&self, action: &str, id: u64) -> Run {
        let event = self.github.review_event(action, id);
        Job::new(&self.sandbox, &self.github, "pull_request_review", &event)
            .plangate("publish --pr")
    }

    pub fn delete(&self, id: u64) -> Run {
        let event = self.github.comment_event("deleted", id);
        self.github.state().comments.retain(|comment| comment.id != id);
        self.respond(&event)
    }

    pub fn state(&self) -> String {
        self.github.states().pop().unwrap()
    }

    /// plangate's answer to that comment; empty when there is none.
    pub fn reply_to(&self, id: u64) -> String {
        let replies = self.github.own_comments().into_iter().map(|comment| comment.body);
        let replies: Vec<_> = replies
            .filter(|body| body.starts_with(&format!("<!-- plangate-reply {id} ")))
            .collect();
        assert!(replies.len() <= 1, "{replies:?}");
        replies.concat()
    }

    /// The comment leaves the status red, and gets an answer with `reason` in it.
    #[track_caller]
    pub fn refuses(&self, login: &str, body: &str, reason: &str) {
        let (id, run) = self.says(login, body);
        assert!(self.state() != "success" && run.code != Some(0), "{}", run.all());
        assert!(self.reply_to(id).contains(reason), "{:?}\n{}", self.reply_to(id), run.all());
    }
}
