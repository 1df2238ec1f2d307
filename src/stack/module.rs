//! An outline of one folder's code. The engine is the judge of that code: a file that cannot be
//! read here only sets `incomplete`, and the engine reports the fault.

use std::path::Path;

use hcl_edit::structure::Body;
use serde_json::Value;

use crate::files;

const MAX_FILE_BYTES: u64 = 64 * files::MIB;

#[derive(Default)]
pub struct Module {
    pub has_code: bool,
    pub has_tofu_files: bool,
    pub incomplete: bool,
    /// The backend's type, or `cloud`.
    pub backend: Option<String>,
    pub has_encryption: bool,
    sources: Vec<String>,
}

pub fn is_source_file(name: &str) -> bool {
    let stem = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (stem.ends_with(".tf") || stem.ends_with(".tofu"))
}

impl Module {
    pub fn read(dir: &Path) -> Self {
        let mut module = Self::default();
        let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| is_source_file(name));
        // Override files are merged last.
        names.sort_by_key(|name| {
            (name.starts_with("override.") || name.contains("_override."), name.clone())
        });
        for name in names {
            module.has_code = true;
            module.has_tofu_files |= name.trim_end_matches(".json").ends_with(".tofu");
            let added =
                files::read_text(&dir.join(&name), MAX_FILE_BYTES).ok().and_then(|text| match name
                    .ends_with(".json")
                {
                    true => serde_json::from_str(&text).ok().map(|json| module.add_json(&json)),
                    false => {
                        hcl_edit::parser::parse_body(&text).ok().map(|body| module.add_hcl(&body))
                    }
                });
            module.incomplete |= added.is_none();
        }
        module
    }

    pub fn local_sources(&self) -> impl Iterator<Item = &str> {
        let sources = self.sources.iter().map(String::as_str);
        sources.filter(|source| source.starts_with("./") || source.starts_with("../"))
    }

    fn add_hcl(&mut self, body: &Body) {
        for setting in body.get_blocks("terraform").flat_map(|block| block.body.blocks()) {
            self.add_setting(
                setting.ident.as_str(),
                setting.labels.first().map(|label| label.as_str()),
            );
        }
        let sources =
            body.get_blocks("module").filter_map(|call| call.body.get_attribute("source"));
        self.sources.extend(sources.filter_map(|source| source.value.as_str().map(str::to_owned)));
    }

    fn add_json(&mut self, json: &Value) {
        for (name, setting) in entries(&json["terraform"]) {
            self.add_setting(name, entries(setting).next().map(|(label, _)| label));
        }
        let settings = entries(&json["module"]).flat_map(|(_, call)| entries(call));
        let sources = settings.filter(|(name, _)| *name == "source");
        self.sources.extend(sources.filter_map(|(_, source)| source.as_str().map(str::to_owned)));
    }

    fn add_setting(&mut self, name: &str, label: Option<&str>) {
        match name {
            "backend" => self.backend = label.map(str::to_owned),
            "cloud" => self.backend = Some(name.to_owned()),
            "encryption" => self.has_encryption = true,
            _ => {}
        }
    }
}

/// In HCL's JSON syntax each level of a block is an object or a list of objects.
fn entries(json: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let objects = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
    objects
        .iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(name, value)| (name.as_str(), value))
}
