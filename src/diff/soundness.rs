//! Reports an error for a plan that failed, or that has entries that plangate does not understand.

use super::{PlanMode, Redactor};
use crate::plan::{Action, Plan};
use crate::report::prose::code;
use crate::report::{Diagnostic, Severity};

pub fn diagnostics(plan: &Plan, plan_mode: PlanMode, redactor: &Redactor) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let stopped = plan.failed_checks.iter().any(|check| check.stops_the_plan);
    match plan_mode.failed.max(plan.errored).or(stopped.then_some(true)) {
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
            _ => "this kind of resource change".to_owned(),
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
