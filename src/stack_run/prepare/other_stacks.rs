//! Finds the secrets among the outputs that a run of the engine has read from other stacks.

use std::collections::BTreeSet;

use anyhow::Result;

use super::PreparedStack;
use crate::address;
use crate::engine::{self, Decryption, Failure};
use crate::files;
use crate::paths::{DEFAULT_WORKSPACE, is_automatic_var_file};
use crate::plan::outputs::{Reading, StateLocation, StateOutputs, unknown_parts};
use crate::plan::{Plan, StateVersion};
use crate::repo::Repo;
use crate::report::prose::code;
use crate::report::{Diagnostic, Severity};
use crate::stack_run::reporter::Reporter;
use crate::stack_run::secrets::occur_in;

/// Through how many stacks an output is followed back. Stacks can read each other in a circle.
const LONGEST_CHAIN: usize = 8;

/// What one run of the engine has left behind.
#[derive(Default)]
pub struct EngineRun<'e> {
    /// The plan, or the state after an apply.
    pub result: Option<&'e Plan<'e>>,
    /// The addresses of the data sources that the run has read.
    pub read_now: &'e [String],
    /// The stack's stored state, which has the outputs as they were at the last apply.
    pub stored_state: Option<&'e str>,
    /// A plan whose secrets are known already.
    pub known: Option<&'e Plan<'e>>,
}

pub struct OutputCheck {
    pub warnings: Vec<Diagnostic>,
    /// The engine has read outputs that plangate has not seen, so its messages may quote a secret.
    pub has_unseen_outputs: bool,
}

impl PreparedStack {
    /// Tells the reporter which outputs of other stacks are secret. This runs the engine only if
    /// the stack reads another stack's state.
    pub async fn add_secret_outputs(
        &self,
        engine_run: EngineRun<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<OutputCheck> {
        reporter.add_secrets(&self.workdir.secrets_of_dependencies()?);
        let readings_of = |plan: Option<&Plan>| plan.map_or(Ok(Vec::new()), Plan::readings);
        let (mut readings, known) =
            (readings_of(engine_run.result)?, readings_of(engine_run.known)?);
        let has_unseen_outputs = (engine_run.read_now.iter())
            .any(|address| !readings.iter().chain(&known).any(|one| one.address == *address));
        let read_now = readings.iter().filter(|one| engine_run.read_now.contains(&one.address));
        let opened: Vec<_> = read_now.filter_map(|one| one.location.clone()).collect();
        let stored = engine_run.stored_state.and_then(StateOutputs::parse);
        readings.extend(stored.into_iter().flat_map(|state| state.readings));
        readings.retain(|reading| !known.contains(reading));
        let (secrets, warnings) = self.secrets_among(reporter.repo, readings, &opened).await?;
        reporter.add_secrets(&secrets);
        Ok(OutputCheck { warnings, has_unseen_outputs })
    }

    /// Returns the secrets and warnings. `opened` are the states that the engine has just read.
    pub(super) async fn secrets_among(
        &self,
        repo: &Repo<'_>,
        readings: Vec<Reading>,
        opened: &[StateLocation],
    ) -> Result<(Vec<String>, Vec<Diagnostic>)> {
        let mut states: Vec<(StateLocation, Option<StateOutputs>)> = Vec::new();
        let (mut secrets, mut warnings, mut changed) = (Vec::new(), BTreeSet::new(), Vec::new());
        let mut open: Vec<_> = readings.into_iter().map(|reading| (reading, 0)).collect();
        while let Some((reading, depth)) = open.pop() {
            let Some(location) = reading.location.as_ref().filter(|_| !reading.outputs.is_empty())
            else {
                secrets.extend(reading.secrets(&BTreeSet::new()));
                continue;
            };
            let was_opened = opened.contains(location);
            if !states.iter().any(|(other, _)| other == location) {
                states.push((location.clone(), self.other_state(location, was_opened).await?));
            }
            let state = states.iter().find(|(other, _)| other == location);
            let state = state.and_then(|(_, state)| state.as_ref());
            let mut plain = match state {
                Some(state) => state.plain.clone(),
                None if was_opened => BTreeSet::new(),
                None => repo.survey()?.declared_outputs()?.plain,
            };
            if state.is_none() && !reading.secrets(&plain).is_empty() {
                warnings.insert(unreadable_state_warning(&reading));
            }
            warnings.extend(hide_outputs_of_units(repo, &reading, &mut plain)?);
            secrets.extend(reading.secrets(&plain));
            let Some(state) = state.filter(|_| depth < LONGEST_CHAIN) else { continue };
            // That stack may have passed on a third stack's secret, in an output that is not marked
            // as sensitive.
            let mut outputs = Vec::new();
            for (name, then) in &reading.outputs {
                let now = state.texts.get(name).filter(|now| *now != then);
                outputs.extend(then.iter().chain(now.into_iter().flatten()).cloned());
                changed.extend(now.map(|now| (then.clone(), now.clone())));
            }
            let earlier = state.readings.iter().cloned();
            open.extend(earlier.map(|earlier| (passed_on(earlier, &outputs), depth + 1)));
        }
        // If an output holds a secret now, its earlier value probably held the earlier secret.
        for (then, now) in changed {
            if occur_in(&secrets, &now) {
                secrets.extend(unknown_parts(then.iter().map(String::as_str), &now, &secrets));
            }
        }
        Ok((secrets, warnings.into_iter().map(warning).collect()))
    }

    /// Makes an engine failure safe to show, by finding the secrets that it may quote.
    pub async fn add_secrets_after_failure(
        &self,
        error: &mut anyhow::Error,
        read_now: &[String],
        reporter: &mut Reporter<'_>,
    ) -> Result<()> {
        let Some(failure) = error.downcast_mut::<Failure>() else { return Ok(()) };
        let partial = failure.partial_plan.as_deref().and_then(|json| Plan::parse(json).ok());
        let stored = match partial {
            Some(_) => self.workdir.pull_state().await.ok(),
            None => None,
        };
        let engine_run = EngineRun {
            result: partial.as_ref(),
            read_now,
            stored_state: stored.as_deref(),
            known: None,
        };
        if self.add_secret_outputs(engine_run, reporter).await?.has_unseen_outputs {
            failure.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.withhold());
        }
        Ok(())
    }

    /// Returns `None` if the state cannot be read without the risk of creating it.
    pub async fn state_at(
        &self,
        location: &StateLocation,
    ) -> Option<(StateVersion, Option<String>)> {
        let state = self.other_state(location, false).await.ok()??;
        Some((state.version, state.objects))
    }

    /// Opening a missing state can create it, so that is only risked where the engine just did it.
    async fn other_state(
        &self,
        location: &StateLocation,
        was_opened: bool,
    ) -> Result<Option<StateOutputs>> {
        let is_harmless = location.backend == "local"
            || (location.workspace == DEFAULT_WORKSPACE
                && engine::opens_without_creating(&location.backend));
        if !(was_opened || is_harmless) {
            return Ok(None);
        }
        let decryption = || {
            let mut automatic_files = files::names_in(self.workdir.code_dir()).unwrap_or_default();
            automatic_files.retain(|name| is_automatic_var_file(name));
            automatic_files.sort_by_key(|name| (name.contains(".auto."), name.clone()));
            let modules =
                if self.may_encrypt() { self.module.decrypting_modules() } else { Vec::new() };
            Decryption { modules, automatic_files }
        };
        self.workdir.other_state(location, decryption).await
    }
}

/// The part of a reading that turns up again in the `outputs` of its own stack.
pub(super) fn passed_on(mut reading: Reading, outputs: &[String]) -> Reading {
    reading.outputs.retain(|_, texts| {
        texts.retain(|text| occur_in(std::slice::from_ref(text), outputs));
        !texts.is_empty()
    });
    reading
}

/// Used by `check`, which contacts no backend. The sensitive flags come from a local state, or else
/// from the code of the repository's stacks. Returns warnings.
pub fn add_secret_outputs_offline(
    dir: &str,
    plan: &Plan<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<Vec<Diagnostic>> {
    let repo = reporter.repo;
    let (path, mut warnings) = (repo.root().join(dir), BTreeSet::new());
    for reading in plan.readings()? {
        let Reading { location, .. } = &reading;
        let local = location.as_ref().and_then(|location| engine::local_state(&path, location));
        let mut plain = match local.as_deref().and_then(StateOutputs::parse) {
            Some(state) => state.plain,
            None if location.is_none() => BTreeSet::new(),
            None => {
                let declared = repo.survey()?.declared_outputs()?;
                if !reading.secrets(&(&declared.plain | &declared.sensitive)).is_empty() {
                    warnings.insert(unreadable_state_warning(&reading));
                }
                declared.plain
            }
        };
        warnings.extend(hide_outputs_of_units(repo, &reading, &mut plain)?);
        reporter.add_secrets(&reading.secrets(&plain));
    }
    if path.join("terragrunt.hcl").exists()
        && let Some(unit) = &repo.survey()?.code_in(dir).unit
    {
        let sensitive = repo.survey()?.declared_outputs()?.sensitive;
        reporter
            .add_secrets(&plan.texts_of_variables(|name| unit.may_fill_input(name, &sensitive))?);
    }
    Ok(warnings.into_iter().map(warning).collect())
}

/// A unit's state does not record what its dependencies gave it, so any of its outputs may hold their
/// secrets. Takes such outputs out of `plain`, and returns warnings.
fn hide_outputs_of_units(
    repo: &Repo<'_>,
    reading: &Reading,
    plain: &mut BTreeSet<String>,
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    if plain.is_empty() {
        return Ok(warnings);
    }
    for (unit, outputs) in repo.survey()?.units_passing_on(reading)? {
        plain.retain(|name| !outputs.contains(name));
        warnings.push(format!(
            "The outputs that {} reads are hidden. They seem to come from the unit {}, which may pass on a secret from its dependencies without marking it as sensitive.",
            code(&address::block(&reading.address)),
            code(&unit)
        ));
    }
    Ok(warnings)
}

fn unreadable_state_warning(reading: &Reading) -> String {
    format!(
        "plangate could not open the state that {} reads, so it cannot tell which outputs are sensitive. It hides every output that may be sensitive.",
        code(&address::block(&reading.address))
    )
}

fn warning(summary: String) -> Diagnostic {
    Diagnostic::new(Severity::Warning, summary)
}
