//! What `init` does to files that already exist.

use crate::support::Sandbox;
use crate::support::github::{APPLY_WORKFLOW, WORKFLOW};

#[test]
fn nothing_is_overwritten() {
    let sandbox = Sandbox::without_engine();
    sandbox.write(WORKFLOW, "mine");
    sandbox.write(".github/workflows/old.yml", "uses: acme/plangate@v1");
    sandbox.write(".plangate.YAML", "# mine");
    sandbox.link(APPLY_WORKFLOW, "../../../elsewhere");
    sandbox
        .plangate("init --solo")
        .exits(0)
        .says("kept  .plangate.YAML")
        .says("allow-author")
        .says("old.yml")
        .says("wrote .github/workflows/plangate-drift.yml");
    assert_eq!([sandbox.read(WORKFLOW), sandbox.read(".plangate.YAML")], ["mine", "# mine"]);
    assert!(!sandbox.repo.join(".plangate.yml").exists() && !sandbox.outside("elsewhere").exists());
    for action in ["plangate", "a/b@", "a/b@${{x}}"] {
        sandbox.plangate(&format!("init --action {action}")).exits(2).complains("--action");
    }
}

const OWN_STEP: &str = "      - name: Log in # ours\n        run: ./login --write\n";

/// The workflows have this step wherever they said to log in to apply.
fn with_own_step(config: &str) -> Sandbox {
    let sandbox = Sandbox::without_engine();
    for name in ["dev", "staging", "prod"] {
        sandbox.write(format!("{name}/main.tf"), "terraform {\n backend \"pg\" {}\n}");
    }
    sandbox.configure(config);
    sandbox.plangate("init --action acme/plangate@v1").exits(0);
    let place = "      # Log in here, with credentials that can write.\n";
    sandbox.write(APPLY_WORKFLOW, sandbox.read(APPLY_WORKFLOW).replace(place, OWN_STEP));
    sandbox
}

const TWO: &str = "environments:\n  dev: {stacks: [dev]}\n  prod: {stacks: [prod], after: [dev]}";
const THREE: &str = "environments:
  dev: {stacks: [dev]}
  staging: {stacks: [staging], after: [dev]}
  prod: {stacks: [prod], after: [staging]}";

#[test]
fn an_update_adds_an_environments_job_shows_its_diff_and_keeps_the_teams_steps() {
    for config_before in ["", TWO] {
        let sandbox = with_own_step(config_before);
        sandbox.configure(THREE);
        sandbox.plangate("init --update").exits(0).says("+  apply-staging:");
        let (text, fresh) = (sandbox.read(APPLY_WORKFLOW), with_own_step(THREE));
        assert_eq!(text.matches(OWN_STEP).count(), 4, "{text}");
        let parsed = |sandbox: &Sandbox, file| -> serde_json::Value {
            // This input stays in a job that joins a matrix, where it has no effect.
            let text = sandbox.read(file).replace("fail-on-block: false", "");
            serde_saphyr::from_str(&text).unwrap()
        };
        for file in [WORKFLOW, APPLY_WORKFLOW, ".github/workflows/plangate-drift.yml"] {
            assert_eq!(parsed(&sandbox, file), parsed(&fresh, file), "{}", sandbox.read(file));
        }
        sandbox.plangate("init --update").exits(0).says("plangate-apply.yml is up to date");
    }
}

#[test]
fn an_update_keeps_a_job_of_the_teams_own_in_front_of_an_apply() {
    let sandbox = with_own_step(TWO);
    let smoke_test =
        "  smoke:\n    needs: apply-dev\n    runs-on: ubuntu-latest\n    steps: [{run: ./smoke}]\n";
    let text = sandbox
        .read(APPLY_WORKFLOW)
        .replace("[environments, apply-dev]", "[environments, apply-dev, smoke]");
    sandbox.write(APPLY_WORKFLOW, (text + smoke_test).replace('\n', "\r\n"));
    sandbox.configure(THREE);
    sandbox.plangate("init --update").exits(0);
    let text = sandbox.read(APPLY_WORKFLOW);
    assert_eq!(text.matches("\r\n").count(), text.matches('\n').count());
    crate::support::assert_contains(
        &text.replace('\r', ""),
        &[smoke_test, "apply-staging, smoke]", "needs.smoke.result == 'success'"],
    );
}

#[test]
fn an_update_leaves_a_workflow_that_it_cannot_read_alone() {
    let sandbox = with_own_step(TWO);
    sandbox.write(APPLY_WORKFLOW, "jobs: [");
    sandbox
        .plangate("init --update")
        .exits(1)
        .complains("plangate-apply.yml: it is not valid YAML");
    assert_eq!(sandbox.read(APPLY_WORKFLOW), "jobs: [");
}

#[test]
fn an_update_never_drops_the_step_of_a_renamed_environment() {
    let renamed = TWO.replace("  prod:", "  live:");
    let sandbox = with_own_step(TWO);
    let only_in_environments = sandbox.read(APPLY_WORKFLOW).replacen(OWN_STEP, "", 1);
    sandbox.write(APPLY_WORKFLOW, &only_in_environments);
    sandbox.configure(&renamed);
    sandbox.plangate("init --update").exits(0);
    assert!(sandbox.read(APPLY_WORKFLOW).split_once("apply-live:").unwrap().1.contains(OWN_STEP));

    let only_in_prod = only_in_environments.replacen(OWN_STEP, "", 1);
    sandbox.write(APPLY_WORKFLOW, &only_in_prod);
    sandbox.plangate("init --update").exits(1).complains("the job `apply-prod` would lose a step");
    assert_eq!(sandbox.read(APPLY_WORKFLOW), only_in_prod);
}
