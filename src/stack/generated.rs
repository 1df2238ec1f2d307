//! The units that a `terragrunt.stack.hcl` generates, found without running Terragrunt.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hcl_edit::expr::{Expression, ForIntro, FuncCall};
use hcl_edit::structure::Block;
use hcl_edit::template::ForTemplateExpr;
use hcl_edit::visit::{self, Visit};

use super::disk::Disk;
use super::references::Reference;
use super::unit_paths::{BUDGET, PathResolver, UNKNOWN};
use crate::files;
use crate::paths::{STACK_FILE, joined, parent_dir, relative};

const OUTPUT_DIR: &str = ".terragrunt-stack";

/// A stack file can name itself as the source of a nested stack.
const MAX_NESTING: usize = 10;

/// Paths are from the repository root.
pub struct GeneratedUnit {
    /// The file that declares the unit comes last, after the files that include it as a stack.
    pub stack_files: Vec<String>,
    /// The directory that the unit is copied from, if that is in the repository.
    pub template: Option<String>,
    /// The unit's `values`, as far as they are known texts.
    pub values: BTreeMap<String, String>,
}

/// What one stack file generates.
#[derive(Default)]
pub struct Expansion {
    pub units: BTreeMap<String, Arc<GeneratedUnit>>,
    /// The directories that units and nested stacks are copied from.
    pub templates: BTreeSet<String>,
}

impl GeneratedUnit {
    /// Where `terragrunt stack generate` must run.
    pub fn stack_dir(&self) -> String {
        parent_dir(&self.stack_files[0])
    }

    /// Stands for every file of the template, from the unit's directory.
    pub(super) fn template_files(&self, dir: &str) -> Option<Reference> {
        let glob = format!("{}/**", globset::escape(&relative(dir, self.template.as_ref()?)));
        Some(Reference { glob, is_read: true, is_set: true, ..Reference::default() })
    }
}

impl Expansion {
    /// Returns `None` if only Terragrunt could list the units.
    pub(super) fn of(disk: &Disk, dir: &str) -> Option<Self> {
        let mut expansion = Self::default();
        let (files, budget) = ([joined(dir, STACK_FILE)], Cell::new(BUDGET));
        expansion.add(disk, &budget, (dir, &files), &BTreeMap::new()).map(|()| expansion)
    }

    /// The last of `stack_files` is read as if it stood in `dir`.
    fn add(
        &mut self,
        disk: &Disk,
        budget: &Cell<usize>,
        (dir, stack_files): (&str, &[String]),
        given: &BTreeMap<String, String>,
    ) -> Option<()> {
        let text = disk.text(stack_files.last().filter(|_| stack_files.len() <= MAX_NESTING)?)?;
        let body = hcl_edit::parser::parse_body(&text).ok()?;
        let (parent, values) = (dir.to_owned(), Some(given));
        let resolver = PathResolver { disk, dir, home: dir, parent, body: &body, values, budget };
        for block in body.blocks().filter(|block| block.ident.as_str() != "locals") {
            let setting = |name| Some(&block.body.get_attribute(name)?.value);
            let is_beside =
                setting("no_dot_terragrunt_stack").map_or(Some(false), Expression::as_bool)?;
            let start = if is_beside { dir.to_owned() } else { joined(dir, OUTPUT_DIR) };
            let target = joined(&start, &resolver.text(setting("path")?));
            if target.contains(UNKNOWN) || !files::stays_inside(&target) || target == dir {
                return None;
            }
            let source = resolver.text(setting("source")?);
            let template = resolver.local_source(&source).map(|template| {
                // A plain path in a nested stack starts from where that stack was copied from.
                let original = joined(&parent_dir(&stack_files[stack_files.len() - 1]), &source);
                if disk.root.join(&template).exists() { template } else { original }
            });
            self.templates.extend(template.clone());
            let values = values_in(block, &resolver);
            match block.ident.as_str() {
                "unit" => {
                    let unit =
                        GeneratedUnit { stack_files: stack_files.to_vec(), template, values };
                    self.units.insert(target, Arc::new(unit));
                }
                "stack" => {
                    let nested = [stack_files, &[joined(&template?, STACK_FILE)]].concat();
                    self.add(disk, budget, (&target, &nested), &values)?;
                }
                _ => return None,
            }
        }
        Some(())
    }

    /// The other units of this file that the unit's `values` point at. That is how a unit from a
    /// catalog is told its dependencies.
    pub(super) fn named_in_values(&self, dir: &str, unit: &GeneratedUnit) -> Vec<String> {
        let paths = unit.values.values().filter(|text| text.starts_with("../"));
        paths.map(|path| joined(dir, path)).filter(|other| self.units.contains_key(other)).collect()
    }
}

fn values_in(block: &Block, resolver: &PathResolver) -> BTreeMap<String, String> {
    let object = block.body.get_attribute("values").and_then(|values| values.value.as_object());
    let entry = |(key, value): (&hcl_edit::expr::ObjectKey, &hcl_edit::expr::ObjectValue)| {
        let name = key.as_ident().map(|name| name.as_str()).or_else(|| key.as_expr()?.as_str())?;
        Some((name.to_owned(), resolver.text(value.expr())))
    };
    object.iter().flat_map(|object| object.iter()).filter_map(entry).collect()
}

/// Whether a unit's code fails without the `values` that a stack file gives it.
pub(super) fn needs_values(code: &str) -> bool {
    let mut uses = UsesOfValues::default();
    hcl_edit::parser::parse_body(code).iter().for_each(|body| uses.visit_body(body));
    uses.is_read && !uses.is_loop_variable
}

#[derive(Default)]
struct UsesOfValues {
    is_read: bool,
    is_loop_variable: bool,
}

impl UsesOfValues {
    fn note_loop<'i>(&mut self, mut variables: impl Iterator<Item = &'i str>) {
        self.is_loop_variable |= variables.any(|name| name == "values");
    }
}

impl Visit for UsesOfValues {
    fn visit_expr(&mut self, node: &Expression) {
        self.is_read |= node.as_variable().is_some_and(|name| name.as_str() == "values");
        visit::visit_expr(self, node);
    }

    fn visit_func_call(&mut self, node: &FuncCall) {
        if !["try", "can"].contains(&node.name.name.as_str()) {
            visit::visit_func_call(self, node);
        }
    }

    fn visit_for_intro(&mut self, node: &ForIntro) {
        self.note_loop(node.key_var.iter().chain([&node.value_var]).map(|name| name.as_str()));
        visit::visit_for_intro(self, node);
    }

    fn visit_for_template_expr(&mut self, node: &ForTemplateExpr) {
        self.note_loop(node.key_var.iter().chain([&node.value_var]).map(|name| name.as_str()));
        visit::visit_for_template_expr(self, node);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_code_that_fails_without_values_needs_them() {
        for (code, expected) in [
            ("a = values.name", true),
            ("a = \"${upper(values.name)}-x\"", true),
            ("a = try(values.name, 1)", false),
            ("a = [for key, values in local.all : { name = values.name }]", false),
            ("a = \"%{ for values in local.all }${values.name}%{ endfor }\"", false),
            ("a = values(local.all)", false),
            ("a = <<E\nname = values.name\nE\n", false),
        ] {
            assert_eq!(super::needs_values(code), expected, "{code}");
        }
    }
}
