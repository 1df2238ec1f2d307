//! Compares rules that delete the objects which they select, such as a bucket's lifecycle rules.

use serde::Deserialize;

use super::values::{Block, Paths, quantity};

/// The attributes by which a rule selects objects. An attribute that is not set selects all of them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Selectors {
    /// Groups of attributes that hold prefixes. An object needs one prefix of each group.
    any_of: Vec<Vec<String>>,
    /// An object needs every one of these values.
    all_of: Vec<String>,
    /// The least age, size or number that an object needs. A group has the places for one such minimum.
    at_least: Vec<Paths>,
}

impl Selectors {
    /// Whether the old rule already selected every object that the new rule selects. An unknown
    /// value counts as selecting nothing new.
    pub fn covers(&self, old: Block, new: Block) -> bool {
        let has_prefixes = |group: &Vec<String>| {
            let (Some(old), Some(new)) = (texts_at(old, group), texts_at(new, group)) else {
                return true;
            };
            let is_within = |new: &&str| old.iter().any(|old| new.starts_with(old));
            old.is_empty() || (!new.is_empty() && new.iter().all(is_within))
        };
        let keeps_values = match (self.required(old), self.required(new)) {
            (Some(old), Some(new)) => old.iter().all(|value| new.contains(value)),
            _ => true,
        };
        let keeps_minimum = |paths: &Paths| match (minimum(old, paths), minimum(new, paths)) {
            (Some(old), Some(new)) => old <= new,
            _ => true,
        };
        self.any_of.iter().all(has_prefixes)
            && keeps_values
            && self.at_least.iter().all(keeps_minimum)
    }

    /// Whether a rule that could have a filter has none.
    pub fn lacks_filter(&self, rule: Block) -> bool {
        !self.any_of.is_empty() && !self.has_filter(rule)
    }

    fn has_filter(&self, rule: Block) -> bool {
        let is_empty =
            |group: &Vec<String>| texts_at(rule, group).is_some_and(|all| all.is_empty());
        let is_set = |paths: &&Paths| minimum(rule, paths) != Some(0.0);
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

fn texts_at<'v>(rule: Block<'v>, group: &[String]) -> Option<Vec<&'v str>> {
    Some(group.iter().map(|path| rule.texts(path)).collect::<Option<Vec<_>>>()?.concat())
}

fn minimum(rule: Block, paths: &Paths) -> Option<f64> {
    let mut numbers = texts_at(rule, &paths.0)?.into_iter().map(quantity);
    numbers.try_fold(0.0, |largest, number| Some(number?.max(largest)))
}
