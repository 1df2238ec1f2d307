//! A workflow's job, with its connection to GitHub and its summary and outputs.

use std::time::Duration;

use anyhow::{Result, bail};

use crate::console;
use crate::context::{Context, Trigger, Workflow};
use crate::engine::Cancel;
use crate::github::{Client, runner};
use crate::render::markdown::{self, Template};
use crate::report::{self, Report};

/// The runner kills a cancelled step after ten seconds. This leaves time for each of two requests.
const GRACE_AFTER_CANCEL: Duration = Duration::from_secs(3);

pub struct Job<'c> {
    pub context: &'c Context,
    pub trigger: &'c Trigger,
    pub workflow: &'c Workflow,
    pub client: Client,
    pub cancel: Cancel,
}

impl<'c> Job<'c> {
    /// Fails outside a workflow, and without a token.
    pub fn connect(context: &'c Context, cancel: &Cancel) -> Result<Self> {
        let workflow = context.workflow()?;
        let client = Client::new(&workflow.repository, console::note)?;
        Ok(Self { context, trigger: &context.trigger, workflow, client, cancel: cancel.clone() })
    }

    /// Limits `work` to a few seconds once the run is cancelled. The run can then still set a final
    /// status, but does not wait for a rate limit.
    pub async fn with_cancel_deadline(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let given_up = async {
            self.cancel.requested().await;
            tokio::time::sleep(GRACE_AFTER_CANCEL).await;
        };
        tokio::select! {
            result = work => result,
            () = given_up => bail!("the run was cancelled. Run it again"),
        }
    }
}

/// A failure to write the summary or the outputs is added to the report.
pub fn write_summary_and_outputs(report: &mut Report, template: Option<&Template>) {
    let summary = markdown::summary(report, template).and_then(|text| runner::add_summary(&text));
    if let Err(error) = summary.and_then(|()| write_outputs(report)) {
        report.fail(&error);
    }
}

pub fn write_outputs(report: &Report) -> Result<()> {
    let counts = report.counts().named().map(|(name, count)| (name, count.to_string()));
    let has_changes = report.stacks.iter().any(report::Stack::has_changes);
    let mut outputs = vec![
        ("verdict", report.verdict.name().to_owned()),
        ("has-changes", has_changes.to_string()),
    ];
    outputs.extend(counts);
    runner::set_outputs(&outputs)
}
