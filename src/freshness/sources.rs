//! Compares the files that a plan was made from with the files that are there now.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::PLAN_AGAIN;
use super::outputs::OutputsRead;
use crate::report::prose::{code, listed};
use crate::report::{StaleKind, StaleReason};

/// Digests of files, by their path from the repository root.
pub type Digests = BTreeMap<String, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sources {
    /// The files of the stack and its local modules.
    pub code: Digests,
    /// Each block of that code, by its [`block_key`].
    pub blocks: Digests,
    /// Variable files, templates and other files that the code reads.
    pub inputs: Digests,
    /// Any file that matches one of these is an input too.
    pub patterns: Vec<String>,
    /// Those of `patterns` that stand for one file whose name is computed. A file that is not
    /// committed and appears later cannot be the one that the plan has read.
    #[serde(default)]
    pub computed: Vec<String>,
    /// Each downloaded module, by its address.
    pub modules: Digests,
    /// The digests of the lock file before and after `init`; null if there is no lock file.
    pub lock_files: Vec<Option<String>>,
    /// The digest of the stack's entry under `stacks`.
    pub settings: Option<String>,
    /// Each input that Terragrunt gives the code, by its name.
    #[serde(default)]
    pub unit_inputs: Digests,
    /// Null when the plan has read no other stack's state.
    #[serde(default)]
    pub outputs: Option<OutputsRead>,
}

/// `heading` is the block's type and labels, with spaces between them. Bundles store these keys.
pub fn block_key(dir: &str, heading: &str) -> String {
    format!("{dir}\n{heading}")
}

/// Splits a [`block_key`] into the directory and the block's type and labels. The list is never empty.
pub(super) fn block_parts(key: &str) -> (&str, Vec<&str>) {
    let (dir, heading) = key.rsplit_once('\n').unwrap_or(("", key));
    (dir, heading.split(' ').collect())
}

pub fn compare(planned: &Sources, now: &Sources) -> Vec<StaleReason> {
    let mut code_changes = differences(&planned.code, &now.code);
    code_changes.extend(differences(&planned.modules, &now.modules));
    code_changes.extend(
        (planned.settings != now.settings)
            .then(|| "the stack's entry in the configuration has changed".to_owned()),
    );
    let of_unit = differences(&planned.unit_inputs, &now.unit_inputs).into_iter();
    let of_unit = of_unit.map(|difference| format!("the unit's input {difference}"));
    let lock_differs = !now.lock_files.iter().all(|lock| planned.lock_files.contains(lock));
    let lock = lock_differs.then(|| "`.terraform.lock.hcl` has changed".to_owned());
    [
        (StaleKind::Config, code_changes),
        (
            StaleKind::Inputs,
            differences(&planned.inputs, &now.inputs).into_iter().chain(of_unit).collect(),
        ),
        (StaleKind::LockFile, Vec::from_iter(lock)),
    ]
    .into_iter()
    .filter(|(_, changes)| !changes.is_empty())
    .map(|(kind, changes)| StaleReason {
        kind,
        message: format!("Since the plan was made, {}. {PLAN_AGAIN}", listed(&changes, 10)),
    })
    .collect()
}

fn differences(planned: &Digests, now: &Digests) -> Vec<String> {
    let names: BTreeSet<_> = planned.keys().chain(now.keys()).collect();
    let difference = |name: &String| {
        let what = match (planned.get(name), now.get(name)) {
            (old, new) if old == new => return None,
            (None, _) => "was added",
            (_, None) => "is missing",
            _ => "has changed",
        };
        Some(format!("{} {what}", code(name)))
    };
    names.into_iter().filter_map(difference).collect()
}

/// `paths` are the stack's files that the base branch has changed since the planned commit branched off.
pub fn base(branch: &str, paths: &[String]) -> Option<StaleReason> {
    let paths: Vec<_> = paths.iter().map(|path| code(path)).collect();
    let message = format!(
        "{} has newer commits to {}, and this plan would undo them. Update the pull request's branch; re-running the job plans the old merge again.",
        code(branch),
        listed(&paths, 10)
    );
    (!paths.is_empty()).then_some(StaleReason { kind: StaleKind::Base, message })
}
