//! Shows a change deep in nested blocks as one line with its path, such as
//! `spec.template.spec.container["app"].image`.

use super::one_sided;
use crate::report::prose::shortened;
use crate::report::{Diff, Edit, Shape};

/// A block with more changes than this is easier to read with its brackets.
const MOST_CHANGES: usize = 4;
const LONGEST_LABEL: usize = 64;

/// A node at the end of a path.
pub struct Inner<'d> {
    pub node: &'d Diff,
    pub is_in_list: bool,
}

/// Whether the node is a changed block with another changed block or map inside it.
pub fn is_deep(node: &Diff) -> bool {
    can_be_skipped(node)
        && changed(node).any(|child| child.edit == Edit::Change && child.shape.is_some())
}

/// The changes inside `node`, each with its path. `key` writes the name of one step.
pub fn flattened<'d>(
    path: String,
    node: &'d Diff,
    key: &dyn Fn(&str) -> String,
) -> Vec<(String, Inner<'d>)> {
    let mut found = Vec::new();
    add(path, Inner { node, is_in_list: false }, key, &mut found);
    found
}

fn add<'d>(
    path: String,
    inner: Inner<'d>,
    key: &dyn Fn(&str) -> String,
    found: &mut Vec<(String, Inner<'d>)>,
) {
    let Inner { node, is_in_list } = inner;
    if !can_be_skipped(node) {
        return found.push((path, inner));
    }
    let mut index = 0;
    for child in &node.children {
        if child.edit != Edit::Keep {
            let step = match (&child.name, label(child)) {
                (Some(name), _) => format!(".{}", key(name)),
                (None, Some(label)) => format!("[{}]", shortened(label, LONGEST_LABEL)),
                (None, None) if node.children.len() == 1 => String::new(),
                (None, None) => format!("[{index}]"),
            };
            let is_in_list = is_in_list || child.name.is_none();
            add(path.clone() + &step, Inner { node: child, is_in_list }, key, found);
        }
        index += child.unchanged.map_or(1, |count| count.get());
    }
}

fn changed(node: &Diff) -> impl Iterator<Item = &Diff> {
    node.children.iter().filter(|child| child.edit != Edit::Keep)
}

/// The unchanged `name` or `id` of a block.
fn label(block: &Diff) -> Option<&str> {
    let kept = |name| {
        let is_it = |child: &&Diff| child.edit == Edit::Keep && child.name.as_deref() == Some(name);
        block.children.iter().find(is_it)?.after.as_deref()
    };
    kept("name").or_else(|| kept("id"))
}

/// Whether a step in a path says all that the node's own lines would.
fn can_be_skipped(node: &Diff) -> bool {
    let is_plain = node.edit == Edit::Change
        && node.note.is_none()
        && !node.forces_replacement
        && node.children.iter().all(|child| child.edit != Edit::Keep || child.note.is_none());
    let is_needed_context = |child: &Diff| {
        child.edit == Edit::Keep
            && child.name.as_deref().is_some_and(|name| !["name", "id"].contains(&name))
    };
    is_plain
        && match node.shape {
            Some(Shape::Object) => {
                changed(node).count() <= MOST_CHANGES
                    && !node.children.iter().any(is_needed_context)
            }
            Some(Shape::List) => changed(node)
                .all(|item| item.edit == Edit::Change && item.shape == Some(Shape::Object)),
            Some(Shape::JsonObject | Shape::JsonList | Shape::Text) | None => false,
        }
}

/// The values in a created or destroyed block, each with its path, if there are only a few of them.
pub fn of_small_block<'d>(
    path: &str,
    node: &'d Diff,
    key: &dyn Fn(&str) -> String,
) -> Option<Vec<(String, &'d Diff)>> {
    let block = match (node.shape?, &node.children[..]) {
        (Shape::List, [only]) if only.shape == Some(Shape::Object) => only,
        (Shape::Object, _) => node,
        _ => return None,
    };
    let mut found = Vec::new();
    for child in block.children.iter().filter(|child| !one_sided::says_nothing(child)) {
        let path = format!("{path}.{}", key(child.name.as_deref()?));
        found.extend(of_small_block(&path, child, key).unwrap_or_else(|| vec![(path, child)]));
    }
    Some(found).filter(|found| (1..=MOST_CHANGES).contains(&found.len()))
}
