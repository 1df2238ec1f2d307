//! Which blocks of the code were edited since a plan was made. A plan does not show everything that
//! its code does: provisioners, a provider's settings, or what an unknown value will be made of.

use super::sources::{Sources, block_words};
use crate::address;
use crate::plan::{Block, Resource, Value};

pub struct Edits {
    /// `TYPE.NAME` of each edited resource block, in any module.
    resources: Vec<String>,
    providers: bool,
    /// Something that any block may use: a local, a variable, a data source, a module call, a file,
    /// a Terragrunt input, the stack's entry in the configuration.
    shared: bool,
}

/// What no other block's outcome depends on, or only through values that a plan shows.
const HARMLESS: [&str; 6] = ["resource", "output", "moved", "import", "removed", "check"];

impl Edits {
    pub fn between(planned: &Sources, now: &Sources) -> Self {
        let edited =
            planned.blocks.iter().filter(|(key, digest)| now.blocks.get(*key) != Some(digest));
        let edited: Vec<_> = edited.map(|(key, _)| block_words(key)).collect();
        let added = now
            .blocks
            .keys()
            .filter(|key| !planned.blocks.contains_key(*key))
            .map(|key| block_words(key));
        let reaches_providers = |words: &Vec<&str>| words[0] == "provider" || words[0] == "json";
        Self {
            resources: edited
                .iter()
                .filter(|words| words[0] == "resource")
                .map(|words| words[1..].join("."))
                .collect(),
            providers: edited.iter().cloned().chain(added).any(|words| reaches_providers(&words)),
            shared: edited.iter().any(|words| !HARMLESS.contains(&words[0]))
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
        assert!(Edits::between(&planned, &planned).are_none());
        for now in [
            Sources { inputs: one(), ..Sources::default() },
            Sources { modules: one(), ..Sources::default() },
            Sources { unit_inputs: one(), ..Sources::default() },
            Sources { settings: Some("1".into()), ..Sources::default() },
        ] {
            assert!(Edits::between(&planned, &now).shared);
        }
    }
}
