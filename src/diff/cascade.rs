//! Traces a replacement that another one forces back to the first.
//!
//! References in the plan stop at locals, so the trace goes by value: B follows A when the old
//! value that forces B's replacement is one that A's replacement makes unknown.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Entry;
use crate::address;
use crate::plan::{Plan, Value};
use crate::report::prose::code;
use crate::report::{Action, Reason};

/// A value that more resources than this share, such as a zone, does not identify any of them.
const MOST_OWNERS: usize = 16;
const SHORTEST_EMBEDDED: usize = 4;

/// The values that one replacement makes unknown.
#[derive(Default)]
struct LostValues {
    id: Option<String>,
    /// Values that the provider sets, which other resources can depend on.
    own: Vec<String>,
    /// Values that come from elsewhere and force this replacement.
    forcing: Vec<String>,
}

struct Graph<'e> {
    entries: &'e [Entry<'e, 'e>],
    blocks: Vec<String>,
    /// The blocks that each replaced entry depends on, according to the state.
    dependencies: HashMap<usize, HashSet<String>>,
}

pub fn trace(entries: &mut [Entry], plan: &Plan) -> Result<()> {
    let causes = causes(entries, plan)?;
    let mut roots = HashMap::new();
    for (&follower, &cause) in &causes {
        let root = root_of(follower, &causes, &mut roots);
        let [cause_address, root_address] =
            [cause, root].map(|at| entries[at].change.address.clone());
        let mut words = format!(", since {} is replaced", code(&cause_address));
        if root != cause {
            words += &format!("; the chain of replacements starts with {}", code(&root_address));
        }
        let change = &mut entries[follower].change;
        change.why.get_or_insert_default().push_str(&words);
        change.caused_by = Some(cause_address);
    }
    Ok(())
}

fn root_of(
    start: usize,
    causes: &HashMap<usize, usize>,
    roots: &mut HashMap<usize, usize>,
) -> usize {
    let (mut path, mut at) = (HashSet::new(), start);
    while !roots.contains_key(&at)
        && let Some(cause) = causes.get(&at)
        && path.insert(at)
    {
        at = *cause;
    }
    let root = roots.get(&at).copied().unwrap_or(at);
    roots.extend(path.into_iter().map(|step| (step, root)));
    root
}

fn causes(entries: &[Entry], plan: &Plan) -> Result<HashMap<usize, usize>> {
    let replaced =
        entries.iter().enumerate().filter(|(_, entry)| entry.change.action == Action::Replace);
    let is_triggered = |at: usize| entries[at].change.reason == Some(Reason::Triggered);
    let mut may_cascade = false;
    for (at, entry) in replaced.clone() {
        may_cascade =
            may_cascade || is_triggered(at) || entry.resource.change.is_forced_by_unknown()?;
    }
    if !may_cascade {
        return Ok(HashMap::new());
    }
    let lost: Vec<_> = replaced
        .map(|(at, entry)| Ok((at, LostValues::from_entry(entry)?)))
        .collect::<Result<_>>()?;
    let graph = Graph::new(entries, plan);
    let (mut by_id, mut by_value) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (at, lost) in &lost {
        lost.id.iter().for_each(|id| by_id.entry(id).or_default().push(*at));
        lost.own.iter().for_each(|value| by_value.entry(value).or_default().push(*at));
    }
    let mut by_block: HashMap<&String, Vec<usize>> = HashMap::new();
    graph
        .blocks
        .iter()
        .enumerate()
        .for_each(|(at, block)| by_block.entry(block).or_default().push(at));
    let lost_by: HashMap<_, _> = lost.iter().map(|(at, lost)| (*at, lost)).collect();
    let changed_dependencies = |at: usize| -> Vec<usize> {
        let blocks = graph.dependencies.get(&at).into_iter().flatten();
        blocks
            .filter_map(|block| by_block.get(block))
            .flatten()
            .copied()
            .take(MOST_OWNERS + 1)
            .collect()
    };
    let cause = |at: usize, lost: &LostValues| {
        if is_triggered(at) {
            return graph
                .nearest(at, &changed_dependencies(at))
                .filter(|cause| lost_by.contains_key(cause));
        }
        let owners = [&by_id, &by_value]
            .map(|index| lost.forcing.iter().filter_map(|value| index.get(value)));
        owners.into_iter().flatten().find_map(|owners| graph.nearest(at, owners)).or_else(|| {
            let mut sources = changed_dependencies(at);
            let is_complete = sources.len() <= MOST_OWNERS;
            sources.retain(|source| lost_by.get(source).is_some_and(|source| lost.embeds(source)));
            graph.nearest(at, &sources).filter(|_| is_complete)
        })
    };
    Ok(lost.iter().filter_map(|(at, lost)| Some((*at, cause(*at, lost)?))).collect())
}

impl LostValues {
    /// Whether a forcing value contains one of `source`'s values, as `"logs-${a.id}"` does.
    fn embeds(&self, source: &Self) -> bool {
        let mut values = source.own.iter().filter(|value| value.len() >= SHORTEST_EMBEDDED);
        values.any(|value| self.forcing.iter().any(|forcing| forcing.contains(value)))
    }

    fn from_entry(entry: &Entry) -> Result<Self> {
        let change = &entry.resource.change;
        let (before, after, paths) = (change.before()?, change.after()?, change.replace_paths()?);
        let mut lost = Self::default();
        for (name, old, new) in before.paired_entries(&after) {
            let forces =
                paths.iter().any(|path| path.first().and_then(Value::as_str) == Some(name));
            add_lost(old, new, if forces { &mut lost.forcing } else { &mut lost.own });
        }
        lost.own.sort();
        lost.own.dedup();
        lost.id = before.get("id").as_str().map(str::to_owned).filter(|id| lost.own.contains(id));
        Ok(lost)
    }
}

fn add_lost<'v>(old: &Value<'v>, new: &Value<'v>, found: &mut Vec<String>) {
    match (old.unmarked(), new.unmarked()) {
        (old, new @ Value::Map(_)) => {
            old.paired_entries(new).for_each(|(_, old, new)| add_lost(old, new, found))
        }
        // A list may be a set, in which positions mean nothing.
        (old, new) if new.has_unknown() => old.each_leaf(&mut |leaf| {
            found.extend(leaf.as_str().filter(|text| !text.is_empty()).map(str::to_owned));
        }),
        _ => {}
    }
}

impl<'e> Graph<'e> {
    fn new(entries: &'e [Entry<'e, 'e>], plan: &Plan) -> Self {
        let replaced =
            entries.iter().enumerate().filter(|(_, entry)| entry.change.action == Action::Replace);
        let positions: HashMap<&str, usize> =
            replaced.map(|(at, entry)| (entry.resource.address.as_str(), at)).collect();
        let dependencies = plan.prior_state.resources().filter_map(|resource| {
            Some((
                *positions.get(resource.address.as_ref())?,
                resource.dependencies().into_iter().collect(),
            ))
        });
        let blocks = entries.iter().map(|entry| address::block(&entry.resource.address)).collect();
        Self { entries, blocks, dependencies: dependencies.collect() }
    }

    fn depends(&self, one: usize, on: usize) -> Option<bool> {
        self.dependencies.get(&one).map(|blocks| blocks.contains(&self.blocks[on]))
    }

    /// The one candidate that `follower` depends on and no other candidate does.
    fn nearest(&self, follower: usize, candidates: &[usize]) -> Option<usize> {
        if candidates.len() > MOST_OWNERS {
            return None;
        }
        let possible = |at: &usize| {
            *at != follower
                && self.entries[*at].resource.deposed.is_none()
                && self.depends(follower, *at) != Some(false)
        };
        let possible: Vec<_> = candidates.iter().copied().filter(possible).collect();
        let mut last = possible
            .iter()
            .filter(|at| !possible.iter().any(|other| self.depends(*other, **at) == Some(true)));
        last.next().copied().filter(|_| last.next().is_none())
    }
}
