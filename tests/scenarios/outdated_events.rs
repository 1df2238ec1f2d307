//! A run's event and its test merge may be out of date: the base has changed, or the pull request is closed.

use crate::support::Run;
use crate::support::github::Pull;
use crate::support::job::Job;
use crate::support::pipeline::{Merge, Pipeline};

const DATABASE: &str = "resource \"terraform_data\" \"db\" {}";
const ADDS: &str = "resource \"terraform_data\" \"new\" {}";

/// Pull request 1 destroys the database. Pull request 2 is stacked on it, and only adds a note.
fn stacked_on_a_destroy() -> Pipeline {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    pipeline.commit(1, &[("app/main.tf", "")]);
    let head = pipeline.head(1);
    pipeline.change_pull(2, |pull| *pull = Pull { head, base: Some("pull-1"), ..Pull::default() });
    pipeline.commit(2, &[("NOTES.md", "")]);
    pipeline
}

#[test]
fn a_stacked_destroy_stays_red_when_the_base_changes_and_the_test_merge_does_not() {
    let pipeline = stacked_on_a_destroy();
    pipeline.make_test_merge(2);
    pipeline.plan_again(2).exits(3).says("terraform_data.db");
    pipeline.change_pull(2, |pull| pull.base = None);
    pipeline.plan_again(2).exits(3).says("terraform_data.db");
    assert!(pipeline.status_of(2).starts_with("failure: Blocked"));
}

#[test]
fn a_test_merge_with_commits_that_would_not_be_merged_is_red_until_the_branch_is_updated() {
    let pipeline = stacked_on_a_destroy();
    // The old base has taken the destroy back, but pull request 2 still has it.
    pipeline.commit(1, &[("app/main.tf", DATABASE)]);
    pipeline.make_test_merge(2);
    pipeline.change_pull(2, |pull| pull.base = None);
    pipeline.plan_again(2).exits(1).says("is not on `main`").says("update the branch");
    assert!(pipeline.status_of(2).starts_with("error"));
    pipeline.update_branch(2).exits(3).says("terraform_data.db");
}

#[test]
fn a_checkout_without_the_latest_commit_is_never_green() {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    pipeline.commit(1, &[("NOTES.md", "")]);
    pipeline.make_test_merge(1);
    let earlier_merge = pipeline.github.state().pulls[&1].test_merge.clone();
    pipeline.commit(1, &[("app/main.tf", "")]);
    let default_branch = Some(pipeline.github.state().main.clone());
    for checkout in [earlier_merge, default_branch] {
        pipeline.change_pull(1, |pull| pull.test_merge = checkout);
        pipeline.plan_again(1).exits(1).says("is neither the pull request's latest commit");
        assert!(pipeline.status_of(1).starts_with("error"));
    }
}

#[test]
fn the_test_merge_of_a_commit_that_a_force_push_has_dropped_is_never_green() {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    pipeline.commit(1, &[("app/main.tf", "")]);
    let destroys = pipeline.head(1);
    pipeline.commit(1, &[("app/main.tf", DATABASE)]);
    pipeline.make_test_merge(1);
    pipeline.github.push(1, &destroys);
    let (job, checkout) = pipeline.job("pull_request", &pipeline.github.pull_request_event(1));
    pipeline.sandbox.git(&["-C", checkout.to_str().unwrap(), "fetch", "--quiet", "--unshallow"]);
    Run::of(job.command("plan --publish").current_dir(checkout)).exits(1).says("is neither");
}

#[test]
fn a_wrong_checkout_is_red_also_when_the_latest_commit_cannot_be_fetched() {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    let default_branch = Some(pipeline.github.state().main.clone());
    pipeline.github.push(1, &"e".repeat(40));
    pipeline.change_pull(1, |pull| pull.test_merge = default_branch);
    pipeline.plan_again(1).exits(1).says("is neither the pull request's latest commit");
    assert!(pipeline.status_of(1).starts_with("error"));
}

#[test]
fn a_workflow_may_commit_on_top_of_the_test_merge() {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    pipeline.commit(1, &[("app/new.tf", ADDS)]);
    pipeline.make_test_merge(1);
    let (job, checkout) = pipeline.job("pull_request", &pipeline.github.pull_request_event(1));
    let path = checkout.to_str().unwrap();
    pipeline.sandbox.git(&["-C", path, "commit", "--quiet", "--allow-empty", "--message=format"]);
    Run::of(job.command("plan --publish").current_dir(checkout)).exits(0).says("1 to add");
}

#[test]
fn merges_to_other_stacks_since_the_test_merge_do_not_disturb_it() {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    pipeline.commit(1, &[("app/new.tf", ADDS)]);
    pipeline.make_test_merge(1);
    pipeline.sandbox.checkout("origin/main");
    pipeline.add_stack("later", DATABASE);
    pipeline.plan_again(1).exits(0).says("1 to add").never_says("later");
}

#[test]
fn a_run_from_before_a_change_of_base_gives_no_verdict_for_the_new_base() {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    pipeline.sandbox.push("HEAD:refs/heads/release");
    pipeline.change_pull(1, |pull| (pull.base, pull.head) = (Some("release"), "HEAD".to_owned()));
    pipeline.commit(1, &[("app/new.tf", ADDS)]);
    let earlier = pipeline.github.pull_request_event(1);
    pipeline.change_pull(1, |pull| pull.base = None);
    pipeline.plan("pull_request", &earlier).exits(1).says("now targets `main`");
    assert!(pipeline.status_of(1).starts_with("error"));
}

#[test]
fn a_run_for_a_closed_pull_request_changes_nothing() {
    let pipeline = Pipeline::new("tofu", "apply: {}", DATABASE);
    pipeline.open(1, &[("app/new.tf", ADDS)]).exits(0);
    // A re-run keeps this event, in which the pull request is still open.
    let before_the_merge = pipeline.github.pull_request_event(1);
    let push = pipeline.merge(1, Merge::Squash);
    let changes_nothing = || {
        let on_show = || (pipeline.comment(1, "plangate"), pipeline.github.statuses().len());
        let reviewed = on_show();
        for event in [&pipeline.github.pull_request_event(1), &before_the_merge] {
            pipeline.plan("pull_request", event).exits(0);
            let run = pipeline.run("pull_request", event, "plan --publish").exits(0);
            run.never_says("tofu plan").complains("is closed");
            assert_eq!(on_show(), reviewed);
        }
    };
    changes_nothing();
    pipeline.apply(&push).exits(0).says("1 to add");
    changes_nothing();
}

#[test]
fn a_run_that_a_merge_overtakes_ends_its_status_and_leaves_the_comment_alone() {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    pipeline.open(1, &[("app/new.tf", ADDS)]).exits(0);
    let reviewed = pipeline.comment(1, "plangate");
    let (job, checkout) = pipeline.job("pull_request", &pipeline.github.pull_request_event(1));
    let step = |arguments| Run::of(job.command(arguments).current_dir(&checkout));
    step("publish --pending").exits(0);
    step("plan -- -destroy").exits(3);
    pipeline.change_pull(1, |pull| pull.is_closed_unmerged = true);
    step("publish").exits(3).says("approval needed");
    assert!(pipeline.status_of(1).starts_with("failure"));
    assert_eq!(pipeline.comment(1, "plangate"), reviewed);
}

#[test]
fn the_publishing_job_of_a_matrix_goes_on_only_if_its_run_began_before_the_merge() {
    let pipeline = Pipeline::new("tofu", "", DATABASE);
    pipeline.commit(1, &[("app/new.tf", ADDS)]);
    let event = pipeline.github.pull_request_event(1);
    let downloads_shards = |job: &Job| {
        Run::of(job.command("action start").env("PLANGATE_INPUT_COMMAND", "publish")).exits(0);
        job.outputs().iter().any(|(name, _)| name == "download")
    };
    let (overtaken, _) = pipeline.job("pull_request", &event);
    overtaken.plangate("publish --pending").exits(0);
    pipeline.change_pull(1, |pull| pull.is_closed_unmerged = true);
    assert!(downloads_shards(&overtaken));
    assert!(!downloads_shards(&pipeline.job("pull_request", &event).0));
}
