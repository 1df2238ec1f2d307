//! Reads the JSON that Terragrunt prints, and writes values in its configuration language.

use std::path::Path;

use serde_json::Value;

/// Finds the JSON object in Terragrunt's output, since hooks and `run_cmd` print around it.
pub fn json_in(printed: &[u8]) -> &[u8] {
    let start = printed.windows(2).rposition(|pair| pair == b"\n{").map(|at| at + 1);
    let json = &printed
        [start.or(printed.iter().position(|byte| *byte == b'{')).unwrap_or(printed.len())..];
    let mut values =
        serde_json::Deserializer::from_slice(json).into_iter::<serde::de::IgnoredAny>();
    if let Some(Ok(_)) = values.next() { &json[..values.byte_offset()] } else { json }
}

/// Formats a path as a string in Terragrunt's language.
pub fn quoted(path: &Path) -> String {
    literal(&Value::from(path.to_string_lossy()))
}

pub fn literal(value: &Value) -> String {
    value.to_string().replace("${", "$${").replace("%{", "%%{")
}
