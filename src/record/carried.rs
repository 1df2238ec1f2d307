//! Tells whether a plan carries the changes of earlier merges. People apply by hand, so a record that
//! is behind does not prove it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::git::Commit;
use crate::paths::{is_source_path, name_of, parent_dir};
use crate::plan::MAX_BYTES;
use crate::repo::Repo;
use crate::stack::Module;
use crate::{address, files};

/// What some commits have edited in a stack.
#[derive(Default)]
pub struct BlockEdits {
    /// Each resource, module call and output, as in `aws_vpc.main`, `module.db` and `output.id`.
    named: BTreeSet<String>,
    /// Those of `named` that are new.
    added: BTreeSet<String>,
    /// Something was edited that any block may use, such as a variable.
    shared: bool,
    /// Some block was edited. It can change other blocks, as a module's output or a provider's version does.
    is_edited: bool,
}

impl BlockEdits {
    /// `paths` are the stack's files that differ between the two commits.
    pub fn between(repo: &Repo, commits: [&str; 2], paths: &[String]) -> Result<Self> {
        let (code, others): (Vec<_>, Vec<_>) = paths.iter().partition(|path| is_source_path(path));
        let mut edits = Self { shared: !others.is_empty(), ..Self::default() };
        let mut sides = [BTreeMap::new(), BTreeMap::new()];
        for (commit, blocks) in commits.into_iter().zip(&mut sides) {
            let texts = Commit::open(repo.root(), commit)?.read_all(&code, MAX_BYTES)?;
            for (path, bytes) in code.iter().zip(texts) {
                let text = files::decode_lossy(bytes.as_deref().unwrap_or_default()).into_owned();
                let in_file = Module::blocks_in(name_of(path), &text);
                edits.shared |= in_file.is_none();
                blocks.extend(
                    in_file
                        .into_iter()
                        .flatten()
                        .map(|(name, text)| ((parent_dir(path), name), text)),
                );
            }
        }
        let [old, new] = &sides;
        new.keys()
            .filter(|key| !old.contains_key(*key))
            .for_each(|(_, heading)| edits.add(heading));
        edits.added = edits.named.clone();
        old.keys()
            .filter(|key| old.get(*key) != new.get(*key))
            .for_each(|(_, heading)| edits.add(heading));
        Ok(edits)
    }

    fn add(&mut self, heading: &str) {
        self.is_edited = true;
        match heading.split(' ').collect::<Vec<_>>()[..] {
            ["resource", kind, name] | [kind @ ("module" | "output"), name] => {
                self.named.insert(format!("{kind}.{name}"));
            }
            ["terraform"] | ["check", _] => {}
            _ => self.shared = true,
        }
    }

    fn names(&self, address: &str) -> bool {
        is_in(&self.named, address)
    }

    /// Whether the address is in a block that the commits have added.
    pub fn adds(&self, address: &str) -> bool {
        is_in(&self.added, address)
    }

    fn may_explain(&self, address: &str) -> bool {
        self.shared || self.names(address)
    }

    /// Whether a plan that changes these addresses carries these edits. `own` are the edits of the
    /// pull request that was planned. `state_has_moved` says that someone may have applied by hand.
    pub fn are_carried(&self, changed: &[String], own: &Self, state_has_moved: bool) -> bool {
        changed.iter().any(|address| {
            let is_own = own.may_explain(address);
            self.names(address)
                || (self.shared && !(state_has_moved && is_own))
                || (self.is_edited && !state_has_moved && !is_own)
        })
    }
}

fn is_in(blocks: &BTreeSet<String>, address: &str) -> bool {
    let block = format!(".{}.", address::block(address));
    blocks.iter().any(|name| block.contains(&format!(".{name}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_carries_merged_edits_unless_its_changes_are_its_own() {
        let edits = |heading: &str| {
            let mut edits = BlockEdits::default();
            edits.add(heading);
            edits
        };
        for (merged, own, changed, state_has_moved, is_carried) in [
            ("resource a b", "resource c d", "a.b[0] c.d", true, true),
            ("resource a b", "resource c d", "c.d", false, false),
            ("resource a b", "resource c d", "module.m.a.b", true, true),
            ("resource a b", "resource c d", "a.bb", true, false),
            ("module m", "resource c d", "module.m[\"x\"].a.b", true, true),
            ("output o", "resource c d", "output.o", true, true),
            ("variable v", "resource c d", "c.d", false, true),
            ("variable v", "resource c d", "c.d", true, false),
            ("variable v", "resource c d", "a.b c.d", true, true),
            ("variable v", "resource c d", "", false, false),
            ("terraform", "resource c d", "c.d", false, false),
            ("terraform", "resource c d", "a.b c.d", false, true),
            ("module label", "resource c d", "a.b c.d", false, true),
        ] {
            let changed = Vec::from_iter(changed.split_whitespace().map(str::to_owned));
            let found = edits(merged).are_carried(&changed, &edits(own), state_has_moved);
            assert_eq!(found, is_carried, "{merged}, {own}, {changed:?}, {state_has_moved}");
        }
    }
}
