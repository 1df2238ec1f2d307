//! The repository that a command works on: its configuration, its code, and what has changed in them.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::base::Base;
use super::change::Change;
use super::trust::Trust;
use super::upstream::Upstream;
use super::{Common, Scope};
use crate::config::{self, Checkout, Config, Tree};
use crate::files::real_folder;
use crate::git::{Commit, Tracked};
use crate::github::Event;
use crate::policy::POLICY_CHANGE;
use crate::render::markdown::{self, Template};
use crate::report::Report;
use crate::report::prose::code;
use crate::stack::Survey;
use crate::{console, files, git, paths};

pub struct Project<'a> {
    pub root: PathBuf,
    /// On a pull request, with the default branch's gate.
    pub config: Config,
    pub trust: Trust,
    /// From `--changed-since`.
    pub asked_change: Option<Change>,
    pub common: &'a Common,
    /// Of `--config` from the root, when that is given and inside.
    config_path: Option<String>,
    survey: OnceCell<Survey>,
}

impl<'a> Project<'a> {
    pub fn open(dir: Option<&Path>, common: &'a Common) -> Result<Self> {
        let mut project = Self::unconfigured(dir, common)?;
        let checkout = Checkout(&project.root);
        project.config = match project.outside_config() {
            Some(given) => config::parse(
                &given.display().to_string(),
                &files::read_text(given, config::MAX_BYTES)?,
                &checkout,
            )?,
            None => config::load(&checkout, project.config_path.as_deref())?,
        };
        if let Some(event) = Event::current()?.filter(|event| {
            (event.pull_request.is_some() || event.merge_group.is_some())
                && project.outside_config().is_none()
        }) {
            let own = std::mem::take(&mut project.config);
            (project.config, project.trust) = project.trust_for(&event, own)?;
        }
        Ok(project)
    }

    pub fn within(mut self, scope: &Scope) -> Result<Self> {
        let Some(revision) = &scope.changed_since else { return Ok(self) };
        let start = self.start_from(revision).with_context(|| {
            format!("cannot compare with {}; give a branch or a commit", code(revision))
        })?;
        // A configuration that was broken then says nothing of which stacks there were.
        let old =
            self.outside_config().is_none().then(|| self.config_in(&start).unwrap_or_default());
        let change = Change::new(
            self.survey()?,
            &start,
            start.changes_to_disk()?,
            old.as_ref().unwrap_or(&self.config),
            &self.config,
        )?;
        self.asked_change = Some(change);
        Ok(self)
    }

    /// The merge base. Where a shallow checkout cannot tell, the revision itself differs in more.
    fn start_from(&self, revision: &str) -> Result<Commit<'_>> {
        if let Some(base) = git::merge_base(&self.root, revision) {
            return Commit::open(&self.root, &base);
        }
        let named = Commit::open(&self.root, revision).or_else(|_| {
            let credentials =
                Event::current()?.and_then(|event| self.upstream(&event).credentials());
            Commit::fetch(&self.root, revision.trim_start_matches("origin/"), credentials.as_ref())
        })?;
        let Some(base) = git::merge_base(&self.root, &named.id) else {
            console::note(&format!(
                "warning: this checkout has no merge base with {revision}, so all that differs from it counts"
            ));
            return Ok(named);
        };
        Commit::open(&self.root, &base)
    }

    pub fn change(&self) -> Option<&Change> {
        self.asked_change.as_ref().or(self.trust.change.as_ref())
    }

    pub fn is_config(&self, path: &str) -> bool {
        self.config_path.as_deref() == Some(path) || paths::is_usual_config(path)
    }

    pub fn config_in(&self, commit: &Commit) -> Result<Config> {
        match self.config_path.as_deref() {
            Some(path) if commit.files_under(path)?.is_empty() => config::load(commit, None),
            path => config::load(commit, path),
        }
    }

    /// For a run whose checkout is not the code under review.
    pub fn of_default_branch(common: &'a Common) -> Result<Self> {
        let mut project = Self::unconfigured(None, common)?;
        (project.config, project.trust) =
            project.trust_for(&Event::required()?, Config::default())?;
        if project.outside_config().is_some() {
            (project.config, project.trust.digest) = (Self::open(None, common)?.config, None);
        }
        Ok(project)
    }

    /// With the gate of the commit `before`, and what `merged` changed about it as findings.
    pub fn as_of_merge(&self, event: &Event, before: &str, merged: &str) -> Result<Self> {
        let mut project = Self::open(None, self.common)?;
        let upstream = self.upstream(event);
        let (before, merged) = (upstream.commit(before)?, upstream.commit(merged)?);
        if self.outside_config().is_none() {
            (project.config, project.trust) =
                self.trust_from(&before, Some(&before), self.config_in(&merged)?)?;
        }
        project.trust.base = Some(Base::new(event.default_branch(), &before, &merged)?);
        Ok(project)
    }

    fn unconfigured(dir: Option<&Path>, common: &'a Common) -> Result<Self> {
        let root = root_of(dir)?;
        let config_path =
            common.config.as_deref().map(|path| within(&root, path)).transpose()?.flatten();
        Ok(Self {
            root,
            config: Config::default(),
            trust: Trust::default(),
            common,
            config_path,
            asked_change: None,
            survey: OnceCell::new(),
        })
    }

    /// A file from outside the repository is the workflow's own choice, and no pull request's.
    fn outside_config(&self) -> Option<&'a Path> {
        self.common.config.as_deref().filter(|_| self.config_path.is_none())
    }

    pub fn upstream<'u>(&'u self, event: &'u Event) -> Upstream<'u> {
        Upstream { root: &self.root, event }
    }

    pub fn survey(&self) -> Result<&Survey> {
        if let Some(survey) = self.survey.get() {
            return Ok(survey);
        }
        let Tracked { files, links } = git::tracked(&self.root)?;
        Ok(self.survey.get_or_init(|| Survey::new(&self.root, files, &links)))
    }

    /// The default branch's workflow files; off a pull request, the checkout is that branch.
    pub fn workflows(&self) -> Result<Vec<String>> {
        if self.trust.digest.is_some() {
            Ok(self.trust.workflows.clone())
        } else {
            Checkout(&self.root).files_under(paths::WORKFLOWS)
        }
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

    /// A folder's path from the root.
    pub fn relative(&self, dir: &Path) -> Result<String> {
        Ok(paths::portable(real_folder(dir)?.strip_prefix(&self.root)?))
    }
}

/// The git repository around `dir`. Without one it is the nearest folder with a configuration, or
/// else the working directory.
fn root_of(dir: Option<&Path>) -> Result<PathBuf> {
    let here = real_folder(Path::new("."))?;
    let dir = dir.map_or_else(|| Ok(here.clone()), real_folder)?;
    let outside_git = if dir.starts_with(&here) { &here } else { &dir };
    let configured = || {
        dir.ancestors().find(|dir| config::find(&Checkout(dir)).is_ok_and(|found| found.is_some()))
    };
    Ok(git::root_of(&dir).or_else(configured).unwrap_or(outside_git).to_owned())
}

/// `path` from the root; `None` when it is outside. No link is followed: one in the repository is
/// the pull request's to change.
fn within(root: &Path, path: &Path) -> Result<Option<String>> {
    let absolute = PathBuf::from(paths::portable(&real_folder(Path::new("."))?.join(path)));
    let base = absolute
        .ancestors()
        .skip(1)
        .filter(|base| real_folder(base).is_ok_and(|base| base == root))
        .last();
    Ok(base.and_then(|base| absolute.strip_prefix(base).ok()).map(paths::portable))
}
