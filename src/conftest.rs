//! Runs a team's Rego with the real conftest. What it returns may quote secrets.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::files;

/// The results of one Rego package.
#[derive(Deserialize)]
pub struct Results {
    #[serde(default)]
    successes: u64,
    /// Of `deny` and `violation` rules.
    #[serde(default)]
    pub failures: Vec<Message>,
    #[serde(default)]
    pub warnings: Vec<Message>,
    #[serde(default)]
    pub exceptions: Vec<Message>,
}

#[derive(Deserialize)]
pub struct Message {
    pub msg: String,
}

/// The Rego is at fault whatever the plan, as against conftest or the machine.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BrokenRego(String);

/// `rego` has each file's text by its path.
pub fn test(rego: &BTreeMap<String, String>, plan: &str) -> Result<Vec<Results>> {
    // A folder of its own, where no `conftest.toml` of the code under review has a say.
    let scratch = files::private_scratch()?;
    let mut data = Vec::new();
    for (number, (path, text)) in rego.iter().enumerate() {
        let mut file = Path::new("policy").join(path);
        if path.to_lowercase().ends_with(".rego") {
            file.set_extension("rego");
        } else {
            file = Path::new(&format!("data-{number}"))
                .with_extension(path.rsplit('.').next().unwrap_or_default().to_lowercase());
            data.push(format!("--data={}", file.display()));
        }
        let file = scratch.path().join(file);
        file.parent()
            .map(std::fs::create_dir_all)
            .transpose()
            .context("cannot prepare the Rego files")?;
        files::write_private(&file, text.as_bytes())?;
    }
    files::write_private(&scratch.path().join("plan.json"), plan.as_bytes())?;
    let mut output = run(scratch.path(), &data, "v1")?;
    if String::from_utf8_lossy(&output.stderr).contains("rego_parse_error") {
        // Rego from before OPA 1.0 has no `if` and `contains`.
        output = Some(run(scratch.path(), &data, "v0")?)
            .filter(|older| !older.stdout.is_empty())
            .unwrap_or(output);
    }
    read(&output)
}

fn run(folder: &Path, data: &[String], rego_version: &str) -> Result<Output> {
    let mut command = Command::new("conftest");
    command.args([
        "test",
        "--policy=policy",
        "--all-namespaces",
        "--output=json",
        "--no-color",
        "--rego-version",
        rego_version,
    ]);
    command.args(data).arg("plan.json").current_dir(folder).stdin(Stdio::null());
    for (name, _) in std::env::vars_os().filter(|(name, _)| {
        ["CONFTEST_", "PLANGATE_"].iter().any(|ours| name.to_string_lossy().starts_with(ours))
    }) {
        command.env_remove(name);
    }
    command
        .output()
        .context("`policy.conftest` is set, but conftest cannot be started; install it on PATH")
}

fn read(output: &Output) -> Result<Vec<Results>> {
    let results = serde_json::from_slice::<Option<Vec<Results>>>(&output.stdout)
        .ok()
        .map(Option::unwrap_or_default);
    let denies =
        |results: &Vec<Results>| results.iter().any(|package| !package.failures.is_empty());
    let Some(results) =
        results.filter(|results| output.status.code() == Some(i32::from(denies(results))))
    else {
        let said = String::from_utf8_lossy(&output.stderr).replace("policy/policy/", "policy/");
        let said = said.lines().take(3).collect::<Vec<_>>().join(" ");
        let message = format!(
            "conftest failed ({}), so the Rego policy is not checked. {said}",
            output.status
        );
        if ["rego_", "load: "].iter().any(|mark| said.contains(mark)) {
            return Err(BrokenRego(message).into());
        }
        bail!(message);
    };
    let has_rules = |one: &Results| {
        one.successes > 0
            || [&one.failures, &one.warnings, &one.exceptions].iter().any(|list| !list.is_empty())
    };
    ensure!(
        results.iter().any(has_rules),
        BrokenRego(
            "conftest found no `deny`, `violation` or `warn` rule in `policy.conftest`".to_owned()
        )
    );
    Ok(results)
}
