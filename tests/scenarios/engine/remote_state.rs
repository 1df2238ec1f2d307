//! The sensitive outputs of other stacks. The engine drops their marks in `terraform_remote_state`.

use serde_json::json;

use crate::on_both_engines;
use crate::support::Sandbox;
use crate::support::hcl::{database_outputs, remote_state};
use crate::support::moto::Moto;

on_both_engines!(
    a_sensitive_output_is_hidden_from_the_first_plan_to_the_last,
    a_sensitive_output_is_hidden_in_failures_and_when_only_the_apply_reads_it,
    the_flags_of_a_state_outside_the_repository_are_read_from_its_backend,
);

const COPY: &str =
    "resource \"terraform_data\" \"copy\" { input = \"${local.db.login} at ${local.db.host}\" }\n";

fn with_database(engine: &'static str) -> Sandbox {
    let sandbox = Sandbox::new(engine);
    sandbox.keep_state_in("db", "db.state");
    sandbox.apply("db", &database_outputs("FAKE_FIRST"));
    sandbox
}

#[track_caller]
fn shows_only_the_host(sandbox: &Sandbox, command: &str, code: i32) {
    let run = sandbox.plangate(&format!("{command} --format json"));
    run.exits(code).says("db.internal").never_says("FAKE_");
}

fn a_sensitive_output_is_hidden_from_the_first_plan_to_the_last(engine: &'static str) {
    let sandbox = with_database(engine);
    sandbox.write("modules/app/main.tf", remote_state(&sandbox.outside("db.state"), "") + COPY);
    sandbox.write("app/main.tf", "module \"app\" { source = \"../modules/app\" }");
    for command in ["plan app", "verify app", "apply app"] {
        shows_only_the_host(&sandbox, command, 0);
    }

    // From here on, only the state of `app` has the first password.
    sandbox.apply("db", &database_outputs("FAKE_SECOND"));
    sandbox.plangate("drift app --format json").says("module.app").never_says("FAKE_");
    shows_only_the_host(&sandbox, "plan app", 0);
    sandbox.plangate("plan app -- -destroy").exits(3).says("db.internal").never_says("FAKE_");
    sandbox.write("app/main.tf", "");
    shows_only_the_host(&sandbox, "plan app", 3);
}

fn a_sensitive_output_is_hidden_in_failures_and_when_only_the_apply_reads_it(engine: &'static str) {
    let sandbox = with_database(engine);
    let failing = "output \"o\" { value = cidrhost(local.db.login, 1) }";
    sandbox.write("app/main.tf", remote_state(&sandbox.outside("db.state"), "") + failing);
    sandbox.plangate("plan app").exits(1).says("invalid CIDR").never_says("FAKE_");

    let late = remote_state(&sandbox.outside("db.state"), "depends_on = [terraform_data.first]")
        + "resource \"terraform_data\" \"first\" {}\n";
    sandbox.write("app/main.tf", format!("{late}output \"o\" {{ value = local.db }}"));
    sandbox.plangate("plan app").exits(0);
    shows_only_the_host(&sandbox, "apply app", 0);
    sandbox.write("other/main.tf", late + failing);
    sandbox.plangate("plan other").exits(0);
    sandbox.plangate("apply other").exits(6).says("invalid CIDR").never_says("FAKE_");
}

fn the_flags_of_a_state_outside_the_repository_are_read_from_its_backend(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    let moto = Moto::start(&mut sandbox);
    let state = json!({
        "version": 4, "serial": 1, "lineage": "theirs", "terraform_version": "1.5.0",
        "outputs": {
            "host": {"type": "string", "value": "db.internal"},
            "login": {"type": "string", "value": "FAKE_FIRST", "sensitive": true},
        },
        "resources": [{
            "mode": "managed", "type": "nosuch_database", "name": "main", "instances": [{"attributes": {}}],
            "provider": "provider[\"registry.terraform.io/hashicorp/nosuch\"]",
        }],
    });
    moto.s3("PUT", "/state/theirs", &state.to_string());
    let backend = moto.backend();
    let data = backend
        .replace("terraform {", "data \"terraform_remote_state\" \"db\" {")
        .replace("backend \"s3\" {", "backend = \"s3\"\nconfig = {\nkey = \"theirs\"");
    let locals = "locals { db = data.terraform_remote_state.db.outputs }\n";
    sandbox.write("main.tf", format!("{backend}{data}{locals}{COPY}"));
    // These settings are meant for the stack's own backend.
    sandbox.set("TF_CLI_ARGS_init", "-backend-config=key=ours");
    shows_only_the_host(&sandbox, "plan", 0);
    assert_eq!(moto.s3("GET", "/state", "").matches("<Key>").count(), 1);

    let broken = sandbox
        .script(&format!("broken/{engine}"), "[[ $1 = -chdir* ]] && exit 1; exec $REAL \"$@\"");
    let hidden = sandbox.plangate(&format!("plan --engine {broken} --format json")).exits(0);
    hidden.says("which outputs are sensitive").never_says("FAKE_").never_says("db.internal");
}

#[test]
fn a_sensitive_output_stays_hidden_when_a_stack_passes_it_on_unmarked() {
    let sandbox = with_database("tofu");
    sandbox.keep_state_in("middle", "middle.state");
    let outputs = "output \"login\" { value = \"user:${local.db.login}\" }
        output \"host\" { value = local.db.host }";
    sandbox.apply("middle", &(remote_state(&sandbox.outside("db.state"), "") + outputs));
    sandbox.write("app/main.tf", remote_state(&sandbox.outside("middle.state"), "") + COPY);
    shows_only_the_host(&sandbox, "plan app", 0);

    // From here on, only the state of `app` has the first password.
    sandbox.plangate("apply app").exits(0);
    sandbox.apply("db", &database_outputs("FAKE_SECOND"));
    sandbox.in_engine("middle", "apply -input=false -auto-approve");
    sandbox.write("app/main.tf", "");
    shows_only_the_host(&sandbox, "plan app", 3);
}

#[test]
fn a_sensitive_output_stays_hidden_when_a_stack_encodes_or_hashes_it() {
    let sandbox = with_database("tofu");
    sandbox.keep_state_in("middle", "middle.state");
    let outputs = "output \"login\" { value = base64encode(\"as:${local.db.login}\") }
        output \"digest\" { value = md5(local.db.login) }
        output \"host\" { value = local.db.host }";
    sandbox.apply("middle", &(remote_state(&sandbox.outside("db.state"), "") + outputs));
    let copy = "resource \"terraform_data\" \"copy\" { input = values(local.db) }";
    sandbox.write("app/main.tf", remote_state(&sandbox.outside("middle.state"), "") + copy);
    let first = sandbox.in_engine("middle", "output -json").json();
    let is_hidden = |code| {
        let planned = sandbox.plangate("plan app --format json").exits(code).says("db.internal");
        let [login, digest] =
            ["login", "digest"].map(|name| first[name]["value"].as_str().unwrap());
        planned.never_says(&login[4..16]).never_says(digest);
    };
    is_hidden(0);

    sandbox.plangate("apply app").exits(0);
    sandbox.apply("db", &database_outputs("FAKE_SECOND"));
    sandbox.in_engine("middle", "apply -input=false -auto-approve");
    sandbox.write("app/main.tf", "");
    is_hidden(3);
}

#[test]
fn a_password_that_was_rotated_after_the_plan_is_hidden_when_verify_fails() {
    let sandbox = with_database("tofu");
    let file = "resource \"local_file\" \"note\" {\nfilename = \"note\"\ncontent = \"a\"\n}\n";
    let check = "output \"o\" { value = endswith(local.db.login, \"FIRST\") ? \"\" : cidrhost(local.db.login, 1) }";
    sandbox.write("app/main.tf", remote_state(&sandbox.outside("db.state"), "") + file + check);
    sandbox.plangate("plan app").exits(0);
    sandbox.apply("db", &database_outputs("FAKE_SECOND"));
    sandbox.plangate("verify app").exits(1).says("invalid CIDR").never_says("FAKE_");
}

#[test]
fn the_flags_of_an_encrypted_state_are_read_with_the_key_that_the_stack_has_for_it() {
    let sandbox = Sandbox::new("tofu");
    let encryption = |target: &str| {
        format!(
            "variable \"phrase\" {{}}\nlocals {{ phrase = var.phrase }}\nterraform {{\nencryption {{
            key_provider \"pbkdf2\" \"k\" {{\npassphrase = local.phrase\niterations = 200000\n}}
            method \"aes_gcm\" \"m\" {{ keys = key_provider.pbkdf2.k }}\n{target}\n}}\n}}\n"
        )
    };
    for file in ["db/terraform.tfvars", "app/prod.tfvars"] {
        sandbox.write(file, "phrase = \"a phrase that is long enough\"");
    }
    sandbox.keep_state_in("db", "db.state");
    sandbox.apply(
        "db",
        &(encryption("state { method = method.aes_gcm.m }") + &database_outputs("FAKE_A")),
    );
    let target = "remote_state_data_sources {\ndefault { method = method.aes_gcm.m }\n}";
    sandbox.write(
        "app/main.tf",
        encryption(target) + &remote_state(&sandbox.outside("db.state"), "") + COPY,
    );
    shows_only_the_host(&sandbox, "plan app --var-file prod.tfvars", 0);
}
