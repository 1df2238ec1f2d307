//! A secret that is passed on unmarked, through `dependency` and `terraform_remote_state` in turn.

use super::{app, deploy, unit, units, with_secrets};
use crate::support::hcl::{database_outputs, remote_state};

#[test]
fn a_secret_from_a_remote_state_stays_hidden_behind_a_dependency() {
    let sandbox = units("tofu");
    sandbox.keep_state_in("db", "db.state");
    sandbox.apply("db", &database_outputs("FAKE_LOGIN"));
    let passed_on = "output \"id\" { value = \"${local.db.login} at ${local.db.host}\" }";
    sandbox
        .write("modules/vpc/main.tf", remote_state(&sandbox.outside("db.state"), "") + passed_on);
    deploy(&sandbox, "live/vpc");
    sandbox.write("modules/app/more.tf", "output \"o\" { value = var.vpc }");
    for command in ["plan", "apply"] {
        let run = sandbox.plangate(&format!("{command} live/app --format json"));
        run.exits(0).says("db.internal").never_says("FAKE_");
    }
}

#[test]
fn a_secret_from_a_dependency_stays_hidden_behind_a_remote_state_or_two_units() {
    let sandbox = with_secrets("tofu");
    sandbox.write("modules/app/outputs.tf", "output \"login\" { value = \"as ${var.vpc}\" }");
    sandbox.write("live/app/terragrunt.hcl", app("", "key"));
    deploy(&sandbox, "live/app");
    let copy = "output \"copy\" { value = local.db }";
    sandbox.write("plain/main.tf", remote_state(&sandbox.outside("app.state"), "") + copy);
    let planned = sandbox.plangate("plan plain --format json").exits(0);
    planned.says("`live/app`").says("may pass on").never_says("FAKE_");
    sandbox.write("plain/main.tf", remote_state(&sandbox.outside("vpc.state"), "") + copy);
    sandbox.plangate("plan plain --format json").exits(0).says("first").never_says("may pass on");

    sandbox.write("live/web/terragrunt.hcl", app("", "login").replace("../vpc", "../app"));
    deploy(&sandbox, "live/web");
    let last = "dependency \"web\" { config_path = \"../web\" }
        inputs = { name = dependency.web.outputs.login }";
    sandbox.write("live/last/terragrunt.hcl", unit("vpc", last));
    sandbox.plangate("plan live/last --format json").exits(0).says("as as").never_says("FAKE_");
}

#[test]
fn a_secret_stays_hidden_when_a_unit_encodes_it() {
    let sandbox = with_secrets("tofu");
    let encoded = "output \"id\" { value = base64encode(local.db.key) }";
    sandbox
        .write("modules/middle/main.tf", remote_state(&sandbox.outside("vpc.state"), "") + encoded);
    sandbox.write("live/middle/terragrunt.hcl", unit("middle", ""));
    deploy(&sandbox, "live/middle");
    sandbox.write("modules/app/more.tf", "output \"o\" { value = \"is ${var.vpc}\" }");
    sandbox.write("live/app/terragrunt.hcl", app("", "id").replace("../vpc", "../middle"));
    sandbox.plangate("plan live/app --format json").exits(0).never_says("RkFLRV9rZXk");
}

#[test]
fn a_secret_stays_hidden_behind_the_state_of_a_unit_whose_module_is_elsewhere() {
    let sandbox = with_secrets("tofu");
    let module = "variable \"vpc\" {}\noutput \"login\" { value = \"as ${var.vpc}\" }";
    sandbox.write("../elsewhere/main.tf", module);
    let source = format!("file::{}", sandbox.outside("elsewhere").display());
    sandbox.write("live/app/terragrunt.hcl", app("", "key").replace("../../modules//app", &source));
    deploy(&sandbox, "live/app");
    let copy = "output \"copy\" { value = local.db }";
    sandbox.write("plain/main.tf", remote_state(&sandbox.outside("app.state"), "") + copy);
    sandbox.plangate("plan plain --format json").exits(0).never_says("FAKE_").says("`live/app`");
    sandbox.write("plain/main.tf", remote_state(&sandbox.outside("vpc.state"), "") + copy);
    sandbox.plangate("plan plain --format json").exits(0).says("first");
}
