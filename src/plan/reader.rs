//! Turns JSON that serde has already found valid into values, in one pass. serde itself would round
//! numbers, or read each level again to keep their text.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use serde_json::value::RawValue;

use super::Value;

const MAX_DEPTH: usize = 100;
const USUAL_ENTRY_BYTES: usize = 20;

/// serde's own message would quote the value.
const INVALID: &str = "a value is not valid JSON";

pub fn read(json: &RawValue) -> Result<Value<'_>> {
    let entries = Vec::with_capacity((json.get().len() / USUAL_ENTRY_BYTES).min(64));
    Reader { rest: json.get(), items: Vec::new(), entries }.value(0)
}

struct Reader<'a> {
    rest: &'a str,
    /// Those of every list and map that is open, so that each is allocated once and at its size.
    items: Vec<Value<'a>>,
    entries: Vec<(Cow<'a, str>, Value<'a>)>,
}

impl<'a> Reader<'a> {
    /// The first byte of the next value or closing bracket. In valid JSON the separators tell nothing.
    fn peek(&mut self) -> Result<u8> {
        let start = self.rest.bytes().position(|byte| byte > b' ' && byte != b',' && byte != b':');
        self.take(start.context(INVALID)?)?;
        self.rest.bytes().next().context(INVALID)
    }

    fn take(&mut self, length: usize) -> Result<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length).context(INVALID)?;
        self.rest = rest;
        Ok(taken)
    }

    fn value(&mut self, depth: usize) -> Result<Value<'a>> {
        ensure!(
            depth <= MAX_DEPTH,
            "a value is nested deeper than the limit of {MAX_DEPTH} levels"
        );
        Ok(match self.peek()? {
            b'"' => Value::String(self.string()?),
            b'[' => Value::List(self.list(depth)?),
            b'{' => Value::Map(self.map(depth)?),
            b'n' => self.take("null".len()).map(|_| Value::Null)?,
            b't' => self.take("true".len()).map(|_| Value::Bool(true))?,
            b'f' => self.take("false".len()).map(|_| Value::Bool(false))?,
            _ => {
                let end = self.rest.bytes().position(|byte| byte <= b' ' || b",]}".contains(&byte));
                Value::Number(self.take(end.unwrap_or(self.rest.len()))?)
            }
        })
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value<'a>>> {
        let first = self.take(1).map(|_| self.items.len())?;
        while self.peek()? != b']' {
            let item = self.value(depth + 1)?;
            self.items.push(item);
        }
        self.take(1).map(|_| self.items.drain(first..).collect())
    }

    fn map(&mut self, depth: usize) -> Result<Vec<(Cow<'a, str>, Value<'a>)>> {
        let first = self.take(1).map(|_| self.entries.len())?;
        while self.peek()? != b'}' {
            let entry = (self.string()?, self.value(depth + 1)?);
            self.entries.push(entry);
        }
        let mut entries = match depth {
            0 => std::mem::take(&mut self.entries),
            _ => self.entries.drain(first..).collect(),
        };
        // The engines write them sorted. Of a key that comes twice, the last counts.
        if !entries.is_sorted_by(|one, next| one.0 < next.0) {
            entries.reverse();
            entries.sort_by(|one, other| one.0.cmp(&other.0));
            entries.dedup_by(|one, other| one.0 == other.0);
        }
        self.take(1).map(|_| entries)
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        let (bytes, mut end, mut has_escapes) = (self.rest.as_bytes(), 1, false);
        loop {
            end += bytes
                .get(end..)
                .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
                .context(INVALID)?;
            if bytes[end] == b'"' {
                break;
            }
            (end, has_escapes) = (end + 2, true);
        }
        let quoted = self.take(end + 1)?;
        Ok(match has_escapes {
            true => Cow::Owned(serde_json::from_str(quoted).ok().context(INVALID)?),
            false => Cow::Borrowed(&quoted[1..end]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::Value as Json;

    fn json() -> impl Strategy<Value = Json> {
        let text = r#"[a,:\]}"\\é\n ]{0,5}"#;
        let leaf = prop_oneof![
            Just(Json::Null),
            any::<bool>().prop_map(Json::from),
            any::<i64>().prop_map(Json::from),
            text.prop_map(Json::from)
        ];
        leaf.prop_recursive(4, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
                prop::collection::vec((text, inner), 0..4).prop_map(Json::from_iter),
            ]
        })
    }

    fn back(value: &Value) -> Json {
        match value {
            Value::Bool(flag) => Json::from(*flag),
            Value::Number(text) => text.parse().unwrap(),
            Value::String(text) => Json::from(text.as_ref()),
            Value::List(items) => items.iter().map(back).collect(),
            Value::Map(entries) => {
                entries.iter().map(|(key, _)| (key.to_string(), back(value.get(key)))).collect()
            }
            Value::Null | Value::Unknown | Value::Sensitive(_) => Json::Null,
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_reads_what_serde_wrote(written in json(), pretty: bool) {
            let text = if pretty { format!("{written:#}") } else { written.to_string() };
            prop_assert_eq!(back(&read(serde_json::from_str(&text).unwrap()).unwrap()), written);
        }
    }

    #[test]
    fn keys_may_come_in_any_order_and_twice() {
        let value =
            read(serde_json::from_str(r#"{"b": 1, "a": -2.50e3, "b": 3}"#).unwrap()).unwrap();
        assert_eq!(
            [value.get("a").scalar_text(), value.get("b").scalar_text()],
            [Some("-2.50e3"), Some("3")]
        );
    }
}
