//! Gathers what the workflows, and the list of remaining steps, depend on.

use anyhow::Result;

use crate::config::{self, Checkout, Tree};
use crate::engine::Tool;
use crate::repo::{Repo, not_planned};
use crate::scaffold::{self, Cloud, KeptConfig, Repository};
use crate::stack::{Revision, Stack};
use crate::stack_run::engine_choice::{self, EngineChoice};
use crate::{git, paths, version};

pub fn repository(repo: &Repo) -> Result<Repository> {
    let (stacks, checkout, gate) = (repo.stacks().all()?, Checkout(repo.root()), &repo.config.gate);
    let uses_plangate =
        |path: &String| checkout.text(path).is_ok_and(|text| text.contains("/plangate@"));
    let mut other_plangate_workflows = checkout.files_under(paths::WORKFLOWS)?;
    other_plangate_workflows
        .retain(|path| !scaffold::workflow_paths().contains(path) && uses_plangate(path));
    let kept = |name| KeptConfig {
        name,
        applies: gate.apply.is_some(),
        applies_before_merge: gate.applies_before_merge(),
        allows_author: gate.approval.allow_author,
    };
    let names = gate.environments.names().chain(stacks.iter().flat_map(|stack| &stack.environment));
    let survey = repo.survey()?;
    let is_loose = |path: &&String| not_planned::is_loose_var_file(repo, survey, &stacks, path);
    let mut found = Repository {
        name: git::repository_name(repo.root()),
        stacks: stacks.len(),
        other_plangate_workflows,
        kept_config: config::find(&checkout)?.map(kept),
        environments: names.map(|name| (name.clone(), gate.environments.before(name))).collect(),
        loose_var_files: survey.tracked.iter().filter(is_loose).cloned().collect(),
        ..Repository::default()
    };
    for stack in &stacks {
        add_engine(repo, stack, &mut found)?;
        add_backend_and_clouds(repo, stack, &mut found)?;
        let needed = stacks.iter().filter(|other| stack.depends_on.contains(&other.name));
        let own = stack.environment_or_none();
        found
            .dependencies
            .extend(needed.map(|other| (own.to_owned(), other.environment_or_none().to_owned())));
        found.without_environment.extend(stack.environment.is_none().then(|| stack.name.clone()));
    }
    Ok(found)
}

fn add_engine(repo: &Repo, stack: &Stack, found: &mut Repository) -> Result<()> {
    let needs = engine_choice::needs(repo, stack)?;
    match (needs.engine, needs.engine_version) {
        (Some(engine), Some(version)) => _ = found.engines.insert(format!("{engine} {version}")),
        (Some(engine), None) => _ = found.engines.insert(engine),
        (None, _) => found.without_engine.push(stack.name.clone()),
    }
    let terragrunt = EngineChoice::new(repo, stack, None)?.wanted(Tool::Terragrunt)?.version;
    if let Some(pin) = terragrunt.filter(|pin| {
        needs.terragrunt && version::is_version(&pin.text) && pin.text.starts_with("0.")
    }) {
        found.outdated_terragrunt = Some(format!("{} in {}", pin.text, pin.source));
    }
    Ok(())
}

fn add_backend_and_clouds(repo: &Repo, stack: &Stack, found: &mut Repository) -> Result<()> {
    let survey = repo.survey()?;
    for dir_code in survey.stack_code(&stack.dir).dirs.values() {
        let unit_backend = dir_code.unit.as_ref().and_then(|unit| unit.backend.clone());
        let of_parent = dir_code.unit.as_ref().and_then(|_| survey.backend_above(&stack.dir));
        let services =
            dir_code.module.services().chain(unit_backend.as_deref().or(of_parent.as_deref()));
        found.clouds.extend(services.filter_map(Cloud::from_service));
    }
    let (dir_code, name) = (survey.code_in(&stack.dir), || stack.name.clone());
    match dir_code.module.backend.as_deref() {
        None | Some("local") if dir_code.unit.is_none() => found.with_local_state.push(name()),
        Some("cloud" | "remote") => {
            found.with_remote_runs.push(name());
            let names_one = Revision { survey, earlier: None }.backend(stack).has_one_state();
            found
                .without_workspace
                .extend((!names_one && stack.workspace == paths::DEFAULT_WORKSPACE).then(name));
        }
        _ => {}
    }
    Ok(())
}
