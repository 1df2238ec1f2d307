//! Runs a team's Rego with the real conftest. What it returns may quote secrets.

use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tokio::process::Command;

use crate::files;
use crate::policy::Rego;

const POLICY_DIR: &str = "repository";
const TIMEOUT_MINUTES: u64 = 10;

/// The results of one Rego package.
#[derive(Deserialize)]
pub struct Results {
    #[serde(default)]
    successes: u64,
    /// The messages of `deny` and `violation` rules.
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

/// The Rego itself fails for any plan, so the cause is not conftest or the machine.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BrokenRego(String);

pub async fn test(rego: &Rego, plan: &str) -> Result<Vec<Results>> {
    // conftest runs in its own directory, so that it never reads a `conftest.toml` from the code
    // under review.
    let scratch = files::private_scratch()?;
    for (path, text) in &rego.files {
        let mut file = scratch.path().join(POLICY_DIR).join(path);
        file.set_extension(path.rsplit('.').next().unwrap_or_default().to_lowercase());
        file.parent()
            .map(std::fs::create_dir_all)
            .transpose()
            .context("cannot prepare the Rego files")?;
        files::write_private(&file, text.as_bytes())?;
    }
    let has_data = |root: &&String| {
        rego.files
            .keys()
            .any(|path| Rego::is_data(path) && (*root == "." || Path::new(path).starts_with(root)))
    };
    let data: Vec<_> = rego
        .roots
        .iter()
        .filter(has_data)
        .map(|root| format!("--data={POLICY_DIR}/{root}"))
        .collect();
    let output_for = async |input: &str| {
        files::write_private(&scratch.path().join("plan.json"), input.as_bytes())?;
        let cannot_parse =
            |output: &Output| String::from_utf8_lossy(&output.stderr).contains("rego_parse_error");
        let output = run(scratch.path(), &data, "v1").await?;
        // Rego from before OPA 1.0 has no `if` and `contains`. conftest tells that only on stderr.
        let older = if cannot_parse(&output) {
            Some(run(scratch.path(), &data, "v0").await?)
        } else {
            None
        };
        anyhow::Ok(older.filter(|older| !cannot_parse(older)).unwrap_or(output))
    };
    let error = match read(&output_for(plan).await?) {
        Ok(results) => return Ok(results),
        Err(error) => error,
    };
    Err(match output_for("{}").await {
        Ok(output) if matches!(output.status.code(), Some(0 | 1)) && read(&output).is_err() => {
            BrokenRego(error.to_string()).into()
        }
        _ => error,
    })
}

async fn run(dir: &Path, data: &[String], rego_version: &str) -> Result<Output> {
    let mut command = Command::new("conftest");
    command.args(["test", &format!("--policy={POLICY_DIR}"), "--all-namespaces"]);
    command.args(["--output=json", "--no-color", "--rego-version", rego_version]);
    command.args(data).arg("plan.json").current_dir(dir).stdin(Stdio::null());
    for (name, _) in std::env::vars_os().filter(|(name, _)| {
        ["CONFTEST_", "PLANGATE_"].iter().any(|ours| name.to_string_lossy().starts_with(ours))
    }) {
        command.env_remove(name);
    }
    tokio::time::timeout(Duration::from_mins(TIMEOUT_MINUTES), command.kill_on_drop(true).output()).await.ok()
        .with_context(|| format!("conftest ran past the limit of {TIMEOUT_MINUTES} minutes, so the Rego policy is not checked. Look for a rule that loops over the plan within a loop"))?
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
        let stderr = String::from_utf8_lossy(&output.stderr).replace(&format!("{POLICY_DIR}/"), "");
        let stderr = stderr.lines().take(3).collect::<Vec<_>>().join(" ");
        bail!("conftest failed ({}), so the Rego policy is not checked. {stderr}", output.status);
    };
    let has_rules = |one: &Results| {
        one.successes > 0
            || [&one.failures, &one.warnings, &one.exceptions].iter().any(|list| !list.is_empty())
    };
    ensure!(
        results.iter().any(has_rules),
        "conftest found no `deny`, `violation` or `warn` rule in `policy.conftest`"
    );
    Ok(results)
}
