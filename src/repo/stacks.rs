//! Which stacks the repository has, and which of them a command works on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::filter::StackFilter;
use super::work_tree::WorkTree;
use crate::config::{Config, StackConfig};
use crate::policy::unused_rules;
use crate::report::StackReason;
use crate::report::prose::{code, listed};
use crate::stack::{self, DEFAULT_WORKSPACE, Stack, Survey};
use crate::{console, digest, engine, paths};

pub struct Stacks<'r> {
    pub(super) tree: &'r WorkTree,
    pub(super) config: &'r Config,
    /// The stacks as they were before the change, if there is a change.
    pub(super) before: &'r [StackConfig],
}

/// The stacks that the configuration lists, followed by the discovered stacks.
pub fn declared(
    config: &Config,
    survey: &Survey,
    before: &[StackConfig],
) -> Result<Vec<(StackConfig, StackReason)>> {
    let before: BTreeSet<_> = before.iter().map(|stack| stack.dir.as_str()).collect();
    let mut found = if config.discovers() {
        survey.roots_after_change(|dir| before.contains(dir))?
    } else {
        BTreeMap::new()
    };
    found.retain(|dir, _| {
        !config.ignored_dirs.iter().any(|ignored| ignored.matches(&format!("{dir}/")))
    });
    config.stacks.iter().for_each(|stack| _ = found.remove(&stack.dir));
    let listed = config.stacks.iter().map(|stack| (stack.clone(), StackReason::Listed));
    Ok(listed
        .chain(found.into_iter().map(|(dir, reason)| (StackConfig::bare(dir), reason)))
        .collect())
}

impl<'r> Stacks<'r> {
    pub fn all(&self) -> Result<Vec<Stack>> {
        self.all_with_settings(&StackFilter::default())
    }

    pub(super) fn all_with_settings(&self, filter: &StackFilter) -> Result<Vec<Stack>> {
        let survey = self.tree.survey()?;
        let declared = declared(self.config, survey, self.before)?;
        let mut stacks: Vec<_> =
            declared.iter().map(|(stack, reason)| self.stack(stack, *reason, filter)).collect();
        let (mut known, mut by_dir) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
        for stack in &stacks {
            ensure!(
                known.insert(&stack.name),
                "two stacks are called {}; give each its own `name`",
                code(&stack.name)
            );
            by_dir.entry(stack.dir.clone()).or_default().push(stack.name.clone());
        }
        for stack in &mut stacks {
            stack.shares_dir = by_dir[&stack.dir].len() > 1;
            let dir_code = survey.code_in(&stack.dir);
            let dependencies = dir_code.unit.iter().flat_map(|unit| &unit.dependencies);
            let needed = dependencies.filter_map(|dir| by_dir.get(dir));
            let needed: Vec<_> =
                needed.flatten().filter(|name| !stack.depends_on.contains(name)).cloned().collect();
            stack.depends_on.extend(needed);
        }
        stack::order_of(&stacks).context("the configuration is not valid")?;
        Ok(stacks)
    }

    /// The result is empty only if the change has removed the last stack.
    pub fn matching(&self, filter: &StackFilter) -> Result<Vec<Stack>> {
        let dir = filter.dir.as_deref().map(|dir| self.tree.relative(dir)).transpose()?;
        let is_listed = |dir: &String| self.config.stacks.iter().any(|stack| stack.dir == *dir);
        let mut stacks = match &dir {
            Some(dir) if !is_listed(dir) => {
                vec![self.stack(&StackConfig::bare(dir.clone()), StackReason::Listed, filter)]
            }
            _ => self.all_with_settings(filter)?,
        };
        if dir.is_none() {
            let named = Vec::from_iter(stacks.iter().map(|stack| (&*stack.name, &*stack.dir)));
            for warning in unused_rules::stack_patterns(&self.config.gate.policy, &named) {
                console::note(&format!("warning: {warning}"));
            }
        }
        stacks.retain(|stack| dir.as_ref().is_none_or(|dir| stack.dir == *dir));
        let known: BTreeSet<_> = stacks.iter().map(|stack| &stack.name).collect();
        if let Some(unknown) = filter.names.iter().find(|name| !known.contains(name)) {
            bail!(
                "there is no stack {}. The stacks are: {}",
                code(unknown),
                listed(&known.iter().map(|name| code(name)).collect::<Vec<_>>(), 20)
            );
        }
        stacks.retain(|stack| filter.names.is_empty() || filter.names.contains(&stack.name));
        let mut narrow = |key: &str,
                          wanted: &Option<String>,
                          value_in: fn(&Stack) -> Option<&String>| {
            let Some(wanted) = wanted else { return Ok(()) };
            stacks.retain(|stack| value_in(stack) == Some(wanted));
            ensure!(
                !stacks.is_empty(),
                "none of the selected stacks has the {key} {}. Check the name, or add such a stack under `stacks` in .plangate.yml",
                code(wanted)
            );
            Ok(())
        };
        narrow("workspace", &filter.workspace, |stack| Some(&stack.workspace))?;
        narrow("environment", &filter.environment, |stack| stack.environment.as_ref())?;
        ensure!(
            !stacks.is_empty() || !self.before.is_empty(),
            "found no root module in {}. Name its directory (`plangate plan DIR`), or list it under \
             `stacks` in .plangate.yml",
            self.tree.root.display()
        );
        Ok(stacks)
    }

    /// The stack of a plan that was made elsewhere, in `filter.dir`. It is named after that
    /// directory unless the configuration has exactly one stack that fits.
    pub fn for_foreign_plan(&self, filter: &StackFilter) -> Result<Stack> {
        let dir = self.tree.relative(filter.dir.as_deref().unwrap_or(Path::new(".")))?;
        let listed = self.config.stacks.iter().filter(|stack| stack.dir == dir);
        let mut fitting: Vec<_> =
            listed.map(|stack| self.stack(stack, StackReason::Listed, filter)).collect();
        fitting.retain(|stack| {
            filter.workspace.as_ref().is_none_or(|wanted| stack.workspace == *wanted)
        });
        Ok(match &fitting[..] {
            [only] => only.clone(),
            _ => self.stack(&StackConfig::bare(dir), StackReason::Listed, filter),
        })
    }

    /// A digest of the stack's configured engine settings, or `None` if it has none.
    pub fn settings_digest(&self, name: &str) -> Option<String> {
        let StackConfig { var_files, backend_config, destroy, .. } = self.configured(name)?;
        let parts = [var_files, backend_config].map(digest::of_parts);
        (var_files.len() + backend_config.len() > 0 || *destroy).then(|| {
            digest::of_parts(parts.into_iter().chain(destroy.then(|| "destroy".to_owned())))
        })
    }

    pub fn configured(&self, name: &str) -> Option<&'r StackConfig> {
        let mut stacks = self.config.stacks.iter();
        stacks.find(|stack| match &stack.name {
            Some(own) => own == name,
            None => {
                name.starts_with(&stack.dir)
                    && self.stack(stack, StackReason::Listed, &StackFilter::default()).name == name
            }
        })
    }

    fn stack(&self, declared: &StackConfig, reason: StackReason, filter: &StackFilter) -> Stack {
        let workspace = (declared.workspace.clone())
            .or_else(|| filter.workspace.clone())
            .or_else(|| engine::selected_workspace(&self.tree.root.join(&declared.dir)))
            .unwrap_or_else(|| DEFAULT_WORKSPACE.to_owned());
        Stack { reason, ..with_settings(declared, &workspace, filter) }
    }
}

pub(super) fn with_settings(
    declared: &StackConfig,
    workspace: &str,
    filter: &StackFilter,
) -> Stack {
    let dir = declared.dir.clone();
    Stack {
        name: declared.name.clone().unwrap_or_else(|| stack::default_name(&dir, workspace)),
        dir,
        workspace: workspace.to_owned(),
        watch: declared.watch.iter().map(|pattern| paths::portable(Path::new(pattern))).collect(),
        var_files: [&declared.var_files[..], &filter.var_files].concat(),
        backend_config: [&declared.backend_config[..], &filter.backend_config].concat(),
        depends_on: declared.depends_on.clone(),
        environment: declared.environment.clone(),
        destroy: declared.destroy,
        shares_dir: false,
        reason: StackReason::Listed,
    }
}

impl StackConfig {
    /// The stack's name, unless the command line chooses a workspace.
    pub fn stack_name(&self) -> String {
        Stack::declared_by(self).name
    }
}

impl Stack {
    /// The stack as the configuration alone describes it.
    pub fn declared_by(declared: &StackConfig) -> Self {
        let workspace = declared.workspace.as_deref().unwrap_or(crate::stack::DEFAULT_WORKSPACE);
        with_settings(declared, workspace, &StackFilter::default())
    }
}
