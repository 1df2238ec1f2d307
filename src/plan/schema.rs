//! What `providers schema -json` says of which attributes only the provider sets.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Value;

/// The schemas of one cloud provider are tens of megabytes, so a type's schema is parsed only when needed.
#[derive(Deserialize)]
pub struct Schemas<'a> {
    #[serde(borrow, default)]
    provider_schemas: HashMap<String, Provider<'a>>,
}

#[derive(Deserialize)]
struct Provider<'a> {
    #[serde(borrow, default)]
    resource_schemas: HashMap<String, &'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Nested {
    block: Block,
    nesting_mode: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    attributes: BTreeMap<String, Attribute>,
    block_types: BTreeMap<String, Nested>,
    nesting_mode: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    computed: bool,
    optional: bool,
    nested_type: Option<Block>,
}

impl<'a> Schemas<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        serde_json::from_str(text)
            .map_err(|_| anyhow!("the engine's `providers schema -json` printed no schema"))
    }

    /// Removes the attributes that the code cannot set. A type with no schema keeps every attribute.
    pub fn drop_provider_only(&self, kind: &str, value: &mut Value) {
        let raw =
            self.provider_schemas.values().find_map(|provider| provider.resource_schemas.get(kind));
        raw.and_then(|raw| serde_json::from_str::<Nested>(raw.get()).ok())
            .unwrap_or_default()
            .block
            .strip(value, false);
    }
}

impl Block {
    /// `keyed` says that the value is a map of such blocks.
    fn strip(&self, value: &mut Value, keyed: bool) {
        match value {
            Value::Sensitive(inner) => self.strip(inner, keyed),
            Value::List(items) => items.iter_mut().for_each(|item| self.strip(item, false)),
            Value::Map(entries) if keyed => {
                entries.iter_mut().for_each(|(_, entry)| self.strip(entry, false))
            }
            Value::Map(entries) => entries.retain_mut(|(name, entry)| {
                let attribute = self.attributes.get(name.as_ref());
                if let Some(nested) = self.block_types.get(name.as_ref()) {
                    nested.block.strip(entry, nested.nesting_mode == "map");
                } else if let Some(nested) =
                    attribute.and_then(|attribute| attribute.nested_type.as_ref())
                {
                    nested.strip(entry, nested.nesting_mode == "map");
                }
                attribute.is_none_or(|attribute| attribute.optional || !attribute.computed)
            }),
            _ => {}
        }
    }
}
