//! Gets a stack's directory ready for the engine.

mod dependencies;
mod init;
pub mod other_stacks;
mod unit;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use tokio::sync::MutexGuard;

pub use self::init::MissingWorkspace;

use super::engine_choice::{EngineChoice, PlannedWith};
use super::ready;
use super::reporter::Reporter;
use super::worker::Worker;
use crate::digest;
use crate::engine::{Arguments, Cancel, Workdir};
use crate::freshness::{Backend, Digests, Sources};
use crate::report::Diagnostic;
use crate::report::prose::code;
use crate::stack::{CodeDir, Module, Stack, fetched, literals};

const UNIT_CODE: &str = "the code that Terragrunt puts together";

pub struct PreparedStack {
    pub workdir: Workdir,
    /// An outline of the code that the engine runs. For a Terragrunt unit it is complete only after
    /// `init`.
    pub module: Module,
    /// What a reviewer should know about the way in which the stack is run.
    pub warnings: Vec<Diagnostic>,
    root: PathBuf,
    dir_code: Rc<CodeDir>,
    unit_inputs: Digests,
    dependency_secrets: DependencySecrets,
}

#[derive(Default)]
struct DependencySecrets {
    /// Secrets that the dependencies do not flag as sensitive.
    inferred: Vec<String>,
    /// The inputs and the generated code whose values would reach the state without a sensitive
    /// mark.
    unmarked_texts: Vec<String>,
    /// Secrets that the unit read before the pull request, and no longer reads.
    dropped: Vec<String>,
    /// The unit also used to read secrets that can no longer be fetched.
    has_lost_some: bool,
    /// Another unit may have a secret, and may once have been a dependency.
    may_have_had_some: bool,
}

/// How the engine is to be run in a directory.
pub struct Setup<'s> {
    pub stack: &'s Stack,
    pub arguments: Arguments,
    /// The name of the stack's own subdirectory of `.terraform`, if stacks share a directory.
    pub own_data: Option<String>,
    pub planned_with: Option<PlannedWith<'s>>,
}

impl<'s> Setup<'s> {
    pub fn for_stack(stack: &'s Stack, arguments: Arguments) -> Self {
        let own_data = stack.shares_dir.then(|| format!("{:.12}", digest::of_parts([&stack.name])));
        Self { stack, arguments, own_data, planned_with: None }
    }
}

impl PreparedStack {
    /// Finds the engine, but does not run `init`.
    pub async fn new(
        setup: Setup<'_>,
        reporter: &mut Reporter<'_>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let repo = reporter.repo;
        let Setup { stack, arguments, own_data, planned_with } = setup;
        let name = &stack.dir;
        let (dir, dir_code) = (repo.root().join(name), repo.survey()?.code_in(name));
        ensure!(
            !dir_code.unit.as_ref().is_some_and(|unit| unit.is_stack_file()),
            "{} has a `terragrunt.stack.hcl`, and is no unit itself. Name its units with `--stack`. If `plangate stacks` does not list them, give each `unit` and `stack` block a plain `path`, and each `stack` block a `source` in this repository",
            code(name)
        );
        let module = Module::read(&dir);
        reporter.add_secret_inputs(&dir, &module, &arguments, &stack.backend_config, &stack.env);
        let choice = EngineChoice::new(repo, stack, planned_with)?;
        let workdir = Workdir {
            engine: choice.find_engine(cancel).await?,
            unit: choice.find_terragrunt(cancel).await?.map(Rc::new),
            dir,
            workspace: stack.workspace.clone(),
            env: stack.env.clone(),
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
            dir_code,
            unit_inputs: Digests::new(),
            dependency_secrets: DependencySecrets::default(),
        })
    }

    /// Prepares a stack for a new plan. Returns `None` for a unit that Terragrunt excludes.
    pub async fn initialised(
        stack: &Stack,
        arguments: Arguments,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
        cancel: &Cancel,
    ) -> Result<Option<(Self, Backend)>> {
        let repo = reporter.repo;
        ready::generate(repo, stack, cancel).await?;
        let dir = repo.root().join(&stack.dir);
        ensure!(
            repo.survey()?.code_in(&stack.dir).has_code(),
            "{} has no .tf or .tofu files. Check the stack's directory, or if you have deleted the stack, remove it from `stacks` in .plangate.yml",
            code(&stack.dir)
        );
        if let Some(file) = arguments.values_of("var-file").find(|file| !dir.join(file).exists()) {
            bail!(
                "there is no variable file {}; its path is relative to the stack's directory, {}",
                code(file),
                code(&stack.dir)
            );
        }
        let mut prepared = Self::new(Setup::for_stack(stack, arguments), reporter, cancel).await?;
        let backend = prepared.prepare(&stack.backend_config, true, worker, reporter).await?;
        let Some(backend) = backend else { return Ok(None) };
        let _turn = prepared.turn(worker).await;
        prepared.add_indirect_secrets(&stack.dir, reporter).await?;
        Ok(Some((prepared, backend)))
    }

    /// Runs `init` for a saved plan.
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
        let misread = (self.dir_code.unit.as_ref())
            .filter(|unit| unit.may_vary_by_command() || unit.has_features);
        let rendered = self.workdir.render_unit(misread.map(|unit| &unit.features)).await;
        reporter.add_secrets(&self.workdir.secrets_of_dependencies()?);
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
            // Without the code, plangate cannot tell which inputs are sensitive, so it hides all of
            // them.
            rendered
                .inputs()
                .for_each(|(_, value)| reporter.add_secrets(&literals::json_texts(value)));
            return Err(error);
        }
        if self.workdir.unit.is_some() {
            self.read_unit_code(reporter);
            self.workdir.inspect_generated_files(&rendered);
            self.note_unmarked_texts(&rendered);
            for (name, value) in rendered.inputs().filter(|(name, _)| self.module.may_declare(name))
            {
                if self.module.is_sensitive(name) {
                    reporter.add_secrets(&literals::json_texts(value));
                }
                if !self.module.is_ephemeral(name) {
                    self.unit_inputs.insert(name.clone(), digest::of_parts([value.to_string()]));
                }
            }
        }
        self.workdir.backend().map(Some)
    }

    pub fn may_encrypt(&self) -> bool {
        self.module.may_encrypt() || self.workdir.encrypts_by_environment()
    }

    /// Only one unit at a time may have Terragrunt initialise the directories of other units.
    async fn turn<'s>(&self, worker: &Worker<'s>) -> Option<MutexGuard<'s, ()>> {
        Some(worker.unit_init.filter(|_| self.workdir.unit.is_some())?.lock().await)
    }

    /// Adds the digests that are known only after `init`: downloaded modules and a unit's inputs.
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
