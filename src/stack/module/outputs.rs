//! The names of the outputs that code declares, split by their `sensitive` flag.

use std::collections::BTreeSet;

#[derive(Default)]
pub struct DeclaredOutputs {
    pub plain: BTreeSet<String>,
    pub sensitive: BTreeSet<String>,
}

impl DeclaredOutputs {
    pub fn add(&mut self, name: &str, is_sensitive: bool) {
        if is_sensitive || self.sensitive.contains(name) {
            self.plain.remove(name);
            self.sensitive.insert(name.to_owned());
        } else {
            self.plain.insert(name.to_owned());
        }
    }
}
