//! An apply marks the other pull requests on its stacks as stale, and tells them what works.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::support::assert_contains;
use crate::support::github::{BOT, Fault};
use crate::support::hcl::adds;
use crate::support::pipeline::{Merge, Pipeline};

/// Pull requests 1 and 2 each add a resource to `app`, and both are green.
fn two_on_one_stack() -> Pipeline {
    let pipeline = Pipeline::new("tofu", "", &adds("kept"));
    pipeline.github.state().permissions.insert("actions: write");
    for (number, name) in [(1, "mine"), (2, "theirs")] {
        pipeline.commit(number, &[(&format!("app/{name}.tf"), &adds(name))]);
        pipeline.make_test_merge(number);
        pipeline.plan_again(number).exits(0);
    }
    pipeline
}

#[test]
fn a_stale_comment_has_one_verdict_and_advice_that_works() {
    let pipeline = two_on_one_stack();
    let first_run = pipeline.github.pull_request_event(1);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(0);
    let comment = pipeline.comment(1, "plangate");
    assert_contains(
        &comment,
        &["### plangate: stale plan", "update the branch", "+ terraform_data.mine"],
    );
    for outdated in ["passed", "fresh", "/plangate plan"] {
        assert!(!comment.contains(outdated), "{comment}");
    }

    let (_, reply) = pipeline.command(1, "author", "/plangate plan");
    assert!(reply.contains("`main` has changed") && reply.contains("Update the branch"), "{reply}");
    assert!(pipeline.github.requests("POST", "/rerun").is_empty());

    // Re-run by hand, the old test merge lacks `theirs`, and nobody wrote that destroy.
    pipeline.plan("pull_request", &first_run).exits(4).says("Update the pull request's branch");
    let comment = pipeline.comment(1, "plangate");
    assert!(
        !comment.contains("terraform_data.theirs") && !comment.contains("destroy"),
        "{comment}"
    );
    assert_eq!(pipeline.status_of(1), "failure: Stale plan");

    pipeline.update_branch(1).exits(0).says("1 to add, 0 to change, 0 to destroy");
    assert!(!pipeline.comment(1, "plangate").contains("stale"));
}

#[test]
fn the_plan_command_re_runs_a_plan_whose_code_is_current_while_github_allows_it() {
    let pipeline = two_on_one_stack();
    pipeline.sandbox.checkout("origin/main");
    pipeline.add_stack("elsewhere", "");
    pipeline.github.fail("POST", "/rerun", 1, Fault::LoseReply);
    assert_eq!(pipeline.command(1, "author", "/plangate plan").1, "");
    assert_eq!(pipeline.github.requests("POST", "/rerun").len(), 1);
    assert!(pipeline.command(1, "stranger", "/plangate plan").1.contains("write access"));

    pipeline.github.state().plan_run().is_a_month_old = true;
    let (_, reply) = pipeline.command(2, "author", "/plangate plan");
    assert!(reply.contains("over a month ago") && reply.contains("push a commit"), "{reply}");
    assert!(!reply.contains("permissions"), "{reply}");
    pipeline.github.state().permissions.remove("actions: write");
    assert!(pipeline.command(1, "author", "/plangate plan").1.contains("`actions: write`"));
}

#[test]
fn unrelated_pull_requests_cost_an_apply_no_request_of_their_own() {
    let pipeline = two_on_one_stack();
    pipeline.sandbox.checkout("origin/main");
    pipeline.add_stack("other", "");
    pipeline.open(3, &[("other/3.tf", &adds("three"))]).exits(0);
    let (unrelated, head) = (pipeline.comment(3, "plangate"), pipeline.head(3));
    for number in 4..303 {
        pipeline.github.push(number, &head);
        pipeline.github.state().add_comment(number, BOT, &unrelated);
    }
    // On the last page, and with plangate's comment behind a hundred others.
    (0..100).for_each(|_| _ = pipeline.github.state().add_comment(400, "reader", "A remark."));
    pipeline.change_pull(400, |pull| pull.head = "origin/main".to_owned());
    pipeline.open(400, &[("app/late.tf", &adds("late"))]).exits(0);

    let push = pipeline.merge(2, Merge::Squash);
    pipeline.github.state().requests.clear();
    pipeline.apply(&push).exits(0);
    let paths: Vec<_> = pipeline.github.requests("", "").into_iter().map(|one| one.path).collect();
    // The report of the pull request whose comment is out of sight takes five more.
    assert!(paths.len() <= 30 + 5, "{paths:#?}");
    for number in [1, 400] {
        assert!(pipeline.status_of(number).starts_with("failure: Stale plan"));
    }
    assert!(pipeline.status_of(3).starts_with("success"));
}

#[test]
fn deleting_editing_or_forging_the_comment_does_not_keep_a_stale_plan_green() {
    for (how, has_artifact) in
        [("delete", true), ("edit", true), ("forge", true), ("delete", false)]
    {
        let pipeline = two_on_one_stack();
        pipeline.sandbox.checkout("origin/main");
        pipeline.add_stack("other", "");
        pipeline.open(3, &[("other/3.tf", &adds("three"))]).exits(0);
        // This comment has the right commit, and names no stack that will be applied.
        let harmless = with_commit(&pipeline.comment(3, "plangate"), &pipeline.head(1));
        let push = pipeline.merge(2, Merge::Squash);
        let mut github = pipeline.github.state();
        let own = github.comments.iter().position(|comment| comment.issue == 1).unwrap();
        if how == "edit" {
            let comment = &mut github.comments[own];
            (comment.body, comment.edits, comment.editor) = (harmless.clone(), 1, "author".into());
        } else {
            github.comments.remove(own);
        }
        if how == "forge" {
            github.add_comment(1, "author", &harmless);
        }
        github.comments.retain(|comment| comment.issue != 3);
        if !has_artifact {
            github.artifacts.remove(0);
        }
        drop(github);
        pipeline.apply(&push).exits(0);
        let cause = if has_artifact { "2 was applied to app" } else { "A state has changed" };
        assert_contains(&pipeline.status_of(1), &["failure: Stale plan", cause]);
        assert!(pipeline.status_of(3).starts_with("success"), "{how}");
    }
}

/// The comment, with another commit in its hidden line.
fn with_commit(comment: &str, commit: &str) -> String {
    let hidden = comment.split("plangate-history ").nth(1).unwrap().split(' ').next().unwrap();
    let mut history: Value = serde_json::from_slice(&STANDARD.decode(hidden).unwrap()).unwrap();
    history["commit"] = commit.into();
    comment.replace(hidden, &STANDARD.encode(history.to_string()))
}

#[test]
fn a_failure_of_graphql_is_never_read_as_an_empty_queue() {
    for (kind, times) in [("RATE_LIMITED", 3), ("RATE_LIMITED", 99), ("INTERNAL", 99)] {
        let pipeline = two_on_one_stack();
        let push = pipeline.merge(2, Merge::Squash);
        pipeline.github.state().queue.push(1);
        pipeline.github.fail("POST", "graphql", times, Fault::GraphQl(kind));
        let run = pipeline.apply(&push).exits(0);
        assert!(pipeline.status_of(1).starts_with("success"), "{kind}");
        assert_eq!(run.stdout.contains("cannot mark other pull requests"), times == 99);
    }
}
