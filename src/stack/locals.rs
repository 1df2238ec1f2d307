//! Reads the texts of locals from the code, since a plan does not hold their values.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use hcl_edit::expr::Expression;

use super::Module;
use super::literals::texts;

/// Each reference, such as `local.db.login`, comes with the names of the module calls that lead
/// from the root module in `dir` to its code. Modules from elsewhere are not read.
pub fn texts_of(dir: &Path, references: &[(Vec<String>, String)]) -> Vec<String> {
    let (mut modules, mut found) = (HashMap::new(), Vec::new());
    for (calls, reference) in references {
        let place = calls.iter().try_fold(dir.to_owned(), |dir, call| {
            Some(dir.join(module_in(&mut modules, &dir).local_source(call)?))
        });
        let module = place.map(|dir| module_in(&mut modules, &dir));
        found.extend(module.and_then(|module| resolved(module, reference)).iter().flat_map(texts));
    }
    found
}

fn module_in<'m>(modules: &'m mut HashMap<PathBuf, Module>, dir: &Path) -> &'m Module {
    modules.entry(dir.to_owned()).or_insert_with(|| Module::read(dir))
}

/// The literal that a reference stands for, through other locals. The texts in a function call or
/// a template are only ingredients, such as a file's name, so they do not count.
fn resolved(module: &Module, reference: &str) -> Option<Expression> {
    let (mut reference, mut seen) = (reference.to_owned(), HashSet::new());
    while seen.insert(reference.clone()) {
        let mut steps = reference.strip_prefix("local.")?.split(['.', '[']).map(bare);
        let code = module.texts.get(&format!("local {}", steps.next()?))?;
        let mut value: Expression = format!("({}\n)", code.trim()).parse().ok()?;
        value = value.as_parenthesis()?.inner().clone();
        for step in steps {
            let entry = value.as_object()?.iter().find(|(key, _)| {
                key.as_ident()
                    .map(|name| name.as_str())
                    .or(key.as_expr().and_then(Expression::as_str))
                    == Some(step)
            });
            value = entry?.1.expr().clone();
        }
        match value {
            Expression::Traversal(_) => reference = value.to_string().trim().to_owned(),
            Expression::FuncCall(_) | Expression::StringTemplate(_) => return None,
            _ => return Some(value),
        }
    }
    None
}

fn bare(step: &str) -> &str {
    step.trim_matches(['"', ']'])
}
