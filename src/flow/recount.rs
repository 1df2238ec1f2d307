//! Counts an open pull request's approvals again, with no new plan. A status that rests on approvals
//! never stays green when they cannot be counted.

use anyhow::{Context, Result, anyhow};

use super::project::Project;
use super::publisher::Publisher;
use super::uploaded::NothingToCount;
use super::upstream::Upstream;
use super::{outdate, uploaded};
use crate::engine::Cancel;
use crate::git;
use crate::github::{Client, Event, PullRequest, State, Status};
use crate::render::{markdown, status::APPROVED};
use crate::report::Report;

const UNCOUNTED: &str =
    "The approvals could not be counted again. To plan again, update the branch or push a commit";

pub struct Recount<'a> {
    pub client: &'a Client,
    pub event: &'a Event,
    pub project: &'a Result<&'a Project<'a>>,
}

impl<'a> Recount<'a> {
    pub fn project(&self) -> Result<&'a Project<'a>> {
        self.project.as_deref().map_err(|error| anyhow!("{error:#}"))
    }

    /// Publishes the plan run's report again, with the approvals that stand now.
    pub async fn publish(&self, pull: &PullRequest, cancel: &Cancel) -> Result<Report> {
        anyhow::ensure!(pull.is_open(), NothingToCount("the pull request is closed".to_owned()));
        let Self { client, event, .. } = self;
        let before = client.status(&pull.head.sha).await;
        let published = async {
            let (project, status) =
                (self.project()?, before.as_ref().map_err(|error| anyhow!("{error:#}"))?);
            let report = uploaded::report(client, event, pull, status.as_ref(), project).await?;
            anyhow::Ok(
                Publisher::again(client, pull, &report, cancel)?
                    .publish(report, Some(project))
                    .await,
            )
        };
        let published = published.await;
        if !published.as_ref().is_ok_and(|report| report.errors().next().is_none()) {
            let now = client.status(&pull.head.sha).await;
            // A status that has changed meanwhile is from a later count than this one.
            if !matches!((&before, &now), (Ok(before), Ok(now)) if before != now) {
                self.withdraw(&pull.head.sha, now.or(before)).await?;
            }
        }
        published
    }

    /// For when GitHub will not even return the pull request.
    pub async fn withdraw_from(&self, number: u64) -> Result<()> {
        let by_git = self.project().and_then(|project| {
            let credentials = Upstream { root: &project.root, event: self.event }.credentials();
            git::remote_commit(
                &project.root,
                &format!("refs/pull/{number}/head"),
                credentials.as_ref(),
            )
        });
        let head = match by_git {
            Ok(head) => head,
            Err(error) => {
                let comments = outdate::own_comments(self.client, number).await?;
                let history = comments.first().and_then(|own| markdown::history_in(&own.body));
                history.ok_or(error)?.commit
            }
        };
        self.withdraw(&head, self.client.status(&head).await).await
    }

    async fn withdraw(&self, head: &str, status: Result<Option<Status>>) -> Result<()> {
        let link = match status {
            Ok(Some(now)) if now.state == State::Success && now.starts_with(APPROVED) => {
                now.target_url
            }
            Ok(_) => return Ok(()),
            // It may be green.
            Err(_) => None,
        };
        let red = Status::new(State::Failure, UNCOUNTED, link.as_deref());
        self.client.set_status(head, &red).await.context("cannot set the status")
    }
}
