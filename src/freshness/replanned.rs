//! Finds the changes that nobody reviewed in a plan that was made again at apply time.

use std::collections::BTreeSet;

use anyhow::Result;

use super::drift::{Blocking, Drifted};
use super::reviewed::Comparison;
use crate::diff::Redactor;
use crate::plan::{Action, Plan};
use crate::report::{Effect, Stack};

pub struct Replanned<'a> {
    pub comparison: Comparison<'a>,
    pub reviewed: &'a Plan<'a>,
    pub plan: &'a Plan<'a>,
    /// The report of the new plan.
    pub report: &'a Stack,
    /// The drift between the reviewed plan and the new plan.
    pub drifted: &'a [Drifted<'a>],
    /// The merge ahead in the queue has made some of the reviewed changes, and this plan may make the rest.
    pub may_finish: bool,
}

impl Replanned<'_> {
    /// The redacted addresses of the changes that nobody reviewed.
    pub fn unreviewed(&self, redactor: &Redactor) -> Result<Vec<String>> {
        let Self { comparison, reviewed, plan, report, .. } = self;
        let mut found = BTreeSet::from_iter(comparison.unreviewed(reviewed, plan)?);
        // A reviewed destroy or overwrite no longer counts as reviewed once its object has drifted.
        let conflicts =
            self.drifted.iter().filter(|one| one.reason(Blocking::Conflicting, redactor).is_some());
        let conflicts: BTreeSet<_> = conflicts.map(|one| one.address).collect();
        let changed = plan.resources.iter().filter(|one| {
            one.change.action != Action::NoOp && conflicts.contains(one.address.as_str())
        });
        found.extend(changed.map(|one| one.address.clone()));
        if self.may_finish {
            let is_plain =
                |address: &String| {
                    let shown = redactor.address(address);
                    !report.changes.iter().any(|change| {
                        change.address == shown && change.effect >= Some(Effect::Approve)
                    }) && !report.drift.iter().any(|drift| drift.address == shown && drift.reverted)
                };
            for address in comparison.finishing(reviewed, plan)?.into_iter().filter(is_plain) {
                found.remove(&address);
            }
        }
        Ok(found.iter().map(|address| redactor.address(address)).collect())
    }
}
