//! `apply --pr`: applies the pull requests that a push has merged, and then what was held back.

use anyhow::Result;

use super::after_merge::AfterMerge;
use super::job::ApplyJob;
use super::{merged_pulls, resume};
use crate::context::Trigger;
use crate::pull_request::job;
use crate::report::Report;

/// `number` is the value of `--pr`.
pub async fn run(run: &ApplyJob<'_>, number: Option<u64>) -> Result<Report> {
    let (job, merge) = (run.job, AfterMerge { run, filter: run.filter });
    let (None, Trigger::Push(push)) = (number, job.trigger) else {
        let pull = job.client.pull_request(job.trigger.pull_number_or(number)?).await?;
        return Ok(run.finish(merge.apply_pulls(&[pull]).await?, Vec::new()).await);
    };
    job.workflow.require_default_branch()?;
    let failed = |error| vec![merge.pass(Err(error), &push.after, &[])];
    let mut passes = match merged_pulls::merged_by(job, push).await {
        Ok(pulls) if pulls.is_empty() => match merge.check_direct_push(push) {
            Ok(mut nothing_to_apply) => {
                job::write_summary_and_outputs(&mut nothing_to_apply, None);
                return Ok(nothing_to_apply);
            }
            Err(error) => failed(error),
        },
        Ok(pulls) => merge.apply_pulls(&pulls).await.unwrap_or_else(failed),
        Err(error) => failed(error),
    };
    let resumed = resume::run(run, &mut passes).await;
    Ok(run.finish(passes, resumed).await)
}
