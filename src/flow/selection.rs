//! Which stacks a project has, and which of them a command works on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::project::Project;
use crate::config::{Config, StackConfig};
use crate::policy::idle;
use crate::report::Ground;
use crate::report::prose::{code, listed};
use crate::stack::{self, DEFAULT_WORKSPACE, Stack, Survey};
use crate::{console, digest, engine, paths};

/// Which stacks to work on, and settings from the command line that add to theirs.
#[derive(Clone, Default)]
pub struct Selection {
    pub dir: Option<PathBuf>,
    pub names: Vec<String>,
    pub environment: Option<String>,
    pub workspace: Option<String>,
    pub var_files: Vec<String>,
    pub backend_config: Vec<String>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.names_none() && self.workspace.is_none() && self.environment.is_none()
    }

    /// No stack is asked for by its folder or its name.
    pub fn names_none(&self) -> bool {
        self.dir.is_none() && self.names.is_empty()
    }
}

/// Those that the configuration lists, and then those that it leaves to discovery.
/// `before` are the stacks from before the change at hand, if there is one.
pub fn declared(
    config: &Config,
    survey: &Survey,
    before: &[StackConfig],
) -> Result<Vec<(StackConfig, Ground)>> {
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
    let listed = config.stacks.iter().map(|stack| (stack.clone(), Ground::Listed));
    Ok(listed
        .chain(found.into_iter().map(|(dir, ground)| (StackConfig::bare(dir), ground)))
        .collect())
}

impl Project<'_> {
    /// Every stack, with the selection's settings.
    pub fn all_stacks(&self, selection: &Selection) -> Result<Vec<Stack>> {
        let survey = self.survey()?;
        let declared =
            declared(&self.config, survey, self.change().map_or(&[], |change| &change.before))?;
        let mut stacks: Vec<_> =
            declared.iter().map(|(stack, ground)| self.stack(stack, *ground, selection)).collect();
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
            let folder = survey.folder(&stack.dir);
            let needed = folder
                .unit
                .iter()
                .flat_map(|unit| &unit.dependencies)
                .filter_map(|dir| by_dir.get(dir));
            let needed: Vec<_> =
                needed.flatten().filter(|name| !stack.depends_on.contains(name)).cloned().collect();
            stack.depends_on.extend(needed);
        }
        stack::order_of(&stacks).context("the configuration is not valid")?;
        Ok(stacks)
    }

    /// It may be none, where a change has removed the last one.
    pub fn stacks(&self, selection: &Selection) -> Result<Vec<Stack>> {
        let dir = selection.dir.as_deref().map(|dir| self.relative(dir)).transpose()?;
        let is_listed = |dir: &String| self.config.stacks.iter().any(|stack| stack.dir == *dir);
        let mut stacks = match &dir {
            Some(dir) if !is_listed(dir) => {
                vec![self.stack(&StackConfig::bare(dir.clone()), Ground::Listed, selection)]
            }
            _ => self.all_stacks(selection)?,
        };
        if dir.is_none() {
            let named = Vec::from_iter(stacks.iter().map(|stack| (&*stack.name, &*stack.dir)));
            for warning in idle::stack_patterns(&self.config.gate.policy, &named) {
                console::note(&format!("warning: {warning}"));
            }
        }
        stacks.retain(|stack| dir.as_ref().is_none_or(|dir| stack.dir == *dir));
        let known: BTreeSet<_> = stacks.iter().map(|stack| &stack.name).collect();
        if let Some(unknown) = selection.names.iter().find(|name| !known.contains(name)) {
            bail!(
                "there is no stack {}. The stacks are: {}",
                code(unknown),
                listed(&known.iter().map(|name| code(name)).collect::<Vec<_>>(), 20)
            );
        }
        stacks.retain(|stack| selection.names.is_empty() || selection.names.contains(&stack.name));
        let mut narrow = |key: &str, wanted: &Option<String>, of: fn(&Stack) -> Option<&String>| {
            let Some(wanted) = wanted else { return Ok(()) };
            stacks.retain(|stack| of(stack) == Some(wanted));
            ensure!(
                !stacks.is_empty(),
                "no configured stack here has the {key} {}; add one to `stacks`",
                code(wanted)
            );
            Ok(())
        };
        narrow("workspace", &selection.workspace, |stack| Some(&stack.workspace))?;
        narrow("environment", &selection.environment, |stack| stack.environment.as_ref())?;
        ensure!(
            !stacks.is_empty() || self.change().is_some_and(|change| !change.before.is_empty()),
            "found no root module in {}. Name its folder (`plangate plan DIR`), or list it under \
             `stacks` in .plangate.yml",
            self.root.display()
        );
        Ok(stacks)
    }

    /// The stack that a plan from `selection.dir` belongs to. It is named after the folder unless
    /// the configuration has exactly one stack that fits.
    pub fn only_stack(&self, selection: Selection) -> Result<Stack> {
        let dir = self.relative(selection.dir.as_deref().unwrap_or(Path::new(".")))?;
        let listed = self.config.stacks.iter().filter(|stack| stack.dir == dir);
        let mut fitting: Vec<_> =
            listed.map(|stack| self.stack(stack, Ground::Listed, &selection)).collect();
        fitting.retain(|stack| {
            selection.workspace.as_ref().is_none_or(|wanted| stack.workspace == *wanted)
        });
        Ok(match &fitting[..] {
            [only] => only.clone(),
            _ => self.stack(&StackConfig::bare(dir), Ground::Listed, &selection),
        })
    }

    /// Committed working data would pick the workspace and the backend without showing in the code.
    pub fn refuse_committed_working_data(&self) -> Result<()> {
        if let Some(file) = self.survey()?.tracked.iter().find(|file| engine::picks_the_state(file))
        {
            bail!(
                "{} is committed, and would choose which state is planned against. Remove it from \
                 git, and set `workspace` or `backend-config` for the stack instead",
                code(file)
            );
        }
        Ok(())
    }

    /// A digest of what the configuration gives the engine for this stack; `None` when that is nothing.
    pub fn settings_of(&self, name: &str) -> Option<String> {
        let StackConfig { var_files, backend_config, destroy, .. } = self.configured(name)?;
        let parts = [var_files, backend_config].map(digest::of_parts);
        (var_files.len() + backend_config.len() > 0 || *destroy).then(|| {
            digest::of_parts(parts.into_iter().chain(destroy.then(|| "destroy".to_owned())))
        })
    }

    pub fn configured(&self, name: &str) -> Option<&StackConfig> {
        let mut stacks = self.config.stacks.iter();
        stacks.find(|stack| match &stack.name {
            Some(own) => own == name,
            None => {
                name.starts_with(&stack.dir)
                    && self.stack(stack, Ground::Listed, &Selection::default()).name == name
            }
        })
    }

    fn stack(&self, declared: &StackConfig, ground: Ground, selection: &Selection) -> Stack {
        let dir = declared.dir.clone();
        let workspace = (declared.workspace.clone())
            .or_else(|| selection.workspace.clone())
            .or_else(|| engine::selected_workspace(&self.root.join(&dir)))
            .unwrap_or_else(|| DEFAULT_WORKSPACE.to_owned());
        Stack {
            name: declared.name.clone().unwrap_or_else(|| stack::default_name(&dir, &workspace)),
            dir,
            workspace,
            watch: declared
                .watch
                .iter()
                .map(|pattern| paths::portable(Path::new(pattern)))
                .collect(),
            var_files: [&declared.var_files[..], &selection.var_files].concat(),
            backend_config: [&declared.backend_config[..], &selection.backend_config].concat(),
            depends_on: declared.depends_on.clone(),
            environment: declared.environment.clone(),
            destroy: declared.destroy,
            shares_dir: false,
            ground,
        }
    }
}
