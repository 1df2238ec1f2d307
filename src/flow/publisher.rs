//! Puts a report on the pull request. The status is written last, and is green only if all else worked.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::project::Project;
use crate::console;
use crate::engine::Cancel;
use crate::github::{Client, Event, State, Status, runner};
use crate::render::markdown::{self, MARKER, Template};
use crate::render::wording;
use crate::report::{self, Diagnostic, Origin, Report, Severity, Verdict};
use crate::review::history;

/// The runner kills a cancelled step after ten seconds; this leaves time for each of two requests.
const AFTER_CANCEL: Duration = Duration::from_secs(3);

const FORK: &str = "this pull request comes from a fork, so its plan ran without the repository's \
    credentials and is not trusted. The result is in the job summary. To gate it, a maintainer \
    reviews the code and pushes it to a branch of this repository";

pub struct Publisher<'a> {
    pub origin: Origin,
    client: Client,
    from_fork: bool,
    cancel: &'a Cancel,
}

impl<'a> Publisher<'a> {
    pub fn new(event: Option<&Event>, cancel: &'a Cancel) -> Result<Self> {
        let event = event.context(
            "publishing needs a GitHub Actions run, and GITHUB_EVENT_PATH or GITHUB_REPOSITORY is \
             not set. To see the comment here, use `--format markdown`",
        )?;
        let pull = event.gated_pull_request()?;
        Ok(Self {
            origin: event.origin_of(pull),
            client: Client::new(&event.repository, console::note)?,
            from_fork: pull.is_from_fork(),
            cancel,
        })
    }

    /// Takes back an earlier run's green on the same commit. A fork's token cannot write.
    pub async fn pending(&self) -> Result<()> {
        if self.from_fork {
            return Ok(());
        }
        let status = Status::new(State::Pending, "Planning", self.origin.run_url.as_deref());
        let set = self.bounded(self.client.set_status(&self.origin.commit, &status)).await;
        set.context("cannot set the status")
    }

    /// Returns the report with every failure to publish added. There is no `project` when it could
    /// not be opened, which the report then says.
    pub async fn publish(&self, mut report: Report, project: Option<&Project<'_>>) -> Report {
        report.origin = Some(self.origin.clone());
        if let Some(project) = project
            && let Err(error) = add_missing(&mut report, project)
        {
            report.fail(&error);
        }
        let config = project.map(|project| &project.config);
        let mut template = config.and_then(|config| config.template.as_ref());
        if template.is_some()
            && let Err(error) = markdown::comment(&report, template)
        {
            report.fail(&error);
            template = None;
        }
        let labels = config.is_some_and(|config| config.labels);
        if self.from_fork {
            report.fail(&anyhow!(FORK));
        } else if let Err(error) =
            self.bounded(self.comment_and_label(&mut report, template, labels)).await
        {
            report.fail(&error);
        }
        if let Err(error) = tell_runner(&report, template) {
            report.fail(&error);
        }
        if !self.from_fork
            && let Err(error) = self.bounded(self.status(&report)).await
        {
            report.fail(&error.context("cannot set the status"));
            // Later steps must not read a verdict that no longer holds; the last value wins.
            let _ = runner::set_outputs(&outputs(&report));
        }
        report
    }

    async fn comment_and_label(
        &self,
        report: &mut Report,
        template: Option<&Template>,
        labels: bool,
    ) -> Result<()> {
        const COMMENT: &str = "cannot write the comment";
        let number = self.origin.pull_request;
        let existing = self.client.own_comments(number, MARKER).await.context(COMMENT)?;
        let comments = !(existing.is_empty() && report.has_nothing_to_say());
        if !comments && !labels {
            return Ok(());
        }
        let earlier = existing.first().and_then(|comment| markdown::history_in(&comment.body));
        report.history = history::after(earlier, report, &self.origin.commit);
        let body = markdown::comment(report, template)?;
        // Asked last, to leave a newer run the least time to get in between.
        let pull = self.client.pull_request(number).await.context(COMMENT)?;
        if pull.head.sha != self.origin.commit {
            console::note(
                "the pull request has a newer commit, so its comment is left to that run",
            );
            return Ok(());
        }
        if comments {
            self.client.keep_comment(number, MARKER, &existing, &body).await.context(COMMENT)?;
        }
        if labels {
            let labelled = self.client.keep_label(&pull, &wording::LABELS, wording::label(report));
            labelled.await.context("cannot label the pull request")?;
        }
        Ok(())
    }

    async fn status(&self, report: &Report) -> Result<()> {
        let state = match report.verdict {
            Verdict::Pass => State::Success,
            Verdict::NeedsApproval | Verdict::Denied | Verdict::Stale => State::Failure,
            Verdict::Error => State::Error,
        };
        let status = Status::new(state, &wording::status(report), self.origin.run_url.as_deref());
        // Only an economy: when the look fails, posting is still right.
        if self.client.has_status(&self.origin.commit, &status).await.unwrap_or(false) {
            return Ok(());
        }
        self.client.set_status(&self.origin.commit, &status).await
    }

    /// A cancelled run still ends in a final status, but does not sit out a rate limit.
    async fn bounded(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let given_up = async {
            self.cancel.requested().await;
            tokio::time::sleep(AFTER_CANCEL).await;
        };
        tokio::select! {
            result = work => result,
            () = given_up => bail!("the run was cancelled. Run it again"),
        }
    }
}

/// One status stands for the whole repository, so a part of it cannot pass alone.
fn add_missing(report: &mut Report, project: &Project) -> Result<()> {
    if report.stacks.is_empty() {
        return Ok(());
    }
    for stack in project.missing_from(report)? {
        let summary = "This stack's result is missing. Plan every stack and publish their reports \
            together, or list only those to gate under `stacks` in .plangate.yml.";
        let missing = vec![Diagnostic::new(Severity::Error, summary)];
        report.stacks.push(report::Stack::failed(&stack.name, &stack.dir, missing));
    }
    report.decide();
    Ok(())
}

fn tell_runner(report: &Report, template: Option<&Template>) -> Result<()> {
    runner::add_summary(&markdown::summary(report, template)?)?;
    runner::set_outputs(&outputs(report))
}

fn outputs(report: &Report) -> Vec<(&'static str, String)> {
    let counts = report.counts().named().map(|(name, count)| (name, count.to_string()));
    let has_changes = report.stacks.iter().any(report::Stack::has_changes);
    let mut outputs = vec![
        ("verdict", report.verdict.name().to_owned()),
        ("has-changes", has_changes.to_string()),
    ];
    outputs.extend(counts);
    outputs
}
