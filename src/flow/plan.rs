//! `plangate plan`: init, plan to a saved file, compare with the state, judge, and keep the result.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::judge::Judge;
use super::planner;
use super::project::Project;
use super::publish::Destination;
use super::selection::Selection;
use crate::bundle::{Bundle, Folder, Keys, Manifest};
use crate::engine::{self, Arguments, Cancel, Workdir};
use crate::freshness::{self, Backend, Snapshot, Sources};
use crate::github::Event;
use crate::report::prose::code;
use crate::report::{self, Diagnostic, Origin, Question, Report, Severity, Verdict};
use crate::stack::{DEFAULT_WORKSPACE, Module, Stack, produced, sources};
use crate::{digest, files, render};

pub struct Options {
    pub selection: Selection,
    pub out: PathBuf,
    pub publish: bool,
    pub engine_args: Vec<String>,
}

struct Run<'a> {
    project: &'a Project<'a>,
    options: &'a Options,
    folder: &'a Folder,
    origin: Option<&'a Origin>,
    keys: Keys,
    cancel: &'a Cancel,
}

pub async fn run(options: &Options, project: Result<&Project<'_>>) -> Result<Report> {
    let cancel = Cancel::listen()?;
    let folder = Folder(options.out.clone());
    let prepared = folder.prepare(options.selection.is_everything());
    let event = Event::current()?;
    let publisher = options.publish.then(|| Destination::new(&cancel)).transpose()?;
    if let Some(publisher) = &publisher {
        publisher.pending().await?;
    }
    let origin = event.as_ref().and_then(Event::origin);
    let opened = project.as_ref().ok().copied();
    let planned = async {
        prepared?;
        refuse_trusted_run_of_fork(event.as_ref())?;
        let project = project?;
        project.refuse_committed_working_data()?;
        let run = Run {
            project,
            options,
            folder: &folder,
            origin: origin.as_ref(),
            keys: Keys::from_environment()?,
            cancel: &cancel,
        };
        let mut stacks = Vec::new();
        for stack in project.stacks(&options.selection)? {
            stacks.push(run.stack(&stack).await);
        }
        anyhow::Ok(Report::new(Question::Gate, stacks))
    };
    let mut report = planned.await.unwrap_or_else(|error| Report::failed(Question::Gate, &error));
    report.origin = origin;
    if let Err(error) = render::json(&report).and_then(|json| folder.write_report(&json)) {
        report.fail(&error);
    }
    Ok(match publisher {
        Some(publisher) => publisher.publish(report, opened).await,
        None => report,
    })
}

/// Planning runs the code under review.
fn refuse_trusted_run_of_fork(event: Option<&Event>) -> Result<()> {
    if let Some(Event { name, pull_request: Some(pull), .. }) = event {
        ensure!(
            name == "pull_request" || !pull.is_from_fork(),
            "a fork is never planned on `{name}`, where its code would run with this repository's \
             secrets. Trigger the workflow with `on: pull_request`"
        );
    }
    Ok(())
}

impl Run<'_> {
    async fn stack(&self, stack: &Stack) -> report::Stack {
        let mut judge = Judge::new(self.project, &stack.name, &stack.dir);
        let planned = self.prepare_and_plan(stack, &mut judge).await;
        planned.unwrap_or_else(|error| judge.failure(&error))
    }

    async fn prepare_and_plan(
        &self,
        stack: &Stack,
        judge: &mut Judge<'_>,
    ) -> Result<report::Stack> {
        self.folder.remove_bundle(&stack.name)?;
        let dir = self.project.root.join(&stack.dir);
        let module = Module::read(&dir);
        ensure!(
            module.has_code(),
            "{} has no .tf or .tofu files; check the stack's folder",
            code(&stack.dir)
        );
        module.backend.as_deref().map_or(Ok(()), engine::refuse_remote_backend)?;
        let arguments = Arguments::new(&stack.var_files, &self.options.engine_args)?;
        if let Some(file) = arguments.values_of("var-file").find(|file| !dir.join(file).exists()) {
            bail!(
                "there is no variable file {}; its path counts from the stack's folder, {}",
                code(file),
                code(&stack.dir)
            );
        }
        judge.learn(&dir, &module, &arguments, &stack.backend_config);
        let backend_files =
            stack.backend_config.iter().filter(|setting| !setting.contains('=')).cloned();
        let given: Vec<_> =
            arguments.values_of("var-file").map(str::to_owned).chain(backend_files).collect();
        // Before planning, so that an edit during it makes the plan stale.
        let sources =
            sources::read(&self.project.root, stack, &given, self.project.tracked_files()?)?;
        let engine = self.project.engine(&dir, &module, None, self.cancel).await?;
        let workdir = Workdir {
            engine,
            dir,
            workspace: stack.workspace.clone(),
            arguments,
            environment: None,
            cancel: self.cancel.clone(),
        };
        let backend = planner::initialise(&workdir, &stack.name, &stack.backend_config).await?;
        ensure!(
            workdir.has_workspace(&backend).await?,
            "the workspace {} does not exist, and planning would create it. Check its name, or \
             create it with `{} workspace new`",
            code(&stack.workspace),
            workdir.engine.flavor.name()
        );
        let mut bundle = self.plan(stack, &workdir, &module, backend, sources, judge).await?;
        bundle.report.diagnostics.extend(self.objections(&bundle));
        bundle.report.decide();
        if bundle.report.verdict != Verdict::Error {
            self.folder.write_bundle(&bundle, &self.keys)?;
        }
        Ok(bundle.report)
    }

    async fn plan(
        &self,
        stack: &Stack,
        workdir: &Workdir,
        module: &Module,
        backend: Backend,
        mut sources: Sources,
        judge: &Judge<'_>,
    ) -> Result<Bundle> {
        let lock_file = workdir.dir.join(sources::LOCK_FILE);
        let lock_file =
            lock_file.exists().then(|| files::read(&lock_file, 16 * files::MIB)).transpose()?;
        sources.lock_files.push(lock_file.as_deref().map(digest::of_bytes));
        sources.modules = sources::downloaded(&workdir.dir, &workdir.data_dir())?;
        sources.settings = self.project.settings_of(&stack.name);
        let made = planner::make(workdir, &stack.name, module).await?;
        let plan = planner::parse(&made.json)?;
        let produced =
            produced::collect(&self.project.root, &stack.dir, &plan, made.started, &mut sources)?;
        let (base, mut report) =
            (self.project.trust.base.as_ref(), judge.plan(&plan, made.circumstances, &made.said)?);
        report.freshness = freshness::compare_states(&made.state, &made.state_now);
        report.freshness.add(base.and_then(|base| base.reason(&stack.dir, &sources)));
        let manifest = Manifest {
            origin: self.origin.cloned(),
            base_commit: base.map(|base| base.start.clone()),
            stack: stack.name.clone(),
            dir: stack.dir.clone(),
            engine: workdir.engine.flavor.name().to_owned(),
            engine_version: plan.engine_version.clone(),
            backend_config: stack.backend_config.clone(),
            arguments: workdir.arguments.all().collect(),
            environment: engine::variables(|name| !module.is_ephemeral(name)),
            secrets: judge.secrets_in(&plan),
            overridden_workspace: engine::selected_workspace(&workdir.dir)
                .filter(|selected| *selected != stack.workspace),
            snapshot: Snapshot { backend, workspace: stack.workspace.clone(), state: made.state },
            sources,
        };
        Ok(Bundle { manifest, plan: made.bytes, report, lock_file, produced })
    }

    fn objections(
        &self,
        Bundle { manifest, report, .. }: &Bundle,
    ) -> impl Iterator<Item = Diagnostic> + use<> {
        let Snapshot { workspace, state, .. } = &manifest.snapshot;
        let may_be_mistyped = workspace != DEFAULT_WORKSPACE && !state.exists();
        let empty = format!(
            "The workspace {} has no state yet. If it should have, check its name.",
            code(workspace)
        );
        let is_to_be_applied = self.origin.is_some()
            && self.project.config.gate.apply.is_some()
            && report.has_changes();
        let no_key = "The configuration has an `apply` key, but this run has no PLANGATE_KEY, so this plan could never be \
            applied. Give the plan job the key; Dependabot has secrets of its own.";
        let found = [
            (may_be_mistyped, Severity::Warning, empty),
            (is_to_be_applied && !self.keys.is_set(), Severity::Error, no_key.to_owned()),
        ];
        found
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .map(|(_, severity, summary)| Diagnostic::new(severity, summary))
    }
}
