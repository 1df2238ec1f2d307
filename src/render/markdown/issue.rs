//! The issue for a stack that has drifted.

use anyhow::Result;

use super::{COMMENT_BYTES, fit};
use crate::digest;
use crate::render::escape::{link_target, visible};
use crate::report::prose::shortened;
use crate::report::{Next, Question, Report, Stack};

pub const PREFIX: &str = "<!-- plangate-drift ";

const ADVICE: &str = "To keep a change, put it into the code. To undo it, apply a recovery plan (comment `/plangate plan` on a merged pull request that affected this stack). To ignore it, add it to \
    `drift.ignore`. plangate closes this issue once the stack has no drift.";

pub fn marker(stack: &str) -> String {
    format!("{PREFIX}{} -->", digest::of_parts([stack]))
}

pub fn marker_in(body: &str) -> &str {
    body.lines().next().unwrap_or_default()
}

/// Returns the title and body. Differences that no apply would undo change every night, so they
/// are left out.
pub fn render(stack: &Stack, run_url: Option<&str>) -> Result<(String, String)> {
    let mut stack = Stack { state_only: Vec::new(), ..stack.clone() };
    stack.diagnostics.clear();
    let title = format!("Drift in {}", shortened(&visible(&stack.name), 200));
    let (marker, next) = (marker(&stack.name), Next { message: ADVICE.to_owned(), command: None });
    let unapplied = stack.changes.iter().map(|change| change.digest.clone());
    let news =
        digest::of_parts([serde_json::to_string(&stack.drift)?].into_iter().chain(unapplied));
    let text = fit(
        &Report { next: Some(next), ..Report::new(Question::Drift, vec![stack]) },
        None,
        COMMENT_BYTES,
    )?;
    let run = run_url
        .map(|url| format!("\nFound by [this run]({}).\n", link_target(url)))
        .unwrap_or_default();
    Ok((title, format!("{marker}\n<!-- {news} -->\n{text}{run}")))
}

/// Whether two issue bodies report the same drift, whichever runs wrote them.
pub fn reports_same_drift(one: &str, other: &str) -> bool {
    one.lines().take(2).eq(other.lines().take(2))
}
