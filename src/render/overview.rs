//! Where each stack stands, and the history of applies, as text and as Markdown.

use super::escape::{self, cell, visible};
use crate::report::prose::{code, listed};
use crate::report::{Attempt, Event, Merge, Overview, Progress, StackStatus, Standing};

const NO_RECORD: &str =
    "This repository has no record yet. The next apply in a workflow starts one.";

fn standing(standing: Standing) -> &'static str {
    match standing {
        Standing::Live => "live",
        Standing::Applying => "applying",
        Standing::Behind => "behind",
        Standing::Locked => "locked",
        Standing::Unmerged => "has changes that were never merged",
        Standing::Failed => "failed",
        Standing::Unfinished => "unfinished",
        Standing::NoRecord => "no record",
        Standing::NotAStack => "no longer a stack",
    }
}

pub fn outcome(outcome: Progress) -> &'static str {
    match outcome {
        Progress::Refused => "not applied",
        Progress::Held => "held back",
        Progress::Proposed => "waiting for approval",
        Progress::Started => "started",
        Progress::NotStarted => "could not start",
        Progress::Applied => "applied",
        Progress::Failed => "failed",
        Progress::Interrupted => "interrupted",
        Progress::Unsaved => "state not stored",
        Progress::Removed => "removed",
        Progress::Locked => "locked",
        Progress::Unlocked => "unlocked",
    }
}

fn time(attempt: &Attempt) -> String {
    attempt.time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// What was applied, and who approved it.
fn source(attempt: &Attempt) -> String {
    let origin = match attempt.pull_request {
        _ if attempt.recovery => " (recovery plan)".to_owned(),
        Some(number) if attempt.before_merge => {
            format!(" (pull request {number}, before its merge)")
        }
        Some(number) => format!(" (pull request {number})"),
        None => String::new(),
    };
    let approvers: Vec<_> = attempt.approvers.iter().map(|login| code(login)).collect();
    let approved =
        (!approvers.is_empty()).then(|| format!(", approved by {}", listed(&approvers, 5)));
    let by = attempt.by.as_ref().map(|login| format!(", by {}", code(login))).unwrap_or_default();
    let targeted = if attempt.targeted { ", targeted" } else { "" };
    format!("{:.7}{origin}{targeted}{by}{}", attempt.commit, approved.unwrap_or_default())
}

fn live(stack: &StackStatus) -> Option<String> {
    stack.live.as_ref().map(|live| format!("{}, {}", source(live), time(live)))
}

fn problems(stack: &StackStatus) -> Vec<String> {
    let ahead = (!stack.not_live.is_empty())
        .then(|| format!("merged but not live: {}", Merge::listed(&stack.not_live)));
    let last = stack.last_attempt.as_ref();
    let attempt = last.map(|last| {
        let ended = if last.outcome == Progress::Started { " and has not ended" } else { "" };
        format!("last attempt: {}, {}{ended}, {}", source(last), outcome(last.outcome), time(last))
    });
    let lock = last
        .and_then(|last| last.lock_id.as_ref())
        .map(|id| format!("it left the state lock {}", code(id)));
    let held = stack.lock.as_ref().map(|lock| {
        format!("pull request {} holds the lock until it is merged or unlocked", lock.pull_request)
    });
    [held, ahead, attempt, lock].into_iter().flatten().collect()
}

fn run_url(stack: &StackStatus) -> Option<&str> {
    stack.last_attempt.as_ref()?.run_url.as_deref()
}

pub fn text(overview: &Overview) -> String {
    let names = overview.stacks.iter().map(|stack| &stack.name);
    let width = names.map(|name| name.chars().count()).max().unwrap_or(0).min(60);
    let mut lines = Vec::new();
    for stack in &overview.stacks {
        lines.push(format!("{:width$}  {}", stack.name, standing(stack.standing)));
        let details = live(stack).map(|live| format!("live commit: {live}")).into_iter();
        let details = details.chain(problems(stack)).chain(run_url(stack).map(str::to_owned));
        lines.extend(details.map(|detail| format!("{:width$}    {detail}", "")));
    }
    lines.extend((!overview.has_record).then(|| NO_RECORD.to_owned()));
    if let Some(events) = overview.history.as_ref().filter(|events| !events.is_empty()) {
        lines.extend(["", "History, newest first:"].map(str::to_owned));
        lines.extend(events.iter().map(|Event { stack, attempt, .. }| {
            format!(
                "{}  {stack:width$}  {:16}  {}",
                time(attempt),
                outcome(attempt.outcome),
                source(attempt)
            )
        }));
    }
    lines.iter().map(|line| format!("{}\n", visible(line))).collect()
}

pub fn markdown(overview: &Overview) -> String {
    let words = |text: &str| cell(&escape::sentence(text));
    let link = |url: &str| cell(&format!("[run]({})", escape::link_target(url)));
    let row = |cells: [String; 4]| format!("| {} |\n", cells.join(" | "));
    let mut text =
        "### plangate status\n\n| stack | status | live commit | details |\n|---|---|---|---|\n"
            .to_owned();
    for stack in &overview.stacks {
        let status = match stack.standing {
            Standing::Behind | Standing::Unmerged | Standing::Failed | Standing::Unfinished => {
                format!("**{}**", standing(stack.standing))
            }
            other => standing(other).to_owned(),
        };
        let details: Vec<_> =
            problems(stack).iter().map(|one| words(one)).chain(run_url(stack).map(link)).collect();
        text += &row([
            words(&code(&stack.name)),
            status,
            words(&live(stack).unwrap_or_default()),
            details.join("<br>"),
        ]);
    }
    if !overview.has_record {
        text += &format!("\n{NO_RECORD}\n");
    }
    if let Some(events) = overview.history.as_ref().filter(|events| !events.is_empty()) {
        text += "\n| time | stack | outcome | commit |\n|---|---|---|---|\n";
        for Event { stack, attempt, .. } in events {
            let run = attempt
                .run_url
                .as_deref()
                .map(|url| format!(", {}", link(url)))
                .unwrap_or_default();
            let outcome = outcome(attempt.outcome).to_owned();
            text +=
                &row([time(attempt), words(&code(stack)), outcome, words(&source(attempt)) + &run]);
        }
    }
    text
}
