//! Finds index shifts: an item leaves or joins the middle of a list under `count`, and the later items
//! change places.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashMapExt, HashSet};

use super::column::{self, Attribute, Column, Member};
use super::{can_be_pasted, moved_blocks};
use crate::address;
use crate::diff::{Entry, Redactor};
use crate::plan::{Action, Mode, Plan};
use crate::report::prose::{code, listed};
use crate::report::{Hint, HintKind};

/// One block's instances, by the address up to their index. In a module with several instances the
/// block has several such addresses, and one switch to `for_each` changes them all.
type Family<'p, 'a> = BTreeMap<&'p str, Vec<Member<'p, 'a>>>;

/// The items behind one list of instances.
struct Items {
    column: Column,
    /// The new index of each instance that stays, by its old index.
    places: BTreeMap<usize, usize>,
}

/// What an instance's change comes from.
struct Cause {
    words: String,
    is_shift: bool,
}

/// The hints, and the addresses that they explain.
pub fn find<'p>(
    entries: &mut [Entry],
    plan: &'p Plan,
    redactor: &Redactor,
) -> Result<(Vec<Hint>, HashSet<&'p str>)> {
    let (mut hints, mut causes) = (Vec::new(), HashMap::new());
    let lists = plan.list_variables()?;
    for family in families(plan).values() {
        // The suggested `moved` blocks would clash with moves or imports that the plan already has.
        let is_taken = |Member { resource, .. }: &Member| {
            causes.contains_key(resource.address.as_str())
                || resource.moved_from().is_some()
                || resource.change.imports()
        };
        if family.values().flatten().any(is_taken) {
            continue;
        }
        let Some((attribute, all)) = items_of(family, &lists, redactor)? else { continue };
        hints.extend(hint(&attribute.1, &all));
        for (block, items) in &all {
            let lost = items.lost();
            causes.extend(
                family[block]
                    .iter()
                    .map(|member| (member.resource.address.as_str(), items.cause(member, &lost))),
            );
        }
    }
    for entry in entries.iter_mut().filter(|entry| entry.resource.deposed.is_none()) {
        if let Some(Some(cause)) = causes.get(entry.resource.address.as_str()) {
            entry.change.why = Some(cause.words.clone());
            entry.change.index_shift = cause.is_shift;
        }
    }
    Ok((hints, causes.into_keys().collect()))
}

/// Groups the counted instances by block. A module sorts before the blocks in it.
fn families<'p, 'a>(plan: &'p Plan<'a>) -> BTreeMap<String, Family<'p, 'a>> {
    let mut families: BTreeMap<_, Family> = BTreeMap::new();
    for resource in
        plan.resources.iter().filter(|one| one.mode == Mode::Managed && one.deposed.is_none())
    {
        for (start, key) in address::keyed_starts(&resource.address) {
            if let Ok(index) = key.parse() {
                let block = &start[..start.len() - key.len() - "[]".len()];
                let member = Member { index, within: &resource.address[start.len()..], resource };
                families
                    .entry(address::block(block))
                    .or_default()
                    .entry(block)
                    .or_default()
                    .push(member);
            }
        }
    }
    families
}

/// Whether one instance is updated or replaced while another instance changes too.
fn may_shift(members: &[Member]) -> bool {
    let changed = || members.iter().filter(|member| member.resource.change.action != Action::NoOp);
    let is_rewritten = |member: &&Member| {
        matches!(member.resource.change.action, Action::Update | Action::Replace { .. })
    };
    changed()
        .find(is_rewritten)
        .is_some_and(|first| changed().any(|other| other.index != first.index))
}

type Keyed<'p> = (Attribute<'p>, BTreeMap<&'p str, Items>);

/// `None` unless something shifts, and one attribute gives a key to every instance of the family.
fn items_of<'p>(
    family: &Family<'p, '_>,
    lists: &[Vec<String>],
    redactor: &Redactor,
) -> Result<Option<Keyed<'p>>> {
    let mut shifting = family.values().filter(|members| may_shift(members));
    let key = shifting.find_map(|members| {
        column::from_members(members, redactor)
            .map(|columns| column::key(columns, lists))
            .transpose()
    });
    let Some((attribute, frame)) = key.transpose()? else { return Ok(None) };
    let mut all = BTreeMap::new();
    for (block, members) in family {
        let column = column::from_members(members, redactor)?
            .remove(&attribute)
            .and_then(|column| column.within(&frame));
        let column = column.filter(|column| column.makes_keys() && can_be_pasted(block, redactor));
        let Some((places, column)) = column.and_then(|column| Some((column.places()?, column)))
        else {
            return Ok(None);
        };
        all.insert(*block, Items { column, places });
    }
    Ok(Some((attribute, all)))
}

fn hint(attribute: &str, all: &BTreeMap<&str, Items>) -> Option<Hint> {
    let (block, items) = all.iter().find(|(_, items)| items.shifted().next().is_some())?;
    let shifted: Vec<_> = items.shifted().map(shown).collect();
    let message = format!(
        "In {}, {}; {} only {}. Switch the block from `count` to `for_each`, with exactly the keys {} (as in {}), and add these `moved` blocks{}:",
        code(block),
        items.lost(),
        listed(&shifted, 5),
        if shifted.len() == 1 { "shifts" } else { "shift" },
        listed(&items.column.after.values().map(shown).collect::<Vec<_>>(), 5),
        code(attribute),
        if all.len() > 1 { ", which cover every instance of its module" } else { "" },
    );
    let moves = all.iter().flat_map(|(block, items)| {
        items.places.keys().map(move |old| {
            (format!("{block}[{old}]"), format!("{block}[{}]", quoted(&items.column.before[old])))
        })
    });
    Some(Hint { kind: HintKind::IndexShift, message, hcl: moved_blocks(moves) })
}

impl Items {
    fn shifted(&self) -> impl Iterator<Item = &String> {
        self.places.iter().filter(|(old, new)| old != new).map(|(old, _)| &self.column.before[old])
    }

    /// A phrase such as "only `"green"` is removed".
    fn lost(&self) -> String {
        let gone = self.column.before.iter().filter(|(index, _)| !self.places.contains_key(index));
        let gone: Vec<_> = gone.map(|(_, name)| shown(name)).collect();
        match gone.len() {
            0 => "nothing is removed".to_owned(),
            1 => format!("only {} is removed", gone[0]),
            _ => format!("only {} are removed", listed(&gone, 5)),
        }
    }

    fn cause(&self, member: &Member, lost: &str) -> Option<Cause> {
        self.shifted().next()?;
        let name = shown(self.column.before.get(&member.index)?);
        let outcome = match member.resource.change.action {
            Action::Update => "is overwritten here",
            Action::Delete | Action::Replace { .. } => "is destroyed here",
            Action::NoOp
            | Action::Read
            | Action::Open
            | Action::Create
            | Action::Forget
            | Action::ForgetAndCreate
            | Action::Unknown(_) => return None,
        };
        let shift = |words| Some(Cause { words: format!("index shift: {words}"), is_shift: true });
        match (self.places.get(&member.index), self.column.after.get(&member.index).map(shown)) {
            (Some(place), _) if *place == member.index => None,
            (Some(place), _) => {
                shift(format!("{lost}, but {name} {outcome} and rewritten into `[{place}]`"))
            }
            (None, Some(successor)) => {
                shift(format!("{name} is removed, and {successor} takes its place"))
            }
            (None, None) => Some(Cause {
                words: format!("{name} is removed from the list that `count` iterates over"),
                is_shift: false,
            }),
        }
    }
}

fn shown(item: impl AsRef<str>) -> String {
    code(&quoted(item.as_ref()))
}

/// Writes `text` as an HCL string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace("${", "$${").replace("%{", "%%{")
}
