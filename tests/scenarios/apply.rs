//! `apply` and `verify` from a folder: exactly the saved plan, or a refusal that says why.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::on_both_engines;
use crate::support::moto::{FOREIGN_LOCK, Moto};
use crate::support::{LANTERNS, PLANGATE, Run, Sandbox, changed_lanterns, fields};

on_both_engines!(
    an_approved_plan_is_applied_exactly_once,
    an_edit_to_anything_that_the_plan_read_is_named,
    a_plan_for_dev_is_never_applied_to_prod,
    a_partial_failure_is_accounted_for_and_not_repeated,
    a_file_that_planning_wrote_travels_to_a_clean_checkout,
    a_signal_leaves_no_lock_and_a_state_with_what_was_created,
    a_state_that_cannot_be_stored_is_kept_sealed,
    a_resource_that_is_gone_is_drift,
);

#[track_caller]
pub fn stale(run: Run, kind: &str) -> String {
    let reasons = run.exits(4).stack()["freshness"]["reasons"].take();
    let reason = reasons.as_array().unwrap().iter().find(|reason| reason["kind"] == kind);
    reason.unwrap_or_else(|| panic!("no {kind} in {reasons}"))["message"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn with_key(engine: &'static str) -> Sandbox {
    let mut sandbox = Sandbox::new(engine);
    sandbox.set("PLANGATE_KEY", sandbox.plangate("keygen").stdout);
    sandbox
}

fn bundles(sandbox: &Sandbox) -> Vec<PathBuf> {
    let files =
        std::fs::read_dir(sandbox.repo.join(".plangate")).unwrap().map(|file| file.unwrap().path());
    let mut found: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|end| end == "sealed" || end == "bundle"))
        .collect();
    found.sort();
    found
}

fn an_approved_plan_is_applied_exactly_once(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply(".", LANTERNS);
    let outputs = "resource \"random_password\" \"p\" { length = 20 }
        resource \"terraform_data\" \"copy\" { input = \"FAKE_${random_password.p.result}\" }
        output \"copy\" { value = terraform_data.copy.output }\noutput \"url\" { value = \"https://a\" }";
    sandbox.write("main.tf", changed_lanterns() + outputs);
    let code = sandbox.plangate("plan --format json").exits(3).stack()["approval_code"].take();
    let (code, before) = (code.as_str().unwrap(), sandbox.read("terraform.tfstate"));
    sandbox.plangate("apply").exits(3).says(&format!("--approve {code}"));
    sandbox
        .plangate(&format!("apply --approve {}", "0".repeat(32)))
        .exits(3)
        .says("approval needed");
    sandbox.configure("policy: {defaults: {replace: deny}}");
    sandbox.plangate(&format!("apply --approve {code}")).exits(3).says("denied");
    assert_eq!(sandbox.read("terraform.tfstate"), before);

    sandbox.configure("");
    let applied = sandbox
        .plangate(&format!("apply --approve {code}"))
        .exits(0)
        .says("url = \"https://a\"")
        .never_says("FAKE_");
    let state = sandbox.read("terraform.tfstate");
    applied.says(&format!(
        "state serial now {}",
        serde_json::from_str::<Value>(&state).unwrap()["serial"]
    ));
    sandbox.plangate("apply").exits(0).says("plangate: already applied");
    assert_eq!(sandbox.read("terraform.tfstate"), state);
    sandbox.plangate("plan").exits(0).says("no changes");
    sandbox.plangate("apply").exits(0).says("nothing to apply");

    // An output alone is applied too.
    sandbox.write("main.tf", changed_lanterns() + &outputs.replace("https://a", "https://b"));
    sandbox.plangate("plan").exits(0);
    sandbox.plangate("apply").exits(0).says("plangate: applied");
    assert!(sandbox.read("terraform.tfstate").contains("https://b"));
}

#[test]
fn the_oldest_engines_apply_the_variables_of_the_saved_plan() {
    for engine in ["oldest/tofu", "oldest/terraform"] {
        let mut sandbox = Sandbox::new(engine);
        sandbox.write("main.tf", LANTERNS);
        sandbox.set("TF_VAR_names", "[\"amber\"]");
        sandbox.plangate("plan -- -var=gate=7").exits(0);
        sandbox.set("TF_VAR_names", "[\"other\"]");
        sandbox.plangate("apply").exits(0);
        assert!(sandbox.read("terraform.tfstate").contains("amber"));
    }
}

fn an_edit_to_anything_that_the_plan_read_is_named(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let main = "variable \"v\" {}\nlocals { note = \"${path.module}/notes/a.txt\" }\nmodule \"m\" { source = \"../shared\" }
        resource \"local_file\" \"out\" {\n filename = \"out.txt\"\n content = join(\"\", concat([var.v, file(local.note)], tolist(fileset(path.module, \"sql/*.sql\"))))\n}";
    let files = [
        ("app/main.tf", main, "config"),
        (
            "shared/main.tf",
            "variable \"kind\" { default = \"a\" }\noutput \"o\" { value = templatefile(\"${path.module}/${var.kind}.tftpl\", {}) }",
            "config",
        ),
        ("shared/a.tftpl", "${file(\"nested.txt\")}", "inputs"),
        ("app/nested.txt", "", "inputs"),
        (
            "app/built.tf",
            "output \"o\" { value = [file(format(\"%s/f/%s.txt\", path.module, var.v)), file(join(\"/\", [path.module, \"j.txt\"])), fileexists(\"opt\")] }",
            "config",
        ),
        ("app/f/1.txt", "", "inputs"),
        ("app/j.txt", "", "inputs"),
        ("app/prod.tfvars", "v = 1", "inputs"),
        ("app/notes/a.txt", "", "inputs"),
        (
            "shared/run.tf",
            "resource \"terraform_data\" \"r\" {\n provisioner \"local-exec\" { command = \"sh '${path.module}/deploy.sh' now\" }\n}\nlocals { x = \"${path.module}/${var.kind}.ini\" }",
            "config",
        ),
        ("shared/deploy.sh", "", "inputs"),
        ("shared/a.ini", "", "inputs"),
        ("app/sql/1.sql", "", "inputs"),
        ("data/x/y.csv", "", "inputs"),
    ];
    files.iter().for_each(|(path, text, _)| drop(sandbox.write(path, text)));
    sandbox.configure("stacks: [{dir: app, var-files: [prod.tfvars], watch: ['data/**']}]");
    sandbox.commit();
    sandbox.in_engine("app", "init");
    sandbox.plangate("plan").exits(0);
    let apply = || sandbox.plangate("apply --format json");
    for (path, text, kind) in files {
        sandbox.write(path, format!("{text}\n"));
        assert!(stale(apply(), kind).contains(&format!("`{path}` has changed")));
        sandbox.write(path, text);
    }
    for (path, text, kind) in [
        ("app/more.tf", "broken", "config"),
        ("app/a.auto.tfvars", "", "inputs"),
        ("app/sql/2.sql", "", "inputs"),
        ("app/opt", "", "inputs"),
    ] {
        let added = sandbox.write(path, text);
        assert!(stale(apply(), kind).contains(&format!("`{path}` was added")));
        std::fs::remove_file(added).unwrap();
    }
    sandbox.write("app/.terraform.lock.hcl", sandbox.read("app/.terraform.lock.hcl") + "\n");
    stale(apply(), "lock-file");
    std::fs::remove_file(sandbox.repo.join("app/.terraform.lock.hcl")).unwrap();
    let older = crate::support::tool(&crate::support::engine_versions(engine)[1]);
    stale(
        sandbox.plangate(&format!("verify --format json --engine {}", older.display())),
        "engine",
    );
    assert!(!sandbox.repo.join("app/out.txt").exists());

    sandbox.write("app/README.md", "Not an input.");
    std::fs::remove_dir_all(sandbox.repo.join("app/.terraform")).unwrap();
    apply().exits(0);
    assert_eq!(sandbox.read("app/out.txt"), "1sql/1.sql");
}

#[test]
fn the_advice_of_check_leads_to_an_apply() {
    let sandbox = Sandbox::new("tofu");
    sandbox.apply(".", LANTERNS);
    sandbox.write("main.tf", changed_lanterns());
    sandbox.in_engine(".", "plan -out=../saved");
    let said = sandbox.plangate("check ../saved").exits(3).stdout;
    let advice = said.split_once("make the plan with `plangate plan`, and then run: plangate ");
    sandbox.plangate("plan").exits(3);
    sandbox.plangate(advice.unwrap().1.lines().next().unwrap()).exits(0).says("plangate: applied");
}

#[test]
fn a_downloaded_module_that_has_moved_on_is_named() {
    let sandbox = Sandbox::new("tofu");
    let publish = |input: u8| {
        sandbox.write(
            "modules/m/main.tf",
            format!("resource \"terraform_data\" \"a\" {{ input = {input} }}"),
        );
        sandbox.commit();
    };
    sandbox.write(
        "app/main.tf",
        format!(
            "module \"m\" {{ source = \"git::file://{}//modules/m\" }}",
            sandbox.repo.display()
        ),
    );
    publish(1);
    sandbox.plangate("plan").exits(0);
    let on_fresh_checkout = || {
        std::fs::remove_dir_all(sandbox.repo.join("app/.terraform")).unwrap();
        sandbox.plangate("verify --format json")
    };
    on_fresh_checkout().exits(0);
    publish(2);
    assert!(stale(on_fresh_checkout(), "config").contains("`module.m` has changed"));
}

fn a_plan_for_dev_is_never_applied_to_prod(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    sandbox.write("main.tf", LANTERNS);
    sandbox.configure("apply: {on-stale: replan}");
    sandbox.set("TF_WORKSPACE", "dev");
    sandbox.plangate("plan").exits(0);
    sandbox.set("TF_WORKSPACE", "prod");
    stale(sandbox.plangate("apply --format json"), "workspace");
    sandbox.env.remove(std::ffi::OsStr::new("TF_WORKSPACE"));
    sandbox.plangate("plan . --workspace prod").exits(0);
    sandbox.plangate("apply .").exits(1).says("Choose a stack with `--stack`");
    sandbox.plangate("apply --stack .:dev").exits(0);
    let has_state = |path: &str| sandbox.repo.join(path).join("terraform.tfstate").exists();
    assert_eq!(
        ["terraform.tfstate.d/dev", "terraform.tfstate.d/prod", "."].map(has_state),
        [true, false, false]
    );
}

#[test]
fn only_a_whole_bundle_of_this_stack_under_our_key_is_applied() {
    let mut sandbox = with_key("tofu");
    let secret = "resource \"terraform_data\" \"a\" { input = sensitive(upper(\"fake_secret\")) }";
    ["a", "b"].into_iter().for_each(|dir| drop(sandbox.write(format!("{dir}/main.tf"), secret)));
    let key = sandbox.env[std::ffi::OsStr::new("PLANGATE_KEY")].to_str().unwrap().trim().to_owned();
    Run::of(sandbox.command(PLANGATE).arg("plan").env_remove("PLANGATE_KEY")).exits(0);
    let clear = std::fs::read(&bundles(&sandbox)[0]).unwrap();
    sandbox.plangate("apply").exits(1).says("not sealed");
    sandbox.plangate("plan").exits(0);
    let [of_a, of_b] = &bundles(&sandbox)[..] else { panic!() };
    let sealed = std::fs::read(of_a).unwrap();
    let mut flipped = sealed.clone();
    flipped[sealed.len() / 2] ^= 1;
    for (bytes, why) in [
        (flipped, "was changed"),
        (clear, "not sealed"),
        (std::fs::read(of_b).unwrap(), "another stack's"),
    ] {
        sandbox.write(of_a, bytes);
        sandbox.plangate("apply").exits(1).says(why);
        assert!(!sandbox.repo.join("a/terraform.tfstate").exists());
    }
    sandbox.write(of_a, &sealed);
    let newer = sandbox.plangate("keygen").stdout.trim().to_owned();
    for (keys, why) in [
        (newer.as_str(), "the key is wrong"),
        ("", "set PLANGATE_KEY"),
        ("FAKE_passphrase", "plangate keygen"),
    ] {
        sandbox.set("PLANGATE_KEY", keys);
        sandbox.plangate("apply a").exits(1).says(why).never_says("FAKE_");
    }
    sandbox.set("PLANGATE_KEY", format!("{newer},{key}"));
    sandbox.plangate("apply a").exits(0);

    sandbox
        .plangate(&format!("unseal {} --out opened", of_a.display()))
        .exits(0)
        .says("opened/plan.tfplan");
    sandbox.in_engine("a", "show -json ../opened/plan.tfplan").says("FAKE_SECRET");
    assert_eq!(sandbox.repo.join("opened").metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(!sandbox.git(&["status", "--short"]).contains("opened"));
    sandbox.plangate(&format!("unseal {} --out a", of_a.display())).exits(1).complains("a exists");
}

/// `second` fails while the file `../broken` exists.
pub const THREE_STEPS: &str = "resource \"terraform_data\" \"first\" { input = \"FAKE_NOT_SECRET\" }
resource \"terraform_data\" \"second\" {\n input = terraform_data.first.id\n provisioner \"local-exec\" { command = \"test ! -e $HOME/broken\" }\n}
resource \"terraform_data\" \"third\" { input = terraform_data.second.id }";

fn a_partial_failure_is_accounted_for_and_not_repeated(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.write("main.tf", THREE_STEPS);
    sandbox.write("../broken", "");
    sandbox.plangate("plan").exits(0);
    let applied = sandbox
        .plangate("apply --format json")
        .exits(6)
        .says("provisioner error")
        .stack()["applied"]
        .take();
    let lists = ["done", "failed", "not_reached"].map(|list| applied[list].clone());
    assert_eq!(
        lists,
        ["first", "second", "third"].map(|name| json!([format!("terraform_data.{name}")]))
    );
    let message = stale(sandbox.plangate("apply --format json"), "lineage");
    assert!(message.contains("against no state") && message.contains("Plan again"));
}

#[test]
fn a_failure_before_the_first_step_is_not_blamed_on_someone_else() {
    let sandbox = Sandbox::new("tofu");
    let code = "resource \"terraform_data\" \"n\" {\n lifecycle {\n precondition {\n condition = timestamp() == path.module\n error_message = \"Outside the window.\"\n}\n}\n}";
    sandbox.write("main.tf", code);
    sandbox.plangate("plan").exits(0);
    sandbox.plangate("apply").exits(6).says("Outside the window.").says("Not reached (1)");
}

fn a_file_that_planning_wrote_travels_to_a_clean_checkout(engine: &'static str) {
    let sandbox = with_key(engine);
    let code = "data \"local_command\" \"build\" {\n command = \"sh\"\n arguments = [\"-c\", \"mkdir -p ../build; date +%N > ../build/worker.zip\"]\n}
        resource \"local_file\" \"deployed\" {\n source = \"../build/worker.zip\"\n filename = \"deployed\"\n}";
    sandbox.write("app/main.tf", code);
    sandbox.commit();
    sandbox.plangate("plan").exits(0);
    sandbox.git(&["clone", "--quiet", ".", "../clean"]);
    let apply = || {
        Run::of(
            sandbox
                .command(PLANGATE)
                .args(["apply", "--from", "../repo/.plangate"])
                .current_dir(sandbox.outside("clean")),
        )
    };
    std::os::unix::fs::symlink(sandbox.outside("tmp"), sandbox.outside("clean/build")).unwrap();
    apply().exits(1).says("build/worker.zip leads outside");
    std::fs::remove_file(sandbox.outside("clean/build")).unwrap();
    apply().exits(0);
    assert_eq!(sandbox.read("../clean/app/deployed"), sandbox.read("build/worker.zip"));
}

fn a_signal_leaves_no_lock_and_a_state_with_what_was_created(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    let moto = Moto::start(&mut sandbox);
    sandbox.set("PLANGATE_WAIT", "0");
    sandbox.write(
        "main.tf",
        format!(
            "{}{}",
            moto.backend(),
            THREE_STEPS.replace("test ! -e $HOME/broken", "exec sleep 100")
        ),
    );
    for (signal, key) in [(Signal::INT, "a"), (Signal::TERM, "b")] {
        sandbox.plangate(&format!("plan --backend-config key={key}")).exits(0);
        moto.lock(key);
        sandbox.plangate("apply").exits(1).says("state lock");
        assert_eq!(moto.holder(key).unwrap(), FOREIGN_LOCK);
        moto.unlock(key);

        let mut apply = sandbox.command(PLANGATE).arg("apply").spawn().unwrap();
        let mut progress = BufReader::new(apply.stderr.take().unwrap()).lines();
        assert!(progress.any(|line| line.unwrap().contains("terraform_data.second: creating")));
        kill_process(Pid::from_child(&apply), signal).unwrap();
        Run::from(apply.wait_with_output().unwrap())
            .exits(6)
            .says("cancelled")
            .says("Done (1): terraform_data.first");
        assert_eq!(moto.holder(key), None);
        assert!(moto.s3("GET", &format!("/state/{key}"), "").contains("FAKE_NOT_SECRET"));
    }
}

fn a_state_that_cannot_be_stored_is_kept_sealed(engine: &'static str) {
    let mut sandbox = with_key(engine);
    let moto = Moto::start(&mut sandbox);
    let lose_the_bucket = "python3 -c \\\"import os, urllib.request as u; u.urlopen(u.Request(os.environ['AWS_ENDPOINT_URL'] + '/state', method='DELETE'))\\\"";
    let backend = moto
        .backend()
        .replace("use_lockfile = true", "")
        .replace("bucket =", "key = \"a\"\nmax_retries = 0\nbucket =");
    sandbox.write(
        "main.tf",
        format!("{backend}{}", THREE_STEPS.replace("test ! -e $HOME/broken", lose_the_bucket)),
    );
    sandbox.plangate("plan").exits(0);
    sandbox
        .plangate("apply --out kept")
        .exits(6)
        .says("could not store the new state")
        .says("Push it first");
    let kept = std::fs::read_dir(sandbox.repo.join("kept"))
        .unwrap()
        .map(|file| file.unwrap().path())
        .max()
        .unwrap();
    sandbox.plangate(&format!("unseal {} --out opened", kept.display())).exits(0);
    assert!(sandbox.read("opened/errored.tfstate").contains("FAKE_NOT_SECRET"));

    // To the engine the plan is still fresh.
    moto.s3("PUT", "/state", "");
    std::fs::remove_file(sandbox.repo.join("errored.tfstate")).unwrap();
    sandbox.plangate("apply").exits(1).says("never applies a plan twice");
}

fn a_resource_that_is_gone_is_drift(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let code = |content: &str| {
        let file = |name: &str, content: &str| {
            format!(
                "resource \"local_file\" \"{name}\" {{\n filename = \"{name}\"\n content = \"{content}\"\n}}\n"
            )
        };
        file("changed", content)
            + &file("kept", "k")
            + "resource \"terraform_data\" \"n\" { count = 1 }"
    };
    sandbox.apply(".", &code("a"));
    // A refresh-only plan cannot evaluate this output.
    sandbox.write(
        "main.tf",
        code("b").replace("count = 1", "count = 2")
            + "\noutput \"o\" { value = terraform_data.n[1].id }",
    );
    sandbox.plangate("plan").exits(3);
    std::fs::remove_file(sandbox.repo.join("kept")).unwrap();
    sandbox.plangate("verify").exits(0).says("local_file.kept  (deleted since the plan was made");
    std::fs::remove_file(sandbox.repo.join("changed")).unwrap();
    assert!(
        stale(sandbox.plangate("verify --format json"), "drift")
            .starts_with("`local_file.changed` has been deleted")
    );
    sandbox.configure("apply: {drift: off}");
    sandbox.plangate("verify").exits(0);
}

#[test]
fn an_approved_finding_is_a_note_in_sarif() {
    let sandbox = Sandbox::new("tofu");
    sandbox.apply(".", LANTERNS);
    sandbox.write("main.tf", changed_lanterns());
    let code = sandbox.plangate("plan --format json").exits(3).stack()["approval_code"].take();
    let apply = format!("apply --format sarif --approve {}", code.as_str().unwrap());
    let results = sandbox.plangate(&apply).exits(0).json()["runs"][0]["results"].take();
    assert_eq!(fields(&results, &["level"]), ["note"; 3]);
}
