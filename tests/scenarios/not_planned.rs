//! Nothing that a pull request changes goes unplanned or unapplied behind a green status.

use crate::on_both_engines;
use crate::support::assert_contains;
use crate::support::github::WORKFLOW;
use crate::support::hcl::adds;
use crate::support::pipeline::Pipeline;

on_both_engines!(a_workspace_for_each_variable_file_is_never_green_unplanned);

const DATABASES: &str = "variable \"names\" { default = [] }
resource \"terraform_data\" \"db\" { for_each = toset(var.names) }\n";

fn a_workspace_for_each_variable_file_is_never_green_unplanned(engine: &'static str) {
    let pipeline = Pipeline::new(engine, "", "");
    let sandbox = &pipeline.sandbox;
    std::fs::remove_file(sandbox.repo.join(".plangate.yml")).unwrap();
    let (default, others) = (sandbox.outside("db.state"), sandbox.outside("workspaces"));
    let backend = format!(
        "terraform {{\n backend \"local\" {{\n path = {default:?}\n workspace_dir = {others:?}\n }}\n}}"
    );
    sandbox.write("db/backend.tf", backend);
    sandbox.apply("db", DATABASES);
    for name in ["dev", "prod"] {
        sandbox.write(format!("db/env/{name}.tfvars"), "names = [\"a\", \"b\", \"c\"]");
        sandbox.in_engine("db", &format!("workspace new {name}"));
        sandbox.in_engine("db", &format!("apply -auto-approve -var-file=env/{name}.tfvars"));
    }
    pipeline.github.state().main = sandbox.merge();

    let two_fewer = [("db/env/prod.tfvars", "names = [\"a\"]")];
    pipeline.open(1, &two_fewer).exits(3);
    assert_contains(
        &pipeline.comment(1, "plangate"),
        &["not-planned", "- {dir: db, workspace: prod, var-files: [env/prod.tfvars]}"],
    );
    let no_databases = [("db/main.tf", "variable \"names\" { default = [] }")];
    pipeline.open(2, &no_databases).exits(3).says("resources in the workspace `dev` and `prod`");

    pipeline.approve(2);
    pipeline.open(2, &[("db/more.tf", "# another edit")]).exits(3).says("not-planned");
    let hidden = [two_fewer[0], (".plangate.yml", "ignore: [db/env, 'db:*']")];
    pipeline.open(4, &hidden).exits(3).says("changes `ignore`");

    sandbox.checkout("origin/main");
    sandbox.write("db/all.tfvars", "");
    sandbox
        .configure("stacks: [{dir: db, workspace: dev, var-files: [all.tfvars, env/dev.tfvars]}]");
    pipeline.github.state().main = sandbox.merge();
    pipeline.open(5, &[("db/all.tfvars", "names = []")]).exits(3).says("in the workspace `prod`");

    sandbox.checkout("origin/main");
    sandbox.configure("stacks: [{dir: app}, {dir: db, each: env/*.tfvars, workspace: '{each}'}]");
    pipeline.github.state().main = sandbox.merge();
    pipeline.open(3, &two_fewer).exits(3).never_says("not-planned");
    assert_contains(&pipeline.comment(3, "plangate"), &["**2 to destroy**", "db:prod"]);
}

#[test]
fn a_new_root_outside_the_listed_stacks_blocks_until_it_is_listed_or_ignored() {
    let pipeline = Pipeline::new("tofu", "stacks: [{dir: app}]\nignore: [scratch]", "");
    pipeline
        .open(1, &[("dns/main.tf", &adds("a"))])
        .exits(3)
        .says("add `- {dir: dns}` under `stacks`");
    assert!(pipeline.status_of(1).starts_with("failure"));
    pipeline.approve(1);
    assert!(pipeline.status_of(1).starts_with("success"));
    pipeline.open(1, &[("dns/main.tf", &adds("b"))]).exits(3).says("not-planned");

    pipeline.open(2, &[("scratch/main.tf", &adds("a"))]).exits(0);
    let hidden = [
        ("dns/main.tf", &*adds("a")),
        (".plangate.yml", "stacks: [{dir: app}]\nignore: [scratch, dns]"),
    ];
    pipeline.open(3, &hidden).exits(3).says("changes `ignore`");
}

#[test]
fn a_stack_that_no_job_would_apply_is_red_before_the_merge() {
    let pipeline = Pipeline::new("tofu", "apply: {}\nenvironments: {prod: {stacks: [app]}}", "");
    pipeline.add_stack("dns", "");
    let job = "jobs: {apply: {steps: [{uses: acme/plangate@v1, with: {command: apply, environment: prod}}]}}";
    pipeline.sandbox.write(WORKFLOW, job);
    pipeline.github.state().main = pipeline.sandbox.merge();
    pipeline.open(1, &[("app/main.tf", &adds("a"))]).exits(0);
    pipeline
        .open(2, &[("dns/main.tf", &adds("a"))])
        .exits(1)
        .says("No job of the workflows would apply this stack");
    assert!(pipeline.status_of(2).starts_with("error"));
}

#[test]
fn a_workspace_whose_state_cannot_be_read_counts_as_live() {
    let pipeline = Pipeline::new("tofu", "", "");
    let (state, others) =
        (pipeline.sandbox.outside("db.state"), pipeline.sandbox.outside("others"));
    let backend = format!(
        "terraform {{\n backend \"local\" {{\n path = {state:?}\n workspace_dir = {others:?}\n }}\n}}"
    );
    let too_large = pipeline.sandbox.write(others.join("prod/terraform.tfstate"), "");
    std::fs::File::create(too_large).unwrap().set_len(2 << 30).unwrap();
    pipeline.open(1, &[("db/main.tf", &backend)]).exits(3).says("in the workspace `prod`");
}
