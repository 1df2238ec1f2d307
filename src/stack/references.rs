//! The files, and the outputs of other stacks, that a module's code names.

use hcl_edit::expr::{Expression, FuncCall, Traversal, TraversalOperator};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::template::{Element, Template};
use hcl_edit::visit::{self, Visit};

use crate::freshness::outputs::{OutputsRead, REMOTE_STATE};

/// A path in the code, as far as it can be told without running it.
#[derive(Clone, Default)]
pub struct Reference {
    /// The path is relative to the module's directory, and not to the stack's.
    pub from_module: bool,
    /// The path, with `*` for each computed part.
    pub glob: String,
    /// The exact path, if no part is computed.
    pub literal: Option<String>,
    /// The code certainly reads this path. Any other string only might be a path.
    pub is_read: bool,
    /// Every file that matches is read, as by `fileset`, and not just one of them.
    pub is_set: bool,
}

#[derive(Default)]
pub struct References {
    pub found: Vec<Reference>,
    /// The code reads a file whose whole path is computed.
    pub reads_unseen: bool,
    pub outputs: OutputsRead,
    /// The block that is being visited writes its `filename`.
    writes: bool,
}

impl Reference {
    pub fn read(path: &str) -> Self {
        Self { is_read: true, ..text(path) }
    }

    /// Builds a reference from the known parts of a text, with a computed part between each two.
    pub fn from_parts<'p>(known: impl Iterator<Item = &'p str>) -> Option<Self> {
        let parts =
            known.flat_map(|part| [None, Some(part)]).skip(1).filter(|part| *part != Some(""));
        concatenated(parts.map(|part| part.map(text)))
    }

    /// Whether a string that nothing is known to read looks like a path. A pattern does not count
    /// if it matches everything in the code's own directory, or has no fixed component.
    pub fn may_be_path(&self) -> bool {
        let glob = &self.glob;
        self.literal.is_some()
            || glob.starts_with("../")
            || (glob.starts_with("./") && (!glob.ends_with('*') || glob[2..].contains('/')))
            || (glob.starts_with("**/") && !glob.starts_with("**/*") && !glob.ends_with('*'))
    }
}

impl References {
    /// Adds the references in a template file, or in a string of HCL's JSON syntax.
    pub fn add_template(&mut self, text: &str) {
        if let Ok(template) = text.parse::<Template>() {
            self.found.extend(from_template(template.iter()));
            self.visit_template(&template);
        }
    }

    /// Adds the output that a traversal such as `data.terraform_remote_state.a.outputs.NAME` reads.
    pub fn add_output(&mut self, traversal: &Traversal) {
        let mut names = traversal.operators.iter().map(|step| name_in(step));
        match names.position(|name| name == Some("outputs")).and_then(|_| names.next().flatten()) {
            Some(name) => drop(self.outputs.named.insert(name.to_owned())),
            None => self.outputs.all = true,
        }
    }

    pub fn add_read(&mut self, reference: Option<Reference>) {
        self.reads_unseen |= reference.is_none();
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
            // A computed `source` is hardly ever a file.
            "source" if from_expression(&attribute.value).is_none() => {}
            "source" | "source_file" | "source_dir" => {
                self.add_read(from_expression(&attribute.value))
            }
            "command" => self.found.extend(command_words(&attribute.value)),
            _ => {}
        }
        visit::visit_attr(self, attribute);
    }

    fn visit_expr(&mut self, expression: &Expression) {
        self.found.extend(from_expression(expression).filter(Reference::may_be_path));
        visit::visit_expr(self, expression);
    }

    fn visit_traversal(&mut self, traversal: &Traversal) {
        if traversal.operators.first().and_then(|step| name_in(step)) == Some(REMOTE_STATE) {
            self.add_output(traversal);
        }
        visit::visit_traversal(self, traversal);
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        let (name, mut arguments) = (call.name.name.as_str(), call.args.iter());
        let path = arguments.next().and_then(from_expression);
        if name == "fileset" {
            let pattern = arguments.next().and_then(Expression::as_str).unwrap_or("**");
            self.add_read(path.map(|path| Reference {
                glob: format!("./{}/{pattern}", path.glob),
                literal: None,
                is_set: true,
                ..path
            }));
        } else if name.starts_with("file") || name == "templatefile" {
            self.add_read(path);
        }
        visit::visit_func_call(self, call);
    }
}

fn name_in(step: &TraversalOperator) -> Option<&str> {
    match step {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        TraversalOperator::Index(key) => key.as_str(),
        _ => None,
    }
}

/// Each word of a shell command, since any may be a script.
fn command_words(command: &Expression) -> Vec<Reference> {
    let line = command.as_str().map_or_else(|| command.to_string(), str::to_owned);
    let words = line.split(|c: char| c.is_whitespace() || "\"';&|()<>=\\".contains(c));
    let word = |word: &str| {
        let path = ["${path.module}", "${path.root}", "${path.cwd}"]
            .iter()
            .fold(word.to_owned(), |path, start| path.replace(start, "."));
        Reference {
            from_module: word.starts_with("${path.module}"),
            literal: Some(path),
            ..Reference::default()
        }
    };
    words.map(word).collect()
}

fn from_expression(expression: &Expression) -> Option<Reference> {
    match expression {
        Expression::String(literal) => Some(text(literal)),
        Expression::StringTemplate(template) => from_template(template.iter()),
        Expression::FuncCall(call) => from_call(call),
        Expression::Traversal(traversal)
            if traversal.expr.as_variable().is_some_and(|name| name.as_str() == "path") =>
        {
            let from_module = matches!(traversal.operators.first()?.value(), TraversalOperator::GetAttr(name) if name.as_str() == "module");
            Some(Reference {
                from_module,
                glob: ".".to_owned(),
                literal: Some(".".to_owned()),
                ..Reference::default()
            })
        }
        _ => None,
    }
}

fn from_call(call: &FuncCall) -> Option<Reference> {
    let mut arguments = call.args.iter();
    let first = arguments.next()?;
    match call.name.name.as_str() {
        "abspath" => from_expression(first),
        "format" => {
            let mut pieces = first.as_str()?.split('%');
            let head = pieces.next().filter(|head| !head.is_empty()).map(|head| Some(text(head)));
            concatenated(head.into_iter().chain(pieces.flat_map(|piece| {
                [arguments.next().and_then(from_expression), piece.get(1..).map(text)]
            })))
        }
        "join" => {
            let (separator, items) = (first.as_str()?, arguments.next()?.as_array()?);
            concatenated(
                items
                    .iter()
                    .flat_map(|item| [Some(text(separator)), from_expression(item)])
                    .skip(1),
            )
        }
        _ => None,
    }
}

fn from_template<'t>(elements: impl Iterator<Item = &'t Element>) -> Option<Reference> {
    concatenated(elements.map(|element| {
        element
            .as_literal()
            .map(|literal| text(literal))
            .or_else(|| from_expression(&element.as_interpolation()?.expr))
    }))
}

fn text(text: &str) -> Reference {
    Reference {
        glob: globset::escape(text),
        literal: Some(text.to_owned()),
        ..Reference::default()
    }
}

/// `None` stands for a part that is computed.
fn concatenated(mut parts: impl Iterator<Item = Option<Reference>>) -> Option<Reference> {
    // A computed start is most likely a directory inside the module.
    let mut whole = parts.next()?.unwrap_or(Reference {
        from_module: true,
        glob: "**/*".to_owned(),
        ..Reference::default()
    });
    for part in parts {
        match part.and_then(|part| Some((part.glob, part.literal?))) {
            Some((glob, literal)) => {
                whole.glob += &glob;
                whole.literal.iter_mut().for_each(|whole| whole.push_str(&literal));
            }
            None => {
                whole.glob += if whole.glob.ends_with('*') { "" } else { "*" };
                whole.literal = None;
            }
        }
    }
    // Going up from a computed directory may lead anywhere.
    if let Some((_, rest)) = whole.glob.rsplit_once("/../").filter(|(start, _)| start.contains('*'))
    {
        whole.glob = format!("**/{rest}");
    }
    whole.glob = whole.glob.replace("**/*/", "**/");
    Some(whole).filter(|whole| whole.glob != "**/*")
}
