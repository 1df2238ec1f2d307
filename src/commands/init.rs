//! `plangate init`: looks at the repository, and writes the workflows and a configuration for it.

use anyhow::{Context as _, Result, ensure};

use super::output::Output;
use crate::config::{self, Checkout, Tree};
use crate::context::{Context, GlobalOptions};
use crate::engine::{self, Cancel, Engine, Flavor};
use crate::render::escape::visible;
use crate::repo::Repo;
use crate::report::Needs;
use crate::report::prose::{code, plural};
use crate::scaffold::{self, Cloud, KeptConfig, Repository};
use crate::stack_run::engine_choice::{self, EngineChoice};
use crate::{files, git, paths};

#[derive(clap::Args)]
pub struct Args {
    /// Let authors approve their own pull requests, for a repository with one maintainer
    #[arg(long)]
    solo: bool,
    /// The plangate Action that the workflows use; a commit hash is the safest REF
    #[arg(long, value_name = "OWNER/REPOSITORY@REF", default_value = scaffold::PLACEHOLDER_ACTION, value_parser = scaffold::action)]
    action: String,
    /// The branch whose merges are applied [default: origin's default branch, else main or master]
    #[arg(long, value_name = "NAME", value_parser = scaffold::branch)]
    default_branch: Option<String>,
    /// Plan in a matrix of jobs [default: on for many stacks, for environments, or for several
    /// engine versions]
    #[arg(long)]
    matrix: bool,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Result<Output> {
    let context = Context::read(options)?;
    let repo = &Repo::open_checkout(&context, None)?;
    let found = examine(args, repo).await?;
    let engines = found.engines.iter().flat_map(|(name, versions)| {
        versions.iter().map(move |version| format!("{name} {version}"))
    });
    let mut lines = vec![
        format!(
            "Found {}, for {}. The default branch is {}.",
            plural(found.stacks, "stack"),
            Vec::from_iter(engines).join(", "),
            code(&found.default_branch)
        ),
        String::new(),
    ];
    for (path, text) in found.files()? {
        let is_new = files::create_inside(repo.root(), &path, &text)?;
        lines.push(if is_new {
            format!("wrote {path}")
        } else {
            format!("kept  {path}, which already exists; delete it and run `plangate init` again to replace it")
        });
    }
    lines.extend(["", "What remains to do:"].map(str::to_owned));
    for (step, number) in scaffold::remaining(&found).iter().zip(1..) {
        let numbered = format!("{number}. {}", step.replace('\n', "\n   "));
        lines.extend(numbered.lines().map(str::to_owned));
    }
    Ok(Output::Text(lines.iter().map(|line| format!("{}\n", visible(line))).collect()))
}

async fn examine(args: &Args, repo: &Repo<'_>) -> Result<Repository> {
    let (stacks, checkout, gate) = (repo.stacks().all()?, Checkout(repo.root()), &repo.config.gate);
    let uses_plangate =
        |path: &String| checkout.text(path).is_ok_and(|text| text.contains("/plangate@"));
    let mut other_plangate_workflows = checkout.files_under(paths::WORKFLOWS)?;
    other_plangate_workflows
        .retain(|path| !scaffold::workflow_paths().contains(path) && uses_plangate(path));
    let kept = |name| KeptConfig {
        name,
        applies: gate.apply.is_some(),
        allows_author: gate.approvers.allow_author,
    };
    let mut found = Repository {
        action: args.action.clone(),
        solo: args.solo,
        wants_matrix: args.matrix,
        name: git::repository_name(repo.root()),
        default_branch: default_branch(args, repo)?,
        stacks: stacks.len(),
        other_plangate_workflows,
        kept_config: config::find(&checkout)?.map(kept),
        ..Repository::default()
    };
    let usual = EngineChoice::new(repo, ".", None)?.flavor_or_default();
    found.engines.extend(stacks.is_empty().then(|| (usual.name().to_owned(), Default::default())));
    for stack in &stacks {
        let Needs { environment, engine, engine_version, terragrunt } =
            engine_choice::needs(repo, stack)?;
        let engine = engine.unwrap_or_else(|| usual.name().to_owned());
        found.engines.entry(engine).or_default().extend(engine_version);
        found.has_environments |= environment.is_some();
        found.has_units |= terragrunt;
        let stack_code = repo.survey()?.stack_code(&stack.dir);
        for dir_code in stack_code.dirs.values() {
            let unit_backend = dir_code.unit.as_ref().and_then(|unit| unit.backend.as_deref());
            let services = dir_code.module.services().chain(unit_backend);
            found.clouds.extend(services.filter_map(Cloud::from_service));
        }
        match repo.survey()?.code_in(&stack.dir).module.backend.as_deref() {
            None | Some("local") if !terragrunt => found.with_local_state.push(stack.name.clone()),
            Some("cloud" | "remote") => found.with_remote_runs.push(stack.name.clone()),
            _ => {}
        }
    }
    for (name, versions) in found.engines.iter_mut().filter(|(_, versions)| versions.is_empty()) {
        versions.insert(installed_version(name, repo).await.unwrap_or_else(|| "latest".to_owned()));
    }
    Ok(found)
}

/// The default branch gets the credentials to apply, so plangate never guesses it.
fn default_branch(args: &Args, repo: &Repo) -> Result<String> {
    ensure!(
        git::root_of(repo.root()).is_some(),
        "{} is not in a git repository. Run `plangate init` in the repository that has your infrastructure code",
        repo.root().display()
    );
    match &args.default_branch {
        Some(given) => Ok(given.clone()),
        None => git::default_branch(repo.root())?.context(
            "cannot tell which branch is the default one; name it with `--default-branch`",
        ),
    }
}

/// With `latest`, a release between a plan and its merge would make the plan stale.
async fn installed_version(name: &str, repo: &Repo<'_>) -> Option<String> {
    let version = Engine::from_flavor(Flavor::named(name)?)
        .ok()?
        .version(repo.root(), &Cancel::listen().ok()?)
        .await;
    version.ok().filter(|version| engine::is_version(version))
}
