//! The texts that a stack is given, read without the engine, for when it fails before it has a plan
//! that says which are secret.

use std::path::Path;

use hcl_edit::expr::Expression;
use hcl_edit::template::Element;
use hcl_edit::visit::{Visit, visit_element, visit_expr};
use serde_json::Value;

use super::Module;
use super::module::MAX_FILE_BYTES;
use crate::files;
use crate::paths::joined;

/// A name with every string and number in its value.
pub type Setting = (String, Vec<String>);

/// Every value that may reach a sensitive variable: defaults, files, and the `given` ones.
/// When the code cannot be read, any variable may be sensitive.
pub fn sensitive_values(
    dir: &Path,
    module: &Module,
    var_files: &[String],
    given: Vec<(String, String)>,
) -> Vec<String> {
    if module.sensitive_variables.is_empty() && !module.incomplete {
        return Vec::new();
    }
    let in_files = automatic_files(dir, ".")
        .into_iter()
        .chain(var_files.iter().cloned())
        .flat_map(|file| settings_in(&dir.join(file)));
    let given = given.into_iter().map(|(name, text)| {
        let inside = text.parse::<Expression>().map(|value| texts(&value)).unwrap_or_default();
        (name, [inside, vec![text]].concat())
    });
    let is_sensitive =
        |name: &String| module.incomplete || module.sensitive_variables.contains_key(name);
    let values =
        in_files.chain(given).filter(|(name, _)| is_sensitive(name)).flat_map(|(_, texts)| texts);
    values.chain(module.sensitive_variables.values().flatten().cloned()).collect()
}

/// The engine reads a variable file of such a name unasked.
pub fn is_automatic(name: &str) -> bool {
    let name = name.trim_end_matches(".json");
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// From `root`. The engine reports a folder that cannot be listed.
pub(super) fn automatic_files(root: &Path, dir: &str) -> Vec<String> {
    let names = files::names_in(&root.join(dir)).unwrap_or_default();
    names.iter().filter(|name| is_automatic(name)).map(|name| joined(dir, name)).collect()
}

/// Of a variable file or a backend file. The engine reports one that cannot be read.
pub fn settings_in(file: &Path) -> Vec<Setting> {
    let Ok(text) = files::read_text(file, MAX_FILE_BYTES) else { return Vec::new() };
    if let Ok(Value::Object(settings)) = serde_json::from_str(&text) {
        return settings.into_iter().map(|(name, value)| (name, json_texts(&value))).collect();
    }
    let body = hcl_edit::parser::parse_body(&text).unwrap_or_default();
    body.attributes().map(|setting| (setting.key.to_string(), texts(&setting.value))).collect()
}

pub(super) fn texts(value: &Expression) -> Vec<String> {
    struct Texts(Vec<String>);
    impl Visit for Texts {
        fn visit_expr(&mut self, node: &Expression) {
            self.0.extend(
                node.as_str().map(str::to_owned).or(node.as_number().map(ToString::to_string)),
            );
            visit_expr(self, node);
        }

        fn visit_element(&mut self, node: &Element) {
            self.0.extend(node.as_literal().map(|text| text.value().clone()));
            visit_element(self, node);
        }
    }
    let mut found = Texts(Vec::new());
    found.visit_expr(value);
    found.0
}

pub fn json_texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(json_texts).collect(),
        Value::Object(entries) => entries.values().flat_map(json_texts).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}
