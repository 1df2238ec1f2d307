//! Gets a stack's folder ready for the engine.

mod dependencies;
mod init;
pub mod other_stacks;
mod unit;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use tokio::sync::MutexGuard;

pub use self::init::MissingWorkspace;

use self::dependencies::DependencySecrets;
use super::judge::Judge;
use super::parallel::Seat;
use super::project::Project;
use crate::digest;
use crate::engine::{Arguments, Cancel, Engine, Flavor, Terragrunt, Workdir};
use crate::freshness::{Backend, Digests, Sources};
use crate::report::Diagnostic;
use crate::report::prose::code;
use crate::stack::{Folder, Module, Stack, fetched, variables};

const UNIT_CODE: &str = "the code that Terragrunt puts together";

pub struct Workbench {
    pub workdir: Workdir,
    /// Of the code that the engine runs; for a unit, only once it is initialised.
    pub module: Module,
    /// What a reviewer should know about the way in which the stack is run.
    pub warnings: Vec<Diagnostic>,
    root: PathBuf,
    folder: Rc<Folder>,
    unit_inputs: Digests,
    dependency_secrets: DependencySecrets,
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
    pub usual_engine: Option<&'s str>,
}

impl<'s> Setup<'s> {
    pub fn of(stack: &'s Stack, arguments: Arguments) -> Self {
        Self {
            dir: &stack.dir,
            workspace: stack.workspace.clone(),
            arguments,
            backend_config: &stack.backend_config,
            own_data: stack.shares_dir.then(|| format!("{:.12}", digest::of_parts([&stack.name]))),
            usual_engine: None,
        }
    }
}

impl Workbench {
    /// It runs nothing yet.
    pub async fn new(
        project: &Project<'_>,
        setup: Setup<'_>,
        judge: &mut Judge<'_>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let Setup { dir: name, workspace, arguments, backend_config, own_data, usual_engine } =
            setup;
        let (dir, folder) = (project.root.join(name), project.survey()?.folder(name));
        ensure!(
            !folder.unit.as_ref().is_some_and(|unit| unit.is_generated_stack()),
            "{} has a `terragrunt.stack.hcl`, whose generated units plangate cannot follow. Write them as units of their own",
            code(name)
        );
        let module = Module::read(&dir);
        judge.learn(&dir, &module, &arguments, backend_config);
        let (choice, base) = match &project.common.engine {
            Some(choice) => (Some(choice.as_str()), Path::new(".")),
            None => (project.config.engine.as_deref(), project.root.as_path()),
        };
        let wrapper = choice.filter(|choice| Terragrunt::is_named_by(choice));
        let unit = folder.unit.as_ref().map(|_| {
            Terragrunt::find(wrapper.unwrap_or("terragrunt"), base, &project.root, name, &workspace)
        });
        let for_units = Terragrunt::chosen_engine().filter(|_| unit.is_some());
        let choice = (choice.filter(|_| wrapper.is_none()))
            .or(for_units.as_deref())
            .or(usual_engine)
            .or(folder
                .unit
                .as_ref()
                .and_then(|unit| Flavor::named(unit.binary.as_ref()?))
                .map(Flavor::name));
        let engine = match choice {
            Some(choice) => Engine::chosen(choice, base, cancel).await?,
            None => Engine::detect(&dir, &project.root, module.has_tofu_files())?,
        };
        let workdir = Workdir {
            engine,
            unit: unit.transpose()?.map(Rc::new),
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
            root: project.root.clone(),
            folder,
            unit_inputs: Digests::new(),
            dependency_secrets: DependencySecrets::default(),
        })
    }

    /// For a new plan. `None` for a unit that Terragrunt is told to leave out.
    pub async fn initialised(
        project: &Project<'_>,
        stack: &Stack,
        arguments: Arguments,
        seat: &Seat<'_>,
        judge: &mut Judge<'_>,
        cancel: &Cancel,
    ) -> Result<Option<(Self, Backend)>> {
        let dir = project.root.join(&stack.dir);
        ensure!(
            project.survey()?.folder(&stack.dir).has_code(),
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
        let mut bench = Self::new(project, Setup::of(stack, arguments), judge, cancel).await?;
        let backend = bench.prepare(&stack.backend_config, true, seat, judge).await?;
        let Some(backend) = backend else { return Ok(None) };
        let _turn = bench.turn(seat).await;
        bench.learn_indirect_secrets(project, &stack.dir, judge).await?;
        Ok(Some((bench, backend)))
    }

    /// For a saved plan.
    pub async fn initialise(
        &mut self,
        backend_config: &[String],
        seat: &Seat<'_>,
        judge: &mut Judge<'_>,
    ) -> Result<Backend> {
        self.prepare(backend_config, false, seat, judge).await?;
        self.workdir.backend()
    }

    async fn prepare(
        &mut self,
        backend_config: &[String],
        may_skip: bool,
        seat: &Seat<'_>,
        judge: &mut Judge<'_>,
    ) -> Result<Option<Backend>> {
        self.workdir.plugin_cache = seat.plugin_cache.clone();
        let _turn = self.turn(seat).await;
        let misread = (self.folder.unit.as_ref())
            .filter(|unit| unit.may_vary_by_command() || unit.has_features);
        let rendered = self.workdir.render_unit(misread.map(|unit| &unit.features)).await;
        judge.remember(&self.workdir.secrets_of_dependencies()?);
        let rendered = rendered?;
        if may_skip && rendered.is_excluded() {
            return Ok(None);
        }
        seat.log.say(&format!("{} init", self.workdir.program_name()));
        let initialised = async {
            self.prepare_unit(&rendered, judge).await?;
            init::run(&mut self.workdir, &self.module, backend_config, &seat.log).await
        };
        if let Err(error) = initialised.await {
            // With no code to say which inputs are sensitive, any may be.
            rendered.inputs().for_each(|(_, value)| judge.remember(&variables::json_texts(value)));
            return Err(error);
        }
        if self.workdir.unit.is_some() {
            self.read_unit_code(judge);
            self.workdir.inspect_generated_files(&rendered);
            self.note_unmarked_texts(&rendered);
            for (name, value) in rendered.inputs().filter(|(name, _)| self.module.may_declare(name))
            {
                if self.module.is_sensitive(name) {
                    judge.remember(&variables::json_texts(value));
                }
                if !self.module.is_ephemeral(name) {
                    self.unit_inputs.insert(name.clone(), digest::of_parts([value.to_string()]));
                }
            }
        }
        self.workdir.backend().map(Some)
    }

    /// Only one unit at a time may have Terragrunt initialise the directories of other units.
    async fn turn<'s>(&self, seat: &Seat<'s>) -> Option<MutexGuard<'s, ()>> {
        Some(seat.unit_init.filter(|_| self.workdir.unit.is_some())?.lock().await)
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
