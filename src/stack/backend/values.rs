//! Values that may be unknown, or have unknown parts.

use serde_json::{Map, Value};

use crate::state_address::{UNKNOWN, unknown};

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The entries of an object. An unknown object has the one entry [`UNKNOWN`].
pub fn entries(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(entries) => entries,
        Value::Null => Map::new(),
        other => Map::from_iter([(UNKNOWN.to_string(), other)]),
    }
}

/// An attribute or an element of `value`.
pub fn member(value: &Value, key: &str) -> Value {
    let unlisted = value.get(UNKNOWN.to_string());
    match value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?)) {
        Some(found) if unlisted.is_none() => found.clone(),
        Some(found) => unknown([text(found), text(unlisted.unwrap_or_default())]).into(),
        None if value.is_object() && !key.contains(UNKNOWN) => {
            unknown([key.to_owned(), text(unlisted.unwrap_or_default())]).into()
        }
        None => unknown([text(value).as_str(), key]).into(),
    }
}
