//! Works on several stacks at once, and never on two that would get in each other's way.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Mutex;

use super::project::Project;
use crate::console::{Board, Log};
use crate::engine;
use crate::render::wording;
use crate::report;
use crate::stack::Stack;

/// What one of the jobs has to itself.
pub struct Seat<'s> {
    pub log: Log,
    /// Terraform writes into its cache without a lock, even over a provider that is running, so no
    /// two jobs share one.
    pub plugin_cache: Option<PathBuf>,
    /// A Terragrunt unit's `init` also initialises its dependencies, which other units have too.
    pub unit_init: Option<&'s Mutex<()>>,
}

impl Seat<'_> {
    pub fn alone(stack: &str) -> Self {
        Self { log: Log::at_once(stack), plugin_cache: None, unit_init: None }
    }
}

/// The results are in the order of `stacks`.
pub async fn each(
    project: &Project<'_>,
    stacks: &[Stack],
    jobs: Option<NonZeroUsize>,
    work: impl AsyncFn(&Stack, &Seat) -> report::Stack,
) -> Result<Vec<report::Stack>> {
    if let [only] = stacks {
        return Ok(vec![work(only, &Seat::alone(&only.name)).await]);
    }
    let cores = || std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
    let jobs = jobs.map_or_else(cores, usize::from).min(stacks.len());
    let mut free: Vec<_> = (0..jobs)
        .rev()
        .map(|job| engine::plugin_cache(&project.root, job))
        .collect::<Result<_>>()?;
    let claims: Vec<_> =
        stacks.iter().map(|stack| Claim::of(project, stack)).collect::<Result<_>>()?;
    let (board, unit_init, work) = (&Board::new(stacks.len()), &Mutex::new(()), &work);
    let (mut waiting, mut busy) = (Vec::from_iter(0..stacks.len()), BTreeSet::new());
    let mut unfinished: BTreeSet<_> = stacks.iter().map(|stack| &stack.name).collect();
    let (mut running, mut results) = (FuturesUnordered::new(), vec![None; stacks.len()]);
    loop {
        let can_start = |index: &usize| {
            let Claim { folders, after } = &claims[*index];
            folders.is_disjoint(&busy) && !after.iter().any(|name| unfinished.contains(name))
        };
        if let Some(position) = waiting.iter().position(can_start).filter(|_| !free.is_empty()) {
            let (index, plugin_cache) = (waiting.remove(position), free.pop());
            busy.extend(claims[index].folders.iter().cloned());
            running.push(Box::pin(async move {
                let seat = Seat {
                    log: board.start(&stacks[index].name),
                    plugin_cache,
                    unit_init: Some(unit_init),
                };
                let mut result = work(&stacks[index], &seat).await;
                result.decide();
                board.finish(seat.log, wording::result(&result));
                (index, seat.plugin_cache, result)
            }));
            continue;
        }
        let Some((index, plugin_cache, result)) = running.next().await else {
            anyhow::ensure!(waiting.is_empty(), "the stacks depend on each other in a cycle");
            return Ok(results.into_iter().flatten().collect());
        };
        busy.retain(|folder| !claims[index].folders.contains(folder));
        unfinished.remove(&stacks[index].name);
        free.extend(plugin_cache);
        results[index] = Some(result);
    }
}

struct Claim<'s> {
    /// Those that planning it writes to.
    folders: BTreeSet<PathBuf>,
    /// Terragrunt works in the folders of a unit's dependencies, to read their outputs.
    after: &'s [String],
}

impl<'s> Claim<'s> {
    fn of(project: &Project, stack: &'s Stack) -> Result<Self> {
        let (survey, dir) = (project.survey()?, project.root.join(&stack.dir));
        let reach = survey.reach(&stack.dir);
        let writing = reach.modules().filter(|(_, module)| module.writes_when_planned);
        let writing = writing.map(|(dir, _)| project.root.join(dir));
        Ok(Self {
            folders: writing.chain([engine::data_dir(&dir, None), dir]).collect(),
            after: if survey.folder(&stack.dir).unit.is_some() { &stack.depends_on } else { &[] },
        })
    }
}
