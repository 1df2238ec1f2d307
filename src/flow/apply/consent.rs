//! Who has agreed to a plan. It is counted against the saved plan itself, never against a report.

use anyhow::{Result, ensure};

use crate::bundle::Bundle;
use crate::flow::approvals::Approvals;
use crate::github::{Client, Comment, PullRequest};
use crate::policy::approval::Approvers;
use crate::report::{self, Approval, Question, Report};

pub enum Consent<'a> {
    /// From `--approve`.
    Codes(&'a [String]),
    Comments(&'a Client, &'a PullRequest, &'a [Comment]),
    /// These people named the fingerprint of a recovery plan.
    Fingerprint(Vec<Approval>),
}

impl Consent<'_> {
    /// `stack` was derived just now from the plan in `bundle`.
    pub async fn count(
        &self,
        mut stack: report::Stack,
        bundle: &Bundle,
        approvers: &Approvers,
    ) -> Result<report::Stack> {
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
