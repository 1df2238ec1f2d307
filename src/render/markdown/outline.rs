//! A stack's changes, grouped once for every level of detail.

use std::cell::OnceCell;

use super::detail::Cut;
use super::graph;
use crate::render::findings::{self, FindingGroup};
use crate::render::groups::{self, Group};
use crate::render::wording;
use crate::report::{Action, Change, Stack, Verdict};

pub struct Outline<'r> {
    pub stack: &'r Stack,
    /// The destructive changes, grouped by block and cause. `block_rows` groups them by block alone.
    pub rows: Vec<Group<'r>>,
    pub block_rows: Vec<Group<'r>>,
    pub findings: Vec<FindingGroup<'r>>,
    pub graph: Option<String>,
    pub sections: Vec<Section<'r>>,
}

/// The changes that share a fold.
pub struct Section<'r> {
    pub kind: &'static str,
    pub noun: &'static str,
    pub attributes_cut: Cut,
    changes: Vec<&'r Change>,
    /// The groups are made only when needed, since a large plan has no room for most of its folds.
    alike: OnceCell<Vec<Group<'r>>>,
    by_block: OnceCell<Vec<Group<'r>>>,
}

impl<'r> Section<'r> {
    pub fn count(&self) -> usize {
        self.changes.len()
    }

    pub fn alike(&self) -> &[Group<'r>] {
        self.alike.get_or_init(|| groups::alike(self.changes.iter().copied()))
    }

    pub fn by_block(&self) -> &[Group<'r>] {
        self.by_block.get_or_init(|| groups::by_block(self.changes.iter().copied(), wording::facts))
    }
}

impl<'r> Outline<'r> {
    /// Whether the stack's row in the table of stacks says enough.
    pub fn is_harmless(&self) -> bool {
        let stack = self.stack;
        stack.verdict == Verdict::Pass
            && self.rows.is_empty()
            && stack.invocations.is_empty()
            && stack.findings.is_empty()
    }

    pub fn from_stack(stack: &'r Stack) -> Self {
        let changes = |is_in: fn(Action) -> bool| {
            stack.planned_changes().iter().filter(move |change| is_in(change.action))
        };
        let section = |kind, noun, attributes_cut, is_in: fn(Action) -> bool| Section {
            kind,
            noun,
            attributes_cut,
            changes: changes(is_in).collect(),
            alike: OnceCell::new(),
            by_block: OnceCell::new(),
        };
        let mut sections = vec![
            section(
                "destructive",
                "destructive change",
                Cut::DestructiveAttributes,
                Action::is_destructive,
            ),
            section("updates", "update", Cut::UpdateAttributes, |action| action == Action::Update),
            section("creates", "new resource", Cut::CreateAttributes, |action| {
                action == Action::Create
            }),
            section("imports", "import", Cut::CreateAttributes, |action| action == Action::Import),
            section("moves", "move", Cut::CreateAttributes, |action| action == Action::Move),
        ];
        sections.retain(|section| section.count() > 0);
        Self {
            stack,
            findings: findings::grouped(stack),
            rows: groups::by_cause(changes(Action::is_destructive)),
            block_rows: groups::by_block(changes(Action::is_destructive), |change| change.effect),
            graph: graph::render(stack.planned_changes()),
            sections,
        }
    }
}
