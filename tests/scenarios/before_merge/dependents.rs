//! Stacks that read the outputs which an apply before the merge changes.

use super::{BEFORE_MERGE, assert_status, pipeline};
use crate::support::assert_contains;
use crate::support::hcl::{adds, remote_state};
use crate::support::pipeline::{Merge, Pipeline};

fn host(name: &str) -> String {
    format!("output \"host\" {{ value = \"{name}\" }}")
}

/// The stack `reader` uses the output `host` of `db`.
fn with_reader() -> Pipeline {
    let pipeline = pipeline("tofu", "");
    pipeline.add_stack("db", &host("first"));
    let reads = remote_state(&pipeline.sandbox.outside("db.state"), "");
    pipeline.add_stack(
        "reader",
        &(reads + "resource \"terraform_data\" \"r\" { input = local.db.host }"),
    );
    pipeline
}

#[test]
fn a_dependent_is_planned_again_before_the_merge_or_follows_after_it() {
    let pipeline = pipeline("tofu", "");
    let reads = |output: &str| {
        remote_state(&pipeline.sandbox.outside("db.state"), "")
            + &format!("resource \"terraform_data\" \"r\" {{ input = local.db.{output} }}")
    };
    pipeline.add_stack("db", "output \"host\" { value = \"first\" }");
    pipeline.add_stack("touched", &reads("host"));
    pipeline.add_stack("untouched", &reads("host"));
    let outputs = "output \"host\" { value = \"second\" }\noutput \"port\" { value = \"five\" }";
    pipeline.open(1, &[("db/main.tf", outputs), ("touched/main.tf", &reads("port"))]).exits(0);
    pipeline.review(1, "maintainer");
    pipeline.order(1, "/plangate apply").exits(4).says("so plan it again");
    assert_status(&pipeline, 1, "failure: Stale plan");
    pipeline.replan(1, "/plangate plan").exits(0);
    pipeline.order(1, "/plangate apply").exits(0);
    assert_status(&pipeline, 1, "success");
    assert!(pipeline.sandbox.read("../touched.state").contains("five"));
    pipeline
        .apply(&pipeline.merge(1, Merge::Squash))
        .exits(0)
        .says("a new plan waits")
        .says("untouched: 0 to add, 1 to change");
}

#[test]
fn a_dependent_without_changes_is_not_green_once_the_output_that_it_reads_is_new() {
    let pipeline = with_reader();
    for (file, code, command) in
        [("reader/more.tf", adds("more"), "reader"), ("db/main.tf", host("second"), "db")]
    {
        pipeline.open(1, &[(file, &code)]).exits(0);
        pipeline.review(1, "maintainer");
        // The record has its times in whole seconds.
        std::thread::sleep(std::time::Duration::from_secs(1));
        pipeline.order(1, &format!("/plangate apply {command}")).exits(0);
    }
    assert_status(&pipeline, 1, "failure: Stale plan");
    assert_contains(&pipeline.comment(1, "plangate"), &["`db` has been applied with new outputs"]);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).says("a new plan waits");
}

#[test]
fn a_dependent_follows_when_the_queue_merges_several_pull_requests_at_once() {
    let pipeline = with_reader();
    pipeline.open(1, &[("db/main.tf", &host("second"))]).exits(0);
    pipeline.review(1, "maintainer");
    pipeline.order(1, "/plangate apply").exits(0);
    pipeline.open(2, &[("README.md", "a typo")]).exits(0);
    let first = pipeline.enqueue(1, None);
    let second = pipeline.enqueue(2, Some(&first));
    pipeline.plan("merge_group", &second).exits(0);
    pipeline.apply(&pipeline.dequeue(&[&first, &second])).says("a new plan waits");
}

#[test]
fn a_stack_cannot_wait_for_new_outputs_while_its_env_changes() {
    let pipeline = with_reader();
    let config = format!(
        "{BEFORE_MERGE}\ndiscover: true\nstacks: [{{dir: reader, env: {{AWS_PROFILE: admin}}}}]"
    );
    let files = [
        (".plangate.yml", &*config),
        ("db/more.tf", "output \"port\" { value = 5 }"),
        ("reader/more.tf", "output \"port\" { value = local.db.port }"),
    ];
    pipeline.open(1, &files).exits(1).says("changes its environment, `env`");
}
