//! Each accident on both engines, through the workflows that `init` writes, under act.

use serde_json::{Value, json};

use super::{backend, runs, status, with_record};
use crate::on_both_engines;
use crate::support::hcl::adds;
use crate::support::moto::Moto;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Run, act, assert_contains};

on_both_engines!(
    a_wrong_state_is_red_from_the_first_pull_request,
    a_state_that_was_not_stored_blocks_until_it_is_pushed,
    a_deleted_state_is_an_alarm,
    a_destroy_that_was_reverted_is_not_carried_out,
    a_merge_that_starts_no_run_is_an_alarm_until_it_is_live,
    the_engine_outlives_plangate,
);

fn run(pipeline: &Pipeline, workflow: &str, event: &str, payload: &Value) -> Run {
    act::run(&pipeline.sandbox, &pipeline.github, &act::workflow(workflow, None), event, payload)
}

/// Returns the pull request's status and its comment.
fn open(pipeline: &Pipeline, number: u64, files: &[(&str, &str)]) -> String {
    pipeline.commit(number, files);
    run(pipeline, "plan", "pull_request", &pipeline.github.pull_request_event(number)).exits(0);
    format!("{}\n{}", pipeline.status_of(number), pipeline.comment(number, "plangate"))
}

fn apply(pipeline: &Pipeline, push: &Value) -> Run {
    pipeline.sandbox.checkout(push["after"].as_str().unwrap());
    run(pipeline, "apply", "push", push)
}

fn night(pipeline: &Pipeline) -> Run {
    pipeline.github.state().permissions.insert("issues: write");
    pipeline.sandbox.checkout("origin/main");
    run(pipeline, "drift", "schedule", &json!({})).exits(0)
}

/// act copies the working directory, which must look like a fresh checkout.
fn forget_init(pipeline: &Pipeline) {
    pipeline.sandbox.git(&["clean", "-qfdx"]);
}

fn a_wrong_state_is_red_from_the_first_pull_request(engine: &'static str) {
    act::isolated(|| {
        let pipeline = Pipeline::new(engine, "apply: {}", &adds("db"));
        forget_init(&pipeline);
        let elsewhere = [("app/backend.tf", &*backend(&pipeline, "other")), ("app/main.tf", "")];
        let moved = open(&pipeline, 1, &elsewhere);
        assert_contains(
            &moved,
            &["failure: Blocked, approval needed", "`state-changed`", "The new state is empty"],
        );

        let copy = [
            ("staging/backend.tf", &*backend(&pipeline, "state")),
            ("staging/main.tf", &adds("db")),
        ];
        let copied = open(&pipeline, 2, &copy);
        assert_contains(
            &copied,
            &["failure: Blocked, denied", "`state-shared`", "the same state as `app`"],
        );

        let without_backend =
            open(&pipeline, 3, &[("new/main.tf", &runs("made", "touch $HOME/made"))]);
        assert_contains(&without_backend, &["failure: Blocked, denied", "`state-not-kept`"]);
        apply(&pipeline, &pipeline.merge(3, Merge::Squash))
            .exits(1)
            .says("denied [state-not-kept]");
        assert!(!pipeline.sandbox.outside("made").exists());
    });
}

fn a_state_that_was_not_stored_blocks_until_it_is_pushed(engine: &'static str) {
    act::isolated(|| {
        let mut pipeline = Pipeline::new(engine, "apply: {}", "");
        let moto = Moto::start(&mut pipeline.sandbox);
        let sandbox = &pipeline.sandbox;
        let backend = moto.backend().replace("use_lockfile = true", "");
        let backend = backend.replace("bucket =", "key = \"db\"\nmax_retries = 0\nbucket =");
        let lose_the_bucket = "python3 -c \"import os, urllib.request as u; u.urlopen(u.Request(os.environ['AWS_ENDPOINT_URL'] + '/state', method='DELETE'))\"";
        pipeline.open(1, &[("db/main.tf", &(backend + &runs("db", lose_the_bucket)))]).exits(0);
        apply(&pipeline, &pipeline.merge(1, Merge::Squash))
            .exits(1)
            .says("could not store the new state");
        moto.s3("PUT", "/state", "");

        let next = open(&pipeline, 2, &[("db/more.tf", &adds("more"))]);
        assert_contains(&next, &["failure: Blocked", "`unfinished-apply`", "gh run download"]);
        sandbox.checkout("origin/main");
        run(&pipeline, "apply", "issue_comment", &pipeline.says(1, "author", "/plangate plan"))
            .exits(0);
        let recovery = pipeline.comment(1, "plangate-recovery");
        assert_contains(&recovery, &["approval needed", "`unfinished-apply`"]);

        // The steps of the message, with the download done in place of `gh`.
        let is_unsaved = |name: &str| name.starts_with("plangate-unsaved-state-");
        let artifact = pipeline
            .github
            .state()
            .artifacts
            .iter()
            .find(|one| is_unsaved(&one.name))
            .cloned()
            .unwrap();
        assert_contains(&recovery, &[&format!("gh run download {} ", artifact.run)]);
        let mut zip = zip::ZipArchive::new(std::io::Cursor::new(artifact.zip)).unwrap();
        zip.extract(sandbox.repo.join("db").join(artifact.name)).unwrap();
        sandbox.in_engine("db", "init -input=false");
        for start in ["plangate unseal ", &format!("{engine} state push ")] {
            let command = recovery.split('`').find(|text| text.starts_with(start)).unwrap();
            let command =
                command.replacen("plangate ", &format!("{} ", crate::support::PLANGATE), 1);
            Run::of(sandbox.command("bash").args(["-c", &format!("cd db && {command}")])).exits(0);
        }
        forget_init(&pipeline);
        pipeline.plan_again(2).exits(0).says("1 to add").never_says("unfinished-apply");
    });
}

fn a_deleted_state_is_an_alarm(engine: &'static str) {
    act::isolated(|| {
        let pipeline = with_record(engine, "apply: {}");
        let (state, aside) = (pipeline.sandbox.outside("state"), pipeline.sandbox.outside("aside"));
        std::fs::rename(&state, &aside).unwrap();
        night(&pipeline).says("alarm [state-missing]");
        assert_contains(
            &pipeline.open_issues().concat(),
            &["is not live in app", "`state-missing`"],
        );
        pipeline.night().exits(5);
        let next = open(&pipeline, 1, &[("app/more.tf", &adds("more"))]);
        assert_contains(&next, &["failure: Blocked, approval needed", "`state-missing`"]);
        std::fs::rename(&aside, &state).unwrap();
        pipeline.night().exits(0);
        assert_eq!(pipeline.open_issues(), [""; 0]);
    });
}

fn a_destroy_that_was_reverted_is_not_carried_out(engine: &'static str) {
    act::isolated(|| {
        let pipeline = Pipeline::new(engine, "apply: {}", &adds("db"));
        let state = pipeline.state();
        pipeline.open(1, &[("app/main.tf", "")]).exits(3);
        pipeline.approve(1);
        let destroy = pipeline.merge(1, Merge::Squash);
        pipeline.open(2, &[("app/main.tf", &adds("db"))]).exits(0).says("no changes");
        let revert = pipeline.merge(2, Merge::Squash);
        apply(&pipeline, &destroy)
            .exits(1)
            .says("A newer commit of the default branch keeps `terraform_data.db`");
        assert_eq!(pipeline.state(), state);
        apply(&pipeline, &revert).exits(0);
        apply(&pipeline, &destroy).exits(0).says("skipped, since a newer plan");
        assert!(pipeline.state().contains("\"db\""));
    });
}

fn a_merge_that_starts_no_run_is_an_alarm_until_it_is_live(engine: &'static str) {
    act::isolated(|| {
        let pipeline = with_record(engine, "apply: {}");
        pipeline.open(1, &[("app/1.tf", &adds("skipped"))]).exits(0);
        pipeline.merge(1, Merge::Squash);
        pipeline.open(2, &[("NOTES.md", "")]).exits(0);
        apply(&pipeline, &pipeline.merge(2, Merge::Squash)).exits(0);
        assert_contains(
            &pipeline.comment(2, "plangate-not-applied"),
            &["pull request 1 are merged", "`app`"],
        );
        night(&pipeline).says("alarm [unapplied-changes]");
        assert_contains(
            &pipeline.open_issues().concat(),
            &["pull request 1 are merged, but are not live"],
        );

        let next = open(&pipeline, 3, &[("app/3.tf", &adds("next"))]);
        assert_contains(
            &next,
            &["failure: Blocked, approval needed", "`unapplied-changes`", "from pull request 1"],
        );
        pipeline.approve(3);
        apply(&pipeline, &pipeline.merge(3, Merge::Squash)).exits(0).says("2 to add");
        pipeline.night().exits(0);
        assert_eq!(pipeline.open_issues(), [""; 0]);
    });
}

fn the_engine_outlives_plangate(engine: &'static str) {
    act::isolated(|| {
        let mut pipeline = Pipeline::new(engine, "apply: {}", "");
        let moto = Moto::start(&mut pipeline.sandbox);
        let backend = moto.backend().replace("bucket =", "key = \"db\"\nbucket =");
        // The shell's parent is the engine, whose parent is plangate. The engine prints more after that.
        let kill =
            runs("first", "kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat); sleep 1; echo gone");
        let second = "resource \"terraform_data\" \"second\" { input = terraform_data.first.id }";
        pipeline.open(1, &[("db/main.tf", &format!("{backend}{kill}{second}"))]).exits(0);
        apply(&pipeline, &pipeline.merge(1, Merge::Squash))
            .exits(1)
            .never_says("plangate: applied");
        assert_contains(&moto.s3("GET", "/state/db", ""), &["\"first\"", "\"second\""]);
        assert_eq!(moto.holder("db"), None);
        status(&pipeline, "--stack db").says("db  unfinished").says("started and has not ended");
    });
}
