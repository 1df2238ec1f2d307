//! Digests of diffs. Approval codes are made from them, so what goes into [`pattern`] must not change.

use compact_str::CompactString;

use crate::digest;
use crate::report::{Diff, Edit, Shape};

/// A digest of what a diff does. It leaves out context and the old values of what becomes unknown,
/// which differ from one instance to the next and, like a backup's time, from one plan to the next.
/// In a list the context stays, since only it says which element is meant.
pub fn pattern(diff: &[Diff]) -> String {
    fn add(nodes: &[Diff], in_list: bool, parts: &mut digest::Parts) {
        fn text(text: &Option<CompactString>) -> &str {
            text.as_deref().unwrap_or_default()
        }
        for node in nodes.iter().filter(|node| node.edit != Edit::Keep || in_list) {
            let (sign, before) = if node.becomes_unknown() {
                ("?", "")
            } else {
                (node.edit.sign(), text(&node.before))
            };
            [sign, text(&node.name), before, text(&node.after)]
                .into_iter()
                .for_each(|part| parts.add(part));
            node.unchanged.iter().for_each(|count| parts.add(&count.to_string()));
            add(&node.children, in_list || node.shape.is_some_and(Shape::is_list), parts);
            parts.add(if node.forces_replacement { "forces" } else { "end" });
        }
    }
    let mut parts = digest::Parts::default();
    add(diff, false, &mut parts);
    parts.finish()
}

/// Extends a diff's `pattern`, so that a note is never shown for an instance that it is not true of.
pub fn pattern_with_notes(pattern: &str, diff: &[Diff]) -> String {
    fn add(nodes: &[Diff], position: &mut usize, notes: &mut Vec<String>) {
        for node in nodes.iter().filter(|node| node.edit != Edit::Keep || node.note.is_some()) {
            *position += 1;
            notes.extend(node.note.map(|note| format!("{position} {}", note.words())));
            add(&node.children, position, notes);
        }
    }
    let mut notes = Vec::new();
    add(diff, &mut 0, &mut notes);
    match notes.is_empty() {
        true => pattern.to_owned(),
        false => digest::of_parts(notes.iter().map(String::as_str).chain([pattern])),
    }
}
