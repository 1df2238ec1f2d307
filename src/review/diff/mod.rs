//! Builds the diff tree. Real values are compared, and only redacted text is kept, so a changed
//! secret shows as changed.

mod align;
mod strings;

use std::borrow::Cow;

use compact_str::CompactString;
use serde_json::Value as Json;

use self::align::Pair;
use super::Redactor;
use crate::digest;
use crate::plan::Value;
use crate::report::{Diff, Edit, SENSITIVE, Shape, UNKNOWN};

/// Shown even when unchanged, since they tell the reader which object this is.
const IDENTIFYING: [&str; 7] = ["id", "name", "identifier", "bucket", "Sid", "Effect", "Resource"];

/// Each level is two in the report's JSON, and serde_json reads no more than 127 back.
const DEEPEST: u8 = 50;

/// What is left of each path that forces a replacement, below the node at hand.
type Forcing<'f> = [&'f [Value<'f>]];

#[derive(Clone, Copy)]
pub struct Differ<'r> {
    redactor: &'r Redactor<'r>,
    /// Null against empty is no difference.
    lenient: bool,
    /// Inside a JSON string, where no other is opened: nesting stays bounded.
    in_json: bool,
    /// How many nodes are around the one at hand.
    depth: u8,
}

impl<'r> Differ<'r> {
    pub fn new(redactor: &'r Redactor<'r>) -> Self {
        Self { redactor, lenient: false, in_json: false, depth: 0 }
    }

    pub fn ignoring_empty(self) -> Self {
        Self { lenient: true, ..self }
    }

    /// A resource's attributes. Either side may be null.
    pub fn attributes(self, before: &Value, after: &Value, forcing: &[Vec<Value>]) -> Vec<Diff> {
        if before.is_sensitive() || after.is_sensitive() || *after == Value::Unknown {
            return vec![self.named("(all attributes)", before, after)];
        }
        self.entries(before, after, &forcing.iter().map(Vec::as_slice).collect::<Vec<_>>())
    }

    pub fn named(self, name: &str, before: &Value, after: &Value) -> Diff {
        self.entry(name, present(before), present(after), &[])
    }

    /// A value as it is, with no change.
    pub fn shown(self, name: &str, value: &Value) -> Diff {
        kept(self.named(name, &Value::Null, value))
    }

    fn same(self, before: &Value, after: &Value) -> bool {
        if self.lenient {
            before.means_the_same(after)
        } else {
            before == after && !after.has_unknown()
        }
    }

    fn entry(
        self,
        name: &str,
        before: Option<&Value>,
        after: Option<&Value>,
        forcing: &Forcing,
    ) -> Diff {
        let forcing = below(forcing, |step| step.as_str() == Some(name));
        let diff = match self.redactor.is_secret_attribute(name) {
            true => Diff { forces_replacement: !forcing.is_empty(), ..hidden(before, after) },
            false => self.node(before, after, &forcing),
        };
        Diff { name: Some(self.redactor.key(name).into()), ..diff }
    }

    fn entries<'v>(self, before: &Value<'v>, after: &Value<'v>, forcing: &Forcing) -> Vec<Diff> {
        let set = |side: &Value| side.children().filter_map(present).count();
        let (mut nodes, mut unchanged) = (Vec::with_capacity(set(before).abs_diff(set(after))), 0);
        for (name, old, new) in before.paired_entries(after) {
            if !self.same(old, new) {
                nodes.push(self.entry(name, present(old), present(new), forcing));
            } else if IDENTIFYING.contains(&name)
                && new.as_str().is_some_and(|text| !text.is_empty())
            {
                nodes.push(kept(self.named(name, &Value::Null, new)));
            } else if !new.is_empty() {
                unchanged += 1;
            }
        }
        nodes.extend(Diff::folded(unchanged));
        nodes.shrink_to_fit();
        nodes
    }

    fn items(self, before: &[Value], after: &[Value], forcing: &Forcing) -> Vec<Diff> {
        let node = |old: Option<usize>, new: Option<usize>| {
            let forcing = below(forcing, |step| {
                step.scalar_text().and_then(|index| index.parse().ok()) == new.or(old)
            });
            self.node(old.map(|old| &before[old]), new.map(|new| &after[new]), &forcing)
        };
        let pairs = align::values(before, after).into_iter().map(|pair| match pair {
            Pair::Same(old, new) if !self.same(&before[old], &after[new]) => {
                Pair::Differs(Some(old), Some(new))
            }
            Pair::Differs(Some(old), Some(new)) if self.same(&before[old], &after[new]) => {
                Pair::Same(old, new)
            }
            pair => pair,
        });
        let context = |new: usize| {
            after[new].children().next().is_none().then(|| kept(node(None, Some(new))))
        };
        align::with_context(&pairs.collect::<Vec<_>>(), 1, node, context)
    }

    /// The test for a secret comes before any other.
    fn node(self, before: Option<&Value>, after: Option<&Value>, forcing: &Forcing) -> Diff {
        let sides = || before.into_iter().chain(after);
        let (old, new) = (before.unwrap_or(&Value::Null), after.unwrap_or(&Value::Null));
        let opens = sides().any(|side| side.children().next().is_some());
        let branch = |shape, children: Vec<Diff>| Diff {
            edit: edit(before, after),
            shape: Some(shape),
            children: children.into(),
            ..Diff::default()
        };
        let inner = Self { depth: self.depth + 1, ..self };
        let mut diff = if sides().any(Value::is_sensitive) {
            hidden(before, after)
        } else if opens && self.depth >= DEEPEST {
            self.too_deep(before, after)
        } else if opens && sides().all(|side| matches!(side, Value::Map(_))) {
            branch(Shape::Object, inner.entries(old, new, forcing))
        } else if opens && sides().all(|side| matches!(side, Value::List(_))) {
            branch(Shape::List, inner.items(old.items(), new.items(), forcing))
        } else if let Some((shape, children)) = self.inside_strings(before, after) {
            branch(shape, children)
        } else {
            self.leaf(before, after)
        };
        if diff.edit == Edit::Change
            && diff.shape.is_some()
            && diff.children.iter().all(|child| child.edit == Edit::Keep)
        {
            // Only a key that is null comes or goes.
            diff = self.leaf(before, after);
        }
        diff.forces_replacement = !forcing.is_empty() && !diff.forces_anything();
        diff
    }

    fn leaf(self, before: Option<&Value>, after: Option<&Value>) -> Diff {
        let literal = |side: Option<&Value>| side.map(|value| self.compact(value));
        Diff {
            edit: edit(before, after),
            before: literal(before),
            after: literal(after),
            ..Diff::default()
        }
    }

    /// The digest is of the redacted text. It keeps an approval from covering another deep value.
    fn too_deep(self, before: Option<&Value>, after: Option<&Value>) -> Diff {
        let shown = |value: &Value| {
            let literal = self.compact(value);
            match value.children().next() {
                Some(_) => {
                    format!("(too deep to show; digest {})", digest::of_parts([literal])).into()
                }
                None => literal,
            }
        };
        Diff {
            edit: edit(before, after),
            before: before.map(shown),
            after: after.map(shown),
            ..Diff::default()
        }
    }

    /// A value on one line.
    pub fn literal(self, value: &Value) -> String {
        self.compact(value).into()
    }

    /// Most are short, and so need no allocation.
    fn compact(self, value: &Value) -> CompactString {
        let joined = |parts: Vec<String>| parts.join(", ");
        match value {
            Value::Sensitive(_) => SENSITIVE.into(),
            Value::Unknown => UNKNOWN.into(),
            Value::Null => "null".into(),
            Value::Bool(flag) => if *flag { "true" } else { "false" }.into(),
            Value::Number(text) if self.redactor.holds_secret(text) => SENSITIVE.into(),
            Value::Number(text) => (*text).into(),
            Value::String(text) => match self.redactor.value(text) {
                shown if shown == SENSITIVE => SENSITIVE.into(),
                shown if shown.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') => {
                    Json::from(shown).to_string().into()
                }
                shown => {
                    let mut quoted = CompactString::with_capacity(shown.len() + 2);
                    quoted.extend(["\"", &shown, "\""]);
                    quoted
                }
            },
            Value::List(items) => {
                format!("[{}]", joined(items.iter().map(|item| self.literal(item)).collect()))
                    .into()
            }
            Value::Map(entries) => {
                let entry = |(name, value): &(Cow<str>, Value)| {
                    let secret = self.redactor.is_secret_attribute(name);
                    let shown = if secret { SENSITIVE.to_owned() } else { self.literal(value) };
                    format!("{} = {shown}", self.redactor.key(name))
                };
                format!("{{{}}}", joined(entries.iter().map(entry).collect())).into()
            }
        }
    }
}

fn present<'v, 'a>(value: &'v Value<'a>) -> Option<&'v Value<'a>> {
    (*value != Value::Null).then_some(value)
}

fn edit<T>(before: Option<T>, after: Option<T>) -> Edit {
    match (before, after) {
        (None, _) => Edit::Add,
        (_, None) => Edit::Remove,
        _ => Edit::Change,
    }
}

fn hidden(before: Option<&Value>, after: Option<&Value>) -> Diff {
    let shown =
        |side: &Value| if *side.unmarked() == Value::Unknown { UNKNOWN } else { SENSITIVE }.into();
    Diff {
        edit: edit(before, after),
        before: before.map(shown),
        after: after.map(shown),
        ..Diff::default()
    }
}

fn kept(mut diff: Diff) -> Diff {
    diff.children = diff.children.into_iter().map(kept).collect();
    Diff { edit: Edit::Keep, forces_replacement: false, ..diff }
}

fn below<'f>(forcing: &Forcing<'f>, is_step: impl Fn(&Value) -> bool) -> Vec<&'f [Value<'f>]> {
    let paths = forcing.iter().filter_map(|path| path.split_first());
    paths.filter(|(step, _)| is_step(step)).map(|(_, rest)| rest).collect()
}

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
