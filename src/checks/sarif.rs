//! Reads a scanner's results from SARIF 2.1.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// One result. Its texts may quote secrets.
pub struct Alert {
    pub rule: String,
    pub message: String,
    /// The scanner calls it a note, or says that it is suppressed.
    pub is_mild: bool,
    /// The names that the scanner gives to the place.
    pub names: Vec<String>,
    /// The file and the first line.
    pub place: Option<(String, usize)>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn alerts(log: &Value) -> Result<Vec<Alert>> {
    ensure!(!list(&log["runs"]).is_empty(), "its SARIF has no run, so nothing was scanned");
    let mut alerts = Vec::new();
    for run in list(&log["runs"]) {
        ensure!(
            list(&run["invocations"]).iter().all(|one| one["executionSuccessful"] != false),
            "its SARIF says that the scan failed"
        );
        // In SARIF a scan that found nothing has an empty list, and one that did not start has none.
        let results = run["results"].as_array().context("a run in its SARIF has no `results`")?;
        let is_problem = |result: &&Value| {
            !matches!(result["kind"].as_str(), Some("pass" | "notApplicable" | "informational"))
        };
        alerts.extend(results.iter().filter(is_problem).map(alert));
    }
    Ok(alerts)
}

fn alert(result: &Value) -> Alert {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let location = &result["locations"][0];
    let logical = list(&location["logicalLocations"]).iter();
    let physical = &location["physicalLocation"];
    let line = physical["region"]["startLine"].as_u64().and_then(|line| line.try_into().ok());
    Alert {
        rule: text(&result["ruleId"]).or_else(|| text(&result["rule"]["id"])).unwrap_or_default(),
        message: essence(result["message"]["text"].as_str().unwrap_or_default()),
        is_mild: matches!(result["level"].as_str(), Some("note" | "none"))
            || list(&result["suppressions"]).iter().any(|one| one["status"] != "rejected"),
        names: logical
            .flat_map(|one| [&one["fullyQualifiedName"], &one["name"]])
            .filter_map(text)
            .collect(),
        place: text(&physical["artifactLocation"]["uri"]).zip(line),
    }
}

/// Trivy puts its sentence among lines about the file, the severity and a link.
fn essence(message: &str) -> String {
    let sentence =
        message.strip_prefix("Artifact: ").and_then(|rest| rest.split_once("\nMessage: "));
    let sentence =
        sentence.map(|(_, rest)| rest.rsplit_once("\nLink: ").map_or(rest, |(own, _)| own));
    sentence.unwrap_or(message).to_owned()
}
