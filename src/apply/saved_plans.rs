//! Where `verify` and `apply` get their bundles: a directory, or what a pull request's plan run
//! uploaded.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::bundle::{Artifact, Bundle, Keys, PlanDir};
use crate::repo::Repo;
use crate::report::prose::{code, listed};
use crate::report::{self, Origin, Report};
use crate::stack::Stack;
use crate::{engine, paths};

#[derive(Clone, Default, clap::Args)]
pub struct PlanFilter {
    /// The stack's directory [default: every stack that was planned]
    pub dir: Option<PathBuf>,
    /// Only the stack with this name; may be repeated
    #[arg(long = "stack", value_name = "NAME")]
    pub stacks: Vec<String>,
    /// Only the stacks with this `environment`
    #[arg(long, value_name = "NAME")]
    pub environment: Option<String>,
    /// Of the stacks that the options select, only those with these names.
    #[arg(skip)]
    pub only: Option<BTreeSet<String>>,
}

#[derive(clap::Args)]
pub struct PlanSource {
    /// The directory that `plangate plan` wrote its plans to
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    pub from: PathBuf,
    /// Use the plans that were uploaded for this pull request [default: this run's pull request]
    #[arg(long, value_name = "N", conflicts_with = "from")]
    pub pr: Option<Option<u64>>,
}

pub struct SavedPlans {
    /// Each chosen stack's name with its bundle, or with why it has none.
    pub bundles: Vec<(String, Result<Bundle>)>,
    /// The other stacks that were planned, and have something to apply or failed.
    pub unchosen: Vec<String>,
    /// The chosen stacks that can be planned only once their dependencies are applied.
    pub deferred: Vec<String>,
    /// All the planned stacks, chosen or not, that change their outputs or may do so.
    pub changing_outputs: Vec<String>,
    /// The approval codes of all the planned stacks.
    pub approval_codes: BTreeSet<String>,
}

impl SavedPlans {
    fn new(
        planned: &[report::Stack],
        (chosen, unchosen): (Vec<String>, Vec<String>),
        mut bundle_of: impl FnMut(&str) -> Result<Bundle>,
    ) -> Self {
        let is_deferred =
            |name: &String| planned.iter().any(|stack| stack.name == *name && stack.is_deferred());
        let (deferred, saved): (Vec<_>, Vec<_>) = chosen.into_iter().partition(is_deferred);
        let changing =
            planned.iter().filter(|stack| !stack.outputs.is_empty() || stack.is_deferred());
        Self {
            bundles: saved.into_iter().map(|name| (name.clone(), bundle_of(&name))).collect(),
            unchosen,
            deferred,
            changing_outputs: changing.map(|stack| stack.name.clone()).collect(),
            approval_codes: planned
                .iter()
                .filter_map(|stack| stack.approval_code.clone())
                .collect(),
        }
    }

    /// Keeps only the plans that `filter` selects.
    pub fn narrowed(mut self, repo: &Repo, report: &Report, filter: &PlanFilter) -> Result<Self> {
        let (names, unchosen) = filter.choose_in_report(repo, report)?;
        self.bundles.retain(|(name, _)| names.contains(name));
        self.deferred.retain(|name| names.contains(name));
        Ok(Self { unchosen, ..self })
    }

    pub fn bundle_of(&self, name: &str) -> Option<&Bundle> {
        self.bundles.iter().find(|(own, _)| own == name)?.1.as_ref().ok()
    }

    pub fn has_chosen(&self, name: &String) -> bool {
        self.deferred.contains(name) || self.bundles.iter().any(|(own, _)| own == name)
    }

    /// The stacks that the rollout must get through, in this job or another.
    pub fn with_work(&self) -> impl Iterator<Item = &String> {
        let has_work =
            |bundle: &Result<Bundle>| bundle.as_ref().map_or(true, |one| one.report.has_changes());
        let chosen = self.bundles.iter().filter(move |(_, bundle)| has_work(bundle));
        chosen.map(|(name, _)| name).chain(&self.deferred).chain(&self.unchosen)
    }
}

impl PlanFilter {
    pub fn selects(&self, repo: &Repo, name: &str, dir: &str) -> Result<bool> {
        let wanted = self.dir.as_deref().map(|dir| repo.tree.relative(dir)).transpose()?;
        Ok(wanted.is_none_or(|wanted| wanted == dir)
            && (self.stacks.is_empty() || self.stacks.iter().any(|wanted| wanted == name))
            && self
                .environment
                .as_ref()
                .is_none_or(|wanted| repo.stacks().is_in_environment(name, wanted))
            && self.only.as_ref().is_none_or(|only| only.contains(name)))
    }

    /// A name for this selection of stacks, or `None` if all stacks are selected.
    pub fn label(&self) -> Option<String> {
        // With the slash, a directory differs from a stack or an environment of the same name.
        let dir = self.dir.as_deref().map(|dir| format!("{}/", paths::portable(dir)));
        let parts: Vec<_> =
            self.environment.iter().chain(&self.stacks).cloned().chain(dir).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// The names of the chosen stacks, and [`SavedPlans::unchosen`].
    fn choose(
        &self,
        repo: &Repo,
        planned: &[report::Stack],
        unaffected: &[Stack],
    ) -> Result<(Vec<String>, Vec<String>)> {
        if let Some(wanted) = &self.environment {
            let is_known = repo.stacks().knows_environment(wanted);
            ensure!(is_known, "no configured stack has the environment {}", code(wanted));
        }
        let (mut chosen, mut unchosen) = (Vec::new(), Vec::new());
        for stack in planned.iter().filter(|stack| !stack.is_repository() && !stack.excluded) {
            if self.selects(repo, &stack.name, &stack.dir)? {
                chosen.push(stack.name.clone());
            } else if stack.has_changes() || stack.fingerprint.is_none() {
                unchosen.push(stack.name.clone());
            }
        }
        let is_known = |name: &&String| {
            chosen.contains(name) || unaffected.iter().any(|stack| stack.name == **name)
        };
        if let Some(unknown) = self.stacks.iter().find(|name| !is_known(name)) {
            bail!("there is no saved plan for the stack {}", code(unknown));
        }
        Ok((chosen, unchosen))
    }

    fn choose_in_report(&self, repo: &Repo, report: &Report) -> Result<(Vec<String>, Vec<String>)> {
        // A job that is limited to some stacks runs after every merge, even if the merge affects
        // none of them.
        let mut unaffected = Vec::new();
        if self.label().is_some()
            && report.changed_since.is_some()
            && report.errors().next().is_none()
        {
            for stack in repo.stacks().all()? {
                let is_planned = report.stacks.iter().any(|planned| planned.name == stack.name);
                if !is_planned && self.selects(repo, &stack.name, &stack.dir)? {
                    unaffected.push(stack);
                }
            }
        }
        let (names, unchosen) = self.choose(repo, &report.stacks, &unaffected)?;
        ensure!(
            !names.is_empty() || !unaffected.is_empty() || self.may_be_empty(report),
            "the plan run has no plan for the selected stacks: it failed before planning, or it planned other stacks"
        );
        Ok((names, unchosen))
    }

    /// Having no plans is no error if the change affects no stack, or no stack of the environment.
    fn may_be_empty(&self, report: &Report) -> bool {
        let is_whole = !report.diagnostics.iter().any(report::Diagnostic::is_error);
        let has_excluded = report.stacks.iter().any(|stack| stack.excluded);
        let takes_a_part = self.environment.is_some() || self.only.is_some();
        is_whole
            && self.dir.is_none()
            && (report.changed_since.is_some() || takes_a_part || has_excluded)
    }
}

pub fn in_plan_dir(repo: &Repo, plan_dir: &PlanDir, filter: &PlanFilter) -> Result<SavedPlans> {
    let keys = Keys::from_environment()?;
    let (mut bundles, reports) = (plan_dir.bundles(&keys)?, plan_dir.reports()?);
    // The last report names the stacks whose planning failed too, which have no bundle.
    let mut planned: Vec<_> = reports.iter().flat_map(|report| report.stacks.clone()).collect();
    let earlier = bundles
        .values()
        .filter(|bundle| !planned.iter().any(|stack| stack.name == bundle.manifest.stack));
    planned.extend(earlier.map(|bundle| bundle.report.clone()).collect::<Vec<_>>());
    let (mut names, unchosen) = filter.choose(repo, &planned, &[])?;
    if let Some(dir) = filter.dir.as_deref().filter(|_| names.len() > 1 && filter.stacks.is_empty())
        && !names.iter().any(|name| repo.stacks().configured(name).is_some())
    {
        let (selected, all) = (
            engine::selected_workspace(dir),
            listed(&names.iter().map(|name| code(name)).collect::<Vec<_>>(), 10),
        );
        names.retain(|name| {
            bundles
                .get(name)
                .is_some_and(|one| Some(&one.manifest.snapshot.workspace) == selected.as_ref())
        });
        ensure!(
            !names.is_empty(),
            "{} has plans for several workspaces: {all}. Choose a stack with `--stack`",
            dir.display()
        );
    }
    let about =
        filter.dir.as_ref().map(|dir| format!(" for {}", dir.display())).unwrap_or_default();
    ensure!(
        !names.is_empty() || reports.iter().any(|report| filter.may_be_empty(report)),
        "{} has no saved plan{about}. Run `plangate plan`, or check `--from`",
        plan_dir.0.display()
    );
    let missing = || {
        format!(
            "{} has no saved plan for this stack, probably because planning failed. Run `plangate plan` again",
            plan_dir.0.display()
        )
    };
    Ok(SavedPlans::new(&planned, (names, unchosen), |name| {
        bundles.remove(name).with_context(missing)
    }))
}

/// The report only says which stacks to look for.
pub fn in_artifact(
    repo: &Repo,
    artifact: &Artifact,
    origin: &Origin,
    filter: &PlanFilter,
) -> Result<SavedPlans> {
    let (keys, report) = (Keys::from_environment()?, artifact.report()?);
    let choice = filter.choose_in_report(repo, &report)?;
    Ok(SavedPlans::new(&report.stacks, choice, |name| artifact.bundle(name, origin, &keys)))
}
