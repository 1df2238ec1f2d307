//! Files that released versions wrote must keep opening. `tests/fixtures/stored` has one of each format.
//! The samples are of the oldest OpenTofu, whose version the tests pin exactly.

use crate::support::plans::{self, destroy};
use crate::support::{Sandbox, changed_lanterns, project, stored};

#[test]
fn a_version_1_bundle_is_verified() {
    let sandbox = Sandbox::new("oldest/tofu");
    sandbox.write("lanterns/main.tf", changed_lanterns());
    sandbox.write("lanterns/terraform.tfstate", stored("v1/state.json"));
    let from = project("tests/fixtures/stored/v1");
    let verified = sandbox
        .plangate(&format!("verify lanterns --format json --from {}", from.display()))
        .exits(0)
        .stack();
    assert_eq!(verified["counts"]["destroy"], 3);
}

#[test]
fn a_version_1_sealed_bundle_is_applied() {
    let mut sandbox = Sandbox::new("oldest/tofu");
    sandbox.set("PLANGATE_KEY", "ab".repeat(32));
    sandbox.write("lanterns/main.tf", changed_lanterns());
    sandbox.write("lanterns/terraform.tfstate", stored("v1/state.json"));
    sandbox.write(
        ".plangate/lanterns-5613ff65ecc4.sealed",
        stored("v1-sealed/lanterns-5613ff65ecc4.sealed"),
    );
    let report: serde_json::Value = serde_json::from_slice(&stored("v1/report.json")).unwrap();
    sandbox
        .plangate(&format!(
            "apply --approve {}",
            report["stacks"][0]["approval_code"].as_str().unwrap()
        ))
        .exits(0)
        .says("plangate: applied");
}

#[test]
fn a_version_1_configuration_with_every_key_is_in_force() {
    let sandbox = Sandbox::without_engine();
    sandbox.install("bin/conftest");
    sandbox.configure(stored("v1-config/.plangate.yml"));
    sandbox.write("gate.rego", "package main\nwarn contains \"from Rego\" if true");
    sandbox.write("comment.tera", "our own template");
    for dir in [".", "base", "found", "scratch"] {
        sandbox.write(format!("{dir}/main.tf"), "");
    }
    let listed = sandbox.plangate("stacks --format json").exits(0);
    assert_eq!(listed.stack_names(), ["base", "shop", "found"]);
    let plan = plans::with([destroy("queue.empty"), destroy(r#"queue.full["FAKE_key"]"#)]);
    let judged = sandbox.check(&plan, "text").exits(3).never_says("FAKE_");
    judged.says("Drain it first.").says("never used").says("Split this up.").says("from Rego");
    sandbox.check(&plan, "markdown").says("our own template");
}
