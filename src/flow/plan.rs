//! `plangate plan`: init, plan to a saved file, compare with the state, judge, and keep the result.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::judge::{self, Judge};
use super::project::{Project, Selection};
use super::publisher::Publisher;
use crate::bundle::{Bundle, Folder, Manifest};
use crate::engine::{self, Arguments, Cancel, Workdir};
use crate::freshness::{self, Backend, Snapshot};
use crate::github::Event;
use crate::plan::{MAX_BYTES, Plan, Saved, address};
use crate::report::prose::code;
use crate::report::{self, Diagnostic, Origin, Question, Report, Severity};
use crate::review::Circumstances;
use crate::stack::{DEFAULT_WORKSPACE, Module, Stack};
use crate::{console, files, render};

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
    cancel: &'a Cancel,
}

pub async fn run(options: &Options, project: Result<&Project<'_>>) -> Result<Report> {
    let cancel = Cancel::listen()?;
    let folder = Folder(options.out.clone());
    let prepared = folder.prepare(options.selection.is_everything());
    let event = Event::current()?;
    let publisher = options.publish.then(|| Publisher::new(&cancel)).transpose()?;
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
        let run =
            Run { project, options, folder: &folder, origin: origin.as_ref(), cancel: &cancel };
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
        planned.unwrap_or_else(|error| judge.failure(&error, None))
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
        let workdir = Workdir {
            engine: &self.project.engine(&dir, &module, None, self.cancel).await?,
            dir,
            workspace: &stack.workspace,
            arguments: &arguments,
            cancel: self.cancel,
        };
        let backend = initialise(&workdir, &stack.name, &stack.backend_config).await?;
        ensure!(
            workdir.has_workspace(&backend).await?,
            "the workspace {} does not exist, and planning would create it. Check its name, or \
             create it with `{} workspace new`",
            code(&stack.workspace),
            workdir.engine.flavor.name()
        );
        let may_encrypt = module.has_encryption
            || module.incomplete
            || std::env::var_os("TF_ENCRYPTION").is_some();
        self.plan(stack, &workdir, judge, backend, may_encrypt).await
    }

    async fn plan(
        &self,
        stack: &Stack,
        workdir: &Workdir<'_>,
        judge: &Judge<'_>,
        backend: Backend,
        may_encrypt: bool,
    ) -> Result<report::Stack> {
        // An encrypted plan hides its serial, so the state is read before planning as well as after.
        let before = if may_encrypt { Some(workdir.state().await?) } else { None };
        // A new folder, so that no earlier plan can pass for this one.
        let scratch = files::private_scratch()?;
        let file = scratch.path().join("plan.tfplan");
        console::note(&format!("{}: {} plan", stack.name, workdir.engine.flavor.name()));
        let planned = workdir.plan(&file, |address, doing| progress(&stack.name, address, doing));
        let said = match planned.await {
            Ok(said) => said,
            Err(error) => {
                let json = if file.exists() {
                    workdir.show(&file).await.unwrap_or_default()
                } else {
                    Vec::new()
                };
                let partial = str::from_utf8(&json).ok().and_then(|json| Plan::parse(json).ok());
                return Ok(judge.failure(&error, partial.as_ref()));
            }
        };
        let bytes = files::read(&file, MAX_BYTES)
            .context("the engine saved no plan; check the engine arguments")?;
        let saved = Saved::read(&bytes)?;
        let (state, mut circumstances) = match (&saved, before) {
            (Some(Saved::Readable(saved)), _) => (saved.state.clone(), judge::circumstances(saved)),
            (Some(Saved::Encrypted), Some(before)) => (before, from_flags(workdir.arguments)),
            _ => bail!(
                "the engine saved something that is not a plan plangate can read; check `--engine`"
            ),
        };
        circumstances.unrefreshed = workdir.arguments.skips_refresh();
        let (json, now) = tokio::join!(workdir.show(&file), workdir.state());
        let json = json?;
        let json = files::decode(&json)?;
        let plan =
            Plan::parse(&json).context("cannot read what the engine's `show -json` printed")?;
        let mut report = judge.plan(&plan, circumstances, &said)?;
        if stack.workspace != DEFAULT_WORKSPACE && !state.exists() {
            let summary = format!(
                "The workspace {} has no state yet. If it should have, check its name.",
                code(&stack.workspace)
            );
            report.diagnostics.push(Diagnostic::new(Severity::Warning, summary));
        }
        report.freshness = freshness::compare_states(&state, &now?);
        let manifest = Manifest {
            origin: self.origin.cloned(),
            stack: stack.name.clone(),
            dir: stack.dir.clone(),
            engine: workdir.engine.flavor.name().to_owned(),
            engine_version: plan.engine_version,
            backend_config: stack.backend_config.clone(),
            variables: workdir.arguments.variables().collect(),
            overridden_workspace: engine::selected_workspace(&workdir.dir)
                .filter(|selected| *selected != stack.workspace),
            snapshot: Snapshot { backend, workspace: stack.workspace.clone(), state },
        };
        report.decide();
        let bundle = Bundle { manifest, plan: bytes, report };
        if bundle.report.verdict != report::Verdict::Error {
            self.folder.write_bundle(&bundle)?;
        }
        Ok(bundle.report)
    }
}

pub(super) async fn initialise(
    workdir: &Workdir<'_>,
    name: &str,
    backend_config: &[String],
) -> Result<Backend> {
    console::note(&format!("{name}: {} init", workdir.engine.flavor.name()));
    workdir.init(backend_config, |line| console::note(&format!("{name}:   {line}"))).await?;
    let backend = workdir.backend()?;
    engine::refuse_remote_backend(&backend.kind)?;
    Ok(backend)
}

fn from_flags(arguments: &Arguments) -> Circumstances {
    Circumstances {
        failed: Some(false),
        destroy_mode: arguments.has("destroy"),
        ignores_code: arguments.has("refresh-only") || arguments.has("invoke"),
        targeted: arguments.has("target"),
        excluded: arguments.has("exclude"),
        unrefreshed: false,
    }
}

/// A key can be a copy of a secret, and which values are secret is known only once the plan is done.
fn progress(stack: &str, address: &str, doing: &str) {
    let address = address::split(address)
        .join(|_, key| if key.starts_with('"') { "…".to_owned() } else { key.to_owned() });
    console::note(&format!("{stack}:   {address}: {doing}"));
}
