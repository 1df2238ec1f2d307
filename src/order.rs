//! The order that `depends-on` gives.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use crate::report::prose::{code, suggestion};

/// The dependencies of each stack. They have no cycle.
pub struct Order {
    needs: BTreeMap<String, Vec<String>>,
    /// The length of the longest chain of dependencies below each stack.
    depths: BTreeMap<String, usize>,
}

impl Order {
    pub fn new(needs: BTreeMap<String, Vec<String>>) -> Result<Self> {
        let mut depths = BTreeMap::new();
        for start in needs.keys() {
            let mut chain = vec![start];
            while let Some(&name) = chain.last() {
                let Some(needed) = needs[name].iter().find(|needed| !depths.contains_key(*needed))
                else {
                    let depth = needs[name].iter().map(|needed| depths[needed] + 1).max();
                    depths.insert(name.clone(), depth.unwrap_or(0));
                    chain.pop();
                    continue;
                };
                if !needs.contains_key(needed) {
                    let known: Vec<_> =
                        needs.keys().filter(|other| *other != name).map(String::as_str).collect();
                    bail!(
                        "{} depends on {}, which is neither listed nor found by `discover: true`.{}",
                        code(name),
                        code(needed),
                        suggestion(needed, &known)
                    );
                }
                if let Some(first) = chain.iter().position(|earlier| *earlier == needed) {
                    let cycle: Vec<_> =
                        chain[first..].iter().chain([&needed]).map(|name| code(name)).collect();
                    bail!(
                        "the stacks depend on each other in a cycle: {}. Remove one of those dependencies",
                        cycle.join(" → ")
                    );
                }
                chain.push(needed);
            }
        }
        Ok(Self { needs, depths })
    }

    /// Sorting by depth puts every stack after its dependencies.
    pub fn depth(&self, name: &str) -> usize {
        self.depths.get(name).copied().unwrap_or(0)
    }

    /// The stacks that `name` depends on, directly or not.
    pub fn dependencies_of<'o>(&'o self, name: &'o str) -> BTreeSet<&'o str> {
        let (mut found, mut open) = (BTreeSet::new(), vec![name]);
        while let Some(name) = open.pop() {
            let needed = self.needs.get(name).into_iter().flatten().map(String::as_str);
            open.extend(needed.filter(|needed| found.insert(*needed)));
        }
        found
    }

    /// The stacks that depend on `name` directly.
    pub fn dependents<'o>(&'o self, name: &'o str) -> impl Iterator<Item = &'o String> {
        self.needs
            .iter()
            .filter(move |(_, needs)| needs.iter().any(|one| one == name))
            .map(|(name, _)| name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn there_is_an_order_exactly_when_there_is_no_cycle(edges in prop::collection::vec((0..6usize, 0..6usize), 0..7)) {
            let mut leads = [[false; 6]; 6];
            edges.iter().for_each(|(from, to)| leads[*from][*to] = true);
            for (via, from, to) in (0..216).map(|n| (n / 36, n / 6 % 6, n % 6)) {
                leads[from][to] |= leads[from][via] && leads[via][to];
            }
            let needs = |name| edges.iter().filter(|edge| edge.0 == name).map(|edge| edge.1.to_string()).collect();
            let order = Order::new((0..6).map(|name| (name.to_string(), needs(name))).collect());
            prop_assert_eq!(order.is_err(), (0..6).any(|name| leads[name][name]));
            for (order, (from, to)) in order.iter().flat_map(|order| (0..36).map(move |n| (order, (n / 6, n % 6)))) {
                let (later, earlier) = (from.to_string(), to.to_string());
                prop_assert_eq!(order.dependencies_of(&later).contains(earlier.as_str()), leads[from][to]);
                prop_assert!(!leads[from][to] || order.depth(&later) > order.depth(&earlier));
            }
        }
    }
}
