//! Decides what in a plan blocks and what warns.

use crate::digest;
use crate::plan::Plan;
use crate::report::{Effect, Finding, Stack};
use crate::review::Circumstances;

/// Adds the findings and the approval code to a reviewed stack.
pub fn judge(stack: &mut Stack, plan: &Plan, circumstances: Circumstances) {
    let finding = |rule: &str, effect, address: Option<&String>, message: &str| Finding {
        rule: rule.to_owned(),
        effect,
        address: address.cloned(),
        deposed: None,
        message: message.to_owned(),
    };
    let mut to_approve = Vec::new();
    for change in stack.changes.iter().filter(|change| change.action.is_destructive()) {
        let why = change.why.as_deref().unwrap_or_default();
        let found = finding(change.action.name(), Effect::Approve, Some(&change.address), why);
        stack.findings.push(Finding { deposed: change.deposed.clone(), ..found });
        to_approve.push(&change.digest);
    }
    for invocation in &stack.invocations {
        let message = "apply runs this provider action, whose effect no plan can show";
        stack.findings.push(finding("invoke", Effect::Approve, Some(&invocation.address), message));
        to_approve.push(&invocation.digest);
    }
    if let Some(message) = partial(plan, circumstances) {
        stack.findings.push(finding("partial-plan", Effect::Warn, None, message));
    }
    for check in &stack.failed_checks {
        let message = format!("the check failed. {}", check.message);
        stack.findings.push(finding(
            "failed-check",
            Effect::Warn,
            Some(&check.address),
            message.trim_end(),
        ));
    }
    to_approve.sort();
    stack.approval_code = (!to_approve.is_empty())
        .then(|| digest::of_parts([&stack.name].into_iter().chain(to_approve)));
}

fn partial(plan: &Plan, circumstances: Circumstances) -> Option<&'static str> {
    [
        (circumstances.ignores_code, "The plan was made with `-refresh-only` or `-invoke`, so it leaves out every change to the code."),
        (circumstances.targeted, "The plan was made with `-target`, so it may leave changes out."),
        (circumstances.excluded, "The plan was made with `-exclude`, so it may leave changes out."),
        (
            circumstances.unrefreshed,
            "The plan was made with `-refresh=false`, so it has not seen the real infrastructure.",
        ),
        (
            plan.incomplete,
            "The engine says that the plan leaves changes out (targeted or deferred).",
        ),
    ]
    .into_iter()
    .find_map(|(applies, message)| applies.then_some(message))
}
