//! From a plan, or from a failure to make one, to a stack's report.

use std::path::Path;

use anyhow::{Result, ensure};

use super::project::Project;
use super::secrets;
use crate::conftest::{self, BrokenRego};
use crate::engine::{Arguments, Failure};
use crate::plan::{Plan, SavedPlan, events};
use crate::policy::{self, BROKEN_POLICY, CONFTEST, Found, Setting};
use crate::report::{self, Diagnostic, Effect};
use crate::review::{self, Circumstances, Redactor, Secrets};
use crate::stack::{Locator, Module};

/// Everything that one stack's report says goes through here, and so through redaction.
pub struct Judge<'a> {
    project: &'a Project<'a>,
    name: &'a str,
    dir: &'a str,
    secrets: Secrets,
}

impl<'a> Judge<'a> {
    pub fn new(project: &'a Project<'a>, name: &'a str, dir: &'a str) -> Self {
        Self { project, name, dir, secrets: secrets::of_run(&project.config) }
    }

    /// Adds the secrets among what the engine is about to be given.
    pub fn learn(
        &mut self,
        dir: &Path,
        module: &Module,
        arguments: &Arguments,
        backend_config: &[String],
    ) {
        self.secrets.values.extend(secrets::of_stack(dir, module, arguments, backend_config));
    }

    /// `said` is what the engine said while it planned.
    pub fn plan(
        &self,
        plan: &Plan,
        circumstances: Circumstances,
        said: &[events::Diagnostic],
    ) -> Result<report::Stack> {
        let redactor = Redactor::new(&self.secrets, Some(plan))?;
        let mut review = review::review(self.name, plan, circumstances, &redactor)?;
        let mut locator = Locator::new(&self.project.root);
        for (change, resource) in review.stack.changes.iter_mut().zip(&review.resources) {
            change.location = locator.find(self.dir, &resource.address);
        }
        let Project { config, trust, .. } = self.project;
        let mut outside = trust.findings.clone();
        // The rest of the report still shows when the Rego cannot be run.
        match self.rego(plan, &redactor) {
            Ok(found) => outside.extend(found),
            Err(error) => review.stack.diagnostics.push(Diagnostic::from(&error)),
        }
        let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
        let other_names =
            [&[self.dir.to_owned()], trust.vanished.former_names_of(self.name)].concat();
        let setting = Setting { policy: &config.gate.policy, other_names, outside, today };
        let mut stack = policy::judge(review, plan, circumstances, setting)?;
        stack.diagnostics.extend(review::diagnostics::of_engine(said, self.dir, &redactor));
        (stack.dir, stack.main_file) = (self.dir.to_owned(), locator.main_file(self.dir));
        Ok(report::Stack { policy_digest: trust.digest.clone(), ..stack })
    }

    fn rego(&self, plan: &Plan, redactor: &Redactor) -> Result<Vec<Found>> {
        let Project { config, trust, .. } = self.project;
        if config.gate.rego.files.is_empty() {
            return Ok(Vec::new());
        }
        let packages = match conftest::test(&config.gate.rego, plan.json) {
            Ok(packages) => packages,
            Err(error) => {
                let fault = redactor.message(&format!("{error:#}"));
                ensure!(trust.changes_gate && error.is::<BrokenRego>(), fault);
                let message = format!(
                    "The default branch's Rego is broken, so everything needs approval: {fault}"
                );
                return Ok(vec![Found::new(BROKEN_POLICY, Effect::Approve, message)]);
            }
        };
        let lists = packages.iter().flat_map(|package| {
            [(Effect::Deny, &package.failures), (Effect::Warn, &package.warnings)]
        });
        let said = lists.flat_map(|(effect, messages)| {
            messages.iter().map(move |message| (effect, &message.msg))
        });
        let mut found: Vec<_> = said
            .map(|(effect, message)| Found::new(CONFTEST, effect, redactor.message(message)))
            .collect();
        found.sort_by(|one, other| one.message.cmp(&other.message));
        Ok(found)
    }

    /// The engine's own errors come first, since they say more than ours. A `partial` plan tells
    /// which values are secret.
    pub fn failure(&self, error: &anyhow::Error, partial: Option<&Plan>) -> report::Stack {
        let said =
            error.downcast_ref::<Failure>().into_iter().flat_map(|failure| &failure.diagnostics);
        let redactor =
            Redactor::new(&self.secrets, partial).or_else(|_| Redactor::new(&self.secrets, None));
        let diagnostics = match redactor {
            Ok(redactor) => {
                let own = Diagnostic::from(error);
                let mut all = review::diagnostics::of_engine(said, self.dir, &redactor);
                all.push(Diagnostic { summary: redactor.key(&own.summary).into_owned(), ..own });
                all
            }
            Err(error) => vec![Diagnostic::from(&error)],
        };
        let main_file = Locator::new(&self.project.root).main_file(self.dir);
        report::Stack { main_file, ..report::Stack::failed(self.name, self.dir, diagnostics) }
    }
}

pub fn circumstances(saved: &SavedPlan) -> Circumstances {
    Circumstances {
        failed: Some(saved.errored),
        destroy_mode: saved.destroy_mode,
        ignores_code: saved.ignores_code,
        targeted: saved.targeted,
        excluded: saved.excluded,
        unrefreshed: false,
    }
}
