//! Names the differences that a reader would not see, or not understand, in the two values alone.

use foldhash::HashMap;
use unicode_security::skeleton;

use super::align::Pair;
use crate::plan::Value;
use crate::report::{Diff, Edit, Note, SENSITIVE, Shape, is_invisible};

/// Adds a note where the node's own text does not show what differs. In a list or a map, the children
/// get the notes.
pub fn noted(mut diff: Diff, before: Option<&Value>, after: Option<&Value>) -> Diff {
    let (Some(before), Some(after), None | Some(Shape::Text)) = (before, after, diff.shape) else {
        return diff;
    };
    diff.note = between(before, after)
        .or_else(|| json_layout(before, after))
        .or_else(|| hidden_part(diff.before.as_deref()?, diff.after.as_deref()?));
    if diff.note.is_some() {
        diff.children.iter_mut().for_each(|line| line.note = None);
    }
    diff
}

/// A provider may plan an update for a reason that the plan does not hold, such as a write-only value.
pub fn note_if_nothing_differs(update: &mut Vec<Diff>) {
    if update.iter().all(|node| node.edit == Edit::Keep) {
        update.insert(0, Diff { note: Some(Note::NoValue), ..Diff::default() });
    }
}

/// The note for two values that are not equal, if they need one.
pub fn between(before: &Value, after: &Value) -> Option<Note> {
    let (old, new) = (before.unmarked(), after.unmarked());
    match (old, new) {
        _ if equal_but_for_marks(old, new) => Some(Note::Mark),
        (Value::String(old), Value::String(new)) => between_texts(old, new),
        _ if old.is_empty() && new.is_empty() && [old, new].contains(&&Value::Null) => {
            Some(Note::NullOrEmpty)
        }
        _ => text_of(old).filter(|text| text_of(new) == Some(text)).map(|_| Note::Type),
    }
}

fn text_of<'v>(value: &'v Value) -> Option<&'v str> {
    match value {
        Value::Bool(flag) => Some(if *flag { "true" } else { "false" }),
        _ => value.scalar_text(),
    }
}

fn equal_but_for_marks(one: &Value, other: &Value) -> bool {
    match (one.unmarked(), other.unmarked()) {
        (one @ Value::Map(_), other @ Value::Map(_)) => {
            one.entries().len() == other.entries().len()
                && one.entries().iter().zip(other.entries()).all(|((name, one), (key, other))| {
                    name == key && equal_but_for_marks(one, other)
                })
        }
        (Value::List(one), Value::List(other)) => {
            one.len() == other.len()
                && one.iter().zip(other).all(|(a, b)| equal_but_for_marks(a, b))
        }
        (one, other) => one == other && *one != Value::Unknown,
    }
}

pub fn between_texts(old: &str, new: &str) -> Option<Note> {
    if old == new {
        return None;
    }
    let equal_without = |is_dropped: fn(char) -> bool| {
        let kept = |c: &char| !is_dropped(*c);
        old.chars().filter(kept).eq(new.chars().filter(kept))
    };
    if equal_without(is_blank) {
        return Some(
            if old.trim_end_matches(['\r', '\n']) == new.trim_end_matches(['\r', '\n'])
                && old.ends_with('\n') != new.ends_with('\n')
            {
                Note::FinalLineBreak
            } else if equal_without(|c| c == '\r') {
                Note::LineEndings
            } else if equal_without(char::is_whitespace) {
                Note::Whitespace
            } else {
                Note::InvisibleCharacters
            },
        );
    }
    if !(old.is_ascii() && new.is_ascii()) && appearance(old) == appearance(new) {
        return Some(Note::LookAlikes);
    }
    None
}

/// The note for two strings that hold the same JSON in different layouts.
fn json_layout(before: &Value, after: &Value) -> Option<Note> {
    let old = Value::from_json_string(before.unmarked().as_str()?)?;
    (old == Value::from_json_string(after.unmarked().as_str()?)?).then_some(Note::JsonLayout)
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || is_invisible(c)
}

/// A form that is equal for texts that look alike, by Unicode's table of confusable characters.
fn appearance(text: &str) -> String {
    skeleton(&text.replace(is_blank, "")).collect()
}

/// The note for two texts that differ only in a redacted part.
pub fn hidden_part(old: &str, new: &str) -> Option<Note> {
    (old == new && old != SENSITIVE && old.contains(SENSITIVE)).then_some(Note::HiddenPart)
}

/// For each added element or line, the removed element or line whose place it takes.
pub fn predecessors(pairs: &[Pair]) -> HashMap<usize, usize> {
    let mut found = HashMap::default();
    for run in pairs.split(|pair| matches!(pair, Pair::Same(..) | Pair::Differs(Some(_), Some(_))))
    {
        let sides = || {
            run.iter().filter_map(|pair| match *pair {
                Pair::Differs(old, new) => Some((old, new)),
                Pair::Same(..) => None,
            })
        };
        found.extend(sides().filter_map(|(_, new)| new).zip(sides().filter_map(|(old, _)| old)));
    }
    found
}

/// Notes each added key that looks like a removed one.
pub fn note_renamed_keys(nodes: &mut [Diff]) {
    let is_odd = |node: &Diff| {
        node.name.as_ref().is_some_and(|name| !name.bytes().all(|byte| byte.is_ascii_graphic()))
    };
    if !nodes.iter().any(is_odd) {
        return;
    }
    let removed = nodes.iter().filter(|node| node.edit == Edit::Remove);
    let removed: HashMap<_, _> = removed
        .filter_map(|node| node.name.clone())
        .map(|name| (appearance(&name), name))
        .collect();
    for node in nodes.iter_mut().filter(|node| node.edit == Edit::Add) {
        let name = node.name.as_deref().unwrap_or_default();
        if let Some(old) = removed.get(&appearance(name)) {
            node.note = between_texts(old, name);
        }
    }
}
