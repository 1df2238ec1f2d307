//! A plan's JSON as a scanner gets it, and the variants that show which findings the plan brings.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde_json::{Value, json};

/// The text holds secrets in clear.
pub struct ScannerInput {
    /// Each value has its own line, so that a scanner's line number points at one resource.
    pub text: String,
    /// The first and the last line of each object that has an address.
    objects: Vec<(usize, usize, String)>,
    plan: Value,
}

impl ScannerInput {
    pub const FILE: &str = "plan.json";

    pub fn new(json: &str) -> Result<Self> {
        let plan: Value = serde_json::from_str(json)
            .ok()
            .context("the plan is nested too deeply to be given to a check")?;
        let text = format!("{plan:#}");
        Ok(Self { objects: addressed_objects(&text), text, plan })
    }

    /// The address of the resource whose values are on this line.
    pub fn address_at(&self, line: usize) -> Option<&str> {
        let around =
            self.objects.iter().filter(|(first, last, _)| (*first..=*last).contains(&line));
        around.min_by_key(|(first, ..)| *first).map(|(.., address)| address.as_str())
    }

    /// The plan without the resources that it leaves alone.
    pub fn only(&self, changed: &HashSet<&str>) -> String {
        let is_changed =
            |one: &Value| one["address"].as_str().is_some_and(|address| changed.contains(address));
        let mut plan = self.plan.clone();
        retain(plan.get_mut("resource_changes"), &is_changed);
        retain_in_module(plan.pointer_mut("/planned_values/root_module"), &is_changed);
        format!("{plan:#}")
    }

    /// A plan that leaves everything as it was before.
    pub fn without_changes(&self) -> String {
        let mut plan = self.plan.clone();
        retain(plan.get_mut("resource_changes"), &|one| one["change"]["before"].is_object());
        for resource in
            plan.get_mut("resource_changes").and_then(Value::as_array_mut).into_iter().flatten()
        {
            let before = &resource["change"]["before"];
            resource["change"] = json!({"actions": ["no-op"], "before": before, "after": before, "after_unknown": {}});
        }
        let before = self.plan.pointer("/prior_state/values").cloned();
        plan["planned_values"] = before.unwrap_or(json!({"root_module": {}}));
        format!("{plan:#}")
    }
}

fn retain(list: Option<&mut Value>, keeps: &dyn Fn(&Value) -> bool) {
    if let Some(Value::Array(items)) = list {
        items.retain(keeps);
    }
}

fn retain_in_module(module: Option<&mut Value>, keeps: &dyn Fn(&Value) -> bool) {
    let Some(module) = module else { return };
    retain(module.get_mut("resources"), keeps);
    for child in module.get_mut("child_modules").and_then(Value::as_array_mut).into_iter().flatten()
    {
        retain_in_module(Some(child), keeps);
    }
}

/// Finds the resources' objects. A module has an `address` too, but no `mode`. The configuration is left
/// out, since its addresses do not name their modules.
fn addressed_objects(text: &str) -> Vec<(usize, usize, String)> {
    let (mut found, mut open) = (Vec::new(), Vec::<(usize, Option<String>, bool)>::new());
    let mut is_in_configuration = false;
    for (line, number) in text.lines().zip(1..) {
        let content = line.trim().trim_end_matches(',');
        if line.starts_with("  \"") {
            is_in_configuration = content.starts_with("\"configuration\"");
        }
        if content.ends_with('{') {
            open.push((number, None, false));
        } else if content == "}" {
            let resource = open.pop().filter(|(.., has_mode)| *has_mode && !is_in_configuration);
            found.extend(resource.and_then(|(first, address, _)| Some((first, number, address?))));
        } else if let Some((_, address, has_mode)) = open.last_mut() {
            *has_mode |= content.starts_with("\"mode\": ");
            if let Some(value) = content.strip_prefix("\"address\": ") {
                *address = serde_json::from_str(value).ok();
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_belongs_to_its_resource_whatever_the_values_say() {
        let lookalike = json!({"address": "a.other", "mode": "managed", "mark": "x {"});
        let resource = json!({"address": "module.m.a.b", "mode": "managed", "values": lookalike});
        let module = json!({"address": "module.m", "resources": [resource]});
        let declared = json!({"resources": [{"address": "a.b", "mode": "managed", "declared": 1}]});
        let plan = json!({"configuration": declared, "planned_values": {"root_module": {"child_modules": [module]}}});
        let input = ScannerInput::new(&plan.to_string()).unwrap();
        let address_of = |text| {
            input.address_at(input.text.lines().position(|line| line.contains(text)).unwrap() + 1)
        };
        assert_eq!(
            ["mark", "declared", "child_modules"].map(address_of),
            [Some("module.m.a.b"), None, None]
        );
    }
}
