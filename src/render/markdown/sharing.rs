//! Takes what many stacks have in common out of their sections, so that it is read once and the stack
//! that differs stands out.

use std::collections::{BTreeMap, HashMap};

use crate::digest;
use crate::render::wording;
use crate::report::{Change, Finding, Question, Report, Stack, Verdict};

/// With fewer stacks, each is easier to read on its own.
const FEWEST_STACKS: usize = 3;

pub struct Sharing {
    /// Each stands for several stacks, with their names, and has only what all of them have.
    pub shared: Vec<(Vec<String>, Stack)>,
    /// The report's stacks, each with only what is its own.
    pub own: Vec<Stack>,
}

/// Returns `None` if the stacks have nothing in common.
pub fn split(report: &Report) -> Option<Sharing> {
    if report.question != Question::Gate || report.stacks.len() < FEWEST_STACKS {
        return None;
    }
    let mut holders = HashMap::<_, Vec<_>>::new();
    for (position, stack) in report.stacks.iter().enumerate() {
        each_key(stack).for_each(|key| holders.entry(key).or_default().push(position));
    }
    // Instances whose keys are secret can look the same within one stack. Those are not shared.
    holders.retain(|_, stacks| {
        stacks.len() >= FEWEST_STACKS && stacks.is_sorted_by(|one, next| one < next)
    });
    let groups: BTreeMap<_, _> =
        holders.values().map(|stacks| (stacks, &report.stacks[stacks[0]])).collect();
    let shared = groups.into_iter().map(|(stacks, first)| {
        let names = stacks.iter().map(|position| report.stacks[*position].name.clone()).collect();
        let mut common = with_only(first, |key| holders.get(key) == Some(stacks));
        common.freshness = Default::default();
        (common.drift, common.follow_up, common.approval_code) = (Vec::new(), None, None);
        common.decide();
        (names, common)
    });
    let shared: Vec<_> = shared.collect();
    let own = report.stacks.iter().map(|stack| with_only(stack, |key| !holders.contains_key(key)));
    (!shared.is_empty()).then(|| Sharing { shared, own: own.collect() })
}

/// Whether the stack's row in the table says all that is left to say about it.
pub fn has_nothing_of_its_own(stack: &Stack) -> bool {
    each_key(stack).next().is_none()
        && stack.drift.is_empty()
        && stack.cost.is_none()
        && stack.flags.is_empty()
        && stack.verdict != Verdict::Stale
        && !stack.is_deferred()
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// The key of each part of a stack. Parts with one key read the same, down to who has approved them.
struct Keys<'s> {
    stack: &'s Stack,
    findings_by_address: HashMap<&'s str, Vec<&'s Finding>>,
}

impl<'s> Keys<'s> {
    fn new(stack: &'s Stack) -> Self {
        let mut findings_by_address: HashMap<_, Vec<_>> =
            stack.changes.iter().map(|change| (change.address.as_str(), Vec::new())).collect();
        for finding in &stack.findings {
            let of_change =
                finding.address.as_deref().and_then(|address| findings_by_address.get_mut(address));
            of_change.into_iter().for_each(|findings| findings.push(finding));
        }
        Self { stack, findings_by_address }
    }

    fn of(&self, kind: &str, value: &impl serde::Serialize) -> String {
        digest::of_parts([
            kind,
            &json(value),
            &json(&(&self.stack.approvals, self.stack.is_approved())),
        ])
    }

    fn of_change(&self, change: &Change) -> String {
        let Change { address, action, create_before_destroy, pattern, effect, hazards, .. } =
            change;
        let (facts, findings) =
            (wording::facts(change), &self.findings_by_address[address.as_str()]);
        let marks = (change.holds_data, change.index_shift, &change.caused_by);
        self.of(
            "change",
            &(
                address,
                action,
                create_before_destroy,
                pattern,
                effect,
                hazards,
                facts,
                marks,
                findings,
            ),
        )
    }

    /// A finding about a change goes where the change goes, and has no key of its own.
    fn of_finding(&self, finding: &Finding) -> Option<String> {
        let is_of_change = finding
            .address
            .as_deref()
            .is_some_and(|address| self.findings_by_address.contains_key(address));
        (!is_of_change).then(|| self.of("finding", finding))
    }
}

fn each_key(stack: &Stack) -> impl Iterator<Item = String> {
    let all = std::cell::RefCell::new(Vec::new());
    with_only(stack, |key| {
        all.borrow_mut().push(key.to_owned());
        false
    });
    all.into_inner().into_iter()
}

fn with_only(stack: &Stack, is_kept: impl Fn(&str) -> bool) -> Stack {
    fn kept<T: Clone>(all: &[T], is_kept: impl Fn(&T) -> bool) -> Vec<T> {
        all.iter().filter(|one| is_kept(one)).cloned().collect()
    }
    let keys = Keys::new(stack);
    let changes = kept(&stack.changes, |change| is_kept(&keys.of_change(change)));
    let addresses: std::collections::HashSet<_> =
        changes.iter().map(|change| change.address.as_str()).collect();
    let findings = kept(&stack.findings, |finding| match keys.of_finding(finding) {
        Some(key) => is_kept(&key),
        None => finding.address.as_deref().is_some_and(|address| addresses.contains(address)),
    });
    Stack {
        name: stack.name.clone(),
        dir: stack.dir.clone(),
        verdict: stack.verdict,
        excluded: stack.excluded,
        counts: stack.counts,
        cost: stack.cost.clone(),
        outputs: kept(&stack.outputs, |output| is_kept(&keys.of("output", output))),
        invocations: kept(&stack.invocations, |one| is_kept(&keys.of("invocation", one))),
        hints: kept(&stack.hints, |hint| is_kept(&keys.of("hint", hint))),
        diagnostics: kept(&stack.diagnostics, |one| is_kept(&keys.of("diagnostic", one))),
        drift: stack.drift.clone(),
        freshness: stack.freshness.clone(),
        fingerprint: stack.fingerprint.clone(),
        approval_code: stack.approval_code.clone(),
        approvals: stack.approvals.clone(),
        approvals_needed: stack.approvals_needed,
        requirements: stack.requirements.clone(),
        follow_up: stack.follow_up.clone(),
        before_merge: stack.before_merge.clone(),
        flags: stack.flags.clone(),
        findings,
        changes,
        ..Stack::default()
    }
}
