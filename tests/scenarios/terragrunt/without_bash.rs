//! Where Bash is missing, Terragrunt runs the engine directly.

use super::{app, deploy, hides_the_secret_of_a_removed_dependency, units};
use crate::support::Sandbox;

fn without_bash() -> Sandbox {
    let mut sandbox = units("tofu");
    std::os::unix::fs::symlink(which::which("git").unwrap(), sandbox.outside("bin/git")).unwrap();
    sandbox.set("PATH", sandbox.outside("bin"));
    sandbox
}

#[test]
fn mocks_are_refused_and_every_output_is_hidden_even_of_a_removed_dependency() {
    let sandbox = without_bash();
    sandbox.plangate("plan live/app").exits(0).says("[mock-outputs]");
    let secret = "output \"key\" {\n value = \"FAKE_key\"\n sensitive = true\n}";
    sandbox.write("modules/vpc/secret.tf", secret);
    deploy(&sandbox, "live/vpc");
    let by_command = "skip_outputs = get_terraform_command() == \"plan\"
        mock_outputs = { key = \"made-up\" }";
    sandbox.write("live/app/terragrunt.hcl", app(by_command, "key"));
    sandbox.plangate("plan live/app").exits(0).says("[mock-outputs]");

    sandbox.write("live/app/terragrunt.hcl", app("", "key"));
    for command in ["plan", "apply"] {
        let run = sandbox.plangate(&format!("{command} live/app --format json"));
        run.exits(0).says("must be able to run a Bash script").never_says("FAKE_");
    }
    assert!(sandbox.read("../app.state").contains("FAKE_key"));
    hides_the_secret_of_a_removed_dependency(&sandbox);
}

#[test]
fn a_variable_in_extra_arguments_must_be_one_word() {
    let sandbox = without_bash();
    let give = |arguments: &str| {
        let code = format!(
            "terraform {{\nextra_arguments \"v\" {{\ncommands = [\"plan\", \"apply\"]\narguments = {arguments}\n}}\n}}"
        );
        sandbox.write("live/own/terragrunt.hcl", code);
    };
    sandbox.keep_state_in("live/own", "own.state");
    sandbox.write("live/own/main.tf", super::VPC);
    give("[\"-var\", \"name=teal\"]");
    sandbox
        .plangate("plan live/own")
        .exits(1)
        .says("Write it as one argument, such as `-var=name=value`");
    give("[\"-var=name=teal\"]");
    deploy(&sandbox, "live/own");
    assert!(sandbox.read("../own.state").contains("teal"));
}
