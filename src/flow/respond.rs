//! `plangate publish --pr`: counts a pull request's approvals again, with no new plan, and answers
//! the command that started the run.

use anyhow::{Context, Result, anyhow};

use super::approvals::Approvals;
use super::project::Project;
use super::publisher::Publisher;
use super::uploaded;
use crate::console;
use crate::engine::Cancel;
use crate::github::{Client, Comment, Event, PullRequest, State, Status};
use crate::policy::approval::{self, Command};
use crate::render::markdown;
use crate::report::Report;

pub async fn run(number: Option<u64>, project: Result<&Project<'_>>) -> Result<Report> {
    let cancel = Cancel::listen()?;
    let event = Event::required()?;
    let number = number
        .or(event.pull_number())
        .context("this run is for no pull request; name one with `--pr N`")?;
    let client = Client::new(&event.repository, console::note)?;
    let commented = event.comment.as_ref().filter(|_| event.pull_number() == Some(number));
    let command = commented.filter(|one| {
        !one.is_deleted && one.comment.user.as_ref().is_some_and(|user| !user.is_bot())
    });
    let command =
        command.map(|one| &one.comment).filter(|comment| Command::parse(&comment.body).is_some());
    if let Some(comment) = command
        && let Err(error) = client.react(comment.id).await
    {
        console::note(&format!("warning: cannot react to the command: {error:#}"));
    }
    let pull = client.pull_request(number).await?;
    let status = client.status(&pull.head.sha).await;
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
            let (marker, body) = markdown::reply(comment.id, comment.html_url.as_deref(), &answer);
            client
                .comment_once(number, &marker, &body)
                .await
                .context("cannot reply to the command")?;
        }
    }
    published.map(|(report, _)| report)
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
        return Ok(Some(format!("That is not a command that plangate knows. {}", approval::HELP)));
    }
    let (report, project) = match published {
        Ok(published) => published,
        Err(error) => return Ok(Some(format!("This approval cannot be counted now: {error:#}."))),
    };
    if let Some(error) = report.errors().next() {
        return Ok(Some(format!("This approval cannot be counted now: {}", error.summary)));
    }
    let mut approvals = Approvals::new(client, &project.config.gate.approvers, pull);
    let Some(vote) = approvals.vote(comment) else { return Ok(None) };
    Ok(match approvals.refusal(&vote).await? {
        Some(refusal) => Some(format!("This approval does not count. {refusal}")),
        None => vote.shortfall(report),
    })
}
