//! The key `checks`. Doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::selector::{Selector, given, patterns};
use super::tree::{Tree, inside};
use super::written_approval::RuleApproval;
use super::yaml::place;
use crate::checks::Check;
use crate::report::Effect;
use crate::report::prose::code;

const DEFAULT_TIMEOUT_SECONDS: u32 = 300;

/// A command that is run on each plan that changes a resource. It must give SARIF, or Infracost's JSON.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Check")]
pub struct CheckEntry {
    /// The check's unique name, which findings show and waivers refer to. Required.
    #[schemars(with = "String")]
    pub id: Spanned<String>,
    /// The program and its arguments. No shell reads them. `{plan}` stands for the path of the plan's
    /// JSON, which is on standard input too. Required.
    pub run: Vec<String>,
    /// What happens to each finding. Default: `approve`.
    #[schemars(with = "Option<String>", extend("enum" = ["warn", "approve", "deny"]))]
    effect: Option<Effect>,
    /// The names of the stacks to check. `*` is the wildcard. Default: every stack.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    /// The repository's files and directories that the command needs, besides the files that `run`
    /// names. Default: none.
    #[serde(default)]
    files: Vec<String>,
    /// The file that the command writes its result to. Default: it prints the result.
    output: Option<String>,
    /// How many seconds the command may take. Default: 300.
    #[schemars(range(min = 1))]
    timeout: Option<u32>,
    /// Who must also approve this check's findings. Default: nobody else.
    pub approval: Option<RuleApproval>,
}

impl CheckEntry {
    pub fn effect(&self) -> Effect {
        self.effect.unwrap_or(Effect::Approve)
    }

    pub fn checked(&self, tree: &dyn Tree) -> Result<Check> {
        let stacks = patterns(&self.stacks)?;
        self.compiled(tree).map(|check| Check { stacks, ..check }).with_context(|| place(&self.id))
    }

    fn compiled(&self, tree: &dyn Tree) -> Result<Check> {
        let program =
            self.run.first().context("`run` is empty. List the program and its arguments")?;
        ensure!(
            self.effect() != Effect::Allow,
            "a check cannot allow; use `warn`, `approve` or `deny`"
        );
        ensure!(self.timeout != Some(0), "`timeout` must be at least 1 second");
        let mut paths = Vec::new();
        for listed in &self.files {
            let found = tree.files_under(&inside(listed, "files")?)?;
            ensure!(
                !found.is_empty(),
                "`files` names {}, which the repository does not have",
                code(listed)
            );
            paths.extend(found);
        }
        let words = self.run.iter().map(|word| word.rsplit('=').next().unwrap_or_default());
        for path in words.filter_map(|word| inside(word, "run").ok()).filter(|path| path != ".") {
            paths.extend(tree.files_under(&path)?.into_iter().filter(|found| *found == path));
        }
        if let Ok(script) = inside(program, "run") {
            ensure!(
                paths.contains(&script) || !program.contains(char::is_whitespace),
                "`run` takes each word as an item of its own, as in `[trivy, config, \"{{plan}}\"]`"
            );
            ensure!(
                paths.contains(&script) || !program.contains('/'),
                "the repository has no script {}. Give its path from the repository's root",
                code(program)
            );
        }
        let with_text = |path: String| tree.text(&path).map(|text| (path, text));
        Ok(Check {
            id: self.id.value.clone(),
            run: self.run.clone(),
            effect: self.effect(),
            stacks: Vec::new(),
            timeout: Duration::from_secs(self.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into()),
            output: self.output.as_deref().map(|path| inside(path, "output")).transpose()?,
            files: paths.into_iter().map(with_text).collect::<Result<BTreeMap<_, _>>>()?,
        })
    }
}
