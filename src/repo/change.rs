//! What differs between the checkout and an earlier commit, and so which stacks must be planned.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use super::stacks;
use super::work_tree::WorkTree;
use crate::config::{Config, StackConfig};
use crate::files;
use crate::git::{self, Commit};
use crate::paths::is_code_path;
use crate::plan::MAX_BYTES;
use crate::stack::{Changed, Earlier, Revision, Stack, Survey};

pub struct Change {
    /// The earlier commit.
    pub start: String,
    pub paths: Vec<String>,
    /// The stacks of that commit, and those of the checkout.
    pub before: Vec<StackConfig>,
    pub now: Vec<StackConfig>,
    /// The stacks whose `backend-config` has changed without changing the address of their state.
    pub(super) keeping_state: Vec<String>,
    pub(super) changes_engine: bool,
    /// The stacks that the pull request has been applied to, or has locked.
    pub(super) tied: Vec<String>,
}

impl Change {
    /// `old` is the configuration at `start`, and `new` the checkout's.
    pub fn new(
        tree: &WorkTree,
        start: &Commit,
        paths: Vec<String>,
        old: &Config,
        new: &Config,
    ) -> Result<Self> {
        let survey = tree.survey()?;
        let stacks_in = |config, survey: &Survey, before: &[StackConfig]| {
            let declared = stacks::declared(config, survey, before)?;
            anyhow::Ok(declared.into_iter().map(|(stack, _)| stack).collect())
        };
        let code: Vec<_> =
            paths.iter().filter(|path| is_code_path(path) || path.ends_with(".hcl")).collect();
        let before: Vec<_> = if old.needs_roots() && !code.is_empty() {
            // A stray byte in a comment must not hide that the file had a backend.
            let text = |bytes: Vec<u8>| files::decode_lossy(&bytes).into_owned();
            let texts = start.read_all(&code, MAX_BYTES)?.into_iter().map(|bytes| bytes.map(text));
            stacks_in(old, &survey.before(code.into_iter().cloned().zip(texts).collect())?, &[])?
        } else {
            stacks_in(old, survey, &[])?
        };
        let now: Vec<_> = stacks_in(new, survey, &before)?;
        let keeps_state = |before: &&StackConfig| {
            let is_edited = |now: &&StackConfig| {
                (&now.dir, &now.name, &now.workspace)
                    == (&before.dir, &before.name, &before.workspace)
                    && now.backend_config != before.backend_config
            };
            now.iter().find(is_edited).is_some_and(|now| {
                let address =
                    |stack, files: Revision| files.state_address(&Stack::declared_by(stack));
                at_commit(survey, &tree.root, (&start.id, &paths), |then| address(before, then))
                    == address(now, Revision { survey, earlier: None })
            })
        };
        Ok(Self {
            start: start.id.clone(),
            keeping_state: before.iter().filter(keeps_state).map(StackConfig::stack_name).collect(),
            now,
            before,
            changes_engine: old.engine != new.engine,
            tied: Vec::new(),
            paths,
        })
    }

    /// The stacks that the change affects, each with the reason.
    pub fn affected(&self, survey: &Survey, stacks: Vec<Stack>) -> Vec<(Stack, String)> {
        let changed = Changed::new(survey, &self.paths, &stacks);
        let mut before = BTreeMap::<_, Vec<_>>::new();
        self.before.iter().for_each(|stack| before.entry(&stack.dir).or_default().push(stack));
        let mut edited = BTreeMap::new();
        for now in &self.now {
            let why = match before.get(&now.dir) {
                None => "it is a new stack",
                Some(earlier) if earlier.iter().any(|earlier| earlier.plans_like(now)) => {
                    continue;
                }
                Some(_) => "its entry in the configuration changed",
            };
            edited.insert((&now.dir, now.name.as_ref(), now.workspace.as_ref()), why);
        }
        let cause = |stack: &Stack| {
            let mut keys = [Some(&stack.name), None].into_iter().flat_map(|name| {
                [Some(&stack.workspace), None].map(|workspace| (&stack.dir, name, workspace))
            });
            let edit = keys.find_map(|key| edited.get(&key).copied());
            edit.or(self.changes_engine.then_some("`engine` changed in the configuration"))
                .map(str::to_owned)
                .or_else(|| changed.cause(stack))
                .or_else(|| {
                    self.tied
                        .contains(&stack.name)
                        .then(|| "this pull request has locked it".to_owned())
                })
        };
        stacks.into_iter().filter_map(|stack| cause(&stack).map(|cause| (stack, cause))).collect()
    }
}

/// Calls `read` with the files of `commit`, which differ from the checkout's in `changed`.
pub(super) fn at_commit<T>(
    survey: &Survey,
    root: &Path,
    (commit, changed): (&str, &[String]),
    read: impl FnOnce(Revision) -> T,
) -> T {
    let texts = RefCell::new(HashMap::new());
    let read_file = |path: &str| {
        let from_git = || {
            let bytes = git::read_through_links(root, commit, path)?;
            Some(files::decode_lossy(&bytes).into_owned())
        };
        texts.borrow_mut().entry(path.to_owned()).or_insert_with(from_git).clone()
    };
    read(Revision { survey, earlier: Some(Earlier { changed, read: &read_file }) })
}
