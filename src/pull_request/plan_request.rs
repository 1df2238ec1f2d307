//! The `-replace` and `-target` flags of a `/plangate plan` command, on their way to the run that plans.
//!
//! A comment cannot pass anything to a re-run of a pull request's workflow. So plangate's reply names
//! the attempt that it starts, and that attempt looks for the reply.

use anyhow::{Context, Result, bail, ensure};

use super::job::Job;
use super::replies;
use crate::context::Trigger;
use crate::engine::Cancel;
use crate::github::{Client, Comment, Run};
use crate::policy::command::Command;
use crate::render::markdown::{self, marker};
use crate::repo::Repo;
use crate::report::prose::{code, listed};
use crate::stack_run::plan::Flags;

/// Must come before the re-run starts.
pub async fn announce(
    client: &Client,
    pull: u64,
    comment: &Comment,
    run: &Run,
    flags: &[String],
) -> Result<()> {
    let marker = format!("{}{} -->", marker::of_request(run.id, run.next_attempt()), comment.id);
    let sentence = format!(
        "Planning again, with {}. That holds for this one plan.",
        listed(&Vec::from_iter(flags.iter().map(|flag| code(flag))), 5)
    );
    let (own_marker, body) = markdown::reply(comment.id, comment.html_url.as_deref(), &sentence);
    client
        .comment_once(pull, &marker, &body.replacen(&own_marker, &marker, 1))
        .await
        .context("cannot reply to the command")
}

/// The flags that this run is asked to plan with.
pub async fn flags_for_this_run(repo: &Repo<'_>, cancel: &Cancel) -> Result<Option<Flags>> {
    let command = match &repo.context.trigger {
        Trigger::Comment(event) => event.command.clone(),
        Trigger::PullRequest(pull) => command_for_rerun(repo, pull.number, cancel).await?,
        _ => None,
    };
    let Some(Command::Plan { selection, flags }) = command else { return Ok(None) };
    if flags.is_empty() {
        return Ok(None);
    }
    let named = Vec::from_iter(repo.stacks().named_by(&selection)?);
    let [stack] = &named[..] else {
        bail!(
            "`-replace` and `-target` are for one stack, and the command names {}. Write it as `/plangate plan STACK -replace=ADDRESS`",
            named.len()
        )
    };
    if let Some(change) = &repo.trust.change {
        let affected = change.affected(repo.survey()?, repo.stacks().all()?);
        ensure!(
            affected.iter().any(|(one, _)| one.name == *stack),
            "this pull request does not affect {}, so it cannot plan it with `-replace` or `-target`. Give that command on a merged pull request, and comment `/plangate plan` here",
            code(stack)
        );
    }
    Ok(Some(Flags { stack: stack.clone(), words: flags }))
}

async fn command_for_rerun(repo: &Repo<'_>, pull: u64, cancel: &Cancel) -> Result<Option<Command>> {
    let Some((run, attempt)) = repo.context.workflow()?.rerun else { return Ok(None) };
    // A workflow that gives plangate no token has no commands either.
    let Ok(Job { client, .. }) = Job::connect(repo.context, cancel) else { return Ok(None) };
    let (comments, start) = (client.comments(pull).await, marker::of_request(run, attempt));
    let comments = comments.context("cannot tell whether a command has asked for this re-run")?;
    let Some(reply) = client.own_comments(comments.clone(), &start).await?.pop() else {
        return Ok(None);
    };
    let id = reply.body[start.len()..].split(' ').next().and_then(|id| id.parse().ok());
    let asking = comments.iter().find(|comment| Some(comment.id) == id);
    let asking = asking.context(
        "the command that asked for this plan was deleted. Comment `/plangate plan` again",
    )?;
    replies::require_right_to_plan(&client, asking).await?;
    Ok(Command::parse(&asking.body))
}
