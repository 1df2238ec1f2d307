//! Reads `show -json` output in one pass. Values stay unparsed slices of the input until asked for.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::raw::Raw;
use super::{
    Change, Configuration, FailedCheck, Invocation, Plan, PriorState, Refreshed, Resource, sniff,
};

#[derive(Deserialize)]
struct Document<'a> {
    format_version: Option<String>,
    terraform_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    errored: Option<bool>,
    complete: Option<bool>,
    #[serde(borrow)]
    resource_changes: Option<Vec<Resource<'a>>>,
    #[serde(borrow)]
    output_changes: Option<BTreeMap<String, Change<'a>>>,
    #[serde(borrow)]
    resource_drift: Option<Vec<Refreshed<'a>>>,
    #[serde(borrow)]
    action_invocations: Option<Vec<Invocation<'a>>>,
    #[serde(borrow)]
    prior_state: Option<PriorState<'a>>,
    #[serde(borrow)]
    configuration: Option<Configuration<'a>>,
    #[serde(borrow)]
    variables: Option<Raw<'a>>,
    deferred_changes: Option<Vec<IgnoredAny>>,
    checks: Option<Vec<Check>>,
}

#[derive(Deserialize)]
struct Check {
    address: CheckAddress,
    status: String,
    #[serde(default)]
    instances: Vec<Check>,
    #[serde(default)]
    problems: Vec<Problem>,
}

#[derive(Deserialize)]
struct Problem {
    message: String,
}

#[derive(Deserialize)]
struct CheckAddress {
    #[serde(default)]
    kind: String,
    to_display: String,
}

impl<'a> Plan<'a> {
    /// Reads what `show -json` prints for a state, as a plan that changes nothing.
    pub fn from_state(text: &'a str) -> Option<Self> {
        Some(Self { prior_state: sonic_rs::from_str(text).ok()?, ..Self::default() })
    }

    /// Anything but a whole plan is an error that says what the text seems to be.
    pub fn parse(text: &'a str) -> Result<Self> {
        let not_a_plan = |error| anyhow!(sniff::explain(text, error));
        let document: Document = sonic_rs::from_str(text).map_err(|e| not_a_plan(Some(e)))?;
        // serde would also read a struct from a list.
        let has_a_plan = text.trim_start().starts_with('{')
            && (document.planned_values.is_some() || document.resource_changes.is_some());
        let Some(version) = document.format_version.filter(|_| has_a_plan) else {
            return Err(not_a_plan(None));
        };
        if !matches!(version.split('.').next(), Some("0" | "1")) {
            bail!(
                "it has plan format {version:.20}, and this plangate reads 0.x and 1.x. \
                 Upgrade plangate"
            );
        }
        let errored = document.errored;
        let deferred = document.deferred_changes.is_some_and(|changes| !changes.is_empty());
        let resources = document.resource_changes.unwrap_or_default();
        let has_marks = |resource: &Resource| resource.change.after_sensitive.is_some();
        Ok(Self {
            json: text,
            predates_marks: version == "0.1" && !resources.iter().any(has_marks),
            engine_version: document.terraform_version,
            errored,
            incomplete: deferred || (document.complete == Some(false) && errored != Some(true)),
            resources,
            drift: document.resource_drift.unwrap_or_default(),
            prior_state: document.prior_state.unwrap_or_default(),
            configuration: document.configuration.unwrap_or_default(),
            variables: document.variables,
            outputs: document.output_changes.unwrap_or_default().into_iter().collect(),
            invocations: document.action_invocations.unwrap_or_default(),
            failed_checks: document.checks.iter().flatten().flat_map(Check::failures).collect(),
        })
    }
}

impl Check {
    fn failed(&self) -> bool {
        matches!(self.status.as_str(), "fail" | "error")
    }

    fn failures(&self) -> Vec<FailedCheck> {
        let mut failed: Vec<&Self> = self.instances.iter().filter(|one| one.failed()).collect();
        if failed.is_empty() && self.failed() {
            failed.push(self);
        }
        let failure = |check: &Self| FailedCheck {
            address: check.address.to_display.clone(),
            messages: check.problems.iter().map(|problem| problem.message.clone()).collect(),
            stops_the_plan: self.address.kind != "check",
        };
        failed.into_iter().map(failure).collect()
    }
}
