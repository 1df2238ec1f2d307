//! The jobs that apply. Each environment that has a place in an order gets its own job, and one matrix
//! takes all the others.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::order::Order;

/// The id of the matrix.
const OTHERS: &str = "apply";

#[derive(Serialize)]
pub struct ApplyJob {
    id: String,
    /// It is empty for the matrix.
    pub environment: String,
    /// The jobs that must have ended, with commas between them.
    needs: String,
    /// The jobs that must not have failed.
    after: Vec<String>,
}

/// `before` has each environment with all those that come before it. In `dependencies`, a stack of the
/// first environment depends on a stack of the second.
pub fn apply_jobs(
    before: &BTreeMap<String, BTreeSet<String>>,
    dependencies: &BTreeSet<(String, String)>,
) -> Vec<ApplyJob> {
    let is_ordered = |name: &&String| {
        !before[*name].is_empty() || before.values().any(|earlier| earlier.contains(*name))
    };
    let mut ids = BTreeMap::new();
    for name in before.keys().filter(is_ordered) {
        let mut id = format!("{OTHERS}-{}", name.replace('.', "_").to_lowercase());
        while ids.values().any(|taken| *taken == id) {
            id.push('_');
        }
        ids.insert(name.as_str(), id);
    }
    let id_of = |name: &String| ids.get(name.as_str()).map_or(OTHERS, String::as_str);
    let mut order = Order::empty();
    let promotions = before
        .iter()
        .flat_map(|(name, earlier)| earlier.iter().map(move |earlier| (name, earlier)));
    // Stacks outside the environments, such as a shared network, more often come first than last.
    let (to_others, rest): (Vec<_>, Vec<_>) = dependencies
        .iter()
        .map(|(name, needed)| (name, needed))
        .partition(|(_, needed)| id_of(needed) == OTHERS);
    for (name, needed) in promotions.chain(to_others).chain(rest) {
        order.add(id_of(name), id_of(needed));
    }
    let job = |(environment, id): (&str, &str)| ApplyJob {
        id: id.to_owned(),
        environment: environment.to_owned(),
        needs: Vec::from_iter(["environments"].into_iter().chain(order.dependencies_of(id)))
            .join(", "),
        after: before
            .get(environment)
            .into_iter()
            .flatten()
            .map(|earlier| id_of(earlier).to_owned())
            .collect(),
    };
    let own = ids.iter().map(|(name, id)| (*name, id.as_str()));
    let mut jobs: Vec<_> = [("", OTHERS)].into_iter().chain(own).map(job).collect();
    jobs.sort_by_key(|job| order.dependencies_of(&job.id).len());
    jobs
}
