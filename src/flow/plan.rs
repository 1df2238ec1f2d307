//! `plangate plan`: init, plan to a saved file, compare with the state, judge, and keep the result.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::judge::Judge;
use super::parallel::{self, Seat};
use super::project::Project;
use super::publish::Destination;
use super::selection::Selection;
use super::workbench::Workbench;
use super::{Scope, planner, recovery};
use crate::bundle::{Bundle, Folder, Keys, Manifest};
use crate::console::{self, Log};
use crate::engine::{self, Arguments, Cancel};
use crate::freshness::outputs::OutputsRead;
use crate::freshness::{self, Backend, Snapshot, Sources};
use crate::github::Event;
use crate::report::prose::{code, listed, plural};
use crate::report::{self, Diagnostic, Origin, Question, Report, Severity, Verdict};
use crate::stack::{self, DEFAULT_WORKSPACE, Stack, Uncommitted, produced, sources};
use crate::{digest, files, paths, render};

pub struct Options {
    pub selection: Selection,
    pub scope: Scope,
    pub jobs: Option<NonZeroUsize>,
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
        event.iter().try_for_each(Event::refuse_trusted_run_of_fork)?;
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
        let (chosen, changed_since) = run.choose(event.as_ref()).await?;
        let plan = async |stack: &Stack, seat: &Seat| run.stack(stack, seat).await;
        let mut stacks = parallel::each(project, &chosen, options.jobs, plan).await?;
        stacks.extend(project.repository_entry(!chosen.is_empty()));
        anyhow::Ok(Report { changed_since, ..Report::new(Question::Gate, stacks) })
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

impl Run<'_> {
    /// With the commit that they were compared with, if only the affected ones are chosen.
    async fn choose(&self, event: Option<&Event>) -> Result<(Vec<Stack>, Option<String>)> {
        let Self { project, options: Options { selection, scope, .. }, .. } = self;
        let mut stacks = project.stacks(selection)?;
        let given = Arguments::new(&[], &self.options.engine_args)?;
        let is_open = selection.names_none() && !scope.all;
        let change = project.change().filter(|_| is_open || scope.changed_since.is_some());
        if let Some(change) = change {
            let mut with_files = stacks.clone();
            with_files.iter_mut().for_each(|stack| {
                stack.var_files.extend(given.values_of("var-file").map(str::to_owned))
            });
            let affected: BTreeSet<_> = project
                .affected(change, with_files)?
                .into_iter()
                .map(|(stack, _)| stack.name)
                .collect();
            console::note(&format!(
                "{} of {} affected since {:.7}",
                affected.len(),
                plural(stacks.len(), "stack"),
                change.start
            ));
            stacks.retain(|stack| affected.contains(&stack.name));
        } else if let Some(event) = event.filter(|_| is_open) {
            recovery::narrow(project, event, &mut stacks).await?;
        }
        Ok((stacks, change.map(|change| change.start.clone())))
    }

    async fn stack(&self, stack: &Stack, seat: &Seat<'_>) -> report::Stack {
        let mut judge = Judge::new(self.project, &stack.name, &stack.dir);
        let planned = self.prepare_and_plan(stack, seat, &mut judge).await;
        planned.unwrap_or_else(|error| judge.failure(&error))
    }

    async fn prepare_and_plan(
        &self,
        stack: &Stack,
        seat: &Seat<'_>,
        judge: &mut Judge<'_>,
    ) -> Result<report::Stack> {
        self.folder.remove_bundle(&stack.name)?;
        let mut words = self.options.engine_args.clone();
        words.extend(stack.destroy.then(|| "-destroy".to_owned()));
        let arguments = Arguments::new(&stack.var_files, &words)?;
        let var_files = arguments.values_of("var-file").map(str::to_owned).collect();
        // Before planning, so that an edit during it makes the plan stale.
        let sources = sources::read(self.project.survey()?, &Stack { var_files, ..stack.clone() })?;
        let Some((bench, backend)) =
            Workbench::initialised(self.project, stack, arguments, seat, judge, self.cancel)
                .await?
        else {
            return Ok(judge.excluded());
        };
        let mut bundle = self.plan(stack, &bench, backend, sources, &seat.log, judge).await?;
        bundle.report.diagnostics.extend(
            self.objections(&bundle)
                .chain(self.dependents_left(stack)?)
                .chain(self.unread_code(stack)?),
        );
        bundle.report.decide();
        if bundle.report.verdict != Verdict::Error {
            self.folder.write_bundle(&bundle, &self.keys)?;
        }
        Ok(bundle.report)
    }

    async fn plan(
        &self,
        stack: &Stack,
        bench @ Workbench { workdir, module, .. }: &Workbench,
        backend: Backend,
        (mut sources, uncommitted): (Sources, Uncommitted),
        log: &Log,
        judge: &mut Judge<'_>,
    ) -> Result<Bundle> {
        let lock_file = workdir.dir.join(paths::LOCK_FILE);
        let lock_file =
            lock_file.exists().then(|| files::read(&lock_file, 16 * files::MIB)).transpose()?;
        sources.lock_files.push(lock_file.as_deref().map(digest::of_bytes));
        bench.add_fetched(&mut sources)?;
        sources.settings = self.project.settings_of(&stack.name);
        let made = planner::make(self.project, bench, log, judge).await?;
        let plan = planner::parse(&made.json)?;
        uncommitted.add_those_read(plan.json, &mut sources);
        let produced = produced::collect(
            &self.project.root,
            workdir.code_dir(),
            &plan,
            made.started,
            &mut sources,
        )?;
        let reach = self.project.survey()?.reach(&stack.dir);
        let in_code = reach
            .modules()
            .map(|(_, module)| module)
            .chain([module])
            .map(stack::Module::outputs_read);
        sources.outputs = OutputsRead::by(&plan, in_code, !sources.modules.is_empty())?;
        let (base, mut report) = (
            self.project.trust.base.as_ref(),
            judge.plan(&plan, made.circumstances, &made.said).await?,
        );
        report.diagnostics.extend(made.warnings);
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
            given_workspace: Some(stack.workspace.clone())
                .filter(|given| *given != workdir.workspace),
            own_data: workdir.own_data.clone(),
            mocked: made.circumstances.mocked,
            snapshot: Snapshot { backend, workspace: workdir.workspace.clone(), state: made.state },
            sources,
        };
        Ok(Bundle { manifest, plan: made.bytes, report, lock_file, produced })
    }

    fn dependents_left(&self, stack: &Stack) -> Result<Option<Diagnostic>> {
        let all = if stack.destroy {
            self.project.all_stacks(&Selection::default())?
        } else {
            Vec::new()
        };
        let left =
            all.iter().filter(|other| !other.destroy && other.depends_on.contains(&stack.name));
        let names: Vec<_> = left.map(|other| code(&other.name)).collect();
        let summary =
            format!("This destroys a stack that others still depend on: {}.", listed(&names, 10));
        Ok((!names.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)))
    }

    fn unread_code(&self, stack: &Stack) -> Result<Option<Diagnostic>> {
        let files: Vec<_> = self
            .project
            .survey()?
            .reach(&stack.dir)
            .unread_files()
            .map(|file| code(&file))
            .collect();
        let summary = format!(
            "plangate cannot parse {}, so it takes every committed file but documents for an input, and cannot tell which new files would count. Split up very long or deeply nested expressions.",
            listed(&files, 10)
        );
        Ok((!files.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)))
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
        let no_key = "This run has no PLANGATE_KEY, so the plan could never be applied. Make that secret with \
            `plangate keygen`, and give it to the plan job; Dependabot has secrets of its own. For a gate that never \
            applies, remove `apply` from the configuration.";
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
