//! The report in each format. Renderers decide nothing, and see nothing but the report.

mod alerts;
pub mod annotations;
mod approvers;
pub mod escape;
mod findings;
pub mod fix;
mod groups;
mod lines;
pub mod listing;
pub mod markdown;
pub mod overview;
mod sarif;
pub mod status;
pub mod text;
pub mod wording;

use anyhow::Result;

use crate::report::Report;

pub fn sarif(report: &Report) -> Result<String> {
    json(&sarif::from_report(report))
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(escape_workflow_commands(serde_json::to_string_pretty(value)? + "\n"))
}

fn json_line(value: &serde_json::Value) -> String {
    escape_workflow_commands(value.to_string())
}

/// The runner takes `##[` for a workflow command anywhere in a line. The escaped form is the same JSON.
fn escape_workflow_commands(json: String) -> String {
    if json.contains("##[") { json.replace("##[", "##\\u005b") } else { json }
}
