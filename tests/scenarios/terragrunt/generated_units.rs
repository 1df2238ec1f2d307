//! Units that a `terragrunt.stack.hcl` generates.

use super::{APP, VPC};
use crate::support::assert_contains;
use crate::support::pipeline::{Merge, Pipeline};

fn stack_file(name: &str) -> String {
    format!(
        r#"unit "vpc" {{
          source = "../../units/vpc"
          path   = "vpc"
          values = {{ name = "{name}" }}
        }}
        unit "app" {{
          source = "../../units/app"
          path   = "app"
        }}"#
    )
}

fn unit(module: &str, rest: &str) -> String {
    format!(
        "include \"root\" {{ path = find_in_parent_folders(\"root.hcl\") }}
        terraform {{ source = \"${{get_repo_root()}}/modules//{module}\" }}\n{rest}"
    )
}

#[test]
fn generated_units_are_planned_and_applied_in_order_and_a_dependent_never_on_mocks() {
    let pipeline = Pipeline::new("tofu", "apply: {follow-ups: auto}", "");
    let sandbox = &pipeline.sandbox;
    sandbox.install("bin/terragrunt");
    let state =
        format!("{}/${{basename(get_terragrunt_dir())}}.state", sandbox.outside("").display());
    let root = format!(
        "remote_state {{\n backend = \"local\"\n generate = {{ path = \"backend.tf\", if_exists = \"overwrite\" }}\n config = {{ path = \"{state}\" }}\n}}"
    );
    let needs_vpc =
        "dependency \"vpc\" {\n config_path = \"../vpc\"\n mock_outputs = { id = \"made-up\" }\n}
        inputs = { vpc = dependency.vpc.outputs.id, password = \"FAKE_PASSWORD\" }";
    let files = [
        (".gitignore", ".terragrunt-cache\n.terragrunt-stack"),
        ("live/root.hcl", &root),
        ("modules/vpc/main.tf", VPC),
        ("modules/app/main.tf", APP),
        ("units/vpc/terragrunt.hcl", &unit("vpc", "inputs = { name = values.name }")),
        ("units/app/terragrunt.hcl", &unit("app", needs_vpc)),
        ("live/prod/terragrunt.stack.hcl", &stack_file("first")),
    ];
    pipeline.open(1, &files).exits(0);
    assert_contains(
        &pipeline.comment(1, "plangate"),
        &["/vpc`, then `live/prod/.terragrunt-stack/app`"],
    );
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    let app = sandbox.read("../app.state");
    assert!(app.contains("first") && !app.contains("made-up"), "{app}");

    pipeline.open(2, &[("live/prod/terragrunt.stack.hcl", &stack_file("second"))]).exits(0);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(0);
    assert!(sandbox.read("../app.state").contains("second"));
}
