//! `plangate status`: what is live in each stack, according to the record. It runs no engine.

use anyhow::{Context as _, Result, ensure};

use super::output::Output;
use crate::context::{Context, GlobalOptions};
use crate::git;
use crate::record::{Store, overview};
use crate::repo::Repo;
use crate::report::prose::{code, suggestion};

#[derive(clap::Args)]
pub struct Args {
    /// Only the stack with this name; may be repeated
    #[arg(long = "stack", value_name = "NAME")]
    stacks: Vec<String>,
    /// Also list every attempt to apply, newest first
    #[arg(long)]
    history: bool,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Result<Output> {
    let context = Context::read(options)?;
    let repo = Repo::open_checkout(&context, None)?;
    ensure!(
        git::has_origin(repo.root()),
        "the record is kept on the remote `origin`, and this directory has none. Run `plangate status` in a clone of your repository"
    );
    let store = Store::open(&repo).await?;
    let tip = repo.default_branch_tip().context("cannot fetch the default branch of `origin`. Check that it has one, and that its `HEAD` names it")?;
    let is_wanted = |name: &String| args.stacks.is_empty() || args.stacks.contains(name);
    let all = repo.stacks().all()?;
    let stacks: Vec<_> = all.iter().filter(|stack| is_wanted(&stack.name)).cloned().collect();
    let mut overview = overview::read(&repo, &store, &stacks, &tip.id, true).await?;
    overview.stacks.retain(|stack| is_wanted(&stack.name));
    if args.history {
        // A renamed stack keeps its attempts, so those with its earlier name are listed too.
        let mut events = store.history().await?;
        let mut names = args.stacks.clone();
        for event in &events {
            names.extend(event.former_name.clone().filter(|_| names.contains(&event.stack)));
        }
        events.retain(|event| names.is_empty() || names.contains(&event.stack));
        overview.history = Some(events);
    }
    for name in &args.stacks {
        let is_known = overview.stacks.iter().any(|stack| stack.name == *name)
            || overview.history.iter().flatten().any(|event| event.stack == *name);
        let known: Vec<_> = all.iter().map(|stack| stack.name.as_str()).collect();
        ensure!(is_known, "there is no stack {}.{}", code(name), suggestion(name, &known));
    }
    Ok(Output::Overview(overview))
}
