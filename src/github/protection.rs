//! What a branch requires of a pull request, and how far the pull request meets that. GitHub's own
//! answer is of no use, since it says "blocked" for as long as plangate's status is pending.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::segment;
use super::exchange::{Refusal, Request};
use super::{Client, PullRequest, ReviewState, State, Status};
use crate::json::list;

const REVIEWS: &str = "query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) { \
    pullRequest(number: $number) { reviewDecision \
    baseRef { refUpdateRule { requiredApprovingReviewCount requiresCodeOwnerReviews } } } } }";

/// From the rulesets and the classic protection rule together.
pub struct Protection {
    /// GitHub's verdict on the reviews. It gives none without required reviews, under some rulesets, and
    /// while a thread is unresolved.
    pub reviews_are_met: Option<bool>,
    pub approvals: usize,
    pub needs_code_owners: bool,
    /// The names of the required checks and statuses, except plangate's own.
    pub checks: BTreeSet<String>,
}

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    name: String,
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct IssueEvent {
    event: String,
    created_at: Timestamp,
    dismissed_review: Option<DismissedReview>,
}

#[derive(Deserialize)]
struct DismissedReview {
    review_id: u64,
    /// What it was before it was dismissed.
    state: ReviewState,
}

impl Client {
    pub async fn protection(&self, pull: &PullRequest) -> Result<Protection> {
        let branch = segment(&pull.base.name);
        let rules: Vec<Value> =
            match self.list(&format!("rules/branches/{branch}"), "contents: read").await {
                // A private repository on GitHub Free can have no rules.
                Err(error)
                    if error
                        .downcast_ref()
                        .is_some_and(|one: &Refusal| one.message.starts_with("Upgrade to")) =>
                {
                    Vec::new()
                }
                rules => rules?,
            };
        let classic: Value = self
            .send(&Request::get(self.path(&format!("branches/{branch}")), "contents: read"))
            .await?
            .json()?;
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let data = self
            .query(REVIEWS, json!({"owner": owner, "name": name, "number": pull.number}))
            .await?;
        let reviewed = &data["repository"]["pullRequest"];
        let decision = reviewed
            .get("reviewDecision")
            .context("GitHub does not say whether the required reviews are met")?;
        let classic_reviews = &reviewed["baseRef"]["refUpdateRule"];
        let settings = |name: &'static str| rules.iter().map(move |rule| &rule["parameters"][name]);
        let counts = settings("required_approving_review_count")
            .chain([&classic_reviews["requiredApprovingReviewCount"]]);
        let mut owners = settings("require_code_owner_review")
            .chain([&classic_reviews["requiresCodeOwnerReviews"]]);
        let checks =
            (settings("required_status_checks").flat_map(list).map(|check| &check["context"]))
                .chain(list(&classic["protection"]["required_status_checks"]["contexts"]));
        Ok(Protection {
            reviews_are_met: decision.as_str().map(|decision| decision == "APPROVED"),
            approvals: counts.filter_map(Value::as_u64).max().unwrap_or(0).try_into()?,
            needs_code_owners: owners.any(|setting| *setting == true),
            checks: checks
                .filter_map(Value::as_str)
                .filter(|name| !Status::is_plangates(name))
                .map(str::to_owned)
                .collect(),
        })
    }

    /// Those of these checks that are missing, still running or have failed on the commit.
    pub async fn unmet_checks(
        &self,
        commit: &str,
        names: &BTreeSet<String>,
    ) -> Result<Vec<String>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let statuses: Vec<Status> = self.all_statuses(commit).await?;
        // GitHub lists only the latest run of each check.
        let pages: Vec<CheckRuns> =
            self.pages(&format!("commits/{}/check-runs", segment(commit)), "checks: read").await?;
        let is_met = |name: &String| {
            let runs =
                pages.iter().flat_map(|page| &page.check_runs).filter(|run| run.name == *name);
            let passed = runs.map(|run| {
                matches!(run.conclusion.as_deref(), Some("success" | "neutral" | "skipped"))
            });
            let status = statuses.iter().find(|status| status.is_under(name));
            let results =
                Vec::from_iter(passed.chain(status.map(|status| status.state == State::Success)));
            !results.is_empty() && !results.contains(&false)
        };
        Ok(names.iter().filter(|name| !is_met(name)).cloned().collect())
    }

    /// When the pull request's base was last changed, or its branch was last force-pushed. Either can
    /// change what is under review, without a commit that is new to GitHub.
    pub async fn last_switch(&self, pull: u64) -> Result<Option<Timestamp>> {
        let events = self.events(pull).await?;
        let switches =
            ["base_ref_changed", "automatic_base_change_succeeded", "head_ref_force_pushed"];
        Ok(events
            .iter()
            .filter(|one| switches.contains(&one.event.as_str()))
            .map(|one| one.created_at)
            .max())
    }

    /// The ids of the dismissed reviews that had approved. A review itself no longer tells.
    pub async fn dismissed_approvals(&self, pull: u64) -> Result<Vec<u64>> {
        let dismissed = self.events(pull).await?.into_iter().filter_map(|one| one.dismissed_review);
        Ok(dismissed
            .filter(|one| one.state == ReviewState::Approved)
            .map(|one| one.review_id)
            .collect())
    }

    async fn events(&self, pull: u64) -> Result<Vec<IssueEvent>> {
        self.list(&format!("issues/{pull}/events"), "pull-requests: write").await
    }
}
