//! What `stacks` prints. Like the report's, its fields may be added to and never changed.

use serde::Serialize;

#[derive(Serialize)]
pub struct Listing {
    pub version: u32,
    /// The commit that the stacks were compared with, when only the affected ones are listed.
    pub changed_since: Option<String>,
    pub stacks: Vec<Listed>,
    /// The stacks of that commit which are gone.
    pub vanished: Vec<String>,
    /// How many stacks are left out, since nothing that they use has changed.
    pub unaffected: usize,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub dir: String,
    pub workspace: String,
    pub depends_on: Vec<String>,
    pub destroy: bool,
    pub why: Ground,
    pub affected_by: Option<String>,
    #[serde(flatten)]
    pub needs: Needs,
}

/// Why a folder is a stack.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ground {
    Listed,
    Backend,
    NotCalled,
    Unit,
}

/// What a job must set up to plan a stack. Stacks share a shard only when this is equal.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Needs {
    pub environment: Option<String>,
    pub engine: Option<String>,
    pub engine_version: Option<String>,
    pub terragrunt: bool,
}
