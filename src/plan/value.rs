//! Attribute values. Numbers keep their text, so they are compared and shown exactly.

use std::borrow::Cow;
use std::cmp::Ordering;

/// A step of a path is a `String` for a key, or a `Number` for an index.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    #[default]
    Null,
    /// Known only after apply.
    Unknown,
    /// A value that the engine marks as sensitive. The inner value is never null, and never `Sensitive` itself.
    Sensitive(Box<Value<'a>>),
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    List(Vec<Value<'a>>),
    /// The entries are sorted by key.
    Map(Vec<(Cow<'a, str>, Value<'a>)>),
}

/// Orders keys as `str` does. Most keys differ in their first byte, which saves a call of `memcmp`.
#[inline]
pub(super) fn compare_keys(one: &str, other: &str) -> Ordering {
    one.bytes().next().cmp(&other.bytes().next()).then_with(|| one.cmp(other))
}

impl<'a> Value<'a> {
    /// Whether a text starts as an object or a list does.
    pub fn may_be_json(text: &str) -> bool {
        matches!(text.trim_ascii_start().as_bytes(), [b'{' | b'[', ..])
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn unmarked(&self) -> &Self {
        if let Self::Sensitive(inner) = self { inner } else { self }
    }

    pub fn is_sensitive(&self) -> bool {
        matches!(self, Self::Sensitive(_))
    }

    /// The entry of a map; null when there is none.
    pub fn get(&self, key: &str) -> &Self {
        let entries = self.entries();
        let found = entries.binary_search_by(|(name, _)| compare_keys(name, key));
        found.map_or(&Value::Null, |index| &entries[index].1)
    }

    /// The entries that a map has for `keys`, which must be sorted. It is faster than a search for each.
    pub fn get_sorted(&self, keys: &[&str]) -> impl Iterator<Item = &Self> {
        let mut entries = self.entries();
        keys.iter().filter_map(move |key| {
            loop {
                let ((name, entry), rest) = entries.split_first()?;
                match compare_keys(name, key) {
                    Ordering::Less => entries = rest,
                    Ordering::Equal => {
                        entries = rest;
                        return Some(entry);
                    }
                    Ordering::Greater => return None,
                }
            }
        })
    }

    /// What is at `path`, or else the secret or the unknown value that `path` leads into.
    pub fn at(&self, path: &[Value]) -> &Self {
        path.iter().fold(self, |value, step| match (value, step) {
            (Self::Sensitive(_) | Self::Unknown, _) => value,
            (_, Value::Number(index)) => {
                let item = index.parse().ok().and_then(|index: usize| value.items().get(index));
                item.unwrap_or(&Value::Null)
            }
            _ => value.get(step.as_str().unwrap_or_default()),
        })
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The text of a string or a number.
    pub fn scalar_text(&self) -> Option<&str> {
        if let Self::Number(text) = self { Some(text) } else { self.as_str() }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.items().iter().chain(self.entries().iter().map(|(_, value)| value))
    }

    /// Calls `visit` with each value that has no children, those inside secrets too.
    pub fn each_leaf<'v>(&'v self, visit: &mut impl FnMut(&'v Self)) {
        match self.unmarked() {
            value @ (Self::List(_) | Self::Map(_)) => {
                value.children().for_each(|child| child.each_leaf(visit));
            }
            leaf => visit(leaf),
        }
    }

    pub fn has_unknown(&self) -> bool {
        match self.unmarked() {
            Self::List(items) => items.iter().any(Self::has_unknown),
            Self::Map(entries) => entries.iter().any(|(_, entry)| entry.has_unknown()),
            leaf => matches!(leaf, Self::Unknown),
        }
    }

    /// Whether the value is null or empty. Providers turn one into the other when nothing has changed.
    pub fn is_empty(&self) -> bool {
        match self.unmarked() {
            Self::Null => true,
            Self::String(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Map(entries) => entries.is_empty(),
            Self::Unknown | Self::Sensitive(_) | Self::Bool(_) | Self::Number(_) => false,
        }
    }

    /// Whether two values are equal, ignoring sensitive marks and the difference between null and empty.
    pub fn means_the_same(&self, other: &Self) -> bool {
        match (self.unmarked(), other.unmarked()) {
            (one @ Self::Map(_), other @ Self::Map(_)) => {
                one.paired_entries(other).all(|(_, one, other)| one.means_the_same(other))
            }
            (Self::List(one), Self::List(other)) => {
                one.len() == other.len() && one.iter().zip(other).all(|(a, b)| a.means_the_same(b))
            }
            (one, other) => one == other || (one.is_empty() && other.is_empty()),
        }
    }

    /// Every key of either map, in order, with null for a missing entry.
    pub fn paired_entries<'v>(
        &'v self,
        other: &'v Self,
    ) -> impl Iterator<Item = (&'v str, &'v Self, &'v Self)> {
        let (mut left, mut right) = (self.entries(), other.entries());
        std::iter::from_fn(move || {
            let order = match (left.first(), right.first()) {
                (Some((one, _)), Some((other, _))) => compare_keys(one, other),
                (one, other) => other.is_some().cmp(&one.is_some()),
            };
            let one = order.is_le().then(|| left.split_off_first()).flatten();
            let other = order.is_ge().then(|| right.split_off_first()).flatten();
            let value = |side: Option<&'v (Cow<'a, str>, Self)>| {
                side.map_or(&Value::Null, |(_, value)| value)
            };
            Some((one.or(other)?.0.as_ref(), value(one), value(other)))
        })
    }

    pub(super) fn into_items(self) -> Vec<Self> {
        if let Self::List(items) = self { items } else { Vec::new() }
    }
}
