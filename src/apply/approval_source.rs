//! Who has approved a plan. Approvals are counted against the saved plan itself, never against a
//! report.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use tokio::sync::{Mutex, OnceCell};

use super::saved_plans::SavedPlans;
use crate::bundle::Bundle;
use crate::github::{Client, Comment, PullRequest};
use crate::policy::approval::{self, Vote};
use crate::policy::carry;
use crate::pull_request::approvals::{Answers, Approvals};
use crate::pull_request::job::Job;
use crate::pull_request::queue_approvals;
use crate::repo::Repo;
use crate::report::{self, Approval, Question, Report};

pub enum ApprovalSource<'a> {
    /// The values of `--approve`.
    Codes(&'a [String]),
    Comments {
        client: &'a Client,
        pull: &'a PullRequest,
        /// The stacks share these, so that a hundred stacks cost no more requests than one.
        answers: Mutex<Answers>,
        comments: Vec<Comment>,
        /// The approval codes of the plan run's report.
        codes: BTreeSet<String>,
    },
    /// The pull requests that one push from the merge queue has merged.
    Queue { job: &'a Job<'a>, pulls: &'a [PullRequest], approved: OnceCell<Vec<report::Stack>> },
    /// The people who asked to apply a recovery plan by its fingerprint.
    Fingerprint { client: &'a Client, votes: Vec<Vote>, answers: Mutex<Answers> },
}

impl<'a> ApprovalSource<'a> {
    /// The comments and the reviews of the pull request for which `plans` were made.
    pub async fn on_pull_request(
        client: &'a Client,
        pull: &'a PullRequest,
        plans: &SavedPlans,
    ) -> Result<Self> {
        let (comments, codes) = (client.comments(pull.number).await?, plans.approval_codes.clone());
        Ok(Self::Comments { client, pull, answers: Mutex::default(), comments, codes })
    }

    /// `stack` was derived just now from the plan in `bundle`.
    pub async fn count(
        &self,
        mut stack: report::Stack,
        bundle: &Bundle,
        repo: &Repo<'_>,
    ) -> Result<report::Stack> {
        let rules = &repo.config.gate.approval;
        match self {
            Self::Codes(codes) => {
                let is_given = codes.iter().any(|code| {
                    stack.approval_code.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(code))
                });
                if is_given {
                    // Whoever runs this has the credentials to apply, and no login that could be checked.
                    stack.requirements.clear();
                    stack.approvals.push(Approval { by: "--approve".to_owned(), url: None });
                }
            }
            Self::Comments { client, pull, answers, comments, codes } => {
                let mut report = Report::new(Question::Apply, vec![stack]);
                let (mut answers, mut approvals) =
                    (answers.lock().await, Approvals::new(client, rules, Some(pull)));
                approvals.answers = answers.clone();
                approvals.count_in_part(comments, codes, &mut report).await?;
                *answers = approvals.answers;
                stack = report.stacks.remove(0);
            }
            Self::Queue { .. } if stack.approval_code.is_none() => {}
            Self::Queue { job, pulls, approved } => {
                // The plan may also have changes that were ahead in the queue, and are applied by now.
                let load = async || {
                    let branch = job.workflow.default_branch();
                    let earlier = queue_approvals::recently_merged(&job.client, branch).await?;
                    queue_approvals::approved_stacks(job, repo, &[pulls, &earlier[..]].concat())
                        .await
                };
                approval::reset(&mut stack, rules);
                carry::carry_approvals(&mut stack, approved.get_or_try_init(load).await?);
            }
            Self::Fingerprint { client, votes, answers } => {
                ensure!(
                    stack.fingerprint == bundle.report.fingerprint,
                    "the saved plan does not have the fingerprint that was shown for it"
                );
                // A finding that has come up since the plan was shown has no approval.
                let covered = |stack: &report::Stack| {
                    stack.approval_covers.clone().unwrap_or_default().in_repository
                };
                let was_shown = covered(&stack).is_subset(&covered(&bundle.report));
                let codes = Vec::from_iter(stack.approval_code.clone().filter(|_| was_shown));
                let for_stack = |vote: &Vote| Vote { codes: codes.clone(), ..vote.clone() };
                let mut report = Report::new(Question::Apply, vec![stack]);
                let (mut answers, mut approvals) =
                    (answers.lock().await, Approvals::new(client, rules, None));
                approvals.answers = answers.clone();
                approvals
                    .count_votes(&Vec::from_iter(votes.iter().map(for_stack)), &mut report)
                    .await?;
                *answers = approvals.answers;
                stack = report.stacks.remove(0);
                // The record names who asked for the apply, even if nothing needed approval.
                if stack.approval_code.is_none() {
                    let approval =
                        |vote: &Vote| Approval { by: vote.login.clone(), url: vote.url.clone() };
                    stack.approvals = votes.iter().map(approval).collect();
                }
            }
        }
        stack.decide();
        Ok(stack)
    }
}
