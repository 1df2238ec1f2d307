//! Plays random histories of pull requests that are applied before their merge, on three stacks, against
//! the pure decision and the record. The model keeps its own account of who must hold each lock.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::decide::{Decision, Facts, History, Position, RestoredStack, Source, decide};
use crate::pull_request::locks::releases;
use crate::record::overview::standing;
use crate::record::{Entry, Record, Update};
use crate::report::{Attempt, Progress, StaleKind, Standing, Verdict};

const STACKS: usize = 3;

/// Each pull request adds one resource to its stacks. These are the resources, by its number.
type Resources = BTreeSet<u64>;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// The bits name the stacks that the pull request changes.
    Open(u8),
    /// Takes the pull request's change back, or makes it again.
    Revert(usize),
    Plan(usize),
    /// `None` is a job that is killed after its claim.
    Apply(Command, Option<Progress>),
    /// Lets the first job decide, and claim only after the second has run.
    Race(Command, Command),
    /// Merges a green pull request. The merge's job may not run.
    Merge(usize, bool),
    Close(usize),
    Unlock(usize),
    Recover(usize),
}

/// A pull request's index, and a stack's.
type Command = (usize, usize);

#[derive(Clone)]
struct Plan {
    id: String,
    code: Resources,
    serial: u64,
}

#[derive(Clone, Default)]
struct Pull {
    stacks: Vec<usize>,
    plans: [Option<Plan>; STACKS],
    is_reverted: bool,
    is_closed: bool,
    is_merged: bool,
}

#[derive(Default)]
struct Stack {
    on_main: Resources,
    real: Resources,
    serial: u64,
    /// The pull request that has started an apply, here or in another of its stacks, and has been neither
    /// merged nor unlocked since.
    holder: Option<u64>,
}

#[derive(Default)]
struct World {
    stacks: [Stack; STACKS],
    pulls: Vec<Pull>,
    record: Record,
    given_to_engine: BTreeSet<String>,
    next_id: usize,
}

fn update(stack: usize, attempt: Attempt) -> Update {
    Update {
        stack: stack.to_string(),
        workspace: String::new(),
        address: Some(stack.to_string()),
        attempt,
        state: None,
        objects: None,
        based_on: None,
    }
}

impl World {
    fn entry(&self, stack: usize) -> Entry {
        self.record.entry(&stack.to_string(), None).cloned().unwrap_or_default()
    }

    fn new_id(&mut self) -> String {
        self.next_id += 1;
        self.next_id.to_string()
    }

    fn plan(&mut self, stack: usize, adds: Option<u64>) -> Plan {
        let (id, Stack { on_main, serial, .. }) = (self.new_id(), &self.stacks[stack]);
        Plan { id, code: on_main.iter().copied().chain(adds).collect(), serial: *serial }
    }

    fn open_pull(&self, index: usize) -> Option<(u64, Pull)> {
        let index = index.checked_rem(self.pulls.len())?;
        Some((index as u64, self.pulls[index].clone()))
            .filter(|(_, pull)| !pull.is_closed && !pull.is_merged)
    }

    fn plan_pull(&mut self, index: usize) {
        let Some((number, pull)) = self.open_pull(index) else { return };
        for stack in pull.stacks {
            let plan = self.plan(stack, (!pull.is_reverted).then_some(number));
            self.pulls[number as usize].plans[stack] = Some(plan);
        }
    }

    /// Whether the default branch has moved under the plan.
    fn is_outdated(&self, stack: usize, plan: &Plan, own: Option<u64>) -> bool {
        let mut others = plan.code.clone();
        others.retain(|resource| Some(*resource) != own);
        others != self.stacks[stack].on_main
    }

    fn release(&mut self, by: Option<&str>, is_wanted: impl Fn(u64) -> bool) {
        let attempt = Attempt { by: by.map(str::to_owned), ..Attempt::default() };
        let updates = releases(&self.record, &attempt, |entry| {
            entry.locked_against(None).is_some_and(&is_wanted)
        });
        assert_eq!(self.record.update_all(&updates).len(), updates.len());
        for stack in &mut self.stacks {
            stack.holder.take_if(|holder| is_wanted(*holder));
        }
    }

    fn release_merged(&mut self) {
        let pulls = self.pulls.clone();
        self.release(None, |number| pulls[number as usize].is_merged);
    }

    fn decides_to_apply(&self, stack: usize, plan: &Plan, source: Source) -> bool {
        let position =
            Position { plan: &plan.id, commit: &plan.id, later: &[], source, known_attempt: None };
        let is_stale = plan.serial != self.stacks[stack].serial
            || self.is_outdated(stack, plan, source.open_pull_request());
        let facts = Facts {
            has_work: true,
            replanning_is_allowed: false,
            history: Some(History::in_record(&self.entry(stack), &position, false)),
            is_confirmed_live: Some(true),
            stack: Some(RestoredStack {
                stale_by: Vec::from_iter(is_stale.then_some(StaleKind::Serial)),
                ..RestoredStack::default()
            }),
            verdict: Some(Verdict::Pass),
            has_drifted: Some(false),
            destroys_are_wanted: Some(true),
        };
        decide(&facts) == Decision::Apply
    }

    /// `meanwhile` happens between the job's decision and its claim.
    fn run(
        &mut self,
        (stack, plan, source): (usize, Plan, Source),
        ending: Option<Progress>,
        meanwhile: impl FnOnce(&mut Self),
    ) {
        self.release_merged();
        let (applies, based_on) =
            (self.decides_to_apply(stack, &plan, source), Some(self.entry(stack).revision()));
        meanwhile(self);
        let pull_request = source.open_pull_request();
        let attempt = Attempt {
            id: self.new_id(),
            commit: plan.id.clone(),
            plan: Some(plan.id.clone()),
            pull_request,
            before_merge: pull_request.is_some(),
            ..Attempt::default()
        };
        let with = |outcome| Attempt { outcome, ..attempt.clone() };
        let to_lock = pull_request.map(|number| self.pulls[number as usize].stacks.clone());
        let to_lock = to_lock.unwrap_or_default();
        let locks = to_lock.iter().map(|stack| update(*stack, with(Progress::Locked)));
        let claim = Update { based_on, ..update(stack, with(Progress::Started)) };
        let updates = Vec::from_iter(locks.chain([claim]));
        let taken = if applies { self.record.update_all(&updates).len() } else { 0 };
        assert!(taken == 0 || taken >= to_lock.len(), "only some locks were taken");
        for locked in to_lock.into_iter().filter(|_| taken > 0) {
            let holder = self.stacks[locked].holder.get_or_insert(pull_request.unwrap());
            assert_eq!(Some(*holder), pull_request, "two pull requests hold one stack");
        }
        if taken < updates.len() {
            return;
        }
        let own = &mut self.stacks[stack];
        assert_eq!(own.holder, pull_request, "a locked stack is applied by another");
        assert_eq!(own.serial, plan.serial, "a stale plan is applied");
        assert!(self.given_to_engine.insert(plan.id), "a plan is applied twice");
        (own.real, own.serial) = (plan.code, own.serial + 1);
        if let Some(outcome) = ending {
            assert!(self.record.update(&update(stack, with(outcome))));
        }
    }

    fn apply(
        &mut self,
        command: Command,
        ending: Option<Progress>,
        meanwhile: impl FnOnce(&mut Self),
    ) {
        let Some((number, pull)) = self.open_pull(command.0) else { return };
        let stack = pull.stacks[command.1 % pull.stacks.len()];
        if let Some(plan) = pull.plans[stack].clone() {
            self.run((stack, plan, Source::BeforeMerge(number)), ending, meanwhile);
        }
    }

    fn is_green(&self, number: u64, pull: &Pull) -> bool {
        pull.stacks.iter().all(|stack| {
            let entry = self.entry(*stack);
            let is_applied = |plan: &Plan| {
                let last = entry.last_run().filter(|last| last.outcome == Progress::Applied);
                last.is_some_and(|last| last.plan.as_ref() == Some(&plan.id))
            };
            entry.locked_against(Some(number)).is_none()
                && pull.plans[*stack].as_ref().is_some_and(is_applied)
        })
    }

    fn play(&mut self, step: Step) {
        match step {
            Step::Open(bits) => {
                let stacks = (0..STACKS).filter(|stack| bits & (1 << stack) != 0).collect();
                self.pulls.push(Pull { stacks, ..Pull::default() });
                self.plan_pull(self.pulls.len() - 1);
            }
            Step::Revert(index) if let Some((number, pull)) = self.open_pull(index) => {
                self.pulls[number as usize].is_reverted = !pull.is_reverted;
                self.plan_pull(index);
            }
            Step::Plan(index) => self.plan_pull(index),
            Step::Apply(command, ending) => self.apply(command, ending, |_| {}),
            Step::Race(slow, quick) => self.apply(slow, Some(Progress::Applied), |world| {
                world.apply(quick, Some(Progress::Applied), |_| {})
            }),
            Step::Merge(index, runs_a_job)
                if let Some((number, pull)) = self.open_pull(index)
                    && self.is_green(number, &pull) =>
            {
                self.pulls[number as usize].is_merged = true;
                for stack in pull.stacks {
                    self.stacks[stack].on_main.extend((!pull.is_reverted).then_some(number));
                    let Stack { on_main, real, .. } = &self.stacks[stack];
                    assert_eq!(on_main, real, "a green merge leaves something to do");
                }
                if runs_a_job {
                    self.release_merged();
                }
            }
            Step::Close(index) if let Some((number, _)) = self.open_pull(index) => {
                self.pulls[number as usize].is_closed = true;
            }
            Step::Unlock(index) if let Some(index) = index.checked_rem(self.pulls.len()) => {
                self.release(Some("someone"), |number| number == index as u64);
            }
            Step::Recover(stack) => {
                let plan = self.plan(stack, None);
                self.run((stack, plan, Source::Recovery), Some(Progress::Applied), |_| {});
            }
            Step::Revert(_) | Step::Merge(..) | Step::Close(_) | Step::Unlock(_) => {}
        }
    }

    fn standing(&self, stack: usize) -> Standing {
        standing(Some(&self.entry(stack)), &[], false)
    }
}

fn step() -> impl Strategy<Value = Step> {
    use Progress::{Applied, Failed};
    let ending = prop::sample::select(
        &[Some(Applied), Some(Applied), Some(Applied), Some(Failed), None][..],
    );
    prop_oneof![
        2 => (1..8u8).prop_map(Step::Open),
        1 => any::<usize>().prop_map(Step::Revert),
        4 => any::<usize>().prop_map(Step::Plan),
        10 => (any::<Command>(), ending).prop_map(|(command, ending)| Step::Apply(command, ending)),
        4 => any::<(Command, Command)>().prop_map(|(slow, quick)| Step::Race(slow, quick)),
        5 => any::<(usize, bool)>().prop_map(|(index, runs)| Step::Merge(index, runs)),
        1 => any::<usize>().prop_map(Step::Close),
        2 => any::<usize>().prop_map(Step::Unlock),
        1 => (0..STACKS).prop_map(Step::Recover),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..crate::seeded() })]
    #[test]
    fn a_stack_has_one_holder_and_unmerged_changes_never_pass_for_live(
        steps in prop::collection::vec(step(), 0..60),
    ) {
        let mut world = World::default();
        for step in steps {
            world.play(step);
            for (index, stack) in world.stacks.iter().enumerate() {
                prop_assert_eq!(world.entry(index).locked_against(None), stack.holder);
                let is_quiet = matches!(world.standing(index), Standing::Live | Standing::NoRecord);
                prop_assert!(!is_quiet || stack.real == stack.on_main);
            }
        }

        // Every lock and every alarm has a way out.
        world.release(Some("someone"), |_| true);
        for index in 0..STACKS {
            world.play(Step::Recover(index));
            prop_assert_eq!(world.standing(index), Standing::Live);
            prop_assert_eq!(&world.stacks[index].real, &world.stacks[index].on_main);
        }
    }
}
