//! Turns JSON that is known to be valid into values, in one pass. serde_json would round
//! numbers, or read each level again to keep their text.

use std::borrow::Cow;

use super::raw::Raw;
use super::value::{Value, compare_keys};

const MAX_DEPTH: usize = 100;
const USUAL_ENTRY_BYTES: usize = 20;

/// These errors have no detail, because serde's own message would quote the value.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("a value is not valid JSON")]
    Invalid,
    #[error("a value is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("a value has the same key twice")]
    RepeatedKey,
}

fn read<'a>(json: &Raw<'a>) -> Result<Value<'a>, ReadError> {
    let Some(text) = json.borrowed_text() else {
        let string: String = serde_json::from_str(json.text()).map_err(|_| ReadError::Invalid)?;
        return Ok(Value::String(string.into()));
    };
    let entries = Vec::with_capacity((text.len() / USUAL_ENTRY_BYTES).min(64));
    let mut reader = Reader { text, at: 0, items: Vec::new(), entries };
    reader.peek().and_then(|first| reader.value(first, 0))
}

impl<'a> Value<'a> {
    pub(super) fn read(raw: Option<&Raw<'a>>) -> anyhow::Result<Self> {
        Ok(raw.map_or(Ok(Self::Null), read)?)
    }

    /// The object or list that a string holds as JSON, as an IAM policy does.
    pub fn from_json_string(text: &'a str) -> Option<Self> {
        if !Self::may_be_json(text) {
            return None;
        }
        read(&sonic_rs::from_str(text).ok()?).ok()
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    /// The items and entries of every open list and map, so that each list and map is allocated once
    /// and at its final size.
    items: Vec<Value<'a>>,
    entries: Vec<(Cow<'a, str>, Value<'a>)>,
}

impl<'a> Reader<'a> {
    /// The first byte of the next value or closing bracket. The JSON is valid, so commas and colons can
    /// be skipped.
    #[inline(always)]
    fn peek(&mut self) -> Result<u8, ReadError> {
        loop {
            match *self.text.as_bytes().get(self.at).ok_or(ReadError::Invalid)? {
                0..=b' ' | b',' | b':' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    fn word(&mut self, word: &str, value: Value<'a>) -> Value<'a> {
        self.at += word.len();
        value
    }

    #[inline(always)]
    fn value(&mut self, first: u8, depth: usize) -> Result<Value<'a>, ReadError> {
        Ok(match first {
            _ if depth > MAX_DEPTH => return Err(ReadError::TooDeep),
            b'"' => Value::String(self.string()?),
            b'[' => Value::List(self.list(depth)?),
            b'{' => Value::Map(self.map(depth)?),
            b'n' => self.word("null", Value::Null),
            b't' => self.word("true", Value::Bool(true)),
            b'f' => self.word("false", Value::Bool(false)),
            _ => Value::Number(self.number()?),
        })
    }

    fn number(&mut self) -> Result<&'a str, ReadError> {
        let rest = self.text.get(self.at..).ok_or(ReadError::Invalid)?;
        let end = rest.bytes().position(|byte| matches!(byte, 0..=b' ' | b',' | b']' | b'}'));
        let number = &rest[..end.unwrap_or(rest.len())];
        self.at += number.len();
        Ok(number)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value<'a>>, ReadError> {
        let start = self.items.len();
        self.at += 1;
        while let first = self.peek()?
            && first != b']'
        {
            let item = self.value(first, depth + 1)?;
            self.items.push(item);
        }
        self.at += 1;
        Ok(self.items.split_off(start))
    }

    fn map(&mut self, depth: usize) -> Result<Vec<(Cow<'a, str>, Value<'a>)>, ReadError> {
        let start = self.entries.len();
        self.at += 1;
        while self.peek()? != b'}' {
            let (key, first) = (self.string()?, self.peek()?);
            let value = self.value(first, depth + 1)?;
            self.entries.push((key, value));
        }
        self.at += 1;
        let mut entries = match depth {
            0 => std::mem::take(&mut self.entries),
            _ => self.entries.split_off(start),
        };
        // The engines write keys in sorted order. Programs disagree on what a repeated key means.
        if !entries.is_sorted_by(|one, next| compare_keys(&one.0, &next.0).is_lt()) {
            entries.sort_by(|one, other| one.0.cmp(&other.0));
            if entries.windows(2).any(|pair| pair[0].0 == pair[1].0) {
                return Err(ReadError::RepeatedKey);
            }
        }
        Ok(entries)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Cow<'a, str>, ReadError> {
        let (start, end) = (self.at, self.quote_or_escape(self.at + 1)?);
        if self.text.as_bytes()[end] == b'\\' {
            return self.escaped_string();
        }
        self.at = end + 1;
        self.text.get(start + 1..end).map(Cow::Borrowed).ok_or(ReadError::Invalid)
    }

    fn quote_or_escape(&self, from: usize) -> Result<usize, ReadError> {
        let rest = self.text.as_bytes().get(from..).ok_or(ReadError::Invalid)?;
        Ok(from + memchr::memchr2(b'"', b'\\', rest).ok_or(ReadError::Invalid)?)
    }

    fn escaped_string(&mut self) -> Result<Cow<'a, str>, ReadError> {
        let rest = self.text.get(self.at..).ok_or(ReadError::Invalid)?;
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter();
        let string = strings.next().and_then(Result::ok).ok_or(ReadError::Invalid)?;
        self.at += strings.byte_offset();
        Ok(Cow::Owned(string))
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
            prop_assert_eq!(back(&read(&sonic_rs::from_str(&text).unwrap()).unwrap()), written);
        }
    }

    #[test]
    fn keys_may_come_in_any_order_but_not_twice() {
        let value = Value::from_json_string(r#"{"b": 3, "a": -2.50e3}"#).unwrap();
        assert_eq!(
            [value.get("a").scalar_text(), value.get("b").scalar_text()],
            [Some("-2.50e3"), Some("3")]
        );
        assert!(Value::from_json_string(r#"[{"b": 1, "a": 2, "b": 3}]"#).is_none());
    }
}
