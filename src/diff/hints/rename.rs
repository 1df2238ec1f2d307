//! Finds a destroy and a create that are one object under two addresses.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use anyhow::Result;
use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::{can_be_pasted, moved_blocks};
use crate::address;
use crate::diff::entry::names_in;
use crate::diff::{Entry, Redactor};
use crate::plan::{self, Block, Plan, Resource, Value};
use crate::report::prose::code;
use crate::report::{Action, Hint, HintKind};

/// These limits bound the work. A plan that exceeds them gets no hint.
const MOST_SHAPES: usize = 64;
const MOST_LOOKALIKES: usize = 64;
const MOST_SIBLINGS: usize = 4;
const MOST_ROUNDS: usize = 16;

struct Object<'a> {
    /// The object's index among the entries.
    position: usize,
    value: Value<'a>,
}

type Pair<'o, 'a> = (&'o Object<'a>, &'o Object<'a>);

struct Match {
    old: usize,
    new: usize,
    /// The old values of attributes that the code now takes from a resource that is yet to be created.
    needs: Vec<String>,
    /// The object's old computed values, which other resources may have used.
    provides: Vec<String>,
}

pub fn find(
    entries: &mut [Entry],
    explained: &HashSet<&str>,
    plan: &Plan,
    redactor: &Redactor,
) -> Result<Vec<Hint>> {
    let mut by_type: BTreeMap<&str, [Vec<usize>; 2]> = BTreeMap::new();
    for (position, Entry { resource, change, .. }) in entries.iter().enumerate() {
        let side =
            [Action::Destroy, Action::Create].iter().position(|action| *action == change.action);
        if let Some(side) = side.filter(|_| {
            resource.deposed.is_none() && !explained.contains(resource.address.as_str())
        }) {
            by_type.entry(&resource.kind).or_default()[side].push(position);
        }
    }
    by_type.values_mut().for_each(|sides| keep_candidates(sides, entries));
    by_type.retain(|_, sides| sides.iter().all(|side| !side.is_empty()));
    let staying = LazyCell::new(|| staying_by_block(plan));
    let (blocks, mut matches) = (plan.configuration.blocks(), Vec::new());
    for [destroys, creates] in by_type.values() {
        let old = |&position: &usize| {
            Ok(Object { position, value: entries[position].resource.change.before()? })
        };
        let new = |&position: &usize| {
            Ok(Object { position, value: entries[position].resource.change.after()? })
        };
        let olds = destroys.iter().map(old).collect::<Result<Vec<_>>>()?;
        let news = creates.iter().map(new).collect::<Result<Vec<_>>>()?;
        for (old, new) in pairs(&olds, &news, entries) {
            let [from, to] = [old, new].map(|one| entries[one.position].resource.address.as_str());
            let block = address::block(to);
            if !only_changes_key(from, to)
                || is_named(&new.value)
                || differs_from_siblings(&new.value, staying.get(&block))
            {
                let keeps_name = name_and_keys(from) == name_and_keys(to);
                matches.extend(Match::from_pair(old, new, blocks.get(&block).copied(), keeps_name));
            }
        }
    }
    let mut matches = supported(matches);
    matches.retain(|found| {
        let [old, new] = [found.old, found.new].map(|position| entries[position].resource);
        // The engine refuses a move away from a block that is still there.
        let still_declared = old.reason == Some(plan::Reason::WrongRepetition)
            && !old.address.ends_with(']')
            && address::block(&old.address) != address::block(&new.address);
        !still_declared
            && old.moved_from().is_none()
            && can_be_pasted(&old.address, redactor)
            && can_be_pasted(&new.address, redactor)
    });
    matches.sort_by_key(|found| found.old);
    Ok(hints(entries, &matches))
}

/// An object with a name can only be an old object with that name, so most need not be read again.
fn keep_candidates([destroys, creates]: &mut [Vec<usize>; 2], entries: &[Entry]) {
    let names_of = |positions: &[usize]| -> HashSet<u64> {
        positions.iter().flat_map(|position| &entries[*position].names).copied().collect()
    };
    let old_names = names_of(destroys);
    creates.retain(|new| entries[*new].names.iter().all(|name| old_names.contains(name)));
    if creates.iter().all(|new| !entries[*new].names.is_empty()) {
        let new_names = names_of(creates);
        destroys.retain(|old| entries[*old].names.iter().any(|name| new_names.contains(name)));
    }
}

/// A few of each block's instances that keep their address.
fn staying_by_block<'p, 'a>(plan: &'p Plan<'a>) -> HashMap<String, Vec<&'p Resource<'a>>> {
    let stays =
        |one: &&Resource| matches!(one.change.action, plan::Action::NoOp | plan::Action::Update);
    let mut staying: HashMap<_, Vec<_>> = HashMap::new();
    for resource in plan.resources.iter().filter(stays) {
        let siblings = staying.entry(address::block(&resource.address)).or_default();
        siblings.extend((siblings.len() < MOST_SIBLINGS).then_some(resource));
    }
    staying
}

fn only_changes_key(from: &str, to: &str) -> bool {
    let named_keys =
        |address| address::split(address).keys.iter().filter(|key| key.starts_with('"')).count();
    address::block(from) == address::block(to)
        && named_keys(from) > 0
        && named_keys(from) == named_keys(to)
}

/// Where a block's instances all look alike, one key leaving and another joining is no rename.
fn differs_from_siblings(new: &Value, siblings: Option<&Vec<&Resource>>) -> bool {
    let differs =
        |sibling: &&Resource| sibling.change.before().is_ok_and(|old| !agrees(&old, new, false));
    siblings.is_some_and(|siblings| !siblings.is_empty() && siblings.iter().all(differs))
}

/// The resource's name and instance keys, which stay the same when it moves into a module.
fn name_and_keys(address: &str) -> Option<String> {
    let parts = address::split(address);
    Some([parts.names.concat().rsplit('.').next()?, ".", &parts.keys.join("][")].concat())
}

fn hints(entries: &mut [Entry], matches: &[Match]) -> Vec<Hint> {
    let mut by_blocks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for found in matches {
        let (from, to) =
            (entries[found.old].change.address.clone(), entries[found.new].change.address.clone());
        let why = entries[found.old].change.why.get_or_insert_default();
        // The advice that follows is more exact than the general one.
        why.truncate(why.find("; if it is meant to stay").unwrap_or(why.len()));
        let target = if address::split(&from).keys == address::split(&to).keys {
            address::block(&to)
        } else {
            to.clone()
        };
        why.push_str(&format!(
            "; it looks renamed to {}, and a `moved` block would avoid the destroy",
            code(&target)
        ));
        by_blocks.entry((address::block(&from), address::block(&to))).or_default().push((from, to));
    }
    let hint = |((from, to), moves): ((String, String), Vec<(String, String)>)| {
        let what = match &moves[..] {
            [(from, to)] => format!("{} and {} look like the same object", code(from), code(to)),
            _ => format!(
                "{} instances of {} look like those created in {}",
                moves.len(),
                code(&from),
                code(&to)
            ),
        };
        Hint {
            kind: HintKind::Rename,
            message: format!("{what}. To move instead of destroying, add:"),
            hcl: moved_blocks(moves),
        }
    };
    by_blocks.into_iter().map(hint).collect()
}

/// Objects that look alike are told apart by the name and keys that they keep, as when `a[0]` and
/// `a[1]` become `module.m.a[0]` and `module.m.a[1]`.
fn pairs<'o, 'a>(
    olds: &'o [Object<'a>],
    news: &'o [Object<'a>],
    entries: &[Entry],
) -> Vec<Pair<'o, 'a>> {
    let kept_parts: [fn(&str) -> Option<String>; 3] = [
        |_| Some(String::new()),
        name_and_keys,
        |address| Some(address::split(address).keys.join(",")).filter(|keys| !keys.is_empty()),
    ];
    let (mut found, mut taken) = (Vec::new(), HashSet::new());
    for kept in kept_parts {
        let mut classes: HashMap<String, [Vec<&Object>; 2]> = HashMap::new();
        for (side, objects) in [olds, news].into_iter().enumerate() {
            for object in objects.iter().filter(|object| !taken.contains(&object.position)) {
                if let Some(class) = kept(&entries[object.position].resource.address) {
                    classes.entry(class).or_default()[side].push(object);
                }
            }
        }
        let classes = classes.values().filter(|sides| sides.iter().all(|side| !side.is_empty()));
        found.extend(classes.flat_map(|[olds, news]| only_matches(olds, news)));
        taken.extend(found.iter().flat_map(|(old, new): &Pair| [old.position, new.position]));
    }
    found
}

/// The pairs in which the old and the new object match each other and nothing else.
fn only_matches<'o, 'a>(olds: &[&'o Object<'a>], news: &[&'o Object<'a>]) -> Vec<Pair<'o, 'a>> {
    let mut by_shape: HashMap<Vec<&str>, Vec<&Object>> = HashMap::new();
    for new in news {
        let known = new.value.entries().iter().filter(|(_, value)| is_set_and_known(value));
        by_shape.entry(known.map(|(name, _)| name.as_ref()).collect()).or_default().push(new);
    }
    if by_shape.len() > MOST_SHAPES {
        return Vec::new();
    }
    let (mut pairs, mut fits) = (Vec::new(), HashMap::<usize, usize>::new());
    for (shape, news) in &by_shape {
        let mut lookalikes: HashMap<u64, [Vec<&Object>; 2]> = HashMap::new();
        news.iter().for_each(|new| {
            lookalikes.entry(signature(&new.value, shape)).or_default()[1].push(new)
        });
        for old in olds {
            lookalikes.entry(signature(&old.value, shape)).and_modify(|sides| sides[0].push(old));
        }
        for [olds, news] in lookalikes.values() {
            if olds.len() * news.len() > MOST_LOOKALIKES * MOST_LOOKALIKES {
                olds.iter().for_each(|old| *fits.entry(old.position).or_default() += 2);
                continue;
            }
            for (old, new) in olds.iter().flat_map(|old| news.iter().map(move |new| (*old, *new))) {
                if agrees(&old.value, &new.value, is_named(&new.value)) {
                    [old, new]
                        .iter()
                        .for_each(|object| *fits.entry(object.position).or_default() += 1);
                    pairs.push((old, new));
                }
            }
        }
    }
    pairs.retain(|(old, new)| fits[&old.position] == 1 && fits[&new.position] == 1);
    pairs
}

fn is_set_and_known(value: &Value) -> bool {
    !value.is_empty() && !value.has_unknown()
}

fn is_named(value: &Value) -> bool {
    !names_in(value).is_empty()
}

/// A hash that is equal for values that agree. Unset flags and numbers are left out, since they get defaults.
fn signature(value: &Value, attributes: &[&str]) -> u64 {
    fn add(value: &Value, hasher: &mut impl Hasher) {
        match value.unmarked() {
            // A provider fills in a block's unset attributes.
            Value::List(items) => items
                .iter()
                .filter(|item| item.entries().is_empty())
                .for_each(|item| add(item, hasher)),
            Value::Map(entries) => entries.iter().for_each(|(_, entry)| add(entry, hasher)),
            leaf if !is_unset(leaf) => leaf.hash(hasher),
            _ => {}
        }
    }
    let mut hasher = FixedState::default().build_hasher();
    value.get_sorted(attributes).for_each(|attribute| add(attribute, &mut hasher));
    hasher.finish()
}

fn is_unset(value: &Value) -> bool {
    value.is_empty() || matches!(value.unmarked(), Value::Bool(false) | Value::Number("0"))
}

/// If the object is `named`, an old value for which the code sets nothing is taken for the provider's default.
fn agrees<'v>(old: &Value<'v>, new: &Value<'v>, named: bool) -> bool {
    match (old.unmarked(), new.unmarked()) {
        (_, Value::Unknown) => true,
        (old, new) if new.is_empty() => is_unset(old) || (named && old.children().next().is_none()),
        (old @ Value::Map(_), new @ Value::Map(_)) => {
            old.paired_entries(new).all(|(_, old, new)| agrees(old, new, named))
        }
        (Value::List(old), Value::List(new)) => {
            let in_order = || old.iter().zip(new).all(|(old, new)| agrees(old, new, named));
            // An unknown value changes the order of the blocks in a set.
            let in_any_order = || {
                new.len() <= MOST_LOOKALIKES
                    && new.iter().any(|block| !block.entries().is_empty() && block.has_unknown())
                    && new.iter().all(|new| old.iter().any(|old| agrees(old, new, named)))
            };
            old.len() == new.len() && (in_order() || (named && in_any_order()))
        }
        (old, new) => old == new,
    }
}

impl Match {
    /// `None` when the two have nothing in common but defaults, flags and sizes, as any two
    /// passwords have.
    fn from_pair<'v>(
        old: &Object<'v>,
        new: &Object<'v>,
        block: Option<&Block>,
        keeps_name: bool,
    ) -> Option<Self> {
        let (mut needs, mut provides) = (Vec::new(), Vec::new());
        // A name identifies the object, whatever a reference deep inside it turns out to be.
        let is_named = is_named(&new.value);
        each_unknown(&old.value, &new.value, &mut Vec::new(), &mut |path, old| {
            let is_computed =
                block.is_some_and(|block| block.sets(path[0]) && block.computes(path));
            let list = match (is_computed, is_named && path.len() > 1) {
                (false, _) => &mut provides,
                (true, false) => &mut needs,
                (true, true) => return,
            };
            old.each_leaf(&mut |leaf| {
                list.extend(leaf.scalar_text().filter(|text| !text.is_empty()).map(str::to_owned));
            });
        });
        let mut has_evidence = keeps_name || !needs.is_empty();
        for (_, value) in new
            .value
            .entries()
            .iter()
            .filter(|(name, _)| block.is_none_or(|block| block.sets(name)))
        {
            value.each_leaf(&mut |leaf| {
                has_evidence |= leaf.as_str().is_some_and(|text| !text.is_empty())
            });
        }
        has_evidence.then_some(Self { old: old.position, new: new.position, needs, provides })
    }
}

/// Calls `visit` with the path and the old value of each attribute that becomes unknown.
fn each_unknown<'o, 'v>(
    old: &'o Value<'v>,
    new: &'o Value<'v>,
    path: &mut Vec<&'o str>,
    visit: &mut impl FnMut(&[&str], &Value),
) {
    match (old.unmarked(), new.unmarked()) {
        (old, Value::Unknown) if !path.is_empty() => visit(path, old),
        (Value::List(old), Value::List(new)) => {
            old.iter().zip(new).for_each(|(old, new)| each_unknown(old, new, path, visit))
        }
        (old, new) => {
            for (name, old, new) in old.paired_entries(new) {
                path.push(name);
                each_unknown(old, new, path, visit);
                path.pop();
            }
        }
    }
}

/// An unknown value agrees with anything. It is believed only if its old value came from an object
/// that is itself renamed, as when a whole module moves.
fn supported(mut open: Vec<Match>) -> Vec<Match> {
    let (mut accepted, mut provided) = (Vec::new(), HashSet::new());
    for _ in 0..MOST_ROUNDS {
        let is_met = |found: &mut Match| found.needs.iter().all(|value| provided.contains(value));
        let mut round: Vec<_> = open.extract_if(.., is_met).collect();
        provided.extend(round.iter_mut().flat_map(|found| std::mem::take(&mut found.provides)));
        accepted.extend(round);
    }
    accepted
}
