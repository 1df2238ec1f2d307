//! GitHub's own reviews as approvals.

use crate::support::job::Job;
use crate::support::plans::{self, destroy};
use crate::support::review::Review;

const ANY: &str = "approval: {reviews: any}";

#[test]
fn a_review_with_the_code_counts_like_the_comment() {
    for (login, state, body, status, reply) in [
        ("maintainer", "APPROVED", "COMMAND\n\nLooks right.", "success", ""),
        ("maintainer", "COMMENTED", "COMMAND", "success", ""),
        ("maintainer", "APPROVED", "", "failure", ""),
        ("maintainer", "APPROVED", "LGTM COMMAND", "failure", "as its whole first line"),
        ("maintainer", "CHANGES_REQUESTED", "COMMAND", "failure", "asked for changes"),
        ("maintainer", "PENDING", "COMMAND", "failure", "does not count"),
        ("author", "COMMENTED", "COMMAND", "failure", "your own pull request"),
        ("reader", "APPROVED", "COMMAND", "failure", "needs write access"),
        ("helper[bot]", "APPROVED", "COMMAND", "failure", ""),
    ] {
        let review = Review::blocked("");
        let (id, _) = review.reviews(login, state, &body.replace("COMMAND", &review.command()));
        let said = review.reply_to(id);
        assert_eq!(review.state(), status, "{login} {state} {body}");
        assert!(said.contains(reply) && said.is_empty() == reply.is_empty(), "{state}: {said}");
    }
}

#[test]
fn a_dismissal_an_edit_or_a_request_for_changes_takes_an_approval_back() {
    for config in ["", ANY] {
        let review = Review::blocked(config);
        let body = if config == ANY { String::new() } else { review.command() };
        let (id, _) = review.reviews("maintainer", "APPROVED", &body);
        review.reviews("maintainer", "COMMENTED", "One more thought.");
        review.reviews("admin", "CHANGES_REQUESTED", "");
        assert_eq!(review.state(), "success");
        review.github.state().dismiss(id);
        review.respond_to_review("dismissed", id).exits(3);

        review.reviews("maintainer", "APPROVED", &body).1.exits(0);
        let (id, run) = review.reviews("maintainer", "CHANGES_REQUESTED", "");
        run.exits(3);
        review.github.state().dismiss(id);
        review.respond_to_review("dismissed", id).exits(3);
        assert_eq!(review.state(), "failure");
    }
    let review = Review::blocked("");
    let (id, _) = review.reviews("maintainer", "APPROVED", &review.command());
    review.github.state().review(id).is_edited = true;
    review.respond_to_review("edited", id).exits(3);

    let command = review.command();
    review.says("admin", &command).1.exits(0);
    for (state, code) in [("APPROVED", 0), ("CHANGES_REQUESTED", 3)] {
        let (id, run) = review.reviews("admin", state, "");
        run.exits(code);
        review.github.state().dismiss(id);
        review.respond_to_review("dismissed", id).exits(code);
    }
    review.says("admin", &command).1.exits(0);
}

#[test]
fn without_the_code_a_review_counts_only_for_what_was_on_show() {
    let review = Review::blocked(ANY);
    assert!(review.github.only_comment_with("approves the pull request or posts this comment"));
    review.reviews("maintainer", "COMMENTED", "").1.exits(3);
    review.reviews("reader", "APPROVED", "").1.exits(3);
    let (id, run) = review.reviews("maintainer", "APPROVED", "");
    run.exits(0);
    review.push([destroy("cache.a")]).exits(0);
    review.push([destroy("cache.a"), destroy("cache.b")]).exits(3);

    let head = review.github.state().pulls[&1].head.clone();
    review.github.state().review(id).commit = head;
    review.respond_to_review("submitted", id).exits(3);
    assert!(review.reply_to(id).contains("they were not on show when it was given"));
}

#[test]
fn a_review_from_before_the_plan_or_of_an_earlier_plan_of_the_same_commit_does_not_count() {
    let review = Review::under(ANY);
    let job = Job::for_push(&review.sandbox, &review.github);
    review.reviews("maintainer", "APPROVED", "").1.exits(0);
    review.plan(&job, &plans::with([destroy("cache.a")])).exits(3);
    review.reviews("maintainer", "APPROVED", "").1.exits(0);
    let again = Job::new(
        &review.sandbox,
        &review.github,
        "pull_request",
        &review.github.pull_request_event(1),
    );
    review.plan(&again, &plans::with([destroy("cache.b")])).exits(3);
}

#[test]
fn a_status_from_anyone_else_does_not_say_what_was_on_show() {
    let review = Review::blocked(ANY);
    review.github.state().statuses.iter_mut().for_each(|status| status.creator = "author");
    review.reviews("maintainer", "APPROVED", "").1.exits(3);
}

#[test]
fn a_review_keeps_counting_for_a_stack_whose_findings_have_not_changed() {
    let review = Review::under(ANY);
    let push = |in_web: &str| {
        let job = Job::for_push(&review.sandbox, &review.github);
        let reports = [("db", "cache.a"), ("web", in_web)].map(|(dir, address)| {
            (
                format!("{dir}/report.json"),
                job.add_report(dir, &plans::with([destroy(address)])).into_bytes(),
            )
        });
        review.github.upload(job.run(), "plangate-report", &reports);
        job.publish_reports()
    };
    push("cache.b").exits(3);
    review.reviews("maintainer", "APPROVED", "").1.exits(0);
    push("cache.c").exits(3);
    assert!(review.github.only_comment_with("| `db` | approved |"));
    assert!(review.github.only_comment_with("| `web` | **blocked, approval needed** |"));
}
