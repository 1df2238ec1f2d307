//! A stack's changes, grouped once for every level of detail.

use std::cell::OnceCell;

use super::detail::Cut;
use super::graph;
use crate::render::findings::{self, FindingGroup};
use crate::render::groups::{self, Group};
use crate::render::wording;
use crate::report::{Action, Change, Effect, Stack, Verdict};

pub struct Outline<'r> {
    /// What the section shows. That is all of `whole`, unless some of it is shown for several stacks at once.
    pub stack: &'r Stack,
    pub whole: &'r Stack,
    /// The stacks that the section stands for, if it is not one stack's own.
    pub shared_by: &'r [String],
    /// The destructive and the harmful changes, grouped by block and cause. `block_rows` groups them by
    /// block and rules alone.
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

    /// What a row of the table is called when some are left out.
    pub fn row_noun(&self) -> &'static str {
        let has_only_destroys =
            self.block_rows.iter().all(|row| row.first().action.is_destructive());
        if has_only_destroys { "destructive change" } else { "destructive or harmful change" }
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
        let mut risky: Vec<_> =
            stack.planned_changes().iter().filter(|one| one.is_risky()).collect();
        risky.sort_by_key(|change| urgency(change));
        // The table of changes shows a hazard, unless there is a waiver to explain.
        let mut findings = findings::grouped(stack);
        findings.retain(|FindingGroup { first, .. }| {
            !first.hazard || first.waived.is_some() || first.waiver_expired
        });
        Self {
            stack,
            whole: stack,
            shared_by: &[],
            findings,
            rows: groups::by_cause(risky.iter().copied()),
            block_rows: groups::by_block(risky, |change| {
                (change.effect, change.open_hazards().map(|one| one.rule).collect::<Vec<_>>())
            }),
            graph: graph::render(stack.planned_changes()),
            sections,
        }
    }
}

/// The most urgent rows have the lowest number, so that many plain destroys cannot bury them.
fn urgency(change: &Change) -> u8 {
    match change.open_hazards().map(|hazard| hazard.effect).max() {
        Some(Effect::Deny) => 0,
        _ if change.holds_data && change.action.is_destructive() => 1,
        Some(Effect::Approve) => 2,
        _ if change.action.is_destructive() => 3,
        Some(Effect::Warn | Effect::Allow) | None => 4,
    }
}
