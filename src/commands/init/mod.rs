//! `plangate init`: looks at the repository, and writes the workflows and a configuration for it.

mod examine;
mod guess;

use anyhow::{Context as _, Result, ensure};

use super::output::Output;
use crate::config::{self, Checkout, Tree};
use crate::context::{Context, GlobalOptions};
use crate::render::escape::visible;
use crate::repo::Repo;
use crate::report::prose::{code, listed, plural};
use crate::scaffold::{self, Repository};
use crate::workflows::is_plangate_step;
use crate::{files, git};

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
    /// Plan in a matrix of jobs [default: on for many stacks, and for environments]
    #[arg(long)]
    matrix: bool,
    /// Bring the workflows up to date with the configuration, keep your own steps, and show the diff
    #[arg(long)]
    update: bool,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Result<Output> {
    // The engine that is given goes into the configuration, and must not hide what the stacks ask for.
    let context = Context::read(&GlobalOptions { engine: None, ..options.clone() })?;
    let repo = Repo::open_checkout(&context, None)?;
    let default_branch = default_branch(args, &repo)?;
    let (repo, layout) = match config::find(&Checkout(repo.root()))? {
        Some(_) => (repo, scaffold::Layout::default()),
        None => guess::layout(repo, options.engine.as_deref()).await?,
    };
    let mut found = Repository {
        action: args.action.clone(),
        solo: args.solo,
        wants_matrix: args.matrix,
        default_branch,
        layout: layout.in_yaml(),
        ..examine::repository(&repo)?
    };
    let mut lines = vec![summary(&found), String::new()];
    if !layout.guesses.is_empty() {
        lines.push(format!("plangate has guessed the following. Check it with `plangate stacks`, and correct it in {}:", scaffold::CONFIG));
        lines
            .extend(layout.guesses.iter().map(|guess| format!("- {guess}")).chain([String::new()]));
    }
    keep_earlier_choices(&repo, &mut found);
    if args.update {
        lines.extend(update(&repo, &found)?);
    } else {
        lines.extend(write(&repo, &found)?);
    }
    let lines = lines.iter().flat_map(|text| text.split('\n'));
    Ok(Output::Text(
        lines.map(|line| format!("{}\n", visible(line.trim_end_matches('\r')))).collect(),
    ))
}

fn summary(found: &Repository) -> String {
    let environments = match found.environments.len() {
        0 => String::new(),
        count => format!(" in {}", plural(count, "environment")),
    };
    let engines = match Vec::from_iter(found.engines.iter().cloned()) {
        engines if engines.is_empty() => String::new(),
        engines => format!(", for {}", listed(&engines, 6)),
    };
    format!(
        "Found {}{environments}{engines}. The default branch is {}.",
        plural(found.stacks, "stack"),
        code(&found.default_branch)
    )
}

fn write(repo: &Repo, found: &Repository) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for (path, text) in found.files()? {
        lines.push(match files::create_inside(repo.root(), &path, &text)? {
            true => format!("wrote {path}"),
            false if scaffold::workflow_paths().contains(&path) => format!("kept  {path}, which already exists; `plangate init --update` brings it up to date"),
            false => format!("kept  {path}, which already exists; delete it and run `plangate init` again to replace it"),
        });
    }
    lines.extend(["", "What remains to do:"].map(str::to_owned));
    let numbered =
        |(step, number): (&String, usize)| format!("{number}. {}", step.replace('\n', "\n   "));
    lines.extend(scaffold::remaining(found).iter().zip(1..).map(numbered));
    Ok(lines)
}

/// New jobs use the Action that the workflows use already, and a matrix stays a matrix.
fn keep_earlier_choices(repo: &Repo, found: &mut Repository) {
    for path in scaffold::workflow_paths() {
        let text = Checkout(repo.root()).text(&path).unwrap_or_default();
        let workflow: serde_json::Value = serde_saphyr::from_str(&text).unwrap_or_default();
        let jobs = workflow["jobs"].as_object().into_iter().flat_map(|jobs| jobs.values());
        for step in jobs
            .filter_map(|job| job["steps"].as_array())
            .flatten()
            .filter(|step| is_plangate_step(step))
        {
            found.wants_matrix |= step["with"]["shard"].is_string();
            let action = step["uses"].as_str().and_then(|action| scaffold::action(action).ok());
            if let Some(action) = action.filter(|_| found.action == scaffold::PLACEHOLDER_ACTION) {
                found.action = action;
            }
        }
    }
}

/// Nothing is written unless every workflow can be updated. One that the team has deleted stays deleted.
fn update(repo: &Repo, found: &Repository) -> Result<Vec<String>> {
    let (checkout, mut edits, mut lines) = (Checkout(repo.root()), Vec::new(), Vec::new());
    ensure!(
        found.kept_config.is_some(),
        "there is no configuration to update the workflows from. Run `plangate init` first"
    );
    for (path, new) in
        found.files()?.into_iter().filter(|(path, _)| scaffold::workflow_paths().contains(path))
    {
        if !repo.root().join(&path).exists() {
            lines.push(format!("{path} does not exist; `plangate init` writes it"));
            continue;
        }
        let old = checkout.text(&path)?;
        let new = scaffold::updated(&old, &new).with_context(|| format!("cannot update {path}"))?;
        if new == old {
            lines.push(format!("{path} is up to date"));
        } else {
            let diff = similar::TextDiff::from_lines(&old, &new);
            lines.push(diff.unified_diff().header(&path, &path).to_string());
            edits.push((path, new));
        }
    }
    for (path, text) in &edits {
        files::write_inside(repo.root(), path, text.as_bytes())?;
        lines.push(format!("updated {path}"));
    }
    if !edits.is_empty() && !found.environments.is_empty() {
        lines.extend([String::new(), scaffold::for_environments(found)]);
    }
    Ok(lines)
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
