//! What every command needs when it runs as a workflow's job.

use std::time::Duration;

use anyhow::{Result, bail};

use crate::console;
use crate::engine::Cancel;
use crate::github::{Client, Event, runner};
use crate::render::markdown::{self, Template};
use crate::report::{self, Report};

/// The runner kills a cancelled step after ten seconds; this leaves time for each of two requests.
const AFTER_CANCEL: Duration = Duration::from_secs(3);

pub fn client(event: &Event) -> Result<Client> {
    Client::new(&event.repository, console::note)
}

/// A cancelled run still ends in a final status, but does not sit out a rate limit.
pub async fn bounded(cancel: &Cancel, work: impl Future<Output = Result<()>>) -> Result<()> {
    let given_up = async {
        cancel.requested().await;
        tokio::time::sleep(AFTER_CANCEL).await;
    };
    tokio::select! {
        result = work => result,
        () = given_up => bail!("the run was cancelled. Run it again"),
    }
}

/// Writes the job's summary and outputs. A failure goes into the report.
pub fn tell_runner(report: &mut Report, template: Option<&Template>) {
    let summary = markdown::summary(report, template).and_then(|text| runner::add_summary(&text));
    if let Err(error) = summary.and_then(|()| set_outputs(report)) {
        report.fail(&error);
    }
}

pub fn set_outputs(report: &Report) -> Result<()> {
    let counts = report.counts().named().map(|(name, count)| (name, count.to_string()));
    let has_changes = report.stacks.iter().any(report::Stack::has_changes);
    let mut outputs = vec![
        ("verdict", report.verdict.name().to_owned()),
        ("has-changes", has_changes.to_string()),
    ];
    outputs.extend(counts);
    runner::set_outputs(&outputs)
}
