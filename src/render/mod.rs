//! The report in each format. Renderers decide nothing, and see nothing but the report.

mod alerts;
pub mod annotations;
pub mod escape;
mod findings;
mod groups;
mod lines;
pub mod markdown;
mod sarif;
pub mod text;
pub mod wording;

use anyhow::Result;

use crate::report::Report;

pub fn json(report: &Report) -> Result<String> {
    pretty(report)
}

pub fn sarif(report: &Report) -> Result<String> {
    pretty(&sarif::of(report))
}

fn pretty(value: &impl serde::Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(value)? + "\n";
    // The runner takes `##[` for a workflow command anywhere in a line; the escape means the same to JSON.
    Ok(if json.contains("##[") { json.replace("##[", "##\\u005b") } else { json })
}
