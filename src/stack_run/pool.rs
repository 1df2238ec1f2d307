//! Works on several stacks at once, but never on two that write to the same directory.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::sync::{Mutex, Semaphore, SetOnce};

use super::worker::Worker;
use crate::console::Board;
use crate::engine;
use crate::render::wording;
use crate::repo::Repo;
use crate::report;
use crate::stack::Stack;

#[derive(clap::Args)]
pub struct Pool {
    /// How many stacks to work on at once [default: the number of cores, from 2 to 8]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

impl Pool {
    /// The results are in the order of `stacks`.
    pub async fn run(
        &self,
        repo: &Repo<'_>,
        stacks: &[Stack],
        work: impl AsyncFn(&Stack, &Worker) -> report::Stack,
    ) -> Result<Vec<report::Stack>> {
        if let [only] = stacks {
            return Ok(vec![work(only, &Worker::alone(&only.name)).await]);
        }
        let cores = || std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
        let size = self.jobs.map_or_else(cores, usize::from).min(stacks.len());
        let caches = (0..size).rev().map(|worker| engine::plugin_cache(repo.root(), worker));
        let (idle_caches, workers) =
            (RefCell::new(caches.collect::<Result<Vec<_>>>()?), Semaphore::new(size));
        let prerequisites: Vec<_> =
            stacks.iter().map(|stack| Prerequisites::new(repo, stack)).collect::<Result<_>>()?;
        let all_dirs = prerequisites.iter().flat_map(|prerequisites| &prerequisites.written_dirs);
        let dir_locks: BTreeMap<_, _> = all_dirs.map(|dir| (dir, Mutex::new(()))).collect();
        let finished: BTreeMap<_, _> =
            stacks.iter().map(|stack| (&stack.name, SetOnce::new())).collect();
        let (board, unit_init) = (Board::new(stacks.len()), Mutex::new(()));

        let run_in_turn = async |stack: &Stack, prerequisites: &Prerequisites| {
            // `Stacks::all` has refused a cycle of dependencies.
            for dependency in
                prerequisites.dependencies.iter().filter_map(|name| finished.get(name))
            {
                dependency.wait().await;
            }
            // Every stack takes its locks in the same order, so no two wait for each other.
            let mut held = Vec::new();
            for dir in &prerequisites.written_dirs {
                held.push(dir_locks[dir].lock().await);
            }
            let _permit = workers.acquire().await?;
            let worker = Worker {
                log: board.start(&stack.name),
                plugin_cache: idle_caches.borrow_mut().pop(),
                unit_init: Some(&unit_init),
            };
            let mut result = Box::pin(work(stack, &worker)).await;
            result.decide();
            board.finish(worker.log, wording::result(&result));
            idle_caches.borrow_mut().extend(worker.plugin_cache);
            finished[&stack.name].set(())?;
            Ok(result)
        };
        try_join_all(
            stacks
                .iter()
                .zip(&prerequisites)
                .map(|(stack, prerequisites)| run_in_turn(stack, prerequisites)),
        )
        .await
    }
}

/// What a stack must wait for before it starts.
struct Prerequisites {
    written_dirs: BTreeSet<PathBuf>,
    /// Terragrunt works in the directories of a unit's dependencies, to read their outputs.
    dependencies: Vec<String>,
}

impl Prerequisites {
    fn new(repo: &Repo, stack: &Stack) -> Result<Self> {
        let (survey, dir) = (repo.survey()?, repo.root().join(&stack.dir));
        let stack_code = survey.stack_code(&stack.dir);
        let writing_modules = stack_code.modules().filter(|(_, module)| module.writes_when_planned);
        let module_dirs = writing_modules.map(|(dir, _)| repo.root().join(dir));
        let is_unit = survey.code_in(&stack.dir).unit.is_some();
        Ok(Self {
            written_dirs: module_dirs.chain([engine::data_dir(&dir, None), dir]).collect(),
            dependencies: if is_unit { stack.depends_on.clone() } else { Vec::new() },
        })
    }
}
