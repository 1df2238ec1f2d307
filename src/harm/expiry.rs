//! Compares rules that delete the objects which they select, such as a bucket's lifecycle rules.

use serde::Deserialize;

use super::values::{Block, quantity};

/// The attributes by which a rule selects objects. An attribute that is not set selects all of them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Selectors {
    /// Groups of attributes that hold prefixes. An object needs one prefix of each group.
    any_of: Vec<Vec<String>>,
    /// An object needs every one of these values.
    all_of: Vec<String>,
    /// The least age, size or number that an object needs.
    at_least: Vec<String>,
}

impl Selectors {
    /// Whether the old rule already selected every object that the new rule selects. An unknown
    /// value counts as selecting nothing new.
    pub fn covers(&self, old: Block, new: Block) -> bool {
        let has_prefixes = |group: &Vec<String>| {
            let (Some(old), Some(new)) = (prefixes(old, group), prefixes(new, group)) else {
                return true;
            };
            let is_within = |new: &&str| old.iter().any(|old| new.starts_with(old));
            old.is_empty() || (!new.is_empty() && new.iter().all(is_within))
        };
        let keeps_values = match (self.required(old), self.required(new)) {
            (Some(old), Some(new)) => old.iter().all(|value| new.contains(value)),
            _ => true,
        };
        let keeps_minimum = |path: &String| match (minimum(old, path), minimum(new, path)) {
            (Some(old), Some(new)) => old <= new,
            _ => true,
        };
        self.any_of.iter().all(has_prefixes)
            && keeps_values
            && self.at_least.iter().all(keeps_minimum)
    }

    pub fn has_filter(&self, rule: Block) -> bool {
        let is_empty =
            |group: &Vec<String>| prefixes(rule, group).is_some_and(|all| all.is_empty());
        let is_set = |path: &&String| minimum(rule, path) != Some(0.0);
        !self.any_of.iter().all(is_empty)
            || self.required(rule).is_none_or(|values| !values.is_empty())
            || self.at_least.iter().filter(is_set).count() > 1
    }

    /// A map of tags gives its keys and its values, so that it compares with a single `tag` block.
    fn required<'v>(&self, rule: Block<'v>) -> Option<Vec<&'v str>> {
        let mut values = Vec::new();
        for path in &self.all_of {
            values.extend(rule.texts(path)?);
            for (key, value) in rule.leaves(path).into_iter().flat_map(|map| map.entries()) {
                values.extend([key.as_ref()].into_iter().chain(value.unmarked().as_str()));
            }
        }
        values.retain(|value| *value != "0" && !value.eq_ignore_ascii_case("any"));
        Some(values)
    }
}

fn prefixes<'v>(rule: Block<'v>, group: &[String]) -> Option<Vec<&'v str>> {
    Some(group.iter().map(|path| rule.texts(path)).collect::<Option<Vec<_>>>()?.concat())
}

fn minimum(rule: Block, path: &str) -> Option<f64> {
    rule.texts(path)?.first().map_or(Some(0.0), |text| quantity(text))
}
