//! The `drift` command, and the issues that it keeps.

use serde_json::{Value, json};

use crate::on_both_engines;
use crate::support::github::{Fault, Issue};
use crate::support::pipeline::Pipeline;
use crate::support::{Run, Sandbox};

on_both_engines!(a_deleted_file_is_drift_and_an_edit_to_the_code_is_not);

fn file(sandbox: &Sandbox, name: &str) -> String {
    format!(
        "resource \"local_file\" \"{name}\" {{\n filename = {:?}\n content = \"text\"\n}}\n",
        sandbox.outside(name)
    )
}

fn a_deleted_file_is_drift_and_an_edit_to_the_code_is_not(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply(".", &(file(&sandbox, "a") + &file(&sandbox, "b")));
    let state = sandbox.read("terraform.tfstate");
    sandbox.write("main.tf", file(&sandbox, "a") + "resource \"terraform_data\" \"new\" {}");
    sandbox
        .plangate("drift")
        .exits(0)
        .says("no drift · 2 changes not applied yet")
        .says("- local_file.b");
    sandbox.plangate("drift --refresh-only").exits(0);

    std::fs::remove_file(sandbox.outside("a")).unwrap();
    for mode in ["", "--refresh-only"] {
        let stack = sandbox.plangate(&format!("drift --format json {mode}")).exits(5).stack();
        assert_eq!([&stack["verdict"], &stack["drift"][0]["address"]], ["drifted", "local_file.a"]);
        assert!(!stack["changes"].to_string().contains("local_file.a"));
    }
    sandbox.configure("drift: {ignore: [{addresses: [local_file.a]}]}");
    assert!(!sandbox.plangate("drift").exits(0).stdout.contains("local_file.a"));
    sandbox.write("broken.tf", "{");
    sandbox.plangate("drift").exits(1).says("broken.tf");
    assert_eq!(sandbox.read("terraform.tfstate"), state);
    assert!(!sandbox.outside("a").exists());
    assert!(!sandbox.repo.join(".plangate").exists());
}

/// A real engine plans, and its JSON is given these differences, which no local provider has.
fn drift_with(
    sandbox: &Sandbox,
    (stored, real, wanted): (Value, Value, Value),
    arguments: &str,
) -> Run {
    let entry = |actions: &str, before: &Value, after: &Value| {
        crate::support::plans::entry("repo.site", &[actions], before.clone(), after.clone())
    };
    let mut plan = crate::support::plans::with([entry(
        if real == wanted { "no-op" } else { "update" },
        &real,
        &wanted,
    )]);
    plan["resource_drift"] = json!([entry("update", &stored, &real)]);
    sandbox.write("../shown.json", plan.to_string());
    let engine = sandbox
        .script("shown/tofu", "[ $1 = show ] && exec cat $HOME/shown.json; exec $REAL \"$@\"");
    sandbox.plangate(&format!("drift --engine {engine} {arguments}"))
}

#[test]
fn a_difference_that_no_apply_would_undo_is_not_drift() {
    let sandbox = Sandbox::new("tofu");
    sandbox.apply(".", "resource \"terraform_data\" \"a\" {}");
    let site = |etag: u8, port: u8, owner: &str| json!({"rule": [{"etag": etag, "port": port}], "tags": {"Owner": owner}, "tags_all": {"Owner": owner}});
    let etag = (site(1, 80, "a"), site(2, 80, "a"), site(2, 80, "a"));
    let etag_and_code = (site(1, 80, "a"), site(2, 80, "a"), site(2, 81, "a"));
    let rule = (site(1, 80, "a"), site(2, 22, "a"), site(2, 80, "a"));
    let owner = (site(1, 80, "a"), site(1, 80, "b"), site(1, 80, "a"));
    drift_with(&sandbox, etag.clone(), "").exits(0).says("1 difference that no apply would undo");
    drift_with(&sandbox, etag.clone(), "--refresh-only").exits(5).says("drift found");
    drift_with(&sandbox, etag_and_code, "").exits(0).says("1 change not applied yet");
    drift_with(&sandbox, rule.clone(), "").exits(5).says("the next apply reverts `rule`");
    drift_with(&sandbox, owner.clone(), "")
        .exits(5)
        .says("drift found")
        .never_says("not applied yet");

    sandbox.configure("drift: {ignore: [{types: ['re*'], attributes: [tags.Owner, rule.etag]}, {types: [other]}]}");
    drift_with(&sandbox, owner, "").exits(0);
    drift_with(&sandbox, etag, "--refresh-only").exits(0);
    drift_with(&sandbox, rule, "").exits(5).says("drift found");
    sandbox.configure("drift:\n  ignore: [{}]");
    sandbox.plangate("drift").exits(1).says("line 2");
}

#[test]
fn each_drifted_stack_has_one_issue_until_the_drift_is_gone() {
    let pipeline = Pipeline::new("tofu", "", "");
    let (sandbox, github) = (&pipeline.sandbox, &pipeline.github);
    let unless_broken = format!(
        "output \"o\" {{ value = fileexists({:?}) ? file(\"/nowhere\") : \"\" }}",
        sandbox.outside("broken")
    );
    pipeline.add_stack("net", &(file(sandbox, "a") + &file(sandbox, "b") + &unless_broken));
    pipeline.add_stack("net-edge", &file(sandbox, "c"));
    let night = || pipeline.run("schedule", &json!({"schedule": "17 4 * * *"}), "drift --publish");
    let issues = || github.state().issues.values().cloned().collect::<Vec<_>>();
    let remove = |name: &str| std::fs::remove_file(sandbox.outside(name)).unwrap();
    night().exits(1).says("issues: write");
    github.state().permissions.insert("issues: write");

    remove("a");
    remove("c");
    github.fail("POST", "/issues", 1, Fault::LoseReply);
    night().exits(5);
    let [net, edge] = &issues()[..] else { panic!("{:#?}", issues()) };
    assert_eq!(net.title, "Drift in net");
    assert!(net.body.contains("- local_file.a"));
    assert!(edge.body.contains("local_file.c"));
    github.state().issues.insert(1, Issue { author: "reader".to_owned(), ..net.clone() });
    let edits = || issues().iter().map(|issue| (issue.edits, issue.is_open)).collect::<Vec<_>>();
    sandbox.write("../c", "text");
    night().exits(5);
    assert_eq!(edits(), [(0, true), (0, true), (1, false)]);
    remove("b");
    night().exits(5);
    assert!(edits()[1] == (1, true) && issues()[1].body.contains("local_file.b"));

    ["../a", "../b"].iter().for_each(|name| drop(sandbox.write(name, "text")));
    sandbox.write("../broken", "");
    night().exits(1).says("/nowhere");
    assert_eq!(edits()[1], (1, true));
    remove("broken");
    std::fs::rename(sandbox.outside("net.state"), sandbox.outside("aside")).unwrap();
    night().exits(0).says("There is no state");
    assert_eq!(edits()[1], (1, true));
    std::fs::rename(sandbox.outside("aside"), sandbox.outside("net.state")).unwrap();
    night().exits(0);
    assert_eq!(edits(), [(0, true), (2, false), (1, false)]);

    remove("c");
    github.state().issues_are_off = true;
    night().exits(1).says("issues turned off");
    let mut elsewhere = pipeline.dispatch("author", "");
    elsewhere["ref"] = json!("refs/heads/other");
    pipeline
        .run("workflow_dispatch", &elsewhere, "drift --publish")
        .exits(1)
        .says("default branch");
}

#[test]
fn a_pull_request_whose_serial_has_moved_is_marked_stale_once() {
    let pipeline = Pipeline::new("tofu", "", "resource \"terraform_data\" \"a\" {}");
    pipeline.add_stack("other", "");
    pipeline.github.state().permissions.insert("issues: write");
    pipeline.open(1, &[("app/1.tf", "resource \"terraform_data\" \"b\" {}")]).exits(0);
    pipeline.open(2, &[("other/2.tf", "resource \"terraform_data\" \"b\" {}")]).exits(0);
    let night = || pipeline.run("schedule", &json!({}), "drift --publish").exits(0);
    night();
    assert!(pipeline.status_of(1).starts_with("success"));
    pipeline.sandbox.in_engine("app", "apply -auto-approve -replace=terraform_data.a");
    night();
    night();
    assert!(pipeline.status_of(1).starts_with("failure: Stale plan: The state of app"));
    assert!(pipeline.status_of(2).starts_with("success"));
    assert_eq!(pipeline.github.states(), ["pending", "success", "failure"]);
}
