//! Works on several stacks at once, but never on two that write to the same directory.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::sync::{Mutex, Semaphore, SetOnce};

use super::worker::Worker;
use crate::console::{Board, Log};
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

/// When each stack may start.
pub struct Schedule<W, G> {
    /// The stacks that must have finished before a stack starts. They must not wait for each other.
    pub waits_for: W,
    /// Is asked when a stack's turn has come, before it takes a worker. A stack that it refuses has no
    /// result.
    pub admits: G,
    /// Whether each line is printed at once, and not with the rest of its stack's log.
    pub logs_at_once: bool,
}

impl Pool {
    /// The results are in the order of `stacks`.
    pub async fn run(
        &self,
        repo: &Repo<'_>,
        stacks: &[Stack],
        work: impl AsyncFn(&Stack, &Worker) -> report::Stack,
    ) -> Result<Vec<report::Stack>> {
        let survey = repo.survey()?;
        // Terragrunt works in the directories of a unit's dependencies, to read their outputs.
        let waits_for = |stack: &Stack| match survey.code_in(&stack.dir).unit {
            Some(_) => stack.depends_on.clone(),
            None => Vec::new(),
        };
        let schedule = Schedule { waits_for, admits: async |_: &Stack| true, logs_at_once: false };
        self.run_by(schedule, repo, stacks, work).await
    }

    pub async fn run_by(
        &self,
        schedule: Schedule<impl Fn(&Stack) -> Vec<String>, impl AsyncFn(&Stack) -> bool>,
        repo: &Repo<'_>,
        stacks: &[Stack],
        work: impl AsyncFn(&Stack, &Worker) -> report::Stack,
    ) -> Result<Vec<report::Stack>> {
        if let [only] = stacks {
            if !(schedule.admits)(only).await {
                return Ok(Vec::new());
            }
            return Ok(vec![Box::pin(work(only, &Worker::alone(&only.name))).await]);
        }
        let cores = || std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
        let size = self.jobs.map_or_else(cores, usize::from).min(stacks.len());
        let caches = (0..size).rev().map(|worker| engine::plugin_cache(repo.root(), worker));
        let (idle_caches, workers) =
            (RefCell::new(caches.collect::<Result<Vec<_>>>()?), Semaphore::new(size));
        let written: Vec<_> =
            stacks.iter().map(|stack| written_dirs(repo, stack)).collect::<Result<_>>()?;
        let dir_locks: BTreeMap<_, _> =
            written.iter().flatten().map(|dir| (dir, Mutex::new(()))).collect();
        let finished: BTreeMap<_, _> =
            stacks.iter().map(|stack| (&stack.name, SetOnce::new())).collect();
        let board = (!schedule.logs_at_once).then(|| Board::new(stacks.len()));
        let unit_init = Mutex::new(());

        let run_in_turn = async |stack: &Stack, written: &BTreeSet<PathBuf>| {
            for earlier in (schedule.waits_for)(stack).iter().filter_map(|name| finished.get(name))
            {
                earlier.wait().await;
            }
            if !(schedule.admits)(stack).await {
                return anyhow::Ok(finished[&stack.name].set(()).map(|()| None)?);
            }
            // Every stack takes its locks in the same order, so no two wait for each other.
            let mut held = Vec::new();
            for dir in written {
                held.push(dir_locks[dir].lock().await);
            }
            let _permit = workers.acquire().await?;
            let worker = Worker {
                log: board
                    .as_ref()
                    .map_or_else(|| Log::at_once(&stack.name), |board| board.start(&stack.name)),
                plugin_cache: idle_caches.borrow_mut().pop(),
                unit_init: Some(&unit_init),
            };
            let mut result = Box::pin(work(stack, &worker)).await;
            result.decide();
            if let Some(board) = &board {
                board.finish(worker.log, wording::result(&result));
            }
            idle_caches.borrow_mut().extend(worker.plugin_cache);
            finished[&stack.name].set(())?;
            Ok(Some(result))
        };
        let all = stacks.iter().zip(&written).map(|(stack, written)| run_in_turn(stack, written));
        Ok(try_join_all(all).await?.into_iter().flatten().collect())
    }
}

fn written_dirs(repo: &Repo, stack: &Stack) -> Result<BTreeSet<PathBuf>> {
    let (stack_code, dir) = (repo.survey()?.stack_code(&stack.dir), repo.root().join(&stack.dir));
    let writing_modules = stack_code.modules().filter(|(_, module)| module.writes_when_planned);
    let module_dirs = writing_modules.map(|(dir, _)| repo.root().join(dir));
    Ok(module_dirs.chain([engine::data_dir(&dir, None), dir]).collect())
}
