//! Attribute values. Numbers keep their text, so they are compared and shown exactly.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 100;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    List(Vec<Value<'a>>),
    /// Sorted by key.
    Map(Vec<(Cow<'a, str>, Value<'a>)>),
}

/// `Cow` borrows only as a field.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Value<'a> {
    pub(super) fn read(raw: Option<&'a RawValue>) -> Result<Self> {
        raw.map_or(Ok(Self::Null), |raw| Self::nested(raw.get(), 0))
    }

    fn nested(json: &'a str, depth: usize) -> Result<Self> {
        ensure!(
            depth <= MAX_DEPTH,
            "a value is nested deeper than the limit of {MAX_DEPTH} levels"
        );
        let child = |raw: &'a RawValue| Self::nested(raw.get(), depth + 1);
        Ok(match json.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(b't') => Self::Bool(true),
            Some(b'f') => Self::Bool(false),
            Some(b'"') => Self::String(parse::<Text>(json)?.0),
            Some(b'[') => {
                Self::List(parse::<Vec<_>>(json)?.into_iter().map(child).collect::<Result<_>>()?)
            }
            Some(b'{') => {
                let entries = parse::<BTreeMap<Text, _>>(json)?.into_iter();
                Self::Map(
                    entries.map(|(key, raw)| Ok((key.0, child(raw)?))).collect::<Result<_>>()?,
                )
            }
            _ => Self::Number(json),
        })
    }

    /// The entry of a map; null when there is none.
    pub fn get(&self, key: &str) -> &Self {
        let Self::Map(entries) = self else { return &Value::Null };
        let found = entries.binary_search_by(|(name, _)| name.as_ref().cmp(key));
        found.map_or(&Value::Null, |index| &entries[index].1)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(super) fn into_items(self) -> Vec<Self> {
        if let Self::List(items) = self { items } else { Vec::new() }
    }
}

/// serde's own message would quote the value.
fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| anyhow!("a value is not valid JSON"))
}
