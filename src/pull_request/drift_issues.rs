//! Keeps one open issue for each stack that has drifted, or that has an alarm.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::github::{self, Client, Issue};
use crate::render::markdown::issue;
use crate::report::prose::code;
use crate::report::{self, Report, Verdict};

/// GitHub asks clients to pause this long between writes.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);

/// A stack whose check failed, or that has no state to compare, keeps its issue as it is.
pub async fn update(client: &Client, report: &Report, run_url: Option<&str>) -> Result<()> {
    let mut open = HashMap::<_, Vec<Issue>>::new();
    for issue in client.own_issues(issue::PREFIX).await? {
        open.entry(issue::marker_in(&issue.body).to_owned()).or_default().push(issue);
    }
    let mut is_first = true;
    let mut pace = async || {
        if !std::mem::take(&mut is_first) {
            github::pause(BETWEEN_WRITES).await;
        }
    };
    let is_checked = |stack: &&report::Stack| {
        stack.verdict == Verdict::Drifted
            || (stack.verdict == Verdict::Pass && stack.freshness.serial > Some(0))
    };
    for stack in report.stacks.iter().filter(is_checked) {
        let marker = issue::marker(&stack.name);
        let mut existing = open.remove(&marker).unwrap_or_default().into_iter();
        let written = async {
            if stack.verdict == Verdict::Drifted {
                let (title, body) = issue::render(stack, run_url)?;
                match existing.next() {
                    Some(old) if issue::reports_same_drift(&old.body, &body) => {}
                    old => {
                        pace().await;
                        client.upsert_issue(old.as_ref(), &marker, &title, &body).await?;
                    }
                }
            }
            for issue in existing {
                pace().await;
                client.close_issue(&issue).await?;
            }
            anyhow::Ok(())
        };
        written.await.with_context(|| code(&stack.name))?;
    }
    Ok(())
}
