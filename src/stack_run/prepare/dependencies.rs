//! Finds secrets of other units that can appear in a unit's plan although Terragrunt does not fetch
//! them: secrets that a dependency passes on unmarked, and old secrets that are still in the state.

use std::collections::BTreeSet;

use anyhow::Result;

use super::other_stacks::passed_on;
use super::{DependencySecrets, PreparedStack};
use crate::diff::looks_generated;
use crate::engine::{self, Rendered};
use crate::files;
use crate::git::Commit;
use crate::plan::MAX_BYTES;
use crate::plan::outputs::{Received, StateOutputs};
use crate::repo::Repo;
use crate::report::{Diagnostic, Severity};
use crate::stack::{Survey, literals};
use crate::stack_run::reporter::Reporter;

impl PreparedStack {
    pub(super) fn note_unmarked_texts(&mut self, rendered: &Rendered) {
        let inputs = rendered.inputs().filter(|(name, _)| self.module.may_store_unmarked(name));
        let inputs = inputs.flat_map(|(_, value)| literals::json_texts(value));
        let configures_provider =
            |code: &&str| code.lines().any(|line| line.trim_start().starts_with("provider "));
        let generated = rendered.generated_code().filter(|code| !configures_provider(code));
        self.dependency_secrets.unmarked_texts =
            inputs.chain(generated.map(str::to_owned)).collect();
    }

    pub(super) async fn add_indirect_secrets(
        &mut self,
        dir: &str,
        reporter: &mut Reporter<'_>,
    ) -> Result<()> {
        let repo = reporter.repo;
        let (survey, dir_code) = (repo.survey()?, self.dir_code.clone());
        let Some(unit) = &dir_code.unit else { return Ok(()) };
        self.dependency_secrets.may_have_had_some = survey.other_units_may_have_secrets(dir)?;
        let before = survey_before_edit(repo, &unit.configs)?;
        let (mut wanted, mut readers) = (BTreeSet::new(), BTreeSet::new());
        for survey in before.iter().chain([survey]) {
            for other in survey.units_upstream(dir) {
                wanted.extend(survey.sources_of_secrets(&other));
                readers.extend(survey.may_read_states(&other).then_some(other));
            }
        }
        wanted.retain(|other| !unit.dependencies.contains(other));
        let paths = |units: &BTreeSet<String>| {
            let existing = units.iter().filter(|other| survey.code_in(other).unit.is_some());
            Vec::from_iter(existing.map(|other| repo.root().join(other)))
        };
        let fetched = self.workdir.fetch_outputs(&paths(&wanted)).await;
        if !self.workdir.can_read_sensitive_flags() {
            let values = fetched.iter().flat_map(|outputs| outputs.values());
            self.dependency_secrets.inferred.extend(values.flat_map(literals::json_texts));
        }
        for (printed, state) in self.workdir.fetch_states(&paths(&readers)).await? {
            let Some(state) = StateOutputs::parse(&state) else {
                self.dependency_secrets.inferred.extend(printed.texts);
                self.warn(
                    "plangate could not read the state of a dependency to learn whether it passes on \
                     another stack's secret, so it hides every output of that dependency.",
                );
                continue;
            };
            let readings = state.readings.into_iter().map(|one| passed_on(one, &printed.texts));
            let (secrets, warnings) = self.secrets_among(repo, readings.collect(), &[]).await?;
            self.dependency_secrets.inferred.extend(secrets);
            warnings.iter().for_each(|warning| self.warn(&warning.summary));
        }
        if let Some(before) = &before {
            self.find_dropped_secrets(survey, before, dir).await?;
        }
        reporter.add_secrets(&self.dependency_secrets.inferred);
        Ok(())
    }

    async fn find_dropped_secrets(
        &mut self,
        now: &Survey,
        before: &Survey,
        dir: &str,
    ) -> Result<()> {
        let (dir_code, former_code) = (self.dir_code.clone(), before.code_in(dir));
        let (Some(unit), Some(former)) = (&dir_code.unit, &former_code.unit) else { return Ok(()) };
        let sources = before.sources_of_secrets(dir);
        for other in &former.dependencies {
            let is_removed = !unit.dependencies.contains(other);
            let may_have_secrets = sources.contains(other) || before.may_pass_on_secrets(other);
            if !may_have_secrets || (!is_removed && unit.reads_all_outputs_of(former)) {
                continue;
            }
            let path = now.code_in(other).unit.as_ref().map(|_| self.root.join(other));
            let outputs =
                self.workdir.fetch_outputs(path.as_slice()).await.pop().unwrap_or_default();
            let flagged = self.workdir.secrets_of_dependencies()?;
            let DependencySecrets { inferred, dropped, has_lost_some, .. } =
                &mut self.dependency_secrets;
            let is_dropped = |name: &str| {
                former.may_read_output(name) && (is_removed || !unit.may_read_output(name))
            };
            let mut declared = before.sensitive_outputs(other).into_iter();
            *has_lost_some |= (is_removed && outputs.is_empty())
                || declared.any(|name| is_dropped(&name) && !outputs.contains_key(&name));
            let values = outputs.iter().filter(|(name, _)| is_dropped(name));
            let texts: Vec<_> = values.flat_map(|(_, value)| literals::json_texts(value)).collect();
            if !self.workdir.can_read_sensitive_flags() {
                inferred.extend(texts.iter().cloned());
            }
            let is_read = |secret: &&String| texts.iter().any(|text| text.contains(*secret));
            dropped.extend(flagged.iter().chain(&*inferred).filter(is_read).cloned());
        }
        Ok(())
    }

    /// Hides old values of the dependencies' secrets, and returns a warning if there were any.
    pub fn hide_earlier_secrets(
        &self,
        plan_json: &str,
        reporter: &mut Reporter<'_>,
    ) -> Result<Option<Diagnostic>> {
        let DependencySecrets {
            inferred,
            unmarked_texts,
            dropped,
            has_lost_some,
            may_have_had_some,
        } = &self.dependency_secrets;
        let secrets = [self.workdir.secrets_of_dependencies()?, inferred.clone()].concat();
        if secrets.is_empty() && !has_lost_some && !may_have_had_some {
            return Ok(None);
        }
        let is_given = |secret: &&String| unmarked_texts.iter().any(|text| text.contains(*secret));
        let earlier = engine::parse_shown_plan(plan_json)?.earlier_secrets(&Received {
            secrets: &secrets,
            unmarked: secrets.iter().filter(is_given).collect(),
            dropped,
            has_lost_some: *has_lost_some,
            looks_generated,
        })?;
        reporter.add_secrets(&earlier);
        let summary = "Some values that this plan removes are hidden. Each may be an earlier value of a \
            dependency's sensitive output, which the state stores without marking it as sensitive. To see them, run \
            `terragrunt plan` yourself.";
        Ok((!earlier.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)))
    }

    fn warn(&mut self, summary: &str) {
        if !self.warnings.iter().any(|warning| warning.summary == summary) {
            self.warnings.push(Diagnostic::new(Severity::Warning, summary));
        }
    }
}

/// The repository as it was before the pull request, if that edits one of the unit's `configs`.
fn survey_before_edit(repo: &Repo, configs: &[String]) -> Result<Option<Survey>> {
    let edits_unit = |paths: &[String]| paths.iter().any(|path| configs.contains(path));
    let Some(change) = repo.change().filter(|change| edits_unit(&change.paths)) else {
        return Ok(None);
    };
    let is_code = |path: &&String| [".hcl", ".tf", ".tofu"].iter().any(|end| path.ends_with(end));
    let edited: Vec<_> = change.paths.iter().filter(is_code).collect();
    let texts = Commit::open(repo.root(), &change.start)?.read_all(&edited, MAX_BYTES)?;
    let texts = texts.into_iter().map(|bytes| Some(files::decode_lossy(&bytes?).into_owned()));
    repo.survey()?.before(edited.into_iter().cloned().zip(texts).collect()).map(Some)
}
