//! `plangate stacks`: lists the stacks, or those that a change affects. It runs no engine.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::output::Output;
use crate::bundle::PlanDir;
use crate::context::{Context, GlobalOptions};
use crate::engine::Cancel;
use crate::github::runner;
use crate::pull_request::{locks, recovery_plan};
use crate::render;
use crate::repo::{ChangeFilter, RemovedStacks, Repo, StackFilter, coverage};
use crate::report::{Listed, Listing, Question, Report};
use crate::stack::Stack;
use crate::stack_run::engine_choice;

pub const DEFAULT_SHARD_SIZE: NonZeroUsize = NonZeroUsize::new(4).unwrap();

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub changes: ChangeFilter,
    /// Print a GitHub Actions matrix that splits the stacks into shards, one shard per job
    #[arg(long)]
    pub matrix: bool,
    /// The number of stacks per shard; it is raised if there would be more than 256 shards
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SHARD_SIZE, requires = "matrix")]
    pub shard_size: NonZeroUsize,
    /// Write the findings that belong to no stack to a report in this directory, for `publish`
    #[arg(long, value_name = "DIR", requires = "matrix")]
    pub out: Option<PathBuf>,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Result<Output> {
    let context = Context::read(options)?;
    let listed = async {
        let repo = locks::with_own_locks(Repo::open_checkout(&context, None)).await?;
        let repo = repo.with_requested_change(&args.changes)?;
        let listing = list(&repo, args).await?;
        let shards = args.matrix.then(|| listing.shards(args.shard_size.get())).transpose()?;
        let entry = coverage::repository_entry(&repo, !listing.stacks.is_empty(), Some(&[]))?;
        anyhow::Ok((entry, listing, shards))
    };
    let listed = listed.await;
    if let Some(out) = &args.out {
        let mut report = match &listed {
            Ok((entry, listing, _)) => Report {
                changed_since: listing.changed_since.clone(),
                ..Report::new(Question::Gate, Vec::from_iter(entry.clone()))
            },
            Err(error) => Report::failed(Question::Gate, &anyhow!("{error:#}")),
        };
        report.origin = context.origin();
        let plan_dir = PlanDir(out.clone());
        plan_dir.prepare(true)?;
        plan_dir.write_report(&render::json(&report)?)?;
    }
    let (_, listing, shards) = listed?;
    let Some(shards) = shards else { return Ok(Output::Listing(listing)) };
    let matrix = render::listing::matrix(&shards);
    runner::set_outputs(&[("matrix", matrix.clone()), ("shards", shards.len().to_string())])?;
    Ok(Output::Text(matrix + "\n"))
}

async fn list(repo: &Repo<'_>, Args { changes: filter, out, .. }: &Args) -> Result<Listing> {
    repo.tree.refuse_committed_terraform_dir()?;
    let mut all = repo.stacks().matching(&StackFilter::default())?;
    let (total, change) = (all.len(), repo.change().filter(|_| !filter.all));
    if out.is_some() && !filter.all {
        recovery_plan::narrow_or_reply(repo, &mut all, &Cancel::listen()?).await?;
    }
    let chosen: Vec<_> = match change {
        Some(change) => {
            let affected = change.affected(repo.survey()?, all);
            affected.into_iter().map(|(stack, cause)| (stack, Some(cause))).collect()
        }
        None => all.into_iter().map(|stack| (stack, None)).collect(),
    };
    let listed = |(stack, affected_by): (Stack, _)| {
        let needs = engine_choice::needs(repo, &stack)?;
        let Stack { name, dir, workspace, depends_on, destroy, reason: why, .. } = stack;
        Ok(Listed { name, dir, workspace, depends_on, destroy, why, affected_by, needs })
    };
    Ok(Listing {
        version: 1,
        changed_since: change.map(|change| change.start.clone()),
        vanished: change.map(|change| RemovedStacks::by(change).names).unwrap_or_default(),
        unaffected: total - chosen.len(),
        stacks: chosen.into_iter().map(listed).collect::<Result<_>>()?,
    })
}
