//! Errors and warnings for the report: the engine's, and those that a plan gives rise to.

use std::collections::HashSet;

use super::{Circumstances, Redactor};
use crate::plan::{Action, Plan, events};
use crate::report::prose::code;
use crate::report::{Diagnostic, Location, Severity};

/// What the engine said, redacted and without repeats. `dir` is the stack's folder. Without a plan
/// to say which values are secret, those that a diagnostic quotes are dropped.
pub fn of_engine<'d>(
    said: impl IntoIterator<Item = &'d events::Diagnostic>,
    dir: &str,
    redactor: &Redactor,
) -> Vec<Diagnostic> {
    let safe = |text: &str| match redactor.has_seen_plan() {
        true => redactor.message(text),
        false => without_quoted(&redactor.message(text)),
    };
    let mut seen = HashSet::new();
    let all = said.into_iter().map(|diagnostic| {
        let mut lines = Vec::new();
        if let Some(snippet) = diagnostic.snippet.as_ref().filter(|_| is_in_code(diagnostic)) {
            lines.push(redactor.message(&without_literals(snippet)));
            let values = snippet.values.iter().filter(|_| redactor.has_seen_plan());
            lines.extend(
                values.map(|value| safe(&format!("  {} {}", value.traversal, value.statement))),
            );
        }
        lines.push(safe(diagnostic.detail.trim()));
        Diagnostic {
            severity: if diagnostic.is_error() { Severity::Error } else { Severity::Warning },
            summary: safe(&diagnostic.summary),
            detail: lines.join("\n").trim().to_owned(),
            address: diagnostic.address.as_ref().map(|address| redactor.address(address)),
            location: diagnostic.range.as_ref().map(|range| Location {
                file: from_root(dir, &range.filename),
                line: range.start.line,
            }),
        }
    });
    all.filter(|diagnostic| seen.insert(diagnostic.clone())).collect()
}

/// A line of a variable file, or of a `-var` argument, is nothing but a value.
fn is_in_code(diagnostic: &events::Diagnostic) -> bool {
    let file = diagnostic.range.as_ref().map_or("", |range| range.filename.as_str());
    file.ends_with(".tf") || file.ends_with(".tofu")
}

/// A literal in a block that failed to plan may be a password that nothing has marked yet. So of a
/// line with any text in it, only the expression at fault is shown, and not the strings in that.
fn without_literals(snippet: &events::Snippet) -> String {
    let line = snippet.code.lines().next().unwrap_or_default();
    let (header, body) = line
        .split_once(" {")
        .filter(|(header, _)| {
            header.starts_with(char::is_alphabetic) && !header.contains(['=', ':', '$'])
        })
        .unwrap_or(("", line));
    if !body.contains(['"', '#'])
        && !["${", "%{", "//"].iter().any(|mark| line.contains(mark))
        && !header.contains('%')
    {
        return line.trim().to_owned();
    }
    let at_fault = snippet.code.get(snippet.highlight_start_offset..snippet.highlight_end_offset);
    // Some diagnostics point at a single character, which says nothing.
    let at_fault = at_fault
        .filter(|text| text.len() > 1)
        .unwrap_or_default()
        .lines()
        .next()
        .unwrap_or_default();
    match (at_fault.find('"'), at_fault.rfind('"')) {
        (Some(first), Some(last)) if first < last => {
            format!("{}\"…\"{}", &at_fault[..first], &at_fault[last + 1..])
        }
        (Some(first), _) => format!("{}\"…", &at_fault[..first]),
        _ => at_fault.to_owned(),
    }
}

/// Such as the name of a variable or a function.
fn is_name(text: &str) -> bool {
    let plain =
        |c: char| c.is_ascii_lowercase() || c == '_' || (c.is_ascii_digit() && text.contains('_'));
    text.len() <= 64 && text.chars().all(plain)
}

/// Keeps only the quoted texts that are names. An unclosed quote runs to the end of its line.
fn without_quoted(text: &str) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('"') {
        let mut escaped = false;
        let ends = |c| {
            let ends = c == '\n' || (c == '"' && !escaped);
            escaped = c == '\\' && !escaped;
            ends
        };
        let (quoted, after) = after.split_at(after.find(ends).unwrap_or(after.len()));
        shown.extend([before, "\"", if is_name(quoted) { quoted } else { "…" }, "\""]);
        rest = after.strip_prefix('"').unwrap_or(after);
    }
    shown + rest
}

fn from_root(dir: &str, file: &str) -> String {
    if file.starts_with(['/', '<']) {
        return file.to_owned();
    }
    let mut steps = Vec::new();
    for step in dir.split('/').chain(file.split(['/', '\\'])) {
        match step {
            "." | "" => {}
            ".." if steps.last().is_some_and(|last| *last != "..") => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

pub(super) fn of_plan(
    plan: &Plan,
    circumstances: Circumstances,
    redactor: &Redactor,
) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let stopped = plan.failed_checks.iter().any(|check| check.stops_the_plan);
    match circumstances.failed.max(plan.errored).or(stopped.then_some(true)) {
        Some(true) => found.push(Diagnostic::new(
            Severity::Error,
            "Planning failed, so this plan is incomplete and cannot be applied. \
             Fix the engine's errors and plan again.",
        )),
        Some(false) => {}
        None => found.push(Diagnostic::new(
            Severity::Warning,
            "JSON from before Terraform 1.6 does not say whether planning failed. \
             Check the exit code of `plan` too, or give plangate the saved plan.",
        )),
    }
    if plan.predates_marks {
        let summary = "JSON from before Terraform 0.15 does not say which values are secret, so all are hidden.";
        found.push(Diagnostic::new(Severity::Warning, summary));
    }
    let unknown = |address: &str, action: &Action| {
        let what = match action {
            Action::Unknown(name) => format!("the action {}", code(name)),
            _ => "this kind of entry".to_owned(),
        };
        let summary = format!(
            "plangate does not know {what}, so it cannot tell what apply would do. Upgrade plangate."
        );
        Diagnostic {
            address: Some(redactor.address(address)),
            ..Diagnostic::new(Severity::Error, summary)
        }
    };
    let resources = plan.resources.iter().filter(|resource| !resource.is_understood());
    found.extend(resources.map(|resource| unknown(&resource.address, &resource.change.action)));
    let outputs =
        plan.outputs.iter().filter(|(_, change)| matches!(change.action, Action::Unknown(_)));
    found.extend(outputs.map(|(name, change)| unknown(&format!("output.{name}"), &change.action)));
    found
}
