//! A stack's place in the rollout of a merge.

use serde::{Deserialize, Serialize};

use super::Diagnostic;

/// When a merge will apply the stack. Only a repository that applies with plangate has this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub environment: Option<String>,
    /// Every environment that comes before the stack's own.
    pub after: Vec<String>,
    /// The stacks that it depends on, directly or not.
    pub dependencies: Vec<String>,
    /// The stacks that may read an output which this plan changes.
    pub output_readers: Vec<String>,
}

/// The stack is planned after its dependencies are applied, since it reads their new outputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FollowUp {
    pub stage: FollowUpStage,
    /// Those dependencies.
    pub after: Vec<String>,
    /// The merge or the recovery changes the stack, and so is not complete without this plan.
    #[serde(default)]
    pub is_required: bool,
    /// The outputs that a deferred stack lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_outputs: Vec<String>,
    /// The errors that they cause. These count again if no plan of the run adds the outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FollowUpStage {
    /// The stack cannot be planned yet.
    Deferred,
    /// The plan is made, and waits for `/plangate apply`.
    Waiting,
    /// The plan is made, and was applied, refused, or had nothing to apply.
    Made,
}
