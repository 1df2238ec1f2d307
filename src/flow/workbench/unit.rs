//! The steps that only a Terragrunt unit needs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::Workbench;
use crate::engine::{DependenciesInCode, Rendered};
use crate::files;
use crate::flow::judge::Judge;
use crate::flow::project::Project;
use crate::git::Commit;
use crate::plan::MAX_BYTES;
use crate::report::prose::code;
use crate::report::{Diagnostic, Severity};
use crate::stack::{Module, variables};

impl Workbench {
    /// Learns what Terragrunt will give the engine, before the engine opens any state.
    pub(super) async fn prepare_unit(
        &mut self,
        rendered: &Rendered,
        judge: &mut Judge<'_>,
    ) -> Result<()> {
        let folder = self.folder.clone();
        let Some(unit) = &folder.unit else { return Ok(()) };
        self.workdir.adopt_unit(rendered, &unit.extra_arguments).await?;
        self.read_unit_code(judge);
        let in_code = DependenciesInCode {
            is_read: &|output| unit.may_read_output(output),
            other_files: unit.other_dependency_files().map(|file| self.root.join(file)).collect(),
            may_have_more: unit.may_hide_dependencies(),
        };
        let facts = self.workdir.inspect_dependencies(rendered, in_code).await?;
        facts.unflagged.iter().for_each(|value| judge.remember(&variables::json_texts(value)));
        let disabled = facts.disabled.iter().map(|name| {
            format!(
                "The dependency {} has `enabled = false`, so its `mock_outputs` are applied as if they were real.",
                code(name)
            )
        });
        let unflagged = (!facts.unflagged.is_empty()).then(|| {
            "All outputs of the unit's dependencies are hidden. To learn which are sensitive, plangate \
             must be able to run a Bash script from the temporary directory."
                .to_owned()
        });
        let warnings = disabled.chain(unflagged);
        self.warnings.extend(warnings.map(|summary| Diagnostic::new(Severity::Warning, summary)));
        Ok(())
    }

    /// A unit's code is in Terragrunt's cache, and has its generated files only after `init`.
    pub(super) fn read_unit_code(&mut self, judge: &mut Judge<'_>) {
        self.module = Module::read(self.workdir.code_dir());
        self.workdir.has_constants = self.module.has_constants;
        judge.learn(self.workdir.code_dir(), &self.module, &self.workdir.arguments, &[]);
        let given = self.workdir.variables_of_unit();
        judge.remember(&variables::sensitive_values(
            self.workdir.code_dir(),
            &self.module,
            &[],
            given,
        ));
    }
}

/// The units whose secrets can be in this unit's plan although Terragrunt does not read them for it.
/// A dependency may pass on the secret of its own dependency unmarked, and the state still has the
/// secrets of a dependency that the pull request removes.
pub fn indirect_dependencies(project: &Project, dir: &str) -> Result<Vec<PathBuf>> {
    let survey = project.survey()?;
    let folder = survey.folder(dir);
    let Some(unit) = &folder.unit else { return Ok(Vec::new()) };
    let mut found = BTreeSet::from_iter(former_dependencies(project, dir, &unit.configs)?);
    let mut open: Vec<_> = found.iter().chain(&unit.dependencies).cloned().collect();
    while let Some(reader) = open.pop() {
        for source in survey.sources_of_secrets(&reader) {
            open.extend(found.insert(source.clone()).then_some(source));
        }
    }
    found.retain(|other| !unit.dependencies.contains(other) && survey.folder(other).unit.is_some());
    Ok(found.iter().map(|other| project.root.join(other)).collect())
}

fn former_dependencies(project: &Project, dir: &str, configs: &[String]) -> Result<Vec<String>> {
    let edits_unit = |paths: &[String]| paths.iter().any(|path| configs.contains(path));
    let Some(change) = project.change().filter(|change| edits_unit(&change.paths)) else {
        return Ok(Vec::new());
    };
    let edited: Vec<_> = change.paths.iter().filter(|path| path.ends_with(".hcl")).collect();
    let texts = Commit::open(&project.root, &change.start)?.read_all(&edited, MAX_BYTES)?;
    let texts = texts.into_iter().map(|bytes| Some(files::decode_lossy(&bytes?).into_owned()));
    let before = project.survey()?.before(edited.into_iter().cloned().zip(texts).collect())?;
    Ok(before.sources_of_secrets(dir))
}
