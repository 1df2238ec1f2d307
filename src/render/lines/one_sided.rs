//! Shortens the diff of a create or a destroy, most of whose attributes are empty or unknown.

use crate::report::{Diff, Shape, UNKNOWN};

fn value(node: &Diff) -> &str {
    node.after.as_deref().or(node.before.as_deref()).unwrap_or_default()
}

fn is_container(node: &Diff) -> bool {
    matches!(node.shape, Some(Shape::Object | Shape::List))
}

/// Whether an attribute is empty or unknown. A block that is there with nothing in it does say
/// something: `ingress {}` allows all traffic.
pub fn says_nothing(node: &Diff) -> bool {
    match node.shape {
        None => matches!(value(node), "\"\"" | "[]" | "{}" | UNKNOWN),
        Some(_) => is_container(node) && has_unknown(node) && has_no_value(node),
    }
}

fn has_unknown(node: &Diff) -> bool {
    node.becomes_unknown() || node.children.iter().any(has_unknown)
}

fn has_no_value(node: &Diff) -> bool {
    if is_container(node) { node.children.iter().all(has_no_value) } else { says_nothing(node) }
}

/// The AWS provider copies `tags` into `tags_all`.
pub fn repeats_tags(node: &Diff, siblings: &[Diff]) -> bool {
    let is_original =
        |other: &Diff| other.name.as_deref() == Some("tags") && other.children == node.children;
    node.name.as_deref() == Some("tags_all")
        && is_container(node)
        && siblings.iter().any(is_original)
}

/// A list of plain values or of empty blocks, if it fits in `width`.
pub fn on_one_line(node: &Diff, width: usize) -> Option<String> {
    if node.shape != Some(Shape::List) || node.children.len() > width {
        return None;
    }
    let item = |item| match item {
        &Diff { shape: None, note: None, .. } => Some(value(item)),
        _ => (item.shape == Some(Shape::Object) && item.children.iter().all(says_nothing))
            .then_some("{}"),
    };
    let items = node.children.iter().map(item).collect::<Option<Vec<_>>>()?;
    Some(format!("[{}]", items.join(", "))).filter(|line| line.len() <= width)
}
