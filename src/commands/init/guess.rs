//! Gathers the files from which `scaffold` guesses the stacks, the environments and the engine.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::config::{Checkout, Tree};
use crate::engine::{Cancel, Engine, Flavor, Tool};
use crate::paths::{self, is_var_file, name_of, parent_dir};
use crate::repo::Repo;
use crate::scaffold::engine::Evidence;
use crate::scaffold::environments::{self, Named};
use crate::scaffold::variants::{Files, Root};
use crate::scaffold::{CONFIG, Layout, atlantis};
use crate::stack::{self, Revision, Stack, variables};
use crate::stack_run::engine_choice::EngineChoice;
use crate::version;

/// In a Terragrunt tree, these files stand at the top of an environment or of an account.
const MARKS_OF_ENVIRONMENTS: [&str; 3] = ["env.hcl", "environment.hcl", "account.hcl"];

/// Also returns the repository as it is with that layout. `given` is the value of `--engine`.
pub async fn layout<'c>(repo: Repo<'c>, given: Option<&str>) -> Result<(Repo<'c>, Layout)> {
    let mut paths = repo.survey()?.files()?;
    paths.retain(|path| stack::is_deployed(path));
    let (checkout, mut layout) = (Checkout(repo.root()), Layout::default());
    let atlantis = atlantis::NAMES.iter().find(|name| paths.iter().any(|path| path == *name));
    let mut described = Vec::new();
    if let Some(name) = atlantis {
        let config = serde_saphyr::from_str(&checkout.text(name)?);
        let config: Value = config.with_context(|| format!("{name} is not valid YAML"))?;
        described = atlantis::add_entries(&config, &paths, &mut layout);
    }
    let marks = paths.iter().filter(|path| MARKS_OF_ENVIRONMENTS.contains(&name_of(path)));
    let marked: BTreeSet<_> = marks.map(|path| parent_dir(path)).collect();
    files(&repo, paths, &described)?.add_entries(&mut layout);

    const ADVICE: &str = "the stacks that plangate has guessed do not fit together. Write a configuration that lists them, and run `plangate init` again";
    let repo = repo.with_config(CONFIG, &layout.in_yaml()).context(ADVICE)?;
    let stacks = repo.stacks().all().context(ADVICE)?;
    let named = Vec::from_iter(stacks.iter().map(|stack| Named {
        name: &stack.name,
        dir: &stack.dir,
        workspace: &stack.workspace,
        environment: stack.environment.as_deref(),
    }));
    environments::add_environments(&named, &marked, &mut layout);
    let given = given.filter(|engine| Flavor::named(engine).is_some()).map(str::to_owned);
    Evidence { given, has_atlantis: atlantis.is_some(), ..evidence(&repo, &stacks).await? }
        .add_engine(&mut layout);
    Ok((repo.with_config(CONFIG, &layout.in_yaml()).context(ADVICE)?, layout))
}

/// The files below the `described` directories are left out, since those have their entries.
fn files(repo: &Repo, mut paths: Vec<String>, described: &[String]) -> Result<Files> {
    let (survey, mut roots) = (repo.survey()?, Vec::new());
    for stack in repo.stacks().all()? {
        let dir_code = survey.code_in(&stack.dir);
        if dir_code.unit.is_some() || described.contains(&stack.dir) {
            paths.retain(|path| !paths::ancestors(path).any(|dir| dir == stack.dir));
            continue;
        }
        let backend = Revision { survey, earlier: None }.backend(&stack);
        roots.push(Root {
            variables: dir_code.module.variable_names().map(str::to_owned).collect(),
            is_on_hcp: backend.kind == "cloud",
            has_workspaces: !backend.has_one_state(),
            dir: stack.dir,
        });
    }
    let with_names = |path: &String| {
        let settings = variables::settings_in(&repo.root().join(path));
        (path.clone(), settings.into_iter().map(|(name, _)| name).collect())
    };
    Ok(Files {
        roots,
        variables: paths.iter().filter(|path| is_var_file(path)).map(with_names).collect(),
        paths,
    })
}

async fn evidence(repo: &Repo<'_>, stacks: &[Stack]) -> Result<Evidence> {
    let (checkout, mut evidence) =
        (Checkout(repo.root()), Evidence { is_pinned: true, ..Evidence::default() });
    for stack in stacks {
        let choice = EngineChoice::new(repo, stack, None)?;
        let wanted = choice.wanted(Tool::Engine(choice.flavor().unwrap_or(Flavor::Tofu)))?;
        evidence.in_stacks.insert(choice.flavor().map(|flavor| flavor.name().to_owned()));
        if wanted.version.is_none() {
            evidence.is_pinned = false;
            evidence.required_versions.extend(wanted.constraints.into_iter().map(|one| one.text));
        }
    }
    let texts = checkout
        .files_under(paths::WORKFLOWS)?
        .into_iter()
        .filter_map(|path| checkout.text(&path).ok());
    evidence.workflows = texts.filter_map(|text| serde_saphyr::from_str(&text).ok()).collect();
    for engine in Flavor::ALL.into_iter().filter_map(|flavor| Engine::from_flavor(flavor).ok()) {
        let installed = engine.version(repo.root(), &Cancel::listen()?).await.ok();
        let installed = installed.filter(|text| version::is_version(text));
        evidence
            .installed
            .extend(installed.map(|version| (engine.flavor.name().to_owned(), version)));
    }
    Ok(evidence)
}
