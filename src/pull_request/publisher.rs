//! Puts a report on a pull request or a merge group. The status is written last, and is green only
//! if everything else worked.

use anyhow::{Context, Result, bail, ensure};

use super::approvals::Approvals;
use super::job::{self, Job};
use super::status::{self, Current, GateStatus, PLAN_AGAIN, Publication, Update};
use super::{before_merge, comment, queue_approvals};
use crate::config::Config;
use crate::console;
use crate::context::Trigger;
use crate::github::{self, MergeGroup, PullRequest};
use crate::policy::approval;
use crate::render::markdown;
use crate::repo::{Repo, coverage};
use crate::report::{self, Origin, Report, Verdict};

const FORK: &str = "this pull request comes from a fork, so its plan ran without the repository's \
    credentials and is not trusted. The result is in the job summary. To get a trusted plan, a maintainer must review the code and push it to a branch of this repository";

#[derive(Clone, Copy)]
enum Subject<'a> {
    Pull(&'a PullRequest),
    Group(&'a MergeGroup),
}

pub struct Publisher<'a> {
    pub origin: Origin,
    job: &'a Job<'a>,
    subject: Subject<'a>,
    publication: Publication,
}

impl<'a> Publisher<'a> {
    /// On any other event a plan of the base branch would pass for the pull request's, or a fork's
    /// code would run with the repository's secrets.
    pub fn for_plan_run(job: &'a Job<'a>) -> Result<Self> {
        let subject = match job.trigger {
            Trigger::PullRequest(pull) => Subject::Pull(pull),
            Trigger::MergeGroup(group) => Subject::Group(group),
            _ => bail!(
                "a plan is published only on a `pull_request` or `merge_group` event, and this run is for `{}`. \
                 Trigger the workflow with `on: pull_request`",
                job.workflow.event_name()
            ),
        };
        let origin = job.context.origin().context("the event names no commit")?;
        Ok(Self { origin, job, subject, publication: Publication::First })
    }

    /// `report` is the one that the plan run uploaded for the latest commit of `pull`.
    pub fn for_recount(job: &'a Job<'a>, pull: &'a PullRequest, report: &Report) -> Result<Self> {
        let origin = report.origin.clone().context("the report is for no pull request")?;
        Ok(Self { origin, job, subject: Subject::Pull(pull), publication: Publication::Recount })
    }

    /// Replaces an earlier run's green status on the same commit. With a read-only token, which
    /// forks and Dependabot get, planning continues for the job summary, and publishing fails
    /// later.
    pub async fn set_pending(&self) -> Result<()> {
        if self.is_from_fork() {
            return Ok(());
        }
        let status = status::planning(self.origin.run_url.as_deref());
        let set = self.job.client.set_status(&self.origin.commit, &status);
        match self.job.with_cancel_deadline(set).await {
            Err(error) if github::is_forbidden(&error) => {
                console::note(&format!("warning: cannot set the status: {error:#}"));
                Ok(())
            }
            set => set.context("cannot set the status"),
        }
    }

    /// A run that starts from its first job sets the status to pending. So if the status still says
    /// stale, only some jobs were re-run, and the reports of the others are from before.
    pub async fn refuse_outdated_shards(&self) -> Result<()> {
        if self.is_from_fork() {
            return Ok(());
        }
        let now = self.job.client.status(&self.origin.commit).await?;
        ensure!(
            now.as_ref().map(GateStatus::read) != Some(GateStatus::Stale),
            "the plan is stale, and some of these reports may come from jobs that were not re-run. {PLAN_AGAIN}"
        );
        Ok(())
    }

    /// Returns the report with its approvals, and with every failure to publish. `repo` is `None`
    /// if the repository could not be opened, which the report then says.
    pub async fn publish(&self, mut report: Report, repo: Option<&Repo<'_>>) -> Report {
        report.stacks.iter_mut().for_each(report::Stack::drop_plan_of_outdated_code);
        let mut report = self.publish_once(report, repo).await;
        match self.approvals_still_stand(&report, repo).await {
            Ok(true) => return report,
            Ok(false) => {}
            Err(error) => report.fail(&error.context("cannot confirm the approvals")),
        }
        self.publish_once(report, repo).await
    }

    /// While a plan runs, the job for a deleted approval finds no green status to turn red. So the
    /// plan run counts once more after it has set the status to green.
    async fn approvals_still_stand(
        &self,
        report: &Report,
        repo: Option<&Repo<'_>>,
    ) -> Result<bool> {
        let (Subject::Pull(pull), Some(repo)) = (self.subject, repo) else { return Ok(true) };
        if self.publication == Publication::Recount || !report.passes_by_approval() {
            return Ok(true);
        }
        let (client, mut again) = (&self.job.client, report.clone());
        let mut approvals = Approvals::new(client, &repo.config.gate.approval, Some(pull));
        approvals.count(&client.comments(pull.number).await?, &mut again).await?;
        Ok(again.verdict == Verdict::Pass)
    }

    async fn publish_once(&self, mut report: Report, repo: Option<&Repo<'_>>) -> Report {
        let (job, fallback) = (self.job, Config::default());
        let config = repo.map_or(&fallback, |repo| &repo.config);
        report.origin = Some(self.origin.clone());
        approval::count(&mut report, &[], &config.gate.approval, |_, _| false);
        let covered = repo.map_or(Ok(()), |repo| match self.publication {
            Publication::First => coverage::complete(repo, &mut report),
            Publication::Recount => coverage::require_current_policy(repo, &report),
        });
        report.record(covered);
        repo.iter().for_each(|repo| coverage::warn_of_unused_patterns(repo, &mut report));
        if let Some(repo) =
            repo.filter(|repo| repo.config.gate.applies_before_merge() && !self.is_from_fork())
        {
            let added = job.with_cancel_deadline(self.add_locks(repo, &mut report)).await;
            report.record(added);
        }
        let template = markdown::usable_template(repo.and_then(Repo::template), &mut report);
        let comment = async {
            match self.subject {
                Subject::Pull(pull) if pull.is_from_fork() => bail!(FORK),
                Subject::Pull(pull) => {
                    comment::write_on_pull_request(&job.client, pull, &mut report, config, template)
                        .await
                }
                Subject::Group(group) => {
                    if let Some(repo) = repo {
                        queue_approvals::add_to_report(job, repo, group, &mut report).await?;
                    }
                    comment::write_for_merge_group(&job.client, group, &mut report).await
                }
            }
        };
        let commented = job.with_cancel_deadline(comment).await;
        report.record(commented);
        job::write_summary_and_outputs(&mut report, template);
        if !self.is_from_fork()
            && let Err(error) = job.with_cancel_deadline(self.set_status(&report)).await
        {
            report.fail(&error.context("cannot set the status"));
            // Later steps must not read a verdict that no longer holds. The last value wins.
            let _ = job::write_outputs(&report);
        }
        report
    }

    async fn add_locks(&self, repo: &Repo<'_>, report: &mut Report) -> Result<()> {
        let own = match self.subject {
            Subject::Pull(pull) => vec![pull.number],
            Subject::Group(group) => queue_approvals::numbers_in(&self.job.client, group).await?,
        };
        before_merge::add_to_report(self.job, repo, &own, report).await
    }

    async fn set_status(&self, report: &Report) -> Result<()> {
        let (client, commit) = (&self.job.client, &self.origin.commit);
        let new = status::for_report(report, self.publication, self.origin.run_url.as_deref());
        let answer = client.status(commit).await;
        let current = match &answer {
            Ok(Some(status)) => Current::Status(status),
            Ok(None) => Current::NoStatus,
            Err(_) => Current::NoAnswer,
        };
        let update = status::decide_update(current, &new, self.publication);
        tracing::debug!(status = ?GateStatus::read(&new), ?update, "decided on the status");
        match update {
            Update::Write => client.set_status(commit, &new).await,
            Update::AlreadyThere => Ok(()),
            Update::Overtaken => bail!(
                "another run has set the status in the meantime, so this run leaves it unchanged"
            ),
            Update::CannotTell => answer.map(drop),
        }
    }

    fn is_from_fork(&self) -> bool {
        matches!(self.subject, Subject::Pull(pull) if pull.is_from_fork())
    }
}
