//! The engine says what is unknown and what is secret in trees beside a value, with `true` at each
//! such place. Here they become part of the value.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::value::RawValue;

use super::{Change, Plan, Value};

pub(super) fn read<'a>(
    value: Option<&'a RawValue>,
    unknown: Option<&'a RawValue>,
    sensitive: Option<&'a RawValue>,
) -> Result<Value<'a>> {
    let mut value = Value::read(value)?;
    add_unknown(&mut value, tree(unknown)?);
    add_sensitive(&mut value, &tree(sensitive)?);
    Ok(value)
}

fn marks_anything(tree: Option<&RawValue>) -> bool {
    tree.is_some_and(|tree| tree.get().contains("true"))
}

fn tree(raw: Option<&RawValue>) -> Result<Value<'_>> {
    Value::read(raw.filter(|_| marks_anything(raw)))
}

fn has_mark(tree: &Value) -> bool {
    *tree == Value::Bool(true) || tree.children().any(has_mark)
}

/// An unknown entry is missing from its map, and null in its list.
fn add_unknown<'a>(value: &mut Value<'a>, tree: Value<'a>) {
    match (value, tree) {
        (_, tree) if !has_mark(&tree) => {}
        (Value::Map(entries), Value::Map(marks)) => {
            let known = entries.len();
            for (key, mark) in marks {
                match entries[..known].binary_search_by(|(name, _)| name.cmp(&key)) {
                    Ok(index) => add_unknown(&mut entries[index].1, mark),
                    Err(_) if has_mark(&mark) => entries.push((key, Value::Unknown)),
                    Err(_) => {}
                }
            }
            entries.sort_by(|one, other| one.0.cmp(&other.0));
        }
        (Value::List(items), Value::List(marks)) => {
            items.resize(items.len().max(marks.len()), Value::Null);
            items.iter_mut().zip(marks).for_each(|(item, mark)| add_unknown(item, mark));
        }
        (value, _) => *value = Value::Unknown,
    }
}

/// Where the tree does not fit the value, all of the value is secret.
fn add_sensitive(value: &mut Value, tree: &Value) {
    match (value, tree) {
        (Value::Null | Value::Sensitive(_), _) => {}
        (_, tree) if !has_mark(tree) => {}
        (Value::Map(entries), Value::Map(_)) => {
            for (key, mark) in tree.entries().iter().filter(|(_, mark)| has_mark(mark)) {
                if let Ok(index) = entries.binary_search_by(|(name, _)| name.cmp(key)) {
                    add_sensitive(&mut entries[index].1, mark);
                }
            }
        }
        (Value::List(items), Value::List(marks)) => {
            items.iter_mut().zip(marks).for_each(|(item, mark)| add_sensitive(item, mark));
        }
        (value, _) => *value = Value::Sensitive(Box::new(std::mem::take(value))),
    }
}

fn texts(values: [Option<&RawValue>; 2]) -> [Option<&str>; 2] {
    values.map(|value| value.map(RawValue::get))
}

impl Change<'_> {
    /// Whether an attribute that forces the replacement has something unknown in it.
    pub fn is_forced_by_unknown(&self) -> Result<bool> {
        let unknown = tree(self.after_unknown)?;
        let attributes = self.replace_paths()?;
        let mut names = attributes.iter().filter_map(|path| path.first()?.as_str());
        Ok(names.any(|name| has_mark(unknown.get(name))))
    }
}

impl<'a> Plan<'a> {
    /// Calls `visit` with every value that has a secret in it, marked; with `unmarked_too`, with every
    /// value.
    pub fn each_value_with_secrets(
        &self,
        unmarked_too: bool,
        mut visit: impl FnMut(&Value<'a>),
    ) -> Result<()> {
        let mut visit_marked = |raw: Option<&'a RawValue>, trees: &[Option<&'a RawValue>]| {
            if unmarked_too || trees.iter().any(|tree| marks_anything(*tree)) {
                let mut value = Value::read(raw)?;
                for marks in trees {
                    add_sensitive(&mut value, &tree(*marks)?);
                }
                visit(&value);
            }
            anyhow::Ok(())
        };
        let resources = self
            .resources
            .iter()
            .map(|one| &one.change)
            .chain(self.drift.iter().map(|one| &one.change));
        for change in resources.chain(self.outputs.iter().map(|(_, change)| change)) {
            let Change { before, after, before_sensitive, after_sensitive, .. } = *change;
            // A place that is secret on one side held a secret on the other side too.
            visit_marked(before, &[before_sensitive, after_sensitive])?;
            if after.map(RawValue::get) != before.map(RawValue::get) {
                visit_marked(after, &[before_sensitive, after_sensitive])?;
            }
        }
        for invocation in &self.invocations {
            visit_marked(invocation.config_values, &[invocation.config_sensitive])?;
        }
        let marked =
            self.resources.iter().filter(|one| marks_anything(one.change.before_sensitive));
        let visited: HashMap<_, _> = marked
            .map(|one| (&*one.address, texts([one.change.before, one.change.before_sensitive])))
            .collect();
        for resource in self.prior_state.resources() {
            let state = [resource.values, resource.sensitive_values];
            if visited.get(&*resource.address) != Some(&texts(state)) {
                visit_marked(resource.values, &[resource.sensitive_values])?;
            }
        }
        let mut declared = self.configuration.sensitive_values(&Value::read(self.variables)?)?;
        declared.extend(self.prior_state.sensitive_outputs()?);
        declared.into_iter().for_each(|value| visit(&Value::Sensitive(Box::new(value))));
        Ok(())
    }
}
