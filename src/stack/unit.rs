//! An outline of a Terragrunt unit: what it includes, reads, wraps and depends on. Terragrunt is not
//! asked, since it would run the configuration's commands and read other units' states.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::{Expression, FuncCall, ObjectKey, ObjectValue, Traversal, TraversalOperator};
use hcl_edit::structure::{Attribute, Body};
use hcl_edit::visit::{self, Visit};

use super::references::{Reference, References};
use super::survey::Disk;
use super::unit_paths::{BUDGET, Scope, UNKNOWN};
use crate::freshness::outputs::OutputsRead;
use crate::paths::{folder_of, joined, relative};

pub const STACK_FILE: &str = "terragrunt.stack.hcl";
pub const FILES: [&str; 3] = ["terragrunt.hcl", "terragrunt.hcl.json", STACK_FILE];

/// Through a link to its own folder, a file can read itself under ever new names.
const MOST_CONFIGS: usize = 100;

/// Paths are from the repository root.
#[derive(Default)]
pub struct Unit {
    /// Its own file, and then those that it includes or reads as configuration.
    pub configs: Vec<String>,
    pub includes: Vec<String>,
    /// It is more than settings for others to include.
    pub is_runnable: bool,
    /// The module that it wraps, when that is in the repository.
    pub source: Option<String>,
    pub(super) has_remote_source: bool,
    /// The folders of other units.
    pub dependencies: Vec<String>,
    /// Its `terraform_binary`.
    pub binary: Option<String>,
    /// The type of its `remote_state`.
    pub backend: Option<String>,
    /// The names of its `extra_arguments` blocks, in the order in which Terragrunt merges them.
    pub extra_arguments: Vec<String>,
    /// Those of `configs` that have `dependency` blocks.
    dependency_files: Vec<String>,
    /// It includes a file without merging it, so `render` leaves that file's dependencies out.
    has_unmerged_include: bool,
    /// It calls a function that tells which command is run, or reads a file that may do so.
    asks_for_command: bool,
    /// One of its `configs` has a `feature` block, which `render` misreads.
    pub has_features: bool,
    /// The code of the default of each feature that it declares or includes.
    pub features: BTreeMap<String, String>,
    /// The outputs that each key of an object is made from. Such a key may be an input.
    outputs_by_key: BTreeMap<String, OutputsRead>,
    /// It has code whose place cannot be told.
    pub(super) incomplete: bool,
    /// Counted from the unit's folder.
    pub(super) references: References,
}

struct Reader<'r> {
    unit: &'r mut Unit,
    scope: Scope<'r>,
    /// The folder of the file at hand, from the unit's.
    beside: String,
}

impl Unit {
    pub(super) fn read(disk: &Disk, dir: &str, name: &str) -> Self {
        let mut unit = Self::default();
        let budget = Cell::new(BUDGET);
        unit.add(disk, &budget, dir, dir, &joined(dir, name));
        unit.incomplete |= budget.get() == 0;
        unit.is_runnable |= unit.incomplete;
        unit.dependencies.sort();
        unit.dependencies.dedup();
        unit
    }

    /// Of any of its dependencies.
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

    pub fn is_generated_stack(&self) -> bool {
        self.configs[0].ends_with(STACK_FILE)
    }

    /// `file` is evaluated as if it stood in the folder `home`.
    fn add(&mut self, disk: &Disk, budget: &Cell<usize>, dir: &str, home: &str, file: &str) {
        if self.configs.iter().any(|known| known == file) {
            return;
        }
        self.configs.push(file.to_owned());
        self.references.found.push(Reference::read(&relative(dir, file)));
        let body = disk.text(file).and_then(|text| hcl_edit::parser::parse_body(&text).ok());
        let Some(body) = body.filter(|_| !file.ends_with(STACK_FILE)) else {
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
        let scope = Scope { disk, dir, home, parent: folder_of(file), body: &body, budget };
        let mut reader = Reader { unit: self, scope, beside: relative(dir, &folder_of(file)) };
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
            within("include", "path").map(|path| self.scope.text(path)).collect();
        if let Some(first) = includes.first() {
            self.scope.parent = folder_of(&joined(self.scope.dir, first));
            self.unit.is_runnable = true;
        }
        self.unit.includes.extend(includes.iter().map(|path| joined(self.scope.dir, path)));
        includes.iter().for_each(|path| self.config(path, Some(self.scope.home)));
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
            let path = self.scope.path(path);
            let path = joined(self.scope.dir, path.trim_end_matches(FILES[0]));
            self.unit.dependencies.extend(Some(path).filter(|path| !path.contains(UNKNOWN)));
        }
        // What a unit includes it may override, so its own settings come last.
        if self.scope.home == self.scope.dir {
            within("terraform", "source").for_each(|source| self.source(&self.scope.text(source)));
            let binary = body.get_attribute("terraform_binary").and_then(|one| one.value.as_str());
            self.unit.binary = binary.map(str::to_owned).or(self.unit.binary.take());
        }
    }

    fn source(&mut self, source: &str) {
        let is_remote = ["::", "://", "?ref=", "?version=", "git@"]
            .iter()
            .any(|mark| source.contains(mark))
            || source.split('/').next().is_some_and(|host| host.trim_matches('.').contains('.'));
        self.unit.is_runnable = true;
        self.unit.has_remote_source = is_remote;
        self.unit.incomplete |= !is_remote && source.contains(UNKNOWN);
        self.unit.source =
            (!is_remote && !source.contains(UNKNOWN)).then(|| joined(self.scope.dir, source));
    }

    /// An included file is evaluated in the folder of the one that includes it; one that is read, in its own.
    fn config(&mut self, path: &str, home: Option<&str>) {
        if path.contains(UNKNOWN) || self.unit.configs.len() >= MOST_CONFIGS {
            self.unit.incomplete = true;
            return;
        }
        let Scope { disk, budget, dir, .. } = self.scope;
        for file in self.places(path).iter().map(|path| joined(dir, path)) {
            self.unit.add(disk, budget, dir, home.unwrap_or(&folder_of(&file)), &file);
        }
    }

    /// A relative path counts from the unit's folder for some functions, and from the file's for others.
    fn places(&self, path: &str) -> Vec<String> {
        let beside = (self.beside != ".").then(|| joined(&self.beside, path));
        [path.to_owned()].into_iter().chain(beside).collect()
    }

    fn mention(&mut self, text: &str, is_read: bool) {
        // Such as `-var-file=PATH`.
        let text = text.rsplit('=').next().unwrap_or(text);
        let places =
            if text.starts_with(UNKNOWN) { vec![text.to_owned()] } else { self.places(text) };
        for reference in places.iter().map(|path| Reference::of_parts(path.split(UNKNOWN))) {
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

/// Such as `dependency.vpc.outputs.id`, or `local.shared.dependency.vpc.outputs.id`.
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
            self.mention(&self.scope.text(expression), false);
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
        let path = call.args.iter().next().map(|path| self.scope.text(path)).unwrap_or_default();
        match call.name.name.as_str() {
            "read_terragrunt_config" => self.config(&path, None),
            "get_terraform_command" | "get_terraform_cli_args" => self.unit.asks_for_command = true,
            "run_cmd" => self.unit.references.reads_unseen = true,
            "fileset" => self.mention(&format!("{path}/{UNKNOWN}"), true),
            // A nearer file that is added or removed changes which one is found.
            "find_in_parent_folders" => {
                let tried = self.scope.tried_above(call);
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
