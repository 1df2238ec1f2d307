//! Tells GitHub what came of an apply. A merged plan is applied, or loudly not applied.

use anyhow::{Context, Result};

use super::ledger::Ledger;
use crate::engine::Cancel;
use crate::flow::job::bounded;
use crate::flow::outdate;
use crate::github::{self, Client, Event, PullRequest, State, Status};
use crate::render::{markdown, status};
use crate::report::{Diagnostic, Next, Origin, Outcome, Report, Severity, Verdict};

pub struct Announcer<'a> {
    pub client: &'a Client,
    pub event: &'a Event,
    pub workflows: Vec<String>,
    /// How other pull requests are told what was applied.
    pub what: &'a str,
    /// Runs with the same subject share a comment.
    pub subject: &'a str,
    /// For a run on some of the stacks, which has a comment and a status of its own.
    pub part: Option<String>,
    /// The pull requests that were merged with the report's own.
    pub also_on: &'a [PullRequest],
    pub cancel: &'a Cancel,
}

impl Announcer<'_> {
    /// The runs for later merges wait while this stands.
    pub async fn pending(&self, commit: &str) -> Result<()> {
        let status = Status::new(State::Pending, "Applying", self.event.run_url.as_deref());
        self.client.set_status(commit, &status.under(self.context())).await
    }

    fn context(&self) -> String {
        github::apply_context(self.part.as_deref())
    }

    /// Each part is tried whatever came of the others.
    pub async fn tell(&self, mut report: Report) -> Report {
        let Some(origin) = report.origin.clone() else { return report };
        report.next =
            report.unsaved_state().or((report.verdict != Verdict::Pass).then(|| way_out(&origin)));
        if let Err(error) = bounded(self.cancel, self.comment(&report, &origin)).await {
            report.fail(&error.context("cannot write the apply's comment"));
        }
        if let Err(error) = bounded(self.cancel, self.statuses(&report, &origin)).await {
            report.fail(&error.context("cannot set the apply's status"));
        }
        if let Err(error) = bounded(
            self.cancel,
            outdate::others(self.client, self.event, &self.workflows, &report, self.what),
        )
        .await
        {
            report.diagnostics.push(Diagnostic::new(
                Severity::Warning,
                format!("cannot mark other pull requests as stale: {error:#}"),
            ));
        }
        report
    }

    async fn comment(&self, report: &Report, origin: &Origin) -> Result<()> {
        let has_run = report.has_outcome(Outcome::Applied) || report.apply_failed();
        let Some(number) =
            origin.pull_request.filter(|_| has_run || report.verdict != Verdict::Pass)
        else {
            return Ok(());
        };
        let marker = markdown::marker::of_apply(has_run, self.subject, self.part.as_deref());
        let body = markdown::marked(&marker, report)?;
        for number in self.also_on.iter().map(|pull| pull.number).chain([number]) {
            self.client.comment_once(number, &marker, &body).await?;
        }
        Ok(())
    }

    /// The ledger has set those of the stacks on which the engine ran.
    async fn statuses(&self, report: &Report, origin: &Origin) -> Result<()> {
        let status = |report: &Report| {
            let state =
                if report.verdict == Verdict::Pass { State::Success } else { State::Failure };
            let advice =
                if report.verdict == Verdict::Pass { "" } else { "; see the run for the way out" };
            Status::new(
                state,
                &format!("{}{advice}", status::description(report)),
                origin.run_url.as_deref(),
            )
        };
        for commit in self
            .also_on
            .iter()
            .filter_map(PullRequest::merge_commit)
            .chain([origin.commit.as_str()])
        {
            self.client.set_status(commit, &status(report).under(self.context())).await?;
        }
        let ledger = Ledger::on(self.client, &origin.commit, None);
        for stack in report.stacks.iter().filter(|stack| stack.applied.is_none()) {
            let context = github::stack_context(&stack.name);
            if ledger.latest(&stack.name).await?.is_none() {
                let alone = status(&Report::new(report.question, vec![stack.clone()]));
                self.client
                    .set_status(&origin.commit, &alone.under(context))
                    .await
                    .context(stack.name.clone())?;
            }
        }
        Ok(())
    }
}

fn way_out(origin: &Origin) -> Next {
    let start = "The default branch may now differ from what is applied. For a new plan of it, to review and then apply,";
    match origin.pull_request {
        Some(_) => Next {
            message: format!("{start} comment on the pull request:"),
            command: Some("/plangate plan".to_owned()),
        },
        None => Next {
            message: format!(
                "{start} run the apply workflow from the Actions tab (`workflow_dispatch`), with no fingerprint."
            ),
            command: None,
        },
    }
}
