//! Decides which engine runs a stack. `docs/commands.md` gives the order.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::console;
use crate::engine::{Cancel, Engine, Flavor, Pin, Terragrunt};
use crate::repo::Repo;
use crate::report::Needs;
use crate::stack::Stack;

pub struct EngineChoice<'r> {
    root: &'r Path,
    dir: PathBuf,
    /// A program's name or path. If it is `None`, the stack's files decide.
    engine: Option<String>,
    /// The program for a Terragrunt unit; `None` for any other stack.
    terragrunt: Option<&'r str>,
    /// What a relative path in `engine` or `terragrunt` starts from.
    base: &'r Path,
    has_tofu_files: bool,
}

impl<'r> EngineChoice<'r> {
    /// `planned_with` is the engine that made the stack's saved plan, if there is one.
    pub fn new(repo: &'r Repo, dir: &str, planned_with: Option<&str>) -> Result<Self> {
        let (given, base) = match &repo.context.options.engine {
            Some(flag) => (Some(flag.as_str()), Path::new(".")),
            None => (repo.config.engine.as_deref(), repo.root()),
        };
        let given_terragrunt = given.filter(|program| Terragrunt::is_named_by(program));
        let dir_code = repo.survey()?.code_in(dir);
        let unit = dir_code.unit.as_ref();
        let in_environment = unit.and_then(|_| Terragrunt::chosen_engine());
        let in_unit = unit.and_then(|unit| Flavor::named(unit.binary.as_ref()?)).map(Flavor::name);
        let engine = (given.filter(|_| given_terragrunt.is_none()))
            .or(in_environment.as_deref())
            .or(planned_with)
            .or(in_unit);
        Ok(Self {
            root: repo.root(),
            dir: repo.root().join(dir),
            engine: engine.map(str::to_owned),
            terragrunt: unit.map(|_| given_terragrunt.unwrap_or("terragrunt")),
            base,
            has_tofu_files: dir_code.module.has_tofu_files(),
        })
    }

    pub async fn find_engine(&self, cancel: &Cancel) -> Result<Engine> {
        match &self.engine {
            Some(program) => Engine::chosen(program, self.base, cancel).await,
            None => Engine::detect(&self.dir, self.root, self.has_tofu_files),
        }
    }

    /// Returns `None` for a stack that is no Terragrunt unit.
    pub fn find_terragrunt(&self, dir: &str, workspace: &str) -> Result<Option<Terragrunt>> {
        let find = |program| Terragrunt::find(program, self.base, self.root, dir, workspace);
        self.terragrunt.map(find).transpose()
    }

    /// The engine and version that are asked for, whether or not they are installed.
    fn pin(&self) -> Option<Pin> {
        let named = self.engine.as_deref().and_then(Flavor::named);
        Pin::for_dir(&self.dir, self.root, named.or(self.has_tofu_files.then_some(Flavor::Tofu)))
    }

    /// The engine to install where nothing asks for a particular one.
    pub fn flavor_or_default(&self) -> Flavor {
        let installed = || Engine::detect(&self.dir, self.root, false).ok().map(|one| one.flavor);
        self.engine.as_deref().and_then(Flavor::named).or_else(installed).unwrap_or(Flavor::Tofu)
    }
}

/// What a workflow's job must set up before it can plan this stack.
pub fn needs(repo: &Repo, stack: &Stack) -> Result<Needs> {
    if !repo.survey()?.code_in(&stack.dir).has_code() {
        console::note(&format!("warning: the directory of {} has no code", stack.name));
    }
    let choice = EngineChoice::new(repo, &stack.dir, None)?;
    let pin = choice.pin();
    Ok(Needs {
        environment: stack.environment.clone(),
        engine: pin.as_ref().map(|pin| pin.flavor.name().to_owned()),
        engine_version: pin.and_then(|pin| pin.version),
        terragrunt: choice.terragrunt.is_some(),
    })
}
