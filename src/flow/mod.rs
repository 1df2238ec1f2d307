//! The commands, and the steps that they share: the only place where the edges meet the core.
//!
//! A command that judges and fails still ends in a report, with the verdict `error`.

pub mod apply;
mod approvals;
mod base;
mod carried;
mod change;
pub mod check;
mod commands;
mod coverage;
pub mod drift;
pub mod init;
mod job;
mod judge;
mod outdate;
mod parallel;
pub mod plan;
mod planner;
mod project;
pub mod publish;
mod publisher;
mod recount;
mod recovery;
mod reopen;
mod rerun;
mod respond;
mod saved;
mod secrets;
mod selection;
pub mod stacks;
mod test_merge;
mod trust;
mod uploaded;
mod upstream;
mod vanished;
pub mod verify;
mod workbench;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

pub use self::saved::{Choice, Source};
pub use self::selection::Selection;

use self::project::Project;
use crate::bundle::{self, Folder, Keys};
use crate::config;
use crate::render::markdown;
use crate::report::{Listing, Question, Report};

/// The flags that every command takes.
pub struct Common {
    pub config: Option<PathBuf>,
    pub engine: Option<String>,
    pub wants_comment: bool,
}

/// Whether only the stacks that a change affects count. On GitHub they do unless `all` is set.
pub struct Scope {
    pub changed_since: Option<String>,
    pub all: bool,
}

pub enum Command {
    Judge(Judgement),
    Stacks(stacks::Options),
    Init(init::Options),
    Print(String),
    Pending,
    /// Tells the Action's later steps whether the pull request is closed.
    PullRequestState,
    Schema,
    Keygen,
    Unseal {
        file: PathBuf,
        out: PathBuf,
    },
}

/// The commands that end in a report.
pub enum Judgement {
    Plan(plan::Options),
    Check(check::Options),
    Verify(verify::Options),
    Apply(apply::Options),
    Drift(drift::Options),
    Publish(publish::Options),
    /// `publish --pr`, with its number if one is given.
    Respond(Option<u64>),
}

pub enum Outcome {
    /// With the comment, when that was asked for.
    Judged(Box<Report>, Option<String>),
    Listed(Listing),
    Text(String),
}

pub async fn run(command: Command, common: &Common) -> Result<Outcome> {
    let text = match command {
        Command::Judge(judgement) => return judge(&judgement, common).await,
        Command::Stacks(options) => {
            let project =
                Project::open(None, common).and_then(|project| project.within(&options.scope));
            return stacks::run(&options, project.as_ref().map_err(|error| anyhow!("{error:#}")));
        }
        Command::Init(options) => init::run(&options, &Project::open(None, common)?).await?,
        Command::Print(text) => text,
        Command::Pending => publish::pending().await.map(|()| String::new())?,
        Command::PullRequestState => publish::output_state().await.map(|()| String::new())?,
        Command::Schema => config::schema()?,
        Command::Keygen => Keys::generate()? + "\n",
        Command::Unseal { file, out } => {
            let written = bundle::unseal(&file, &Folder(out), &Keys::from_environment()?)?;
            written.iter().map(|path| format!("{}\n", path.display())).collect()
        }
    };
    Ok(Outcome::Text(text))
}

async fn judge(judgement: &Judgement, common: &Common) -> Result<Outcome> {
    if matches!(judgement, Judgement::Plan(options) if options.publish)
        && publish::is_closed().await
    {
        return Ok(Outcome::Text(String::new()));
    }
    let (question, project) = match judgement {
        Judgement::Plan(options) => {
            let project = Project::open(options.selection.dir.as_deref(), common);
            (Question::Gate, project.and_then(|project| project.within(&options.scope)))
        }
        Judgement::Drift(options) => {
            (Question::Drift, Project::open(options.selection.dir.as_deref(), common))
        }
        Judgement::Check(options) => {
            (Question::Gate, Project::open(options.dir.as_deref(), common))
        }
        Judgement::Verify(options) => {
            (Question::Freshness, Project::open(options.choice.dir.as_deref(), common))
        }
        Judgement::Apply(options) => {
            (Question::Apply, Project::open(options.choice.dir.as_deref(), common))
        }
        Judgement::Publish(_) => (Question::Gate, Project::open(None, common)),
        Judgement::Respond(_) => (Question::Gate, Project::of_default_branch(common)),
    };
    // A command that publishes does so also when the project cannot be opened.
    let opened = project.as_ref().map_err(|error| anyhow!("{error:#}"));
    let judged = async {
        match judgement {
            Judgement::Plan(options) => plan::run(options, opened).await.map(Some),
            Judgement::Check(options) => check::run(options, opened?).await.map(Some),
            Judgement::Verify(options) => verify::run(options, opened?).await.map(Some),
            Judgement::Apply(options) => apply::run(options, opened).await.map(Some),
            Judgement::Drift(options) => drift::run(options, opened?).await.map(Some),
            Judgement::Publish(options) => publish::run(options, opened).await,
            Judgement::Respond(number) => respond::run(*number, opened).await,
        }
    };
    let Some(mut report) =
        judged.await.unwrap_or_else(|error| Some(Report::failed(question, &error)))
    else {
        return Ok(Outcome::Text(String::new()));
    };
    let comment = common.wants_comment.then(|| {
        let project = project.as_ref().ok().filter(|_| question == Question::Gate);
        let template = project.and_then(|project| project.template_for(&mut report));
        markdown::comment(&report, template)
    });
    Ok(Outcome::Judged(Box::new(report), comment.transpose()?))
}

/// How long to wait for a state lock, and for GitHub to list what was just made.
fn patience() -> Result<Duration> {
    let seconds = std::env::var("PLANGATE_WAIT")
        .ok()
        .filter(|text| !text.is_empty())
        .map_or(Ok(120), |text| text.trim().parse::<u32>());
    Ok(Duration::from_secs(seconds.context("PLANGATE_WAIT is not a number of seconds")?.into()))
}
