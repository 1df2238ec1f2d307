//! From a plan, or from a failure to make one, to a stack's report.

use std::path::Path;

use anyhow::Result;

use super::project::Project;
use super::secrets;
use crate::engine::{Arguments, Failure};
use crate::plan::{Plan, SavedPlan, events};
use crate::policy;
use crate::report::{self, Diagnostic};
use crate::review::{self, Circumstances, Redactor, Review, Secrets};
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
        let Review { mut stack, resources } =
            review::review(self.name, plan, circumstances, &redactor)?;
        stack.diagnostics.extend(review::diagnostics::of_engine(said, self.dir, &redactor));
        let mut locator = Locator::new(&self.project.root);
        for (change, resource) in stack.changes.iter_mut().zip(&resources) {
            change.location = locator.find(self.dir, &resource.address);
        }
        (stack.dir, stack.main_file) = (self.dir.to_owned(), locator.main_file(self.dir));
        policy::judge(&mut stack, plan, circumstances);
        Ok(stack)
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
