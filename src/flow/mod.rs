//! One module a command: the only place where the edges meet the core.
//!
//! A command that fails still ends in a report, with the verdict `error`.

mod approvals;
pub mod check;
mod judge;
pub mod plan;
mod project;
pub mod publish;
mod publisher;
mod respond;
mod secrets;
mod trust;
mod uploaded;
mod vanished;
pub mod verify;

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};

pub use project::Selection;

use self::project::Project;
use crate::config;
use crate::render::markdown;
use crate::report::{Question, Report};

/// The flags that every command takes.
pub struct Common {
    pub config: Option<PathBuf>,
    pub engine: Option<String>,
    pub wants_comment: bool,
}

pub enum Command {
    Plan(plan::Options),
    Check(check::Options),
    Verify(verify::Options),
    Publish(publish::Options),
    /// `publish --pr`, with its number if one is given.
    Respond(Option<u64>),
    Pending,
    Schema,
}

pub enum Outcome {
    /// With the comment, when that was asked for.
    Judged(Box<Report>, Option<String>),
    Text(String),
}

pub async fn run(command: Command, common: &Common) -> Result<Outcome> {
    let (question, dir) = match &command {
        Command::Schema => return config::schema().map(Outcome::Text),
        Command::Pending => return publish::pending().await.map(|()| Outcome::Text(String::new())),
        Command::Plan(options) => (Question::Gate, options.selection.dir.as_deref()),
        Command::Check(options) => (Question::Gate, options.dir.as_deref()),
        Command::Verify(options) => (Question::Freshness, options.dir.as_deref()),
        Command::Publish(_) | Command::Respond(_) => (Question::Gate, None),
    };
    let project = match command {
        Command::Respond(_) => Project::of_default_branch(common),
        _ => Project::open(dir, common),
    };
    // A command that publishes does so also when the project cannot be opened.
    let opened = project.as_ref().map_err(|error| anyhow!("{error:#}"));
    let judged = async {
        match &command {
            Command::Plan(options) => plan::run(options, opened).await,
            Command::Check(options) => check::run(options, opened?).await,
            Command::Verify(options) => verify::run(options, opened?).await,
            Command::Publish(options) => publish::run(options, opened).await,
            Command::Respond(number) => respond::run(*number, opened).await,
            Command::Pending | Command::Schema => bail!("this command judges nothing"),
        }
    };
    let mut report = judged.await.unwrap_or_else(|error| Report::failed(question, &error));
    let comment = common.wants_comment.then(|| {
        let template = project.as_ref().ok().and_then(|project| project.template_for(&mut report));
        markdown::comment(&report, template)
    });
    Ok(Outcome::Judged(Box::new(report), comment.transpose()?))
}
