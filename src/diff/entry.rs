//! A change of the report, with the unredacted entry of the plan that it comes from.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::plan::{Resource, Value};
use crate::report::Change;

/// Attributes by which the real world tells objects apart, in sorted order.
const NAMES: [&str; 7] = [
    "bucket",
    "cluster_identifier",
    "domain_name",
    "filename",
    "function_name",
    "identifier",
    "name",
];

pub struct Entry<'p, 'a> {
    pub resource: &'p Resource<'a>,
    pub change: Change,
    /// The [`names_in`] the object that is created, or else in the old object.
    pub names: Vec<u64>,
}

/// A hash of each name that the object is known to have. A Kubernetes object has its name in `metadata`.
pub fn names_in(object: &Value) -> Vec<u64> {
    let in_metadata = object.get("metadata").items().iter().map(|block| block.get("name"));
    let names =
        object.get_sorted(&NAMES).chain(in_metadata).filter_map(|name| name.unmarked().as_str());
    names.filter(|name| !name.is_empty()).map(|name| FixedState::default().hash_one(name)).collect()
}
