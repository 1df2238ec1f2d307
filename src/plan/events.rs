//! What a running engine says: `-json` events, and the errors of commands that have no `-json`.
//!
//! An event's own message is never used, since it holds ids and values.

use serde::Deserialize;

use super::outputs;

/// How many lines are shown of a failure that has no `Error:` heading.
const MOST_BARE_LINES: usize = 20;

pub enum Event {
    Progress {
        address: String,
        doing: &'static str,
    },
    /// A data source has read the outputs of another stack.
    OutputsRead {
        address: String,
    },
    Step(Step),
    Diagnostic(Box<Diagnostic>),
}

/// An apply starts or ends one operation on an object.
pub struct Step {
    pub address: String,
    pub stage: Stage,
    pub doing: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Started,
    Done,
    Failed,
}

/// An error or warning as the engine gave it. It may quote secrets.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Diagnostic {
    severity: String,
    pub summary: String,
    pub detail: String,
    pub address: Option<String>,
    pub range: Option<Range>,
    pub snippet: Option<Snippet>,
}

/// The code at fault, and the values that it met.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Snippet {
    pub code: String,
    pub highlight_start_offset: usize,
    pub highlight_end_offset: usize,
    pub values: Vec<SnippetValue>,
}

#[derive(Clone, Deserialize)]
pub struct SnippetValue {
    pub traversal: String,
    /// The rest of a sentence about the traversal, such as `is "a"`.
    pub statement: String,
}

#[derive(Clone, Deserialize)]
pub struct Range {
    pub filename: String,
    pub start: Position,
}

#[derive(Clone, Deserialize)]
pub struct Position {
    pub line: u32,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    diagnostic: Option<Box<Diagnostic>>,
    #[serde(alias = "change")]
    hook: Option<Hook>,
}

#[derive(Deserialize)]
struct Hook {
    resource: HookResource,
    #[serde(default)]
    action: String,
}

#[derive(Deserialize)]
struct HookResource {
    addr: String,
    #[serde(default)]
    resource_type: String,
}

impl Event {
    /// `None` for a line that is of no interest, or no event at all.
    pub fn parse(line: &str) -> Option<Self> {
        let line: Line = serde_json::from_str(line).ok()?;
        if let Some(diagnostic) = line.diagnostic {
            return Some(Self::Diagnostic(diagnostic));
        }
        let hook = line.hook?;
        if (line.kind.as_str(), hook.action.as_str()) == ("apply_complete", "read")
            && outputs::reads_other_stacks(&hook.resource.resource_type)
        {
            return Some(Self::OutputsRead { address: hook.resource.addr });
        }
        let step = match (line.kind.as_str(), hook.action.as_str()) {
            (_, "read" | "open" | "close" | "noop") => None,
            ("apply_start", "create") => Some((Stage::Started, "creating")),
            ("apply_start", "delete") => Some((Stage::Started, "destroying")),
            ("apply_start", _) => Some((Stage::Started, "changing")),
            ("apply_complete", _) => Some((Stage::Done, "done")),
            ("apply_errored", _) => Some((Stage::Failed, "failed")),
            _ => None,
        };
        if let Some((stage, doing)) = step {
            return Some(Self::Step(Step { address: hook.resource.addr, stage, doing }));
        }
        let doing = match (line.kind.as_str(), hook.action.as_str()) {
            ("refresh_start", _) => "refreshing",
            ("apply_start", "read") => "reading",
            ("planned_change", "create") => "to create",
            ("planned_change", "update") => "to update",
            ("planned_change", "replace") => "to replace",
            ("planned_change", "delete") => "to destroy",
            ("planned_change", "remove" | "forget") => "to forget",
            ("planned_change", "import") => "to import",
            ("planned_change", "move") => "to move",
            _ => return None,
        };
        Some(Self::Progress { address: hook.resource.addr, doing })
    }
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity != "warning"
    }

    /// Replaces the message with a notice, and keeps only the severity and the location.
    pub fn withhold(&mut self) {
        let summary = "The engine's message is not shown, since it may quote a sensitive output of \
            another stack. Run the engine yourself to read it";
        *self = Self {
            severity: std::mem::take(&mut self.severity),
            summary: summary.to_owned(),
            range: self.range.take(),
            ..Self::default()
        };
    }

    /// The end of a failed command's standard error, as one error. The engines print some failures
    /// with no `Error:` heading, and so do version managers and a crash.
    pub fn bare(stderr: &str) -> Option<Self> {
        let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let start = lines.iter().rposition(|line| line.starts_with("Error"));
        let start = start.unwrap_or(lines.len().saturating_sub(MOST_BARE_LINES));
        let lines = lines.into_iter().skip(start).take(MOST_BARE_LINES);
        // The lines are joined, so that a secret that was wrapped at a space is whole.
        let summary = lines.collect::<Vec<_>>().join(" ");
        (!summary.is_empty()).then(|| Self { summary, ..Self::default() })
    }

    /// The errors in the `-no-color` output of `init`, which has no `-json` in Terraform 1.5, and
    /// of `show` and `state pull`. They only explain a failure; the exit code decides.
    pub fn errors_in(text: &str) -> Vec<Self> {
        let mut found: Vec<Self> = Vec::new();
        for line in text.lines() {
            let line = line.trim_start_matches(['│', '╷', '╵']).trim();
            if let Some((severity, summary)) = heading(line) {
                let (severity, summary) = (severity.to_owned(), summary.to_owned());
                found.push(Self { severity, summary, ..Self::default() });
            } else if let Some(last) = found.last_mut() {
                last.continue_with(line);
            }
        }
        found.retain(|diagnostic| diagnostic.is_error() && !diagnostic.is_preamble());
        found
    }

    /// Wrapped lines are joined again, so that a secret with a space in it is whole.
    fn continue_with(&mut self, line: &str) {
        let is_code = line.split_once(':').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        if let Some(range) = place(line) {
            self.range.get_or_insert(range);
        } else if line.is_empty() {
            self.detail.push('\n');
        } else if !is_code && !line.starts_with('├') {
            let joint = if self.detail.ends_with('\n') { "" } else { " " };
            self.detail.extend([joint, line]);
        }
    }

    fn is_preamble(&self) -> bool {
        self.summary.contains("encountered problems during initiali")
    }
}

fn heading(line: &str) -> Option<(&'static str, &str)> {
    let error = line.strip_prefix("Error: ").map(|summary| ("error", summary));
    error.or_else(|| line.strip_prefix("Warning: ").map(|summary| ("warning", summary)))
}

/// Parses a line such as `on main.tf line 2, in resource "a" "b":`.
fn place(line: &str) -> Option<Range> {
    let (filename, rest) = line.strip_prefix("on ")?.split_once(" line ")?;
    let line = rest.split([',', ':']).next()?.parse().ok()?;
    Some(Range { filename: filename.to_owned(), start: Position { line } })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_without_a_heading_is_its_last_error_or_its_last_lines() {
        for (stderr, summary) in [
            ("\n", None),
            (
                "Warning: old\nError loading state:\n  no access\n",
                Some("Error loading state: no access"),
            ),
            ("no version is set\n\nfor tofu", Some("no version is set for tofu")),
        ] {
            assert_eq!(Diagnostic::bare(stderr).map(|error| error.summary).as_deref(), summary);
        }
    }
}
