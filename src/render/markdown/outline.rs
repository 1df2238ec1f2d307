//! A stack's changes, grouped once for every level of detail.

use std::cell::OnceCell;

use super::detail::Cut;
use super::graph;
use crate::render::findings::{self, Said};
use crate::render::groups::{self, Group};
use crate::render::wording;
use crate::report::{Action, Change, Stack, Verdict};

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
    pub attributes_go: Cut,
    changes: Vec<&'r Change>,
    /// Grouped only when asked for, since a large plan has no room for most of its folds.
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
    /// Its row in the table of stacks says enough.
    pub fn is_harmless(&self) -> bool {
        let stack = self.stack;
        stack.verdict == Verdict::Pass
            && self.rows.is_empty()
            && stack.invocations.is_empty()
            && stack.findings.is_empty()
    }

    pub fn of(stack: &'r Stack) -> Self {
        let changes = |is_in: fn(Action) -> bool| {
            stack.planned_changes().iter().filter(move |change| is_in(change.action))
        };
        let section = |kind, noun, attributes_go, is_in: fn(Action) -> bool| Section {
            kind,
            noun,
            attributes_go,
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
            findings: findings::of(stack),
            rows: groups::by_cause(changes(Action::is_destructive)),
            block_rows: groups::by_block(changes(Action::is_destructive), |change| change.effect),
            graph: graph::of(stack.planned_changes()),
            sections,
        }
    }
}
