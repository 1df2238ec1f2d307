//! `plangate verify`: is a saved plan still fresh? It writes no state and creates no workspace.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::judge::Judge;
use super::plan::initialise;
use super::project::Project;
use crate::bundle::{Bundle, Folder};
use crate::engine::{self, Arguments, Cancel, Workdir};
use crate::freshness::{self, Snapshot};
use crate::plan::StateVersion;
use crate::report::{self, Question, Report};
use crate::stack::Module;

pub struct Options {
    pub dir: Option<PathBuf>,
    pub from: PathBuf,
}

pub async fn run(options: &Options, project: &Project<'_>) -> Result<Report> {
    let cancel = Cancel::listen()?;
    let folder = Folder(options.from.clone());
    let names = match &options.dir {
        Some(dir) => planned_in(project, &project.relative(dir)?, &folder)?,
        None => planned_last(&folder)?,
    };
    ensure!(
        !names.is_empty(),
        "{} has no saved plan{}. Run `plangate plan`, or check `--from`",
        options.from.display(),
        options.dir.as_ref().map(|dir| format!(" for {}", dir.display())).unwrap_or_default()
    );
    let mut stacks = Vec::new();
    for name in names {
        stacks.push(match folder.bundle(&name) {
            Ok(bundle) => {
                let dir = bundle.manifest.dir.clone();
                let mut judge = Judge::new(project, &name, &dir);
                let verified = verify(project, bundle, &mut judge, &cancel).await;
                verified.unwrap_or_else(|error| judge.failure(&error, None))
            }
            Err(error) => Judge::new(project, &name, ".").failure(&error, None),
        });
    }
    Ok(Report::new(Question::Freshness, stacks))
}

/// With plans of several workspaces at hand, the selected workspace picks among them.
fn planned_in(project: &Project, dir: &str, folder: &Folder) -> Result<Vec<String>> {
    let mut manifests: Vec<_> =
        folder.bundles()?.into_iter().map(|bundle| bundle.manifest).collect();
    manifests.retain(|manifest| manifest.dir == dir);
    if let Some(selected) = engine::selected_workspace(&project.root.join(dir))
        && manifests.iter().any(|manifest| manifest.snapshot.workspace == selected)
    {
        manifests.retain(|manifest| manifest.snapshot.workspace == selected);
    }
    Ok(manifests.into_iter().map(|manifest| manifest.stack).collect())
}

/// The last report names the stacks whose planning failed too, which have no bundle.
fn planned_last(folder: &Folder) -> Result<Vec<String>> {
    let reported = folder.reports()?.into_iter().flat_map(|report| report.stacks);
    let mut names: Vec<_> = reported.map(|stack| stack.name).collect();
    let saved = folder.bundles()?.into_iter().map(|bundle| bundle.manifest.stack);
    let earlier: Vec<_> = saved.filter(|name| !names.contains(name)).collect();
    names.extend(earlier);
    Ok(names)
}

async fn verify(
    project: &Project<'_>,
    bundle: Bundle,
    judge: &mut Judge<'_>,
    cancel: &Cancel,
) -> Result<report::Stack> {
    let Bundle { manifest, report, .. } = bundle;
    let dir = project.root.join(&manifest.dir);
    let module = Module::read(&dir);
    ensure!(
        module.has_code(),
        "{} has no code; run `plangate verify` in the repository that was planned",
        dir.display()
    );
    module.backend.as_deref().map_or(Ok(()), engine::refuse_remote_backend)?;
    let workspace = (project.declared_workspace(&manifest.stack))
        .or_else(|| {
            engine::selected_workspace(&dir)
                .filter(|now| manifest.overridden_workspace.as_ref() != Some(now))
        })
        .unwrap_or_else(|| manifest.snapshot.workspace.clone());
    let arguments = Arguments::parse(manifest.variables)?;
    judge.learn(&dir, &module, &arguments, &manifest.backend_config);
    let workdir = Workdir {
        engine: &project.engine(&dir, &module, Some(&manifest.engine), cancel).await?,
        dir,
        workspace: &workspace,
        arguments: &arguments,
        cancel,
    };
    let backend = initialise(&workdir, &manifest.stack, &manifest.backend_config).await?;
    let state = if workdir.has_workspace(&backend).await? {
        workdir.state().await?
    } else {
        StateVersion::default()
    };
    let now = Snapshot { backend, workspace: workspace.clone(), state };
    let freshness = freshness::compare(&manifest.snapshot, &now);
    Ok(report::Stack {
        freshness,
        findings: Vec::new(),
        diagnostics: Vec::new(),
        approval_code: None,
        ..report
    })
}
