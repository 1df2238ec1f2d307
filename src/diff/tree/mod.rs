//! Builds the diff tree. Real values are compared, and only redacted text is kept, so a changed
//! secret shows as changed.

mod align;
mod commands;
mod counterparts;
mod literal;
mod pattern;
mod strings;
mod unseen;

pub use self::pattern::{pattern, pattern_with_notes};
pub use self::unseen::note_if_nothing_differs;

use self::align::Pair;
use self::unseen::noted;
use super::Redactor;
use super::redact::Claim;
use crate::digest;
use crate::plan::Value;
use crate::report::{Diff, Edit, SENSITIVE, Shape, UNKNOWN};

/// These attributes are shown even when unchanged, since they tell the reader which object this is.
const IDENTIFYING: [&str; 7] = ["id", "name", "identifier", "bucket", "Sid", "Effect", "Resource"];

/// Each level of a diff is two levels in the report's JSON, and serde_json reads no more than 127 levels.
const DEEPEST: u8 = 50;

/// The rest of each path that forces a replacement, below the current node.
type Forcing<'f> = [&'f [Value<'f>]];

#[derive(Clone, Copy)]
pub struct Differ<'r> {
    redactor: &'r Redactor<'r>,
    /// A change between null and empty does not count as a difference.
    lenient: bool,
    /// The current node is inside a JSON string. No JSON string inside it is parsed, which bounds the nesting.
    in_json: bool,
    /// How many nodes enclose the current node.
    depth: u8,
    /// What the current node's name says about its value.
    claim: Option<Claim>,
    /// The resource is replaced. The new object has no defaults yet, so many of its values go from
    /// empty to null.
    replaces: bool,
}

impl<'r> Differ<'r> {
    pub fn new(redactor: &'r Redactor<'r>) -> Self {
        Self { redactor, lenient: false, in_json: false, depth: 0, claim: None, replaces: false }
    }

    pub fn ignoring_empty(self) -> Self {
        Self { lenient: true, ..self }
    }

    /// The diff of a resource's attributes. Either side may be null.
    pub fn attributes(self, before: &Value, after: &Value, forcing: &[Vec<Value>]) -> Vec<Diff> {
        if before.is_sensitive() || after.is_sensitive() || *after == Value::Unknown {
            return vec![self.named("(all attributes)", before, after)];
        }
        Self { replaces: !forcing.is_empty(), ..self }.entries(
            before,
            after,
            &forcing.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        )
    }

    pub fn named(self, name: &str, before: &Value, after: &Value) -> Diff {
        Self { claim: Claim::from_name(name), ..self }.entry(
            name,
            present(before),
            present(after),
            &[],
        )
    }

    /// A diff that shows a value with no change.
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
        let diff = match self.redactor.is_configured_attribute(name) {
            true => noted(
                Diff { forces_replacement: !forcing.is_empty(), ..hidden(before, after) },
                before,
                after,
            ),
            false => self.node(before, after, &forcing),
        };
        Diff { name: Some(self.redactor.key(name).into()), ..diff }
    }

    /// The differ for the entry `name` of the current node. Each side is a map and its value for that entry.
    fn within(self, sides: &[(&Value, &Value)], name: &str) -> Self {
        let claim = |(map, entry): &(&Value, &Value)| match entry {
            Value::Null | Value::Unknown | Value::Bool(_) | Value::Sensitive(_) => None,
            _ if self.in_json && self.redactor.is_copied_field(name, entry) => Some(Claim::Certain),
            Value::Number(_) | Value::String(_) => Claim::for_entry(map, name, self.claim),
            Value::List(_) | Value::Map(_) => Claim::for_entry(map, name, None),
        };
        Self { claim: sides.iter().filter_map(claim).max(), ..self }
    }

    fn entries<'v>(self, before: &Value<'v>, after: &Value<'v>, forcing: &Forcing) -> Vec<Diff> {
        let set =
            |side: &Value| side.entries().iter().filter(|(_, entry)| !entry.is_null()).count();
        let (mut nodes, mut unchanged) = (Vec::with_capacity(set(before).abs_diff(set(after))), 0);
        for (name, old, new) in before.paired_entries(after) {
            if old.is_null() && new.is_null() {
                continue;
            }
            if !self.same(old, new) {
                let differ = self.within(&[(before, old), (after, new)], name);
                let mut node = differ.entry(name, present(old), present(new), forcing);
                let both_exist = present(before).and(present(after)).is_some();
                if both_exist
                    && old.is_empty()
                    && new.is_empty()
                    && (node.forces_replacement || !self.replaces)
                {
                    node.note = unseen::between(old, new);
                }
                nodes.push(node);
            } else if IDENTIFYING.contains(&name)
                && new.as_str().is_some_and(|text| !text.is_empty())
            {
                nodes.push(kept(self.within(&[(after, new)], name).entry(
                    name,
                    None,
                    Some(new),
                    &[],
                )));
            } else if !new.is_empty() {
                unchanged += 1;
            }
        }
        if present(before).and(present(after)).is_some() {
            unseen::note_renamed_keys(&mut nodes);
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
            let claims = [
                old.map(|old| self.claim_on_item(before, old)),
                new.map(|new| self.claim_on_item(after, new)),
            ];
            let differ = Self { claim: claims.into_iter().flatten().flatten().max(), ..self };
            differ.node(old.map(|old| &before[old]), new.map(|new| &after[new]), &forcing)
        };
        if before.is_empty() || after.is_empty() {
            let removed = (0..before.len()).map(|old| node(Some(old), None));
            return removed.chain((0..after.len()).map(|new| node(None, Some(new)))).collect();
        }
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
        let pairs: Vec<_> = pairs.collect();
        let predecessors = unseen::predecessors(&pairs);
        let differing = |old, new: Option<usize>| {
            let mut diff = node(old, new);
            if let Some((new, old)) = new.and_then(|new| predecessors.get_key_value(&new)) {
                diff.note = unseen::between(&before[*old], &after[*new]);
            }
            diff
        };
        let mut nodes = align::with_context(&pairs, 1, differing, context);
        if self.redactor.infers() {
            counterparts::hide_in_sequence(&mut nodes, self.redactor);
        }
        nodes
    }

    fn claim_on_item(self, list: &[Value], at: usize) -> Option<Claim> {
        Claim::for_item(list, at, self.claim)
    }

    /// The test for a secret comes before any other.
    fn node(self, before: Option<&Value>, after: Option<&Value>, forcing: &Forcing) -> Diff {
        // Most nodes are a single value that only one side has, and none of the cases below apply.
        if let (Some(only), None) | (None, Some(only)) = (before, after)
            && is_one_line(only)
        {
            return Diff { forces_replacement: !forcing.is_empty(), ..self.leaf(before, after) };
        }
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
        } else if sides().any(|side| self.redactor.is_credential(self.claim, side)) {
            self.leaf(before, after)
        } else if let Some((shape, children)) = self.inside_strings(before, after) {
            branch(shape, children)
        } else {
            self.leaf(before, after)
        };
        if diff.edit == Edit::Change
            && diff.shape.is_some()
            && diff.children.iter().all(|child| child.edit == Edit::Keep)
        {
            // The only difference is a null key that is added or removed.
            diff = self.leaf(before, after);
        }
        diff.forces_replacement = !forcing.is_empty() && !diff.forces_anything();
        noted(diff, before, after)
    }

    fn leaf(self, before: Option<&Value>, after: Option<&Value>) -> Diff {
        let literal = |side: Option<&Value>| side.map(|value| self.compact(value));
        let mut leaf = Diff {
            edit: edit(before, after),
            before: literal(before),
            after: literal(after),
            ..Diff::default()
        };
        if self.redactor.infers() && leaf.edit == Edit::Change {
            counterparts::hide_in_leaf(&mut leaf, self.redactor);
        }
        leaf
    }

    /// Shows a digest of the redacted text, so that an approval does not cover another deeply nested value.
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
}

fn present<'v, 'a>(value: &'v Value<'a>) -> Option<&'v Value<'a>> {
    (!value.is_null()).then_some(value)
}

/// Whether a value is not sensitive, and has no parts that a diff would show one by one.
fn is_one_line(value: &Value) -> bool {
    match value {
        Value::Sensitive(_) => false,
        Value::String(text) => !Value::may_be_json(text) && !text.as_bytes().contains(&b'\n'),
        Value::List(_) | Value::Map(_) => value.is_empty(),
        Value::Null | Value::Unknown | Value::Bool(_) | Value::Number(_) => true,
    }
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
    if forcing.is_empty() {
        return Vec::new();
    }
    let paths = forcing.iter().filter_map(|path| path.split_first());
    paths.filter(|(step, _)| is_step(step)).map(|(_, rest)| rest).collect()
}
