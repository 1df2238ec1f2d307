//! Collects the strings and numbers inside a value.

use hcl_edit::expr::Expression;
use hcl_edit::template::Element;
use hcl_edit::visit::{Visit, visit_element, visit_expr};
use serde_json::Value;

pub(super) fn texts(value: &Expression) -> Vec<String> {
    struct Texts(Vec<String>);
    impl Visit for Texts {
        fn visit_expr(&mut self, node: &Expression) {
            self.0.extend(
                node.as_str().map(str::to_owned).or(node.as_number().map(ToString::to_string)),
            );
            visit_expr(self, node);
        }

        fn visit_element(&mut self, node: &Element) {
            self.0.extend(node.as_literal().map(|text| text.value().clone()));
            visit_element(self, node);
        }
    }
    let mut found = Texts(Vec::new());
    found.visit_expr(value);
    found.0
}

pub fn json_texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(json_texts).collect(),
        Value::Object(entries) => entries.values().flat_map(json_texts).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}
