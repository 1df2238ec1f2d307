//! Finds the reviewed plans of merged pull requests, and applies them.

use anyhow::{Context, Result, anyhow, ensure};
use tokio::sync::OnceCell;

use super::approval_source::ApprovalSource;
use super::decide::Source;
use super::job::ApplyJob;
use super::pass::{Pass, RolloutState};
use super::recorder::{Recorder, Subject};
use super::saved_plans::{self, PlanFilter, SavedPlans};
use super::{announce, merge_queue, merged_pulls};
use crate::config::OnStale;
use crate::context::Trigger;
use crate::github::{PullRequest, Push, Run, State};
use crate::pull_request::{artifacts, locks};
use crate::record::Store;
use crate::repo::{PolicySource, Repo, coverage};
use crate::report::{self, Origin, Question, Report};
use crate::stack_run::restore;

const UNPLANNED: &str = "The merge affects this stack, but no plan was made for it. Either the stack began to use the changed files after the pull request was planned, or the files were pushed directly to the default branch.";

pub struct AfterMerge<'a> {
    pub run: &'a ApplyJob<'a>,
    /// The job's own selection. For plans that were held back, it also has their names.
    pub filter: &'a PlanFilter,
}

type Applied = Result<(Report, Option<RolloutState>)>;

impl AfterMerge<'_> {
    /// `pulls` are in the order in which they were merged.
    pub async fn apply_pulls(&self, pulls: &[PullRequest]) -> Result<Vec<Pass>> {
        let last = pulls.last().context("there is nothing to apply")?;
        if let Some(run) =
            merge_queue::run_for(&self.run.job.client, self.merge_commit(last)?).await?
        {
            return Ok(vec![self.pass(self.apply_group(&run, pulls).await, &run.head_sha, pulls)]);
        }
        let mut passes: Vec<Pass> = Vec::new();
        for pull in pulls {
            let earlier: Vec<_> =
                passes.iter().flat_map(|pass| pass.report.stacks.clone()).collect();
            let applied =
                self.apply_pull(pull, (pull.number == last.number).then_some(&earlier)).await;
            passes.push(self.pass(applied, self.merge_commit(pull)?, std::slice::from_ref(pull)));
        }
        Ok(passes)
    }

    /// A push that merges no pull request is fine as long as it affects no stack.
    pub fn check_direct_push(&self, push: &Push) -> Result<Report> {
        let is_harmless = || {
            let repo = self.repo_before_merge(&push.before, &push.after)?;
            let affected = coverage::missing_stacks(&repo, &[])?;
            let changes_no_stack =
                affected.is_empty() && repo.trust.removed_stacks.names.is_empty();
            anyhow::Ok(changes_no_stack || repo.trust.only_adopts)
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
    async fn apply_pull(&self, pull: &PullRequest, earlier: Option<&[report::Stack]>) -> Applied {
        let (job, commit, before_push) =
            (self.run.job, self.merge_commit(pull)?, self.before_push(pull));
        let before = &self.commit_before(pull).await?;
        let repo = self.repo_before_merge(before, commit)?;
        let workflows = self.run.checkout.get()?.trusted_workflows()?;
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
        let approvals = ApprovalSource::on_pull_request(&job.client, pull, &plans).await?;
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
    async fn apply_group(&self, run: &Run, pulls: &[PullRequest]) -> Applied {
        let (job, commit, checkout) = (self.run.job, &run.head_sha, self.run.checkout.get()?);
        let (first, last) = (&pulls[0], &pulls[pulls.len() - 1]);
        let before = &self.commit_before(first).await?;
        if self.filter.only.is_none() {
            announce::set_pending(job, commit, self.filter.label().as_deref()).await?;
        }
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
        (mut plans, planned): (SavedPlans, Option<Vec<report::Stack>>),
        approvals: ApprovalSource<'_>,
    ) -> Applied {
        let (job, store) = (self.run.job, Store::open(repo).await?);
        locks::release_merged(job, &store, subject.commit).await?;
        let mut recorder = Recorder::new(job, repo, &store, subject);
        recorder.is_resuming = self.filter.only.is_some();
        let pulls = match &approvals {
            ApprovalSource::Queue { pulls, .. } => pulls.iter().map(|pull| pull.number).collect(),
            _ => Vec::from_iter(subject.pull_request),
        };
        recorder.adopt_outputs(&mut plans, &pulls);
        recorder.adopt_applies_before_merge(&plans, gated).await?;
        if let Some(planned) = planned {
            self.add_unplanned(repo, &mut plans, &planned)?;
        }
        let (mut report, if_the_job_fails) =
            self.run.apply(&recorder, &plans, approvals, false).await?;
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
        let stacks = plans.with_work().cloned().collect();
        Ok((report, Some(RolloutState { store, source: subject.source, stacks, if_the_job_fails })))
    }

    fn merge_commit<'p>(&self, pull: &'p PullRequest) -> Result<&'p str> {
        let is_into_default = pull.base.name == self.run.job.workflow.default_branch();
        pull.merge_commit().filter(|_| is_into_default).with_context(|| {
            format!(
                "pull request {} is not merged into the default branch, so it is not applied",
                pull.number
            )
        })
    }

    async fn commit_before(&self, pull: &PullRequest) -> Result<String> {
        if let Some(before) = self.before_push(pull) {
            return Ok(before.clone());
        }
        let (checkout, merged) = (self.run.checkout.get()?, self.merge_commit(pull)?);
        merged_pulls::commit_before(self.run.job, checkout, pull, merged).await
    }

    /// The commit before this run's push, if that push is what merged the pull request.
    fn before_push(&self, pull: &PullRequest) -> Option<&String> {
        let Trigger::Push(push) = self.run.job.trigger else { return None };
        push.commits().any(|pushed| Some(pushed) == pull.merge_commit()).then_some(&push.before)
    }

    fn repo_before_merge(&self, before: &str, merged: &str) -> Result<Repo<'_>> {
        let root = self.run.checkout.get()?.root();
        Repo::open(self.run.job.context, PolicySource::BeforeMerge { before, merged }, Some(root))
    }

    /// A stack without a plan fails in its turn, and so holds back what comes after it.
    fn add_unplanned(
        &self,
        repo: &Repo,
        plans: &mut SavedPlans,
        planned: &[report::Stack],
    ) -> Result<()> {
        for stack in coverage::missing_stacks(repo, planned)? {
            if self.filter.selects(repo, &stack.name, &stack.dir)? {
                plans.bundles.push((stack.name, Err(anyhow!(UNPLANNED))));
            } else {
                plans.unchosen.push(stack.name);
            }
        }
        Ok(())
    }

    pub fn pass(&self, applied: Applied, commit: &str, pulls: &[PullRequest]) -> Pass {
        let (mut report, rollout) =
            applied.unwrap_or_else(|error| (Report::failed(Question::Apply, &error), None));
        let (last, others) =
            pulls.split_last().map_or((None, pulls), |(last, others)| (Some(last.number), others));
        report.origin =
            Some(Origin { pull_request: last, ..self.run.job.workflow.origin_at(commit) });
        let what = format!("Pull request {}", last.unwrap_or_default());
        Pass { report, what, subject: commit.to_owned(), also_on: others.to_vec(), rollout }
    }
}
