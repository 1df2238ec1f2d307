//! The repository that a command works on: its configuration, its stacks and its engine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::Common;
use super::trust::{Trust, Upstream};
use crate::config::{self, Checkout, Config, StackConfig};
use crate::engine::{self, Cancel, Engine};
use crate::github::Event;
use crate::policy::POLICY_CHANGE;
use crate::render::markdown::{self, Template};
use crate::report::Report;
use crate::report::prose::code;
use crate::stack::{self, DEFAULT_WORKSPACE, Module, Stack};
use crate::{files, git};

pub struct Project<'a> {
    pub root: PathBuf,
    /// On a pull request, with the default branch's gate.
    pub config: Config,
    pub trust: Trust,
    common: &'a Common,
}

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

impl<'a> Project<'a> {
    pub fn open(dir: Option<&Path>, common: &'a Common) -> Result<Self> {
        let root = root_of(dir)?;
        let path = common.config.as_deref().map(|path| within(&root, path)).transpose()?;
        let own = match (&common.config, &path) {
            (Some(given), Some(None)) => config::parse(
                &given.display().to_string(),
                &files::read_text(given, config::MAX_BYTES)?,
                &Checkout(&root),
            )?,
            _ => config::load(&Checkout(&root), path.clone().flatten().as_deref())?,
        };
        let (config, trust) = match Event::current()?.filter(|event| event.pull_request.is_some()) {
            // A file from outside the repository is the workflow's own choice.
            Some(event) if path != Some(None) => {
                Upstream { root: &root, path: path.flatten().as_deref(), event: &event }
                    .for_event(own)?
            }
            _ => (own, Trust::default()),
        };
        Ok(Self { root, config, trust, common })
    }

    /// For a run whose checkout is not the code under review.
    pub fn of_default_branch(common: &'a Common) -> Result<Self> {
        let root = root_of(None)?;
        let path = common.config.as_deref().map(|path| within(&root, path)).transpose()?;
        let (mut config, mut trust) = Upstream {
            root: &root,
            path: path.clone().flatten().as_deref(),
            event: &Event::required()?,
        }
        .for_event(Config::default())?;
        if path == Some(None) {
            config = Self::open(None, common)?.config;
            trust.digest = None;
        }
        Ok(Self { root, config, trust, common })
    }

    /// The team's template, unless it fails on this report. That is an error, except in a pull
    /// request that changes the policy, which may be the repair.
    pub fn template_for(&self, report: &mut Report) -> Option<&Template> {
        let template = self.config.gate.template.as_ref()?;
        let Err(error) = markdown::comment(report, Some(template)) else { return Some(template) };
        if !report
            .stacks
            .iter()
            .flat_map(|stack| &stack.findings)
            .any(|finding| finding.rule == POLICY_CHANGE)
        {
            report.fail(&error);
        }
        None
    }

    /// A folder in the form of [`Stack::dir`].
    pub fn relative(&self, dir: &Path) -> Result<String> {
        Ok(stack::portable(existing(dir)?.strip_prefix(&self.root)?))
    }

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
            bail!("there is no stack {}. The stacks are: {}", code(unknown), listed(&known));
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

    /// The stacks that the repository's one status stands for, and `report` has no result of.
    pub fn missing_from(&self, report: &Report) -> Result<Vec<Stack>> {
        let stack = |declared: &StackConfig| self.stack(declared, &Selection::default());
        if !self.config.stacks.is_empty() {
            let declared = self.config.stacks.iter().map(stack);
            let reported = |name: &str| report.stacks.iter().any(|stack| stack.name == name);
            return Ok(declared.filter(|stack| !reported(&stack.name)).collect());
        }
        let mut dirs = stack::root_modules(&self.root, &git::tracked_files(&self.root)?)?;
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
        if let Some(file) = git::tracked_files(&self.root)?.iter().find(picks_the_state) {
            bail!(
                "{} is committed, and would choose which state is planned against. Remove it from \
                 git, and set `workspace` or `backend-config` for the stack instead",
                code(file)
            );
        }
        Ok(())
    }

    pub fn declared_workspace(&self, name: &str) -> Option<String> {
        let mut declared = self.config.stacks.iter();
        declared
            .find(|stack| self.stack(stack, &Selection::default()).name == name)?
            .workspace
            .clone()
    }

    fn discover(&self) -> Result<Vec<String>> {
        let dirs = stack::root_modules(&self.root, &git::tracked_files(&self.root)?)?;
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
            var_files: [&declared.var_files[..], &selection.var_files].concat(),
            backend_config: [&declared.backend_config[..], &selection.backend_config].concat(),
        }
    }

    /// The flag's choice, else the configuration's, else `usual`, else a detected one.
    pub async fn engine(
        &self,
        dir: &Path,
        module: &Module,
        usual: Option<&str>,
        cancel: &Cancel,
    ) -> Result<Engine> {
        match (&self.common.engine, self.config.engine.as_deref().or(usual)) {
            (Some(choice), _) => Engine::chosen(choice, Path::new("."), cancel).await,
            (None, Some(choice)) => Engine::chosen(choice, &self.root, cancel).await,
            (None, None) => Engine::detect(dir, &self.root, module.has_tofu_files()),
        }
    }
}

/// The git repository around `dir`. Without one it is the nearest folder with a configuration, or
/// else the working directory.
fn root_of(dir: Option<&Path>) -> Result<PathBuf> {
    let here = existing(Path::new("."))?;
    let dir = dir.map_or_else(|| Ok(here.clone()), existing)?;
    let outside_git = if dir.starts_with(&here) { &here } else { &dir };
    let configured = || {
        dir.ancestors().find(|dir| config::find(&Checkout(dir)).is_ok_and(|found| found.is_some()))
    };
    Ok(git::root_of(&dir).or_else(configured).unwrap_or(outside_git).to_owned())
}

/// `path` from the root; `None` when it is outside. No link is followed: one in the repository is
/// the pull request's to change.
fn within(root: &Path, path: &Path) -> Result<Option<String>> {
    let absolute = PathBuf::from(stack::portable(&existing(Path::new("."))?.join(path)));
    let base = absolute
        .ancestors()
        .skip(1)
        .filter(|base| base.canonicalize().is_ok_and(|base| base == root))
        .last();
    Ok(base.and_then(|base| absolute.strip_prefix(base).ok()).map(stack::portable))
}

fn existing(dir: &Path) -> Result<PathBuf> {
    let found =
        dir.canonicalize().with_context(|| format!("cannot open the folder {}", dir.display()))?;
    ensure!(found.is_dir(), "{} is a file; give the stack's folder", dir.display());
    Ok(found)
}

fn listed(names: &BTreeSet<String>) -> String {
    let shown: Vec<_> = names.iter().take(20).map(|name| code(name)).collect();
    format!("{}{}", shown.join(", "), if names.len() > shown.len() { ", …" } else { "" })
}
