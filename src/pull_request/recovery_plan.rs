//! A plan of the default branch, for when a merged plan could not be applied. A person asks for it,
//! reads it, and applies it by its fingerprint.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::job::{self, Job};
use super::replies::{acknowledge, reply, require_right_to_plan};
use crate::bundle::Keys;
use crate::context::{CommentEvent, Trigger};
use crate::engine::Cancel;
use crate::github::runner;
use crate::policy::approval::recovery_fingerprint;
use crate::policy::command::Command;
use crate::render::markdown;
use crate::repo::Repo;
use crate::report::prose::ended;
use crate::report::{Next, Origin, Report, Verdict};
use crate::stack::{self, Changed, Stack};

pub struct RecoveryPlan<'a> {
    pub origin: Origin,
    job: &'a Job<'a>,
}

/// Keeps the stacks that the person has named. Without names, a comment on a merged pull request keeps
/// the stacks that it affects and those that depend on them. If it affects none, or that cannot be told, all stacks stay.
pub async fn narrow(repo: &Repo<'_>, stacks: &mut Vec<Stack>, cancel: &Cancel) -> Result<()> {
    let selection = repo.context.trigger.selection();
    if !selection.is_empty() {
        let named = repo.stacks().named_by(&selection)?;
        stacks.retain(|stack| named.contains(&stack.name));
        return Ok(());
    }
    let Some(event) = repo.context.trigger.new_comment().filter(|_| stacks.len() > 1) else {
        return Ok(());
    };
    let paths = Job::connect(repo.context, cancel)?.client.files_of(event.pull).await?;
    let Some(paths) = paths.filter(|paths| !paths.iter().any(|path| repo.tree.is_config(path)))
    else {
        return Ok(());
    };
    let (changed, order) =
        (Changed::new(repo.survey()?, &paths, stacks), stack::order_of(&repo.stacks().all()?)?);
    let affected: BTreeSet<_> = stacks
        .iter()
        .filter(|stack| changed.cause(stack).is_some())
        .map(|stack| stack.name.clone())
        .collect();
    let follows =
        |name: &str| order.dependencies_of(name).iter().any(|needed| affected.contains(*needed));
    stacks.retain(|stack| {
        affected.is_empty() || affected.contains(&stack.name) || follows(&stack.name)
    });
    Ok(())
}

/// Like [`narrow`], for the first job of a matrix. If that job fails, no other posts a comment.
pub async fn narrow_or_reply(
    repo: &Repo<'_>,
    stacks: &mut Vec<Stack>,
    cancel: &Cancel,
) -> Result<()> {
    let narrowed = narrow(repo, stacks, cancel).await;
    if let (Err(error), Some(event)) = (&narrowed, repo.context.trigger.new_comment()) {
        let client = Job::connect(repo.context, cancel)?.client;
        reply(&client, event.pull, &event.comment, &format!("Nothing is planned: {error:#}"))
            .await?;
    }
    narrowed
}

impl<'a> RecoveryPlan<'a> {
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        job.workflow.require_default_branch()?;
        Ok(Self { origin: job.context.origin().context("GITHUB_SHA is not set")?, job })
    }

    /// Fails unless the person who started this run is allowed to ask for a recovery plan.
    pub async fn authorize(&self) -> Result<()> {
        ensure!(
            Keys::from_environment()?.is_set(),
            "PLANGATE_KEY is not set, and a recovery plan cannot be applied without it. Create a key with `plangate keygen`, and give it to the plan job and the apply job"
        );
        // Only people with write access can start a workflow by hand.
        if matches!(self.job.trigger, Trigger::Dispatch { .. }) {
            return Ok(());
        }
        let Some(CommentEvent { pull, comment, command: Some(Command::Plan { .. }), .. }) =
            self.job.trigger.new_comment()
        else {
            bail!("this comment does not say `/plangate plan`, so nothing is planned");
        };
        let client = &self.job.client;
        acknowledge(client, comment).await;
        let authorized = async {
            require_right_to_plan(client, comment).await?;
            let is_merged = client.pull_request(*pull).await?.is_merged();
            ensure!(
                is_merged,
                "this pull request is not merged, and only a merged pull request can get a recovery plan"
            );
            Ok(())
        };
        let authorized = authorized.await;
        if let Err(error) = &authorized {
            reply(client, *pull, comment, &ended(format!("Nothing is planned: {error:#}"))).await?;
        }
        authorized
    }

    pub async fn publish(&self, mut report: Report) -> Report {
        report.origin = Some(self.origin.clone());
        let is_usable = report.verdict <= Verdict::NeedsApproval
            && report.stacks.iter().any(|stack| stack.fingerprint.is_some());
        let fingerprint = is_usable.then(|| recovery_fingerprint(&self.origin, &report.stacks));
        report.next = Some(self.next(fingerprint.as_deref()));
        let published = async {
            if let Some(event) = self.job.trigger.new_comment() {
                let marker = markdown::marker::of_recovery(event.comment.id);
                self.job
                    .client
                    .comment_once(event.pull, &marker, &markdown::marked(&marker, &report)?)
                    .await
                    .context("cannot write the comment")?;
            }
            runner::set_outputs(&[("fingerprint", fingerprint.unwrap_or_default())])
        };
        let published = published.await;
        report.record(published);
        job::write_summary_and_outputs(&mut report, None);
        report
    }

    fn next(&self, fingerprint: Option<&str>) -> Next {
        let (how, command) = match (fingerprint, self.origin.pull_request) {
            (None, _) => ("It has nothing that can be applied.", None),
            (Some(fingerprint), Some(_)) => (
                "To apply exactly this plan, an approver must comment:",
                Some(format!("/plangate apply {fingerprint}")),
            ),
            (Some(fingerprint), None) => (
                "To apply exactly this plan, run the workflow again with this fingerprint:",
                Some(fingerprint.to_owned()),
            ),
        };
        Next { message: format!("This is a recovery plan of the default branch. {how}"), command }
    }
}
