//! Turns the status of open pull requests red when their plans go stale.

use anyhow::Result;

use crate::github::{Client, Comment, PullRequest, State, Status};
use crate::render::markdown::{self, MARKER};
use crate::render::wording::STALE_STATUS;
use crate::report::prose::{code, listed};
use crate::report::{Outcome, Report};

/// After an apply: those that would change one of its stacks. `what` names what was applied.
///
/// Their comments say which they are. One that is missed is still refused when it is applied.
pub async fn others(client: &Client, report: &Report, what: &str) -> Result<()> {
    let ran = report.stacks.iter().filter_map(|stack| Some((&stack.name, stack.applied.as_ref()?)));
    let ran: Vec<_> = ran
        .filter(|(_, applied)| matches!(applied.outcome, Outcome::Applied | Outcome::Failed))
        .collect();
    if ran.is_empty() {
        return Ok(());
    }
    for pull in client.open_pull_requests().await?.iter().filter(|pull| !pull.is_from_fork()) {
        let comments = own_comments(client, pull).await?;
        let history = comments.first().and_then(|comment| markdown::history_in(&comment.body));
        let Some(history) = history.filter(|history| history.commit == pull.head.sha) else {
            continue;
        };
        let moved =
            ran.iter().filter(|(name, applied)| history.rests_on_other_than(name, applied.serial));
        let names: Vec<_> = moved.map(|(name, _)| code(name)).collect();
        if !names.is_empty() {
            let cause = format!(
                "{what} was applied to {} after this plan was made. Update the branch, or comment `/plangate plan`.",
                listed(&names, 5)
            );
            mark(client, pull, &comments, &cause).await?;
        }
    }
    Ok(())
}

pub async fn own_comments(client: &Client, pull: &PullRequest) -> Result<Vec<Comment>> {
    client.own(client.comments(pull.number).await?, MARKER).await
}

/// The next plan writes over both the status and the note. A plan that is running is left to finish.
pub async fn mark(
    client: &Client,
    pull: &PullRequest,
    comments: &[Comment],
    cause: &str,
) -> Result<()> {
    let now = client.status(&pull.head.sha).await?;
    if now.as_ref().is_some_and(|now| matches!(now.state, State::Pending | State::Error)) {
        return Ok(());
    }
    let link = now.as_ref().and_then(|now| now.target_url.as_deref());
    client
        .set_status(
            &pull.head.sha,
            &Status::new(
                State::Failure,
                &format!("{STALE_STATUS}: {}", cause.replace('`', "")),
                link,
            ),
        )
        .await?;
    let body =
        markdown::with_stale_note(comments.first().map(|comment| comment.body.as_str()), cause);
    client.keep_comment(pull.number, MARKER, comments, &body).await
}
