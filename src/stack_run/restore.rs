//! Sets a stack's directory up as it was for a saved plan, and finds what has changed since.

use anyhow::{Result, ensure};

use super::engine_choice::PlannedWith;
use super::prepare::other_stacks::EngineRun;
use super::prepare::{MissingWorkspace, PreparedStack, Setup};
use super::ready;
use super::reporter::Reporter;
use super::worker::Worker;
use crate::bundle::{Bundle, Manifest};
use crate::console::Log;
use crate::engine::{self, Arguments, Cancel, Failure, PlanFile, Planning, Workdir};
use crate::files;
use crate::freshness::drift::{self, Blocking, Drifted};
use crate::freshness::{self, Edits, Snapshot, Sources};
use crate::paths::{LOCK_FILE, portable};
use crate::plan::{Plan, Saved, Schemas, StateContents, StateVersion};
use crate::repo::Repo;
use crate::report::{self, Freshness};
use crate::stack::{Stack, sources};

pub struct RestoredPlan<'b> {
    pub bundle: &'b Bundle,
    /// A file with exactly the bundle's plan.
    pub file: PlanFile,
    pub prepared: PreparedStack,
    /// The result of every freshness check except drift, which runs later.
    pub freshness: Freshness,
    pub edits: Edits,
    /// The state in the backend, unless it could not be read.
    pub stored: Option<(StateVersion, StateContents)>,
}

impl<'b> RestoredPlan<'b> {
    /// This writes no state and creates no workspace.
    pub async fn new(
        bundle: &'b Bundle,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let repo = reporter.repo;
        let manifest = &bundle.manifest;
        let stack = Stack { workspace: workspace(repo, manifest), ..as_planned(repo, manifest) };
        ready::generate(repo, &stack, cancel).await?;
        ensure!(
            repo.survey()?.code_in(&manifest.dir).has_code(),
            "{} has no code. Run this command in the repository where the plan was made",
            manifest.dir
        );
        reporter.add_secrets(&manifest.secrets);
        let (planned, mut now) = files_then_and_now(repo, bundle)?;
        if let Some(lock) =
            bundle.lock_file.as_ref().filter(|_| planned.lock_files.last() != now.lock_files.last())
            && now.lock_files.iter().all(|lock| planned.lock_files.contains(lock))
        {
            files::write_inside(&repo.root().join(&manifest.dir), LOCK_FILE, lock)?;
        }
        let setup = Setup {
            stack: &stack,
            arguments: Arguments::parse(manifest.arguments.clone())?,
            own_data: manifest.own_data.clone(),
            planned_with: Some(PlannedWith {
                engine: &manifest.engine,
                version: manifest.engine_version.as_deref(),
            }),
        };
        let mut prepared = PreparedStack::new(setup, reporter, cancel).await?;
        let (mut freshness, stored) =
            match compare_state_and_engine(&mut prepared, manifest, worker, reporter).await {
                Ok(compared) => {
                    prepared.add_fetched(&mut now)?;
                    compared
                }
                // `init` may have failed on the same edit that makes the plan stale.
                Err(_)
                    if (manifest.mocked
                        || !freshness::compare_sources(&planned, &now).is_empty())
                        && !cancel.is_requested() =>
                {
                    (freshness::unchecked(&manifest.snapshot.state), None)
                }
                Err(error) => return Err(error),
            };
        freshness.add(manifest.mocked.then(freshness::outputs::mocked));
        freshness.add(freshness::compare_sources(&planned, &now));
        Ok(Self {
            bundle,
            file: PlanFile::with(&bundle.plan)?,
            prepared,
            freshness,
            stored,
            edits: Edits::between(&manifest.dir, &planned, &now),
        })
    }

    /// The stack with the settings that it was planned with.
    pub fn stack(&self, repo: &Repo) -> Stack {
        let var_files = self.prepared.workdir.arguments.values_of("var-file").map(str::to_owned);
        Stack { var_files: var_files.collect(), ..as_planned(repo, &self.bundle.manifest) }
    }

    /// The report from plan time, with the current freshness and without the policy's findings.
    pub fn report(&self) -> report::Stack {
        report::Stack { freshness: self.freshness.clone(), ..self.bundle.report.without_findings() }
    }

    /// Adds to `report` the drift since the plan, and any change to the outputs that the plan read.
    /// `saved` is the plan's JSON, if that has been read already.
    pub async fn look_for_drift(
        &self,
        saved: Option<&Plan<'_>>,
        blocking: Blocking,
        log: &Log,
        reporter: &mut Reporter<'_>,
        report: &mut report::Stack,
    ) -> Result<()> {
        let Manifest { snapshot, sources: Sources { outputs, .. }, .. } = &self.bundle.manifest;
        let minds_drift = blocking != Blocking::Off && snapshot.state.exists();
        if !minds_drift && outputs.is_none() {
            return Ok(());
        }
        log.say("looking for drift since the plan");
        let (fresh, read_now) = self.refreshed(reporter).await?;
        let resources = |bytes: &[u8]| {
            Saved::read(bytes).ok()??.readable().map(|plan| plan.resources_digest.clone())
        };
        if outputs.is_none()
            && resources(&self.bundle.plan)
                .is_some_and(|then| fresh.bytes().is_ok_and(|now| resources(&now) == Some(then)))
        {
            return Ok(());
        }
        let (fresh, json) = tokio::try_join!(fresh.json(&self.prepared.workdir), async {
            if saved.is_some() {
                Ok(None)
            } else {
                self.file.json(&self.prepared.workdir).await.map(Some)
            }
        })?;
        let (fresh, parsed) = (
            engine::parse_shown_plan(&fresh)?,
            json.as_deref().map(engine::parse_shown_plan).transpose()?,
        );
        let Some(saved) = saved.or(parsed.as_ref()) else { return Ok(()) };
        let engine_run = EngineRun {
            result: Some(&fresh),
            read_now: &read_now,
            stored_state: None,
            known: Some(saved),
        };
        self.prepared.add_secret_outputs(engine_run, reporter).await?;
        let redactor = reporter.redactor(&[saved, &fresh])?;
        if let Some(outputs) = outputs {
            report.freshness.add(outputs.changed(saved, &fresh, &redactor)?);
        }
        let drifted =
            if minds_drift { self.drifted(saved, &fresh, blocking).await? } else { Vec::new() };
        report.drift.splice(..0, drifted.iter().map(|one| one.shown(blocking, &redactor)));
        report.freshness.add(drifted.iter().filter_map(|one| one.reason(blocking, &redactor)));
        Ok(())
    }

    pub async fn drifted<'p>(
        &self,
        saved: &'p Plan<'p>,
        fresh: &'p Plan<'p>,
        blocking: Blocking,
    ) -> Result<Vec<Drifted<'p>>> {
        let mut drifted = drift::since(saved, fresh)?;
        if drift::needs_schemas(&drifted, blocking) {
            drift::drop_provider_only(
                &mut drifted,
                &Schemas::parse(&files::into_text(self.prepared.workdir.schemas().await?)?)?,
            );
        }
        Ok(drifted)
    }

    /// A plan whose prior state is the real infrastructure now, and the data sources that have read
    /// another stack's outputs for it.
    async fn refreshed(&self, reporter: &mut Reporter<'_>) -> Result<(PlanFile, Vec<String>)> {
        let plan = async |refresh_only| {
            let arguments = self.prepared.workdir.arguments.for_refresh(refresh_only);
            let workdir = Workdir { arguments, ..self.prepared.workdir.clone() };
            let file = PlanFile::unwritten()?;
            let planning = file.plan(&workdir, |_, _| {}).await;
            anyhow::Ok((file, planning))
        };
        let mut planned = plan(true).await?;
        // `-refresh-only` fails on code which refers to an instance that is yet to be created.
        if planned.1.result.as_ref().is_err_and(|error| error.is::<Failure>()) {
            planned = plan(false).await?;
        }
        let (file, Planning { result, outputs_read }) = planned;
        let Err(mut error) = result else { return Ok((file, outputs_read)) };
        self.prepared.add_secrets_after_failure(&mut error, &outputs_read, reporter).await?;
        Err(error)
    }
}

/// The stack with the settings that its manifest has, and otherwise as it is configured.
pub fn as_planned(repo: &Repo, manifest: &Manifest) -> Stack {
    let Manifest { stack, dir, given_workspace, snapshot, backend_config, .. } = manifest;
    let configured = repo.stacks().configured(stack).cloned().unwrap_or_default();
    Stack {
        name: stack.clone(),
        dir: dir.clone(),
        workspace: given_workspace.clone().unwrap_or(snapshot.workspace.clone()),
        backend_config: backend_config.clone(),
        ..Stack::declared_by(&configured)
    }
}

/// Whether the checkout has the files that the plan was made from. This runs no engine.
pub fn has_planned_files(repo: &Repo, bundle: &Bundle) -> Result<bool> {
    let (planned, now) = files_then_and_now(repo, bundle)?;
    Ok(freshness::compare_sources(&planned, &now).is_empty())
}

fn files_then_and_now(repo: &Repo, bundle: &Bundle) -> Result<(Sources, Sources)> {
    let manifest = &bundle.manifest;
    let mut planned = manifest.sources.clone();
    let mut now = Sources {
        settings: repo.stacks().settings_digest(&manifest.stack),
        ..sources::read_again(repo.survey()?, &manifest.dir, &planned)?
    };
    for path in
        bundle.produced.keys().flat_map(|path| [path.clone(), portable(&repo.root().join(path))])
    {
        [&mut planned, &mut now].into_iter().for_each(|sources| drop(sources.inputs.remove(&path)));
    }
    Ok((planned, now))
}

fn workspace(repo: &Repo, manifest: &Manifest) -> String {
    let selected = engine::selected_workspace(&repo.root().join(&manifest.dir));
    repo.stacks()
        .configured(&manifest.stack)
        .and_then(|stack| stack.workspace.clone())
        .or(selected.filter(|now| manifest.overridden_workspace.as_ref() != Some(now)))
        .or_else(|| manifest.given_workspace.clone())
        .unwrap_or_else(|| manifest.snapshot.workspace.clone())
}

async fn compare_state_and_engine(
    prepared: &mut PreparedStack,
    manifest: &Manifest,
    worker: &Worker<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<(Freshness, Option<(StateVersion, StateContents)>)> {
    let use_planned_variables = |prepared: &mut PreparedStack| {
        let ephemeral = engine::variables(|name| prepared.module.is_ephemeral(name));
        prepared.workdir.environment =
            Some(manifest.environment.clone().into_iter().chain(ephemeral).collect());
    };
    use_planned_variables(prepared);
    let (backend, has_workspace) =
        match prepared.initialise(&manifest.backend_config, worker, reporter).await {
            Ok(backend) => (backend, true),
            Err(error) if error.is::<MissingWorkspace>() => (prepared.workdir.backend()?, false),
            Err(error) => return Err(error),
        };
    // Only now is a unit's code known.
    use_planned_variables(prepared);
    let workdir = &prepared.workdir;
    let state = async {
        let pulled = if has_workspace { workdir.pull_state().await? } else { String::new() };
        anyhow::Ok((
            workdir.version_of(&pulled)?,
            StateContents::parse(&pulled).unwrap_or_default(),
        ))
    };
    let (state, version) = tokio::join!(state, workdir.version());
    let planned =
        (manifest.engine.as_str(), manifest.engine_version.as_deref().unwrap_or_default());
    let engine = freshness::engine(planned, (workdir.engine.flavor.name(), &version?));
    let stored = if engine.is_some() { state.ok() } else { Some(state?) };
    let mut freshness = match stored.clone() {
        Some((state, _)) => freshness::compare(
            &manifest.snapshot,
            &Snapshot { backend, workspace: workdir.workspace.clone(), state },
        ),
        None => freshness::unchecked(&manifest.snapshot.state),
    };
    freshness.add(engine);
    Ok((freshness, stored))
}
