//! Applies the plans that `plan` has left in a directory.

use std::path::Path;

use anyhow::Result;

use super::applier::Applier;
use super::approval_source::ApprovalSource;
use super::journal::Journal;
use super::order;
use super::saved_plans::{self, PlanFilter};
use crate::bundle::PlanDir;
use crate::engine::Cancel;
use crate::repo::Repo;
use crate::report::{self, Next, Report};

pub async fn run(
    repo: &Repo<'_>,
    plan_dir: &PlanDir,
    filter: &PlanFilter,
    approval_codes: &[String],
    out: &Path,
    cancel: &Cancel,
) -> Result<Report> {
    let applier = Applier {
        repo,
        approvals: ApprovalSource::Codes(approval_codes),
        journal: Journal::Receipts(plan_dir),
        plans_were_chosen: true,
        out,
        cancel,
    };
    let mut report =
        order::apply_all(&applier, saved_plans::in_plan_dir(repo, plan_dir, filter)?).await?;
    report.next = next_step(&report);
    Ok(report)
}

fn next_step(report: &Report) -> Option<Next> {
    if report.apply_failed() {
        let message = "Fix the cause, then run `plangate plan` and `plangate apply` again to apply the remaining changes.";
        return report
            .unsaved_state()
            .or(Some(Next { message: message.to_owned(), command: None }));
    }
    let codes = report.stacks.iter().filter_map(report::Stack::pending_approval_code);
    let flags: Vec<_> = codes.map(|code| format!("--approve {code}")).collect();
    (!flags.is_empty()).then(|| Next {
        message: "To approve these changes, run `plangate apply` again with:".to_owned(),
        command: Some(flags.join(" ")),
    })
}
