//! Where `verify` and `apply` get their bundles: a folder, or what a pull request's plan run uploaded.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::project::Project;
use crate::bundle::{Artifact, Bundle, Folder, Keys};
use crate::engine;
use crate::report::Origin;
use crate::report::prose::{code, listed};

pub enum Source {
    Folder(PathBuf),
    /// With its number, if one is given.
    PullRequest(Option<u64>),
}

/// Which of the saved plans to work on; by default all.
#[derive(Default)]
pub struct Choice {
    pub dir: Option<PathBuf>,
    pub stacks: Vec<String>,
}

impl Choice {
    /// `dirs` has the folder of each stack that was planned, by its name.
    fn among(&self, project: &Project, mut dirs: Vec<(String, String)>) -> Result<Vec<String>> {
        if let Some(dir) = self.dir.as_deref().map(|dir| project.relative(dir)).transpose()? {
            dirs.retain(|(_, planned)| *planned == dir);
        }
        if let Some(unknown) =
            self.stacks.iter().find(|name| !dirs.iter().any(|(planned, _)| planned == *name))
        {
            bail!("there is no saved plan for the stack {}", code(unknown));
        }
        Ok(dirs
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| self.stacks.is_empty() || self.stacks.contains(name))
            .collect())
    }

    pub fn narrow(&self, project: &Project, bundles: &mut Bundles) -> Result<()> {
        let dir = |bundle: &Result<Bundle>| {
            bundle.as_ref().map_or(String::new(), |bundle| bundle.manifest.dir.clone())
        };
        let chosen = self.among(
            project,
            bundles.iter().map(|(name, bundle)| (name.clone(), dir(bundle))).collect(),
        )?;
        bundles.retain(|(name, _)| chosen.contains(name));
        Ok(())
    }
}

/// Each stack's name with its bundle, or with why it has none.
pub type Bundles = Vec<(String, Result<Bundle>)>;

pub fn in_folder(project: &Project, folder: &Folder, choice: &Choice) -> Result<Bundles> {
    let keys = Keys::from_environment()?;
    let manifests: Vec<_> =
        folder.bundles(&keys)?.into_iter().map(|bundle| bundle.manifest).collect();
    // The last report names the stacks whose planning failed too, which have no bundle.
    let reported = folder.reports()?.into_iter().flat_map(|report| report.stacks);
    let mut planned: Vec<_> = reported.map(|stack| (stack.name, stack.dir)).collect();
    let earlier = manifests
        .iter()
        .filter(|manifest| !planned.iter().any(|(name, _)| *name == manifest.stack));
    planned.extend(
        earlier.map(|manifest| (manifest.stack.clone(), manifest.dir.clone())).collect::<Vec<_>>(),
    );
    let mut names = choice.among(project, planned)?;
    if let Some(dir) = choice
        .dir
        .as_deref()
        .filter(|_| names.len() > 1 && choice.stacks.is_empty() && project.config.stacks.is_empty())
    {
        let (selected, all) = (
            engine::selected_workspace(dir),
            listed(&names.iter().map(|name| code(name)).collect::<Vec<_>>(), 10),
        );
        names.retain(|name| {
            manifests
                .iter()
                .any(|one| one.stack == *name && Some(&one.snapshot.workspace) == selected.as_ref())
        });
        ensure!(
            !names.is_empty(),
            "{} has plans for several workspaces: {all}. Name one with `--stack`",
            dir.display()
        );
    }
    let about =
        choice.dir.as_ref().map(|dir| format!(" for {}", dir.display())).unwrap_or_default();
    ensure!(
        !names.is_empty(),
        "{} has no saved plan{about}. Run `plangate plan`, or check `--from`",
        folder.0.display()
    );
    Ok(names.into_iter().map(|name| (name.clone(), folder.bundle(&name, &keys))).collect())
}

/// The report only says which stacks to look for.
pub fn in_artifact(
    project: &Project,
    artifact: &Artifact,
    origin: &Origin,
    choice: &Choice,
) -> Result<Bundles> {
    let (keys, report) = (Keys::from_environment()?, artifact.report()?);
    let names = choice
        .among(project, report.stacks.into_iter().map(|stack| (stack.name, stack.dir)).collect())?;
    ensure!(!names.is_empty(), "the plan run failed before it planned, or planned no such stack");
    Ok(names
        .into_iter()
        .map(|name| (name.clone(), artifact.bundle(&name, origin, &keys)))
        .collect())
}
