//! The issue for a stack that has drifted, or that has an alarm.

use anyhow::Result;

use super::{COMMENT_BYTES, fit};
use crate::digest;
use crate::render::escape::{link_target, sentence, visible};
use crate::report::prose::{code, listed, shortened};
use crate::report::{Next, Question, Report, Stack};

pub const PREFIX: &str = "<!-- plangate-drift ";

const ADVICE: &str = "To keep a change, put it into the code. To undo it, apply a recovery plan (comment `/plangate plan` on a merged pull request that affected this stack). To ignore it, add it to \
    `drift.ignore`. plangate closes this issue once the stack has no drift.";

const CLOSES_WHEN_LIVE: &str = "plangate closes this issue once the stack is live.";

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
    let name = shortened(&visible(&stack.name), 200).into_owned();
    let (title, advice) = match stack.drift.is_empty() {
        true => (format!("The default branch is not live in {name}"), CLOSES_WHEN_LIVE),
        false => (format!("Drift in {name}"), ADVICE),
    };
    let (marker, next) = (marker(&stack.name), Next { message: advice.to_owned(), command: None });
    let unapplied = stack.changes.iter().map(|change| change.digest.clone());
    let alarms = stack.alarms.iter().map(|alarm| alarm.message.clone());
    let drift = [serde_json::to_string(&stack.drift)?].into_iter();
    let news = digest::of_parts(drift.chain(unapplied).chain(alarms));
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

/// Starts the issue for a pull request that was applied and then closed.
pub const UNMERGED_PREFIX: &str = "<!-- plangate-unmerged ";

pub fn unmerged_marker(pull_request: u64) -> String {
    format!("{UNMERGED_PREFIX}{pull_request} -->")
}

/// Returns the title and the text.
pub fn unmerged(pull_request: u64, stacks: &[String]) -> (String, String) {
    let names = Vec::from_iter(stacks.iter().map(|name| code(&shortened(name, 200))));
    let (names, marker) = (sentence(&listed(&names, 100)), unmerged_marker(pull_request));
    let body = format!(
        "{marker}
#{pull_request} was applied, and then closed without being merged. So the infrastructure of {names} may differ from the default branch. \
The pull request keeps its locks until someone releases them.

**To keep the changes,** reopen the pull request and merge it.

**To return to the default branch:**

1. Comment `/plangate unlock` on the closed pull request.
2. Run the apply workflow from the Actions tab, with these stacks in `stacks` and `fingerprint` left empty. That makes a recovery plan.
3. Read the plan, and run the workflow again with its fingerprint.

If the pull request added a stack, the default branch cannot plan it. Reopen the pull request instead, set `destroy: true` for that stack, and apply that.

The drift check closes this issue once that is done.
"
    );
    (format!("plangate: pull request {pull_request} was applied, but not merged"), body)
}
