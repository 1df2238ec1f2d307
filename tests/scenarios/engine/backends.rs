//! States in Azure, PostgreSQL and HCP Terraform. `state_freshness.rs` has those in S3.

use std::io::{BufRead, BufReader, Write};

use crate::apply::stale;
use crate::on_both_engines;
use crate::support::azurite::Azurite;
use crate::support::hcl::database_outputs;
use crate::support::postgres::Postgres;
use crate::support::{Sandbox, hcp};

on_both_engines!(
    a_read_only_login_plans_a_named_workspace_in_azure,
    a_default_workspace_in_azure_is_not_planned_only_if_it_has_resources,
    postgres_keeps_workspaces_apart_and_planning_creates_none,
    local_execution_in_hcp_plans_and_applies_and_remote_execution_starts_no_run,
    a_backend_that_refuses_the_login_is_quoted,
);

fn backend(kind: &str, settings: &str) -> String {
    format!("terraform {{\nbackend \"{kind}\" {{\n{settings}\n}}\n}}\n")
}

fn lamp(shade: &str) -> String {
    format!("resource \"terraform_data\" \"lamp\" {{ input = \"{shade}\" }}\n")
}

/// Plans another stack, which copies the [`database_outputs`] of this state.
#[track_caller]
fn read_outputs(sandbox: &Sandbox, kind: &str, workspace: &str, settings: &str) {
    let code = format!(
        "data \"terraform_remote_state\" \"app\" {{
          backend = \"{kind}\"\nworkspace = \"{workspace}\"\nconfig = {{\n{settings}\n}}
        }}
        resource \"terraform_data\" \"copy\" {{ input = data.terraform_remote_state.app.outputs }}"
    );
    sandbox.write("reader/main.tf", code);
    let run = sandbox.plangate("plan reader --out ../reader --format json");
    run.exits(0).says("db.internal").never_says("FAKE_");
}

fn a_read_only_login_plans_a_named_workspace_in_azure(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    let azurite = Azurite::start(&mut sandbox);
    sandbox.write("app/backend.tf", backend("azurerm", &Azurite::settings("app")));
    sandbox.set("TF_WORKSPACE", "prod");
    sandbox.apply("app", &(lamp("red") + &database_outputs("FAKE_LOGIN")));
    sandbox.env.remove(std::ffi::OsStr::new("TF_WORKSPACE"));
    std::fs::remove_dir_all(sandbox.repo.join("app/.terraform")).unwrap();
    sandbox.write("app/main.tf", lamp("blue") + &database_outputs("FAKE_LOGIN"));

    sandbox.set("ARM_SAS_TOKEN", &azurite.read_only);
    sandbox.plangate("plan app --workspace prod").exits(0).says("1 to change");
    assert!(!sandbox.repo.join("app/.terraform/environment").exists());
    sandbox.write("new/main.tf", backend("azurerm", &Azurite::settings("new")));
    sandbox.plangate("plan new").exits(1).says("`azurerm` backend creates a missing state");
    read_outputs(&sandbox, "azurerm", "prod", &Azurite::settings("app"));

    sandbox.set("ARM_SAS_TOKEN", &azurite.read_write);
    sandbox.plangate("apply app").exits(0);
    sandbox.plangate("plan app --workspace prdo").exits(1).says("workspace `prdo` does not exist");
    std::fs::remove_dir_all(sandbox.repo.join("app/.terraform")).unwrap();
    sandbox.plangate("plan app --workspace prdo").exits(1).says("cannot open the workspace `prdo`");
    assert_eq!(azurite.blobs(), ["appenv:prod"]);
}

fn a_default_workspace_in_azure_is_not_planned_only_if_it_has_resources(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    let azurite = Azurite::start(&mut sandbox);
    sandbox.configure("stacks: [{dir: app, workspace: prod}]");
    sandbox.write("app/backend.tf", backend("azurerm", &Azurite::settings("app")));
    sandbox.set("TF_WORKSPACE", "prod");
    sandbox.apply("app", &lamp("red"));
    sandbox.env.remove(std::ffi::OsStr::new("TF_WORKSPACE"));
    sandbox.merge();
    let plan_an_edit = |sandbox: &mut Sandbox| {
        std::fs::remove_dir_all(sandbox.repo.join("app/.terraform")).unwrap();
        sandbox.write("app/main.tf", lamp("blue"));
        sandbox.set("ARM_SAS_TOKEN", &azurite.read_only);
        sandbox.plangate("plan --changed-since origin/main")
    };
    plan_an_edit(&mut sandbox).exits(0).never_says("not-planned");
    assert_eq!(azurite.blobs(), ["appenv:prod"]);

    sandbox.set("ARM_SAS_TOKEN", &azurite.read_write);
    sandbox.apply("app", &lamp("red"));
    plan_an_edit(&mut sandbox).exits(3).says("resources in the workspace `default`");
}

fn postgres_keeps_workspaces_apart_and_planning_creates_none(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let postgres = Postgres::start(&sandbox);
    let states = |filter: &str| {
        let sql =
            format!("SELECT name FROM terraform_remote_state.states WHERE data LIKE '%{filter}%'");
        postgres.query(&sandbox, &sql)
    };
    sandbox.write("backend.tf", backend("pg", &format!("conn_str = {:?}", postgres.connection)));
    sandbox.write("main.tf", lamp("red"));
    sandbox.plangate("plan --workspace prod").exits(1).says("workspace `prod` does not exist");
    assert_eq!(states(""), "");

    sandbox.in_engine(".", "workspace new prod");
    sandbox.plangate("plan").exits(0).says("1 to add");
    sandbox.plangate("apply").exits(0);
    assert_eq!(states("red"), "prod\n");

    sandbox.write("main.tf", lamp("blue"));
    sandbox.plangate("plan").exits(0);
    sandbox.in_engine(".", "apply -auto-approve");
    stale(sandbox.plangate("apply --format json"), "serial");
    postgres.query(&sandbox, "UPDATE terraform_remote_state.states SET name = 'other'");
    stale(sandbox.plangate("verify --format json"), "lineage");
    assert_eq!(states(""), "other\n");
}

fn local_execution_in_hcp_plans_and_applies_and_remote_execution_starts_no_run(
    engine: &'static str,
) {
    let mut sandbox = Sandbox::new(engine);
    let server = hcp::start(&mut sandbox, &["by-name", "by-tag", "old", "team-prod"]);
    let settings = format!("hostname = \"{}\"\norganization = \"acme\"", hcp::HOST);
    for (workspace, block, mapping, flags) in [
        ("by-name", "cloud", "name = \"by-name\"", ""),
        ("by-tag", "cloud", "tags = [\"lanterns\"]", "--workspace by-tag"),
        ("old", "backend \"remote\"", "name = \"old\"", ""),
        ("team-prod", "backend \"remote\"", "prefix = \"team-\"", "--workspace prod"),
    ] {
        let code =
            format!("terraform {{\n{block} {{\n{settings}\nworkspaces {{ {mapping} }}\n}}\n}}\n");
        sandbox.write(
            format!("{workspace}/main.tf"),
            code + &lamp("red") + &database_outputs("FAKE_LOGIN"),
        );
        let plan = format!("plan {workspace} {flags}");
        sandbox.plangate(&plan).exits(0).says("1 to add");
        sandbox.plangate(&format!("apply {workspace}")).exits(0);
        let state = server.lock().unwrap().workspaces[workspace].state.clone();
        assert!(String::from_utf8(state).unwrap().contains("red"), "{workspace}");

        server.lock().unwrap().workspaces.get_mut(workspace).unwrap().runs_remotely = true;
        let refused = sandbox.plangate(&format!("{plan} -- -parallelism=10")).exits(1);
        refused.says("set its Execution Mode to Local").never_says("parallelism");
    }
    read_outputs(&sandbox, "remote", "default", &(settings + "\nworkspaces = { name = \"old\" }"));
    assert_eq!(server.lock().unwrap().refused, [""; 0]);
}

fn a_backend_that_refuses_the_login_is_quoted(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!("address = \"http://{}/state\"", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.0 403 Forbidden\r\n\r\n");
        }
    });
    sandbox.write("main.tf", backend("http", &settings));
    sandbox.plangate("plan").exits(1).says("invalid auth").says("init` failed");
}
