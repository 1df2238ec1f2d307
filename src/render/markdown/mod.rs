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
use crate::policy::POLICY_CHANGE;
use crate::report::Report;
use crate::report::prose::shortened;

/// GitHub takes 65,536. The rest is room for the marker.
const COMMENT_BYTES: usize = 64_000;
const SUMMARY_BYTES: usize = 1_000_000;

/// With the built-in template unless one is given.
pub fn comment(report: &Report, template: Option<&Template>) -> Result<String> {
    let history = report.history.as_ref().and_then(since::hidden_line).unwrap_or_default();
    Ok(format!(
        "{MARKER}\n{history}{}",
        fit(report, template, COMMENT_BYTES.saturating_sub(history.len()))?
    ))
}

/// The team's template, unless it fails on this report. That failure goes into the report, except
/// in a pull request that changes the policy, since that may be the fix.
pub fn usable_template<'t>(
    template: Option<&'t Template>,
    report: &mut Report,
) -> Option<&'t Template> {
    let Err(error) = comment(report, Some(template?)) else { return template };
    let mut findings = report.stacks.iter().flat_map(|stack| &stack.findings);
    if !findings.any(|finding| finding.rule == POLICY_CHANGE) {
        report.fail(&error);
    }
    None
}

/// A comment other than the pull request's main one.
pub fn marked(marker: &str, report: &Report) -> Result<String> {
    Ok(format!("{marker}\n{}", fit(report, None, COMMENT_BYTES)?))
}

/// What takes the place of the main comment when its plan has gone stale. The earlier verdict no longer
/// holds, so of that comment only the list of changes is kept, which the next plan is compared with.
pub fn stale_comment(earlier: Option<&str>, cause: &str) -> String {
    let history = earlier.and_then(history_in);
    let hidden = history.as_ref().and_then(since::hidden_line).unwrap_or_default();
    let cause = escape::sentence(&shortened(cause, 600));
    let changes = history.as_ref().and_then(since::stale_changes).unwrap_or_default();
    format!(
        "{MARKER}\n{hidden}### plangate: stale plan\n\n> [!CAUTION]\n> **This plan is stale.** {cause}\n{changes}"
    )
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
