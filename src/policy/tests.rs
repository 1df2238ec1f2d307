//! Invariants of the policy, over random rules and the `mixed` and `values` plans.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::*;
use crate::diff::{self, Redactor, Secrets};
use crate::pattern::Pattern;
use crate::report::{Reason, Verdict};

#[derive(Clone, Debug)]
struct Written {
    effect: Effect,
    actions: Vec<Verb>,
    addresses: Vec<&'static str>,
    reasons: Vec<Reason>,
    when: Option<&'static str>,
}

fn rule(effects: &[Effect]) -> impl Strategy<Value = Written> + use<> {
    let conditions = vec![
        "true",
        "action == 'destroy'",
        "after.output == 1",
        "before.nosuch",
        "has(after.input)",
    ];
    (
        select(effects.to_vec()),
        subsequence(vec![Verb::Destroy, Verb::Replace, Verb::Update, Verb::Move], 0..3),
        subsequence(vec!["*", "*.re*", "null_*", "*.old", "nothing"], 0..2),
        subsequence(vec![Reason::Tainted, Reason::ForcedByAttribute], 0..2),
        prop::option::weighted(0.3, select(conditions)),
    )
        .prop_map(|(effect, actions, addresses, reasons, when)| Written {
            effect,
            actions,
            addresses,
            reasons,
            when,
        })
}

fn rules() -> impl Strategy<Value = Vec<Written>> {
    prop::collection::vec(
        rule(&[
            Effect::Allow,
            Effect::Allow,
            Effect::Allow,
            Effect::Warn,
            Effect::Approve,
            Effect::Deny,
        ]),
        0..5,
    )
}

fn plans() -> impl Strategy<Value = usize> {
    0..2_usize
}

/// The verdict, the approval code, and the effect on each change.
fn outcome(written: &[Written], plan: usize) -> (Verdict, Option<String>, Vec<Option<Effect>>) {
    let texts = [
        include_str!("../../tests/fixtures/plans/mixed/tofu-1.11.5.json"),
        include_str!("../../tests/fixtures/plans/values/tofu-1.11.5.json"),
    ];
    let compiled = written.iter().enumerate().map(|(number, rule)| Rule {
        id: format!("rule-{number}"),
        effect: rule.effect,
        actions: rule.actions.clone(),
        types: Vec::new(),
        addresses: rule.addresses.iter().map(|address| Pattern::new(address)).collect(),
        stacks: Vec::new(),
        reasons: rule.reasons.clone(),
        when: rule.when.map(|when| Condition::compile(when).unwrap()),
        message: None,
    });
    let policy = Policy { rules: compiled.collect(), ..Policy::default() };
    let (plan, secrets) = (Plan::parse(texts[plan]).unwrap(), Secrets::default());
    let review = diff::compute(
        "s",
        &plan,
        PlanMode::default(),
        &Redactor::new(&secrets, &[&plan]).unwrap(),
        diff::Diffs::Every,
    );
    let mut stack = evaluate_policy(
        review.unwrap(),
        &plan,
        PlanMode::default(),
        PolicyInputs {
            policy: &policy,
            other_names: Vec::new(),
            outside: Vec::new(),
            guarding_any_change: Vec::new(),
            checked: &Default::default(),
            today: Date::ZERO,
        },
    )
    .unwrap();
    stack.decide();
    (stack.verdict, stack.approval_code, stack.changes.iter().map(|change| change.effect).collect())
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn the_order_of_rules_changes_nothing(
        (rules, shuffled) in rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())),
        plan in plans(),
    ) {
        prop_assert_eq!(outcome(&rules, plan), outcome(&shuffled, plan));
    }

    #[test]
    fn only_an_allow_rule_makes_anything_milder(
        rules in rules(), added in rule(&[Effect::Warn, Effect::Approve, Effect::Deny]), plan in plans(),
    ) {
        let (before, after) = (outcome(&rules, plan), outcome(&[rules, vec![added]].concat(), plan));
        prop_assert!(after.0 >= before.0 && after.2.iter().zip(&before.2).all(|(after, before)| after >= before));
    }
}

#[test]
fn each_built_in_rule_has_its_own_id_and_a_row_in_the_manual() {
    let mut seen = std::collections::HashSet::new();
    assert!(built_in().chain(rule::ALERT_IDS).all(|id| seen.insert(id)));
    let with_default =
        Verb::ALL.into_iter().filter(|verb| Defaults::default().effect_for(*verb).is_some());
    assert!(with_default.map(Verb::name).eq(rule::DEFAULTS));

    let (_, section) = include_str!("../../docs/policy.md").split_once("# Built-in rules").unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with('#'));
    let first_cells: String = rows.filter_map(|row| row.split('|').nth(1)).collect();
    built_in().for_each(|id| assert!(first_cells.contains(&format!("`{id}`")), "{id}"));
}
