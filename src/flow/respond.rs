//! `plangate publish --pr`: counts a pull request's approvals again, and answers its commands.
//!
//! GitHub keeps only one waiting run in a concurrency group, so any run may have displaced others.
//! Each run therefore counts, whatever its own comment says, and answers the commands that no run has seen.

use anyhow::{Result, anyhow};

use super::approvals::Approvals;
use super::project::Project;
use super::recount::Recount;
use super::uploaded::NothingToCount;
use super::{commands, job, rerun};
use crate::config::{Checkout, Tree};
use crate::console;
use crate::engine::Cancel;
use crate::github::{Comment, Event, PullRequest};
use crate::policy::command::{Command, HELP};
use crate::report::Report;

/// Of the commands that no run has seen, how many of the newest are answered.
const MOST_UNSEEN: usize = 5;

struct Responder<'a> {
    recount: &'a Recount<'a>,
    pull: &'a PullRequest,
    counted: &'a Result<Report>,
}

/// `None` when the run's own command asks for no verdict.
pub async fn run(number: Option<u64>, project: Result<&Project<'_>>) -> Result<Option<Report>> {
    let cancel = Cancel::listen()?;
    let event = Event::required()?;
    let number = event.pull_number_or(number)?;
    let client = job::client(&event)?;
    let recount = Recount { client: &client, event: &event, project: &project };
    let commented = event.comment.as_ref().filter(|_| event.pull_number() == Some(number));
    let own = commented.filter(|one| !one.is_deleted).map(|one| &one.comment);
    let own = own.and_then(|comment| Some((comment, command_in(comment)?)));
    if let Some((comment, _)) = &own {
        commands::acknowledge(&client, comment).await;
    }
    let pull = match client.pull_request(number).await {
        Err(error) if !commented.is_some_and(|one| one.was_closed) => {
            let withdrawn = recount.withdraw_from(number).await;
            return Err(withdrawn
                .map_or_else(|also| anyhow!("{error:#}; {also:#}"), |()| anyhow!("{error:#}")));
        }
        pull => pull?,
    };
    let counted = recount.publish(&pull, &cancel).await;
    let responder = Responder { recount: &recount, pull: &pull, counted: &counted };
    if let Some(commented) = commented
        && let Err(error) = responder.answer_unseen(commented.comment.id, commented.is_new).await
    {
        console::note(&format!("warning: cannot answer earlier commands: {error:#}"));
    }
    if let Some((comment, command)) = &own {
        let refusal = responder.answer(comment, command).await?;
        match (command, refusal) {
            (Command::Plan, Some(refusal)) => return Err(anyhow!(refusal)),
            (Command::Plan | Command::Help, _) => return Ok(None),
            (Command::Apply(_), None) => return Ok(None),
            (Command::Apply(_), Some(_)) | (Command::Approve(_) | Command::Mistyped, _) => {}
        }
    }
    let wants_a_count = commented.is_none() || matches!(own, Some((_, Command::Approve(_))));
    match counted {
        Err(error) if error.is::<NothingToCount>() && !wants_a_count => Ok(None),
        counted => counted.map(Some),
    }
}

/// A bot gets no answer, since two bots could answer each other for ever.
fn command_in(comment: &Comment) -> Option<Command> {
    comment.user.as_ref().filter(|user| !user.is_bot()).and_then(|_| Command::parse(&comment.body))
}

impl Responder<'_> {
    /// A comment that is newer than this run's new one has a run of its own, which is still to come.
    async fn answer_unseen(&self, own: u64, own_is_new: bool) -> Result<()> {
        let client = self.recount.client;
        let comments = client.comments(self.pull.number).await?;
        let earlier = comments.iter().filter(|one| one.id < own || (one.id > own && !own_is_new));
        let unseen: Vec<_> = earlier
            .filter(|comment| comment.is_unseen())
            .filter_map(|comment| Some((comment, command_in(comment)?)))
            .collect();
        for (comment, command) in &unseen[unseen.len().saturating_sub(MOST_UNSEEN)..] {
            // The reaction is all that keeps the next run from answering again.
            client.react(comment.id).await?;
            self.answer(comment, command).await?;
        }
        Ok(())
    }

    /// Returns the reply; `None` when the command did what it says.
    async fn answer(&self, comment: &Comment, command: &Command) -> Result<Option<String>> {
        let Recount { client, event, .. } = self.recount;
        let reply = match command {
            Command::Help => Some(HELP.to_owned()),
            Command::Mistyped => {
                Some(format!("This comment gives no command, so nothing was done. {HELP}"))
            }
            Command::Approve(_) => self.about_approval(comment).await?,
            Command::Plan if self.pull.is_merged() => self.about_recovery(comment, "plan").await?,
            Command::Apply(_) if self.pull.is_merged() => self.about_recovery(comment, "apply").await?,
            Command::Apply(_) => Some(
                "Nothing is applied: this pull request is not merged, and merging it is what applies its plan."
                    .to_owned(),
            ),
            Command::Plan => {
                let started =
                    async { rerun::start(client, event, self.recount.project()?, self.pull, comment).await };
                started.await.err().map(|error| format!("Nothing is planned: {error:#}."))
            }
        };
        if let Some(reply) = &reply {
            commands::reply(client, self.pull.number, comment, reply).await?;
        }
        Ok(reply)
    }

    async fn about_approval(&self, comment: &Comment) -> Result<Option<String>> {
        let report = match self.counted {
            Ok(report) => report,
            Err(error) => {
                return Ok(Some(format!("This approval cannot be counted now: {error:#}.")));
            }
        };
        if let Some(error) = report.errors().next() {
            return Ok(Some(format!("This approval cannot be counted now: {}", error.summary)));
        }
        let approvers = &self.recount.project()?.config.gate.approvers;
        let mut approvals = Approvals::new(self.recount.client, approvers, Some(self.pull));
        let Some(vote) = approvals.vote(comment) else { return Ok(None) };
        Ok(match approvals.refusal(&vote, comment).await? {
            Some(refusal) => Some(format!("This approval does not count. {refusal}")),
            None => vote.shortfall(report),
        })
    }

    /// The apply workflow carries out these commands, but starts only for a new comment with their exact text.
    async fn about_recovery(&self, comment: &Comment, verb: &str) -> Result<Option<String>> {
        let (start, project) = (format!("/plangate {verb}"), self.recount.project()?);
        let applies = |path: &String| {
            Checkout(&project.root).text(path).is_ok_and(|text| text.contains("apply"))
        };
        if project.config.gate.apply.is_none() && !project.workflows()?.iter().any(applies) {
            let reply = "Nothing was done: this pull request is merged, and the repository has no workflow that applies. `plangate init` writes one.";
            return Ok(Some(reply.to_owned()));
        }
        let starts_the_workflow = comment.body.to_lowercase().starts_with(&start)
            && !self.recount.client.was_edited(comment).await?;
        Ok((!starts_the_workflow).then(|| {
            format!("Nothing was done. On a merged pull request, post a new comment that starts with exactly `{start}`, without formatting.")
        }))
    }
}
