//! Which stacks a command works on, and the configuration that lists them.

use crate::support::{LANTERNS, Run, Sandbox, changed_lanterns, fields};

fn verdicts(run: &Run) -> Vec<String> {
    fields(&run.json()["stacks"], &["name", "verdict"])
}

#[test]
fn with_no_folder_every_root_module_is_planned_and_the_worst_verdict_wins() {
    let sandbox = Sandbox::new("tofu");
    sandbox.plangate("plan").exits(1).says("found no root module");
    sandbox.apply("envs/prod", LANTERNS);
    sandbox.write("envs/prod/main.tf", changed_lanterns());
    sandbox.write("envs/dev/main.tf", "module \"m\" { source = \"../../shared\" }");
    sandbox.write("shared/main.tf", LANTERNS);
    sandbox.write("examples/unused/main.tf", LANTERNS);
    assert_eq!(
        verdicts(&sandbox.plangate("plan --format json").exits(3)),
        ["envs/dev pass", "envs/prod needs-approval"]
    );
    assert_eq!(
        verdicts(&sandbox.plangate("plan --stack envs/dev --format json").exits(0)),
        ["envs/dev pass"]
    );
    sandbox
        .plangate("plan --stack dev")
        .exits(1)
        .says("The stacks are: `envs/dev` and `envs/prod`");
    sandbox.write("envs/dev/more.tf", "broken");
    assert_eq!(
        verdicts(&sandbox.plangate("plan --format json").exits(1).says("envs/dev/more.tf")),
        ["envs/dev error", "envs/prod needs-approval"]
    );
    assert_eq!(
        verdicts(&sandbox.plangate("verify --format json").exits(1).says("no saved plan")),
        ["envs/dev error", "envs/prod pass"]
    );
    sandbox.plangate("plan envs").exits(1).says("has no .tf or .tofu files");
    sandbox.plangate("plan nowhere").exits(1).says("cannot open the directory nowhere");
}

#[test]
fn configured_stacks_bring_their_backend_variables_and_workspace() {
    let sandbox = Sandbox::new("terraform");
    sandbox.write("app/main.tf", format!("terraform {{\n backend \"local\" {{}}\n}}\n{LANTERNS}"));
    sandbox.write("app/prod.tfbackend", "path = \"prod.tfstate\"");
    sandbox.write("app/prod.tfvars", "gate = 2");
    sandbox.in_engine("app", "init -backend-config=prod.tfbackend");
    sandbox.in_engine("app", "apply -auto-approve");
    let config = "stacks:
  - {name: prod, dir: app, var-files: [prod.tfvars], backend-config: [prod.tfbackend]}
  - {dir: ./app/, workspace: dev, backend-config: [path=dev.tfstate]}";
    sandbox.write(".Plangate.yaml", format!("\u{feff}{}", config.replace('\n', "\r\n")));
    assert_eq!(
        verdicts(&sandbox.plangate("plan --format json").exits(3)),
        ["prod needs-approval", "app:dev pass"]
    );
    assert_eq!(
        verdicts(&sandbox.plangate("verify --format json").exits(0)),
        ["prod pass", "app:dev pass"]
    );
}

#[test]
fn discovery_drops_no_live_stack() {
    let sandbox = Sandbox::new("tofu");
    for dir in ["envs/test", "ignored", "used"] {
        sandbox.write(format!("{dir}/main.tf"), LANTERNS);
    }
    sandbox.write("examples/demo/main.tf", "module \"m\" { source = \"../../used\" }");
    sandbox.commit();
    sandbox.write(".gitignore", "ignored");
    assert_eq!(
        verdicts(&sandbox.plangate("plan --format json")),
        ["envs/test pass", "ignored pass", "used pass"]
    );

    sandbox.plangate("plan used").exits(0);
    assert_eq!(verdicts(&sandbox.plangate("verify --format json")).len(), 3);

    sandbox.write("used/.terraform/environment", "empty");
    sandbox.git(&["add", "--force", "used/.terraform/environment"]);
    sandbox.plangate("plan").exits(1).says("`used/.terraform/environment` is committed");
}

#[test]
fn without_git_the_configuration_marks_the_root() {
    let sandbox = Sandbox::new("tofu");
    std::fs::remove_dir_all(sandbox.repo.join(".git")).unwrap();
    sandbox.configure("stacks: [{name: prod, dir: app}]");
    sandbox.write("app/main.tf", LANTERNS);
    let mut inside = sandbox.command(crate::support::PLANGATE);
    inside.current_dir(sandbox.repo.join("app")).args(["plan", ".", "--format", "json"]);
    assert_eq!(verdicts(&Run::of(&mut inside)), ["prod pass"]);
}
