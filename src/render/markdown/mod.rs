//! The comment and the job summary. Each is rendered with ever less detail until it fits, so the
//! text is never cut in the middle.

mod applied;
mod brief;
mod budget;
mod detail;
mod folds;
mod graph;
pub mod issue;
pub mod marker;
mod outline;
mod since;
mod template;
mod view;

use std::cmp::Reverse;

use anyhow::{Result, bail};

pub use self::marker::MARKER;
pub use self::since::history_in;
pub use self::template::Template;

use self::detail::Detail;
use self::outline::Outline;
use self::view::View;
use super::escape;
use crate::report::Report;
use crate::report::prose::shortened;

/// GitHub takes 65,536; the rest is room for a note that the plan is stale.
const COMMENT_BYTES: usize = 64_000;
const STALE_NOTE: &str = "> [!CAUTION]\n> **This plan is stale.** ";
const SUMMARY_BYTES: usize = 1_000_000;

/// With the built-in template unless one is given.
pub fn comment(report: &Report, template: Option<&Template>) -> Result<String> {
    let history = report.history.as_ref().and_then(since::hidden_line).unwrap_or_default();
    Ok(format!(
        "{MARKER}\n{history}{}",
        fit(report, template, COMMENT_BYTES.saturating_sub(history.len()))?
    ))
}

/// A comment other than the pull request's main one.
pub fn marked(marker: &str, report: &Report) -> Result<String> {
    Ok(format!("{marker}\n{}", fit(report, None, COMMENT_BYTES)?))
}

/// The main comment with a note at its top, in place of any earlier one.
pub fn with_stale_note(comment: Option<&str>, cause: &str) -> String {
    let comment = comment.unwrap_or(MARKER);
    let hidden: usize = comment
        .split_inclusive('\n')
        .take_while(|line| line.starts_with("<!-- plangate"))
        .map(str::len)
        .sum();
    let (head, body) = comment.split_at(hidden);
    let body = body
        .strip_prefix(STALE_NOTE)
        .and_then(|rest| rest.split_once("\n\n"))
        .map_or(body, |(_, rest)| rest);
    let note = Some(escape::sentence(&shortened(cause, 600))).filter(|note| note.len() < 1400);
    format!("{}\n{STALE_NOTE}{}\n\n{body}", head.trim_end(), note.unwrap_or_default())
}

pub fn summary(report: &Report, template: Option<&Template>) -> Result<String> {
    fit(report, template, SUMMARY_BYTES)
}

/// The marker by which a re-run finds the answer to this comment, and that answer.
pub fn reply(comment: u64, url: Option<&str>, sentence: &str) -> (String, String) {
    let marker = marker::of_reply(comment);
    let about = url.map(|url| format!(" ([re]({}))", escape::link_target(url))).unwrap_or_default();
    let body = format!(
        "{marker}\n**plangate**{about}: {}\n",
        escape::sentence(&shortened(sentence, budget::LONGEST_TEXT))
    );
    (marker, body)
}

fn fit(report: &Report, template: Option<&Template>, limit: usize) -> Result<String> {
    let Some(template) = template else { return fit(report, Some(&Template::built_in()?), limit) };
    let mut outlines: Vec<_> = report.stacks.iter().map(Outline::of).collect();
    outlines.sort_by_key(|one| {
        Reverse((one.stack.verdict, !one.is_harmless(), one.stack.has_changes()))
    });
    for detail in Detail::from_most_to_least(outlines.len()) {
        let Some(view) = View::within(report, &outlines, detail, limit) else { continue };
        if let Some(text) = template.render(&view, limit)? {
            return Ok(text);
        }
    }
    bail!(
        "the comment template {} gives more than {limit} bytes even with no detail; shorten it",
        template.name()
    )
}
