//! Tells which resource of a plan an alert is about.

use std::collections::{BTreeSet, HashMap};

use super::sarif::{Alert, Place};
use crate::address;
use crate::plan::{Plan, ScannerInput};

pub struct Attribution<'a> {
    input: &'a ScannerInput,
    /// The instances for each address that a scanner may use: an instance's own, and its block's.
    by_name: HashMap<String, Vec<&'a str>>,
}

impl<'a> Attribution<'a> {
    pub fn new(plan: &'a Plan, input: &'a ScannerInput) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for resource in &plan.resources {
            let names =
                BTreeSet::from([resource.address.clone(), address::block(&resource.address)]);
            names
                .into_iter()
                .for_each(|name| by_name.entry(name).or_default().push(&*resource.address));
        }
        Self { input, by_name }
    }

    /// The addresses of the instances. The list is empty if the scanner does not tell.
    pub fn resources_of(&self, alert: &Alert) -> BTreeSet<&'a str> {
        // An address in a message may only be a neighbour of the resource, so it does not count.
        let at = |place: &Place| {
            let in_plan =
                place.line.as_ref().filter(|(file, _)| file.ends_with(ScannerInput::FILE));
            let at_line = in_plan.and_then(|(_, line)| self.input.address_at(*line));
            let mut named = place.names.iter().map(String::as_str).chain(at_line);
            named.find_map(|name| self.by_name.get(name))
        };
        alert.places.iter().filter_map(at).flatten().copied().collect()
    }
}
