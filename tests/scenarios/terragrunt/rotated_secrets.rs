//! A unit's state keeps a dependency's secret after the dependency has changed it or is gone.

use super::{app, deploy, remove_dependency, with_secrets};
use crate::support::Sandbox;

const WARNING: &str = "may be an earlier value of a dependency's sensitive output";
const VARIABLES: &str = "variable \"vpc\" {}\nvariable \"password\" { sensitive = true }\n";

fn resource(name: &str, body: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n{body}\n}}\n")
}

/// `app` gets the sensitive output `key` of `vpc` as its variable `vpc`.
fn app_with_secret() -> Sandbox {
    let sandbox = with_secrets("tofu");
    sandbox.write("live/app/terragrunt.hcl", app("", "key"));
    sandbox
}

fn set_key(sandbox: &Sandbox, value: &str) {
    let code = format!("output \"key\" {{\n value = {value:?}\n sensitive = true\n}}");
    sandbox.write("modules/vpc/secrets.tf", code);
    deploy(sandbox, "live/vpc");
}

#[test]
fn the_earlier_value_of_a_rotated_secret_is_hidden_in_every_kind_of_change() {
    let sandbox = app_with_secret();
    let code = [
        VARIABLES.to_owned(),
        resource("plain", "input = \"small\""),
        resource("whole", "input = var.vpc"),
        resource("text", "input = \"db.internal/${var.vpc}/shop\""),
        resource("map", "input = { one = var.vpc, list = [\"a\", var.vpc] }"),
        resource("json", "input = jsonencode({ one = \"with ${var.vpc}\" })"),
        resource("replaced", "input = \"x ${var.vpc}\"\ntriggers_replace = [var.vpc]"),
        resource("unknown", "input = \"${var.vpc}/${terraform_data.replaced.id}\""),
        "output \"o\" { value = \"is ${var.vpc}\" }".to_owned(),
    ]
    .concat();
    sandbox.write("modules/app/main.tf", &code);
    deploy(&sandbox, "live/app");
    set_key(&sandbox, "FAKE_second");

    let plan = |more: &str| sandbox.plangate(&format!("plan live/app --format json {more}"));
    plan("-- -destroy").exits(3).says(WARNING).never_says("FAKE_");
    sandbox.write("modules/app/main.tf", VARIABLES);
    plan("").exits(3).says(WARNING).never_says("FAKE_");
    sandbox.write("modules/app/main.tf", code.replace("one =", "two =").replace("small", "large"));
    plan("").exits(3).says("db.internal").says("small").says("large").never_says("FAKE_");
    sandbox.plangate("verify live/app --format json").exits(0).never_says("FAKE_");
}

#[test]
fn a_secret_that_is_unchanged_hides_no_other_value() {
    let sandbox = app_with_secret();
    sandbox.write("modules/app/more.tf", resource("more", "input = \"readable\""));
    deploy(&sandbox, "live/app");
    sandbox.write("modules/app/more.tf", "");
    let planned = sandbox.plangate("plan live/app --format json").exits(3);
    planned.says("readable").never_says(WARNING);
}

#[test]
fn the_secret_of_a_removed_dependency_is_hidden_when_it_can_no_longer_be_read() {
    let sandbox = app_with_secret();
    sandbox.write("modules/app/main.tf", VARIABLES.to_owned() + &resource("a", "input = var.vpc"));
    deploy(&sandbox, "live/app");
    sandbox.commit();
    remove_dependency(&sandbox);
    let is_hidden = || {
        let planned = sandbox.plangate("plan --stack live/app --changed-since HEAD --format json");
        planned.says("terraform_data.a").says(WARNING).never_says("FAKE_");
    };
    set_key(&sandbox, "FAKE_second");
    is_hidden();
    sandbox.write("../vpc.state", "no state");
    is_hidden();
    sandbox.git(&["rm", "--quiet", "-rf", "live/vpc", "modules/vpc"]);
    is_hidden();
}

#[test]
fn the_earlier_value_of_a_rotated_secret_is_hidden_as_a_key() {
    let sandbox = app_with_secret();
    set_key(&sandbox, "fake-old-words");
    let code = [
        VARIABLES.to_owned(),
        resource("keyed", "for_each = toset([var.vpc])"),
        resource("map", "input = { (var.vpc) = 1 }"),
        resource("other", "for_each = toset([\"teal\"])"),
    ]
    .concat();
    sandbox.write("modules/app/main.tf", &code);
    deploy(&sandbox, "live/app");
    set_key(&sandbox, "FAKE_second");
    sandbox.write("modules/app/main.tf", code.replace("teal", "plum"));
    let planned = sandbox.plangate("plan live/app --format json").exits(3);
    planned.says("teal").never_says("old-words").never_says("FAKE_");
}

#[test]
fn an_earlier_secret_that_looks_random_is_hidden_where_no_secret_takes_its_place() {
    let sandbox = app_with_secret();
    set_key(&sandbox, "fake0a1b2c3d");
    let write = |input: &str, more: &str| {
        let code = resource("a", &format!("input = {input}"));
        sandbox.write("modules/app/main.tf", format!("{VARIABLES}{code}{more}"));
    };
    let kept = "input = [var.vpc, \"ami-0f1e2d3c4b\"]\nlifecycle { ignore_changes = [input] }";
    write("var.vpc", &resource("kept", kept));
    deploy(&sandbox, "live/app");
    set_key(&sandbox, "fake4e5f6a7b");
    let plan = || sandbox.plangate("plan live/app --format json").never_says("fake0");
    write("\"plain\"", &resource("kept", kept));
    plan().exits(0).says(WARNING);

    write("var.vpc", &resource("kept", kept));
    deploy(&sandbox, "live/app");
    write("var.vpc", "");
    plan().exits(3).says("ami-0f1e2d3c4b");
}

#[test]
fn a_secret_that_looks_random_is_hidden_long_after_its_dependency_was_removed() {
    let sandbox = app_with_secret();
    set_key(&sandbox, "FAKE7xQ2mKp9Zr4w");
    let code = resource("a", "input = \"${var.vpc} at db.internal\"");
    sandbox.write("modules/app/main.tf", VARIABLES.to_owned() + &code);
    deploy(&sandbox, "live/app");
    remove_dependency(&sandbox);
    for command in ["plan", "drift"] {
        let run = sandbox.plangate(&format!("{command} live/app --format json"));
        run.says("terraform_data.a").says("db.internal").never_says("7xQ2");
    }
}
