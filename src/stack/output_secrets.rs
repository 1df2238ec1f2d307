//! Tells from the code which outputs may hold a secret, for when a stack's state cannot be read.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Survey;
use super::module::DeclaredOutputs;
use crate::paths::name_of;
use crate::plan::outputs::{Reading, mentions_a_reading};

impl Survey {
    /// A name is plain only if no stack declares a sensitive output of that name.
    pub fn declared_outputs(&self) -> Result<DeclaredOutputs> {
        let mut all = DeclaredOutputs::default();
        for dir in self.roots()?.keys().flat_map(|dir| self.stack_code(dir).bases) {
            let DeclaredOutputs { plain, sensitive } = &self.code_in(&dir).module.outputs;
            plain.iter().for_each(|name| all.add(name, false));
            sensitive.iter().for_each(|name| all.add(name, true));
        }
        Ok(all)
    }

    pub fn sensitive_outputs(&self, dir: &str) -> BTreeSet<String> {
        let bases = self.stack_code(dir).bases;
        bases.iter().flat_map(|dir| self.code_in(dir).module.outputs.sensitive.clone()).collect()
    }

    fn has_code_here(&self, dir: &str) -> bool {
        !self.code_in(dir).unit.as_ref().is_some_and(|unit| unit.has_remote_source)
            && self.stack_code(dir).bases.iter().any(|dir| self.code_in(dir).module.has_code())
    }

    /// Whether any unit but the one in `dir` may have a sensitive output.
    pub fn other_units_may_have_secrets(&self, dir: &str) -> Result<bool> {
        let roots = self.roots()?.into_keys();
        let mut units = roots.filter(|other| other != dir && self.code_in(other).unit.is_some());
        Ok(units
            .any(|unit| !self.has_code_here(&unit) || !self.sensitive_outputs(&unit).is_empty()))
    }

    /// The dependencies of the unit in `dir` from which it may read a sensitive output. That is any
    /// whose code is not in the repository.
    pub fn sources_of_secrets(&self, dir: &str) -> Vec<String> {
        let dir_code = self.code_in(dir);
        let Some(unit) = &dir_code.unit else { return Vec::new() };
        let may_give_a_secret = |dependency: &&String| {
            self.sensitive_outputs(dependency).iter().any(|name| unit.may_read_output(name))
                || !self.has_code_here(dependency)
        };
        unit.dependencies.iter().filter(may_give_a_secret).cloned().collect()
    }

    /// The dependencies of the unit in `dir`, and theirs at any depth.
    pub fn units_upstream(&self, dir: &str) -> BTreeSet<String> {
        let (mut found, mut open) = (BTreeSet::new(), vec![dir.to_owned()]);
        while let Some(reader) = open.pop() {
            let dir_code = self.code_in(&reader);
            let dependencies = dir_code.unit.iter().flat_map(|unit| &unit.dependencies);
            open.extend(dependencies.filter(|other| found.insert((*other).clone())).cloned());
        }
        found
    }

    /// Whether the stack in `dir` may have a data source that reads another stack's outputs.
    pub fn may_read_states(&self, dir: &str) -> bool {
        let stack_code = self.stack_code(dir);
        !self.has_code_here(dir)
            || stack_code.modules().any(|(_, module)| {
                module.hides_calls()
                    || module.calls().count() > module.local_sources().count()
                    || module.texts.values().any(|text| mentions_a_reading(text))
            })
    }

    /// Whether a secret can reach the unit in `dir` through its `dependency` blocks.
    pub fn may_pass_on_secrets(&self, dir: &str) -> bool {
        let upstream = self.units_upstream(dir);
        let reads_a_state = |other: &String| {
            let stack_code = self.stack_code(other);
            stack_code
                .modules()
                .any(|(_, module)| module.texts.values().any(|text| mentions_a_reading(text)))
        };
        !self.sources_of_secrets(dir).is_empty()
            || upstream
                .iter()
                .any(|other| !self.sources_of_secrets(other).is_empty() || reads_a_state(other))
    }

    /// The units that may pass on a dependency's secret and may own the state that was read, each with
    /// its own outputs. A state does not name its unit, and may lag behind the unit's code.
    pub fn units_passing_on(&self, reading: &Reading) -> Result<Vec<(String, BTreeSet<String>)>> {
        let (names, mut found) = (Vec::from_iter(reading.outputs.keys()), Vec::new());
        for dir in self.roots()?.into_keys().filter(|dir| self.code_in(dir).unit.is_some()) {
            let bases = self.stack_code(&dir).bases;
            let plain: BTreeSet<_> = bases
                .iter()
                .flat_map(|dir| self.code_in(dir).module.outputs.plain.clone())
                .collect();
            let declared = &plain | &self.sensitive_outputs(&dir);
            let shared = names.iter().filter(|name| declared.contains(**name)).count();
            let has_its_outputs =
                shared * 2 >= names.len() && names.iter().any(|name| plain.contains(*name));
            // The outputs of a remote module are unknown, but a state is mostly named after its unit.
            let is_named = reading.location.as_ref().is_some_and(|at| at.mentions(name_of(&dir)));
            if is_named && !self.has_code_here(&dir) && self.may_pass_on_secrets(&dir) {
                found.push((dir, reading.outputs.keys().cloned().collect()));
            } else if has_its_outputs && self.may_pass_on_secrets(&dir) {
                found.push((dir, plain));
            }
        }
        Ok(found)
    }
}
