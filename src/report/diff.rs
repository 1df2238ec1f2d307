//! How a value changes. A node holds only the text to show, so a secret has no place to be in.

use std::num::NonZeroU32;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

pub const SENSITIVE: &str = "(sensitive)";
pub const UNKNOWN: &str = "(known after apply)";

/// An attribute, a key, an element, a line of text, or a run of those that did not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    /// None for an element or a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<CompactString>,
    pub edit: Edit,
    /// As in code: `"text"`, `12`, `true`, `[]`; or [`SENSITIVE`] or [`UNKNOWN`]. A line is bare.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<CompactString>,
    /// What is kept has only this side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<CompactString>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub forces_replacement: bool,
    /// Set when the value is in `children`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Shape>,
    #[serde(skip_serializing_if = "<[Diff]>::is_empty")]
    pub children: Box<[Diff]>,
    /// How many unchanged siblings this node stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchanged: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    Add,
    Remove,
    Change,
    #[default]
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    Object,
    List,
    /// Inside a string.
    JsonObject,
    JsonList,
    /// A string of several lines.
    Text,
}

impl Diff {
    /// `None` for a run of none.
    pub fn folded(count: usize) -> Option<Self> {
        let count = NonZeroU32::new(u32::try_from(count).unwrap_or(u32::MAX))?;
        Some(Self { unchanged: Some(count), ..Self::default() })
    }

    pub fn becomes_unknown(&self) -> bool {
        self.after.as_deref() == Some(UNKNOWN)
    }

    pub fn forces_anything(&self) -> bool {
        self.forces_replacement || self.children.iter().any(Self::forces_anything)
    }
}

impl Shape {
    pub fn is_list(self) -> bool {
        matches!(self, Self::List | Self::JsonList)
    }
}

impl Edit {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Remove => "-",
            Self::Change => "~",
            Self::Keep => " ",
        }
    }
}
