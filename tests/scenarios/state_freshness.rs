//! Serial and lineage against the live state, on each backend, with both engines.

use serde_json::{Value, json};

use crate::on_both_engines;
use crate::support::moto::{FOREIGN_LOCK, Moto};
use crate::support::{LANTERNS, Run, Sandbox, changed_lanterns};

on_both_engines!(
    a_changed_local_state_makes_the_plan_stale,
    a_changed_s3_state_makes_the_plan_stale,
    workspaces_have_states_of_their_own,
    a_state_that_moves_during_planning_is_caught,
    check_compares_a_saved_plan_with_a_state_file,
);

#[track_caller]
fn stale(run: Run, kind: &str) -> String {
    let stack = run.exits(4).stack();
    assert_eq!(
        (&stack["verdict"], &stack["freshness"]["status"]),
        (&json!("stale"), &json!("stale"))
    );
    assert_eq!(stack["freshness"]["reasons"][0]["kind"], kind);
    stack["freshness"]["reasons"][0]["message"].as_str().unwrap().to_owned()
}

fn state(sandbox: &Sandbox) -> Value {
    sandbox.in_engine(".", "state pull").json()
}

/// The main job. `backend` starts each version of the code, and `settings` complete it.
fn lanterns(sandbox: &Sandbox, backend: &str, settings: &str) {
    let plan = format!("plan --format json {settings}");
    let verify = || sandbox.plangate("verify --format json");
    sandbox.write("main.tf", format!("{backend}{LANTERNS}"));
    let first = sandbox.plangate(&plan).exits(0).stack();
    assert_eq!((&first["counts"]["add"], &first["freshness"]["serial"]), (&json!(7), &json!(0)));
    verify().exits(0);

    sandbox.in_engine(".", "apply -auto-approve");
    assert!(stale(verify(), "lineage").contains("against no state"));

    sandbox.write("main.tf", format!("{backend}{}", changed_lanterns()));
    let planned = state(sandbox);
    let blocked = sandbox.plangate(&plan).exits(3).stack();
    assert_eq!(
        blocked["counts"],
        json!({"add": 1, "change": 1, "destroy": 3, "replace": 1, "import": 0, "move": 0, "forget": 0})
    );
    assert_eq!(blocked["freshness"]["serial"], planned["serial"]);
    assert_eq!(verify().exits(0).stack()["freshness"]["status"], "fresh");
    assert_eq!(state(sandbox)["serial"], planned["serial"]);

    sandbox.in_engine(".", "apply -auto-approve -var=gate=3");
    let message = stale(verify(), "serial");
    let both = format!(
        "serial {}, and the state is now at serial {}. Plan again",
        planned["serial"],
        state(sandbox)["serial"]
    );
    assert!(message.contains(&both), "{message}");
}

fn with_another_lineage(sandbox: &Sandbox, store: impl Fn(&str)) {
    let report: Value = serde_json::from_str(&sandbox.read(".plangate/report.json")).unwrap();
    let planned = &report["stacks"][0]["freshness"];
    let mut other = state(sandbox);
    (other["serial"], other["lineage"]) = (planned["serial"].clone(), json!("another-lineage"));
    store(&other.to_string());
    assert_eq!(state(sandbox)["serial"], planned["serial"]);
    let message = stale(sandbox.plangate("verify --format json"), "lineage");
    assert!(message.contains("another-lineage"));
    assert!(message.contains(planned["lineage"].as_str().unwrap()));
}

fn a_changed_local_state_makes_the_plan_stale(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    lanterns(&sandbox, "", "");
    with_another_lineage(&sandbox, |state| drop(sandbox.write("terraform.tfstate", state)));
    std::fs::remove_file(sandbox.repo.join("terraform.tfstate")).unwrap();
    assert!(
        stale(sandbox.plangate("verify --format json"), "lineage").contains("now has no state")
    );
}

#[test]
fn a_changed_state_makes_the_plan_stale_with_the_oldest_tofu() {
    a_changed_local_state_makes_the_plan_stale("oldest/tofu");
}

#[test]
fn a_changed_state_makes_the_plan_stale_with_the_oldest_terraform() {
    a_changed_local_state_makes_the_plan_stale("oldest/terraform");
}

fn a_changed_s3_state_makes_the_plan_stale(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    let moto = Moto::start(&mut sandbox);
    lanterns(&sandbox, &moto.backend(), "--backend-config key=lanterns");
    // As on a fresh checkout: the bundle knows the backend's settings.
    std::fs::remove_dir_all(sandbox.repo.join(".terraform")).unwrap();
    stale(sandbox.plangate("verify --format json"), "serial");
    with_another_lineage(&sandbox, |state| moto.store("lanterns", state));

    let in_prod = "plan --backend-config key=lanterns --workspace prod --format json";
    sandbox.plangate(in_prod).exits(1).says("workspace `prod` does not exist");
    assert!(!moto.s3("GET", "/state", "").contains("prod"));
    sandbox.in_engine(".", "workspace new prod");
    // Someone else's lock neither stops a plan nor is broken by one.
    moto.lock("env:/prod/lanterns");
    assert_eq!(sandbox.plangate(in_prod).exits(0).stack()["name"], ".:prod");
    sandbox.plangate("verify .").exits(0);
    assert_eq!(moto.holder("env:/prod/lanterns").unwrap(), FOREIGN_LOCK);
}

fn workspaces_have_states_of_their_own(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    sandbox.apply("app", LANTERNS);
    sandbox.write("app/.terraform/environment", "default");
    let first = sandbox.plangate("plan app --workspace dev --format json").exits(0).stack();
    assert_eq!((&first["name"], &first["counts"]["add"]), (&json!("app:dev"), &json!(7)));
    sandbox.in_engine("app", "apply -auto-approve -var=gate=5");
    sandbox.plangate("verify app").exits(0);

    sandbox.set("TF_WORKSPACE", "prod");
    stale(sandbox.plangate("verify app --format json"), "workspace");
    sandbox.set("TF_WORKSPACE", "dev");
    sandbox.in_engine("app", "apply -auto-approve");
    stale(sandbox.plangate("verify app --format json"), "lineage");
}

#[test]
fn another_backend_is_stale_even_with_the_same_state() {
    let sandbox = Sandbox::new("tofu");
    let code =
        |path| format!("terraform {{\n backend \"local\" {{ path = \"{path}\" }}\n}}\n{LANTERNS}");
    sandbox.apply(".", &code("one.tfstate"));
    sandbox.plangate("plan").exits(0);
    sandbox.write("two.tfstate", sandbox.read("one.tfstate"));
    sandbox.write("main.tf", code("two.tfstate"));
    std::fs::remove_dir_all(sandbox.repo.join(".terraform")).unwrap();
    assert!(stale(sandbox.plangate("verify --format json"), "backend").contains("`path`"));
}

/// An engine after whose `plan` someone else applies.
fn overtaken_engine(sandbox: &Sandbox, variables: &str) -> String {
    let apply = format!("$REAL apply -auto-approve -var=gate=9 {variables} >/dev/null");
    sandbox
        .script("overtaken/engine", &format!("$REAL \"$@\" || exit\n[ \"$1\" != plan ] || {apply}"))
}

fn a_state_that_moves_during_planning_is_caught(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply(".", LANTERNS);
    stale(
        sandbox
            .plangate(&format!("plan --format json --engine {}", overtaken_engine(&sandbox, ""))),
        "serial",
    );
}

#[test]
fn an_encrypted_plan_is_checked_by_the_state_before_and_after() {
    let sandbox = Sandbox::new("tofu");
    let encryption = r#"
        variable "pass" { sensitive = true }
        terraform {
          encryption {
            key_provider "pbkdf2" "k" {
              passphrase = var.pass
              iterations = 200000
            }
            method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
            state { method = method.aes_gcm.m }
            plan { method = method.aes_gcm.m }
          }
        }
    "#;
    let pass = "-var=pass=FAKE_long_enough_passphrase";
    sandbox.write("main.tf", format!("{encryption}{LANTERNS}"));
    sandbox.plangate(&format!("plan -- {pass}")).exits(0).says("no state yet, fresh");
    sandbox.in_engine(".", &format!("apply -auto-approve {pass}"));
    assert!(sandbox.read("terraform.tfstate").contains("encrypted_data"));
    sandbox
        .plangate(&format!("plan -- {pass} -var gate=2 -target=terraform_data.gate"))
        .exits(3)
        .says("`-target`")
        .never_says("FAKE_");
    sandbox.plangate("verify").exits(0);
    sandbox.in_engine(".", &format!("apply -auto-approve {pass} -var=gate=3"));
    stale(sandbox.plangate("verify --format json"), "serial");
    let engine = overtaken_engine(&sandbox, pass);
    stale(sandbox.plangate(&format!("plan --format json --engine {engine} -- {pass}")), "serial");

    sandbox.write("terraform.tfvars", "pass = \"FAKE_long_enough_passphrase\"");
    sandbox.in_engine(".", "plan -out=saved");
    sandbox.plangate("check saved").exits(3).says("approval needed");
    sandbox
        .plangate("check saved --state terraform.tfstate")
        .exits(1)
        .says("an encrypted plan hides the state's serial");
}

fn check_compares_a_saved_plan_with_a_state_file(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply("app", LANTERNS);
    sandbox.in_engine("app", "plan -out=../saved -var=gate=2");
    let check =
        |more: &str| sandbox.plangate(&format!("check saved --dir app --format json {more}"));
    let with_state = "--state app/terraform.tfstate";
    assert_eq!(check("").exits(3).stack()["freshness"]["status"], "unchecked");
    assert_eq!(check(with_state).exits(3).stack()["freshness"]["status"], "fresh");
    sandbox.write("plan.json", sandbox.in_engine("app", "show -json ../saved").stdout);
    sandbox.in_engine("app", "apply -auto-approve -var=gate=3");
    stale(check(with_state), "serial");
    sandbox.write("none", "");
    stale(check("--state none"), "lineage");
    check("--state plan.json").exits(1).says("not a state");
    sandbox
        .plangate(&format!("check plan.json {with_state}"))
        .exits(1)
        .says("needs the saved plan");
}

#[test]
fn verify_without_a_whole_saved_plan_is_an_error() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("main.tf", LANTERNS);
    sandbox.plangate("verify").exits(1).says("no saved plan");
    sandbox.plangate("plan").exits(0);
    let mut files =
        std::fs::read_dir(sandbox.repo.join(".plangate")).unwrap().map(|file| file.unwrap().path());
    let bundle =
        files.find(|path| path.extension().is_some_and(|extension| extension == "bundle")).unwrap();
    sandbox.write(&bundle, &std::fs::read(&bundle).unwrap()[..500]);
    sandbox.plangate("verify").exits(1).says("cannot use the bundle");
}
