//! The engine's errors and warnings, made safe to show.

use std::collections::HashSet;

use super::Redactor;
use crate::plan::events;
use crate::report::{Diagnostic, Location, Severity};

/// The engine's diagnostics, redacted and without repeats. `dir` is the stack's directory. If there is
/// no plan to say which values are secret, every value that a diagnostic quotes is dropped.
pub fn from_engine<'d>(
    diagnostics: impl IntoIterator<Item = &'d events::Diagnostic>,
    dir: &str,
    redactor: &Redactor,
) -> Vec<Diagnostic> {
    let safe = |text: &str| match redactor.may_show_quoted_values() {
        true => redactor.message(text),
        false => without_quoted(&redactor.message(text)),
    };
    let mut seen = HashSet::new();
    let all = diagnostics.into_iter().map(|diagnostic| {
        let mut lines = Vec::new();
        if let Some(snippet) = diagnostic.snippet.as_ref().filter(|_| is_in_code(diagnostic)) {
            lines.push(redactor.message(&without_literals(snippet)));
            let values = snippet.values.iter().filter(|_| redactor.may_show_quoted_values());
            lines.extend(
                values.map(|value| safe(&format!("  {} {}", value.traversal, value.statement))),
            );
        }
        lines.push(safe(diagnostic.detail.trim()));
        Diagnostic {
            severity: if diagnostic.is_error() { Severity::Error } else { Severity::Warning },
            summary: safe(&diagnostic.summary),
            from_engine: true,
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

/// A literal in a block that failed to plan may be a password that nothing has marked yet. So if the
/// line has a string or a comment, only the expression at fault is shown, without its strings.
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

/// Whether a text looks like the name of a variable or a function, or is a command that the engine advises.
fn is_name(text: &str) -> bool {
    let plain =
        |c: char| c.is_ascii_lowercase() || c == '_' || (c.is_ascii_digit() && text.contains('_'));
    let is_advice = matches!(
        text.split_once(' '),
        Some((
            "tofu" | "terraform",
            "init" | "init -migrate-state" | "init -reconfigure" | "init -upgrade"
        ))
    );
    is_advice || (text.len() <= 64 && text.chars().all(plain))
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
