//! Reads a scanner's results from SARIF 2.1.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::json::list;

/// One result. Its texts may quote secrets.
pub struct Alert {
    pub rule: String,
    pub message: String,
    /// The scanner calls it a note, or says that it is suppressed.
    pub is_mild: bool,
    pub places: Vec<Place>,
}

/// One thing that a result is about.
pub struct Place {
    /// The names that the scanner gives to it, the most exact first.
    pub names: Vec<String>,
    /// The file and the first line.
    pub line: Option<(String, usize)>,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

pub fn alerts(log: &Value) -> Result<Vec<Alert>> {
    ensure!(!list(&log["runs"]).is_empty(), "its SARIF has no run, so nothing was scanned");
    let mut alerts = Vec::new();
    for run in list(&log["runs"]) {
        for invocation in list(&run["invocations"]) {
            let notes = ["toolExecutionNotifications", "toolConfigurationNotifications"];
            let mut notes = notes.iter().flat_map(|kind| list(&invocation[kind]));
            let error = notes.find(|note| note["level"] == "error");
            let said = error.and_then(|error| text(&error["message"]["text"]));
            ensure!(
                invocation["executionSuccessful"] != false && error.is_none(),
                "its SARIF says that the scan failed{}",
                said.map(|said| format!(": {said}")).unwrap_or_default()
            );
        }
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
    Alert {
        rule: text(&result["ruleId"]).or_else(|| text(&result["rule"]["id"])).unwrap_or_default(),
        message: essence(result["message"]["text"].as_str().unwrap_or_default()),
        is_mild: matches!(result["level"].as_str(), Some("note" | "none"))
            || list(&result["suppressions"]).iter().any(|one| one["status"] != "rejected"),
        places: list(&result["locations"]).iter().flat_map(places).collect(),
    }
}

fn places(location: &Value) -> Vec<Place> {
    let physical = &location["physicalLocation"];
    let line = physical["region"]["startLine"].as_u64().and_then(|line| line.try_into().ok());
    let line = text(&physical["artifactLocation"]["uri"]).zip(line);
    let place = |logical: &Value| Place {
        names: [&logical["fullyQualifiedName"], &logical["name"]]
            .into_iter()
            .filter_map(text)
            .collect(),
        line: line.clone(),
    };
    match list(&location["logicalLocations"]) {
        [] => vec![place(&Value::Null)],
        logical => logical.iter().map(place).collect(),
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
