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
pub mod rollout;
mod sharing;
mod since;
mod template;
mod turns;
mod view;

use std::cmp::Reverse;

use anyhow::{Result, bail};

pub use self::marker::MARKER;
pub use self::since::history_in;
pub use self::template::Template;

use self::detail::{Cut, Detail};
use self::outline::Outline;
use self::view::View;
use super::escape;
use crate::policy::help;
use crate::report::prose::shortened;
use crate::report::{Report, rule};

/// GitHub allows 65,536 bytes. The difference leaves room for the marker.
pub const COMMENT_BYTES: usize = 64_000;
const SUMMARY_BYTES: usize = 1_000_000;

/// Renders the main comment, with the built-in template unless another is given.
pub fn comment(report: &Report, template: Option<&Template>) -> Result<String> {
    let history = report.history.as_ref().and_then(since::hidden_line).unwrap_or_default();
    Ok(format!(
        "{MARKER}\n{history}{}",
        fit(report, template, COMMENT_BYTES.saturating_sub(history.len()))?
    ))
}

/// Returns the team's template, unless it fails on this report. The failure is added to the report,
/// except in a pull request that changes the policy, which may be fixing the template.
pub fn usable_template<'t>(
    template: Option<&'t Template>,
    report: &mut Report,
) -> Option<&'t Template> {
    let Err(error) = comment(report, Some(template?)) else { return template };
    let mut findings = report.stacks.iter().flat_map(|stack| &stack.findings);
    if !findings.any(|finding| finding.rule == rule::POLICY_CHANGE) {
        report.fail(&error);
    }
    None
}

/// Renders a comment other than the main one.
pub fn marked(marker: &str, report: &Report) -> Result<String> {
    Ok(format!("{marker}\n{}", fit(report, None, COMMENT_BYTES)?))
}

/// The text that replaces the main comment when its plan goes stale. The earlier verdict no longer
/// holds, so only the list of changes is kept, for comparison with the next plan.
pub fn stale_comment(earlier: Option<&str>, cause: &str) -> String {
    let history = earlier.and_then(history_in);
    let hidden = history.as_ref().and_then(since::hidden_line).unwrap_or_default();
    let cause = escape::sentence(&shortened(cause, 600));
    let changes = history.as_ref().and_then(since::stale_changes).unwrap_or_default();
    format!(
        "{MARKER}\n{hidden}### plangate: stale plan\n\n> [!CAUTION]\n> **This plan is stale.** {cause}\n{changes}"
    )
}

/// The text that replaces the main comment when another pull request locks one of its stacks.
pub fn locked_comment(cause: &str) -> String {
    format!(
        "{MARKER}\n### plangate: locked by another pull request\n\n> [!CAUTION]\n> {}\n",
        escape::sentence(&shortened(cause, 600))
    )
}

pub fn summary(report: &Report, template: Option<&Template>) -> Result<String> {
    fit(report, template, SUMMARY_BYTES)
}

/// Returns the marker by which a re-run finds the reply to `comment`, and the reply's text.
pub fn reply(comment: u64, url: Option<&str>, sentence: &str) -> (String, String) {
    let marker = marker::of_reply(comment);
    let about = url
        .map(|url| format!(" ([in reply to this comment]({}))", escape::link_target(url)))
        .unwrap_or_default();
    let body = format!(
        "{marker}\n**plangate**{about}: {}\n",
        escape::sentence(&shortened(sentence, budget::LONGEST_TEXT))
    );
    (marker, body)
}

/// Like [`reply`], with a table of the commands below the sentence.
pub fn help(
    comment: u64,
    url: Option<&str>,
    sentence: &str,
    entries: &[help::Entry],
) -> (String, String) {
    let (marker, mut body) = reply(comment, url, sentence);
    body += "\n| command | what it does | can you use it here now? |\n|---|---|---|\n";
    for help::Entry { command, effect, obstacle } in entries {
        let usable = obstacle
            .as_ref()
            .map_or("✅ Yes".to_owned(), |why| format!("No. {}", shortened(why, 600)));
        let cells = [escape::code(command), escape::sentence(effect), escape::sentence(&usable)];
        body += &format!("| {} |\n", cells.map(|text| escape::cell(&text)).join(" | "));
    }
    (marker, body)
}

fn fit(report: &Report, template: Option<&Template>, limit: usize) -> Result<String> {
    let Some(template) = template else { return fit(report, Some(&Template::built_in()?), limit) };
    let worst_first = |one: &Outline| {
        Reverse((
            one.whole.verdict,
            !one.is_harmless(),
            one.stack.has_changes(),
            one.shared_by.len(),
        ))
    };
    let mut outlines: Vec<_> = report.stacks.iter().map(Outline::from_stack).collect();
    outlines.sort_by_key(worst_first);
    let sharing = sharing::split(report).filter(|_| template.shows_shared_changes);
    let mut split: Vec<_> = sharing
        .iter()
        .flat_map(|sharing| {
            let shared = sharing
                .shared
                .iter()
                .map(|(names, common)| Outline { shared_by: names, ..Outline::from_stack(common) });
            let own = sharing
                .own
                .iter()
                .zip(&report.stacks)
                .map(|(own, whole)| Outline { whole, ..Outline::from_stack(own) });
            shared.chain(own)
        })
        .collect();
    split.sort_by_key(worst_first);
    for detail in Detail::from_most_to_least(outlines.len()) {
        // The table that takes the place of the sections must have every stack's own destroys.
        let is_split = !split.is_empty() && !detail.is_brief && detail.keeps(Cut::HarmlessStacks);
        let Some(view) =
            View::within(report, if is_split { &split } else { &outlines }, detail, limit)
        else {
            continue;
        };
        if let Some(text) = template.render(&view, limit)? {
            return Ok(text);
        }
    }
    bail!(
        "the comment template {} produces more than {limit} bytes even with every detail left out; shorten the template",
        template.name()
    )
}
