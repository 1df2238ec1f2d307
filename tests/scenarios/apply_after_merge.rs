//! From a merged pull request to applied resources, and the ways back when that fails.

use serde_json::{Value, json};

use crate::apply::THREE_STEPS;
use crate::support::assert_contains;
use crate::support::github::State;
use crate::support::pipeline::{Merge, Pipeline};

const KEPT: &str = "resource \"terraform_data\" \"kept\" {}";

fn adds(name: &str) -> String {
    format!(
        "resource \"terraform_data\" \"{name}\" {{ input = sensitive(upper(\"fake_{name}\")) }}\noutput \"{name}\" {{ value = \"url-of-{name}\" }}"
    )
}

fn after(push: &Value) -> &str {
    push["after"].as_str().unwrap()
}

#[test]
fn each_way_of_merging_applies_the_last_commits_plan_once() {
    let pipeline = Pipeline::new("terraform", "apply: {}", KEPT);
    for (number, how) in [(1, Merge::Commit), (2, Merge::Squash), (3, Merge::Rebase)] {
        let (file, name) = (format!("app/{number}.tf"), format!("n{number}"));
        // The first commit's plan has something that the second takes back.
        pipeline.open(number, &[(&file, &adds("reverted"))]).exits(0);
        pipeline.open(number, &[(&file, &adds(&name))]).exits(0);
        let comment = pipeline.comment(number, "plangate");
        assert!(!comment.split("Since the last push").next().unwrap().contains("reverted"));
        let push = pipeline.merge(number, how);
        pipeline.apply(&push).exits(0).never_says("FAKE_");
        let (state, comment) = (pipeline.state(), pipeline.comment(number, "plangate-apply"));
        assert!(state.contains(&name) && !state.contains("reverted"));
        let serial = serde_json::from_str::<Value>(&state).unwrap()["serial"].take();
        assert_contains(
            &comment,
            &[
                &format!("state serial now {serial}"),
                &format!("url-of-{name}"),
                &format!("+ terraform_data.{name}"),
            ],
        );

        pipeline.apply(&push).exits(0).says("already applied");
        assert_eq!(
            (pipeline.state(), pipeline.comment(number, "plangate-apply")),
            (state, comment)
        );
        assert!(
            pipeline.status(after(&push), "plangate/apply/app").starts_with("success: Applied")
        );
    }
    for artifact in &pipeline.github.state().artifacts {
        let mut zip = zip::ZipArchive::new(std::io::Cursor::new(&artifact.zip)).unwrap();
        for index in 0..zip.len() {
            let mut bytes = Vec::new();
            std::io::Read::read_to_end(&mut zip.by_index(index).unwrap(), &mut bytes).unwrap();
            assert!(!bytes.starts_with(b"PK"));
            assert!(!String::from_utf8_lossy(&bytes).contains("FAKE_"));
        }
    }
}

#[test]
fn apply_judges_again_by_the_policy_from_before_the_merge() {
    let pipeline = Pipeline::new("tofu", "policy: {}", KEPT);
    pipeline
        .open(
            1,
            &[
                ("app/main.tf", ""),
                (
                    ".plangate.yml",
                    "policy: {defaults: {destroy: allow}}\napproval: {allow-author: true}",
                ),
            ],
        )
        .exits(3);
    let command = pipeline.github.approve_command();
    pipeline.says(1, "author", &command);
    pipeline.github.state().statuses.last_mut().unwrap().state = "success".to_owned();
    let push = pipeline.merge(1, Merge::Squash);
    pipeline.apply(&push).exits(3).says("approval needed");
    assert!(pipeline.state().contains("kept"));
    assert!(pipeline.comment(1, "plangate-not-applied").contains("/plangate plan"));
    assert!(
        pipeline.status(after(&push), "plangate/apply/app").starts_with("failure: Not applied")
    );
    pipeline.says(1, "maintainer", &command);
    pipeline.apply(&push).exits(0);
    assert!(!pipeline.state().contains("kept"));
}

#[test]
fn only_the_bundle_of_this_repositorys_run_for_the_last_commit_is_applied() {
    let mut pipeline = Pipeline::new("tofu", "", KEPT);
    pipeline.open(1, &[("app/1.tf", &adds("a"))]).exits(0);
    pipeline.open(1, &[("README", "")]).exits(0);
    let (push, state) = (pipeline.merge(1, Merge::Commit), pipeline.state());
    let artifacts = pipeline.github.state().artifacts.clone();
    type Spoil = fn(&mut State);
    let cases: [(Spoil, &str); 4] = [
        (|state| state.artifacts[1].zip = state.artifacts[0].zip.clone(), "another commit"),
        (|state| state.artifacts[1].expired = true, "has expired"),
        (|state| state.artifacts[1].run = 1, "has no artifact"),
        (|state| state.plan_run().from_fork = true, "a run that plangate does not trust"),
    ];
    for (tamper, why) in cases {
        tamper(&mut pipeline.github.state());
        pipeline.apply(&push).exits(1).says(why).says("/plangate plan");
        assert!(pipeline.comment(1, "plangate-not-applied").contains(&why[..8]));
        assert_eq!(pipeline.state(), state);
        assert!(pipeline.status(after(&push), "plangate/apply").starts_with("failure"));
        pipeline.github.state().artifacts = artifacts.clone();
    }
    pipeline.github.state().plan_run().from_fork = false;

    // GitHub lists the artifact only after a while.
    pipeline.github.state().artifact_listings_to_miss = 2;
    pipeline.sandbox.set("PLANGATE_WAIT", "60");
    pipeline.apply(&push).exits(0).complains("waiting for");
    assert!(pipeline.status(after(&push), "plangate/apply").starts_with("success"));
}

#[test]
fn without_a_key_the_gate_gates_unless_the_plan_is_to_be_applied() {
    for (config, code, message) in
        [("", 0, "plangate: passed"), ("apply: {}", 1, "has no PLANGATE_KEY")]
    {
        let mut pipeline = Pipeline::new("tofu", config, KEPT);
        pipeline.sandbox.set("PLANGATE_KEY", "");
        pipeline.open(1, &[("README", "")]).exits(0);
        pipeline.open(1, &[("app/1.tf", &adds("a"))]).exits(code).says(message);
    }
}

#[test]
fn of_three_quick_merges_each_is_applied_or_says_what_to_do() {
    for (config, code, message) in
        [("", 4, "stale plan"), ("apply: {on-stale: replan}", 0, "plangate: applied")]
    {
        let pipeline = Pipeline::new("tofu", config, KEPT);
        for number in 1..=3 {
            pipeline
                .open(number, &[(&format!("app/{number}.tf"), &adds(&format!("n{number}")))])
                .exits(0);
        }
        let pushes = [1, 2, 3].map(|number| pipeline.merge(number, Merge::Squash));
        pipeline.apply(&pushes[0]).exits(0);
        for number in [2, 3] {
            pipeline.apply(&pushes[number - 1]).exits(code).says(message);
            assert_eq!(pipeline.state().contains(&format!("url-of-n{number}")), code == 0);
            if code != 0 {
                let comment = pipeline.comment(number as u64, "plangate-not-applied");
                assert!(comment.contains("\n/plangate plan\n"));
            }
        }
    }
}

#[test]
fn other_pull_requests_on_the_stack_go_stale_and_no_approval_clears_that() {
    let pipeline = Pipeline::new("tofu", "", KEPT);
    pipeline.open(1, &[("app/main.tf", "")]).exits(3);
    let command = pipeline.github.approve_command();
    pipeline.open(2, &[("README", "")]).exits(0);
    pipeline.open(3, &[("app/3.tf", &adds("c"))]).exits(0);
    pipeline.apply(&pipeline.merge(3, Merge::Commit)).exits(0);
    assert!(
        pipeline.status_of(1).starts_with("failure: Stale plan: Pull request 3 was applied to app")
    );
    assert!(pipeline.comment(1, "plangate").contains("**This plan is stale.** Pull request 3"));
    assert!(pipeline.status_of(2).starts_with("success"));
    pipeline
        .run("issue_comment", &pipeline.says(1, "maintainer", &command), "publish --pr")
        .exits(1)
        .says("stale");
    assert!(pipeline.status_of(1).starts_with("failure: Stale plan"));

    // The old test merge lacks what is on the base branch now.
    pipeline.open(1, &[]).exits(4).says("`main` has newer commits to `app/3.tf`");
    pipeline.apply(&pipeline.merge(2, Merge::Commit)).exits(0).says("nothing to apply");
}

#[test]
fn a_revert_that_was_planned_before_the_apply_is_not_skipped() {
    let pipeline = Pipeline::new("tofu", "", KEPT);
    pipeline.open(1, &[("app/1.tf", &adds("a"))]).exits(0);
    let first = pipeline.merge(1, Merge::Squash);
    pipeline.open(2, &[("app/1.tf", "")]).exits(0).says("no changes");
    pipeline.apply(&first).exits(0);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(4).says("/plangate plan");
}

#[test]
fn verify_can_turn_an_open_pull_request_red_and_never_green() {
    let pipeline = Pipeline::new("tofu", "", KEPT);
    pipeline.open(1, &[("app/1.tf", &adds("a"))]).exits(0);
    let verify = || {
        pipeline.run(
            "pull_request",
            &pipeline.github.pull_request_event(1),
            "verify --pr --publish",
        )
    };
    verify().exits(0);
    assert_eq!(pipeline.github.states(), ["pending", "success"]);
    pipeline.sandbox.checkout("origin/main");
    pipeline.sandbox.write("app/hotfix.tf", "");
    pipeline.sandbox.commit();
    pipeline.push_to_main();
    verify().exits(4).says("newer commits to `app/hotfix.tf`");
    assert!(pipeline.status_of(1).starts_with("failure: Stale plan"));
}

#[test]
fn a_failed_apply_is_finished_through_a_recovery_plan() {
    let pipeline = Pipeline::new("terraform", "", KEPT);
    pipeline.open(1, &[("app/steps.tf", THREE_STEPS)]).exits(0);
    pipeline.sandbox.write("../broken", "");
    let push = pipeline.merge(1, Merge::Squash);
    pipeline.apply(&push).exits(6).says("the apply failed");
    let failed = pipeline.comment(1, "plangate-apply");
    assert_contains(
        &failed,
        &["**Done (1)**", "**Failed (1)**", "**Not reached (1)**", "\n/plangate plan\n"],
    );
    pipeline.apply(&push).exits(4).says("stale plan");
    assert_eq!(pipeline.comment(1, "plangate-apply"), failed);
    std::fs::remove_file(pipeline.sandbox.outside("broken")).unwrap();

    pipeline
        .plan("issue_comment", &pipeline.says(1, "reader", "/plangate plan"))
        .exits(1)
        .says("write access");
    pipeline.plan("issue_comment", &pipeline.says(1, "author", "/plangate plan")).exits(3);
    let plan = pipeline.comment(1, "plangate-recovery");
    assert!(plan.contains("tainted") && !plan.contains("/plangate approve"));
    let command = plan.lines().find(|line| line.starts_with("/plangate apply ")).unwrap();
    let asks = |login: &str, command: &str| {
        pipeline.run("issue_comment", &pipeline.says(1, login, command), "apply --pr")
    };
    asks("author", command).exits(1).says("your own pull request");
    asks("reader", command).exits(1).says("write access");
    asks("maintainer", &format!("/plangate apply {}", "0".repeat(32)))
        .exits(1)
        .says("no recent recovery plan");
    let run = pipeline.github.state().artifacts[1].run;
    pipeline.github.state().runs.get_mut(&run).unwrap().event = "pull_request".to_owned();
    asks("maintainer", command).exits(1).says("no recent recovery plan");
    pipeline.github.state().runs.get_mut(&run).unwrap().event = "issue_comment".to_owned();
    asks("maintainer", command).exits(0);
    assert!(pipeline.state().contains("\"third\""));
    assert!(pipeline.comment(1, "plangate-apply").contains("plangate: applied"));
    asks("admin", command).exits(0).says("already applied");
}

#[test]
fn a_direct_push_that_leaves_the_stacks_alone_is_no_failure() {
    let pipeline = Pipeline::new("tofu", "", KEPT);
    let push = |code| {
        pipeline.sandbox.commit();
        pipeline.apply(&pipeline.push_to_main()).exits(code)
    };
    pipeline.add_stack(".", KEPT);
    pipeline.sandbox.git(&["rm", "--quiet", ".plangate.yml"]);
    push(0).says("nothing to apply");
    pipeline.sandbox.plangate("init").exits(0);
    push(0).says("nothing to apply");
    pipeline.sandbox.git(&["rm", "--quiet", "-r", "app"]);
    push(1).says("merges no pull request");
}

#[test]
fn a_direct_push_applies_nothing_and_is_recovered_by_hand() {
    let pipeline = Pipeline::new("tofu", "", KEPT);
    pipeline.sandbox.write("app/main.tf", adds("hotfix"));
    pipeline.sandbox.commit();
    let push = pipeline.push_to_main();
    pipeline.apply(&push).exits(1).says("merges no pull request").says("workflow_dispatch");
    assert!(pipeline.status(after(&push), "plangate/apply").starts_with("failure"));
    assert!(!pipeline.state().contains("hotfix"));

    let mut elsewhere = pipeline.dispatch("author", "");
    elsewhere["ref"] = json!("refs/heads/other");
    pipeline.plan("workflow_dispatch", &elsewhere).exits(1).says("not on the default branch");
    let fingerprint = pipeline.plan_recovery(3);
    let applies = |login: &str| {
        pipeline.run("workflow_dispatch", &pipeline.dispatch(login, &fingerprint), "apply --pr")
    };
    applies("author").exits(1).says("the person who asked for the plan cannot apply it");
    applies("maintainer").exits(0);
    assert!(pipeline.state().contains("hotfix"));
    assert!(pipeline.status(after(&push), "plangate/apply").starts_with("success"));
}

#[test]
fn on_a_merged_pull_request_a_command_that_starts_no_job_gets_a_reply() {
    let pipeline = Pipeline::new("tofu", "apply: {}", "");
    pipeline.open(1, &[("NOTES.md", "")]).exits(0);
    pipeline.merge(1, Merge::Squash);
    assert_eq!(pipeline.command(1, "author", "/plangate plan").1, "");
    let (_, reply) = pipeline.command(1, "author", "**/plangate plan**");
    assert!(reply.contains("starts with exactly `/plangate plan`"), "{reply}");
    let (run, reply) = pipeline.command(1, "author", "Thanks, plangate has applied it.");
    assert_eq!((run.code, reply.as_str()), (Some(0), ""));
    let (run, reply) = pipeline.command(1, "author", "/plangate help");
    assert!(reply.contains("/plangate apply FINGERPRINT"), "{}", run.exits(0).all());
}
