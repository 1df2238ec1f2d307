//! Stacks that read the outputs which a merge changes.

use crate::on_both_engines;
use crate::support::hcl::{adds, remote_state};
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Run, assert_contains};

on_both_engines!(
    a_new_output_and_its_use_merge_together_and_both_are_applied,
    a_new_stack_and_its_reader_merge_together,
);

fn outputs(host: &str, port: u16) -> String {
    format!("output \"host\" {{ value = \"{host}\" }}\noutput \"port\" {{ value = {port} }}\n")
}

fn uses(name: &str, argument: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{ {argument} = local.db.{name} }}\n")
}

/// `app` reads the state of `net`, and nothing in the configuration says so.
fn reader_of_net(engine: &'static str, follow_ups: &str, code: &str) -> Pipeline {
    let pipeline = Pipeline::new(engine, &format!("apply: {{follow-ups: {follow_ups}}}"), "");
    pipeline.add_stack("net", &outputs("first", 1));
    let sandbox = &pipeline.sandbox;
    sandbox.write("app/net.tf", remote_state(&sandbox.outside("net.state"), ""));
    pipeline.github.state().main = sandbox.merge();
    pipeline.open(9, &[("app/main.tf", code)]).exits(0);
    pipeline.apply(&pipeline.merge(9, Merge::Squash)).exits(0);
    pipeline
}

fn change_host(pipeline: &Pipeline) -> Run {
    pipeline.open(1, &[("net/main.tf", &outputs("second", 1))]).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Squash))
}

fn apply_what_waits(pipeline: &Pipeline, login: &str) -> Run {
    let comment = pipeline.comment(1, "plangate-apply");
    let command = comment.lines().find(|line| line.starts_with("/plangate apply"));
    let event = pipeline.says(1, login, command.unwrap_or_else(|| panic!("{comment}")));
    pipeline.action("issue_comment", &event, &[("command", "apply")])
}

fn a_new_output_and_its_use_merge_together_and_both_are_applied(engine: &'static str) {
    let pipeline = reader_of_net(engine, "auto", &uses("host", "input"));
    let net = outputs("first", 1) + "output \"zone\" { value = \"north\" }";
    let app = uses("host", "input") + &uses("zone", "input");
    pipeline.open(1, &[("net/main.tf", &net), ("app/main.tf", &app)]).exits(0);
    assert!(pipeline.status_of(1).starts_with("success"));
    let comment = pipeline.comment(1, "plangate");
    assert_contains(&comment, &["This stack needs `zone` from `net`", "`net`, then `app`"]);
    assert!(!comment.contains("Unsupported attribute"), "{comment}");
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    assert!(
        pipeline.state().contains("\"name\":\"zone\"")
            || pipeline.state().contains("\"name\": \"zone\"")
    );
}

fn a_new_stack_and_its_reader_merge_together(engine: &'static str) {
    let pipeline = Pipeline::new(engine, "apply: {}", "");
    let state = pipeline.sandbox.outside("net.state");
    let net = format!(
        "terraform {{\n backend \"local\" {{ path = {state:?} }}\n}}\n{}",
        outputs("first", 1)
    );
    let app = remote_state(&state, "") + &uses("host", "input");
    pipeline.open(1, &[("net/main.tf", &net), ("app/main.tf", &app)]).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Commit)).exits(3).says("/plangate apply");
    assert!(!pipeline.state().contains("first"));
    apply_what_waits(&pipeline, "maintainer").exits(0);
    assert!(pipeline.state().contains("first"));
}

#[test]
fn any_other_error_in_a_dependent_is_still_an_error() {
    let pipeline = reader_of_net("tofu", "auto", "# nothing yet");
    let net = outputs("first", 1) + "output \"zone\" { value = \"north\" }";
    for (app, error) in [
        (uses("zonne", "input"), "Unsupported attribute"),
        (uses("zone", "input") + &uses("host", "inputs"), "Unsupported argument"),
        (
            "locals { a = {} }\noutput \"a\" { value = local.a.zone }".to_owned(),
            "Unsupported attribute",
        ),
    ] {
        pipeline.open(1, &[("net/main.tf", &net), ("app/main.tf", &app)]).exits(1).says(error);
        assert!(pipeline.status_of(1).starts_with("error"), "{app}");
    }
}

#[test]
fn with_ask_an_untouched_dependent_gets_a_plan_that_waits_for_an_approver() {
    let pipeline = reader_of_net("tofu", "ask", &uses("host", "input"));
    change_host(&pipeline).exits(0);
    assert_contains(&pipeline.comment(1, "plangate"), &["a new plan of `app`"]);
    assert_contains(&pipeline.comment(1, "plangate-apply"), &["terraform_data.host", "second"]);
    let merged = pipeline.github.state().main.clone();
    assert!(pipeline.status(&merged, "plangate/apply/app").starts_with("pending"));
    apply_what_waits(&pipeline, "author").exits(1).says("own pull request");
    assert!(!pipeline.state().contains("second"));
    apply_what_waits(&pipeline, "maintainer").exits(0);
    assert!(pipeline.state().contains("second"));
}

#[test]
fn with_auto_only_a_dependent_that_uses_the_changed_output_is_planned_and_applied() {
    let pipeline = reader_of_net("tofu", "auto", &uses("host", "input"));
    let sandbox = &pipeline.sandbox;
    let other = remote_state(&sandbox.outside("net.state"), "")
        .replace("locals { db = data.terraform_remote_state.db.outputs }", "");
    pipeline.add_stack(
        "other",
        &(other + "output \"port\" { value = data.terraform_remote_state.db.outputs.port }"),
    );
    change_host(&pipeline).exits(0).never_says("other:");
    assert!(pipeline.state().contains("second"));
    assert_contains(&pipeline.comment(1, "plangate-apply"), &["| `app` | applied |"]);
}

#[test]
fn with_auto_a_replacement_waits_for_an_approver() {
    let pipeline = reader_of_net("tofu", "auto", &uses("host", "triggers_replace"));
    change_host(&pipeline).exits(3).says("not applied automatically, because it needs approval");
    assert!(!pipeline.state().contains("second"));
    apply_what_waits(&pipeline, "maintainer").exits(0);
    assert!(pipeline.state().contains("second"));
}

#[test]
fn with_auto_a_plan_that_reverts_drift_waits() {
    let pipeline = reader_of_net("tofu", "auto", &uses("host", "input"));
    let made = pipeline.sandbox.outside("made");
    let file =
        format!("resource \"local_file\" \"f\" {{\n filename = {made:?}\n content = 1\n}}\n");
    pipeline.open(2, &[("app/file.tf", &file)]).exits(0);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(0);
    std::fs::remove_file(&made).unwrap();
    change_host(&pipeline).exits(0).says("not applied automatically, because it reverts drift");
    assert!(!made.exists() && !pipeline.state().contains("second"));
}

#[test]
fn with_auto_code_that_was_pushed_without_review_is_not_applied() {
    let pipeline = reader_of_net("tofu", "auto", &uses("host", "input"));
    pipeline.sandbox.write("app/pushed.tf", adds("unreviewed"));
    pipeline.github.state().main = pipeline.sandbox.merge();
    change_host(&pipeline).exits(0).says("the changes of other merges");
    assert!(!pipeline.state().contains("unreviewed"));
}

#[test]
fn a_dependent_in_another_environment_is_planned_by_that_environments_job() {
    let pipeline = reader_of_net("tofu", "auto", &uses("host", "input"));
    pipeline.sandbox.configure(
        "apply: {follow-ups: auto}\nenvironments: {core: {stacks: [net]}, prod: {stacks: [app]}}",
    );
    pipeline.github.state().main = pipeline.sandbox.merge();
    pipeline.open(1, &[("net/main.tf", &outputs("second", 1))]).exits(0);
    let merge = pipeline.merge(1, Merge::Squash);
    let job =
        |name| pipeline.action("push", &merge, &[("command", "apply"), ("environment", name)]);
    job("core").exits(0);
    assert!(!pipeline.state().contains("second"));
    job("prod").exits(0);
    assert!(pipeline.state().contains("second"));
}

#[test]
fn with_auto_a_stack_that_plangate_has_never_applied_waits() {
    let pipeline = Pipeline::new("tofu", "apply: {follow-ups: auto}", "");
    pipeline.sandbox.write("app/main.tf", adds("pending") + "\n" + &uses("host", "input"));
    pipeline.sandbox.write("app/net.tf", remote_state(&pipeline.sandbox.outside("net.state"), ""));
    pipeline.add_stack("net", &outputs("first", 1));
    change_host(&pipeline).exits(0).says("plangate has not applied this stack before");
}

#[test]
fn a_dependent_whose_state_moves_cannot_wait_for_new_outputs() {
    let pipeline = reader_of_net("tofu", "auto", &uses("host", "input"));
    let net = outputs("first", 1) + "output \"zone\" { value = \"north\" }";
    let moved = pipeline.sandbox.read("app/backend.tf").replace("/state", "/elsewhere");
    let files = [
        ("net/main.tf", &*net),
        ("app/main.tf", &uses("zone", "input")),
        ("app/backend.tf", &moved),
    ];
    pipeline.open(1, &files).exits(1).says("it must be planned before the merge");
    assert!(pipeline.status_of(1).starts_with("error"));
}

#[test]
fn an_author_cannot_apply_their_own_unreviewed_destroy_from_another_pull_request() {
    let pipeline = reader_of_net("tofu", "auto", &uses("host", "input"));
    let net = outputs("first", 1) + "output \"zone\" { value = \"north\" }";
    pipeline.commit(1, &[("net/main.tf", &net), ("app/main.tf", &uses("zone", "input"))]);
    pipeline.change_pull(1, |pull| pull.author = Some("maintainer"));
    pipeline.plan_again(1).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(3).says("because it needs approval");
    let comment = pipeline.comment(1, "plangate-apply");
    let command = comment.lines().find(|line| line.starts_with("/plangate apply")).unwrap();
    let elsewhere = pipeline.says(9, "maintainer", command);
    let run = pipeline.action("issue_comment", &elsewhere, &[("command", "apply")]);
    run.exits(1)
        .says("has the changes of pull request 1, so its author `maintainer` cannot apply it");
    assert!(!pipeline.state().contains("north"));
}
