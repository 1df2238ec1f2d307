//! Reads the outline of a plan, most of which is [`Raw`](super::raw::Raw) values. serde_json scans
//! each of those twice, and this scans it at most once.
//!
//! It knows only what plans need. serde_json reads any text that it gives up on, and words every error.

use std::borrow::Cow;

use serde::de::value::{CowStrDeserializer, Error};
use serde::de::{DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use super::{raw, syntax};

/// Of the lists and objects around a value. It bounds the recursion.
const MAX_DEPTH: u8 = 100;

pub fn from_str<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<T> {
    try_from_str(text).map_or_else(|| serde_json::from_str(text), Ok)
}

fn try_from_str<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    let mut cursor = Cursor { text, at: 0, depth: 0, last_skipped: "" };
    T::deserialize(&mut cursor).ok().filter(|_| cursor.peek().is_none())
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
    depth: u8,
    last_skipped: &'a str,
}

fn give_up() -> Error {
    Error::custom("left to serde_json")
}

impl<'a> Cursor<'a> {
    /// Moves to the next token, and returns its first byte.
    fn peek(&mut self) -> Option<u8> {
        self.at = syntax::skip_whitespace(self.text.as_bytes(), self.at);
        self.text.as_bytes().get(self.at).copied()
    }

    fn expect(&mut self, token: u8) -> Result<(), Error> {
        self.at = syntax::find_token(self.text.as_bytes(), self.at, token).ok_or_else(give_up)? + 1;
        Ok(())
    }

    fn string(&mut self) -> Result<Cow<'a, str>, Error> {
        let string = (self.peek() == Some(b'"')).then(|| syntax::read_string(self.text, self.at));
        let (string, end) = string.flatten().ok_or_else(give_up)?;
        self.at = end;
        Ok(string)
    }

    /// Returns the text of the value that it skips.
    fn skip(&mut self) -> Result<&'a str, Error> {
        let is_object = self.peek() == Some(b'{');
        let (start, rest) = (self.at, &self.text[self.at..]);
        // In most entries `after` repeats `before`, and comparing is much faster than scanning.
        if is_object && self.last_skipped.starts_with('{') && rest.starts_with(self.last_skipped) {
            self.at += self.last_skipped.len();
        } else {
            self.at = syntax::skip_value(self.text.as_bytes(), start).ok_or_else(give_up)?;
            self.last_skipped = &self.text[start..self.at];
        }
        Ok(self.last_skipped)
    }

    /// Lets `visit` read the list or the object that ends with `close`.
    fn nested<T>(
        &mut self,
        close: u8,
        visit: impl FnOnce(Members<'_, 'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.depth == MAX_DEPTH {
            return Err(give_up());
        }
        (self.at, self.depth) = (self.at + 1, self.depth + 1);
        let value = visit(Members { cursor: self, close, is_first: true })?;
        self.depth -= 1;
        self.expect(close).map(|()| value)
    }
}

impl<'a> Deserializer<'a> for &mut Cursor<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.peek() {
            Some(b'"') => match self.string()? {
                Cow::Borrowed(string) => visitor.visit_borrowed_str(string),
                Cow::Owned(string) => visitor.visit_string(string),
            },
            Some(b'{') => self.nested(b'}', |members| visitor.visit_map(members)),
            Some(b'[') => self.nested(b']', |members| visitor.visit_seq(members)),
            Some(b't' | b'f') => visitor.visit_bool(self.skip()? == "true"),
            _ => Err(give_up()),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.peek() {
            Some(b'n') => self.skip().and_then(|_| visitor.visit_none()),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(CowStrDeserializer::new(self.string()?))
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match name {
            raw::NAME => visitor.visit_borrowed_str(self.skip()?),
            _ => Err(give_up()),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.skip().and_then(|_| visitor.visit_unit())
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map struct identifier
    }
}

/// The items of a list, or the entries of an object.
struct Members<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    close: u8,
    is_first: bool,
}

impl Members<'_, '_> {
    fn has_next(&mut self) -> Result<bool, Error> {
        if self.cursor.peek() == Some(self.close) {
            return Ok(false);
        }
        if !std::mem::take(&mut self.is_first) {
            self.cursor.expect(b',')?;
        }
        Ok(true)
    }
}

impl<'a> SeqAccess<'a> for Members<'_, 'a> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'a>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        self.has_next()?.then(|| seed.deserialize(&mut *self.cursor)).transpose()
    }
}

impl<'a> MapAccess<'a> for Members<'_, 'a> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'a>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        self.has_next()?
            .then(|| seed.deserialize(CowStrDeserializer::new(self.cursor.string()?)))
            .transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value, Error> {
        self.cursor.expect(b':')?;
        seed.deserialize(&mut *self.cursor)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::plan::raw::Raw;
    use crate::plan::{Action, Reason};

    #[derive(PartialEq, Deserialize)]
    struct Entry<'a> {
        address: String,
        actions: Action,
        reason: Option<Reason>,
        errored: Option<bool>,
        #[serde(borrow)]
        values: Vec<Option<Raw<'a>>>,
    }

    const ENTRY: &str = r#" {"address": "a[\"é\"]", "other": [-1.5e3, {}], "actions": ["delete","create"],
        "reason": "new", "errored": false, "values": [{"a": [1]}, {"a": [1]}, null, 1, 10, "\u00e9"]} "#;

    #[test]
    fn it_reads_an_entry_without_serde_json() {
        let entry: Entry = try_from_str(ENTRY).unwrap();
        assert!(entry == serde_json::from_str(ENTRY).unwrap());
        assert_eq!(entry.values[1].map(Raw::text), Some(r#"{"a": [1]}"#));
    }

    #[test]
    fn serde_json_reads_what_it_gives_up_on() {
        let deep = format!("[{}{}]", "[".repeat(100_000), "]".repeat(100_000));
        assert_eq!(from_str::<Vec<Raw>>(&deep).unwrap()[0].text().len(), 200_000);
        assert_eq!(from_str::<Vec<u8>>("[1]").unwrap(), [1]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, ..crate::seeded() })]
        #[test]
        fn it_agrees_with_serde_json_on_a_damaged_entry(
            at in 0..ENTRY.len(), removed in 0..3_usize, added in r#"[\[\]{},:"\\ \n0e.n]{0,2}"#,
        ) {
            let [start, end] = [at, at + removed].map(|at| ENTRY.floor_char_boundary(at));
            let text = [&ENTRY[..start], &added, &ENTRY[end..]].concat();
            prop_assert!(try_from_str::<Entry>(&text) == serde_json::from_str(&text).ok(), "{text}");
        }
    }
}
