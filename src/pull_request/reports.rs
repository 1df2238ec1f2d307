//! Merges the reports of one plan run's jobs, after checking that all are for the same commit.

use anyhow::{Context, Result, bail, ensure};

use crate::report::{Origin, Question, Report};

/// `from` names the place of the reports, for error messages.
pub fn merge(reports: Vec<Report>, from: &str, origin: &Origin) -> Result<Report> {
    ensure!(
        !reports.is_empty(),
        "planning left no report in {from}. See the log of the plan step, or check `--from`"
    );
    for report in &reports {
        ensure!(
            report.question == Question::Gate,
            "{from} has a report of `verify`, `apply` or `drift`, which cannot be published on a pull request. Run `plangate plan` first"
        );
        let made_for = report.origin.as_ref().with_context(|| {
            format!(
                "{from} has a report that was not made for a pull request. Run `plangate plan` in this workflow"
            )
        })?;
        if !made_for.is_same_head(origin) {
            bail!(
                "{from} has a report that was made for another commit or pull request (commit {:.7}). Plan again",
                made_for.commit
            );
        }
    }
    let merged = Report::merged(reports).with_context(|| format!("cannot use {from}"))?;
    ensure!(
        merged.changed_since.is_some()
            || !merged.stacks.is_empty()
            || !merged.diagnostics.is_empty(),
        "the report in {from} has no stack; plan again"
    );
    Ok(merged)
}
