//! The variables and files through which a step talks to the runner. Outside a workflow these do
//! nothing.

use std::io::Write;

use anyhow::{Context, Result};

use crate::digest;

/// An environment variable, unless it is empty. Actions sets an input that was not given to "".
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn add_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

pub fn set_outputs(outputs: &[(&str, String)]) -> Result<()> {
    let entry = |(name, value): &(&str, String)| {
        if !value.contains(['\r', '\n']) {
            return format!("{name}={value}\n");
        }
        // A text cannot contain its own digest, so the digest is a safe delimiter.
        let delimiter = digest::of_parts([value]);
        format!("{name}<<{delimiter}\n{value}\n{delimiter}\n")
    };
    append("GITHUB_OUTPUT", &outputs.iter().map(entry).collect::<String>())
}

fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {name} ({path})"))
}
