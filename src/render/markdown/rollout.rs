//! The one comment that follows a merge through its environments. A table says where every stack
//! stands, and each job adds its own result below it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{COMMENT_BYTES, fit};
use crate::digest;
use crate::render::escape::{cell, sentence};
use crate::render::overview;
use crate::report::prose::{code, listed, shortened};
use crate::report::{Progress, Report};

const PART: &str = "\n<!-- plangate-part ";

/// The table names this many stacks in a row, and has at most this many rows.
const MOST_NAMES: usize = 6;
const MOST_ROWS: usize = 30;

/// A job's result gets at least this many bytes. The oldest results make room for it.
const LEAST_ROOM: usize = 8_000;

pub struct Standing {
    pub stack: String,
    pub environment: Option<String>,
    /// How many environments come before the stack's own.
    pub environments_before: usize,
    /// `None` while no job has come to the stack.
    pub progress: Option<Progress>,
}

/// One job's result.
pub struct Part<'p> {
    /// The job's selection of stacks.
    pub name: Option<&'p str>,
    pub has_run: bool,
    pub report: &'p Report,
}

impl Part<'_> {
    /// What the engine has done is kept for good, so its key differs for other stacks. A refusal gives
    /// way to the same job's next result.
    fn key(&self, has_run: bool) -> String {
        let stacks = self.report.stacks.iter().filter(|stack| has_run && stack.applied.is_some());
        let parts = [self.name.unwrap_or_default(), if has_run { "ran" } else { "refused" }];
        digest::of_parts(parts.into_iter().chain(stacks.map(|stack| stack.name.as_str())))
    }

    pub fn is_in(&self, comment: &str) -> bool {
        comment.contains(&format!("{PART}{}", self.key(self.has_run)))
    }
}

/// `existing` are the texts that the comment has so far.
pub fn comment(
    marker: &str,
    existing: &[&str],
    standings: &[Standing],
    own: &Part,
) -> Result<String> {
    let head = format!("{marker}\n{}", table(standings));
    let replaced = [own.key(own.has_run), own.key(false)];
    let mut others: Vec<_> = existing.iter().flat_map(|text| text.split(PART).skip(1)).collect();
    others.retain(|part| !replaced.iter().any(|key| part.starts_with(key)));
    let title = own
        .name
        .map(|name| format!("\n## {}\n", sentence(&code(&shortened(name, 200)))))
        .unwrap_or_default();
    let start = format!("{PART}{} -->\n{title}\n", own.key(own.has_run));
    let room = |others: &[&str]| {
        let taken: usize = others.iter().map(|part| PART.len() + part.len()).sum();
        COMMENT_BYTES.saturating_sub(head.len() + start.len() + taken)
    };
    while room(&others) < LEAST_ROOM && !others.is_empty() {
        others.remove(0);
    }
    let environments: std::collections::BTreeSet<_> =
        standings.iter().map(|one| &one.environment).collect();
    let share =
        if own.name.is_some() { COMMENT_BYTES / environments.len().max(2) } else { COMMENT_BYTES };
    let text = fit(own.report, None, room(&others).min(share.max(LEAST_ROOM)))?;
    // An engine's message must not pass for the start of another part.
    let text = text.replace(PART, &PART.replacen('\n', "\n ", 1));
    let others: String = others.iter().flat_map(|part| [PART, part]).collect();
    Ok(format!("{head}{others}{start}{text}"))
}

fn table(standings: &[Standing]) -> String {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for Standing { stack, environment, environments_before, progress } in standings {
        let result = match progress {
            None => "waiting for its turn".to_owned(),
            Some(Progress::Applied) => "✅ applied".to_owned(),
            Some(Progress::Started) => "applying".to_owned(),
            Some(Progress::Held) => "⏸️ held back".to_owned(),
            Some(Progress::Proposed) => "⏸️ **waits for `/plangate apply`**".to_owned(),
            Some(other) => format!("❌ **{}**", overview::outcome(*other)),
        };
        rows.entry((environments_before, environment, result))
            .or_default()
            .push(code(&shortened(stack, 80)));
    }
    if rows.is_empty() {
        return String::new();
    }
    let applied = standings.iter().filter(|one| one.progress == Some(Progress::Applied)).count();
    let mut text = format!(
        "## plangate: applied {applied} of {}\n\n| environment | result | stacks |\n|---|---|---|\n",
        crate::report::prose::plural(standings.len(), "stack")
    );
    for ((_, environment, result), stacks) in rows.iter().take(MOST_ROWS) {
        let environment =
            environment.as_ref().map(|name| code(&shortened(name, 80))).unwrap_or_default();
        let [environment, stacks] =
            [environment, listed(stacks, MOST_NAMES)].map(|text| cell(&sentence(&text)));
        text += &format!("| {environment} | {result} | {stacks} |\n");
    }
    if rows.len() > MOST_ROWS {
        text += "\n`plangate status` lists the other stacks.\n";
    }
    text + "\nThe table shows where the stacks stand now. Below is what each job did, oldest first.\n"
}
