//! Why this run exists and who asked for it. It is read once, when a command starts.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};

use crate::engine::Installer;
use crate::github::{
    Comment, Event, MergeGroup, PullComment, PullRequest, Push, Review, User, runner,
};
use crate::policy::arguments::Selection;
use crate::policy::command::Command;
use crate::report::Origin;

const DEFAULT_WAIT_SECONDS: u32 = 120;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct GlobalOptions {
    /// The configuration file [default: .plangate.yml at the repository root]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// tofu, terraform, terragrunt, or a path [default: detected from the repository, then PATH]
    #[arg(long, global = true)]
    pub engine: Option<String>,
    /// Install the version of the engine and of Terragrunt that each stack needs, with mise
    #[arg(long, global = true)]
    pub install: bool,
}

pub struct Context {
    pub options: GlobalOptions,
    pub trigger: Trigger,
    pub installer: Installer,
    /// `None` exactly when the trigger is `Local`.
    workflow: Option<Workflow>,
    wait_setting: Option<String>,
}

pub enum Trigger {
    /// A terminal, or a CI system other than GitHub Actions.
    Local,
    /// The pull request is as it was when the run first started, also in a re-run.
    PullRequest(Box<PullRequest>),
    MergeGroup(MergeGroup),
    Push(Push),
    Comment(Box<CommentEvent>),
    /// A review was given, edited or dismissed. The checkout and the workflow are the pull request's.
    Review {
        pull: Box<PullRequest>,
        /// It is `None` unless the review is new.
        given: Option<Box<Review>>,
    },
    /// Someone has started the workflow by hand.
    Dispatch {
        sender: Option<User>,
        fingerprint: Option<String>,
        /// The stacks and environments in the form's field `stacks`.
        names: Vec<String>,
    },
    Schedule,
    /// Any other event. Some, such as `pull_request_target`, are about a pull request.
    Other(Option<Box<PullRequest>>),
}

/// What happened to a comment on a pull request.
pub struct CommentEvent {
    pub pull: u64,
    /// The pull request may have been closed or opened again since the event.
    pub pull_was_closed: bool,
    pub comment: Comment,
    pub action: CommentAction,
    /// `None` when the comment is not meant for plangate.
    pub command: Option<Command>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommentAction {
    Created,
    Edited,
    Deleted,
}

/// The GitHub Actions run that plangate is part of.
pub struct Workflow {
    pub repository: String,
    pub server: String,
    pub run_url: Option<String>,
    /// The run's id and its attempt, if this is a re-run.
    pub rerun: Option<(u64, u32)>,
    /// A scheduled run's event does not name the default branch.
    pub default_branch: Option<String>,
    event_name: String,
    commit: Option<String>,
    is_on_default_branch: bool,
}

impl Context {
    pub fn read(options: &GlobalOptions) -> Result<Self> {
        let (workflow, trigger) = match Event::read()? {
            Some(event) => (Some(Workflow::from_event(&event)), Trigger::from_event(event)),
            None => (None, Trigger::Local),
        };
        let wait_setting = runner::variable("PLANGATE_WAIT");
        let is_on_github = workflow.as_ref().is_some_and(|one| one.server == "https://github.com");
        let token = runner::variable("PLANGATE_TOKEN").filter(|_| is_on_github);
        let installer = Installer::new(options.install, token);
        Ok(Self { options: options.clone(), trigger, installer, workflow, wait_setting })
    }

    pub fn workflow(&self) -> Result<&Workflow> {
        self.workflow.as_ref().context(
            "this command needs a GitHub Actions run, but GITHUB_EVENT_PATH or GITHUB_REPOSITORY is not set. To preview the comment locally, use `--format markdown`",
        )
    }

    /// How long to wait for a state lock, and for GitHub to list what was just made.
    pub fn wait_limit(&self) -> Result<Duration> {
        let seconds = self.wait_setting.as_deref().map_or(Ok(DEFAULT_WAIT_SECONDS), str::parse);
        Ok(Duration::from_secs(seconds.context("PLANGATE_WAIT is not a number of seconds")?.into()))
    }

    /// The commit and the pull request that a plan of this run is for.
    pub fn origin(&self) -> Option<Origin> {
        let workflow = self.workflow.as_ref()?;
        match &self.trigger {
            Trigger::PullRequest(pull)
            | Trigger::Review { pull, .. }
            | Trigger::Other(Some(pull)) => Some(workflow.origin_of(pull)),
            Trigger::MergeGroup(group) => Some(Origin {
                pull_request: group.pull_number().ok(),
                queue: true,
                ..workflow.origin_at(&group.head_sha)
            }),
            Trigger::Comment(_) | Trigger::Dispatch { .. } => Some(Origin {
                pull_request: self.trigger.pull_number(),
                recovery: true,
                ..workflow.origin_at(workflow.commit.as_ref()?)
            }),
            Trigger::Local | Trigger::Push(_) | Trigger::Schedule | Trigger::Other(None) => None,
        }
    }

    /// Planning runs the code under review, so a fork is planned only where it gets no secrets.
    pub fn refuse_fork_with_secrets(&self) -> Result<()> {
        match &self.trigger {
            Trigger::Review { pull, .. } | Trigger::Other(Some(pull)) if pull.is_from_fork() => {
                bail!(
                    "a fork is never planned on `{}`, where its code would run with this repository's \
                 secrets. Trigger the workflow with `on: pull_request`",
                    self.workflow()?.event_name
                )
            }
            _ => Ok(()),
        }
    }
}

impl Trigger {
    fn from_event(event: Event) -> Self {
        let pull_request = event.pull_request.map(Box::new);
        match (event.name.as_str(), pull_request) {
            ("pull_request", Some(pull)) => Self::PullRequest(pull),
            ("pull_request_review", Some(pull)) => {
                let given = event.review.filter(|_| event.action == "submitted").map(Box::new);
                Self::Review { pull, given }
            }
            ("merge_group", _) if let Some(group) = event.merge_group => Self::MergeGroup(group),
            ("push", _) if let Some(push) = event.push => Self::Push(push),
            ("issue_comment", _) if let Some(comment) = event.comment => {
                Self::Comment(Box::new(CommentEvent::new(comment, &event.action)))
            }
            ("workflow_dispatch", _) => Self::Dispatch {
                sender: event.sender,
                fingerprint: event.fingerprint,
                names: event.names,
            },
            ("schedule", _) => Self::Schedule,
            (_, pull_request) => Self::Other(pull_request),
        }
    }

    /// The pull request whose code the checkout is meant to be.
    pub fn pull_request(&self) -> Option<&PullRequest> {
        match self {
            Self::PullRequest(pull) | Self::Review { pull, .. } | Self::Other(Some(pull)) => {
                Some(pull)
            }
            _ => None,
        }
    }

    pub fn pull_number(&self) -> Option<u64> {
        match self {
            Self::Comment(event) => Some(event.pull),
            _ => self.pull_request().map(|pull| pull.number),
        }
    }

    /// `given` is the value of `--pr`.
    pub fn pull_number_or(&self, given: Option<u64>) -> Result<u64> {
        given.or(self.pull_number()).context(
            "this run is not for a pull request. Give a pull request's number with `--pr N`",
        )
    }

    pub fn new_comment(&self) -> Option<&CommentEvent> {
        match self {
            Self::Comment(event) if event.action == CommentAction::Created => Some(event),
            _ => None,
        }
    }

    /// The stacks and environments that a person has named.
    pub fn selection(&self) -> Selection {
        match (self, self.new_comment().and_then(|event| event.command.as_ref())) {
            (Self::Dispatch { names, .. }, _) => {
                Selection { names: names.clone(), ..Selection::default() }
            }
            (
                _,
                Some(
                    Command::Plan { selection, .. }
                    | Command::Apply { selection, .. }
                    | Command::Unlock(selection),
                ),
            ) => selection.clone(),
            _ => Selection::default(),
        }
    }

    /// The event, if it is a new comment on a pull request that was open then.
    pub fn comment_on_open_pull(&self) -> Option<&CommentEvent> {
        self.new_comment().filter(|event| !event.pull_was_closed)
    }

    /// Whether this run's plan is a recovery plan, which plans the default branch.
    pub fn is_recovery(&self) -> bool {
        matches!(self, Self::Comment(_) | Self::Dispatch { .. })
    }
}

impl CommentEvent {
    fn new(PullComment { pull, pull_was_closed, comment }: PullComment, action: &str) -> Self {
        let action = match action {
            "created" => CommentAction::Created,
            "deleted" => CommentAction::Deleted,
            _ => CommentAction::Edited,
        };
        Self { pull, pull_was_closed, action, command: Command::parse(&comment.body), comment }
    }
}

impl Workflow {
    fn from_event(event: &Event) -> Self {
        let branch = event.reference.as_deref().and_then(|name| name.strip_prefix("refs/heads/"));
        Self {
            repository: event.repository.clone(),
            server: event.server.clone(),
            run_url: event.run_url.clone(),
            rerun: event.attempt.filter(|(_, attempt)| *attempt > 1),
            default_branch: event.default_branch.clone(),
            event_name: event.name.clone(),
            commit: event.commit.clone(),
            // GitHub runs these two events on the default branch only.
            is_on_default_branch: ["issue_comment", "schedule"].contains(&event.name.as_str())
                || (branch.is_some() && branch == event.default_branch.as_deref()),
        }
    }

    /// The commit that the run has checked out.
    pub fn commit(&self) -> Result<&str> {
        self.commit.as_deref().context("GITHUB_SHA is not set")
    }

    pub fn event_name(&self) -> &str {
        &self.event_name
    }

    /// Empty if the event names no default branch, so that it equals no branch.
    pub fn default_branch(&self) -> &str {
        self.default_branch.as_deref().unwrap_or_default()
    }

    pub fn require_default_branch(&self) -> Result<()> {
        ensure!(
            self.is_on_default_branch,
            "this run is not on the default branch, and only the default branch describes what is deployed. Run the workflow on `{}`",
            self.default_branch()
        );
        Ok(())
    }

    pub fn origin_of(&self, pull: &PullRequest) -> Origin {
        Origin { pull_request: Some(pull.number), ..self.origin_at(&pull.head.sha) }
    }

    pub fn origin_at(&self, commit: &str) -> Origin {
        Origin {
            repository: self.repository.clone(),
            pull_request: None,
            commit: commit.to_owned(),
            run_url: self.run_url.clone(),
            recovery: false,
            queue: false,
        }
    }
}
