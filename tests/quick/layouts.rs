//! What `init` finds in repositories of the usual layouts, and the mistakes in describing one.

use serde_json::Value;

use crate::support::Sandbox;

const ROOT: &str = "terraform {\n backend \"s3\" {}\n}\nvariable \"size\" {}";
const UNIT: &str = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }";

type Files<'f> = &'f [(&'f str, &'f str)];

fn repository(files: Files) -> Sandbox {
    let sandbox = Sandbox::without_engine();
    sandbox.write_all(files);
    sandbox.git(&["add", "--all", "--force"]);
    sandbox.commit();
    sandbox
}

/// Each stack as `NAME=ENVIRONMENT`.
fn found(sandbox: &Sandbox, arguments: &str) -> String {
    let stacks = sandbox.plangate(&format!("stacks --format json {arguments}")).exits(0).json();
    let shown = |stack: &Value| {
        let text = |key| stack[key].as_str().unwrap_or("-");
        format!("{}={}", text("name"), text("environment"))
    };
    let mut stacks = Vec::from_iter(stacks["stacks"].as_array().unwrap().iter().map(shown));
    stacks.sort();
    stacks.join(" ")
}

#[test]
fn init_finds_the_environments_and_says_what_it_guessed() {
    let atlantis = "version: 3\nprojects:
- {name: shop-staging, dir: shop, workspace: staging, terraform_version: v1.9.8}
- {name: shop-prod, dir: shop, workspace: prod, depends_on: [shop-staging]}";
    let size = "size = 1";
    let layouts: [(Files, &str, &str); 6] = [
        (
            &[("envs/dev/net/a.tf", ROOT), ("envs/prod/net/a.tf", ROOT), ("dns/a.tf", ROOT)],
            "dns=- envs/dev/net=dev envs/prod/net=prod",
            "applied in `dev`, then `prod`",
        ),
        (
            &[("app-prod/a.tf", ROOT), ("app-qa/a.tf", ROOT), ("load-test/a.tf", ROOT)],
            "app-prod=prod app-qa=qa load-test=-",
            "applied in `qa`, then `prod`",
        ),
        (
            &[
                ("a/a.tf", ROOT),
                ("a/env/dev.tfvars", size),
                ("a/env/prod.tfvars", size),
                ("a/env/example.tfvars", size),
            ],
            "a:dev=dev a:prod=prod",
            "workspace",
        ),
        (
            &[
                ("a/a.tf", ROOT),
                ("a/stage.s3.tfbackend", "key = \"s\""),
                ("a/prod.s3.tfbackend", "key = \"p\""),
            ],
            "a:prod=prod a:stage=stage",
            "applied in `stage`, then `prod`",
        ),
        (
            &[
                ("root.hcl", ""),
                ("blue/account.hcl", ""),
                ("green/account.hcl", ""),
                ("blue/vpc/terragrunt.hcl", UNIT),
                ("green/vpc/terragrunt.hcl", UNIT),
            ],
            "blue/vpc=blue green/vpc=green",
            "suggest no order",
        ),
        (
            &[("shop/a.tf", ROOT), ("atlantis.yaml", atlantis)],
            "shop-prod=prod shop-staging=staging",
            "atlantis.yaml",
        ),
    ];
    for (files, stacks, guess) in layouts {
        let sandbox = repository(files);
        sandbox.plangate("init").exits(0).says(guess);
        assert_eq!(found(&sandbox, ""), stacks, "{}", sandbox.read(".plangate.yml"));
    }
}

#[test]
fn init_guesses_a_workspace_only_where_nothing_else_tells_the_states_apart() {
    let (size, key) = ("size = 1", "key = \"k\"");
    let cases: [(Files, &str); 4] = [
        (&[("prod/a.tf", ROOT), ("prod/prod.tfvars", size)], "var-files: [prod.tfvars]"),
        (
            &[("a/a.tf", ROOT), ("a/app.tfvars", size), ("a/net.tfvars", "range = 1")],
            "var-files: [app.tfvars, net.tfvars]",
        ),
        (
            &[
                ("stacks/app/a.tf", ROOT),
                ("envs/dev.tfvars", size),
                ("envs/prod.tfvars", size),
                ("backends/dev/app.hcl", key),
                ("backends/prod/app.hcl", key),
            ],
            "../../backends/{each}/{dir}.hcl",
        ),
        (
            &[
                ("a/a.tf", ROOT),
                ("a/vars/dev.tfvars", size),
                ("a/vars/prod.tfvars", size),
                ("a/backends/Dev.hcl", key),
                ("a/backends/production.hcl", key),
            ],
            "backend-config: [backends/production.hcl]",
        ),
    ];
    for (files, setting) in cases {
        let sandbox = repository(files);
        sandbox.plangate("init").exits(0).never_says("No stack uses the backend settings");
        let config = sandbox.read(".plangate.yml");
        assert!(config.contains(setting) && !config.contains("workspace"), "{config}");
    }
    let unused = repository(&[("a/a.tf", ROOT), ("b/a.tf", ROOT), ("backends/east.hcl", key)]);
    unused.plangate("init").says("No stack uses the backend settings in `backends/east.hcl`");
}

#[test]
fn a_variable_file_is_not_taken_for_backend_settings_because_of_its_name() {
    let sandbox = repository(&[
        ("mobile-backend/a.tf", ROOT),
        ("vars/dev/mobile-backend.tfvars", "size = 1"),
        ("vars/prod/mobile-backend.tfvars", "size = 2"),
    ]);
    sandbox
        .plangate("init")
        .exits(0)
        .says("has a stack for each file")
        .never_says("the backend in");
}

#[test]
fn init_makes_one_environment_of_names_that_differ_in_letter_case() {
    let sandbox = repository(&[("Dev/a.tf", ROOT), ("a/dev/a.tf", ROOT), ("PROD/a.tf", ROOT)]);
    sandbox.plangate("init").exits(0);
    assert_eq!(found(&sandbox, ""), "Dev=dev PROD=PROD a/dev=dev");
}

#[test]
fn init_takes_the_engine_and_the_version_that_the_repository_uses() {
    let sets_up = "jobs: {a: {steps: [{uses: hashicorp/setup-terraform@v3}]}}";
    let required = "terraform { required_version = \"~> 1.15\" }";
    let cases: [(Files, &str); 3] = [
        (
            &[("a/v.tf", required), (".github/workflows/ci.yml", sets_up)],
            "`terraform`, since the workflows set it up: a stack without a version file gets the newest release within `~> 1.15`",
        ),
        (&[("mise.toml", "[tools]\nterraform = \"1.13.2\"")], "for terraform 1.13.2"),
        (&[(".tool-versions", "opentofu 1.10.3")], "for tofu 1.10.3"),
    ];
    for (files, engine) in cases {
        repository(&[files, &[("a/a.tf", ROOT)]].concat()).plangate("init").exits(0).says(engine);
    }
}

#[test]
fn a_file_that_units_find_above_them_affects_only_the_units_below_it() {
    let unit = "locals { a = read_terragrunt_config(find_in_parent_folders(\"account.hcl\")) }
        terraform { source = \"git::https://example.com/modules.git//vpc\" }";
    let sandbox = repository(&[
        ("prod/account.hcl", ""),
        ("dev/account.hcl", ""),
        ("prod/vpc/terragrunt.hcl", unit),
        ("dev/vpc/terragrunt.hcl", unit),
    ]);
    sandbox.write("prod/account.hcl", "locals { id = 1 }");
    assert_eq!(found(&sandbox, "--changed-since HEAD"), "prod/vpc=-");
}

#[test]
fn a_mistake_in_the_description_names_its_line() {
    let sandbox = repository(&[("a/a.tf", ""), ("b/a.tf", "")]);
    for (config, message) in [
        ("stacks:\n- dir: a\n- dir: live/*", "`live/*` gives no stack"),
        ("stacks:\n- dir: a\n- {dir: b, each: env/*.tfvars}", "`b/env/*.tfvars` gives no stack"),
        ("stacks:\n- dir: a\n- {dir: b, each: [x, z]}", "would use the same state"),
        (
            "stacks:\n- dir: a\n- {dir: b, each: [x], workspace: '{env}'}",
            "Only `{each}` and `{dir}`",
        ),
        ("stacks:\n- dir: a\n- {dir: b, each: [x], workspace: {each}}", "Put quotes around it"),
        ("environments:\n  dev: {}\n  dev-plan: {}", "would share a GitHub environment"),
        ("stacks:\n- dir: a\n- {dir: b, name: a}", "has the same name `a`"),
        ("stacks:\n- dir: a\n- {dir: b, engine: tofu@newest}", "is not a version"),
        ("stacks:\n- dir: a\n- {dir: b, workspace: '{each}'}", "has no key `each`"),
        ("stacks:\n- dir: a\n- {dir: b, env: {TF_CLI_ARGS: -destroy}}", "`env` cannot set"),
        (
            "environments: {x: {}}\nstacks:\n- {dir: a, each: [x, z], environment: '{each}'}",
            "does not list `z`",
        ),
        ("environments:\n  a: {stacks: [a]}\n  b: {stacks: [c]}", "matches no stack's name"),
        ("environments:\n  a: {stacks: [a]}\n  b: {stacks: ['*']}", "and also in `b`"),
        ("environments:\n  dev: {}\n  b: {after: [deb]}", "Did you mean `dev`?"),
        ("environments:\n  a: {after: [b]}\n  b: {after: [a]}", "in a cycle"),
    ] {
        sandbox.configure(config);
        // No engine is on PATH, so the mistake is found before one is looked for.
        sandbox.plangate("plan").exits(1).says("line 3").says(message);
    }
}

#[test]
fn init_names_what_it_cannot_carry_over_from_atlantis() {
    for (project, step, named) in [
        ("", "plan: {extra_args: [-var-file=a.tfvars, -no-color]}", ""),
        ("", "plan: {extra_args: [-var, servers=9]}", "other flags in `extra_args`"),
        ("", "run: make", "commands of its own"),
        ("branch: /release/", "init: {}", "a `branch`"),
        ("autoplan: {enabled: false}", "init: {}", "`autoplan` turned off"),
    ] {
        let sandbox = Sandbox::without_engine();
        let atlantis = format!(
            "projects: [{{dir: shop, workflow: own, {project}}}]\nworkflows: {{own: {{plan: {{steps: [{{{step}}}]}}}}}}"
        );
        sandbox.write_all(&[
            ("shop/a.tf", ROOT),
            ("shop/a.tfvars", ""),
            ("atlantis.yaml", &atlantis),
        ]);
        let run = sandbox.plangate("init").exits(0);
        let said = run.stdout.contains(&format!("In Atlantis, `shop` has {named}"));
        assert_eq!(said, !named.is_empty(), "{}", run.stdout);
    }
}
