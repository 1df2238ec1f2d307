//! Decides what happens to one stack's saved plan. It is a pure function of the facts, so every
//! reason to apply or not to apply can be read here.

use crate::record::Entry;
use crate::report::{Attempt, Progress, StaleKind, Verdict};

/// The facts are listed from the cheapest to the most expensive. Each is gathered only if the
/// earlier facts leave the decision open, and is `None` until then.
#[derive(Clone, Debug)]
pub struct Facts {
    /// The plan has changes, may change the state, or may be out of date because of another stack.
    pub has_work: bool,
    /// `apply.on-stale` allows a new plan, or the merge came from the queue.
    pub replanning_is_allowed: bool,
    pub history: Option<History>,
    /// The state or a fresh plan agrees with the history that the plan needs no apply.
    pub is_confirmed_live: Option<bool>,
    pub stack: Option<RestoredStack>,
    /// The policy's verdict on the saved plan, with the current approvals.
    pub verdict: Option<Verdict>,
    pub has_drifted: Option<bool>,
    /// The default branch's latest commit still wants everything gone that the plan destroys.
    pub destroys_are_wanted: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    /// How far an earlier apply of this very plan came.
    pub progress: Option<Progress>,
    /// That apply has not ended yet.
    pub is_running: bool,
    /// That apply came before the merge, and another has followed it which may have undone it.
    pub may_be_undone: bool,
    /// A newer plan has settled the stack.
    pub is_superseded: bool,
    /// Another apply is still running, or has failed in a way that this plan does not account for.
    pub other_apply_is_unfinished: bool,
    /// The other pull request that holds the stack's lock.
    pub locked_by: Option<u64>,
}

/// Where a saved plan stands among the commits of the default branch.
pub struct Position<'p> {
    pub plan: &'p str,
    pub commit: &'p str,
    /// The default branch's commits after `commit`. A commit that is no longer on the branch orders nothing.
    pub later: &'p [String],
    pub source: Source,
    /// The last attempt that had ended when the plan was made.
    pub known_attempt: Option<&'p str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Merge,
    Queue,
    Recovery,
    /// The open pull request with this number.
    BeforeMerge(u64),
}

impl Source {
    pub fn open_pull_request(self) -> Option<u64> {
        match self {
            Self::BeforeMerge(number) => Some(number),
            Self::Merge | Self::Queue | Self::Recovery => None,
        }
    }

    /// A merge has one plan. The others are asked for by a person, who can ask again for the same commit.
    pub fn is_a_merge(self) -> bool {
        matches!(self, Self::Merge | Self::Queue)
    }
}

impl History {
    /// `is_going` says that the run of the entry's last attempt has not ended.
    pub fn in_record(entry: &Entry, position: &Position, is_going: bool) -> Self {
        let Position { plan, commit, later, source, known_attempt } = *position;
        let is_other = |attempt: &&Attempt| attempt.plan.as_deref() != Some(plan);
        // A merge's own plan is older than any recovery plan of the same commit.
        let is_newer = |attempt: &Attempt| {
            later.contains(&attempt.commit) || (attempt.commit == commit && source.is_a_merge())
        };
        let is_in_the_way = |attempt: &Attempt| match attempt.outcome {
            Progress::Applied => false,
            _ if is_newer(attempt) => true,
            Progress::Started => is_going,
            // A merge group's plan has the changes of the merges ahead of it, and would repeat them.
            Progress::Failed => source == Source::Queue && known_attempt != Some(&attempt.id),
            _ => false,
        };
        let last_own = entry.live.iter().chain(&entry.attempts).rfind(|one| !is_other(one));
        Self {
            progress: entry.progress_of(plan),
            is_running: is_going && entry.progress_of(plan) == Some(Progress::Started),
            may_be_undone: entry.last_run().filter(is_other).is_some()
                && last_own.is_some_and(|own| own.before_merge && own.commit != commit),
            is_superseded: entry.live.as_ref().filter(is_other).is_some_and(is_newer),
            other_apply_is_unfinished: entry.last_run().filter(is_other).is_some_and(is_in_the_way),
            locked_by: entry.locked_against(source.open_pull_request()),
        }
    }

    pub fn says_it_is_live(self) -> bool {
        self.progress == Some(Progress::Applied) || self.is_superseded
    }
}

/// What is found once the stack is initialised as it was for the plan.
#[derive(Clone, Debug, Default)]
pub struct RestoredStack {
    /// Why the plan is stale. It is empty for a fresh plan.
    pub stale_by: Vec<StaleKind>,
    pub was_planned_with_a_state: bool,
    /// Terragrunt has given the stack a dependency's mock outputs.
    pub uses_mocks: bool,
    /// The stack's directory has an `errored.tfstate`.
    pub has_unsaved_state: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The next fact is needed.
    Undecided,
    Stop(Stop),
    /// Plan again, and apply the new plan if everything in it was reviewed.
    Replan,
    Apply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    NothingToApply,
    AlreadyApplied,
    HistoryIsWrong,
    Locked(u64),
    OtherApplyIsUnfinished,
    Stale,
    TriedBefore,
    UnsavedState,
    NotAllowed,
    DestroyIsWithdrawn,
}

pub fn decide(facts: &Facts) -> Decision {
    if !facts.has_work {
        return Decision::Stop(Stop::NothingToApply);
    }

    let Some(history) = facts.history else { return Decision::Undecided };
    if history.says_it_is_live() {
        return match facts.is_confirmed_live {
            None => Decision::Undecided,
            Some(true) => Decision::Stop(Stop::AlreadyApplied),
            Some(false) => Decision::Stop(Stop::HistoryIsWrong),
        };
    }
    if let Some(holder) = history.locked_by {
        return Decision::Stop(Stop::Locked(holder));
    }
    if history.other_apply_is_unfinished {
        return Decision::Stop(Stop::OtherApplyIsUnfinished);
    }
    // The state moves during that apply, which must not pass for staleness.
    if history.is_running {
        return Decision::Stop(Stop::TriedBefore);
    }

    let Some(stack) = &facts.stack else { return Decision::Undecided };
    let is_stale = !stack.stale_by.is_empty();
    let is_untried = matches!(history.progress, None | Some(Progress::NotStarted));
    let may_replan = facts.replanning_is_allowed && is_untried && stack.can_be_replanned();
    if is_stale && !may_replan {
        return Decision::Stop(Stop::Stale);
    }
    if !is_untried {
        return Decision::Stop(Stop::TriedBefore);
    }
    if stack.has_unsaved_state {
        return Decision::Stop(Stop::UnsavedState);
    }

    let Some(verdict) = facts.verdict else { return Decision::Undecided };
    if verdict != Verdict::Pass {
        return Decision::Stop(Stop::NotAllowed);
    }
    if is_stale {
        return Decision::Replan;
    }

    match facts.has_drifted {
        None => Decision::Undecided,
        Some(false) => decide_on_destroys(facts.destroys_are_wanted),
        Some(true) if may_replan => Decision::Replan,
        Some(true) => Decision::Stop(Stop::Stale),
    }
}

/// The last step, for a saved plan and for a new plan that replaces it.
pub fn decide_on_destroys(are_wanted: Option<bool>) -> Decision {
    match are_wanted {
        None => Decision::Undecided,
        Some(true) => Decision::Apply,
        Some(false) => Decision::Stop(Stop::DestroyIsWithdrawn),
    }
}

impl RestoredStack {
    /// A new plan is never made against another state, or by an engine that cannot read the
    /// reviewed plan.
    fn can_be_replanned(&self) -> bool {
        let rules_it_out = |kind: &StaleKind| match kind {
            StaleKind::Backend | StaleKind::Workspace | StaleKind::Engine => true,
            // A stack's first apply gives it a lineage.
            StaleKind::Lineage => self.was_planned_with_a_state,
            StaleKind::Serial
            | StaleKind::Config
            | StaleKind::Inputs
            | StaleKind::LockFile
            | StaleKind::Base
            | StaleKind::Drift => false,
        };
        !self.uses_mocks && !self.stale_by.iter().any(rules_it_out)
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Apply, Replan, Stop as Stops, Undecided};
    use super::Stop::*;
    use super::*;

    /// A fresh, allowed plan with changes, which nobody has tried to apply.
    fn clean() -> Facts {
        Facts {
            has_work: true,
            replanning_is_allowed: false,
            history: Some(History::default()),
            stack: Some(RestoredStack { was_planned_with_a_state: true, ..Default::default() }),
            verdict: Some(Verdict::Pass),
            has_drifted: Some(false),
            is_confirmed_live: Some(true),
            destroys_are_wanted: Some(true),
        }
    }

    fn change(facts: &mut Facts, word: &str) {
        let (history, stack) = (facts.history.as_mut().unwrap(), facts.stack.as_mut().unwrap());
        match word {
            "empty" => facts.has_work = false,
            "may-replan" => facts.replanning_is_allowed = true,
            "applied" => history.progress = Some(Progress::Applied),
            "started" => history.progress = Some(Progress::Started),
            "running" => history.is_running = true,
            "not-started" => history.progress = Some(Progress::NotStarted),
            "failed" => history.progress = Some(Progress::Failed),
            "lost-state" => history.progress = Some(Progress::Unsaved),
            "killed" => history.progress = Some(Progress::Interrupted),
            "unconfirmed" => facts.is_confirmed_live = Some(false),
            "withdrawn" => facts.destroys_are_wanted = Some(false),
            "superseded" => history.is_superseded = true,
            "other-unfinished" => history.other_apply_is_unfinished = true,
            "locked" => history.locked_by = Some(7),
            "serial" => stack.stale_by.push(StaleKind::Serial),
            "lineage" => stack.stale_by.push(StaleKind::Lineage),
            "backend" => stack.stale_by.push(StaleKind::Backend),
            "workspace" => stack.stale_by.push(StaleKind::Workspace),
            "engine" => stack.stale_by.push(StaleKind::Engine),
            "first-plan" => stack.was_planned_with_a_state = false,
            "mocks" => stack.uses_mocks = true,
            "errored.tfstate" => stack.has_unsaved_state = true,
            "unapproved" => facts.verdict = Some(Verdict::NeedsApproval),
            "denied" => facts.verdict = Some(Verdict::Denied),
            "error" => facts.verdict = Some(Verdict::Error),
            "drifted" => facts.has_drifted = Some(true),
            _ => unreachable!("{word}"),
        }
    }

    #[test]
    fn only_a_fresh_allowed_and_untried_plan_is_applied() {
        for (case, decision) in [
            ("", Apply),
            ("may-replan", Apply),
            ("not-started", Apply),
            ("empty serial denied", Stops(NothingToApply)),
            ("applied serial", Stops(AlreadyApplied)),
            ("superseded", Stops(AlreadyApplied)),
            ("other-unfinished may-replan", Stops(OtherApplyIsUnfinished)),
            ("locked may-replan", Stops(Locked(7))),
            ("locked applied", Stops(AlreadyApplied)),
            ("applied unconfirmed", Stops(HistoryIsWrong)),
            ("superseded unconfirmed", Stops(HistoryIsWrong)),
            ("withdrawn", Stops(DestroyIsWithdrawn)),
            ("killed", Stops(TriedBefore)),
            ("started", Stops(TriedBefore)),
            ("started running serial", Stops(TriedBefore)),
            ("failed", Stops(TriedBefore)),
            ("lost-state", Stops(TriedBefore)),
            ("errored.tfstate", Stops(UnsavedState)),
            ("unapproved", Stops(NotAllowed)),
            ("denied", Stops(NotAllowed)),
            ("error", Stops(NotAllowed)),
            ("serial", Stops(Stale)),
            ("drifted", Stops(Stale)),
            ("may-replan serial", Replan),
            ("may-replan drifted", Replan),
            ("may-replan lineage first-plan", Replan),
            ("may-replan lineage", Stops(Stale)),
            ("may-replan serial backend", Stops(Stale)),
            ("may-replan workspace", Stops(Stale)),
            ("may-replan engine", Stops(Stale)),
            ("may-replan serial mocks", Stops(Stale)),
            ("may-replan drifted mocks", Stops(Stale)),
            ("may-replan serial failed", Stops(Stale)),
            ("may-replan serial errored.tfstate", Stops(UnsavedState)),
            ("may-replan serial unapproved", Stops(NotAllowed)),
        ] {
            let mut facts = clean();
            case.split_whitespace().for_each(|word| change(&mut facts, word));
            assert_eq!(decide(&facts), decision, "{case}");
        }
    }

    #[test]
    fn nothing_is_applied_while_a_fact_is_unknown() {
        for facts in [
            Facts { history: None, ..clean() },
            Facts { stack: None, ..clean() },
            Facts { verdict: None, ..clean() },
            Facts { has_drifted: None, ..clean() },
            Facts { destroys_are_wanted: None, ..clean() },
        ] {
            assert_eq!(decide(&facts), Undecided, "{facts:?}");
        }
    }
}
