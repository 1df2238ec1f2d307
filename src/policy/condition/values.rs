//! Converts a plan's values to CEL values. Integers become `int`, so that they work with integer literals.

use std::collections::HashMap;

use cel::ExecutionError;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelOptional, CelString,
    CelUInt, Kind, Type, UNKNOWN_TYPE,
};
use cel::common::value::{CowVal, Val};

use super::guard;
use crate::plan::Value;

type Boxed<'v> = Box<dyn Val + 'v>;

#[derive(Debug)]
struct Unknown;

impl Val for Unknown {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        static TYPE: Type = UNKNOWN_TYPE;
        &TYPE
    }

    fn clone_as_boxed<'v>(&self) -> Boxed<'v> {
        Box::new(Self)
    }
}

pub fn text(text: &str) -> Boxed<'_> {
    Box::new(CelString::from(text))
}

/// Keeps only the `wanted` entries of the outermost map. A secret keeps its real value.
pub fn from_value<'v>(value: &'v Value, wanted: &dyn Fn(&str) -> bool) -> Boxed<'v> {
    let child = |child| from_value(child, &|_| true);
    match value {
        Value::Sensitive(inner) => from_value(inner, wanted),
        Value::Null => Box::new(CelNull),
        Value::Unknown => Box::new(Unknown),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::Number(digits) => match (digits.parse::<i64>(), digits.parse::<u64>()) {
            (Ok(number), _) => Box::new(CelInt::from(number)),
            (_, Ok(number)) => Box::new(CelUInt::from(number)),
            _ => Box::new(CelDouble::from(digits.parse().unwrap_or(f64::NAN))),
        },
        Value::String(string) => text(string),
        Value::List(items) => Box::new(CelList::from(items.iter().map(child).collect::<Vec<_>>())),
        Value::Map(entries) => {
            let entries = entries.iter().filter(|(name, _)| wanted(name));
            let entries = entries.map(|(name, entry)| {
                (CelMapKey::String(CelString::from(name.as_ref())), child(entry))
            });
            Box::new(CelMap::from(entries.collect::<HashMap<_, _>>()))
        }
    }
}

/// The paths of the attributes and keys that pass `test`, such as `tags` and `tags.Name`.
pub fn paths<'v>(
    before: &Value<'v>,
    after: &Value<'v>,
    test: fn(&Value, &Value) -> bool,
) -> Boxed<'static> {
    let mut found: Vec<Boxed> = Vec::new();
    let mut open = vec![(String::new(), before, after)];
    while let Some((prefix, old, new)) = open.pop() {
        for (name, old, new) in
            old.unmarked().paired_entries(new.unmarked()).filter(|(_, old, new)| test(old, new))
        {
            found.push(Box::new(CelString::from(format!("{prefix}{name}"))));
            if *new.unmarked() == Value::Unknown {
                found.push(Box::new(CelString::from(format!("{prefix}{name}.*"))));
            }
            open.push((format!("{prefix}{name}."), old, new));
        }
    }
    Box::new(CelList::from(found))
}

/// Returns its argument, or fails if the argument is unknown.
pub fn open<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    unless_unknown(arguments, false)
}

/// Returns its argument, or fails if any part of the argument is unknown.
pub fn known<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    unless_unknown(arguments, true)
}

fn unless_unknown<'b, 'v>(
    mut arguments: Vec<CowVal<'b, 'v>>,
    deep: bool,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let argument = arguments.pop().filter(|argument| !is_unknown(argument.as_ref(), deep));
    argument.ok_or_else(|| ExecutionError::function_error(guard::KNOWN, ""))
}

fn is_unknown(value: &dyn Val, deep: bool) -> bool {
    let inside = |child: &Boxed| is_unknown(child.as_ref(), deep);
    value.get_type().kind() == Kind::Unknown
        || value
            .downcast_ref::<CelOptional>()
            .and_then(CelOptional::inner)
            .is_some_and(|inner| is_unknown(inner, deep))
        || (deep
            && value.downcast_ref::<CelList>().is_some_and(|list| list.inner().iter().any(inside)))
        || (deep
            && value.downcast_ref::<CelMap>().is_some_and(|map| map.inner().values().any(inside)))
}
