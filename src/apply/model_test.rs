//! Plays random histories of one stack against the pure decision and the record. The engine, git and
//! GitHub are a few lines each here, and the scenarios show that the real ones behave alike.

use proptest::prelude::*;

use super::decide::{
    Decision, Facts, History, Position, RestoredStack, Source, decide, decide_on_destroys,
};
use crate::plan::{StateContents, StateVersion};
use crate::record::overview::standing;
use crate::record::{Entry, Record, Update};
use crate::report::{Attempt, Merge, Progress, StaleKind, Standing, UnsavedState, Verdict};

/// The resources that exist, as bits.
type Resources = u8;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Opens a pull request that adds or removes a resource.
    Open(u8),
    /// Opens a pull request that takes the last merge back.
    Revert,
    /// The job of a merge waits until a step runs it, which is how merges are delayed.
    Merge(usize),
    MergeAndSkipCi(usize),
    /// Runs a job, which may have run before.
    Run(usize, Ending),
    /// Lets a job decide now, and go on only after another job has run.
    Race(usize, usize),
    ApplyByHand,
    PushUnsavedState,
    /// Makes a recovery plan. Its job is run like any other.
    Recover,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Succeeds,
    Fails,
    LosesTheState,
    PlangateIsKilled,
    EngineIsKilled,
}

#[derive(Clone)]
struct Plan {
    id: String,
    /// The code that was planned, and the state that it was planned against.
    code: Resources,
    state: (u64, Resources),
    /// The resources that the pull request itself adds or removes.
    edit: Resources,
    known_attempt: Option<String>,
    /// The unfinished attempt that a reviewer has approved with this plan.
    approved_despite: Option<String>,
}

#[derive(Clone)]
struct Job {
    plan: Plan,
    commit: usize,
    source: Source,
    is_waiting: bool,
}

#[derive(Default)]
struct World {
    replans: bool,
    from_queue: bool,
    /// The code of each commit of the default branch.
    commits: Vec<Resources>,
    /// The stored state's serial and resources.
    state: (u64, Resources),
    real: Resources,
    unsaved: Option<Resources>,
    record: Record,
    open: Vec<Plan>,
    jobs: Vec<Job>,
    /// Each plan that the engine was given, with its commit.
    given_to_engine: Vec<(String, usize)>,
    /// Someone has applied by hand since plangate last applied.
    is_by_hand: bool,
    next_id: usize,
}

fn version(serial: u64) -> StateVersion {
    StateVersion { serial, lineage: "lineage".to_owned() }
}

impl World {
    fn tip(&self) -> Resources {
        self.commits[self.commits.len() - 1]
    }

    fn entry(&self) -> Entry {
        self.record.entry("app", None).cloned().unwrap_or_default()
    }

    fn new_id(&mut self) -> String {
        self.next_id += 1;
        self.next_id.to_string()
    }

    fn unfinished(&self) -> Option<String> {
        let contents = StateContents { objects: 0, digest: self.state.1.to_string() };
        self.entry()
            .unfinished(Some((&version(self.state.0), &contents)))
            .map(|attempt| attempt.id.clone())
    }

    fn plan(&mut self, edit: Resources) -> Plan {
        Plan {
            id: self.new_id(),
            code: self.tip() ^ edit,
            state: self.state,
            edit,
            known_attempt: self.entry().last_run().map(|attempt| attempt.id.clone()),
            approved_despite: self.unfinished(),
        }
    }

    fn merge(&mut self, index: usize, starts_a_run: bool) {
        if self.open.is_empty() {
            return;
        }
        let mut plan = self.open.remove(index % self.open.len());
        if self.from_queue {
            plan = Plan { approved_despite: plan.approved_despite, ..self.plan(plan.edit) };
        }
        self.commits.push((self.tip() & !plan.edit) | (plan.code & plan.edit));
        let source = if self.from_queue { Source::Queue } else { Source::Merge };
        let job = Job { plan, commit: self.commits.len() - 1, source, is_waiting: true };
        self.jobs.extend(starts_a_run.then_some(job));
    }

    /// Returns whether the job would give a plan to the engine.
    fn decides_to_apply(&self, Job { plan, commit, source, .. }: &Job) -> bool {
        let later: Vec<_> =
            (commit + 1..self.commits.len()).map(|later| later.to_string()).collect();
        let known_attempt = plan.known_attempt.as_deref();
        let position = Position {
            plan: &plan.id,
            commit: &commit.to_string(),
            later: &later,
            source: *source,
            known_attempt,
        };
        let code = self.commits[*commit];
        let stale_by =
            [(plan.state != self.state, StaleKind::Serial), (plan.code != code, StaleKind::Config)];
        let is_approved = self.unfinished().is_none_or(|id| plan.approved_despite == Some(id));
        let destroys_are_wanted = Some(self.state.1 & !code & self.tip() == 0);
        let facts = Facts {
            has_work: true,
            replanning_is_allowed: self.replans || *source == Source::Queue,
            history: Some(History::in_record(&self.entry(), &position, false)),
            is_confirmed_live: Some(true),
            stack: Some(RestoredStack {
                stale_by: stale_by
                    .into_iter()
                    .filter_map(|(differs, kind)| differs.then_some(kind))
                    .collect(),
                was_planned_with_a_state: true,
                ..RestoredStack::default()
            }),
            verdict: Some(if is_approved { Verdict::Pass } else { Verdict::NeedsApproval }),
            has_drifted: Some(false),
            destroys_are_wanted,
        };
        let unreviewed =
            (self.state.1 ^ code) & !((plan.state.1 ^ plan.code) & !(plan.code ^ code));
        match decide(&facts) {
            Decision::Replan => {
                unreviewed == 0 && decide_on_destroys(destroys_are_wanted) == Decision::Apply
            }
            decision => decision == Decision::Apply,
        }
    }

    /// `meanwhile` happens between the job's decision and its claim.
    fn run(&mut self, index: usize, ending: Ending, meanwhile: impl FnOnce(&mut Self)) {
        let Some(index) = index.checked_rem(self.jobs.len()) else { return };
        let job = self.jobs[index].clone();
        let (applies, based_on) = (self.decides_to_apply(&job), Some(self.entry().revision()));
        meanwhile(self);
        self.jobs[index].is_waiting = false;
        let (commit, plan) = (job.commit.to_string(), Some(job.plan.id.clone()));
        let outcome = if applies { Progress::Started } else { Progress::Refused };
        let attempt = Attempt { id: self.new_id(), outcome, commit, plan, ..Attempt::default() };
        let (stack, address) = ("app".to_owned(), Some("address".to_owned()));
        let mut update = Update {
            stack,
            workspace: String::new(),
            address,
            attempt,
            state: None,
            objects: None,
            based_on,
        };
        if !(self.record.update(&update) && applies) {
            return;
        }
        let Some(outcome) = self.engine(&job, ending) else { return };
        update.attempt.outcome = outcome;
        update.attempt.unsaved =
            self.unsaved.map(|all| UnsavedState { file: None, objects: Some(all.to_string()) });
        assert!(self.record.update(&Update {
            state: Some(version(self.state.0)),
            based_on: None,
            ..update
        }));
    }

    /// Checks the promises, and applies. Returns what plangate lives to record.
    fn engine(&mut self, Job { plan, commit, .. }: &Job, ending: Ending) -> Option<Progress> {
        let code = self.commits[*commit];
        assert!(
            self.given_to_engine.iter().all(|(id, _)| *id != plan.id),
            "a plan is applied twice"
        );
        assert!(
            self.given_to_engine.iter().all(|(_, earlier)| earlier <= commit),
            "a plan is applied out of order"
        );
        assert_eq!(
            self.state.1 & !code & self.tip(),
            0,
            "something is destroyed that the tip wants"
        );
        let creates_again = code & !self.state.1 & self.real;
        assert!(
            creates_again == 0 || plan.approved_despite.is_some(),
            "something is created twice, unapproved"
        );
        self.given_to_engine.push((plan.id.clone(), *commit));
        self.is_by_hand = false;
        let changes = self.state.1 ^ code;
        let first_change = changes & changes.wrapping_neg();
        self.real = if ending == Ending::Fails { self.state.1 ^ first_change } else { code };
        self.unsaved = (ending == Ending::LosesTheState).then_some(self.real);
        match ending {
            // The engine stores a snapshot before it loses the rest.
            Ending::LosesTheState if changes != first_change => {
                self.store(self.state.1 ^ first_change)
            }
            Ending::LosesTheState | Ending::EngineIsKilled => {}
            Ending::Succeeds | Ending::Fails | Ending::PlangateIsKilled => self.store(self.real),
        }
        match ending {
            Ending::Succeeds => Some(Progress::Applied),
            Ending::Fails => Some(Progress::Failed),
            Ending::LosesTheState => Some(Progress::Unsaved),
            Ending::EngineIsKilled => Some(Progress::Interrupted),
            Ending::PlangateIsKilled => None,
        }
    }

    fn store(&mut self, resources: Resources) {
        self.state = (self.state.0 + u64::from(resources != self.state.1), resources);
    }

    fn play(&mut self, step: Step) {
        match step {
            Step::Open(resource) => {
                let plan = self.plan(1 << resource);
                self.open.push(plan);
            }
            Step::Revert if let [.., before, last] = self.commits[..] => {
                let plan = self.plan(before ^ last);
                self.open.push(plan);
            }
            Step::Revert => {}
            Step::Merge(index) => self.merge(index, true),
            Step::MergeAndSkipCi(index) => self.merge(index, false),
            Step::Run(index, ending) => self.run(index, ending, |_| {}),
            Step::Race(slow, quick) => {
                self.run(slow, Ending::Succeeds, |world| world.run(quick, Ending::Succeeds, |_| {}))
            }
            Step::ApplyByHand => {
                (self.real, self.unsaved, self.is_by_hand) = (self.tip(), None, true);
                self.store(self.tip());
            }
            Step::PushUnsavedState => {
                self.unsaved.take().into_iter().for_each(|all| self.store(all))
            }
            Step::Recover => {
                let (plan, commit) = (self.plan(0), self.commits.len() - 1);
                self.jobs.push(Job { plan, commit, source: Source::Recovery, is_waiting: true });
            }
        }
    }

    /// What the record says once no job is waiting.
    fn standing(&self) -> Standing {
        let entry = self.entry();
        let live = entry.live.as_ref().map_or(0, |live| live.commit.parse().unwrap());
        let merge = Merge { commit: String::new(), pull_request: None, is_running: Some(false) };
        let not_live = Vec::from_iter((self.commits[live] != self.tip()).then_some(merge));
        standing(Some(&entry), &not_live, false)
    }
}

fn step() -> impl Strategy<Value = Step> {
    use Ending::*;
    let ending = prop::sample::select(
        &[Succeeds, Succeeds, Succeeds, Fails, LosesTheState, PlangateIsKilled, EngineIsKilled][..],
    );
    prop_oneof![
        4 => (0..4u8).prop_map(Step::Open),
        2 => Just(Step::Revert),
        5 => any::<usize>().prop_map(Step::Merge),
        1 => any::<usize>().prop_map(Step::MergeAndSkipCi),
        8 => (any::<usize>(), ending).prop_map(|(job, ending)| Step::Run(job, ending)),
        2 => any::<(usize, usize)>().prop_map(|(slow, quick)| Step::Race(slow, quick)),
        1 => Just(Step::ApplyByHand),
        1 => Just(Step::PushUnsavedState),
        2 => Just(Step::Recover),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..crate::seeded() })]
    #[test]
    fn no_plan_is_applied_twice_or_out_of_order_and_a_stack_ends_live_or_with_an_alarm(
        steps in prop::collection::vec(step(), 0..60),
        replans: bool,
        from_queue: bool,
    ) {
        let mut world = World { replans, from_queue, commits: vec![0b11], state: (1, 0b11), real: 0b11, ..World::default() };
        steps.iter().for_each(|step| world.play(*step));
        while let Some(waiting) = world.jobs.iter().position(|job| job.is_waiting) {
            world.play(Step::Run(waiting, Ending::Succeeds));
        }
        // Only a plan can see what someone has applied by hand and a later commit has taken back.
        let is_unseen = world.is_by_hand;
        let has_alarm = matches!(world.standing(), Standing::Behind | Standing::Failed | Standing::Unfinished);
        prop_assert!(has_alarm || world.real == world.tip() || is_unseen);

        // Every alarm has a way out.
        world.play(Step::Recover);
        world.play(Step::Run(world.jobs.len() - 1, Ending::Succeeds));
        prop_assert_eq!((world.standing(), world.real), (Standing::Live, world.tip()));
    }
}
