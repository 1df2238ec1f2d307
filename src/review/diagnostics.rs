//! Errors and warnings for the report: the engine's, and those that a plan gives rise to.

use super::Circumstances;
use crate::plan::{Action, Plan, events};
use crate::report::prose::code;
use crate::report::{Diagnostic, Location, Severity};

/// Only the summary and the place: the detail can quote secrets. `dir` is the stack's folder.
pub fn of_engine(diagnostic: &events::Diagnostic, dir: &str) -> Diagnostic {
    let severity = if diagnostic.is_error() { Severity::Error } else { Severity::Warning };
    Diagnostic {
        address: diagnostic.address.clone(),
        location: diagnostic.range.as_ref().map(|range| Location {
            file: from_root(dir, &range.filename),
            line: range.start.line,
        }),
        ..Diagnostic::new(severity, &diagnostic.summary)
    }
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

pub(super) fn of_plan(plan: &Plan, circumstances: Circumstances) -> Vec<Diagnostic> {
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
    let unknown = |address: &str, action: &Action| {
        let what = match action {
            Action::Unknown(name) => format!("the action {}", code(name)),
            _ => "this kind of entry".to_owned(),
        };
        let summary = format!(
            "plangate does not know {what}, so it cannot tell what apply would do. Upgrade plangate."
        );
        Diagnostic {
            address: Some(address.to_owned()),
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
