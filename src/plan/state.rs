//! What tells one version of a state from another.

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

/// Which objects a state has. It holds no attribute in clear.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StateContents {
    pub objects: usize,
    /// A digest of each object's address and id.
    pub digest: String,
}

impl StateContents {
    pub fn empty() -> Self {
        Self { objects: 0, digest: crate::digest::of_parts([""; 0]) }
    }

    /// Returns `None` for an encrypted state, and for any other text that is no state.
    pub fn parse(text: &str) -> Option<Self> {
        use serde_json::Value;
        #[derive(Deserialize)]
        struct State {
            resources: Vec<Resource>,
        }
        #[derive(Deserialize)]
        struct Resource {
            #[serde(default)]
            module: String,
            mode: String,
            #[serde(rename = "type")]
            kind: String,
            name: String,
            instances: Vec<Instance>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Instance {
            index_key: Value,
            attributes: Attributes,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Attributes {
            id: Value,
        }
        let State { resources } = serde_json::from_str(text).ok()?;
        let mut objects = Vec::new();
        for Resource { module, kind, name, instances, .. } in
            resources.iter().filter(|one| one.mode == "managed")
        {
            // The id of a random value is often that value.
            let has_public_id = !kind.starts_with("random_");
            objects.extend(instances.iter().map(|Instance { index_key, attributes }| {
                let id = if has_public_id { &attributes.id } else { &Value::Null };
                format!("{module} {kind} {name} {index_key} {id}")
            }));
        }
        objects.sort();
        Some(Self { objects: objects.len(), digest: crate::digest::of_parts(objects) })
    }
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
