//! The report in each format. Renderers decide nothing, and see nothing but the report.

mod alerts;
pub mod annotations;
pub mod escape;
mod findings;
mod groups;
mod lines;
pub mod listing;
pub mod markdown;
mod sarif;
pub mod status;
pub mod text;
pub mod wording;

use anyhow::Result;

use crate::report::Report;

pub fn sarif(report: &Report) -> Result<String> {
    json(&sarif::of(report))
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(inert(serde_json::to_string_pretty(value)? + "\n"))
}

fn json_line(value: &serde_json::Value) -> String {
    inert(value.to_string())
}

/// The runner takes `##[` for a workflow command anywhere in a line; the escape means the same to JSON.
fn inert(json: String) -> String {
    if json.contains("##[") { json.replace("##[", "##\\u005b") } else { json }
}
