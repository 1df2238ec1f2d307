//! Units whose configuration depends on the command that Terragrunt runs.

use super::{app, unit, units, with_vpc};

const MOCKS: &str = "mock_outputs = { id = \"made-up\" }";

#[test]
fn a_mock_that_only_the_plan_gets_is_never_applied() {
    let sandbox = with_vpc("tofu");
    let generated = r#"
        locals { is_plan = get_terraform_command() == "plan" }
        generate "more" {
          path = "more.tf"
          if_exists = "overwrite"
          contents = "output \"o\" { value = \"${dependency.vpc.outputs.id}\" }"
        }"#;
    for settings in [
        format!("{MOCKS}\n enabled = !local.is_plan"),
        format!("{MOCKS}\n enabled = get_terraform_command() == \"apply\""),
        format!("{MOCKS}\n skip_outputs = contains(get_terraform_cli_args(), \"-out\")"),
        format!("{MOCKS}\n skip_outputs = local.is_plan"),
    ] {
        let code = app(&settings, "id").replace("= dependency.vpc.outputs.id", "= \"own\"");
        sandbox.write("live/app/terragrunt.hcl", code + generated);
        sandbox.plangate("plan live/app").exits(0).says("[mock-outputs]");
    }
    sandbox.plangate("apply live/app").exits(4).says("built on `mock_outputs`");
    assert!(!sandbox.outside("app.state").exists());
    assert!(!sandbox.git(&["status", "--short", "--untracked-files", "live"]).contains("plangate"));
}

#[test]
fn a_mock_that_only_the_plan_gets_is_noticed_in_other_files() {
    let sandbox = with_vpc("tofu");
    sandbox.write(
        "live/app/shared.hcl",
        format!(
            "dependency \"vpc\" {{\n config_path = \"../vpc\"\n {MOCKS}
            skip_outputs = get_terraform_command() == \"plan\"\n}}
            inputs = {{ vpc = dependency.vpc.outputs.id }}"
        ),
    );
    for (block, value) in [
        ("include \"s\" { path = \"shared.hcl\" }", "dependency.vpc.outputs.id"),
        ("locals { s = read_terragrunt_config(\"shared.hcl\") }", "local.s.inputs.vpc"),
    ] {
        let inputs = format!("vpc = {value}, password = \"FAKE_PW\"");
        sandbox.write(
            "live/app/terragrunt.hcl",
            unit("app", &format!("{block}\ninputs = {{ {inputs} }}")),
        );
        sandbox.plangate("plan live/app").exits(0).says("[mock-outputs]");
    }
}

#[test]
fn a_mock_for_other_commands_is_harmless_and_each_command_gets_its_own_arguments() {
    let sandbox = with_vpc("tofu");
    let settings = format!(
        "{MOCKS}\n skip_outputs = !contains([\"plan\", \"apply\"], get_terraform_command())"
    );
    let arguments = r#"//app"
        extra_arguments "some" {
          commands = ["plan", "apply"]
          arguments = lookup({
            plan = ["-refresh=false"], apply = ["-backup=${get_terragrunt_dir()}/backup"]
          }, get_terraform_command(), [])
        }
    }"#;
    let code =
        app(&settings, "id").replace("{ source", "{\nsource").replace("//app\" }", arguments);
    sandbox.write("live/app/terragrunt.hcl", code);
    sandbox.write("../app.state", r#"{"version": 4, "serial": 1, "lineage": "ours"}"#);
    let planned = sandbox.plangate("plan live/app").exits(0);
    planned.says("made with `-refresh=false`").never_says("mock");
    sandbox.plangate("apply live/app").exits(0);
    assert!(sandbox.read("../app.state").contains("first"));
    assert!(sandbox.read("live/app/backup").contains("ours"));
}

#[test]
fn a_mock_that_stays_in_a_generated_file_is_never_applied() {
    let sandbox = with_vpc("tofu");
    let generated = r#"
        generate "more" {
          path = "more.tf"
          if_exists = "skip"
          contents = "output \"o\" { value = \"${dependency.vpc.outputs.id}\" }"
        }"#;
    let settings = format!("{MOCKS}\n skip_outputs = get_terraform_command() != \"plan\"");
    sandbox.write("live/app/terragrunt.hcl", app(&settings, "id") + generated);
    sandbox.plangate("plan live/app --format json").exits(0).says("made-up").says("mock-outputs");
}

#[test]
fn an_input_with_a_feature_flag_of_an_included_file_is_compared_at_apply() {
    let sandbox = with_vpc("tofu");
    let feature = "\nfeature \"shade\" { default = \"teal\" }";
    sandbox.write("live/root.hcl", sandbox.read("live/root.hcl") + feature);
    let input = "\"${dependency.vpc.outputs.id}-${feature.shade.value}\"";
    sandbox.write(
        "live/app/terragrunt.hcl",
        app("", "id").replace("dependency.vpc.outputs.id", input),
    );
    sandbox.plangate("plan live/app").exits(0).says("first-teal");
    sandbox.write("../vpc.state", sandbox.read("../vpc.state").replace("first", "second"));
    sandbox.plangate("apply live/app").exits(4).says("the unit's input `vpc` has changed");
}

#[test]
fn a_configuration_that_fails_only_for_the_plan_is_explained() {
    let sandbox = units("tofu");
    let failing = "\nlocals { n = get_terraform_command() == \"plan\" ? tonumber(\"x\") : 1 }";
    sandbox.write("live/app/terragrunt.hcl", app(MOCKS, "id") + failing);
    sandbox
        .plangate("plan live/app")
        .exits(1)
        .says("evaluate")
        .says("for `plan`")
        .says("terragrunt.hcl:8");
}

#[test]
fn a_mock_that_only_init_gets_counts_where_it_picks_the_state() {
    let sandbox = with_vpc("tofu");
    sandbox.write(
        "live/own/main.tf",
        "terraform {\nbackend \"local\" {}\n}\noutput \"o\" { value = 1 }",
    );
    let folder = sandbox.outside("");
    for (skipped, name, is_mocked) in [
        ("init", "${upper(dependency.vpc.outputs.id)}", true),
        ("init", "own", false),
        ("validate", "${dependency.vpc.outputs.id}", false),
    ] {
        let code = format!(
            "dependency \"vpc\" {{\nconfig_path = \"../vpc\"\n{MOCKS}
            skip_outputs = get_terraform_command() == {skipped:?}\n}}
            inputs = {{ vpc = dependency.vpc.outputs.id }}
            remote_state {{\nbackend = \"local\"\nconfig = {{ path = \"{}/{name}.state\" }}\n}}",
            folder.display()
        );
        sandbox.write("live/own/terragrunt.hcl", code);
        let planned = sandbox.plangate("plan live/own").exits(0);
        assert_eq!(planned.stdout.contains("[mock-outputs]"), is_mocked, "{name}");
        std::fs::remove_dir_all(sandbox.outside("repo/live/own/.terragrunt-cache")).unwrap();
    }
}

#[test]
fn a_mock_that_an_included_feature_gives_only_to_the_plan_is_noticed() {
    let sandbox = with_vpc("tofu");
    let feature = "\nfeature \"mock\" { default = get_terraform_command() == \"plan\" }";
    sandbox.write("live/root.hcl", sandbox.read("live/root.hcl") + feature);
    for flag in ["try(feature.mock.value, false)", "feature.mock.value"] {
        let settings = format!("{MOCKS}\n skip_outputs = {flag}");
        sandbox.write("live/app/terragrunt.hcl", app(&settings, "id"));
        sandbox.plangate("plan live/app").exits(0).says("[mock-outputs]");
    }
}

#[test]
fn a_feature_that_is_a_map_is_read_as_the_string_that_the_plan_gets() {
    let sandbox = with_vpc("tofu");
    let settings = format!("{MOCKS}\n skip_outputs = !can(feature.own.value.size)");
    let feature = "\nfeature \"own\" { default = { size = 7 } }";
    sandbox.write("live/app/terragrunt.hcl", app(&settings, "id") + feature);
    sandbox.plangate("plan live/app").exits(0).says("made-up").says("[mock-outputs]");
}

#[test]
fn the_backend_of_a_unit_with_an_included_list_feature_is_compared_at_apply() {
    let mut sandbox = units("tofu");
    let root = sandbox.read("live/root.hcl").replace(".state", "${get_env(\"END\", \"\")}.state");
    sandbox.write("live/root.hcl", root + "\nfeature \"names\" { default = [\"teal\", \"plum\"] }");
    let inputs = "inputs = { name = jsondecode(feature.names.value)[1] }";
    sandbox.write("live/vpc/terragrunt.hcl", unit("vpc", inputs));
    sandbox.plangate("plan live/vpc").exits(0).says("plum");
    std::fs::remove_dir_all(sandbox.outside("repo/live/vpc/.terragrunt-cache")).unwrap();
    sandbox.set("END", "-other");
    sandbox.plangate("apply live/vpc").exits(4).says("now has a different `path`");
}
