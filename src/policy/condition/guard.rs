//! Checks a condition's names, and rewrites it so that it cannot be false by accident.
//!
//! In CEL, `==` between unrelated types is just false, so an unknown value would let a change
//! through. Each read therefore goes through a function that fails on one. `has` is made to mean
//! "is set": a plan has every attribute, with null for those that are not.

use anyhow::{Result, bail, ensure};
use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, SelectExpr, operators};

use super::{Reads, Variable, strict};
use crate::policy::Verb;
use crate::report::prose::{code, suggestion};

pub const OPEN: &str = "@open";
pub const KNOWN: &str = "@known";

const TYPES: [&str; 9] =
    ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type"];
const FUNCTIONS: &str = "size contains startsWith endsWith matches int uint double string bool bytes dyn type \
    charAt indexOf lastIndexOf join lowerAscii upperAscii replace split substring trim orValue or hasValue value";

/// Evaluation recurses, and `a || b || …` is as deep as it is long.
const DEEPEST: usize = 100;

#[derive(Default)]
struct Guard {
    reads: Reads,
    /// The variables of the loops that enclose the current node.
    bound: Vec<String>,
    depth: usize,
}

pub fn rewrite(mut expression: IdedExpr) -> Result<(IdedExpr, Reads)> {
    ensure!(
        !matches!(expression.expr, Expr::Ident(_)),
        "the condition is only a name, but it must be an expression that is true or false"
    );
    let mut guard = Guard::default();
    guard.visit(&mut expression, KNOWN)?;
    Ok((expression, guard.reads))
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn call(name: &str, args: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: name.to_owned(), target: None, args }))
}

fn is_lookup(call: &CallExpr) -> bool {
    [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT]
        .contains(&call.func_name.as_str())
}

fn is_null(expression: &IdedExpr) -> bool {
    expression.expr == Expr::Literal(LiteralValue::Null)
}

fn literal_text(expression: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &expression.expr {
        Some(text.inner())
    } else {
        None
    }
}

/// Replaces CEL's operators with those of [`strict`], and rejects a literal that could never match.
fn make_strict(original: &mut CallExpr) -> Result<()> {
    let is = |argument: &IdedExpr, name: &str| matches!(&argument.expr, Expr::Ident(found) if found == name);
    if let [left, right] = &original.args[..]
        && is(left, "action")
        && [operators::EQUALS, operators::NOT_EQUALS, operators::IN]
            .contains(&original.func_name.as_str())
    {
        let verbs = Verb::ALL.map(Verb::name);
        let literals = if let Expr::List(list) = &right.expr {
            &list.elements[..]
        } else {
            std::slice::from_ref(right)
        };
        if let Some(word) =
            literals.iter().filter_map(literal_text).find(|word| !verbs.contains(word))
        {
            bail!("there is no action {}.{}", code(word), suggestion(word, &verbs));
        }
    }
    let stand_in = match (original.func_name.as_str(), &original.args[..]) {
        (_, [_, null]) if is_null(null) => return Ok(()),
        (operators::EQUALS, _) => strict::EQUALS,
        (operators::NOT_EQUALS, _) => {
            original.args = vec![call(strict::EQUALS, std::mem::take(&mut original.args))];
            operators::LOGICAL_NOT
        }
        (operators::IN, [_, paths]) if is(paths, "changed") || is(paths, "unknown") => {
            strict::HAS_PATH
        }
        (operators::IN, _) => strict::WITHIN,
        ("matches", [.., pattern]) if let Some(pattern) = literal_text(pattern) => {
            ensure!(
                regex::Regex::new(pattern).is_ok(),
                "{} is not a regular expression",
                code(pattern)
            );
            original.args.splice(..0, original.target.take().map(|target| *target));
            strict::MATCHES
        }
        _ => return Ok(()),
    };
    original.func_name = stand_in.to_owned();
    Ok(())
}

impl Guard {
    /// `check` is the function that a read at this place goes through.
    fn visit(&mut self, expression: &mut IdedExpr, check: &str) -> Result<()> {
        self.depth += 1;
        ensure!(self.depth <= DEEPEST, "it is nested deeper than the limit of {DEEPEST} levels");
        let may_be_unknown = match &mut expression.expr {
            Expr::Ident(name) => self.name(name)?,
            Expr::Select(select) if select.test => {
                *expression = self.is_set(select.clone())?;
                false
            }
            Expr::Select(select) => self.operand(&mut select.operand, Some(&select.field))?,
            Expr::Call(call) => self
                .call(call)
                .and_then(|may_be_unknown| make_strict(call).map(|()| may_be_unknown))?,
            other => self.parts(other).map(|()| false)?,
        };
        if may_be_unknown {
            *expression = call(check, vec![std::mem::take(expression)]);
        }
        self.depth -= 1;
        Ok(())
    }

    /// Checks a name, and returns whether its value may be unknown. `after` as a whole is never
    /// unknown, though its parts may be.
    fn name(&mut self, name: &str) -> Result<bool> {
        if self.bound.iter().any(|bound| bound == name) || name.starts_with('@') {
            return Ok(!name.starts_with('@'));
        }
        if let Some(variable) = Variable::named(name) {
            self.reads.variables.insert(variable);
            self.reads.every_attribute |= matches!(variable, Variable::Before | Variable::After);
        } else if !TYPES.contains(&name) {
            let variables = Variable::ALL.map(Variable::name);
            bail!("there is no variable {}.{}", code(name), suggestion(name, &variables));
        }
        Ok(false)
    }

    /// Visits what a `field` is read from, and says whether that field may be unknown.
    fn operand(&mut self, operand: &mut IdedExpr, field: Option<&str>) -> Result<bool> {
        match (&operand.expr, field) {
            (Expr::Ident(side), Some(field))
                if (side == "before" || side == "after") && !self.bound.contains(side) =>
            {
                self.reads.variables.extend(Variable::named(side));
                self.reads.attributes.insert(field.to_owned());
                Ok(side == "after")
            }
            _ => self.visit(operand, OPEN).map(|()| true),
        }
    }

    fn call(&mut self, call: &mut CallExpr) -> Result<bool> {
        let (name, looks_up) = (call.func_name.as_str(), is_lookup(call));
        match &mut call.args[..] {
            [operand, key] if looks_up => {
                let may_be_unknown = self.operand(operand, literal_text(key))?;
                return self.visit(key, KNOWN).map(|()| may_be_unknown);
            }
            // Whether a value is there at all does not depend on its parts.
            [operand, null] if is_null(null) && call.target.is_none() => {
                let reads_all = self.reads.every_attribute;
                self.visit(operand, OPEN)?;
                self.reads.every_attribute &= reads_all || !matches!(operand.expr, Expr::Ident(_));
            }
            arguments => {
                arguments.iter_mut().try_for_each(|argument| self.visit(argument, KNOWN))?
            }
        }
        let functions: Vec<_> = FUNCTIONS.split_whitespace().collect();
        if name.starts_with(char::is_alphabetic) && !functions.contains(&name) {
            bail!("there is no function {}.{}", code(name), suggestion(name, &functions));
        }
        call.target.iter_mut().try_for_each(|target| self.visit(target, KNOWN)).map(|()| false)
    }

    fn parts(&mut self, expr: &mut Expr) -> Result<()> {
        match expr {
            Expr::List(list) => {
                list.elements.iter_mut().try_for_each(|element| self.visit(element, KNOWN))
            }
            Expr::Map(map) => map.entries.iter_mut().try_for_each(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => {
                    self.visit(&mut entry.key, KNOWN).and(self.visit(&mut entry.value, KNOWN))
                }
                EntryExpr::StructField(_) => bail!(
                    "the condition builds a protobuf message, which plangate does not support"
                ),
            }),
            Expr::Comprehension(each) => {
                self.visit(&mut each.iter_range, OPEN)?;
                let outside = self.bound.len();
                self.bound.extend(
                    [each.iter_var.clone(), each.accu_var.clone()]
                        .into_iter()
                        .chain(each.iter_var2.clone()),
                );
                [&mut each.accu_init, &mut each.loop_cond, &mut each.loop_step, &mut each.result]
                    .into_iter()
                    .try_for_each(|part| self.visit(part, KNOWN))?;
                self.bound.truncate(outside);
                Ok(())
            }
            Expr::Struct(_) => {
                bail!("the condition builds a protobuf message, which plangate does not support")
            }
            _ => Ok(()),
        }
    }

    /// `has(a.b.c)` becomes `a != null && has(a.b) && a.b != null && has(a.b.c) && a.b.c != null`.
    fn is_set(&mut self, select: SelectExpr) -> Result<IdedExpr> {
        let not_null = |value| {
            call(operators::NOT_EQUALS, vec![value, node(Expr::Literal(LiteralValue::Null))])
        };
        let mut parent_is_set = match &select.operand.expr {
            Expr::Select(parent) => node(Expr::Select(SelectExpr { test: true, ..parent.clone() })),
            _ => not_null((*select.operand).clone()),
        };
        let mut has_value =
            not_null(node(Expr::Select(SelectExpr { test: false, ..select.clone() })));
        let mut has_key = select;
        self.visit(&mut parent_is_set, KNOWN)?;
        self.visit(&mut has_value, KNOWN)?;
        self.operand(&mut has_key.operand, Some(&has_key.field))?;
        let has_key =
            call(operators::LOGICAL_AND, vec![parent_is_set, node(Expr::Select(has_key))]);
        Ok(call(operators::LOGICAL_AND, vec![has_key, has_value]))
    }
}
