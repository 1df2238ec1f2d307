//! What `plangate stacks` prints. Its JSON is a contract: fields may be added, never changed.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::prose::code;

/// GitHub's limit on the jobs of a matrix.
const MOST_SHARDS: usize = 256;

#[derive(Serialize)]
pub struct Listing {
    pub version: u32,
    /// The commit that the stacks were compared with, when only the affected ones are listed.
    pub changed_since: Option<String>,
    pub stacks: Vec<Listed>,
    /// The stacks that existed at that commit and no longer do.
    pub vanished: Vec<String>,
    /// How many stacks are left out, since nothing that they use has changed.
    pub unaffected: usize,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub dir: String,
    pub workspace: String,
    pub depends_on: Vec<String>,
    pub destroy: bool,
    pub why: StackReason,
    pub affected_by: Option<String>,
    #[serde(flatten)]
    pub needs: Needs,
}

/// Why a directory is a stack.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StackReason {
    Listed,
    Backend,
    NotCalled,
    Unit,
}

/// What a job must set up to plan a stack. Stacks share a shard only when this is equal.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Needs {
    pub environment: Option<String>,
    pub engine: Option<String>,
    pub engine_version: Option<String>,
    pub terragrunt: bool,
}

/// The stacks that one job of a matrix plans.
pub struct Shard {
    pub stacks: Vec<String>,
    pub needs: Needs,
}

impl Listing {
    /// Each shard has up to `size` stacks, or more if there would otherwise be too many shards.
    pub fn shards(&self, size: usize) -> Result<Vec<Shard>> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for stack in &self.stacks {
            ensure!(
                !stack.name.contains(['\r', '\n']) && stack.name.trim() == stack.name,
                "the stack name {} cannot be used in a job matrix, because it has a line break, or a space at its start or end. Give the stack another `name`",
                code(&stack.name)
            );
            alike.entry(&stack.needs).or_default().push(stack.name.clone());
        }
        ensure!(
            alike.len() <= MOST_SHARDS,
            "the stacks need {} different combinations of environment and engine version, but GitHub allows at most {MOST_SHARDS} jobs in a matrix. Split the change into smaller pull requests",
            alike.len()
        );
        let fits = |size: &usize| {
            alike.values().map(|names| names.len().div_ceil(*size)).sum::<usize>() <= MOST_SHARDS
        };
        let size = (size.max(1)..).find(fits).unwrap_or(size);
        let shards = alike.iter().flat_map(|(&needs, names)| {
            names.chunks(size).map(|names| Shard { stacks: names.to_vec(), needs: needs.clone() })
        });
        Ok(shards.collect())
    }
}
