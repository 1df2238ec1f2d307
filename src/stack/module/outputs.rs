//! Which outputs the repository's stacks declare, for when their states cannot be asked.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::stack::Survey;

#[derive(Default)]
pub struct DeclaredOutputs {
    pub plain: BTreeSet<String>,
    pub sensitive: BTreeSet<String>,
}

impl DeclaredOutputs {
    pub(super) fn add(&mut self, name: &str, is_sensitive: bool) {
        if is_sensitive || self.sensitive.contains(name) {
            self.plain.remove(name);
            self.sensitive.insert(name.to_owned());
        } else {
            self.plain.insert(name.to_owned());
        }
    }
}

impl Survey {
    /// A name is plain only if no stack declares a sensitive output of that name.
    pub fn declared_outputs(&self) -> Result<DeclaredOutputs> {
        let mut all = DeclaredOutputs::default();
        for dir in self.roots()?.keys().flat_map(|dir| self.reach(dir).bases) {
            let DeclaredOutputs { plain, sensitive } = &self.folder(&dir).module.outputs;
            plain.iter().for_each(|name| all.add(name, false));
            sensitive.iter().for_each(|name| all.add(name, true));
        }
        Ok(all)
    }

    /// The dependencies of the unit in `dir` from which it may read a sensitive output. That is any
    /// whose code is not in the repository.
    pub fn sources_of_secrets(&self, dir: &str) -> Vec<String> {
        let folder = self.folder(dir);
        let Some(unit) = &folder.unit else { return Vec::new() };
        let may_give_a_secret = |dependency: &&String| {
            let code: Vec<_> =
                self.reach(dependency).bases.iter().map(|dir| self.folder(dir)).collect();
            let mut sensitive = code.iter().flat_map(|folder| &folder.module.outputs.sensitive);
            sensitive.any(|name| unit.may_read_output(name))
                || !code.iter().any(|folder| folder.module.has_code())
        };
        unit.dependencies.iter().filter(may_give_a_secret).cloned().collect()
    }
}
