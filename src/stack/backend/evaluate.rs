//! Evaluates the expressions that a backend's settings are made of. What only a run could compute
//! becomes an [`unknown`] text, which is named after everything that went into it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use hcl_edit::expr::{Expression, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::structure::Body;
use hcl_edit::template::{Element, Template};
use hcl_edit::visit::{self, Visit};
use serde_json::{Map, Value, json};

use super::functions::{on_any_values, on_texts};
use super::revision::Revision;
use super::values::{entries, member, text};
use crate::paths::{joined, portable};
use crate::stack::module::entries as json_entries;
use crate::state_address::{UNKNOWN, unknown};

/// Locals and files that refer to each other in a circle end here.
const MAX_DEPTH: usize = 64;

/// Locals that repeat each other can grow exponentially. Real code needs far fewer bytes than this.
const BUDGET: usize = 4 << 20;

pub struct Scope<'r> {
    pub revision: Revision<'r>,
    /// The directory that relative paths start from.
    pub dir: String,
    /// Set for a Terragrunt file.
    pub unit: Option<Box<dyn Unit>>,
    pub limits: Rc<Limits>,
    locals: BTreeMap<String, Expression>,
    pub variables: Map<String, Value>,
    /// The variables of a template file, which have no prefix.
    pub names: Map<String, Value>,
    known_locals: RefCell<Map<String, Value>>,
}

/// What Terragrunt adds to the language.
pub trait Unit {
    /// The value of `include`.
    fn included(&self, scope: &Scope) -> Value;

    /// Calls one of Terragrunt's own functions. No argument has an unknown part.
    fn call(&self, scope: &Scope, name: &str, arguments: &[&str]) -> Option<Value>;
}

#[derive(Default)]
pub struct Limits {
    depth: Cell<usize>,
    spent: Cell<usize>,
}

impl Limits {
    pub fn within(&self, evaluate: impl FnOnce() -> Value) -> Value {
        if self.depth.get() >= MAX_DEPTH || self.spent.get() >= BUDGET {
            return unknown(["past the limits"]).into();
        }
        self.depth.update(|depth| depth + 1);
        let value = evaluate();
        self.depth.update(|depth| depth - 1);
        self.spent.update(|spent| spent + text(&value).len() + 1);
        value
    }
}

impl<'r> Scope<'r> {
    pub fn new(revision: Revision<'r>, dir: &str, limits: Rc<Limits>) -> Self {
        Self {
            revision,
            dir: dir.to_owned(),
            unit: None,
            limits,
            locals: BTreeMap::new(),
            variables: Map::new(),
            names: Map::new(),
            known_locals: RefCell::default(),
        }
    }

    /// `files` are the names and texts of the module's files, and `given` the values of its variables.
    pub fn for_module(
        revision: Revision<'r>,
        dir: &str,
        files: &[(String, String)],
        given: Map<String, Value>,
    ) -> Self {
        let mut scope = Self::new(revision, dir, Rc::default());
        for (_, text) in files {
            if let Ok(json) = serde_json::from_str::<Value>(text) {
                for (name, local) in json_entries(&json["locals"]) {
                    let code = local.to_string().parse().ok();
                    scope.locals.extend(code.map(|code| (name.to_owned(), code)));
                }
                let defaults = json_entries(&json["variable"]).filter_map(|(name, block)| {
                    Some((name.to_owned(), block.get("default")?.clone()))
                });
                scope.variables.extend(defaults);
            } else if let Ok(body) = hcl_edit::parser::parse_body(text) {
                scope.add_locals(&body);
                for block in body.get_blocks("variable") {
                    let default = block.body.get_attribute("default");
                    if let Some((name, default)) = block.labels.first().zip(default) {
                        let value = scope.value(&default.value);
                        scope.variables.insert(name.as_str().to_owned(), value);
                    }
                }
            }
        }
        scope.variables.extend(given);
        scope
    }

    pub fn add_locals(&mut self, body: &Body) {
        let locals = body.get_blocks("locals").flat_map(|block| block.body.attributes());
        self.locals
            .extend(locals.map(|local| (local.key.as_str().to_owned(), local.value.clone())));
    }

    pub fn all_locals(&self) -> Value {
        Value::Object(self.locals.keys().map(|name| (name.clone(), self.local(name))).collect())
    }

    /// The attributes of a block, and its inner blocks as objects.
    pub fn settings(&self, body: &Body) -> Map<String, Value> {
        let attributes = body.attributes().map(|one| (one.key.as_str(), self.value(&one.value)));
        let blocks = body.blocks().map(|one| (one.ident.as_str(), self.settings(&one.body).into()));
        attributes.chain(blocks).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// In a JSON file, each string is a template.
    pub fn json(&self, value: &Value) -> Value {
        match value.as_str().and_then(|text| text.parse::<Template>().ok()) {
            Some(template) => self.template(template.iter()),
            None => value.clone(),
        }
    }

    pub fn value(&self, expression: &Expression) -> Value {
        self.limits.within(|| match expression {
            Expression::Null(_) => Value::Null,
            Expression::Bool(flag) => (*flag.value()).into(),
            Expression::Number(number) => number.value().to_string().into(),
            Expression::String(text) => text.value().as_str().into(),
            Expression::Parenthesis(inner) => self.value(inner.inner()),
            Expression::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Expression::Object(object) => {
                let name = |key: &ObjectKey| match key {
                    ObjectKey::Ident(name) => name.as_str().to_owned(),
                    ObjectKey::Expression(key) => text(&self.value(key)),
                };
                object.iter().map(|(key, value)| (name(key), self.value(value.expr()))).collect()
            }
            Expression::StringTemplate(template) => self.template(template.iter()),
            Expression::HeredocTemplate(heredoc) => self.template(heredoc.template.iter()),
            Expression::Variable(name) if let Some(value) = self.names.get(name.as_str()) => {
                value.clone()
            }
            Expression::Traversal(traversal) => self.traversal(traversal),
            Expression::FuncCall(call) => {
                let arguments: Vec<_> = call.args.iter().map(|one| self.value(one)).collect();
                self::call(self, call.name.name.as_str(), &arguments)
            }
            Expression::Conditional(choice) if let Some(holds) = self.holds(&choice.cond_expr) => {
                self.value(if holds { &choice.true_expr } else { &choice.false_expr })
            }
            other => self.opaque(&other.to_string(), |inputs| visit::visit_expr(inputs, other)),
        })
    }

    fn holds(&self, condition: &Expression) -> Option<bool> {
        let Expression::BinaryOp(comparison) = condition else {
            return self.value(condition).as_bool();
        };
        let sides =
            [&comparison.lhs_expr, &comparison.rhs_expr].map(|side| text(&self.value(side)));
        match comparison.operator.as_str() {
            _ if sides.concat().contains(UNKNOWN) => None,
            "==" => Some(sides[0] == sides[1]),
            "!=" => Some(sides[0] != sides[1]),
            _ => None,
        }
    }

    fn template<'e>(&self, elements: impl Iterator<Item = &'e Element>) -> Value {
        let part = |element: &Element| match element {
            Element::Literal(literal) => literal.value().clone(),
            Element::Interpolation(inner) => text(&self.value(&inner.expr)),
            Element::Directive(_) => {
                let code = Template::from_iter([element.clone()]).to_string();
                text(&self.opaque(&code, |inputs| visit::visit_element(inputs, element)))
            }
        };
        elements.map(part).collect::<String>().into()
    }

    fn traversal(&self, traversal: &Traversal) -> Value {
        let mut keys = traversal.operators.iter().map(|step| match step.value() {
            TraversalOperator::GetAttr(name) => name.as_str().to_owned(),
            TraversalOperator::Index(key) => text(&self.value(key)),
            TraversalOperator::LegacyIndex(index) => index.value().to_string(),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => unknown(["*"]),
        });
        let start = match traversal.expr.as_variable().map(|name| name.as_str()) {
            Some(name) if let Some(value) = self.names.get(name) => value.clone(),
            // A backend is always in the root module, and the engine runs in its directory.
            Some("path") => json!({"module": ".", "root": ".", "cwd": self.absolute(&self.dir)}),
            Some("local") => self.local(&keys.next().unwrap_or_default()),
            Some("var") => self.variables.clone().into(),
            Some("include") if let Some(unit) = &self.unit => unit.included(self),
            Some(other) => unknown([other]).into(),
            None => self.value(&traversal.expr),
        };
        keys.fold(start, |value, key| member(&value, &key))
    }

    fn local(&self, name: &str) -> Value {
        if let Some(known) = self.known_locals.borrow().get(name) {
            return known.clone();
        }
        let value = self.locals.get(name).map_or(unknown([name]).into(), |code| self.value(code));
        self.known_locals.borrow_mut().insert(name.to_owned(), value.clone());
        value
    }

    /// An unknown text for `code`, which differs if the code or a value in it differs.
    fn opaque(&self, code: &str, walk: impl FnOnce(&mut Inputs)) -> Value {
        let mut inputs = Inputs { scope: self, texts: vec![code.split_whitespace().collect()] };
        walk(&mut inputs);
        unknown(inputs.texts).into()
    }
}

/// Any other function gives an unknown text, which is the same for the same arguments.
fn call(scope: &Scope, name: &str, arguments: &[Value]) -> Value {
    let texts: Vec<_> = arguments.iter().map(text).collect();
    let known: Vec<_> = texts.iter().map(String::as_str).collect();
    let with_known_arguments = || {
        let of_unit = || scope.unit.as_ref()?.call(scope, name, &known);
        on_texts(name, &known).or_else(|| on_file(scope, name, &known)).or_else(of_unit)
    };
    on_any_values(name, arguments)
        .or_else(|| template_file(scope, name, arguments))
        .or_else(|| (!texts.concat().contains(UNKNOWN)).then(with_known_arguments)?)
        .unwrap_or_else(|| unknown([name].into_iter().chain(known.iter().copied())).into())
}

fn template_file(scope: &Scope, name: &str, arguments: &[Value]) -> Option<Value> {
    let ("templatefile", [Value::String(path), variables]) = (name, arguments) else { return None };
    let code = scope.revision.text(&scope.path_from_root(path))?;
    let mut inner = Scope::new(scope.revision, &scope.dir, scope.limits.clone());
    inner.names = entries(variables.clone());
    Some(match code.parse::<Template>() {
        Ok(template) if !inner.names.contains_key(&UNKNOWN.to_string()) => {
            inner.template(template.iter())
        }
        _ => unknown([code, text(variables)]).into(),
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

impl Revision<'_> {
    /// Reads a variable file or a backend file. One that cannot be read may have any setting.
    pub(super) fn settings_in(&self, path: &str) -> Map<String, Value> {
        let text = self.text(path).unwrap_or_else(|| unknown([path]));
        match (serde_json::from_str(&text), hcl_edit::parser::parse_body(&text)) {
            (Ok(settings), _) => settings,
            (_, Ok(body)) => Scope::for_module(*self, ".", &[], Map::new()).settings(&body),
            (Err(_), Err(_)) => entries(unknown([text]).into()),
        }
    }
}

struct Inputs<'s, 'r> {
    scope: &'s Scope<'r>,
    texts: Vec<String>,
}

impl Visit for Inputs<'_, '_> {
    fn visit_expr(&mut self, node: &Expression) {
        match node {
            Expression::Traversal(_) | Expression::FuncCall(_) => {
                self.texts.push(text(&self.scope.value(node)));
            }
            Expression::Variable(name) => {
                self.texts.extend(self.scope.names.get(name.as_str()).map(text))
            }
            _ => visit::visit_expr(self, node),
        }
    }
}
