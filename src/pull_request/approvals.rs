//! Reads the approvals among a pull request's comments and reviews, and counts them.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};

use super::membership::{self, Membership};
use super::on_show;
use crate::github::{Client, Comment, PullRequest, Review, ReviewState};
use crate::policy::approval::{self, Vote};
use crate::policy::approvers::{ApprovalRules, Reviews};
use crate::policy::command::Command;
use crate::report::{People, Report, Stack};

const EDITED: &str = "The comment was edited, and anyone with write access can edit any comment. Post a new comment.";
const REVIEW_EDITED: &str =
    "The review was edited, and anyone with write access can edit any review. Give a new review.";
const TAKEN_BACK: &str = "It was dismissed, or you have asked for changes since. Approve again.";

pub struct Approvals<'a> {
    client: &'a Client,
    rules: &'a ApprovalRules,
    pull: Option<&'a PullRequest>,
    pub answers: Answers,
}

/// What GitHub has said so far, so that it is asked only once.
#[derive(Clone, Default)]
pub struct Answers {
    membership: Membership,
    /// Whether each comment or review was edited, by whether it is a review and by its id.
    edits: HashMap<(bool, u64), bool>,
    reviews: Option<Vec<Review>>,
    dismissed_approvals: Option<Vec<u64>>,
    /// The codes that were on show for each review, by its id.
    on_show: HashMap<u64, Vec<String>>,
}

/// Where a person has said something.
#[derive(Clone, Copy)]
pub enum Statement<'s> {
    Comment(&'s Comment),
    Review(&'s Review),
}

impl<'s> Statement<'s> {
    pub fn comment(self) -> &'s Comment {
        match self {
            Self::Comment(comment) => comment,
            Self::Review(review) => &review.comment,
        }
    }
}

impl<'a> Approvals<'a> {
    pub fn new(
        client: &'a Client,
        rules: &'a ApprovalRules,
        pull: Option<&'a PullRequest>,
    ) -> Self {
        Self { client, rules, pull, answers: Answers::default() }
    }

    /// Counts the valid approvals among `comments` and the reviews, and updates the report's verdict.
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
        let needs_approval = !report.approval_codes().is_empty();
        let reviews = if needs_approval { self.reviews().await? } else { Vec::new() };
        let statements =
            comments.iter().map(Statement::Comment).chain(reviews.iter().map(Statement::Review));
        let mut votes = Vec::new();
        for statement in statements {
            if let Some(vote) = self.vote(statement, codes).filter(|vote| vote.is_for(report))
                && self.objection(&vote, statement, report).await?.is_none()
            {
                votes.push(vote);
            }
        }
        for review in reviews.iter().filter(|review| review.stands(&reviews)) {
            votes.extend(self.vote_without_code(review, codes).await?);
        }
        self.count_votes(&votes, report).await
    }

    /// The votes must be unedited, and not taken back.
    pub async fn count_votes(&mut self, votes: &[Vote], report: &mut Report) -> Result<()> {
        let mut admitted = HashSet::new();
        for vote in votes.iter().filter(|vote| vote.why_not_counted(self.rules).is_none()) {
            for people in self.approvers_of(report, vote) {
                if self.is_among(&vote.login, &people).await? {
                    admitted.insert((vote.login.clone(), people));
                }
            }
        }
        let is_among =
            |vote: &Vote, people: &People| admitted.contains(&(vote.login.clone(), people.clone()));
        approval::count(report, votes, self.rules, is_among);
        Ok(())
    }

    /// Returns `None` if the statement has no `/plangate approve`, or its writer's account was deleted.
    pub fn vote(&self, statement: Statement, codes: &BTreeSet<String>) -> Option<Vote> {
        let comment = statement.comment();
        let Command::Approve(given) = Command::parse(&comment.body)? else { return None };
        self.vote_with_codes(comment, approval::with_codes_of_stacks(&given, codes))
    }

    /// What an approving review stands for under `reviews: any`. Its text does not matter.
    pub async fn vote_without_code(
        &mut self,
        review: &Review,
        codes: &BTreeSet<String>,
    ) -> Result<Option<Vote>> {
        if self.rules.reviews != Reviews::Any || review.state != ReviewState::Approved {
            return Ok(None);
        }
        let id = review.comment.id;
        if !self.answers.on_show.contains_key(&id) {
            let shown = on_show::codes_at(self.client, review, codes).await;
            let shown = shown.context("cannot tell which findings a review was given for")?;
            self.answers.on_show.insert(id, Vec::from_iter(shown));
        }
        Ok(self.vote_with_codes(&review.comment, self.answers.on_show[&id].clone()))
    }

    pub fn vote_with_codes(&self, comment: &Comment, codes: Vec<String>) -> Option<Vote> {
        let user = comment.user.as_ref()?;
        let author = self.pull.and_then(|pull| pull.user.as_ref());
        Some(Vote {
            login: user.login.clone(),
            url: comment.html_url.clone(),
            codes,
            by_bot: user.is_bot(),
            by_author: author.is_some_and(|author| author.id == user.id),
        })
    }

    /// Returns why this vote does not count in the report.
    pub async fn objection(
        &mut self,
        vote: &Vote,
        statement: Statement<'_>,
        report: &Report,
    ) -> Result<Option<String>> {
        let mut approvers = self.approvers_of(report, vote);
        if approvers.is_empty() {
            approvers = self.anyone_who_approves();
        }
        if let Some(objection) = self.objection_among(vote, statement, &approvers).await? {
            return Ok(Some(objection));
        }
        let reviews = self.reviews().await?;
        let stands = match statement {
            Statement::Review(review) => review.stands(&reviews),
            Statement::Comment(comment) => !self.is_taken_back(comment, &reviews).await?,
        };
        Ok((!stands).then(|| TAKEN_BACK.to_owned()))
    }

    /// Whether the comment's writer has asked for changes since. Dismissing that review does not bring the
    /// approval back. A dismissed approval takes nothing back, since any push can dismiss one.
    async fn is_taken_back(&mut self, comment: &Comment, reviews: &[Review]) -> Result<bool> {
        let is_later = |review: &&Review| {
            review.is_by_writer_of(comment) && review.submitted_at >= comment.created_at
        };
        for review in reviews.iter().filter(is_later) {
            let asked_for_changes = match review.state {
                ReviewState::Dismissed => !self.had_approved(review).await?,
                state => state == ReviewState::ChangesRequested,
            };
            if asked_for_changes {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn had_approved(&mut self, dismissed: &Review) -> Result<bool> {
        if let (None, Some(pull)) = (&self.answers.dismissed_approvals, self.pull) {
            let ids = self.client.dismissed_approvals(pull.number).await;
            self.answers.dismissed_approvals =
                Some(ids.context("cannot tell what a dismissed review said")?);
        }
        Ok(self.answers.dismissed_approvals.iter().flatten().any(|id| *id == dismissed.comment.id))
    }

    /// Returns why this vote does not count for any of these approvers, whichever codes it has.
    pub async fn objection_among(
        &mut self,
        vote: &Vote,
        statement: Statement<'_>,
        approvers: &[People],
    ) -> Result<Option<String>> {
        if let Some(objection) = vote.why_not_counted(self.rules) {
            return Ok(Some(objection.to_owned()));
        }
        if let Some(refusal) = self.refusal_for_user(&vote.login, approvers).await? {
            return Ok(Some(refusal));
        }
        let key = (matches!(statement, Statement::Review(_)), statement.comment().id);
        if !self.answers.edits.contains_key(&key) {
            let was_edited = match statement {
                Statement::Comment(comment) => self.client.was_edited(comment).await,
                Statement::Review(review) => self.client.was_review_edited(review).await,
            };
            let was_edited = was_edited.context("cannot tell whether an approval was edited")?;
            self.answers.edits.insert(key, was_edited);
        }
        Ok(self.answers.edits[&key].then(|| if key.0 { REVIEW_EDITED } else { EDITED }.to_owned()))
    }

    /// Returns `None` if the user is among one of these approvers.
    pub async fn refusal_for_user(
        &mut self,
        login: &str,
        approvers: &[People],
    ) -> Result<Option<String>> {
        for people in approvers {
            if self.is_among(login, people).await? {
                return Ok(None);
            }
        }
        Ok(Some(membership::refusal(approvers)))
    }

    pub async fn is_among(&mut self, login: &str, people: &People) -> Result<bool> {
        self.answers.membership.is_among(self.client, login, people).await
    }

    /// The people of each `approval`, the top-level one first. `codeowners` stands for every owner.
    pub fn anyone_who_approves(&self) -> Vec<People> {
        let (owners, mut seen) = (self.rules.code_owners.everyone(), HashSet::new());
        let all = self.rules.all().map(|approvers| approvers.requirement(None, &owners).people);
        all.filter(|people| seen.insert(people.clone())).collect()
    }

    /// The people whom the stacks that this vote is for need.
    pub fn approvers_of(&self, report: &Report, vote: &Vote) -> Vec<People> {
        let of_stack = |stack: &Stack| {
            let own = stack.requirements.iter().filter(|one| one.asked_by.is_some());
            let general = self.rules.general_requirement(stack).people;
            Vec::from_iter(own.map(|one| one.people.clone()).chain([general]))
        };
        let stacks = report.stacks.iter().filter(|stack| vote.approves(stack));
        Vec::from_iter(BTreeSet::from_iter(stacks.flat_map(of_stack)))
    }

    pub async fn reviews(&mut self) -> Result<Vec<Review>> {
        if let (None, Some(pull)) = (&self.answers.reviews, self.pull) {
            let reviews = self.client.reviews(pull.number).await;
            self.answers.reviews = Some(reviews.context("cannot read the reviews")?);
        }
        Ok(self.answers.reviews.clone().unwrap_or_default())
    }
}
