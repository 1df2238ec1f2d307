//! Plans as JSON: those that real engines made (`scripts/fixtures.py`), and variations on them.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{PLANGATE, Run, Sandbox, project};

pub const FORMATS: [&str; 4] = ["text", "markdown", "json", "sarif"];

/// Each engine's JSON for a case.
pub fn of(case: &str) -> Vec<PathBuf> {
    let files = std::fs::read_dir(project("tests/fixtures/plans").join(case)).unwrap();
    let mut found: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    found.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    found.sort();
    assert!(!found.is_empty(), "{case} has no plans");
    found
}

pub fn tofu(case: &str) -> Value {
    serde_json::from_slice(
        &std::fs::read(project("tests/fixtures/plans").join(case).join("tofu-1.11.5.json"))
            .unwrap(),
    )
    .unwrap()
}

pub fn with(entries: impl IntoIterator<Item = Value>) -> Value {
    let entries: Vec<_> = entries.into_iter().collect();
    json!({"format_version": "1.2", "planned_values": {}, "errored": false, "resource_changes": entries})
}

/// An entry of `resource_changes`. `address` is outside any module.
pub fn entry(address: &str, actions: &[&str], before: Value, after: Value) -> Value {
    let (kind, rest) = address.split_once('.').unwrap();
    json!({
        "address": address, "mode": "managed", "type": kind, "name": rest.split('[').next(),
        "change": {"actions": actions, "before": before, "after": after, "after_unknown": {}},
    })
}

pub fn create(address: &str, after: Value) -> Value {
    entry(address, &["create"], Value::Null, after)
}

pub fn update(address: &str, before: Value, after: Value) -> Value {
    entry(address, &["update"], before, after)
}

pub fn update_note(address: &str, before: &str, after: &str) -> Value {
    update(address, json!({"id": "kept", "note": before}), json!({"id": "kept", "note": after}))
}

pub fn replace(address: &str, before: Value, after: Value) -> Value {
    entry(address, &["delete", "create"], before, after)
}

pub fn delete(address: &str, before: Value) -> Value {
    entry(address, &["delete"], before, Value::Null)
}

pub fn destroy(address: &str) -> Value {
    delete(address, json!({"id": address}))
}

pub fn with_secret_variables(mut plan: Value, secrets: &[&str]) -> Value {
    plan["variables"] = json!({"s": {"value": secrets}});
    plan["configuration"] = json!({"root_module": {"variables": {"s": {"sensitive": true}}}});
    plan
}

impl Sandbox {
    pub fn check(&self, plan: &Value, format: &str) -> Run {
        self.check_file(self.write(self.outside("plan.json"), plan.to_string()), format)
    }

    pub fn check_file(&self, plan: impl AsRef<std::ffi::OsStr>, format: &str) -> Run {
        Run::of(self.command(PLANGATE).arg("check").arg(plan).args(["--format", format]))
    }
}
