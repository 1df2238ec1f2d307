//! Units, with the real Terragrunt.

mod config_by_command;
mod dependencies;
mod extra_arguments;
mod generated_units;
mod rotated_secrets;
mod secret_chains;
mod without_bash;

use crate::apply::stale;
use crate::on_both_engines;
use crate::support::Sandbox;

on_both_engines!(two_units_plan_and_apply_in_order_and_never_on_mocks);

const VPC: &str = "variable \"name\" {}\nresource \"terraform_data\" \"v\" { input = var.name }\noutput \"id\" { value = var.name }";
const APP: &str = "variable \"vpc\" {}\nvariable \"password\" { sensitive = true }\nresource \"terraform_data\" \"a\" { input = [var.vpc, var.password] }";

fn unit(module: &str, rest: &str) -> String {
    format!(
        "include \"root\" {{ path = find_in_parent_folders(\"root.hcl\") }}\nterraform {{ source = \"../../modules//{module}\" }}\n{rest}"
    )
}

fn app(settings: &str, output: &str) -> String {
    unit(
        "app",
        &format!(
            "dependency \"vpc\" {{\n config_path = \"../vpc\"\n {settings}\n}}\ninputs = {{ vpc = dependency.vpc.outputs.{output}, password = \"FAKE_PASSWORD\" }}"
        ),
    )
}

fn units(engine: &'static str) -> Sandbox {
    let sandbox = Sandbox::new(engine);
    sandbox.install("bin/terragrunt");
    let state = format!("{}/${{path_relative_to_include()}}.state", sandbox.outside("").display());
    sandbox.write("live/root.hcl", format!("remote_state {{\n backend = \"local\"\n generate = {{ path = \"backend.tf\", if_exists = \"overwrite\" }}\n config = {{ path = \"{state}\" }}\n}}"));
    sandbox.write("modules/vpc/main.tf", VPC);
    sandbox.write("modules/app/main.tf", APP);
    sandbox.write("live/vpc/terragrunt.hcl", unit("vpc", "inputs = { name = \"first\" }"));
    sandbox.write("live/app/terragrunt.hcl", app("mock_outputs = { id = \"made-up\" }", "id"));
    sandbox.write(".gitignore", ".terragrunt-cache");
    sandbox
}

#[track_caller]
fn deploy(sandbox: &Sandbox, dir: &str) {
    sandbox.plangate(&format!("plan {dir}")).exits(0);
    sandbox.plangate(&format!("apply {dir}")).exits(0);
}

/// `vpc` is applied.
fn with_vpc(engine: &'static str) -> Sandbox {
    let sandbox = units(engine);
    deploy(&sandbox, "live/vpc");
    sandbox
}

/// `vpc` is applied, and has the sensitive outputs `key` and `pin`.
fn with_secrets(engine: &'static str) -> Sandbox {
    let sandbox = units(engine);
    let outputs = ["key", "pin"].map(|name| {
        format!("output \"{name}\" {{\n value = \"FAKE_{name}\"\n sensitive = true\n}}\n")
    });
    sandbox.write("modules/vpc/secrets.tf", outputs.concat());
    deploy(&sandbox, "live/vpc");
    sandbox
}

fn remove_dependency(sandbox: &Sandbox) {
    let alone = unit("app", "inputs = { vpc = \"none\", password = \"FAKE_PASSWORD\" }");
    sandbox.write("live/app/terragrunt.hcl", alone);
}

/// `app` is applied with a secret of `vpc`.
#[track_caller]
fn hides_the_secret_of_a_removed_dependency(sandbox: &Sandbox) {
    sandbox.commit();
    remove_dependency(sandbox);
    let planned = sandbox.plangate("plan --stack live/app --changed-since HEAD");
    planned.exits(0).says("1 to change").never_says("FAKE_");
}

fn two_units_plan_and_apply_in_order_and_never_on_mocks(engine: &'static str) {
    let sandbox = units(engine);
    sandbox.plangate("plan").exits(0).says("warning [mock-outputs]").never_says("FAKE_");
    let applied = sandbox.plangate("apply --format json").exits(4).says("built on `mock_outputs`");
    assert_eq!(applied.stack_names(), ["live/vpc", "live/app"]);
    assert!(sandbox.read("../vpc.state").contains("first"));
    assert!(!sandbox.outside("app.state").exists());

    sandbox.write("modules/vpc/more.tf", "resource \"terraform_data\" \"more\" {}");
    sandbox.plangate("plan --engine terragrunt").exits(0).never_says("mock");
    sandbox.commit();
    sandbox.git(&["clean", "--quiet", "-fdx", "live"]);
    let applied = sandbox.plangate("apply --format json").exits(0).never_says("FAKE_");
    assert_eq!(applied.stack_names(), ["live/vpc", "live/app"]);
    assert!(sandbox.read("../vpc.state").contains("more"));
    assert!(sandbox.read("../app.state").contains("first"));

    sandbox.write("live/vpc/terragrunt.hcl", unit("vpc", "inputs = { name = \"second\" }"));
    sandbox.write("modules/app/more.tf", "resource \"terraform_data\" \"more\" {}");
    sandbox.plangate("plan").exits(0);
    sandbox.plangate("apply").exits(4).says("the unit's input `vpc` has changed");
    assert!(!sandbox.read("../app.state").contains("more"));
}

#[test]
fn silent_mocks_are_noticed_and_faults_are_explained() {
    let sandbox = units("tofu");
    sandbox.write("live/app/terragrunt.hcl", app("", "id"));
    sandbox
        .plangate("plan live/app")
        .exits(1)
        .says("A dependency has no outputs yet")
        .says("vpc/terragrunt.hcl");
    sandbox.plangate("plan live/vpc").exits(0);
    sandbox.write("live/root.hcl", sandbox.read("live/root.hcl") + "\n# edited");
    assert!(stale(sandbox.plangate("verify --format json"), "inputs").contains("live/root.hcl"));
    sandbox.plangate("plan live/vpc").exits(0);
    sandbox.plangate("apply live/vpc").exits(0);

    let merged = "mock_outputs = { id = \"made-up\", new = \"made-up-too\" }\n mock_outputs_merge_strategy_with_state = \"shallow\"";
    for (settings, output, is_mocked) in [
        (merged, "new", true),
        (merged, "id", false),
        ("skip_outputs = true\n mock_outputs = { id = \"made-up\" }", "id", true),
    ] {
        sandbox.write("live/app/terragrunt.hcl", app(settings, output));
        assert_eq!(
            sandbox.plangate("plan live/app").exits(0).stdout.contains("[mock-outputs]"),
            is_mocked,
            "{settings}"
        );
    }

    sandbox.write("live/app/terragrunt.hcl", app(merged, "id") + "\nlocals { noise = run_cmd(\"echo\", \"hello\") }\ngenerate \"g\" {\n path = \"g.tf\"\n if_exists = \"overwrite\"\n contents = \"# ${upper(dependency.vpc.outputs.new)}\"\n}");
    sandbox.plangate("plan live/app").exits(0).says("[mock-outputs]");
    let hook = "terraform {\n before_hook \"h\" {\n commands = [\"init\"]\n execute = [\"sh\", \"-c\", \"echo Error: $0 >&2; false\", \"FAKE_PASSWORD\"]\n}\n}";
    sandbox.write(
        "live/hooked/terragrunt.hcl",
        format!("{hook}\ninputs = {{ password = \"FAKE_PASSWORD\" }}"),
    );
    sandbox.write("live/hooked/main.tf", APP);
    sandbox.plangate("plan live/hooked").exits(1).says("A hook failed").never_says("FAKE_");
    sandbox.write("live/hooked/terragrunt.hcl", "exclude {\n if = 1 < 2\n actions = [\"all\"]\n}");
    sandbox.plangate("plan live/hooked --out ../off").exits(0).says("neither planned nor applied");
    sandbox.plangate("apply --from ../off").exits(0).says("nothing to apply");

    sandbox.write(
        "modules/app/bad.tf",
        "output \"o\" { value = cidrhost(nonsensitive(var.password), 1) }",
    );
    sandbox.plangate("plan live/app").exits(1).says("cidrhost").never_says("FAKE_");
    sandbox.write("modules/vpc/bad.tf", "module \"m\" { source = \"./nowhere\" }");
    sandbox.plangate("plan live/vpc").exits(1).says("Unreadable module directory");
    sandbox.write("live/vpc/terragrunt.hcl", "inputs = { password = \"FAKE_PASSWORD\" + }");
    sandbox
        .plangate("plan live/vpc")
        .exits(1)
        .says("`live/vpc/terragrunt.hcl:1`: Invalid expression")
        .never_says("FAKE_");
    let remote = "stack \"a\" {\n source = \"git::https://example.com/a.git\"\n path = \"a\"\n}";
    sandbox.write("live/new/terragrunt.stack.hcl", remote);
    sandbox.plangate("plan --stack live/new").exits(1).says("terragrunt.stack.hcl");
    std::fs::remove_file(sandbox.outside("bin/terragrunt")).unwrap();
    sandbox.plangate("plan live/app").exits(1).says("the stack is a Terragrunt unit");
}
