//! The team's own scanners and cost estimate: what to run, and what their output says about a plan.

mod attribution;
mod infracost;
mod sarif;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

pub use self::attribution::Attribution;
pub use self::sarif::Alert;

use crate::pattern::Pattern;
use crate::report::{Cost, Effect};

/// In a check's command, this stands for the path of the plan's JSON.
pub const PLAN: &str = "{plan}";

pub struct Check {
    pub id: String,
    pub run: Vec<String>,
    pub effect: Effect,
    pub stacks: Vec<Pattern>,
    pub timeout: Duration,
    /// The file that the command writes its result to, if it does not print it.
    pub output: Option<String>,
    /// The text of each of the repository's files that the command needs, by path.
    pub files: BTreeMap<String, String>,
}

pub enum Output {
    Alerts(Vec<Alert>),
    Cost(Cost),
}

/// What the checks have found in one plan. A bundle stores it, so that an apply asks for the approval
/// that the pull request asked for, whatever a scanner has learnt since.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checked {
    /// The digest of the checks' configuration and files.
    pub digest: String,
    pub findings: Vec<CheckFinding>,
    pub cost: Option<Cost>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckFinding {
    /// The resource's real address. It is `None` if the scanner does not tell.
    pub address: Option<String>,
    pub check: String,
    /// The scanner's own name for what it has found.
    pub scanner_rule: String,
    pub effect: Effect,
    /// It has no secret.
    pub message: String,
}

impl Output {
    /// Many scanners exit with 1 when they find something. Any other failure may have cut the scan short.
    pub fn read(text: &str, exit_code: Option<i32>) -> Result<Self> {
        let read = || {
            let json: serde_json::Value = serde_json::from_str(text).ok().context(
                "its output is not JSON. Make it print nothing but SARIF or Infracost's JSON",
            )?;
            match &json {
                _ if json["runs"].is_array() => sarif::alerts(&json).map(Self::Alerts),
                _ if json["projects"].is_array() => infracost::cost(&json).map(Self::Cost),
                _ => bail!(
                    "its output is neither SARIF nor Infracost's JSON. Check its flag for the format"
                ),
            }
        };
        match (exit_code, read()) {
            (Some(0), output) => output,
            (Some(1), Ok(Self::Alerts(alerts))) if !alerts.is_empty() => Ok(Self::Alerts(alerts)),
            (Some(code), _) => bail!("it exited with {code}"),
            (None, _) => bail!("it was killed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_result_counts() {
        let found = r#"{"runs": [{"results": [{"ruleId": "R", "message": {"text": "m"}}]}]}"#;
        let cost = |rest: &str| format!(r#"{{"currency": "EUR", "projects": [{{}}], {rest}}}"#);
        for (text, code, expected) in [
            (found, Some(0), "1 alerts"),
            (found, Some(1), "1 alerts"),
            (found, Some(2), "it exited with 2"),
            (found, None, "it was killed"),
            (r#"{"runs": [{"results": []}]}"#, Some(0), "0 alerts"),
            (r#"{"runs": [{"results": []}]}"#, Some(1), "it exited with 1"),
            (r#"{"runs": [{"results": [{"kind": "pass"}]}]}"#, Some(0), "0 alerts"),
            (r#"{"runs": []}"#, Some(0), "its SARIF has no run"),
            (r#"{"runs": [{}]}"#, Some(0), "a run in its SARIF has no `results`"),
            (
                r#"{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}"#,
                Some(0),
                "its SARIF says that the scan failed",
            ),
            (
                r#"{"runs": [{"results": [], "invocations": [{"toolExecutionNotifications": [{"level": "error", "message": {"text": "no input"}}]}]}]}"#,
                Some(0),
                "its SARIF says that the scan failed: no input",
            ),
            ("", Some(0), "its output is not JSON"),
            ("[]", Some(0), "its output is neither"),
            (&cost(r#""diffTotalMonthlyCost": "-1.50""#), Some(0), "-1.5 EUR"),
            (
                &cost(r#""diffTotalMonthlyCost": "NaN""#),
                Some(0),
                "its `diffTotalMonthlyCost` is not a number",
            ),
            (
                &cost(r#""diffTotalMonthlyCost": null, "totalMonthlyCost": "9""#),
                Some(0),
                "its `diffTotalMonthlyCost` is not a number",
            ),
            (
                r#"{"projects": [{"metadata": {"errors": [{}]}}], "diffTotalMonthlyCost": "0"}"#,
                Some(0),
                "Infracost could not",
            ),
            (r#"{"projects": [], "diffTotalMonthlyCost": "0"}"#, Some(0), "Infracost could not"),
        ] {
            let read = match Output::read(text, code) {
                Ok(Output::Alerts(alerts)) => format!("{} alerts", alerts.len()),
                Ok(Output::Cost(cost)) => format!("{} {}", cost.monthly_difference, cost.currency),
                Err(error) => error.to_string(),
            };
            assert!(read.starts_with(expected), "{text}: {read}");
        }
    }
}
