//! What a unit gets from its dependencies: secrets, and mocks in place of outputs.

use super::{app, hides_the_secret_of_a_removed_dependency, unit, units, with_secrets};
use crate::support::moto::Moto;

#[test]
fn a_dependencys_sensitive_output_is_hidden() {
    let sandbox = with_secrets("terraform");
    let generated = r#"
        generate "more" {
          path = "more.tf"
          if_exists = "overwrite"
          contents = "output \"o\" { value = \"${dependency.vpc.outputs.pin} in ${dependency.vpc.outputs.id}\" }"
        }"#;
    sandbox.write("live/app/terragrunt.hcl", app("", "key") + generated);
    for command in ["plan", "apply"] {
        let run = sandbox.plangate(&format!("{command} live/app --format json"));
        run.exits(0).says("in first").never_says("FAKE_");
    }
    sandbox.write("modules/app/bad.tf", "output \"bad\" { value = cidrhost(var.vpc, 1) }");
    sandbox.plangate("plan live/app").exits(1).says("invalid CIDR").never_says("FAKE_");
}

#[test]
fn a_secret_stays_hidden_when_it_is_passed_on_unmarked_or_its_dependency_is_removed() {
    let sandbox = with_secrets("tofu");
    sandbox.write("modules/app/outputs.tf", "output \"id\" { value = var.vpc }");
    sandbox.write("live/app/terragrunt.hcl", app("", "key"));
    sandbox.write("live/web/terragrunt.hcl", app("", "id").replace("../vpc", "../app"));
    sandbox.plangate("plan live/app").exits(0);
    sandbox.plangate("apply live/app").exits(0);
    sandbox.plangate("plan live/web").exits(0).says("1 to add").never_says("FAKE_");
    hides_the_secret_of_a_removed_dependency(&sandbox);
}

#[test]
fn a_unit_reads_the_flags_of_a_remote_state_with_its_own_login() {
    let mut sandbox = units("bin/tofu");
    let moto = Moto::start(&mut sandbox);
    let outputs = r#"{"host": {"type": "string", "value": "db.internal"},
        "login": {"type": "string", "value": "FAKE_LOGIN", "sensitive": true}}"#;
    let state =
        format!(r#"{{"version": 4, "serial": 1, "lineage": "theirs", "outputs": {outputs}}}"#);
    moto.s3("PUT", "/state/theirs", &state);
    let code = r#"
        data "terraform_remote_state" "db" {
          backend = "s3"
          config = { bucket = "state", key = "theirs", use_path_style = true }
        }
        output "copy" { value = data.terraform_remote_state.db.outputs }"#;
    sandbox.write("live/vpc/main.tf", code);
    sandbox.env.remove(std::ffi::OsStr::new("AWS_REGION"));
    let login = r#"
        terraform {
          extra_arguments "login" {
            commands = ["plan"]
            env_vars = { AWS_REGION = "us-east-1" }
          }
        }"#;
    sandbox.write("live/vpc/terragrunt.hcl", login);
    sandbox
        .plangate("plan live/vpc --format json")
        .exits(0)
        .says("db.internal")
        .never_says("FAKE_");
}

#[test]
fn mocks_count_by_their_values_whatever_terragrunt_logs() {
    let mut sandbox = units("tofu");
    sandbox.set("TERRAGRUNT_LOG_DISABLE", "true");
    sandbox.plangate("plan live/app").exits(0).says("[mock-outputs]");
    sandbox.plangate("apply live/app").exits(4).says("built on `mock_outputs`");

    let shared =
        "dependency \"vpc\" {\n config_path = \"vpc\"\n mock_outputs = { id = \"made-up\" }\n}";
    sandbox.write("live/shared.hcl", shared);
    let through_a_file = "locals { shared = read_terragrunt_config(\"../shared.hcl\") }
        inputs = { vpc = local.shared.dependency.vpc.outputs.id, password = \"FAKE_PASSWORD\" }";
    sandbox.write("live/app/terragrunt.hcl", unit("app", through_a_file));
    sandbox.plangate("plan live/app").exits(0).says("[mock-outputs]");
}

#[test]
fn a_dependency_that_only_gives_an_order_or_is_switched_off_does_not_stop_the_apply() {
    let sandbox = units("tofu");
    let only_order =
        app("skip_outputs = true", "id").replace("dependency.vpc.outputs.id", "\"own\"");
    sandbox.write("live/app/terragrunt.hcl", only_order);
    sandbox.plangate("plan live/app").exits(0).never_says("mock");
    sandbox.plangate("apply live/app").exits(0);

    let switched_off = app("enabled = false\n mock_outputs = { id = \"stand-in\" }", "id");
    sandbox.write("live/app/terragrunt.hcl", switched_off);
    sandbox.plangate("plan live/app").exits(0).says("`vpc` has `enabled = false`");
    sandbox.plangate("apply live/app").exits(0);
    assert!(sandbox.read("../app.state").contains("stand-in"));
}
