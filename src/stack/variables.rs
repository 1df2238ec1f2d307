//! Reads a stack's variable values without the engine. They are needed to hide secrets when the
//! engine fails before it has made a plan.

use std::path::Path;

use hcl_edit::expr::Expression;
use serde_json::Value;

use super::Module;
use super::literals::{json_texts, texts};
use super::module::MAX_FILE_BYTES;
use crate::files;
use crate::paths::{is_automatic_var_file, joined};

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

/// Returns paths relative to `root`. A directory that cannot be listed is left for the engine to
/// report.
pub(super) fn automatic_files(root: &Path, dir: &str) -> Vec<String> {
    let names = files::names_in(&root.join(dir)).unwrap_or_default();
    names.iter().filter(|name| is_automatic_var_file(name)).map(|name| joined(dir, name)).collect()
}

/// Reads a variable file or a backend file. An unreadable file is left for the engine to report.
pub fn settings_in(file: &Path) -> Vec<Setting> {
    let Ok(text) = files::read_text(file, MAX_FILE_BYTES) else { return Vec::new() };
    if let Ok(Value::Object(settings)) = serde_json::from_str(&text) {
        return settings.into_iter().map(|(name, value)| (name, json_texts(&value))).collect();
    }
    let body = hcl_edit::parser::parse_body(&text).unwrap_or_default();
    body.attributes().map(|setting| (setting.key.to_string(), texts(&setting.value))).collect()
}
