//! The functions that people use to put a state's address together.

use std::path::Path;

use serde_json::Value;

use super::evaluate::{Scope, entries, member, text};
use crate::paths::{joined, name_of, parent_dir, portable};
use crate::state_address::{UNKNOWN, unknown};

/// Any other function gives an unknown text, which is the same for the same arguments.
pub fn call(scope: &Scope, name: &str, arguments: &[Value]) -> Value {
    let texts: Vec<_> = arguments.iter().map(text).collect();
    let known: Vec<_> = texts.iter().map(String::as_str).collect();
    let with_known_arguments = || {
        let of_unit = || scope.unit.as_ref()?.call(scope, name, &known);
        on_texts(name, &known).or_else(|| on_file(scope, name, &known)).or_else(of_unit)
    };
    on_any_values(name, arguments)
        .or_else(|| (!texts.concat().contains(UNKNOWN)).then(with_known_arguments)?)
        .unwrap_or_else(|| unknown([name].into_iter().chain(known.iter().copied())).into())
}

/// These pass unknown parts on as they are, so that the other parts stay known.
fn on_any_values(name: &str, arguments: &[Value]) -> Option<Value> {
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

fn on_texts(name: &str, arguments: &[&str]) -> Option<Value> {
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

fn on_file(scope: &Scope, name: &str, arguments: &[&str]) -> Option<Value> {
    let path = scope.path_from_root(arguments.first()?);
    Some(match name {
        "file" => scope.revision.text(&path)?.into(),
        "fileexists" => scope.revision.text(&path).is_some().into(),
        "read_tfvars_file" => Value::from(scope.revision.settings_in(&path)).to_string().into(),
        "abspath" => scope.absolute(&path).into(),
        _ => return None,
    })
}

impl Scope<'_> {
    /// `path` is absolute, or relative to the scope's directory.
    pub fn path_from_root(&self, path: &str) -> String {
        let path = self.absolute(&joined(&self.dir, path));
        Path::new(&path)
            .strip_prefix(&self.revision.survey.disk.root)
            .map_or(path.clone(), portable)
    }

    pub fn absolute(&self, path_from_root: &str) -> String {
        portable(&self.revision.survey.disk.root.join(path_from_root))
    }
}
