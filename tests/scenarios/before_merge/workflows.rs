//! The workflows that `init` writes, under act: for a team's own approvers, and for a move from Atlantis.

use serde_json::Value;

use super::assert_status;
use crate::support::github::{APPLY_WORKFLOW, REVIEW_WORKFLOW, WORKFLOW};
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Run, act, assert_contains};

fn run(pipeline: &Pipeline, file: &str, event: &str, payload: &Value) -> Run {
    let Pipeline { sandbox, github } = pipeline;
    // act takes the checkout from the working directory.
    let head = payload["pull_request"]["head"]["sha"].as_str();
    sandbox.checkout(head.unwrap_or("origin/main"));
    act::run(sandbox, github, &act::with_this_binary(&sandbox.read(file)), event, payload)
}

fn review(pipeline: &Pipeline, login: &str, body: &str) -> Run {
    let id = pipeline.github.state().add_review(1, login, "APPROVED", body);
    run(
        pipeline,
        REVIEW_WORKFLOW,
        "pull_request_review",
        &pipeline.github.review_event("submitted", id),
    )
}

#[test]
fn a_destroy_of_a_production_database_waits_for_the_dba_and_one_review_turns_it_green() {
    act::isolated(|| {
        let config = "apply: {}
environments: {prod: {stacks: [app]}}
policy:
  rules:
    - {id: databases, effect: approve, addresses: ['*.db'], stacks: [app], approval: {from: ['@acme/dba']}}";
        let pipeline = Pipeline::new("tofu", config, "resource \"terraform_data\" \"db\" {}");
        let Pipeline { sandbox, github } = &pipeline;
        github.state().permissions.insert("members: read");
        github.state().teams.insert(("acme/dba".to_owned(), "dba".to_owned()), "active");
        sandbox.git(&["rm", "--quiet", WORKFLOW]);
        sandbox.plangate("init").exits(0);
        github.state().main = sandbox.merge();

        pipeline.commit(1, &[("app/main.tf", "")]);
        run(&pipeline, WORKFLOW, "pull_request", &github.pull_request_event(1)).exits(0);
        let command = github.approve_command();
        review(&pipeline, "maintainer", &command).exits(0);
        assert_status(&pipeline, 1, "failure: Blocked, approval needed");
        let needed = "- 1 approval from `@acme/dba`, for the rule `databases`";
        assert_contains(&pipeline.comment(1, "plangate"), &[needed, "Approved so far by"]);
        review(&pipeline, "dba", &command).exits(0);
        assert_status(&pipeline, 1, "success: Approved by dba and maintainer");
        run(&pipeline, APPLY_WORKFLOW, "push", &pipeline.merge(1, Merge::Squash)).exits(0);
        assert!(!pipeline.state().contains("terraform_data"));
    });
}

/// Follows "Moving from Atlantis" in `docs/comparison.md`.
#[test]
fn the_example_moves_from_its_atlantis_yaml_to_a_first_apply() {
    act::isolated(|| {
        let pipeline = Pipeline::new("tofu", "", "");
        let Pipeline { sandbox, github } = &pipeline;
        sandbox.git(&["rm", "-r", "--quiet", "app", WORKFLOW, ".plangate.yml"]);
        sandbox.copy("examples/atlantis/.", ".");
        let states = format!("{}/", sandbox.outside("").display());
        sandbox.write("atlantis.yaml", sandbox.read("atlantis.yaml").replace("../../", &states));
        for name in ["staging", "production"] {
            sandbox.in_engine(
                "shop",
                &format!("init -reconfigure -backend-config=path={states}shop-{name}.tfstate"),
            );
            sandbox.in_engine("shop", &format!("apply -auto-approve -var-file={name}.tfvars"));
        }
        std::fs::remove_dir_all(sandbox.repo.join("shop/.terraform")).unwrap();

        sandbox
            .plangate("init")
            .exits(0)
            .says("The 2 projects of atlantis.yaml became stacks")
            .says("`apply.when: before-merge`");
        sandbox.plangate("stacks").exits(0).says("shop-production").says("in `staging`");
        sandbox.plangate("plan --out ../trial").exits(0).says("plangate: no changes");
        let config =
            sandbox.read(".plangate.yml").replace("when: after-merge", "when: before-merge");
        sandbox.configure(config.replace("  count: 1\n", "  count: 1\n  reviews: any\n"));
        sandbox.plangate("init --update").exits(0).says("+  unlock:").says("+  closed:");
        std::fs::remove_file(sandbox.repo.join("atlantis.yaml")).unwrap();
        github.state().main = sandbox.merge();

        pipeline.commit(
            1,
            &[("shop/staging.tfvars", "servers = 2"), ("shop/production.tfvars", "servers = 2")],
        );
        run(&pipeline, WORKFLOW, "pull_request", &github.pull_request_event(1)).exits(0);
        let command = |body| {
            run(&pipeline, APPLY_WORKFLOW, "issue_comment", &pipeline.says(1, "author", body))
        };
        command("/plangate apply").exits(1).says("must first approve").never_says("tofu init");
        review(&pipeline, "maintainer", "").exits(0);
        assert_status(&pipeline, 1, "pending: Ready to apply");
        let servers = || {
            ["staging", "production"].map(|name| {
                sandbox.read(format!("../shop-{name}.tfstate")).matches("index_key").count()
            })
        };
        command("/plangate apply -p shop-staging").exits(0);
        assert_eq!(servers(), [2, 3]);
        assert_status(&pipeline, 1, "pending: Ready to apply");
        command("/plangate apply").exits(0);
        assert_eq!(servers(), [2, 2]);
        assert_status(&pipeline, 1, "success");
        run(&pipeline, APPLY_WORKFLOW, "push", &pipeline.merge(1, Merge::Squash))
            .exits(0)
            .says("already applied");
        sandbox.plangate("status").exits(0).never_says("lock");
        command("/plangate unlock").exits(1).says("holds no such lock");
    });
}
