//! The required commit status `plangate`. Later runs read what earlier ones wrote, so both the
//! writing and the reading are here, and nowhere else.

use std::collections::BTreeSet;

use crate::github::{State, Status};
use crate::policy::approval::digest_of_codes;
use crate::render::{status as words, wording};
use crate::report::prose::{listed, shortened};
use crate::report::{Report, Stack, Verdict};

/// Unlike a re-run, this advice always works: it makes a new test merge, and has no limit of 30
/// days.
pub const PLAN_AGAIN: &str = "To plan again, update the branch or push a commit";

// Statuses that earlier releases wrote are still on open pull requests, so these never change.
const STALE: &str = "Stale plan";
const APPROVED: &str = "Approved";
const READY: &str = "Ready to apply";
const LOCKED: &str = "Locked by pull request ";

/// A description holds 140 characters, and the digest of the codes on show takes its end.
const BEFORE_DIGEST: &str = " · findings ";
const MOST_BEFORE_DIGEST: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateStatus {
    Planning,
    /// Green, with no approval needed.
    Passed,
    /// Green for as long as its approvals stand.
    Approved,
    /// Pending until `/plangate apply` has applied every plan.
    AwaitsApply,
    /// Red until there is a new plan, which must wait for another pull request's lock.
    Locked,
    /// Red, and counting the approvals again may change that.
    Blocked,
    /// Red until there is a new plan.
    Stale,
    /// The plan run failed, so there is nothing to approve.
    PlanFailed,
}

/// Which run publishes a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Publication {
    /// The run that made the plan.
    First,
    /// A later run that has counted the approvals again. Its checkout is not the pull request's.
    Recount,
}

impl GateStatus {
    pub fn read(status: &Status) -> Self {
        let starts_with = |words| status.description().starts_with(words);
        match status.state {
            State::Pending if starts_with(READY) => Self::AwaitsApply,
            State::Pending => Self::Planning,
            State::Success if starts_with(APPROVED) => Self::Approved,
            State::Success => Self::Passed,
            State::Failure if starts_with(STALE) => Self::Stale,
            State::Failure if starts_with(LOCKED) => Self::Locked,
            State::Failure => Self::Blocked,
            State::Error => Self::PlanFailed,
        }
    }

    /// `text` is the description, after the words by which [`Self::read`] knows this status.
    fn write(self, text: &str, link: Option<&str>) -> Status {
        let (state, start) = match self {
            Self::Planning => (State::Pending, ""),
            Self::Passed => (State::Success, ""),
            Self::Approved => (State::Success, APPROVED),
            Self::AwaitsApply => (State::Pending, READY),
            Self::Locked => (State::Failure, LOCKED),
            Self::Blocked => (State::Failure, ""),
            Self::Stale => (State::Failure, STALE),
            Self::PlanFailed => (State::Error, ""),
        };
        Status::new(state, &format!("{start}{text}"), link)
    }
}

/// Whether the status is for a plan that may have changes, and is green or could turn green.
pub fn can_go_stale(status: &Status) -> bool {
    match GateStatus::read(status) {
        // The counts follow a colon, and only a plan with changes has them.
        GateStatus::Passed => status.description().contains(':'),
        GateStatus::Approved | GateStatus::AwaitsApply | GateStatus::Blocked => true,
        GateStatus::Planning | GateStatus::Locked | GateStatus::Stale | GateStatus::PlanFailed => {
            false
        }
    }
}

pub fn planning(link: Option<&str>) -> Status {
    GateStatus::Planning.write("Planning", link)
}

pub fn stale(cause: &str, link: Option<&str>) -> Status {
    GateStatus::Stale.write(&format!(": {}", cause.replace('`', "")), link)
}

pub fn locked(holder: u64, link: Option<&str>) -> Status {
    GateStatus::Locked.write(&holder.to_string(), link)
}

/// The pull request whose lock this status waits for.
pub fn lock_holder(status: &Status) -> Option<u64> {
    status.description().strip_prefix(LOCKED)?.parse().ok()
}

/// What to tell someone who gives a command while the status is [`GateStatus::Locked`].
pub fn why_locked(status: &Status) -> String {
    format!(
        "this plan met a lock of pull request {}. Wait until that is merged or unlocked, and then update this branch",
        lock_holder(status).unwrap_or_default()
    )
}

pub fn uncounted(link: Option<&str>) -> Status {
    GateStatus::Blocked
        .write(&format!("The approvals could not be counted again. {PLAN_AGAIN}"), link)
}

pub fn for_report(report: &Report, publication: Publication, link: Option<&str>) -> Status {
    let (status, text) = match report.verdict {
        Verdict::Denied if let Some(holder) = report.lock_holders().first() => {
            return locked(*holder, link);
        }
        Verdict::Pass if report.awaits_apply() => (GateStatus::AwaitsApply, words::details(report)),
        Verdict::Pass if report.is_targeted() => (GateStatus::Blocked, words::description(report)),
        Verdict::Pass if report.passes_by_approval() => (GateStatus::Approved, approvers(report)),
        Verdict::Pass => (GateStatus::Passed, words::description(report)),
        Verdict::Stale if let Some(reason) = reason_before_merge(report) => {
            return stale(reason, link);
        }
        Verdict::Stale => (GateStatus::Stale, words::details(report)),
        Verdict::Error if publication == Publication::First => {
            (GateStatus::PlanFailed, words::description(report))
        }
        // A recount's error says nothing about the plan, and the next recount may succeed.
        Verdict::Error | Verdict::Drifted | Verdict::NeedsApproval | Verdict::Denied => {
            (GateStatus::Blocked, words::description(report))
        }
    };
    let codes = report.approval_codes();
    let shows_codes = report.counts_any_review
        && report.takes_approvals()
        && report.verdict <= Verdict::Denied
        && !codes.is_empty();
    match shows_codes {
        true => {
            let text = shortened(&text, MOST_BEFORE_DIGEST);
            status.write(&format!("{text}{BEFORE_DIGEST}{}", digest_of_codes(&codes)), link)
        }
        false => status.write(&text.replace(BEFORE_DIGEST, " "), link),
    }
}

/// Before the merge, a plan is mostly stale by its own pull request's applies, which the counts do not tell.
fn reason_before_merge(report: &Report) -> Option<&str> {
    let stacks = report.stacks.iter().filter(|stack| stack.before_merge.is_some());
    stacks.flat_map(|stack| &stack.freshness.reasons).next().map(|reason| &*reason.message)
}

/// The digest of the approval codes that were published with this status.
pub fn codes_on_show(status: &Status) -> Option<&str> {
    let is_verdict =
        !matches!(GateStatus::read(status), GateStatus::Stale | GateStatus::PlanFailed);
    status.description().rsplit_once(BEFORE_DIGEST).map(|(_, digest)| digest).filter(|_| is_verdict)
}

/// A merge group has the approvals of several pull requests, and names nobody.
fn approvers(report: &Report) -> String {
    if !report.takes_approvals() {
        return words::details(report);
    }
    let approvals = report.stacks.iter().flat_map(|stack| &stack.approvals);
    let names: BTreeSet<_> = approvals.map(|approval| approval.by.clone()).collect();
    let counts = wording::counts(report.counts(), str::to_owned);
    let is_applied = report.stacks.iter().any(Stack::is_applied_before_merge);
    let applied = if is_applied { ", and applied" } else { "" };
    format!(" by {}{applied}: {counts}", listed(&Vec::from_iter(names), 3))
}

/// What GitHub said when it was asked for the commit's status.
#[derive(Clone, Copy)]
pub enum Current<'s> {
    Status(&'s Status),
    NoStatus,
    NoAnswer,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Update {
    Write,
    /// The same status is not written again, since a commit takes only 1,000 statuses per context.
    AlreadyThere,
    /// A newer plan run has started, or the plan has been marked as stale.
    Overtaken,
    /// The status may have been overtaken, so it must not turn green.
    CannotTell,
}

pub fn decide_update(current: Current, new: &Status, publication: Publication) -> Update {
    use GateStatus::{Approved, AwaitsApply, Blocked, Passed};
    match (current, publication) {
        (Current::Status(current), _) if current == new => Update::AlreadyThere,
        (_, Publication::First) | (Current::NoStatus, Publication::Recount) => Update::Write,
        (Current::Status(current), Publication::Recount) => {
            let is_verdict =
                matches!(GateStatus::read(current), Passed | Approved | AwaitsApply | Blocked);
            let is_of_same_plan = current.links_to(new.target_url.as_deref());
            if is_verdict && is_of_same_plan { Update::Write } else { Update::Overtaken }
        }
        (Current::NoAnswer, Publication::Recount) if new.state == State::Success => {
            Update::CannotTell
        }
        (Current::NoAnswer, Publication::Recount) => Update::Write,
    }
}

#[cfg(test)]
mod tests {
    use super::GateStatus::*;
    use super::Publication::{First, Recount};
    use super::*;
    use crate::report::{Approval, Question};

    fn report(verdict: Verdict, approver: Option<&str>) -> Report {
        let approval = approver.map(|by| Approval { by: by.to_owned(), url: None });
        let stack = Stack { approvals: Vec::from_iter(approval), ..Stack::default() };
        Report { verdict, ..Report::new(Question::Gate, vec![stack]) }
    }

    #[test]
    fn a_later_run_reads_the_status_that_a_verdict_gives() {
        for (verdict, approver, publication, state, status) in [
            (Verdict::Pass, None, First, State::Success, Passed),
            (Verdict::Pass, Some("maintainer"), First, State::Success, Approved),
            (Verdict::Pass, Some("maintainer"), Recount, State::Success, Approved),
            (Verdict::NeedsApproval, None, First, State::Failure, Blocked),
            (Verdict::Denied, Some("maintainer"), Recount, State::Failure, Blocked),
            (Verdict::Drifted, None, First, State::Failure, Blocked),
            (Verdict::Stale, Some("maintainer"), First, State::Failure, Stale),
            (Verdict::Error, Some("maintainer"), First, State::Error, PlanFailed),
            (Verdict::Error, Some("maintainer"), Recount, State::Failure, Blocked),
        ] {
            let written = for_report(&report(verdict, approver), publication, None);
            let read = (written.state, GateStatus::read(&written));
            assert_eq!(read, (state, status), "{verdict:?} {approver:?} {publication:?}");
        }
        let others = [planning(None), stale("Approved", None), uncounted(None)];
        assert_eq!(others.each_ref().map(GateStatus::read), [Planning, Stale, Blocked]);
    }

    #[test]
    fn a_status_can_go_stale_unless_it_has_no_changes_or_cannot_turn_green() {
        let passed = |description| Status::new(State::Success, description, None);
        for (status, can) in [
            (for_report(&report(Verdict::Pass, None), First, None), false),
            (passed("Passed: 1 to add, 0 to change, 0 to destroy"), true),
            (for_report(&report(Verdict::Pass, Some("maintainer")), First, None), true),
            (uncounted(None), true),
            (stale("A cause", None), false),
            (planning(None), false),
        ] {
            assert_eq!(can_go_stale(&status), can, "{}", status.description());
        }
    }

    #[test]
    fn the_statuses_of_earlier_releases_are_still_understood() {
        for (state, description, status) in [
            (State::Failure, "Stale plan: The state of app has changed", Stale),
            (State::Success, "Approved by maintainer: 0 to add", Approved),
        ] {
            assert_eq!(GateStatus::read(&Status::new(state, description, None)), status);
        }
    }

    #[test]
    fn a_recount_replaces_only_the_verdict_of_the_plan_that_it_counted() {
        let of_run = |status: GateStatus, run| status.write("", Some(run));
        for (current, run, new, publication, update) in [
            (Blocked, "1", Approved, Recount, Update::Write),
            (Approved, "1", Blocked, Recount, Update::Write),
            (Approved, "1", Approved, Recount, Update::AlreadyThere),
            (Blocked, "2", Approved, Recount, Update::Overtaken),
            (Planning, "1", Approved, Recount, Update::Overtaken),
            (Stale, "1", Approved, Recount, Update::Overtaken),
            (PlanFailed, "1", Approved, Recount, Update::Overtaken),
            (Planning, "1", Passed, First, Update::Write),
            (Stale, "2", Passed, First, Update::Write),
        ] {
            let decided = decide_update(
                Current::Status(&of_run(current, run)),
                &of_run(new, "1"),
                publication,
            );
            assert_eq!(decided, update, "{current:?} of run {run} to {new:?} by {publication:?}");
        }
        for (new, publication, update) in [
            (Approved, Recount, Update::CannotTell),
            (Blocked, Recount, Update::Write),
            (Passed, First, Update::Write),
        ] {
            assert_eq!(decide_update(Current::NoAnswer, &of_run(new, "1"), publication), update);
        }
    }
}
