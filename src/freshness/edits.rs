//! Which blocks of the code were edited since a plan was made. A plan does not show everything that
//! its code does: provisioners, a provider's settings, or what an unknown value will be made of.

use super::sources::{Sources, block_parts};
use crate::address;
use crate::plan::{Block, Resource, Value};

pub struct Edits {
    /// `TYPE.NAME` of each edited resource block, in any module.
    resources: Vec<String>,
    providers: bool,
    /// Something was edited that any block may use: a local, a variable, a data source, a module's call
    /// or output, a file, a Terragrunt input, or the stack's entry in the configuration.
    shared: bool,
}

/// The kinds of block that affect other blocks only through values that a plan shows.
const HARMLESS: [&str; 5] = ["resource", "moved", "import", "removed", "check"];

/// A file that was not parsed into blocks (`json`, `unread`) may have a provider block.
const MAY_SET_PROVIDERS: [&str; 3] = ["provider", "json", "unread"];

impl Edits {
    pub fn between(stack_dir: &str, planned: &Sources, now: &Sources) -> Self {
        let edited =
            planned.blocks.iter().filter(|(key, digest)| now.blocks.get(*key) != Some(digest));
        let edited: Vec<_> = edited.map(|(key, _)| block_parts(key)).collect();
        let added = now
            .blocks
            .keys()
            .filter(|key| !planned.blocks.contains_key(*key))
            .map(|key| block_parts(key));
        // A module's output flows into its caller's blocks, as a local does.
        let is_harmless = |(dir, words): &(&str, Vec<&str>)| {
            HARMLESS.contains(&words[0]) || (words[0] == "output" && *dir == stack_dir)
        };
        Self {
            resources: edited
                .iter()
                .filter(|(_, words)| words[0] == "resource")
                .map(|(_, words)| words[1..].join("."))
                .collect(),
            providers: edited
                .iter()
                .cloned()
                .chain(added)
                .any(|(_, words)| MAY_SET_PROVIDERS.contains(&words[0])),
            shared: !edited.iter().all(is_harmless)
                || planned.inputs != now.inputs
                || planned.modules != now.modules
                || planned.unit_inputs != now.unit_inputs
                || planned.settings != now.settings,
        }
    }

    pub fn are_none(&self) -> bool {
        self.resources.is_empty() && !self.providers && !self.shared
    }

    /// Whether applying this change could now do something that its plan would not show.
    pub fn may_hide_in(&self, resource: &Resource, after: &Value, block: Option<&Block>) -> bool {
        let name = address::block(&resource.address);
        let is_open = |block: &Block| {
            block.has_provisioners()
                || after
                    .entries()
                    .iter()
                    .any(|(name, value)| block.sets(name) && value.has_unknown())
        };
        self.providers
            || self
                .resources
                .iter()
                .any(|edited| name == *edited || name.ends_with(&format!(".{edited}")))
            || (self.shared && block.is_some_and(is_open))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::freshness::Digests;

    #[test]
    fn whatever_gives_a_variable_its_value_is_shared() {
        let (planned, one) = (Sources::default(), || Digests::from([("a".into(), "1".into())]));
        assert!(Edits::between(".", &planned, &planned).are_none());
        for now in [
            Sources { inputs: one(), ..Sources::default() },
            Sources { modules: one(), ..Sources::default() },
            Sources { unit_inputs: one(), ..Sources::default() },
            Sources { settings: Some("1".into()), ..Sources::default() },
        ] {
            assert!(Edits::between(".", &planned, &now).shared);
        }
    }
}
