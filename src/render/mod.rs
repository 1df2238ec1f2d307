//! The report in each format. Renderers decide nothing, and see nothing but the report.

pub mod escape;
mod groups;
pub mod markdown;
pub mod text;
pub mod wording;

use anyhow::Result;

use crate::report::Report;

pub fn json(report: &Report) -> Result<String> {
    // The runner takes `##[` for a workflow command anywhere in a line; the escape means the same to JSON.
    Ok(serde_json::to_string_pretty(report)?.replace("##[", "##\\u005b") + "\n")
}
