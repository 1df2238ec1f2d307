//! Shortens the diff of a create or a destroy, most of whose attributes are empty or unknown.

use crate::report::{Diff, Edit, Shape, UNKNOWN};

fn value(node: &Diff) -> &str {
    node.after.as_deref().or(node.before.as_deref()).unwrap_or_default()
}

fn is_container(node: &Diff) -> bool {
    matches!(node.shape, Some(Shape::Object | Shape::List))
}

/// Whether an attribute is empty or unknown. A block that is there with nothing in it does say
/// something, since `ingress {}` allows all traffic, and so does an empty map that the code writes.
pub fn says_nothing(node: &Diff) -> bool {
    node.shape.is_none()
        && match value(node) {
            "{}" => node.edit != Edit::Add,
            value => matches!(value, "\"\"" | "[]" | UNKNOWN),
        }
}

fn has_unknown(node: &Diff) -> bool {
    node.becomes_unknown() || node.children.iter().any(has_unknown)
}

fn has_no_value(node: &Diff) -> bool {
    if is_container(node) { node.children.iter().all(has_no_value) } else { says_nothing(node) }
}

/// Whether one of the resource's own attributes can be left out.
pub fn is_noise(node: &Diff, siblings: &[Diff]) -> bool {
    (node.shape.is_none() && value(node) == "{}") || repeats_tags(node, siblings)
}

/// The AWS provider copies `tags` into `tags_all`.
fn repeats_tags(node: &Diff, siblings: &[Diff]) -> bool {
    let is_original =
        |other: &Diff| other.name.as_deref() == Some("tags") && other.children == node.children;
    node.name.as_deref() == Some("tags_all")
        && is_container(node)
        && siblings.iter().any(is_original)
}

/// A list of plain values or of empty blocks, if it fits in `width`, or a block with only unknown values.
pub fn on_one_line(node: &Diff, width: usize) -> Option<String> {
    if is_container(node) && has_unknown(node) && has_no_value(node) {
        return Some(UNKNOWN.to_owned());
    }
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
