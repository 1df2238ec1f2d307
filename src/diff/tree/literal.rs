//! Writes a value on one line, as code would, without its secrets.

use std::borrow::Cow;

use compact_str::CompactString;

use super::Differ;
use crate::plan::Value;
use crate::report::{SENSITIVE, UNKNOWN};

impl Differ<'_> {
    pub fn literal(self, value: &Value) -> String {
        self.compact(value).into()
    }

    /// Like [`Self::literal`]. Most literals are short, and so need no allocation.
    pub(super) fn compact(self, value: &Value) -> CompactString {
        let joined = |parts: Vec<String>| parts.join(", ");
        match value {
            Value::Sensitive(_) => SENSITIVE.into(),
            _ if self.redactor.is_credential(self.claim, value) => SENSITIVE.into(),
            Value::Unknown => UNKNOWN.into(),
            Value::Null => "null".into(),
            Value::Bool(flag) => if *flag { "true" } else { "false" }.into(),
            Value::Number(text) if self.redactor.holds_secret(text) => SENSITIVE.into(),
            Value::Number(text) => (*text).into(),
            Value::String(text) => match self.redactor.value(text) {
                shown if shown == SENSITIVE => SENSITIVE.into(),
                shown if shown.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') => {
                    serde_json::to_string(&shown).unwrap_or_default().into()
                }
                shown => {
                    let mut quoted = CompactString::with_capacity(shown.len() + 2);
                    quoted.push('"');
                    quoted.push_str(&shown);
                    quoted.push('"');
                    quoted
                }
            },
            Value::List(items) if items.is_empty() => "[]".into(),
            Value::Map(entries) if entries.is_empty() => "{}".into(),
            Value::List(items) => {
                let item = |(at, item)| {
                    Self { claim: self.claim_on_item(items, at), ..self }.literal(item)
                };
                format!("[{}]", joined(items.iter().enumerate().map(item).collect())).into()
            }
            Value::Map(entries) => {
                let entry = |(name, entry): &(Cow<str>, Value)| {
                    let shown = match self.redactor.is_configured_attribute(name) {
                        true => SENSITIVE.to_owned(),
                        false => self.within(&[(value, entry)], name).literal(entry),
                    };
                    format!("{} = {shown}", self.redactor.key(name))
                };
                format!("{{{}}}", joined(entries.iter().map(entry).collect())).into()
            }
        }
    }
}
