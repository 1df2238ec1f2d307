//! A diff tree as lines, for the terminal and for Markdown alike.

mod excerpt;
mod one_sided;
mod paths;

use compact_str::CompactString;

use super::escape::exact;
use crate::report::prose::shortened;
use crate::report::{Diff, Edit, Note, Shape, UNKNOWN};

/// When more attributes than this are only empty or unknown, they share lines.
const MOST_ON_OWN_LINES: usize = 3;
/// The old value of an attribute that becomes unknown is cut here, so that "(known after apply)" stays in view.
const LONGEST_OLD_VALUE: usize = 60;
const WIDTH: usize = 90;

pub struct Line {
    pub edit: Edit,
    /// The text is indented, is on one line, and has no sign.
    pub text: String,
    pub forces_replacement: bool,
    /// One known value replaces another. This is false for a block with a change somewhere inside it.
    pub swaps_value: bool,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub context: bool,
    /// The diff stands for several instances, so what differs between them is left out.
    pub shared: bool,
    /// The diff is of a create or a destroy, so what is empty or unknown is left out.
    pub is_one_sided: bool,
    pub longest_value: usize,
    pub most_lines: usize,
}

struct Writer {
    style: Style,
    lines: Vec<Line>,
    left_out: usize,
    open_lists: usize,
    /// Inside a JSON document or a text, an empty value was written on purpose.
    open_documents: usize,
}

impl Style {
    pub const WHOLE: Self = Self {
        context: true,
        shared: false,
        is_one_sided: false,
        longest_value: usize::MAX,
        most_lines: usize::MAX,
    };
}

/// The attributes that force a replacement come first.
pub fn render(diff: &[Diff], style: Style) -> Vec<Line> {
    let mut writer =
        Writer { style, lines: Vec::new(), left_out: 0, open_lists: 0, open_documents: 0 };
    let mut nodes: Vec<_> = diff.iter().collect();
    nodes.retain(|node| !(style.is_one_sided && one_sided::is_noise(node, diff)));
    nodes.sort_by_key(|node| !node.forces_anything());
    writer.nodes(nodes, 0, Shape::Object);
    if writer.left_out > 0 {
        let text = format!("# {} more lines are in the full report", writer.left_out);
        writer.lines.push(Line {
            edit: Edit::Keep,
            text,
            forces_replacement: false,
            swaps_value: false,
        });
    }
    writer.lines
}

/// A replacement has dozens of attributes that only become unknown, or are empty either way.
fn empty_or_unknown(node: &Diff) -> Option<&'static str> {
    let is_empty =
        |side: &Option<CompactString>| matches!(side.as_deref(), None | Some("\"\"" | "[]" | "{}"));
    if node.name.is_none()
        || node.edit == Edit::Keep
        || node.forces_replacement
        || node.shape.is_some()
    {
        return None;
    }
    let empty = (is_empty(&node.before) && is_empty(&node.after)).then_some("(empty)");
    node.becomes_unknown().then_some(UNKNOWN).or(empty)
}

impl Writer {
    fn push(&mut self, edit: Edit, depth: usize, text: &str, forces_replacement: bool) {
        self.push_noted(edit, depth, text, forces_replacement, None);
    }

    fn push_noted(
        &mut self,
        edit: Edit,
        depth: usize,
        text: &str,
        forces_replacement: bool,
        note: Option<Note>,
    ) {
        if self.lines.len() < self.style.most_lines {
            let opens = text.ends_with(['{', '[']) || text.ends_with("<<-EOT");
            let gap = if text.is_empty() { "" } else { " " };
            let note = note.map(|note| format!("{gap}# {}", note.words())).unwrap_or_default();
            self.lines.push(Line {
                edit,
                text: "  ".repeat(depth) + &exact(text) + &note,
                swaps_value: edit == Edit::Change && !opens && !text.ends_with(UNKNOWN),
                forces_replacement,
            });
        } else {
            self.left_out += 1;
        }
    }

    fn is_one_sided(&self) -> bool {
        self.style.is_one_sided && self.open_documents == 0
    }

    fn nodes(&mut self, mut nodes: Vec<&Diff>, depth: usize, within: Shape) {
        let shows_context = self.style.context && (!self.style.shared || self.open_lists > 0);
        nodes.retain(|node| node.edit != Edit::Keep || node.note.is_some() || shows_context);
        if self.is_one_sided() {
            nodes.retain(|node| node.name.is_none() || !one_sided::says_nothing(node));
        }
        let merged = ["(empty)", UNKNOWN].map(|value| {
            let has_value = |node: &&Diff| empty_or_unknown(node) == Some(value);
            let many = nodes.iter().copied().filter(has_value).count() > MOST_ON_OWN_LINES;
            (value, nodes.extract_if(.., |node| many && has_value(node)).collect::<Vec<_>>())
        });
        let fold = nodes.pop_if(|last| last.unchanged.is_some());
        nodes.iter().for_each(|node| self.node(node, depth, within));
        merged.iter().for_each(|(value, nodes)| self.on_shared_lines(nodes, value, depth));
        fold.iter().for_each(|node| self.node(node, depth, within));
    }

    fn on_shared_lines(&mut self, nodes: &[&Diff], value: &str, depth: usize) {
        let Some(first) = nodes.first() else { return };
        let edit = if nodes.iter().all(|node| node.edit == first.edit) {
            first.edit
        } else {
            Edit::Change
        };
        let mut names = String::new();
        for name in nodes.iter().filter_map(|node| node.name.as_deref()) {
            if !names.is_empty() && names.len() + name.len() + value.len() > WIDTH {
                self.push(edit, depth, &format!("{} = {value}", std::mem::take(&mut names)), false);
            }
            names.extend([if names.is_empty() { "" } else { ", " }, &self.key(name)]);
        }
        let note = first.note.filter(|_| nodes.iter().all(|node| node.note == first.note));
        self.push_noted(edit, depth, &format!("{names} = {value}"), false, note);
    }

    fn node(&mut self, node: &Diff, depth: usize, within: Shape) {
        if node.shape.is_none() && self.lines.len() >= self.style.most_lines {
            self.left_out += 1;
            return;
        }
        if let Some(count) = node.unchanged {
            return self.push(Edit::Keep, depth, &format!("# {count} unchanged"), false);
        }
        let name = node.name.as_deref().map(|name| self.key(name));
        match name {
            Some(name) if self.is_one_sided() => {
                let values = paths::of_small_block(&name, node, &|name| self.key(name));
                for (path, inner) in values.unwrap_or_else(|| vec![(name, node)]) {
                    self.named_node(inner, format!("{path} = "), depth, false, within);
                }
            }
            Some(name) if paths::is_deep(node) => {
                for (path, inner) in paths::flattened(name, node, &|name| self.key(name)) {
                    self.named_node(
                        inner.node,
                        format!("{path} = "),
                        depth,
                        inner.is_in_list,
                        Shape::Object,
                    );
                }
            }
            _ => self.named_node(
                node,
                name.map(|name| name + " = ").unwrap_or_default(),
                depth,
                false,
                within,
            ),
        }
    }

    /// `name` ends in an equals sign, or is empty. `is_in_list` says that the name's path passes through a list.
    fn named_node(
        &mut self,
        node: &Diff,
        name: String,
        depth: usize,
        is_in_list: bool,
        within: Shape,
    ) {
        if self.is_one_sided()
            && let Some(line) = one_sided::on_one_line(node, WIDTH.saturating_sub(name.len()))
        {
            return self.push(node.edit, depth, &(name + &line), false);
        }
        let Some(shape) = node.shape else {
            let value = self.value(node);
            let value = if within == Shape::Text && node.edit == Edit::Keep {
                value.trim_end_matches('\r')
            } else {
                &value
            };
            return self.push_noted(
                node.edit,
                depth,
                &(name + value),
                node.forces_replacement,
                node.note,
            );
        };
        let (open, close) = match shape {
            Shape::Object => ("{", "}"),
            Shape::List => ("[", "]"),
            Shape::JsonObject => ("jsonencode({", "})"),
            Shape::JsonList => ("jsonencode([", "])"),
            Shape::Text => ("<<-EOT", "EOT"),
        };
        self.push_noted(node.edit, depth, &(name + open), node.forces_replacement, node.note);
        let outside = (self.open_lists, self.open_documents);
        self.open_lists += usize::from(shape.is_list() || is_in_list);
        self.open_documents += usize::from(!matches!(shape, Shape::Object | Shape::List));
        self.nodes(node.children.iter().collect(), depth + 1, shape);
        (self.open_lists, self.open_documents) = outside;
        self.push(
            if node.edit == Edit::Change { Edit::Keep } else { node.edit },
            depth,
            close,
            false,
        );
    }

    fn key(&self, name: &str) -> String {
        let is_bare =
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let name = shortened(name, self.style.longest_value);
        if is_bare || name.starts_with('(') {
            name.into_owned()
        } else {
            serde_json::Value::from(name).to_string()
        }
    }

    fn value(&self, node: &Diff) -> String {
        let longest = self.style.longest_value;
        match (node.before.as_deref(), node.after.as_deref()) {
            (Some(_), Some(after)) if node.becomes_unknown() && self.style.shared => {
                after.to_owned()
            }
            (Some(before), Some(after)) if node.becomes_unknown() => {
                format!("{} -> {after}", shortened(before, LONGEST_OLD_VALUE))
            }
            (Some(before), Some(after)) => {
                let [before, after] = excerpt::differing_parts(before, after);
                format!("{} -> {}", shortened(&before, longest), shortened(&after, longest))
            }
            (before, after) => {
                shortened(before.or(after).unwrap_or_default(), longest).into_owned()
            }
        }
    }
}
