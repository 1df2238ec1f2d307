//! The functions that people use to put a state's address together.

use serde_json::Value;

use super::values::{entries, member, text};
use crate::paths::{name_of, parent_dir};
use crate::state_address::UNKNOWN;

/// These pass unknown parts on as they are, so that the other parts stay known.
pub fn on_any_values(name: &str, arguments: &[Value]) -> Option<Value> {
    let is_known = |value: &Value| !text(value).contains(UNKNOWN);
    Some(match (name, arguments) {
        ("merge", _) => Value::Object(arguments.iter().cloned().flat_map(entries).collect()),
        ("tomap" | "tolist" | "tostring", [value]) => value.clone(),
        ("try", [first, ..]) if first.is_object() || is_known(first) => first.clone(),
        ("lookup", [map @ Value::Object(entries), key, default @ ..]) if is_known(key) => {
            let is_absent =
                [text(key), UNKNOWN.into()].iter().all(|key| !entries.contains_key(key));
            default.first().filter(|_| is_absent).cloned().unwrap_or(member(map, &text(key)))
        }
        ("join", [separator, Value::Array(items)]) => {
            items.iter().map(text).collect::<Vec<_>>().join(&text(separator)).into()
        }
        ("format", [pattern, values @ ..])
            if text(pattern).matches("%s").count() == values.len() =>
        {
            values
                .iter()
                .fold(text(pattern), |so_far, one| so_far.replacen("%s", &text(one), 1))
                .into()
        }
        _ => return None,
    })
}

pub fn on_texts(name: &str, arguments: &[&str]) -> Option<Value> {
    Some(match (name, arguments) {
        ("lower", [text]) => text.to_lowercase().into(),
        ("upper", [text]) => text.to_uppercase().into(),
        ("trimspace", [text]) => text.trim().into(),
        ("trimprefix", [text, start]) => text.strip_prefix(start).unwrap_or(text).into(),
        ("trimsuffix", [text, end]) => text.strip_suffix(end).unwrap_or(text).into(),
        // Between slashes stands a regular expression.
        ("replace", [text, old, new]) if old.len() < 2 || !old.starts_with('/') => {
            text.replace(old, new).into()
        }
        ("split", [separator, text]) => text.split(separator).collect(),
        ("basename", [path]) => name_of(path.trim_end_matches('/')).into(),
        ("dirname", [path]) => parent_dir(path).into(),
        ("jsondecode", [text]) => serde_json::from_str(text).ok()?,
        ("yamldecode", [text]) => serde_saphyr::from_str(text).ok()?,
        _ => return None,
    })
}
