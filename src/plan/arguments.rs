//! Follows what the code gives to the sensitive variables of modules. The engine marks such a value
//! only inside the module, and not where the calling code uses it too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashMap;

use super::context::Module;
use super::{Plan, Value};
use crate::address;

/// A reference such as `local.login`, and whether it is the only one in its expression.
type References = BTreeMap<String, bool>;

#[derive(Default)]
pub struct SensitiveArguments<'a> {
    /// The arguments whose values the plan holds: constants and variables.
    pub values: Vec<Value<'a>>,
    /// The references to locals, each with the names of the module calls that lead to its code.
    pub locals: Vec<(Vec<String>, String)>,
    /// Where the arguments are used, by the address of a block or an output.
    uses: HashMap<String, Vec<Use>>,
}

/// An attribute that holds an argument.
struct Use {
    /// The names of blocks and of the attribute, without indexes.
    path: Vec<String>,
    /// As far as the plan shows, the attribute holds nothing but the argument.
    is_argument: bool,
}

impl<'a> Plan<'a> {
    pub fn sensitive_arguments(&self) -> Result<SensitiveArguments<'a>> {
        let (mut found, root) = (SensitiveArguments::default(), &self.configuration.root_module);
        let variables = found.follow_up(root, &[])?;
        if !variables.is_empty() {
            let given = Value::read(self.variables.as_ref())?;
            found.values.extend(variables.iter().map(|name| given.get(name).get("value").clone()));
        }
        Ok(found)
    }

    /// Calls `visit` with each value that holds an argument, and with whether the value is exactly the
    /// argument.
    pub fn each_use(
        &self,
        arguments: &SensitiveArguments,
        mut visit: impl FnMut(&Value, bool),
    ) -> Result<()> {
        if arguments.uses.is_empty() {
            return Ok(());
        }
        let resources =
            self.resources.iter().map(|one| (address::block(&one.address), &one.change));
        let outputs = self.outputs.iter().map(|(name, change)| (format!("output.{name}"), change));
        for (block, change) in resources.chain(outputs) {
            let Some(uses) = arguments.uses.get(&block) else { continue };
            let after = change.after()?;
            for one in uses {
                each_at(&after, &one.path, &mut |value| visit(value, one.is_argument));
            }
        }
        Ok(())
    }
}

impl<'a> SensitiveArguments<'a> {
    /// Returns the variables of `module` that it passes on to a sensitive variable.
    fn follow_up(&mut self, module: &Module<'a>, calls: &[String]) -> Result<BTreeSet<String>> {
        let mut references = References::new();
        for (name, call) in &module.module_calls {
            let mut secret = self.follow_up(&call.module, &with(calls, name))?;
            let sensitive = call.module.variables.iter().filter(|(_, variable)| variable.sensitive);
            secret.extend(sensitive.map(|(name, _)| name.clone()));
            let given = Value::read(call.expressions.as_ref().filter(|_| !secret.is_empty()))?;
            for argument in secret.iter().map(|variable| given.get(variable)) {
                self.values.push(argument.get("constant_value").clone());
                let named = references_in(argument);
                for reference in &named {
                    *references.entry((*reference).to_owned()).or_default() |= named.len() == 1;
                }
            }
        }
        let mut variables = BTreeSet::new();
        for reference in references.keys() {
            match reference.split(['.', '[']).collect::<Vec<_>>()[..] {
                ["var", name] => drop(variables.insert(name.to_owned())),
                ["local", ..] => self.locals.push((calls.to_vec(), reference.clone())),
                ["var" | "module" | "each" | "data" | "path", ..] => {}
                // An attribute that identifies an object is not a secret.
                [kind, name, attribute] if !["id", "arn", "name"].contains(&attribute) => {
                    let block = format!("{}{kind}.{name}", prefix(calls));
                    let source = Use { path: vec![attribute.to_owned()], is_argument: false };
                    self.uses.entry(block).or_default().push(source);
                }
                _ => {}
            }
        }
        // The plan holds the value of a whole variable, so its uses need not be followed.
        references.retain(|reference, _| {
            reference.starts_with("local.")
                || reference.starts_with("var.") && reference.matches(['.', '[']).count() > 1
        });
        self.follow_down(module, calls, &references)?;
        Ok(variables)
    }

    /// Finds where the module, and those that it calls, use one of `secrets`.
    fn follow_down(
        &mut self,
        module: &Module,
        calls: &[String],
        secrets: &References,
    ) -> Result<()> {
        if secrets.is_empty() {
            return Ok(());
        }
        for block in &module.resources {
            let address = format!("{}{}", prefix(calls), block.address);
            for (name, expression) in &block.expressions {
                let expression = Value::read(Some(expression))?;
                self.add_uses(&address, vec![name.clone()], &expression, secrets);
            }
        }
        for (name, output) in
            Value::read(module.outputs.as_ref().filter(|_| calls.is_empty()))?.entries()
        {
            self.add_uses(&format!("output.{name}"), Vec::new(), output.get("expression"), secrets);
        }
        for (name, call) in &module.module_calls {
            let given = Value::read(call.expressions.as_ref())?;
            let inner = given.entries().iter().filter_map(|(variable, argument)| {
                Some((format!("var.{variable}"), use_in(argument, secrets)?))
            });
            self.follow_down(&call.module, &with(calls, name), &inner.collect())?;
        }
        Ok(())
    }

    fn add_uses(
        &mut self,
        block: &str,
        path: Vec<String>,
        expression: &Value,
        secrets: &References,
    ) {
        for nested in expression.items() {
            self.add_uses(block, path.clone(), nested, secrets);
        }
        let is_expression = |key: &str| matches!(key, "references" | "constant_value");
        for (name, nested) in expression.entries().iter().filter(|(key, _)| !is_expression(key)) {
            self.add_uses(block, with(&path, name), nested, secrets);
        }
        if let Some(is_argument) = use_in(expression, secrets) {
            self.uses.entry(block.to_owned()).or_default().push(Use { path, is_argument });
        }
    }
}

/// `None` if the expression uses none of `secrets`, and true if it uses nothing else.
fn use_in(expression: &Value, secrets: &References) -> Option<bool> {
    let all = expression.get("references").items().iter().filter_map(Value::as_str);
    let is_alone = all.filter_map(|reference| secrets.get(reference)).max()?;
    Some(*is_alone && references_in(expression).len() == 1)
}

/// After `local.a.b`, the engine also lists `local.a`. That is left out here.
fn references_in<'v>(expression: &'v Value) -> Vec<&'v str> {
    let mut all: Vec<_> =
        expression.get("references").items().iter().filter_map(Value::as_str).collect();
    all.dedup_by(|next, kept| {
        kept.strip_prefix(*next).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    });
    all
}

fn with(names: &[String], last: &str) -> Vec<String> {
    names.iter().cloned().chain([last.to_owned()]).collect()
}

fn prefix(calls: &[String]) -> String {
    calls.iter().map(|name| format!("module.{name}.")).collect()
}

fn each_at(value: &Value, path: &[String], visit: &mut impl FnMut(&Value)) {
    match (value, path) {
        (_, []) => visit(value),
        (Value::List(blocks), _) => blocks.iter().for_each(|block| each_at(block, path, visit)),
        (_, [name, rest @ ..]) => each_at(value.get(name), rest, visit),
    }
}
