//! Describes one entry of the plan as a change of the report.

use anyhow::Result;
use foldhash::HashSet;

use super::cause::Causes;
use super::entry::{self, Entry};
use super::hazards::Wording;
use super::shown::{self, Diffs};
use super::tree::{self, Differ};
use super::{PlanMode, Redactor};
use crate::harm::Assessor;
use crate::plan::{self, Plan, Resource, Value};
use crate::report::{Action, Change, Diff};
use crate::{address, digest};

pub struct Describer<'p, 'a, 'r> {
    causes: Causes<'r>,
    assessor: Assessor<'p, 'a>,
    redactor: &'r Redactor<'r>,
    diffs: Diffs,
    /// Each block, with the pattern of each diff that it has had so far.
    seen: HashSet<(String, String)>,
}

impl<'p: 'r, 'a, 'r> Describer<'p, 'a, 'r> {
    pub fn new(
        plan: &'p Plan<'a>,
        plan_mode: PlanMode,
        redactor: &'r Redactor<'r>,
        diffs: Diffs,
    ) -> Self {
        let (causes, assessor) = (Causes::new(plan, plan_mode, redactor), Assessor::new(plan));
        Self { causes, assessor, redactor, diffs, seen: HashSet::default() }
    }

    /// The digest has the address with only its declared secrets hidden, and the number that tells
    /// such addresses apart.
    pub fn entry(
        &mut self,
        resource: &'p Resource<'a>,
        action: Action,
        address: &str,
        (address_in_digest, place): (&str, Option<u32>),
    ) -> Result<Entry<'p, 'a>> {
        let redactor = self.redactor;
        let (before, after) = (resource.change.before()?, resource.change.after()?);
        let forcing = resource.change.replace_paths()?;
        let compare =
            |redactor: &Redactor| compare(resource, [&before, &after], &forcing, redactor);
        let (mut diff, declared) = match (action, self.diffs) {
            (Action::Destroy, Diffs::OnlyShown | Diffs::Fitting(_)) => (Vec::new(), None),
            (Action::Destroy, Diffs::Every) => (compare(redactor), None),
            _ => redactor.shown_and_declared(compare),
        };
        let pattern = tree::pattern(if action == Action::Destroy { &[] } else { &diff });
        let declared_pattern = declared.as_deref().map(tree::pattern);
        if action == Action::Update {
            tree::note_if_nothing_differs(&mut diff);
        }
        let cause = self.causes.find(resource, &before, &after)?;
        let harm = self.assessor.assess(resource, &before, &after)?;
        let wording = Wording { sides: [&before, &after], redactor };
        let id =
            Differ::new(redactor.for_digests()).literal(before.at(&[Value::String("id".into())]));
        let mut change = Change {
            digest: digest::of_parts([
                address_in_digest,
                &format!("{place:?}"),
                resource.deposed.as_deref().unwrap_or_default(),
                action.name(),
                &id,
                declared_pattern.as_ref().unwrap_or(&pattern),
            ]),
            address: address.to_owned(),
            action,
            kind: resource.kind.clone(),
            previous_address: resource.moved_from().map(|previous| redactor.address(previous)),
            deposed: resource.deposed.clone(),
            imported: resource.change.imports(),
            create_before_destroy: resource.change.action
                == plan::Action::Replace { create_first: true },
            reason: cause.as_ref().and_then(|cause| cause.reason),
            why: cause.map(|cause| cause.words),
            index_shift: false,
            holds_data: harm.holds_data,
            remains: wording.remains(&harm.remains),
            had_prevent_destroy: false,
            hazards: harm.found.iter().map(|found| wording.hazard(found)).collect(),
            unchecked: self.causes.computed_by_the_code(resource, harm.unknown),
            caused_by: None,
            effect: None,
            location: None,
            pattern: tree::pattern_with_notes(&pattern, &diff),
            diff,
        };
        if self.diffs != Diffs::Every
            && (self.seen.len() >= self.diffs.most_kept()
                || !self.seen.insert((address::block(address), change.pattern.clone())))
        {
            change.diff = Vec::new();
        }
        let names = entry::names_in(if action == Action::Create { &after } else { &before });
        Ok(Entry { resource, change, names })
    }
}

fn compare(
    resource: &Resource,
    [before, after]: [&Value; 2],
    forcing: &[Vec<Value>],
    redactor: &Redactor,
) -> Vec<Diff> {
    match resource.change.action {
        // Nothing happens to the object itself.
        plan::Action::Forget => Differ::new(redactor).attributes(before, before, &[]),
        _ => Differ::new(redactor).attributes(before, after, forcing),
    }
}

/// Gives a diff to each change that is shown with one, now that hints and cascades have set some
/// instances apart from the others.
pub fn add_missing_diffs(entries: &mut [Entry], diffs: Diffs, redactor: &Redactor) -> Result<()> {
    for position in shown::with_a_diff(entries, diffs) {
        let Entry { resource, change, .. } = &mut entries[position];
        if change.diff.is_empty() {
            let (before, after) = (resource.change.before()?, resource.change.after()?);
            change.diff =
                compare(resource, [&before, &after], &resource.change.replace_paths()?, redactor);
            if change.action == Action::Update {
                tree::note_if_nothing_differs(&mut change.diff);
            }
        }
    }
    Ok(())
}
