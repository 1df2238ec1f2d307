//! Many stacks in one run: planned at once, and applied in order.

use serde_json::Value;

use crate::on_both_engines;
use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Run, Sandbox};

on_both_engines!(
    the_example_plans_exactly_what_a_change_reaches,
    stacks_share_providers_and_keep_their_logs_and_their_failures_apart,
    a_failure_stops_only_its_dependents_and_new_outputs_make_them_stale,
);

fn results(run: &Run) -> String {
    let result = |stack: &Value| {
        let result = stack["applied"]["outcome"].as_str().or(stack["verdict"].as_str());
        format!("{} {}", stack["name"].as_str().unwrap(), result.unwrap())
    };
    run.json()["stacks"].as_array().unwrap().iter().map(result).collect::<Vec<_>>().join(", ")
}

fn the_example_plans_exactly_what_a_change_reaches(engine: &'static str) {
    let (sandbox, github) = (Sandbox::new(engine), GitHub::start());
    sandbox.copy("examples/monorepo/.", ".");
    // This test has one engine, and publishes without a key.
    let config =
        sandbox.read(".plangate.yml").replace("engine: tofu", &format!("engine: {engine}"));
    sandbox.configure(config.replace(", engine: terraform@1.5.7", ""));
    for environment in ["dev", "stage", "prod"] {
        let plan = format!("plan --environment {environment}");
        sandbox.plangate(&plan).exits(0).says("planned after its dependency");
        sandbox.plangate("apply").exits(4).says("Those are applied now, so plan it again");
        sandbox.plangate(&plan).exits(0);
        sandbox.plangate("apply").exits(0);
    }
    sandbox.configure(sandbox.read(".plangate.yml").replace("apply: {follow-ups: auto}", ""));
    sandbox.merge();
    let watched = sandbox.script(
        &format!("watched/{engine}"),
        "echo $PWD $AWS_PROFILE >>$HOME/runs; exec $REAL \"$@\"",
    );
    let plan = || {
        Job::for_push(&sandbox, &github)
            .plangate(&format!("plan --publish --format json --engine {watched}"))
    };

    sandbox.write("README.md", "Only words.");
    assert_eq!(plan().exits(0).stack_names(), [""; 0]);
    assert!(!sandbox.outside("runs").exists() && github.own_comments().is_empty());
    assert_eq!(
        (github.states(), &*github.statuses()[1].description),
        (vec!["pending".to_owned(), "success".to_owned()], "No stack is affected")
    );

    sandbox.write("live/api/envs/stage.tfvars", "servers = 1");
    sandbox.write("live/api/envs/prod.tfvars", "servers = 1");
    let report = plan().exits(3);
    assert_eq!(report.stack_names(), ["live/api:prod", "live/api:stage"]);
    let runs = sandbox.read("../runs");
    assert!(
        runs.contains("/api acme-prod\n") && !runs.contains("acme-dev") && !runs.contains("/shop")
    );
    let [prod, stage] = [0, 1].map(|index| report.json()["stacks"][index].take());
    assert_eq!([&stage["counts"]["destroy"], &prod["counts"]["destroy"]], [1, 2]);
    assert_ne!(stage["freshness"]["lineage"], prod["freshness"]["lineage"]);
    let applied = sandbox.plangate(&format!(
        "apply --format json --approve {}",
        stage["approval_code"].as_str().unwrap()
    ));
    assert_eq!(results(&applied.exits(3)), "live/api:stage applied, live/api:prod needs-approval");
    assert_eq!(sandbox.read("live/api/stage.tfstate").matches("index_key").count(), 1);
    assert_eq!(sandbox.read("live/api/prod.tfstate").matches("index_key").count(), 3);
}

#[test]
fn the_example_has_generated_units_and_a_root_that_no_stack_covers() {
    let sandbox = Sandbox::new("tofu");
    sandbox.install("bin/terragrunt");
    sandbox.copy("examples/monorepo/.", ".");
    sandbox.merge();
    let edited = sandbox.read("edge/terragrunt.stack.hcl").replace("\"eu\"", "\"eu\", \"uk\"");
    sandbox.write("edge/terragrunt.stack.hcl", edited);
    let planned = sandbox.plangate("plan --changed-since origin/main --format json").exits(0);
    let units = ["edge/.terragrunt-stack/america", "edge/.terragrunt-stack/europe"];
    assert_eq!(planned.stack_names(), units);
    sandbox.plangate("apply").exits(0);
    assert!(sandbox.read("edge/europe.tfstate").contains("uk.example.com"));

    sandbox.merge();
    sandbox.write("tools/backup/main.tf", "resource \"terraform_data\" \"other\" {}");
    let run = sandbox.plangate("plan --changed-since origin/main").exits(3);
    run.says("not-planned").says("- {dir: tools/backup}");
}

fn stacks_share_providers_and_keep_their_logs_and_their_failures_apart(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    for dir in ["a", "b", "c", "d"] {
        sandbox.write(format!("{dir}/main.tf"), "resource \"random_id\" \"r\" { byte_length = 1 }");
    }
    sandbox.write("b/broken.tf", "resource {");
    // Neither `a` nor `c` can plan until the other has begun to.
    let meeting = "echo $TF_PLUGIN_CACHE_DIR >$HOME/${PWD##*/}.cache
        case $1${PWD##*/} in plana | planc)
          touch $HOME/${PWD##*/}.here
          for _ in $(seq 600); do [ -e $HOME/a.here -a -e $HOME/c.here ] && exec $REAL \"$@\"; sleep 0.1; done; exit 1
        esac; exec $REAL \"$@\"";
    let meeting = sandbox.script(&format!("meeting/{engine}"), meeting);
    sandbox.set("GITHUB_ACTIONS", "true");
    let run = sandbox.plangate(&format!("plan --jobs 2 --format json --engine {meeting}")).exits(1);
    assert_eq!(results(&run), "a pass, b error, c pass, d pass");
    assert_eq!(run.json()["stacks"][1]["diagnostics"][0]["location"]["file"], "b/broken.tf");
    let [a, c, d] = ["a", "c", "d"].map(|dir| sandbox.read(format!("../{dir}.cache")));
    assert!(a != c);
    assert!([&a, &c].contains(&&d));
    assert!(sandbox.repo.join(a.trim()).read_dir().unwrap().count() > 0);
    let groups: Vec<_> = run
        .stderr
        .split("::group::")
        .skip(1)
        .map(|group| group.split_once("::endgroup::").unwrap().0)
        .collect();
    assert_eq!(groups.len(), 4);
    for group in groups {
        let stack = group.split(' ').nth(1).unwrap();
        assert!(
            group.lines().count() > 1 && group.lines().skip(1).all(|line| line.starts_with(stack)),
            "{group}"
        );
    }
    assert!(!sandbox.git(&["status", "--porcelain", "--untracked-files=all"]).contains("plugins"));
    assert_eq!(
        results(&sandbox.plangate("apply --format json").exits(1).says("no saved plan")),
        "a applied, b error, c applied, d applied"
    );
}

const READER: &str = "data \"terraform_remote_state\" \"z\" {\n backend = \"local\"\n config = { path = \"../z/terraform.tfstate\" }\n}
    resource \"terraform_data\" \"r\" { input = data.terraform_remote_state.z.outputs.used }\n";

fn a_failure_stops_only_its_dependents_and_new_outputs_make_them_stale(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let base = |used: u8, other: u8, command: &str| {
        format!(
            "output \"used\" {{ value = {used} }}\noutput \"other\" {{ value = {other} }}\nresource \"terraform_data\" \"n{used}{other}\" {{\n provisioner \"local-exec\" {{ command = \"{command}\" }}\n}}"
        )
    };
    sandbox.configure("policy: {defaults: {destroy: allow}}\nstacks: [{dir: a, depends-on: [m]}, {dir: m, depends-on: [z]}, {dir: free}, {dir: z}]");
    sandbox.apply("z", &base(1, 1, "true"));
    sandbox.write("m/main.tf", "# nothing");
    sandbox.write("a/main.tf", READER);
    sandbox.write("free/main.tf", "resource \"terraform_data\" \"f\" {}");
    let applied = |code: &str, arguments: &str, exit: i32| {
        sandbox.write("z/main.tf", code);
        sandbox.plangate("plan").exits(0);
        sandbox.plangate(&format!("apply --format json {arguments}")).exits(exit)
    };
    let run = applied(&base(1, 2, "false"), "", 6).says("held back because `z`");
    assert_eq!(results(&run), "free applied, z failed, m nothing-to-apply, a error");
    assert!(!sandbox.repo.join("a/terraform.tfstate").exists());

    applied(&base(2, 2, "true"), "--stack a", 1).says("held back because `z`");
    let run = sandbox
        .plangate("apply --format json")
        .exits(4)
        .says("The plan read `used` from another stack");
    assert_eq!(results(&run), "free nothing-to-apply, z applied, m nothing-to-apply, a stale");

    let run = applied(&base(2, 3, "true"), "", 0);
    assert!(
        results(&run).ends_with("z applied, m nothing-to-apply, a applied"),
        "an output that it has not read may change"
    );
    sandbox.configure("policy: {defaults: {destroy: allow}}");
    applied(&base(3, 3, "true"), "", 4).says("The plan read `used`");
}

#[test]
fn a_merge_applies_in_order_and_never_skips_a_stack_in_silence() {
    let pipeline = Pipeline::new(
        "tofu",
        "discover: true\nstacks: [{dir: app, depends-on: [z], environment: late}, {dir: z, environment: early}]",
        "",
    );
    pipeline.add_stack("z", "output \"used\" { value = 1 }");
    let reader = READER
        .replace("../z/terraform.tfstate", pipeline.sandbox.outside("z.state").to_str().unwrap());
    pipeline.sandbox.write("modules/m/main.tf", "");
    pipeline.add_stack("other", "");

    pipeline
        .open(1, &[("app/main.tf", &reader), ("z/more.tf", "resource \"terraform_data\" \"z\" {}")])
        .exits(0);
    let push = pipeline.merge(1, Merge::Squash);
    pipeline
        .run("push", &push, "apply --environment late --pr")
        .exits(1)
        .says("held back because `z`");
    pipeline.run("push", &push, "apply --environment early --pr").exits(0);
    pipeline.run("push", &push, "apply --environment late --pr").exits(0);
    let status = pipeline.status(push["after"].as_str().unwrap(), "plangate/apply: late");
    assert!(status.starts_with("success"));

    // The dependent had no changes when it was planned, and then it was not planned at all.
    pipeline
        .open(2, &[("z/main.tf", "output \"used\" { value = 2 }"), ("app/notes.txt", "")])
        .exits(0);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(3).says("a new plan waits");
    pipeline.open(3, &[("z/main.tf", "output \"used\" { value = 3 }")]).exits(0);
    pipeline
        .apply(&pipeline.merge(3, Merge::Squash))
        .exits(0)
        .says("made with the new outputs of `z`");
    let recovery =
        pipeline.plan("issue_comment", &pipeline.says(3, "author", "/plangate plan")).exits(0);
    recovery.says("app: 0 to add, 1 to change").never_says("other");

    // `other` comes to use the module after the pull request that changes it was planned.
    pipeline
        .open(4, &[("modules/m/main.tf", "resource \"terraform_data\" \"m\" {}")])
        .exits(0)
        .says("no stack is affected");
    pipeline.open(5, &[("other/main.tf", "module \"m\" { source = \"../modules/m\" }")]).exits(0);
    pipeline.apply(&pipeline.merge(5, Merge::Squash)).exits(0);
    pipeline.apply(&pipeline.merge(4, Merge::Squash)).exits(1).says("no plan was made for it");
}

#[test]
fn a_long_push_applies_each_pull_request_in_it() {
    let pipeline = Pipeline::new("tofu", "", "");
    pipeline.add_stack("b", "");
    pipeline.open(1, &[("app/main.tf", "resource \"terraform_data\" \"first\" {}")]).exits(0);
    pipeline.commit(2, &[]);
    Run::of(
        pipeline
            .sandbox
            .command("sh")
            .args(["-c", "for n in $(seq 101); do git commit -q --allow-empty -m $n; done"]),
    )
    .exits(0);
    pipeline.github.push(2, &pipeline.sandbox.commit());
    pipeline.open(2, &[("b/main.tf", "resource \"terraform_data\" \"second\" {}")]).exits(0);
    let (first, mut push) = (pipeline.merge(1, Merge::Squash), pipeline.merge(2, Merge::Commit));
    push["before"] = first["before"].clone();
    push["commits"].as_array_mut().unwrap().insert(0, first["commits"][0].clone());
    pipeline.apply(&push).exits(0);
    assert!(pipeline.state().contains("first"));
    assert!(pipeline.sandbox.read("../b.state").contains("second"));
}

#[test]
fn stacks_are_destroyed_under_the_gate_and_dependents_first() {
    let sandbox = Sandbox::new("tofu");
    for dir in ["base", "top"] {
        sandbox.apply(dir, &format!("resource \"terraform_data\" \"r\" {{\n provisioner \"local-exec\" {{\n when = destroy\n command = \"echo {dir} >>$HOME/gone\"\n}}\n}}"));
    }
    sandbox.configure("stacks: [{dir: base, destroy: true}, {dir: top, depends-on: [base]}]");
    sandbox
        .plangate("plan base")
        .exits(3)
        .says("others still depend on: `top`")
        .says("--stack=base");
    sandbox.configure(
        "stacks: [{dir: base, destroy: true}, {dir: top, depends-on: [base], destroy: true}]",
    );
    let report = sandbox.plangate("plan --format json").exits(3).json();
    let [base, top] = [0, 1].map(|index| {
        format!("--approve {}", report["stacks"][index]["approval_code"].as_str().unwrap())
    });
    sandbox.plangate(&format!("apply {base}")).exits(3).says("held back because `top`");
    sandbox.plangate(&format!("apply {base} {top}")).exits(0);
    assert_eq!(sandbox.read("../gone"), "top\nbase\n");
    sandbox.plangate("drift").exits(0).never_says("not applied yet");
}
