//! Variables and flags that the engine needs in other commands than `plan`.

use crate::on_both_engines;
use crate::support::Sandbox;

on_both_engines!(parallelism_in_the_environment_reaches_the_apply);

const LAMP: &str = "resource \"terraform_data\" \"lamp\" { input = \"red\" }";

#[test]
fn a_variable_from_a_file_picks_a_module() {
    for (engine, declaration) in [("bin/terraform", "const = true"), ("tofu", "")] {
        let sandbox = Sandbox::new(engine);
        sandbox.write("modules/red/main.tf", LAMP);
        sandbox.write("app/prod.tfvars", "shade = \"red\"");
        let code = format!(
            "variable \"shade\" {{\ntype = string\n{declaration}\n}}
            module \"lamp\" {{ source = \"../modules/${{var.shade}}\" }}"
        );
        sandbox.write("app/main.tf", code);
        sandbox.plangate("plan app --var-file prod.tfvars").exits(0).says("1 to add");
        sandbox.plangate("apply app").exits(0);
        assert!(sandbox.read("app/terraform.tfstate").contains("module.lamp"));
    }
}

#[test]
fn encryption_in_the_environment_uses_a_variable_from_a_file() {
    ["bin/tofu", "oldest/tofu"].into_iter().for_each(encrypt_with_a_variable);
}

fn encrypt_with_a_variable(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    sandbox.set(
        "TF_ENCRYPTION",
        "key_provider \"pbkdf2\" \"k\" {\npassphrase = var.phrase\niterations = 200000\n}
        method \"aes_gcm\" \"m\" { keys = key_provider.pbkdf2.k }
        state { method = method.aes_gcm.m }\nplan { method = method.aes_gcm.m }",
    );
    sandbox.write("prod.tfvars", "phrase = \"FAKE_PHRASE_THAT_IS_LONG\"");
    sandbox.write("main.tf", format!("variable \"phrase\" {{ sensitive = true }}\n{LAMP}"));
    sandbox.plangate("plan --var-file prod.tfvars").exits(0);
    sandbox.plangate("apply").exits(0).never_says("FAKE_");
    assert!(sandbox.read("terraform.tfstate").contains("encrypted_data"));
}

fn parallelism_in_the_environment_reaches_the_apply(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    sandbox.apply(".", LAMP);
    sandbox.write("main.tf", LAMP.replace("red", "blue"));
    let logged =
        sandbox.script(&format!("logged/{engine}"), "echo \"$@\" >>../runs; exec $REAL \"$@\"");
    sandbox.set("TF_CLI_ARGS", "-parallelism=1");
    sandbox.plangate(&format!("plan --engine {logged}")).exits(0);
    sandbox.plangate(&format!("apply --engine {logged}")).exits(0);
    let runs = sandbox.read("../runs");
    let limited = runs.lines().filter(|run| run.contains("-parallelism=1"));
    let commands: Vec<_> = limited.filter_map(|run| run.split(' ').next()).collect();
    assert_eq!(commands, ["plan", "plan", "apply"]);
}
