//! Answers to the commands in a pull request's comments.

use anyhow::{Context, Result, ensure};

use crate::console;
use crate::github::{Client, Comment};
use crate::render::markdown;

pub async fn acknowledge(client: &Client, comment: &Comment) {
    if let Err(error) = client.react(comment.id).await {
        console::note(&format!("warning: cannot react to the command: {error:#}"));
    }
}

pub async fn reply(client: &Client, pull: u64, comment: &Comment, sentence: &str) -> Result<()> {
    let (marker, body) = markdown::reply(comment.id, comment.html_url.as_deref(), sentence);
    client.comment_once(pull, &marker, &body).await.context("cannot reply to the command")
}

/// Returns the login of the comment's writer, who must have write access. `action` is what they ask for,
/// as in "asking for a plan".
pub async fn require_writer(client: &Client, comment: &Comment, action: &str) -> Result<String> {
    let user = comment.user.as_ref().filter(|user| !user.is_bot());
    let user = user.with_context(|| format!("{action} needs a person, and not a bot"))?;
    ensure!(!client.was_edited(comment).await?, "the comment was edited. Post a new comment");
    ensure!(client.can_write(&user.login).await?, "{action} needs write access to this repository");
    Ok(user.login.clone())
}

/// Anyone with write access may ask for a plan, the author too.
pub async fn require_right_to_plan(client: &Client, comment: &Comment) -> Result<()> {
    require_writer(client, comment, "asking for a plan").await.map(drop)
}
