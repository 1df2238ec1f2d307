//! Where `verify` and `apply` get their bundles: a folder, or what a pull request's plan run uploaded.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::project::Project;
use crate::bundle::{Artifact, Bundle, Folder, Keys};
use crate::engine;
use crate::report::Origin;

pub enum Source {
    Folder(PathBuf),
    /// With its number, if one is given.
    PullRequest(Option<u64>),
}

/// Each stack's name with its bundle, or with why it has none.
pub type Bundles = Vec<(String, Result<Bundle>)>;

pub fn in_folder(project: &Project, folder: &Folder, dir: Option<&Path>) -> Result<Bundles> {
    let keys = Keys::from_environment()?;
    let mut manifests: Vec<_> =
        folder.bundles(&keys)?.into_iter().map(|bundle| bundle.manifest).collect();
    let mut names = Vec::new();
    if let Some(dir) = dir {
        let (relative, selected) = (project.relative(dir)?, engine::selected_workspace(dir));
        manifests.retain(|manifest| manifest.dir == relative);
        // With plans of several workspaces at hand, the selected workspace picks among them.
        if manifests.iter().any(|manifest| Some(&manifest.snapshot.workspace) == selected.as_ref())
        {
            manifests.retain(|manifest| Some(&manifest.snapshot.workspace) == selected.as_ref());
        }
    } else {
        // The last report names the stacks whose planning failed too, which have no bundle.
        names.extend(
            folder.reports()?.into_iter().flat_map(|report| report.stacks).map(|stack| stack.name),
        );
    }
    manifests.retain(|manifest| !names.contains(&manifest.stack));
    names.extend(manifests.into_iter().map(|manifest| manifest.stack));
    let about = dir.map(|dir| format!(" for {}", dir.display())).unwrap_or_default();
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
    dir: Option<&Path>,
) -> Result<Bundles> {
    let (keys, mut report) = (Keys::from_environment()?, artifact.report()?);
    ensure!(!report.stacks.is_empty(), "the plan run failed before it planned any stack");
    if let Some(dir) = dir.map(|dir| project.relative(dir)).transpose()? {
        report.stacks.retain(|stack| stack.dir == dir);
        ensure!(!report.stacks.is_empty(), "the plan run planned no stack in {dir}");
    }
    Ok(report
        .stacks
        .into_iter()
        .map(|stack| (stack.name.clone(), artifact.bundle(&stack.name, origin, &keys)))
        .collect())
}
