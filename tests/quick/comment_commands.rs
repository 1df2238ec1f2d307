//! Commands as people really type them, and as GitHub really delivers them.

use crate::support::github::Fault;
use crate::support::plans::{self, destroy};
use crate::support::review::Review;

fn blocked() -> Review {
    let review = Review::blocked("");
    review.sandbox.push("HEAD:refs/pull/1/head");
    review
}

/// Its approval is deleted, and the run for that has not happened. Returns that run's event.
fn approved_and_taken_back() -> (Review, serde_json::Value) {
    let review = blocked();
    let (id, run) = review.says("maintainer", &review.command());
    run.exits(0);
    let event = review.github.comment_event("deleted", id);
    review.github.state().comments.retain(|comment| comment.id != id);
    (review, event)
}

#[test]
fn only_a_real_edit_voids_an_approval_whatever_its_timestamps_say() {
    for (seconds, edits, state) in [(1, 0, "success"), (1, 1, "failure"), (0, 1, "failure")] {
        let review = blocked();
        let id = review.github.comment_as("maintainer", &review.command());
        let mut github = review.github.state();
        let comment = github.comments.last_mut().unwrap();
        (comment.updated_after, comment.edits) = (Some(seconds), edits);
        drop(github);
        review.respond(&review.github.comment_event("created", id));
        assert_eq!(review.state(), state, "{seconds} s, {edits} edits");
        assert_eq!(review.reply_to(id).contains("was edited"), edits > 0);
    }
}

#[test]
fn any_later_command_notices_a_deleted_approval() {
    for (login, body) in
        [("stranger", "/plangate plan"), ("author", "/plangate plan"), ("author", "/plangate help")]
    {
        let (review, _) = approved_and_taken_back();
        review.says(login, body);
        assert_eq!(review.state(), "failure", "{login}: {body}");
    }
    let (review, _) = approved_and_taken_back();
    review.github.state().artifacts[0].expired = true;
    review.says("stranger", "/plangate").1.exits(1).says("expired");
    assert_eq!(review.state(), "failure");
}

#[test]
fn a_deleted_approval_ends_the_green_whichever_request_keeps_failing() {
    for path in ["/pulls/1", "/commits/", "/actions/runs/", "/issues/1/comments"] {
        let (review, deletion) = approved_and_taken_back();
        review.github.fail("GET", path, 99, Fault::RateLimit(502, 0));
        review.respond(&deletion).exits(1).says("502");
        assert_eq!(review.state(), "failure", "{path}");
    }
}

#[test]
fn a_deleted_approval_ends_the_green_with_no_comment_and_no_answer_from_rest_or_git() {
    let (review, deletion) = approved_and_taken_back();
    review.sandbox.push(":refs/pull/1/head");
    review.github.state().comments.clear();
    review.github.fail("GET", "/pulls/1", 99, Fault::RateLimit(502, 0));
    review.respond(&deletion).exits(1).says("502");
    assert_eq!(review.state(), "failure");
}

#[test]
fn an_approval_that_is_deleted_while_a_plan_is_published_does_not_leave_it_green() {
    let review = blocked();
    let (id, _) = review.says("maintainer", &review.command());
    review.github.state().deleted_at_next_status = Some(id);
    review.push([destroy("cache.a")]).exits(3).says("approval needed");
    assert_eq!(review.state(), "failure");
    assert!(review.github.only_comment_with("/plangate approve"));
}

#[test]
fn a_failure_to_count_leaves_alone_a_green_that_rests_on_no_approval() {
    let review = Review::under("");
    review.plan(
        &crate::support::job::Job::for_push(&review.sandbox, &review.github),
        &plans::tofu("ephemeral"),
    );
    review.github.state().artifacts[0].expired = true;
    review.says("stranger", "/plangate");
    assert_eq!(review.state(), "success");
}

#[test]
fn a_command_counts_or_gets_a_reply_that_says_what_to_type() {
    let review = blocked();
    let command = review.command();
    for typed in ["**COMMAND**", "\u{200b}COMMAND", "_COMMAND_."] {
        let (id, run) = review.says("maintainer", &typed.replace("COMMAND", &command));
        run.exits(0);
        review.delete(id).exits(3).says("approval needed");
    }
    for typed in ["LGTM COMMAND", "> COMMAND", "/plangate help"] {
        let (id, _) = review.says("maintainer", &typed.replace("COMMAND", &command));
        assert!(review.reply_to(id).contains("`/plangate approve CODE`"), "{typed}");
        assert_eq!(review.state(), "failure");
    }
}

#[test]
fn a_command_whose_run_was_displaced_is_answered_by_the_next_run() {
    let review = blocked();
    review.github.state().permissions.insert("actions: write");
    let own = review.github.comment_as("author", &review.command());
    review.github.comment_as("author", "/plangate plan");
    for _ in 0..2 {
        review.says("maintainer", "/plangate help");
    }
    assert!(review.reply_to(own).contains("your own pull request"));
    assert_eq!(review.github.requests("POST", "/rerun").len(), 1);
}
