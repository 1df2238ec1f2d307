//! Nobody can approve a merge group, so it gets the approvals of the pull requests in it.

use anyhow::{Context, Result};

use super::approvals::Approvals;
use super::artifacts;
use super::job::Job;
use crate::console;
use crate::github::{Client, Comment, MergeGroup, PullRequest};
use crate::policy::carry;
use crate::policy::command::Command;
use crate::record::Store;
use crate::repo::Repo;
use crate::report::{self, Report, Verdict};

/// How many of the latest merges may still have changes in a group's plan.
const MAX_RECENT_MERGES: usize = 20;

pub async fn add_to_report(
    job: &Job<'_>,
    repo: &Repo<'_>,
    group: &MergeGroup,
    report: &mut Report,
) -> Result<()> {
    if report.stacks.iter().any(|stack| stack.verdict == Verdict::NeedsApproval) {
        let mut approved = approved_stacks(job, repo, &pulls_in(&job.client, group).await?).await?;
        approved.extend(approved_and_not_live(job, repo, group).await?);
        report.stacks.iter_mut().for_each(|stack| carry::carry_approvals(stack, &approved));
        report.decide();
    }
    Ok(())
}

/// The pull requests ahead in the queue, and then the group's own.
pub async fn numbers_in(client: &Client, group: &MergeGroup) -> Result<Vec<u64>> {
    let (own, mut numbers) = (group.pull_number()?, client.queued(group.branch()).await?);
    numbers.truncate(numbers.iter().position(|number| *number == own).unwrap_or(0));
    numbers.push(own);
    Ok(numbers)
}

async fn pulls_in(client: &Client, group: &MergeGroup) -> Result<Vec<PullRequest>> {
    let mut pulls = Vec::new();
    for number in numbers_in(client, group).await? {
        pulls.push(client.pull_request(number).await?);
    }
    Ok(pulls)
}

/// The approved stacks of merged pull requests, unless they were live before the group was made.
async fn approved_and_not_live(
    job: &Job<'_>,
    repo: &Repo<'_>,
    group: &MergeGroup,
) -> Result<Vec<report::Stack>> {
    let (store, mut approved) = (Store::open(repo).await?, Vec::new());
    for merged in recently_merged(&job.client, group.branch()).await? {
        for stack in approved_stacks(job, repo, std::slice::from_ref(&merged)).await? {
            // An apply that ended after this group's run began may have come too late for its plan.
            let live = store.entry(&stack.name, None).and_then(|entry| entry.live);
            let live = live.filter(|live| live.time < group.created());
            let commit = merged.merge_commit().unwrap_or_default();
            let is_live = live
                .is_some_and(|live| repo.history().contains(&live.commit, commit).unwrap_or(false));
            approved.extend((!is_live).then_some(stack));
        }
    }
    Ok(approved)
}

pub async fn recently_merged(client: &Client, branch: &str) -> Result<Vec<PullRequest>> {
    Ok(client.recently_merged(branch).await?.into_iter().take(MAX_RECENT_MERGES).collect())
}

/// The stacks that are approved on these pull requests, counted again from their comments and reviews.
pub async fn approved_stacks(
    job: &Job<'_>,
    repo: &Repo<'_>,
    pulls: &[PullRequest],
) -> Result<Vec<report::Stack>> {
    let is_approval =
        |comment: &Comment| matches!(Command::parse(&comment.body), Some(Command::Approve(_)));
    let (client, mut approved) = (&job.client, Vec::new());
    for (index, pull) in pulls.iter().enumerate() {
        if pulls[..index].iter().any(|earlier| earlier.number == pull.number) {
            continue;
        }
        let comments = client.comments(pull.number).await?;
        let mut approvals = Approvals::new(client, &repo.config.gate.approval, Some(pull));
        if !comments.iter().any(is_approval) && approvals.reviews().await?.is_empty() {
            continue;
        }
        let planned = async {
            let status = client.status(&pull.head.sha).await?.context("it has no plan")?;
            artifacts::linked_report(job, pull, &status, &repo.trusted_workflows()?).await
        };
        match planned.await {
            Ok(mut report) => {
                approvals.count(&comments, &mut report).await?;
                approved.extend(report.stacks.into_iter().filter(report::Stack::is_approved));
            }
            Err(error) => console::note(&format!(
                "warning: the approvals of pull request {} do not count: {error:#}",
                pull.number
            )),
        }
    }
    Ok(approved)
}
