//! Replacements for the CEL operators that would answer "false" to a comparison that makes no sense.
//! These fail instead.

use std::cell::RefCell;
use std::collections::HashMap;

use cel::ExecutionError;
use cel::common::types::{CelBool, CelList, CelString, Kind};
use cel::common::value::{CowVal, Val};
use regex::Regex;

pub const EQUALS: &str = "@equals";
pub const WITHIN: &str = "@within";
pub const HAS_PATH: &str = "@has_path";
pub const MATCHES: &str = "@matches";

type Answer<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

fn answer<'b, 'v>(
    arguments: &[CowVal],
    decide: impl Fn(&dyn Val, &dyn Val) -> Option<bool>,
) -> Answer<'b, 'v> {
    let decided =
        if let [left, right] = arguments { decide(left.as_ref(), right.as_ref()) } else { None };
    decided
        .map(|flag| CowVal::owned(CelBool::from(flag)))
        .ok_or_else(|| ExecutionError::function_error(EQUALS, ""))
}

/// `"22"` and `22` are not comparable, and neither are `"true"` and `true`.
fn are_comparable(one: &dyn Val, other: &dyn Val) -> bool {
    let family = |value: &dyn Val| match value.get_type().kind() {
        Kind::Int | Kind::UInt => Kind::Double,
        kind => kind,
    };
    family(one) == family(other)
        || [one, other].iter().any(|value| family(*value) == Kind::NullType)
}

fn text(value: &dyn Val) -> Option<&str> {
    value.downcast_ref::<CelString>().map(CelString::inner)
}

pub fn equals<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    answer(&arguments, |left, right| are_comparable(left, right).then(|| left.equals(right)))
}

pub fn within<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    answer(&arguments, |item, all| {
        let items = all.downcast_ref::<CelList>().map(CelList::inner).unwrap_or_default();
        let fits =
            items.is_empty() || items.iter().any(|other| are_comparable(item, other.as_ref()));
        all.as_container()?.contains(item).ok().filter(|_| fits)
    })
}

/// `tags.*` stands for every key of a map that is unknown as a whole.
pub fn has_path<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    answer(&arguments, |path, all| {
        let (path, all) = (text(path)?, all.downcast_ref::<CelList>()?.inner());
        let covers = |known: &str| {
            known == path || (known.ends_with(".*") && path.starts_with(&known[..known.len() - 1]))
        };
        Some(all.iter().filter_map(|known| text(known.as_ref())).any(covers))
    })
}

/// CEL's own `matches` compiles the pattern on every call.
pub fn matches<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Regex>> = RefCell::default());
    answer(&arguments, |value, pattern| {
        let (value, pattern) = (text(value)?, text(pattern)?);
        COMPILED.with_borrow_mut(|compiled| {
            if !compiled.contains_key(pattern) {
                compiled.insert(pattern.to_owned(), Regex::new(pattern).ok()?);
            }
            Some(compiled[pattern].is_match(value))
        })
    })
}
