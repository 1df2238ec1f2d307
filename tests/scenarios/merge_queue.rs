//! The merge queue: the combination is judged, and applied once it is merged.

use std::process::Stdio;

use serde_json::Value;

use crate::on_both_engines;
use crate::support::hcl::adds;
use crate::support::pipeline::Pipeline;
use crate::support::{Run, wait_until};

on_both_engines!(
    two_pull_requests_that_destroy_only_together_are_blocked,
    two_pull_requests_that_are_harmless_together_are_both_applied,
);

const TWO_KEEPERS: &str =
    "resource \"terraform_data\" \"db\" { count = local.a || local.b ? 1 : 0 }";

fn head(group: &Value) -> &str {
    group["merge_group"]["head_sha"].as_str().unwrap()
}

/// Queues pull requests 1 and 2, and plans both groups.
fn queue_both(pipeline: &Pipeline, second_exits: i32) -> (Value, Value) {
    let first = pipeline.enqueue(1, None);
    let second = pipeline.enqueue(2, Some(&first));
    pipeline.plan("merge_group", &first).exits(0);
    pipeline.plan("merge_group", &second).exits(second_exits);
    (first, second)
}

fn approve(pipeline: &Pipeline, number: u64, login: &str) -> u64 {
    let comment = pipeline.comment(number, "plangate");
    let command = comment.lines().rfind(|line| line.starts_with("/plangate approve")).unwrap();
    pipeline.github.state().add_comment(number, login, command)
}

fn two_pull_requests_that_destroy_only_together_are_blocked(engine: &'static str) {
    let pipeline = Pipeline::new(engine, "", "");
    pipeline.sandbox.write("vpc/a.tf", "locals { a = true }");
    pipeline.sandbox.write("vpc/b.tf", "locals { b = true }");
    pipeline.add_stack("vpc", TWO_KEEPERS);
    pipeline.open(1, &[("vpc/a.tf", "locals { a = false }")]).exits(0);
    pipeline.open(2, &[("vpc/b.tf", "locals { b = false }")]).exits(0);
    let (first, second) = queue_both(&pipeline, 3);
    assert!(pipeline.status(head(&first), "plangate").starts_with("success"));
    assert!(pipeline.status(head(&second), "plangate").starts_with("failure: Blocked"));
    let comment = pipeline.comment(2, "plangate-queue");
    assert!(comment.contains("terraform_data.db[0]"));
    assert!(comment.contains("update this branch"));
    assert!(!comment.contains("/plangate approve"));

    // Merged past the red status.
    pipeline.apply(&pipeline.dequeue(&[&first, &second])).exits(3).says("approval needed");
    assert!(pipeline.sandbox.read("../vpc.state").contains("\"db\""));
}

fn two_pull_requests_that_are_harmless_together_are_both_applied(engine: &'static str) {
    let code =
        "resource \"terraform_data\" \"each\" {\n count = local.count\n input = local.size\n}";
    let pipeline = Pipeline::new(engine, "apply: {}", "");
    pipeline.sandbox.write("vpc/count.tf", "locals { count = 1 }");
    pipeline.sandbox.write("vpc/size.tf", "locals { size = \"small\" }");
    pipeline.add_stack("vpc", code);
    pipeline
        .open(1, &[("vpc/count.tf", "locals { count = 2 }"), ("app/1.tf", &adds("one"))])
        .exits(0);
    pipeline.open(2, &[("vpc/size.tf", "locals { size = \"large\" }")]).exits(0);
    let (first, second) = queue_both(&pipeline, 0);
    pipeline.apply(&pipeline.dequeue(&[&first])).exits(0);
    assert!(
        pipeline.status_of(2).starts_with("success"),
        "a red status would throw it out of the queue"
    );
    let push = pipeline.dequeue(&[&second]);
    pipeline.apply(&push).exits(0).says("only reviewed changes");
    let state = pipeline.sandbox.read("../vpc.state");
    assert_eq!(state.matches("index_key").count(), 2);
    assert!(!state.contains("small"));
    assert!(pipeline.state().contains("\"one\""));
    assert!(pipeline.status(head(&second), "plangate/apply").starts_with("success"));
    pipeline.apply(&push).exits(0).says("already applied");
}

#[test]
fn approvals_carry_over_and_one_push_may_merge_several() {
    let pipeline = Pipeline::new("tofu", "", "");
    pipeline.sandbox.write("db/a.tf", adds("a"));
    pipeline.sandbox.write("db/b.tf", adds("b"));
    pipeline.add_stack("db", "");
    pipeline
        .open(1, &[("db/a.tf", ""), (".plangate.yml", "approval: {from: [maintainer]}")])
        .exits(3);
    pipeline.open(2, &[("db/b.tf", ""), ("app/2.tf", &adds("two"))]).exits(3);
    approve(&pipeline, 1, "maintainer");
    approve(&pipeline, 2, "author");
    let (first, second) = queue_both(&pipeline, 3);
    let comment = pipeline.comment(2, "plangate-queue");
    assert!(comment.contains("approval for the planned changes to `terraform_data.b`."));
    let approval = approve(&pipeline, 2, "admin");
    pipeline.plan("merge_group", &second).exits(0);
    assert!(pipeline.status(head(&second), "plangate").starts_with("success"));
    assert!(pipeline.comment(2, "plangate-queue").contains("plangate: approved"));

    let push = pipeline.dequeue(&[&first, &second]);
    let edit = |edits| {
        pipeline.github.state().comments.iter_mut().find(|one| one.id == approval).unwrap().edits =
            edits
    };
    edit(1);
    pipeline.apply(&push).exits(3).says("approval for the planned changes to `terraform_data.b`");
    edit(0);
    pipeline.apply(&push).exits(0);
    assert!(!pipeline.sandbox.read("../db.state").contains("terraform_data"));
    assert!(pipeline.state().contains("\"two\""));
    for (number, group) in [(1, &first), (2, &second)] {
        assert!(pipeline.status(head(group), "plangate/apply").starts_with("success"));
        assert!(pipeline.comment(number, "plangate-apply").contains("applied"));
    }
}

#[test]
fn an_approval_outlasts_its_merge_until_that_is_applied_and_applies_keep_their_order() {
    let mut pipeline = Pipeline::new("tofu", "", &adds("old"));
    pipeline.open(1, &[("app/main.tf", "")]).exits(3);
    pipeline.open(2, &[("app/2.tf", &adds("two"))]).exits(0);
    approve(&pipeline, 1, "maintainer");
    let (first, second) = queue_both(&pipeline, 0);
    let earlier = pipeline.dequeue(&[&first]);
    pipeline.plan("merge_group", &second).exits(0);

    pipeline.sandbox.set("PLANGATE_WAIT", "100");
    let (job, checkout) = pipeline.job("push", &pipeline.dequeue(&[&second]));
    let log = pipeline.sandbox.outside("later.log");
    let later = job
        .command("apply --pr")
        .current_dir(checkout)
        .stderr(Stdio::from(std::fs::File::create(&log).unwrap()))
        .spawn()
        .unwrap();
    wait_until("the later run waits", || {
        pipeline.sandbox.read(&log).contains("waiting for the apply")
    });
    pipeline.apply(&earlier).exits(0).says("1 to destroy");
    Run::from(later.wait_with_output().unwrap())
        .exits(0)
        .says("1 to add, 0 to change, 0 to destroy");
    assert!(pipeline.state().contains("\"two\"") && !pipeline.state().contains("\"old\""));
}

#[test]
fn a_late_run_undoes_nothing_and_a_failed_apply_is_not_repeated() {
    let pipeline = Pipeline::new("tofu", "", "");
    pipeline.add_stack("steps", "");
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    pipeline.open(2, &[("app/2.tf", &adds("two"))]).exits(0);
    let (first, second) = queue_both(&pipeline, 0);
    let pushes = [pipeline.dequeue(&[&first]), pipeline.dequeue(&[&second])];
    pipeline.apply(&pushes[1]).exits(0);
    pipeline.open(5, &[("NOTES.md", "")]).exits(0);
    let words = pipeline.enqueue(5, None);
    pipeline.plan("merge_group", &words).exits(0);
    pipeline.apply(&pipeline.dequeue(&[&words])).exits(0).says("nothing to apply");
    pipeline.apply(&pushes[0]).exits(0).says("already applied");
    assert!(pipeline.state().contains("\"one\"") && pipeline.state().contains("\"two\""));

    pipeline.open(3, &[("steps/main.tf", crate::apply::THREE_STEPS)]).exits(0);
    pipeline.open(4, &[("app/4.tf", &adds("four"))]).exits(0);
    let third = pipeline.enqueue(3, None);
    let fourth = pipeline.enqueue(4, Some(&third));
    pipeline.plan("merge_group", &third).exits(0);
    // Two plans of the same code can be the same file if their times are equal, and then count as one.
    std::thread::sleep(std::time::Duration::from_secs(2));
    pipeline.plan("merge_group", &fourth).exits(0);
    pipeline.sandbox.write("../broken", "");
    pipeline.apply(&pipeline.dequeue(&[&third])).exits(6).says("the apply failed");
    pipeline.apply(&pipeline.dequeue(&[&fourth])).exits(1).says("would repeat its changes");
    assert!(pipeline.state().contains("\"four\""));
}

#[test]
fn a_policy_change_ahead_in_the_queue_voids_an_approval_only_if_it_asks_for_other_approvers() {
    let config = |who: &str, more: &str| {
        format!(
            "apply: {{}}\npolicy: {{defaults: {{destroy: {{approval: {{from: [{who}]}}}}{more}}}}}"
        )
    };
    for (changed, code) in [(config("maintainer", ", forget: deny"), 0), (config("dba", ""), 3)] {
        let old = "resource \"terraform_data\" \"old\" {}";
        let pipeline = Pipeline::new("tofu", &config("maintainer", ""), old);
        for (number, file) in [(1, (".plangate.yml", &*changed)), (2, ("app/main.tf", ""))] {
            pipeline.open(number, &[file]).exits(3);
            pipeline.approve(number);
        }
        let first = pipeline.enqueue(1, None);
        let second = pipeline.enqueue(2, Some(&first));
        for group in [&first, &second] {
            pipeline.plan("merge_group", group).exits(0);
        }
        pipeline.apply(&pipeline.dequeue(&[&first])).exits(0);
        let run = pipeline.apply(&pipeline.dequeue(&[&second])).exits(code);
        run.says(if code == 0 { "plangate: applied" } else { "1 approval from `dba`" });
    }
}
