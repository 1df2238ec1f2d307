//! A workflow job without a runner: plangate with the variables and files that a runner provides.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::github::{GitHub, REPOSITORY, TOKEN};
use super::{PLANGATE, Run, Sandbox};

pub struct Job<'a> {
    sandbox: &'a Sandbox,
    files: PathBuf,
    pub env: BTreeMap<&'static str, String>,
}

impl<'a> Job<'a> {
    /// Commits the sandbox's files as the new head of pull request 1, and starts a job for it.
    pub fn for_push(sandbox: &'a Sandbox, github: &GitHub) -> Self {
        sandbox.have_origin();
        github.push(1, &sandbox.commit());
        Self::new(sandbox, github, "pull_request", &github.pull_request_event(1))
    }

    pub fn new(sandbox: &'a Sandbox, github: &GitHub, event: &str, payload: &Value) -> Self {
        sandbox.have_origin();
        let run = github.start_run(event, payload);
        let files = sandbox.outside(&format!("run-{run}"));
        let file =
            |name, content: &str| sandbox.write(files.join(name), content).display().to_string();
        let env = BTreeMap::from([
            ("GITHUB_ACTIONS", "true".to_owned()),
            ("GITHUB_API_URL", github.api_url()),
            ("GITHUB_GRAPHQL_URL", github.graphql_url()),
            ("GITHUB_SERVER_URL", github.url.clone()),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("GITHUB_RUN_ID", run.to_string()),
            // The test merge commit, which is not where the status belongs.
            ("GITHUB_SHA", "f".repeat(40)),
            ("GITHUB_EVENT_NAME", event.to_owned()),
            ("GITHUB_EVENT_PATH", file("event.json", &payload.to_string())),
            ("GITHUB_STEP_SUMMARY", file("summary", "")),
            ("GITHUB_OUTPUT", file("output", "")),
            ("RUNNER_TEMP", files.display().to_string()),
            ("PLANGATE_TOKEN", TOKEN.to_owned()),
        ]);
        Self { sandbox, files, env }
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.command(PLANGATE);
        command.envs(&self.env).args(arguments.split_whitespace());
        command
    }

    /// A step's script. The token reaches it only if the step passes it on.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.sandbox.command("bash");
        command.envs(&self.env).env_remove("PLANGATE_TOKEN").args(["-e", "-c", script]);
        command
    }

    pub fn variable(&self, name: &str) -> String {
        let value = self.sandbox.env.get(std::ffi::OsStr::new(name));
        value.map_or_else(String::new, |value| value.display().to_string())
    }

    pub fn plangate(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Judges a plan's JSON, which needs no engine, and publishes the result.
    pub fn publish(&self, plan: &Value) -> Run {
        self.add_report(".", plan);
        self.publish_reports()
    }

    pub fn add_report(&self, stack: &str, plan: &Value) -> String {
        self.sandbox.write(self.sandbox.outside("plan.json"), plan.to_string());
        std::fs::create_dir_all(self.sandbox.repo.join(stack)).unwrap();
        let report =
            self.plangate(&format!("check ../plan.json --dir {stack} --format json")).stdout;
        self.sandbox.write(self.files.join("out").join(stack).join("report.json"), &report);
        report
    }

    pub fn publish_reports(&self) -> Run {
        self.plangate(&format!("publish --from {}", self.files.join("out").display()))
    }

    pub fn run(&self) -> u64 {
        self.env["GITHUB_RUN_ID"].parse().unwrap()
    }

    pub fn summary(&self) -> String {
        self.sandbox.read(self.files.join("summary"))
    }

    /// In the order in which the steps have set them.
    pub fn outputs(&self) -> Vec<(String, String)> {
        let text = self.sandbox.read(self.files.join("output"));
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    #[track_caller]
    pub fn output(&self, name: &str) -> String {
        let last = self.outputs().into_iter().rfind(|(known, _)| known == name);
        last.unwrap_or_else(|| panic!("no output {name} in {:?}", self.outputs())).1
    }
}
