//! One module a command: the only place where the edges meet the core.
//!
//! A command that fails still ends in a report, with the verdict `error`.

pub mod check;
mod judge;
pub mod plan;
mod project;
pub mod publish;
mod publisher;
mod secrets;
pub mod verify;

use std::path::PathBuf;

use anyhow::anyhow;

pub use project::Selection;

use self::project::Project;
use crate::render::markdown::Template;
use crate::report::{Question, Report};

/// The flags that every command takes.
pub struct Common {
    pub config: Option<PathBuf>,
    pub engine: Option<String>,
}

pub enum Command {
    Plan(plan::Options),
    Check(check::Options),
    Verify(verify::Options),
    Publish(publish::Options),
    Pending,
}

pub enum Outcome {
    Judged(Box<Report>, Option<Box<Template>>),
    Done,
}

pub async fn run(command: Command, common: &Common) -> Outcome {
    let dir = match &command {
        Command::Plan(options) => options.selection.dir.as_deref(),
        Command::Check(options) => options.dir.as_deref(),
        Command::Verify(options) => options.dir.as_deref(),
        Command::Publish(_) | Command::Pending => None,
    };
    let project = Project::open(dir, common);
    // A command that publishes does so also when the project cannot be opened.
    let opened = project.as_ref().map_err(|error| anyhow!("{error:#}"));
    let (question, report) = match command {
        Command::Plan(options) => (Question::Gate, plan::run(&options, opened).await),
        Command::Check(options) => {
            (Question::Gate, async { check::run(&options, opened?).await }.await)
        }
        Command::Verify(options) => {
            (Question::Freshness, async { verify::run(&options, opened?).await }.await)
        }
        Command::Publish(options) => (Question::Gate, publish::run(&options, opened).await),
        Command::Pending => match publish::pending().await {
            Ok(()) => return Outcome::Done,
            Err(error) => (Question::Gate, Err(error)),
        },
    };
    let report = report.unwrap_or_else(|error| Report::failed(question, &error));
    Outcome::Judged(
        Box::new(report),
        project.ok().and_then(|project| project.config.template).map(Box::new),
    )
}
