//! An outline of a Terragrunt unit: what it includes, reads, wraps and depends on. Terragrunt is not
//! asked, since it would run the configuration's commands and read other units' states.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hcl_edit::expr::{Expression, FuncCall, ObjectKey, ObjectValue, Traversal, TraversalOperator};
use hcl_edit::structure::{Attribute, Body};
use hcl_edit::visit::{self, Visit};

use super::disk::Disk;
use super::generated::GeneratedUnit;
use super::references::{Reference, References};
use super::unit_paths::{BUDGET, PathResolver, UNKNOWN, is_remote};
use crate::freshness::outputs::OutputsRead;
use crate::paths::{STACK_FILE, UNIT_FILE, joined, parent_dir, relative};

/// Through a link to its own directory, a file can read itself under ever new names.
const MAX_CONFIGS: usize = 100;

/// Paths are from the repository root.
#[derive(Default)]
pub struct Unit {
    /// The unit's own file, followed by the files that it includes or reads as configuration.
    pub configs: Vec<String>,
    pub includes: Vec<String>,
    /// The unit can be run, and is not only settings for other units to include.
    pub is_runnable: bool,
    /// The module that the unit wraps, if that module is in the repository.
    pub source: Option<String>,
    pub(super) has_remote_source: bool,
    /// The directories of the units that this unit depends on.
    pub dependencies: Vec<String>,
    /// Its `terraform_binary`.
    pub binary: Option<String>,
    /// The type of its `remote_state`.
    pub backend: Option<String>,
    /// The names of its `extra_arguments` blocks, in the order in which Terragrunt merges them.
    pub extra_arguments: Vec<String>,
    /// The files in `configs` that have `dependency` blocks.
    dependency_files: Vec<String>,
    /// The unit includes a file without merging it, so `render` omits that file's dependencies.
    has_unmerged_include: bool,
    /// The unit calls a function that returns the current command, or reads a file that may do so.
    asks_for_command: bool,
    /// One of its `configs` has a `feature` block, which `render` misreads.
    pub has_features: bool,
    /// The code of the default of each feature that it declares or includes.
    pub features: BTreeMap<String, String>,
    /// The outputs that each key of an object is made from. Such a key may be an input.
    outputs_by_key: BTreeMap<String, OutputsRead>,
    /// The unit uses code that plangate cannot find or parse.
    pub(super) incomplete: bool,
    /// These paths are relative to the unit's directory.
    pub(super) references: References,
    /// Set for a unit that a `terragrunt.stack.hcl` generates.
    pub generated: Option<Arc<GeneratedUnit>>,
    /// Its code is in another repository, and has not been generated yet.
    pub(super) is_unseen: bool,
}

struct Reader<'r> {
    unit: &'r mut Unit,
    resolver: PathResolver<'r>,
    /// The directory of the file that is being read, relative to the unit's directory.
    file_dir: String,
}

impl Unit {
    pub(super) fn read(
        disk: &Disk,
        dir: &str,
        name: &str,
        generated: Option<Arc<GeneratedUnit>>,
    ) -> Self {
        let mut unit = Self { generated: generated.clone(), ..Self::default() };
        let budget = Cell::new(BUDGET);
        unit.add(disk, &budget, dir, dir, &joined(dir, name));
        if let Some(generated) = generated {
            unit.is_runnable = true;
            unit.is_unseen = !disk.is_file(&joined(dir, name)) && generated.template.is_none();
            for file in &generated.stack_files {
                unit.add(disk, &budget, dir, &parent_dir(file), file);
            }
            unit.references.found.extend(generated.template_files(dir));
        }
        unit.incomplete |= budget.get() == 0;
        unit.is_runnable |= unit.incomplete;
        unit.dependencies.sort();
        unit.dependencies.dedup();
        unit
    }

    /// Whether the unit may read an output of this name from any of its dependencies.
    pub fn may_read_output(&self, name: &str) -> bool {
        self.incomplete || self.references.outputs.includes(name)
    }

    /// Whether the input `name` may be made from one of these outputs of a dependency.
    pub fn may_fill_input(&self, name: &str, outputs: &BTreeSet<String>) -> bool {
        let by_key = self.outputs_by_key.get(name);
        by_key.is_some_and(|read| outputs.iter().any(|output| read.includes(output)))
            || (self.references.outputs.all && outputs.contains(name))
    }

    /// The files with `dependency` blocks that it takes in through `read_terragrunt_config`.
    pub fn other_dependency_files(&self) -> impl Iterator<Item = &String> {
        self.dependency_files.iter().filter(|file| !self.is_merged(file))
    }

    fn is_merged(&self, file: &str) -> bool {
        file == self.configs[0] || self.includes.iter().any(|included| included == file)
    }

    pub fn may_hide_dependencies(&self) -> bool {
        self.incomplete || self.has_unmerged_include
    }

    pub fn may_vary_by_command(&self) -> bool {
        self.incomplete || self.asks_for_command
    }

    pub fn reads_all_outputs_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.references.outputs, &other.references.outputs);
        ours.all || (!theirs.all && ours.named.is_superset(&theirs.named))
    }

    /// The directory has a `terragrunt.stack.hcl`, and is no unit itself.
    pub fn is_stack_file(&self) -> bool {
        self.configs[0].ends_with(STACK_FILE)
    }

    /// `file` is evaluated as if it stood in the directory `home`.
    fn add(&mut self, disk: &Disk, budget: &Cell<usize>, dir: &str, home: &str, file: &str) {
        if self.configs.iter().any(|known| known == file) {
            return;
        }
        self.configs.push(file.to_owned());
        self.references.found.push(Reference::read(&relative(dir, file)));
        let body = disk.text(file).and_then(|text| hcl_edit::parser::parse_body(&text).ok());
        let Some(body) = body.filter(|_| !self.is_stack_file()) else {
            self.incomplete |= disk.is_file(file);
            self.asks_for_command |= file.starts_with("../") || file.starts_with('/');
            return;
        };
        self.dependency_files.extend(body.has_blocks("dependency").then(|| file.to_owned()));
        self.has_features |= body.has_blocks("feature");
        let is_merged = self.is_merged(file);
        for block in body.get_blocks("feature").filter(|_| is_merged) {
            if let Some((name, default)) =
                block.labels.first().zip(block.body.get_attribute("default"))
            {
                self.features.entry(name.as_str().to_owned()).or_insert(default.value.to_string());
            }
        }
        let generated = self.generated.clone();
        let values = generated.as_ref().map(|generated| &generated.values);
        let resolver =
            PathResolver { disk, dir, home, parent: parent_dir(file), body: &body, values, budget };
        let mut reader =
            Reader { unit: self, resolver, file_dir: relative(dir, &parent_dir(file)) };
        reader.settings(&body);
        reader.visit_body(&body);
    }
}

impl Reader<'_> {
    fn settings(&mut self, body: &Body) {
        let within = |block: &'static str, name: &'static str| {
            let blocks = body.blocks().filter(move |one| one.ident.as_str() == block);
            blocks.filter_map(move |block| Some(&block.body.get_attribute(name)?.value))
        };
        let includes: Vec<_> =
            within("include", "path").map(|path| self.resolver.text(path)).collect();
        if let Some(first) = includes.first() {
            self.resolver.parent = parent_dir(&joined(self.resolver.dir, first));
            self.unit.is_runnable = true;
        }
        self.unit.includes.extend(includes.iter().map(|path| joined(self.resolver.dir, path)));
        includes.iter().for_each(|path| self.config(path, Some(self.resolver.home)));
        self.unit.has_unmerged_include |=
            within("include", "merge_strategy").any(|how| how.as_str() == Some("no_merge"));
        let extra =
            body.get_blocks("terraform").flat_map(|block| block.body.get_blocks("extra_arguments"));
        let names = extra.filter_map(|block| block.labels.first());
        self.unit.extra_arguments.extend(names.map(|name| name.as_str().to_owned()));
        let backend = within("remote_state", "backend").find_map(Expression::as_str);
        self.unit.backend = backend.map(str::to_owned).or(self.unit.backend.take());
        // Generated code may use anything.
        for code in within("generate", "contents")
            .filter(|code| !code.is_func_call())
            .map(ToString::to_string)
        {
            self.unit.incomplete |= code
                .lines()
                .any(|line| line.trim_start_matches([' ', '\t', '"']).starts_with("module "));
            self.unit.references.reads_unseen |= code.contains("file(");
        }
        let listed = within("dependencies", "paths").filter_map(Expression::as_array).flatten();
        for path in within("dependency", "config_path").chain(listed) {
            let path = self.resolver.path(path);
            let path = joined(self.resolver.dir, path.trim_end_matches(UNIT_FILE));
            self.unit.dependencies.extend(Some(path).filter(|path| !path.contains(UNKNOWN)));
        }
        // A unit can override what it includes, so its own settings come last.
        if self.resolver.home == self.resolver.dir {
            within("terraform", "source")
                .for_each(|source| self.source(&self.resolver.text(source)));
            let binary = body.get_attribute("terraform_binary").and_then(|one| one.value.as_str());
            self.unit.binary = binary.map(str::to_owned).or(self.unit.binary.take());
        }
    }

    fn source(&mut self, source: &str) {
        let is_remote = is_remote(source);
        self.unit.is_runnable = true;
        self.unit.has_remote_source = is_remote;
        self.unit.incomplete |= !is_remote && source.contains(UNKNOWN);
        self.unit.source = self.resolver.local_source(source);
    }

    /// An included file is evaluated in the including file's directory. A file from
    /// `read_terragrunt_config` is evaluated in its own directory.
    fn config(&mut self, path: &str, home: Option<&str>) {
        if path.contains(UNKNOWN) || self.unit.configs.len() >= MAX_CONFIGS {
            self.unit.incomplete = true;
            return;
        }
        let PathResolver { disk, budget, dir, .. } = self.resolver;
        for file in self.candidate_paths(path).iter().map(|path| joined(dir, path)) {
            self.unit.add(disk, budget, dir, home.unwrap_or(&parent_dir(&file)), &file);
        }
    }

    /// Some functions resolve a relative path from the unit's directory, and others from the file's
    /// directory.
    fn candidate_paths(&self, path: &str) -> Vec<String> {
        let file_dir = (self.file_dir != ".").then(|| joined(&self.file_dir, path));
        [path.to_owned()].into_iter().chain(file_dir).collect()
    }

    fn mention(&mut self, text: &str, is_read: bool) {
        // The text may be a flag such as `-var-file=PATH`.
        let text = text.rsplit('=').next().unwrap_or(text);
        // An empty default or a separator would otherwise stand for the included file's whole directory.
        let candidate_paths =
            if text.starts_with(UNKNOWN) || (!is_read && ["", "."].contains(&text)) {
                vec![text.to_owned()]
            } else {
                self.candidate_paths(text)
            };
        for reference in
            candidate_paths.iter().map(|path| Reference::from_parts(path.split(UNKNOWN)))
        {
            let reference = reference.map(|one| Reference { from_module: false, ..one });
            if is_read {
                self.unit.references.add_read(reference);
            } else {
                self.unit.references.found.extend(reference.filter(Reference::may_be_path));
            }
        }
    }
}

fn is_the_word_dependency(expression: &Expression) -> bool {
    expression.as_variable().is_some_and(|name| name.as_str() == "dependency")
}

/// Matches `dependency.vpc.outputs.id` and `local.shared.dependency.vpc.outputs.id`.
fn is_about_a_dependency(traversal: &Traversal) -> bool {
    let is_step = |step: &TraversalOperator| match step {
        TraversalOperator::GetAttr(name) => name.as_str() == "dependency",
        TraversalOperator::Index(key) => key.as_str() == Some("dependency"),
        _ => false,
    };
    is_the_word_dependency(&traversal.expr) || traversal.operators.iter().any(|step| is_step(step))
}

impl Visit for Reader<'_> {
    fn visit_attr(&mut self, attribute: &Attribute) {
        if !["config_path", "paths", "source"].contains(&attribute.key.as_str()) {
            visit::visit_attr(self, attribute);
        }
    }

    fn visit_expr(&mut self, expression: &Expression) {
        if matches!(expression, Expression::String(_) | Expression::StringTemplate(_)) {
            self.mention(&self.resolver.text(expression), false);
        }
        self.unit.references.outputs.all |= is_the_word_dependency(expression);
        visit::visit_expr(self, expression);
    }

    fn visit_traversal(&mut self, traversal: &Traversal) {
        if is_about_a_dependency(traversal) {
            self.unit.references.add_output(traversal);
        }
        // A bare `dependency` stands for all of them, but here it is only the start of the traversal.
        if traversal.expr.as_variable().is_none() {
            self.visit_expr(&traversal.expr);
        }
        traversal.operators.iter().for_each(|step| self.visit_traversal_operator(step));
    }

    fn visit_object_item(&mut self, key: &ObjectKey, value: &ObjectValue) {
        let around = std::mem::take(&mut self.unit.references.outputs);
        visit::visit_object_item(self, key, value);
        let inside = std::mem::replace(&mut self.unit.references.outputs, around);
        self.unit.references.outputs.add(&inside);
        let name = key.as_ident().map(|name| name.as_str()).or_else(|| key.as_expr()?.as_str());
        if let Some(name) = name.filter(|_| inside.all || !inside.named.is_empty()) {
            self.unit.outputs_by_key.entry(name.to_owned()).or_default().add(&inside);
        }
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        let path = call.args.iter().next().map(|path| self.resolver.text(path)).unwrap_or_default();
        match call.name.name.as_str() {
            "read_terragrunt_config" => self.config(&path, None),
            "get_terraform_command" | "get_terraform_cli_args" => self.unit.asks_for_command = true,
            "run_cmd" => self.unit.references.reads_unseen = true,
            "fileset" => self.mention(&format!("{path}/{UNKNOWN}"), true),
            // A nearer file that is added or removed changes which one is found.
            "find_in_parent_folders" => {
                let tried = self.resolver.tried_in_parent_dirs(call);
                self.unit.references.found.extend(tried.iter().map(|path| Reference::read(path)));
            }
            "templatefile" | "read_tfvars_file" | "sops_decrypt_file" | "mark_as_read" => {
                self.mention(&path, true);
            }
            name if name.starts_with("file") => self.mention(&path, true),
            _ => {}
        }
        visit::visit_func_call(self, call);
    }
}
