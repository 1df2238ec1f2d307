//! Whose approval counts, for what, and where the report behind it came from.

use serde_json::{Value, json};

use crate::support::github::Fault;
use crate::support::job::Job;
use crate::support::plans::{self, destroy};
use crate::support::review::Review;

#[test]
fn a_maintainers_approval_turns_it_green_until_it_is_deleted() {
    let review = Review::blocked("");
    let (id, run) = review.says("maintainer", &review.command());
    run.exits(0).never_says("FAKE_SIGNATURE");
    let (status, comment) =
        (review.github.statuses().pop().unwrap(), review.github.only_comment().body);
    assert_eq!(
        (status.state.as_str(), &status.description[..22]),
        ("success", "Approved by maintainer")
    );
    assert!(comment.contains("approved by [`maintainer`]("));
    assert!(comment.contains("`cache.a`"));
    assert!(!comment.contains("/plangate approve"));
    assert!(
        review
            .github
            .state()
            .comments
            .iter()
            .any(|comment| comment.id == id && comment.reactions.contains("eyes"))
    );
    assert!(
        review.github.requests("", "/reactions")[0].at
            < review.github.requests("GET", "/actions/")[0].at
    );
    review.delete(id).exits(3).says("approval needed");
    assert_eq!(review.state(), "failure");
}

#[test]
fn an_approval_that_does_not_count_gets_the_reason() {
    let review = Review::blocked("");
    let command = review.command();
    review.refuses("author", &command, "your own pull request");
    review.refuses("reader", &command, "write access");
    review.refuses("stranger", &command, "write access");
    review.refuses("maintainer", &format!("/plangate approve {}", "0".repeat(32)), "outdated");
    review.refuses("maintainer", &command.replace("approve", "aprove"), "`/plangate approve CODE`");
    review.refuses("maintainer", &command[..30], "whole code");
    for (login, body) in [
        ("helper[bot]", command.clone()),
        ("", command.clone()),
        ("maintainer", format!("> {command}\n\nWhat does this do?")),
    ] {
        let (id, run) = review.says(login, &body);
        assert_eq!((run.code, review.reply_to(id)), (Some(3), String::new()));
    }

    let id = review.github.comment_as("maintainer", &command);
    review.github.state().comments.last_mut().unwrap().edits += 1;
    for _ in 0..2 {
        review.respond(&review.github.comment_event("edited", id)).exits(3).says("approval needed");
    }
    assert!(review.reply_to(id).contains("was edited"));
}

#[test]
fn a_denial_cannot_be_approved() {
    let review = Review::blocked("policy: {rules: [{id: keep, effect: deny, types: [db]}]}");
    let command = review.command();
    review
        .push([destroy("cache.a"), plans::update("db.main", json!({}), json!({"a": 1}))])
        .exits(3)
        .says("denied [keep]");
    assert!(!review.github.only_comment().body.contains("/plangate approve"));
    review.refuses("maintainer", &command, "denied by policy");
}

#[test]
fn a_replan_that_destroys_more_is_blocked_again() {
    let review = Review::blocked("");
    let first = review.command();
    review.says("maintainer", &first).1.exits(0);
    let again = Job::new(
        &review.sandbox,
        &review.github,
        "pull_request",
        &review.github.pull_request_event(1),
    );
    review
        .plan(&again, &plans::with([destroy("cache.a"), destroy("db.main")]))
        .exits(3)
        .says("2 to destroy");
    assert!(review.command() != first);
    review.refuses("admin", &first, "outdated");
    review
        .push([plans::delete("cache.a", json!({"id": "another"}))])
        .exits(3)
        .says("approval needed");
}

#[test]
fn an_approval_survives_what_does_not_touch_the_approved_changes() {
    let replaced = |time: &str, size: u8| {
        let mut entry = plans::replace(
            "db.main",
            json!({"id": "1", "backup": time, "size": 1}),
            json!({"size": size}),
        );
        entry["change"]["after_unknown"] = json!({"id": true, "backup": true});
        entry
    };
    let review = Review::under("");
    review.push([destroy("cache.a"), replaced("10:00", 2)]).exits(3);
    review.says("maintainer", &review.command()).1.exits(0);
    let mut later =
        plans::with([plans::create("note.a", json!({})), replaced("11:00", 2), destroy("cache.a")]);
    later["timestamp"] = json!("2027-01-01T00:00:00Z");
    later["checks"] = plans::tofu("check-failed")["checks"].take();
    review.plan(&Job::for_push(&review.sandbox, &review.github), &later).exits(0);
    review.push([destroy("cache.a"), replaced("11:00", 3)]).exits(3).says("approval needed");
}

#[test]
fn approvals_must_reach_the_count_and_come_from_the_listed_users_or_teams() {
    let review = Review::blocked("approval: {count: 2, from: [Reader, '@acme/dba']}");
    let command = review.command();
    review.refuses("maintainer", &command, "approval.from");
    review.says("reader", &command).1.exits(3).says("approval needed");
    review.says("reader", &command).1.exits(3).says("approval needed");
    assert!(review.github.only_comment_with("1 of 2 approvals"));
    let join = |login: &str, standing| {
        review.github.state().teams.insert(("acme/dba".to_owned(), login.to_owned()), standing)
    };
    join("invited", "pending");
    join("member", "active");
    review.refuses("member", &command, "Members: read");
    review.github.state().comments.retain(|comment| comment.author != "member");
    review.github.state().permissions.insert("members: read");
    review.refuses("invited", &command, "approval.from");
    review.says("member", &command).1.exits(0);

    let solo = Review::blocked("approval: {allow-author: true}");
    solo.says("author", &solo.command()).1.exits(0);
}

#[test]
fn approvals_written_into_a_report_count_for_nothing() {
    let review = Review::under("");
    let job = Job::for_push(&review.sandbox, &review.github);
    let mut report: Value =
        serde_json::from_str(&job.add_report(".", &plans::tofu("lanterns"))).unwrap();
    report["stacks"][0]["approvals"] = json!([{"by": "maintainer", "url": null}]);
    review.sandbox.write(".plangate/report.json", report.to_string());
    job.plangate("publish").exits(3).says("approval needed");
}

#[test]
fn an_approval_never_clears_a_stale_plan_or_outlives_its_policy() {
    let review = Review::blocked("");
    let command = review.command();
    review.github.state().statuses.last_mut().unwrap().description =
        "Stale plan: 1 to destroy".to_owned();
    review.refuses("maintainer", &command, "stale");

    let review = Review::blocked("");
    review.sandbox.configure("policy: {defaults: {destroy: deny}}");
    review.sandbox.merge();
    review.refuses("maintainer", &command, "policy has changed");
}

#[test]
fn a_failure_while_counting_approvals_is_red_until_the_next_command() {
    let review = Review::blocked("");
    let command = review.command();
    review.github.fail("GET", "/permission", 1, Fault::Status(403));
    review.refuses("maintainer", &command, "cannot tell whether");
    let (id, run) = review.says("admin", &command);
    run.exits(0);
    review.github.state().artifacts[0].expired = true;
    review.delete(id).exits(1).says("expired");
    assert_eq!(review.state(), "failure");
}
