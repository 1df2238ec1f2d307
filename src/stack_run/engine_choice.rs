//! Decides which engine runs a stack, and in which version. `docs/commands.md` gives the order.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};

use crate::console;
use crate::engine::{Cancel, Engine, Flavor, Terragrunt, Tool, pin};
use crate::paths::joined;
use crate::repo::Repo;
use crate::report::Needs;
use crate::report::prose::code;
use crate::stack::Stack;
use crate::version::{Pinned, Wanted, is_version};

/// Words that version managers take in place of a version, and that leave it to `required_version`.
const BY_CONSTRAINT: [&str; 3] = ["latest", "latest-allowed", "min-required"];

/// The engine that made a saved plan. Only that release can apply it.
#[derive(Clone, Copy)]
pub struct PlannedWith<'p> {
    pub engine: &'p str,
    pub version: Option<&'p str>,
}

pub struct EngineChoice<'r> {
    repo: &'r Repo<'r>,
    stack: &'r Stack,
    dir: PathBuf,
    /// A program's name or path. If it is `None`, the stack's files decide.
    engine: Option<String>,
    /// The program for a Terragrunt unit; `None` for any other stack.
    terragrunt: Option<&'r str>,
    /// What a relative path in `engine` or `terragrunt` starts from.
    base: &'r Path,
    has_tofu_files: bool,
    planned_with: Option<PlannedWith<'r>>,
}

impl<'r> EngineChoice<'r> {
    pub fn new(
        repo: &'r Repo<'r>,
        stack: &'r Stack,
        planned_with: Option<PlannedWith<'r>>,
    ) -> Result<Self> {
        let flag = repo.context.options.engine.as_deref();
        let configured = repo.config.engine.as_ref().map(|engine| engine.program.as_str());
        let (given, base) = (flag.or(configured), flag.map_or(repo.root(), |_| Path::new(".")));
        let given_terragrunt = given.filter(|program| Terragrunt::is_named_by(program));
        let given = given.filter(|_| given_terragrunt.is_none());
        let dir_code = repo.survey()?.code_in(&stack.dir);
        let unit = dir_code.unit.as_ref();
        let in_environment = unit.and_then(|_| Terragrunt::chosen_engine());
        let in_unit = unit.and_then(|unit| Flavor::named(unit.binary.as_ref()?)).map(Flavor::name);
        let engine = (given.filter(|_| flag.is_some()))
            .or(stack.engine.as_deref())
            .or(given)
            .or(in_environment.as_deref())
            .or(planned_with.map(|planned| planned.engine))
            .or(in_unit);
        Ok(Self {
            repo,
            stack,
            dir: repo.root().join(&stack.dir),
            engine: engine.map(str::to_owned),
            terragrunt: unit.map(|_| given_terragrunt.unwrap_or(Tool::Terragrunt.program())),
            base,
            has_tofu_files: dir_code.module.has_tofu_files(),
            planned_with,
        })
    }

    /// The engine that is asked for, whether or not it is installed.
    pub fn flavor(&self) -> Option<Flavor> {
        (self.engine.as_deref().and_then(Flavor::named))
            .or(self.has_tofu_files.then_some(Flavor::Tofu))
            .or_else(|| pin::flavor_for(&self.dir, self.repo.root()))
    }

    /// The version that the configuration gives this engine, unless a version file takes precedence.
    fn configured_version(&self, flavor: Flavor) -> Option<Pinned> {
        let is_own = self.stack.engine.as_deref() == Some(flavor.name());
        self.stack.engine_version.clone().filter(|_| is_own).or_else(|| {
            let engine =
                self.repo.config.engine.as_ref().filter(|one| one.program == flavor.name());
            let in_file = pin::version_for(&self.dir, self.repo.root(), Tool::Engine(flavor));
            engine?.version.clone().filter(|_| in_file.is_none())
        })
    }

    pub fn wanted(&self, tool: Tool) -> Result<Wanted> {
        let in_file = || pin::version_for(&self.dir, self.repo.root(), tool);
        let Tool::Engine(flavor) = tool else {
            let oldest = Pinned { text: ">= 1.0".to_owned(), source: "plangate".to_owned() };
            return Ok(Wanted { version: in_file(), constraints: vec![oldest] });
        };
        let planned = self.planned_with.filter(|planned| planned.engine == flavor.name());
        let planned = planned.and_then(|planned| planned.version).map(|version| Pinned {
            text: version.to_owned(),
            source: "the saved plan".to_owned(),
        });
        let mut constraints = Vec::new();
        for (dir, module) in self.repo.survey()?.stack_code(&self.stack.dir).modules() {
            let placed = |one: &Pinned| Pinned { source: joined(dir, &one.source), ..one.clone() };
            constraints.extend(module.required_versions.iter().map(placed));
        }
        let version = planned.or_else(|| self.configured_version(flavor)).or_else(in_file);
        Ok(Wanted { version, constraints })
    }

    async fn release_of(&self, tool: Tool, cancel: &Cancel) -> Result<PathBuf> {
        let wanted = self.wanted(tool)?;
        if let Some(Pinned { text, source }) = &wanted.version
            && !(is_version(text)
                || BY_CONSTRAINT.contains(&text.as_str())
                || text.parse::<u8>().is_ok())
        {
            // The text is not shown, since the file may be a link to a secret.
            bail!("{source} has no version that plangate can install. Write one such as `1.9.1`");
        }
        self.repo.context.installer.get(tool, &wanted, &self.dir, cancel).await
    }

    /// Whether plangate sees to the engine's version, and does not just take what is on `PATH`.
    pub fn minds_the_version(&self) -> bool {
        self.repo.context.options.install
            || self.flavor().and_then(|flavor| self.configured_version(flavor)).is_some()
    }

    pub async fn find_engine(&self, cancel: &Cancel) -> Result<Engine> {
        let on_path = || Engine::detect(&self.dir, self.repo.root(), self.has_tofu_files);
        match &self.engine {
            Some(program) if Flavor::named(program).is_none() || !self.minds_the_version() => {
                Engine::chosen(program, self.base, cancel).await
            }
            None if !self.minds_the_version() => on_path(),
            _ => {
                let flavor = self.flavor().or_else(|| Some(on_path().ok()?.flavor)).with_context(|| {
                    format!(
                        "nothing says which engine {} uses. Set `engine: tofu` or `engine: terraform` in .plangate.yml",
                        code(&self.stack.name)
                    )
                })?;
                Ok(Engine::at(self.release_of(Tool::Engine(flavor), cancel).await?, flavor))
            }
        }
    }

    /// Returns `None` for a stack that is no Terragrunt unit.
    pub async fn find_terragrunt(&self, cancel: &Cancel) -> Result<Option<Terragrunt>> {
        let Some(mut program) = self.terragrunt.map(str::to_owned) else { return Ok(None) };
        if self.repo.context.options.install && program == Tool::Terragrunt.program() {
            program = self.release_of(Tool::Terragrunt, cancel).await?.display().to_string();
        }
        let Stack { dir, workspace, .. } = self.stack;
        Terragrunt::find(&program, self.base, self.repo.root(), dir, workspace).map(Some)
    }
}

/// What a workflow's job must set up before it can plan this stack.
pub fn needs(repo: &Repo, stack: &Stack) -> Result<Needs> {
    if !repo.survey()?.code_in(&stack.dir).has_code() {
        console::note(&format!("warning: the directory of {} has no code", stack.name));
    }
    let choice = EngineChoice::new(repo, stack, None)?;
    let wanted = choice.flavor().map(|flavor| choice.wanted(Tool::Engine(flavor))).transpose()?;
    Ok(Needs {
        environment: stack.environment.clone(),
        engine: choice.flavor().map(|flavor| flavor.name().to_owned()),
        engine_version: wanted
            .and_then(|wanted| Some(wanted.version?.text))
            .filter(|text| is_version(text)),
        terragrunt: choice.terragrunt.is_some(),
    })
}
