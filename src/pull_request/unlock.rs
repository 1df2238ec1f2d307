//! `/plangate unlock`: releases the locks of the pull request that it is said on.

use anyhow::{Context, Result, bail, ensure};

use super::job::Job;
use super::{locks, replies};
use crate::context::CommentEvent;
use crate::policy::command::{self, Command};
use crate::record::{Entry, Store, Update};
use crate::repo::Repo;
use crate::report::Attempt;
use crate::report::prose::{code, ended, listed};

/// Returns the reply, which is posted too.
pub async fn by_comment(job: &Job<'_>, repo: &Repo<'_>, event: &CommentEvent) -> Result<String> {
    let client = &job.client;
    replies::acknowledge(client, &event.comment).await;
    let released = release(job, repo, event).await;
    let reply = released.as_ref().map_or_else(
        |error| ended(format!("Nothing is unlocked: {error:#}")),
        |updates| result(updates),
    );
    replies::reply(client, event.pull, &event.comment, &reply).await?;
    released.map(|_| reply)
}

async fn release(job: &Job<'_>, repo: &Repo<'_>, event: &CommentEvent) -> Result<Vec<Update>> {
    let Some(Command::Unlock(selection)) = &event.command else {
        bail!("this comment is not a valid `/plangate unlock` command")
    };
    ensure!(
        job.workflow.rerun.is_none(),
        "a re-run could release a lock that was taken after the comment. Post a new comment"
    );
    let by = replies::require_writer(&job.client, &event.comment, "unlocking").await?;
    let store = Store::open(repo).await?;
    let record = store.record().clone();
    // The default branch does not have a stack that the pull request adds, and the record does.
    let is_named = |entry: &Entry, word: &String| command::means(word, &entry.stack);
    let mut others = selection.clone();
    others.names.retain(|word| !record.entries.values().any(|entry| is_named(entry, word)));
    let named = repo.stacks().named_by(&others)?;
    let is_wanted = |entry: &Entry| {
        let is_selected = selection.is_empty()
            || named.contains(&entry.stack)
            || selection.names.iter().any(|word| is_named(entry, word));
        entry.is_locked_by(event.pull) && is_selected
    };
    let commit = job.workflow.commit()?;
    let attempt = Attempt {
        commit: commit.to_owned(),
        by: Some(by),
        run_url: job.workflow.run_url.clone(),
        ..Attempt::default()
    };
    let updates = locks::releases(&record, &attempt, is_wanted);
    updates.first().context("this pull request holds no such lock. To release another pull request's lock, comment there")?;
    store.write(&updates, commit).await?;
    locks::tell_those_who_waited(&job.client, event.pull, "was unlocked").await;
    Ok(updates)
}

/// What to tell the person who has released these locks.
pub fn result(updates: &[Update]) -> String {
    let names = Vec::from_iter(updates.iter().map(|update| code(&update.stack)));
    format!(
        "Unlocked {}. What was applied stays as it is, and so does any lock of the engine on the state. To return to the default branch, run the apply workflow from the Actions tab.",
        listed(&names, 20)
    )
}
