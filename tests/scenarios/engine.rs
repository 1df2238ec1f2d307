//! Driving the real engines: arguments, failures, wrappers and cancellation.

mod backends;
mod install;
mod remote_state;
mod variables;

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::on_both_engines;
use crate::support::moto::Moto;
use crate::support::{
    LANTERNS, PLANGATE, Run, Sandbox, changed_lanterns, plans, project, wait_until,
};

on_both_engines!(
    failures_give_the_engines_diagnostic_and_leave_no_old_plan,
    variables_and_arguments_reach_the_engine,
    the_binary_behind_a_setup_actions_wrapper_is_called,
    a_cancelled_plan_interrupts_the_engine_once_and_leaves_no_lock,
    a_state_change_just_before_the_apply_is_stale_however_the_engine_words_it,
);

fn failures_give_the_engines_diagnostic_and_leave_no_old_plan(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply("app", LANTERNS);
    let protected = changed_lanterns()
        .replace("input            = \"open\"", "lifecycle { prevent_destroy = true }");
    for (code, summary, line) in [
        (
            "\nresource \"a\" \"b\" {\n  x = \"FAKE_SECRET\" oops\n}",
            "Missing newline after argument",
            3,
        ),
        ("\noutput \"o\" { value = var.nope }", "Reference to undeclared input variable", 2),
        ("variable \"needed\" {}", "No value for required variable", 1),
        (&protected, "cannot be destroyed", 23),
    ] {
        sandbox.write("app/main.tf", LANTERNS);
        sandbox.plangate("plan app").exits(0);
        sandbox.write("app/main.tf", code);
        let stack = sandbox.plangate("plan app --format json").exits(1).never_says("FAKE_").stack();
        assert_eq!(stack["verdict"], "error");
        assert!(
            stack["diagnostics"][0]["summary"].as_str().unwrap().contains(summary),
            "{stack:#}"
        );
        assert_eq!(
            stack["diagnostics"][0]["location"],
            json!({"file": "app/main.tf", "line": line})
        );
        assert!(sandbox.read(".plangate/report.json").contains(summary));
        sandbox.plangate("verify app").exits(1).says("no saved plan");
    }
    sandbox.write("app/main.tf", "resource \"nosuch_thing\" \"a\" {}");
    sandbox
        .plangate("plan app")
        .exits(1)
        .says("Failed to query available provider packages")
        .says("init` failed");
}

#[test]
fn a_failed_plan_is_an_error_even_when_the_oldest_terraforms_json_hides_it() {
    failures_give_the_engines_diagnostic_and_leave_no_old_plan("oldest/terraform");
    let sandbox = Sandbox::new("oldest/terraform");
    sandbox.apply(".", "resource \"terraform_data\" \"a\" {}");
    sandbox.write(
        "main.tf",
        "resource \"terraform_data\" \"a\" {\n lifecycle { prevent_destroy = true }\n}",
    );
    Run::of(sandbox.command("terraform").args(["plan", "-destroy", "-out=saved"])).exits(1);
    sandbox.plangate("check saved").exits(1).says("Planning failed");
}

fn variables_and_arguments_reach_the_engine(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    sandbox.apply("my app", LANTERNS);
    sandbox.write("my app/one.tfvars", "gate = 1");
    sandbox.write("my app/two.tfvars", "gate = 2");
    let plan = |sandbox: &Sandbox, more: &str| {
        Run::of(sandbox.command(PLANGATE).args(["plan", "my app"]).args(more.split(' ')))
    };
    plan(&sandbox, "--var-file two.tfvars").exits(3).says("terraform_data.gate");
    plan(&sandbox, "--var-file two.tfvars -- -var-file one.tfvars -detailed-exitcode")
        .exits(0)
        .says("no changes");
    plan(&sandbox, "-- -replace=terraform_data.gate -detailed-exitcode")
        .exits(3)
        .says("requested with `-replace`");
    plan(&sandbox, "-- -target terraform_data.gate").exits(0).says("made with `-target`");
    plan(&sandbox, "-- -refresh=false").exits(0).says("made with `-refresh=false`");
    plan(&sandbox, "--var-file two.tfvars -- -refresh-only")
        .exits(0)
        .says("made with `-refresh-only`");
    plan(&sandbox, "--var-file nosuch.tfvars").exits(1).says("no variable file `nosuch.tfvars`");
    plan(&sandbox, "--workspace porduction").exits(0).says("`porduction` has no state yet");
    plan(&sandbox, "-- -out=elsewhere").exits(1).says("`--out`");
    plan(&sandbox, "-- -nonsense").exits(1).says("-nonsense");
    plan(&sandbox, "-- -help").exits(1).says("the engine saved no plan");
    sandbox.set("TF_CLI_ARGS", "-input=false");
    sandbox.set("TF_CLI_ARGS_plan", "-destroy");
    plan(&sandbox, "--format text").exits(3).says("7 to destroy").says("made with `-destroy`");
}

#[test]
fn saved_plans_tell_what_their_json_cannot() {
    // Only the version that made a saved plan reads it.
    let sandbox = Sandbox::new("bin/tofu");
    let check = |case: &str| {
        sandbox.check_file(
            project("tests/fixtures/plans").join(case).join("tofu-1.11.5.tfplan"),
            "text",
        )
    };
    check("targeted").exits(0).says("made with `-target`");
    check("destroy-mode").exits(3).says("made with `-destroy`");
    check("errored").exits(1).says("Planning failed");
    check("formats").exits(1).says("initialised directory (`--dir`)");
}

#[test]
fn saved_plans_of_every_version_give_their_serial() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("state", r#"{"serial": 99, "lineage": "other"}"#);
    for json in plans::of("formats") {
        // Only the version that made a plan can show it; its answer was recorded then.
        let recorded = sandbox.script("recorded/terraform", &format!("cat '{}'", json.display()));
        let mut check = sandbox.command(PLANGATE);
        check
            .args(["check", "--state=state", "--engine", &recorded])
            .arg(json.with_extension("tfplan"));
        Run::of(&mut check).exits(4).says("(serial 1), and the backend now has lineage `other`");
    }
}

fn the_binary_behind_a_setup_actions_wrapper_is_called(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    sandbox.apply(".", LANTERNS);
    sandbox.write("main.tf", changed_lanterns());
    let noisy = "echo \"[command]$REAL $*\"; $REAL \"$@\"; echo '::debug::exited'";
    let wrapper = sandbox.script(&format!("wrapped/{engine}"), noisy);
    sandbox.set("PATH", format!("{}:/usr/bin:/bin", sandbox.outside("wrapped").display()));
    sandbox.plangate("plan").exits(1).says("wrapper");

    sandbox.script(&format!("wrapped/{engine}-bin"), "exec $REAL \"$@\"");
    sandbox.plangate("plan").exits(3).says("3 to destroy");
    sandbox.plangate(&format!("plan --engine {wrapper}")).exits(3).says("3 to destroy");

    std::fs::rename(format!("{wrapper}-bin"), sandbox.outside(&format!("{engine}-bin"))).unwrap();
    sandbox.set(&format!("{}_CLI_PATH", engine.to_uppercase()), sandbox.outside(""));
    sandbox.plangate("plan").exits(3).says("3 to destroy");
}

#[test]
fn the_engine_is_detected_from_the_repository_and_then_from_path() {
    let sandbox = Sandbox::new("terraform");
    sandbox.write("app/main.tf", LANTERNS);
    let used =
        |arguments| sandbox.plangate(arguments).exits(0).stderr.lines().next().unwrap().to_owned();
    assert_eq!(used("plan"), "app: terraform init");
    sandbox.write(".opentofu-version", "1.11.5");
    sandbox.plangate("plan").exits(1).says("the engine `tofu` is not found");
    sandbox.install("bin/tofu");
    assert_eq!(used("plan"), "app: tofu init");
    sandbox.write("app/.terraform-version", "1.15.5");
    assert_eq!(used("plan"), "app: terraform init");
    sandbox.configure("engine: tofu");
    assert_eq!(used("plan"), "app: tofu init");
    assert_eq!(used("plan --engine terraform"), "app: terraform init");
    sandbox.plangate("plan --engine /bin/true").exits(1).says("neither OpenTofu nor Terraform");
}

fn a_state_change_just_before_the_apply_is_stale_however_the_engine_words_it(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply(".", "resource \"terraform_data\" \"a\" { input = 1 }");
    sandbox.write("main.tf", "resource \"terraform_data\" \"a\" { input = 2 }");
    sandbox.plangate("plan").exits(0);
    let reworded = "[ $1 = apply ] || exec $REAL \"$@\"
        $REAL apply -auto-approve >/dev/null
        set -o pipefail; $REAL \"$@\" 2>&1 | sed 's/Saved plan is stale/Out of date/g'";
    let reworded = sandbox.script(&format!("reworded/{engine}"), reworded);
    crate::apply::stale(
        sandbox.plangate(&format!("apply --engine {reworded} --format json")),
        "serial",
    );
}

#[test]
fn the_engine_runs_four_times_and_sees_none_of_our_variables() {
    let mut sandbox = Sandbox::new("tofu");
    sandbox.write("main.tf", LANTERNS);
    let engine =
        sandbox.script("logged/tofu", "echo $1 >>../runs; env >>../env; exec $REAL \"$@\"");
    let key = sandbox.plangate("keygen").exits(0).stdout;
    sandbox.set("PLANGATE_KEY", key.trim());
    for name in ["PLANGATE_TOKEN", "GITHUB_OUTPUT", "ACTIONS_RUNTIME_TOKEN"] {
        sandbox.set(name, "FAKE_SECRET");
    }
    sandbox.plangate(&format!("plan --engine {engine}")).exits(0);
    assert_eq!(sandbox.read("../runs").lines().count(), 4);
    let seen = sandbox.read("../env");
    assert!(seen.contains("TF_IN_AUTOMATION"));
    assert!(!seen.contains("FAKE_SECRET") && !seen.contains(key.trim()));
}

#[test]
fn saved_plans_are_private_and_ignored_by_git() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("main.tf", LANTERNS);
    sandbox.commit();
    sandbox.plangate("plan").exits(0);
    assert_eq!(sandbox.git(&["status", "--short"]), "");
    for file in std::fs::read_dir(sandbox.repo.join(".plangate")).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    assert_eq!(std::fs::read_dir(sandbox.outside("tmp")).unwrap().count(), 0);
    sandbox.plangate("plan --out .").exits(0);
    assert_eq!(sandbox.git(&["status", "--short"]), "?? .gitignore\n?? report.json");
}

fn a_cancelled_plan_interrupts_the_engine_once_and_leaves_no_lock(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    let moto = Moto::start(&mut sandbox);
    // Reading a named pipe keeps the engine planning until the test writes to it.
    Run::of(sandbox.command("mkfifo").arg("pipe")).exits(0);
    sandbox.write(
        "main.tf",
        format!("{}data \"local_file\" \"slow\" {{ filename = \"pipe\" }}", moto.backend()),
    );
    let counting = "[ $1 = plan ] || exec $REAL \"$@\"
        set -m; $REAL \"$@\" & engine=$!
        trap 'echo INT >>../signals; kill -INT $engine' INT
        trap 'echo TERM >>../signals' TERM
        while kill -0 $engine 2>/dev/null; do wait $engine; done; touch ../ended; exit 1";
    let counting = sandbox.script(&format!("counting/{engine}"), counting);
    let mut plan = sandbox.command(PLANGATE);
    let mut plan = plan
        .args(["plan", "--backend-config=key=a", "--engine", &counting, "--", "-lock=true"])
        .spawn()
        .unwrap();

    let mut progress = BufReader::new(plan.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().contains("data.local_file.slow: reading")));
    assert!(moto.holder("a").is_some());
    let pipe = std::fs::File::options().write(true).open(sandbox.repo.join("pipe")).unwrap();
    for signal in [Signal::TERM, Signal::INT, Signal::TERM] {
        kill_process(Pid::from_child(&plan), signal).unwrap();
        wait_until("the engine is interrupted", || sandbox.outside("signals").exists());
    }
    drop(pipe);

    Run::from(plan.wait_with_output().unwrap()).exits(1).says("cancelled");
    assert!(sandbox.outside("ended").exists());
    assert_eq!(sandbox.read("../signals"), "INT\n");
    assert_eq!(moto.holder("a"), None);
}

#[test]
fn what_is_not_a_plan_is_named_with_the_command_that_makes_one() {
    let sandbox = Sandbox::new("tofu");
    sandbox.apply(".", "resource \"terraform_data\" \"a\" { input = \"FAKE_SECRET\" }");
    let printed = |arguments| sandbox.in_engine(".", arguments).stdout.into_bytes();
    printed("plan -destroy -out=saved");
    let saved = std::fs::read(sandbox.repo.join("saved")).unwrap();
    for (content, seems) in [
        (Vec::new(), "it is empty"),
        (b" \r\n".into(), "it is empty"),
        (printed("show -json saved")[..400].into(), "it is truncated"),
        (saved[..400].into(), "truncated or not a saved plan"),
        (printed("state pull"), "a state file"),
        (printed("show -json"), "it seems to be a state"),
        (br#"{"format_version":"1.0"}"#.into(), "it seems to be a state"),
        (printed("plan -json"), "the event stream"),
        (printed("plan -destroy"), "human-readable"),
        (printed("plan -no-color"), "human-readable"),
        (printed("validate -json"), "not a plan"),
        (b"[]".into(), "not a JSON object"),
        (br#"["1.2",null,{},false,true,[],{},[],[],[]]"#.into(), "not a JSON object"),
        (br#"{"format_version":"1.2","resource_changes":"FAKE_SECRET"}"#.into(), "shape of a plan"),
        ((plans::tofu("lanterns").to_string() + "}").into(), "not valid JSON"),
    ] {
        sandbox.write("given", content);
        let run = sandbox
            .plangate("check given --format json")
            .exits(1)
            .says(seems)
            .says("plan -out=tfplan");
        assert_eq!(run.json()["verdict"], "error");
        run.never_says("FAKE_SECRET").complains("given");
    }
    sandbox.plangate("check missing.json").exits(1).says("cannot read missing.json");
}
