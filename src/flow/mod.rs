//! One module a command: the only place where the edges meet the core.
//!
//! A command that fails still ends in a report, with the verdict `error`.

pub mod check;
mod judge;
pub mod plan;
mod project;
pub mod publish;
mod publisher;
pub mod verify;

use std::path::PathBuf;

pub use project::Selection;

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
    Judged(Report),
    Done,
}

pub async fn run(command: Command, common: &Common) -> Outcome {
    let (question, report) = match command {
        Command::Plan(options) => (Question::Gate, plan::run(&options, common).await),
        Command::Check(options) => (Question::Gate, check::run(&options, common).await),
        Command::Verify(options) => (Question::Freshness, verify::run(&options, common).await),
        Command::Publish(options) => (Question::Gate, publish::run(&options, common).await),
        Command::Pending => match publish::pending().await {
            Ok(()) => return Outcome::Done,
            Err(error) => (Question::Gate, Err(error)),
        },
    };
    Outcome::Judged(report.unwrap_or_else(|error| Report::failed(question, &error)))
}
