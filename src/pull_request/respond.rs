//! `plangate publish --pr`: counts a pull request's approvals again, and answers its commands.
//!
//! GitHub keeps only one waiting run in a concurrency group, so any run may have displaced others.
//! Each run therefore counts, whatever its own comment says, and answers the commands that no run
//! has seen.

use anyhow::{Result, anyhow};

use super::apply_conditions::ONLY_AFTER_MERGE;
use super::approvals::{Approvals, Statement};
use super::job::Job;
use super::membership::TEAMS_ARE_HIDDEN;
use super::recount::{self, NothingToCount};
use super::{help, replies, rerun};
use crate::config::{Checkout, Tree};
use crate::console;
use crate::context::{CommentAction, CommentEvent, Trigger};
use crate::github::{Comment, PullRequest, Review};
use crate::policy::approval::Vote;
use crate::policy::command::Command;
use crate::policy::help::advice_for;
use crate::repo::RepoOrError;
use crate::report::prose::ended;
use crate::report::{Report, Verdict};

/// A run answers at most this many of the commands that no run has seen, the newest ones.
const MAX_UNSEEN_COMMANDS: usize = 5;

struct Responder<'a> {
    job: &'a Job<'a>,
    repo: &'a RepoOrError<'a>,
    pull: &'a PullRequest,
    counted: &'a Result<Report>,
}

/// Returns `None` when the run's own command asks for no verdict.
pub async fn run(job: &Job<'_>, repo: &RepoOrError<'_>, number: u64) -> Result<Option<Report>> {
    let event = match job.trigger {
        Trigger::Comment(event) if event.pull == number => Some(&**event),
        _ => None,
    };
    let own = event
        .filter(|event| event.action != CommentAction::Deleted && is_by_person(&event.comment))
        .and_then(|event| Some((&event.comment, event.command.as_ref()?)));
    if let Some((comment, _)) = own {
        replies::acknowledge(&job.client, comment).await;
    }
    let pull = match job.client.pull_request(number).await {
        Err(error) if !event.is_some_and(|event| event.pull_was_closed) => {
            return Err(match recount::withdraw_approval_by_number(job, repo, number).await {
                Ok(()) => error,
                Err(also) => anyhow!("{error:#}; {also:#}"),
            });
        }
        pull => pull?,
    };
    let counted = recount::publish(job, repo, &pull).await;
    let responder = Responder { job, repo, pull: &pull, counted: &counted };
    if let Some(event) = event
        && let Err(error) = responder.answer_unseen(event).await
    {
        console::note(&format!("warning: cannot answer earlier commands: {error:#}"));
    }
    if let Some((comment, command)) = own {
        match (command, responder.answer(comment, command).await?) {
            (Command::Plan { .. }, Some(refusal)) => return Err(anyhow!(refusal)),
            (Command::Plan { .. } | Command::Help, _)
            | (Command::Apply { .. } | Command::Unlock(_), None) => {
                return Ok(None);
            }
            (Command::Apply { .. } | Command::Unlock(_), Some(_))
            | (Command::Approve(_) | Command::Mistyped, _) => {}
        }
    }
    let is_for_review = matches!(job.trigger, Trigger::Review { .. });
    if let Trigger::Review { given: Some(review), .. } = job.trigger
        && is_by_person(&review.comment)
        && let Some(reply) = responder.reply_to_review(review).await?
    {
        replies::reply(&job.client, number, &review.comment, &reply).await?;
    }
    let wants_a_count =
        (event.is_none() && !is_for_review) || matches!(own, Some((_, Command::Approve(_))));
    match counted {
        Err(error) if error.is::<NothingToCount>() && !wants_a_count => Ok(None),
        counted => counted.map(Some),
    }
}

/// A bot gets no answer, since two bots could answer each other for ever.
fn is_by_person(comment: &Comment) -> bool {
    comment.user.as_ref().is_some_and(|user| !user.is_bot())
}

/// A team that the token cannot see looks like a team that the person is not in.
fn about_teams(vote: &Vote, report: &Report) -> Option<String> {
    let approved = report.stacks.iter().filter(|stack| vote.approves(stack));
    let mut open = approved.flat_map(|stack| &stack.requirements).filter(|one| one.missing() > 0);
    let team =
        open.find(|one| one.people.has_a_team() && !one.approved_by.contains(&vote.login))?;
    Some(format!("This approval does not count for {}.{TEAMS_ARE_HIDDEN}", team.people.in_words()))
}

impl Responder<'_> {
    /// If this run is for a new comment, later comments are skipped, since each gets its own run.
    async fn answer_unseen(&self, event: &CommentEvent) -> Result<()> {
        let (own, own_is_new) = (event.comment.id, event.action == CommentAction::Created);
        let client = &self.job.client;
        let comments = client.comments(self.pull.number).await?;
        let earlier = comments.iter().filter(|one| one.id < own || (one.id > own && !own_is_new));
        let unseen: Vec<_> = earlier
            .filter(|comment| comment.is_unseen() && is_by_person(comment))
            .filter_map(|comment| Some((comment, Command::parse(&comment.body)?)))
            .collect();
        for (comment, command) in &unseen[unseen.len().saturating_sub(MAX_UNSEEN_COMMANDS)..] {
            // The reaction is all that keeps the next run from answering again.
            client.react(comment.id).await?;
            self.answer(comment, command).await?;
        }
        Ok(())
    }

    /// Returns the reply, or `None` if the command succeeded and needs no reply.
    async fn answer(&self, comment: &Comment, command: &Command) -> Result<Option<String>> {
        let reply = match command {
            Command::Help => return self.help(comment, "").await,
            Command::Mistyped => {
                let advice = advice_for(&comment.body).map(|advice| format!("{advice} "));
                let start = format!("plangate found no valid command in this comment, so nothing was done. {}", advice.unwrap_or_default());
                return self.help(comment, &start).await;
            }
            Command::Approve(_) => self.reply_to_approval(Statement::Comment(comment)).await?,
            Command::Plan { .. } if self.pull.is_merged() => {
                self.reply_to_recovery_command(comment, "plan").await?
            }
            Command::Apply { .. } if self.pull.is_merged() => {
                self.reply_to_recovery_command(comment, "apply").await?
            }
            Command::Apply { .. } if !self.repo.get()?.config.gate.applies_before_merge() => {
                Some(format!("Nothing is applied: {ONLY_AFTER_MERGE}."))
            }
            Command::Unlock(_) if !self.repo.get()?.config.gate.applies_before_merge() => Some(
                "Nothing is unlocked: pull requests take locks only with `apply.when: before-merge`. To release a lock from that time, run `plangate unlock`.".to_owned(),
            ),
            Command::Apply { .. } | Command::Unlock(_) if self.repo.get()?.workflows()?.apply_only_merged => Some(
                "Nothing was done: the apply workflow does not take commands from open pull requests yet. Run `plangate init --update`, and merge its changes.".to_owned(),
            ),
            Command::Apply { .. } => self.reply_unless_it_starts_a_run(comment, "apply").await?,
            Command::Unlock(_) => self.reply_unless_it_starts_a_run(comment, "unlock").await?,
            Command::Plan { selection, flags } if selection.is_empty() && !flags.is_empty() => Some(
                "Nothing is planned: `-replace` and `-target` need a stack, as in `/plangate plan STACK -replace=ADDRESS`.".to_owned(),
            ),
            Command::Plan { selection, flags } => {
                let started =
                    async { rerun::start(self.job, self.repo.get()?, self.pull, comment, (selection, flags)).await };
                started.await.err().map(|error| ended(format!("Nothing is planned: {error:#}")))
            }
        };
        if let Some(reply) = &reply {
            replies::reply(&self.job.client, self.pull.number, comment, reply).await?;
        }
        Ok(reply)
    }

    async fn help(&self, comment: &Comment, start: &str) -> Result<Option<String>> {
        help::reply(
            self.job,
            self.repo.get()?,
            self.pull,
            self.counted.as_ref().ok(),
            comment,
            start,
        )
        .await?;
        Ok(None)
    }

    async fn reply_to_review(&self, review: &Review) -> Result<Option<String>> {
        match Command::parse(&review.comment.body) {
            Some(Command::Approve(_)) => self.reply_to_approval(Statement::Review(review)).await,
            Some(_) => Ok(Some(
                "The command in this review was not carried out. The only command that a review can give is `/plangate approve CODE`, as its whole first line. Post any other command as a comment.".to_owned(),
            )),
            None => self.reply_to_review_without_code(review).await,
        }
    }

    /// Most reviews are about the code, and get no reply.
    async fn reply_to_review_without_code(&self, review: &Review) -> Result<Option<String>> {
        let Some(report) =
            self.counted.as_ref().ok().filter(|one| one.verdict == Verdict::NeedsApproval)
        else {
            return Ok(None);
        };
        let rules = &self.repo.get()?.config.gate.approval;
        let mut approvals = Approvals::new(&self.job.client, rules, Some(self.pull));
        let vote = approvals.vote_without_code(review, &report.approval_codes()).await?;
        Ok(vote.and_then(|vote| match vote.is_for(report) {
            true => about_teams(&vote, report),
            false => Some("This review does not approve the current findings, because they were not on show when it was given. Read plangate's comment, and approve again.".to_owned()),
        }))
    }

    async fn reply_to_approval(&self, statement: Statement<'_>) -> Result<Option<String>> {
        let report = match self.counted {
            Ok(report) => report,
            Err(error) => {
                return Ok(Some(format!("This approval cannot be counted now: {error:#}.")));
            }
        };
        if let Some(error) = report.errors().next() {
            return Ok(Some(format!("This approval cannot be counted now: {}", error.summary)));
        }
        let rules = &self.repo.get()?.config.gate.approval;
        let mut approvals = Approvals::new(&self.job.client, rules, Some(self.pull));
        let Some(vote) = approvals.vote(statement, &report.approval_codes()) else {
            return Ok(None);
        };
        if let Some(objection) = approvals.objection(&vote, statement, report).await? {
            return Ok(Some(format!("This approval does not count. {objection}")));
        }
        Ok(vote.why_not_unblocked(report).or_else(|| about_teams(&vote, report)))
    }

    async fn reply_to_recovery_command(
        &self,
        comment: &Comment,
        verb: &str,
    ) -> Result<Option<String>> {
        let repo = self.repo.get()?;
        let applies = |path: &String| {
            Checkout(repo.root()).text(path).is_ok_and(|text| text.contains("apply"))
        };
        if repo.config.gate.apply.is_none() && !repo.trusted_workflows()?.iter().any(applies) {
            let reply = "Nothing was done: this pull request is merged, and the repository has no apply workflow. Run `plangate init` to create one.";
            return Ok(Some(reply.to_owned()));
        }
        self.reply_unless_it_starts_a_run(comment, verb).await
    }

    /// The apply workflow carries out these commands, but starts only for a new comment with their
    /// exact text.
    async fn reply_unless_it_starts_a_run(
        &self,
        comment: &Comment,
        verb: &str,
    ) -> Result<Option<String>> {
        let start = format!("/plangate {verb}");
        let starts_the_workflow = comment.body.to_lowercase().starts_with(&start)
            && !self.job.client.was_edited(comment).await?;
        Ok((!starts_the_workflow).then(|| {
            format!("Nothing was done. Post a new comment that starts with exactly `{start}`, without formatting.")
        }))
    }
}
