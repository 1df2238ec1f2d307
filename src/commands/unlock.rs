//! `plangate unlock`: releases locks in the record. It never touches the engine's lock on a state.

use anyhow::{Context as _, Result, ensure};

use super::output::Output;
use crate::context::{Context, GlobalOptions};
use crate::engine::Cancel;
use crate::git;
use crate::github::runner;
use crate::pull_request::job::Job;
use crate::pull_request::{locks, unlock};
use crate::record::{Entry, Store};
use crate::render::escape::visible;
use crate::repo::Repo;
use crate::report::Attempt;
use crate::report::prose::code;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Release the locks of this pull request
    #[arg(long, value_name = "N")]
    pr: Option<u64>,
    /// Release the lock on the stack with this name; may be repeated
    #[arg(long = "stack", value_name = "NAME")]
    stacks: Vec<String>,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Result<Output> {
    let context = Context::read(options)?;
    let repo = Repo::open_checkout(&context, None)?;
    let names_a_lock = args.pr.is_some() || !args.stacks.is_empty();
    let result = match context.trigger.new_comment().filter(|_| !names_a_lock) {
        Some(event) => {
            unlock::by_comment(&Job::connect(&context, &Cancel::listen()?)?, &repo, event).await?
        }
        None => {
            ensure!(
                names_a_lock,
                "say which locks to release, with `--pr N` or `--stack NAME`. `plangate status` lists them"
            );
            release(args, &repo).await?
        }
    };
    Ok(Output::Text(format!("{}\n", visible(&result))))
}

async fn release(args: &Args, repo: &Repo<'_>) -> Result<String> {
    ensure!(
        git::has_origin(repo.root()),
        "the locks are kept on the remote `origin`, and this directory has none. Run `plangate unlock` in a clone of your repository"
    );
    let by = runner::variable("GITHUB_TRIGGERING_ACTOR").or_else(|| git::user_name(repo.root()));
    let by = by.context(
        "the record must say who released the lock. Set your name with `git config user.name NAME`",
    )?;
    let (store, commit) = (Store::open(repo).await?, repo.default_branch_tip()?.id);
    let is_wanted = |entry: &Entry| {
        args.pr.is_none_or(|number| entry.is_locked_by(number))
            && (args.stacks.is_empty() || args.stacks.contains(&entry.stack))
    };
    let attempt = Attempt { commit: commit.clone(), by: Some(by), ..Attempt::default() };
    let updates = locks::releases(&store.record(), &attempt, is_wanted);
    for name in &args.stacks {
        ensure!(
            updates.iter().any(|update| update.stack == *name),
            "there is no such lock on {}. `plangate status` lists the locks",
            code(name)
        );
    }
    ensure!(
        !updates.is_empty(),
        "that pull request holds no lock. `plangate status` lists the locks"
    );
    ensure!(
        store.write(&updates, &commit).await?,
        "another pull request has taken a lock in the meantime. Run `plangate status`"
    );
    Ok(unlock::result(&updates))
}
