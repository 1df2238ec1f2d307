//! The two fields of a state that tell one version of it from another.

mod earlier;
pub mod outputs;
mod variables;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

/// "No state yet" is serial 0 with an empty lineage, as in a first plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateVersion {
    pub serial: u64,
    pub lineage: String,
}

impl StateVersion {
    /// Reads a state file, encrypted or not, or what `state pull` prints (nothing, with no state).
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        serde_json::from_str(text).map_err(|_| {
            anyhow!(
                "it is not a state with a serial and a lineage. \
                 Save the state with `tofu state pull` (or `terraform state pull`)"
            )
        })
    }

    pub fn exists(&self) -> bool {
        *self != Self::default()
    }
}
