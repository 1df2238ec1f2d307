//! The pages of the manual, and the examples in them.

use std::path::PathBuf;

use regex::Regex;

use super::{Sandbox, plans, project};

pub fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

pub fn pages() -> Vec<(PathBuf, String)> {
    let docs = project("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(project));
    all.filter(|path| path.extension().unwrap() == "md")
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The first group of each match.
pub fn found(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|groups| groups[1].to_owned()).collect()
}

pub fn yaml_examples() -> Vec<String> {
    pages().iter().flat_map(|(_, text)| found("(?s)```yaml\n(.*?)```", text)).collect()
}

/// Fails unless plangate can list the stacks and check a plan with this example as its configuration.
pub fn assert_valid_config(sandbox: &Sandbox, config: &str) {
    let template = &found("(?s)```jinja\n(.*?)```", &read("docs/comment.md"))[0];
    sandbox.write(".github/plan.md.tera", template);
    sandbox.write("policy/main.rego", "package main\ndeny contains \"no\" if input.errored");
    for dir in ["envs/account", "envs/dev/a", "envs/prod/a", "live/a", "shared/dns"] {
        sandbox.write(format!("{dir}/main.tf"), "");
    }
    sandbox.write("CODEOWNERS", "* @acme/platform");
    sandbox.script("bin/trivy", r#"echo '{"runs": [{"results": []}]}'"#);
    sandbox.write("live/a/envs/dev.tfvars", "");
    sandbox.write(".plangate.yml", config);
    sandbox.plangate("stacks").exits(0);
    let verdict = sandbox.check(&plans::tofu("mixed"), "markdown");
    assert!(matches!(verdict.code, Some(0 | 3)), "{config}\n{}", verdict.all());
}
