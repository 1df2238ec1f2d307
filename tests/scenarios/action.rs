//! The real `action.yml` and the workflows that `init` writes, under act.

use std::io::{Cursor, read_to_string};

use crate::on_both_engines;
use crate::support::github::{Fault, GitHub, WORKFLOW};
use crate::support::moto::Moto;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{LANTERNS, PLANGATE, Run, Sandbox, act, changed_lanterns};

on_both_engines!(a_destroy_is_red_and_a_harmless_push_turns_it_green);

const PRINT_OUTPUTS: &str = "
      - if: always()
        env:
          OUTPUTS: ${{ steps.gate.outputs.verdict }} ${{ steps.gate.outputs.add }} ${{ steps.gate.outputs.destroy }}
        run: echo \"outputs are $OUTPUTS\"
";

/// Lanterns, applied. Its state is outside the checkout, as a real one is.
fn production(engine: &'static str) -> (Sandbox, GitHub) {
    let sandbox = Sandbox::new(engine);
    sandbox.keep_state_in("lanterns", "production.tfstate");
    sandbox.apply("lanterns", LANTERNS);
    sandbox.merge();
    (sandbox, GitHub::start())
}

fn push(sandbox: &Sandbox, github: &GitHub, code: &str, inputs: &str) -> Run {
    sandbox.write("lanterns/main.tf", code);
    github.push(1, &sandbox.commit());
    let workflow = act::workflow("plan", Some(&format!("{inputs}{PRINT_OUTPUTS}")));
    act::run(sandbox, github, &workflow, "pull_request", &github.pull_request_event(1))
}

fn a_destroy_is_red_and_a_harmless_push_turns_it_green(engine: &'static str) {
    act::isolated(|| {
        let (sandbox, github) = production(engine);
        push(&sandbox, &github, &changed_lanterns(), "")
            .exits(1)
            .says("outputs are needs-approval 1 3");
        let comment = github.only_comment();
        assert!(comment.body.contains("**3 to destroy**"), "{}", comment.body);
        assert_eq!(github.states(), ["pending", "failure"]);

        let harmless = LANTERNS.replace("\"blue\"", "\"blue\", \"amber\"");
        push(&sandbox, &github, &harmless, "").exits(0).says("outputs are pass 2 0");
        assert_eq!((github.only_comment().id, github.only_comment().edits), (comment.id, 1));
        assert!(github.only_comment().body.contains("2 to add"));
        assert_eq!(github.states(), ["pending", "success"]);

        let uploaded = github.requests("POST", "FinalizeArtifact").pop().unwrap();
        assert!(uploaded.at < github.requests("POST", "/statuses/").pop().unwrap().at);
        let mut zip =
            zip::ZipArchive::new(Cursor::new(github.state().artifacts[1].zip.clone())).unwrap();
        assert_eq!(zip.len(), 1, "a bundle is never uploaded unsealed");
        assert!(read_to_string(zip.by_name("report.json").unwrap()).unwrap().contains("amber"));
    });
}

#[test]
fn an_approval_holds_for_what_was_approved_and_no_more() {
    act::isolated(|| {
        let (sandbox, github) = production("tofu");
        let workflow = act::workflow("plan", None);
        let state_after = |event: &str, payload| {
            act::run(&sandbox, &github, &workflow, event, &payload).exits(0);
            github.states().pop().unwrap()
        };
        let push = |code: &str| {
            sandbox.write("lanterns/main.tf", code);
            github.push(1, &sandbox.commit());
            state_after("pull_request", github.pull_request_event(1))
        };
        let comment = |login: &str, body: &str| {
            // A comment's run has the default branch, no engine and no state.
            let (engine, aside) = (sandbox.outside("bin/tofu"), sandbox.outside("tofu"));
            std::fs::rename(&engine, &aside).unwrap();
            sandbox.checkout("origin/main");
            let state = state_after(
                "issue_comment",
                github.comment_event("created", github.comment_as(login, body)),
            );
            sandbox.git(&["checkout", "--quiet", "-"]);
            std::fs::rename(&aside, &engine).unwrap();
            state
        };
        let one_destroy = LANTERNS.split("resource \"terraform_data\" \"gate\"").next().unwrap();
        assert_eq!(push(one_destroy), "failure");
        let command = github.approve_command();
        assert_eq!(comment("author", &command), "failure");
        assert_eq!(comment("maintainer", &command), "success");
        assert_eq!(push(&format!("# A remark.\n{one_destroy}")), "success");
        assert_eq!(
            push(&one_destroy.replace("toset(var.names)", "toset([\"red\", \"blue\"])")),
            "failure"
        );
        assert!(github.approve_command() != command);
        assert!(github.only_comment_with("**2 to destroy**"));
    });
}

#[test]
fn a_merged_pull_request_is_applied_with_the_apply_jobs_own_credentials() {
    act::isolated(|| {
        let mut pipeline =
            Pipeline::new("tofu", "apply: {}", "resource \"terraform_data\" \"old\" {}");
        let moto = Moto::start(&mut pipeline.sandbox);
        let (sandbox, github) = (&pipeline.sandbox, &pipeline.github);
        let run = |workflow: &str, event: &str, payload: &serde_json::Value| {
            let key = if event == "pull_request" { "PLAN_KEY" } else { "APPLY_KEY" };
            let workflow = act::workflow(workflow, None)
                .replace("\njobs:\n", &format!("\nenv: {{AWS_ACCESS_KEY_ID: {key}}}\njobs:\n"));
            act::run(sandbox, github, &workflow, event, payload)
        };
        let bucket = r#"provider "aws" {
              s3_use_path_style          = true
              skip_requesting_account_id = true
            }
            resource "aws_s3_object" "made" {
              bucket  = "state"
              key     = "made"
              content = "by the apply"
              provisioner "local-exec" { command = "echo $AWS_ACCESS_KEY_ID > $HOME/used-key" }
            }"#;
        pipeline.commit(1, &[("app/main.tf", bucket)]);
        run("plan", "pull_request", &github.pull_request_event(1)).exits(0);
        assert!(pipeline.status_of(1).starts_with("failure"));
        sandbox.checkout("origin/main");
        run("plan", "issue_comment", &pipeline.says(1, "maintainer", &github.approve_command()))
            .exits(0);
        assert!(pipeline.status_of(1).starts_with("success"));
        run("apply", "push", &pipeline.merge(1, Merge::Squash)).exits(0);
        assert_eq!(moto.s3("GET", "/state/made", ""), "by the apply");
        assert_eq!(sandbox.read("../used-key"), "APPLY_KEY\n");
        assert!(!pipeline.state().contains("\"old\""));
        assert!(pipeline.comment(1, "plangate-apply").contains("aws_s3_object.made"));
    });
}

#[test]
fn an_apply_that_fails_halfway_is_finished_through_a_recovery() {
    act::isolated(|| {
        let pipeline = Pipeline::new("tofu", "apply: {}", "");
        let (sandbox, github) = (&pipeline.sandbox, &pipeline.github);
        let run = |workflow: &str, event: &str, payload: &serde_json::Value| {
            act::run(sandbox, github, &act::workflow(workflow, None), event, payload)
        };
        pipeline.commit(2, &[("app/steps.tf", crate::apply::THREE_STEPS)]);
        run("plan", "pull_request", &github.pull_request_event(2)).exits(0);
        let broken = sandbox.write("../broken", "");
        run("apply", "push", &pipeline.merge(2, Merge::Commit)).exits(1).says("the apply failed");
        assert!(pipeline.comment(2, "plangate-apply").contains("**Not reached (1)**"));
        std::fs::remove_file(broken).unwrap();
        run("apply", "issue_comment", &pipeline.says(2, "author", "/plangate plan")).exits(0);
        let plan = pipeline.comment(2, "plangate-recovery");
        let command = plan.lines().find(|line| line.starts_with("/plangate apply")).unwrap();
        run("apply", "issue_comment", &pipeline.says(2, "maintainer", command)).exits(0);
        assert!(pipeline.state().contains("\"third\""));
    });
}

#[test]
fn inputs_stay_text_and_a_block_need_not_fail_the_job() {
    act::isolated(|| {
        let (sandbox, github) = production("tofu");
        let marker = sandbox.outside("injected");
        let inputs = format!(
            "          dir: lanterns\n          fail-on-block: false\n          engine-args: |\n            -var\n            names=[\"$(touch {0}) '; touch {0}\"]\n",
            marker.display()
        );
        push(&sandbox, &github, LANTERNS, &inputs).exits(0).says("outputs are needs-approval 1 5");
        assert_eq!(github.states(), ["pending", "failure"]);
        assert!(!marker.exists());
    });
}

#[test]
fn a_failed_upload_fails_the_job_and_the_status() {
    act::isolated(|| {
        let (sandbox, github) = production("tofu");
        github.fail("POST", "CreateArtifact", 9, Fault::Status(403));
        push(&sandbox, &github, LANTERNS, "          fail-on-block: false")
            .exits(1)
            .says("could not be uploaded");
        assert_eq!(github.states(), ["pending", "error"]);
        assert!(github.only_comment().body.contains("could not be uploaded"));
    });
}

#[test]
fn the_matrix_gives_one_comment_and_one_status_and_is_red_without_a_shard() {
    act::isolated(|| {
        let pipeline = Pipeline::new(
            "tofu",
            "discover: true\nstacks: [{dir: app, environment: prod}]",
            "resource \"terraform_data\" \"old\" {}",
        );
        pipeline.add_stack("dns", "");
        pipeline.add_stack("left", "");
        let (sandbox, github) = (&pipeline.sandbox, &pipeline.github);
        pipeline.commit(
            1,
            &[("app/main.tf", ""), ("dns/main.tf", "resource \"terraform_data\" \"new\" {}")],
        );
        let (workflow, event) = (act::workflow("matrix", None), github.pull_request_event(1));
        let run = github.start_run("pull_request", &event);
        let attempt =
            |workflow: &str| act::run_as(sandbox, github, workflow, (run, "pull_request", &event));
        // act cannot re-run a job, so the other shard's step is skipped; every job then succeeds.
        let only_shard = |number: u8| {
            let step =
                "        id: gate\n        with:\n          binary: PLANGATE\n          install: true\n          shard:"
                    .replace("PLANGATE", PLANGATE);
            assert!(workflow.contains(&step));
            workflow.replace(&step, &format!("        if: matrix.shard == {number}\n{step}"))
        };
        attempt(&only_shard(1)).exits(1).says("result is missing");
        assert_eq!(github.states(), ["pending", "error"]);
        assert!(github.only_comment_with("result is missing"));
        assert!(github.only_comment_with("terraform_data.new"));
        attempt(&only_shard(2)).exits(0);
        assert_eq!(github.states()[2..], ["pending", "failure"]);
        let comment = github.only_comment().body;
        assert!(comment.contains("terraform_data.old"));
        assert!(comment.contains("terraform_data.new"));
        assert!(!comment.contains("left"));

        pipeline
            .run(
                "issue_comment",
                &pipeline.says(1, "maintainer", &github.approve_command()),
                "publish --pr",
            )
            .exits(0);
        pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
        assert!(!pipeline.state().contains("old") && sandbox.read("../dns.state").contains("new"));

        pipeline.commit(2, &[("NOTES.md", "")]);
        act::run(sandbox, github, &workflow, "pull_request", &github.pull_request_event(2))
            .exits(0);
        assert_eq!(pipeline.status_of(2), "success: No stack is affected");
    });
}

#[test]
fn a_re_run_after_the_merge_plans_and_uploads_nothing() {
    act::isolated(|| {
        let pipeline = Pipeline::new("tofu", "", "");
        let (sandbox, github) = (&pipeline.sandbox, &pipeline.github);
        pipeline.open(1, &[("app/main.tf", "resource \"terraform_data\" \"new\" {}")]).exits(0);
        let event = github.pull_request_event(1);
        pipeline.merge(1, Merge::Commit);
        github.state().requests.clear();
        for workflow in ["plan", "matrix"] {
            act::run(sandbox, github, &act::workflow(workflow, None), "pull_request", &event)
                .exits(0)
                .says("is closed")
                .never_says("tofu plan");
        }
        assert!(github.requests("", "").iter().all(|request| request.method == "GET"));
    });
}

#[test]
fn the_workflows_for_the_merge_queue_and_for_drift_run() {
    act::isolated(|| {
        let pipeline = Pipeline::new("tofu", "", "");
        let (sandbox, github) = (&pipeline.sandbox, &pipeline.github);
        pipeline.commit(
            1,
            &[(
                "app/main.tf",
                &format!(
                    "resource \"local_file\" \"f\" {{\n filename = {:?}\n content = 1\n}}",
                    sandbox.outside("made")
                ),
            )],
        );
        let group = pipeline.enqueue(1, None);
        act::run(sandbox, github, &act::workflow("plan", None), "merge_group", &group).exits(0);
        pipeline.apply(&pipeline.dequeue(&[&group])).exits(0);
        std::fs::remove_file(sandbox.outside("made")).unwrap();
        github.state().permissions.insert("issues: write");
        act::run(
            sandbox,
            github,
            &act::workflow("drift", None),
            "schedule",
            &serde_json::json!({}),
        )
        .exits(0);
        assert!(github.state().issues.values().any(|issue| issue.body.contains("local_file.f")));
    });
}

/// The README's steps, with the files just as `init` wrote them and the binary from a release.
#[test]
fn the_workflow_of_init_solo_blocks_a_destroy_until_its_author_approves() {
    act::isolated(|| {
        let (mut sandbox, github) = (Sandbox::new("tofu"), GitHub::start());
        act::release(&sandbox, &github, "your-org/plangate", &std::fs::read(PLANGATE).unwrap());
        sandbox.keep_state_in("lanterns", "production.tfstate");
        sandbox.apply("lanterns", LANTERNS);
        sandbox.plangate("init --solo").exits(0);
        sandbox.set("PLANGATE_KEY", sandbox.plangate("keygen").stdout);
        sandbox.merge();
        let run = |event, payload| {
            act::run(&sandbox, &github, &sandbox.read(WORKFLOW), event, &payload).exits(0)
        };

        sandbox.write("lanterns/main.tf", changed_lanterns());
        github.push(1, &sandbox.commit());
        run("pull_request", github.pull_request_event(1));
        assert_eq!(github.states(), ["pending", "failure"]);
        assert!(github.only_comment_with("**3 to destroy**"));
        sandbox.checkout("origin/main");
        run(
            "issue_comment",
            github.comment_event("created", github.comment_as("author", &github.approve_command())),
        );
        assert_eq!(github.states().last().unwrap(), "success");
    });
}
