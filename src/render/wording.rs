//! Phrases that every format shares, as report sentences.

use std::collections::BTreeSet;

use super::escape::visible;
use crate::report::prose::{code, listed, plural};
use crate::report::{
    ANY_OUTPUT, Action, Change, Cost, Counts, Diagnostic, Drift, Effect, Finding, FollowUp,
    FollowUpStage, Freshness, FreshnessStatus, HintKind, Invocation, Outcome, Question, Report,
    Stack, Verdict,
};

pub const FORCES: &str = "  # forces replacement";
pub const INVOKE_SIGN: &str = "!";
const LOCKED: &str = "locked by another pull request";
const READY: &str = "ready to apply";
const NOT_LIVE: &str = "the default branch is not live";

pub fn headline(report: &Report) -> &'static str {
    match (report.verdict, report.question) {
        _ if report.apply_failed() => "the apply failed",
        (Verdict::Pass | Verdict::NeedsApproval, Question::Apply)
            if report.stacks.iter().any(Stack::awaits_command) =>
        {
            match report.has_outcome(Outcome::Applied) {
                true => "applied, and a new plan waits",
                false => "a new plan waits",
            }
        }
        (Verdict::Pass, Question::Apply) if report.has_outcome(Outcome::Applied) => "applied",
        (Verdict::Pass, Question::Apply) if report.has_outcome(Outcome::AlreadyApplied) => {
            "already applied"
        }
        (Verdict::Pass, Question::Apply) => "nothing to apply",
        (_, Question::Apply) if report.has_outcome(Outcome::Applied) => "applied in part",
        (Verdict::NeedsApproval, Question::Apply)
            if report
                .stacks
                .iter()
                .all(|stack| stack.held.is_some() || stack.verdict == Verdict::Pass) =>
        {
            "held back"
        }
        (Verdict::NeedsApproval, Question::Apply) => "not applied, approval needed",
        (Verdict::Denied, Question::Apply) => "not applied, denied by policy",
        (Verdict::Stale, Question::Apply) => "not applied, stale plan",
        (Verdict::Error, Question::Apply) => "not applied",
        (Verdict::Pass, Question::Drift) => "no drift",
        (Verdict::Drifted, _)
            if report.stacks.iter().all(|stack| stack.found_drift().is_empty()) =>
        {
            NOT_LIVE
        }
        (Verdict::Pass, _)
            if report.stacks.iter().all(|stack| stack.is_repository() && !stack.is_approved()) =>
        {
            "no stack is affected"
        }
        (Verdict::Denied, Question::Gate) if !report.lock_holders().is_empty() => LOCKED,
        (Verdict::Pass, Question::Gate) if report.awaits_apply() => READY,
        (Verdict::Pass, Question::Gate) if report.takes_approvals() && report.is_targeted() => {
            "blocked, a targeted plan cannot be merged"
        }
        (Verdict::Pass, Question::Gate)
            if report.stacks.iter().any(Stack::is_applied_before_merge) =>
        {
            "applied"
        }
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
        Verdict::Drifted => "drift found",
        Verdict::NeedsApproval => "blocked, approval needed",
        Verdict::Denied => "blocked, denied by policy",
        Verdict::Stale => "stale plan",
        Verdict::Error => "could not check",
    }
}

/// A stack's verdict in a word or two.
pub fn result(stack: &Stack) -> &'static str {
    match stack.verdict {
        _ if let Some(applied) = &stack.applied => outcome(applied.outcome),
        _ if stack.held.is_some() => "held back",
        _ if stack.awaits_command() => "a new plan waits",
        Verdict::Denied if stack.locked_by().is_some() => LOCKED,
        Verdict::Pass if stack.is_deferred() => "planned after its dependency",
        Verdict::Pass if stack.is_applied_before_merge() => "applied",
        Verdict::Pass if stack.awaits_apply() => READY,
        Verdict::Drifted if stack.found_drift().is_empty() => NOT_LIVE,
        Verdict::Pass if stack.excluded => "excluded",
        Verdict::Pass if stack.checked_for_drift => "no drift",
        Verdict::Pass if stack.is_approved() => "approved",
        Verdict::Pass if !stack.has_changes() => "no changes",
        other => verdict(other),
    }
}

/// The engine's `Plan:` line, with the counts that it omits. `stress` highlights the destructive counts.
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

/// One line with everything that apply would do in a stack, and the state that the plan was made against.
pub fn overview(stack: &Stack, stress: impl Fn(&str) -> String) -> String {
    let Some(follow_up) = &stack.follow_up else { return own_overview(stack, stress) };
    let dependencies =
        if follow_up.after.len() == 1 { "its dependency" } else { "its dependencies" };
    match follow_up.stage {
        FollowUpStage::Deferred => format!("planned after {dependencies}"),
        FollowUpStage::Waiting | FollowUpStage::Made => {
            format!("{} · planned after {dependencies}", own_overview(stack, stress))
        }
    }
}

/// Says why a stack is planned after others, and what a reviewer can make of that.
pub fn follow_up(stack: &Stack) -> Option<String> {
    let FollowUp { stage, after, missing_outputs, .. } = stack.follow_up.as_ref()?;
    let names = |names: &[String]| listed(&Vec::from_iter(names.iter().map(|name| code(name))), 5);
    let needed = match missing_outputs.iter().any(|name| name == ANY_OUTPUT) {
        true => "the outputs".to_owned(),
        false => names(missing_outputs),
    };
    Some(match stage {
        FollowUpStage::Deferred if stack.awaits_apply() => format!(
            "This stack needs {needed} from {}, which only the apply will add, so it has no plan yet. After that apply, comment `/plangate plan`, and apply again.",
            names(after)
        ),
        FollowUpStage::Deferred => format!(
            "This stack needs {needed} from {}, which only the apply will add, so it has no plan yet. plangate plans it after that apply, and the policy applies to that plan.",
            names(after)
        ),
        FollowUpStage::Waiting | FollowUpStage::Made => {
            format!("This is a new plan, made with the new outputs of {}.", names(after))
        }
    })
}

fn own_overview(stack: &Stack, stress: impl Fn(&str) -> String) -> String {
    if stack.fingerprint.is_none() {
        return if stack.is_repository() {
            "findings about the repository as a whole"
        } else {
            "no plan"
        }
        .to_owned();
    }
    let failed = stack.verdict == Verdict::Error;
    if stack.checked_for_drift && !failed {
        return drift_overview(stack, stress);
    }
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
    if !stack.flags.is_empty() {
        let flags = Vec::from_iter(stack.flags.iter().map(|flag| code(&visible(flag))));
        text += &format!(" · planned with {}", listed(&flags, 3));
    }
    if let Some(Cost { monthly_difference, currency }) = &stack.cost {
        text +=
            &format!(" · {monthly_difference:+.2} {} a month", super::escape::sentence(currency));
    }
    match &stack.applied {
        Some(applied) => {
            let replanned = if applied.replanned {
                " from a new plan that held only reviewed changes"
            } else {
                ""
            };
            let serial = applied
                .serial
                .map(|serial| format!(", state serial now {serial}"))
                .unwrap_or_default();
            if let Some(commit) = &applied.superseded_by {
                return format!(
                    "skipped, since a newer plan of commit {:.7} is already applied",
                    super::escape::sentence(commit)
                );
            }
            let what = outcome(applied.outcome);
            format!(
                "{text} · {}{replanned}{serial}",
                if applied.outcome == Outcome::Failed { stress(what) } else { what.to_owned() }
            )
        }
        None if stack.is_applied_before_merge() => format!("{text} · applied"),
        None => format!("{text} · {}", freshness(&stack.freshness, &stress)),
    }
}

fn drift_overview(stack: &Stack, stress: impl Fn(&str) -> String) -> String {
    let (state_only, unapplied) =
        (stack.state_only.len(), stack.changes.len() + stack.outputs.len());
    let parts = [
        Some(match stack.drift.len() {
            0 if stack.freshness.serial == Some(0) => "no state".to_owned(),
            0 => "no drift".to_owned(),
            count => stress(&format!("{} changed outside the code", plural(count, "resource"))),
        }),
        (state_only > 0)
            .then(|| format!("{} that no apply would undo", plural(state_only, "difference"))),
        (unapplied > 0).then(|| format!("{} not applied yet", plural(unapplied, "change"))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Applied => "applied",
        Outcome::AlreadyApplied => "already applied",
        Outcome::NothingToApply => "nothing to apply",
        Outcome::Failed => "the apply failed",
    }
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

pub fn drift_sign(drift: &Drift) -> &'static str {
    sign(if drift.gone { Action::Destroy } else { Action::Update }, false)
}

/// The notes about a change, apart from its address and sign. All of them are shown.
pub fn facts(change: &Change) -> String {
    let facts = [
        change.deposed.as_ref().map(|key| format!("deposed object {}", code(key))),
        change.why.clone(),
        change.had_prevent_destroy.then(|| "its block had `prevent_destroy`".to_owned()),
        change.remains.clone(),
        (!change.unchecked.is_empty()).then(|| {
            let paths: Vec<_> = change.unchecked.iter().map(|path| code(path)).collect();
            format!("cannot check {} for harm before the apply", listed(&paths, 3))
        }),
        change.previous_address.as_ref().map(|previous| format!("moved from {}", code(previous))),
        change.imported.then(|| "imported".to_owned()),
    ];
    facts.into_iter().flatten().reduce(|all, fact| all + "; " + &fact).unwrap_or_default()
}

pub fn approve_command<'c>(codes: impl IntoIterator<Item = &'c String>) -> String {
    codes.into_iter().fold("/plangate approve".to_owned(), |command, code| {
        format!("{command} {}", visible(code))
    })
}

/// Says which rules ask for approval. If more than one approval is needed, it also says how many there are.
pub fn approval_request(stack: &Stack) -> String {
    let asking = stack.findings.iter().filter(|finding| finding.effect == Effect::Approve);
    let rules: Vec<_> = asking
        .map(|finding| &finding.rule)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|rule| code(rule))
        .collect();
    let needed = stack.approvals_needed.filter(|needed| *needed > 1);
    let general = stack.requirements.iter().find(|one| one.asked_by.is_none());
    let given = general.map_or(stack.approvals.len(), |general| general.approved_by.len());
    let count =
        needed.map(|needed| format!(" ({given} of {needed} approvals so far)")).unwrap_or_default();
    let (noun, verb) = if rules.len() == 1 { ("rule", "asks") } else { ("rules", "ask") };
    format!("The {noun} {} {verb} for approval{count}.", listed(&rules, 5))
}

/// "denied", or "allowed" for a destructive change that needs no approval, or else an empty string.
pub fn policy_label(change: &Change) -> &'static str {
    match change.effect {
        Some(Effect::Deny) => "denied",
        Some(Effect::Allow | Effect::Warn) if change.action.is_destructive() => "allowed",
        Some(Effect::Allow | Effect::Warn | Effect::Approve) | None => "",
    }
}

/// Tells the reader of a hint that a command writes its blocks.
pub fn fix_command(stack: &Stack, kind: HintKind) -> String {
    let command =
        format!("plangate fix --stack={}", shlex::try_quote(&stack.name).unwrap_or_default());
    let when = match kind {
        HintKind::IndexShift => "Once you have switched to `for_each`",
        HintKind::Rename => "In a checkout",
    };
    format!("{when}, {} writes the `moved` blocks and plans again.", code(&command))
}

pub fn invocation(invocation: &Invocation) -> String {
    let trigger =
        invocation.triggered_by.as_ref().map(|resource| format!(" for {}", code(resource)));
    format!("apply runs this provider action{}", trigger.unwrap_or_default())
}

pub fn finding(finding: &Finding) -> String {
    let about = finding.address.as_ref().map(|address| format!("{}: ", code(address)));
    about.unwrap_or_default() + &finding.message
}

pub fn alarm(alarm: &Finding) -> String {
    format!("{}: {}", code(&alarm.rule), alarm.message)
}

pub fn one_line(diagnostic: &Diagnostic) -> String {
    let place = diagnostic.location.as_ref().map(ToString::to_string);
    let about: Vec<_> = diagnostic.address.iter().chain(&place).map(|text| code(text)).collect();
    let summary = diagnostic.summary.split_whitespace().collect::<Vec<_>>().join(" ");
    if about.is_empty() { summary } else { format!("{}: {summary}", about.join(" at ")) }
}
