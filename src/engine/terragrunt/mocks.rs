//! Whether a unit gets `mock_outputs` in place of a dependency's outputs. That is decided by
//! comparing the mocks with the real outputs, since Terragrunt's warning is often missing or wrong.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

pub type Outputs = BTreeMap<String, Value>;

#[derive(Clone, PartialEq, Deserialize)]
pub struct Dependency {
    pub name: String,
    pub config_path: Option<String>,
    enabled: Option<bool>,
    skip: Option<bool>,
    mock_outputs: Option<Outputs>,
    mock_outputs_merge_strategy_with_state: Option<String>,
    mock_outputs_merge_with_state: Option<bool>,
}

impl Dependency {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    pub fn fetches_outputs(&self) -> bool {
        self.is_enabled() && self.skip != Some(true)
    }

    pub fn mock_strings(&self) -> Vec<&str> {
        self.mock_outputs.iter().flat_map(BTreeMap::values).flat_map(strings).collect()
    }

    /// The names of the outputs that mocks stand in for, given those that Terragrunt has fetched.
    pub fn mocked(&self, real: &Outputs) -> Vec<&str> {
        let by_old_setting =
            (self.mock_outputs_merge_with_state == Some(true)).then_some("shallow");
        let strategy = self.mock_outputs_merge_strategy_with_state.as_deref().or(by_old_setting);
        let stands_in = |name: &String, mock: &Value| match (strategy, real.get(name)) {
            (None | Some("no_merge"), _) => real.is_empty(),
            (Some(_), None) => true,
            (Some(strategy), Some(real)) => strategy == "deep_map_only" && fills_a_gap(mock, real),
        };
        let mocks = self.mock_outputs.iter().flatten();
        mocks.filter(|(name, mock)| stands_in(name, mock)).map(|(name, _)| name.as_str()).collect()
    }
}

fn strings(value: &Value) -> Vec<&str> {
    let entries = value.as_object().into_iter().flat_map(|entries| entries.values());
    let children = entries.chain(value.as_array().into_iter().flatten());
    children.flat_map(strings).chain(value.as_str()).collect()
}

fn fills_a_gap(mock: &Value, real: &Value) -> bool {
    let mut entries = mock.as_object().into_iter().flatten();
    entries.any(|(key, mock)| real.get(key).is_none_or(|real| fills_a_gap(mock, real)))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_mock_counts_only_where_it_fills_a_gap() {
        for (strategy, real, mocked) in [
            (None, json!({}), "id tags"),
            (None, json!({"id": "mock"}), ""),
            (Some("no_merge"), json!({"other": 1}), ""),
            (Some("shallow"), json!({"tags": {}}), "id"),
            (Some("deep_map_only"), json!({"id": "real", "tags": {}}), "tags"),
            (Some("deep_map_only"), json!({"id": "real", "tags": {"team": "real"}}), ""),
        ] {
            let dependency: Dependency = from_value(json!({
                "name": "vpc",
                "mock_outputs": {"id": "mock", "tags": {"team": "mock"}},
                "mock_outputs_merge_strategy_with_state": strategy,
            }))
            .unwrap();
            let found = dependency.mocked(&from_value(real.clone()).unwrap()).join(" ");
            assert_eq!(found, mocked, "{strategy:?} {real}");
        }
    }
}
