//! Checks requests and replies against GitHub's OpenAPI description, when `PLANGATE_TEST_OPENAPI` names it.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Value, json};

use super::http::{Reply, Request};

/// GitHub has these routes, but a description that is cut to size may not.
const NOT_DESCRIBED: [&str; 2] =
    ["/repos/{owner}/{repo}/rules/branches/{branch}", "/repos/{owner}/{repo}/branches/{branch}"];

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let text = std::fs::read(std::env::var_os("PLANGATE_TEST_OPENAPI")?).unwrap();
    let mut description = serde_json::from_slice(&text).unwrap();
    allow_nulls(&mut description);
    Some(description)
});

static VALIDATORS: LazyLock<Mutex<HashMap<String, Validator>>> = LazyLock::new(Mutex::default);

/// OpenAPI 3.0's `nullable`, in JSON Schema's terms.
fn allow_nulls(node: &mut Value) {
    match node {
        Value::Array(items) => items.iter_mut().for_each(allow_nulls),
        Value::Object(fields) => fields.values_mut().for_each(allow_nulls),
        _ => {}
    }
    if node.get("nullable") == Some(&Value::Bool(true)) {
        *node = json!({"anyOf": [{"type": "null"}, node.take()]});
    }
}

fn resolve<'a>(description: &'a Value, node: &'a Value) -> &'a Value {
    node["$ref"].as_str().map_or(node, |pointer| description.pointer(&pointer[1..]).unwrap())
}

fn fits(template: &str, path: &str) -> bool {
    let (wanted, given): (Vec<_>, Vec<_>) =
        (template.split('/').collect(), path.split('/').collect());
    wanted.len() == given.len()
        && wanted
            .iter()
            .zip(given)
            .all(|(wanted, given)| wanted.starts_with('{') || *wanted == given)
}

fn check(description: &Value, message: &Value, body: &[u8]) -> Vec<String> {
    let schema = &resolve(description, message)["content"]["application/json"]["schema"];
    if schema.is_null() {
        return Vec::new();
    }
    let mut validators = VALIDATORS.lock().unwrap();
    let validator = validators.entry(schema.to_string()).or_insert_with(|| {
        jsonschema::draft7::new(
            &json!({"allOf": [schema], "components": description["components"]}),
        )
        .unwrap()
    });
    let body = serde_json::from_slice(body).unwrap_or_default();
    validator
        .iter_errors(&body)
        .map(|error| format!("{}: {:.300}", error.instance_path(), error.to_string()))
        .collect()
}

pub fn violations(prefix: &str, request: &Request, reply: &Reply) -> Vec<String> {
    let Some(description) = &*DESCRIPTION else { return Vec::new() };
    let path = request.path.trim_start_matches(prefix);
    if NOT_DESCRIBED.iter().any(|template| fits(template, path)) {
        return Vec::new();
    }
    let paths = description["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(template, _)| fits(template, path));
    let operations = paths.filter_map(|(template, methods)| {
        Some((template, methods.get(request.method.to_lowercase())?))
    });
    let Some((_, operation)) = operations.min_by_key(|(template, _)| template.matches('{').count())
    else {
        return vec![format!("GitHub has no {} {path}", request.method)];
    };
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    let known: Vec<_> =
        parameters.map(|parameter| &resolve(description, parameter)["name"]).collect();
    let unknown = request.query.keys().filter(|name| !known.contains(&&json!(name)));
    let mut found: Vec<_> = unknown.map(|name| format!("unknown parameter {name}")).collect();
    found.extend(check(description, &operation["requestBody"], &request.body));
    // Any operation can meet a 401 or a 403, though few list them.
    match operation["responses"].get(reply.status.to_string()) {
        Some(response) => found.extend(check(description, response, &reply.body)),
        None if reply.status < 400 => found.push(format!("unlisted status {}", reply.status)),
        None => {}
    }
    found.into_iter().map(|problem| format!("{} {path}: {problem}", request.method)).collect()
}
