//! `/plangate plan STACK -replace=ADDRESS` and `-target=ADDRESS`.

use crate::before_merge::{applied, assert_status, logged, pipeline};
use crate::on_both_engines;
use crate::support::assert_contains;
use crate::support::hcl::adds;
use crate::support::pipeline::{Merge, Pipeline};

on_both_engines!(a_replacement_is_gated_and_applied_like_any_other);

const SERVERS: &str =
    "resource \"terraform_data\" \"Server\" { for_each = toset([\"a b\", \"$(touch pwned)\"]) }";

fn a_replacement_is_gated_and_applied_like_any_other(engine: &'static str) {
    let pipeline = Pipeline::new(engine, "apply: {}", SERVERS);
    pipeline.add_stack("dns", "");
    pipeline.open(1, &[("app/note.tf", "# only a comment")]).exits(0);
    for (command, message) in [
        (
            "app -replace=terraform_data.Sever",
            "the plan replaces nothing at `terraform_data.Sever`",
        ),
        ("app -target=module.gone", "the plan has nothing at `module.gone`"),
        ("dns -replace=a.b", "this pull request does not affect `dns`"),
    ] {
        pipeline.replan(1, &format!("/plangate plan {command}")).exits(1).says(message);
        assert_status(&pipeline, 1, "error");
    }
    for (command, reply) in [
        ("plan -replace=a.b", "need a stack"),
        ("plan -p ap", "Did you mean `app`?\n"),
        ("plan -d .", "no stack fits"),
        ("plan -p app -- -var a=b", "The only flags of the engine"),
        ("apply app -target=a.b", "takes no flags of the engine"),
        ("state rm a.b", "push a `removed`"),
    ] {
        let said = pipeline.command(1, "author", &format!("/plangate {command}")).1;
        assert_contains(&(said + "\n"), &[reply]);
    }
    let flags = r#"-replace='terraform_data.Server["a b"]' -replace=terraform_data.Server["$(touch pwned)"]"#;
    pipeline
        .replan(1, &format!("/plangate plan -p app -- {flags}"))
        .exits(3)
        .says("2 are replacements");
    assert_contains(
        &pipeline.comment(1, "plangate"),
        &[r#"planned with `-replace=terraform_data.Server["a b"]`"#],
    );
    pipeline.replan(1, "/plangate plan").exits(0).says("no changes");

    pipeline.replan(1, &format!("/plangate plan app {flags}")).exits(3);
    pipeline.approve(1);
    let before = pipeline.state();
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0).says("2 are replacements");
    assert_ne!(pipeline.state(), before);
}

#[test]
fn a_targeted_plan_never_turns_the_status_green() {
    let both = [("app/new.tf", logged("one") + &logged("two"))];
    let both = both.each_ref().map(|(path, code)| (*path, code.as_str()));
    let after_merge = Pipeline::new("tofu", "apply: {}", "");
    after_merge.open(1, &both).exits(0);
    after_merge.replan(1, "/plangate plan app -target=terraform_data.one").says("1 to add");
    after_merge.command(1, "maintainer", "/plangate help");
    assert_status(&after_merge, 1, "failure: Blocked, a targeted plan cannot be merged");

    let pipeline = pipeline("tofu", "");
    pipeline.open(1, &both).exits(0);
    pipeline.review(1, "maintainer");
    let by_workflow = [("engine-args", "-target=terraform_data.absent")];
    pipeline.action("pull_request", &pipeline.github.pull_request_event(1), &by_workflow);
    assert_status(&pipeline, 1, "failure: Blocked, a targeted plan");
    pipeline.replan(1, "/plangate plan app -target=terraform_data.two").exits(0);
    assert_contains(&pipeline.comment(1, "plangate"), &["does not turn the status green"]);
    pipeline.order(1, "/plangate apply").exits(0);
    assert_eq!(applied(&pipeline), "two");
    assert_status(&pipeline, 1, "failure: Blocked, a targeted plan");
    pipeline.replan(1, "/plangate plan").exits(0);
    pipeline.order(1, "/plangate apply").exits(0);
    assert_eq!(applied(&pipeline), "two one");
    assert_status(&pipeline, 1, "success");
}

#[test]
fn a_targeted_recovery_makes_no_commit_live_and_clears_no_alarm() {
    let pipeline = Pipeline::new("tofu", "apply: {}", &adds("old"));
    pipeline.open(1, &[("app/new.tf", &(logged("one") + &logged("two")))]).exits(0);
    let (broken, merge) =
        (pipeline.sandbox.write("../broken", ""), pipeline.merge(1, Merge::Squash));
    pipeline.apply(&merge).exits(6);
    std::fs::remove_file(broken).unwrap();
    let recover = |flags: &str| {
        pipeline
            .plan(
                "issue_comment",
                &pipeline.says(1, "author", &format!("/plangate plan app {flags}")),
            )
            .exits(3);
        let plan = pipeline.comment(1, "plangate-recovery");
        let command = plan.lines().find(|line| line.starts_with("/plangate apply")).unwrap();
        pipeline
            .action(
                "issue_comment",
                &pipeline.says(1, "maintainer", command),
                &[("command", "apply")],
            )
            .exits(0);
    };
    recover("-target=terraform_data.one");
    assert_eq!(applied(&pipeline), "one");
    pipeline.sandbox.plangate("status").says("app  failed");
    pipeline.night().exits(5).says("are not live in `app`");
    for context in ["plangate/apply", "plangate/apply/app"] {
        assert!(pipeline.status(merge["after"].as_str().unwrap(), context).starts_with("failure"));
    }
    let by_hand = pipeline.dispatch("author", "");
    pipeline
        .run("workflow_dispatch", &by_hand, "plan -- -target terraform_data.one")
        .says("planned with");
    recover("");
    pipeline.night().exits(0);
}
