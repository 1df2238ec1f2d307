//! An order of stacks or of environments, each after those that it needs.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::prose::code;

/// What each name needs directly. There is no cycle.
pub struct Order {
    needs: BTreeMap<String, Vec<String>>,
}

/// What is wrong with the fact that `name` needs `needed`.
#[derive(Debug, thiserror::Error)]
pub enum OrderError {
    #[error("{} comes after {}, which does not exist", code(.name), code(.needed))]
    Unknown { name: String, needed: String },
    #[error("there is a cycle: {path}")]
    Cycle { name: String, needed: String, path: String },
}

impl Order {
    pub fn new(needs: BTreeMap<String, Vec<String>>) -> Result<Self, OrderError> {
        let mut done = BTreeSet::new();
        for start in needs.keys() {
            let mut chain = vec![start];
            while let Some(&name) = chain.last() {
                let Some(next) = needs[name].iter().find(|next| !done.contains(next)) else {
                    done.insert(name);
                    chain.pop();
                    continue;
                };
                let (name, needed) = (name.clone(), next.clone());
                if !needs.contains_key(next) {
                    return Err(OrderError::Unknown { name, needed });
                }
                if let Some(first) = chain.iter().position(|earlier| *earlier == next) {
                    let cycle: Vec<_> =
                        chain[first..].iter().chain([&next]).map(|name| code(name)).collect();
                    return Err(OrderError::Cycle { name, needed, path: cycle.join(" → ") });
                }
                chain.push(next);
            }
        }
        Ok(Self { needs })
    }

    pub fn empty() -> Self {
        Self { needs: BTreeMap::new() }
    }

    /// Makes `name` need `needed`, unless that would close a cycle. Returns whether it did.
    pub fn add(&mut self, name: &str, needed: &str) -> bool {
        let fits = name != needed && !self.dependencies_of(needed).contains(name);
        if fits {
            self.needs.entry(name.to_owned()).or_default().push(needed.to_owned());
        }
        fits
    }

    /// What `name` needs, directly or not.
    pub fn dependencies_of<'o>(&'o self, name: &'o str) -> BTreeSet<&'o str> {
        let (mut found, mut open) = (BTreeSet::new(), vec![name]);
        while let Some(name) = open.pop() {
            let needed = self.needs.get(name).into_iter().flatten().map(String::as_str);
            open.extend(needed.filter(|needed| found.insert(*needed)));
        }
        found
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
            }
        }
    }
}
