//! Who has agreed to a plan. It is counted against the saved plan itself, never against a report.

use anyhow::{Result, ensure};
use tokio::sync::OnceCell;

use crate::bundle::Bundle;
use crate::flow::approvals::Approvals;
use crate::flow::carried;
use crate::flow::project::Project;
use crate::github::{Client, Comment, Event, PullRequest};
use crate::policy::carry;
use crate::report::{self, Approval, Question, Report};

pub enum Consent<'a> {
    /// From `--approve`.
    Codes(&'a [String]),
    Comments(&'a Client, &'a PullRequest, &'a [Comment]),
    /// Those of the pull requests that a merge from the queue has in it.
    Carried {
        client: &'a Client,
        event: &'a Event,
        pulls: &'a [PullRequest],
        approved: OnceCell<Vec<report::Stack>>,
    },
    /// These people named the fingerprint of a recovery plan.
    Fingerprint(Vec<Approval>),
}

impl Consent<'_> {
    /// `stack` was derived just now from the plan in `bundle`.
    pub async fn count(
        &self,
        mut stack: report::Stack,
        bundle: &Bundle,
        project: &Project<'_>,
    ) -> Result<report::Stack> {
        let approvers = &project.config.gate.approvers;
        match self {
            Self::Codes(codes) => {
                let is_given = codes.iter().any(|code| {
                    stack.approval_code.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(code))
                });
                stack
                    .approvals
                    .extend(is_given.then(|| Approval { by: "--approve".to_owned(), url: None }));
            }
            Self::Comments(client, pull, comments) => {
                let mut report = Report::new(Question::Apply, vec![stack]);
                Approvals::new(client, approvers, Some(pull)).count(comments, &mut report).await?;
                stack = report.stacks.remove(0);
            }
            Self::Carried { .. } if stack.approval_code.is_none() => {}
            Self::Carried { client, event, pulls, approved } => {
                // The plan may also have what was ahead in the queue, and is applied by now.
                let load = async || {
                    let earlier = carried::lately_merged(client, event.default_branch()).await?;
                    carried::approved_stacks(
                        client,
                        event,
                        project,
                        &[pulls, &earlier[..]].concat(),
                    )
                    .await
                };
                stack.approvals_needed = Some(approvers.count);
                carry::onto(&mut stack, approved.get_or_try_init(load).await?);
            }
            Self::Fingerprint(approvals) => {
                ensure!(
                    stack.fingerprint == bundle.report.fingerprint,
                    "the saved plan does not have the fingerprint that was shown for it"
                );
                (stack.approvals, stack.approvals_needed) =
                    (approvals.clone(), Some(approvers.count));
            }
        }
        stack.decide();
        Ok(stack)
    }
}
