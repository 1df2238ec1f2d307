//! `plangate publish --pr`: counts a pull request's approvals again, with no new plan, and answers
//! the command that started the run.

use anyhow::{Context, Result, anyhow};

use super::approvals::Approvals;
use super::job;
use super::project::Project;
use super::publisher::Publisher;
use super::{commands, uploaded};
use crate::engine::Cancel;
use crate::github::{Client, Comment, Event, PullRequest, State, Status};
use crate::policy::command::{self, Command};
use crate::report::Report;

/// `None` for a command that another job carries out.
pub async fn run(number: Option<u64>, project: Result<&Project<'_>>) -> Result<Option<Report>> {
    let cancel = Cancel::listen()?;
    let event = Event::required()?;
    let number = event.pull_number_or(number)?;
    let client = job::client(&event)?;
    let commented = event.comment.as_ref().filter(|_| event.pull_number() == Some(number));
    let command = commented.filter(|one| {
        !one.is_deleted && one.comment.user.as_ref().is_some_and(|user| !user.is_bot())
    });
    let command =
        command.map(|one| &one.comment).filter(|comment| Command::parse(&comment.body).is_some());
    if let Some(comment) = command {
        commands::acknowledge(&client, comment).await;
    }
    let pull = client.pull_request(number).await?;
    let status = client.status(&pull.head.sha).await;
    // A command that replaces an approval by an edit falls through, so that the approval is taken back.
    match command
        .filter(|_| event.new_comment().is_some())
        .map(|comment| (comment, Command::parse(&comment.body)))
    {
        Some((_, Some(Command::Plan | Command::Apply(_)))) if pull.is_merged() => return Ok(None),
        Some((comment, Some(Command::Plan))) => {
            return plan_again(&client, &pull, status?, project?, comment).await.map(|()| None);
        }
        Some((_, Some(Command::Approve(_) | Command::Apply(_) | Command::Mistyped) | None))
        | None => {}
    }
    let loaded = async {
        anyhow::ensure!(pull.is_open(), "the pull request is closed");
        let (project, status) = (project?, status.as_ref().map_err(|error| anyhow!("{error:#}"))?);
        Ok((uploaded::report(&client, &event, &pull, status.as_ref(), project).await?, project))
    };
    let published = match loaded.await {
        Ok((report, project)) => Ok((
            Publisher::again(&client, &pull, &report, &cancel)?
                .publish(report, Some(project))
                .await,
            project,
        )),
        Err(error) => Err(error),
    };
    // A new comment takes nothing back. Any other run may be about an approval that is gone.
    if published.is_err() && pull.is_open() && !commented.is_some_and(|one| one.is_new) {
        withdraw(&client, &pull, status.as_ref().map(Option::as_ref).ok()).await?;
    }
    if let Some(comment) = command {
        let answer = answer(&client, &pull, comment, &published).await?;
        if let Some(answer) = answer {
            commands::reply(&client, number, comment, &answer).await?;
        }
    }
    published.map(|(report, _)| Some(report))
}

/// A comment never runs unmerged code, so it asks GitHub to run the pull request's own workflow.
async fn plan_again(
    client: &Client,
    pull: &PullRequest,
    status: Option<Status>,
    project: &Project<'_>,
    comment: &Comment,
) -> Result<()> {
    let started = async {
        commands::may_ask_for_plan(client, comment).await?;
        anyhow::ensure!(pull.is_open(), "the pull request is closed");
        let status =
            status.context("the latest commit has no plan run yet; push a commit to start one")?;
        anyhow::ensure!(status.state != State::Pending, "a plan is running already");
        client
            .run_again(&uploaded::plan_run(client, pull, &status, &project.trust.workflows).await?)
            .await
    };
    match started.await {
        Err(error) => commands::reply(
            client,
            pull.number,
            comment,
            &format!("Nothing is planned: {error:#}."),
        )
        .await
        .and(Err(error)),
        started => started,
    }
}

/// `status` is `None` when it could not be read.
async fn withdraw(
    client: &Client,
    pull: &PullRequest,
    status: Option<Option<&Status>>,
) -> Result<()> {
    if status.is_some_and(|status| status.is_none_or(|status| status.state != State::Success)) {
        return Ok(());
    }
    let link = status.flatten().and_then(|status| status.target_url.as_deref());
    let red = Status::new(
        State::Failure,
        "The approvals could not be counted again. Re-run the plan job",
        link,
    );
    client.set_status(&pull.head.sha, &red).await.context("cannot set the status")
}

/// `None` when the command did what it says.
async fn answer(
    client: &Client,
    pull: &PullRequest,
    comment: &Comment,
    published: &Result<(Report, &Project<'_>)>,
) -> Result<Option<String>> {
    if Command::parse(&comment.body) == Some(Command::Mistyped) {
        return Ok(Some(format!("That is not a whole command. {}", command::HELP)));
    }
    if matches!(Command::parse(&comment.body), Some(Command::Plan | Command::Apply(_))) {
        return Ok(Some(
            "Only a new comment commands, and only a merged pull request is applied.".to_owned(),
        ));
    }
    let (report, project) = match published {
        Ok(published) => published,
        Err(error) => return Ok(Some(format!("This approval cannot be counted now: {error:#}."))),
    };
    if let Some(error) = report.errors().next() {
        return Ok(Some(format!("This approval cannot be counted now: {}", error.summary)));
    }
    let mut approvals = Approvals::new(client, &project.config.gate.approvers, Some(pull));
    let Some(vote) = approvals.vote(comment) else { return Ok(None) };
    Ok(match approvals.refusal(&vote).await? {
        Some(refusal) => Some(format!("This approval does not count. {refusal}")),
        None => vote.shortfall(report),
    })
}
