//! A value's JSON text, left unread until it is asked for. Most of a plan is never read.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use sonic_rs::LazyValue;

/// Valid JSON. It borrows from the plan's text, except for a string with escapes, which sonic-rs
/// copies. serde_json cannot deserialize it.
#[derive(PartialEq, Eq)]
pub struct Raw<'a>(Cow<'a, str>);

impl<'a> Raw<'a> {
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The text of an object or a list is always borrowed.
    pub fn borrowed_text(&self) -> Option<&'a str> {
        match self.0 {
            Cow::Borrowed(text) => Some(text),
            Cow::Owned(_) => None,
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        LazyValue::deserialize(json).map(|value| Self(value.as_raw_cow()))
    }
}
