//! How a value changes. A node holds only redacted text, so it cannot leak a secret.

use std::num::NonZeroU32;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

pub const SENSITIVE: &str = "(sensitive)";
pub const UNKNOWN: &str = "(known after apply)";

/// An attribute, a key, an element, a line of text, or a run of those that did not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    /// A list element or a line of text has no name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<CompactString>,
    pub edit: Edit,
    /// The value as HCL (`"text"`, `12`, `true`, `[]`), or [`SENSITIVE`] or [`UNKNOWN`]. A line of text
    /// has no quotes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<CompactString>,
    /// An unchanged value is only in `after`.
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<Note>,
}

/// What differs, where a reader could not tell from the two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Note {
    Mark,
    Whitespace,
    LineEndings,
    FinalLineBreak,
    InvisibleCharacters,
    LookAlikes,
    Type,
    NullOrEmpty,
    JsonLayout,
    HiddenPart,
    /// Every value of an update is unchanged. This note has a node to itself.
    NoValue,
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
    /// This shape and the next are JSON documents inside a string.
    JsonObject,
    JsonList,
    /// A string of several lines.
    Text,
}

impl Diff {
    /// A node that stands for `count` unchanged siblings; `None` if `count` is 0.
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

impl Note {
    /// These words go into each change's `pattern`, which is a digest, so they must not change.
    pub fn words(self) -> &'static str {
        match self {
            Self::Mark => "only the sensitive mark changes",
            Self::Whitespace => "only whitespace changes",
            Self::LineEndings => "only the line endings change",
            Self::FinalLineBreak => "only the line break at the end changes",
            Self::InvisibleCharacters => "only invisible characters change",
            Self::LookAlikes => "only characters that look alike change",
            Self::Type => "only the type changes",
            Self::NullOrEmpty => "only changes between null and empty",
            Self::JsonLayout => "only the layout of the JSON changes",
            Self::HiddenPart => "only the hidden part changes",
            Self::NoValue => "no value changes in the plan",
        }
    }
}

/// Whether a character has no width, or only looks like a plain space.
pub fn is_invisible(c: char) -> bool {
    !c.is_ascii_graphic()
        && c != ' '
        && (super::prose::is_hidden(c)
            || c.is_whitespace()
            || matches!(
                c,
                '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
                    | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{206f}'
                    | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}'
                    | '\u{e0000}'..='\u{e0fff}'
            ))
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
