//! What must hold before an open pull request is applied. GitHub's rules for an environment admit any
//! comment's job, so nothing else stands between unmerged code and the login that can write.
//!
//! Nothing here runs or checks out the pull request's code.

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::approvals::Approvals;
use super::job::Job;
use super::status::{self, GateStatus};
use super::{artifacts, before_merge, replies, reports, review_conditions};
use crate::bundle::Artifact;
use crate::github::{Comment, PastStatus, PullRequest};
use crate::repo::{Repo, coverage};
use crate::report::prose::{code, listed};
use crate::report::{Report, Verdict};

pub const ONLY_AFTER_MERGE: &str = "this pull request is not merged. Merge it to apply its plan";

pub const LEFT_TO_MERGE: &str = "this pull request changes a stack's environment, `env` or `approval`, or the engine's program, and only the default branch may decide those. Merge it, which applies its plans";

const PLAN_IT_AGAIN: &str =
    "Comment `/plangate plan`, unless plangate's comment asks you to update the branch";

const NEWER_PLAN: &str =
    "the current plan was published after this command was given. Read it, and post a new command";

/// A pull request that may be applied.
pub struct Cleared {
    pub pull: PullRequest,
    /// Who has asked for the apply.
    pub by: String,
    /// The plan run's report, with its approvals and with what is applied already.
    pub report: Report,
    pub artifact: Artifact,
}

/// `repo` has the default branch's latest policy, and `comment` is the one that asks.
pub async fn require(
    job: &Job<'_>,
    repo: &Repo<'_>,
    number: u64,
    comment: &Comment,
) -> Result<Cleared> {
    let client = &job.client;
    ensure!(repo.config.gate.applies_before_merge(), ONLY_AFTER_MERGE);
    let by = replies::require_writer(client, comment, "applying").await?;
    let comments = client.comments(number).await?;
    ensure!(
        comments.iter().any(|one| one.id == comment.id),
        "the comment with the command was deleted"
    );
    let pull = client.pull_request(number).await?;
    require_open_and_own(&pull)?;

    let statuses = client.own_statuses(&pull.head.sha).await?;
    let (latest, first_status) = require_published_plan(&statuses, comment.created_at)?;
    review_conditions::require(client, repo, &pull, first_status).await?;

    let run =
        artifacts::plan_run(client, &pull, &latest.status, &repo.trusted_workflows()?).await?;
    let (artifact, origin) =
        (artifacts::plans_for_run(job, &run).await?, job.workflow.origin_of(&pull));
    // Re-running one job of a matrix replaces its plans, with no status that says so beforehand.
    let uploaded = client.last_upload(&run, artifacts::REPORT).await?;
    ensure!(uploaded.is_some_and(|time| Some(time) <= comment.created_at), NEWER_PLAN);
    let mut report = reports::merge(artifact.reports()?, "the plan run's artifact", &origin)?;
    report.confirm_deferrals();
    coverage::require_current_policy(repo, &report)?;
    before_merge::add_to_report(job, repo, &[number], &mut report).await?;
    Approvals::new(client, &repo.config.gate.approval, Some(&pull))
        .count(&comments, &mut report)
        .await?;
    ensure!(!report.is_left_to_merge(), LEFT_TO_MERGE);
    require_pass(&report)?;
    Ok(Cleared { pull, by, report, artifact })
}

fn require_open_and_own(pull: &PullRequest) -> Result<()> {
    ensure!(pull.is_open(), "the pull request is closed");
    ensure!(
        !pull.is_from_fork(),
        "this pull request comes from a fork. A maintainer must review its code, and push it to a branch of this repository"
    );
    ensure!(!pull.is_draft, "this pull request is a draft. Mark it as ready for review first");
    ensure!(
        pull.targets_default_branch(),
        "this pull request targets {}, and only one that targets the default branch can be applied",
        code(&pull.base.name)
    );
    Ok(())
}

/// `statuses` are newest first. Returns the latest one, and the time of the first.
fn require_published_plan(
    statuses: &[PastStatus],
    asked_at: Option<Timestamp>,
) -> Result<(&PastStatus, Timestamp)> {
    let (latest, first) = statuses
        .first()
        .zip(statuses.last())
        .context("the latest commit has no plan yet. Wait for plangate's comment, and ask again")?;
    match GateStatus::read(&latest.status) {
        GateStatus::Passed
        | GateStatus::Approved
        | GateStatus::AwaitsApply
        | GateStatus::Blocked => {}
        GateStatus::Planning => {
            bail!("the plan is still running. Read it when it is done, and ask again")
        }
        GateStatus::PlanFailed => bail!("the last plan run failed. Fix the error, and plan again"),
        GateStatus::Stale => bail!("the plan is stale. {PLAN_IT_AGAIN}"),
        GateStatus::Locked => bail!(status::why_locked(&latest.status)),
    }
    // A job can wait for a long time, or be run again, and then meets a plan that nobody asked to apply.
    let of_this_plan =
        statuses.iter().take_while(|one| GateStatus::read(&one.status) != GateStatus::Planning);
    ensure!(
        of_this_plan.last().is_some_and(|published| Some(published.created_at) <= asked_at),
        NEWER_PLAN
    );
    Ok((latest, first.created_at))
}

fn require_pass(report: &Report) -> Result<()> {
    let with_verdict = report.stacks.iter().filter(|stack| stack.verdict == report.verdict);
    let stacks = listed(&Vec::from_iter(with_verdict.map(|stack| code(&stack.name))), 5);
    match (report.verdict, report.lock_holders().first()) {
        (Verdict::Pass, _) => Ok(()),
        (_, Some(holder)) => bail!(
            "pull request {holder} holds the lock on a stack that this one affects. Wait until it is merged or unlocked, and then update this branch"
        ),
        (Verdict::NeedsApproval, _) => {
            bail!(
                "the plan of {stacks} still needs approval. plangate's comment says how to give it"
            )
        }
        (Verdict::Denied, _) => bail!("the plan of {stacks} is denied by policy"),
        (Verdict::Stale, _) => bail!("the plan of {stacks} is stale. {PLAN_IT_AGAIN}"),
        (Verdict::Drifted | Verdict::Error, _) => {
            bail!("the last plan run failed. Fix the error, and plan again")
        }
    }
}
