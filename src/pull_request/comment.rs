//! Writes plangate's comment on a pull request, and the one for a merge group that does not pass.

use anyhow::{Context, Result, anyhow};

use super::approvals::Approvals;
use super::status::PLAN_AGAIN;
use crate::config::Config;
use crate::console;
use crate::diff::history;
use crate::github::{Client, Comment, MergeGroup, PullRequest};
use crate::render::markdown::{self, MARKER, Template, marker};
use crate::render::status::{LABELS, label};
use crate::report::prose::code;
use crate::report::{self, Next, Report, Verdict};

const CANNOT_WRITE: &str = "cannot write the comment";
const QUEUE_PLAN_NOTE: &str = "This is the merge queue's plan. It includes the changes of the pull requests ahead of this one.";
const BLOCKED_IN_QUEUE: &str = "After those pull requests are merged and applied, update this branch. Its own plan will then show these changes, and you can fix or approve them.";

/// plangate's main comment. Two runs that raced may have left more than one.
pub async fn own_comments(client: &Client, pull: u64) -> Result<Vec<Comment>> {
    client.own_comments(client.comments(pull).await?, MARKER).await
}

/// Counts the approvals into the report, and writes the comment and the label. `pull` is the pull
/// request as it was planned.
pub async fn write_on_pull_request(
    client: &Client,
    pull: &PullRequest,
    report: &mut Report,
    config: &Config,
    template: Option<&Template>,
) -> Result<()> {
    let comments = client.comments(pull.number).await.context(CANNOT_WRITE)?;
    Approvals::new(client, &config.gate.approval, Some(pull)).count(&comments, report).await?;
    let existing = client.own_comments(comments, MARKER).await.context(CANNOT_WRITE)?;
    // This request comes last, to leave a newer run as little time as possible to overtake this
    // run.
    let now = client.pull_request(pull.number).await.context(CANNOT_WRITE)?;
    if !now.is_open() || now.head.sha != pull.head.sha {
        console::note(
            "the pull request is closed or has a newer commit, so plangate does not update its comment",
        );
        return Ok(());
    }
    if now.base.name != pull.base.name {
        report.fail(&anyhow!(
            "this run planned a merge into {}, and the pull request now targets {}. {PLAN_AGAIN}",
            code(&pull.base.name),
            code(&now.base.name)
        ));
    }
    report.next = next_step(report);
    let needs_comment = !(existing.is_empty() && report.has_nothing_to_say());
    let earlier = existing.first().and_then(|comment| markdown::history_in(&comment.body));
    report.history = history::next(earlier, report, &pull.head.sha);
    if needs_comment {
        let body = markdown::comment(report, template)?;
        client.upsert_comment(pull.number, MARKER, &existing, &body).await.context(CANNOT_WRITE)?;
    }
    if config.labels {
        let labelled = client.set_label(&now, &LABELS, label(report)).await;
        labelled.context("cannot label the pull request")?;
    }
    Ok(())
}

/// A group that passes gets no comment, unless an earlier group left one to update.
pub async fn write_for_merge_group(
    client: &Client,
    group: &MergeGroup,
    report: &mut Report,
) -> Result<()> {
    let number = group.pull_number()?;
    let existing = client.own_comments(client.comments(number).await?, marker::OF_QUEUE).await?;
    if report.verdict == Verdict::Pass && existing.is_empty() {
        return Ok(());
    }
    let is_blocked = matches!(report.verdict, Verdict::NeedsApproval | Verdict::Denied);
    let message = if is_blocked {
        format!("{QUEUE_PLAN_NOTE} {BLOCKED_IN_QUEUE}")
    } else {
        QUEUE_PLAN_NOTE.to_owned()
    };
    report.next = Some(Next { message, command: None });
    let body = markdown::marked(marker::OF_QUEUE, report)?;
    client.upsert_comment(number, marker::OF_QUEUE, &existing, &body).await.context(CANNOT_WRITE)
}

/// What to do with a report whose approvals are counted.
fn next_step(report: &Report) -> Option<Next> {
    let is_ready = |stack: &report::Stack| stack.awaits_apply() && !stack.is_deferred();
    let (message, command) = match report.verdict {
        Verdict::Pass if report.is_targeted() && report.stacks.iter().any(is_ready) => (
            "This plan is targeted, so applying it does not turn the status green. To apply it, get an approving review of the latest commit, and comment:",
            Some("/plangate apply"),
        ),
        Verdict::Pass if report.stacks.iter().any(is_ready) => (
            "The status turns green once every plan is applied. When someone other than the author has approved the latest commit in a review, comment:",
            Some("/plangate apply"),
        ),
        Verdict::Pass if report.is_targeted() => (
            "A targeted plan may leave changes out. To plan everything, comment:",
            Some("/plangate plan"),
        ),
        Verdict::Pass if report.is_left_to_merge() => (
            "This pull request changes how a stack is run, and only the default branch may decide that. So its plans are applied after the merge.",
            None,
        ),
        Verdict::Pass if report.awaits_apply() => {
            ("To plan the remaining stacks, comment:", Some("/plangate plan"))
        }
        Verdict::Pass if report.stacks.iter().any(report::Stack::is_applied_before_merge) => {
            ("Every plan is applied. Merge the pull request.", None)
        }
        _ => return None,
    };
    Some(Next { message: message.to_owned(), command: command.map(str::to_owned) })
}
