//! What a command hands back for `cli` to print, and the exit code that goes with it.

use anyhow::Result;

use crate::render::markdown::Template;
use crate::report::{Listing, Overview, Question, Report, Verdict};

pub enum Output {
    Nothing,
    Text(String),
    Listing(Listing),
    Overview(Overview),
    Report(Box<ReportOutput>),
}

pub struct ReportOutput {
    pub report: Report,
    /// The team's template, for `--format markdown`.
    pub template: Option<Template>,
    pub is_printed: bool,
    pub is_annotated: bool,
    /// These exit codes become 0. Only the Action's steps have any.
    pub tolerated: &'static [Exit],
}

/// The exit codes. clap exits with 2 on a usage error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Error = 1,
    Blocked = 3,
    Stale = 4,
    Drifted = 5,
    ApplyFailed = 6,
}

impl Output {
    pub fn report(report: Report, template: Option<Template>) -> Self {
        let output =
            ReportOutput { report, template, is_printed: true, is_annotated: true, tolerated: &[] };
        Self::Report(Box::new(output))
    }

    /// A command that gives a verdict ends in a report even when it fails, with the verdict `error`.
    pub async fn or_failed_report(
        question: Question,
        run: impl Future<Output = Result<Self>>,
    ) -> Self {
        run.await.unwrap_or_else(|error| Self::report(Report::failed(question, &error), None))
    }
}

impl Exit {
    pub fn for_report(report: &Report) -> Self {
        match report.verdict {
            _ if report.apply_failed() => Self::ApplyFailed,
            Verdict::Pass => Self::Passed,
            Verdict::Error => Self::Error,
            Verdict::NeedsApproval | Verdict::Denied => Self::Blocked,
            Verdict::Stale => Self::Stale,
            Verdict::Drifted => Self::Drifted,
        }
    }
}
