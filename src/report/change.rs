//! What apply would do.

use std::hash::Hash;

use serde::{Deserialize, Serialize};

use super::rule::HarmRule;
use super::{Diff, Effect, Location};

/// `add`, `change` and `destroy` equal the engine's `Plan:` line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub add: u32,
    pub change: u32,
    pub destroy: u32,
    pub replace: u32,
    pub import: u32,
    #[serde(rename = "move")]
    pub moved: u32,
    pub forget: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub address: String,
    pub action: Action,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_address: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub create_before_destroy: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The cause of a destructive change, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The change is caused by items that change places under `count`. `why` then starts with a label
    /// and a colon.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub index_shift: bool,
    /// The resource's type stores data or keys, which are lost when the resource is destroyed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds_data: bool,
    /// What is left after the destroy or the replacement, as far as the plan knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remains: Option<String>,
    /// The resource's block had `prevent_destroy` before this change to the code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_prevent_destroy: bool,
    /// The harm that the action does not show. Each hazard is among the stack's findings too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hazards: Vec<Hazard>,
    /// The attributes that could not be checked for harm, because they are known only after the apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<String>,
    /// The resource whose replacement forces this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<String>,
    /// The strictest effect among the findings about this change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    /// Where the resource's block is, if the code still has the block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Stays the same from one plan to the next for as long as this is the same change.
    pub digest: String,
    /// A digest of the diff. Instances with the same pattern are shown as one.
    #[serde(default)]
    pub pattern: String,
    #[serde(default)]
    pub diff: Vec<Diff>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hazard {
    pub rule: HarmRule,
    /// It is `allow` if the hazard is waived.
    pub effect: Effect,
    /// What changes, and the consequence.
    pub message: String,
    pub fix: String,
    /// The change's digest leaves secrets out, so it does not tell this change from a harmless one.
    #[serde(skip)]
    pub rests_on_a_secret: bool,
}

/// The variants are in the order in which a reviewer should read the changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Replace,
    Destroy,
    Forget,
    Update,
    Create,
    Import,
    Move,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    RemovedFromCode,
    IndexOutOfRange,
    KeyRemoved,
    ForcedByAttribute,
    Tainted,
    Requested,
    Triggered,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub name: String,
    pub action: Action,
    #[serde(default)]
    pub digest: String,
    /// The diff has a single node, which has the output's name.
    #[serde(default)]
    pub diff: Vec<Diff>,
}

/// A resource that was changed outside the code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    pub address: String,
    pub gone: bool,
    /// The plan undoes or overwrites the drift.
    pub reverted: bool,
    pub message: String,
    /// The difference between the state and the real resource.
    pub diff: Vec<Diff>,
}

/// A way to avoid a destroy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hint {
    pub kind: HintKind,
    pub message: String,
    /// Code to paste, which holds only `moved` blocks.
    pub hcl: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HintKind {
    IndexShift,
    Rename,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedCheck {
    pub address: String,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub address: String,
    /// The resource whose change runs the action; `None` if `-invoke` runs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub triggered_by: Option<String>,
    pub digest: String,
    #[serde(default)]
    pub diff: Vec<Diff>,
}

impl Change {
    /// The hazards that are not waived.
    pub fn open_hazards(&self) -> impl Iterator<Item = &Hazard> {
        self.hazards.iter().filter(|hazard| hazard.effect != Effect::Allow)
    }

    /// It is equal for the instances of a block that have the same diff and the same notes.
    pub fn likeness(&self) -> impl Hash + Eq {
        let notes = (&self.why, &self.remains, &self.unchecked, self.had_prevent_destroy);
        (&self.pattern, &self.deposed, &self.previous_address, self.imported, notes)
    }

    /// Whether the change has a row in the table at the top of the comment.
    pub fn is_risky(&self) -> bool {
        self.action.is_destructive() || self.open_hazards().next().is_some()
    }
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Replace => "replace",
            Self::Destroy => "destroy",
            Self::Forget => "forget",
            Self::Update => "update",
            Self::Create => "create",
            Self::Import => "import",
            Self::Move => "move",
        }
    }

    pub fn is_destructive(self) -> bool {
        match self {
            Self::Replace | Self::Destroy | Self::Forget => true,
            Self::Update | Self::Create | Self::Import | Self::Move => false,
        }
    }
}

impl Counts {
    pub fn named(self) -> [(&'static str, u32); 7] {
        [
            ("add", self.add),
            ("change", self.change),
            ("destroy", self.destroy),
            ("replace", self.replace),
            ("import", self.import),
            ("move", self.moved),
            ("forget", self.forget),
        ]
    }
}

impl std::ops::Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            add: self.add.saturating_add(other.add),
            change: self.change.saturating_add(other.change),
            destroy: self.destroy.saturating_add(other.destroy),
            replace: self.replace.saturating_add(other.replace),
            import: self.import.saturating_add(other.import),
            moved: self.moved.saturating_add(other.moved),
            forget: self.forget.saturating_add(other.forget),
        }
    }
}
