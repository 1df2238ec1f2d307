//! An item leaves or joins the middle of a list under `count`, and those after it change places.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::{can_be_pasted, moved_blocks};
use crate::plan::{Action, Mode, Plan, Resource, Value, address};
use crate::report::prose::{code, is_hidden, listed};
use crate::report::{Hint, HintKind};
use crate::review::{Entry, Redactor};

const LONGEST_KEY: usize = 200;

/// One resource of an instance of a counted block. A module's instance has several.
struct Member<'p, 'a> {
    index: usize,
    /// The address after the index.
    within: &'p str,
    resource: &'p Resource<'a>,
}

/// An attribute's value in each instance, by index.
#[derive(Default)]
struct Column {
    before: BTreeMap<usize, String>,
    after: BTreeMap<usize, String>,
    is_secret: bool,
}

struct Shift {
    attribute: String,
    column: Column,
    /// The new index of each old one that stays.
    places: BTreeMap<usize, usize>,
}

/// The hints, and the addresses that they explain.
pub fn find<'p>(
    entries: &mut [Entry],
    plan: &'p Plan,
    redactor: &Redactor,
) -> Result<(Vec<Hint>, HashSet<&'p str>)> {
    let (mut hints, mut causes) = (Vec::new(), HashMap::new());
    for (block, members) in counted_blocks(plan) {
        let is_explained =
            members.iter().any(|member| causes.contains_key(member.resource.address.as_str()));
        if is_explained || !may_shift(&members) || !can_be_pasted(block, redactor) {
            continue;
        }
        let Some(shift) = Shift::of(&members, redactor)? else { continue };
        hints.push(shift.hint(block));
        let lost = shift.lost();
        causes.extend(
            members
                .iter()
                .map(|member| (member.resource.address.as_str(), shift.cause(member, &lost))),
        );
    }
    for entry in entries.iter_mut().filter(|entry| entry.resource.deposed.is_none()) {
        if let Some(Some(cause)) = causes.get(entry.resource.address.as_str()) {
            entry.change.why = Some(cause.clone());
        }
    }
    Ok((hints, causes.into_keys().collect()))
}

/// By the address up to an index. A module comes before the blocks in it.
fn counted_blocks<'p, 'a>(plan: &'p Plan<'a>) -> BTreeMap<&'p str, Vec<Member<'p, 'a>>> {
    let mut blocks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for resource in
        plan.resources.iter().filter(|one| one.mode == Mode::Managed && one.deposed.is_none())
    {
        for (start, key) in address::keyed_starts(&resource.address) {
            if let Ok(index) = key.parse() {
                let block = &start[..start.len() - key.len() - "[]".len()];
                blocks.entry(block).or_default().push(Member {
                    index,
                    within: &resource.address[start.len()..],
                    resource,
                });
            }
        }
    }
    blocks
}

/// Instances come or go, and others are rewritten. With moves already there, ours would clash.
fn may_shift(members: &[Member]) -> bool {
    let any = |test: fn(&Action) -> bool| {
        members.iter().any(|member| test(&member.resource.change.action))
    };
    any(|action| matches!(action, Action::Create | Action::Delete))
        && any(|action| matches!(action, Action::Update | Action::Replace { .. }))
        && !members.iter().any(|member| {
            member.resource.moved_from().is_some() || member.resource.change.imports()
        })
}

impl Shift {
    /// Every attribute that moves between instances must tell the same story.
    fn of(members: &[Member], redactor: &Redactor) -> Result<Option<Self>> {
        let mut columns: BTreeMap<(&str, String), Column> = BTreeMap::new();
        let mut indexes = [HashSet::new(), HashSet::new()];
        for member in members {
            let change = &member.resource.change;
            for (side, value) in [change.before()?, change.after()?].iter().enumerate() {
                indexes[side].extend((*value != Value::Null).then_some(member.index));
                each_scalar(value, "", false, redactor, &mut |path, text, is_secret| {
                    let column = columns.entry((member.within, path.to_owned())).or_default();
                    column.is_secret |= is_secret;
                    [&mut column.before, &mut column.after][side]
                        .insert(member.index, text.to_owned());
                });
            }
        }
        let sizes = indexes.map(|indexes| indexes.len());
        columns.retain(|_, column| {
            [column.before.len(), column.after.len()] == sizes && sizes[0] != sizes[1]
        });
        let shifts = columns.into_iter().filter_map(|((_, attribute), column)| {
            Some(Self { places: column.places()?, attribute, column })
        });
        let shifts: Vec<_> = shifts.collect();
        if shifts.iter().any(|shift| shift.places != shifts[0].places) {
            return Ok(None);
        }
        Ok(shifts.into_iter().filter(|shift| shift.column.makes_keys()).min_by_key(|shift| {
            let is_name = shift.attribute == "name" || shift.attribute == "tags.Name";
            (!is_name, shift.column.before.values().map(String::len).sum::<usize>())
        }))
    }

    /// "only `"green"` is removed"
    fn lost(&self) -> String {
        let gone = self.column.before.iter().filter(|(index, _)| !self.places.contains_key(index));
        let gone: Vec<_> = gone.map(|(_, name)| code(&quoted(name))).collect();
        match gone.len() {
            0 => "nothing is removed".to_owned(),
            1 => format!("only {} is removed", gone[0]),
            _ => format!("only {} are removed", listed(&gone, 5)),
        }
    }

    fn cause(&self, member: &Member, lost: &str) -> Option<String> {
        let name = code(&quoted(self.column.before.get(&member.index)?));
        let successor = self.column.after.get(&member.index).map(|name| code(&quoted(name)));
        let fate = match member.resource.change.action {
            Action::Update => "is overwritten here",
            Action::Delete | Action::Replace { .. } => "is destroyed here",
            _ => return None,
        };
        Some(match (self.places.get(&member.index), successor) {
            (Some(place), _) if *place == member.index => return None,
            (Some(place), _) => {
                format!("index shift: {lost}, but {name} {fate} and rewritten into `[{place}]`")
            }
            (None, Some(successor)) => {
                format!("index shift: {name} is removed, and {successor} takes its place")
            }
            (None, None) => format!("{name} is removed from the list behind `count`"),
        })
    }

    fn hint(&self, block: &str) -> Hint {
        let shifted = self.places.iter().filter(|(old, new)| old != new);
        let shifted: Vec<_> =
            shifted.map(|(old, _)| code(&quoted(&self.column.before[old]))).collect();
        let message = format!(
            "In {}, {}; {} only {}. Switch the block from `count` to `for_each`, keyed by the value of {}, and add:",
            code(block),
            self.lost(),
            listed(&shifted, 5),
            if shifted.len() == 1 { "shifts" } else { "shift" },
            code(&self.attribute),
        );
        let moves = self.places.keys().map(|old| {
            (format!("{block}[{old}]"), format!("{block}[{}]", quoted(&self.column.before[old])))
        });
        Hint { kind: HintKind::IndexShift, message, hcl: moved_blocks(moves) }
    }
}

impl Column {
    /// `None` unless the values tell the instances apart, and one of them changes place.
    fn places(&self) -> Option<BTreeMap<usize, usize>> {
        let new: HashMap<_, _> = self.after.iter().map(|(index, value)| (value, *index)).collect();
        let distinct = new.len() == self.after.len()
            && self.before.values().collect::<HashSet<_>>().len() == self.before.len();
        let places =
            self.before.iter().filter_map(|(index, value)| Some((*index, *new.get(value)?)));
        let places: BTreeMap<_, _> = places.collect();
        (distinct && places.iter().any(|(old, new)| old != new)).then_some(places)
    }

    fn makes_keys(&self) -> bool {
        let is_key =
            |value: &String| (1..=LONGEST_KEY).contains(&value.len()) && !value.contains(is_hidden);
        !self.is_secret && self.before.values().chain(self.after.values()).all(is_key)
    }
}

fn each_scalar(
    value: &Value,
    path: &str,
    in_secret: bool,
    redactor: &Redactor,
    visit: &mut impl FnMut(&str, &str, bool),
) {
    let (in_secret, value) = (in_secret || value.is_sensitive(), value.unmarked());
    if let Some(text) = value.scalar_text() {
        return visit(path, text, in_secret || redactor.holds_secret(text));
    }
    for (index, item) in value.items().iter().enumerate() {
        each_scalar(item, &format!("{path}[{index}]"), in_secret, redactor, visit);
    }
    for (name, entry) in value.entries() {
        let in_secret =
            in_secret || redactor.is_secret_attribute(name) || redactor.holds_secret(name);
        each_scalar(
            entry,
            &format!("{path}{}{name}", if path.is_empty() { "" } else { "." }),
            in_secret,
            redactor,
            visit,
        );
    }
}

/// A string in HCL.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace("${", "$${").replace("%{", "%%{")
}
