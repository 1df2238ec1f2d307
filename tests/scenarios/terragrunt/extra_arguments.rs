//! A unit's `extra_arguments` count as the engine's own arguments and environment do.

use super::{app, with_vpc};
use crate::on_both_engines;
use crate::support::Sandbox;

on_both_engines!(variables_and_a_workspace_reach_the_plan_and_the_apply);

fn give_app(sandbox: &Sandbox, settings: &str) {
    let block = format!(
        "//app\"\nextra_arguments \"all\" {{\ncommands = [\"plan\", \"apply\"]\n{settings}\n}}\n}}"
    );
    let unit = app("", "id").replace("{ source", "{\nsource").replace("//app\" }", &block);
    sandbox.write("live/app/terragrunt.hcl", unit);
}

fn variables_and_a_workspace_reach_the_plan_and_the_apply(engine: &'static str) {
    let sandbox = with_vpc(engine);
    let code = "variable \"shade\" {}\noutput \"o\" { value = \"${var.shade} in ${terraform.workspace}\" }";
    sandbox.write("modules/app/shade.tf", code);
    give_app(&sandbox, "arguments = [\"-var\", \"shade=teal\", \"-lock-timeout\", \"1m\"]");
    sandbox.plangate("plan live/app").exits(0);
    sandbox.plangate("apply live/app").exits(0);
    assert!(sandbox.read("../app.state").contains("teal in default"));

    // The dependency has outputs only in its default workspace.
    give_app(&sandbox, "env_vars = { TF_WORKSPACE = \"blue\", TF_VAR_shade = \"navy\" }");
    sandbox.plangate("plan live/app").exits(0).says("1 to add");
    sandbox.plangate("apply live/app --format json").exits(0).says("navy in blue");
    sandbox.plangate("plan live/app --workspace red").exits(1).says("sets `TF_WORKSPACE`");
}

#[test]
fn a_plan_without_a_refresh_has_a_warning_and_is_no_drift_check() {
    let sandbox = with_vpc("tofu");
    give_app(&sandbox, "arguments = [\"-refresh=false\", \"-out=theirs\"]");
    sandbox.plangate("plan live/app").exits(0).says("made with `-refresh=false`");
    sandbox.plangate("drift live/app").exits(1).says("drift could be missed");
}
