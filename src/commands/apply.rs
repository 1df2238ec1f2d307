//! `plangate apply`: applies exactly the saved plan, or refuses and says why.

use std::path::PathBuf;

use anyhow::Result;

use super::output::Output;
use crate::apply::follow_up::FollowUpPlans;
use crate::apply::job::ApplyJob;
use crate::apply::saved_plans::{PlanFilter, PlanSource};
use crate::apply::{before_merge, from_plan_dir, push, recovery};
use crate::bundle::PlanDir;
use crate::context::{Context, GlobalOptions};
use crate::engine::Cancel;
use crate::pull_request::job::Job;
use crate::repo::{Repo, RepoOrError};
use crate::report::{Question, Report};
use crate::stack_run::pool::Pool;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub filter: PlanFilter,
    #[command(flatten)]
    pub source: PlanSource,
    #[command(flatten)]
    pub pool: Pool,
    /// Approve the changes that have this approval code; may be repeated
    #[arg(long = "approve", value_name = "CODE", conflicts_with = "pr")]
    pub approval_codes: Vec<String>,
    /// The directory for an encrypted copy of the state, if the engine cannot store the state in
    /// the backend
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    pub out: PathBuf,
}

pub async fn run(args: &Args, options: &GlobalOptions) -> Output {
    let applied = async { Ok(Output::report(apply(args, &Context::read(options)?).await?, None)) };
    Output::or_failed_report(Question::Apply, applied).await
}

async fn apply(args: &Args, context: &Context) -> Result<Report> {
    let Args { filter, source, pool, approval_codes, out } = args;
    let cancel = Cancel::listen()?;
    if let (Some(None), Some(event)) = (source.pr, context.trigger.comment_on_open_pull()) {
        return before_merge::run(&Job::connect(context, &cancel)?, event, filter, (out, pool))
            .await;
    }
    let repo = RepoOrError(Repo::open_checkout(context, filter.dir.as_deref()));
    let Some(number) = source.pr else {
        let plan_dir = PlanDir(source.from.clone());
        return from_plan_dir::run(
            repo.get()?,
            &plan_dir,
            filter,
            approval_codes,
            (out, pool),
            &cancel,
        )
        .await;
    };
    let job = Job::connect(context, &cancel)?;
    let (job, checkout) = (&job, &repo);
    let follow_ups = FollowUpPlans::new(job, checkout, filter, out);
    let run = ApplyJob { job, checkout, filter, out, pool, follow_ups };
    if number.is_none() && context.trigger.is_recovery() {
        recovery::run(&run).await
    } else {
        push::run(&run, number).await
    }
}
