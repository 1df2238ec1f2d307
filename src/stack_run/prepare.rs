//! Gets a stack's folder ready for the engine.

mod dependencies;
mod init;
pub mod other_stacks;
mod unit;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use tokio::sync::MutexGuard;

pub use self::init::MissingWorkspace;

use super::engine_choice::EngineChoice;
use super::reporter::Reporter;
use super::worker::Worker;
use crate::digest;
use crate::engine::{Arguments, Cancel, Workdir};
use crate::freshness::{Backend, Digests, Sources};
use crate::repo::Repo;
use crate::report::Diagnostic;
use crate::report::prose::code;
use crate::stack::{CodeDir, Module, Stack, fetched, variables};

const UNIT_CODE: &str = "the code that Terragrunt puts together";

pub struct PreparedStack {
    pub workdir: Workdir,
    /// Of the code that the engine runs; for a unit, only once it is initialised.
    pub module: Module,
    /// What a reviewer should know about the way in which the stack is run.
    pub warnings: Vec<Diagnostic>,
    root: PathBuf,
    folder: Rc<CodeDir>,
    unit_inputs: Digests,
    dependency_secrets: DependencySecrets,
}

#[derive(Default)]
struct DependencySecrets {
    /// Those that the dependencies' own flags do not tell of.
    pub(super) inferred: Vec<String>,
    /// The inputs and the generated code whose values would reach the state without a mark.
    unmarked_texts: Vec<String>,
    /// The unit read these before the pull request, and no longer does.
    dropped: Vec<String>,
    /// It also read some that can no longer be fetched.
    has_lost_some: bool,
    /// Another unit may have a secret, and may once have been a dependency.
    may_have_had_some: bool,
}

/// How the engine is to be run in a folder.
pub struct Setup<'s> {
    pub dir: &'s str,
    pub workspace: String,
    pub arguments: Arguments,
    pub backend_config: &'s [String],
    /// Names working data of the stack's own, in a folder that it shares.
    pub own_data: Option<String>,
    /// The engine that made the plan, when there is one already.
    pub planned_with: Option<&'s str>,
}

impl<'s> Setup<'s> {
    pub fn for_stack(stack: &'s Stack, arguments: Arguments) -> Self {
        Self {
            dir: &stack.dir,
            workspace: stack.workspace.clone(),
            arguments,
            backend_config: &stack.backend_config,
            own_data: stack.shares_dir.then(|| format!("{:.12}", digest::of_parts([&stack.name]))),
            planned_with: None,
        }
    }
}

impl PreparedStack {
    /// It runs nothing yet.
    pub async fn new(
        repo: &Repo<'_>,
        setup: Setup<'_>,
        reporter: &mut Reporter<'_>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let Setup { dir: name, workspace, arguments, backend_config, own_data, planned_with } =
            setup;
        let (dir, folder) = (repo.root().join(name), repo.survey()?.folder(name));
        ensure!(
            !folder.unit.as_ref().is_some_and(|unit| unit.is_generated_stack()),
            "{} has a `terragrunt.stack.hcl`, whose generated units plangate cannot follow. Write them as units of their own",
            code(name)
        );
        let module = Module::read(&dir);
        reporter.learn(&dir, &module, &arguments, backend_config);
        let choice = EngineChoice::new(repo, name, planned_with)?;
        let workdir = Workdir {
            engine: choice.find_engine(cancel).await?,
            unit: choice.find_terragrunt(name, &workspace)?.map(Rc::new),
            dir,
            workspace,
            arguments,
            has_constants: module.has_constants,
            environment: None,
            own_data,
            plugin_cache: None,
            cancel: cancel.clone(),
        };
        Ok(Self {
            workdir,
            module,
            warnings: Vec::new(),
            root: repo.root().to_owned(),
            folder,
            unit_inputs: Digests::new(),
            dependency_secrets: DependencySecrets::default(),
        })
    }

    /// For a new plan. `None` for a unit that Terragrunt is told to leave out.
    pub async fn initialised(
        repo: &Repo<'_>,
        stack: &Stack,
        arguments: Arguments,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
        cancel: &Cancel,
    ) -> Result<Option<(Self, Backend)>> {
        let dir = repo.root().join(&stack.dir);
        ensure!(
            repo.survey()?.folder(&stack.dir).has_code(),
            "{} has no .tf or .tofu files; check the stack's folder, or if it is gone for good, remove its entry",
            code(&stack.dir)
        );
        if let Some(file) = arguments.values_of("var-file").find(|file| !dir.join(file).exists()) {
            bail!(
                "there is no variable file {}; its path counts from the stack's folder, {}",
                code(file),
                code(&stack.dir)
            );
        }
        let mut prepared =
            Self::new(repo, Setup::for_stack(stack, arguments), reporter, cancel).await?;
        let backend = prepared.prepare(&stack.backend_config, true, worker, reporter).await?;
        let Some(backend) = backend else { return Ok(None) };
        let _turn = prepared.turn(worker).await;
        prepared.learn_indirect_secrets(repo, &stack.dir, reporter).await?;
        Ok(Some((prepared, backend)))
    }

    /// For a saved plan.
    pub async fn initialise(
        &mut self,
        backend_config: &[String],
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<Backend> {
        self.prepare(backend_config, false, worker, reporter).await?;
        self.workdir.backend()
    }

    async fn prepare(
        &mut self,
        backend_config: &[String],
        may_skip: bool,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<Option<Backend>> {
        self.workdir.plugin_cache = worker.plugin_cache.clone();
        let _turn = self.turn(worker).await;
        let misread = (self.folder.unit.as_ref())
            .filter(|unit| unit.may_vary_by_command() || unit.has_features);
        let rendered = self.workdir.render_unit(misread.map(|unit| &unit.features)).await;
        reporter.remember(&self.workdir.secrets_of_dependencies()?);
        let rendered = rendered?;
        if may_skip && rendered.is_excluded() {
            return Ok(None);
        }
        worker.log.say(&format!("{} init", self.workdir.program_name()));
        let initialised = async {
            self.prepare_unit(&rendered, reporter).await?;
            init::run(&mut self.workdir, &self.module, backend_config, &worker.log).await
        };
        if let Err(error) = initialised.await {
            // With no code to say which inputs are sensitive, any may be.
            rendered
                .inputs()
                .for_each(|(_, value)| reporter.remember(&variables::json_texts(value)));
            return Err(error);
        }
        if self.workdir.unit.is_some() {
            self.read_unit_code(reporter);
            self.workdir.inspect_generated_files(&rendered);
            self.note_unmarked_texts(&rendered);
            for (name, value) in rendered.inputs().filter(|(name, _)| self.module.may_declare(name))
            {
                if self.module.is_sensitive(name) {
                    reporter.remember(&variables::json_texts(value));
                }
                if !self.module.is_ephemeral(name) {
                    self.unit_inputs.insert(name.clone(), digest::of_parts([value.to_string()]));
                }
            }
        }
        self.workdir.backend().map(Some)
    }

    /// Only one unit at a time may have Terragrunt initialise the directories of other units.
    async fn turn<'s>(&self, worker: &Worker<'s>) -> Option<MutexGuard<'s, ()>> {
        Some(worker.unit_init.filter(|_| self.workdir.unit.is_some())?.lock().await)
    }

    /// Adds what is known only after `init`.
    pub fn add_fetched(&self, sources: &mut Sources) -> Result<()> {
        let code_dir = self.workdir.code_dir();
        sources.modules = fetched::modules(code_dir, &self.workdir.installed_modules()?)?;
        if self.workdir.unit.is_some() {
            sources.modules.insert(UNIT_CODE.to_owned(), fetched::digest_of_module(code_dir)?);
        }
        sources.unit_inputs = self.unit_inputs.clone();
        Ok(())
    }
}
