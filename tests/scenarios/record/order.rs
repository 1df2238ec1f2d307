//! Applies keep the order of the default branch, whichever job starts first.

use std::process::Stdio;

use super::{runs, status, with_record};
use crate::support::hcl::adds;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Run, wait_until};

#[test]
fn a_destroy_goes_on_if_a_newer_commit_still_wants_it_and_not_if_that_cannot_be_planned() {
    for (later, code, message) in [
        (&*adds("more"), 0, "plangate: applied"),
        ("{", 1, "cannot tell whether the default branch still wants"),
    ] {
        let pipeline = Pipeline::new("tofu", "", &adds("db"));
        pipeline.open(1, &[("app/main.tf", "")]).exits(3);
        pipeline.approve(1);
        let destroy = pipeline.merge(1, Merge::Squash);
        pipeline.commit(2, &[("app/2.tf", later)]);
        pipeline.merge(2, Merge::Squash);
        pipeline.apply(&destroy).exits(code).says(message);
        assert_eq!(pipeline.state().contains("\"db\""), code != 0);
        assert!(!pipeline.state().contains("more"));
    }
}

#[test]
fn a_destroy_is_withdrawn_by_a_moved_block_a_removed_block_or_the_configuration() {
    let moved = "moved {\n from = terraform_data.db\n to = terraform_data.new\n}\n".to_owned()
        + &adds("new");
    let forgotten = "removed {\n from = terraform_data.db\n lifecycle { destroy = false }\n}";
    for (destroy, revert) in [
        (("app/main.tf", &*adds("new")), ("app/main.tf", &*moved)),
        (("app/main.tf", ""), ("app/main.tf", forgotten)),
        (
            (".plangate.yml", "stacks: [{dir: app, destroy: true}]"),
            (".plangate.yml", "stacks: [{dir: app}]"),
        ),
    ] {
        let pipeline = Pipeline::new("terraform", "", &adds("db"));
        pipeline.open(1, &[destroy]).exits(3);
        pipeline.approve(1);
        let push = pipeline.merge(1, Merge::Squash);
        pipeline.commit(2, &[revert]);
        pipeline.merge(2, Merge::Squash);
        pipeline.apply(&push).exits(4).says("keeps `terraform_data.db`");
    }
}

#[test]
fn a_job_that_starts_first_waits_for_the_merge_ahead_of_it() {
    let mut pipeline = with_record("tofu", "apply: {on-stale: replan}");
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    pipeline.open(2, &[("app/2.tf", &adds("two"))]).exits(0);
    let [first, second] = [1, 2].map(|number| pipeline.merge(number, Merge::Squash));
    let queued = pipeline.github.start_run("push", &first);
    pipeline.github.set_run_status(queued, "queued");
    pipeline.sandbox.set("PLANGATE_WAIT", "100");
    let (job, checkout) = pipeline.job("push", &second);
    let log = pipeline.sandbox.outside("second.log");
    let stderr = Stdio::from(std::fs::File::create(&log).unwrap());
    let waiting = job.command("apply --pr").current_dir(checkout).stderr(stderr).spawn().unwrap();
    wait_until("the second job waits", || {
        pipeline.sandbox.read(&log).contains("waiting for the apply")
    });
    pipeline.apply(&first).exits(0);
    pipeline.github.set_run_status(queued, "completed");
    Run::from(waiting.wait_with_output().unwrap()).exits(0).says("1 to add");
    status(&pipeline, "").says("app  live").says("(pull request 2)");
}

#[test]
fn a_running_apply_is_no_alarm_and_no_other_job_starts_beside_it() {
    let pipeline = with_record("tofu", "apply: {on-stale: replan}");
    let slow = runs("slow", "touch $HOME/started; until test -e $HOME/go; do sleep 0.1; done");
    pipeline.open(1, &[("app/1.tf", &slow)]).exits(0);
    let (job, checkout) = pipeline.job("push", &pipeline.merge(1, Merge::Squash));
    pipeline.github.set_run_status(job.run(), "in_progress");
    let running = job.command("apply --pr").current_dir(checkout).spawn().unwrap();
    wait_until("the engine applies", || pipeline.sandbox.outside("started").exists());
    let planned = pipeline.open(2, &[("app/2.tf", &adds("two"))]);
    let applied = pipeline.apply(&pipeline.merge(2, Merge::Squash));
    pipeline.sandbox.write("../go", "");
    Run::from(running.wait_with_output().unwrap()).exits(0);
    planned.exits(0);
    applied.exits(1).says("is still running");
}

#[test]
fn a_commit_that_is_no_longer_on_the_branch_orders_nothing() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.sandbox.git(&["commit", "--quiet", "--amend", "--message", "rewritten"]);
    pipeline.github.state().main = pipeline.sandbox.git(&["rev-parse", "HEAD"]);
    pipeline.sandbox.push("HEAD:refs/heads/main");
    pipeline.commit(1, &[("app/1.tf", &adds("one"))]);
    pipeline.make_test_merge(1);
    pipeline.plan_again(1).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0).says("1 to add");
}

#[test]
fn the_record_is_not_believed_where_a_fresh_plan_says_otherwise() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    let (push, state) = (pipeline.merge(1, Merge::Squash), pipeline.state());
    pipeline.apply(&push).exits(0);
    pipeline.sandbox.write("../state", &state);
    pipeline.apply(&push).exits(1).says("a fresh plan still has its changes");
    assert_eq!(pipeline.state(), state);
}
