//! The repository that a command works on: the configuration in force, the stacks, and what has
//! changed. It does not change once it is opened.

mod approvers;
mod base;
mod change;
pub mod coverage;
mod earlier_code;
mod edits;
mod filter;
mod moved_stacks;
pub mod not_planned;
mod removed_stacks;
mod stacks;
mod states;
mod test_merge;
mod trust;
mod upstream;
mod work_tree;

use std::cell::OnceCell;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow};

pub use self::base::BaseChanges;
pub use self::change::Change;
pub use self::filter::{ChangeFilter, StackFilter};
pub use self::removed_stacks::RemovedStacks;
pub use self::states::FormerState;
pub use self::upstream::Upstream;

use self::stacks::Stacks;
use self::trust::Trust;
use self::work_tree::WorkTree;
use crate::config::{Checkout, Config, Tree};
use crate::context::{Context, Trigger};
use crate::git::{self, Commit};
use crate::render::markdown::Template;
use crate::report::prose::code;
use crate::stack::Survey;
use crate::workflows::Workflows;
use crate::{console, paths};

/// Where the policy comes from. A `--config` file outside the repository always takes precedence,
/// since the workflow chose it and no pull request can change it.
#[derive(Clone, Copy, Debug)]
pub enum PolicySource<'s> {
    /// The checkout is trusted: it is the default branch, or a person's own working copy.
    Checkout,
    /// The checkout is under review. It says which stacks there are, and the default branch has the
    /// policy.
    DefaultBranch,
    /// Like `DefaultBranch`, for a run that plans nothing. The checkout's configuration is not
    /// read.
    DefaultBranchAlone,
    /// The policy comes from the commit before a merge, so that a policy change which bypassed the
    /// gate cannot approve itself.
    BeforeMerge { before: &'s str, merged: &'s str },
}

impl PolicySource<'_> {
    /// For a command that works on the checkout's code.
    pub fn for_checkout(trigger: &Trigger) -> Self {
        match trigger {
            Trigger::PullRequest(_)
            | Trigger::MergeGroup(_)
            | Trigger::Review { .. }
            | Trigger::Other(Some(_)) => Self::DefaultBranch,
            Trigger::Local
            | Trigger::Push(_)
            | Trigger::Comment(_)
            | Trigger::Dispatch { .. }
            | Trigger::Schedule
            | Trigger::Other(None) => Self::Checkout,
        }
    }
}

pub struct Repo<'c> {
    pub context: &'c Context,
    pub tree: WorkTree,
    /// Its `gate` comes from the [`PolicySource`].
    pub config: Config,
    pub trust: Trust,
    /// The change that `--changed-since` asks about.
    requested_change: Option<Change>,
    states_read: OnceCell<Vec<(String, String)>>,
}

impl<'c> Repo<'c> {
    /// Opens the repository around `dir`, or else around the working directory.
    pub fn open(context: &'c Context, source: PolicySource, dir: Option<&Path>) -> Result<Self> {
        tracing::debug!(?source, "opening the repository");
        let tree = WorkTree::find(dir, context.options.config.as_deref())?;
        let (config, trust) = match source {
            PolicySource::Checkout => (tree.config()?, Trust::default()),
            PolicySource::DefaultBranch if tree.has_outside_config() => {
                (tree.config()?, Trust::default())
            }
            PolicySource::DefaultBranch => trust::default_branch(&tree, context, tree.config()?)?,
            PolicySource::DefaultBranchAlone => trust::default_branch_alone(&tree, context)?,
            PolicySource::BeforeMerge { before, merged } => {
                trust::before_merge(&tree, context.workflow()?, before, merged)?
            }
        };
        Ok(Self {
            context,
            tree,
            config,
            trust,
            requested_change: None,
            states_read: OnceCell::new(),
        })
    }

    /// Opens the repository for a command that works on the checkout's code.
    pub fn open_checkout(context: &'c Context, dir: Option<&Path>) -> Result<Self> {
        Self::open(context, PolicySource::for_checkout(&context.trigger), dir)
    }

    /// Checks a trusted commit out into the empty directory `dir`, and opens it.
    pub fn check_out(&self, commit: &str, dir: &Path) -> Result<Self> {
        git::check_out_elsewhere(self.root(), commit, dir, self.credentials().as_ref())?;
        let tree = self.tree.at(dir)?;
        let (config, trust) = (tree.config()?, Trust::default());
        Ok(Self {
            context: self.context,
            tree,
            config,
            trust,
            requested_change: None,
            states_read: OnceCell::new(),
        })
    }

    /// The repository as it would be with this text as its configuration.
    pub fn with_config(self, name: &str, text: &str) -> Result<Self> {
        let config = crate::config::parse(name, text, &Checkout(self.root()))?;
        Ok(Self { config, states_read: OnceCell::new(), ..self })
    }

    /// Makes these stacks count as affected by the change under review, whatever its diff is.
    pub fn with_tied_stacks(mut self, names: Vec<String>) -> Self {
        if let Some(change) = &mut self.trust.change {
            change.tied = names;
        }
        self
    }

    /// Works out the change that `--changed-since` asks about, if it is given.
    pub fn with_requested_change(self, filter: &ChangeFilter) -> Result<Self> {
        let Some(revision) = &filter.changed_since else { return Ok(self) };
        let start = self.merge_base_with(revision).with_context(|| {
            format!("cannot compare with {}; give a branch or a commit", code(revision))
        })?;
        // A configuration that was broken at that commit says nothing about which stacks there were.
        let old = (!self.tree.has_outside_config())
            .then(|| self.tree.config_in(&start).unwrap_or_default());
        let old = old.as_ref().unwrap_or(&self.config);
        let change = Change::new(&self.tree, &start, start.changes_to_disk()?, old, &self.config)?;
        Ok(Self { requested_change: Some(change), ..self })
    }

    /// A shallow checkout may have no merge base. The revision itself then stands in, which can
    /// only make more stacks count as affected.
    fn merge_base_with(&self, revision: &str) -> Result<Commit<'_>> {
        let root = self.root();
        if let Some(base) = git::merge_base(root, revision) {
            return Commit::open(root, &base);
        }
        let named = Commit::open(root, revision).or_else(|_| {
            Commit::fetch(root, revision.trim_start_matches("origin/"), self.credentials().as_ref())
        })?;
        let Some(base) = git::merge_base(root, &named.id) else {
            console::note(&format!(
                "warning: this checkout has no merge base with {revision}, so every file that differs from {revision} counts as changed"
            ));
            return Ok(named);
        };
        Commit::open(root, &base)
    }

    pub fn root(&self) -> &Path {
        &self.tree.root
    }

    pub fn survey(&self) -> Result<&Survey> {
        self.tree.survey()
    }

    pub fn stacks(&self) -> Stacks<'_> {
        let before = self.change().map_or(&[][..], |change| &change.before);
        Stacks { tree: &self.tree, config: &self.config, before, states_read: &self.states_read }
    }

    /// What `--changed-since` asks about, or else what the code under review changes.
    pub fn change(&self) -> Option<&Change> {
        self.requested_change.as_ref().or(self.trust.change.as_ref())
    }

    pub fn upstream(&self) -> Result<Upstream<'_>> {
        Ok(Upstream { root: self.root(), workflow: self.context.workflow()? })
    }

    /// In a terminal, git uses the person's own login.
    pub fn credentials(&self) -> Option<git::Credentials> {
        self.upstream().ok().and_then(|upstream| upstream.credentials())
    }

    pub fn history(&self) -> git::History<'_> {
        git::History { root: self.root(), credentials: self.credentials() }
    }

    /// Fetches the default branch's latest commit. `HEAD` names it where the event does not.
    pub fn default_branch_tip(&self) -> Result<Commit<'_>> {
        let name =
            self.context.workflow().ok().and_then(|workflow| workflow.default_branch.as_ref());
        let source = name.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
        Commit::fetch(self.root(), &source, self.credentials().as_ref())
    }

    /// The paths of the workflow files that are trusted to have made a plan.
    pub fn trusted_workflows(&self) -> Result<Vec<String>> {
        match &self.trust.workflows {
            Some(workflows) => Ok(workflows.clone()),
            None => Checkout(self.root()).files_under(paths::WORKFLOWS),
        }
    }

    /// The checkout's workflows, which are those that a merge would run.
    pub fn workflows(&self) -> Result<Workflows> {
        let checkout = Checkout(self.root());
        let paths = checkout.files_under(paths::WORKFLOWS)?;
        let texts =
            paths.iter().filter(|path| path.ends_with("ml")).map(|path| checkout.text(path).ok());
        Ok(Workflows::read(texts))
    }

    pub fn template(&self) -> Option<&Template> {
        self.config.gate.template.as_ref()
    }
}

/// A command that reports to GitHub must do so also when the repository cannot be opened.
pub struct RepoOrError<'c>(pub Result<Repo<'c>>);

impl<'c> RepoOrError<'c> {
    pub fn get(&self) -> Result<&Repo<'c>> {
        self.0.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn into_template(self) -> Option<Template> {
        self.0.ok()?.config.gate.template
    }
}
