//! Answers `/plangate help`, and a comment that was meant as a command.

use anyhow::{Context, Result};

use super::apply_conditions;
use super::approvals::Approvals;
use super::job::Job;
use crate::github::{Comment, PullRequest};
use crate::policy::help::{self, HOW_TO_WRITE, Place, Situation};
use crate::record::Store;
use crate::render::markdown;
use crate::repo::Repo;
use crate::report::Report;

/// `report` is the pull request's, if its approvals could be counted. `start` comes before the usual text.
pub async fn reply(
    job: &Job<'_>,
    repo: &Repo<'_>,
    pull: &PullRequest,
    report: Option<&Report>,
    comment: &Comment,
    start: &str,
) -> Result<()> {
    let entries = help::entries(situation(job, repo, pull, report, comment).await?);
    let (marker, body) = markdown::help(
        comment.id,
        comment.html_url.as_deref(),
        &format!("{start}{HOW_TO_WRITE}"),
        &entries,
    );
    job.client
        .comment_once(pull.number, &marker, &body)
        .await
        .context("cannot reply to the command")
}

async fn situation(
    job: &Job<'_>,
    repo: &Repo<'_>,
    pull: &PullRequest,
    report: Option<&Report>,
    comment: &Comment,
) -> Result<Situation> {
    let (client, gate) = (&job.client, &repo.config.gate);
    let mut approvals = Approvals::new(client, &gate.approval, Some(pull));
    let codes = Vec::from_iter(report.iter().flat_map(|report| report.approval_codes()));
    let vote = approvals.vote_with_codes(comment, codes).context("the comment has no writer")?;
    let as_approver = vote.why_not_counted(&gate.approval).map(str::to_owned);
    let mut situation = Situation {
        place: if pull.is_open() {
            Place::Open
        } else if pull.is_merged() {
            Place::Merged
        } else {
            Place::Closed
        },
        can_write: client.can_write(&vote.login).await?,
        why_no_approval: Some("Nothing needs approval now.".to_owned()),
        why_no_apply: Some(
            "Merging applies the plans, since `apply.when` is `after-merge`.".to_owned(),
        ),
        why_no_recovery: as_approver.clone(),
        holds_a_lock: false,
    };
    if let Some(report) = report.filter(|_| !vote.codes.is_empty()) {
        let approvers = approvals.approvers_of(report, &vote);
        situation.why_no_approval =
            as_approver.or(approvals.refusal_for_user(&vote.login, &approvers).await?);
    }
    if pull.is_merged() && situation.why_no_recovery.is_none() {
        situation.why_no_recovery =
            approvals.refusal_for_user(&vote.login, &approvals.anyone_who_approves()).await?;
    }
    if gate.applies_before_merge() && !pull.has_landed() {
        let store = Store::open(repo).await?;
        situation.holds_a_lock =
            store.record().entries.values().any(|entry| entry.is_locked_by(pull.number));
        situation.why_no_apply =
            match apply_conditions::require(job, repo, pull.number, comment).await {
                Ok(_) if repo.workflows()?.apply_only_merged => {
                    Some("The workflows need `plangate init --update` first.".to_owned())
                }
                Ok(cleared) => {
                    (!cleared.report.awaits_apply()).then(|| "Nothing is left to apply.".to_owned())
                }
                Err(error) => Some(as_sentence(&format!("{error:#}"))),
            };
    }
    Ok(situation)
}

fn as_sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
