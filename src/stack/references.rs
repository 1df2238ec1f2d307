//! The files that a module's code names.

use hcl_edit::expr::{Expression, FuncCall, TraversalOperator};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::template::{Element, Template};
use hcl_edit::visit::{self, Visit};

/// A path in the code, as far as it can be told without running it.
#[derive(Clone, Default)]
pub struct Reference {
    /// It starts from the module's folder, and not from the stack's.
    pub from_module: bool,
    /// With `*` for each part that is computed.
    pub glob: String,
    /// When no part is.
    pub literal: Option<String>,
    /// Something reads it for sure. Any other string only may be a path.
    pub is_read: bool,
}

#[derive(Default)]
pub struct References {
    pub found: Vec<Reference>,
    /// The block at hand writes its `filename`.
    writes: bool,
}

impl References {
    /// A string of HCL's JSON syntax.
    pub fn add_json_text(&mut self, text: &str) {
        if let Ok(template) = text.parse::<Template>() {
            self.found.extend(of_template(template.iter()));
            self.visit_template(&template);
        }
    }

    fn add_read(&mut self, reference: Option<Reference>) {
        self.found.extend(reference.map(|reference| Reference { is_read: true, ..reference }));
    }
}

impl Visit for References {
    fn visit_block(&mut self, block: &Block) {
        let kind = block.labels.first().filter(|_| block.ident.as_str() == "resource");
        self.writes = kind.is_some_and(|kind| kind.as_str().starts_with("local_"));
        visit::visit_block(self, block);
    }

    fn visit_attr(&mut self, attribute: &Attribute) {
        match attribute.key.as_str() {
            "filename" if self.writes => return,
            "source" | "source_file" => self.add_read(of(&attribute.value)),
            _ => {}
        }
        visit::visit_attr(self, attribute);
    }

    fn visit_expr(&mut self, expression: &Expression) {
        self.found.extend(of(expression).filter(|reference| reference.literal.is_some()));
        visit::visit_expr(self, expression);
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        let (name, mut arguments) = (call.name.name.as_str(), call.args.iter());
        let path = arguments.next().and_then(of);
        if name == "fileset" {
            let pattern = arguments.next().and_then(Expression::as_str).unwrap_or("**");
            self.add_read(path.map(|path| Reference {
                glob: format!("./{}/{pattern}", path.glob),
                literal: None,
                ..path
            }));
        } else if name.starts_with("file") || name == "templatefile" {
            self.add_read(path);
        }
        visit::visit_func_call(self, call);
    }
}

fn of(expression: &Expression) -> Option<Reference> {
    match expression {
        Expression::String(text) => Some(Reference {
            glob: globset::escape(text),
            literal: Some(text.to_string()),
            ..Reference::default()
        }),
        Expression::StringTemplate(template) => of_template(template.iter()),
        Expression::FuncCall(call) if call.name.name.as_str() == "abspath" => {
            of(call.args.iter().next()?)
        }
        Expression::Traversal(traversal)
            if traversal.expr.as_variable().is_some_and(|name| name.as_str() == "path") =>
        {
            let from_module = matches!(traversal.operators.first()?.value(), TraversalOperator::GetAttr(name) if name.as_str() == "module");
            Some(Reference {
                from_module,
                glob: ".".to_owned(),
                literal: Some(".".to_owned()),
                is_read: false,
            })
        }
        _ => None,
    }
}

fn of_template<'t>(elements: impl Iterator<Item = &'t Element>) -> Option<Reference> {
    let mut reference = Reference { literal: Some(String::new()), ..Reference::default() };
    for (position, element) in elements.enumerate() {
        match (element.as_literal(), element.as_interpolation().and_then(|part| of(&part.expr))) {
            (Some(text), _) => {
                reference.glob += &globset::escape(text);
                reference.literal.iter_mut().for_each(|literal| literal.push_str(text));
            }
            (_, Some(start)) if position == 0 => reference = start,
            // Some folder of the module's, most likely.
            _ if position == 0 => {
                reference =
                    Reference { from_module: true, glob: "**/*".to_owned(), ..Reference::default() }
            }
            _ => {
                reference.glob += if reference.glob.ends_with('*') { "" } else { "*" };
                reference.literal = None;
            }
        }
    }
    reference.glob = reference.glob.replace("**/*/", "**/");
    Some(reference).filter(|reference| reference.glob != "**/*")
}
