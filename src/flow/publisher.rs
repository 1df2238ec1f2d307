//! Puts a report on a pull request or a merge group. The status is written last, and is green only if all else worked.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::approvals::Approvals;
use super::carried;
use super::job::{self, bounded};
use super::project::Project;
use super::rerun::PLAN_AGAIN;
use crate::config::Config;
use crate::console;
use crate::engine::Cancel;
use crate::github::{self, Client, Event, MergeGroup, PullRequest, State, Status};
use crate::policy::{approval, carry};
use crate::render::markdown::{self, MARKER, Template, marker};
use crate::render::status;
use crate::report::prose::code;
use crate::report::{self, Next, Origin, Report, Verdict};
use crate::review::history;

const FORK: &str = "this pull request comes from a fork, so its plan ran without the repository's \
    credentials and is not trusted. The result is in the job summary. To gate it, a maintainer \
    reviews the code and pushes it to a branch of this repository";

const IN_QUEUE: &str = "This is the plan of the merge queue, with the pull requests ahead of this one. Once those are merged and applied, \
    update this branch: its own plan will then show these changes, to be mended or approved.";

enum Subject {
    Pull(Box<PullRequest>),
    Group(MergeGroup),
}

pub struct Publisher<'a> {
    pub origin: Origin,
    client: Client,
    subject: Subject,
    /// The plan run has published this report before, and the checkout is not the pull request's.
    is_repeat: bool,
    cancel: &'a Cancel,
}

impl<'a> Publisher<'a> {
    pub fn new(event: &Event, cancel: &'a Cancel) -> Result<Self> {
        let subject = match &event.merge_group {
            Some(group) => Subject::Group(group.clone()),
            None => Subject::Pull(Box::new(event.gated_pull_request()?.clone())),
        };
        let (origin, client) =
            (event.origin().context("the event names no commit")?, job::client(event)?);
        Ok(Self { origin, client, subject, is_repeat: false, cancel })
    }

    pub fn again(
        client: &Client,
        pull: &PullRequest,
        report: &Report,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let origin = report.origin.clone().context("the report is for no pull request")?;
        Ok(Self {
            origin,
            client: client.clone(),
            subject: Subject::Pull(Box::new(pull.clone())),
            is_repeat: true,
            cancel,
        })
    }

    /// Takes back an earlier run's green on the same commit. With a read-only token, as forks and
    /// Dependabot get, planning goes on for the job summary, and publishing fails.
    pub async fn pending(&self) -> Result<()> {
        if self.is_from_fork() {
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

    /// Whether this run has set the status to pending, and so must end it.
    pub async fn is_awaited(&self) -> Result<bool> {
        let now = self.client.status(&self.origin.commit).await?;
        let run = self.origin.run_url.as_deref();
        Ok(now.is_some_and(|now| now.state == State::Pending && now.links_to(run)))
    }

    /// Returns the report with its approvals, and with every failure to publish. There is no
    /// `project` when it could not be opened, which the report then says.
    pub async fn publish(&self, mut report: Report, project: Option<&Project<'_>>) -> Report {
        report.stacks.iter_mut().for_each(report::Stack::drop_plan_of_outdated_code);
        let report = self.publish_once(report, project).await;
        match self.approvals_hold(&report, project).await {
            Ok(true) => report,
            Ok(false) => self.publish_once(report, project).await,
            Err(error) => {
                let mut report = report;
                report.fail(&error.context("cannot confirm the approvals"));
                self.publish_once(report, project).await
            }
        }
    }

    /// While a plan runs, the job for a deleted approval finds nothing to turn red. So the plan's run
    /// counts once more after it has set a green status.
    async fn approvals_hold(&self, report: &Report, project: Option<&Project<'_>>) -> Result<bool> {
        let (Subject::Pull(pull), Some(project)) = (&self.subject, project) else {
            return Ok(true);
        };
        if self.is_repeat || !report.passes_by_approval() {
            return Ok(true);
        }
        let (comments, mut again) = (self.client.comments(pull.number).await?, report.clone());
        let mut approvals =
            Approvals::new(&self.client, &project.config.gate.approvers, Some(pull));
        approvals.count(&comments, &mut again).await?;
        Ok(again.verdict == Verdict::Pass)
    }

    async fn publish_once(&self, mut report: Report, project: Option<&Project<'_>>) -> Report {
        let fallback = Config::default();
        let config = project.map_or(&fallback, |project| &project.config);
        report.origin = Some(self.origin.clone());
        approval::count(&mut report, &[], &config.gate.approvers);
        let checked = project.map(|project| {
            if self.is_repeat {
                project.require_current_policy(&report)
            } else {
                project.complete(&mut report)
            }
        });
        if let Some(Err(error)) = checked {
            report.fail(&error);
        }
        let template = project.and_then(|project| project.template_for(&mut report));
        let told = async {
            match &self.subject {
                Subject::Pull(pull) if pull.is_from_fork() => bail!(FORK),
                Subject::Pull(pull) => self.discuss(pull, &mut report, config, template).await,
                Subject::Group(group) => self.discuss_group(group, &mut report, project).await,
            }
        };
        if let Err(error) = bounded(self.cancel, told).await {
            report.fail(&error);
        }
        job::tell_runner(&mut report, template);
        if !self.is_from_fork()
            && let Err(error) = bounded(self.cancel, self.status(&report)).await
        {
            report.fail(&error.context("cannot set the status"));
            // Later steps must not read a verdict that no longer holds; the last value wins.
            let _ = job::set_outputs(&report);
        }
        report
    }

    /// A run that starts from its first job sets the status to pending. One that is re-run in part keeps
    /// the reports of its other jobs.
    pub async fn refuse_outdated_shards(&self) -> Result<()> {
        let now = if self.is_from_fork() {
            None
        } else {
            self.client.status(&self.origin.commit).await?
        };
        ensure!(
            !now.is_some_and(|now| now.starts_with(status::STALE)),
            "the plan has gone stale, and these reports may be from before that. {PLAN_AGAIN}"
        );
        Ok(())
    }

    fn is_from_fork(&self) -> bool {
        matches!(&self.subject, Subject::Pull(pull) if pull.is_from_fork())
    }

    /// Carries the approvals over. Only a group that does not pass gets a comment.
    async fn discuss_group(
        &self,
        group: &MergeGroup,
        report: &mut Report,
        project: Option<&Project<'_>>,
    ) -> Result<()> {
        let number = group.pull_number()?;
        if let Some(project) = project
            .filter(|_| report.stacks.iter().any(|stack| stack.verdict == Verdict::NeedsApproval))
        {
            let pulls = carried::pulls_in(&self.client, group).await?;
            let approved =
                carried::approved_stacks(&self.client, &Event::required()?, project, &pulls)
                    .await?;
            report.stacks.iter_mut().for_each(|stack| carry::onto(stack, &approved));
            report.decide();
        }
        let existing =
            self.client.own(self.client.comments(number).await?, marker::OF_QUEUE).await?;
        if report.verdict == Verdict::Pass && existing.is_empty() {
            return Ok(());
        }
        let is_blocked = matches!(report.verdict, Verdict::NeedsApproval | Verdict::Denied);
        let message = if is_blocked {
            IN_QUEUE
        } else {
            IN_QUEUE.split_inclusive('.').next().unwrap_or_default()
        };
        report.next = Some(Next { message: message.to_owned(), command: None });
        let body = markdown::marked(marker::OF_QUEUE, report)?;
        self.client
            .keep_comment(number, marker::OF_QUEUE, &existing, &body)
            .await
            .context("cannot write the comment")
    }

    /// Counts the approvals, and writes the comment and the label.
    async fn discuss(
        &self,
        pull: &PullRequest,
        report: &mut Report,
        config: &Config,
        template: Option<&Template>,
    ) -> Result<()> {
        const COMMENT: &str = "cannot write the comment";
        let number = pull.number;
        let comments = self.client.comments(number).await.context(COMMENT)?;
        Approvals::new(&self.client, &config.gate.approvers, Some(pull))
            .count(&comments, report)
            .await?;
        let existing = self.client.own(comments, MARKER).await.context(COMMENT)?;
        // Asked last, to leave a newer run the least time to get in between.
        let now = self.client.pull_request(number).await.context(COMMENT)?;
        if !now.is_open() || now.head.sha != self.origin.commit {
            console::note(
                "the pull request is closed or has a newer commit, so its comment is left alone",
            );
            return Ok(());
        }
        if now.base.name != pull.base.name {
            report.fail(&anyhow!(
                "this run planned a merge into {}, and the pull request now targets {}. {PLAN_AGAIN}",
                code(&pull.base.name),
                code(&now.base.name)
            ));
        }
        let has_comment = !(existing.is_empty() && report.has_nothing_to_say());
        let earlier = existing.first().and_then(|comment| markdown::history_in(&comment.body));
        report.history = history::after(earlier, report, &self.origin.commit);
        if has_comment {
            let body = markdown::comment(report, template)?;
            self.client.keep_comment(number, MARKER, &existing, &body).await.context(COMMENT)?;
        }
        if config.labels {
            let labelled = self.client.keep_label(&now, &status::LABELS, status::label(report));
            labelled.await.context("cannot label the pull request")?;
        }
        Ok(())
    }

    async fn status(&self, report: &Report) -> Result<()> {
        let state = match report.verdict {
            Verdict::Pass => State::Success,
            Verdict::Drifted | Verdict::NeedsApproval | Verdict::Denied | Verdict::Stale => {
                State::Failure
            }
            // `error` is kept for a failed plan run, which no later approval can mend.
            Verdict::Error if self.is_repeat => State::Failure,
            Verdict::Error => State::Error,
        };
        let status =
            Status::new(state, &status::description(report), self.origin.run_url.as_deref());
        match self.client.status(&self.origin.commit).await {
            Ok(Some(now)) if now == status => return Ok(()),
            Ok(Some(now))
                if self.is_repeat
                    && !now.is_settled_by(self.origin.run_url.as_deref(), status::STALE) =>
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
