//! A stack's changes, grouped once for every level of detail.

use super::detail::Cut;
use super::graph;
use crate::render::findings::{self, Said};
use crate::render::groups::{self, Group};
use crate::render::wording;
use crate::report::{Action, Stack, Verdict};

pub struct Outline<'r> {
    pub stack: &'r Stack,
    /// The destructive changes by block and cause, and by block alone.
    pub rows: Vec<Group<'r>>,
    pub block_rows: Vec<Group<'r>>,
    pub findings: Vec<Said<'r>>,
    pub graph: Option<String>,
    pub sections: Vec<Section<'r>>,
}

/// The changes that share a fold.
pub struct Section<'r> {
    pub kind: &'static str,
    pub noun: &'static str,
    pub count: usize,
    pub attributes_go: Cut,
    pub alike: Vec<Group<'r>>,
    pub by_block: Vec<Group<'r>>,
}

impl<'r> Outline<'r> {
    /// Its row in the table of stacks says enough.
    pub fn is_harmless(&self) -> bool {
        let stack = self.stack;
        stack.verdict == Verdict::Pass
            && self.rows.is_empty()
            && stack.invocations.is_empty()
            && stack.findings.is_empty()
    }

    pub fn of(stack: &'r Stack) -> Self {
        let changes = |actions: &'static [Action]| {
            // What a drift check lists is not about to happen.
            stack
                .changes
                .iter()
                .filter(move |change| !stack.checked_for_drift && actions.contains(&change.action))
        };
        const DESTRUCTIVE: &[Action] = &[Action::Replace, Action::Destroy, Action::Forget];
        let section = |kind, noun, attributes_go, actions| Section {
            kind,
            noun,
            count: changes(actions).count(),
            attributes_go,
            alike: groups::alike(changes(actions)),
            by_block: groups::by_block(changes(actions), wording::facts),
        };
        let mut sections = vec![
            section("destructive", "destructive change", Cut::DestructiveAttributes, DESTRUCTIVE),
            section("updates", "update", Cut::UpdateAttributes, &[Action::Update]),
            section("creates", "new resource", Cut::CreateAttributes, &[Action::Create]),
            section("imports", "import", Cut::CreateAttributes, &[Action::Import]),
            section("moves", "move", Cut::CreateAttributes, &[Action::Move]),
        ];
        sections.retain(|section| section.count > 0);
        Self {
            stack,
            findings: findings::of(stack),
            rows: groups::by_cause(changes(DESTRUCTIVE)),
            block_rows: groups::by_block(changes(DESTRUCTIVE), |change| change.effect),
            graph: graph::of(&stack.changes).filter(|_| !stack.checked_for_drift),
            sections,
        }
    }
}
