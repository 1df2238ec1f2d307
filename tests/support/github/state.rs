//! All that the fake GitHub remembers.

use std::collections::{BTreeMap, BTreeSet};

use super::{Fault, Request};

pub const BOT: &str = "github-actions[bot]";

#[derive(Default)]
pub struct State {
    pub url: String,
    pub prefix: &'static str,
    /// What the token may do, as a workflow spells it.
    pub permissions: BTreeSet<&'static str>,
    /// As whom the token writes.
    pub viewer: &'static str,
    pub pulls: BTreeMap<u64, Pull>,
    /// The numbers in the merge queue, from its front.
    pub queue: Vec<u64>,
    pub issues: BTreeMap<u64, Issue>,
    pub issues_are_off: bool,
    pub comments: Vec<Comment>,
    pub reviews: Vec<Review>,
    /// Each event's id, its pull request, and its name, such as `base_ref_changed`.
    pub events: Vec<(u64, u64, &'static str)>,
    /// By the id of its event, each dismissed review's id and former state.
    pub dismissals: BTreeMap<u64, (u64, &'static str)>,
    pub protection: Protection,
    /// Each check run's commit, name and conclusion. One that is still running has no conclusion.
    pub check_runs: Vec<(String, &'static str, Option<&'static str>)>,
    /// Someone deletes this comment just as the next status arrives.
    pub deleted_at_next_status: Option<u64>,
    pub statuses: Vec<Status>,
    pub runs: BTreeMap<u64, Run>,
    pub artifacts: Vec<Artifact>,
    pub downloads_are_damaged: bool,
    pub artifact_listings_to_miss: usize,
    /// The tip of the default branch.
    pub main: String,
    /// By login.
    pub roles: BTreeMap<&'static str, &'static str>,
    /// `active` or `pending`, by `organization/team` and login.
    pub teams: BTreeMap<(String, String), &'static str>,
    /// Served to anyone, by path, as release downloads are.
    pub downloads: BTreeMap<String, Vec<u8>>,
    pub faults: Vec<(&'static str, &'static str, Fault)>,
    /// How many requests are answered before the faults start.
    pub spared: usize,
    pub requests: Vec<Request>,
    pub violations: Vec<String>,
    last_id: u64,
}

#[derive(Clone, Default)]
pub struct Pull {
    pub head: String,
    /// The user `author`, unless this is set.
    pub author: Option<&'static str>,
    pub from_fork: bool,
    pub is_draft: bool,
    /// GitHub's `reviewDecision`.
    pub review_decision: Option<&'static str>,
    pub labels: Vec<String>,
    pub merged_as: Option<String>,
    /// The base that GitHub noted at the last push. It is set once the pull request is merged.
    pub base_commit: Option<String>,
    pub is_closed_unmerged: bool,
    /// What a run checks out, in place of the head. GitHub makes it again only after a push.
    pub test_merge: Option<String>,
    /// In seconds.
    pub merged_at: i64,
    pub files: Vec<String>,
    /// `main` unless set.
    pub base: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub issue: u64,
    /// Empty for a deleted account.
    pub author: String,
    pub body: String,
    pub edits: u32,
    /// Who made the last edit.
    pub editor: String,
    /// The seconds from `created_at` to `updated_at`. Unless set, 0, or 9 after an edit.
    pub updated_after: Option<i64>,
    pub reactions: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct Review {
    pub id: u64,
    pub pull: u64,
    pub author: String,
    /// `APPROVED`, `COMMENTED`, `CHANGES_REQUESTED`, `DISMISSED` or `PENDING`.
    pub state: &'static str,
    pub body: String,
    pub commit: String,
    pub is_edited: bool,
}

/// What the default branch requires.
#[derive(Default)]
pub struct Protection {
    /// By a ruleset.
    pub checks: Vec<&'static str>,
    pub approvals: u32,
    pub code_owners: bool,
    /// By a classic protection rule.
    pub classic_checks: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Issue {
    pub author: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
    pub edits: u32,
}

pub struct Run {
    /// `queued`, `waiting`, `in_progress` or `completed`.
    pub status: &'static str,
    pub reruns: u32,
    /// GitHub re-runs nothing after 30 days.
    pub is_a_month_old: bool,
    pub event: String,
    pub head: String,
    pub branch: String,
    pub actor: String,
    pub path: String,
    pub from_fork: bool,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub id: u64,
    pub creator: &'static str,
    pub commit: String,
    pub context: String,
    pub state: String,
    pub description: String,
    pub target_url: Option<String>,
}

#[derive(Clone)]
pub struct Artifact {
    pub id: u64,
    pub run: u64,
    pub name: String,
    pub zip: Vec<u8>,
    pub finalized: bool,
    pub expired: bool,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.merged_as.is_none() && !self.is_closed_unmerged
    }
}

impl State {
    pub fn new(url: &str, prefix: &'static str) -> Self {
        let permissions = [
            "actions: read",
            "checks: read",
            "contents: read",
            "pull-requests: write",
            "statuses: write",
        ]
        .into();
        Self {
            url: url.to_owned(),
            prefix,
            permissions,
            viewer: BOT,
            roles: [
                ("admin", "admin"),
                ("maintainer", "maintain"),
                ("author", "write"),
                ("dba", "write"),
                ("helper[bot]", "write"),
                ("reader", "triage"),
            ]
            .into(),
            last_id: 1000,
            ..Self::default()
        }
    }

    pub fn graphql_path(&self) -> String {
        format!("{}/graphql", self.prefix.trim_end_matches("/v3"))
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn add_artifact(&mut self, run: u64, name: &str, zip: Vec<u8>) -> u64 {
        let (id, finalized) = (self.next_id(), !zip.is_empty());
        self.artifacts.push(Artifact {
            id,
            run,
            name: name.to_owned(),
            zip,
            finalized,
            expired: false,
        });
        id
    }

    /// The latest.
    pub fn plan_run(&mut self) -> &mut Run {
        self.runs.values_mut().rfind(|run| run.event == "pull_request").unwrap()
    }

    /// A review of the pull request's current head.
    pub fn add_review(&mut self, pull: u64, author: &str, state: &'static str, body: &str) -> u64 {
        let (id, commit) = (self.next_id(), self.pulls[&pull].head.clone());
        let (author, body) = (author.to_owned(), body.to_owned());
        self.reviews.push(Review { id, pull, author, state, body, commit, is_edited: false });
        id
    }

    pub fn review(&mut self, id: u64) -> &mut Review {
        self.reviews.iter_mut().find(|review| review.id == id).unwrap()
    }

    pub fn dismiss(&mut self, id: u64) {
        let review = self.review(id);
        let (pull, former) = (review.pull, std::mem::replace(&mut review.state, "DISMISSED"));
        self.add_event(pull, "review_dismissed");
        self.dismissals.insert(self.events.last().unwrap().0, (id, former));
    }

    pub fn add_event(&mut self, pull: u64, name: &'static str) {
        let id = self.next_id();
        self.events.push((id, pull, name));
    }

    pub fn add_comment(&mut self, issue: u64, author: &str, body: &str) -> u64 {
        let id = self.next_id();
        self.comments.push(Comment {
            id,
            issue,
            author: author.to_owned(),
            body: body.to_owned(),
            edits: 0,
            editor: String::new(),
            updated_after: None,
            reactions: BTreeSet::new(),
        });
        id
    }
}
