//! Reads JSON and YAML that other tools have written, and that plangate has no types for.

use serde_json::Value;

/// The items of an array. Any other value has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
