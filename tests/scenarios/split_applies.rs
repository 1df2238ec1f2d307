//! Several apply jobs for one merge, each for some of the stacks.

use crate::support::pipeline::{Merge, Pipeline};

const ADDS: &str = "resource \"terraform_data\" \"new\" {}";

#[test]
fn jobs_that_differ_only_in_their_directory_keep_their_own_status_and_comment() {
    let pipeline = Pipeline::new("tofu", "", "");
    pipeline.add_stack("steps", "");
    pipeline.open(1, &[("app/1.tf", ADDS), ("steps/main.tf", crate::apply::THREE_STEPS)]).exits(0);
    pipeline.sandbox.write("../broken", "");
    let push = pipeline.merge(1, Merge::Squash);
    pipeline.run("push", &push, "apply steps --pr").exits(6).says("the apply failed");
    pipeline.run("push", &push, "apply ./app/ --pr").exits(0);
    let status = |context| pipeline.status(push["after"].as_str().unwrap(), context);
    let comments = pipeline.github.own_comments();
    for result in ["plangate: the apply failed", "plangate: applied"] {
        assert!(comments.iter().any(|comment| comment.body.contains(result)), "{comments:#?}");
    }
    assert!(status("plangate/apply: steps/").starts_with("failure"));
    assert!(status("plangate/apply: app/").starts_with("success"));
}

#[test]
fn a_job_whose_stacks_the_merge_does_not_affect_has_nothing_to_apply() {
    let pipeline = Pipeline::new("tofu", "", "");
    pipeline.add_stack("dns", "");
    pipeline.open(1, &[("app/1.tf", ADDS)]).exits(0);
    let push = pipeline.merge(1, Merge::Squash);
    let apply = |choice: &str| pipeline.run("push", &push, &format!("apply {choice} --pr"));
    apply("dns").exits(0).says("nothing to apply");
    apply("--stack dns").exits(0).says("nothing to apply");
    apply("--stack dsn").exits(1).says("no saved plan for the stack `dsn`");
    apply(".github").exits(1).says("has no plan for the selected stacks");
    apply("--stack dns --stack app").exits(0).says("1 to add");
}
