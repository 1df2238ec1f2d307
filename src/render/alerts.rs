//! The findings, errors and warnings that annotations and SARIF attach to the code.

use std::collections::HashMap;

use super::wording;
use crate::report::prose::code;
use crate::report::{Diagnostic, Effect, FreshnessStatus, Location, Report, Stack, Verdict, rule};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
    Note,
}

pub struct Alert<'r> {
    pub rule: &'r str,
    pub level: Level,
    pub message: String,
    pub stack: Option<&'r Stack>,
    pub address: Option<&'r str>,
    pub location: Option<&'r Location>,
}

pub fn from_report(report: &Report) -> Vec<Alert<'_>> {
    let mut alerts: Vec<_> = report.diagnostics.iter().map(|one| diagnostic(one, None)).collect();
    for stack in &report.stacks {
        alerts.extend(stack.diagnostics.iter().map(|one| diagnostic(one, Some(stack))));
        let stale = stack
            .freshness
            .reasons
            .iter()
            .filter(|_| stack.freshness.status == FreshnessStatus::Stale);
        alerts.extend(stale.map(|reason| Alert {
            rule: rule::STALE,
            level: Level::Error,
            message: reason.message.clone(),
            stack: Some(stack),
            address: None,
            location: None,
        }));
        alerts.extend(stack.found_drift().iter().map(|drift| Alert {
            rule: rule::DRIFT,
            level: Level::Error,
            message: format!("{}: {}", code(&drift.address), drift.message),
            stack: Some(stack),
            address: Some(&drift.address),
            location: None,
        }));
        let placed = stack
            .changes
            .iter()
            .filter_map(|change| Some((&change.address, change.location.as_ref()?)));
        let places: HashMap<_, _> = placed.collect();
        alerts.extend(stack.findings.iter().chain(&stack.alarms).map(|finding| Alert {
            rule: &finding.rule,
            level: match finding.effect {
                Effect::Approve if stack.verdict == Verdict::Pass => Level::Note,
                Effect::Deny | Effect::Approve => Level::Error,
                Effect::Warn => Level::Warning,
                Effect::Allow => Level::Note,
            },
            message: wording::finding(finding),
            stack: Some(stack),
            address: finding.address.as_deref(),
            location: finding.address.as_ref().and_then(|address| places.get(address).copied()),
        }));
    }
    alerts
}

fn diagnostic<'r>(diagnostic: &'r Diagnostic, stack: Option<&'r Stack>) -> Alert<'r> {
    Alert {
        rule: if diagnostic.is_error() { rule::ERROR } else { rule::WARNING },
        level: if diagnostic.is_error() { Level::Error } else { Level::Warning },
        message: format!("{}\n{}", diagnostic.summary, diagnostic.detail).trim().to_owned(),
        stack,
        address: diagnostic.address.as_deref(),
        location: diagnostic.location.as_ref().filter(|place| !place.file.starts_with('<')),
    }
}
