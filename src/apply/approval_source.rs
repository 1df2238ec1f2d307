//! Who has approved a plan. Approvals are counted against the saved plan itself, never against a
//! report.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use tokio::sync::{Mutex, OnceCell};

use crate::bundle::Bundle;
use crate::github::{Client, Comment, PullRequest};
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
        comments: &'a [Comment],
        /// The approval codes of the plan run's report.
        codes: BTreeSet<String>,
    },
    /// The pull requests that one push from the merge queue has merged.
    Queue { job: &'a Job<'a>, pulls: &'a [PullRequest], approved: OnceCell<Vec<report::Stack>> },
    /// The people who asked to apply a recovery plan by its fingerprint.
    Fingerprint(Vec<Approval>),
}

impl ApprovalSource<'_> {
    /// `stack` was derived just now from the plan in `bundle`.
    pub async fn count(
        &self,
        mut stack: report::Stack,
        bundle: &Bundle,
        repo: &Repo<'_>,
    ) -> Result<report::Stack> {
        let approvers = &repo.config.gate.approvers;
        match self {
            Self::Codes(codes) => {
                let is_given = codes.iter().any(|code| {
                    stack.approval_code.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(code))
                });
                stack
                    .approvals
                    .extend(is_given.then(|| Approval { by: "--approve".to_owned(), url: None }));
            }
            Self::Comments { client, pull, answers, comments, codes } => {
                let mut report = Report::new(Question::Apply, vec![stack]);
                let (mut answers, mut approvals) =
                    (answers.lock().await, Approvals::new(client, approvers, Some(pull)));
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
                stack.approvals_needed = Some(approvers.count);
                carry::carry_approvals(&mut stack, approved.get_or_try_init(load).await?);
            }
            Self::Fingerprint(approvals) => {
                ensure!(
                    stack.fingerprint == bundle.report.fingerprint,
                    "the saved plan does not have the fingerprint that was shown for it"
                );
                // A finding that has come up since the plan was shown has no approval.
                let covered = |stack: &report::Stack| {
                    stack.approval_covers.clone().unwrap_or_default().in_repository
                };
                if covered(&stack).is_subset(&covered(&bundle.report)) {
                    stack.approvals = approvals.clone();
                }
                stack.approvals_needed = Some(approvers.count);
            }
        }
        stack.decide();
        Ok(stack)
    }
}
