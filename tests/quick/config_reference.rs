//! `docs/config-reference.md` is generated from the schema. `INSTA_UPDATE=always` rewrites it.

use serde_json::Value;

use crate::support::{Sandbox, project};

const INTRODUCTION: &str = "# Configuration reference

This page lists every key of `.plangate.yml`, and is generated from the schema. \
[Configuration](configuration.md) has an example.
";

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Follows `$ref`, and the `allOf` or `anyOf` that wraps a described or optional type.
fn resolve<'a>(schema: &'a Value, node: &'a Value) -> &'a Value {
    let target = node["$ref"].as_str().map(|path| schema.pointer(&path[1..]).unwrap());
    let mut wrapped = list(&node["allOf"]).iter().chain(list(&node["anyOf"]));
    let inner = target.or_else(|| wrapped.find(|choice| choice["type"] != "null"));
    inner.map_or(node, |inner| resolve(schema, inner))
}

fn code(value: &Value) -> String {
    format!("`{}`", value.to_string().trim_matches('"'))
}

fn type_name(schema: &Value, node: &Value) -> String {
    let node = resolve(schema, node);
    let values = list(&node["enum"]).iter().chain(node.get("const")).map(code);
    let choices = list(&node["oneOf"]).iter().map(|choice| type_name(schema, choice));
    let allowed: Vec<_> = values.chain(choices).collect();
    let entry = &node["additionalProperties"];
    match list(&node["type"]).first().unwrap_or(&node["type"]).as_str() {
        _ if !allowed.is_empty() => allowed.join(", "),
        Some("array") => format!("list of {}", type_name(schema, &node["items"])),
        Some("object") if entry.is_object() => format!("map of {}", type_name(schema, entry)),
        name => name.unwrap().to_owned(),
    }
}

/// The table of one object, followed by the tables of the objects inside it.
fn section(schema: &Value, path: &str, object: &Value) -> String {
    let heading = if path.is_empty() { "Top-level keys" } else { path };
    let mut table = format!("\n## {heading}\n\n| Key | Type or values | Description |\n");
    table += "|---|---|---|\n";
    let mut nested = String::new();
    for (key, node) in object["properties"].as_object().unwrap() {
        let full_key = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        let outer = resolve(schema, node);
        let entry = outer["additionalProperties"].is_object();
        let inner = outer.get(if entry { "additionalProperties" } else { "items" });
        let inner = inner.map_or(outer, |inner| resolve(schema, inner));
        let mut description = node["description"].as_str();
        if inner["properties"].is_object() {
            description = description.or(inner["description"].as_str());
            nested += &section(schema, &full_key, inner);
        }
        assert!(description.is_some(), "the key `{full_key}` needs a doc comment");
        let description = description.unwrap().replace('\n', " ").replace('|', "\\|");
        let description = description.trim_end_matches(" Required.");
        let is_required = list(&object["required"]).iter().any(|name| name == key);
        let note = if is_required { " (required)" } else { "" };
        table += &format!("| `{key}`{note} | {} | {description} |\n", type_name(schema, node));
    }
    table + &nested
}

#[test]
fn the_reference_describes_every_key_of_the_schema() {
    let schema = Sandbox::without_engine().plangate("schema").exits(0).json();
    let expected = INTRODUCTION.to_owned() + &section(&schema, "", &schema);
    let path = project("docs/config-reference.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(&path, &expected).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed == expected, "run this test with INSTA_UPDATE=always to update the page");
}
