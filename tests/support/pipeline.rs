//! A repository on the fake GitHub, with a real engine and the Action's real steps. Each job has a
//! fresh checkout of its own.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::github::{GitHub, Pull};
use super::job::Job;
use super::{Run, Sandbox, action, assert_contains};

pub struct Pipeline {
    pub sandbox: Sandbox,
    pub github: GitHub,
}

pub enum Merge {
    Commit,
    Squash,
    Rebase,
}

impl Pipeline {
    /// The stack `app` is applied with `code`. Its state is outside the checkout, as a real one is.
    pub fn new(engine: &'static str, config: &str, code: &str) -> Self {
        let mut sandbox = Sandbox::new(engine);
        let key = sandbox.plangate("keygen").exits(0).stdout;
        sandbox.set("PLANGATE_KEY", key);
        sandbox.set("PLANGATE_WAIT", "0");
        sandbox.configure(config);
        sandbox.keep_state_in("app", "state");
        sandbox.apply("app", code);
        let github = GitHub::start();
        github.state().main = sandbox.merge();
        Self { sandbox, github }
    }

    /// Another applied stack on the default branch, with its state in `DIR.state`.
    pub fn add_stack(&self, dir: &str, code: &str) {
        self.sandbox.keep_state_in(dir, &format!("{dir}.state"));
        self.sandbox.apply(dir, code);
        self.github.state().main = self.sandbox.merge();
    }

    /// Puts a pull request at the end of the queue. Returns the `merge_group` event.
    pub fn enqueue(&self, number: u64, ahead: Option<&Value>) -> Value {
        let main = self.github.state().main.clone();
        let base = ahead.map_or(&*main, |group| group["merge_group"]["head_sha"].as_str().unwrap());
        let head = self.head(number);
        let branch = format!("refs/heads/gh-readonly-queue/main/pr-{number}-{base}");
        self.sandbox.checkout(base);
        self.sandbox.git(&["merge", "--quiet", "--no-ff", "--no-edit", &head]);
        self.sandbox.push(&format!("HEAD:{branch}"));
        self.github.state().queue.push(number);
        let group = json!({
            "head_sha": self.sandbox.git(&["rev-parse", "HEAD"]), "head_ref": branch, "base_sha": base, "base_ref": "refs/heads/main",
            "head_commit": {"timestamp": "2026-01-02T00:00:00Z"},
        });
        self.github.event(json!({"action": "checks_requested", "merge_group": group}), "author")
    }

    /// Merges these groups, from the queue's front, in one push. Returns that event.
    pub fn dequeue(&self, groups: &[&Value]) -> Value {
        for commit in groups.iter().map(|group| group["merge_group"]["head_sha"].as_str().unwrap())
        {
            self.sandbox.checkout(commit);
            let number = self.github.state().queue.remove(0);
            let mut state = self.github.state();
            let (now, pull) =
                (state.next_id().cast_signed(), state.pulls.get_mut(&number).unwrap());
            (pull.merged_as, pull.merged_at) = (Some(commit.to_owned()), now);
        }
        self.push_to_main()
    }

    /// Opens or updates a pull request that writes these files, and plans it.
    pub fn open(&self, number: u64, files: &[(&str, &str)]) -> Run {
        self.commit(number, files);
        self.plan("pull_request", &self.github.pull_request_event(number))
    }

    pub fn commit(&self, number: u64, files: &[(&str, &str)]) {
        let start = self.github.state().pulls.get(&number).map(|pull| pull.head.clone());
        self.sandbox.checkout(start.as_deref().unwrap_or("origin/main"));
        self.sandbox.write_all(files);
        self.github.push(number, &self.sandbox.commit());
        self.change_pull(number, |pull| {
            pull.files.extend(files.iter().map(|(path, _)| (*path).to_owned()));
            pull.test_merge = None;
        });
        self.sandbox.push(&format!("HEAD:refs/heads/pull-{number}"));
        self.sandbox.push(&format!("HEAD:refs/pull/{number}/head"));
    }

    pub fn head(&self, number: u64) -> String {
        self.github.state().pulls[&number].head.clone()
    }

    pub fn change_pull(&self, number: u64, change: impl FnOnce(&mut Pull)) {
        change(self.github.state().pulls.entry(number).or_default());
    }

    /// Merges the head into the base as it is now. The pull request's runs then get a shallow
    /// checkout of that commit, as on a runner.
    pub fn make_test_merge(&self, number: u64) {
        let (head, base) = {
            let pull = &self.github.state().pulls[&number];
            (pull.head.clone(), pull.base.unwrap_or("main"))
        };
        let git = |arguments: &[&str]| self.sandbox.git(arguments);
        git(&["checkout", "--quiet", "--detach", &format!("origin/{base}")]);
        git(&["merge", "--quiet", "--no-ff", "--no-edit", &head]);
        let commit = git(&["rev-parse", "HEAD"]);
        git(&["push", "--quiet", "origin", &format!("HEAD:refs/test-merges/{commit}")]);
        self.change_pull(number, |pull| pull.test_merge = Some(commit));
    }

    /// As the button "Update branch" does. It starts a plan.
    pub fn update_branch(&self, number: u64) -> Run {
        self.sandbox.checkout(&self.head(number));
        self.sandbox.git(&["merge", "--quiet", "--no-edit", "origin/main"]);
        self.github.push(number, &self.sandbox.git(&["rev-parse", "HEAD"]));
        self.commit(number, &[]);
        self.make_test_merge(number);
        self.plan_again(number)
    }

    pub fn plan_again(&self, number: u64) -> Run {
        self.plan("pull_request", &self.github.pull_request_event(number))
    }

    /// Gives a command that asks for a re-run of the pull request's plan, and does that re-run.
    #[track_caller]
    pub fn replan(&self, number: u64, command: &str) -> Run {
        self.github.state().permissions.insert("actions: write");
        let head = self.head(number);
        self.command(number, "author", command).0.exits(0);
        let state = self.github.state();
        let (id, run) =
            state.runs.iter().rfind(|(_, run)| run.head == head && run.reruns > 0).unwrap();
        let (id, attempt) = (*id, run.reruns + 1);
        drop(state);
        let (mut job, checkout) = self.job("pull_request", &self.github.pull_request_event(number));
        job.env.extend([
            ("GITHUB_RUN_ID", id.to_string()),
            ("GITHUB_RUN_ATTEMPT", attempt.to_string()),
        ]);
        action::run(&job, &self.github, &checkout, &[])
    }

    /// Posts a comment, and runs the job that answers it. Returns that run and plangate's reply.
    pub fn command(&self, number: u64, login: &str, body: &str) -> (Run, String) {
        let event = self.says(number, login, body);
        let run = self.run("issue_comment", &event, "publish --pr");
        (run, self.reply_to(&event))
    }

    pub fn reply_to(&self, event: &Value) -> String {
        let marker = format!("<!-- plangate-reply {} ", event["comment"]["id"]);
        let replies = self.github.own_comments().into_iter().map(|comment| comment.body);
        replies.filter(|body| body.starts_with(&marker)).collect()
    }

    /// Approves the pull request's latest commit in a review. Returns the review's id.
    pub fn review(&self, number: u64, login: &str) -> u64 {
        self.github.state().add_review(number, login, "APPROVED", "")
    }

    /// The author comments, and the Action's job for that command runs.
    pub fn order(&self, number: u64, body: &str) -> Run {
        let verb = body.split(' ').nth(1).unwrap();
        self.action("issue_comment", &self.says(number, "author", body), &[("command", verb)])
    }

    /// Returns the `push` event.
    pub fn merge(&self, number: u64, how: Merge) -> Value {
        let before = self.github.state().main.clone();
        let head = self.head(number);
        let head = head.as_str();
        let git = |arguments: &[&str]| self.sandbox.git(arguments);
        git(&["checkout", "--quiet", "--detach", &before]);
        match how {
            Merge::Commit => git(&["merge", "--quiet", "--no-ff", "--no-edit", head]),
            Merge::Squash => {
                git(&["merge", "--quiet", "--squash", head])
                    + &git(&["commit", "--quiet", "--message", "squashed"])
            }
            Merge::Rebase => git(&["cherry-pick", "-x", &format!("{before}..{head}")]),
        };
        let event = self.push_to_main();
        let base = git(&["merge-base", &before, head]);
        self.change_pull(number, |pull| {
            (pull.merged_as, pull.base_commit) =
                (event["after"].as_str().map(str::to_owned), Some(base));
        });
        event
    }

    /// Of what is checked out.
    pub fn push_to_main(&self) -> Value {
        let after = self.sandbox.git(&["rev-parse", "HEAD"]);
        let before = std::mem::replace(&mut self.github.state().main, after.clone());
        self.sandbox.push("HEAD:refs/heads/main");
        let commits = self.sandbox.git(&["rev-list", "--reverse", &format!("{before}..{after}")]);
        let commits: Vec<_> = commits.lines().map(|id| json!({"id": id})).collect();
        self.github.event(
            json!({"ref": "refs/heads/main", "before": before, "after": after, "commits": commits}),
            "author",
        )
    }

    pub fn dispatch(&self, login: &str, fingerprint: &str) -> Value {
        self.github
            .event(json!({"ref": "refs/heads/main", "inputs": {"fingerprint": fingerprint}}), login)
    }

    pub fn says(&self, number: u64, login: &str, body: &str) -> Value {
        let id = self.github.state().add_comment(number, login, body);
        self.github.comment_event("created", id)
    }

    pub fn plan(&self, event: &str, payload: &Value) -> Run {
        self.action(event, payload, &[("command", "plan")])
    }

    /// Starts a recovery plan by hand. Returns the fingerprint that the job summary gives.
    #[track_caller]
    pub fn plan_recovery(&self, exit_code: i32) -> String {
        let dispatch = self.dispatch("author", "");
        self.in_job("workflow_dispatch", &dispatch, |job, checkout| {
            action::run(job, &self.github, checkout, &[("command", "plan")]).exits(exit_code);
            let fingerprint = job.output("fingerprint");
            assert!(!fingerprint.is_empty());
            assert_contains(&job.summary(), &["This is a recovery plan", &fingerprint]);
            fingerprint
        })
    }

    pub fn apply(&self, push: &Value) -> Run {
        self.action("push", push, &[("command", "apply")])
    }

    /// A job that uses the Action.
    pub fn action(&self, event: &str, payload: &Value, inputs: &[(&str, &str)]) -> Run {
        self.in_job(event, payload, |job, checkout| {
            action::run(job, &self.github, checkout, inputs)
        })
    }

    /// A job that runs plangate itself.
    pub fn run(&self, event: &str, payload: &Value, arguments: &str) -> Run {
        self.in_job(event, payload, |job, checkout| {
            Run::of(job.command(arguments).current_dir(checkout))
        })
    }

    fn in_job<T>(&self, event: &str, payload: &Value, steps: impl FnOnce(&Job, &Path) -> T) -> T {
        let (job, checkout) = self.job(event, payload);
        self.github.set_run_status(job.run(), "in_progress");
        let run = steps(&job, &checkout);
        self.github.set_run_status(job.run(), "completed");
        run
    }

    /// The newest of plangate's comments there that starts with this marker.
    #[track_caller]
    pub fn comment(&self, number: u64, marker: &str) -> String {
        let comments = self.github.own_comments();
        let found = comments.iter().rfind(|comment| {
            comment.issue == number && comment.body.starts_with(&format!("<!-- {marker} "))
        });
        found.unwrap_or_else(|| panic!("no {marker} in {comments:#?}")).body.clone()
    }

    /// The latest, as "state: description".
    #[track_caller]
    pub fn status(&self, commit: &str, context: &str) -> String {
        let statuses = &self.github.state().statuses;
        let status = statuses.iter().rfind(|one| one.commit == commit && one.context == context);
        status.map(|status| format!("{}: {}", status.state, status.description)).unwrap()
    }

    pub fn status_of(&self, number: u64) -> String {
        self.status(&self.head(number), "plangate")
    }

    /// The nightly drift check.
    pub fn night(&self) -> Run {
        self.github.state().permissions.insert("issues: write");
        self.run("schedule", &json!({"schedule": "17 4 * * *"}), "drift --publish")
    }

    /// The open issues, each as its title and its text.
    pub fn open_issues(&self) -> Vec<String> {
        let issues = &self.github.state().issues;
        let open = issues.values().filter(|issue| issue.is_open);
        open.map(|issue| format!("{}\n{}", issue.title, issue.body)).collect()
    }

    /// Approves whatever the pull request's comment asks for.
    #[track_caller]
    pub fn approve(&self, number: u64) {
        let comment = self.comment(number, "plangate");
        let command = comment.lines().rfind(|line| line.starts_with("/plangate approve"));
        self.command(number, "maintainer", command.unwrap_or_else(|| panic!("{comment}")))
            .0
            .exits(0);
    }

    pub fn state(&self) -> String {
        self.sandbox.read("../state")
    }

    pub fn job(&self, event: &str, payload: &Value) -> (Job<'_>, PathBuf) {
        let mut job = Job::new(&self.sandbox, &self.github, event, payload);
        let commit = self.github.state().runs[&job.run()].head.clone();
        let checkout = self.sandbox.outside(&format!("checkout-{}", job.run()));
        let origin = format!("file://{}", self.sandbox.outside("origin.git").display());
        let path = checkout.to_str().unwrap();
        let git = |arguments: &[&str]| self.sandbox.git(&[&["-C", path], arguments].concat());
        let test_merge = payload["pull_request"]["merge_commit_sha"].as_str();
        let commit = match test_merge {
            Some(commit) => {
                self.sandbox.git(&["init", "--quiet", path]);
                git(&["remote", "add", "origin", &origin]);
                git(&["fetch", "--quiet", "--depth=1", "origin", commit]);
                commit.to_owned()
            }
            None => {
                self.sandbox.git(&["clone", "--quiet", "--no-checkout", &origin, path]);
                commit
            }
        };
        git(&["checkout", "--quiet", &commit]);
        job.env.insert("GITHUB_SHA", commit);
        (job, checkout)
    }
}
