//! One merge goes through the environments in their order.

use serde_json::{Value, json};

use crate::support::github::{APPLY_WORKFLOW, WORKFLOW};
use crate::support::hcl::adds;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::releases::{RELEASED, Releases};
use crate::support::{Run, act, assert_contains};

const ENVIRONMENTS: [&str; 3] = ["dev", "staging", "prod"];

const IN_ORDER: &str = "apply: {}
environments:
  dev: {stacks: [envs/dev*]}
  staging: {stacks: [envs/staging*], after: [dev]}
  prod: {stacks: [envs/prod*], after: [staging]}";

/// Its apply fails while the file `broken-NAME` exists, and otherwise logs itself.
const RELEASE: &str = r#"resource "terraform_data" "release" {
  provisioner "local-exec" {
    command = "test ! -e $HOME/broken-${var.name} && echo ${var.name} ${var.planned_by} $LOGIN >>$HOME/applied"
  }
}"#;

/// Three stacks that call one module, which has no resource yet.
fn three_environments(engine: &'static str) -> Pipeline {
    let pipeline = Pipeline::new(engine, "", "");
    let sandbox = &pipeline.sandbox;
    sandbox.write("modules/app/inputs.tf", "variable \"name\" {}\nvariable \"planned_by\" {}");
    for name in ENVIRONMENTS {
        let call = format!(
            "variable \"login\" {{ default = \"\" }}\nmodule \"app\" {{\n source = \"../../modules/app\"\n name = \"{name}\"\n planned_by = var.login\n}}"
        );
        sandbox.write(format!("envs/{name}/main.tf"), call);
        sandbox.keep_state_in(&format!("envs/{name}"), &format!("{name}.state"));
    }
    sandbox.write("../applied", "");
    pipeline
}

fn configured() -> Pipeline {
    let pipeline = three_environments("tofu");
    pipeline.sandbox.configure(IN_ORDER);
    pipeline.github.state().main = pipeline.sandbox.merge();
    pipeline
}

fn applied(pipeline: &Pipeline) -> String {
    Vec::from_iter(pipeline.sandbox.read("../applied").split_whitespace()).join(" ")
}

fn recovery_command(pipeline: &Pipeline, number: u64) -> String {
    let plan = pipeline.comment(number, "plangate-recovery");
    plan.lines().find(|line| line.starts_with("/plangate apply")).unwrap().to_owned()
}

fn result_comments(pipeline: &Pipeline) -> usize {
    let comments = pipeline.github.own_comments();
    comments.iter().filter(|comment| comment.body.starts_with("<!-- plangate-apply ")).count()
}

/// act knows no GitHub environments, so a job's login is the name of its environment.
fn with_logins(workflow: &str) -> String {
    let mut environment = "";
    let line_for = |line| {
        let line: &str = line;
        environment = line.strip_prefix("    environment: ").unwrap_or(environment);
        let variable = if line.contains("can write") { "LOGIN" } else { "TF_VAR_login" };
        if line.contains("# Log in here") {
            format!(
                "      - env:\n          NAME: {environment}\n        run: echo {variable}=$NAME >>$GITHUB_ENV\n"
            )
        } else {
            format!("{line}\n")
        }
    };
    act::with_this_binary(&workflow.lines().map(line_for).collect::<String>())
}

#[test]
fn the_workflows_of_init_take_a_change_through_three_environments_and_a_failure_holds_them_back() {
    act::isolated(|| {
        let mut pipeline = three_environments("bin/terraform");
        let _releases = Releases::start(&mut pipeline.sandbox);
        let (sandbox, github) = (&pipeline.sandbox, &pipeline.github);
        sandbox.write("envs/prod/.terraform-version", RELEASED);
        sandbox.git(&["add", "--force", "envs/prod/.terraform-version"]);
        sandbox.git(&["rm", "--quiet", WORKFLOW, ".plangate.yml"]);
        sandbox.plangate("init").exits(0).says("in `dev`, then `staging`, then `prod`");
        github.state().main = sandbox.merge();
        let run = |file: &str, event: &str, payload: &Value| -> Run {
            act::run(sandbox, github, &with_logins(&sandbox.read(file)), event, payload)
        };

        pipeline.commit(1, &[("modules/app/main.tf", RELEASE)]);
        run(WORKFLOW, "pull_request", &github.pull_request_event(1)).exits(0);
        assert!(pipeline.status_of(1).starts_with("success"), "{}", pipeline.status_of(1));
        assert_contains(
            &pipeline.comment(1, "plangate"),
            &["**Merging applies**", "in `staging`, once `dev` has succeeded: `envs/staging`"],
        );
        let broken = sandbox.write("../broken-dev", "");
        run(APPLY_WORKFLOW, "push", &pipeline.merge(1, Merge::Squash)).exits(1);
        assert_eq!(applied(&pipeline), "");
        assert_contains(
            &pipeline.comment(1, "plangate-apply"),
            &["applied 0 of 3 stacks", "| `prod` | ⏸️ held back | `envs/prod` |"],
        );

        std::fs::remove_file(broken).unwrap();
        let comment = |login, body: &str| pipeline.says(1, login, body);
        run(APPLY_WORKFLOW, "issue_comment", &comment("author", "/plangate plan dev")).exits(0);
        let approve = comment("maintainer", &recovery_command(&pipeline, 1));
        run(APPLY_WORKFLOW, "issue_comment", &approve).exits(0);
        assert_eq!(
            applied(&pipeline),
            "dev dev-plan dev staging staging-plan staging prod prod-plan prod"
        );
        let has_the_release =
            |name: &str| sandbox.read(format!("../{name}.state")).contains(RELEASED);
        assert_eq!(ENVIRONMENTS.map(has_the_release), [false, false, true]);
        let comments = github.own_comments();
        assert!(comments.iter().any(|comment| comment.body.contains("applied 3 of 3 stacks")));
        let of_recovery = pipeline.comment(1, "plangate-apply");
        assert!(!of_recovery.contains("envs/prod"), "{of_recovery}");
    });
}

#[test]
fn one_job_keeps_the_order_and_goes_on_after_a_recovery() {
    let pipeline = configured();
    pipeline.open(1, &[("modules/app/main.tf", RELEASE), ("app/main.tf", &adds("free"))]).exits(0);
    let broken = pipeline.sandbox.write("../broken-staging", "");
    let merge = pipeline.merge(1, Merge::Squash);
    pipeline.apply(&merge).exits(6).says("`envs/prod` is held back because `envs/staging` failed");
    assert_eq!(applied(&pipeline), "dev");
    assert!(pipeline.state().contains("free"), "a failure stops only what waits for it");

    std::fs::remove_file(broken).unwrap();
    pipeline
        .plan("issue_comment", &pipeline.says(1, "author", "/plangate plan staging"))
        .exits(3)
        .says("tainted");
    assert!(!pipeline.comment(1, "plangate-recovery").contains("envs/prod"));
    let command = pipeline.says(1, "maintainer", &recovery_command(&pipeline, 1));
    pipeline.action("issue_comment", &command, &[("command", "apply")]).exits(0);
    assert_eq!(applied(&pipeline), "dev staging prod");
}

#[test]
fn jobs_in_any_order_never_overtake_an_earlier_environment_and_share_one_comment() {
    let pipeline = configured();
    pipeline.open(1, &[("modules/app/main.tf", RELEASE)]).exits(0);
    let merge = pipeline.merge(1, Merge::Commit);
    let job =
        |name| pipeline.action("push", &merge, &[("command", "apply"), ("environment", name)]);
    job("prod").exits(1).says("`envs/prod` is held back because `envs/dev` has not been applied");
    job("dev").exits(0);
    job("prod").exits(1).says("held back because `envs/staging` has not been applied");
    job("staging").exits(0);
    job("prod").exits(0);
    assert_eq!(applied(&pipeline), "dev staging prod");
    assert_eq!(result_comments(&pipeline), 1);
    let comment = pipeline.comment(1, "plangate-apply");
    assert_contains(&comment, &["applied 3 of 3 stacks"]);
    assert!(!comment.contains("held back"), "{comment}");
}

#[test]
fn a_pull_request_cannot_take_production_out_of_its_turn() {
    let pipeline = configured();
    let config = IN_ORDER.replace(", after: [staging]", "");
    let files = [(".plangate.yml", config.as_str()), ("modules/app/main.tf", RELEASE)];
    pipeline.open(1, &files).exits(3).says("policy-change");
    pipeline.approve(1);
    pipeline.sandbox.write("../broken-dev", "");
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(6).says("`envs/prod` is held back");
    assert_eq!(applied(&pipeline), "");
}

#[test]
fn a_hotfix_from_the_form_plans_and_applies_only_the_named_environment() {
    let pipeline = configured();
    pipeline.sandbox.write_all(&[("modules/app/main.tf", RELEASE), ("app/main.tf", "broken {")]);
    pipeline.github.state().main = pipeline.sandbox.merge();
    let form = |login, inputs: Value| {
        pipeline.github.event(json!({"ref": "refs/heads/main", "inputs": inputs}), login)
    };
    let typo = form("author", json!({"stacks": "stagin"}));
    pipeline.plan("workflow_dispatch", &typo).exits(1).says("Did you mean `staging`?");

    let (job, checkout) =
        pipeline.job("workflow_dispatch", &form("author", json!({"stacks": "staging"})));
    let planned =
        crate::support::action::run(&job, &pipeline.github, &checkout, &[("command", "plan")]);
    planned.exits(0).never_says("envs/prod");
    let apply = form("maintainer", json!({"fingerprint": job.output("fingerprint")}));
    pipeline.action("workflow_dispatch", &apply, &[("command", "apply")]).exits(0);
    assert_eq!(applied(&pipeline), "staging");
}

#[test]
fn a_merge_that_renames_an_environment_starts_the_job_of_the_old_name() {
    let pipeline = configured();
    let config = IN_ORDER.replace("  dev:", "  sandbox:").replace("[dev]", "[sandbox]");
    pipeline.open(1, &[(".plangate.yml", &config), ("envs/dev/a.tf", &adds("a"))]).exits(3);
    pipeline.approve(1);
    let merge = pipeline.merge(1, Merge::Squash);
    let listed = pipeline.action("push", &merge, &[("command", "environments")]);
    listed.exits(0).says(r#""dev","prod","sandbox","staging""#);
    pipeline.action("push", &merge, &[("command", "apply"), ("environment", "dev")]).exits(0);
    assert!(pipeline.sandbox.read("../dev.state").contains("terraform_data"));
}

#[test]
fn a_stack_that_the_merge_affects_and_nobody_planned_holds_back_the_later_environments() {
    let pipeline = configured();
    pipeline.open(1, &[("envs/prod/a.tf", &adds("a")), ("shared.txt", "new")]).exits(0);
    pipeline.sandbox.checkout("origin/main");
    pipeline.sandbox.write("envs/dev/a.tf", "locals { a = fileexists(\"../../shared.txt\") }");
    pipeline.github.state().main = pipeline.sandbox.merge();
    let run = pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(1);
    run.says("no plan was made for it").says("`envs/prod` is held back because `envs/dev` failed");
}
