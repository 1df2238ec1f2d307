//! The engine says what is unknown and what is secret in trees beside a value, with `true` at each
//! such place. Here they become part of the value.

use std::sync::LazyLock;

use anyhow::Result;
use foldhash::HashMap;
use memchr::memmem::Finder;

use super::raw::Raw;
use super::value::compare_keys;
use super::{Change, Plan, Value};

pub(super) fn read<'a>(
    value: Option<&Raw<'a>>,
    unknown: Option<&Raw<'a>>,
    sensitive: Option<&Raw<'a>>,
) -> Result<Value<'a>> {
    let mut value = Value::read(value)?;
    add_unknown(&mut value, tree(unknown)?);
    add_sensitive(&mut value, &tree(sensitive)?);
    Ok(value)
}

fn marks_anything(tree: Option<&Raw>) -> bool {
    static TRUE: LazyLock<Finder> = LazyLock::new(|| Finder::new("true"));
    tree.is_some_and(|tree| TRUE.find(tree.text().as_bytes()).is_some())
}

fn tree<'a>(raw: Option<&Raw<'a>>) -> Result<Value<'a>> {
    Value::read(raw.filter(|_| marks_anything(raw)))
}

fn has_mark(tree: &Value) -> bool {
    match tree {
        Value::List(items) => items.iter().any(has_mark),
        Value::Map(entries) => entries.iter().any(|(_, entry)| has_mark(entry)),
        leaf => matches!(leaf, Value::Bool(true)),
    }
}

/// An unknown entry is missing from its map, and null in its list.
fn add_unknown<'a>(value: &mut Value<'a>, tree: Value<'a>) {
    match (value, tree) {
        (_, tree) if !has_mark(&tree) => {}
        (Value::Map(entries), Value::Map(marks)) => {
            let room = Vec::with_capacity(entries.len() + marks.len());
            let mut known = std::mem::replace(entries, room).into_iter().peekable();
            for (key, mark) in marks.into_iter().filter(|(_, mark)| has_mark(mark)) {
                entries.extend(std::iter::from_fn(|| {
                    known.next_if(|(name, _)| compare_keys(name, &key).is_lt())
                }));
                let mut entry =
                    known.next_if(|(name, _)| *name == key).map_or(Value::Null, |(_, entry)| entry);
                add_unknown(&mut entry, mark);
                entries.push((key, entry));
            }
            entries.extend(known);
        }
        (Value::List(items), Value::List(marks)) => {
            items.resize(items.len().max(marks.len()), Value::Null);
            items.iter_mut().zip(marks).for_each(|(item, mark)| add_unknown(item, mark));
        }
        (value, _) => *value = Value::Unknown,
    }
}

/// If the tree of marks does not match the value's shape, the whole value is secret.
fn add_sensitive(value: &mut Value, tree: &Value) {
    match (value, tree) {
        (Value::Null | Value::Sensitive(_), _) => {}
        (_, tree) if !has_mark(tree) => {}
        (Value::Map(entries), Value::Map(_)) => {
            for (key, mark) in tree.entries().iter().filter(|(_, mark)| has_mark(mark)) {
                if let Ok(index) = entries.binary_search_by(|(name, _)| compare_keys(name, key)) {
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

fn distinct<T: PartialEq>(pair: &[T; 2]) -> &[T] {
    if pair[0] == pair[1] { &pair[..1] } else { pair }
}

impl Change<'_> {
    /// Whether an attribute that forces the replacement has something unknown in it.
    pub fn is_forced_by_unknown(&self) -> Result<bool> {
        let unknown = tree(self.after_unknown.as_ref())?;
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
        let mut visit_marked = |values: &[Option<&Raw<'a>>], trees: &[Option<&Raw<'a>>]| {
            let trees = trees.iter().copied().filter(|tree| marks_anything(*tree));
            let trees = trees.map(Value::read).collect::<Result<Vec<_>>>()?;
            for raw in values.iter().filter(|_| unmarked_too || !trees.is_empty()) {
                let mut value = Value::read(*raw)?;
                trees.iter().for_each(|marks| add_sensitive(&mut value, marks));
                visit(&value);
            }
            anyhow::Ok(!trees.is_empty())
        };
        let mut visited = HashMap::default();
        let resources = self.resources.iter().map(|one| (Some(&*one.address), &one.change));
        let others = self.drift.iter().map(|one| &one.change);
        let others = others.chain(self.outputs.iter().map(|(_, change)| change));
        for (address, change) in resources.chain(others.map(|change| (None, change))) {
            let [before, after] = [&change.before, &change.after].map(Option::as_ref);
            let [before_sensitive, after_sensitive] =
                [&change.before_sensitive, &change.after_sensitive].map(Option::as_ref);
            if !(unmarked_too
                || marks_anything(before_sensitive)
                || marks_anything(after_sensitive))
            {
                continue;
            }
            // A place that is secret on one side held a secret on the other side too.
            if visit_marked(
                distinct(&[before, after]),
                distinct(&[before_sensitive, after_sensitive]),
            )? {
                visited.extend(address.map(|address| (address, [before, before_sensitive])));
            }
        }
        for invocation in &self.invocations {
            visit_marked(
                &[invocation.config_values.as_ref()],
                &[invocation.config_sensitive.as_ref()],
            )?;
        }
        for resource in self.prior_state.resources() {
            let state = [resource.values.as_ref(), resource.sensitive_values.as_ref()];
            if (unmarked_too || marks_anything(resource.sensitive_values.as_ref()))
                && visited.get(&*resource.address) != Some(&state)
            {
                visit_marked(&[resource.values.as_ref()], &[resource.sensitive_values.as_ref()])?;
            }
        }
        let mut declared =
            self.configuration.sensitive_values(&Value::read(self.variables.as_ref())?)?;
        declared.extend(self.prior_state.sensitive_outputs()?);
        declared.into_iter().for_each(|value| visit(&Value::Sensitive(Box::new(value))));
        Ok(())
    }
}
