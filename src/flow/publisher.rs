//! Puts a report on the pull request. The status is written last, and is green only if all else worked.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::approvals::Approvals;
use super::project::Project;
use crate::config::Config;
use crate::console;
use crate::engine::Cancel;
use crate::github::{self, Client, Event, PullRequest, State, Status, runner};
use crate::policy::approval;
use crate::render::markdown::{self, MARKER, Template};
use crate::render::wording;
use crate::report::{self, Origin, Report, Verdict};
use crate::review::history;

/// The runner kills a cancelled step after ten seconds; this leaves time for each of two requests.
const AFTER_CANCEL: Duration = Duration::from_secs(3);

const FORK: &str = "this pull request comes from a fork, so its plan ran without the repository's \
    credentials and is not trusted. The result is in the job summary. To gate it, a maintainer \
    reviews the code and pushes it to a branch of this repository";

pub struct Publisher<'a> {
    pub origin: Origin,
    client: Client,
    pull: PullRequest,
    /// The plan run has published this report before, and the checkout is not the pull request's.
    is_repeat: bool,
    cancel: &'a Cancel,
}

impl<'a> Publisher<'a> {
    pub fn new(event: &Event, cancel: &'a Cancel) -> Result<Self> {
        let pull = event.gated_pull_request()?;
        let client = Client::new(&event.repository, console::note)?;
        Ok(Self {
            origin: event.origin_of(pull),
            client,
            pull: pull.clone(),
            is_repeat: false,
            cancel,
        })
    }

    pub fn again(
        client: &Client,
        pull: &PullRequest,
        report: &Report,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let origin = report.origin.clone().context("the report is for no pull request")?;
        Ok(Self { origin, client: client.clone(), pull: pull.clone(), is_repeat: true, cancel })
    }

    /// Takes back an earlier run's green on the same commit. With a read-only token, as forks and
    /// Dependabot get, planning goes on for the job summary, and publishing fails.
    pub async fn pending(&self) -> Result<()> {
        if self.pull.is_from_fork() {
            return Ok(());
        }
        let status = Status::new(State::Pending, "Planning", self.origin.run_url.as_deref());
        match bounded(self.cancel, self.client.set_status(&self.origin.commit, &status)).await {
            Err(error) if github::is_forbidden(&error) => {
                console::note(&format!("warning: cannot set the status: {error:#}"))
            }
            set => set.context("cannot set the status")?,
        }
        Ok(())
    }

    /// Returns the report with its approvals, and with every failure to publish. There is no
    /// `project` when it could not be opened, which the report then says.
    pub async fn publish(&self, mut report: Report, project: Option<&Project<'_>>) -> Report {
        let fallback = Config::default();
        let config = project.map_or(&fallback, |project| &project.config);
        report.origin = Some(self.origin.clone());
        approval::count(&mut report, &[], &config.gate.approvers);
        if let Some(Err(error)) = project.map(|project| self.check(&mut report, project)) {
            report.fail(&error);
        }
        let template = project.and_then(|project| project.template_for(&mut report));
        if self.pull.is_from_fork() {
            report.fail(&anyhow!(FORK));
        } else if let Err(error) =
            bounded(self.cancel, self.discuss(&mut report, config, template)).await
        {
            report.fail(&error);
        }
        if let Err(error) = tell_runner(&report, template) {
            report.fail(&error);
        }
        if !self.pull.is_from_fork()
            && let Err(error) = bounded(self.cancel, self.status(&report)).await
        {
            report.fail(&error.context("cannot set the status"));
            // Later steps must not read a verdict that no longer holds; the last value wins.
            let _ = runner::set_outputs(&outputs(&report));
        }
        report
    }

    /// One status stands for the whole repository under today's policy.
    fn check(&self, report: &mut Report, project: &Project) -> Result<()> {
        let is_outdated = |stack: &report::Stack| {
            stack.policy_digest.is_some() && stack.policy_digest != project.trust.digest
        };
        ensure!(
            !report.stacks.iter().any(is_outdated),
            "the default branch's policy has changed since this plan was judged. Re-run the plan job"
        );
        if self.is_repeat { Ok(()) } else { project.add_missing(report) }
    }

    /// Counts the approvals, and writes the comment and the label.
    async fn discuss(
        &self,
        report: &mut Report,
        config: &Config,
        template: Option<&Template>,
    ) -> Result<()> {
        const COMMENT: &str = "cannot write the comment";
        let number = self.pull.number;
        let comments = self.client.comments(number).await.context(COMMENT)?;
        Approvals::new(&self.client, &config.gate.approvers, Some(&self.pull))
            .count(&comments, report)
            .await?;
        let existing = self.client.own(comments, MARKER).await.context(COMMENT)?;
        let has_comment = !(existing.is_empty() && report.has_nothing_to_say());
        if !has_comment && !config.labels {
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
        if has_comment {
            self.client.keep_comment(number, MARKER, &existing, &body).await.context(COMMENT)?;
        }
        if config.labels {
            let labelled = self.client.keep_label(&pull, &wording::LABELS, wording::label(report));
            labelled.await.context("cannot label the pull request")?;
        }
        Ok(())
    }

    async fn status(&self, report: &Report) -> Result<()> {
        let state = match report.verdict {
            Verdict::Pass => State::Success,
            Verdict::NeedsApproval | Verdict::Denied | Verdict::Stale => State::Failure,
            // `error` is kept for a failed plan run, which no later approval can mend.
            Verdict::Error if self.is_repeat => State::Failure,
            Verdict::Error => State::Error,
        };
        let status = Status::new(state, &wording::status(report), self.origin.run_url.as_deref());
        match self.client.status(&self.origin.commit).await {
            Ok(Some(now)) if now == status => return Ok(()),
            Ok(Some(now))
                if self.is_repeat
                    && !now
                        .is_settled_by(self.origin.run_url.as_deref(), wording::STALE_STATUS) =>
            {
                bail!("another run has set it meanwhile, and that one counts")
            }
            Err(error) if self.is_repeat && state == State::Success => return Err(error),
            // Otherwise the look is only an economy.
            Ok(_) | Err(_) => {}
        }
        self.client.set_status(&self.origin.commit, &status).await
    }
}

/// A cancelled run still ends in a final status, but does not sit out a rate limit.
pub async fn bounded(cancel: &Cancel, work: impl Future<Output = Result<()>>) -> Result<()> {
    let given_up = async {
        cancel.requested().await;
        tokio::time::sleep(AFTER_CANCEL).await;
    };
    tokio::select! {
        result = work => result,
        () = given_up => bail!("the run was cancelled. Run it again"),
    }
}

pub fn tell_runner(report: &Report, template: Option<&Template>) -> Result<()> {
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
