//! Nobody can approve a merge group, so it has the approvals of the pull requests in it.

use anyhow::{Context, Result};

use super::approvals::Approvals;
use super::project::Project;
use super::uploaded;
use crate::console;
use crate::github::{Client, Event, MergeGroup, PullRequest, State};
use crate::policy::command::Command;
use crate::report;

/// Of the latest merges, how many may still have a part in a group's plan.
const MOST_MERGED: usize = 20;

/// Its own, those ahead of it, and those that have left the queue but are not applied yet.
pub async fn pulls_in(client: &Client, group: &MergeGroup) -> Result<Vec<PullRequest>> {
    let (own, mut numbers) = (group.pull_number()?, client.queued(group.branch()).await?);
    numbers.truncate(numbers.iter().position(|number| *number == own).unwrap_or(0));
    let mut pulls = Vec::new();
    for number in numbers.into_iter().chain([own]) {
        pulls.push(client.pull_request(number).await?);
    }
    for merged in lately_merged(client, group.branch()).await? {
        let applies = client.apply_statuses(merged.merge_commit().unwrap_or_default()).await?;
        // An apply that ended after this group's run began may have come too late for its plan.
        let is_settled = !applies.is_empty()
            && applies
                .iter()
                .all(|last| last.state == State::Success && last.is_older_than(group.created()));
        pulls.extend((!is_settled).then_some(merged));
    }
    Ok(pulls)
}

pub async fn lately_merged(client: &Client, branch: &str) -> Result<Vec<PullRequest>> {
    Ok(client.lately_merged(branch).await?.into_iter().take(MOST_MERGED).collect())
}

/// The stacks that are approved on these pull requests, counted again from their comments.
pub async fn approved_stacks(
    client: &Client,
    event: &Event,
    project: &Project<'_>,
    pulls: &[PullRequest],
) -> Result<Vec<report::Stack>> {
    let mut approved = Vec::new();
    for (index, pull) in pulls.iter().enumerate() {
        if pulls[..index].iter().any(|earlier| earlier.number == pull.number) {
            continue;
        }
        let comments = client.comments(pull.number).await?;
        if !comments
            .iter()
            .any(|comment| matches!(Command::parse(&comment.body), Some(Command::Approve(_))))
        {
            continue;
        }
        let planned = async {
            let status = client.status(&pull.head.sha).await?.context("it has no plan")?;
            uploaded::linked_report(client, event, pull, &status, &project.workflows()?).await
        };
        match planned.await {
            Ok(mut report) => {
                Approvals::new(client, &project.config.gate.approvers, Some(pull))
                    .count(&comments, &mut report)
                    .await?;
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
