//! Reads the approvals among a pull request's comments, and asks GitHub who may give one.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use crate::github::{Client, Comment, PullRequest};
use crate::policy::approval::{self, Approver, Approvers, Vote};
use crate::policy::command::Command;
use crate::report::Report;
use crate::report::prose::code;

const EDITED: &str = "The comment was edited, and anyone with write access can edit any comment. Post a new comment.";

pub struct Approvals<'a> {
    client: &'a Client,
    approvers: &'a Approvers,
    pull: Option<&'a PullRequest>,
    pub answers: Answers,
}

/// What GitHub has said so far, so that it is asked only once.
#[derive(Clone, Default)]
pub struct Answers {
    /// The result of `refusal_for_user` for each login.
    refusals: HashMap<String, Option<String>>,
    /// Whether each comment was edited, by its id.
    edits: HashMap<u64, bool>,
}

impl<'a> Approvals<'a> {
    pub fn new(
        client: &'a Client,
        approvers: &'a Approvers,
        pull: Option<&'a PullRequest>,
    ) -> Self {
        Self { client, approvers, pull, answers: Answers::default() }
    }

    /// Counts the valid approvals among `comments`, and updates the report's verdict.
    pub async fn count(&mut self, comments: &[Comment], report: &mut Report) -> Result<()> {
        self.count_in_part(comments, &report.approval_codes(), report).await
    }

    /// Counts for some of the stacks of a plan run, in which the stacks had these `codes`.
    pub async fn count_in_part(
        &mut self,
        comments: &[Comment],
        codes: &BTreeSet<String>,
        report: &mut Report,
    ) -> Result<()> {
        let mut counting = Vec::new();
        let spelt_out =
            |vote: Vote| Vote { codes: approval::with_codes_of_stacks(&vote.codes, codes), ..vote };
        for comment in comments {
            if let Some(vote) = self.vote(comment).map(spelt_out).filter(|vote| vote.is_for(report))
                && self.refusal(&vote, comment).await?.is_none()
            {
                counting.push(vote);
            }
        }
        approval::count(report, &counting, self.approvers);
        Ok(())
    }

    /// Returns `None` if the comment is not an approval, or its author's account was deleted.
    pub fn vote(&self, comment: &Comment) -> Option<Vote> {
        if let Some(Command::Approve(codes)) = Command::parse(&comment.body) {
            self.vote_with_codes(comment, codes)
        } else {
            None
        }
    }

    pub fn vote_with_codes(&self, comment: &Comment, codes: Vec<String>) -> Option<Vote> {
        let user = comment.user.as_ref()?;
        Some(Vote {
            login: user.login.clone(),
            url: comment.html_url.clone(),
            codes,
            by_bot: user.is_bot(),
            by_author: self
                .pull
                .and_then(|pull| pull.user.as_ref())
                .is_some_and(|author| author.id == user.id),
        })
    }

    /// Returns why this vote does not count, whichever codes it has.
    pub async fn refusal(&mut self, vote: &Vote, comment: &Comment) -> Result<Option<String>> {
        if let Some(objection) = vote.why_not_counted(self.approvers) {
            return Ok(Some(objection.to_owned()));
        }
        if !self.answers.refusals.contains_key(&vote.login) {
            let refusal = self.refusal_for_user(&vote.login).await.with_context(|| {
                format!("cannot tell whether {} may approve", code(&vote.login))
            })?;
            self.answers.refusals.insert(vote.login.clone(), refusal);
        }
        if let Some(refusal) = &self.answers.refusals[&vote.login] {
            return Ok(Some(refusal.clone()));
        }
        if !self.answers.edits.contains_key(&comment.id) {
            let was_edited = self.client.was_edited(comment).await;
            self.answers.edits.insert(
                comment.id,
                was_edited.context("cannot tell whether an approval was edited")?,
            );
        }
        Ok(self.answers.edits[&comment.id].then(|| EDITED.to_owned()))
    }

    /// Returns why this user is not allowed to approve, or `None` if they are.
    pub async fn refusal_for_user(&self, login: &str) -> Result<Option<String>> {
        let from = &self.approvers.from;
        if from.is_empty() {
            let refusal = "Approving needs write access to this repository.";
            return Ok((!self.client.can_write(login).await?).then(|| refusal.to_owned()));
        }
        if from.iter().any(
            |approver| matches!(approver, Approver::User(name) if name.eq_ignore_ascii_case(login)),
        ) {
            return Ok(None);
        }
        let mut refusal = "Only the users and teams in `approval.from` can approve.";
        for approver in from {
            let Approver::Team { organization, slug } = approver else { continue };
            if self.client.is_in_team(organization, slug, login).await? {
                return Ok(None);
            }
            refusal = "Only the users and teams in `approval.from` can approve. If you are in one of those teams, plangate's token cannot see your membership, because `GITHUB_TOKEN` cannot read teams. Ask a maintainer to set the Action's input `token` to the token of a GitHub App with the permission Members: read.";
        }
        Ok(Some(refusal.to_owned()))
    }
}
