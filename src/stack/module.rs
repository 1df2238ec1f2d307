//! An outline of one directory's code. Validating the code is the engine's job: a file that cannot
//! be parsed here only sets `incomplete`.

mod encryption;
mod outputs;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use hcl_edit::Span;
use hcl_edit::structure::Block;
use hcl_edit::visit::Visit;
use serde_json::Value;

pub(super) use self::outputs::DeclaredOutputs;
use super::literals::{json_texts, texts};
use super::references::References;
use crate::files;
use crate::freshness::outputs::OutputsRead;
use crate::paths::is_source_file;
use crate::report::Location;
use crate::version::Pinned;

pub(super) const MAX_FILE_BYTES: u64 = 64 * files::MIB;

#[derive(Default)]
pub struct Module {
    /// The names of its source files.
    pub files: Vec<String>,
    pub incomplete: bool,
    /// The files that plangate could not read or parse.
    pub unread: Vec<String>,
    /// The backend's type, or `cloud`.
    pub backend: Option<String>,
    /// OpenTofu lets a variable or a local choose a module.
    has_computed_source: bool,
    /// Planning may write files beside this code.
    pub writes_when_planned: bool,
    has_encryption: bool,
    /// The blocks inside `encryption`.
    encryption: Vec<Block>,
    /// The module has a variable with `const = true`.
    pub has_constants: bool,
    /// Each `required_version`, with the file's bare name and the line as its source.
    pub required_versions: Vec<Pinned>,
    pub(super) outputs: DeclaredOutputs,
    ephemeral_variables: Vec<String>,
    pub(super) references: References,
    /// The location of each `TYPE.NAME` and `module.NAME` block, with the file's bare name.
    pub(super) places: HashMap<String, Location>,
    /// The `TYPE.NAME` of each resource block that has `prevent_destroy`.
    pub(super) protected: Vec<String>,
    /// The sensitive and ephemeral variables, each with the strings in its default.
    pub(super) sensitive_variables: BTreeMap<String, Vec<String>>,
    /// The text of each block and local, by its type and labels. A JSON file counts as one block.
    pub(super) texts: BTreeMap<String, String>,
    /// The `source` of each module call, by the call's name.
    sources: BTreeMap<String, String>,
}

struct Source<'a> {
    name: &'a str,
    text: &'a str,
    line_ends: Vec<usize>,
}

pub(super) fn is_override_file(name: &str) -> bool {
    name.starts_with("override.") || name.contains("_override.")
}

pub(super) fn source_files(dir: &Path) -> anyhow::Result<Vec<String>> {
    Ok(files::names_in(dir)?.into_iter().filter(|name| is_source_file(name)).collect())
}

impl Module {
    /// Whether the expression is all the outputs of a `terraform_remote_state`, directly or through a local.
    pub fn is_remote_outputs(&self, expression: &str) -> bool {
        let local = expression.strip_prefix("local.");
        let text = local.and_then(|name| self.texts.get(&format!("local {name}")));
        let text = text.map_or(expression, |text| text.trim());
        text.contains("data.terraform_remote_state.") && text.ends_with(".outputs")
    }

    pub fn is_in(dir: &Path) -> bool {
        source_files(dir).is_ok_and(|names| !names.is_empty())
    }

    pub fn read(dir: &Path) -> Self {
        let Ok(names) = source_files(dir) else { return Self::unlisted() };
        Self::from_files(names, |name| files::read_text(&dir.join(name), MAX_FILE_BYTES).ok())
    }

    pub(super) fn unlisted() -> Self {
        Self { incomplete: true, ..Self::default() }
    }

    pub(super) fn from_files(
        mut names: Vec<String>,
        text_of: impl Fn(&str) -> Option<String>,
    ) -> Self {
        // Override files are merged last.
        names.sort_by_key(|name| (is_override_file(name), name.clone()));
        let mut module = Self::default();
        for name in &names {
            if text_of(name).and_then(|text| module.add(name, &text)).is_none() {
                module.unread.push(name.clone());
            }
        }
        Self { files: names, incomplete: !module.unread.is_empty(), ..module }
    }

    pub fn has_code(&self) -> bool {
        !self.files.is_empty()
    }

    pub fn declares_resources(&self) -> bool {
        !self.places.is_empty()
    }

    /// The text of each block in one file, by its type and labels. Returns `None` if the file cannot
    /// be parsed.
    pub fn blocks_in(name: &str, text: &str) -> Option<BTreeMap<String, String>> {
        let mut module = Self::default();
        module.add(name, text).map(|()| module.texts)
    }

    pub fn has_tofu_files(&self) -> bool {
        self.files.iter().any(|name| name.trim_end_matches(".json").ends_with(".tofu"))
    }

    pub fn may_encrypt(&self) -> bool {
        self.has_encryption || self.incomplete
    }

    /// An ephemeral variable's value is not saved in a plan, and may differ at apply time.
    pub fn is_ephemeral(&self, variable: &str) -> bool {
        self.ephemeral_variables.iter().any(|name| name == variable)
    }

    pub fn is_sensitive(&self, variable: &str) -> bool {
        self.sensitive_variables.contains_key(variable)
    }

    /// JSON files are not split into blocks here, so they may declare any variable.
    pub fn may_declare(&self, variable: &str) -> bool {
        self.texts.contains_key(&format!("variable {variable}"))
            || self.files.iter().any(|name| name.ends_with(".json"))
    }

    /// Whether a value of this variable can reach the state with no `sensitive` mark.
    pub fn may_store_unmarked(&self, variable: &str) -> bool {
        let reference = format!("var.{variable}");
        let users = self.texts.iter().filter(|(_, text)| text.contains(&reference));
        let users: Vec<_> = users.map(|(block, _)| block).collect();
        let is_for_providers =
            !users.is_empty() && users.iter().all(|block| block.starts_with("provider "));
        self.may_declare(variable)
            && !(self.is_sensitive(variable) || self.is_ephemeral(variable) || is_for_providers)
    }

    /// The names of its backend and of the providers that it configures or has resources of.
    pub fn services(&self) -> impl Iterator<Item = &str> {
        let configured = self.texts.keys().filter_map(|block| block.strip_prefix("provider "));
        let used = self.places.keys().filter_map(|address| address.split('_').next());
        configured.chain(used).chain(self.backend.as_deref())
    }

    pub fn outputs_read(&self) -> &OutputsRead {
        &self.references.outputs
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.texts.keys().filter_map(|block| block.strip_prefix("variable "))
    }

    /// The names of the outputs that it declares.
    pub fn output_names(&self) -> impl Iterator<Item = &String> {
        self.outputs.plain.iter().chain(&self.outputs.sensitive)
    }

    /// The code of its `terraform_remote_state` blocks.
    pub(super) fn remote_states(&self) -> impl Iterator<Item = &String> {
        let blocks = self
            .texts
            .iter()
            .filter(|(block, _)| block.starts_with("data terraform_remote_state "));
        blocks.map(|(_, text)| text)
    }

    pub fn needs_variables_to_apply(&self) -> bool {
        self.has_encryption || !self.ephemeral_variables.is_empty()
    }

    /// Whether the code may call modules that [`Self::calls`] does not list.
    pub(super) fn hides_calls(&self) -> bool {
        self.incomplete || self.has_computed_source
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &str> {
        self.sources.keys().map(String::as_str)
    }

    pub fn local_sources(&self) -> impl Iterator<Item = &str> {
        self.sources.keys().filter_map(|call| self.local_source(call))
    }

    pub(super) fn local_source(&self, call: &str) -> Option<&str> {
        self.sources
            .get(call)
            .map(String::as_str)
            .filter(|source| source.starts_with("./") || source.starts_with("../"))
    }

    fn add(&mut self, name: &str, text: &str) -> Option<()> {
        let source =
            Source { name, text, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
        if name.ends_with(".json") {
            let json = serde_json::from_str(text).ok()?;
            json_texts(&json).iter().for_each(|text| self.references.add_template(text));
            self.texts.insert(format!("json {name}"), text.to_owned());
            self.add_json(&json, &source);
        } else {
            super::syntax::parse_module_file(text)?
                .blocks()
                .for_each(|block| self.add_block(block, &source));
        }
        Some(())
    }

    fn add_block(&mut self, block: &Block, source: &Source) {
        self.references.visit_block(block);
        let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
        if block.ident.as_str() == "locals" {
            self.texts.extend(
                block.body.attributes().map(|local| {
                    (format!("local {}", local.key.as_str()), local.value.to_string())
                }),
            );
        } else {
            let text = block.span().and_then(|span| source.text.get(span)).unwrap_or(source.text);
            self.texts
                .entry([&[block.ident.as_str()], &labels[..]].concat().join(" "))
                .or_default()
                .push_str(text);
        }
        let setting = |name: &str| block.body.get_attribute(name).map(|setting| &setting.value);
        let start = block.ident.span().map_or(0, |span| span.start);
        let is_set = |name| setting(name).is_some_and(|flag| flag.as_bool() != Some(false));
        self.has_constants |= block.ident.as_str() == "variable" && is_set("const");
        if let Some(required) =
            setting("required_version").filter(|_| block.ident.as_str() == "terraform")
        {
            self.add_required_version(
                required.as_str(),
                source,
                required.span().map_or(start, |span| span.start),
            );
        }
        match (block.ident.as_str(), &labels[..]) {
            ("output", [name]) => self.outputs.add(name, is_set("sensitive")),
            ("terraform", _) => block.body.blocks().for_each(|setting| {
                if setting.ident.as_str() == "encryption" {
                    self.encryption.extend(setting.body.blocks().cloned());
                }
                self.add_setting(
                    setting.ident.as_str(),
                    setting.labels.first().map(|label| label.as_str()),
                );
            }),
            ("resource", [kind, name]) => {
                self.add_place(kind, name, source, start);
                let flags = block.body.get_blocks("lifecycle");
                let mut flags =
                    flags.filter_map(|block| block.body.get_attribute("prevent_destroy"));
                let is_protected = flags.any(|flag| flag.value.as_bool() == Some(true));
                self.protected.extend(is_protected.then(|| format!("{kind}.{name}")));
            }
            ("data", [kind, _]) => self.writes_when_planned |= WRITING_DATA.contains(kind),
            ("module", [name]) => {
                self.add_place("module", name, source, start);
                let called = setting("source").and_then(|source| source.as_str());
                self.has_computed_source |= called.is_none() && setting("source").is_some();
                self.sources.extend(called.map(|called| ((*name).to_owned(), called.to_owned())));
            }
            ("variable", [name]) if SECRET_FLAGS.into_iter().any(is_set) => {
                self.ephemeral_variables.extend(is_set("ephemeral").then(|| (*name).to_owned()));
                self.sensitive_variables
                    .insert((*name).to_owned(), setting("default").map(texts).unwrap_or_default());
            }
            _ => {}
        }
    }

    fn add_json(&mut self, json: &Value, source: &Source) {
        for (name, setting) in entries(&json["terraform"]) {
            self.add_setting(name, entries(setting).next().map(|(label, _)| label));
            if name == "required_version" {
                self.add_required_version(
                    setting.as_str(),
                    source,
                    source.text.find(name).unwrap_or(0),
                );
            }
        }
        for (kind, blocks) in entries(&json["resource"]).chain([("module", &json["module"])]) {
            for (name, block) in entries(blocks) {
                self.add_place(kind, name, source, source.key_at(&[kind, name]));
                let is_protected = entries(&block["lifecycle"])
                    .any(|(flag, value)| flag == "prevent_destroy" && *value == true);
                self.protected.extend(is_protected.then(|| format!("{kind}.{name}")));
            }
        }
        for (name, call) in entries(&json["module"]) {
            let called = entries(call)
                .filter(|(name, _)| *name == "source")
                .filter_map(|(_, source)| source.as_str());
            self.sources.extend(called.map(|called| (name.to_owned(), called.to_owned())));
        }
        self.has_computed_source |= self.sources.values().any(|source| source.contains("${"));
        self.writes_when_planned |=
            entries(&json["data"]).any(|(kind, _)| WRITING_DATA.contains(&kind));
        let is_set =
            |block, name| entries(block).any(|(flag, value)| flag == name && *value != false);
        for (name, output) in entries(&json["output"]) {
            self.outputs.add(name, is_set(output, "sensitive"));
        }
        for (name, variable) in entries(&json["variable"]) {
            self.has_constants |= is_set(variable, "const");
            if entries(variable)
                .any(|(flag, value)| SECRET_FLAGS.contains(&flag) && *value != false)
            {
                self.ephemeral_variables
                    .extend((variable["ephemeral"] == true).then(|| name.to_owned()));
                self.sensitive_variables.insert(name.to_owned(), json_texts(&variable["default"]));
            }
        }
    }

    fn add_place(&mut self, kind: &str, name: &str, source: &Source, offset: usize) {
        self.places.entry(format!("{kind}.{name}")).or_insert_with(|| source.location(offset));
    }

    fn add_required_version(&mut self, text: Option<&str>, source: &Source, offset: usize) {
        // A constraint in an override file replaces the others.
        if is_override_file(source.name) {
            self.required_versions.clear();
        }
        let pinned = |text: &str| Pinned {
            text: text.to_owned(),
            source: source.location(offset).to_string(),
        };
        self.required_versions.extend(text.map(pinned));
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

const WRITING_DATA: [&str; 2] = ["archive_file", "external"];
const SECRET_FLAGS: [&str; 2] = ["sensitive", "ephemeral"];

impl Source<'_> {
    fn location(&self, offset: usize) -> Location {
        let line = self.line_ends.partition_point(|end| *end < offset) + 1;
        Location { file: self.name.to_owned(), line: u32::try_from(line).unwrap_or(1) }
    }

    /// Where the last of these JSON keys is, looking for each after the one before.
    fn key_at(&self, keys: &[&str]) -> usize {
        keys.iter().fold(0, |from, key| {
            let quoted = format!("\"{key}\"");
            let opens = |at: &usize| {
                let rest = self.text[at + quoted.len()..].trim_start().strip_prefix(':');
                rest.is_some_and(|rest| rest.trim_start().starts_with(['{', '[']))
            };
            self.text[from..]
                .match_indices(&quoted)
                .map(|(at, _)| from + at)
                .find(opens)
                .unwrap_or(from)
        })
    }
}

/// In HCL's JSON syntax each level of a block is an object or a list of objects.
pub(super) fn entries(json: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let objects = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
    objects
        .iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(name, value)| (name.as_str(), value))
}
