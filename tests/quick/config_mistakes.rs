//! A mistake in the configuration is an error that names its cause, and never a rule that is silently off.

use crate::support::plans::{self, destroy};
use crate::support::{LANTERNS, Run, Sandbox};

fn check_with(files: &[(&str, &str)]) -> Run {
    let sandbox = Sandbox::without_engine();
    sandbox.write_all(files);
    sandbox.check(&plans::with([destroy("aws_db_instance.main[\"a, b\"]")]), "text")
}

fn deny(selector: &str) -> String {
    format!("policy:\n  rules:\n    - id: keep\n      effect: deny\n      {selector}\n")
}

#[test]
fn a_selector_that_could_never_match_is_an_error_at_its_line() {
    for (selector, cause) in [
        ("types: [aws_db_instance aws_s3_bucket]", "a comma between"),
        ("types: [\"aws_db_instance, aws_s3_bucket\"]", "its own quotes"),
        ("types: [“aws_db_instance”]", "curly quotes"),
        ("types: [‘aws_db_*’]", "curly quotes"),
        ("types: [aws_db_instance\u{200b}]", "U+200B"),
        ("types: [AWS_DB_INSTANCE]", "lower case"),
        ("types: [aws-db-instance]", "underscores"),
        ("types: [\"aws_(db|s3)_*\"]", "the only wildcard"),
        ("types: [\"\"]", "is empty"),
        ("addresses: [aws_db_instance.main aws_s3_bucket.logs]", "a comma between"),
        ("addresses: [aws_db_instance]", "use `types`"),
        ("addresses: [\"aws_db_instance.main['a']\"]", "double quotes"),
        ("addresses: [\"aws_db_instance.main[“a”]\"]", "curly quotes"),
        ("addresses: [resource.aws_db_instance.main]", "is not an address"),
        ("addresses: ['*.mai?[0]']", "the only wildcard"),
        ("addresses: [aws_db_instance.* aws_s3_bucket.*]", "a comma between"),
        ("addresses: [aws_db_.*]", "regular expression"),
        ("addresses: ['modules.db.*']", "starts with `module.`"),
        ("types: [aws_]", "add `*`"),
        ("types: [\u{430}ws_db_instance]", "non-ASCII character"),
        ("stacks: [prod staging]", "a comma between"),
        ("stacks: [“prod”]", "curly quotes"),
    ] {
        check_with(&[(".plangate.yml", &deny(selector))]).exits(1).says("line 5").says(cause);
    }
    for (config, cause) in [
        ("redact: {env: [DB_LOGIN DB_PASSWORD]}", "a comma between"),
        ("redact: {env: [$DB_LOGIN]}", "without `$`"),
        ("redact: {attributes: ['user_data, body']}", "its own quotes"),
        ("redact: {attributes: [password token]}", "a comma between"),
        ("drift: {ignore: [{attributes: [tags.a tags.b]}]}", "a comma between"),
        ("redact: {patterns: [“ghp_.+”]}", "curly quotes"),
        ("drift: {ignore: [{types: [a_b c_d]}]}", "a comma between"),
        ("stacks: [{dir: ., watch: [“data/**”]}]", "curly quotes"),
        (
            "policy: {limits: [{id: few, count: destroy, max: 0, effect: deny, stacks: ['a, b']}]}",
            "its own quotes",
        ),
    ] {
        check_with(&[(".plangate.yml", config)]).exits(1).says("line 1").says(cause);
    }
}

#[test]
fn unusual_selectors_that_can_match_still_do() {
    for selector in [
        "addresses: ['aws_db_instance.main[\"a, b\"]']",
        "addresses: ['aws_db_instance.main[*]', 'module.a[0].module.b', 'module.x.action.a.b']",
        "addresses: ['*\"a, *', 'aws_db*']",
        "addresses: ['*a, b*', '*prod/db*', '*ada@example.com*', 'a.b[*10.0.0.0/8*]']",
        "actions: [destroy]\ndrift: {ignore: [{attributes: [tags_all.Last Modified, Cost Center]}]}",
        "stacks: [., my stack]",
        "stacks: [./]",
        "message: “Ask the DBAs”",
    ] {
        check_with(&[(".plangate.yml", &deny(selector)), ("my stack/main.tf", "")])
            .exits(3)
            .says("denied [keep]");
    }
}

#[test]
fn a_type_that_is_one_letter_from_a_changed_type_is_pointed_out() {
    let judged =
        |kind| check_with(&[(".plangate.yml", &deny(&format!("types: [{kind}]")))]).exits(3);
    judged("aws_db_instanse").says("Did you mean `aws_db_instance`?");
    check_with(&[(".plangate.yml", &deny("addresses: [aws_db_instanse.main]"))])
        .says("Did you mean");
    judged("aws_instance").never_says("Did you mean");
}

#[test]
fn a_configuration_under_a_name_that_is_not_read_is_an_error() {
    let config = deny("types: [aws_db_instance]");
    for name in [
        "plangate.yml",
        "Plangate.yaml",
        ".plangate.yml.txt",
        ".plangat.yml",
        ".plan-gate.yml",
        ".github/plangate.yml",
    ] {
        check_with(&[(name, &config)]).exits(1).says(name).says("Rename it to .plangate.yml");
    }
    check_with(&[("plangate.yml", &config), (".plangate.yml", "")]).exits(1).says("plangate.yml");
    check_with(&[
        ("plangate.yml", "jobs: {}"),
        ("plangate.md", &config),
        (".plangate.yml.bak", &config),
        (".plangate.yml", ""),
    ])
    .exits(3)
    .says("approval needed")
    .never_says("denied");

    let sandbox = Sandbox::without_engine();
    sandbox.write("plangate.yml", config);
    sandbox.write("plan.json", plans::with([destroy("aws_db_instance.main")]).to_string());
    sandbox.plangate("check plan.json --config plangate.yml").exits(3).says("denied [keep]");
}

#[test]
fn a_fault_in_the_configuration_names_its_line() {
    let sandbox = Sandbox::without_engine();
    for (config, problem) in [
        ("engine: tofu\nstaks: []", "line 2"),
        ("stacks:\n  - dir: a\n    varfiles: [x]", "line 3"),
        ("stacks:\n  - dir: a\n  - dir: ../b", "line 3"),
        ("stacks:\n  - {dir: a, name: x}\n  - {dir: b, name: x}", "line 3"),
        ("# nothing yet", "found no root module"),
    ] {
        sandbox.configure(config);
        sandbox.plangate("plan").exits(1).says(problem);
    }
    sandbox.write(".plangate.yaml", "");
    sandbox.plangate("plan").exits(1).says("keep one");
    sandbox.plangate("plan --config missing.yml").exits(1).says("cannot read missing.yml");
}

#[test]
fn a_policy_that_names_no_stack_of_the_repository_is_warned_of() {
    let sandbox = Sandbox::without_engine();
    sandbox.write("envs/prod/main.tf", LANTERNS);
    sandbox.configure("stacks: [{name: live, dir: envs/prod}]
policy:
  rules: [{id: keep, effect: deny, stacks: [live, envs/prod, 'envs/*', 'envs/prod:blue', envs/prdo]}]
  limits: [{id: few, count: destroy, max: 1, effect: deny, stacks: ['dev*']}]
  waivers: [{rule: few, stacks: [life], reason: r, expires: 2999-01-31}]",
    );
    let run = sandbox.plangate("stacks").exits(0);
    assert_eq!(
        Vec::from_iter(run.stderr.lines().map(|line| line.split(", which").next().unwrap())),
        [
            "warning: The rule `keep` names `envs/prdo`",
            "warning: The limit `few` names `dev*`",
            "warning: The waiver of `few` names `life`",
        ]
    );
}
