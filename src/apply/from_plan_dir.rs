//! Applies the plans that `plan` has left in a directory.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::applier::Applier;
use super::approval_source::ApprovalSource;
use super::journal::Journal;
use super::order;
use super::saved_plans::{self, PlanFilter};
use crate::bundle::PlanDir;
use crate::engine::Cancel;
use crate::policy::approval;
use crate::repo::Repo;
use crate::report::{self, Next, Report};
use crate::stack_run::pool::Pool;

pub async fn run(
    repo: &Repo<'_>,
    plan_dir: &PlanDir,
    filter: &PlanFilter,
    given_codes: &[String],
    (out, pool): (&Path, &Pool),
    cancel: &Cancel,
) -> Result<Report> {
    let plans = saved_plans::in_plan_dir(repo, plan_dir, filter)?;
    let codes = approval::with_codes_of_stacks(given_codes, &plans.approval_codes);
    let applier = Applier {
        repo,
        approvals: ApprovalSource::Codes(&codes),
        journal: Journal::Receipts(plan_dir),
        plans_were_chosen: true,
        out,
        pool,
        cancel,
    };
    let mut report = order::apply_all(&applier, &plans, None).await?;
    report.next = next_step(&report, &plans.approval_codes);
    Ok(report)
}

fn next_step(report: &Report, planned_codes: &BTreeSet<String>) -> Option<Next> {
    if report.apply_failed() {
        let message = "Fix the cause, then run `plangate plan` and `plangate apply` again to apply the remaining changes.";
        return report
            .unsaved_state()
            .or(Some(Next { message: message.to_owned(), command: None }));
    }
    let codes = report.stacks.iter().filter_map(report::Stack::pending_approval_code);
    let pending: BTreeSet<_> = codes.cloned().collect();
    let for_all = report::code_for_all(planned_codes).filter(|_| pending == *planned_codes);
    let codes = for_all.map_or(pending, |code| BTreeSet::from([code]));
    let flags: Vec<_> = codes.iter().map(|code| format!("--approve {code}")).collect();
    (!flags.is_empty()).then(|| Next {
        message: "To approve these changes, run `plangate apply` again with:".to_owned(),
        command: Some(flags.join(" ")),
    })
}
