//! A plan of the default branch, for when a merged plan could not be applied. A person asks for it,
//! reads it, and applies it by its fingerprint.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::commands::{acknowledge, may_ask_for_plan, reply};
use super::job;
use super::project::Project;
use super::selection::Selection;
use crate::bundle::Keys;
use crate::github::{Client, Event, runner};
use crate::policy::approval::recovery_fingerprint;
use crate::policy::command::Command;
use crate::render::markdown;
use crate::report::{Next, Origin, Report, Verdict};
use crate::stack::{self, Changed, Stack};

pub const ARTIFACT: &str = "plangate-recovery";

pub struct Recovery {
    pub origin: Origin,
    event: Event,
    client: Client,
}

/// On a merged pull request, keeps the stacks that it affects and those that depend on them. Where
/// that cannot be told, or is none, all stay.
pub async fn narrow(project: &Project<'_>, event: &Event, stacks: &mut Vec<Stack>) -> Result<()> {
    let Some((number, _)) = event.new_comment().filter(|_| stacks.len() > 1) else { return Ok(()) };
    let paths = job::client(event)?.files_of(number).await?;
    let Some(paths) = paths.filter(|paths| !paths.iter().any(|path| project.is_config(path)))
    else {
        return Ok(());
    };
    let (changed, order) = (
        Changed::new(project.survey()?, &paths, stacks),
        stack::order_of(&project.all_stacks(&Selection::default())?)?,
    );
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

impl Recovery {
    pub fn new(event: Event) -> Result<Self> {
        event.require_default_branch()?;
        let origin = event.origin().context("GITHUB_SHA is not set")?;
        Ok(Self { origin, client: job::client(&event)?, event })
    }

    /// Fails unless this run was asked for by someone who may.
    pub async fn admit(&self) -> Result<()> {
        ensure!(
            Keys::from_environment()?.is_set(),
            "a recovery plan needs PLANGATE_KEY, or it could never be applied"
        );
        if self.event.is_dispatch() {
            return Ok(());
        }
        let Some((number, comment)) = self
            .event
            .new_comment()
            .filter(|(_, comment)| Command::parse(&comment.body) == Some(Command::Plan))
        else {
            bail!("this comment does not say `/plangate plan`, so nothing is planned");
        };
        acknowledge(&self.client, comment).await;
        let admitted = async {
            may_ask_for_plan(&self.client, comment).await?;
            ensure!(
                self.client.pull_request(number).await?.is_merged(),
                "a recovery plan is for a merged pull request"
            );
            Ok(())
        };
        match admitted.await {
            Err(error) => {
                reply(&self.client, number, comment, &format!("Nothing is planned: {error:#}."))
                    .await
                    .and(Err(error))
            }
            admitted => admitted,
        }
    }

    pub async fn publish(&self, mut report: Report) -> Report {
        report.origin = Some(self.origin.clone());
        let is_usable = report.verdict <= Verdict::NeedsApproval
            && report.stacks.iter().any(|stack| stack.fingerprint.is_some());
        let fingerprint = is_usable.then(|| recovery_fingerprint(&self.origin, &report.stacks));
        report.next = Some(self.next(fingerprint.as_deref()));
        let told = async {
            if let Some((number, comment)) = self.event.new_comment() {
                let marker = markdown::marker::of_recovery(comment.id);
                self.client
                    .comment_once(number, &marker, &markdown::marked(&marker, &report)?)
                    .await
                    .context("cannot write the comment")?;
            }
            runner::set_outputs(&[("fingerprint", fingerprint.unwrap_or_default())])
        };
        if let Err(error) = told.await {
            report.fail(&error);
        }
        job::tell_runner(&mut report, None);
        report
    }

    fn next(&self, fingerprint: Option<&str>) -> Next {
        let (how, command) = match (fingerprint, self.origin.pull_request) {
            (None, _) => ("It has nothing that can be applied.", None),
            (Some(fingerprint), Some(_)) => (
                "To apply exactly this, an approver comments:",
                Some(format!("/plangate apply {fingerprint}")),
            ),
            (Some(fingerprint), None) => (
                "To apply exactly this, run the workflow again with this fingerprint:",
                Some(fingerprint.to_owned()),
            ),
        };
        Next { message: format!("This is a recovery plan of the default branch. {how}"), command }
    }
}
