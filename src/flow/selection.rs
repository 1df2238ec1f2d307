//! Which stacks a project has, and which of them a command works on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::project::Project;
use crate::config::StackConfig;
use crate::report::prose::{code, listed};
use crate::report::{self, Diagnostic, Report, Severity};
use crate::stack::{self, DEFAULT_WORKSPACE, Stack};
use crate::{digest, engine};

/// Which stacks to work on, and settings from the command line that add to theirs.
#[derive(Default)]
pub struct Selection {
    pub dir: Option<PathBuf>,
    pub names: Vec<String>,
    pub workspace: Option<String>,
    pub var_files: Vec<String>,
    pub backend_config: Vec<String>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.dir.is_none() && self.names.is_empty() && self.workspace.is_none()
    }
}

impl Project<'_> {
    pub fn stacks(&self, selection: &Selection) -> Result<Vec<Stack>> {
        let dir = selection.dir.as_deref().map(|dir| self.relative(dir)).transpose()?;
        let mut declared: Vec<_> = self.config.stacks.iter().collect();
        declared.retain(|stack| {
            dir.as_ref().is_none_or(|dir| stack::portable(Path::new(&stack.dir)) == *dir)
        });
        let mut stacks: Vec<_> = match dir {
            _ if !declared.is_empty() => {
                declared.into_iter().map(|stack| self.stack(stack, selection)).collect()
            }
            Some(dir) => vec![self.stack(&StackConfig::bare(dir), selection)],
            None => self
                .discover()?
                .into_iter()
                .map(|dir| self.stack(&StackConfig::bare(dir), selection))
                .collect(),
        };
        let mut known = BTreeSet::new();
        if let Some(twice) = stacks.iter().find(|stack| !known.insert(stack.name.clone())) {
            bail!("two stacks are called {}; give each its own `name`", code(&twice.name));
        }
        if let Some(unknown) = selection.names.iter().find(|name| !known.contains(*name)) {
            bail!(
                "there is no stack {}. The stacks are: {}",
                code(unknown),
                listed(&known.iter().map(|name| code(name)).collect::<Vec<_>>(), 20)
            );
        }
        stacks.retain(|stack| selection.names.is_empty() || selection.names.contains(&stack.name));
        if let Some(workspace) = &selection.workspace {
            stacks.retain(|stack| stack.workspace == *workspace);
            ensure!(
                !stacks.is_empty(),
                "no configured stack here has the workspace {}; add one to `stacks`",
                code(workspace)
            );
        }
        Ok(stacks)
    }

    /// The stack that a plan from `selection.dir` belongs to. It is named after the folder unless
    /// the configuration has exactly one stack that fits.
    pub fn only_stack(&self, selection: Selection) -> Result<Stack> {
        let dir = self.relative(selection.dir.as_deref().unwrap_or(Path::new(".")))?;
        Ok(match self.stacks(&selection).as_deref() {
            Ok([only]) => only.clone(),
            Ok(_) | Err(_) => self.stack(&StackConfig::bare(dir), &selection),
        })
    }

    /// One status stands for the whole repository, so a part of it cannot pass alone.
    pub fn add_missing(&self, report: &mut Report) -> Result<()> {
        let summary = "This stack's result is missing. Plan every stack and publish their reports together, \
            or list only those to gate under `stacks` in .plangate.yml.";
        for stack in if report.stacks.is_empty() { Vec::new() } else { self.missing_from(report)? }
        {
            report.stacks.push(report::Stack::failed(
                &stack.name,
                &stack.dir,
                vec![Diagnostic::new(Severity::Error, summary)],
            ));
        }
        report.decide();
        Ok(())
    }

    fn missing_from(&self, report: &Report) -> Result<Vec<Stack>> {
        let stack = |declared: &StackConfig| self.stack(declared, &Selection::default());
        if !self.config.stacks.is_empty() {
            let declared = self.config.stacks.iter().map(stack);
            let reported = |name: &str| report.stacks.iter().any(|stack| stack.name == name);
            return Ok(declared.filter(|stack| !reported(&stack.name)).collect());
        }
        let mut dirs = stack::root_modules(&self.root, self.tracked_files()?)?;
        dirs.retain(|dir| !report.stacks.iter().any(|stack| stack.dir == *dir));
        Ok(dirs.into_iter().map(|dir| stack(&StackConfig::bare(dir))).collect())
    }

    /// Committed working data would pick the workspace and the backend without showing in the code.
    pub fn refuse_committed_working_data(&self) -> Result<()> {
        let picks_the_state = |file: &&String| {
            [".terraform/environment", ".terraform/terraform.tfstate"]
                .iter()
                .any(|name| Path::new(file).ends_with(name))
        };
        if let Some(file) = self.tracked_files()?.iter().find(picks_the_state) {
            bail!(
                "{} is committed, and would choose which state is planned against. Remove it from \
                 git, and set `workspace` or `backend-config` for the stack instead",
                code(file)
            );
        }
        Ok(())
    }

    pub fn declared_workspace(&self, name: &str) -> Option<String> {
        self.declared(name)?.workspace.clone()
    }

    /// A digest of what the configuration gives the engine for this stack; `None` when that is nothing.
    pub fn settings_of(&self, name: &str) -> Option<String> {
        let StackConfig { var_files, backend_config, .. } = self.declared(name)?;
        (var_files.len() + backend_config.len() > 0)
            .then(|| digest::of_parts([var_files, backend_config].map(digest::of_parts)))
    }

    fn declared(&self, name: &str) -> Option<&StackConfig> {
        self.config
            .stacks
            .iter()
            .find(|stack| self.stack(stack, &Selection::default()).name == name)
    }

    fn discover(&self) -> Result<Vec<String>> {
        let dirs = stack::root_modules(&self.root, self.tracked_files()?)?;
        ensure!(
            !dirs.is_empty(),
            "found no root module in {}. Name its folder (`plangate plan DIR`), or list it under \
             `stacks` in .plangate.yml",
            self.root.display()
        );
        Ok(dirs)
    }

    fn stack(&self, declared: &StackConfig, selection: &Selection) -> Stack {
        let dir = stack::portable(Path::new(&declared.dir));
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
                .map(|pattern| stack::portable(Path::new(pattern)))
                .collect(),
            var_files: [&declared.var_files[..], &selection.var_files].concat(),
            backend_config: [&declared.backend_config[..], &selection.backend_config].concat(),
        }
    }
}
