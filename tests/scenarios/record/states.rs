//! Which state a stack has: migrations, renames, removals, and backends that write at `init`.

use super::{backend, runs, status, with_record};
use crate::support::hcl::adds;
use crate::support::moto::Moto;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Run, assert_contains};

#[test]
fn a_migration_takes_one_approval_with_or_without_a_record() {
    for pipeline in
        [Pipeline::new("tofu", "apply: {}", &adds("db")), with_record("tofu", "apply: {}")]
    {
        pipeline.sandbox.write("../moved", pipeline.state());
        let planned = pipeline.open(1, &[("app/backend.tf", &backend(&pipeline, "moved"))]);
        planned.exits(3).says("so this is a migration").never_says("state-missing");
        pipeline.approve(1);
        pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
        pipeline.open(2, &[("app/2.tf", &adds("two"))]).exits(0);
        status(&pipeline, "").says("app  live").never_says("no longer a stack");
    }
}

#[test]
fn the_approval_of_one_address_does_not_hold_for_another() {
    let pipeline = Pipeline::new("tofu", "", "");
    pipeline.open(1, &[("app/backend.tf", &backend(&pipeline, "one"))]).exits(3);
    pipeline.approve(1);
    pipeline
        .open(1, &[("app/backend.tf", &backend(&pipeline, "other"))])
        .exits(3)
        .says("state-changed");
    pipeline
        .apply(&pipeline.merge(1, Merge::Squash))
        .exits(3)
        .says("needs approval [state-changed]");
}

#[test]
fn a_renamed_stack_keeps_its_history_and_an_approved_removal_ends_it() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.open(1, &[(".plangate.yml", "apply: {}\nstacks: [{dir: app, name: shop}]")]).exits(3);
    pipeline.approve(1);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    status(&pipeline, "--stack shop --history").says("shop  live").says("(pull request 100)");

    let other = [
        ("dns/backend.tf", &*backend(&pipeline, "dns")),
        (".plangate.yml", "apply: {}\nstacks: [{dir: dns}]"),
    ];
    pipeline.open(2, &other).exits(3);
    pipeline.approve(2);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(0);
    assert_eq!(status(&pipeline, "--format json").stack_names(), ["dns"]);
    status(&pipeline, "--history").says("removed");
}

#[test]
fn two_new_stacks_that_share_a_state_are_caught_at_the_second_merge() {
    let pipeline = Pipeline::new("tofu", "", "");
    for (number, dir) in [(1, "one"), (2, "two")] {
        pipeline
            .open(
                number,
                &[(
                    &format!("{dir}/main.tf"),
                    &format!("{}\n{}", backend(&pipeline, "new"), adds(dir)),
                )],
            )
            .exits(0);
    }
    pipeline.merge(1, Merge::Squash);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(3).says("the same state as `one`");
}

#[test]
fn a_copy_that_reached_the_default_branch_is_never_applied_to_the_other_state() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.commit(
        1,
        &[("copy/main.tf", &format!("{}\n{}", backend(&pipeline, "state"), adds("other")))],
    );
    pipeline.merge(1, Merge::Squash);
    pipeline.night().exits(5).says("alarm [state-shared]: This stack has the same state as `app`");
    pipeline
        .plan("issue_comment", &pipeline.says(1, "author", "/plangate plan"))
        .exits(3)
        .says("denied [state-shared]");
    pipeline.open(2, &[("copy/2.tf", &adds("two"))]).exits(3).says("denied [state-shared]");
    pipeline.open(3, &[("app/3.tf", &adds("three"))]).exits(0);
}

#[test]
fn a_migration_that_the_engine_makes_to_a_remote_backend_is_recognised() {
    for engine in ["tofu", "terraform"] {
        let mut pipeline = Pipeline::new(engine, "apply: {}", &adds("db"));
        let moto = Moto::start(&mut pipeline.sandbox);
        let remote = moto.backend().replace("bucket =", "key = \"app\"\nbucket =");
        let (sandbox, local) = (&pipeline.sandbox, pipeline.sandbox.read("app/backend.tf"));
        pipeline.open(1, &[("app/backend.tf", &remote)]).exits(3).says("init -migrate-state");
        sandbox.write("app/backend.tf", local);
        sandbox.in_engine("app", "init -reconfigure");
        sandbox.write("app/backend.tf", &remote);
        sandbox.in_engine("app", "init -migrate-state -force-copy");
        sandbox.git(&["checkout", "--", "."]);
        pipeline.plan_again(1).exits(3).says("so this is a migration");
    }
}

#[test]
fn an_older_copy_of_the_state_is_missing_and_destroy_does_not_hide_a_lost_state() {
    let pipeline = with_record("tofu", "apply: {}");
    let older = pipeline.state();
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    pipeline.sandbox.write("../state", older);
    pipeline.night().exits(5).says("The backend now has an older copy");
    std::fs::remove_file(pipeline.sandbox.outside("state")).unwrap();
    let destroy = "apply: {}\nstacks: [{dir: app, destroy: true}]";
    pipeline.open(2, &[(".plangate.yml", destroy)]).exits(3).says("[state-missing]");
}

#[test]
fn the_record_knows_an_address_that_the_code_does_not_tell() {
    let mut pipeline = Pipeline::new("tofu", "", "");
    pipeline.sandbox.set("TF_VAR_file", pipeline.sandbox.outside("computed"));
    let code = "variable \"file\" {}\nterraform {\n backend \"local\" { path = var.file }\n}\n"
        .to_owned()
        + &adds("db");
    pipeline.open(1, &[("prod/main.tf", &code)]).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    pipeline.open(2, &[("staging/main.tf", &code)]).exits(3).says("the same state as `prod`");

    pipeline.sandbox.set("TF_VAR_file", pipeline.sandbox.outside("mistyped"));
    pipeline.open(3, &[("prod/3.tf", &adds("three"))]).exits(3).says("[state-missing]");
}

#[test]
fn a_committed_state_only_warns_on_the_pull_request_and_is_never_applied() {
    let pipeline = Pipeline::new("tofu", "apply: {}", "");
    pipeline.sandbox.apply("trial", &adds("old"));
    pipeline.sandbox.git(&["add", "--force", "trial/terraform.tfstate"]);
    pipeline.github.state().main = pipeline.sandbox.merge();
    pipeline.open(1, &[("trial/1.tf", &adds("new"))]).exits(0).says("warning [state-not-kept]");
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(3).says("denied [state-not-kept]");
}

#[test]
fn a_state_that_is_replaced_or_emptied_by_init_is_missing_until_a_plan_is_approved() {
    let pipeline = with_record("tofu", "apply: {}");
    let empty = r#"{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "written-by-init", "outputs": {}, "resources": []}"#;
    pipeline.sandbox.write("../state", empty);
    pipeline.night().exits(5).says("no state now, or only an empty one");
    let fingerprint = pipeline.plan_recovery(3);
    pipeline
        .run("workflow_dispatch", &pipeline.dispatch("maintainer", &fingerprint), "apply --pr")
        .exits(0);
    pipeline.night().exits(0);
    status(&pipeline, "").says("(recovery plan), approved by `maintainer`");
}

#[test]
fn a_merged_stack_with_neither_a_state_nor_a_record_is_an_alarm_if_plangate_applies() {
    for (config, night, pull_request) in [("apply: {}", 5, 3), ("", 0, 0)] {
        let pipeline = Pipeline::new("tofu", config, &adds("db"));
        std::fs::remove_file(pipeline.sandbox.outside("state")).unwrap();
        let (drift, planned) = (pipeline.night(), pipeline.open(1, &[("app/1.tf", &adds("one"))]));
        for run in [drift.exits(night), planned.exits(pull_request)] {
            assert_eq!(run.all().contains("has no record of applying it"), night != 0);
        }
    }
}

#[test]
fn a_killed_engine_blocks_the_stack_and_its_lock_is_named() {
    let mut pipeline = Pipeline::new("terraform", "apply: {}", "");
    let moto = Moto::start(&mut pipeline.sandbox);
    let backend = moto.backend().replace("bucket =", "key = \"db\"\nbucket =");
    let code = backend + &runs("db", "test -e $HOME/spared || kill -KILL $PPID");
    pipeline.open(1, &[("db/main.tf", &code)]).exits(0);
    let applied = pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(6);
    let lock: serde_json::Value = serde_json::from_str(&moto.holder("db").unwrap()).unwrap();
    let unlock = format!("terraform force-unlock {}", lock["ID"].as_str().unwrap());
    applied.says(&unlock);
    status(&pipeline, "").says("db   unfinished").says(lock["ID"].as_str().unwrap());
    pipeline.open(2, &[("db/2.tf", &adds("two"))]).exits(3);
    assert_contains(
        &pipeline.comment(2, "plangate"),
        &["`unfinished-apply`", "never ended", &unlock],
    );

    let sandbox = &pipeline.sandbox;
    sandbox.write("../spared", "");
    sandbox.in_engine("db", "init -input=false");
    let force = unlock.replace("unlock", "unlock -force");
    Run::of(sandbox.command("bash").args(["-c", &format!("cd db && {force}")])).exits(0);
    pipeline.approve(2);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(0);
    status(&pipeline, "").says("db   live");
}

#[test]
fn an_apply_that_dies_after_a_plan_was_shown_blocks_that_plan_too() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.open(1, &[("app/1.tf", &runs("one", "kill -KILL $PPID"))]).exits(0);
    let (push, state) = (pipeline.merge(1, Merge::Squash), pipeline.state());
    // Two equal plans that are made in the same second have the same bytes, and so are one plan.
    std::thread::sleep(std::time::Duration::from_secs(1));
    pipeline.plan("issue_comment", &pipeline.says(1, "author", "/plangate plan")).exits(0);
    pipeline.apply(&push).exits(6).says("the apply failed");
    pipeline.sandbox.write("../state", state);
    let plan = pipeline.comment(1, "plangate-recovery");
    let command = plan.lines().find(|line| line.starts_with("/plangate apply ")).unwrap();
    let applied =
        pipeline.run("issue_comment", &pipeline.says(1, "maintainer", command), "apply --pr");
    applied.exits(3).says("needs approval [unfinished-apply]");
}
