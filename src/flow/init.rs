//! `plangate init`: looks at the repository, and writes the workflows and a configuration for it.

use anyhow::{Context, Result, ensure};

use super::project::Project;
use super::selection::Selection;
use super::stacks;
use crate::config::{self, Checkout, Tree};
use crate::engine::{self, Cancel, Engine, Flavor};
use crate::render::escape::visible;
use crate::report::Needs;
use crate::report::prose::{code, plural};
use crate::scaffold::{self, Cloud, KeptConfig, Repository};
use crate::{files, git, paths};

pub struct Options {
    pub action: String,
    pub default_branch: Option<String>,
    pub solo: bool,
    pub matrix: bool,
}

pub async fn run(options: &Options, project: &Project<'_>) -> Result<String> {
    let repository = examine(options, project).await?;
    let engines = repository.engines.iter().flat_map(|(name, versions)| {
        versions.iter().map(move |version| format!("{name} {version}"))
    });
    let mut lines = vec![
        format!(
            "Found {}, for {}. The default branch is {}.",
            plural(repository.stacks, "stack"),
            Vec::from_iter(engines).join(", "),
            code(&repository.default_branch)
        ),
        String::new(),
    ];
    for (path, text) in repository.files()? {
        let is_new = files::create_inside(&project.root, &path, &text)?;
        lines.push(if is_new {
            format!("wrote {path}")
        } else {
            format!("kept  {path}, which was there already; remove it to have it written anew")
        });
    }
    lines.extend(["", "What remains to do:"].map(str::to_owned));
    for (step, number) in scaffold::remaining(&repository).iter().zip(1..) {
        let numbered = format!("{number}. {}", step.replace('\n', "\n   "));
        lines.extend(numbered.lines().map(str::to_owned));
    }
    Ok(lines.iter().map(|line| format!("{}\n", visible(line))).collect())
}

async fn examine(options: &Options, project: &Project<'_>) -> Result<Repository> {
    let (stacks, checkout, gate) =
        (project.all_stacks(&Selection::default())?, Checkout(&project.root), &project.config.gate);
    let uses_plangate =
        |path: &String| checkout.text(path).is_ok_and(|text| text.contains("/plangate@"));
    let mut rival_workflows = checkout.files_under(paths::WORKFLOWS)?;
    rival_workflows
        .retain(|path| !scaffold::workflow_paths().contains(path) && uses_plangate(path));
    let kept = |name| KeptConfig {
        name,
        applies: gate.apply.is_some(),
        allows_author: gate.approvers.allow_author,
    };
    let mut repository = Repository {
        action: options.action.clone(),
        solo: options.solo,
        wants_matrix: options.matrix,
        name: git::repository_name(&project.root),
        default_branch: default_branch(options, project)?,
        stacks: stacks.len(),
        rival_workflows,
        kept_config: config::find(&checkout)?.map(kept),
        ..Repository::default()
    };
    let usual = usual_engine(project);
    repository
        .engines
        .extend(stacks.is_empty().then(|| (usual.name().to_owned(), Default::default())));
    for stack in &stacks {
        let Needs { environment, engine, engine_version, terragrunt } =
            stacks::needs(project, stack)?;
        repository
            .engines
            .entry(engine.unwrap_or_else(|| usual.name().to_owned()))
            .or_default()
            .extend(engine_version);
        repository.has_environments |= environment.is_some();
        repository.has_units |= terragrunt;
        let reach = project.survey()?.reach(&stack.dir);
        repository.clouds.extend(
            reach
                .folders
                .values()
                .flat_map(|folder| {
                    folder
                        .module
                        .services()
                        .chain(folder.unit.iter().filter_map(|unit| unit.backend.as_deref()))
                })
                .filter_map(Cloud::of),
        );
        match project.survey()?.folder(&stack.dir).module.backend.as_deref() {
            None | Some("local") if !terragrunt => {
                repository.with_local_state.push(stack.name.clone())
            }
            Some("cloud" | "remote") => repository.with_remote_runs.push(stack.name.clone()),
            _ => {}
        }
    }
    for (name, versions) in
        repository.engines.iter_mut().filter(|(_, versions)| versions.is_empty())
    {
        versions
            .insert(installed_version(name, project).await.unwrap_or_else(|| "latest".to_owned()));
    }
    Ok(repository)
}

/// It is the one that gets the credentials to apply, so it is never a mere guess.
fn default_branch(options: &Options, project: &Project) -> Result<String> {
    ensure!(
        git::root_of(&project.root).is_some(),
        "{} is in no git repository; run this in the one that has your infrastructure",
        project.root.display()
    );
    match &options.default_branch {
        Some(given) => Ok(given.clone()),
        None => git::default_branch(&project.root)?.context(
            "cannot tell which branch is the default one; name it with `--default-branch`",
        ),
    }
}

/// For stacks whose files name none.
fn usual_engine(project: &Project) -> Flavor {
    let chosen = project.common.engine.as_ref().or(project.config.engine.as_ref());
    let detected =
        || Engine::detect(&project.root, &project.root, false).ok().map(|engine| engine.flavor);
    chosen.and_then(|name| Flavor::named(name)).or_else(detected).unwrap_or(Flavor::Tofu)
}

/// With `latest`, a release between a plan and its merge would make the plan stale.
async fn installed_version(name: &str, project: &Project<'_>) -> Option<String> {
    let version = Engine::of(Flavor::named(name)?)
        .ok()?
        .version(&project.root, &Cancel::listen().ok()?)
        .await;
    version.ok().filter(|version| engine::is_version(version))
}
