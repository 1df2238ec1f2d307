//! "Since the last push", and the hidden line from which the next run learns of this one.

use base64::prelude::*;
use serde::Serialize;

use super::MARKER;
use crate::render::escape::{code, fenced, visible};
use crate::render::wording;
use crate::report::{ChangeSample, History, HistoryExtent, Operation, Since, StoredChange};

const OPEN: &str = "<!-- plangate-history ";
const CLOSE: &str = " -->";

#[derive(Serialize)]
pub struct SinceView {
    title: String,
    body: String,
}

/// The history is in base64, so that no address in it can end the HTML comment.
pub fn hidden_line(history: &History) -> Option<String> {
    Some(format!("{OPEN}{}{CLOSE}\n", BASE64_STANDARD.encode(serde_json::to_vec(history).ok()?)))
}

/// `None` if the comment has no history, or someone has damaged it.
pub fn history_in(comment: &str) -> Option<History> {
    let line = comment.strip_prefix(MARKER)?.lines().nth(1)?;
    let encoded =
        line.strip_prefix(OPEN)?.strip_suffix(CLOSE).filter(|encoded| encoded.len() <= 18_000)?;
    serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()
}

pub fn view(since: &Since, names_stacks: bool) -> SinceView {
    let lists = [
        ("new", &since.new),
        ("with different values", &since.altered),
        ("no longer planned", &since.gone),
    ];
    let lists: Vec<_> = lists.into_iter().filter(|(_, sample)| sample.count > 0).collect();
    let counts: Vec<_> =
        lists.iter().map(|(what, sample)| format!("{} {what}", sample.count)).collect();
    let summary = match since.scope {
        _ if since.same => "the same plan".to_owned(),
        _ if !counts.is_empty() => counts.join(", "),
        HistoryExtent::Destructive => "the same destructive changes".to_owned(),
        HistoryExtent::Everything | HistoryExtent::Nothing => "the plan differs".to_owned(),
    };
    let limit = match since.scope {
        HistoryExtent::Destructive if !since.same => {
            " That plan was large, so only destructive changes are compared."
        }
        HistoryExtent::Nothing if !since.same => {
            " That plan was too large to compare change by change."
        }
        HistoryExtent::Everything | HistoryExtent::Destructive | HistoryExtent::Nothing => "",
    };
    let mut body = format!(
        "Compared with the plan for commit {}.{limit}",
        code(&format!("{:.7}", since.commit))
    );
    let lists: Vec<_> = lists
        .iter()
        .map(|(what, sample)| format!("# {what}\n{}", listed(sample, names_stacks)))
        .collect();
    if !lists.is_empty() {
        body += &format!("\n\n{}", fenced("diff", &lists.join("\n")));
    }
    SinceView { title: format!("Since the last push: {summary}"), body }
}

/// A fold with the changes of a stale plan; `None` if the history has no changes.
pub fn stale_changes(History { changes, scope, .. }: &History) -> Option<String> {
    let names_stacks = changes.iter().any(|change| change.0 != changes[0].0);
    let all = ChangeSample { count: changes.len(), first: changes.clone() };
    let which = if *scope == HistoryExtent::Everything { "changes" } else { "destructive changes" };
    (!changes.is_empty()).then(|| {
        let list = fenced("diff", &listed(&all, names_stacks));
        format!(
            "\n<details><summary>The {which} of the stale plan</summary>\n\n{list}\n\n</details>\n"
        )
    })
}

fn listed(sample: &ChangeSample, names_stacks: bool) -> String {
    let line = |StoredChange(stack, operation, address, _): &StoredChange| {
        let stack = if names_stacks { format!("  # {stack}") } else { String::new() };
        let sign = match *operation {
            Operation::Invoke => wording::INVOKE_SIGN,
            Operation::Change(action) => wording::sign(action, false),
        };
        format!("{sign} {}\n", visible(&format!("{address}{stack}")))
    };
    let more = sample.count.saturating_sub(sample.first.len());
    sample
        .first
        .iter()
        .map(line)
        .chain((more > 0).then(|| format!("  … and {more} more\n")))
        .collect()
}
