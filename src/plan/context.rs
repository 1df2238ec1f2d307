//! What a plan says beside its changes: the refreshed state, and an outline of the code.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::raw::Raw;
use super::{Mode, Value, marks};

#[derive(Default, Deserialize)]
pub struct PriorState<'a> {
    #[serde(borrow, default)]
    values: StateValues<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateValues<'a> {
    #[serde(borrow)]
    outputs: BTreeMap<String, Declared<'a>>,
    #[serde(borrow)]
    root_module: StateModule<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateModule<'a> {
    #[serde(borrow)]
    resources: Vec<StateResource<'a>>,
    #[serde(borrow)]
    child_modules: Vec<StateModule<'a>>,
}

#[derive(Deserialize)]
pub struct StateResource<'a> {
    #[serde(borrow)]
    pub address: Cow<'a, str>,
    #[serde(default)]
    pub mode: Mode,
    #[serde(borrow, default, rename = "type")]
    pub kind: Cow<'a, str>,
    pub deposed_key: Option<IgnoredAny>,
    #[serde(borrow)]
    pub(super) values: Option<Raw<'a>>,
    #[serde(borrow)]
    pub(super) sensitive_values: Option<Raw<'a>>,
    #[serde(borrow)]
    depends_on: Option<Raw<'a>>,
}

/// An output with its value, or a variable with its default.
#[derive(Deserialize)]
pub(super) struct Declared<'a> {
    #[serde(default)]
    pub sensitive: bool,
    #[serde(borrow, alias = "default")]
    value: Option<Raw<'a>>,
}

impl<'a> PriorState<'a> {
    /// Every resource in the state, data sources included.
    pub fn resources(&self) -> impl Iterator<Item = &StateResource<'a>> {
        let mut modules = vec![&self.values.root_module];
        let each_module = std::iter::from_fn(move || {
            modules.pop().inspect(|module| modules.extend(&module.child_modules))
        });
        each_module.flat_map(|module| &module.resources)
    }

    pub fn plain_outputs(&self) -> Result<Vec<(&str, Value<'a>)>> {
        let plain = self.values.outputs.iter().filter(|(_, output)| !output.sensitive);
        plain
            .map(|(name, output)| Ok((name.as_str(), Value::read(output.value.as_ref())?)))
            .collect()
    }

    pub(super) fn sensitive_outputs(&self) -> Result<Vec<Value<'a>>> {
        let sensitive = self.values.outputs.values().filter(|output| output.sensitive);
        sensitive.map(|output| Value::read(output.value.as_ref())).collect()
    }
}

impl<'a> StateResource<'a> {
    pub fn value(&self) -> Result<Value<'a>> {
        marks::read(self.values.as_ref(), None, self.sensitive_values.as_ref())
    }

    /// The blocks that the resource depends on, directly or through locals and modules.
    pub fn dependencies(&self) -> Vec<String> {
        self.depends_on
            .as_ref()
            .and_then(|raw| serde_json::from_str(raw.text()).ok())
            .unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
pub struct Configuration<'a> {
    #[serde(borrow, default)]
    pub(super) root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Module<'a> {
    #[serde(borrow)]
    pub resources: Vec<Block<'a>>,
    #[serde(borrow)]
    pub outputs: Option<Raw<'a>>,
    #[serde(borrow)]
    pub variables: BTreeMap<String, Declared<'a>>,
    #[serde(borrow)]
    pub module_calls: BTreeMap<String, Call<'a>>,
}

#[derive(Deserialize)]
pub struct Block<'a> {
    pub(super) address: String,
    #[serde(borrow, default)]
    pub(super) expressions: BTreeMap<String, Raw<'a>>,
    provisioners: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Call<'a> {
    #[serde(borrow)]
    pub expressions: Option<Raw<'a>>,
    #[serde(borrow, default)]
    pub module: Module<'a>,
}

impl Block<'_> {
    pub fn has_provisioners(&self) -> bool {
        self.provisioners.is_some()
    }

    /// Whether the code gives this attribute a value.
    pub fn sets(&self, attribute: &str) -> bool {
        self.expressions.contains_key(attribute)
    }

    /// Whether the code computes the value at `path`, which has the names of nested blocks. Any other
    /// unknown value comes from the provider.
    pub fn computes(&self, path: &[&str]) -> bool {
        fn within(expression: &Value, path: &[&str]) -> bool {
            match (expression, path) {
                (Value::List(blocks), [name, rest @ ..]) => {
                    blocks.iter().any(|block| within(block.get(name), rest))
                }
                (Value::Null, _) => false,
                (_, []) => true,
                (expression, _) => expression.get("constant_value").is_null(),
            }
        }
        path.split_first().is_some_and(|(name, rest)| {
            Value::read(self.expressions.get(*name))
                .is_ok_and(|expression| within(&expression, rest))
        })
    }
}

impl<'a> Configuration<'a> {
    /// Every resource block of the code, by its address without keys.
    pub fn blocks(&self) -> HashMap<String, &Block<'a>> {
        let mut blocks = HashMap::new();
        let mut modules = vec![(String::new(), &self.root_module)];
        while let Some((prefix, module)) = modules.pop() {
            blocks.extend(
                module.resources.iter().map(|block| (format!("{prefix}{}", block.address), block)),
            );
            let calls = module.module_calls.iter();
            modules.extend(
                calls.map(|(name, call)| (format!("{prefix}module.{name}."), &call.module)),
            );
        }
        blocks
    }

    /// The values and defaults of sensitive variables. `given` is the plan's `variables`.
    pub(super) fn sensitive_values(&self, given: &Value<'a>) -> Result<Vec<Value<'a>>> {
        let mut found = Vec::new();
        self.root_module.add_sensitive_values(given, "value", &mut found)?;
        Ok(found)
    }
}

impl<'a> Module<'a> {
    fn add_sensitive_values(
        &self,
        given: &Value<'a>,
        field: &str,
        found: &mut Vec<Value<'a>>,
    ) -> Result<()> {
        for (name, variable) in self.variables.iter().filter(|(_, variable)| variable.sensitive) {
            found.extend([
                Value::read(variable.value.as_ref())?,
                given.get(name).get(field).clone(),
            ]);
        }
        self.module_calls.values().try_for_each(|call| {
            call.module.add_sensitive_values(
                &Value::read(call.expressions.as_ref())?,
                "constant_value",
                found,
            )
        })
    }
}
