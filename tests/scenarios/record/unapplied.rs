//! Merged but not live: who is told, and when there is no alarm.

use serde_json::json;

use super::{status, with_record};
use crate::apply::THREE_STEPS;
use crate::support::hcl::adds;
use crate::support::pipeline::Merge;
use crate::support::{Run, assert_contains};

#[test]
fn github_is_asked_only_when_the_record_is_behind_and_a_run_to_come_is_no_alarm() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.github.state().requests.clear();
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    assert!(pipeline.github.requests("GET", "/actions/runs").is_empty());
    let run = pipeline.github.start_run("push", &pipeline.merge(1, Merge::Rebase));
    pipeline.commit(2, &[("app/2.tf", &adds("two"))]);
    pipeline.make_test_merge(2);
    for (run_status, night, plan) in
        [("queued", 0, 0), ("waiting", 0, 0), ("in_progress", 0, 0), ("completed", 5, 3)]
    {
        pipeline.github.set_run_status(run, run_status);
        pipeline.night().exits(night);
        let says_so = pipeline.plan_again(2).exits(plan).all().contains("from pull request 1");
        assert_eq!(says_so, plan != 0);
    }

    // Another workflow's run applies nothing, and a job that cannot ask assumes the worst.
    pipeline.github.set_run_status(run, "in_progress");
    pipeline.github.state().permissions.remove("actions: read");
    pipeline.plan_again(2).exits(3).says("the job needs `actions: read`");
    pipeline.github.state().permissions.insert("actions: read");
    pipeline.github.state().runs.get_mut(&run).unwrap().path =
        ".github/workflows/lint.yml".to_owned();
    pipeline.plan_again(2).exits(3).says("from pull request 1");
}

#[test]
fn a_new_stack_whose_apply_is_waiting_is_no_alarm_after_another_merge() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.commit(
        1,
        &[("dns/main.tf", &format!("{}\n{}", super::backend(&pipeline, "dns"), adds("zone")))],
    );
    let run = pipeline.github.start_run("push", &pipeline.merge(1, Merge::Squash));
    pipeline.github.set_run_status(run, "waiting");
    pipeline.commit(2, &[("README.md", "")]);
    pipeline.merge(2, Merge::Squash);
    pipeline.night().exits(0);
    pipeline.github.set_run_status(run, "completed");
    pipeline.night().exits(5).says("are not live in `dns`");
}

#[test]
fn a_merge_that_someone_applied_by_hand_is_up_to_date() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    pipeline.merge(1, Merge::Squash);
    pipeline.sandbox.in_engine("app", "apply -auto-approve");
    pipeline.night().exits(0);
    pipeline.open(2, &[("app/2.tf", &adds("two"))]).exits(0).never_says("unapplied-changes");

    // Only a plan can tell, so `status` says that the stack is behind until a recovery plan settles it.
    status(&pipeline, "").says("app  behind");
    let fingerprint = pipeline.plan_recovery(0);
    pipeline
        .run("workflow_dispatch", &pipeline.dispatch("author", &fingerprint), "apply --pr")
        .exits(0);
    status(&pipeline, "").says("app  live");
}

#[test]
fn a_failed_apply_and_the_stack_that_it_holds_back_are_alarms_and_are_in_the_nightly_summary() {
    let pipeline =
        with_record("tofu", "apply: {}\ndiscover: true\nstacks: [{dir: app, depends-on: []}]");
    pipeline.sandbox.configure("apply: {}\nstacks: [{dir: app, depends-on: [net]}, {dir: net}]");
    pipeline.add_stack("net", "");
    pipeline.open(1, &[("net/main.tf", THREE_STEPS), ("app/1.tf", &adds("one"))]).exits(0);
    pipeline.sandbox.write("../broken", "");
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(6).says("`app` is held back");
    pipeline.github.state().permissions.insert("issues: write");
    let (job, checkout) = pipeline.job("schedule", &json!({}));
    Run::of(job.command("drift --publish").current_dir(checkout)).exits(5);
    assert_contains(
        &job.summary(),
        &[
            "| `app` | **behind** |",
            "| `net` | **failed** |",
            "merged but not live: pull request 1",
        ],
    );
    assert_eq!(pipeline.open_issues().len(), 2);
    pipeline.open(2, &[("app/2.tf", &adds("two"))]).exits(3).says("from pull request 1");
}

#[test]
fn an_approval_holds_when_its_finding_is_gone_by_the_merge() {
    let pipeline = with_record("tofu", "apply: {on-stale: replan}");
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    let missed = pipeline.merge(1, Merge::Squash);
    pipeline.open(2, &[("app/main.tf", "")]).exits(3).says("[unapplied-changes]");
    pipeline.approve(2);
    pipeline.apply(&missed).exits(0);
    pipeline
        .apply(&pipeline.merge(2, Merge::Squash))
        .exits(0)
        .says("0 to add, 0 to change, 1 to destroy");
}

#[test]
fn a_lowered_or_waived_rule_raises_no_alarm() {
    let waiver =
        "waivers: [{rule: unapplied-changes, stacks: [app], reason: frozen, expires: 2999-01-01}]";
    for (policy, outcome) in
        [("defaults: {unapplied-changes: warn}", "warning"), (waiver, "waived")]
    {
        let pipeline = with_record("tofu", &format!("policy: {{{policy}}}"));
        pipeline.commit(1, &[("app/1.tf", &adds("one"))]);
        pipeline.merge(1, Merge::Squash);
        pipeline.night().exits(0);
        pipeline
            .open(2, &[("app/2.tf", &adds("two"))])
            .exits(0)
            .says(&format!("{outcome} [unapplied-changes]"));
    }
}
