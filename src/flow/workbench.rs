//! Gets a stack's folder ready for the engine.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};

use super::judge::Judge;
use super::parallel::Seat;
use super::project::Project;
use crate::digest;
use crate::engine::{self, Arguments, Cancel, Engine, Flavor, Terragrunt, Workdir};
use crate::freshness::{Backend, Digests, Sources};
use crate::report::prose::code;
use crate::stack::{Folder, Module, Stack, fetched, variables};

const UNIT_CODE: &str = "the code that Terragrunt puts together";

pub struct Workbench {
    pub workdir: Workdir,
    /// Of the code that the engine runs; for a unit, only once it is initialised.
    pub module: Module,
    folder: Rc<Folder>,
    unit_inputs: Digests,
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
        module.backend.as_deref().map_or(Ok(()), engine::refuse_remote_backend)?;
        judge.learn(&dir, &module, &arguments, backend_config);
        let (choice, base) = match &project.common.engine {
            Some(choice) => (Some(choice.as_str()), Path::new(".")),
            None => (project.config.engine.as_deref(), project.root.as_path()),
        };
        let wrapper = choice.filter(|choice| Terragrunt::is_named_by(choice));
        let unit = folder
            .unit
            .as_ref()
            .map(|_| Terragrunt::find(wrapper.unwrap_or("terragrunt"), base, &project.root, name));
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
            environment: None,
            own_data,
            plugin_cache: None,
            cancel: cancel.clone(),
        };
        Ok(Self { workdir, module, folder, unit_inputs: Digests::new() })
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
        if bench.folder.unit.as_ref().is_some_and(|unit| unit.may_be_excluded)
            && bench.workdir.is_excluded().await?
        {
            return Ok(None);
        }
        let backend = bench.initialise(&stack.backend_config, seat, judge).await?;
        ensure!(
            bench.workdir.has_workspace(&backend).await?,
            "the workspace {} does not exist, and planning would create it. Check its name, or \
             create it with `{} workspace new`",
            code(&stack.workspace),
            bench.workdir.engine.flavor.name()
        );
        Ok(Some((bench, backend)))
    }

    pub async fn initialise(
        &mut self,
        backend_config: &[String],
        seat: &Seat<'_>,
        judge: &mut Judge<'_>,
    ) -> Result<Backend> {
        self.workdir.plugin_cache = seat.plugin_cache.clone();
        let workdir = &self.workdir;
        let turn = match seat.unit_init.filter(|_| workdir.unit.is_some()) {
            Some(turn) => Some(turn.lock().await),
            None => None,
        };
        seat.log.say(&format!("{} init", workdir.program_name()));
        if let Err(error) =
            workdir.init(backend_config, |line| seat.log.say(&format!("  {line}"))).await
        {
            // With no code to say which inputs are sensitive, any may be.
            let inputs = workdir.unit_inputs().await.unwrap_or_default();
            inputs.values().for_each(|value| judge.remember(&variables::json_texts(value)));
            return Err(error);
        }
        drop(turn);
        if let Some(unit) = &self.folder.unit {
            let inputs = workdir.inspect_unit(|output| unit.may_read_output(output)).await?;
            self.module = Module::read(workdir.code_dir());
            judge.learn(workdir.code_dir(), &self.module, &workdir.arguments, &[]);
            for (name, value) in inputs.iter().filter(|(name, _)| self.module.may_declare(name)) {
                if self.module.is_sensitive(name) {
                    judge.remember(&variables::json_texts(value));
                }
                if !self.module.is_ephemeral(name) {
                    self.unit_inputs.insert(name.clone(), digest::of_parts([value.to_string()]));
                }
            }
        }
        let backend = workdir.backend()?;
        engine::refuse_remote_backend(&backend.kind)?;
        Ok(backend)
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
