//! A unit's `extra_arguments`: the flags and the environment that Terragrunt adds to a command.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::engine::Arguments;

#[derive(Clone, PartialEq, Deserialize)]
pub struct Block {
    commands: Vec<String>,
    arguments: Option<Vec<String>>,
    required_var_files: Option<Vec<String>>,
    optional_var_files: Option<Vec<String>>,
    env_vars: Option<BTreeMap<String, String>>,
}

/// The blocks, in the order in which Terragrunt applies them.
#[derive(Default)]
pub struct ExtraArguments(Vec<Block>);

impl ExtraArguments {
    /// `render` lists the blocks by name, so `order` has their names as the code does.
    pub fn new(blocks: &BTreeMap<String, Block>, order: &[String]) -> Self {
        let mut blocks = Vec::from_iter(blocks);
        blocks.sort_by_key(|(name, _)| order.iter().position(|other| other == *name));
        Self(blocks.into_iter().map(|(_, block)| block.clone()).collect())
    }

    pub fn for_command(&self, command: &str) -> impl Iterator<Item = &Block> {
        self.0.iter().filter(move |block| block.commands.iter().any(|name| name == command))
    }

    pub fn environment(&self, command: &str) -> BTreeMap<String, String> {
        self.for_command(command).filter_map(|block| block.env_vars.clone()).flatten().collect()
    }

    /// `dir` is the unit's directory, where Terragrunt looks for the optional variable files.
    pub fn arguments(&self, command: &str, dir: &Path) -> Result<Arguments> {
        let mut words = Vec::new();
        for name in [&format!("TF_CLI_ARGS_{command}"), "TF_CLI_ARGS"] {
            let value = self.environment(command).remove(name).unwrap_or_default();
            words.extend(shlex::split(&value).unwrap_or_default());
        }
        for block in self.for_command(command) {
            words.extend(block.arguments.iter().flatten().cloned());
            let optional = block.optional_var_files.iter().flatten();
            let files = block.required_var_files.iter().flatten();
            let files = files.chain(optional.filter(|file| dir.join(file).exists()));
            words.extend(files.map(|file| format!("-var-file={file}")));
        }
        Arguments::parse_allowing_out(words).context("cannot use the unit's `extra_arguments`")
    }

    /// The flags for `apply`, without the variables, which a saved plan has already.
    pub fn apply_flags(&self, dir: &Path) -> Result<Vec<String>> {
        Ok(self.arguments("apply", dir)?.without_variables().collect())
    }

    /// The environment variables that `plan` gets and `command` lacks. plangate runs commands that
    /// the unit's author did not foresee, and they must reach the same state. An apply keeps its
    /// own credentials.
    pub fn missing_environment(&self, command: &str) -> BTreeMap<String, String> {
        let (mut missing, own) = (self.environment("plan"), self.environment(command));
        missing.retain(|name, _| {
            let is_needed =
                command != "apply" || name.starts_with("TF_VAR_") || name == "TF_DATA_DIR";
            is_needed
                && !own.contains_key(name)
                && !name.starts_with("TF_CLI_ARGS")
                && name != "TF_WORKSPACE"
        });
        missing
    }

    /// Whether Terragrunt would break the apply's command line by dropping only half of a variable.
    pub fn splits_a_variable(&self) -> bool {
        let mut words =
            self.for_command("apply").flat_map(|block| block.arguments.iter().flatten());
        words.any(|word| word == "-var" || word == "-var-file")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_blocks_win_and_an_apply_keeps_its_own_login() {
        let blocks = serde_json::from_value(serde_json::json!({
            "a": {"commands": ["plan"], "arguments": ["-var", "n=last"], "env_vars": {"TF_VAR_v": "last"}},
            "z": {
                "commands": ["plan", "show"], "required_var_files": ["first"],
                "env_vars": {"LOGIN": "read", "TF_VAR_v": "first", "TF_CLI_ARGS_plan": "-refresh=false"},
            },
        }));
        let extra = ExtraArguments::new(&blocks.unwrap(), &["z".to_owned(), "a".to_owned()]);
        let arguments = extra.arguments("plan", Path::new("")).unwrap();
        assert_eq!(Vec::from_iter(arguments.variables()), ["-var-file=first", "-var=n=last"]);
        assert!(arguments.skips_refresh());
        for (command, missing) in [("state", "read last"), ("show", ""), ("apply", "last")] {
            let values = Vec::from_iter(extra.missing_environment(command).into_values());
            assert_eq!(values.join(" "), missing, "{command}");
        }
    }
}
