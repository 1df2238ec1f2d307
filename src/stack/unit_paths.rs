//! Evaluates the strings of a Terragrunt file as far as possible without running Terragrunt.
//! Directories in the result are relative to the unit's directory.

use std::cell::Cell;
use std::collections::BTreeMap;

use hcl_edit::expr::{Expression, FuncCall, TraversalOperator};
use hcl_edit::structure::Body;

use super::disk::Disk;

use crate::paths::{UNIT_FILE, ancestors, joined, name_of, parent_dir, relative};

/// Stands for a part that is computed.
pub const UNKNOWN: char = '\0';

/// How deeply locals may refer to other locals.
const MAX_DEPTH: u8 = 6;

/// Locals that repeat each other can grow exponentially. Real files need far fewer steps and bytes
/// than this.
pub const BUDGET: usize = 4 << 20;

/// Its directories are relative to the repository root.
pub struct PathResolver<'s> {
    pub disk: &'s Disk,
    /// The unit's directory.
    pub dir: &'s str,
    /// What `get_terragrunt_dir()` is here.
    pub home: &'s str,
    /// What `get_parent_terragrunt_dir()` is here.
    pub parent: String,
    pub body: &'s Body,
    /// The `values` that a `terragrunt.stack.hcl` gives this file.
    pub values: Option<&'s BTreeMap<String, String>>,
    /// What is left of the unit's [`BUDGET`]. Past it, everything is unknown.
    pub budget: &'s Cell<usize>,
}

impl PathResolver<'_> {
    /// The directory that a `source` names, unless it is remote or computed.
    pub fn local_source(&self, source: &str) -> Option<String> {
        (!is_remote(source) && !source.contains(UNKNOWN)).then(|| joined(self.dir, source))
    }

    pub fn text(&self, expression: &Expression) -> String {
        self.evaluate(expression, 0)
    }

    /// Evaluates a setting in which a plain path is relative to `home`.
    pub fn path(&self, expression: &Expression) -> String {
        expression.as_str().map_or_else(
            || self.text(expression),
            |path| self.relative_to_unit(&joined(self.home, path)),
        )
    }

    /// The files that `find_in_parent_folders` looks for, up to the one that it finds.
    pub fn tried_in_parent_dirs(&self, call: &FuncCall) -> Vec<String> {
        let (mut tried, found) = self.search_parent_dirs(call, 0);
        tried.extend(found.filter(|path| self.disk.is_file(path)));
        tried.iter().map(|path| self.relative_to_unit(path)).collect()
    }

    fn search_parent_dirs(&self, call: &FuncCall, depth: u8) -> (Vec<String>, Option<String>) {
        let name =
            call.args.iter().next().map_or(UNIT_FILE.to_owned(), |name| self.evaluate(name, depth));
        let mut missing = Vec::new();
        for path in ancestors(self.home).skip(1).map(|dir| joined(dir, &name)) {
            if self.disk.is_file(&path) || self.disk.root.join(&path).is_dir() {
                return (missing, Some(path));
            }
            missing.extend(Some(path).filter(|path| !path.contains(UNKNOWN)));
        }
        (missing, None)
    }

    fn relative_to_unit(&self, path: &str) -> String {
        relative(self.dir, path)
    }

    fn evaluate(&self, expression: &Expression, depth: u8) -> String {
        let known = match expression {
            _ if depth > MAX_DEPTH || self.budget.get() == 0 => None,
            Expression::String(text) => Some(text.value().clone()),
            Expression::Parenthesis(inner) => Some(self.evaluate(inner.inner(), depth)),
            Expression::StringTemplate(template) => Some(
                template
                    .iter()
                    .map(|part| match (part.as_literal(), part.as_interpolation()) {
                        (Some(text), _) => text.value().clone(),
                        (_, Some(inner)) => self.evaluate(&inner.expr, depth),
                        (None, None) => UNKNOWN.into(),
                    })
                    .collect(),
            ),
            Expression::FuncCall(call) => self.call(call, depth),
            Expression::Traversal(traversal)
                if traversal.expr.as_variable().is_some_and(|name| name.as_str() == "values")
                    && let [step] = &traversal.operators[..]
                    && let TraversalOperator::GetAttr(name) = step.value() =>
            {
                self.values.and_then(|values| values.get(name.as_str()).cloned())
            }
            Expression::Traversal(traversal)
                if traversal.expr.as_variable().is_some_and(|name| name.as_str() == "local")
                    && let [step] = &traversal.operators[..]
                    && let TraversalOperator::GetAttr(name) = step.value() =>
            {
                let mut locals =
                    self.body.blocks().filter(|block| block.ident.as_str() == "locals");
                let local = locals.find_map(|block| block.body.get_attribute(name.as_str()));
                local.map(|local| self.evaluate(&local.value, depth + 1))
            }
            _ => None,
        };
        let text = known.unwrap_or_else(|| UNKNOWN.into());
        self.budget.update(|left| left.saturating_sub(text.len() + 1));
        text
    }

    fn call(&self, call: &FuncCall, depth: u8) -> Option<String> {
        let first = || {
            let text = self.evaluate(call.args.iter().next()?, depth);
            Some(text).filter(|text| !text.contains(UNKNOWN))
        };
        // If there are several includes, the call's argument names one of them.
        let parent = || {
            let mut includes = self.body.blocks().filter(|block| block.ident.as_str() == "include");
            let label = first()?;
            let named = includes
                .find(|block| block.labels.first().is_some_and(|one| one.as_str() == label))?;
            Some(parent_dir(&joined(
                self.dir,
                &self.evaluate(&named.body.get_attribute("path")?.value, depth + 1),
            )))
        };
        let parent = || parent().unwrap_or_else(|| self.parent.clone());
        Some(match call.name.name.as_str() {
            "get_terragrunt_dir" => self.relative_to_unit(self.home),
            "get_original_terragrunt_dir" => ".".to_owned(),
            "get_parent_terragrunt_dir" | "path_relative_from_include" => {
                self.relative_to_unit(&parent())
            }
            "get_repo_root" | "get_path_to_repo_root" => self.relative_to_unit("."),
            "get_path_from_repo_root" => self.home.to_owned(),
            "path_relative_to_include" => relative(&parent(), self.home),
            "find_in_parent_folders" => {
                match (self.search_parent_dirs(call, depth).1, call.args.iter().nth(1)) {
                    (Some(found), _) => self.relative_to_unit(&found),
                    (None, fallback) => self.evaluate(fallback?, depth),
                }
            }
            "abspath" => first()?,
            "dirname" => joined(&first()?, ".."),
            "basename" => name_of(&joined(self.dir, &first()?)).to_owned(),
            _ => return None,
        })
    }
}

pub fn is_remote(source: &str) -> bool {
    ["::", "://", "?ref=", "?version=", "git@"].iter().any(|mark| source.contains(mark))
        || source.split('/').next().is_some_and(|host| host.trim_matches('.').contains('.'))
}
