//! The team's checks with a real scanner, and from the plan to the apply.

use serde_json::{Value, json};

use crate::support::hcl::adds;
use crate::support::moto::Moto;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Sandbox, act, fields};

const TRIVY: &str = "checks:
  - id: trivy
    run: [trivy, config, --quiet, --skip-check-update, --skip-version-check, --disable-telemetry, --format, sarif, '{plan}']";

fn volume(name: &str, is_encrypted: bool) -> String {
    format!(
        "resource \"aws_ebs_volume\" \"{name}\" {{\n availability_zone = \"us-east-1a\"\n size = 1\n encrypted = {is_encrypted}\n}}\n"
    )
}

#[test]
fn trivy_reports_what_the_plan_brings_and_not_what_it_leaves_alone() {
    act::isolated(|| {
        let mut sandbox = Sandbox::new("tofu");
        let _moto = Moto::start(&mut sandbox);
        sandbox.install("bin/trivy");
        sandbox.configure(TRIVY);
        let old = volume("old", false);
        sandbox.apply("app", &old);
        sandbox.write("app/.trivyignore", "AWS-0026");
        let messages = |more: &str, code| {
            sandbox.write("app/main.tf", format!("{old}{more}"));
            fields(
                &sandbox.plangate("plan --format json").exits(code).stack()["findings"],
                &["message"],
            )
        };
        assert_eq!(messages(&adds("harmless"), 0), [""; 0]);
        let unencrypted = "`AWS-0026`: EBS volume is not encrypted.".to_owned();
        assert!(!messages(&volume("new", true), 0).contains(&unencrypted));
        assert!(messages(&volume("new", false), 3).contains(&unencrypted));
    });
}

#[test]
fn an_apply_asks_for_what_the_check_found_in_the_plan_and_does_not_run_it_again() {
    let pipeline = Pipeline::new(
        "tofu",
        "apply: {}\nchecks: [{id: scan, run: [sh, -c, cat $HOME/result]}]",
        "",
    );
    let result =
        r#"{"runs": [{"results": [{"ruleId": "R", "message": {"text": "It is weak."}}]}]}"#;
    let file = pipeline.sandbox.write("../result", result);
    pipeline.open(1, &[("app/main.tf", &adds("a"))]).exits(3).says("It is weak.");
    let approval = pipeline.github.approve_command();
    std::fs::remove_file(file).unwrap();
    let merge = pipeline.merge(1, Merge::Squash);
    pipeline.apply(&merge).exits(3).says("needs approval [scan]");
    pipeline.says(1, "maintainer", &approval);
    pipeline.apply(&merge).exits(0);
    assert!(pipeline.state().contains("terraform_data"));
}

#[test]
fn a_new_plan_is_applied_only_if_the_check_finds_nothing_new_in_it() {
    let config = "apply: {on-stale: replan}\nchecks: [{id: scan, run: [sh, -c, cat $HOME/result]}]";
    let pipeline = Pipeline::new("tofu", config, &adds("old"));
    let finds = |rules: &[&str]| {
        let results = Vec::from_iter(rules.iter().map(|rule| json!({"ruleId": rule})));
        pipeline.sandbox.write("../result", json!({"runs": [{"results": results}]}).to_string());
    };
    finds(&["MILD"]);
    pipeline.open(1, &[("app/new.tf", &adds("new"))]).exits(3);
    pipeline.approve(1);
    let merge = pipeline.merge(1, Merge::Squash);
    let mut state: Value = serde_json::from_str(&pipeline.state()).unwrap();
    state["serial"] = json!(9);
    pipeline.sandbox.write("../state", state.to_string());
    finds(&["MILD", "PUBLIC"]);
    pipeline.apply(&merge).exits(3).says("needs approval [scan]");
    finds(&["MILD"]);
    pipeline.apply(&merge).exits(0);
}
