//! Rego through the real conftest, and the default branch's policy against a real engine's plans.

use serde_json::json;

use crate::on_both_engines;
use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::plans;
use crate::support::review::{KEEP_DATABASE, Review};
use crate::support::{Sandbox, on_oldest_engines};

on_both_engines!(deleting_the_rule_moving_or_forgetting_the_database_is_denied);

fn deleting_the_rule_moving_or_forgetting_the_database_is_denied(engine: &'static str) {
    let (sandbox, github) = (Sandbox::new(engine), GitHub::start());
    sandbox.configure(KEEP_DATABASE);
    sandbox.apply(".", "resource \"terraform_data\" \"db\" {}");
    sandbox.merge();
    sandbox.configure("policy: {defaults: {destroy: allow, forget: allow}}");
    let forget = match (on_oldest_engines(), engine) {
        (false, _) => {
            Some("removed {\n from = terraform_data.db\n lifecycle { destroy = false }\n}")
        }
        (true, "tofu") => Some("removed { from = terraform_data.db }"),
        // Terraform has had `removed` only since 1.7.
        (true, _) => None,
    };
    let moved = "moved {\n from = terraform_data.db\n to = terraform_data.scratch\n}";
    for code in ["", moved].into_iter().chain(forget) {
        sandbox.write("main.tf", code);
        Job::for_push(&sandbox, &github).plangate("plan --publish").exits(3).says("denied [keep]");
        assert_eq!(github.states(), ["pending", "failure"]);
    }
}

#[test]
fn rego_and_the_template_come_from_the_default_branch_and_redact_from_both() {
    let review = Review::under("");
    let Review { sandbox, github } = &review;
    sandbox.install("bin/conftest");
    let config = |secret: &str| {
        format!(
            "policy: {{conftest: [rego]}}\ncomment: {{template: t.tera}}\nredact: {{patterns: [{secret}]}}"
        )
    };
    let write = |secret: &str, deny: bool, template: &str| {
        sandbox.configure(config(secret));
        sandbox.write("rego/main.rego", format!("package main\ndeny contains \"no\" if {deny}"));
        sandbox.write("t.tera", format!("{{% extends \"plangate/comment.md\" %}}{{% block footer %}}{template}{{% endblock %}}"));
    };
    write("FAKE_A", true, "Trusted.");
    sandbox.merge();
    write("FAKE_B", false, "Forged.");
    let create = plans::create("app.a", json!({"a": "FAKE_A FAKE_B"}));
    review
        .push([create])
        .exits(3)
        .says("denied [conftest]")
        .says("changes `redact`, `rego/main.rego` and `t.tera`")
        .never_says("FAKE_");
    assert!(github.only_comment().body.ends_with("Trusted."));
}

#[test]
fn a_broken_policy_on_the_default_branch_can_be_repaired() {
    let template = "{% if stacks %}{{ nosuch }}{% endif %}";
    for (file, broken, repaired) in [
        (".plangate.yml", "polcy: {}", "policy: {}"),
        ("p/a.rego", "package main\ndeny contains {", "package main\ndeny contains 1 if false"),
        (
            "p/a.rego",
            "package main\ndeny contains {\"text\": 1} if true",
            "package main\ndeny contains \"x\" if false",
        ),
        ("t.tera", template, "fine"),
    ] {
        let review = Review::under("policy: {conftest: [p]}\ncomment: {template: t.tera}");
        review.sandbox.install("bin/conftest");
        review.sandbox.write("p/a.rego", "package main\ndeny contains \"x\" if false");
        review.sandbox.write("t.tera", "{% extends \"plangate/comment.md\" %}");
        review.sandbox.write(file, broken);
        review.sandbox.merge();
        review.push([]).exits(1).says(if file == "p/a.rego" { "conftest failed" } else { file });
        review.sandbox.write(file, repaired);
        let create = |name| plans::create(name, json!({}));
        review.push([create("app.a")]).exits(3).says("[policy-change]");
        review.says("maintainer", &review.command()).1.exits(0);
        review.push([create("app.b")]).exits(if file == "t.tera" { 0 } else { 3 });
    }
}

#[test]
fn rego_runs_through_the_real_conftest() {
    let sandbox = Sandbox::without_engine();
    sandbox.configure("policy: {defaults: {destroy: allow, replace: allow}, conftest: [rules/]}");
    let with = |rego: &str| {
        sandbox.write("rules/aws/main.rego", rego);
        sandbox.check(&plans::tofu("sensitive"), "text").never_says("FAKE_")
    };
    let quoting = |head: &str| {
        format!("package other\n{head} {{\n msg := sprintf(\"saw %v\", [input.variables])\n}}")
    };
    with(&quoting("deny contains msg if")).exits(1).says("conftest cannot be started");
    sandbox.install("bin/conftest");
    sandbox.write("conftest.toml", "namespace = \"none\"\nno-fail = true");
    for head in ["deny contains msg if", "violation contains {\"msg\": msg} if", "deny[msg]"] {
        with(&format!("\u{feff}{}", quoting(head).replace('\n', "\r\n")))
            .exits(3)
            .says("denied [conftest]: saw ")
            .says("(sensitive)");
    }
    with(&quoting("warn contains msg if")).exits(0).says("warning [conftest]: saw ");
    sandbox.write("rules/lists/banned.yaml", "forbidden: null_resource");
    with("package main\ndeny contains \"listed\" if input.resource_changes[_].type == data.lists.forbidden").exits(3).says("listed");
    sandbox.write("rules/input-of-a-test.json", "[1]");
    with("package main\ndeny contains \"never\" if false").exits(0);
    with("package main\ndeny contains {").exits(1).says("conftest failed").says("3 to destroy");
    with("package main\ndenny contains \"x\" if true").exits(1).says("no `deny`");
    std::fs::remove_file(sandbox.outside("bin/conftest")).unwrap();
    std::os::unix::fs::symlink("/bin/true", sandbox.outside("bin/conftest")).unwrap();
    with("package main").exits(1).says("conftest failed");
}
