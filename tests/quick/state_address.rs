//! A change to the address of a stack's state is found in the code alone, however it is given.

use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::{Sandbox, fields, plans};

type Files<'a> = &'a [(&'a str, &'a str)];

const PARTIAL: (&str, &str) = ("app/main.tf", "terraform {\n backend \"s3\" { bucket = \"b\" }\n}");
const UNIT: (&str, &str) =
    ("app/terragrunt.hcl", "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }");

fn s3(settings: &str) -> String {
    format!("terraform {{\n backend \"s3\" {{\n bucket = \"b\"\n{settings}\n }}\n}}\n")
}

fn remote_state(locals: &str, settings: &str) -> String {
    format!(
        "locals {{\n{locals}\n}}\nremote_state {{\n backend = \"s3\"\n config = {{\n{settings}\n }}\n}}\n"
    )
}

/// The rules that a pull request trips in the stack in `dir`, with a plan that changes nothing.
fn rules_after(sandbox: &Sandbox, dir: &str, change: Files) -> String {
    sandbox.merge();
    sandbox.write_all(change);
    let github = GitHub::start();
    let report = Job::for_push(sandbox, &github).add_report(dir, &plans::with([]));
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_ne!(report["verdict"], "error", "{report}");
    fields(&report["stacks"][0]["findings"], &["rule"]).join(" ")
}

#[track_caller]
fn check(before: Files, dir: &str, change: Files, expected: &str) {
    let sandbox = Sandbox::without_engine();
    sandbox.write_all(before);
    assert_eq!(rules_after(&sandbox, dir, change), expected, "{change:?}");
}

#[test]
fn an_edit_of_the_backend_block_counts_only_if_it_changes_the_address() {
    let json = r#"{"terraform": [{"backend": {"s3": {"bucket": "b", "key": "KEY"}}}]}"#;
    for (path, text, expected) in [
        ("app/main.tf", s3("key = \"b\""), "state-changed"),
        ("app/main.tf", String::new(), "state-changed"),
        ("app/main.tf", s3("key = \"a\"\nuse_lockfile = true # a remark"), ""),
        ("app/main.tf", format!("\u{feff}{}", s3("key = \"a\"").replace('\n', "\r\n")), ""),
        ("app/main.tofu", s3("key = \"b\""), "state-changed"),
        ("app/backend_override.tf", s3("key = \"b\""), "state-changed"),
        ("app/override.tf.json", json.replace("KEY", "b"), "state-changed"),
        ("app/override.tf.json", json.replace("KEY", "a"), ""),
    ] {
        check(&[("app/main.tf", &s3("key = \"a\""))], "app", &[(path, &text)], expected);
    }
}

#[test]
fn backend_files_and_the_configuration_are_part_of_the_address() {
    let config = |settings: &str| format!("stacks: [{{dir: app, name: app, {settings}}}]");
    let before = [
        PARTIAL,
        ("app/prod.tfbackend", "key = \"a\""),
        (".plangate.yml", &config("backend-config: [prod.tfbackend]")),
    ];
    for (path, text, expected) in [
        ("app/prod.tfbackend", "key = \"b\"".to_owned(), "state-changed"),
        ("app/prod.tfbackend", "key = \"a\"\nregion = \"eu-west-1\"".to_owned(), ""),
        (".plangate.yml", config("backend-config: [key=a, encrypt=true]"), ""),
        (".plangate.yml", config("backend-config: [key=b]"), "stack-vanished state-changed"),
        (
            ".plangate.yml",
            config("backend-config: [key=a], workspace: dev"),
            "stack-vanished state-changed",
        ),
    ] {
        check(&before, "app", &[(path, &text)], expected);
    }
}

#[test]
fn variables_locals_and_links_are_followed() {
    let code = s3("key = \"${local.team}/${var.env}\"") + "variable \"env\" { default = \"dev\" }";
    let before = [("app/main.tf", &*code), ("app/locals.tf", "locals { team = \"a\" }")];
    check(&before, "app", &[("app/locals.tf", "locals { team = \"b\" }")], "state-changed");
    check(&before, "app", &[("app/locals.tf", "locals {\n team = \"a\"\n size = 2\n}")], "");
    check(&before, "app", &[("app/terraform.tfvars", "env = \"prod\"")], "state-changed");
    check(&before, "app", &[("app/terraform.tfvars", "env = \"dev\"")], "");

    let sandbox = Sandbox::without_engine();
    sandbox.write("shared/backend.tf", s3("key = \"a\""));
    sandbox.link("app/backend.tf", "../shared/backend.tf");
    assert_eq!(
        rules_after(&sandbox, "app", &[("shared/backend.tf", &s3("key = \"b\""))]),
        "state-changed"
    );
}

#[test]
fn terragrunts_remote_state_is_evaluated_with_what_it_reads() {
    let locals = "env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\")).locals";
    let settings = "bucket = \"state-${get_aws_account_id()}\"\nkey = \"${local.env.name}/${path_relative_to_include()}\"";
    let (root, env) = (remote_state(locals, settings), "locals {\n name = \"prod\"\n size = 1\n}");
    let own = format!("{}\n{}", UNIT.1, remote_state("", "bucket = \"b\"\nkey = \"own\""));
    let flag = format!(
        "{}\nterraform {{\n extra_arguments \"a\" {{ arguments = [\"-backend-config=key=b\"] }}\n}}",
        UNIT.1
    );
    for (path, text, expected) in [
        ("env.hcl", env.replace("prod", "dev"), "state-changed"),
        ("env.hcl", env.replace('1', "2"), ""),
        ("root.hcl", root.replace("key =", "encrypt = true\nkey ="), ""),
        ("root.hcl", root.replace("${local.env.name}/", "prod/"), ""),
        ("root.hcl", root.replace("get_aws_account_id()", "get_env(\"ACCOUNT\")"), "state-changed"),
        ("app/terragrunt.hcl", own, "state-changed"),
        ("app/terragrunt.hcl", flag, "state-changed"),
        ("app/terragrunt.hcl", format!("{}\ninputs = {{ size = 2 }}", UNIT.1), ""),
    ] {
        check(&[UNIT, ("root.hcl", &root), ("env.hcl", env)], "app", &[(path, &text)], expected);
    }
    let generated = |key: &str| {
        format!(
            "generate \"backend\" {{\n contents = <<EOF\n{}EOF\n}}\n",
            s3(&format!("key = \"{key}\""))
        )
    };
    let before = [UNIT, ("root.hcl", &generated("${path_relative_to_include()}"))];
    check(&before, "app", &[("root.hcl", &generated("app"))], "");
    check(
        &before,
        "app",
        &[("root.hcl", &generated("v2/${path_relative_to_include()}"))],
        "state-changed",
    );
}

#[test]
fn template_files_module_paths_and_terragrunts_inputs_are_followed() {
    let generate = "generate \"b\" {\n path = \"b.tf\"\n contents = templatefile(\"../backend.tpl\", {key = \"a\"})\n}";
    let template = s3("key = \"${key}\"");
    let before = [UNIT, ("root.hcl", generate), ("backend.tpl", &template)];
    check(&before, "app", &[("root.hcl", &generate.replace("\"a\"", "\"b\""))], "state-changed");
    check(&before, "app", &[("backend.tpl", &s3("key = \"v2/${key}\""))], "state-changed");
    check(&before, "app", &[("backend.tpl", &s3("key = \"${key}\"\nencrypt = true"))], "");
    check(&before, "copy", &[("copy/terragrunt.hcl", UNIT.1)], "state-shared");

    let code = s3("key = yamldecode(file(\"${path.module}/c.yaml\")).key");
    let before = [("app/main.tf", &*code), ("app/c.yaml", "key: a")];
    check(&before, "app", &[("app/c.yaml", "key: b")], "state-changed");
    check(&before, "app", &[("app/c.yaml", "key: a\nsize: 2")], "");

    let code = s3("key = var.key") + "variable \"key\" { default = \"none\" }";
    let unit =
        |key: &str| format!("terraform {{ source = \"../code\" }}\ninputs = {{ key = \"{key}\" }}");
    let before = [("code/main.tf", &*code), ("app/terragrunt.hcl", &unit("a"))];
    check(&before, "app", &[("app/terragrunt.hcl", &unit("b"))], "state-changed");
    check(&before, "dns", &[("dns/terragrunt.hcl", &unit("b"))], "");
}

#[test]
fn a_copy_shares_a_state_only_if_its_whole_address_is_known_and_the_same() {
    for (code, expected) in [(&*s3("key = \"a\""), "state-shared"), (PARTIAL.1, ""), ("", "")] {
        check(&[("app/main.tf", code)], "copy", &[("copy/main.tf", code)], expected);
    }
    for (key, expected) in [
        ("\"fixed\"", "state-shared"),
        ("path_relative_to_include()", ""),
        ("get_env(\"KEY\")", ""),
    ] {
        let root = remote_state("", &format!("bucket = \"b\"\nkey = {key}"));
        check(&[UNIT, ("root.hcl", &root)], "copy", &[("copy/terragrunt.hcl", UNIT.1)], expected);
    }
    let both = [("app/main.tf", &*s3("key = \"a\"")), ("dns/main.tf", &s3("key = \"b\""))];
    check(&both, "dns", &[("dns/main.tf", &s3("key = \"a\""))], "state-changed state-shared");
    // The change has not made them share it.
    check(&[both[0], ("dns/main.tf", both[0].1)], "dns", &[("dns/more.tf", "")], "");
}

#[test]
fn locals_that_refer_to_each_other_for_ever_are_no_trouble() {
    let doubling: String =
        (0..60).map(|at| format!("l{at} = \"${{local.l{0}}}${{local.l{0}}}\"\n", at + 1)).collect();
    for locals in [
        "l0 = local.l1\nl1 = local.l0",
        "l0 = read_terragrunt_config(\"../root.hcl\").locals.l0",
        &doubling,
    ] {
        let root = remote_state(locals, "bucket = \"b\"\nkey = local.l0");
        check(&[UNIT, ("root.hcl", &root)], "app", &[("app/README.md", "")], "");
    }
}

#[test]
fn the_rules_can_be_lowered_or_waived_and_a_teams_own_rule_may_have_their_id() {
    let waiver = "{rule: state-changed, reason: agreed, expires: 2999-01-01";
    let own = format!(
        "rules: [{{id: state-changed, effect: warn}}], waivers: [{waiver}, address: '*'}}]"
    );
    for (policy, effect) in [
        ("defaults: {state-changed: deny}", "deny"),
        (&format!("waivers: [{waiver}}}]"), "allow"),
        (&own, "approve"),
    ] {
        let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
        sandbox.write_all(&[PARTIAL, (".plangate.yml", &format!("policy: {{{policy}}}"))]);
        sandbox.merge();
        sandbox.write("app/main.tf", "");
        let report = Job::for_push(&sandbox, &github).add_report("app", &plans::with([]));
        assert!(report.contains(&format!("\"effect\": \"{effect}\"")), "{report}");
    }
}
