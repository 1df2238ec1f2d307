//! The locks that an apply before the merge takes, and how they end.

use super::{BEFORE_MERGE, applied, assert_status, logged, open_reviewed, pipeline};
use crate::support::assert_contains;
use crate::support::hcl::adds;
use crate::support::pipeline::{Merge, Pipeline};

/// Pull request 1 is applied, and holds the lock on `app`.
fn locked(more_config: &str) -> Pipeline {
    let pipeline = pipeline("tofu", more_config);
    open_reviewed(&pipeline, 1, "first");
    pipeline.order(1, "/plangate apply").exits(0);
    pipeline
}

#[test]
fn two_pull_requests_that_race_for_a_stack_never_both_apply() {
    let pipeline = pipeline("tofu", "");
    for dir in ["one", "two"] {
        pipeline.add_stack(dir, "");
    }
    // Each waits with its own first stack until both jobs have passed every check.
    let meeting = "case $1 in plan) touch $HOME/${PWD##*/}.here
        for _ in $(seq 300); do [ -e $HOME/one.here -a -e $HOME/two.here ] && break; sleep 0.1; done
        esac; exec $REAL \"$@\"";
    let engine = pipeline.sandbox.script("meeting/tofu", meeting);
    let commands = [(1, "one"), (2, "two")].map(|(number, dir)| {
        let own = [
            (&*format!("{dir}/main.tf"), &*logged(dir)),
            (&format!("app/{dir}.tf"), &logged(&format!("app_{dir}"))),
        ];
        pipeline.open(number, &own).exits(0);
        pipeline.review(number, "maintainer");
        pipeline.says(number, "author", &format!("/plangate apply {dir}"))
    });
    let codes = std::thread::scope(|scope| {
        let jobs = commands.each_ref().map(|event| {
            scope.spawn(|| {
                pipeline.run("issue_comment", event, &format!("apply --pr --engine {engine}"))
            })
        });
        jobs.map(|job| job.join().unwrap().code)
    });
    assert!(
        pipeline.sandbox.outside("one.here").exists()
            && pipeline.sandbox.outside("two.here").exists()
    );
    let (winner, loser) =
        if codes == [Some(0), Some(1)] { ((1, "one"), 2) } else { ((2, "two"), 1) };
    assert_eq!(applied(&pipeline), winner.1, "{codes:?}");
    assert_status(&pipeline, loser, &format!("failure: Locked by pull request {}", winner.0));
    pipeline.order(loser, "/plangate apply").exits(1).says("met a lock of pull request");
    pipeline.order(winner.0, "/plangate apply").exits(0);
}

#[test]
fn others_see_who_holds_the_lock_and_are_told_when_the_merge_releases_it() {
    let pipeline = pipeline("tofu", "");
    pipeline.add_stack("dns", "");
    pipeline.open(2, &[("app/note.tf", "# only a comment")]).exits(0);
    pipeline.open(3, &[("dns/main.tf", &adds("free"))]).exits(0);
    assert_status(&pipeline, 2, "success");
    open_reviewed(&pipeline, 1, "first");
    pipeline.order(1, "/plangate apply").exits(0);
    assert_status(&pipeline, 2, "failure: Locked by pull request 1");
    assert_status(&pipeline, 3, "pending: Ready to apply");
    pipeline.open(4, &[("app/second.tf", &logged("second"))]).exits(3);
    for number in [2, 4] {
        assert_contains(
            &pipeline.comment(number, "plangate"),
            &["Pull request 1 by `author` holds the lock on `app`"],
        );
    }

    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    assert_contains(
        &pipeline.comment(4, "plangate"),
        &["Pull request 1 has been merged", "update the branch"],
    );
    pipeline.update_branch(4).exits(0);
    pipeline.review(4, "maintainer");
    pipeline.order(4, "/plangate apply").exits(0);
    assert_eq!(applied(&pipeline), "first second");
}

#[test]
fn a_merge_releases_the_lock_even_if_no_job_ran() {
    let pipeline = locked("");
    pipeline.merge(1, Merge::Rebase);
    pipeline.night().exits(0);
    open_reviewed(&pipeline, 2, "second");
    pipeline.order(2, "/plangate apply").exits(0);
    assert_eq!(applied(&pipeline), "first second");
}

#[test]
fn a_missed_merge_raises_an_alarm_although_the_live_commit_was_squashed_away() {
    let pipeline = locked("");
    pipeline.merge(1, Merge::Squash);
    pipeline.night().exits(0);
    pipeline.commit(2, &[("app/second.tf", &logged("second"))]);
    pipeline.merge(2, Merge::Squash);
    pipeline.night().exits(5).says("pull request 2");
}

#[test]
fn a_locked_stack_takes_no_other_merge_and_no_recovery() {
    let pipeline = pipeline("tofu", "");
    pipeline.add_stack("dns", "");
    pipeline.open(2, &[("app/second.tf", &logged("second"))]).exits(0);
    pipeline
        .open(1, &[("dns/main.tf", &logged("dns")), ("app/first.tf", &logged("first"))])
        .exits(0);
    pipeline.review(1, "maintainer");
    pipeline.order(1, "/plangate apply dns").exits(0);
    pipeline
        .apply(&pipeline.merge(2, Merge::Squash))
        .exits(1)
        .says("pull request 1 holds the lock on this stack");
    let recovery = pipeline.dispatch("maintainer", &pipeline.plan_recovery(3));
    pipeline
        .action("workflow_dispatch", &recovery, &[("command", "apply")])
        .exits(1)
        .says("holds the lock");
    assert_eq!(applied(&pipeline), "dns");
}

#[test]
fn a_revert_is_planned_and_applied_although_the_diff_is_empty() {
    let pipeline = locked("");
    pipeline.sandbox.checkout(&pipeline.head(1));
    pipeline.sandbox.git(&["revert", "--no-edit", "HEAD"]);
    pipeline.github.push(1, &pipeline.sandbox.git(&["rev-parse", "HEAD"]));
    pipeline.open(1, &[]).exits(3).says("1 to destroy");
    pipeline
        .action("pull_request", &pipeline.github.pull_request_event(1), &[("command", "stacks")])
        .says(r#""stacks":"app""#);
    pipeline.plan_again(1).exits(3);
    pipeline.approve(1);
    pipeline.review(1, "maintainer");
    assert_status(&pipeline, 1, "pending");
    pipeline.order(1, "/plangate apply").exits(0);
    assert!(!pipeline.state().contains("first"));
    assert_status(&pipeline, 1, "success");
}

#[test]
fn a_new_stack_that_was_applied_cannot_be_dropped_in_silence() {
    let pipeline = pipeline("tofu", "");
    let backend = format!(
        "terraform {{\n backend \"local\" {{ path = {:?} }}\n}}",
        pipeline.sandbox.outside("new.state")
    );
    pipeline.open(1, &[("new/backend.tf", &backend), ("new/main.tf", &logged("new"))]).exits(0);
    pipeline.review(1, "maintainer");
    pipeline.order(1, "/plangate apply").exits(0);
    pipeline.sandbox.checkout(&pipeline.head(1));
    pipeline.sandbox.git(&["revert", "--no-edit", "HEAD"]);
    pipeline.github.push(1, &pipeline.sandbox.git(&["rev-parse", "HEAD"]));
    pipeline.open(1, &[]).exits(1).says("was applied to `new`, and no longer has that stack");
    pipeline.order(1, "/plangate unlock new").exits(0);
    pipeline.plan_again(1).exits(0);
}

#[test]
fn closing_keeps_the_lock_and_opens_an_issue_whose_steps_lead_back_to_the_default_branch() {
    let pipeline = locked("");
    pipeline.github.state().permissions.insert("issues: write");
    pipeline.change_pull(1, |pull| pull.is_closed_unmerged = true);
    pipeline
        .action("pull_request", &pipeline.github.pull_request_event(1), &[("command", "closed")])
        .exits(0);
    pipeline.night().exits(0);
    let [issue] = &pipeline.open_issues()[..] else { panic!("{:?}", pipeline.open_issues()) };
    assert_contains(
        issue,
        &["pull request 1 was applied, but not merged", "`app`", "/plangate unlock"],
    );
    pipeline.open(2, &[("app/second.tf", &logged("second"))]).exits(3);
    assert_contains(&pipeline.comment(2, "plangate"), &["closed without being merged"]);

    let by_reader = pipeline.says(1, "reader", "/plangate unlock");
    pipeline
        .action("issue_comment", &by_reader, &[("command", "unlock")])
        .exits(1)
        .says("needs write access");
    pipeline.order(2, "/plangate unlock").exits(1).says("holds no such lock");
    pipeline.order(1, "/plangate unlock").exits(0).says("Unlocked `app`");
    assert_contains(&pipeline.comment(2, "plangate"), &["Pull request 1 was unlocked"]);
    pipeline.plan_again(2).exits(3).says("unlocked without being merged");
    pipeline.night().exits(5).says("unlocked without being merged");
    let history = pipeline
        .sandbox
        .plangate("status --history")
        .says("has changes that were never merged")
        .stdout;
    assert!(
        history.lines().any(|line| line.contains(" unlocked ") && line.contains("by `author`")),
        "{history}"
    );

    let recovery = pipeline.dispatch("maintainer", &pipeline.plan_recovery(3));
    pipeline.action("workflow_dispatch", &recovery, &[("command", "apply")]).exits(0);
    pipeline.night().exits(0);
    assert!(!pipeline.state().contains("first") && pipeline.open_issues().is_empty());
}

#[test]
fn a_terminal_releases_a_lock_and_leaves_the_engines_lock_alone() {
    let pipeline = locked("");
    let (sandbox, state) = (&pipeline.sandbox, pipeline.state());
    let engine_lock = sandbox.write("../.state.lock.info", "held");
    sandbox.git(&["config", "user.name", "On Call"]);
    sandbox.plangate("unlock").exits(1).complains("`--pr N` or `--stack NAME`");
    sandbox.plangate("unlock --pr 2").exits(1).complains("holds no lock");
    sandbox.plangate("unlock --stack dns").exits(1).complains("no such lock on `dns`");
    sandbox.plangate("unlock --stack app").exits(0).says("Unlocked `app`");
    sandbox.plangate("status --history").says("by `On Call`").never_says("holds the lock");
    assert_eq!((sandbox.read(engine_lock), pipeline.state()), ("held".to_owned(), state));
}

#[test]
fn a_rename_does_not_get_past_a_lock() {
    let pipeline = locked("stacks: [{dir: app}]");
    let renamed = format!("{BEFORE_MERGE}\nstacks: [{{dir: app, name: other}}]");
    pipeline.open(2, &[(".plangate.yml", &renamed)]).exits(1);
    assert_contains(&pipeline.comment(2, "plangate"), &["holds the lock on `app`"]);
}

#[test]
fn a_removal_that_was_green_before_the_lock_turns_red_and_cannot_erase_the_lock() {
    let pipeline = pipeline("tofu", "");
    pipeline.add_stack("dns", "");
    pipeline.sandbox.configure(format!("{BEFORE_MERGE}\nstacks: [{{dir: app}}, {{dir: dns}}]"));
    pipeline.github.state().main = pipeline.sandbox.merge();
    pipeline
        .open(2, &[(".plangate.yml", &format!("{BEFORE_MERGE}\nstacks: [{{dir: dns}}]"))])
        .exits(3);
    pipeline.approve(2);
    assert_status(&pipeline, 2, "success");
    open_reviewed(&pipeline, 1, "first");
    pipeline.order(1, "/plangate apply").exits(0);
    assert_status(&pipeline, 2, "failure: Locked by pull request 1");
    pipeline.apply(&pipeline.merge(2, Merge::Squash));
    pipeline.sandbox.plangate("unlock --pr 1").exits(0);
}

#[test]
fn a_merge_group_passes_only_with_the_locks_of_its_own_pull_requests() {
    let pipeline = pipeline("tofu", "policy: {defaults: {destroy: allow}}");
    pipeline.open(2, &[("app/note.tf", "# only a comment")]).exits(0);
    let ahead = pipeline.enqueue(2, None);
    open_reviewed(&pipeline, 1, "first");
    pipeline.order(1, "/plangate apply").exits(0);
    let behind = pipeline.enqueue(1, Some(&ahead));
    pipeline.plan("merge_group", &ahead).exits(3);
    pipeline.plan("merge_group", &behind).exits(0);
}

#[test]
fn a_lock_still_blocks_after_a_switch_to_applying_after_the_merge() {
    let pipeline = locked("");
    pipeline.commit(2, &[(".plangate.yml", "apply: {}")]);
    pipeline.merge(2, Merge::Squash);
    pipeline.open(3, &[("app/second.tf", &adds("b"))]).exits(1).says("`plangate unlock --pr 1`");
    pipeline.plan_again(1).exits(0);
}
