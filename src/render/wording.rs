//! Phrases that every format shares, as report sentences.

use std::collections::BTreeSet;

use super::escape::visible;
use crate::report::prose::{code, listed, plural};
use crate::report::{
    Action, Change, Counts, Diagnostic, Effect, Finding, Freshness, FreshnessStatus, Invocation,
    Question, Report, Stack, Verdict,
};

pub const FORCES: &str = "  # forces replacement";

/// How the description of a stale status starts.
pub const STALE_STATUS: &str = "Stale plan";

pub const LABELS: [&str; 4] =
    ["plangate: no changes", "plangate: changes", "plangate: destroys", "plangate: error"];

pub fn label(report: &Report) -> &'static str {
    let [no_changes, changes, destroys, error] = LABELS;
    match report.verdict {
        Verdict::Error | Verdict::Stale => error,
        _ if report.counts().destroy > 0 || report.counts().forget > 0 => destroys,
        _ if report.stacks.iter().any(Stack::has_changes) => changes,
        _ => no_changes,
    }
}

pub fn headline(report: &Report) -> &'static str {
    match (report.verdict, report.question) {
        (Verdict::Pass, Question::Freshness) => "the saved plan is fresh",
        (Verdict::Pass, Question::Gate) if report.stacks.iter().any(Stack::is_approved) => {
            "approved"
        }
        (Verdict::Pass, Question::Gate) if !report.stacks.iter().any(Stack::has_changes) => {
            "no changes"
        }
        (verdict, _) => self::verdict(verdict),
    }
}

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "passed",
        Verdict::NeedsApproval => "blocked, approval needed",
        Verdict::Denied => "blocked, denied by policy",
        Verdict::Stale => "stale plan",
        Verdict::Error => "could not check",
    }
}

/// The description of the commit status.
pub fn status(report: &Report) -> String {
    let headline = headline(report);
    let headline = headline[..1].to_uppercase() + &headline[1..];
    match report.errors().next() {
        Some(error) => format!("{headline}: {}", error.summary.replace('`', "")),
        None if report.verdict == Verdict::Pass && report.stacks.iter().any(Stack::is_approved) => {
            let names: BTreeSet<_> = report
                .stacks
                .iter()
                .flat_map(|stack| &stack.approvals)
                .map(|one| one.by.clone())
                .collect();
            format!(
                "{headline} by {}: {}",
                listed(&Vec::from_iter(names), 3),
                counts(report.counts(), str::to_owned)
            )
        }
        None if !report.stacks.iter().any(Stack::has_changes) => headline,
        None => format!("{headline}: {}", counts(report.counts(), str::to_owned)),
    }
}

/// The engine's `Plan:` line and what it leaves out. `stress` marks what is lost.
pub fn counts(counts: Counts, stress: impl Fn(&str) -> String) -> String {
    let mut destroy = format!("{} to destroy", counts.destroy);
    if counts.destroy > 0 {
        destroy = stress(&destroy);
    }
    match counts.replace {
        0 => {}
        1 => destroy.push_str(" (1 is a replacement)"),
        many => destroy.push_str(&format!(" ({many} are replacements)")),
    }
    let mut parts =
        vec![format!("{} to add", counts.add), format!("{} to change", counts.change), destroy];
    parts.extend((counts.forget > 0).then(|| stress(&format!("{} to forget", counts.forget))));
    parts.extend((counts.import > 0).then(|| format!("{} to import", counts.import)));
    parts.extend((counts.moved > 0).then(|| format!("{} to move", counts.moved)));
    parts.join(", ")
}

/// All that apply would do in a stack, and the state that this rests on.
pub fn overview(stack: &Stack, stress: impl Fn(&str) -> String) -> String {
    if stack.fingerprint.is_none() {
        return "no plan".to_owned();
    }
    let failed = stack.verdict == Verdict::Error;
    let mut text = if stack.has_changes() || failed {
        counts(stack.counts, &stress)
    } else {
        "no changes".to_owned()
    };
    if !stack.invocations.is_empty() {
        text += &format!(
            ", {}",
            stress(&format!("{} to invoke", plural(stack.invocations.len(), "action")))
        );
    }
    if !stack.outputs.is_empty() {
        text += &format!(", {} to change", plural(stack.outputs.len(), "output"));
    }
    format!("{text} · {}", freshness(&stack.freshness, stress))
}

fn freshness(freshness: &Freshness, stress: impl Fn(&str) -> String) -> String {
    let state = match freshness.serial {
        None => return "state not checked".to_owned(),
        Some(0) => "no state yet".to_owned(),
        Some(serial) => format!("state serial {serial}"),
    };
    match freshness.status {
        FreshnessStatus::Fresh => format!("{state}, fresh"),
        FreshnessStatus::Stale => format!("{state}, {}", stress("stale")),
        FreshnessStatus::Unchecked => format!("{state}, not checked"),
    }
}

/// The engine's sign for a change, where it has one.
pub fn sign(action: Action, create_before_destroy: bool) -> &'static str {
    match action {
        Action::Replace if create_before_destroy => "+/-",
        Action::Replace => "-/+",
        Action::Destroy => "-",
        Action::Forget => ".",
        Action::Update => "~",
        Action::Create => "+",
        Action::Import => "<-",
        Action::Move => "->",
    }
}

/// All that is true of a change beside its address and sign. One fact never hides another.
pub fn facts(change: &Change) -> String {
    let facts = [
        change.deposed.as_ref().map(|key| format!("deposed object {}", code(key))),
        change.why.clone(),
        change.previous_address.as_ref().map(|previous| format!("moved from {}", code(previous))),
        change.imported.then(|| "imported".to_owned()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

pub fn approve_command<'c>(codes: impl IntoIterator<Item = &'c String>) -> String {
    codes.into_iter().fold("/plangate approve".to_owned(), |command, code| {
        format!("{command} {}", visible(code))
    })
}

/// The code, while an approval would still help.
pub fn awaited_code(stack: &Stack) -> Option<&String> {
    stack.approval_code.as_ref().filter(|_| stack.verdict == Verdict::NeedsApproval)
}

/// Which rules ask for approval, and how many approvals there are where more than one is needed.
pub fn tally(stack: &Stack) -> String {
    let asking = stack.findings.iter().filter(|finding| finding.effect == Effect::Approve);
    let rules: Vec<_> = asking
        .map(|finding| &finding.rule)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|rule| code(rule))
        .collect();
    let needed = stack.approvals_needed.filter(|needed| *needed > 1);
    let count = needed
        .map(|needed| format!(" ({} of {needed} approvals so far)", stack.approvals.len()))
        .unwrap_or_default();
    let (noun, verb) = if rules.len() == 1 { ("rule", "asks") } else { ("rules", "ask") };
    format!("The {noun} {} {verb} for approval{count}.", listed(&rules, 5))
}

/// What policy makes of a destructive change, where that is not the usual.
pub fn standing(change: &Change) -> &'static str {
    match change.effect {
        Some(Effect::Deny) => "denied",
        Some(Effect::Allow | Effect::Warn) => "allowed",
        Some(Effect::Approve) | None => "",
    }
}

pub fn invocation(invocation: &Invocation) -> String {
    let trigger =
        invocation.triggered_by.as_ref().map(|resource| format!(" for {}", code(resource)));
    format!("provider action, run by apply{}", trigger.unwrap_or_default())
}

pub fn finding(finding: &Finding) -> String {
    let about = finding.address.as_ref().map(|address| format!("{}: ", code(address)));
    about.unwrap_or_default() + &finding.message
}

pub fn one_line(diagnostic: &Diagnostic) -> String {
    let place = diagnostic.location.as_ref().map(ToString::to_string);
    let about: Vec<_> = diagnostic.address.iter().chain(&place).map(|text| code(text)).collect();
    let summary = diagnostic.summary.split_whitespace().collect::<Vec<_>>().join(" ");
    if about.is_empty() { summary } else { format!("{}: {summary}", about.join(" at ")) }
}
