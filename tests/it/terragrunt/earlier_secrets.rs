//! A unit's state keeps a dependency's secret after the dependency has changed it or is gone.

use super::{app, deploy, unit, with_secrets};
use crate::support::Sandbox;

const WARNING: &str = "may be an earlier value of a dependency's sensitive output";
const VARIABLES: &str = "variable \"vpc\" {}\nvariable \"password\" { sensitive = true }\n";

fn resource(name: &str, body: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n{body}\n}}\n")
}

fn rotate(sandbox: &Sandbox) {
    let code = sandbox.read("modules/vpc/secrets.tf").replace("FAKE_key", "FAKE_second");
    sandbox.write("modules/vpc/secrets.tf", code);
    deploy(sandbox, "live/vpc");
}

#[test]
fn the_earlier_value_of_a_rotated_secret_is_hidden_in_every_kind_of_change() {
    let sandbox = with_secrets("tofu");
    sandbox.write("live/app/terragrunt.hcl", app("", "key"));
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
    rotate(&sandbox);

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
    let sandbox = with_secrets("tofu");
    sandbox.write("live/app/terragrunt.hcl", app("", "key"));
    sandbox.write("modules/app/more.tf", resource("more", "input = \"readable\""));
    deploy(&sandbox, "live/app");
    sandbox.write("modules/app/more.tf", "");
    let planned = sandbox.plangate("plan live/app --format json").exits(3);
    planned.says("readable").never_says(WARNING);
}

#[test]
fn the_secret_of_a_removed_dependency_is_hidden_when_it_can_no_longer_be_read() {
    let sandbox = with_secrets("tofu");
    sandbox.write("live/app/terragrunt.hcl", app("", "key"));
    sandbox.write("modules/app/main.tf", VARIABLES.to_owned() + &resource("a", "input = var.vpc"));
    deploy(&sandbox, "live/app");
    sandbox.commit();
    let alone = unit("app", "inputs = { vpc = \"none\", password = \"FAKE_PASSWORD\" }");
    sandbox.write("live/app/terragrunt.hcl", alone);
    let is_hidden = || {
        let planned = sandbox.plangate("plan --stack live/app --changed-since HEAD --format json");
        planned.says("terraform_data.a").says(WARNING).never_says("FAKE_");
    };
    rotate(&sandbox);
    is_hidden();
    sandbox.write("../vpc.state", "no state");
    is_hidden();
    sandbox.git(&["rm", "--quiet", "-rf", "live/vpc", "modules/vpc"]);
    is_hidden();
}
