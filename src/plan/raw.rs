//! A value's JSON text, left unread until it is asked for.

use std::fmt;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::syntax;

/// Valid JSON.
#[derive(Clone, Copy, Eq)]
pub struct Raw<'a>(&'a str);

impl PartialEq for Raw<'_> {
    /// The two sides of an entry that does not change are one slice.
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0) || self.0 == other.0
    }
}

impl<'a> Raw<'a> {
    /// `None` unless all of `text` is one valid value.
    pub fn from_text(text: &'a str) -> Option<Self> {
        let json = text.as_bytes();
        let start = syntax::skip_whitespace(json, 0);
        let end = syntax::skip_value(json, start)?;
        (syntax::skip_whitespace(json, end) == json.len()).then(|| Self(&text[start..end]))
    }

    pub fn text(self) -> &'a str {
        self.0
    }
}

/// The name of the newtype by which [`Raw`] asks our own deserializer for a value's text.
pub const NAME: &str = "Raw";

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_newtype_struct(NAME, Text).map(Self)
    }
}

struct Text;

impl<'de> Visitor<'de> for Text {
    type Value = &'de str;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    /// Our own deserializer answers this way.
    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<&'de str, E> {
        Ok(text)
    }

    /// serde_json answers this way.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, json: D) -> Result<&'de str, D::Error> {
        <&RawValue>::deserialize(json).map(RawValue::get)
    }
}
