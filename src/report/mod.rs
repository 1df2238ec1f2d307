//! The one result type. Its JSON is a contract: fields may be added, never changed.
//!
//! A report holds no secret, and renderers see nothing else. Its sentences are plain text in which
//! names and values are set off by backticks; see [`prose`].

mod applied;
mod attempt;
mod before_merge;
mod change;
mod diagnostic;
mod diff;
mod finding;
mod history;
mod listing;
mod overview;
pub mod prose;
mod requirement;
mod rollout;
pub mod rule;
mod stack;
mod turn;

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use applied::*;
pub use attempt::*;
pub use before_merge::narrows_the_plan;
pub use change::*;
pub use diagnostic::*;
pub use diff::*;
pub use finding::*;
pub use history::*;
pub use listing::*;
pub use overview::*;
pub use requirement::{People, Requirement};
pub use rollout::ANY_OUTPUT;
pub use stack::*;
pub use turn::{FollowUp, FollowUpStage, Turn};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub verdict: Verdict,
    pub question: Question,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// When only the affected stacks were planned: the commit that they were compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_since: Option<String>,
    pub stacks: Vec<Stack>,
    /// One code that stands for the approval codes of all the stacks, if several have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_code: Option<String>,
    /// An approving review counts without the code. Only a published report says so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub counts_any_review: bool,
    /// Problems that do not belong to any stack.
    #[serde(default)]
    pub diagnostics: Vec<Diagnostic>,
    /// Only a published report has a history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<Next>,
    /// The report comes from `check`, which saves no plan that could be applied.
    #[serde(skip)]
    pub has_no_saved_plan: bool,
}

/// The variants go from mildest to worst. The verdict of several stacks is the worst of theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Drifted,
    NeedsApproval,
    Denied,
    Stale,
    #[default]
    Error,
}

/// The question that the verdict answers. A plan that is fresh may still be denied by policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Question {
    Gate,
    Freshness,
    Apply,
    Drift,
}

/// What apply would do, in one word.
#[derive(Clone, Copy)]
pub enum Impact {
    Nothing,
    Changes,
    /// The plan destroys, replaces or forgets something.
    Destroys,
    /// The plan failed or is stale.
    Unknown,
}

/// The pull request and the commit that a plan was made for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub repository: String,
    pub pull_request: Option<u64>,
    pub commit: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_url: Option<String>,
    /// This is a recovery plan: the commit is on the default branch, and the pull request is only where
    /// the plan was requested.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recovery: bool,
    /// The commit is a merge group's, and the pull request is the newest in that group.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub queue: bool,
}

impl Origin {
    pub fn is_same_head(&self, other: &Self) -> bool {
        (&self.repository, self.pull_request, &self.commit, self.recovery, self.queue)
            == (&other.repository, other.pull_request, &other.commit, other.recovery, other.queue)
    }
}

/// The code is a digest of the others, so it approves exactly what they do, and lapses with any of them.
pub fn code_for_all(codes: &BTreeSet<String>) -> Option<String> {
    let parts = ["all of"].into_iter().chain(codes.iter().map(String::as_str));
    (codes.len() > 1).then(|| crate::digest::of_parts(parts))
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Drifted => "drifted",
            Self::NeedsApproval => "needs-approval",
            Self::Denied => "denied",
            Self::Stale => "stale",
            Self::Error => "error",
        }
    }
}

impl Report {
    pub fn new(question: Question, stacks: Vec<Stack>) -> Self {
        let mut report = Self {
            version: VERSION,
            verdict: Verdict::Error,
            question,
            origin: None,
            changed_since: None,
            stacks,
            approval_code: None,
            counts_any_review: false,
            diagnostics: Vec::new(),
            history: None,
            next: None,
            has_no_saved_plan: false,
        };
        report.decide();
        report
    }

    pub fn failed(question: Question, error: &anyhow::Error) -> Self {
        let mut report = Self::new(question, Vec::new());
        report.fail(error);
        report
    }

    pub fn fail(&mut self, error: &anyhow::Error) {
        let diagnostic = Diagnostic::from(error);
        if !self.diagnostics.contains(&diagnostic) {
            self.diagnostics.push(diagnostic);
        }
        self.decide();
    }

    /// Fails the report if a step on the way to publishing it has failed.
    pub fn record(&mut self, step: Result<()>) {
        if let Err(error) = step {
            self.fail(&error);
        }
    }

    /// Derives every verdict from what the report holds. The only stored verdict that is read is that
    /// of [`Held`], which can only make a verdict worse.
    pub fn decide(&mut self) {
        self.stacks.iter_mut().for_each(Stack::decide);
        let own = self.diagnostics.iter().any(Diagnostic::is_error).then_some(Verdict::Error);
        let worst = self.stacks.iter().map(|stack| stack.verdict).chain(own).max();
        self.verdict = worst.unwrap_or(Verdict::Pass);
        self.approval_code =
            code_for_all(&self.approval_codes()).filter(|_| self.question == Question::Gate);
    }

    pub fn approval_codes(&self) -> BTreeSet<String> {
        self.stacks.iter().filter_map(|stack| stack.approval_code.clone()).collect()
    }

    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        // A state file has a `version` too, and serde's messages would quote its secrets.
        let place =
            |e: serde_json::Error| anyhow::anyhow!("line {}, column {}", e.line(), e.column());
        let not_a_report = "it is not a report of `plangate plan`";
        let Versioned { version } =
            serde_json::from_str(text).map_err(place).context(not_a_report)?;
        ensure!(
            version == VERSION,
            "it has version {version}; this plangate reads report version {VERSION}"
        );
        let mut report: Self = serde_json::from_str(text).map_err(place).context(not_a_report)?;
        report.decide();
        Ok(report)
    }

    /// Merges the reports of the jobs of one plan run.
    pub fn merged(reports: Vec<Self>) -> Result<Self> {
        let mut merged = reports.into_iter().reduce(Self::joined).context("no report was found")?;
        merged.stacks.sort_by(|one, other| one.name.cmp(&other.name));
        merged.stacks.dedup_by(|one, other| {
            one.is_repository() && other.is_repository() && one.findings == other.findings
        });
        if let Some(pair) = merged.stacks.windows(2).find(|pair| pair[0].name == pair[1].name) {
            bail!(
                "there are two reports for the stack {}. Plan each stack in only one job, and remove any report that an earlier run left",
                prose::code(&pair[0].name)
            );
        }
        Ok(merged)
    }

    pub fn joined(mut self, later: Self) -> Self {
        self.stacks.extend(later.stacks);
        self.diagnostics.extend(later.diagnostics);
        self.origin = self.origin.or(later.origin);
        self.changed_since = self.changed_since.or(later.changed_since);
        self.next = self.next.or(later.next);
        self.decide();
        self
    }

    pub fn has_outcome(&self, outcome: Outcome) -> bool {
        self.stacks
            .iter()
            .any(|stack| stack.applied.as_ref().is_some_and(|applied| applied.outcome == outcome))
    }

    /// The advice to give when a state was not saved. A new plan would create again what this apply has
    /// created.
    pub fn unsaved_state(&self) -> Option<Next> {
        let message = "The new state was not saved to the backend. Push it first, as the error explains, and do not merge or apply anything for that stack until you have. \
            Then plan again to apply the remaining changes.";
        let is_unsaved = self
            .stacks
            .iter()
            .any(|stack| stack.applied.as_ref().is_some_and(|applied| applied.state_unsaved));
        is_unsaved.then(|| Next { message: message.to_owned(), command: None })
    }

    pub fn apply_failed(&self) -> bool {
        self.has_outcome(Outcome::Failed)
    }

    pub fn counts(&self) -> Counts {
        self.stacks.iter().fold(Counts::default(), |sum, stack| sum + stack.counts)
    }

    pub fn impact(&self) -> Impact {
        let Counts { destroy, forget, .. } = self.counts();
        match self.verdict {
            Verdict::Error | Verdict::Stale => Impact::Unknown,
            Verdict::Pass | Verdict::Drifted | Verdict::NeedsApproval | Verdict::Denied => {
                if destroy > 0 || forget > 0 {
                    Impact::Destroys
                } else if self.stacks.iter().any(Stack::has_changes) {
                    Impact::Changes
                } else {
                    Impact::Nothing
                }
            }
        }
    }

    /// Whether a `/plangate approve` comment can unblock this report.
    pub fn takes_approvals(&self) -> bool {
        self.question == Question::Gate
            && !self.origin.as_ref().is_some_and(|origin| origin.recovery || origin.queue)
    }

    /// Whether the report would be blocked if its approvals were withdrawn.
    pub fn passes_by_approval(&self) -> bool {
        self.verdict == Verdict::Pass && self.stacks.iter().any(Stack::is_approved)
    }

    /// Whether the report passes with no changes and no findings.
    pub fn has_nothing_to_say(&self) -> bool {
        self.verdict == Verdict::Pass
            && self.stacks.iter().all(|stack| {
                !stack.has_changes()
                    && stack.findings.is_empty()
                    && !stack.is_deferred()
                    && stack.flags.is_empty()
            })
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        let of_stacks = self.stacks.iter().flat_map(|stack| &stack.diagnostics);
        self.diagnostics.iter().chain(of_stacks).filter(|diagnostic| diagnostic.is_error())
    }
}
