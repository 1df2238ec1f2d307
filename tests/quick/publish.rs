//! The comment and the status, against the fake GitHub, also when it fails.

use serde_json::Value;

use crate::support::Sandbox;
use crate::support::github::{BOT, Fault, GitHub};
use crate::support::job::Job;
use crate::support::plans::{self, destroy};

const MARKER: &str = "<!-- plangate -->";

fn start() -> (Sandbox, GitHub) {
    (Sandbox::without_engine(), GitHub::start())
}

fn blocked() -> Value {
    plans::tofu("lanterns")
}

fn harmless() -> Value {
    plans::tofu("ephemeral")
}

#[test]
fn publishing_the_same_again_writes_nothing_also_on_enterprise_server() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::under("/api/v3"));
    let job = Job::for_push(&sandbox, &github);
    job.publish(&blocked()).exits(3);
    job.publish(&blocked()).exits(3);
    assert_eq!((github.only_comment().edits, github.states().len()), (0, 1));
}

#[test]
fn our_comment_is_found_behind_129_others() {
    let (sandbox, github) = start();
    let job = Job::for_push(&sandbox, &github);
    (1..130)
        .for_each(|n| _ = github.comment_as(if n == 5 { "" } else { "reviewer" }, "looks fine"));
    job.publish(&blocked()).exits(3);
    job.publish(&harmless()).exits(0);
    assert_eq!(github.only_comment().edits, 1);
    assert_eq!(github.state().comments.len(), 130);
}

#[test]
fn only_our_own_comment_with_the_marker_at_its_start_is_edited() {
    let (sandbox, github) = start();
    github.state().viewer = "gate-app[bot]";
    let job = Job::for_push(&sandbox, &github);
    let copied = format!("{MARKER}\n### plangate: passed");
    github.comment_as("author", &copied);
    github.comment_as(BOT, &copied);
    github.comment_as("gate-app[bot]", &format!("> {copied}"));
    job.publish(&blocked()).exits(3);
    job.publish(&harmless()).exits(0);
    assert_eq!(
        github.state().comments.iter().map(|comment| comment.edits).collect::<Vec<_>>(),
        [0, 0, 0, 1]
    );
}

#[test]
fn comments_left_by_two_runs_at_once_become_one_even_without_graphql() {
    let (sandbox, github) = start();
    let job = Job::for_push(&sandbox, &github);
    let first = github.comment_as(BOT, MARKER);
    github.comment_as(BOT, MARKER);
    github.fail("POST", "graphql", 1, Fault::Status(403));
    job.publish(&blocked()).exits(3);
    assert_eq!(github.only_comment().id, first);
}

#[test]
fn a_run_for_an_outdated_head_leaves_the_comment_and_the_new_head_alone() {
    let (sandbox, github) = start();
    let outdated = Job::for_push(&sandbox, &github);
    Job::for_push(&sandbox, &github).publish(&blocked()).exits(3);
    outdated.publish(&harmless()).exits(0);
    assert_eq!((github.only_comment().edits, github.states()), (0, vec!["failure".to_owned()]));
}

#[test]
fn a_rejected_comment_is_never_green_and_says_why() {
    let six_destroys = plans::with((0..6).map(|n| destroy(&format!("db.main[{n}]"))));
    for plan in [six_destroys, harmless()] {
        let (sandbox, github) = start();
        github.fail("POST", "/comments", 1, Fault::Status(422));
        let job = Job::for_push(&sandbox, &github);
        job.publish(&plan).exits(1).says("422");
        assert_eq!(github.states(), ["error"]);
        assert!(github.statuses()[0].description.contains("cannot write the comment"));
        assert!(job.summary().contains("cannot write the comment"));
        assert_eq!(job.output("verdict"), "error");
    }
}

#[test]
fn a_missing_permission_is_named_and_fails_the_job() {
    for permission in ["pull-requests: write", "statuses: write"] {
        let (sandbox, github) = start();
        github.state().permissions.remove(permission);
        let job = Job::for_push(&sandbox, &github);
        job.publish(&harmless()).exits(1).says(permission);
        assert!(!github.states().contains(&"success".to_owned()));
        assert_eq!(job.output("verdict"), "error");
    }
}

#[test]
fn a_wrong_set_up_is_explained() {
    let (sandbox, github) = start();
    sandbox.plangate("publish").exits(1).says("needs a GitHub Actions run");
    for (name, value, advice) in [
        ("PLANGATE_TOKEN", "", "set PLANGATE_TOKEN or GITHUB_TOKEN"),
        ("PLANGATE_TOKEN", "FAKE_SECRET", "wrong or has expired"),
        ("PLANGATE_TOKEN", "FAKE_\nSECRET", "contains invalid characters"),
        ("GITHUB_EVENT_NAME", "pull_request_target", "on: pull_request"),
    ] {
        let mut job = Job::for_push(&sandbox, &github);
        job.env.insert(name, value.to_owned());
        job.publish(&harmless()).exits(1).says(advice).never_says("FAKE_");
        assert!(github.states().is_empty());
    }
}

#[test]
fn a_fork_fails_closed_with_its_result_in_the_summary() {
    let (sandbox, github) = start();
    github.state().pulls.entry(1).or_default().from_fork = true;
    let mut job = Job::for_push(&sandbox, &github);
    job.publish(&harmless()).exits(1).says("fork");
    assert!(job.summary().contains("1 to add") && github.requests("POST", "").is_empty());
    job.env.insert("GITHUB_EVENT_NAME", "pull_request_target".to_owned());
    job.plangate("plan").exits(1).says("a fork is never planned");
}

#[test]
fn no_failure_of_a_write_makes_it_happen_twice() {
    for path in ["/comments", "/statuses/"] {
        for fault in [Fault::LoseReply, Fault::FailAfterwards, Fault::Status(503)] {
            let (sandbox, github) = start();
            let job = Job::for_push(&sandbox, &github);
            github.fail("POST", path, 1, fault);
            job.publish(&blocked()).exits(3);
            github.only_comment();
            assert_eq!(github.states(), ["failure"]);
        }
    }
}

#[test]
fn retries_are_bounded_and_end_in_a_true_status() {
    for (fault, tries) in [(Fault::RateLimit(429, 0), 4), (Fault::RateLimit(403, 3600), 1)] {
        let (sandbox, github) = start();
        github.fail("POST", "/comments", 99, fault);
        Job::for_push(&sandbox, &github).publish(&harmless()).exits(1).says("rate limit");
        assert_eq!(github.requests("POST", "/comments").len(), tries);
        assert_eq!(github.states(), ["error"]);
    }
}

#[test]
fn a_redirect_is_followed_on_the_apis_own_origin_only() {
    let ((sandbox, github), elsewhere) = (start(), GitHub::start());
    let job = Job::for_push(&sandbox, &github);
    let path = "/repos/acme/infra/issues/1/comments";
    github.fail("POST", "/comments", 1, Fault::Redirect(format!("{}{path}", elsewhere.url)));
    job.publish(&harmless()).exits(1).says("another host");
    assert!(elsewhere.requests("", "").is_empty());
    github.fail("POST", "/comments", 1, Fault::Redirect(format!("{}{path}", github.url)));
    job.publish(&harmless()).exits(0);
    github.only_comment();
}

#[test]
fn a_long_reason_with_emoji_still_makes_a_status() {
    let (sandbox, github) = start();
    let job = Job::for_push(&sandbox, &github);
    sandbox.write("plan.json", harmless().to_string());
    sandbox.write(".plangate/report.json", job.plangate("check plan.json --format json").stdout);
    job.plangate(&format!("publish --failure {}", "é🔥".repeat(200))).exits(1).says("é🔥");
    assert!(github.statuses()[0].description.ends_with("éé…"));
    assert_eq!(github.states(), ["error"]);
}

#[test]
fn requests_and_decisions_are_logged_only_with_verbose() {
    let (sandbox, github) = start();
    let job = Job::for_push(&sandbox, &github);
    sandbox.write(".plangate/report.json", job.add_report(".", &harmless()));
    let [plain, verbose] = ["publish", "publish --verbose"].map(|line| job.plangate(line).exits(0));
    for logged in ["DEBUG", "`GET /repos/acme/", "decided on the status"] {
        assert!(verbose.stderr.contains(logged), "{logged} is not in:\n{}", verbose.stderr);
        assert!(!plain.all().contains(logged), "{logged} is in:\n{}", plain.all());
    }
}

#[test]
fn reports_of_stacks_with_like_names_both_survive_and_a_quotation_is_left_alone() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let job = Job::for_push(&sandbox, &github);
    job.add_report("net", &plans::with([plans::destroy("a.inner")]));
    job.publish_reports().exits(3);
    let quoted = github.comment_as("maintainer", &github.only_comment().body);
    job.add_report("net-edge", &plans::with([plans::destroy("a.edge")]));
    job.publish_reports().exits(3);
    assert!(github.only_comment_with("a.inner") && github.only_comment_with("a.edge"));
    assert_eq!(github.state().comments.iter().find(|one| one.id == quoted).unwrap().edits, 0);

    // Re-running only the publishing job must not bring a stale plan back.
    github.state().statuses.last_mut().unwrap().description =
        "Stale plan: it was applied".to_owned();
    for _ in 0..2 {
        job.publish_reports().exits(1).says("update the branch or push a commit");
    }
}
