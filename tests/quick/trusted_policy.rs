//! A pull request is judged by the default branch's policy, whatever it does to its own.

use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::plans::{self, destroy, entry};
use crate::support::review::{KEEP_DATABASE, Review};
use crate::support::{Run, Sandbox};

#[test]
fn a_change_to_the_policy_needs_approval_under_the_old_one() {
    let review = Review::under(KEEP_DATABASE);
    review
        .sandbox
        .configure(format!("# why\r\n{}\r\nengine: tofu", KEEP_DATABASE.replace(", ", ",  ")));
    review.push([]).exits(0);

    review.sandbox.configure(format!("{KEEP_DATABASE}\napply:"));
    review.push([]).exits(3).says("changes `apply`");
    review.sandbox.configure(format!("{KEEP_DATABASE}\napproval: {{allow-author: true}}"));
    review.push([]).exits(3).says("changes `approval`");
    let command = review.command();
    review.refuses("author", &command, "your own pull request");
    review.says("maintainer", &command).1.exits(0);
    review.sandbox.write("README", "more");
    review.push([]).exits(0);
    review
        .sandbox
        .configure(format!("{KEEP_DATABASE}\napproval: {{allow-author: true, from: [author]}}"));
    review.push([]).exits(3).says("changes `approval`");
    assert!(review.command() != command);
    std::fs::remove_file(review.sandbox.repo.join(".plangate.yml")).unwrap();
    review.push([]).exits(3).says("changes `policy`");
}

#[test]
fn the_first_configuration_only_warns_and_loosens_nothing() {
    let review = Review::under("");
    review.sandbox.configure("policy: {defaults: {destroy: allow}}");
    review.push([]).exits(0).says("warning [policy-change]");
    review.push([destroy("db.main")]).exits(3).says("db.main");
}

#[test]
fn renaming_a_stack_needs_approval_and_escapes_no_rule() {
    let rules = "policy: {rules: [{id: keep, effect: deny, actions: [destroy], stacks: [prod]}, {id: dev, effect: allow, stacks: ['dev*']}]}";
    let review = Review::under(&format!("{rules}\nstacks: [{{name: prod, dir: .}}]"));
    review.sandbox.configure(format!("{rules}\nstacks: [{{name: dev2, dir: .}}]"));
    review.push([]).exits(3).says("[stack-vanished]").says("`prod`");
    review.says("maintainer", &review.command()).1.exits(0);
    review.push([destroy("db.main")]).exits(3).says("denied [keep]");
    review.sandbox.configure(format!(
        "{rules}\nstacks: [{{name: dev2, dir: ., backend-config: [path=empty]}}]"
    ));
    review.push([]).exits(3).says("[stack-vanished]");
}

#[test]
fn a_discovered_stack_that_is_deleted_or_left_off_the_first_list_is_noticed() {
    let review = Review::under("");
    for dir in [".", "prod", "modules/unused"] {
        review.sandbox.write(format!("{dir}/main.tf"), "# code");
    }
    review.sandbox.merge();
    std::fs::remove_dir_all(review.sandbox.repo.join("modules")).unwrap();
    review.sandbox.merge();
    review.sandbox.configure("stacks: [{dir: .}]");
    review.push([]).exits(0).says("warning [stack-vanished]");
    review.sandbox.write("prod/main.tf", "");
    review.push([]).exits(3).says("needs approval [stack-vanished]");
    for file in [".plangate.yml", "prod/main.tf"] {
        std::fs::remove_file(review.sandbox.repo.join(file)).unwrap();
    }
    review.push([]).exits(3).says("removes or renames `prod`,");
}

#[test]
fn hidden_keys_do_not_let_one_destroy_stand_for_another() {
    let sandbox = Sandbox::without_engine();
    sandbox.configure("redact: {patterns: ['tmp|prod']}");
    let code = |lost: &str| {
        let instance = |key: &str| {
            entry(
                &format!("db.a[{key:?}]"),
                &[if key == lost { "delete" } else { "no-op" }],
                json!({}),
                json!({}),
            )
        };
        sandbox.check(&plans::with(["prod", "tmp"].map(instance)), "json").stack()["approval_code"]
            .take()
    };
    assert_ne!(code("tmp"), code("prod"));
}

/// Checks a plan as on a runner: in a clone of depth 1 of the test merge of the head into `base`.
fn in_shallow_merge(sandbox: &Sandbox, base: &str, plan: &Value) -> Run {
    let (github, head) = (GitHub::start(), sandbox.commit());
    github.push(1, &head);
    github.state().pulls.get_mut(&1).unwrap().base = Some("lower").filter(|_| base == "lower");
    sandbox.checkout(base);
    sandbox.git(&["merge", "--quiet", "--no-ff", "--no-edit", &head]);
    sandbox.push("HEAD:refs/heads/merged");
    sandbox.git(&["checkout", "--quiet", &head]);
    let _ = std::fs::remove_dir_all(sandbox.outside("shallow"));
    sandbox.clone_shallow("merged", "shallow");
    sandbox.write(sandbox.outside("plan.json"), plan.to_string());
    let job = Job::new(sandbox, &github, "pull_request", &github.pull_request_event(1));
    Run::of(job.command("check ../plan.json").current_dir(sandbox.outside("shallow")))
}

#[test]
fn the_default_branchs_policy_holds_in_shallow_checkouts_and_stacked_pull_requests() {
    let Review { sandbox, .. } = Review::under("policy: {}");
    let (nothing, lost) = (plans::with([]), plans::with([destroy("terraform_data.db")]));
    let old = sandbox.commit();
    sandbox.configure(KEEP_DATABASE);
    sandbox.merge();

    // The default branch has gained a rule since the test merge was made.
    sandbox.git(&["checkout", "--quiet", &old]);
    sandbox.write("a", "");
    in_shallow_merge(&sandbox, &old, &nothing).exits(0);
    in_shallow_merge(&sandbox, &old, &lost).exits(3).says("denied [keep]");

    sandbox.checkout("origin/main");
    sandbox.configure("policy: {defaults: {destroy: allow}}");
    in_shallow_merge(&sandbox, "origin/main", &nothing).exits(3).says("changes `policy`");
    sandbox.push("HEAD:refs/heads/lower");
    sandbox.git(&["branch", "lower"]);
    sandbox.write("b", "");
    in_shallow_merge(&sandbox, "lower", &nothing).exits(3).says("changes `policy`");
    in_shallow_merge(&sandbox, "lower", &lost).exits(3).says("denied [keep]");
}

#[test]
fn a_policy_that_cannot_be_fetched_is_an_error() {
    let review = Review::under(KEEP_DATABASE);
    std::fs::rename(review.sandbox.outside("origin.git"), review.sandbox.outside("gone.git"))
        .unwrap();
    review.push([]).exits(1).says("cannot read the policy of the default branch");
    assert_eq!(review.state(), "error");
}
