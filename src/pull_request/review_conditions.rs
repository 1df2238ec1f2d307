//! Whether people have reviewed a pull request well enough for its code to run with the right to write.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::membership::Membership;
use crate::config;
use crate::github::{Client, Protection, PullRequest, Review, ReviewState, User};
use crate::policy::code_owners::CodeOwners;
use crate::repo::Repo;
use crate::report::People;
use crate::report::prose::{code, listed};

/// `first_status` is when plangate first set a status on the pull request's latest commit.
pub async fn require(
    client: &Client,
    repo: &Repo<'_>,
    pull: &PullRequest,
    first_status: Timestamp,
) -> Result<()> {
    let (reviews, mut membership) = (client.reviews(pull.number).await?, Membership::default());
    let mut opinions = Vec::new();
    for (login, review) in latest_opinions(pull, &reviews) {
        opinions.extend(membership.can_write(client, login).await?.then_some((login, review)));
    }
    let with = |state| opinions.iter().filter(move |(_, review)| review.state == state);
    let objectors =
        Vec::from_iter(with(ReviewState::ChangesRequested).map(|(login, _)| code(login)));
    ensure!(
        objectors.is_empty(),
        "{} has asked for changes. That review must be followed by an approval, or be dismissed",
        listed(&objectors, 3)
    );
    ensure!(
        with(ReviewState::Approved).next().is_some(),
        "someone other than the author, with write access, must first approve this pull request in a review"
    );
    // A review's `commit_id` can move to a later commit, so its time must fit too.
    let shown_since =
        client.last_switch(pull.number).await?.unwrap_or(first_status).max(first_status);
    let is_of_this_head = |review: &Review| {
        review.commit_id.as_ref() == Some(&pull.head.sha) && review.submitted_at > Some(shown_since)
    };
    ensure!(
        with(ReviewState::Approved).any(|(_, review)| is_of_this_head(review)),
        "no approving review is for the latest commit, {:.7}. It needs one that was given after plangate began to plan that commit, and after any force-push or change of the base branch",
        pull.head.sha
    );

    let protection = client.protection(pull).await?;
    let approvers = Vec::from_iter(with(ReviewState::Approved).map(|(login, _)| *login));
    let are_met = match protection.reviews_are_met {
        Some(are_met) => are_met,
        None => meets_rules(client, repo, pull, &protection, &approvers).await?,
    };
    ensure!(are_met, "the reviews that {} requires are not all there yet", code(&pull.base.name));
    let unmet = client.unmet_checks(&pull.head.sha, &protection.checks).await?;
    let unmet = Vec::from_iter(unmet.iter().map(|name| code(name)));
    ensure!(
        unmet.is_empty(),
        "these required checks have not passed on the latest commit: {}",
        listed(&unmet, 10)
    );
    Ok(())
}

/// Each person's latest review that is more than a comment, except the author's and a bot's.
fn latest_opinions<'r>(pull: &PullRequest, reviews: &'r [Review]) -> Vec<(&'r str, &'r Review)> {
    let mut latest = Vec::new();
    for review in reviews.iter().rev().filter(|review| review.state != ReviewState::Commented) {
        let is_other_person = |user: &&User| {
            !user.is_bot() && pull.user.as_ref().is_none_or(|author| author.id != user.id)
        };
        let Some(user) = review.comment.user.as_ref().filter(is_other_person) else { continue };
        if latest.iter().all(|(login, _)| *login != user.login) {
            latest.push((user.login.as_str(), review));
        }
    }
    latest
}

/// For when GitHub gives no verdict on the reviews.
async fn meets_rules(
    client: &Client,
    repo: &Repo<'_>,
    pull: &PullRequest,
    protection: &Protection,
    approvers: &[&str],
) -> Result<bool> {
    if approvers.len() < protection.approvals || !protection.needs_code_owners {
        return Ok(approvers.len() >= protection.approvals);
    }
    let file = config::code_owners_in(&repo.default_branch_tip()?)?;
    let (owners, mut membership) =
        (CodeOwners::parse(&file.unwrap_or_default().1), Membership::default());
    let Some(paths) = client.files_of(pull.number).await? else {
        bail!(
            "the pull request has more files than GitHub lists, so plangate cannot tell whether their owners have approved. Split it up"
        )
    };
    for owners in paths.iter().map(|path| owners.of_file(path)).filter(|owners| !owners.is_empty())
    {
        let (people, mut has_approved) = (People { from: owners.into(), code_owners: None }, false);
        for login in approvers {
            has_approved = has_approved || membership.is_among(client, login, &people).await?;
        }
        if !has_approved {
            return Ok(false);
        }
    }
    Ok(true)
}
