//! `apply --pr`: applies the plans of the pull requests that a push has merged.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tokio::sync::OnceCell;

use super::announce::{self, Announcer};
use super::applier::Applier;
use super::approval_source::ApprovalSource;
use super::decide::Source;
use super::journal::Journal;
use super::recorder::{Recorder, Subject};
use super::saved_plans::{self, PlanFilter, SavedPlans};
use super::{merge_queue, merged_pulls, order};
use crate::config::OnStale;
use crate::context::Trigger;
use crate::github::{PullRequest, Push, Run, State};
use crate::pull_request::artifacts;
use crate::pull_request::job::{self, Job};
use crate::record::Store;
use crate::repo::{PolicySource, Repo, RepoOrError, coverage};
use crate::report::{self, Diagnostic, Origin, Question, Report, Severity};
use crate::stack_run::restore;

const UNPLANNED: &str = "The merge affects this stack, but no plan was made for it. Either the stack began to use the changed files after the pull request was planned, or the files were pushed directly to the default branch.";

pub struct AfterMerge<'a> {
    pub job: &'a Job<'a>,
    pub checkout: &'a RepoOrError<'a>,
    pub filter: &'a PlanFilter,
    pub out: &'a Path,
}

impl AfterMerge<'_> {
    /// `number` is the value of `--pr`.
    pub async fn run(&self, number: Option<u64>) -> Result<Report> {
        let job = self.job;
        let mut report = match (number, job.trigger) {
            (None, Trigger::Push(push)) => {
                job.workflow.require_default_branch()?;
                match self.apply_push(push).await {
                    Ok(report) => report,
                    Err(error) => self.announce(Err(error), &push.after, &[]).await,
                }
            }
            _ => {
                let pull = job.client.pull_request(job.trigger.pull_number_or(number)?).await?;
                self.apply_pulls(&[pull]).await?
            }
        };
        job::write_summary_and_outputs(&mut report, None);
        Ok(report)
    }

    async fn apply_push(&self, push: &Push) -> Result<Report> {
        let pulls = merged_pulls::merged_by(self.job, push).await?;
        if pulls.is_empty() { self.check_direct_push(push) } else { self.apply_pulls(&pulls).await }
    }

    /// `pulls` are in the order in which they were merged.
    async fn apply_pulls(&self, pulls: &[PullRequest]) -> Result<Report> {
        let last = pulls.last().context("there is nothing to apply")?;
        if let Some(run) = merge_queue::run_for(&self.job.client, self.merge_commit(last)?).await? {
            let applied = self.apply_group(&run, pulls).await;
            return Ok(self.announce(applied, &run.head_sha, pulls).await);
        }
        let mut all = Report::new(Question::Apply, Vec::new());
        for pull in pulls {
            let earlier = (pull.number == last.number).then_some(&all.stacks[..]);
            let applied = self.apply_pull(pull, earlier).await;
            let commit = self.merge_commit(pull)?;
            all = all.joined(self.announce(applied, commit, std::slice::from_ref(pull)).await);
        }
        Ok(all)
    }

    /// A push that merges no pull request is fine as long as it affects no stack.
    fn check_direct_push(&self, push: &Push) -> Result<Report> {
        let is_harmless = || {
            let repo = self.repo_before_merge(&push.before, &push.after)?;
            let affected = coverage::missing_stacks(&repo, &[])?;
            anyhow::Ok(affected.is_empty() && repo.trust.removed_stacks.names.is_empty())
        };
        ensure!(
            is_harmless().unwrap_or(false),
            "this push merges no pull request, so it has no reviewed plan, and nothing is applied"
        );
        Ok(Report {
            changed_since: Some(push.before.clone()),
            ..Report::new(Question::Apply, Vec::new())
        })
    }

    /// For the push's last pull request, `earlier` has the stacks of its other pull requests.
    async fn apply_pull(
        &self,
        pull: &PullRequest,
        earlier: Option<&[report::Stack]>,
    ) -> Result<Report> {
        let (job, commit, before_push) =
            (self.job, self.merge_commit(pull)?, self.before_push(pull));
        let before = before_push.unwrap_or(&pull.base.sha);
        let repo = self.repo_before_merge(before, commit)?;
        let workflows = self.checkout.get()?.trusted_workflows()?;
        let artifact = artifacts::plans_for_pull_request(job, pull, &workflows).await?;
        let plans =
            saved_plans::in_artifact(&repo, &artifact, &job.workflow.origin_of(pull), self.filter)?;
        // A new plan would have the changes of the merge ahead too, unless those are applied first.
        let mut bundles = plans.bundles.iter().flat_map(|(_, bundle)| bundle);
        if repo.config.gate.apply().on_stale == OnStale::Replan
            && bundles.any(|bundle| !restore::has_planned_files(&repo, bundle).unwrap_or(false))
        {
            merge_queue::await_turn(job, &repo, before).await?;
        }
        let comments = job.client.comments(pull.number).await?;
        let approvals = ApprovalSource::Comments(&job.client, pull, &comments);
        let planned = match earlier.filter(|_| before_push.is_some()) {
            Some(earlier) => Some([earlier, &artifact.report()?.stacks].concat()),
            None => None,
        };
        let subject =
            Subject { commit, before, pull_request: Some(pull.number), source: Source::Merge };
        self.apply_and_record(&repo, subject, &pull.head.sha, (plans, planned), approvals).await
    }

    /// `run` planned the push's last merge group, whose plan includes everything that the push
    /// changed.
    async fn apply_group(&self, run: &Run, pulls: &[PullRequest]) -> Result<Report> {
        let (job, commit, checkout) = (self.job, &run.head_sha, self.checkout.get()?);
        let (first, last) = (&pulls[0], &pulls[pulls.len() - 1]);
        let before = self.before_push(first).unwrap_or(&first.base.sha);
        announce::set_pending(job, commit, self.filter.label().as_deref()).await?;
        let repo = self.repo_before_merge(before, commit)?;
        merge_queue::await_turn(job, &repo, before).await?;
        ensure!(
            run.is_from_workflow(&checkout.trusted_workflows()?),
            "the merge group's `plangate` status links to a run that plangate does not trust, because its workflow file is not on the default branch"
        );
        let artifact = artifacts::plans_for_run(job, run).await?;
        let origin = Origin { commit: commit.clone(), queue: true, ..job.workflow.origin_of(last) };
        let plans = saved_plans::in_artifact(&repo, &artifact, &origin, self.filter)?;
        let approvals = ApprovalSource::Queue { job, pulls, approved: OnceCell::new() };
        let planned = self
            .before_push(first)
            .map(|_| artifact.report())
            .transpose()?
            .map(|report| report.stacks);
        let subject =
            Subject { commit, before, pull_request: Some(last.number), source: Source::Queue };
        self.apply_and_record(&repo, subject, commit, (plans, planned), approvals).await
    }

    /// `gated` is the commit that has the required status. `planned` has every stack that was planned
    /// for this push, if this is the push's last merge.
    async fn apply_and_record(
        &self,
        repo: &Repo<'_>,
        subject: Subject<'_>,
        gated: &str,
        (plans, planned): (SavedPlans, Option<Vec<report::Stack>>),
        approvals: ApprovalSource<'_>,
    ) -> Result<Report> {
        let (job, store) = (self.job, Store::open(repo).await?);
        let recorder = Recorder::new(job, repo, &store, subject);
        let journal = Journal::Record(&recorder);
        let applier = Applier {
            repo,
            approvals,
            journal,
            plans_were_chosen: false,
            out: self.out,
            cancel: &job.cancel,
        };
        let mut report = order::apply_all(&applier, plans).await?;
        let unplanned =
            planned.map_or(Ok(()), |planned| self.add_unplanned(repo, &mut report, &planned));
        report.record(unplanned);
        // The status says whether the removal was approved.
        let removed = async {
            if repo.trust.removed_stacks.names.is_empty() {
                return Ok(());
            }
            let is_approved =
                job.client.status(gated).await?.is_some_and(|gate| gate.state == State::Success);
            if is_approved { recorder.remove_stacks() } else { Ok(()) }
        };
        report.record(removed.await);
        recorder.conclude(&mut report).await;
        Ok(report)
    }

    fn merge_commit<'p>(&self, pull: &'p PullRequest) -> Result<&'p str> {
        let is_into_default = pull.base.name == self.job.workflow.default_branch();
        pull.merge_commit().filter(|_| is_into_default).with_context(|| {
            format!(
                "pull request {} is not merged into the default branch, so it is not applied",
                pull.number
            )
        })
    }

    /// The commit before this run's push, if that push is what merged the pull request.
    fn before_push(&self, pull: &PullRequest) -> Option<&String> {
        let Trigger::Push(push) = self.job.trigger else { return None };
        push.commits().any(|pushed| Some(pushed) == pull.merge_commit()).then_some(&push.before)
    }

    fn repo_before_merge(&self, before: &str, merged: &str) -> Result<Repo<'_>> {
        let root = self.checkout.get()?.root();
        Repo::open(self.job.context, PolicySource::BeforeMerge { before, merged }, Some(root))
    }

    fn add_unplanned(
        &self,
        repo: &Repo,
        report: &mut Report,
        planned: &[report::Stack],
    ) -> Result<()> {
        for stack in coverage::missing_stacks(repo, planned)? {
            if self.filter.selects(repo, &stack.name, &stack.dir)? {
                let unplanned = vec![Diagnostic::new(Severity::Error, UNPLANNED)];
                report.stacks.push(report::Stack::without_plan(&stack.name, &stack.dir, unplanned));
            }
        }
        report.decide();
        Ok(())
    }

    async fn announce(
        &self,
        applied: Result<Report>,
        commit: &str,
        pulls: &[PullRequest],
    ) -> Report {
        let mut report = applied.unwrap_or_else(|error| Report::failed(Question::Apply, &error));
        let (last, others) =
            pulls.split_last().map_or((None, pulls), |(last, others)| (Some(last.number), others));
        report.origin = Some(Origin { pull_request: last, ..self.job.workflow.origin_at(commit) });
        let workflows = self.checkout.get().and_then(Repo::trusted_workflows);
        let announcer = Announcer {
            job: self.job,
            trusted_workflows: workflows.unwrap_or_default(),
            what: &format!("Pull request {}", last.unwrap_or_default()),
            subject: commit,
            part: self.filter.label(),
            also_on: others,
        };
        announcer.announce(report).await
    }
}
