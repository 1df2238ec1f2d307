//! Applies a recovery plan, for `/plangate apply FINGERPRINT` or the same through `workflow_dispatch`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::sync::Mutex;

use super::approval_source::ApprovalSource;
use super::decide::Source;
use super::job::ApplyJob;
use super::pass::{Pass, RolloutState};
use super::recorder::{Recorder, Subject};
use super::resume;
use super::saved_plans::{self, PlanFilter, SavedPlans};
use crate::bundle::Artifact;
use crate::context::{CommentEvent, Trigger};
use crate::github::{Run, Upload};
use crate::policy::approval::{Vote, recovery_fingerprint};
use crate::policy::command::Command;
use crate::pull_request::approvals::{Approvals, Statement};
use crate::pull_request::job::Job;
use crate::pull_request::{artifacts, locks, replies};
use crate::record::{Store, overview};
use crate::repo::Repo;
use crate::report::prose::code;
use crate::report::prose::ended;
use crate::report::{self, Origin, Progress, Report, Verdict};
use crate::stack::Stack;

/// How many of the newest recovery plans are searched for the fingerprint.
const MAX_PLANS_SEARCHED: usize = 10;

struct Request<'a> {
    job: &'a Job<'a>,
    repo: &'a Repo<'a>,
    fingerprint: &'a str,
}

struct FoundPlan {
    run: Run,
    origin: Origin,
    report: Report,
    artifact: Artifact,
}

pub async fn run(run: &ApplyJob<'_>) -> Result<Report> {
    let job = run.job;
    replying_to_errors(job, async |fingerprint| {
        let request = Request { job, repo: run.checkout.get()?, fingerprint };
        let in_comments = match job.trigger.new_comment() {
            Some(event) => Some(request.approvals_in_comments(event).await?),
            None => None,
        };
        let found = request.find_plan().await?;
        let plans = request.sealed_plans(&found)?;
        let approvals = match in_comments {
            Some(approvals) => approvals,
            None => request.approval_by_dispatch(&found, &plans).await?,
        };
        let mut passes = vec![request.apply(run, found, plans, approvals).await?];
        let resumed = resume::run(run, &mut passes).await;
        Ok(run.finish(passes, resumed).await)
    })
    .await
}

/// The names of the stacks that the run is asked to apply. This needs no key, and proves nothing.
pub async fn requested_stacks(job: &Job<'_>, repo: &Repo<'_>) -> Result<BTreeSet<String>> {
    replying_to_errors(job, async |fingerprint| {
        let request = Request { job, repo, fingerprint };
        if let Some(event) = job.trigger.new_comment() {
            request.approvals_in_comments(event).await?;
        }
        let (planned, named) = (request.find_plan().await?.report.stacks, request.named_stacks()?);
        let names = planned.into_iter().map(|stack| stack.name);
        Ok(names.filter(|name| named.as_ref().is_none_or(|named| named.contains(name))).collect())
    })
    .await
}

/// Calls `work` with the fingerprint that the person has given.
async fn replying_to_errors<T>(
    job: &Job<'_>,
    work: impl AsyncFnOnce(&str) -> Result<T>,
) -> Result<T> {
    job.workflow.require_default_branch()?;
    if let Trigger::Dispatch { fingerprint, .. } = job.trigger {
        let fingerprint = fingerprint
            .as_ref()
            .context("the input `fingerprint` is empty. Run the workflow's plan job first, and then run the workflow again with the fingerprint that the plan shows")?;
        return work(fingerprint).await;
    }
    let Some(event @ CommentEvent { command: Some(Command::Apply { fingerprint, .. }), .. }) =
        job.trigger.new_comment()
    else {
        bail!("this comment does not say `/plangate apply FINGERPRINT`, so nothing is applied");
    };
    replies::acknowledge(&job.client, &event.comment).await;
    let result = match fingerprint {
        Some(fingerprint) => work(fingerprint).await,
        None => Err(anyhow!(
            "on a closed pull request, `/plangate apply` needs the whole fingerprint of a recovery plan. To get one, comment `/plangate plan` on a merged pull request"
        )),
    };
    if let Err(error) = &result {
        let reply = ended(format!("Nothing is applied: {error:#}"));
        replies::reply(&job.client, event.pull, &event.comment, &reply).await?;
    }
    result
}

impl Request<'_> {
    fn named_stacks(&self) -> Result<Option<BTreeSet<String>>> {
        let selection = self.job.trigger.selection();
        (!selection.is_empty()).then(|| self.repo.stacks().named_by(&selection)).transpose()
    }

    async fn apply(
        &self,
        run: &ApplyJob<'_>,
        found: FoundPlan,
        plans: SavedPlans,
        approvals: Vec<Vote>,
    ) -> Result<Pass> {
        let &Self { job, repo, fingerprint } = self;
        let FoundPlan { run: plan_run, origin, report: planned, .. } = found;
        let only = self.named_stacks()?;
        ensure!(
            only.as_ref()
                .is_none_or(|only| planned.stacks.iter().any(|stack| only.contains(&stack.name))),
            "this plan has none of the named stacks"
        );
        let plans = plans.narrowed(repo, &planned, &PlanFilter { only, ..run.filter.clone() })?;
        let (commit, store) = (&origin.commit, Store::open(repo).await?);
        locks::release_merged(job, &store, commit).await?;
        let approvals = self.without_authors(approvals, &plans, &store, commit).await?;
        let subject = Subject {
            commit,
            before: commit,
            pull_request: origin.pull_request.or(job.trigger.pull_number()),
            source: Source::Recovery,
        };
        let recorder = Recorder::new(job, repo, &store, subject);
        // A run by hand plans every stack, and is meant for those that have changes, if any has.
        let plans_were_chosen =
            origin.pull_request.is_some() || !planned.stacks.iter().any(report::Stack::has_changes);
        let approvals = ApprovalSource::Fingerprint {
            client: &job.client,
            votes: approvals,
            answers: Mutex::default(),
        };
        let (mut report, if_the_job_fails) =
            run.apply(&recorder, &plans, approvals, plans_were_chosen).await?;
        recorder.conclude(&mut report).await;
        let (pull_request, run_url) = (job.trigger.pull_number(), job.workflow.run_url.clone());
        report.origin = Some(Origin { pull_request, run_url, ..origin.clone() });
        let stacks = plans.with_work().cloned().collect();
        Ok(Pass {
            report,
            what: "A recovery plan".to_owned(),
            subject: format!("{fingerprint}-{}", plan_run.id),
            also_on: Vec::new(),
            rollout: Some(RolloutState {
                store,
                source: Source::Recovery,
                stacks,
                if_the_job_fails,
            }),
        })
    }

    /// The plan may show harm that nobody saw before the merge, so the authors of the merges that it
    /// carries cannot approve it, wherever they ask.
    async fn without_authors(
        &self,
        mut approvals: Vec<Vote>,
        plans: &SavedPlans,
        store: &Store,
        commit: &str,
    ) -> Result<Vec<Vote>> {
        let rules = &self.repo.config.gate.approval;
        let needs_approval = |stack: &Stack| {
            let bundle = plans.bundle_of(&stack.name);
            bundle.is_some_and(|bundle| bundle.report.verdict == Verdict::NeedsApproval)
        };
        let mut stacks = self.repo.stacks().all()?;
        stacks.retain(needs_approval);
        if rules.allow_author || stacks.is_empty() {
            return Ok(approvals);
        }
        let mut carried = BTreeSet::new();
        for stack in overview::read(self.repo, store, &stacks, commit, false).await?.stacks {
            let proposed = stack.last_attempt.filter(|last| last.outcome == Progress::Proposed);
            carried.extend(proposed.and_then(|attempt| attempt.pull_request));
            carried.extend(stack.not_live.iter().filter_map(|merge| merge.pull_request));
        }
        for number in carried {
            let author = self.job.client.pull_request(number).await?.user;
            let Some(author) = author.map(|user| user.login) else { continue };
            let count = approvals.len();
            approvals.retain(|approval| !approval.login.eq_ignore_ascii_case(&author));
            ensure!(
                approvals.len() == count || approvals.len() >= rules.general.count as usize,
                "this plan needs approval and has the changes of pull request {number}, so its author {} cannot apply it. Another approver must do so",
                code(&author)
            );
        }
        Ok(approvals)
    }

    /// The approvers who have commented this command on the pull request.
    async fn approvals_in_comments(&self, asking: &CommentEvent) -> Result<Vec<Vote>> {
        let (client, rules) = (&self.job.client, &self.repo.config.gate.approval);
        let pull = client.pull_request(asking.pull).await?;
        ensure!(pull.is_merged(), "this pull request is not merged. Merge it to apply its plan");
        let (mut approvals, mut votes) =
            (Approvals::new(client, rules, Some(&pull)), Vec::<Vote>::new());
        let (approvers, mut general) = (approvals.anyone_who_approves(), 0);
        for comment in client.comments(asking.pull).await? {
            let is_same_command = Command::parse(&comment.body) == asking.command;
            let Some(vote) =
                approvals.vote_with_codes(&comment, Vec::new()).filter(|_| is_same_command)
            else {
                continue;
            };
            match approvals.objection_among(&vote, Statement::Comment(&comment), &approvers).await?
            {
                Some(refusal) => {
                    ensure!(comment.id != asking.comment.id, "{}", refusal.trim_end_matches('.'))
                }
                None if votes.iter().any(|earlier| earlier.login == vote.login) => {}
                None => {
                    general += u32::from(approvals.is_among(&vote.login, &approvers[0]).await?);
                    votes.push(vote);
                }
            }
        }
        let asker = asking.comment.user.as_ref();
        ensure!(
            asker.is_some_and(|user| votes.iter().any(|vote| vote.login == user.login)),
            "the comment with the command was deleted or edited. Post a new comment"
        );
        ensure!(
            general >= rules.general.count,
            "only {general} of the {} required approvers have commented `/plangate apply` with this fingerprint",
            rules.general.count
        );
        Ok(votes)
    }

    /// Whoever asked for the plan counts as its author.
    async fn approval_by_dispatch(
        &self,
        found: &FoundPlan,
        plans: &SavedPlans,
    ) -> Result<Vec<Vote>> {
        let rules = &self.repo.config.gate.approval;
        let sender = match self.job.trigger {
            Trigger::Dispatch { sender, .. } => sender.as_ref(),
            _ => None,
        };
        let sender = sender.filter(|sender| !sender.is_bot());
        let sender = sender.context("only a person can apply a recovery plan")?;
        let mut approvals = Approvals::new(&self.job.client, rules, None);
        let general = &approvals.anyone_who_approves()[..1];
        if let Some(refusal) = approvals.refusal_for_user(&sender.login, general).await? {
            bail!("{}", refusal.trim_end_matches('.'));
        }
        let mut bundles = plans.bundles.iter().flat_map(|(_, bundle)| bundle);
        if !bundles.any(|bundle| bundle.report.verdict == Verdict::NeedsApproval) {
            return Ok(Vec::new());
        }
        let is_author = found.run.actor.as_ref().is_none_or(|actor| actor.id == sender.id);
        ensure!(
            rules.allow_author || !is_author,
            "this plan needs approval, so the person who asked for the plan cannot apply it. Another approver must run the workflow"
        );
        ensure!(
            rules.general.count == 1,
            "this plan needs {} approvers, and a manual workflow run counts as only one. Comment `/plangate plan` on a merged pull request instead",
            rules.general.count
        );
        let login = sender.login.clone();
        Ok(vec![Vote { login, url: None, codes: Vec::new(), by_bot: false, by_author: false }])
    }

    /// The newest recovery plan with this fingerprint, from a trusted run on the default branch.
    async fn find_plan(&self) -> Result<FoundPlan> {
        let Job { client, workflow, .. } = self.job;
        let (workflows, branch) = (self.repo.trusted_workflows()?, workflow.default_branch());
        let mut listed = client.artifacts_named(artifacts::RECOVERY).await?;
        listed.retain(|artifact| artifact.may_be_from_branch(branch));
        listed.sort_by_key(|artifact| Reverse(artifact.id));
        listed.truncate(MAX_PLANS_SEARCHED);
        // The name goes into a URL, and a person can type anything into the workflow's form.
        if self.fingerprint.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let follow_ups =
                client.artifacts_named(&artifacts::of_follow_ups(self.fingerprint)).await?;
            listed.splice(
                ..0,
                follow_ups.into_iter().filter(|artifact| artifact.may_be_from_branch(branch)),
            );
        }
        for artifact in &listed {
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
                return Ok(FoundPlan { run, origin, report, artifact });
            }
        }
        bail!(
            "no recent recovery plan has this fingerprint, or the plan has expired. Ask for a new recovery plan"
        )
    }

    /// The artifact's report is not sealed, so the fingerprint is checked against the bundles too.
    fn sealed_plans(&self, FoundPlan { artifact, origin, .. }: &FoundPlan) -> Result<SavedPlans> {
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
