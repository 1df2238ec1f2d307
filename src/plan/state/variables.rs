//! The values that a plan was given for its root variables.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::outputs::texts;
use crate::plan::raw::Raw;
use crate::plan::{Plan, Value};

/// The system refuses to start a program with a variable of twice this length.
const LONGEST_IN_ENVIRONMENT: usize = 64 * 1024;

#[derive(Deserialize)]
struct Variable<'a> {
    #[serde(borrow)]
    value: Option<Raw<'a>>,
}

impl Plan<'_> {
    /// The strings and numbers in the root variables that `is_wanted` names.
    pub fn texts_of_variables(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let variables = Value::read(self.variables.as_ref())?;
        let wanted = variables.entries().iter().filter(|(name, _)| is_wanted(name));
        Ok(wanted.flat_map(|(_, variable)| texts(variable.get("value"))).collect())
    }

    /// Each value as `TF_VAR_*` would give it: a string as it is, and anything else as JSON.
    pub fn variables_for_environment(&self) -> BTreeMap<String, String> {
        let variables: Option<BTreeMap<String, Variable>> =
            self.variables.as_ref().and_then(|raw| sonic_rs::from_str(raw.text()).ok());
        let given = variables.into_iter().flatten().filter_map(|(name, variable)| {
            let json = variable.value.as_ref()?.text();
            let text = serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
            (text.len() <= LONGEST_IN_ENVIRONMENT && !text.contains('\0')).then_some((name, text))
        });
        given.collect()
    }
}
