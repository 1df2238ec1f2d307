//! Each condition of an apply before the merge, with only that one missing.

use serde_json::Value;

use super::{applied, assert_status, logged, open_reviewed, pipeline};
use crate::support::github::{Pull, State};
use crate::support::hcl::adds;
use crate::support::pipeline::Pipeline;
use crate::support::{Run, assert_contains};

/// Pull request 1 meets every condition.
fn ready(more_config: &str) -> Pipeline {
    let pipeline = pipeline("tofu", more_config);
    open_reviewed(&pipeline, 1, "new");
    pipeline
}

/// No engine starts and nothing is locked, and the reply says why.
#[track_caller]
fn assert_refused(pipeline: &Pipeline, event: &Value, reason: &str) {
    assert_refused_in(pipeline, event, None, reason);
}

#[track_caller]
fn assert_refused_in(pipeline: &Pipeline, event: &Value, commit: Option<&str>, reason: &str) {
    let sandbox = &pipeline.sandbox;
    let engine = sandbox.script("watched/tofu", "touch $HOME/engine-has-run; exec $REAL \"$@\"");
    let (job, checkout) = pipeline.job("issue_comment", event);
    if let Some(commit) = commit {
        sandbox.git(&["-C", checkout.to_str().unwrap(), "checkout", "--quiet", commit]);
    }
    Run::of(job.command(&format!("apply --pr --engine {engine}")).current_dir(checkout))
        .exits(1)
        .says(reason);
    assert_contains(&pipeline.reply_to(event), &["This job applies nothing"]);
    assert!(!sandbox.outside("engine-has-run").exists(), "{reason}");
    assert_eq!(sandbox.git_in_origin(&["for-each-ref", "refs/plangate"]), "");
}

fn command(pipeline: &Pipeline) -> Value {
    pipeline.says(1, "author", "/plangate apply")
}

#[track_caller]
fn assert_applies(pipeline: &Pipeline) {
    pipeline.order(1, "/plangate apply").exits(0);
    assert_eq!(applied(pipeline), "new");
}

#[test]
fn the_command_must_come_from_a_person_with_write_access() {
    let pipeline = ready("");
    for (login, reason) in [
        ("reader", "needs write access"),
        ("stranger", "needs write access"),
        ("helper[bot]", "not a bot"),
    ] {
        assert_refused(&pipeline, &pipeline.says(1, login, "/plangate apply"), reason);
    }
    let edited = command(&pipeline);
    pipeline.github.state().comments.last_mut().unwrap().edits = 1;
    assert_refused(&pipeline, &edited, "the comment was edited");
    let deleted = command(&pipeline);
    pipeline.github.state().comments.pop();
    assert_refused(&pipeline, &deleted, "was deleted");
    assert_applies(&pipeline);
}

type Case = (fn(&mut State), &'static str);

/// Each case changes what GitHub says, and is taken back before the next.
fn assert_each_is_refused(pipeline: &Pipeline, cases: &[Case]) {
    for (change, reason) in cases {
        let mut state = pipeline.github.state();
        let before = (
            state.pulls.clone(),
            state.reviews.clone(),
            state.statuses.clone(),
            state.events.clone(),
        );
        drop(state);
        let event = command(pipeline);
        change(&mut pipeline.github.state());
        assert_refused(pipeline, &event, reason);
        state = pipeline.github.state();
        (state.pulls, state.reviews, state.statuses, state.events) = before;
        (state.protection, state.check_runs) = Default::default();
    }
}

fn pull(state: &mut State) -> &mut Pull {
    state.pulls.get_mut(&1).unwrap()
}

#[test]
fn the_pull_request_must_be_open_ready_and_from_a_branch_into_the_default_branch() {
    let pipeline = ready("");
    assert_each_is_refused(
        &pipeline,
        &[
            (|state| pull(state).base = Some("release"), "targets `release`"),
            (|state| pull(state).from_fork = true, "comes from a fork"),
            (|state| pull(state).is_draft = true, "is a draft"),
            (|state| pull(state).is_closed_unmerged = true, "the pull request is closed"),
        ],
    );
    assert_applies(&pipeline);
}

#[test]
fn someone_else_must_have_approved_this_very_head() {
    const NONE: &str = "must first approve this pull request in a review";
    const OLD: &str = "no approving review is for the latest commit";
    let pipeline = ready("approval: {allow-author: true}");
    assert_each_is_refused(
        &pipeline,
        &[
            (|state| state.reviews.clear(), NONE),
            (|state| state.reviews[0].author = "author".to_owned(), NONE),
            (|state| state.reviews[0].author = "reader".to_owned(), NONE),
            (|state| state.reviews[0].author = "helper[bot]".to_owned(), NONE),
            (|state| state.reviews[0].state = "COMMENTED", NONE),
            (|state| state.reviews[0].state = "DISMISSED", NONE),
            (
                |state| _ = state.add_review(1, "maintainer", "CHANGES_REQUESTED", ""),
                "`maintainer` has asked for changes",
            ),
            (
                |state| _ = state.add_review(1, "admin", "CHANGES_REQUESTED", ""),
                "`admin` has asked for changes",
            ),
            (|state| state.reviews[0].commit = "c".repeat(40), OLD),
            // The fake's ids are its clock.
            (|state| state.reviews[0].id = state.statuses[0].id - 1, OLD),
            (|state| state.add_event(1, "base_ref_changed"), OLD),
            (|state| state.add_event(1, "head_ref_force_pushed"), OLD),
        ],
    );
    assert_applies(&pipeline);
}

#[test]
fn the_required_reviews_and_checks_must_be_met() {
    const REVIEWS: &str = "the reviews that `main` requires are not all there";
    const CHECKS: &str = "these required checks have not passed on the latest commit: `lint`";
    fn lint(state: &mut State, conclusion: Option<&'static str>) {
        state.protection.checks = vec!["plangate", "lint"];
        state.check_runs.push((state.pulls[&1].head.clone(), "lint", conclusion));
    }
    let pipeline = pipeline("tofu", "");
    pipeline.sandbox.write("CODEOWNERS", "/app/ @dba");
    pipeline.github.state().main = pipeline.sandbox.merge();
    open_reviewed(&pipeline, 1, "new");
    assert_each_is_refused(
        &pipeline,
        &[
            (|state| pull(state).review_decision = Some("REVIEW_REQUIRED"), REVIEWS),
            (|state| state.protection.approvals = 2, REVIEWS),
            (|state| state.protection.code_owners = true, REVIEWS),
            (|state| state.protection.checks = vec!["lint"], CHECKS),
            (|state| state.protection.classic_checks = vec!["lint"], CHECKS),
            (|state| lint(state, None), CHECKS),
            (|state| lint(state, Some("failure")), CHECKS),
        ],
    );
    let mut state = pipeline.github.state();
    lint(&mut state, Some("success"));
    (state.protection.approvals, state.protection.code_owners) = (2, true);
    state.add_review(1, "dba", "APPROVED", "");
    drop(state);
    assert_applies(&pipeline);
}

#[test]
fn every_finding_must_be_approved_under_the_default_branchs_policy() {
    let rule = "policy: {rules: [{id: care, effect: approve, addresses: ['*.new'], approval: {from: [dba]}}]}";
    let pipeline = pipeline("tofu", rule);
    let loosened = (".plangate.yml", super::BEFORE_MERGE);
    pipeline.open(1, &[("app/new.tf", &logged("new")), loosened]).exits(3);
    pipeline.review(1, "maintainer");
    pipeline.says(1, "maintainer", &pipeline.github.approve_command());
    assert_refused(&pipeline, &command(&pipeline), "the plan of `app` still needs approval");
    pipeline.says(1, "dba", &pipeline.github.approve_command());
    assert_applies(&pipeline);
}

#[test]
fn the_default_branch_decides_whether_how_and_from_where_it_is_applied() {
    let pipeline = Pipeline::new("tofu", "apply: {}", "");
    pipeline
        .open(1, &[("app/new.tf", &logged("new")), (".plangate.yml", super::BEFORE_MERGE)])
        .exits(3);
    pipeline.approve(1);
    pipeline.review(1, "maintainer");
    assert_refused(&pipeline, &command(&pipeline), "Merge it to apply its plan");

    let pipeline = ready("stacks: [{dir: app}]");
    assert_refused_in(
        &pipeline,
        &command(&pipeline),
        Some(&pipeline.head(1)),
        "which is not on the default branch",
    );
    let review = pipeline.github.review_event("submitted", pipeline.review(1, "admin"));
    pipeline.run("pull_request_review", &review, "apply --pr").exits(1).says("is not merged");
    assert_each_is_refused(
        &pipeline,
        &[(
            |state| state.plan_run().path = ".github/workflows/own.yml".to_owned(),
            "does not trust",
        )],
    );

    let with_login =
        format!("{}\nstacks: [{{dir: app, env: {{AWS_PROFILE: admin}}}}]", super::BEFORE_MERGE);
    pipeline.open(1, &[(".plangate.yml", &with_login)]).exits(3);
    pipeline.approve(1);
    pipeline.review(1, "maintainer");
    assert_refused(&pipeline, &command(&pipeline), "only the default branch may decide those");
}

#[test]
fn the_plan_must_be_fresh() {
    let on_main = |pipeline: &Pipeline, path, text: &str| {
        pipeline.sandbox.checkout("origin/main");
        pipeline.sandbox.write(path, text);
        pipeline.github.state().main = pipeline.sandbox.merge();
    };
    let pipeline = ready("");
    assert_each_is_refused(
        &pipeline,
        &[
            (|state| drop(state.statuses.pop()), "the plan is still running"),
            (|state| state.statuses[1].state = "error".to_owned(), "the last plan run failed"),
            (
                |state| state.statuses.iter_mut().for_each(|one| one.creator = "author"),
                "has no plan yet",
            ),
        ],
    );
    let early = command(&pipeline);
    let mut state = pipeline.github.state();
    let again =
        state.artifacts.last().map(|one| (one.run, one.name.clone(), one.zip.clone())).unwrap();
    state.add_artifact(again.0, &again.1, again.2);
    drop(state);
    assert_refused(&pipeline, &early, "published after this command");
    on_main(
        &pipeline,
        ".plangate.yml",
        &format!("{}\napproval: {{count: 2}}", super::BEFORE_MERGE),
    );
    assert_refused(&pipeline, &command(&pipeline), "policy has changed since this plan");
    on_main(&pipeline, ".plangate.yml", super::BEFORE_MERGE);
    on_main(&pipeline, "app/new.tf", &adds("other"));
    assert_refused(&pipeline, &command(&pipeline), "conflicts with the default branch");

    let pipeline = ready("");
    on_main(&pipeline, "app/other.tf", &adds("other"));
    assert_refused(&pipeline, &command(&pipeline), "the plan of `app` is stale");
    assert_status(&pipeline, 1, "failure: Stale plan");

    // Only the engine can tell that someone has applied by hand.
    let pipeline = ready("");
    pipeline.sandbox.checkout("origin/main");
    pipeline.sandbox.apply("app", &adds("by_hand"));
    pipeline.order(1, "/plangate apply").exits(4).says("serial");
    assert_eq!(applied(&pipeline), "");
    assert_status(&pipeline, 1, "failure: Stale plan");
    pipeline.sandbox.plangate("status").never_says("lock");
}

#[test]
fn a_base_that_has_moved_in_other_files_is_no_obstacle_even_in_a_shallow_checkout() {
    let pipeline = ready("");
    pipeline.sandbox.checkout("origin/main");
    pipeline.sandbox.write("README.md", "Words.");
    pipeline.github.state().main = pipeline.sandbox.merge();
    let (job, _) = pipeline.job("issue_comment", &command(&pipeline));
    pipeline.sandbox.clone_shallow("main", "shallow");
    Run::of(job.command("apply --pr").current_dir(pipeline.sandbox.outside("shallow"))).exits(0);
    assert_eq!(applied(&pipeline), "new");
}
