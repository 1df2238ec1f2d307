//! Every request to GitHub and every engine run fails in turn. No run ends green wrongly, posts twice
//! or applies twice, and nothing is applied before its merge without a lock.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::before_merge::BEFORE_MERGE;
use crate::support::Run;
use crate::support::github::{Comment, Fault, Status};
use crate::support::pipeline::{Merge, Pipeline};

const RECORD: &str = "refs/plangate/record";
const OLD: &str = "resource \"terraform_data\" \"old\" {}";
const COUNTED: &str = r#"resource "terraform_data" "new" {
  provisioner "local-exec" { command = "echo applied >> $HOME/applies" }
}"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flow {
    Plan,
    Approve,
    ApproveWithoutRights,
    Apply,
    ApplyUnapproved,
    ApplyBeforeMerge,
    ApplyUnreviewed,
    /// The plan of a pull request whose stack another has locked.
    PlanLocked,
    Unlock,
}

/// A pull request that destroys one thing and creates another, just before the flow runs.
struct Scene {
    pipeline: Pipeline,
    flow: Flow,
    event: Value,
    start: (Vec<Comment>, Vec<Status>, String),
    /// The commit of the record at the start, if there is one.
    record: Option<String>,
}

#[derive(Debug, PartialEq)]
struct Result {
    code: Option<i32>,
    /// The new ones, as "context state".
    statuses: Vec<String>,
    /// The first lines of plangate's comments.
    comments: Vec<String>,
    applies: usize,
    is_locked: bool,
}

impl Scene {
    fn new(flow: Flow) -> Self {
        use Flow::*;
        let is_before_merge =
            matches!(flow, ApplyBeforeMerge | ApplyUnreviewed | PlanLocked | Unlock);
        let pipeline =
            Pipeline::new("tofu", if is_before_merge { BEFORE_MERGE } else { "apply: {}" }, OLD);
        pipeline.commit(1, &[("app/main.tf", COUNTED)]);
        let mut event = pipeline.github.pull_request_event(1);
        if flow != Plan {
            pipeline.plan("pull_request", &event).exits(3);
        }
        if is_before_merge {
            pipeline.approve(1);
            pipeline.review(1, if flow == ApplyUnreviewed { "reader" } else { "maintainer" });
            event = pipeline.says(1, "author", "/plangate apply");
        } else if flow != Plan {
            let login = if matches!(flow, Approve | Apply) { "maintainer" } else { "reader" };
            event = pipeline.says(1, login, &pipeline.github.approve_command());
        }
        let mut record = None;
        if matches!(flow, PlanLocked | Unlock) {
            pipeline.run("issue_comment", &event, "apply --pr").exits(0);
            record = Some(pipeline.sandbox.git_in_origin(&["rev-parse", RECORD]));
        }
        match flow {
            Apply | ApplyUnapproved => event = pipeline.merge(1, Merge::Squash),
            Unlock => event = pipeline.says(1, "author", "/plangate unlock"),
            PlanLocked => {
                // Its plan has no changes, so only the lock keeps it from being green.
                pipeline.commit(2, &[("app/main.tf", COUNTED)]);
                event = pipeline.github.pull_request_event(2);
            }
            _ => {}
        }
        let state = pipeline.github.state();
        let start = (state.comments.clone(), state.statuses.clone(), pipeline.state());
        drop(state);
        Self { pipeline, flow, event, start, record }
    }

    fn rewind(&self) {
        let mut state = self.pipeline.github.state();
        (state.comments, state.statuses) = (self.start.0.clone(), self.start.1.clone());
        state.requests.clear();
        self.pipeline.sandbox.git_in_origin(&match &self.record {
            Some(commit) => ["update-ref", RECORD, commit],
            None => ["update-ref", "-d", RECORD],
        });
        self.pipeline.sandbox.write("../state", &self.start.2);
        self.pipeline.sandbox.write("../applies", "");
    }

    fn run(&self, flags: &str) -> (Result, Run) {
        let (event, command) = match self.flow {
            Flow::Plan | Flow::PlanLocked => ("pull_request", "plan --publish"),
            Flow::Approve | Flow::ApproveWithoutRights => ("issue_comment", "publish --pr"),
            Flow::Apply | Flow::ApplyUnapproved => ("push", "apply --pr"),
            Flow::ApplyBeforeMerge | Flow::ApplyUnreviewed => ("issue_comment", "apply --pr"),
            Flow::Unlock => ("issue_comment", "unlock"),
        };
        let run = self.pipeline.run(event, &self.event, &format!("{command} {flags}"));
        let statuses = self.pipeline.github.state().statuses[self.start.1.len()..].to_vec();
        let comments = self.pipeline.github.own_comments();
        let result = Result {
            code: run.code,
            statuses: statuses
                .iter()
                .map(|status| format!("{} {}", status.context, status.state))
                .collect(),
            comments: comments
                .iter()
                .map(|comment| {
                    format!("{} {}", comment.issue, comment.body.lines().next().unwrap())
                })
                .collect(),
            applies: self.pipeline.sandbox.read("../applies").lines().count(),
            is_locked: self.is_locked(),
        };
        self.check_promises(&result, &run);
        (result, run)
    }

    fn is_locked(&self) -> bool {
        let git = |arguments: &[&str]| self.pipeline.sandbox.git_in_origin(arguments);
        !git(&["for-each-ref", RECORD]).is_empty()
            && git(&["archive", RECORD]).contains("\"lock\":")
    }

    fn check_promises(&self, result: &Result, run: &Run) {
        let is_green = result.code == Some(0)
            || result.statuses.iter().any(|status| status.ends_with("success"));
        let is_right = match self.flow {
            Flow::Plan | Flow::ApproveWithoutRights | Flow::ApplyUnapproved => {
                !is_green && result.applies == 0
            }
            Flow::Approve => {
                result.code != Some(0) || result.statuses.last().unwrap() == "plangate success"
            }
            Flow::Apply => result.applies == 1 || (result.applies == 0 && !is_green),
            Flow::ApplyBeforeMerge if result.applies == 1 => result.is_locked,
            Flow::ApplyBeforeMerge => result.applies == 0 && !is_green,
            Flow::ApplyUnreviewed => !is_green && result.applies == 0 && !result.is_locked,
            Flow::PlanLocked => !is_green && result.is_locked,
            Flow::Unlock => result.code != Some(0) || !result.is_locked,
        };
        let posts_once = BTreeSet::from_iter(&result.comments).len() == result.comments.len();
        let is_clean = matches!(result.code, Some(0 | 1 | 3 | 4 | 6));
        assert!(is_right && posts_once && is_clean, "{:?}: {result:#?}\n{}", self.flow, run.all());
    }
}

fn sweep_requests(flow: Flow, expected: i32) {
    let unavailable = Fault::RateLimit(503, 0);
    let passing = [unavailable.clone(), Fault::RateLimit(429, 0), Fault::Hang, Fault::LoseReply];
    // Four tries use up one request's patience, and a thousand are an outage.
    let lasting = [4, 1000].map(|times| (unavailable.clone(), times));
    let sweep = |fault: Fault, times: usize| {
        let mut scene = Scene::new(flow);
        scene.rewind();
        let (clean, run) = scene.run("");
        run.exits(expected);
        if matches!(fault, Fault::Hang) {
            scene.pipeline.sandbox.set("PLANGATE_HTTP_TIMEOUT", "1");
        }
        let github = &scene.pipeline.github;
        let requests = github.state().requests.len();
        assert!(requests >= 4);
        for spared in 0..requests {
            scene.rewind();
            github.state().spared = spared;
            github.fail("", "", times, fault.clone());
            let (result, run) = scene.run("");
            assert!(
                std::mem::take(&mut github.state().faults).len() < times,
                "{flow:?}: request {spared} never met {fault:?}"
            );
            if times == 1 {
                assert_eq!(result, clean, "{fault:?} at request {spared}:\n{}", run.all());
            } else if matches!(flow, Flow::Apply | Flow::ApplyBeforeMerge) {
                scene.run("");
            }
        }
    };
    // The sweep with a hang waits for time-outs, and the others use that time.
    std::thread::scope(|scope| {
        for (fault, times) in passing.map(|fault| (fault, 1)).into_iter().chain(lasting) {
            scope.spawn(move || sweep(fault, times));
        }
    });
}

#[test]
fn each_request_of_a_plan_fails_in_turn() {
    sweep_requests(Flow::Plan, 3);
}

#[test]
fn each_request_of_an_approval_fails_in_turn() {
    std::thread::scope(|scope| {
        scope.spawn(|| sweep_requests(Flow::Approve, 0));
        sweep_requests(Flow::ApproveWithoutRights, 3);
    });
}

#[test]
fn each_request_of_an_apply_fails_in_turn() {
    std::thread::scope(|scope| {
        scope.spawn(|| sweep_requests(Flow::Apply, 0));
        sweep_requests(Flow::ApplyUnapproved, 3);
    });
}

#[test]
fn each_request_of_an_apply_before_the_merge_fails_in_turn() {
    std::thread::scope(|scope| {
        scope.spawn(|| sweep_requests(Flow::ApplyBeforeMerge, 0));
        sweep_requests(Flow::ApplyUnreviewed, 1);
    });
}

#[test]
fn each_request_that_sees_or_releases_a_lock_fails_in_turn() {
    std::thread::scope(|scope| {
        scope.spawn(|| sweep_requests(Flow::PlanLocked, 3));
        sweep_requests(Flow::Unlock, 0);
    });
}

#[test]
fn the_engine_is_killed_at_each_step() {
    // Before it starts; at its end; at its end with its output lost; and as soon as it has printed a little.
    let endings = [
        "",
        r#""$REAL" "$@""#,
        r#""$REAL" "$@" >/dev/null"#,
        r#""$REAL" "$@" | { head -c 200; cat >/dev/null; }"#,
    ];
    for flow in [Flow::Plan, Flow::Apply] {
        let scene = Scene::new(flow);
        let sandbox = &scene.pipeline.sandbox;
        let run = |step: usize, ending: &str| {
            let steps = tempfile::tempdir().unwrap();
            let body = format!(
                "n=1; until mkdir {0}/$n 2>/dev/null; do n=$((n + 1)); done\n[ $n = {step} ] || exec \"$REAL\" \"$@\"\n{ending}\nkill -KILL $$",
                steps.path().display()
            );
            scene.rewind();
            let (result, run) =
                scene.run(&format!("--engine {}", sandbox.script("dying/tofu", &body)));
            (result, run, steps.path().read_dir().unwrap().count())
        };
        let (.., steps) = run(0, "");
        assert!(steps >= 4);
        for (step, ending) in (1..=steps).flat_map(|step| endings.map(|ending| (step, ending))) {
            let (result, run, _) = run(step, ending);
            if flow == Flow::Plan {
                assert_eq!(
                    result.statuses,
                    ["plangate pending", "plangate error"],
                    "{}",
                    run.all()
                );
            } else {
                scene.run("");
            }
        }
    }
}
