//! What `init` writes for a repository. `action.rs` runs those workflows.

use crate::support::github::{APPLY_WORKFLOW, REVIEW_WORKFLOW, WORKFLOW};
use crate::support::{LANTERNS, Run, Sandbox, assert_contains, tool};

const S3: &str = "terraform {\n backend \"s3\" {}\n}";

/// Its output must pass the linters as it is, with no configuration of theirs.
fn init(sandbox: &Sandbox, flags: &str) -> Run {
    let run = sandbox.plangate(&format!("init {flags}")).exits(0);
    Run::of(&mut sandbox.command(tool("bin/actionlint"))).exits(0);
    Run::of(sandbox.command(tool("bin/zizmor")).args(["--offline", "."])).exits(0);
    run
}

#[test]
fn an_empty_repository_gets_workflows_and_the_steps_that_remain() {
    let sandbox = Sandbox::without_engine();
    init(&sandbox, "")
        .says("no stack yet")
        .says("plangate keygen")
        .says("required check")
        .says("replace `your-org");
    assert!(!sandbox.read(WORKFLOW).contains("id-token"));
    assert!(sandbox.read(".plangate.yml").contains("allow-author: false"));
}

#[test]
fn the_engine_its_version_and_the_branch_are_the_repositorys() {
    let sandbox = Sandbox::new("oldest/terraform");
    sandbox.git(&["checkout", "--quiet", "-b", "live+1"]);
    sandbox.write("main.tf", LANTERNS);
    init(&sandbox, "").says("Give `.` a remote backend").says("terraform 1.5.7");
    let apply = sandbox.read(APPLY_WORKFLOW);
    assert!(sandbox.read(".plangate.yml").contains("engine: terraform@1.5.7"));
    assert!(apply.contains(r#"branches: ["live\\+1"]"#), "{apply}");
}

#[test]
fn each_cloud_has_one_login_to_plan_and_another_to_apply() {
    let sandbox = Sandbox::without_engine();
    sandbox.write(
        "a/main.tf",
        format!("{S3}\nmodule \"m\" {{ source = \"../modules/m\" }}\nprovider \"azurerm\" {{}}"),
    );
    sandbox.write("modules/m/main.tf", "resource \"google_storage_bucket\" \"b\" {}");
    init(&sandbox, &format!("--action acme/gate@{}", "a".repeat(40)))
        .says("AWS_APPLY_ROLE")
        .never_says("your-org")
        .never_says("a remote backend");
    let (plan, apply) = (sandbox.read(WORKFLOW), sandbox.read(APPLY_WORKFLOW));
    let (apply, recovery) = apply.split_once("recovery-plan:").unwrap();
    for cloud in ["AWS", "AZURE", "GOOGLE"] {
        assert!(plan.contains(&format!("{cloud}_PLAN_")));
        assert!(apply.contains(&format!("{cloud}_APPLY_")));
    }
    assert!(!plan.contains("_APPLY_"));
    assert!(!recovery.contains("_APPLY_"));
    assert!(!plan.contains("unpinned"));
    assert!(!plan.split_once("approve:").unwrap().1.contains("id-token"));
}

#[test]
fn each_identity_gets_its_subjects_and_a_login_that_lasts() {
    let sandbox = Sandbox::without_engine();
    sandbox.write("main.tf", format!("{S3}\nprovider \"azurerm\" {{}}"));
    sandbox.git(&["remote", "add", "origin", "git@github.com:acme/infra.git"]);
    init(&sandbox, "")
        .says("`repo:acme/infra:pull_request`")
        .says("`repo:acme/infra:ref:refs/heads/main`")
        .says("`repo:acme/infra:ref:refs/heads/gh-readonly-queue/main/*`")
        .says("`repo:acme/infra:environment:production`")
        .says("maximum session duration")
        .says("Storage Blob Data Reader");
    assert!(sandbox.read(APPLY_WORKFLOW).contains("role-duration-seconds: 21600"));
    for workflow in [WORKFLOW, APPLY_WORKFLOW] {
        assert!(sandbox.read(workflow).contains("ARM_USE_AZUREAD: \"true\""));
    }
}

#[test]
fn the_workflows_name_no_engine_and_no_version() {
    let sandbox = Sandbox::without_engine();
    for (dir, file, version) in
        [("a", "opentofu", "1.9.1"), ("b", "opentofu", "1.10.0"), ("c", "terraform", "1.5.7")]
    {
        sandbox.write(format!("{dir}/main.tf"), S3);
        sandbox.write(format!("{dir}/.{file}-version"), version);
    }
    sandbox.write(
        "c/terragrunt.hcl",
        "remote_state { backend = \"gcs\" }\nterraform { source = \"tfr:///a/b/c?version=1\" }",
    );
    init(&sandbox, "").says("GOOGLE_PLAN_ACCOUNT");
    let workflows = sandbox.read(WORKFLOW) + &sandbox.read(APPLY_WORKFLOW);
    assert!(workflows.contains("install: true") && !workflows.contains("1.9.1"), "{workflows}");
    sandbox.plangate("stacks").says("tofu 1.9.1").says("tofu 1.10.0").says("terraform 1.5.7");
}

#[test]
fn each_environment_has_its_own_github_environment_in_every_workflow() {
    let sandbox = Sandbox::without_engine();
    sandbox.copy("examples/monorepo/.", ".");
    sandbox.write("shared/dns/backend.tf", S3);
    init(&sandbox, "").says("13 stacks in 3 environments").says("environment:NAME-plan");
    let to_plan = "environment: ${{ matrix.environment || 'shared' }}-plan";
    assert_contains(&sandbox.read(WORKFLOW), &[to_plan]);
    assert_contains(
        &sandbox.read(APPLY_WORKFLOW),
        &[
            to_plan,
            "environment: \"prod\" # protects",
            "needs: [environments, apply-dev, apply-stage]",
        ],
    );
    assert_contains(&sandbox.read(".github/workflows/plangate-drift.yml"), &["}}-plan"]);
}

#[test]
fn an_update_for_applying_before_the_merge_gives_what_a_fresh_start_gives() {
    for example in ["examples/atlantis/.", "examples/monorepo/."] {
        let sandbox = Sandbox::without_engine();
        sandbox.copy(example, ".");
        sandbox.write("dns/backend.tf", S3);
        init(&sandbox, "");
        assert!(!sandbox.read(APPLY_WORKFLOW).contains("command: unlock"));
        let config =
            sandbox.read(".plangate.yml").replace("when: after-merge", "when: before-merge");
        sandbox.configure(config.replace("apply: {follow", "apply: {when: before-merge, follow"));
        init(&sandbox, "--update");
        let workflows = || [APPLY_WORKFLOW, REVIEW_WORKFLOW].map(|file| sandbox.read(file));
        let updated = workflows();
        assert_contains(&updated.concat(), &["command: unlock", "command: closed", "checks: read"]);
        std::fs::remove_dir_all(sandbox.repo.join(".github")).unwrap();
        init(&sandbox, "");
        // An update may list a job's permissions in another order.
        let parsed = |text: String| serde_saphyr::from_str::<serde_json::Value>(&text).unwrap();
        assert_eq!(workflows().map(parsed), updated.map(parsed));
    }
}

#[test]
fn the_default_branch_is_never_taken_from_a_choice_of_several() {
    let sandbox = Sandbox::without_engine();
    sandbox.git(&["checkout", "--quiet", "-b", "trunk"]);
    sandbox.commit();
    sandbox.git(&["checkout", "--quiet", "-b", "add-plangate"]);
    sandbox.plangate("init").exits(1).complains("--default-branch");
    sandbox.plangate("init --default-branch release/*").exits(2).complains("--default-branch");
    assert!(!sandbox.repo.join(".github").exists());
    init(&sandbox, "--default-branch trunk").says("The default branch is `trunk`");
    assert!(sandbox.read(APPLY_WORKFLOW).contains(r#"branches: ["trunk"]"#));

    std::fs::remove_dir_all(sandbox.repo.join(".git")).unwrap();
    sandbox.plangate("init").exits(1).complains("not in a git repository");
}
