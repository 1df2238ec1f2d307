//! A value's JSON text, left unread until it is asked for.

use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Valid JSON. serde_json's `RawValue` is the same, but scans each value a second time, which takes a
/// tenth of a large plan's time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Raw<'a>(&'a str);

/// The name by which `RawValue` asks serde_json for the text.
const ASK_FOR_TEXT: &str = "$serde_json::private::RawValue";

impl<'a> Raw<'a> {
    pub fn text(self) -> &'a str {
        self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_newtype_struct(ASK_FOR_TEXT, Text).map(Self)
    }
}

struct Text;

impl<'de> Visitor<'de> for Text {
    type Value = &'de str;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut answer: A) -> Result<&'de str, A::Error> {
        let entry = answer.next_entry::<IgnoredAny, _>()?;
        entry.map(|(_, text)| text).ok_or_else(|| Error::invalid_length(0, &self))
    }

    /// The name is not public. A serde_json that does not know it comes here, and is only slower.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, json: D) -> Result<&'de str, D::Error> {
        <&RawValue>::deserialize(json).map(RawValue::get)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_the_values_own_text_whether_or_not_serde_json_knows_the_name() {
        for name in [ASK_FOR_TEXT, "another"] {
            let read = |text| {
                serde_json::Deserializer::from_str(text).deserialize_newtype_struct(name, Text).ok()
            };
            for valid in [r#"{"a": [1.50, "\n"]}"#, r#""text""#, "null", "{}"] {
                assert_eq!(read(valid), Some(valid));
            }
            for broken in [r#"{"a": [1}"#, r#"{"a" 1}"#, r#""\x""#, "nul", ""] {
                assert_eq!(read(broken), None);
            }
        }
    }
}
