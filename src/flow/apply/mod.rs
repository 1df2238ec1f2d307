//! `plangate apply`: applies exactly the saved plan, or refuses and says why.

mod announce;
mod consent;
mod execute;
mod ledger;
mod merged;
mod pushed;
mod queued;
mod recovered;
mod replan;
mod sequence;
mod stack;

use std::path::PathBuf;

use anyhow::Result;

use self::consent::Consent;
use self::ledger::Ledger;
use self::stack::Applier;
use super::project::Project;
use super::saved::{self, Choice, Source};
use crate::bundle::Folder;
use crate::engine::Cancel;
use crate::github::Event;
use crate::report::{Next, Report, Verdict};

pub struct Options {
    pub choice: Choice,
    pub source: Source,
    pub approved: Vec<String>,
    /// For a state that the engine could not store.
    pub out: PathBuf,
}

pub async fn run(options: &Options, project: Result<&Project<'_>>) -> Result<Report> {
    let cancel = Cancel::listen()?;
    match &options.source {
        Source::Folder(from) => {
            from_folder(options, project?, &Folder(from.clone()), &cancel).await
        }
        Source::PullRequest(number) => match Event::required()? {
            event if number.is_none() && event.is_recovery() => {
                recovered::run(options, project, &event, &cancel).await
            }
            event => merged::run(options, project, &event, *number, &cancel).await,
        },
    }
}

async fn from_folder(
    options: &Options,
    project: &Project<'_>,
    folder: &Folder,
    cancel: &Cancel,
) -> Result<Report> {
    let bundles = saved::in_folder(project, folder, &options.choice)?;
    let applier = Applier {
        project,
        consent: Consent::Codes(&options.approved),
        ledger: Ledger::Folder(folder),
        queued: None,
        was_asked_for_all: true,
        out: &options.out,
        cancel,
    };
    let mut report = applier.all(bundles).await?;
    let waiting = report.stacks.iter().filter(|stack| stack.verdict == Verdict::NeedsApproval);
    let flags: Vec<_> = waiting
        .filter_map(|stack| Some(format!("--approve {}", stack.approval_code.as_ref()?)))
        .collect();
    if report.apply_failed() {
        let message =
            "Fix the cause, then run `plangate plan` and `plangate apply` again to do the rest.";
        report.next =
            report.unsaved_state().or(Some(Next { message: message.to_owned(), command: None }));
    } else if !flags.is_empty() {
        report.next = Some(Next {
            message: "To accept this, run it again with:".to_owned(),
            command: Some(flags.join(" ")),
        });
    }
    Ok(report)
}
