//! A string that holds JSON is shown field by field, or as one text. Each way can miss a secret
//! that the other finds.

use std::ops::Range;

use super::{Claim, Redactor, replaced};
use crate::plan::Value;

/// Replaces a hidden part. It is valid JSON both inside a string and in place of a value.
const STAND_IN: &str = "null";

impl Redactor<'_> {
    /// Parses `text` as JSON. Returns `None` if a secret spans the JSON's own syntax, and so would not
    /// be found in any one field.
    pub fn document<'t>(&self, text: &'t str) -> Option<Value<'t>> {
        let is_in_one_field = |span: &Range<usize>| {
            let secret = &text[span.clone()];
            let is_found_unescaped = || {
                serde_json::from_str::<String>(&format!("\"{secret}\""))
                    .is_ok_and(|field| self.find(&field).first() == Some(&(0..field.len())))
            };
            !secret.contains([',', '[', '{'])
                && (!secret.contains(['"', '\\']) || is_found_unescaped())
        };
        let document = Value::from_json_string(text).filter(|_| !self.hides_all)?;
        // Each field is searched in full when it is shown.
        let copies = self.finder.find_copies(text);
        if !copies.is_empty() && self.for_digests().finder.find_copies(text) != copies {
            self.count_inference();
        }
        copies.iter().all(is_in_one_field).then_some(document)
    }

    /// Whether a field of the JSON in `text` has a secret outside the `hidden` ranges. That happens
    /// with a short secret, or with unusual escapes.
    pub(super) fn shows_in_a_field(&self, text: &str, hidden: &[Range<usize>]) -> bool {
        Value::from_json_string(text).is_some()
            && Value::from_json_string(&replaced(text, hidden, STAND_IN))
                .is_none_or(|rest| self.has_secret_field(&rest))
    }

    fn has_secret_field(&self, value: &Value) -> bool {
        let mut texts =
            value.entries().iter().map(|(key, _)| key.as_ref()).chain(value.scalar_text());
        texts.any(|text| self.spans(text).into_iter().any(|span| text[span] != *STAND_IN))
            || value.entries().iter().any(|(name, entry)| {
                self.infers() && self.is_credential(Claim::for_entry(value, name, None), entry)
            })
            || value.children().any(|child| self.has_secret_field(child))
    }
}
