//! The secrets that are known without a plan, from the configuration and the environment.

use regex::Regex;
use wildmatch::WildMatch;

use crate::plan::Value;

#[derive(Clone, Default)]
pub struct Secrets {
    pub values: Vec<String>,
    pub patterns: Vec<Regex>,
    pub attributes: Vec<WildMatch>,
}

impl Secrets {
    pub(super) fn names(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|pattern| pattern.matches(attribute))
    }

    /// JSON in a string may have keys that `attributes` names.
    pub(super) fn document_in<'t>(&self, text: &'t str) -> Option<Value<'t>> {
        if self.attributes.is_empty() { None } else { Value::from_json_string(text) }
    }
}
