//! Applies a recovery plan, for `/plangate apply FINGERPRINT` or the same through `workflow_dispatch`.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::announce::Announcer;
use super::applier::Applier;
use super::approval_source::ApprovalSource;
use super::decide::Source;
use super::journal::Journal;
use super::order;
use super::recorder::{Recorder, Subject};
use super::saved_plans::{self, PlanFilter, SavedPlans};
use crate::bundle::Artifact;
use crate::context::{CommentEvent, Trigger};
use crate::github::{Run, Upload, User};
use crate::policy::approval::recovery_fingerprint;
use crate::policy::command::Command;
use crate::pull_request::approvals::Approvals;
use crate::pull_request::job::{self, Job};
use crate::pull_request::{artifacts, replies};
use crate::record::Store;
use crate::repo::{Repo, RepoOrError};
use crate::report::{self, Approval, Origin, Report, Verdict};

/// How many of the newest recovery plans are searched for the fingerprint.
const MAX_PLANS_SEARCHED: usize = 10;

struct Request<'a> {
    job: &'a Job<'a>,
    repo: &'a Repo<'a>,
    fingerprint: &'a str,
    filter: &'a PlanFilter,
    out: &'a Path,
}

struct FoundPlan {
    run: Run,
    origin: Origin,
    report: Report,
    plans: SavedPlans,
}

pub async fn run(
    job: &Job<'_>,
    repo: &RepoOrError<'_>,
    filter: &PlanFilter,
    out: &Path,
) -> Result<Report> {
    job.workflow.require_default_branch()?;
    if let Trigger::Dispatch { sender, fingerprint } = job.trigger {
        let fingerprint = fingerprint
            .as_ref()
            .context("the input `fingerprint` is empty. Run the workflow's plan job first, and then run the workflow again with the fingerprint that the plan shows")?;
        let request = Request { job, repo: repo.get()?, fingerprint, filter, out };
        let found = request.find_plan().await?;
        let approvals = request.approval_by_dispatch(sender.as_ref(), &found).await?;
        return request.apply(found, approvals).await;
    }
    let Some(event @ CommentEvent { command: Some(Command::Apply(fingerprint)), .. }) =
        job.trigger.new_comment()
    else {
        bail!("this comment does not say `/plangate apply FINGERPRINT`, so nothing is applied");
    };
    replies::acknowledge(&job.client, &event.comment).await;
    let applied = async {
        let request = Request { job, repo: repo.get()?, fingerprint, filter, out };
        let approvals = request.approvals_in_comments(event).await?;
        request.apply(request.find_plan().await?, approvals).await
    };
    let applied = applied.await;
    if let Err(error) = &applied {
        let reply = format!("Nothing is applied: {error:#}.");
        replies::reply(&job.client, event.pull, &event.comment, &reply).await?;
    }
    applied
}

impl Request<'_> {
    async fn apply(&self, found: FoundPlan, approvals: Vec<Approval>) -> Result<Report> {
        let &Self { job, repo, fingerprint, filter, out } = self;
        let FoundPlan { run, origin, report: planned, plans } = found;
        let run_url = &job.workflow.run_url;
        let (commit, store) = (&origin.commit, Store::open(repo).await?);
        let subject = Subject {
            commit,
            before: commit,
            pull_request: origin.pull_request,
            source: Source::Recovery,
        };
        let recorder = Recorder::new(job, repo, &store, subject);
        let applier = Applier {
            repo,
            approvals: ApprovalSource::Fingerprint(approvals),
            journal: Journal::Record(&recorder),
            // A run by hand plans every stack, and is meant for those that have changes, if any has.
            plans_were_chosen: origin.pull_request.is_some()
                || !planned.stacks.iter().any(report::Stack::has_changes),
            out,
            cancel: &job.cancel,
        };
        let mut report =
            order::apply_all(&applier, plans.narrowed(repo, &planned, filter)?).await?;
        recorder.conclude(&mut report).await;
        report.origin = Some(Origin {
            pull_request: job.trigger.pull_number(),
            run_url: run_url.clone(),
            ..origin.clone()
        });
        let announcer = Announcer {
            job,
            trusted_workflows: repo.trusted_workflows().unwrap_or_default(),
            what: "A recovery plan",
            subject: &format!("{fingerprint}-{}", run.id),
            part: filter.label(),
            also_on: &[],
        };
        let mut report = announcer.announce(report).await;
        job::write_summary_and_outputs(&mut report, None);
        Ok(report)
    }

    /// The approvers who have commented this command on the pull request.
    async fn approvals_in_comments(&self, asking: &CommentEvent) -> Result<Vec<Approval>> {
        let (client, approvers) = (&self.job.client, &self.repo.config.gate.approvers);
        let pull = client.pull_request(asking.pull).await?;
        ensure!(pull.is_merged(), "this pull request is not merged. Merge it to apply its plan");
        let (mut rules, mut approvals) =
            (Approvals::new(client, approvers, Some(&pull)), Vec::<Approval>::new());
        for comment in client.comments(asking.pull).await? {
            let is_same_command = Command::parse(&comment.body) == asking.command;
            let Some(vote) =
                rules.vote_with_codes(&comment, Vec::new()).filter(|_| is_same_command)
            else {
                continue;
            };
            match rules.refusal(&vote, &comment).await? {
                Some(refusal) => {
                    ensure!(comment.id != asking.comment.id, "{}", refusal.trim_end_matches('.'))
                }
                None if approvals.iter().any(|earlier| earlier.by == vote.login) => {}
                None => approvals.push(Approval { by: vote.login, url: vote.url }),
            }
        }
        let asker = asking.comment.user.as_ref();
        ensure!(
            asker.is_some_and(|user| approvals.iter().any(|approval| approval.by == user.login)),
            "the comment with the command was deleted or edited. Post a new comment"
        );
        ensure!(
            approvals.len() >= approvers.count as usize,
            "only {} of the {} required approvers have commented `/plangate apply` with this fingerprint",
            approvals.len(),
            approvers.count
        );
        Ok(approvals)
    }

    /// Whoever asked for the plan counts as its author.
    async fn approval_by_dispatch(
        &self,
        sender: Option<&User>,
        found: &FoundPlan,
    ) -> Result<Vec<Approval>> {
        let approvers = &self.repo.config.gate.approvers;
        let sender = sender.filter(|sender| !sender.is_bot());
        let sender = sender.context("only a person can apply a recovery plan")?;
        let rules = Approvals::new(&self.job.client, approvers, None);
        if let Some(refusal) = rules.refusal_for_user(&sender.login).await? {
            bail!("{}", refusal.trim_end_matches('.'));
        }
        let mut bundles = found.plans.bundles.iter().flat_map(|(_, bundle)| bundle);
        if !bundles.any(|bundle| bundle.report.verdict == Verdict::NeedsApproval) {
            return Ok(Vec::new());
        }
        let is_author = found.run.actor.as_ref().is_none_or(|actor| actor.id == sender.id);
        ensure!(
            approvers.allow_author || !is_author,
            "this plan needs approval, so the person who asked for the plan cannot apply it. Another approver must run the workflow"
        );
        ensure!(
            approvers.count == 1,
            "this plan needs {} approvers, and a manual workflow run counts as only one. Comment `/plangate plan` on a merged pull request instead",
            approvers.count
        );
        Ok(vec![Approval { by: sender.login.clone(), url: None }])
    }

    /// The newest recovery plan with this fingerprint, from a trusted run on the default branch.
    async fn find_plan(&self) -> Result<FoundPlan> {
        let Job { client, workflow, .. } = self.job;
        let (workflows, branch) = (self.repo.trusted_workflows()?, workflow.default_branch());
        let mut listed = client.artifacts_named(artifacts::RECOVERY).await?;
        listed.retain(|artifact| artifact.may_be_from_branch(branch));
        listed.sort_by_key(|artifact| Reverse(artifact.id));
        for artifact in listed.iter().take(MAX_PLANS_SEARCHED) {
            let run = client.run(artifact.run()).await?;
            if !(run.is_recovery_on(branch) && run.is_from_workflow(&workflows)) {
                continue;
            }
            let Upload::Zip(zip) = client.download(artifact).await? else { continue };
            let artifact = Artifact::open(&zip)?;
            let report = artifact.report()?;
            let is_wanted = |origin: &Origin| {
                origin.recovery
                    && origin.repository == workflow.repository
                    && origin.commit == run.head_sha
                    && recovery_fingerprint(origin, &report.stacks) == self.fingerprint
            };
            if let Some(origin) = report.origin.clone().filter(is_wanted) {
                let plans = self.sealed_plans(&artifact, &origin)?;
                return Ok(FoundPlan { run, origin, report, plans });
            }
        }
        bail!(
            "no recent recovery plan has this fingerprint, or the plan has expired. Ask for a new recovery plan"
        )
    }

    /// The artifact's report is not sealed, so the fingerprint is checked against the bundles too.
    fn sealed_plans(&self, artifact: &Artifact, origin: &Origin) -> Result<SavedPlans> {
        let plans = saved_plans::in_artifact(self.repo, artifact, origin, &PlanFilter::default())?;
        if let Some((name, Err(error))) = plans.bundles.iter().find(|(_, bundle)| bundle.is_err()) {
            bail!("{name}: {error:#}");
        }
        let bundles = plans.bundles.iter().flat_map(|(_, bundle)| bundle);
        let of_this_run = bundles.filter(|bundle| bundle.manifest.origin.as_ref() == Some(origin));
        ensure!(
            recovery_fingerprint(origin, of_this_run.map(|bundle| &bundle.report))
                == self.fingerprint,
            "the saved plans in the recovery plan's artifact do not match its report"
        );
        Ok(plans)
    }
}
